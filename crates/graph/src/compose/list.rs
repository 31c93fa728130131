//! Tensor lists. A list never changes: each update gives a new one that shares most of the old.

use std::sync::Arc;

use tensorite_buffer::{Charge, DType, afford};

use super::slice::PART_BYTES;
use crate::{Array, Builder, Error, ErrorKind, MAX_RANK, Op, Result, Shape, TensorType, Value, bail, ensure};

/// The most items that a list may have.
const MAX_LEN: usize = 1 << 24;
/// Items are shared in runs of this many, so that a loop's update copies little.
const RUN: usize = 64;

type Run = Arc<Vec<Option<Arc<(Array, Charge)>>>>;

/// What is known of the shape of a list's items: perhaps not the rank, perhaps not every size.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ItemShape(pub Option<Vec<Option<usize>>>);

impl ItemShape {
    /// Reads TensorFlow's encoding: a scalar for an open rank, and -1 for an open size.
    pub fn read(shape: &Value) -> Result<ItemShape> {
        if shape.rank() == 0 {
            return Ok(ItemShape(None));
        }
        ensure!(shape.count() <= MAX_RANK, "the items of a list cannot have {} axes", shape.count());
        Ok(ItemShape(Some(shape.to_vec::<i64>()?.into_iter().map(|size| usize::try_from(size).ok()).collect())))
    }

    fn exactly(shape: &[usize]) -> ItemShape {
        ItemShape(Some(shape.iter().copied().map(Some).collect()))
    }

    /// All that two descriptions say together.
    pub fn merge(&self, other: &ItemShape) -> Result<ItemShape> {
        let (Some(a), Some(b)) = (&self.0, &other.0) else { return Ok(ItemShape(self.0.clone().or(other.0.clone()))) };
        let agree = a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.is_none() || b.is_none() || a == b);
        ensure!(agree, "shapes {:?} and {:?} do not match", self.encode(), other.encode());
        Ok(ItemShape(Some(a.iter().zip(b).map(|(a, b)| a.or(*b)).collect())))
    }

    /// The sizes, with -1 for those left open; just -1 if the rank is.
    pub fn encode(&self) -> Vec<i64> {
        let size = |size: &Option<usize>| size.map_or(-1, |size| size as i64);
        self.0.as_ref().map_or(vec![-1], |sizes| sizes.iter().map(size).collect())
    }

    fn complete(&self) -> Option<Shape> {
        self.0.as_ref()?.iter().copied().collect()
    }
}

/// Tensors of one element type. An item that was never set reads as zeros.
#[derive(Clone, Debug)]
pub struct List {
    dtype: DType,
    item_shape: ItemShape,
    len: usize,
    runs: Vec<Run>,
    /// For what an update copies.
    charge: Option<Arc<Charge>>,
}

impl From<List> for Value {
    fn from(list: List) -> Value {
        Value::Object(Arc::new(list))
    }
}

impl List {
    /// A list of `len` items that are not set.
    pub fn new(dtype: DType, item_shape: ItemShape, len: usize) -> Result<List> {
        ensure!(item_shape.0.as_ref().is_none_or(|sizes| sizes.len() <= MAX_RANK), "the items have too many axes");
        List { dtype, item_shape, len: 0, runs: Vec::new(), charge: None }.resize(len)
    }

