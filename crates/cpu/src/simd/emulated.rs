//! AVX-512's vectors in software, so that tests reach its tile shapes and masked tails on any processor.
//!
//! Nothing here is inlined, which keeps the tests quick to compile.

use super::Simd;

/// Sixteen lanes in plain arrays, which give the bits that AVX-512 would.
#[derive(Clone, Copy)]
pub struct Emulated;

/// A bare loop, since tests run unoptimised.
macro_rules! lanes {
    ($lane:ident => $value:expr) => {{
        let (mut all, mut $lane) = ([Default::default(); 16], 0);
        while $lane < 16 {
            all[$lane] = $value;
            $lane += 1;
        }
        all
    }};
}

/// Takes the place of MinGW's, which is not exact. Only unoptimised code and these vectors call it.
#[cfg(all(windows, target_env = "gnu"))]
#[unsafe(no_mangle)]
extern "C" fn fmaf(a: f32, b: f32, c: f32) -> f32 {
    libm::fmaf(a, b, c)
}

fn by_halves(mut x: [f32; 16], combine: fn(f32, f32) -> f32) -> f32 {
    for half in [8, 4, 2, 1] {
        (0..half).for_each(|lane| x[lane] = combine(x[lane], x[lane + half]));
    }
    x[0]
}

impl Simd for Emulated {
    const LANES: usize = 16;
    const REGISTERS: usize = 32;
    const FUSED: bool = true;
    type F = [f32; 16];
    type I = [i32; 16];

    fn enter<R>(self, body: impl FnOnce() -> R) -> R {
        body()
    }

    fn splat(self, x: f32) -> Self::F {
        [x; 16]
    }

    fn add(self, a: Self::F, b: Self::F) -> Self::F {
        lanes!(i => a[i] + b[i])
    }

    fn sub(self, a: Self::F, b: Self::F) -> Self::F {
        lanes!(i => a[i] - b[i])
    }

    fn mul(self, a: Self::F, b: Self::F) -> Self::F {
        lanes!(i => a[i] * b[i])
    }

    fn div(self, a: Self::F, b: Self::F) -> Self::F {
        lanes!(i => a[i] / b[i])
    }

    fn mul_add(self, a: Self::F, b: Self::F, c: Self::F) -> Self::F {
        lanes!(i => a[i].mul_add(b[i], c[i]))
    }

    fn at_least(self, x: Self::F, low: Self::F) -> Self::F {
        lanes!(i => if low[i] > x[i] { low[i] } else { x[i] })
    }

    fn at_most(self, x: Self::F, high: Self::F) -> Self::F {
        lanes!(i => if high[i] < x[i] { high[i] } else { x[i] })
    }

    fn leak(self, x: Self::F, slope: Self::F) -> Self::F {
        lanes!(i => if x[i] < 0.0 { x[i] * slope[i] } else { x[i] })
    }

    fn zero_nans(self, x: Self::F) -> Self::F {
        lanes!(i => if x[i].is_nan() { 0.0 } else { x[i] })
    }

    fn sum(self, x: Self::F) -> f32 {
        by_halves(x, |a, b| a + b)
    }

    fn peak(self, x: Self::F) -> f32 {
        by_halves(x, f32::max)
    }

    fn equal_lanes(self, a: Self::F, b: Self::F) -> u32 {
        (0..16).fold(0, |bits, lane| bits | u32::from(a[lane] == b[lane]) << lane)
    }

    fn splat_int(self, x: i32) -> Self::I {
        [x; 16]
    }

    fn add_int(self, a: Self::I, b: Self::I) -> Self::I {
        lanes!(i => a[i].wrapping_add(b[i]))
    }

    fn xor_int(self, a: Self::I, b: Self::I) -> Self::I {
        lanes!(i => a[i] ^ b[i])
    }

    fn float_of_bits(self, x: Self::I) -> Self::F {
        lanes!(i => f32::from_bits(x[i] as u32))
    }

    fn to_float(self, x: Self::I) -> Self::F {
        lanes!(i => x[i] as f32)
    }

    fn round(self, x: Self::F) -> Self::I {
        lanes!(i => x[i].round_ties_even() as i32)
    }

    unsafe fn load(self, from: *const f32) -> Self::F {
        // SAFETY: the caller vouches for the pointer.
        unsafe { from.cast::<Self::F>().read_unaligned() }
    }

    unsafe fn store(self, to: *mut f32, x: Self::F) {
        // SAFETY: the caller vouches for the pointer.
        unsafe { to.cast::<Self::F>().write_unaligned(x) }
    }

    unsafe fn load_int(self, from: *const i32) -> Self::I {
        // SAFETY: the caller vouches for the pointer.
        unsafe { from.cast::<Self::I>().read_unaligned() }
    }

    unsafe fn load_bytes(self, from: *const u8) -> Self::I {
        // SAFETY: the caller vouches for the pointer.
        unsafe { self.load_first_bytes(from, 16) }
    }

    unsafe fn store_bytes(self, to: *mut u8, x: Self::I) {
        // SAFETY: the caller vouches for the pointer.
        unsafe { self.store_first_bytes(to, x, 16) }
    }

