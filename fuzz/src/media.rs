//! Decoding pictures and sound for an input.

use std::sync::LazyLock;

use tensorite::Model;
use tensorite::io::Budget;
use tensorite_media::Port;
use tensorite_media::files::{Picture, Recording};

/// An input for pictures of 32 by 32.
static INPUT: LazyLock<Port> = LazyLock::new(|| {
    let model = Model::from_bytes(include_bytes!("../../examples/shapes.tflite")).expect("the example loads");
    Port::all(&model.interpreter().expect("the example runs"))[0][0].clone()
});

fn limited<T>(work: impl FnOnce() -> T) {
    Budget::new(16 << 20).within(work);
}

pub fn picture(bytes: &[u8]) {
    limited(|| Picture::decode(bytes, &INPUT, Default::default()));
}

pub fn sound(bytes: &[u8]) {
    limited(|| Recording::decode(bytes.to_vec()));
}
