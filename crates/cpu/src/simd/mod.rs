//! Vectors of 32-bit lanes, one implementation per [`Level`](crate::Level).
//!
//! A kernel is an `#[inline(always)]` function generic over [`Simd`], entered through
//! [`dispatch!`](crate::dispatch). Plain loops in it are vectorised by the compiler for that level;
//! the vector methods are for loops that need their registers laid out by hand.

/// Writes trait methods whose bodies are intrinsics of the token's level.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64", target_feature = "simd128"))]
macro_rules! intrinsics {
    (unsafe { $(fn $name:ident($($arg:ident: $ty:ty),*) $(-> $out:ty)? $body:block)* }) => {$(
        #[inline(always)]
        unsafe fn $name(self, $($arg: $ty),*) $(-> $out)? {
            // SAFETY: the token proves the instructions, and the caller vouches for the pointers.
            unsafe { $body }
        }
    )*};
    ($(fn $name:ident($($arg:ident: $ty:ty),*) $(-> $out:ty)? $body:block)*) => {$(
        #[inline(always)]
        #[allow(unused_unsafe)] // WebAssembly's are safe
        fn $name(self, $($arg: $ty),*) $(-> $out)? {
            // SAFETY: the token proves the instructions.
            unsafe { $body }
        }
    )*};
}

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(any(test, feature = "emulation"))]
mod emulated;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
#[cfg(target_feature = "simd128")]
mod wasm;

#[cfg(feature = "emulation")]
pub use emulated::Emulated;
#[cfg(target_arch = "aarch64")]
pub use neon::Neon;
pub use portable::Portable;
#[cfg(target_feature = "simd128")]
pub use wasm::Wasm;
#[cfg(target_arch = "x86_64")]
pub use {avx2::Avx2, avx512::Avx512};

/// Stands for the software vectors of tests. There is no such value.
#[cfg(not(feature = "emulation"))]
#[derive(Clone, Copy)]
pub enum Emulated {}

/// The most lanes that any level has.
pub const MAX_LANES: usize = 16;

mod sealed {
    pub trait Sealed {}

    impl Sealed for super::Portable {}
    #[cfg(any(test, feature = "emulation"))]
    impl Sealed for super::emulated::Emulated {}
    #[cfg(target_arch = "x86_64")]
    impl Sealed for super::Avx2 {}
    #[cfg(target_arch = "x86_64")]
    impl Sealed for super::Avx512 {}
    #[cfg(target_arch = "aarch64")]
    impl Sealed for super::Neon {}
    #[cfg(target_feature = "simd128")]
    impl Sealed for super::Wasm {}
}

