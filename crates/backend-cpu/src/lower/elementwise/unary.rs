//! The step of each unary op in each working type.

use bytemuck::{cast_slice, cast_slice_mut};
use tensorite_buffer::{Complex64, DType};
use tensorite_cpu::dispatch;
use tensorite_graph::Unary::{self, *};
use tensorite_kernels::{map_lanes, math, math_f64};

use super::Step;

macro_rules! integers {
    ($kind:expr, $ty:ty, $step:ident) => {
        match $kind {
            Abs => Some($step!(|x: $ty| x.abs_diff(0))),
            Neg => Some($step!(|x: $ty| x.wrapping_neg())),
            Sign => Some(plain!(|x: $ty| x.cmp(&0) as $ty)),
            Square => Some($step!(|x: $ty| x.wrapping_mul(x))),
            Not => Some(plain!(|x: $ty| !x)),
            Floor | Ceil | Round | Real => Some(plain!(|x: $ty| x)),
            Imag => Some(plain!(|_x: $ty| <$ty>::default())),
            IsNan | IsInf => Some(plain!(|_x: $ty| 0u8)),
            IsFinite => Some(plain!(|_x: $ty| 1u8)),
            Clamp(low, high) => {
                let (low, high) = (low.ceil(), high.floor());
                Some($step!([low, high], |x: $ty| math::clamp(x, low as $ty, high as $ty)))
            }
            _ => None,
        }
    };
}

/// A vector loop, then the maths library for the rare arguments that are too large for it.
macro_rules! trigonometric {
    ($function:ident) => {
        Step::with([], |call, output| {
            let pieces = cast_slice::<u8, f32>(call.inputs[0]).chunks(1024);
            dispatch!(call.isa, simd => for (input, output) in pieces.zip(cast_slice_mut(output).chunks_mut(1024)) {
                map_lanes!(simd, Some(input), output, |x| math::$function(simd, x));
                if input.iter().fold(0, |most, x| x.abs().to_bits().max(most)) > math::TRIGONOMETRIC_LIMIT.to_bits() {
                    redo_huge(input, output, f32::$function);
                }
            });
            Ok(())
        })
    };
}

#[cold]
fn redo_huge(input: &[f32], output: &mut [f32], function: fn(f32) -> f32) {
    let pairs = input.iter().zip(output);
    pairs.filter(|(x, _)| x.abs() > math::TRIGONOMETRIC_LIMIT).for_each(|(&x, y)| *y = function(x));
}

pub(super) fn step(kind: Unary, dtype: DType) -> Option<Step> {
    Some(match dtype {
        DType::F32 | DType::F64 => float(kind, dtype == DType::F32)?,
        DType::I32 => integers!(kind, i32, vector)?,
        DType::I64 => integers!(kind, i64, plain)?,
        DType::U64 => integers!(kind, u64, plain)?,
        DType::Bool if kind == Not => plain!(|x: u8| u8::from(x == 0)),
        // Spectrograms take these three of every element.
        DType::C64 if kind == Real => vector!(|z: [f32; 2]| z[0]),
        DType::C64 if kind == Imag => vector!(|z: [f32; 2]| z[1]),
        DType::C64 if kind == Abs => vector!(|z: [f32; 2]| {
            let length = (f64::from(z[0]) * f64::from(z[0]) + f64::from(z[1]) * f64::from(z[1])).sqrt() as f32;
            if z[0].is_infinite() | z[1].is_infinite() { f32::INFINITY } else { length }
        }),
        DType::C128 => complex(kind)?,
        _ => return None,
    })
}

