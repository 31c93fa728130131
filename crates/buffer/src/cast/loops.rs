//! The loops that casts are made of, each compiled for every instruction set.
//!
//! The functions here choose a loop by type. A type that they do not list never reaches them.

use tensorite_cpu::{Isa, dispatch};

use crate::DType::{self, *};
use crate::minifloat::{E4M3, E5M2, HALF, encode_bf16};

/// The arguments of a loop. Its caller vouches that both ends hold `count` elements of the loop's types and
/// do not overlap; they need not be aligned.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub isa: Isa,
    pub from: *const u8,
    pub to: *mut u8,
    pub count: usize,
    pub bounds: Bounds,
}

pub(super) type Loop = unsafe fn(&Run);
/// Tells whether every source element passes.
pub(super) type Check = unsafe fn(&Run) -> bool;

/// Two limits, as the bits of 64-bit integers or floats.
#[derive(Clone, Copy, Default)]
pub(super) struct Bounds(u64, u64);

impl Bounds {
    /// The part of `low..=high` that the integer type `machine` holds.
    pub(super) fn integers(machine: DType, low: i128, high: i128) -> Bounds {
        let (least, most) = machine.integer_range().unwrap_or((low, high));
        Bounds(low.max(least) as u64, high.min(most) as u64)
    }

    pub(super) fn floats(first: f64, second: f64) -> Bounds {
        Bounds(first.to_bits(), second.to_bits())
    }
}

#[inline(always)]
unsafe fn map<S, T>(run: &Run, convert: impl Fn(S, Bounds) -> T) {
    let Run { from, to, count, bounds, .. } = *run;
    let (from, to) = (from.cast::<S>(), to.cast::<T>());
    let mut index = 0;
    while index < count {
        // SAFETY: by the contract of `Run`.
        unsafe { to.add(index).write_unaligned(convert(from.add(index).read_unaligned(), bounds)) };
        index += 1;
    }
}

#[inline(always)]
unsafe fn all<S>(run: &Run, test: impl Fn(S, Bounds) -> bool) -> bool {
    // SAFETY: by the contract of `Run`.
    let element = |index| unsafe { run.from.cast::<S>().add(index).read_unaligned() };
    let mut passed = true;
    for index in 0..run.count {
        passed &= test(element(index), run.bounds);
    }
    passed
}

/// A [`Loop`] that maps each element.
macro_rules! each {
    (|$x:ident: $from:ty| $body:expr) => {
        each!(|$x: $from, _| $body)
    };
    (|$x:ident: $from:ty, $bounds:pat_param| $body:expr) => {
        each!(map, |$x: $from, $bounds| $body)
    };
    ($driver:ident, |$x:ident: $from:ty, $bounds:pat_param| $body:expr) => {
        |run: &Run| {
            let element = inlined(
                #[inline(always)]
                |$x: $from, $bounds: Bounds| $body,
            );
            // SAFETY: the closure is only ever called as an unsafe function with the contract of `Run`.
            dispatch!(run.isa, _ => unsafe { $driver(run, element) })
        }
    };
}

/// Lets a closure carry an attribute, which it can only as an argument.
#[inline(always)]
fn inlined<F>(closure: F) -> F {
    closure
}

/// Evaluates `$body` with `$alias` as the Rust type of an integer [`DType`].
macro_rules! with_integer {
    ($dtype:expr, $alias:ident => $body:expr) => {
        with_integer!(@ $dtype, $alias, $body, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64)
    };
    (@ $dtype:expr, $alias:ident, $body:expr, $($variant:ident $rust:ty),*) => {
        match $dtype {
            $($variant => { type $alias = $rust; $body })*
            other => unreachable!("{other} is not a machine integer"),
        }
    };
}

pub(super) fn copy(bits: usize) -> Loop {
    unsafe fn bytes<const SIZE: usize>(run: &Run) {
        // SAFETY: by the contract of `Run`.
        unsafe { run.to.copy_from_nonoverlapping(run.from, run.count * SIZE) }
    }
    match bits {
        8 => bytes::<1>,
        16 => bytes::<2>,
        32 => bytes::<4>,
        _ => bytes::<8>,
    }
}

