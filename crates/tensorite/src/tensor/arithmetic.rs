//! Functions of two operands, and matrix products.

use tensorite_graph::Binary;

use super::arguments::Either;
use super::promote::{fractional, holds, numeric, promote_all, unpacked};
use super::{Operand, ops};
use crate::{DType, Result, Scalar, Tensor};

/// Each entry is a method, what it does with `self` and `other`, and the values for its example.
macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident: $method:ident $arguments:tt, $left:expr, $right:expr => $output:expr;)*) => {$(
        $(#[$doc])*
        ///
        /// ```
        /// # use tensorite::*;
        #[doc = concat!("let y = Tensor::new(", stringify!($left), ")?.", stringify!($name), "(", stringify!($right), ")?;")]
        #[doc = concat!("assert_eq!(y, Tensor::new(", stringify!($output), ")?);")]
        /// # Ok::<(), Error>(())
        /// ```
        #[inline]
        pub fn $name<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Tensor> {
            self.$method(&other.into(), $arguments)
        }
    )*};
}

fn boolean(_: DType) -> DType {
    DType::Bool
}

/// The type rule of a division: two integer tensors stay integers, but dividing by or into a number is exact.
pub(super) fn division(other: &Operand<'_>) -> fn(DType) -> DType {
    if matches!(other.0, Either::Number(_)) { fractional } else { numeric }
}

impl Tensor {
    fn binary(&self, other: &Operand<'_>, (kind, rule): (Binary, fn(DType) -> DType)) -> Result<Tensor> {
        self.combine(other, rule, |a, b| ops().binary(kind, a, b))
    }

    fn divide(&self, other: &Operand<'_>, guarded: bool) -> Result<Tensor> {
        self.combine(other, division(other), |a, b| {
            let kind = if a.dtype().is_integer() { Binary::FloorDiv } else { Binary::Div };
            if guarded { ops().where_divisor(b, &|b| ops().binary(kind, a, b)) } else { ops().binary(kind, a, b) }
        })
    }

    fn compare(&self, other: &Operand<'_>, (kind, swapped): (Binary, bool)) -> Result<Tensor> {
        self.value()?;
        let mut dtype = other.meet(self.dtype())?;
        // The result is bool whatever the type, so integers may widen to stay exact.
        match other.0 {
            Either::Number(number) if !holds(dtype, number) => {
                dtype = if dtype != DType::U64 && holds(DType::I64, number) { DType::I64 } else { DType::F64 };
            }
            Either::Number(Scalar::Float(_)) if self.dtype().is_integer() => dtype = DType::F64,
            _ => {}
        }
        self.combine_as(other, dtype, |a, b| if swapped { ops().binary(kind, b, a) } else { ops().binary(kind, a, b) })
    }

    functions! {
        /// The sum. Integers wrap.
        add: binary(Binary::Add, numeric), [1, 2], 10 => [11, 12];
        /// The difference. Integers wrap.
        sub: binary(Binary::Sub, numeric), [1, 2], 10 => [-9, -8];
        /// The elementwise product. Integers wrap.
        mul: binary(Binary::Mul, numeric), [1, 2], 0.5 => [0.5f32, 1.0];
        /// The quotient. As in TF.js, two integer tensors divide as in [`floor_div`](Tensor::floor_div), while an
        /// integer tensor over a plain number gives `f32`.
        div: divide false, [1, 2], 4 => [0.25f32, 0.5];
        /// As [`div`](Tensor::div), but 0 where the divisor is 0.
        div_no_nan: divide true, [1.0, 2.0], Tensor::new([0.0, 4.0])? => [0.0, 0.5];
        /// The quotient rounded down. Dividing an integer by zero is an error.
        floor_div: binary(Binary::FloorDiv, numeric), [7, -7], 2 => [3, -4];
        /// The remainder of [`floor_div`](Tensor::floor_div), which has the divisor's sign.
        #[doc(alias = "mod")]
        modulo: binary(Binary::FloorMod, numeric), [7, -7], 3 => [1, 2];
        /// Each element to a power.
        pow: binary(Binary::Pow, numeric), [2, 3], 3 => [8, 27];
        /// The larger of the two; NaN if either is.
        maximum: binary(Binary::Max, unpacked), [1, 5], 3 => [3, 5];
        /// The smaller of the two; NaN if either is.
        minimum: binary(Binary::Min, unpacked), [1, 5], 3 => [1, 3];
        /// The square of the difference.
        squared_difference: binary(Binary::SquaredDifference, numeric), [1, 6], 3 => [4, 9];
        /// The angle of the point whose y is this tensor and whose x is `other`.
        atan2: binary(Binary::Atan2, fractional), [0.0], -1 => [std::f64::consts::PI];
        /// `other * x` where `x` is negative, else `x`.
        prelu: binary(Binary::Prelu, numeric), [-2.0, 3.0], 0.25 => [-0.5, 3.0];
        /// Whether both are true or not zero.
        logical_and: binary(Binary::And, boolean), [true, false], true => [true, false];
        /// Whether either is true or not zero.
        logical_or: binary(Binary::Or, boolean), [true, false], false => [true, false];
        /// Whether exactly one is true or not zero.
        logical_xor: binary(Binary::Xor, boolean), [true, false], true => [false, true];
        /// Whether the two are equal, element by element.
        equal: compare(Binary::Equal, false), [1, 2], 2 => [false, true];
        /// Whether the two differ, element by element.
        not_equal: compare(Binary::NotEqual, false), [1, 2], 2 => [true, false];
        /// Whether each element is less than the other.
        less: compare(Binary::Less, false), [1, 2, 3], 2 => [true, false, false];
        /// Whether each element is at most the other.
        less_equal: compare(Binary::LessEqual, false), [1, 2, 3], 2 => [true, true, false];
        /// Whether each element is greater than the other.
        greater: compare(Binary::Less, true), [1, 2, 3], 2 => [false, false, true];
        /// Whether each element is at least the other.
        greater_equal: compare(Binary::LessEqual, true), [1, 2, 3], 2 => [false, true, true];
    }

