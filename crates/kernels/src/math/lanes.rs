//! One float or several vectors, so that a formula is written once for both.
//!
//! A long formula waits for each of its steps, and a processor looks too short a way ahead to start on the next vector.
//! Taking each step for several vectors in turn halves its time.

use std::ops::{Add, Div, Mul, Sub};

use tensorite_cpu::Simd;

/// Arithmetic in each lane, with the same bits in all implementations for a level that is [`Simd::FUSED`].
pub trait Lanes<S: Simd>:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f32, Output = Self>
    + Sub<f32, Output = Self>
    + Mul<f32, Output = Self>
{
    /// `value` in every lane.
    fn splat(self, value: f32) -> Self;
    /// `self * b + c`.
    fn fma(self, simd: S, b: Self, c: Self) -> Self;
    /// Raised to `low`; a NaN in `self` stays.
    fn at_least(self, low: Self) -> Self;
    /// Lowered to `high`; a NaN in `self` stays.
    fn at_most(self, high: Self) -> Self;
    /// `then` where `self < other`, else `otherwise`.
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self;
    /// The bits that `mask` has too.
    fn and_bits(self, mask: u32) -> Self;
    /// The bits that differ.
    fn xor_bits(self, other: Self) -> Self;
    /// The wrapping sum of the bits as integers.
    fn add_bits(self, other: Self) -> Self;
    /// The bits moved up.
    fn shift_left(self, count: u32) -> Self;
    /// The bits moved down, as a signed integer's.
    fn shift_right(self, count: u32) -> Self;
    /// The value of the bits as a signed integer.
    fn integer_value(self) -> Self;
    /// `self - n * a - n * b`, taken in `f64`. Only a level that is not [`Simd::FUSED`] needs it.
    fn less_wide_products(self, n: Self, parts: [f64; 2]) -> Self;

    /// The size.
    #[inline(always)]
    fn size(self) -> Self {
        self.and_bits(!SIGN)
    }

    /// Negated where `other` is negative.
    #[inline(always)]
    fn times_sign(self, other: Self) -> Self {
        self.xor_bits(other.and_bits(SIGN))
    }

    /// Limited to a range; a NaN stays.
    #[inline(always)]
    fn within(self, low: f32, high: f32) -> Self {
        self.at_least(self.splat(low)).at_most(self.splat(high))
    }

    /// `self * factor + term`.
    #[inline(always)]
    fn scale_add(self, simd: S, factor: f32, term: Self) -> Self {
        self.fma(simd, self.splat(factor), term)
    }
}

const SIGN: u32 = 1 << 31;

macro_rules! methods {
    ($(fn $name:ident($($arguments:tt)*) $body:block)*) => {$(
        #[inline(always)]
        fn $name($($arguments)*) -> Self $body
    )*};
}

impl<S: Simd> Lanes<S> for f32 {
    methods! {
        fn splat(self, value: f32) { value }
        fn fma(self, simd: S, b: f32, c: f32) { simd.fma(self, b, c) }
        fn at_least(self, low: f32) { super::at_least(self, low) }
        fn at_most(self, high: f32) { super::at_most(self, high) }
        fn if_less(self, other: f32, then: f32, otherwise: f32) { if self < other { then } else { otherwise } }
        fn and_bits(self, mask: u32) { f32::from_bits(self.to_bits() & mask) }
        fn xor_bits(self, other: f32) { f32::from_bits(self.to_bits() ^ other.to_bits()) }
        fn add_bits(self, other: f32) { f32::from_bits(self.to_bits().wrapping_add(other.to_bits())) }
        fn shift_left(self, count: u32) { f32::from_bits(self.to_bits() << count) }
        fn shift_right(self, count: u32) { f32::from_bits((self.to_bits() as i32 >> count) as u32) }
        fn integer_value(self) { self.to_bits() as i32 as f32 }
        fn less_wide_products(self, n: f32, [a, b]: [f64; 2]) {
            ((f64::from(self) - f64::from(n) * a) - f64::from(n) * b) as f32
        }
    }
}

/// `N` vectors, at most four.
#[derive(Clone, Copy)]
pub struct Vectors<S: Simd, const N: usize>(S, [S::F; N]);

/// Replaces each vector of `$this`.
macro_rules! each {
    ($this:ident, |$simd:ident, $x:ident $(, $index:ident)?| $value:expr) => {{
        let Vectors($simd, mut all) = $this;
        unroll!(index < N, among [0 1 2 3] => {
            let $x = all[index];
            $(let $index = index;)?
            all[index] = $value;
        });
        Vectors($simd, all)
    }};
}

