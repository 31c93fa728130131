//! Functions of one element.

use tensorite_graph::Unary;

use super::ops;
use super::promote::{fractional, numeric};
use crate::{DType, Result, Tensor};

/// Each entry is a method, the core function and type rule behind it, and one value for its example.
macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident: $kind:ident in $rule:expr, $input:expr => $output:expr;)*) => {$(
        $(#[$doc])*
        ///
        /// ```
        /// # use tensorite::*;
        #[doc = concat!("let y = Tensor::new([", stringify!($input), "])?.", stringify!($name), "()?;")]
        #[doc = concat!("assert!((y.item::<f64>()? - ", stringify!($output), ").abs() < 1e-4);")]
        /// # Ok::<(), Error>(())
        /// ```
        #[inline]
        pub fn $name(&self) -> Result<Tensor> {
            self.unary(Unary::$kind, $rule)
        }
    )*};
}

impl Tensor {
    fn unary(&self, kind: Unary, rule: fn(DType) -> DType) -> Result<Tensor> {
        self.apply(rule, |x| ops().unary(kind, x))
    }

    functions! {
        /// The magnitude of each element; real for a complex tensor.
        abs: Abs in numeric, -2 => 2.0;
        /// Each element negated. Integers wrap.
        neg: Neg in numeric, 2 => -2.0;
        /// -1, 0 or 1 by each element's sign.
        sign: Sign in numeric, -2.5 => -1.0;
        /// Each element times itself.
        square: Square in numeric, 3 => 9.0;
        /// Each element rounded down.
        floor: Floor in numeric, -2.5 => -3.0;
        /// Each element rounded up.
        ceil: Ceil in numeric, -2.5 => -2.0;
        /// Each element rounded to the nearest whole number, ties to even.
        round: Round in numeric, 2.5 => 2.0;
        /// The real part of each element.
        real: Real in numeric, Complex32::new(3.0, 4.0) => 3.0;
        /// The imaginary part of each element.
        imag: Imag in numeric, Complex32::new(3.0, 4.0) => 4.0;
        /// The square root of each element.
        sqrt: Sqrt in fractional, 9 => 3.0;
        /// One over the square root of each element.
        rsqrt: Rsqrt in fractional, 4.0 => 0.5;
        /// One over each element.
        reciprocal: Reciprocal in fractional, 4 => 0.25;
        /// `e` to the power of each element.
        exp: Exp in fractional, 2.0 => 7.38906;
        /// `exp(x) - 1`, accurate near zero.
        expm1: Expm1 in fractional, 2.0 => 6.38906;
        /// The natural logarithm of each element.
        log: Log in fractional, 3.0 => 1.09861;
        /// `log(1 + x)`, accurate near zero.
        log1p: Log1p in fractional, 2.0 => 1.09861;
        /// The sine of each element, in radians.
        sin: Sin in fractional, 1.0 => 0.84147;
        /// The cosine of each element, in radians.
        cos: Cos in fractional, 1.0 => 0.5403;
        /// The tangent of each element, in radians.
        tan: Tan in fractional, 1.0 => 1.55741;
        /// The inverse sine of each element.
        asin: Asin in fractional, 0.6 => 0.6435;
        /// The inverse cosine of each element.
        acos: Acos in fractional, 0.6 => 0.9273;
        /// The inverse tangent of each element.
        atan: Atan in fractional, 2.0 => 1.10715;
        /// The hyperbolic sine of each element.
        sinh: Sinh in fractional, 1.0 => 1.1752;
        /// The hyperbolic cosine of each element.
        cosh: Cosh in fractional, 1.0 => 1.54308;
        /// The hyperbolic tangent of each element.
        tanh: Tanh in fractional, 1.0 => 0.76159;
        /// The inverse hyperbolic sine of each element.
        asinh: Asinh in fractional, 1.0 => 0.88137;
        /// The inverse hyperbolic cosine of each element.
        acosh: Acosh in fractional, 2.0 => 1.31696;
        /// The inverse hyperbolic tangent of each element.
        atanh: Atanh in fractional, 0.5 => 0.54931;
        /// The error function of each element.
        erf: Erf in fractional, 1.0 => 0.8427;
        /// `1 / (1 + exp(-x))`.
        sigmoid: Sigmoid in fractional, 1.0 => 0.73106;
        /// `log(1 + exp(x))`, without overflow.
        softplus: Softplus in fractional, 1.0 => 1.31326;
        /// `exp(x) - 1` where `x` is negative, else `x`.
        elu: Elu in fractional, -1.0 => -0.63212;
    }

    /// Whether each element is NaN.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([f32::NAN, 1.0])?.is_nan()?, Tensor::new([true, false])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn is_nan(&self) -> Result<Tensor> {
        self.unary(Unary::IsNan, numeric)
    }

    /// Whether each element is infinite.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([f32::INFINITY, 1.0])?.is_inf()?, Tensor::new([true, false])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn is_inf(&self) -> Result<Tensor> {
        self.unary(Unary::IsInf, numeric)
    }

    /// Whether each element is neither NaN nor infinite.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([f32::NAN, 1.0])?.is_finite()?, Tensor::new([false, true])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn is_finite(&self) -> Result<Tensor> {
        self.unary(Unary::IsFinite, numeric)
    }

    /// Whether each element is false or zero.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([true, false])?.logical_not()?, Tensor::new([false, true])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn logical_not(&self) -> Result<Tensor> {
        self.unary(Unary::Not, |_| DType::Bool)
    }
}
