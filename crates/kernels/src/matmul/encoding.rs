//! The forms that 8-bit activations take between kernels.
//!
//! An `i8` is taken as the `u8` that is 128 greater, so that both types share every kernel.

/// How an element is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// An `f32`: the real value, or for quantized data the integer less its zero point.
    Float,
    /// The `u8` value in an `i16`.
    Word,
    /// A `u8`, or that less 128 in an `i8`.
    Byte { signed: bool },
}

impl Encoding {
    pub fn bytes(self) -> usize {
        match self {
            Encoding::Float => 4,
            Encoding::Word => 2,
            Encoding::Byte { .. } => 1,
        }
    }

    /// What to subtract from the `u8` value to get the stored integer.
    pub fn offset(self) -> i32 {
        if self == (Encoding::Byte { signed: true }) { 128 } else { 0 }
    }

    /// Fills `to` with the element that means zero, given the zero point as a `u8`.
    pub fn fill_zero(self, to: &mut [u8], zero_u8: u8) {
        match self {
            Encoding::Float => to.fill(0),
            Encoding::Word => bytemuck::cast_slice_mut(to).fill(i16::from(zero_u8)),
            Encoding::Byte { .. } => to.fill(zero_u8 ^ self.offset() as u8),
        }
    }
}

/// Rewrites a tensor's own elements (bytes or floats) in the encoding that a GEMM reads.
#[inline(always)]
pub(crate) fn reencode(from: &[u8], stored: Encoding, to: &mut [u8], wanted: Encoding) {
    let flip = (stored.offset() ^ wanted.offset()) as u8;
    match wanted {
        Encoding::Word => by_blocks(from, bytemuck::cast_slice_mut(to), move |byte| i16::from(byte ^ flip)),
        // Even with nothing to flip: `memcpy` takes `rep movsb` for rows, which is slow on AMD's processors.
        _ => by_blocks(from, to, move |byte| byte ^ flip),
    }
}

/// Maps in whole vectors, the last overlapping the one before, since rows are often too short for a loop's own tail.
#[inline(always)]
fn by_blocks<T: Copy + Default>(from: &[u8], to: &mut [T], map: impl Fn(u8) -> T + Copy) {
    const BLOCK: usize = 32;
    let (Some(&last), end) = (from.last_chunk::<BLOCK>(), from.len()) else {
        return to.iter_mut().zip(from).for_each(|(to, &byte)| *to = map(byte));
    };
    // Each block is made in a local, so that no store can seem to change what the next byte needs.
    #[inline(always)]
    fn block<T: Copy + Default>(from: [u8; BLOCK], map: impl Fn(u8) -> T) -> [T; BLOCK] {
        let mut to = [T::default(); BLOCK];
        for index in 0..BLOCK {
            to[index] = map(from[index]);
        }
        to
    }
    for (&from, to) in from.as_chunks().0.iter().zip(to.as_chunks_mut().0) {
        *to = block(from, map);
    }
    to[end - BLOCK..end].copy_from_slice(&block(last, map));
}