macro_rules! operators {
    ($($Trait:ident $name:ident),*) => {$(
        impl<S: Simd, const N: usize> $Trait for Vectors<S, N> {
            type Output = Self;
            methods!(fn $name(self, other: Self) { each!(self, |simd, x, i| simd.$name(x, other.1[i])) });
        }

        impl<S: Simd, const N: usize> $Trait<f32> for Vectors<S, N> {
            type Output = Self;
            methods!(fn $name(self, other: f32) { self.$name(self.splat(other)) });
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl<S: Simd, const N: usize> Lanes<S> for Vectors<S, N> {
    methods! {
        fn splat(self, value: f32) { Vectors(self.0, [self.0.splat(value); N]) }
        fn fma(self, _simd: S, b: Self, c: Self) {
            each!(self, |simd, x, i| simd.in_order(simd.mul_add(x, b.1[i], c.1[i])))
        }
        fn at_least(self, low: Self) { each!(self, |simd, x, i| simd.at_least(x, low.1[i])) }
        fn at_most(self, high: Self) { each!(self, |simd, x, i| simd.at_most(x, high.1[i])) }
        fn if_less(self, other: Self, then: Self, otherwise: Self) {
            each!(self, |simd, x, i| simd.if_less(x, other.1[i], then.1[i], otherwise.1[i]))
        }
        fn and_bits(self, mask: u32) {
            each!(self, |simd, x| simd.float_of_bits(simd.and_int(simd.bits_of(x), simd.splat_int(mask as i32))))
        }
        fn xor_bits(self, other: Self) {
            each!(self, |simd, x, i| simd.float_of_bits(simd.xor_int(simd.bits_of(x), simd.bits_of(other.1[i]))))
        }
        fn add_bits(self, other: Self) {
            each!(self, |simd, x, i| simd.float_of_bits(simd.add_int(simd.bits_of(x), simd.bits_of(other.1[i]))))
        }
        fn shift_left(self, count: u32) {
            each!(self, |simd, x| simd.float_of_bits(simd.shift_left(simd.bits_of(x), count)))
        }
        fn shift_right(self, count: u32) {
            each!(self, |simd, x| simd.float_of_bits(simd.shift_right(simd.bits_of(x), count)))
        }
        fn integer_value(self) { each!(self, |simd, x| simd.to_float(simd.bits_of(x))) }
        fn less_wide_products(self, _n: Self, _parts: [f64; 2]) { unreachable!("only fused levels take vectors") }
    }
}

/// What [`map_lanes!`](crate::map_lanes) runs: one formula for four vectors, for one, and for a float.
#[doc(hidden)]
#[inline(always)]
pub fn map<S: Simd>(
    simd: S,
    input: Option<&[f32]>,
    output: &mut [f32],
    four: impl Fn(Vectors<S, 4>) -> Vectors<S, 4>,
    one: impl Fn(Vectors<S, 1>) -> Vectors<S, 1>,
    float: impl Fn(f32) -> f32,
) {
    // These levels are short of registers, or of room in a download, and the compiler vectorises for them.
    if const { !S::FUSED } {
        match input {
            Some(input) => output.iter_mut().zip(input).for_each(|(y, &x)| *y = float(x)),
            None => output.iter_mut().for_each(|x| *x = float(*x)),
        }
        return;
    }
    let (len, to, mut at) = (output.len(), output.as_mut_ptr(), 0);
    let from = input.map_or(to.cast_const(), |input| input[..len].as_ptr());
    // SAFETY: each vector lies within both slices.
    unsafe {
        while at + 4 * S::LANES <= len {
            let mut x = [simd.splat(0.0); 4];
            unroll!(index < 4, among [0 1 2 3] => { x[index] = simd.load(from.add(at + index * S::LANES)); });
            x = four(Vectors(simd, x)).1;
            unroll!(index < 4, among [0 1 2 3] => { simd.store(to.add(at + index * S::LANES), x[index]); });
            at += 4 * S::LANES;
        }
        while at < len {
            let count = S::LANES.min(len - at);
            simd.store_first(to.add(at), one(Vectors(simd, [simd.load_first(from.add(at), count)])).1[0], count);
            at += count;
        }
    }
}

/// Sets each float of a slice to a formula in [`Lanes`]: of the same place in `Some(input)`, or else of itself.
///
/// ```
/// use tensorite_cpu::{Isa, dispatch};
/// use tensorite_kernels::{map_lanes, math};
///
/// let mut values = [0.0, 1.0];
/// dispatch!(Isa::current(), simd => map_lanes!(simd, None, &mut values, |x| math::exp(simd, x - 1.0)));
/// assert_eq!(values[1], 1.0);
/// ```
#[macro_export]
macro_rules! map_lanes {
    ($simd:expr, $input:expr, $output:expr, |$x:ident| $formula:expr) => {
        $crate::math::lanes::map(
            $simd,
            $input,
            $output,
            #[inline(always)]
            |$x| $formula,
            #[inline(always)]
            |$x| $formula,
            #[inline(always)]
            |$x| $formula,
        )
    };
}
