//! How 8-bit tensors and weights stand for reals.

use super::encoding::Encoding;

/// How the 8-bit values of a tensor stand for reals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scaling {
    pub signed: bool,
    pub scale: f32,
    pub zero_point: i32,
}

/// How 8-bit weights stand for reals.
#[derive(Clone, Copy)]
pub struct Weights8<'a> {
    pub signed: bool,
    /// One, or one per output channel; so are the zero points.
    pub scales: &'a [f32],
    pub zero_points: &'a [i32],
}

impl Weights8<'_> {
    pub(crate) fn scale(&self, channel: usize) -> f32 {
        self.scales[channel.min(self.scales.len() - 1)]
    }
}

/// Turns stored weights into their distance from the zero point, and back.
#[derive(Clone, PartialEq)]
pub(crate) struct Centring {
    /// Makes a `u8` of a stored byte.
    flip: u8,
    /// As `u8` values: one, or one per output channel.
    zeros: Vec<u8>,
}

impl Centring {
    pub fn of(weights: Weights8<'_>) -> Centring {
        let (flip, points) = (if weights.signed { 0x80 } else { 0 }, weights.zero_points);
        let distinct = if points.iter().all(|&zero| zero == points[0]) { &points[..1] } else { points };
        Centring {
            flip,
            zeros: distinct.iter().map(|zero| zero.saturating_add(flip.into()).clamp(0, 255) as u8).collect(),
        }
    }

    /// Whether every centred weight is sure to be an `i8`.
    pub fn fits_bytes(&self) -> bool {
        self.zeros == [128]
    }

    #[inline(always)]
    fn zero(&self, channel: usize) -> i16 {
        self.zeros[channel.min(self.zeros.len() - 1)].into()
    }

    #[inline(always)]
    pub fn centre(&self, channel: usize, stored: &[u8], centred: &mut [i16]) {
        let (flip, zero) = (self.flip, self.zero(channel));
        centred.iter_mut().zip(stored).for_each(|(to, byte)| *to = i16::from(byte ^ flip) - zero);
    }

    pub fn restore(&self, channel: usize, centred: &[i16], stored: &mut [u8]) {
        let (flip, zero) = (self.flip, self.zero(channel));
        stored.iter_mut().zip(centred).for_each(|(to, weight)| *to = (weight + zero) as u8 ^ flip);
    }
}

impl Scaling {
    pub(crate) fn encoding(self) -> Encoding {
        Encoding::Byte { signed: self.signed }
    }

    pub(crate) fn zero_u8(self) -> u8 {
        self.zero_point.saturating_add(self.encoding().offset()).clamp(0, 255) as u8
    }
}
