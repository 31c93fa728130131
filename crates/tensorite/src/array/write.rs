//! Writes into a view.

use std::borrow::Cow;

use smallvec::SmallVec;
use tensorite_backend_cpu::views;
use tensorite_graph::compose::axis_of;
use tensorite_graph::{Op, ensure};

use super::{Array, Binary, Order, Unary, layout};
use crate::tensor::{promote_number, scalar, with_elements};
use crate::{Buffer, CastMode, DType, Result, Scalar, Tensor, promote};

/// An array, a tensor or a number, as an operand that broadcasts to its target.
///
/// A number takes the type of the other operand, or else of the target, where its kind allows.
///
/// ```
/// # use tensorite::{array::*, *};
/// let x = Array::new(Tensor::new([[1.0, 2.0], [3.0, 4.0]])?)?;
/// x.add_assign(&x.transpose())?.sub_assign(&Tensor::new([1, 2])?)?.div_assign(2)?;
/// assert_eq!(x.to_tensor()?, Tensor::new([[0.5, 1.5], [2.0, 3.0]])?);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    /// It may overlap the target.
    Array(&'a Array),
    /// Its stored elements, even if it is quantized.
    Tensor(&'a Tensor),
    /// An integer must fit the type that it takes.
    Number(Scalar),
}

impl<'a> From<&'a Array> for Source<'a> {
    fn from(array: &'a Array) -> Self {
        Source::Array(array)
    }
}

impl<'a> From<&'a Tensor> for Source<'a> {
    fn from(tensor: &'a Tensor) -> Self {
        Source::Tensor(tensor)
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl From<$number> for Source<'_> {
            fn from(number: $number) -> Self {
                Source::Number(number.into())
            }
        }
    )*};
}
with_elements!(numbers);
numbers!(Scalar);

impl<'a> Source<'a> {
    fn dtype(self) -> Option<DType> {
        match self {
            Source::Array(array) => Some(array.dtype),
            Source::Tensor(tensor) => Some(tensor.dtype()),
            Source::Number(_) => None,
        }
    }

    /// `beside` is the type that a number tries to take.
    fn resolve(self, beside: DType) -> Result<Cow<'a, Array>> {
        Ok(Cow::Owned(match self {
            Source::Array(array) => return Ok(Cow::Borrowed(array)),
            Source::Tensor(tensor) => Array::new(tensor.cast(promote(tensor.dtype(), tensor.dtype())?)?)?,
            Source::Number(number) => {
                // Beside integers, a real number keeps all its digits.
                let dtype = promote_number(beside, number)?;
                let dtype = if dtype == DType::F32 && beside != dtype { DType::F64 } else { dtype };
                Array::new(Tensor::from_parts(scalar(number, dtype)?, None))?
            }
        }))
    }
}

macro_rules! in_place {
    ($($name:ident: $kind:ident, $doc:literal, $expected:expr;)*) => {$(
        #[doc = $doc]
        ///
        /// ```
        /// # use tensorite::{array::*, *};
        /// let x = Array::new(Tensor::new([7, -7])?)?;
        #[doc = concat!("x.", stringify!($name), "(2)?;")]
        #[doc = concat!("assert_eq!(x.to_tensor()?, Tensor::new(", stringify!($expected), ")?);")]
        /// # Ok::<(), Error>(())
        /// ```
        pub fn $name<'a>(&self, other: impl Into<Source<'a>>) -> Result<&Array> {
            self.assign_binary(Binary::$kind, self, other)
        }
    )*};
}

