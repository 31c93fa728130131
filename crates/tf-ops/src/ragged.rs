//! Ops on ragged tensors.

use tensorite_graph::compose::{Partition, size_of};
use tensorite_graph::{Result, Value, bail, ensure};

use crate::Operand::Numbers;
use crate::{Definition, OpCall, bincount, one, op};

pub const OPS: &[Definition] = &[
    op("RaggedTensorToTensor", &[], to_dense),
    op("RaggedRange", &[Numbers], |c| {
        let [splits, values] = c.b.ragged_range(c.input(0)?, c.input(1)?, c.input(2)?)?;
        Ok(vec![c.positions(&splits)?, values])
    }),
    op("RaggedGather", &[], |c| {
        let [splits @ .., values, indices] = c.inputs else { bail!("it needs splits, values and indices") };
        let mut results = c.b.ragged_gather(splits, values, indices)?;
        let values = results.pop();
        results.iter().map(|splits| c.positions(splits)).chain(values.map(Ok)).collect()
    }),
    op("RaggedBincount", &[], |c| {
        let (splits, values, size, weights) = (c.input(0)?, c.input(1)?, c.size(2)?, c.input(3)?);
        let padded = |x: &Value, outside: f64| {
            let (rows, outside) = (splits.count().saturating_sub(1), c.b.scalar(outside, x.dtype())?);
            c.b.ragged_to_dense(rows, &[Partition::Splits(splits)], &c.b.flatten(x)?, &outside, &[])
        };
        let weights = if weights.count() == 0 { weights.clone() } else { padded(weights, 0.0)? };
        one(bincount(c.b, &padded(values, size as f64)?, &weights, size, c.attrs.flag("binary_output")))
    }),
];

fn to_dense(c: &OpCall) -> Result<Vec<Value>> {
    let (kinds, tensors) = (c.attrs.words("row_partition_types"), c.rest(3));
    ensure!(kinds.len() == tensors.len(), "it names {} partitions, but has {}", kinds.len(), tensors.len());
    let (mut rows, mut partitions) = (None, Vec::new());
    for (kind, tensor) in kinds.iter().zip(tensors) {
        match (kind.as_str(), rows) {
            ("first_dim_size", None) => rows = Some(size_of(tensor.item()?)?),
            ("value_rowids", Some(_)) => partitions.push(Partition::RowIds(tensor)),
            ("row_splits", _) => {
                rows = rows.or(Some(tensor.count().saturating_sub(1)));
                partitions.push(Partition::Splits(tensor));
            }
            _ => bail!("the partitions {kinds:?} do not describe rows"),
        }
    }
    // A scalar leaves even the rank open.
    let shape = if c.input(0)?.rank() == 0 { Vec::new() } else { c.ints(0)? };
    one(c.b.ragged_to_dense(rows.unwrap_or(0), &partitions, c.input(1)?, c.input(2)?, &shape))
}