/// A token that proves a level is present, and that level's operations.
///
/// Only this crate implements it, since kernels trust [`Simd::LANES`] with their bounds. The methods that go lane by lane
/// by default are used only where [`Simd::FUSED`] holds, and those levels have instructions for them.
pub trait Simd: sealed::Sealed + Copy + Send + Sync + 'static {
    /// 32-bit lanes in a vector.
    const LANES: usize;
    /// Vector registers.
    const REGISTERS: usize;
    /// Whether multiply-add is one instruction that rounds once.
    const FUSED: bool;
    /// Whether neighbouring vectors load and store in one instruction, so that kernels should take them together.
    const PAIRED: bool = false;
    /// A vector of `f32`.
    type F: Copy;
    /// A vector of `i32`.
    type I: Copy;

    /// Runs `body` compiled for this level. Mark it, and all that it calls, `#[inline(always)]`.
    fn enter<R>(self, body: impl FnOnce() -> R) -> R;

    /// Scalar `a * b + c`, fused only where that is fast.
    #[inline(always)]
    fn fma(self, a: f32, b: f32, c: f32) -> f32 {
        if Self::FUSED { a.mul_add(b, c) } else { a * b + c }
    }

    /// `x` in every lane.
    fn splat(self, x: f32) -> Self::F;
    /// Lane-wise `a + b`.
    fn add(self, a: Self::F, b: Self::F) -> Self::F;
    /// Lane-wise `a - b`.
    fn sub(self, a: Self::F, b: Self::F) -> Self::F;
    /// Lane-wise `a * b`.
    fn mul(self, a: Self::F, b: Self::F) -> Self::F;
    /// Lane-wise `a / b`.
    fn div(self, a: Self::F, b: Self::F) -> Self::F;
    /// Lane-wise `a * b + c`.
    fn mul_add(self, a: Self::F, b: Self::F, c: Self::F) -> Self::F;
    /// As [`Simd::mul_add`], in the register of `sum`. In a loop that needs every register, the compiler would spill one.
    #[inline(always)]
    fn mul_add_in_place(self, a: Self::F, b: Self::F, sum: Self::F) -> Self::F {
        self.mul_add(a, b, sum)
    }
    /// `x`, computed before whatever is next given here. The compiler would sort interleaved chains apart again.
    #[inline(always)]
    fn in_order(self, x: Self::F) -> Self::F {
        x
    }
    /// `x` raised to `low`; a NaN in `x` stays.
    fn at_least(self, x: Self::F, low: Self::F) -> Self::F;
    /// `x` lowered to `high`; a NaN in `x` stays.
    fn at_most(self, x: Self::F, high: Self::F) -> Self::F;
    /// `x * slope` where `x` is negative, else `x`.
    fn leak(self, x: Self::F, slope: Self::F) -> Self::F;
    /// Each lane's size.
    #[inline(always)]
    fn abs(self, x: Self::F) -> Self::F {
        self.float_of_bits(self.and_int(self.bits_of(x), self.splat_int(i32::MAX)))
    }
    /// `1 / sqrt(x)` to 11 bits or more, for a normal `x`. `None` without an instruction for it.
    #[inline(always)]
    fn estimate_inverse_root(self, _x: Self::F) -> Option<Self::F> {
        None
    }
    /// `x` with 0 for each NaN.
    fn zero_nans(self, x: Self::F) -> Self::F;
    /// `then` where `a < b`, else `otherwise`.
    #[inline(always)]
    fn if_less(self, a: Self::F, b: Self::F, then: Self::F, otherwise: Self::F) -> Self::F {
        let [a, b, then, otherwise] = [a, b, then, otherwise].map(|x| lanes_of(self, x));
        from_lanes(self, std::array::from_fn(|lane| if a[lane] < b[lane] { then[lane] } else { otherwise[lane] }))
    }
    /// Lanes 0 and 1 change places, and so on.
    #[inline(always)]
    fn swap_neighbours(self, x: Self::F) -> Self::F {
        let lanes = lanes_of(self, x);
        from_lanes(self, std::array::from_fn(|lane| lanes[lane ^ 1]))
    }
    /// The sum of the lanes.
    fn sum(self, x: Self::F) -> f32;
    /// The largest lane, if none is NaN.
    fn peak(self, x: Self::F) -> f32;
    /// A bit for each lane, lowest first, that is set where the two are equal.
    fn equal_lanes(self, a: Self::F, b: Self::F) -> u32;
    /// `x` in every lane.
    fn splat_int(self, x: i32) -> Self::I;
    /// Lane-wise wrapping `a + b`.
    fn add_int(self, a: Self::I, b: Self::I) -> Self::I;
    /// Lane-wise `a ^ b`.
    fn xor_int(self, a: Self::I, b: Self::I) -> Self::I;
    /// Lane-wise `a & b`.
    #[inline(always)]
    fn and_int(self, a: Self::I, b: Self::I) -> Self::I {
        zip_ints(self, a, b, |a, b| a & b)
    }
    /// Each lane moved up by a constant under 32.
    #[inline(always)]
    fn shift_left(self, x: Self::I, count: u32) -> Self::I {
        zip_ints(self, x, x, |x, _| x << count)
    }
    /// Each lane moved down by a constant under 32, keeping its sign.
    #[inline(always)]
    fn shift_right(self, x: Self::I, count: u32) -> Self::I {
        zip_ints(self, x, x, |x, _| x >> count)
    }
    /// The bits of these floats.
    #[inline(always)]
    fn bits_of(self, x: Self::F) -> Self::I {
        // SAFETY: the array holds a whole vector.
        unsafe { self.load_int(lanes_of(self, x).as_ptr().cast()) }
    }
    /// The floats that have these bits.
    fn float_of_bits(self, x: Self::I) -> Self::F;
    /// Each lane as the nearest float.
    fn to_float(self, x: Self::I) -> Self::F;
    /// Each lane rounded to the nearest integer, ties to even. Lanes must lie within ±2²².
    fn round(self, x: Self::F) -> Self::I;

    /// Reads a vector.
    ///
    /// # Safety
    /// `from` is readable for `LANES` elements.
    unsafe fn load(self, from: *const f32) -> Self::F;
    /// Writes a vector.
    ///
    /// # Safety
    /// `to` is writable for `LANES` elements.
    unsafe fn store(self, to: *mut f32, x: Self::F);
    /// Reads a vector of integers.
    ///
    /// # Safety
    /// `from` is readable for `LANES` elements; it need not be aligned.
    unsafe fn load_int(self, from: *const i32) -> Self::I;
    /// Reads `LANES` unsigned bytes, one to a lane.
    ///
    /// # Safety
    /// `from` is readable for `LANES` bytes.
    unsafe fn load_bytes(self, from: *const u8) -> Self::I;
    /// Writes the low byte of each lane.
    ///
    /// # Safety
    /// `to` is writable for `LANES` bytes.
    unsafe fn store_bytes(self, to: *mut u8, x: Self::I);
    /// Writes lanes that lie in `0..=32767` as 16 bits each.
    ///
    /// # Safety
    /// `to` is writable for `LANES` elements.
    unsafe fn store_words(self, to: *mut i16, x: Self::I);

    /// Writes up to four vectors as bytes: the low byte of each lane's [`Simd::round`] plus `zero`, whose lanes are equal.
    /// Lanes must lie within ±2¹⁴.
    ///
    /// # Safety
    /// `to` is writable for `N * LANES` bytes.
    #[inline(always)]
    unsafe fn store_rounded<const N: usize>(self, to: *mut u8, x: [Self::F; N], zero: Self::I) {
        for (index, x) in x.into_iter().enumerate() {
            // SAFETY: the caller vouches for `to`.
            unsafe { self.store_bytes(to.add(index * Self::LANES), self.add_int(self.round(x), zero)) };
        }
    }

    /// Reads `count` elements and zeroes the other lanes.
    ///
    /// # Safety
    /// `from` is readable for `count` elements, and `count <= LANES`.
    #[inline(always)]
    unsafe fn load_first(self, from: *const f32, count: usize) -> Self::F {
        // SAFETY: the caller vouches for `from`; the staged array holds a whole vector.
        unsafe { if count == Self::LANES { self.load(from) } else { self.load(staged(from, count).as_ptr()) } }
    }

    /// Writes the first `count` lanes.
    ///
    /// # Safety
    /// `to` is writable for `count` elements, and `count <= LANES`.
    #[inline(always)]
    unsafe fn store_first(self, to: *mut f32, x: Self::F, count: usize) {
        // SAFETY: the caller vouches for `to`; `lanes` holds a whole vector.
        unsafe {
            if count == Self::LANES {
                return self.store(to, x);
            }
            let mut lanes = [0.0; MAX_LANES];
            self.store(lanes.as_mut_ptr(), x);
            copy_few(lanes.as_ptr(), to, count);
        }
    }

    /// Reads `count` unsigned bytes, one to a lane, and zeroes the other lanes.
    ///
    /// # Safety
    /// `from` is readable for `count` bytes, and `count <= LANES`.
    #[inline(always)]
    unsafe fn load_first_bytes(self, from: *const u8, count: usize) -> Self::I {
        // SAFETY: the caller vouches for `from`; the staged array holds a whole vector.
        unsafe {
            if count == Self::LANES { self.load_bytes(from) } else { self.load_bytes(staged(from, count).as_ptr()) }
        }
    }

    /// Writes the low byte of the first `count` lanes.
    ///
    /// # Safety
    /// `to` is writable for `count` bytes, and `count <= LANES`.
    #[inline(always)]
    unsafe fn store_first_bytes(self, to: *mut u8, x: Self::I, count: usize) {
        // SAFETY: the caller vouches for `to`; `lanes` holds a whole vector.
        unsafe {
            if count == Self::LANES {
                return self.store_bytes(to, x);
            }
            let mut lanes = [0; MAX_LANES];
            self.store_bytes(lanes.as_mut_ptr(), x);
            copy_few(lanes.as_ptr(), to, count);
        }
    }
}