pub(super) fn non_zero(from: DType) -> Loop {
    match from {
        Bool | I8 | U8 => each!(|x: u8| x != 0),
        I16 | U16 => each!(|x: u16| x != 0),
        I32 | U32 => each!(|x: u32| x != 0),
        I64 | U64 => each!(|x: u64| x != 0),
        F8E4M3 | F8E5M2 => each!(|x: u8| x << 1 != 0),
        F16 | BF16 => each!(|x: u16| x << 1 != 0),
        F32 => each!(|x: u32| x << 1 != 0),
        F64 => each!(|x: u64| x << 1 != 0),
        C64 => each!(|x: u64| x & 0x7fff_ffff_7fff_ffff != 0),
        _ => each!(|x: [u64; 2]| (x[0] | x[1]) << 1 != 0),
    }
}

/// Extends by the source's sign, or drops the high bits.
pub(super) fn resize_integer(from: DType, bits: usize) -> Loop {
    match (from, bits) {
        (I8, 16) => each!(|x: i8| x as i16),
        (I8, 32) => each!(|x: i8| x as i32),
        (I8, _) => each!(|x: i8| x as i64),
        (U8, 16) => each!(|x: u8| x as u16),
        (U8, 32) => each!(|x: u8| x as u32),
        (U8, _) => each!(|x: u8| x as u64),
        (I16 | U16, 8) => each!(|x: u16| x as u8),
        (I16, 32) => each!(|x: i16| x as i32),
        (I16, _) => each!(|x: i16| x as i64),
        (U16, 32) => each!(|x: u16| x as u32),
        (U16, _) => each!(|x: u16| x as u64),
        (I32 | U32, 8) => each!(|x: u32| x as u8),
        (I32 | U32, 16) => each!(|x: u32| x as u16),
        (I32, _) => each!(|x: i32| x as i64),
        (U32, _) => each!(|x: u32| x as u64),
        (_, 8) => each!(|x: u64| x as u8),
        (_, 16) => each!(|x: u64| x as u16),
        _ => each!(|x: u64| x as u32),
    }
}

pub(super) fn clamp(machine: DType) -> Loop {
    with_integer!(machine, T => each!(|x: T, Bounds(low, high)| x.max(low as T).min(high as T)))
}

pub(super) fn integers_within(machine: DType) -> Check {
    with_integer!(machine, T => each!(all, |x: T, Bounds(low, high)| (x >= low as T) & (x <= high as T)))
}

/// Whether each value lies between the bounds, which a NaN does not.
pub(super) fn floats_within(machine: DType) -> Check {
    #[inline(always)]
    fn within(x: f64, Bounds(low, high): Bounds) -> bool {
        (x >= f64::from_bits(low)) & (x <= f64::from_bits(high))
    }
    match machine {
        F32 => each!(all, |x: f32, bounds| within(x.into(), bounds)),
        _ => each!(all, |x: f64, bounds| within(x, bounds)),
    }
}

/// Whether no magnitude is above the first bound, unless it equals the second.
pub(super) fn floats_fit(machine: DType) -> Check {
    #[inline(always)]
    fn overflows(x: f64, Bounds(limit, exempt): Bounds) -> bool {
        (x.abs() > f64::from_bits(limit)) & (x.abs() != f64::from_bits(exempt))
    }
    match machine {
        F32 => each!(all, |x: f32, bounds| !overflows(x.into(), bounds)),
        _ => each!(all, |x: f64, bounds| !overflows(x, bounds)),
    }
}

/// Rust's `as`, spelled so that it vectorises on x86.
pub(super) fn saturate_float(from: DType, to: DType) -> Loop {
    macro_rules! saturate {
        ($float:ty) => {
            with_integer!(to, T => each!(|x: $float| {
                const EXACT: bool = T::BITS < <$float>::MANTISSA_DIGITS;
                const LOW: $float = T::MIN as $float;
                const HIGH: $float = if EXACT { T::MAX as $float } else { (T::MAX as $float).next_down() };
                // Arm converts as Rust does, and its maximum lets a signalling NaN through.
                if cfg!(target_arch = "aarch64") {
                    return x as T;
                }
                let number = if LOW < 0.0 && x.is_nan() { 0.0 } else { x };
                let raised = if number > LOW { number } else { LOW };
                let clamped = if raised < HIGH { raised } else { HIGH };
                // SAFETY: `clamped` is a number within the range of `T`.
                let whole: T = unsafe { clamped.to_int_unchecked() };
                if !EXACT && x > HIGH { T::MAX } else { whole }
            }))
        };
    }
    if from == F32 { saturate!(f32) } else { saturate!(f64) }
}

