//! How 8-bit tensors and weights stand for reals.

use super::encoding::Encoding;

/// How the 8-bit values of a tensor stand for reals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scaling {
    pub signed: bool,
    pub scale: f32,
    pub zero_point: i32,
}

/// Quantized weights, `[out, height, width, in / groups]`.
#[derive(Clone, Copy)]
pub struct Weights8<'a> {
    pub bytes: &'a [u8],
    pub signed: bool,
    /// One, or one per output channel; so are the zero points.
    pub scales: &'a [f32],
    pub zero_points: &'a [i32],
}

impl Weights8<'_> {
    pub(crate) fn scale(&self, channel: usize) -> f32 {
        self.scales[channel.min(self.scales.len() - 1)]
    }

    /// Writes a channel's weights from position `first` on, less their zero point.
    #[inline(always)]
    pub(crate) fn centre(&self, channel: usize, first: usize, centred: &mut [i16]) {
        let (flip, shift) = if self.signed { (0x80, 128) } else { (0, 0) };
        let zero =
            (self.zero_points[channel.min(self.zero_points.len() - 1)].saturating_add(shift)).clamp(0, 255) as i16;
        centred.iter_mut().zip(&self.bytes[first..]).for_each(|(to, byte)| *to = i16::from(byte ^ flip) - zero);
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
