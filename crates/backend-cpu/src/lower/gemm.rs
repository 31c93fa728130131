//! Float matrix products, on operands that may be strided views.

use bytemuck::{cast_slice, cast_slice_mut};
use smallvec::SmallVec;
use tensorite_buffer::Charge;
use tensorite_cpu::Isa;
use tensorite_graph::{Result, Shape, Strided, TensorType};
use tensorite_kernels::matmul::{MatMul, Sizes, Stored};

use crate::Kernel;
use crate::lower::window::per_thread;
use crate::lower::{broadcast_index, holding};

/// Where the matrices of an operand lie in some tensor.
pub(crate) struct Matrices {
    /// The operand's leading axes.
    batch: Shape,
    /// Rows and columns, as the product takes them.
    pub sizes: [usize; 2],
    pub stored: Stored,
    /// Picks the first element of each matrix.
    starts: Strided,
    /// What multiplies each element. Only the right-hand operand may have one.
    pub factor: f32,
}

impl Matrices {
    /// An operand that is a tensor of its own, and is not empty.
    pub fn whole(ty: &TensorType, transposed: bool) -> Matrices {
        let (batch, matrix) = ty.shape().split_at(ty.shape().len() - 2);
        let (sizes, len) =
            (if transposed { [matrix[1], matrix[0]] } else { [matrix[0], matrix[1]] }, matrix[0] * matrix[1]);
        let (shape, strides) = (Shape::from_elem(ty.count() / len, 1), SmallVec::from_elem(len as isize, 1));
        let starts = Strided { shape, strides, offset: 0 };
        Matrices { batch: batch.into(), sizes, stored: Stored::densely(sizes, transposed), starts, factor: 1.0 }
    }

    /// An operand whose elements `pattern` picks, if its rows or its columns are runs at even distances.
    pub fn viewed(ty: &TensorType, transposed: bool, mut pattern: Strided) -> Option<Matrices> {
        let whole = Matrices::whole(ty, transposed);
        let mut take = |size: usize| {
            if size == 1 {
                return Some(1);
            }
            let (axis, stride) = pattern.shape.iter_mut().zip(&mut pattern.strides).rfind(|(size, _)| **size > 1)?;
            let step = usize::try_from(*stride).ok().filter(|_| axis.is_multiple_of(size))?;
            (*axis, *stride) = (*axis / size, stride.saturating_mul(size as isize));
            Some(step)
        };
        let [inner, outer] =
            [take(whole.sizes[usize::from(!transposed)])?, take(whole.sizes[usize::from(transposed)])?];
        let stored = match if transposed { [inner, outer] } else { [outer, inner] } {
            [stride, 1] => Stored { transposed: false, stride },
            [1, stride] => Stored { transposed: true, stride },
            _ => return None,
        };
        Some(Matrices { stored, starts: pattern, ..whole })
    }

    fn transposed(self) -> Matrices {
        let stored = Stored { transposed: !self.stored.transposed, ..self.stored };
        Matrices { sizes: [self.sizes[1], self.sizes[0]], stored, ..self }
    }

    /// Where the matrix for result `index` starts.
    pub fn start(&self, index: usize, batch: &[usize]) -> usize {
        let (mut rest, mut start) = (broadcast_index(index, batch, &self.batch), self.starts.offset);
        for (&size, &stride) in self.starts.shape.iter().zip(&self.starts.strides).rev() {
            (start, rest) = (start.wrapping_add_signed((rest % size) as isize * stride), rest / size);
        }
        start
    }
}

pub(crate) struct Product {
    pub kernel: MatMul,
    pub charge: Charge,
}

impl Product {
    pub fn new(isa: Isa, [a, b]: &[Matrices; 2], output: &TensorType) -> Result<Product> {
        let batch = &output.shape()[..output.shape().len() - 2];
        let count = batch.iter().product();
        // It lists the pairs of matrices, and the panels of columns.
        let charge = Charge::new(count + b.sizes[1] / 2, size_of::<[usize; 2]>())?;
        let pairs = (0..count).map(|index| [a.start(index, batch), b.start(index, batch)]).collect();
        let kernel = MatMul::new(
            isa,
            Sizes { rows: a.sizes[0], depth: a.sizes[1], columns: b.sizes[1] },
            [a.stored, b.stored],
            b.factor,
            pairs,
        );
        Ok(Product { kernel, charge })
    }
}

/// The kernel that multiplies its two inputs.
pub(crate) fn mat_mul(isa: Isa, [a, b]: [Matrices; 2], output: &TensorType) -> Result<Box<dyn Kernel>> {
    // One column would fill one lane of each vector, so it becomes the one row of the transposed product.
    let turn = b.sizes[1] == 1 && b.factor == 1.0 && (b.stored.transposed || b.stored.stride == 1);
    let operands = if turn {
        let row = Stored::densely([1, b.sizes[0]], false);
        let is_vector = a.sizes[0] == 1 && a.stored.stride == 1;
        let a = if is_vector { Matrices { stored: row, ..a } } else { a };
        [Matrices { stored: row, ..b.transposed() }, a.transposed()]
    } else {
        [a, b]
    };
    let (Product { kernel, charge }, left) = (Product::new(isa, &operands, output)?, usize::from(turn));
    Ok(holding(
        charge,
        per_thread(kernel.scratch_bytes(1), move |context, inputs, output| {
            let [a, b] = [inputs[left], inputs[1 - left]].map(cast_slice);
            kernel.run(context.pool, a, b, cast_slice_mut(output), context.scratch);
        }),
    ))
}
