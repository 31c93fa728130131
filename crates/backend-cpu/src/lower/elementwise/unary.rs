//! The step of each unary op in each working type.

use bytemuck::{cast_slice, cast_slice_mut};
use tensorite_buffer::{Complex64, DType};
use tensorite_cpu::dispatch;
use tensorite_graph::Unary::{self, *};
use tensorite_kernels::math;

use super::Step;

/// The ops that are written alike for both float types.
macro_rules! floats {
    ($kind:expr, $ty:ty, $step:ident) => {
        match $kind {
            Abs => $step!(|x: $ty| x.abs()),
            Neg => $step!(|x: $ty| -x),
            Sign => $step!(|x: $ty| if x.abs() > 0.0 { <$ty>::copysign(1.0, x) } else { x }),
            Square => $step!(|x: $ty| x * x),
            Sqrt => $step!(|x: $ty| x.sqrt()),
            Rsqrt => $step!(|x: $ty| 1.0 / x.sqrt()),
            Reciprocal => $step!(|x: $ty| 1.0 / x),
            Floor => $step!(|x: $ty| x.floor()),
            Ceil => $step!(|x: $ty| x.ceil()),
            Round => $step!(|x: $ty| x.round_ties_even()),
            HardSwish => $step!(|x: $ty| math::at_least(x, -3.0) * math::clamp(x * (1.0 / 6.0) + 0.5, 0.0, 1.0)),
            IsNan => $step!(|x: $ty| u8::from(x.is_nan())),
            IsInf => $step!(|x: $ty| u8::from(x.is_infinite())),
            IsFinite => $step!(|x: $ty| u8::from(x.is_finite())),
            Real => plain!(|x: $ty| x),
            Imag => plain!(|_x: $ty| <$ty>::default()),
            Clamp(low, high) => $step!([low, high], |x: $ty| math::clamp(x, low as $ty, high as $ty)),
            _ => return None,
        }
    };
}

macro_rules! integers {
    ($kind:expr, $ty:ty, $step:ident) => {
        match $kind {
            Abs => $step!(|x: $ty| x.abs_diff(0)),
            Neg => $step!(|x: $ty| x.wrapping_neg()),
            Sign => plain!(|x: $ty| x.cmp(&0) as $ty),
            Square => $step!(|x: $ty| x.wrapping_mul(x)),
            Not => plain!(|x: $ty| !x),
            Floor | Ceil | Round | Real => plain!(|x: $ty| x),
            Imag => plain!(|_x: $ty| <$ty>::default()),
            IsNan | IsInf => plain!(|_x: $ty| 0u8),
            IsFinite => plain!(|_x: $ty| 1u8),
            Clamp(low, high) => {
                let (low, high) = (low.ceil(), high.floor());
                $step!([low, high], |x: $ty| math::clamp(x, low as $ty, high as $ty))
            }
            _ => return None,
        }
    };
}

/// A vector loop, then the maths library for the rare arguments that are too large for it.
macro_rules! trigonometric {
    ($function:ident) => {
        Step::with([], |call, output| {
            let mut any_huge = false;
            dispatch!(call.isa, simd => {
                let mut huge = 0u32;
                map!(call, output, |x: f32| {
                    huge |= u32::from(x.abs() > math::TRIGONOMETRIC_LIMIT);
                    math::$function(simd, x)
                });
                any_huge = huge != 0;
            });
            if any_huge {
                let pairs = cast_slice::<u8, f32>(call.inputs[0]).iter().zip(cast_slice_mut::<u8, f32>(output));
                pairs.filter(|(x, _)| x.abs() > math::TRIGONOMETRIC_LIMIT).for_each(|(x, y)| *y = x.$function());
            }
            Ok(())
        })
    };
}

pub(super) fn step(kind: Unary, dtype: DType) -> Option<Step> {
    Some(match dtype {
        DType::F32 => single(kind)?,
        DType::F64 => double(kind)?,
        DType::I32 => integers!(kind, i32, vector),
        DType::I64 => integers!(kind, i64, plain),
        DType::U64 => integers!(kind, u64, plain),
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

fn single(kind: Unary) -> Option<Step> {
    Some(match kind {
        Exp => vector!(simd, |x: f32| math::exp(simd, x)),
        Expm1 => vector!(simd, |x: f32| math::expm1(simd, x)),
        Log => vector!(simd, |x: f32| math::log(simd, x)),
        Log1p => vector!(simd, |x: f32| math::log1p(simd, x)),
        Sin => trigonometric!(sin),
        Cos => trigonometric!(cos),
        Tan => trigonometric!(tan),
        Asin => vector!(simd, |x: f32| math::asin(simd, x)),
        Acos => vector!(simd, |x: f32| math::acos(simd, x)),
        Atan => vector!(simd, |x: f32| math::atan2(simd, x, 1.0)),
        Sinh => vector!(simd, |x: f32| math::sinh(simd, x)),
        Cosh => vector!(simd, |x: f32| math::cosh(simd, x)),
        Tanh => vector!(simd, |x: f32| math::tanh(simd, x)),
        Asinh => vector!(simd, |x: f32| math::asinh(simd, x)),
        Acosh => vector!(simd, |x: f32| math::acosh(simd, x)),
        Atanh => vector!(simd, |x: f32| math::atanh(simd, x)),
        Erf => vector!(simd, |x: f32| math::erf(simd, x)),
        Sigmoid => vector!(simd, |x: f32| math::sigmoid(simd, x)),
        Softplus => vector!(simd, |x: f32| math::softplus(simd, x)),
        Elu => vector!(simd, |x: f32| if x > 0.0 { x } else { math::expm1(simd, x) }),
        _ => floats!(kind, f32, vector),
    })
}

fn double(kind: Unary) -> Option<Step> {
    Some(match kind {
        Exp => plain!(|x: f64| x.exp()),
        Expm1 => plain!(|x: f64| x.exp_m1()),
        Log => plain!(|x: f64| x.ln()),
        Log1p => plain!(|x: f64| x.ln_1p()),
        Sin => plain!(|x: f64| x.sin()),
        Cos => plain!(|x: f64| x.cos()),
        Tan => plain!(|x: f64| x.tan()),
        Asin => plain!(|x: f64| x.asin()),
        Acos => plain!(|x: f64| x.acos()),
        Atan => plain!(|x: f64| x.atan()),
        Sinh => plain!(|x: f64| x.sinh()),
        Cosh => plain!(|x: f64| x.cosh()),
        Tanh => plain!(|x: f64| x.tanh()),
        Asinh => plain!(|x: f64| libm::asinh(x)),
        Acosh => plain!(|x: f64| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
        Atanh => plain!(|x: f64| libm::atanh(x)),
        Erf => plain!(|x: f64| libm::erf(x)),
        Sigmoid => plain!(|x: f64| math::at_most(x, 0.0).exp() / (1.0 + (-x.abs()).exp())),
        Softplus => plain!(|x: f64| math::at_least(x, 0.0) + (-x.abs()).exp().ln_1p()),
        Elu => plain!(|x: f64| if x > 0.0 { x } else { x.exp_m1() }),
        _ => floats!(kind, f64, plain),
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
