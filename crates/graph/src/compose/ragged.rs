//! Ragged tensors: flat values, and for each ragged axis how they divide into rows. All need their operands' data.

use super::arguments::{joined, plus, size_of, sizes_of};
use crate::{Builder, Error, ErrorKind, Result, Shape, Value, bail, element_count, ensure};

/// The most rows or values that an op here makes.
const MOST: usize = 1 << 27;

/// How the items of one ragged axis divide into rows.
#[derive(Clone, Copy, Debug)]
pub enum Partition<'a> {
    /// Where each row starts, and where the last one ends.
    Splits(&'a Value),
    /// The row of each item, ascending.
    RowIds(&'a Value),
}

fn within_limit(count: usize) -> Result<usize> {
    if count > MOST {
        return Err(Error::new(ErrorKind::Limit, format_args!("{count} ragged values are past the limit of {MOST}")));
    }
    Ok(count)
}

/// Splits that ascend and stay within `items`.
fn splits_of(splits: &Value, items: usize) -> Result<Shape> {
    ensure!(splits.rank() == 1 && splits.count() > 0, "ragged splits must be a vector and not empty: {}", splits.ty());
    let splits = sizes_of(&splits.to_vec()?)?;
    ensure!(splits.is_sorted(), "ragged splits must be in ascending order");
    ensure!(splits[splits.len() - 1] <= items, "ragged splits must not point past the {items} values");
    Ok(splits)
}

impl Partition<'_> {
    /// The row of each item and its place there. `rows` is how many rows there are.
    fn places(self, rows: usize) -> Result<Vec<(usize, usize)>> {
        let ids: Shape = match self {
            Partition::RowIds(ids) => sizes_of(&ids.to_vec()?)?,
            Partition::Splits(splits) => {
                let splits = splits_of(splits, MOST)?;
                ensure!(splits[0] == 0, "ragged splits must start at 0");
                splits.windows(2).enumerate().flat_map(|(row, ends)| (ends[0]..ends[1]).map(move |_| row)).collect()
            }
        };
        ensure!(ids.is_sorted() && ids.last().is_none_or(|&last| last < rows), "row ids must ascend below {rows}");
        Ok(ids.chunk_by(|a, b| a == b).flat_map(|row| row.iter().copied().zip(0..)).collect())
    }
}