    /// This tensor where `condition` holds, and `other` elsewhere, all broadcast.
    ///
    /// ```
    /// # use tensorite::*;
    /// let x = Tensor::new([1, 2, 3])?;
    /// assert_eq!(x.where_cond(&x.less(3)?, -1)?, Tensor::new([1, 2, -1])?);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias = "where")]
    pub fn where_cond<'a>(&self, condition: &Tensor, other: impl Into<Operand<'a>>) -> Result<Tensor> {
        let condition = condition.value_as(DType::Bool)?;
        self.combine(&other.into(), unpacked, |a, b| ops().select(&condition, a, b))
    }

    /// The matrix products of the last two axes, with the leading axes broadcast.
    ///
    /// ```
    /// # use tensorite::*;
    /// let a = Tensor::new([[1, 2], [3, 4]])?;
    /// assert_eq!(a.mat_mul(&a)?, Tensor::new([[7, 10], [15, 22]])?);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias = "matmul")]
    pub fn mat_mul(&self, other: &Tensor) -> Result<Tensor> {
        self.mat_mul_transposed(other, false, false)
    }

    /// [`mat_mul`](Tensor::mat_mul) with the last two axes of either operand swapped first, at no cost.
    ///
    /// ```
    /// # use tensorite::*;
    /// let a = Tensor::new([[1, 2, 3]])?;
    /// assert_eq!(a.mat_mul_transposed(&a, false, true)?, Tensor::new([[14]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn mat_mul_transposed(&self, other: &Tensor, transpose_self: bool, transpose_other: bool) -> Result<Tensor> {
        self.combine(&other.into(), numeric, |a, b| ops().matmul(a, b, transpose_self, transpose_other))
    }

    /// As [`mat_mul`](Tensor::mat_mul), but either operand may be a vector.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1, 2])?.dot(&Tensor::new([3, 4])?)?.item::<i32>()?, 11);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn dot(&self, other: &Tensor) -> Result<Tensor> {
        self.combine(&other.into(), numeric, |a, b| ops().dot(a, b))
    }

    /// A sum of products in NumPy's `einsum` notation.
    ///
    /// ```
    /// # use tensorite::*;
    /// let a = Tensor::new([[1, 2], [3, 4]])?;
    /// assert_eq!(Tensor::einsum("ii", &[&a])?.item::<i32>()?, 5);
    /// assert_eq!(Tensor::einsum("ij,jk->ik", &[&a, &a])?, a.mat_mul(&a)?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn einsum(equation: &str, operands: &[&Tensor]) -> Result<Tensor> {
        let values = promote_all(operands.iter().copied())?;
        let values = values.iter().map(|value| ops().cast(value, numeric(value.dtype())));
        ops().einsum(equation, &values.collect::<Result<Vec<_>>>()?).map(Tensor::from_value)
    }
}
