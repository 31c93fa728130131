//! The dynamically typed values that go into a call and come out of it.

use std::convert::Infallible;

use tensorite::{Scalar, Tensor};

/// One argument of an op.
#[derive(Clone, Debug, Default)]
pub enum Arg {
    /// Left out: the parameter takes its default.
    #[default]
    None,
    /// A tensor.
    Tensor(Tensor),
    /// A list of tensors.
    Tensors(Vec<Tensor>),
    /// A number or a truth value. It also serves as a list of one integer, and as a tensor without axes.
    Scalar(Scalar),
    /// A list of integers. Nested lists, such as paddings, are flattened. It also serves as an int32 vector.
    Ints(Vec<i64>),
    /// A word, such as a padding, a type's name or a cast mode.
    Text(String),
}

/// What an op gives.
#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    /// Most ops.
    One(Tensor),
    /// `split` and `unstack` give their parts; `topk` and `unique` give values, then indices; decompositions give their factors.
    Many(Vec<Tensor>),
}

macro_rules! conversions {
    ($($from:ty => $to:ty: |$value:pat_param| $body:expr;)*) => {$(
        impl From<$from> for $to {
            fn from($value: $from) -> $to {
                $body
            }
        }
    )*};
}

// From the table's defaults, and from what its bodies give.
conversions! {
    Option<Infallible> => Arg: |_| Arg::None;
    bool => Arg: |flag| Arg::Scalar(Scalar::Bool(flag));
    i32 => Arg: |int| Arg::Scalar(Scalar::Int(int.into()));
    f64 => Arg: |real| Arg::Scalar(Scalar::Float(real));
    &str => Arg: |word| Arg::Text(word.into());
    Tensor => Output: |tensor| Output::One(tensor);
    (Tensor, Tensor) => Output: |(values, indices)| Output::Many(vec![values, indices]);
    (Tensor, Tensor, Tensor) => Output: |factors| Output::Many(<[_; 3]>::from(factors).into());
    Vec<Tensor> => Output: |parts| Output::Many(parts);
}
