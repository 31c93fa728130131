//! Loops that end in quantized bytes. The compiler's own narrow each vector by itself, at twice the cost.

use tensorite_cpu::Simd;

/// How a number of steps from the zero point becomes a byte: limited, rounded to nearest even, and moved by `zero`.
#[derive(Clone, Copy)]
pub struct Levels {
    pub low: f32,
    pub high: f32,
    pub zero: i32,
}

/// Fills `$output` from `$steps`, the vector of `$count` elements from `$at` on.
macro_rules! fill {
    ($this:ident, $simd:ident, $output:ident, |$at:ident, $count:ident| $steps:expr) => {{
        let (low, high, zero) = ($simd.splat($this.low), $simd.splat($this.high), $simd.splat_int($this.zero));
        let (len, to, mut done) = ($output.len(), $output.as_mut_ptr(), 0);
        while S::FUSED && done + 4 * S::LANES <= len {
            let mut four = [low; 4];
            unroll!(index < 4, among [0 1 2 3] => {
                let ($at, $count) = (done + index * S::LANES, S::LANES);
                four[index] = $simd.at_most($simd.at_least($steps, low), high);
            });
            $simd.store_rounded(to.add(done), four, zero);
            done += 4 * S::LANES;
        }
        while done + S::LANES <= len {
            let ($at, $count) = (done, S::LANES);
            $simd.store_rounded(to.add(done), [$simd.at_most($simd.at_least($steps, low), high)], zero);
            done += S::LANES;
        }
        if done < len {
            let ($at, $count) = (done, len - done);
            let level = $simd.add_int($simd.round($simd.at_most($simd.at_least($steps, low), high)), zero);
            $simd.store_first_bytes(to.add(done), level, $count);
        }
    }};
}

impl Levels {
    /// Quantizes each value times `factor`. With `MAY_BE_NAN`, a NaN gives the zero point, and else any byte.
    #[inline(always)]
    pub fn of_floats<S: Simd, const MAY_BE_NAN: bool>(self, simd: S, values: &[f32], factor: f32, output: &mut [u8]) {
        let (from, factor) = (values[..output.len()].as_ptr(), simd.splat(factor));
        // SAFETY: each vector lies within both slices.
        unsafe {
            fill!(self, simd, output, |at, count| {
                let steps = simd.mul(simd.load_first(from.add(at), count), factor);
                if MAY_BE_NAN { simd.zero_nans(steps) } else { steps }
            })
        }
    }

    /// Quantizes a function of two bytes, each given to it as an unsigned number once the bits of `flip` are inverted.
    #[inline(always)]
    pub fn of_bytes<S: Simd>(
        self,
        simd: S,
        [a, b]: [&[u8]; 2],
        flip: u8,
        output: &mut [u8],
        steps: impl Fn(S::F, S::F) -> S::F,
    ) {
        let (a, b, flip) = (a[..output.len()].as_ptr(), b[..output.len()].as_ptr(), simd.splat_int(flip.into()));
        // SAFETY: each vector lies within all three slices.
        unsafe {
            fill!(self, simd, output, |at, count| steps(
                simd.to_float(simd.xor_int(simd.load_first_bytes(a.add(at), count), flip)),
                simd.to_float(simd.xor_int(simd.load_first_bytes(b.add(at), count), flip)),
            ))
        }
    }
}
