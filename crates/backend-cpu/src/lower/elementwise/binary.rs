//! The step of each binary op in each working type, and of `Select`.

use tensorite_buffer::{Complex64, DType};
use tensorite_graph::Binary::{self, *};
use tensorite_graph::ensure;
use tensorite_kernels::math;

use super::Step;

/// The ops that need only an order.
macro_rules! ordered {
    ($kind:expr, $ty:ty, $step:ident) => {
        match $kind {
            Max => Some($step!(|a: $ty, b: $ty| math::max(a, b))),
            Min => Some($step!(|a: $ty, b: $ty| math::min(a, b))),
            Equal => Some($step!(|a: $ty, b: $ty| u8::from(a == b))),
            NotEqual => Some($step!(|a: $ty, b: $ty| u8::from(a != b))),
            Less => Some($step!(|a: $ty, b: $ty| u8::from(a < b))),
            LessEqual => Some($step!(|a: $ty, b: $ty| u8::from(a <= b))),
            _ => None,
        }
    };
}

/// Names every op, so that a new one does not compile without its loops.
fn float(kind: Binary, single: bool) -> Option<Step> {
    macro_rules! both {
        ($step:ident, |$a:ident, $b:ident| $body:expr) => {
            if single { $step!(|$a: f32, $b: f32| $body) } else { $step!(|$a: f64, $b: f64| $body) }
        };
    }
    Some(match kind {
        Add => both!(vector, |a, b| a + b),
        Sub => both!(vector, |a, b| a - b),
        Mul => both!(vector, |a, b| a * b),
        Div => both!(vector, |a, b| a / b),
        FloorDiv => both!(vector, |a, b| (a / b).floor()),
        FloorMod => both!(plain, |a, b| match a % b {
            rest if rest == 0.0 => rest.copysign(b),
            rest if (rest < 0.0) != (b < 0.0) => rest + b,
            rest => rest,
        }),
        Rem => both!(plain, |a, b| a % b),
        SquaredDifference => both!(vector, |a, b| (a - b) * (a - b)),
        Prelu => both!(vector, |a, b| if a < 0.0 { a * b } else { a }),
        Complex => both!(plain, |a, b| [a, b]),
        Atan2 if single => vector!(simd, |a: f32, b: f32| math::atan2(simd, a, b)),
        Atan2 => plain!(|a: f64, b: f64| a.atan2(b)),
        Pow if single => vector!(simd, |a: f32, b: f32| math::pow(simd, a, b)),
        Pow => plain!(|a: f64, b: f64| a.powf(b)),
        Max | Min | Equal | NotEqual | Less | LessEqual if single => ordered!(kind, f32, vector)?,
        Max | Min | Equal | NotEqual | Less | LessEqual => ordered!(kind, f64, vector)?,
        And | Or | Xor | ShiftLeft | ShiftRight => return None,
    })
}

/// A step whose closure gives `None` for a division by zero.
macro_rules! dividing {
    (|$a:ident, $b:ident: $ty:ty| $body:expr) => {
        Step::with([], |call, output| {
            let mut all_defined = true;
            map!(call, output, |$a: $ty, $b: $ty| {
                let result: Option<$ty> = $body;
                all_defined &= result.is_some();
                result.unwrap_or(0)
            });
            ensure!(all_defined, "integer division by zero");
            Ok(())
        })
    };
}

/// Generic, so that unsigned types can ask too.
fn is_negative<T: PartialOrd + Default>(x: T) -> bool {
    x < T::default()
}

/// `base` to a power, modulo 2⁶⁴.
fn wrapping_power(mut base: u64, mut exponent: u64) -> u64 {
    let mut result = 1u64;
    while exponent > 0 {
        result = result.wrapping_mul(if exponent % 2 == 1 { base } else { 1 });
        (base, exponent) = (base.wrapping_mul(base), exponent / 2);
    }
    result
}

