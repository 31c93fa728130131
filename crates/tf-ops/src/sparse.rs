//! Sparse tensors, sets and histograms.

use std::collections::HashSet;

use tensorite_buffer::afford;
use tensorite_graph::compose::{dims_of, element_keys, resolve_shape};
use tensorite_graph::{Builder, Reduce, Result, Value, bail, element_count, ensure};

use crate::Operand::{Any, Index, Same};
use crate::{Definition, OpCall, one, op};

pub const OPS: &[Definition] = &[
    op("SparseToDense", &[Index], |c| {
        let values = c.input(2)?;
        one(c.b.sparse_to_dense(c.input(0)?, values, &c.b.cast(c.input(3)?, values.dtype())?, &c.sizes(1)?))
    }),
    op("SparseFillEmptyRows", &[Index], fill_empty_rows),
    op("SparseReshape", &[], reshape),
    op("SparseSegmentSum", &[Any, Index, Index], |c| reduce_segments(c, Reduce::Sum)),
    op("SparseSegmentMean", &[Any, Index, Index], |c| reduce_segments(c, Reduce::Mean)),
    op("Bincount", &[], |c| one(bincount(c.b, &c.b.flatten(c.input(0)?)?, c.input(2)?, c.size(1)?, false))),
    op("DenseBincount", &[], |c| {
        one(bincount(c.b, c.input(0)?, c.input(2)?, c.size(1)?, c.attrs.flag("binary_output")))
    }),
    op("Unique", &[], |c| unique(c, 0)),
    op("UniqueV2", &[], |c| unique(c, c.ints(1)?.first().copied().unwrap_or(0))),
    op("ListDiff", &[Same, Same], |c| {
        let (x, y) = (c.input(0)?, c.input(1)?);
        let excluded: HashSet<_> = element_keys(y.array()?)?.into_iter().collect();
        let keys = element_keys(x.array()?)?;
        let kept: Vec<usize> = (0..keys.len()).filter(|&index| !excluded.contains(keys[index])).collect();
        let kept = c.counts(kept.iter().copied(), &[kept.len()])?;
        Ok(vec![c.b.gather(&c.b.flatten(x)?, &kept, 0, 0)?, kept])
    }),
    op("LowerBound", &[], |c| search(c, |entry, value| entry < value)),
    op("UpperBound", &[], |c| search(c, |entry, value| entry <= value)),
];

/// Sums `weights`, or ones if it is empty, by the values in each row of `x`. Values from `size` up are left out.
pub fn bincount(b: &dyn Builder, x: &Value, weights: &Value, size: usize, binary: bool) -> Result<Value> {
    let (leading, columns) = match x.shape() {
        [leading @ .., columns] if leading.len() < 2 => (leading, *columns),
        _ => bail!("expected a vector or a matrix to count in, but got {}", x.ty()),
    };
    let shape = [leading, &[size]].concat();
    let bins = element_count(&shape)?;
    let mut ids = x.to_vec::<i64>()?;
    for (at, id) in ids.iter_mut().enumerate() {
        ensure!(*id >= 0, "cannot count the negative value {id}");
        *id = if *id < size as i64 { (at / columns * size) as i64 + *id } else { -1 };
    }
    let weights =
        if binary || weights.count() == 0 { b.full(1.0, weights.dtype(), &[x.count()])? } else { b.flatten(weights)? };
    let sums = b.segment_reduce(Reduce::Sum, &weights, &b.constant(ids, &[x.count()])?, bins)?;
    b.with_shape(&if binary { b.clamp(&sums, 0.0, 1.0)? } else { sums }, &shape)
}

fn unique(c: &OpCall, axis: i64) -> Result<Vec<Value>> {
    let (values, positions) = c.b.unique(c.input(0)?, axis)?;
    Ok(vec![values, c.positions(&positions)?])
}

