//! Expands sparse weights.
//!
//! A sparse tensor is a tree with one level per axis, and then one per axis that is cut into blocks. A level lists
//! every position, or only those in use. The leaves are the stored elements, in order.

use tensorite_graph::{Array, Error, MAX_RANK, Result, TensorType, ensure, strides_of};

use crate::file::File;
use crate::flatbuffer::{Field, Nested, Table};
use crate::schema::{dimension, int32_vector, sparsity, uint8_vector, uint16_vector};

const DENSE: i8 = 0;

fn inconsistent() -> Error {
    Error::invalid("its sparse layout does not fit its shape and data")
}

struct Level {
    /// The number of positions, and the distance between them in the dense tensor.
    size: usize,
    stride: usize,
    compressed: Option<Compressed>,
}

struct Compressed {
    /// Where each parent's children start.
    starts: Vec<usize>,
    /// The position of each child.
    positions: Vec<usize>,
}

fn index_vector(file: &File, level: Table, kind: Field<u8>, field: Field<Nested>) -> Result<Vec<usize>> {
    let vector = level.table(field)?;
    Ok(match level.get(kind) {
        1 => file.numbers(vector, int32_vector::VALUES)?.into_iter().map(|index| index as usize).collect(),
        2 => file.numbers(vector, uint16_vector::VALUES)?.into_iter().map(usize::from).collect(),
        3 => file.numbers(vector, uint8_vector::VALUES)?.into_iter().map(usize::from).collect(),
        _ => return Err(inconsistent()),
    })
}

fn levels(file: &File, sparsity: Table, shape: &[usize]) -> Result<Vec<Level>> {
    sparsity::LAYOUT.check(sparsity)?;
    let order = file.numbers(sparsity, sparsity::TRAVERSAL_ORDER)?;
    let blocked = file.numbers(sparsity, sparsity::BLOCK_MAP)?;
    let tables = file.tables(sparsity, sparsity::DIM_METADATA)?;
    let count = shape.len() + blocked.len();
    let is_permutation = || (0..count as u32).all(|axis| order.contains(&axis));
    ensure!(
        count <= 2 * MAX_RANK && order.len() == count && tables.len() == count && is_permutation(),
        "{}",
        inconsistent()
    );

    let mut axes: Vec<_> = shape.iter().zip(strides_of(shape)).map(|(&size, stride)| (size, stride as usize)).collect();
    for &axis in &blocked {
        let level = order.iter().position(|&other| other as usize == axes.len()).ok_or_else(inconsistent)?;
        let block = tables[level].get(dimension::DENSE_SIZE) as usize;
        let fits = |(size, _): &&mut (usize, usize)| (1..=*size).contains(&block) && size.is_multiple_of(block);
        let outer = axes.get_mut(axis as usize).filter(fits).ok_or_else(inconsistent)?;
        let inner = (block, outer.1);
        *outer = (outer.0 / block, outer.1 * block);
        axes.push(inner);
    }
    let level = |(&axis, table): (&u32, Table)| {
        let (size, stride) = axes[axis as usize];
        dimension::LAYOUT.check(table)?;
        if table.get(dimension::FORMAT) == DENSE {
            return Ok(Level { size, stride, compressed: None });
        }
        let starts = index_vector(file, table, dimension::ARRAY_SEGMENTS_TYPE, dimension::ARRAY_SEGMENTS)?;
        let positions = index_vector(file, table, dimension::ARRAY_INDICES_TYPE, dimension::ARRAY_INDICES)?;
        Ok(Level { size, stride, compressed: Some(Compressed { starts, positions }) })
    };
    order.iter().zip(tables).map(level).collect()
}

/// Copies the leaves under one node, whose part of the tensor starts at element `offset`.
fn expand(levels: &[Level], node: usize, offset: usize, width: usize, stored: &[u8], dense: &mut [u8]) -> Option<()> {
    let Some((level, deeper)) = levels.split_first() else {
        dense
            .get_mut(offset * width..)?
            .get_mut(..width)?
            .copy_from_slice(stored.get(node.checked_mul(width)?..)?.get(..width)?);
        return Some(());
    };
    let mut descend = |child, position| expand(deeper, child, offset + position * level.stride, width, stored, dense);
    match &level.compressed {
        None => (0..level.size)
            .try_for_each(|position| descend(node.checked_mul(level.size)?.checked_add(position)?, position)),
        Some(Compressed { starts, positions }) => {
            // Starts that go back would make nodes share children, and the walk endless.
            let (first, last) = (*starts.get(node)?, *starts.get(node + 1)?);
            let mut children = positions.get(first..last)?.iter().zip(first..);
            children.try_for_each(|(&position, child)| (position < level.size).then(|| descend(child, position))?)
        }
    }
}

pub fn densify(file: &File, sparsity: Table, stored: &[u8], ty: TensorType) -> Result<Array> {
    let width = ty.dtype().size().ok_or_else(|| Error::unsupported(format_args!("{} cannot be sparse", ty.dtype())))?;
    file.spend(stored.len())?;
    let levels = levels(file, sparsity, ty.shape())?;
    let mut dense = Array::zeros(ty)?;
    if dense.ty().count() > 0 {
        expand(&levels, 0, 0, width, stored, dense.bytes_mut()?).ok_or_else(inconsistent)?;
    }
    Ok(dense)
}
