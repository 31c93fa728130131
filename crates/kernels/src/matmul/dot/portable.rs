//! The integer dot product in plain Rust.

use tensorite_cpu::Simd;
use tensorite_cpu::simd::Portable;

use super::Dot;

#[derive(Clone, Copy)]
pub(super) struct PortableWords;

impl Dot for PortableWords {
    type Simd = Portable;
    type Operand = [i16; 8];
    type Sum = [i32; 4];
    const INT4_STEPS: usize = 4;

    #[inline(always)]
    fn simd(self) -> Portable {
        Portable
    }

    #[inline(always)]
    unsafe fn bias(self, from: *const u8) -> [i32; 4] {
        // SAFETY: the caller vouches for the pointer.
        unsafe { Portable.load_int(from.cast()) }
    }

    #[inline(always)]
    unsafe fn weights(self, from: *const u8) -> [i16; 8] {
        // SAFETY: the caller vouches for the pointer.
        unsafe { from.cast::<[i16; 8]>().read_unaligned() }
    }

    #[inline(always)]
    fn broadcast(self, step: i32) -> [i16; 8] {
        bytemuck::cast([step; 4])
    }

    #[inline(always)]
    fn accumulate(self, mut sum: [i32; 4], activations: [i16; 8], weights: [i16; 8]) -> [i32; 4] {
        let product = |i: usize| i32::from(activations[i]) * i32::from(weights[i]);
        for (lane, sum) in sum.iter_mut().enumerate() {
            *sum = sum.wrapping_add(product(2 * lane).wrapping_add(product(2 * lane + 1)));
        }
        sum
    }

    #[inline(always)]
    fn floats(self, sum: [i32; 4]) -> [f32; 4] {
        Portable.to_float(sum)
    }

    #[inline(always)]
    fn unpack_int4(self, packed: [i16; 8], step: usize) -> [i16; 8] {
        packed.map(|word| (word >> (4 * step) & 15) ^ 8)
    }
}
