//! Hash tables, which live in a builder's state.

use std::collections::HashMap;
use std::sync::Arc;

use tensorite_buffer::{Charge, DType, afford};

use crate::{Array, Builder, Op, Result, TensorType, Value, ensure};

/// Names one table. Every handle with the same name reaches the same table, which starts out empty.
#[derive(Clone, Debug)]
pub struct TableHandle(pub String);

impl From<TableHandle> for Value {
    fn from(handle: TableHandle) -> Value {
        Value::Object(Arc::new(handle))
    }
}

struct Table {
    key_type: DType,
    rows: HashMap<Vec<u8>, i64>,
    values: Value,
    _charge: Charge,
}

#[derive(Default)]
struct Tables(HashMap<String, Arc<Table>>);

/// What a key takes in a hash map that is growing, besides its own bytes.
pub(super) const KEY_BYTES: usize = 160;

/// The bytes of each element, which are equal exactly when the elements are the same. There is room to hash them.
pub fn element_keys(array: &Array) -> Result<Vec<&[u8]>> {
    afford(array.ty().count() * KEY_BYTES + array.bytes().len(), 1)?;
    if array.dtype() == DType::String {
        return Ok(array.buffer().strings()?.collect());
    }
    ensure!(array.dtype().bits() >= 8, "elements of {} cannot serve as keys", array.dtype());
    Ok(array.bytes().chunks_exact(array.dtype().bits() / 8).collect())
}

fn name_of(handle: &Value) -> Result<&str> {
    Ok(&handle.object::<TableHandle>("a hash table")?.0)
}

impl dyn Builder + '_ {
    fn table(&self, handle: &Value) -> Result<Option<Arc<Table>>> {
        Ok(self.state()?.store::<Tables>().0.get(name_of(handle)?).cloned())
    }

    /// Replaces a table's contents: row `i` of `values` goes under key `i`. Of equal keys, the last counts.
    pub fn table_import(&self, handle: &Value, keys: &Value, values: &Value) -> Result<()> {
        drop(self.state()?);
        ensure!(
            values.shape().first() == Some(&keys.count()),
            "keys {} do not match values {}",
            keys.ty(),
            values.ty()
        );
        let _charge = Charge::new(keys.count() * KEY_BYTES + keys.array()?.bytes().len(), 1)?;
        let rows = element_keys(keys.array()?)?.into_iter().map(<[u8]>::to_vec).zip(0..).collect();
        let table = Table { key_type: keys.dtype(), rows, values: values.array()?.clone().into(), _charge };
        self.state()?.store::<Tables>().0.insert(name_of(handle)?.to_owned(), Arc::new(table));
        Ok(())
    }

    /// The number of distinct keys in a table.
    pub fn table_size(&self, handle: &Value) -> Result<usize> {
        Ok(self.table(handle)?.map_or(0, |table| table.rows.len()))
    }

    /// The value under each key, or `default` where there is none, in the shape of `keys`.
    pub fn table_find(&self, handle: &Value, keys: &Value, default: &Value) -> Result<Value> {
        let table = self.table(handle)?;
        let gather = |x: &Value, rows: Vec<i64>, shape: &[usize]| {
            self.emit(Op::Gather { axis: 0, batch_dims: 0 }, &[x, &Array::from_vec(rows, shape)?.into()])
        };
        let row_shape = table.as_ref().map_or(default.shape(), |table| &table.values.shape()[1..]);
        let row = TensorType::new(default.dtype(), &[&[1], row_shape].concat())?;
        ensure!(row.count() == default.count(), "the default {} is not one of the table's values", default.ty());
        let mut choices = self.emit(Op::Reinterpret(row), &[default])?;
        // The default is choice 0, and the rows found follow it.
        let mut picks = vec![0i64; element_keys(keys.array()?)?.len()];
        if let Some(table) = table {
            ensure!(keys.dtype() == table.key_type, "the table's keys are {}, not {}", table.key_type, keys.dtype());
            let mut found = Vec::new();
            for (pick, key) in picks.iter_mut().zip(element_keys(keys.array()?)?) {
                if let Some(&row) = table.rows.get(key) {
                    found.push(row);
                    *pick = found.len() as i64;
                }
            }
            let count = found.len();
            choices = self.emit(Op::Concat { axis: 0 }, &[&choices, &gather(&table.values, found, &[count])?])?;
        }
        gather(&choices, picks, keys.shape())
    }
}
