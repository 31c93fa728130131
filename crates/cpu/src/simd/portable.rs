use super::Simd;

/// Four lanes in plain arrays.
#[derive(Clone, Copy)]
pub struct Portable;

#[inline(always)]
fn lanes<T>(lane: impl Fn(usize) -> T) -> [T; 4] {
    [lane(0), lane(1), lane(2), lane(3)]
}

impl Simd for Portable {
    const LANES: usize = 4;
    const REGISTERS: usize = 16;
    const FUSED: bool = false;
    type F = [f32; 4];
    type I = [i32; 4];

    #[inline(never)]
    fn enter<R>(self, body: impl FnOnce() -> R) -> R {
        body()
    }

    #[inline(always)]
    fn splat(self, x: f32) -> Self::F {
        [x; 4]
    }

    #[inline(always)]
    fn add(self, a: Self::F, b: Self::F) -> Self::F {
        lanes(|i| a[i] + b[i])
    }

    #[inline(always)]
    fn sub(self, a: Self::F, b: Self::F) -> Self::F {
        lanes(|i| a[i] - b[i])
    }

    #[inline(always)]
    fn mul(self, a: Self::F, b: Self::F) -> Self::F {
        lanes(|i| a[i] * b[i])
    }

    #[inline(always)]
    fn div(self, a: Self::F, b: Self::F) -> Self::F {
        lanes(|i| a[i] / b[i])
    }

    #[inline(always)]
    fn mul_add(self, a: Self::F, b: Self::F, c: Self::F) -> Self::F {
        lanes(|i| a[i] * b[i] + c[i])
    }

    #[inline(always)]
    fn at_least(self, x: Self::F, low: Self::F) -> Self::F {
        lanes(|i| if low[i] > x[i] { low[i] } else { x[i] })
    }

    #[inline(always)]
    fn at_most(self, x: Self::F, high: Self::F) -> Self::F {
        lanes(|i| if high[i] < x[i] { high[i] } else { x[i] })
    }

    #[inline(always)]
    fn leak(self, x: Self::F, slope: Self::F) -> Self::F {
        lanes(|i| if x[i] < 0.0 { x[i] * slope[i] } else { x[i] })
    }

    #[inline(always)]
    fn zero_nans(self, x: Self::F) -> Self::F {
        lanes(|i| if x[i].is_nan() { 0.0 } else { x[i] })
    }

    #[inline(always)]
    fn sum(self, x: Self::F) -> f32 {
        (x[0] + x[2]) + (x[1] + x[3])
    }

    #[inline(always)]
    fn peak(self, x: Self::F) -> f32 {
        x[0].max(x[2]).max(x[1].max(x[3]))
    }

    #[inline(always)]
    fn equal_lanes(self, a: Self::F, b: Self::F) -> u32 {
        (0..4).fold(0, |bits, lane| bits | u32::from(a[lane] == b[lane]) << lane)
    }

    #[inline(always)]
    fn splat_int(self, x: i32) -> Self::I {
        [x; 4]
    }

    #[inline(always)]
    fn add_int(self, a: Self::I, b: Self::I) -> Self::I {
        lanes(|i| a[i].wrapping_add(b[i]))
    }

    #[inline(always)]
    fn xor_int(self, a: Self::I, b: Self::I) -> Self::I {
        lanes(|i| a[i] ^ b[i])
    }

    #[inline(always)]
    fn float_of_bits(self, x: Self::I) -> Self::F {
        lanes(|i| f32::from_bits(x[i] as u32))
    }

    #[inline(always)]
    fn to_float(self, x: Self::I) -> Self::F {
        lanes(|i| x[i] as f32)
    }

    #[inline(always)]
    fn round(self, x: Self::F) -> Self::I {
        // Adding 1.5 * 2²³ leaves the rounded integer in the low bits, with no call to the maths library.
        const SHIFT: f32 = 12_582_912.0;
        lanes(|i| (x[i] + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits()) as i32)
    }

    #[inline(always)]
    unsafe fn load(self, from: *const f32) -> Self::F {
        // SAFETY: the caller vouches for the pointer.
        unsafe { from.cast::<Self::F>().read_unaligned() }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut f32, x: Self::F) {
        // SAFETY: the caller vouches for the pointer.
        unsafe { to.cast::<Self::F>().write_unaligned(x) }
    }

    #[inline(always)]
    unsafe fn load_int(self, from: *const i32) -> Self::I {
        // SAFETY: the caller vouches for the pointer.
        unsafe { from.cast::<Self::I>().read_unaligned() }
    }

    #[inline(always)]
    unsafe fn load_bytes(self, from: *const u8) -> Self::I {
        // SAFETY: the caller vouches for the pointer.
        let bytes = unsafe { from.cast::<[u8; 4]>().read() };
        lanes(|i| bytes[i].into())
    }

    #[inline(always)]
    unsafe fn store_words(self, to: *mut i16, x: Self::I) {
        // SAFETY: the caller vouches for the pointer.
        unsafe { to.cast::<[i16; 4]>().write_unaligned(lanes(|i| x[i] as i16)) }
    }

    #[inline(always)]
    unsafe fn store_bytes(self, to: *mut u8, x: Self::I) {
        // SAFETY: the caller vouches for the pointer.
        unsafe { to.cast::<[u8; 4]>().write(lanes(|i| x[i] as u8)) }
    }
}