    unsafe fn store_words(self, to: *mut i16, x: Self::I) {
        // SAFETY: the caller vouches for the pointer.
        unsafe { to.cast::<[i16; 16]>().write_unaligned(lanes!(i => x[i] as i16)) }
    }

    unsafe fn load_first(self, from: *const f32, count: usize) -> Self::F {
        // SAFETY: the caller vouches for the pointer.
        unsafe { lanes!(i => if i < count { from.add(i).read_unaligned() } else { 0.0 }) }
    }

    unsafe fn store_first(self, to: *mut f32, x: Self::F, count: usize) {
        // SAFETY: the caller vouches for the pointer.
        unsafe { to.cast::<u8>().copy_from_nonoverlapping(x[..count].as_ptr().cast(), 4 * count) }
    }

    unsafe fn load_first_bytes(self, from: *const u8, count: usize) -> Self::I {
        // SAFETY: the caller vouches for the pointer.
        unsafe { lanes!(i => if i < count { i32::from(from.add(i).read()) } else { 0 }) }
    }

    unsafe fn store_first_bytes(self, to: *mut u8, x: Self::I, count: usize) {
        // SAFETY: the caller vouches for the pointer.
        unsafe { to.copy_from_nonoverlapping(lanes!(i => x[i] as u8)[..count].as_ptr(), count) }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::{Isa, dispatch};

    /// The bits that every operation makes of some operands, with `count` lanes in the partial ones.
    fn everything<S: Simd>(simd: S, floats: &[[f32; 16]; 3], ints: &[i32; 16], count: usize) -> Vec<u32> {
        // SAFETY: every array holds a whole vector.
        unsafe {
            let ([a, b, c], n) = (floats.map(|x| simd.load(x.as_ptr())), simd.load_int(ints.as_ptr()));
            // These take only numbers of a limited size.
            let small = simd.at_least(simd.splat(0.0), simd.at_most(simd.splat(32767.0), a));
            let mut vectors =
                vec![simd.add(a, b), simd.sub(a, b), simd.mul(a, b), simd.div(a, b), simd.mul_add(a, b, c)];
            vectors.extend([simd.at_least(a, b), simd.at_most(a, b), simd.leak(a, b), simd.to_float(n)]);
            vectors.extend([simd.sum(a), simd.peak(small), simd.equal_lanes(a, b) as f32].map(|x| simd.splat(x)));
            vectors.extend([simd.abs(a), simd.zero_nans(a), simd.swap_neighbours(a), simd.if_less(a, b, c, a)]);
            vectors.extend([simd.mul_add_in_place(a, b, c), simd.in_order(a)]);
            let shifted = [simd.shift_left(n, 23), simd.shift_right(n, 9), simd.and_int(n, simd.bits_of(small))];
            vectors.extend(shifted.map(|bits| simd.to_float(bits)));
            vectors.push(simd.load_first(floats[0].as_ptr(), count));
            vectors.push(simd.float_of_bits(simd.xor_int(simd.add_int(n, n), simd.splat_int(ints[0]))));
            let bytes = [simd.load_bytes(ints.as_ptr().cast()), simd.load_first_bytes(ints.as_ptr().cast(), count)];
            vectors.extend(bytes.map(|bytes| simd.to_float(bytes)));

            let mut stored = vec![[1f32; 16]; vectors.len() + 4];
            stored[4..].iter_mut().zip(vectors).for_each(|(to, x)| simd.store(to.as_mut_ptr(), x));
            simd.store_first(stored[0].as_mut_ptr(), a, count);
            simd.store_bytes(stored[1].as_mut_ptr().cast(), n);
            simd.store_first_bytes(stored[2].as_mut_ptr().cast(), n, count);
            simd.store_words(stored[3].as_mut_ptr().cast(), simd.round(small));
            // Which NaN an operation gives is not defined.
            stored.as_flattened().iter().map(|x| if x.is_nan() { u32::MAX } else { x.to_bits() }).collect()
        }
    }

    #[test]
    fn it_gives_the_bits_of_avx512() {
        let Some(real) = Isa::native().into_iter().find(|isa| isa.lanes() == 16) else {
            return writeln!(std::io::stderr(), "skipped: no AVX-512 here to compare its emulation with").unwrap();
        };
        let mut rng = fastrand::Rng::with_seed(1);
        let odd = [0.0, -0.0, 0.5, 1.5, 2.5, -1.0, 1e-40, f32::MAX, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
        for round in 0..1700 {
            let mut float = || match rng.usize(0..[2, 200][round % 2]) {
                0 => rng.choice(odd).unwrap(),
                _ => (rng.f32() - 0.5) * 300.0,
            };
            let (floats, ints) = ([(); 3].map(|()| [(); 16].map(|()| float())), [(); 16].map(|()| rng.i32(..)));
            let expected = dispatch!(real, simd => everything(simd, &floats, &ints, round % 17));
            assert_eq!(everything(Emulated, &floats, &ints, round % 17), expected, "{floats:?} {ints:?}");
        }
    }
}