#[inline(always)]
fn lanes_of<S: Simd>(simd: S, x: S::F) -> [f32; MAX_LANES] {
    let mut lanes = [0.0; MAX_LANES];
    // SAFETY: the array holds a whole vector.
    unsafe { simd.store(lanes.as_mut_ptr(), x) };
    lanes
}

#[inline(always)]
fn from_lanes<S: Simd>(simd: S, lanes: [f32; MAX_LANES]) -> S::F {
    // SAFETY: the array holds a whole vector.
    unsafe { simd.load(lanes.as_ptr()) }
}

#[inline(always)]
fn zip_ints<S: Simd>(simd: S, a: S::I, b: S::I, function: impl Fn(i32, i32) -> i32) -> S::I {
    let [a, b] = [a, b].map(|x| lanes_of(simd, simd.float_of_bits(x)).map(|lane| lane.to_bits() as i32));
    let lanes: [i32; MAX_LANES] = std::array::from_fn(|lane| function(a[lane], b[lane]));
    // SAFETY: the array holds a whole vector.
    unsafe { simd.load_int(lanes.as_ptr()) }
}

/// `count` elements followed by zeros. `from` must be readable for `count < 8` elements.
#[inline(always)]
unsafe fn staged<T: Copy + Default>(from: *const T, count: usize) -> [T; MAX_LANES] {
    let mut lanes = [T::default(); MAX_LANES];
    // SAFETY: by this function's contract.
    unsafe { copy_few(from, lanes.as_mut_ptr(), count) };
    lanes
}