/// The whole part modulo a power of two with at least `bits` bits, and the type that holds it.
pub(super) fn wrap_float(from: DType, bits: usize) -> (Loop, DType) {
    // Infinities and NaN have the top exponent, which shifts every bit out.
    macro_rules! wrap {
        ($x:expr, $float:ty, $word:ty) => {{
            const POINT: u32 = <$float>::MANTISSA_DIGITS - 1;
            const UNIT: $word = <$float>::MAX_EXP as $word - 1 + POINT as $word;
            const WIDTH: $word = <$word>::BITS as $word;
            let x: $float = $x;
            let (digits, exponent) = (x.to_bits() & ((1 << POINT) - 1) | 1 << POINT, x.abs().to_bits() >> POINT);
            let (up, down) = (exponent.wrapping_sub(UNIT), UNIT.wrapping_sub(exponent));
            let whole = (if up < WIDTH { digits << up } else { 0 }) | (if down < WIDTH { digits >> down } else { 0 });
            if x.is_sign_negative() { whole.wrapping_neg() } else { whole }
        }};
    }
    match (from, bits) {
        (F32, ..=32) => (each!(|x: f32| wrap!(x, f32, u32)), U32),
        (F32, _) => (each!(|x: f32| wrap!(x.into(), f64, u64)), U64),
        _ => (each!(|x: f64| wrap!(x, f64, u64)), U64),
    }
}

pub(super) fn nearest_float(from: DType, to: DType) -> Loop {
    match (from, to) {
        (F32, _) => each!(|x: f32| x as f64),
        (F64, _) => each!(|x: f64| x as f32),
        (_, F32) => with_integer!(from, T => each!(|x: T| x as f32)),
        _ => with_integer!(from, T => each!(|x: T| x as f64)),
    }
}

/// Rounds to odd with at least two more bits than any narrow float, which makes a second rounding exact.
pub(super) fn odd_f32(from: DType) -> Loop {
    /// Clears the low bits, and sets the next one if any of them was set.
    macro_rules! sticky {
        ($x:expr, $bits:expr) => {
            ($x | ($x & ((1 << $bits) - 1)) + ((1 << $bits) - 1)) & !((1 << $bits) - 1)
        };
    }
    // Thirteen bits are few enough to be exact in the subnormals of f32 that bfloat16 can tell apart.
    #[inline(always)]
    fn shorten(x: f64) -> f32 {
        f64::from_bits(sticky!(x.to_bits(), 40)) as f32
    }
    match from {
        I32 => each!(|x: i32| (if x.unsigned_abs() < 1 << 24 { x } else { sticky!(x, 8) }) as f32),
        U32 => each!(|x: u32| (if x < 1 << 24 { x } else { sticky!(x, 8) }) as f32),
        I64 => each!(|x: i64| shorten((if x.unsigned_abs() < 1 << 53 { x } else { sticky!(x, 11) }) as f64)),
        U64 => each!(|x: u64| shorten((if x < 1 << 53 { x } else { sticky!(x, 11) }) as f64)),
        _ => each!(|x: f64| shorten(x)),
    }
}

/// A byte is exact in both 16-bit floats, so its `f32` needs only to be cut down.
pub(super) fn byte_to_half(from: DType, to: DType) -> Loop {
    #[inline(always)]
    fn half(x: f32) -> u16 {
        ((x.abs().to_bits() >> 13).saturating_sub(112 << 10) | x.to_bits() >> 31 << 15) as u16
    }
    match (from, to) {
        (U8, BF16) => each!(|x: u8| (f32::from(x).to_bits() >> 16) as u16),
        (_, BF16) => each!(|x: i8| (f32::from(x).to_bits() >> 16) as u16),
        (U8, _) => each!(|x: u8| half(x.into())),
        _ => each!(|x: i8| half(x.into())),
    }
}