impl Array {
    /// Writes one element, converted as [`Tensor::cast`] does.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// let x = Array::zeros(&[2], DType::I32, Order::C)?;
    /// x.set(&[1], 2.9)?;
    /// assert_eq!(x.to_tensor()?, Tensor::new([0, 2])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn set(&self, coordinates: &[usize], value: impl Into<Scalar>) -> Result<()> {
        self.require_distinct()?;
        Ok(self.lock().put(self.position(coordinates)?, value)?)
    }

    /// Gives every element the source's, converted as [`Tensor::cast`] does. This is how any op's result gets into a view.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// let x = Array::new(Tensor::new([1, 2, 3, 4])?)?;
    /// x.slice(&[(1..).into()])?.assign(&x.slice(&[(..-1).into()])?)?;
    /// assert_eq!(x.to_tensor()?, Tensor::new([1, 1, 2, 3])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn assign<'a>(&self, source: impl Into<Source<'a>>) -> Result<&Array> {
        let source = source.into().resolve(self.dtype)?;
        self.compute(&Op::Cast(self.dtype, CastMode::Default), &[source.dtype], &[&source])
    }

    /// As [`assign`](Array::assign), but only where the mask, which broadcasts too, is true or not zero.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// let x = Array::new(Tensor::new([3, -1, -2])?)?;
    /// x.assign_where(&x.to_tensor()?.less(0)?, 0)?;
    /// assert_eq!(x.to_tensor()?, Tensor::new([3, 0, 0])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn assign_where<'a, 'b>(&self, mask: impl Into<Source<'a>>, source: impl Into<Source<'b>>) -> Result<&Array> {
        let (mask, source) = (mask.into().resolve(DType::Bool)?, source.into().resolve(self.dtype)?);
        self.compute(&Op::Select, &[DType::Bool, self.dtype, self.dtype], &[&mask, &source, self])
    }

    /// As [`assign`](Array::assign), to the parts at some positions of an axis. Of two at one position, the last stays.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// let x = Array::zeros(&[4], DType::I32, Order::C)?;
    /// x.assign_at(0, &[-1, 1], &Tensor::new([7, 8])?)?;
    /// assert_eq!(x.to_tensor()?, Tensor::new([0, 8, 0, 7])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn assign_at<'a>(&self, axis: isize, positions: &[isize], source: impl Into<Source<'a>>) -> Result<&Array> {
        let (mut shape, mut source) = (self.view.shape.clone(), source.into().resolve(self.dtype)?);
        shape[axis_of(axis as i64, self.shape().len())?] = positions.len();
        if source.shares_memory(self) {
            source = Cow::Owned(source.copy(Order::C)?);
        }
        let source = source.broadcast_to(&shape)?;
        positions.iter().try_for_each(|&position| self.index_axis(axis, position).map(drop))?;
        for (index, &position) in (0..).zip(positions) {
            self.index_axis(axis, position)?.assign(&source.index_axis(axis, index)?)?;
        }
        Ok(self)
    }

    /// Writes a function of each element of `x`, in one pass. Those with fractions take integers as `f64`.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// let x = Array::new(Tensor::new([4.0, 9.0])?)?;
    /// assert_eq!(x.assign_unary(Unary::Sqrt, &x)?.to_tensor()?, Tensor::new([2.0, 3.0])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn assign_unary<'a>(&self, function: Unary, x: impl Into<Source<'a>>) -> Result<&Array> {
        let (op, x) = (Op::Unary(function), x.into().resolve(self.dtype)?);
        self.compute(&op, &[views::working_type(&op, x.dtype)], &[&x])
    }

    /// As [`assign_unary`](Array::assign_unary), but computed in `f64`, so that an `f32` is rounded only once.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// let x = Array::new(Tensor::new([4f32])?)?;
    /// assert_eq!(x.assign_unary_wide(Unary::Exp, &x)?.to_tensor()?, Tensor::new([4f64.exp() as f32])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn assign_unary_wide<'a>(&self, function: Unary, x: impl Into<Source<'a>>) -> Result<&Array> {
        self.compute(&Op::Unary(function), &[DType::F64], &[&*x.into().resolve(DType::F64)?])
    }

    /// Writes a function of each pair, in one pass. It works in the type where the operands [meet](promote).
    ///
    /// If it fails, as on dividing an integer by zero, the array is unchanged.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// let mask = Array::zeros(&[2], DType::Bool, Order::C)?;
    /// mask.assign_binary(Binary::Less, &Tensor::new([1, 5])?, 2.5)?;
    /// assert_eq!(mask.to_tensor()?, Tensor::new([true, false])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn assign_binary<'a, 'b>(
        &self,
        function: Binary,
        a: impl Into<Source<'a>>,
        b: impl Into<Source<'b>>,
    ) -> Result<&Array> {
        let (op, a, b) = (Op::Binary(function), a.into(), b.into());
        let beside = a.dtype().or(b.dtype()).unwrap_or(self.dtype);
        let (a, b) = (a.resolve(beside)?, b.resolve(beside)?);
        let dtype = views::working_type(&op, promote(a.dtype, b.dtype)?);
        let divides = matches!(function, Binary::Div | Binary::FloorDiv | Binary::FloorMod | Binary::Rem | Binary::Pow);
        if divides && dtype.is_integer() {
            let results = Array::zeros(self.shape(), dtype, Order::C)?;
            return self.assign(results.compute(&op, &[dtype; 2], &[&a, &b])?);
        }
        self.compute(&op, &[dtype; 2], &[&a, &b])
    }

    in_place! {
        add_assign: Add, "Adds in place.", [9, -5];
        sub_assign: Sub, "Subtracts in place.", [5, -9];
        mul_assign: Mul, "Multiplies in place.", [14, -14];
        div_assign: Div, "Divides in place. Integers round toward zero, as in Rust.", [3, -3];
    }

    fn require_distinct(&self) -> Result<()> {
        let (shape, strides) = (self.shape(), self.strides());
        let distinct = layout::is_distinct(&self.view);
        ensure!(
            distinct,
            "cannot write to shape {shape:?} with strides {strides:?}, whose elements overlap; copy it first"
        );
        Ok(())
    }

    fn compute(&self, op: &Op, types: &[DType], operands: &[&Array]) -> Result<&Array> {
        self.require_distinct()?;
        // Each operand's memory is a snapshot, which a writer would copy, so only one lock is ever held.
        let mut snapshots = SmallVec::<[Option<(Buffer, Cow<'_, _>)>; 3]>::new();
        for operand in operands {
            let fits = layout::stretches(operand.shape(), self.shape());
            ensure!(fits, "cannot write shape {:?} into shape {:?}", operand.shape(), self.shape());
            snapshots.push(match operand.shares_memory(self) {
                false => Some((operand.lock().clone(), Cow::Borrowed(&operand.view))),
                true if operand.view == self.view => None,
                true => {
                    let copy = operand.copy(if operand.is_contiguous(Order::F) { Order::F } else { Order::C })?;
                    Some((copy.lock().clone(), Cow::Owned(copy.view.clone())))
                }
            });
        }
        let sources = operands.iter().zip(&snapshots).map(|(operand, snapshot)| views::Source {
            dtype: operand.dtype,
            view: snapshot.as_ref().map(|(memory, view)| (memory.as_bytes(), &**view)),
        });
        let (sources, mut memory): (SmallVec<[_; 3]>, _) = (sources.collect(), self.lock());
        let target = views::Target { dtype: self.dtype, memory: memory.as_bytes_mut()?, view: &self.view };
        views::compute(op, types, &sources, target).map(|()| self)
    }
}