/// Copies `count < 8` elements without calling `memcpy`, which would spill every vector register.
#[inline(always)]
unsafe fn copy_few<T: Copy>(from: *const T, to: *mut T, count: usize) {
    let mut done = 0;
    for piece in [4, 2, 1] {
        if count & piece != 0 {
            // SAFETY: the pieces add up to `count`, for which the caller vouches.
            unsafe { from.add(done).copy_to_nonoverlapping(to.add(done), piece) };
            done += piece;
        }
    }
}

/// Evaluates an expression compiled for the level of an [`Isa`](crate::Isa), with that level's token bound.
///
/// ```
/// use tensorite_cpu::{Isa, Simd, dispatch};
///
/// #[inline(always)]
/// fn double_plus_one(simd: impl Simd, values: &mut [f32]) {
///     for x in values {
///         *x = simd.fma(*x, 2.0, 1.0);
///     }
/// }
///
/// let mut values = [1.0, 2.0];
/// dispatch!(Isa::current(), simd => double_plus_one(simd, &mut values));
/// assert_eq!(values, [3.0, 5.0]);
/// ```
#[macro_export]
macro_rules! dispatch {
    ($isa:expr, $simd:pat => $body:expr) => {
        match $crate::simd::Token::of($isa) {
            #[cfg(target_feature = "simd128")]
            $crate::simd::Token::Wasm(token) => $crate::dispatch!(@enter token, $simd => $body),
            #[cfg(not(target_feature = "simd128"))]
            $crate::simd::Token::Portable(token) => $crate::dispatch!(@enter token, $simd => $body),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Token::Avx2(token) => $crate::dispatch!(@enter token, $simd => $body),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Token::Avx512(token) => $crate::dispatch!(@enter token, $simd => $body),
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Token::Neon(token) => $crate::dispatch!(@enter token, $simd => $body),
            $crate::simd::Token::Emulated(token) => $crate::if_emulated!(token, $crate::dispatch!(@enter token, $simd => $body)),
        }
    };
    (@enter $token:ident, $simd:pat => $body:expr) => {
        $crate::Simd::enter(
            $token,
            #[inline(always)]
            || {
                let $simd = $token;
                $body
            },
        )
    };
}

/// Compiles `body` only if there can be an [`Emulated`] token. A `cfg` within [`dispatch!`] would test its user's features.
#[cfg(feature = "emulation")]
#[doc(hidden)]
#[macro_export]
macro_rules! if_emulated {
    ($token:ident, $body:expr) => {
        $body
    };
}

#[cfg(not(feature = "emulation"))]
#[doc(hidden)]
#[macro_export]
macro_rules! if_emulated {
    ($token:ident, $body:expr) => {
        match $token {}
    };
}

/// The token of one level.
#[derive(Clone, Copy)]
pub enum Token {
    /// See [`Portable`].
    #[cfg(not(target_feature = "simd128"))]
    Portable(Portable),
    /// See [`Wasm`]. It stands for the portable level too, whose kernels a page would download for nothing.
    #[cfg(target_feature = "simd128")]
    Wasm(Wasm),
    /// See [`Avx2`].
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    /// See [`Avx512`].
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
    /// See [`Neon`].
    #[cfg(target_arch = "aarch64")]
    Neon(Neon),
    /// See [`Emulated`].
    Emulated(Emulated),
}

impl Token {
    /// The token that `isa` proves.
    #[inline(always)]
    pub fn of(isa: crate::Isa) -> Token {
        match isa.level() {
            #[cfg(not(target_feature = "simd128"))]
            crate::Level::Portable => Token::Portable(Portable),
            #[cfg(target_feature = "simd128")]
            crate::Level::Portable | crate::Level::Wasm => Token::Wasm(Wasm(())),
            #[cfg(target_arch = "x86_64")]
            crate::Level::Avx2 => Token::Avx2(Avx2(())),
            #[cfg(target_arch = "x86_64")]
            crate::Level::Avx512 => Token::Avx512(Avx512(())),
            #[cfg(target_arch = "aarch64")]
            crate::Level::Neon => Token::Neon(Neon(())),
            #[cfg(feature = "emulation")]
            crate::Level::Emulated => Token::Emulated(Emulated),
        }
    }
}