pub(super) fn widen_float(isa: Isa, from: DType) -> Loop {
    match from {
        BF16 => each!(|x: u16| u32::from(x) << 16),
        F8E4M3 => each!(|x: u8| E4M3.decode(x.into())),
        F8E5M2 => each!(|x: u8| E5M2.decode(x.into())),
        _ => half_instructions(isa).map_or(soft_widen_half, |(widen, _)| widen),
    }
}

pub(super) fn narrow_float(isa: Isa, to: DType) -> Loop {
    match to {
        BF16 => each!(|x: f32| encode_bf16(x)),
        F8E4M3 => each!(|x: f32| E4M3.encode(x) as u8),
        F8E5M2 => each!(|x: f32| E5M2.encode(x) as u8),
        _ => half_instructions(isa).map_or(soft_narrow_half, |(_, narrow)| narrow),
    }
}

/// The loops from and to `f16`, where the processor converts it.
fn half_instructions(isa: Isa) -> Option<(Loop, Loop)> {
    match isa.level() {
        #[cfg(target_arch = "x86_64")]
        tensorite_cpu::Level::Avx2 => Some((super::half::x86::widen_8, super::half::x86::narrow_8)),
        #[cfg(target_arch = "x86_64")]
        tensorite_cpu::Level::Avx512 => Some((super::half::x86::widen_16, super::half::x86::narrow_16)),
        #[cfg(target_arch = "aarch64")]
        tensorite_cpu::Level::Neon => Some((super::half::neon::widen, super::half::neon::narrow)),
        _ => None,
    }
}

pub(super) unsafe fn soft_widen_half(run: &Run) {
    // SAFETY: by the contract of `Run`.
    unsafe { map(run, |x: u16, _| HALF.decode(x.into())) }
}

pub(super) unsafe fn soft_narrow_half(run: &Run) {
    // SAFETY: by the contract of `Run`.
    unsafe { map(run, |x: f32, _| HALF.encode(x) as u16) }
}

pub(super) fn drop_imaginary(from: DType) -> Loop {
    if from == C64 { resize_integer(U64, 32) } else { each!(|z: [u64; 2]| z[0]) }
}

pub(super) fn add_imaginary(to: DType) -> Loop {
    if to == C64 { resize_integer(U32, 64) } else { each!(|x: u64| [x, 0]) }
}

/// Spreads packed elements to one a byte.
pub(super) fn unpack(from: DType) -> Loop {
    unsafe fn spread<const PER_BYTE: usize, const SIGNED: bool>(run: &Run) {
        let bits = 8 / PER_BYTE;
        let field = |byte: u8, index: usize| {
            let top = byte << (8 - bits - index * bits);
            if SIGNED { (top as i8 >> (8 - bits)) as u8 } else { top >> (8 - bits) }
        };
        let whole = run.count / PER_BYTE;
        // SAFETY: by the contract of `Run`; the last byte is read only if elements remain.
        unsafe {
            map(&Run { count: whole, ..*run }, |byte, _| std::array::from_fn::<u8, PER_BYTE, _>(|i| field(byte, i)));
            for index in 0..run.count % PER_BYTE {
                *run.to.add(whole * PER_BYTE + index) = field(*run.from.add(whole), index);
            }
        }
    }
    match from {
        I4 => spread::<2, true>,
        U4 => spread::<2, false>,
        _ => spread::<4, true>,
    }
}

/// Packs the low bits of each byte. The unused bits of the last byte are zero.
pub(super) fn pack(to: DType) -> Loop {
    unsafe fn join<const PER_BYTE: usize>(run: &Run) {
        let (bits, whole) = (8 / PER_BYTE, run.count / PER_BYTE);
        let byte = |fields: &[u8]| fields.iter().rfold(0, |byte: u8, field| byte << bits | field & ((1 << bits) - 1));
        // SAFETY: by the contract of `Run`; the last byte is written only if elements remain.
        unsafe {
            map(&Run { count: whole, ..*run }, |fields: [u8; PER_BYTE], _| byte(&fields));
            if let rest @ 1.. = run.count % PER_BYTE {
                *run.to.add(whole) = byte(std::slice::from_raw_parts(run.from.add(whole * PER_BYTE), rest));
            }
        }
    }
    if to == I2 { join::<4> } else { join::<2> }
}
