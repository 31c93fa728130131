//! Files of pictures and sound, in and out.

mod drawing;
mod picture;
mod recording;
mod sound;
mod wav;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use drawing::{draw, drawing_format, save_drawing};
pub use picture::Picture;
pub use recording::{Recording, is_sound};
pub use sound::{Sound, SoundOptions};
use tensorite::{Error, Result};

/// The decoders are other projects', and make no promise not to panic.
fn guarded<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|_| Err(Error::invalid("the file is damaged")))
}
