//! Pictures and sound, in and out.

mod drawing;
mod picture;
mod sound;
mod wav;

pub use drawing::draw;
pub use picture::Picture;
pub use sound::Sound;