/// For each value, the number of entries in its row of the sorted operand that come `before` it.
fn search(c: &OpCall, before: fn(f64, f64) -> bool) -> Result<Vec<Value>> {
    let (sorted, values) = (c.input(0)?, c.input(1)?);
    let (width, each) = match (sorted.shape(), values.shape()) {
        ([rows @ .., width], [same @ .., each]) if rows == same => (*width, *each),
        _ => bail!("{} and {} do not have the same rows", sorted.ty(), values.ty()),
    };
    let entries = sorted.to_vec::<f64>()?;
    let find = |(at, value): (usize, f64)| {
        entries[at / each * width..][..width].partition_point(|&entry| before(entry, value))
    };
    one(c.counts(values.to_vec::<f64>()?.into_iter().enumerate().map(find), values.shape()))
}

fn reduce_segments(c: &OpCall, kind: Reduce) -> Result<Vec<Value>> {
    let ids = c.sizes(2)?;
    ensure!(ids.is_sorted(), "the segment ids are not in order");
    let rows = c.b.gather(c.input(0)?, c.input(1)?, 0, 0)?;
    one(c.b.sorted_segment_reduce(kind, &rows, c.input(2)?))
}

fn reshape(c: &OpCall) -> Result<Vec<Value>> {
    let ([count, rank], from) = (dims_of(c.input(0)?, "the indices")?, c.sizes(1)?);
    ensure!(rank == from.len() && rank > 0, "indices of rank {rank} do not suit shape {from:?}");
    element_count(&from)?;
    let to = resolve_shape(&from, &c.ints(2)?)?;
    afford(count, 3 * size_of_val(&to[..]))?;
    let mut moved = Vec::new();
    for index in c.sizes(0)?.chunks(rank) {
        ensure!(index.iter().zip(&from).all(|(at, size)| at < size), "index {index:?} is outside shape {from:?}");
        let mut flat = index.iter().zip(&from).fold(0, |flat, (at, size)| flat * size + at);
        let start = moved.len();
        for size in to.iter().rev() {
            moved.push(flat % size);
            flat /= size;
        }
        moved[start..].reverse();
    }
    Ok(vec![c.counts(moved, &[count, to.len()])?, c.counts(to.iter().copied(), &[to.len()])?])
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    row: usize,
    /// Its place among the given values; one past them for the default.
    source: usize,
}

fn fill_empty_rows(c: &OpCall) -> Result<Vec<Value>> {
    let ([count, rank], values) = (dims_of(c.input(0)?, "the indices")?, c.input(1)?);
    let (indices, shape) = (c.sizes(0)?, c.sizes(2)?);
    let suits = rank == shape.len() && rank > 0 && values.shape() == [count];
    ensure!(suits, "indices [{count}, {rank}] and values {} do not suit shape {shape:?}", values.ty());
    afford(shape[0].saturating_add(count), 4 * size_of::<Entry>())?;
    let mut entries: Vec<_> =
        indices.iter().step_by(rank).zip(0..).map(|(&row, source)| Entry { row, source }).collect();
    let mut empty = vec![true; shape[0]];
    for &Entry { row, .. } in &entries {
        ensure!(row < shape[0], "row {row} is outside shape {shape:?}");
        empty[row] = false;
    }
    entries.extend((0..shape[0]).filter(|&row| empty[row]).map(|row| Entry { row, source: count }));
    entries.sort_unstable();
    let mut new_places = vec![0; count + 1];
    entries.iter().enumerate().for_each(|(place, entry)| new_places[entry.source] = place);

    let sources = c.counts(entries.iter().map(|entry| entry.source), &[entries.len()])?;
    let choose = |given: &Value, default: &Value| c.b.gather(&c.b.concat(&[given, default], 0)?, &sources, 0, 0);
    let columns = choose(
        &c.b.narrow(&c.positions(c.input(0)?)?, 1, 1, rank - 1)?,
        &c.b.zeros(c.attrs.index_type(), &[1, rank - 1])?,
    )?;
    Ok(vec![
        c.b.concat(&[c.counts(entries.iter().map(|entry| entry.row), &[entries.len(), 1])?, columns], 1)?,
        choose(values, &c.b.with_shape(&c.b.cast(c.input(3)?, values.dtype())?, &[1])?)?,
        c.b.constant(empty, &shape[..1])?,
        c.counts(new_places.into_iter().take(count), &[count])?,
    ])
}
