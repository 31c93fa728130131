//! Ops that address elements by the values of another tensor.

use std::collections::HashMap;

use tensorite_buffer::{CastMode, DType, afford};

use super::arguments::{axis_of, joined};
use super::table::KEY_BYTES;
use crate::{Binary, Builder, Op, Reduce, Result, Shape, Value, ensure};

impl dyn Builder + '_ {
    /// Any integers as a type that core ops take as indices.
    fn indices(&self, indices: &Value) -> Result<Value> {
        ensure!(indices.dtype().is_integer(), "indices must be integers, but are {}", indices.dtype());
        let dtype = if indices.dtype() == DType::I32 { DType::I32 } else { DType::I64 };
        self.cast_with(indices, dtype, CastMode::Saturate)
    }

    /// The parts of `x` at `indices` along `axis`. The first `batch_dims` axes of both are matched up.
    pub fn gather(&self, x: &Value, indices: &Value, axis: i64, batch_dims: i64) -> Result<Value> {
        let axis = axis_of(axis, x.rank())?;
        let leading = if batch_dims < 0 { batch_dims + indices.rank() as i64 } else { batch_dims };
        let valid = (0..=axis.min(indices.rank()) as i64).contains(&leading);
        ensure!(valid, "{batch_dims} batch axes do not suit axis {axis} and indices of shape {:?}", indices.shape());
        self.emit(Op::Gather { axis, batch_dims: leading as usize }, &[x, &self.indices(indices)?])
    }

    /// The parts of `x` whose leading coordinates lie along the last axis of `indices`.
    pub fn gather_nd(&self, x: &Value, indices: &Value) -> Result<Value> {
        self.emit(Op::GatherNd, &[x, &self.indices(indices)?])
    }

    /// `x` with the parts that [`gather_nd`](Self::gather_nd) would read replaced by `updates`, or combined with them.
    pub fn scatter_into(&self, x: &Value, indices: &Value, updates: &Value, combine: Option<Reduce>) -> Result<Value> {
        self.emit(Op::ScatterNd(combine), &[x, &self.indices(indices)?, updates])
    }

    /// TensorFlow's `scatter_nd`: adds `updates` into zeros of `shape`.
    pub fn scatter_nd(&self, indices: &Value, updates: &Value, shape: &[usize]) -> Result<Value> {
        let combine = if updates.dtype() == DType::Bool { Reduce::Max } else { Reduce::Sum };
        self.scatter_into(&self.zeros(updates.dtype(), shape)?, indices, updates, Some(combine))
    }

    /// `default` everywhere in `shape` but at `indices`, which get `values`: one each, or one for all.
    pub fn sparse_to_dense(&self, indices: &Value, values: &Value, default: &Value, shape: &[usize]) -> Result<Value> {
        let indices =
            if indices.rank() < 2 { self.with_shape(indices, &[indices.count(), 1])? } else { indices.clone() };
        let values = self.broadcast_to(values, &indices.shape()[..1])?;
        self.scatter_into(&self.fill(default, shape)?, &indices, &values, None)
    }

    /// `on` where the position along a new `axis` of size `depth` equals the index, and `off` elsewhere.
    pub fn one_hot(&self, indices: &Value, depth: usize, on: &Value, off: &Value, axis: i64) -> Result<Value> {
        let indices = self.expand_dims(&self.indices(indices)?, axis)?;
        let mut shape = Shape::from_elem(1, indices.rank());
        shape[axis_of(axis, indices.rank())?] = depth;
        let positions = self.with_shape(&self.iota(depth, indices.dtype())?, &shape)?;
        self.select(&self.equal(&indices, &positions)?, &self.as_scalar(on)?, &self.as_scalar(off)?)
    }

    /// Combines the parts of `x` that share an id into `count` segments. `ids` has the leading axes of `x`.
    ///
    /// Negative ids are left out. An empty segment is 0 for a sum or mean, 1 for a product, and otherwise the
    /// lowest or highest finite value, as in TensorFlow.
    pub fn segment_reduce(&self, kind: Reduce, x: &Value, ids: &Value, count: usize) -> Result<Value> {
        let Some(part) = x.shape().strip_prefix(ids.shape()) else {
            crate::bail!("segment ids of shape {:?} do not suit shape {:?}", ids.shape(), x.shape());
        };
        if kind == Reduce::Mean {
            let sizes = self.segment_reduce(Reduce::Sum, &self.full(1.0, DType::I64, ids.shape())?, ids, count)?;
            let sizes = self.cast(&self.clamp(&sizes, 1.0, f64::INFINITY)?, x.dtype())?;
            let sizes = self.with_shape(&sizes, &joined(&[&[count], &vec![1; part.len()]]))?;
            return self.div(&self.segment_reduce(Reduce::Sum, x, ids, count)?, &sizes);
        }
        let largest = match x.dtype() {
            DType::F16 => Some(65504.0),
            DType::F32 => Some(f64::from(f32::MAX)),
            DType::F64 => Some(f64::MAX),
            _ => None,
        };
        let initial = match (kind, largest) {
            (Reduce::Max, Some(largest)) => self.scalar(-largest, x.dtype())?,
            (Reduce::Min, Some(largest)) => self.scalar(largest, x.dtype())?,
            _ => self.identity(kind, x.dtype())?,
        };
        let segments = self.fill(&initial, &joined(&[&[count], part]))?;
        if count == 0 {
            return Ok(segments);
        }
        // Parts with a negative id join segment 0 as values that change nothing.
        let ids = self.indices(ids)?;
        let dropped = self.binary_scalar(Binary::Less, &ids, 0.0)?;
        let dropped = self.with_shape(&dropped, &joined(&[ids.shape(), &vec![1; part.len()]]))?;
        let updates = self.select(&dropped, &self.identity(kind, x.dtype())?, x)?;
        self.scatter_into(&segments, &self.expand_dims(&self.relu(&ids)?, -1)?, &updates, Some(kind))
    }

    /// The `i64` coordinates of the elements that are not zero, as `[count, rank]`. Needs the data of `x`.
    pub fn nonzero(&self, x: &Value) -> Result<Value> {
        let flags = self.cast(x, DType::Bool)?;
        let (flags, rank) = (flags.array()?.bytes(), x.rank());
        let count = flags.iter().filter(|&&flag| flag != 0).count();
        let Some((&columns, outer)) = x.shape().split_last().filter(|_| count > 0) else {
            return self.zeros(DType::I64, &[count, rank]);
        };
        afford(count + 1, rank * size_of::<i64>())?;
        // Every place is written, and only one that is set is kept, so no branch follows the data.
        let (mut places, mut row, mut end) = (vec![0i64; (count + 1) * rank], vec![0i64; outer.len()], 0);
        for flags in flags.chunks(columns) {
            let start = end;
            for (column, &flag) in (0..).zip(flags) {
                places[end + outer.len()] = column;
                end += if flag != 0 { rank } else { 0 };
            }
            for (axis, &at) in row.iter().enumerate() {
                places[start..end].iter_mut().skip(axis).step_by(rank).for_each(|place| *place = at);
            }
            for (at, &size) in row.iter_mut().zip(outer).rev() {
                *at = if *at + 1 == size as i64 { 0 } else { *at + 1 };
                if *at != 0 {
                    break;
                }
            }
        }
        places.truncate(end);
        self.constant(places, &[count, rank])
    }

    /// The distinct parts of `x` along `axis` in order of first appearance, and for each part of `x` its `i64`
    /// position among them. Needs the data of `x`. Zeros of both signs are one value, and so are all NaNs.
    pub fn unique(&self, x: &Value, axis: i64) -> Result<(Value, Value)> {
        let mut rows = self.move_axis(x, axis, 0)?;
        if x.dtype().is_float() {
            let wide = self.add_scalar(&self.cast(&rows, DType::F64)?, 0.0)?;
            rows = self.select(&self.equal(&wide, &wide)?, &wide, &self.scalar(f64::NAN, DType::F64)?)?;
        }
        let (count, array) = (rows.shape()[0], rows.array()?);
        if x.count() == 0 {
            return Ok((self.narrow(x, axis, 0, count.min(1))?, self.zeros(DType::I64, &[count])?));
        }
        afford(count, KEY_BYTES)?;
        let (first, positions) = if x.dtype() == DType::String {
            let strings = super::element_keys(array)?;
            first_appearances(strings.chunks(x.count() / count))
        } else {
            ensure!(rows.dtype().bits() >= 8, "cannot find the distinct values of type {}", x.dtype());
            match array.bytes().len() / count {
                4 => first_appearances(array.bytes().as_chunks().0.iter().map(|&key| u32::from_ne_bytes(key))),
                len => first_appearances(array.bytes().chunks(len)),
            }
        };
        let distinct = [first.len()];
        Ok((self.gather(x, &self.constant(first, &distinct)?, axis, 0)?, self.constant(positions, &[count])?))
    }

    /// As `segment_reduce`, with as many segments as `ids` name. Needs the data of `ids`.
    pub fn sorted_segment_reduce(&self, kind: Reduce, x: &Value, ids: &Value) -> Result<Value> {
        let count = super::sizes_of(&ids.to_vec()?)?.into_iter().max().map_or(0, |last| last + 1);
        self.segment_reduce(kind, x, ids, count)
    }

    /// Reverses the first `lengths[i]` steps of each sequence `i`. `time` and `batch` are their axes.
    pub fn reverse_sequence(&self, x: &Value, lengths: &Value, time: i64, batch: i64) -> Result<Value> {
        let (time, batch) = (axis_of(time, x.rank())?, axis_of(batch, x.rank())?);
        crate::ensure!(time != batch, "axis {time} cannot hold both the steps and the batch");
        let order: Vec<usize> =
            [batch, time].into_iter().chain((0..x.rank()).filter(|&axis| axis != batch && axis != time)).collect();
        let steps = self.iota(x.shape()[time], DType::I64)?;
        let last = self.add_scalar(&self.expand_dims(&self.cast(lengths, DType::I64)?, -1)?, -1.0)?;
        let sources = self.select(&self.less_equal(&steps, &last)?, &self.sub(&last, &steps)?, &steps)?;
        let sequences = self.transpose(x, &order.iter().map(|&axis| axis as i64).collect::<Vec<_>>())?;
        self.place_axes(&self.gather(&sequences, &sources, 1, 1)?, &order)
    }
}

/// Where each distinct key first appears, and which of those each key is.
fn first_appearances<K: Eq + std::hash::Hash>(keys: impl Iterator<Item = K>) -> (Vec<i64>, Vec<i64>) {
    let (mut numbers, mut first) = (HashMap::new(), Vec::new());
    let positions = keys.zip(0..).map(|(key, at)| {
        *numbers.entry(key).or_insert_with(|| {
            first.push(at);
            first.len() as i64 - 1
        })
    });
    let positions = positions.collect();
    (first, positions)
}
