//! Who wrote a file, which settles what it means where TF.js and Keras disagree.

use serde_json::Value as Json;

use super::config::field;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// The model was trained with all of TF.js's habits.
    Tfjs,
    /// As TF.js computes, but with the options and the masks that Keras trained it with.
    Keras2,
    /// TF.js cannot load these.
    Keras3,
}

impl Dialect {
    /// Keras gives its version as a number, and TF.js as "tfjs-layers" and a number.
    pub fn of(topology: &Json, has_batch_shape: bool) -> Dialect {
        let version = field(topology, "keras_version").as_str().unwrap_or_default();
        match version.split('.').next().and_then(|major| major.parse::<u32>().ok()) {
            Some(..3) => Dialect::Keras2,
            None if !has_batch_shape => Dialect::Tfjs,
            _ => Dialect::Keras3,
        }
    }

    pub fn is_keras(self) -> bool {
        self != Dialect::Tfjs
    }

    pub fn is_keras3(self) -> bool {
        self == Dialect::Keras3
    }
}