/// Names every op, so that a new one does not compile without its loops.
fn float(kind: Unary, single: bool) -> Option<Step> {
    macro_rules! both {
        ($([$($constant:ident),*],)? |$x:ident| $body:expr) => {
            if single { vector!($([$($constant),*],)? |$x: f32| $body) } else { vector!($([$($constant),*],)? |$x: f64| $body) }
        };
    }
    macro_rules! ours {
        ($name:ident) => {
            match single {
                true => interleaved!(simd, |x| math::$name(simd, x)),
                false => vector!(simd, |x: f64| math_f64::$name(simd, x)),
            }
        };
    }
    /// Our own function for `f32`, and the maths library's for `f64`.
    macro_rules! each {
        ($ours:path, $double:expr) => {
            if single { vector!(simd, |x: f32| $ours(simd, x)) } else { plain!(|x: f64| $double(x)) }
        };
    }
    Some(match kind {
        Abs => both!(|x| x.abs()),
        Neg => both!(|x| -x),
        Sign => both!(|x| if x.abs() > 0.0 { x.signum() } else { x }),
        Square => both!(|x| x * x),
        Sqrt => both!(|x| x.sqrt()),
        Rsqrt if single => Step::with([], |call, output| {
            dispatch!(call.isa, simd => math::inverse_roots(simd, cast_slice(call.inputs[0]), cast_slice_mut(output)));
            Ok(())
        }),
        Rsqrt => vector!(|x: f64| 1.0 / x.sqrt()),
        Reciprocal => both!(|x| 1.0 / x),
        Floor => both!(|x| x.floor()),
        Ceil => both!(|x| x.ceil()),
        Round => both!(|x| x.round_ties_even()),
        HardSwish => both!(|x| math::at_least(x, -3.0) * math::clamp(x * (1.0 / 6.0) + 0.5, 0.0, 1.0)),
        IsNan => both!(|x| u8::from(x.is_nan())),
        IsInf => both!(|x| u8::from(x.is_infinite())),
        IsFinite => both!(|x| u8::from(x.is_finite())),
        Clamp(low, high) => both!([low, high], |x| math::clamp(x, low as _, high as _)),
        Real if single => plain!(|x: f32| x),
        Real => plain!(|x: f64| x),
        Imag if single => plain!(|_x: f32| 0f32),
        Imag => plain!(|_x: f64| 0f64),
        Exp => ours!(exp),
        Expm1 => each!(math::expm1, f64::exp_m1),
        Log => ours!(log),
        Log1p => each!(math::log1p, f64::ln_1p),
        Sin if single => trigonometric!(sin),
        Sin => plain!(|x: f64| x.sin()),
        Cos if single => trigonometric!(cos),
        Cos => plain!(|x: f64| x.cos()),
        Tan if single => trigonometric!(tan),
        Tan => plain!(|x: f64| x.tan()),
        Asin => each!(math::asin, f64::asin),
        Acos => each!(math::acos, f64::acos),
        Atan if single => vector!(simd, |x: f32| math::atan2(simd, x, 1.0)),
        Atan => plain!(|x: f64| x.atan()),
        Sinh => each!(math::sinh, f64::sinh),
        Cosh => each!(math::cosh, f64::cosh),
        Tanh => ours!(tanh),
        Asinh => each!(math::asinh, libm::asinh),
        Acosh if single => vector!(simd, |x: f32| math::acosh(simd, x)),
        Acosh => plain!(|x: f64| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
        Atanh => each!(math::atanh, libm::atanh),
        Erf => each!(math::erf, libm::erf),
        Sigmoid => ours!(sigmoid),
        Softplus if single => vector!(simd, |x: f32| math::softplus(simd, x)),
        Softplus => plain!(|x: f64| math::at_least(x, 0.0) + (-x.abs()).exp().ln_1p()),
        Elu if single => interleaved!(simd, |x| math::elu(simd, x)),
        Elu => plain!(|x: f64| if x > 0.0 { x } else { x.exp_m1() }),
        Not => return None,
    })
}

fn complex(kind: Unary) -> Option<Step> {
    Some(match kind {
        Abs => plain!(|z: Complex64| z.norm()),
        Real => plain!(|z: Complex64| z.re),
        Imag => plain!(|z: Complex64| z.im),
        Neg => plain!(|z: Complex64| -z),
        Sign => plain!(|z: Complex64| if z == Complex64::ZERO { z } else { z / z.norm() }),
        Square => plain!(|z: Complex64| z * z),
        Sqrt => plain!(|z: Complex64| z.sqrt()),
        Rsqrt => plain!(|z: Complex64| z.sqrt().finv()),
        Reciprocal => plain!(|z: Complex64| z.finv()),
        Exp => plain!(|z: Complex64| z.exp()),
        Log => plain!(|z: Complex64| z.ln()),
        Sin => plain!(|z: Complex64| z.sin()),
        Cos => plain!(|z: Complex64| z.cos()),
        Tan => plain!(|z: Complex64| z.tan()),
        Sinh => plain!(|z: Complex64| z.sinh()),
        Cosh => plain!(|z: Complex64| z.cosh()),
        Tanh => plain!(|z: Complex64| z.tanh()),
        _ => return None,
    })
}
