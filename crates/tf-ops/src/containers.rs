//! Tensor arrays, lists and hash tables.

use tensorite_graph::compose::{ItemShape, List, TableHandle, size_of};
use tensorite_graph::{Result, Value, ensure};

use crate::{Definition, OpCall, one, op};

/// The ops that fill a hash table.
pub const TABLE_IMPORTS: &str = "LookupTableImport LookupTableImportV2 InitializeTable InitializeTableV2";

pub const OPS: &[Definition] = &[
    // A tensor array is a list that travels along its `flow` edges.
    op("TensorArrayV3", &[], |c| {
        let shape = ItemShape(c.attrs.shape("element_shape").filter(|sizes| !sizes.is_empty()));
        Ok(vec![List::new(c.dtype("dtype"), shape, c.size(0)?)?.into(); 2])
    }),
    op("TensorArrayWriteV3", &[], |c| one(array(c, 3)?.clone().set(c.size(1)?, c.input(2)?))),
    op("TensorArrayReadV3", &[], |c| one(array(c, 2)?.get(c.size(1)?, &ItemShape(None)))),
    op("TensorArrayGatherV3", &[], |c| one(c.b.list_gather(array(c, 2)?, &c.sizes(1)?, &ItemShape(None)))),
    op("TensorArrayScatterV3", &[], |c| one(c.b.list_scatter(array(c, 3)?.clone(), &c.sizes(1)?, c.input(2)?))),
    op("TensorArrayConcatV3", &[], |c| concat(c, array(c, 1)?, ItemShape(None))),
    op("TensorArraySplitV3", &[], |c| one(c.b.list_split(array(c, 3)?.clone(), c.input(1)?, &c.ints(2)?))),
    op("TensorArraySizeV3", &[], |c| c.count(array(c, 1)?.len())),
    op("TensorArrayCloseV3", &[], |c| c.count(0)),
    op("EmptyTensorList", &[], |c| one(List::new(c.dtype("element_dtype"), item_shape(c, 0)?, 0))),
    op("TensorListReserve", &[], |c| one(List::new(c.dtype("element_dtype"), item_shape(c, 0)?, c.size(1)?))),
    op("TensorListFromTensor", &[], |c| one(c.b.list_from_tensor(c.input(0)?, item_shape(c, 1)?))),
    op("TensorListScatter TensorListScatterV2", &[], |c| {
        let len = if c.inputs.len() > 3 { size_of(c.int(3)?.max(0))? } else { 0 };
        one(c.b.list_scatter(List::new(c.input(0)?.dtype(), item_shape(c, 2)?, len)?, &c.sizes(1)?, c.input(0)?))
    }),
    op("TensorListSplit", &[], |c| {
        one(c.b.list_split(List::new(c.input(0)?.dtype(), item_shape(c, 1)?, 0)?, c.input(0)?, &c.ints(2)?))
    }),
    op("TensorListGetItem", &[], |c| one(list(c)?.get(c.size(1)?, &item_shape(c, 2)?))),
    op("TensorListSetItem", &[], |c| one(list(c)?.clone().set(c.size(1)?, c.input(2)?))),
    op("TensorListPushBack", &[], |c| one(list(c)?.clone().push(c.input(1)?))),
    op("TensorListPopBack", &[], |c| {
        list(c)?.clone().pop(&item_shape(c, 1)?).map(|(rest, item)| vec![rest.into(), item])
    }),
    op("TensorListGather", &[], |c| one(c.b.list_gather(list(c)?, &c.sizes(1)?, &item_shape(c, 2)?))),
    op("TensorListStack", &[], |c| {
        let (len, expected) = (list(c)?.len(), c.attrs.int("num_elements", -1));
        ensure!(expected <= 0 || expected == len as i64, "expected a list of {expected} tensors, but it has {len}");
        one(c.b.list_stack(list(c)?, &item_shape(c, 1)?))
    }),
    op("TensorListConcat", &[], |c| concat(c, list(c)?, ItemShape(c.attrs.shape("element_shape")))),
    op("TensorListConcatV2", &[], |c| {
        concat(c, list(c)?, c.inputs.get(1).map_or(Ok(ItemShape(None)), ItemShape::read)?)
    }),
    op("TensorListScatterIntoExistingList", &[], |c| {
        one(c.b.list_scatter(list(c)?.clone(), &c.sizes(2)?, c.input(1)?))
    }),
    op("TensorListElementShape", &[], |c| {
        let shape = list(c)?.item_shape();
        one(c.positions(&c.b.constant(shape.encode(), shape.0.as_ref().map(Vec::len).as_slice())?))
    }),
    op("TensorListLength", &[], |c| c.count(list(c)?.len())),
    op("TensorListResize", &[], |c| one(list(c)?.clone().resize(c.size(1)?))),
    op("HashTable HashTableV2", &[], |c| {
        Ok(vec![TableHandle(String::from_utf8_lossy(c.attrs.bytes("shared_name")).into()).into()])
    }),
    op(TABLE_IMPORTS, &[], |c| {
        c.b.table_import(c.input(0)?, c.input(1)?, c.input(2)?)?;
        one(c.input(0).cloned())
    }),
    op("LookupTableFind LookupTableFindV2", &[], |c| one(c.b.table_find(c.input(0)?, c.input(1)?, c.input(2)?))),
    op("LookupTableSize LookupTableSizeV2", &[], |c| c.count(c.b.table_size(c.input(0)?)?)),
];

fn list<'a>(c: &'a OpCall) -> Result<&'a List> {
    List::of(c.input(0)?)
}

/// The list on the flow edge, or else the one on the handle, which is all that some graphs connect.
fn array<'a>(c: &'a OpCall, flow: usize) -> Result<&'a List> {
    match c.inputs.get(flow) {
        Some(flow @ Value::Object(_)) => List::of(flow),
        _ => list(c),
    }
}

fn item_shape(c: &OpCall, index: usize) -> Result<ItemShape> {
    ItemShape::read(c.input(index)?)
}

fn concat(c: &OpCall, list: &List, hint: ItemShape) -> Result<Vec<Value>> {
    let (joined, lengths) = c.b.list_concat(list, &hint)?;
    Ok(vec![joined, c.counts(lengths, &[list.len()])?])
}
