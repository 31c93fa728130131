//! Ops that steer values, or keep them in lists and tables.

use tensorite_graph::compose::{ItemShape, List, TableHandle, size_of};
use tensorite_graph::{Result, Value, bail, ensure};

use super::{Call, Table, one};

/// TF.js ignores fake quantization. Loops have been rewritten by the time that their markers run.
pub const IDENTITIES: &str = "Identity IdentityN Snapshot StopGradient PreventGradient CheckNumerics Print \
    FakeQuantWithMinMaxVars PlaceholderWithDefault Enter Exit NextIteration LoopCond";

pub const TABLE_IMPORTS: &str = "LookupTableImport LookupTableImportV2 InitializeTable InitializeTableV2";

pub const FLOW: Table = &[
    (IDENTITIES, |c| Ok(c.inputs.to_vec())),
    ("NoOp Assert", |c| c.count(1)),
    ("If StatelessIf", |c| {
        c.b.call_if(c.input(0)?, c.attrs.function("then_branch")?, c.attrs.function("else_branch")?, c.rest(1))
    }),
    ("While StatelessWhile", |c| c.b.call_while(c.attrs.function("cond")?, c.attrs.function("body")?, c.inputs)),
    ("Case StatelessCase", |c| {
        let branches = c.attrs.ints("branches");
        let chosen = usize::try_from(c.int(0)?).ok().and_then(|index| branches.get(index)).or(branches.last());
        let Some(&branch) = chosen else { bail!("it has no branches") };
        c.b.call(size_of(branch)?, c.rest(1))
    }),
    ("PartitionedCall StatefulPartitionedCall", |c| c.b.call(c.attrs.function("f")?, c.inputs)),
    ("Switch", |c| {
        let mut sides = vec![Value::Absent; 2];
        sides[usize::from(c.input(1)?.item::<bool>()?)] = c.input(0)?.clone();
        Ok(sides)
    }),
    ("Merge", |c| match c.inputs.iter().position(|input| input.present().is_some()) {
        Some(index) => Ok(vec![c.inputs[index].clone(), c.counts([index], &[])?]),
        None => Ok(vec![Value::Absent; 2]),
    }),
];

pub const CONTAINERS: Table = &[
    // A tensor array is a list that travels along its `flow` edges.
    ("TensorArrayV3", |c| {
        let shape = ItemShape(c.attrs.shape("element_shape").filter(|sizes| !sizes.is_empty()));
        Ok(vec![List::new(c.dtype("dtype"), shape, c.size(0)?)?.into(); 2])
    }),
    ("TensorArrayWriteV3", |c| one(array(c, 3)?.clone().set(c.size(1)?, c.input(2)?))),
    ("TensorArrayReadV3", |c| one(array(c, 2)?.get(c.size(1)?, &ItemShape(None)))),
    ("TensorArrayGatherV3", |c| one(c.b.list_gather(array(c, 2)?, &c.sizes(1)?, &ItemShape(None)))),
    ("TensorArrayScatterV3", |c| one(c.b.list_scatter(array(c, 3)?.clone(), &c.sizes(1)?, c.input(2)?))),
    ("TensorArrayConcatV3", |c| concat(c, array(c, 1)?)),
    ("TensorArraySplitV3", |c| one(c.b.list_split(array(c, 3)?.clone(), c.input(1)?, &c.ints(2)?))),
    ("TensorArraySizeV3", |c| c.count(array(c, 1)?.len())),
    ("TensorArrayCloseV3", |c| c.count(0)),
    ("EmptyTensorList", |c| one(List::new(c.dtype("element_dtype"), item_shape(c, 0)?, 0))),
    ("TensorListReserve", |c| one(List::new(c.dtype("element_dtype"), item_shape(c, 0)?, c.size(1)?))),
    ("TensorListFromTensor", |c| one(c.b.list_from_tensor(c.input(0)?, item_shape(c, 1)?))),
    ("TensorListScatter TensorListScatterV2", |c| {
        let len = if c.inputs.len() > 3 { size_of(c.int(3)?.max(0))? } else { 0 };
        one(c.b.list_scatter(List::new(c.input(0)?.dtype(), item_shape(c, 2)?, len)?, &c.sizes(1)?, c.input(0)?))
    }),
    ("TensorListSplit", |c| {
        one(c.b.list_split(List::new(c.input(0)?.dtype(), ItemShape(None), 0)?, c.input(0)?, &c.ints(2)?))
    }),
    ("TensorListGetItem", |c| one(list(c)?.get(c.size(1)?, &item_shape(c, 2)?))),
    ("TensorListSetItem", |c| one(list(c)?.clone().set(c.size(1)?, c.input(2)?))),
    ("TensorListPushBack", |c| one(list(c)?.clone().push(c.input(1)?))),
    ("TensorListPopBack", |c| list(c)?.clone().pop(&item_shape(c, 1)?).map(|(rest, item)| vec![rest.into(), item])),
    ("TensorListGather", |c| one(c.b.list_gather(list(c)?, &c.sizes(1)?, &item_shape(c, 2)?))),
    ("TensorListStack", |c| {
        let (len, expected) = (list(c)?.len(), c.attrs.int("num_elements", -1));
        ensure!(expected <= 0 || expected == len as i64, "expected a list of {expected} tensors, but it has {len}");
        one(c.b.list_stack(list(c)?, &item_shape(c, 1)?))
    }),
    ("TensorListConcat TensorListConcatV2", |c| concat(c, list(c)?)),
    ("TensorListLength", |c| c.count(list(c)?.len())),
    ("TensorListResize", |c| one(list(c)?.clone().resize(c.size(1)?))),
    ("HashTable HashTableV2", |c| {
        Ok(vec![TableHandle(String::from_utf8_lossy(c.attrs.bytes("shared_name")).into()).into()])
    }),
    (TABLE_IMPORTS, |c| {
        c.b.table_import(c.input(0)?, c.input(1)?, c.input(2)?)?;
        one(c.input(0).cloned())
    }),
    ("LookupTableFind LookupTableFindV2", |c| one(c.b.table_find(c.input(0)?, c.input(1)?, c.input(2)?))),
    ("LookupTableSize LookupTableSizeV2", |c| c.count(c.b.table_size(c.input(0)?)?)),
];

fn list<'a>(c: &'a Call) -> Result<&'a List> {
    List::of(c.input(0)?)
}

/// The list on the flow edge, or else the one on the handle, which is all that TF.js itself looks at.
fn array<'a>(c: &'a Call, flow: usize) -> Result<&'a List> {
    match c.inputs.get(flow) {
        Some(flow @ Value::Object(_)) => List::of(flow),
        _ => list(c),
    }
}

fn item_shape(c: &Call, index: usize) -> Result<ItemShape> {
    ItemShape::read(c.input(index)?)
}

fn concat(c: &Call, list: &List) -> Result<Vec<Value>> {
    let (joined, lengths) = c.b.list_concat(list, &ItemShape(None))?;
    Ok(vec![joined, c.counts(lengths, &[list.len()])?])
}
