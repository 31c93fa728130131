//! Integer dot products for AVX2 and AVX-512, with and without VNNI.

const WORDS: u8 = 0;
const NARROW_WORDS: u8 = 1;
const BYTES: u8 = 2;

/// Both widths have the same instructions under different names.
macro_rules! level {
    ($module:ident, $simd:ident, $vnni_features:literal, widen: $widen:ident, madd: $madd:ident,
     maddubs: $maddubs:ident, dpwssd: $dpwssd:ident, dpbusd: $dpbusd:ident,
     and: $and:ident, shift: $shift:ident) => {
        pub(super) mod $module {
            use std::arch::x86_64::*;

            use tensorite_cpu::Simd;
            use tensorite_cpu::simd::$simd;

            use super::super::{Dot, Floats, FromDot, Storage};
            use super::{BYTES, NARROW_WORDS, WORDS};

            type Ints = <$simd as Simd>::I;

            /// Made with `VNNI` only where the processor has it.
            #[derive(Clone, Copy)]
            struct Integer<const STORAGE: u8, const VNNI: bool>($simd);

            pub fn choose<T: FromDot>(simd: $simd, storage: Storage, has_vnni: bool) -> T {
                match (storage, has_vnni) {
                    (Storage::Words, false) => T::from_dot(Integer::<WORDS, false>(simd)),
                    (Storage::Words, true) => T::from_dot(Integer::<WORDS, true>(simd)),
                    (Storage::NarrowWords, _) => T::from_dot(Integer::<NARROW_WORDS, false>(simd)),
                    (_, false) => T::from_dot(Integer::<BYTES, false>(simd)),
                    (_, true) => T::from_dot(Integer::<BYTES, true>(simd)),
                }
            }

            impl<const STORAGE: u8, const VNNI: bool> Dot for Integer<STORAGE, VNNI> {
                type Simd = $simd;
                type Operand = Ints;
                type Sum = Ints;
                const TEMPORARIES: usize = if VNNI { 0 } else { 1 + (STORAGE == BYTES) as usize };
                const WEIGHT_BYTES: usize = if STORAGE == NARROW_WORDS { 2 } else { 4 } * $simd::LANES;
                const INT4_STEPS: usize = if STORAGE == BYTES { 2 } else { 0 };

                #[inline(always)]
                fn simd(self) -> $simd {
                    self.0
                }

                #[inline(always)]
                fn enter<R>(self, body: impl FnOnce() -> R) -> R {
                    #[target_feature(enable = $vnni_features)]
                    #[inline(never)]
                    fn enabled<R>(body: impl FnOnce() -> R) -> R {
                        body()
                    }
                    // SAFETY: this value proves the instructions.
                    if VNNI { unsafe { enabled(body) } } else { self.0.enter(body) }
                }

                #[inline(always)]
                unsafe fn bias(self, from: *const u8) -> Ints {
                    // SAFETY: the caller vouches for the pointer.
                    unsafe { self.0.load_int(from.cast()) }
                }

                #[inline(always)]
                unsafe fn weights(self, from: *const u8) -> Ints {
                    // SAFETY: this value proves the instructions, and the caller vouches for the pointer.
                    unsafe {
                        if STORAGE == NARROW_WORDS {
                            $widen(std::ptr::read_unaligned(from.cast()))
                        } else {
                            self.bias(from)
                        }
                    }
                }

                #[inline(always)]
                fn broadcast(self, step: i32) -> Ints {
                    self.0.splat_int(step)
                }

                #[inline(always)]
                fn accumulate(self, sum: Ints, activations: Ints, weights: Ints) -> Ints {
                    let ones = self.0.splat_int(0x0001_0001);
                    // SAFETY: this value proves the instructions.
                    unsafe {
                        match (STORAGE == BYTES, VNNI) {
                            (true, true) => $dpbusd(sum, activations, weights),
                            (true, false) => self.0.add_int(sum, $madd($maddubs(activations, weights), ones)),
                            (false, true) => $dpwssd(sum, activations, weights),
                            (false, false) => self.0.add_int(sum, $madd(activations, weights)),
                        }
                    }
                }

                #[inline(always)]
                fn floats(self, sum: Ints) -> Floats<Self> {
                    self.0.to_float(sum)
                }

                #[inline(always)]
                fn unpack_int4(self, packed: Ints, step: usize) -> Ints {
                    let raised = self.0.xor_int(packed, self.0.splat_int(0x8888_8888u32 as i32));
                    // SAFETY: this value proves the instructions.
                    unsafe { $and(if step == 0 { raised } else { $shift::<4>(raised) }, self.0.splat_int(0x0f0f_0f0f)) }
                }
            }
        }
    };
}

level! {
    avx2, Avx2, "avx2,fma,f16c,bmi2,popcnt,avxvnni",
    widen: _mm256_cvtepi8_epi16, madd: _mm256_madd_epi16, maddubs: _mm256_maddubs_epi16,
    dpwssd: _mm256_dpwssd_avx_epi32, dpbusd: _mm256_dpbusd_avx_epi32, and: _mm256_and_si256, shift: _mm256_srli_epi32
}

level! {
    avx512, Avx512, "avx2,fma,f16c,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni",
    widen: _mm512_cvtepi8_epi16, madd: _mm512_madd_epi16, maddubs: _mm512_maddubs_epi16,
    dpwssd: _mm512_dpwssd_epi32, dpbusd: _mm512_dpbusd_epi32, and: _mm512_and_si512, shift: _mm512_srli_epi32
}