macro_rules! integers {
    ($kind:expr, $ty:ty, $step:ident) => {{
        /// Whether the quotient that rounds down is one less than the quotient that rounds toward zero.
        fn rounds_up(a: $ty, b: $ty) -> bool {
            a.wrapping_rem(b) != 0 && is_negative(a) != is_negative(b)
        }
        /// A count that is negative or too large shifts every bit out.
        fn shift(x: $ty, count: $ty, shift: fn($ty, u32) -> $ty) -> $ty {
            shift(x, u32::try_from(count).unwrap_or(u32::MAX))
        }
        match $kind {
            Add => $step!(|a: $ty, b: $ty| a.wrapping_add(b)),
            Sub => $step!(|a: $ty, b: $ty| a.wrapping_sub(b)),
            Mul => $step!(|a: $ty, b: $ty| a.wrapping_mul(b)),
            Div => dividing!(|a, b: $ty| (b != 0).then(|| a.wrapping_div(b))),
            FloorDiv => dividing!(|a, b: $ty| (b != 0).then(|| a.wrapping_div(b) - <$ty>::from(rounds_up(a, b)))),
            FloorMod => {
                dividing!(|a, b: $ty| (b != 0).then(|| a.wrapping_rem(b) + if rounds_up(a, b) { b } else { 0 }))
            }
            Rem => dividing!(|a, b: $ty| (b != 0).then(|| a.wrapping_rem(b))),
            // A negative power is a quotient, which rounds toward zero.
            Pow => dividing!(|a, b: $ty| match a.abs_diff(0) {
                0 if is_negative(b) => None,
                2.. if is_negative(b) => Some(0),
                _ => Some(wrapping_power(a as u64, b as u64) as $ty),
            }),
            SquaredDifference => plain!(|a: $ty, b: $ty| a.wrapping_sub(b).wrapping_mul(a.wrapping_sub(b))),
            Prelu => plain!(|a: $ty, b: $ty| if is_negative(a) { a.wrapping_mul(b) } else { a }),
            And => plain!(|a: $ty, b: $ty| a & b),
            Or => plain!(|a: $ty, b: $ty| a | b),
            Xor => plain!(|a: $ty, b: $ty| a ^ b),
            ShiftLeft => plain!(|a: $ty, b: $ty| shift(a, b, <$ty>::unbounded_shl)),
            ShiftRight => plain!(|a: $ty, b: $ty| shift(a, b, <$ty>::unbounded_shr)),
            _ => ordered!($kind, $ty, $step)?,
        }
    }};
}

pub(super) fn step(kind: Binary, dtype: DType) -> Option<Step> {
    Some(match (dtype, kind) {
        (DType::F32 | DType::F64, _) => float(kind, dtype == DType::F32)?,
        (DType::I32, _) => integers!(kind, i32, vector),
        (DType::I64, _) => integers!(kind, i64, plain),
        (DType::U64, _) => integers!(kind, u64, plain),
        (DType::I8, _) => ordered!(kind, i8, vector)?,
        (DType::U8, _) => ordered!(kind, u8, vector)?,
        (DType::Bool, And | Min) => plain!(|a: u8, b: u8| u8::from((a != 0) & (b != 0))),
        (DType::Bool, Or | Max) => plain!(|a: u8, b: u8| u8::from(a | b != 0)),
        (DType::C128, Add) => plain!(|a: Complex64, b: Complex64| a + b),
        (DType::C128, Sub) => plain!(|a: Complex64, b: Complex64| a - b),
        (DType::C128, Mul) => plain!(|a: Complex64, b: Complex64| a * b),
        (DType::C128, Div) => plain!(|a: Complex64, b: Complex64| divide(a, b)),
        (DType::C128, Pow) => plain!(|a: Complex64, b: Complex64| a.powc(b)),
        (DType::C128, Equal) => plain!(|a: Complex64, b: Complex64| u8::from(a == b)),
        (DType::C128, NotEqual) => plain!(|a: Complex64, b: Complex64| u8::from(a != b)),
        _ => return None,
    })
}

/// Scales first, so that the square of the divisor neither overflows nor vanishes.
fn divide(a: Complex64, b: Complex64) -> Complex64 {
    let scale = b.re.abs().max(b.im.abs());
    if scale == 0.0 { a / scale } else { (a / scale) / (b / scale) }
}

/// The step that chooses between elements of `width` bytes.
pub(super) fn select(width: usize) -> Step {
    match width {
        1 => plain!(|test: u8, a: u8, b: u8| if test != 0 { a } else { b }),
        2 => plain!(|test: u8, a: u16, b: u16| if test != 0 { a } else { b }),
        4 => vector!(|test: u8, a: u32, b: u32| if test != 0 { a } else { b }),
        // A complex number is aligned only for its parts.
        8 => plain!(|test: u8, a: [u32; 2], b: [u32; 2]| if test != 0 { a } else { b }),
        _ => plain!(|test: u8, a: [u64; 2], b: [u64; 2]| if test != 0 { a } else { b }),
    }
}
