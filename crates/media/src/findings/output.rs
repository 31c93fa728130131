//! One output, as the decoders see it.

use std::cmp::Ordering;

use crate::Port;

pub struct Output<'a> {
    pub position: usize,
    pub port: &'a Port,
    pub shape: &'a [usize],
    pub values: &'a [f32],
    /// Those that the model gives for it.
    pub labels: &'a [String],
}

impl Output<'_> {
    /// The size of the last axis.
    pub fn columns(&self) -> usize {
        self.shape.last().copied().unwrap_or(1)
    }

    pub fn is_named(&self, words: &[&str]) -> bool {
        let names = [self.port.metadata.name.as_deref().unwrap_or_default(), &self.port.name, &self.port.info.name];
        names.iter().any(|name| words.iter().any(|word| name.to_lowercase().contains(word)))
    }

    pub fn is_whole(&self) -> bool {
        self.values.iter().all(|value| *value >= 0.0 && value.fract() == 0.0)
    }

    pub fn is_fractions(&self) -> bool {
        self.values.iter().all(|value| (0.0..=1.0).contains(value))
    }
}

/// Puts the best first, keeping the order of ties, with NaN last.
pub fn by_score(a: f32, b: f32) -> Ordering {
    b.partial_cmp(&a).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
}
