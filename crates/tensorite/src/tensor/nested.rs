//! Nested arrays as the source of a tensor.

use tensorite_graph::{Shape, ensure};

use super::arguments::with_elements;
use crate::{Element, Result};

/// A number, or arrays, slices and vectors of them nested to any depth: what [`Tensor::new`](crate::Tensor::new) takes.
///
/// ```
/// # use tensorite::*;
/// assert_eq!(Tensor::new(vec![[1.0, 2.0], [3.0, 4.0]])?.shape(), [2, 2]);
/// assert!(Tensor::new(vec![vec![1], vec![2, 3]]).is_err());
/// # Ok::<(), Error>(())
/// ```
pub trait Nested: Flatten {}

impl<T: Flatten> Nested for T {}

/// Unnameable outside the crate, which seals [`Nested`].
pub trait Flatten {
    type Item: Element;

    /// Appends the sizes of the first item at each depth, or what the type tells of them if there is none.
    fn measure(this: Option<&Self>, shape: &mut Shape);

    /// Appends the elements, checking that they have `shape`.
    fn flatten(&self, shape: &[usize], elements: &mut Vec<Self::Item>) -> Result<()>;
}

macro_rules! leaves {
    ($($number:ty),*) => {$(
        impl Flatten for $number {
            type Item = $number;

            fn measure(_: Option<&Self>, _: &mut Shape) {}

            #[inline]
            fn flatten(&self, _: &[usize], elements: &mut Vec<$number>) -> Result<()> {
                elements.push(*self);
                Ok(())
            }
        }
    )*};
}
with_elements!(leaves);

impl<T: Flatten> Flatten for [T] {
    type Item = T::Item;

    fn measure(this: Option<&Self>, shape: &mut Shape) {
        shape.push(this.map_or(0, <[T]>::len));
        T::measure(this.and_then(<[T]>::first), shape);
    }

    fn flatten(&self, shape: &[usize], elements: &mut Vec<T::Item>) -> Result<()> {
        ensure!(self.len() == shape[0], "the rows are ragged: one has {} items and another {}", shape[0], self.len());
        self.iter().try_for_each(|item| item.flatten(&shape[1..], elements))
    }
}

impl<T: Flatten, const N: usize> Flatten for [T; N] {
    type Item = T::Item;

    fn measure(this: Option<&Self>, shape: &mut Shape) {
        shape.push(N);
        T::measure(this.and_then(|items| items.first()), shape);
    }

    fn flatten(&self, shape: &[usize], elements: &mut Vec<T::Item>) -> Result<()> {
        self.as_slice().flatten(shape, elements)
    }
}

impl<T: Flatten> Flatten for Vec<T> {
    type Item = T::Item;

    fn measure(this: Option<&Self>, shape: &mut Shape) {
        <[T]>::measure(this.map(Vec::as_slice), shape);
    }

    fn flatten(&self, shape: &[usize], elements: &mut Vec<T::Item>) -> Result<()> {
        self.as_slice().flatten(shape, elements)
    }
}

impl<T: Flatten + ?Sized> Flatten for &T {
    type Item = T::Item;

    fn measure(this: Option<&Self>, shape: &mut Shape) {
        T::measure(this.copied(), shape);
    }

    fn flatten(&self, shape: &[usize], elements: &mut Vec<T::Item>) -> Result<()> {
        T::flatten(self, shape, elements)
    }
}
