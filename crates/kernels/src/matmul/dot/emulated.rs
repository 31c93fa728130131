//! The integer dot products of x86 in software, for tests on processors that lack them.

use bytemuck::cast;
use tensorite_cpu::Simd;
use tensorite_cpu::simd::MAX_LANES;

use super::{Dot, Floats, FromDot, Storage};

/// The instruction that multiplies. It is a value and not a type, since each type of dot product takes long to compile.
#[derive(Clone, Copy)]
enum Instruction {
    /// `vpmaddwd` or `vpdpwssd`.
    Words,
    /// `vpdpbusd`.
    Bytes,
    /// `vpmaddubsw`, which saturates each pair of products to 16 bits.
    SaturatingBytes,
}

#[derive(Clone, Copy)]
struct Software<S, const NARROW: bool>(S, Instruction);

pub(super) fn choose<T: FromDot, S: Simd>(simd: S, storage: Storage, has_vnni: bool) -> T {
    match storage {
        Storage::NarrowWords => T::from_dot(Software::<S, true>(simd, Instruction::Words)),
        Storage::Bytes | Storage::BoundedBytes if !has_vnni => {
            T::from_dot(Software::<S, false>(simd, Instruction::SaturatingBytes))
        }
        _ => with_vnni(simd, storage),
    }
}

pub(super) fn with_vnni<T: FromDot, S: Simd>(simd: S, storage: Storage) -> T {
    assert!(matches!(storage, Storage::Words | Storage::Bytes));
    T::from_dot(Software::<S, false>(
        simd,
        if storage == Storage::Words { Instruction::Words } else { Instruction::Bytes },
    ))
}

impl<S: Simd, const NARROW: bool> Dot for Software<S, NARROW> {
    type Simd = S;
    type Operand = [i32; MAX_LANES];
    type Sum = [i32; MAX_LANES];
    // It shapes only the tiles of 16 registers, which are emulated only with VNNI.
    const TEMPORARIES: usize = 0;
    const WEIGHT_BYTES: usize = if NARROW { 2 } else { 4 } * S::LANES;
    const INT4_STEPS: usize = if NARROW { 0 } else { 2 };

    fn simd(self) -> S {
        self.0
    }

    unsafe fn bias(self, from: *const u8) -> Self::Sum {
        let mut lanes = [0; MAX_LANES];
        // SAFETY: the caller vouches for a vector.
        unsafe { from.copy_to_nonoverlapping(lanes.as_mut_ptr().cast(), 4 * S::LANES) };
        lanes
    }

    unsafe fn weights(self, from: *const u8) -> Self::Operand {
        // SAFETY: the caller vouches for `WEIGHT_BYTES`.
        unsafe {
            if !NARROW {
                return self.bias(from);
            }
            let word = |index: usize| if index < Self::WEIGHT_BYTES { i16::from(*from.add(index) as i8) } else { 0 };
            cast::<[i16; 2 * MAX_LANES], _>(std::array::from_fn(word))
        }
    }

    fn broadcast(self, step: i32) -> Self::Operand {
        [step; MAX_LANES]
    }

    fn accumulate(self, mut sum: Self::Sum, activations: Self::Operand, weights: Self::Operand) -> Self::Sum {
        for lane in 0..S::LANES {
            let (a, w) = (activations[lane], weights[lane]);
            let pair = |a: i32, w: i32| (a & 255) * (w as i8 as i32) + (a >> 8 & 255) * ((w >> 8) as i8 as i32);
            let (low, high) = match self.1 {
                Instruction::Words => ((a as i16 as i32) * (w as i16 as i32), (a >> 16) * (w >> 16)),
                Instruction::Bytes => (pair(a, w), pair(a >> 16, w >> 16)),
                Instruction::SaturatingBytes => {
                    (pair(a, w).clamp(-32768, 32767), pair(a >> 16, w >> 16).clamp(-32768, 32767))
                }
            };
            sum[lane] = sum[lane].wrapping_add(low).wrapping_add(high);
        }
        sum
    }

    fn floats(self, sum: Self::Sum) -> Floats<Self> {
        // SAFETY: the array holds a whole vector.
        self.0.to_float(unsafe { self.0.load_int(sum.as_ptr()) })
    }

    fn unpack_int4(self, packed: Self::Operand, step: usize) -> Self::Operand {
        packed.map(|lane| (lane >> (4 * step) & 0x0f0f_0f0f) ^ 0x0808_0808)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use tensorite_cpu::Isa;

    use super::super::of_integers;
    use super::*;

    /// The sums that a dot product makes of random bytes, which often saturate a pair.
    struct Sums(Vec<[f32; MAX_LANES]>);

    impl FromDot for Sums {
        fn from_dot<D: Dot>(dot: D) -> Sums {
            let mut rng = fastrand::Rng::with_seed(1);
            let mut sums = vec![[0.0; MAX_LANES]; 600];
            for (round, result) in sums.iter_mut().enumerate() {
                let [bias, weights] = [1 << 20, i32::MAX].map(|most| [(); MAX_LANES].map(|()| rng.i32(-most..most)));
                // SAFETY: each array holds a whole vector.
                unsafe {
                    let mut weights = dot.weights(weights.as_ptr().cast());
                    if round >= 400 && D::INT4_STEPS > 0 {
                        weights = dot.unpack_int4(weights, round % 2);
                    }
                    let sum = dot.accumulate(dot.bias(bias.as_ptr().cast()), dot.broadcast(rng.i32(..)), weights);
                    dot.simd().store(result.as_mut_ptr(), dot.floats(sum));
                }
            }
            Sums(sums)
        }
    }

    #[test]
    fn they_give_the_sums_of_the_real_instructions() {
        for emulated in Isa::emulated() {
            let Some(real) = Isa::native().into_iter().find(|real| real.behaves_as(emulated)) else {
                _ = writeln!(std::io::stderr(), "skipped: no real instructions here to compare {emulated} with");
                continue;
            };
            let narrow = (!real.has_byte_dot()).then_some(Storage::NarrowWords);
            for storage in [Storage::Words, Storage::bytes_for(real).unwrap().0].into_iter().chain(narrow) {
                let [Sums(got), Sums(expected)] = [emulated, real].map(|isa| of_integers(isa, storage));
                // Only bytes meet int4 weights.
                let rounds = if storage.group() == 4 { 600 } else { 400 };
                assert!(got[..rounds] == expected[..rounds], "{emulated} with {storage:?}");
            }
        }
    }
}
