//! Vectors of `f64` at each level, and the register tile that suits them.

use tensorite_cpu::Simd;
use tensorite_cpu::simd::*;

/// A level's operations on `f64`.
pub(super) trait Doubles: Simd {
    /// The elements of a vector.
    const WIDTH: usize = Self::LANES / 2;
    /// The rows of a tile, and the vectors in each.
    const ROWS: usize;
    const VECTORS: usize;
    type D: Copy;

    fn spread(self, x: f64) -> Self::D;
    fn plus(self, a: Self::D, b: Self::D) -> Self::D;
    fn times_plus(self, a: Self::D, b: Self::D, c: Self::D) -> Self::D;

    /// `factors[index] * b + c`, where the index is a constant and the factors are even in number.
    #[inline(always)]
    fn factor_times_plus(self, factors: &[f64], index: usize, b: Self::D, c: Self::D) -> Self::D {
        self.times_plus(self.spread(factors[index]), b, c)
    }
}

/// Reads a vector. `from` must be readable for one.
#[inline(always)]
pub(super) unsafe fn load<S: Doubles>(_: S, from: *const f64) -> S::D {
    // SAFETY: by this function's contract; a vector is plain elements.
    unsafe { from.cast::<S::D>().read_unaligned() }
}

/// Writes a vector. `to` must be writable for one.
#[inline(always)]
pub(super) unsafe fn store<S: Doubles>(_: S, to: *mut f64, x: S::D) {
    // SAFETY: by this function's contract.
    unsafe { to.cast::<S::D>().write_unaligned(x) }
}

macro_rules! doubles {
    ($token:ty, $tile:expr, $vector:ty, |$x:ident| $spread:expr, |$a:ident, $b:ident, $c:ident| $plus:expr, $fused:expr $(, $more:item)?) => {
        #[allow(unused_unsafe, reason = "some levels are plain arrays")]
        impl Doubles for $token {
            const ROWS: usize = $tile.0;
            const VECTORS: usize = $tile.1;
            type D = $vector;

            #[inline(always)]
            fn spread(self, $x: f64) -> $vector {
                // SAFETY: the token proves the instructions.
                unsafe { $spread }
            }

            #[inline(always)]
            fn plus(self, $a: $vector, $b: $vector) -> $vector {
                // SAFETY: as above.
                unsafe { $plus }
            }

            #[inline(always)]
            fn times_plus(self, $a: $vector, $b: $vector, $c: $vector) -> $vector {
                // SAFETY: as above.
                unsafe { $fused }
            }

            $($more)?
        }
    };
}

doubles! {
    Portable, (4, 2), [f64; 2], |x| [x; 2],
    |a, b, c| [a[0] + b[0], a[1] + b[1]], [a[0] * b[0] + c[0], a[1] * b[1] + c[1]]
}

#[cfg(feature = "emulation")]
doubles! {
    Emulated, (8, 3), [f64; 8], |x| [x; 8],
    |a, b, c| std::array::from_fn(|i| a[i] + b[i]), std::array::from_fn(|i| a[i].mul_add(b[i], c[i]))
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::*;

    doubles!(Avx2, (6, 2), __m256d, |x| _mm256_set1_pd(x), |a, b, c| _mm256_add_pd(a, b), _mm256_fmadd_pd(a, b, c));
    doubles!(Avx512, (8, 3), __m512d, |x| _mm512_set1_pd(x), |a, b, c| _mm512_add_pd(a, b), _mm512_fmadd_pd(a, b, c));
}

#[cfg(target_arch = "aarch64")]
mod arm {
    use std::arch::aarch64::*;
    use std::arch::asm;

    use super::*;

    doubles! {
        Neon, (6, 4), float64x2_t, |x| vdupq_n_f64(x), |a, b, c| vaddq_f64(a, b), vfmaq_f64(c, a, b),
        /// Given the intrinsic, the compiler loads each factor alone.
        #[inline(always)]
        fn factor_times_plus(self, factors: &[f64], index: usize, b: float64x2_t, mut c: float64x2_t) -> float64x2_t {
            let pair: float64x2_t = bytemuck::cast(factors.as_chunks::<2>().0[index / 2]);
            // SAFETY: the instruction touches only these registers.
            unsafe {
                match index % 2 {
                    0 => asm!("fmla {:v}.2d, {:v}.2d, {:v}.d[0]", inout(vreg) c, in(vreg) b, in(vreg) pair, options(pure, nomem, nostack)),
                    _ => asm!("fmla {:v}.2d, {:v}.2d, {:v}.d[1]", inout(vreg) c, in(vreg) b, in(vreg) pair, options(pure, nomem, nostack)),
                }
            }
            c
        }
    }
}

#[cfg(target_feature = "simd128")]
mod web {
    use std::arch::wasm32::*;

    use super::*;

    doubles!(Wasm, (4, 2), v128, |x| f64x2_splat(x), |a, b, c| f64x2_add(a, b), f64x2_add(f64x2_mul(a, b), c));
}
