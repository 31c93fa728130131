//! `+`, `-`, `*`, `/`, `%`, unary `-` and `!`. Shapes can disagree, so each gives a `Result`.

use std::ops::{Add, Div, Mul, Neg, Not, Rem, Sub};

use tensorite_graph::Binary;

use super::promote::{fractional, numeric};
use super::{Operand, ops};
use crate::{Result, Tensor};

macro_rules! operators {
    ($($operator:ident::$function:ident is $method:ident, or $kind:ident in $rule:ident;)*) => {$(
        impl<'a, T: Into<Operand<'a>>> $operator<T> for &Tensor {
            type Output = Result<Tensor>;

            fn $function(self, other: T) -> Result<Tensor> {
                Tensor::$method(self, other)
            }
        }

        impl<'a, T: Into<Operand<'a>>> $operator<T> for Tensor {
            type Output = Result<Tensor>;

            fn $function(self, other: T) -> Result<Tensor> {
                Tensor::$method(&self, other)
            }
        }

        // A number has no width here, so one type of each kind is enough, and keeps literals unambiguous.
        operators!($operator::$function, $kind, $rule: f64 &Tensor, f64 Tensor, i64 &Tensor, i64 Tensor);
    )*};
    ($operator:ident::$function:ident, $kind:ident, $rule:ident: $($number:ident $tensor:ty),*) => {$(
        impl $operator<$tensor> for $number {
            type Output = Result<Tensor>;

            fn $function(self, tensor: $tensor) -> Result<Tensor> {
                tensor.combine(&self.into(), $rule, |tensor, number| ops().binary(Binary::$kind, number, tensor))
            }
        }
    )*};
}

operators! {
    Add::add is add, or Add in numeric;
    Sub::sub is sub, or Sub in numeric;
    Mul::mul is mul, or Mul in numeric;
    Div::div is div, or Div in fractional;
    Rem::rem is modulo, or FloorMod in numeric;
}

macro_rules! prefixes {
    ($($operator:ident::$function:ident is $method:ident for $tensor:ty;)*) => {$(
        impl $operator for $tensor {
            type Output = Result<Tensor>;

            fn $function(self) -> Result<Tensor> {
                Tensor::$method(&self)
            }
        }
    )*};
}

prefixes! {
    Neg::neg is neg for Tensor;
    Neg::neg is neg for &Tensor;
    Not::not is logical_not for Tensor;
    Not::not is logical_not for &Tensor;
}
