//! Ops that move elements to positions known in advance.

use smallvec::SmallVec;
use tensorite_graph::{Strided, TensorType};
use tensorite_kernels::copy::{self, Walk};

use super::{in_parts, moving, width};
use crate::Kernel;

/// Output that is written in several passes is cut into blocks of this size, which stay in the first-level cache.
const BLOCK_BYTES: usize = 8192;

pub(super) fn strided(pattern: &Strided, width: usize) -> Box<dyn Kernel> {
    let walk = Walk::new(&pattern.shape, &pattern.strides, pattern.offset, width);
    let granule = walk.granule();
    in_parts(moving(granule), move |inputs, first, output, _| {
        walk.read(inputs[0], first * granule, output);
        Ok(())
    })
}

pub(super) fn concat(axis: usize, inputs: &[&TensorType], output: &TensorType) -> Box<dyn Kernel> {
    let row_bytes_of = |ty: &TensorType| ty.shape()[axis..].iter().product::<usize>() * width(ty.dtype());
    let runs: SmallVec<[usize; 4]> = inputs.iter().map(|ty| row_bytes_of(ty)).collect();
    let row_bytes = row_bytes_of(output);
    let block_rows = BLOCK_BYTES.div_ceil(row_bytes);
    in_parts(moving(row_bytes), move |inputs, mut first, output, _| {
        for block in output.chunks_mut(block_rows * row_bytes) {
            let (rows, mut column) = (block.len() / row_bytes, 0);
            for (input, &run) in inputs.iter().zip(&runs) {
                copy::spread_rows(&input[first * run..][..rows * run], run, &mut block[column..], row_bytes);
                column += run;
            }
            first += rows;
        }
        Ok(())
    })
}

/// An axis of a padded tensor.
#[derive(Clone, Copy)]
struct Padded {
    before: usize,
    size: usize,
    total: usize,
}

impl Padded {
    const ONE: Padded = Padded { before: 0, size: 1, total: 1 };

    fn times(self, factor: usize) -> Padded {
        Padded { before: self.before * factor, size: self.size * factor, total: self.total * factor }
    }

    /// The operand's index at an index of the result.
    fn inside(self, index: usize) -> Option<usize> {
        index.checked_sub(self.before).filter(|&index| index < self.size)
    }
}

pub(super) fn pad(amounts: &[[usize; 2]], input: &TensorType, output: &TensorType) -> Box<dyn Kernel> {
    // An axis with no padding merges into the one before it. The last that is left is a row, measured in bytes.
    let (mut axes, mut row) = (SmallVec::<[Padded; 4]>::new(), Padded::ONE);
    for ((&[before, _], &size), &total) in amounts.iter().zip(input.shape()).zip(output.shape()) {
        if size == total {
            row = row.times(size);
        } else {
            axes.push(std::mem::replace(&mut row, Padded { before, size, total }));
        }
    }
    let (row, down) = (row.times(width(input.dtype())), axes.pop().unwrap_or(Padded::ONE));
    let block_rows = BLOCK_BYTES.div_ceil(row.total);
    in_parts(moving(row.total), move |inputs, mut next, mut output, _| {
        while !output.is_empty() {
            // The next block's rows are all padding, or consecutive rows of the operand.
            let (mut rest, index) = (next / down.total, next % down.total);
            let edge = [down.before, down.before + down.size].into_iter().find(|&edge| edge > index);
            let rows = (edge.unwrap_or(down.total) - index).min(block_rows).min(output.len() / row.total);
            let (mut source, mut stride) = (down.inside(index), down.size);
            for axis in axes.iter().rev() {
                source = source.zip(axis.inside(rest % axis.total)).map(|(source, index)| source + index * stride);
                (rest, stride) = (rest / axis.total, stride * axis.size);
            }
            let block;
            (block, output) = output.split_at_mut(rows * row.total);
            if source.is_none() || row.total < 512 {
                copy::fill(block, inputs[1]);
            } else {
                for line in block.chunks_exact_mut(row.total) {
                    copy::fill(&mut line[..row.before], inputs[1]);
                    copy::fill(&mut line[row.before + row.size..], inputs[1]);
                }
            }
            if let Some(source) = source {
                let lines = &inputs[0][source * row.size..][..rows * row.size];
                copy::spread_rows(lines, row.size, &mut block[row.before..], row.total);
            }
            next += rows;
        }
        Ok(())
    })
}