    /// The list that `value` holds. Clone it to update it.
    pub fn of(value: &Value) -> Result<&List> {
        value.object("a tensor list")
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// What the list was told about its items' shape.
    pub fn item_shape(&self) -> &ItemShape {
        &self.item_shape
    }

    /// Drops items from the end, or adds some that are not set.
    pub fn resize(mut self, len: usize) -> Result<List> {
        if len > MAX_LEN {
            return Err(Error::new(
                ErrorKind::Limit,
                format_args!("a list of {len} tensors is past the limit of {MAX_LEN}"),
            ));
        }
        if len < self.len {
            self.runs.truncate(len.div_ceil(RUN));
            if let Some(last) = self.runs.get_mut(len / RUN) {
                Arc::make_mut(last).truncate(len % RUN);
            }
        }
        self.len = len;
        self.charged()
    }

    fn charged(mut self) -> Result<List> {
        self.charge = Some(Arc::new(Charge::new(self.runs.capacity() + RUN, size_of::<Run>())?));
        Ok(self)
    }

    /// Replaces an item, growing the list if it ends before `index`.
    pub fn set(mut self, index: usize, item: &Value) -> Result<List> {
        let item = item.array()?;
        ensure!(item.dtype() == self.dtype, "a list of {} cannot hold {}", self.dtype, item.ty());
        self.item_shape.merge(&ItemShape::exactly(item.shape()))?;
        if index >= self.len {
            self = self.resize(index.saturating_add(1))?;
        }
        if self.runs.len() <= index / RUN {
            afford(index / RUN, 2 * size_of::<Run>())?;
            self.runs.resize(index / RUN + 1, Run::default());
        }
        let run = Arc::make_mut(&mut self.runs[index / RUN]);
        run.resize(run.len().max(index % RUN + 1), None);
        run[index % RUN] = Some(Arc::new((item.clone(), Charge::new(1, PART_BYTES)?)));
        self.charged()
    }

    /// Adds an item at the end.
    pub fn push(self, item: &Value) -> Result<List> {
        let len = self.len;
        self.set(len, item)
    }

    /// Gives the rest of the list, and its last item.
    pub fn pop(self, hint: &ItemShape) -> Result<(List, Value)> {
        let Some(last) = self.len.checked_sub(1) else { bail!("cannot pop from an empty list") };
        let item = self.get(last, hint)?;
        Ok((self.resize(last)?, item))
    }

    /// One item. `hint` helps to find the shape of one that is not set.
    pub fn get(&self, index: usize, hint: &ItemShape) -> Result<Value> {
        match self.stored(index)? {
            Some(item) => Ok(item.clone().into()),
            None => self.zeros(&self.common_shape(hint)?),
        }
    }

    fn stored(&self, index: usize) -> Result<Option<&Array>> {
        ensure!(index < self.len, "index {index} is outside a list of {} tensors", self.len);
        Ok(self.runs.get(index / RUN).and_then(|run| run.get(index % RUN)?.as_deref()).map(|item| &item.0))
    }

    fn common_shape(&self, hint: &ItemShape) -> Result<Shape> {
        let declared = self.item_shape.merge(hint)?;
        let any_item =
            || self.runs.iter().flat_map(|run| run.iter().flatten()).next().map(|item| item.0.shape().into());
        declared.complete().or_else(any_item).ok_or_else(|| {
            Error::invalid(format_args!("the list has no items to complete their shape, {:?}", declared.encode()))
        })
    }

    fn zeros(&self, shape: &[usize]) -> Result<Value> {
        Ok(Array::zeros(TensorType::new(self.dtype, shape)?)?.into())
    }
}

impl dyn Builder + '_ {
    /// A list of the rows of `x`.
    pub fn list_from_tensor(&self, x: &Value, item_shape: ItemShape) -> Result<List> {
        let list = List::new(x.dtype(), item_shape, x.shape().first().copied().unwrap_or(0))?;
        afford(list.len, PART_BYTES)?;
        let indices: Vec<usize> = (0..list.len).collect();
        self.list_scatter(list, &indices, x)
    }

    /// Stores row `i` of `x` at `indices[i]`.
    pub fn list_scatter(&self, mut list: List, indices: &[usize], x: &Value) -> Result<List> {
        x.array()?;
        ensure!(
            x.shape().first() == Some(&indices.len()),
            "{} does not have a row for each of {} indices",
            x.ty(),
            indices.len()
        );
        for (&index, row) in indices.iter().zip(self.unstack(x, 0)?) {
            list = list.set(index, &row)?;
        }
        Ok(list)
    }

    /// Stores consecutive runs of the rows of `x`, of these lengths, from index 0 on.
    pub fn list_split(&self, mut list: List, x: &Value, lengths: &[i64]) -> Result<List> {
        x.array()?;
        for (index, part) in self.split_sizes(x, lengths, 0)?.iter().enumerate() {
            list = list.set(index, part)?;
        }
        Ok(list)
    }

    /// The items at `indices`, along a new first axis.
    pub fn list_gather(&self, list: &List, indices: &[usize], hint: &ItemShape) -> Result<Value> {
        let mut shape = match indices.first().map(|&index| list.stored(index)).transpose()?.flatten() {
            Some(item) => item.shape().into(),
            None => list.common_shape(hint)?,
        };
        let blank = list.zeros(&shape)?;
        afford(indices.len(), PART_BYTES)?;
        let mut rows = Vec::with_capacity(indices.len());
        for &index in indices {
            let item = list.stored(index)?.map_or_else(|| blank.clone(), |item| item.clone().into());
            ensure!(item.shape() == &shape[..], "cannot stack list items of shapes {shape:?} and {:?}", item.shape());
            rows.push(self.emit(Op::Reinterpret(TensorType::new(list.dtype, &[item.count()])?), &[&item])?);
        }
        shape.insert(0, rows.len());
        if rows.is_empty() {
            return list.zeros(&shape);
        }
        let joined = self.emit(Op::Concat { axis: 0 }, &rows.iter().collect::<Vec<_>>())?;
        self.emit(Op::Reinterpret(TensorType::new(list.dtype, &shape)?), &[&joined])
    }

    /// All items, along a new first axis.
    pub fn list_stack(&self, list: &List, hint: &ItemShape) -> Result<Value> {
        afford(list.len, PART_BYTES)?;
        self.list_gather(list, &(0..list.len).collect::<Vec<_>>(), hint)
    }

    /// All items joined along their first axis, and the length of each.
    pub fn list_concat(&self, list: &List, hint: &ItemShape) -> Result<(Value, Vec<usize>)> {
        if list.is_empty() {
            let mut shape = list.item_shape.merge(hint)?;
            if let Some([first, ..]) = shape.0.as_deref_mut() {
                *first = Some(0);
            }
            return Ok((list.zeros(&shape.complete().unwrap_or(Shape::from_slice(&[0])))?, Vec::new()));
        }
        let _items = Charge::new(list.len, PART_BYTES)?;
        let items = (0..list.len).map(|index| list.get(index, hint)).collect::<Result<Vec<_>>>()?;
        let joined = self.emit(Op::Concat { axis: 0 }, &items.iter().collect::<Vec<_>>())?;
        Ok((joined, items.iter().map(|item| item.shape()[0]).collect()))
    }
}
