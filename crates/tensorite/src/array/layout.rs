//! The arithmetic of shapes and strides.

use smallvec::SmallVec;
use tensorite_graph::{Shape, Strided, element_count, ensure, strides_of};

use crate::Result;

/// Which axis has its elements side by side.
///
/// ```
/// # use tensorite::{array::*, *};
/// assert_eq!(Array::zeros(&[4, 5], DType::I32, Order::F)?.strides(), [1, 4]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// The last: row by row, as in C.
    #[default]
    C,
    /// The first: column by column, as in Fortran.
    F,
}

pub(super) fn dense(shape: &[usize], order: Order) -> Strided {
    match order {
        Order::C => Strided { shape: Shape::from_slice(shape), strides: strides_of(shape), offset: 0 },
        Order::F => reversed(&dense(&shape.iter().rev().copied().collect::<Shape>(), Order::C)),
    }
}

pub(super) fn reversed(view: &Strided) -> Strided {
    permuted(view, (0..view.shape.len()).rev())
}

pub(super) fn permuted(view: &Strided, axes: impl Iterator<Item = usize>) -> Strided {
    let (shape, strides) = axes.map(|axis| (view.shape[axis], view.strides[axis])).unzip();
    Strided { shape, strides, offset: view.offset }
}

/// A view that lies within `len` elements. Strides that are never taken become 0, so that none can overflow later.
pub(super) fn checked(shape: &[usize], strides: &[isize], offset: usize, len: usize) -> Result<Strided> {
    ensure!(shape.len() == strides.len(), "shape {shape:?} and strides {strides:?} differ in rank");
    if element_count(shape)? == 0 {
        return Ok(dense(shape, Order::C));
    }
    let (mut view, mut ends) =
        (Strided { shape: Shape::from_slice(shape), strides: SmallVec::new(), offset }, [offset as i128; 2]);
    for (&size, &stride) in shape.iter().zip(strides) {
        ends[usize::from(stride > 0)] += (size as i128 - 1) * stride as i128;
        view.strides.push(if size == 1 && stride.unsigned_abs() > len { 0 } else { stride });
    }
    let inside = ends[0] >= 0 && ends[1] < len as i128;
    ensure!(inside, "shape {shape:?} with strides {strides:?} from {offset} reaches outside {len} elements");
    Ok(view)
}

/// The axes, those with the longest strides first.
pub(super) fn memory_order(view: &Strided) -> Shape {
    let mut axes: Shape = (0..view.shape.len()).collect();
    axes.sort_by_key(|&axis| std::cmp::Reverse(view.strides[axis].unsigned_abs()));
    axes
}

/// Whether each stride steps past all that the shorter ones reach, so that no element is there twice.
pub(super) fn is_distinct(view: &Strided) -> bool {
    let step = |reach: usize, axis: usize| match (view.shape[axis], view.strides[axis].unsigned_abs()) {
        (1, _) => Some(reach),
        (size, stride) => (stride > reach).then(|| reach + (size - 1) * stride),
    };
    view.is_contiguous() || view.shape.contains(&0) || memory_order(view).into_iter().rev().try_fold(0, step).is_some()
}

/// Whether shape `from` broadcasts to `to`.
pub(super) fn stretches(from: &[usize], to: &[usize]) -> bool {
    from.len() <= to.len() && from.iter().rev().zip(to.iter().rev()).all(|(&from, &to)| from == to || from == 1)
}

/// The same elements in C order under a shape with as many, if strides can give that. There is at least one.
pub(super) fn reshaped(view: &Strided, shape: &[usize]) -> Option<Strided> {
    let mut axes = view.shape.iter().zip(&view.strides).rev().filter(|&(&size, _)| size > 1);
    // The new axes use up runs of evenly spaced elements, from the innermost outwards.
    let (mut strides, mut left, mut stride) = (SmallVec::from_elem(0, shape.len()), 1, 1);
    for (own, &size) in strides.iter_mut().zip(shape).rev() {
        while left % size != 0 {
            let (&more, &step) = axes.next()?;
            if left == 1 {
                stride = step;
            } else if step != stride * left as isize {
                return None;
            }
            left *= more;
        }
        (*own, stride, left) = (stride, stride * size as isize, left / size);
    }
    Some(Strided { shape: Shape::from_slice(shape), strides, offset: view.offset })
}