impl dyn Builder + '_ {
    fn offsets(&self, offsets: impl IntoIterator<Item = usize>) -> Result<Value> {
        let offsets = offsets.into_iter().map(|offset| Ok(within_limit(offset)? as i32)).collect::<Result<Vec<_>>>()?;
        let shape = [offsets.len()];
        self.constant(offsets, &shape)
    }

    /// The rows at `indices`: the `i32` splits of each ragged axis of the result, and then its values.
    pub fn ragged_gather(&self, nested_splits: &[Value], values: &Value, indices: &Value) -> Result<Vec<Value>> {
        ensure!(!nested_splits.is_empty() && values.rank() > 0, "a ragged tensor needs splits and an axis of values");
        let mut results = Vec::new();
        for axis in 1..indices.rank() {
            let rows = within_limit(element_count(&indices.shape()[..axis])?)?;
            results.push(self.offsets((0..=rows).map(|row| row * indices.shape()[axis]))?);
        }
        let mut picked = sizes_of(&indices.to_vec()?)?.into_vec();
        for (level, splits) in nested_splits.iter().enumerate() {
            let items = nested_splits.get(level + 1).map_or(values.shape()[0], |next| next.count().saturating_sub(1));
            let splits = splits_of(splits, items)?;
            let (mut ends, mut inner) = (vec![0], Vec::new());
            for row in picked {
                ensure!(row + 1 < splits.len(), "index {row} is not in [0, {})", splits.len() - 1);
                ends.push(within_limit(inner.len() + splits[row + 1] - splits[row])?);
                inner.extend(splits[row]..splits[row + 1]);
            }
            // A scalar index drops the outermost axis.
            if level > 0 || indices.rank() > 0 {
                results.push(self.offsets(ends)?);
            }
            picked = inner;
        }
        results.push(self.gather(values, &self.offsets(picked)?, 0, 0)?);
        Ok(results)
    }

    /// One row for each start, limit and step, which are vectors or scalars: the `i32` splits, and the values.
    pub fn ragged_range(&self, starts: &Value, limits: &Value, steps: &Value) -> Result<[Value; 2]> {
        let operands = [starts, limits, steps];
        let rows = operands.iter().find(|operand| operand.rank() > 0).map_or(1, |operand| operand.count());
        let [first, last, step] = operands.map(|operand| {
            let suits = operand.rank() == 0 || operand.shape() == [rows];
            ensure!(suits, "starts, limits and steps must be scalars or vectors of one length, not {}", operand.ty());
            self.broadcast_to(operand, &[rows])?.to_vec::<f64>()
        });
        let (mut ends, mut values) = (vec![0], Vec::new());
        for ((start, limit), step) in first?.into_iter().zip(last?).zip(step?) {
            ensure!(step != 0.0, "a range cannot have a step of 0");
            let count = ((limit - start) / step).ceil() as usize;
            ends.push(within_limit(plus(values.len(), count)?)?);
            values.extend((0..count).map(|index| start + index as f64 * step));
        }
        let shape = [values.len()];
        Ok([self.offsets(ends)?, self.cast(&self.constant(values, &shape)?, starts.dtype())?])
    }

    /// Pads a ragged tensor of `rows` rows with `default`, or cuts it, to `shape`. A size of -1 there is whatever
    /// fits, and so is every size if `shape` is empty.
    pub fn ragged_to_dense(
        &self,
        rows: usize,
        partitions: &[Partition],
        values: &Value,
        default: &Value,
        shape: &[i64],
    ) -> Result<Value> {
        let Some((&count, element)) = values.shape().split_first() else { bail!("ragged values cannot be a scalar") };
        let ragged = partitions.len() + 1;
        let same_element = |given: &[i64]| given.iter().zip(element).all(|(&a, &b)| a < 0 || a as usize == b);
        let suits = shape.is_empty() || (shape.len() == ragged + element.len() && same_element(&shape[ragged..]));
        ensure!(suits, "shape {shape:?} and ragged values {} are incompatible", values.ty());
        let size = |axis: usize, fitting: usize| match shape.get(axis) {
            None | Some(-1) => Ok(fitting),
            Some(&size) => size_of(size),
        };

        // Each item's flat position among the axes so far, or `None` if it is cut.
        let mut sizes = Shape::from_slice(&[size(0, within_limit(rows)?)?]);
        let mut positions: Vec<_> = (0..rows).map(|row| (row < sizes[0]).then_some(row)).collect();
        for partition in partitions {
            let places = partition.places(positions.len())?;
            let width = size(sizes.len(), places.iter().map(|place| place.1 + 1).max().unwrap_or(0))?;
            sizes.push(width);
            element_count(&sizes)?;
            let place =
                |(row, column): (usize, usize)| Some(positions[row].filter(|_| column < width)? * width + column);
            positions = places.into_iter().map(place).collect();
        }
        ensure!(positions.len() <= count, "the partitions need {} values, but there are {count}", positions.len());

        // Item `count` is the default.
        let mut sources = vec![count as i64; within_limit(element_count(&sizes)?)?];
        for (source, position) in (0..).zip(positions).filter_map(|(source, position)| Some((source, position?))) {
            sources[position] = source;
        }
        let default = self.broadcast_to(default, element).map_err(|_| {
            Error::invalid(format_args!("the default {} and values {} are incompatible", default.ty(), values.ty()))
        })?;
        let items = self.concat(&[values, &self.with_shape(&default, &joined(&[&[1], element]))?], 0)?;
        self.gather(&items, &self.constant(sources, &sizes)?, 0, 0)
    }
}
