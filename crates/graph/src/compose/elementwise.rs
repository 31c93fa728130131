//! Functions of single elements, with broadcasting.

use tensorite_buffer::{CastMode, DType, Quantization};

use crate::{Binary, Builder, Op, Result, Unary, Value, ensure};

macro_rules! shorthands {
    ($($name:ident: $kind:ident),*; $($pair_name:ident: $pair_kind:ident),*) => {
        $(
            #[doc = concat!("See [`Unary::", stringify!($kind), "`].")]
            pub fn $name(&self, x: &Value) -> Result<Value> {
                self.unary(Unary::$kind, x)
            }
        )*
        $(
            #[doc = concat!("See [`Binary::", stringify!($pair_kind), "`].")]
            pub fn $pair_name(&self, a: &Value, b: &Value) -> Result<Value> {
                self.binary(Binary::$pair_kind, a, b)
            }
        )*
    };
}

impl dyn Builder + '_ {
    /// A function of each element.
    #[inline]
    pub fn unary(&self, kind: Unary, x: &Value) -> Result<Value> {
        self.emit(Op::Unary(kind), &[x])
    }

    /// A function of two operands of one type, broadcast.
    #[inline]
    pub fn binary(&self, kind: Binary, a: &Value, b: &Value) -> Result<Value> {
        self.emit(Op::Binary(kind), &[a, b])
    }

    /// [`binary`](Self::binary) with a number, converted to the type of `x`, on the right.
    pub fn binary_scalar(&self, kind: Binary, x: &Value, number: f64) -> Result<Value> {
        self.binary(kind, x, &self.scalar(number, x.dtype())?)
    }

    shorthands! {
        abs: Abs, neg: Neg, square: Square, sqrt: Sqrt, rsqrt: Rsqrt, exp: Exp, log: Log, tanh: Tanh, sigmoid: Sigmoid,
        not: Not;
        add: Add, sub: Sub, mul: Mul, div: Div, pow: Pow, maximum: Max, minimum: Min, prelu: Prelu, and: And, or: Or,
        equal: Equal, not_equal: NotEqual, less: Less, less_equal: LessEqual
    }

    /// `a > b`.
    pub fn greater(&self, a: &Value, b: &Value) -> Result<Value> {
        self.less(b, a)
    }

    /// `a >= b`.
    pub fn greater_equal(&self, a: &Value, b: &Value) -> Result<Value> {
        self.less_equal(b, a)
    }

    /// `x + number`.
    pub fn add_scalar(&self, x: &Value, number: f64) -> Result<Value> {
        self.binary_scalar(Binary::Add, x, number)
    }

    /// `x * number`.
    pub fn mul_scalar(&self, x: &Value, number: f64) -> Result<Value> {
        self.binary_scalar(Binary::Mul, x, number)
    }

    /// `x + bias`, or `x` if there is none.
    pub fn add_bias(&self, x: &Value, bias: Option<&Value>) -> Result<Value> {
        bias.map_or_else(|| Ok(x.clone()), |bias| self.add(x, bias))
    }

    /// The sum of one or more operands.
    pub fn add_n(&self, terms: &[Value]) -> Result<Value> {
        ensure!(!terms.is_empty(), "there is nothing to add");
        terms[1..].iter().try_fold(terms[0].clone(), |sum, term| self.add(&sum, term))
    }

    /// `a / b`, but 0 where `b` is 0.
    pub fn div_no_nan(&self, a: &Value, b: &Value) -> Result<Value> {
        self.where_divisor(b, &|b| self.div(a, b))
    }

    /// Applies a division by `b` where `b` is not 0, and gives 0 elsewhere.
    pub fn where_divisor(&self, b: &Value, divide: &dyn Fn(&Value) -> Result<Value>) -> Result<Value> {
        let zero = self.scalar(0.0, b.dtype())?;
        let is_zero = self.equal(b, &zero)?;
        let divisor = self.select(&is_zero, &self.scalar(1.0, b.dtype())?, b)?;
        self.select(&is_zero, &zero, &divide(&divisor)?)
    }

    /// `if_true` where `condition` holds and `if_false` elsewhere, all broadcast.
    pub fn select(&self, condition: &Value, if_true: &Value, if_false: &Value) -> Result<Value> {
        self.emit(Op::Select, &[condition, if_true, if_false])
    }

    /// TensorFlow's first `Select`: a vector as the condition picks along the first axis.
    pub fn select_rows(&self, condition: &Value, if_true: &Value, if_false: &Value) -> Result<Value> {
        let mut shape = crate::Shape::from_slice(condition.shape());
        if condition.rank() == 1 && if_true.rank() > 1 {
            shape.resize(if_true.rank(), 1);
        }
        self.select(&self.with_shape(condition, &shape)?, if_true, if_false)
    }

    /// Converts as Rust's `as` does.
    pub fn cast(&self, x: &Value, dtype: DType) -> Result<Value> {
        self.cast_with(x, dtype, CastMode::default())
    }

    /// Converts, with `mode` for values that do not fit.
    pub fn cast_with(&self, x: &Value, dtype: DType, mode: CastMode) -> Result<Value> {
        if x.dtype() == dtype { Ok(x.clone()) } else { self.emit(Op::Cast(dtype, mode), &[x]) }
    }

    /// Reals as the integers that stand for them.
    pub fn quantize(&self, x: &Value, dtype: DType, quantization: &Quantization) -> Result<Value> {
        self.emit(Op::Quantize(dtype, quantization.clone()), &[&self.cast(x, DType::F32)?])
    }

    /// The `f32` values that integers stand for.
    pub fn dequantize(&self, x: &Value, quantization: &Quantization) -> Result<Value> {
        self.emit(Op::Dequantize(quantization.clone()), &[x])
    }

    /// Limits to `[low, high]`, keeping NaN.
    pub fn clamp(&self, x: &Value, low: f64, high: f64) -> Result<Value> {
        ensure!(low <= high, "the lower limit {low} must not be above the upper limit {high}");
        let exact = |limit: f64| f64::from(limit as f32) == limit;
        if (low, high) == (f64::NEG_INFINITY, f64::INFINITY) {
            Ok(x.clone())
        } else if x.dtype() == DType::F32 || (exact(low) && exact(high)) {
            self.unary(Unary::Clamp(low as f32, high as f32), x)
        } else {
            self.binary_scalar(Binary::Min, &self.binary_scalar(Binary::Max, x, low)?, high)
        }
    }

    /// Limits to bounds that are tensors.
    pub fn clip(&self, x: &Value, low: &Value, high: &Value) -> Result<Value> {
        let fixed = |limit: &Value| limit.is_known() && limit.rank() == 0 && limit.dtype() == DType::F32;
        if x.dtype() == DType::F32 && fixed(low) && fixed(high) && low.item::<f32>()? <= high.item::<f32>()? {
            return self.clamp(x, low.item()?, high.item()?);
        }
        self.maximum(&self.minimum(x, high)?, low)
    }

    /// The complex conjugate; other types stay as they are.
    pub fn conj(&self, x: &Value) -> Result<Value> {
        if !x.dtype().is_complex() {
            return Ok(x.clone());
        }
        self.binary(Binary::Complex, &self.unary(Unary::Real, x)?, &self.neg(&self.unary(Unary::Imag, x)?)?)
    }

    /// Applies a chain of ops to `x`, in `f32` if it is a narrower float, so that the result is rounded once.
    pub fn widened(&self, x: &Value, chain: &dyn Fn(&Value) -> Result<Value>) -> Result<Value> {
        if is_narrow_float(x.dtype()) { self.cast(&chain(&self.cast(x, DType::F32)?)?, x.dtype()) } else { chain(x) }
    }

    /// The same bits as another type. A last axis comes or goes to make up the difference in width.
    pub fn bitcast(&self, x: &Value, to: DType) -> Result<Value> {
        let (from, mut shape) = (x.dtype(), crate::Shape::from_slice(x.shape()));
        ensure!(from.bits() > 0 && to.bits() > 0, "strings have no fixed bits");
        if from.bits() > to.bits() {
            shape.push(from.bits() / to.bits());
        } else if from.bits() < to.bits() {
            ensure!(
                shape.pop() == Some(to.bits() / from.bits()),
                "the last axis of {} does not make up one {to}",
                x.ty()
            );
        }
        self.emit(Op::Reinterpret(crate::TensorType::new(to, &shape)?), &[x])
    }
}

pub(super) fn is_narrow_float(dtype: DType) -> bool {
    dtype.is_float() && dtype.bits() < 32
}
