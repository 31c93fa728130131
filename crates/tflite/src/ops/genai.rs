//! LiteRT's custom ops for language models. Tensors are `[batch, positions, heads, size]`.

use tensorite_buffer::{Buffer, DType};
use tensorite_graph::compose::dims_of;
use tensorite_graph::{Array, Builder, Reduce, Result, TensorType, Unary, Value, ensure};

use super::{CUSTOM, Definition, many, real};
use crate::flexbuffer::FlexValue;
use crate::invocation::{Invocation, Node};

/// The op whose caches are the interpreter's own. They follow the operands that the file lists.
pub const OWN_CACHE: &str = "odml.update_kv_cache";

pub const OPS: &[Definition] = &[
    real(CUSTOM, "odml.scaled_dot_product_attention", attention),
    many(CUSTOM, OWN_CACHE, update_own_cache),
    many(CUSTOM, "odml.update_external_kv_cache", update_external_cache),
];

/// An option that counts only if it is positive.
fn positive(options: &[u8], key: &str) -> Option<f64> {
    FlexValue::root(options).ok()?.optional(key).filter(|&value| value > 0.0)
}

fn attention(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let ([batch, queries, heads, size], [_, positions, groups, _]) =
        (dims_of(&c[0], "the queries")?, dims_of(&c[1], "the keys")?);
    ensure!(groups > 0 && heads.is_multiple_of(groups), "{heads} heads of queries cannot share {groups} of keys");
    let scale = positive(c.custom_options(), "scale").unwrap_or((size as f64).sqrt().recip());
    let by_head = |x: &Value| b.transpose(x, &[0, 2, 1, 3]);
    let rows = heads / groups * queries;
    let grouped = b.with_shape(&by_head(&b.mul_scalar(&c[0], scale)?)?, &[batch, groups, rows, size])?;
    let mut scores =
        b.with_shape(&b.matmul(&grouped, &by_head(&c[1])?, false, true)?, &[batch, heads, queries, positions])?;
    if let Some(cap) = positive(c.custom_options(), "logit_cap") {
        scores = b.mul_scalar(&b.unary(Unary::Tanh, &b.mul_scalar(&scores, cap.recip())?)?, cap)?;
    }
    let masked = c[3].present().map_or(Ok(scores.clone()), |mask| b.add(&scores, mask))?;
    let weights = b.with_shape(&b.softmax(&masked, -1)?, &[batch, groups, rows, positions])?;
    let mixed = b.matmul(&weights, &by_head(&c[2])?, false, false)?;
    by_head(&b.with_shape(&mixed, &[batch, heads, queries, mixed.shape()[3]])?)
}

/// `cache` with its rows at `positions` replaced.
fn with_rows(b: &dyn Builder, cache: &Value, positions: &Value, rows: &Value) -> Result<Value> {
    let ([batch, ..], [count, ..]) = (dims_of::<4>(cache, "a cache")?, dims_of::<4>(rows, "an update")?);
    ensure!(batch == 1 && count == 1, "it takes one sequence at a time, but got {} and {}", cache.ty(), rows.ty());
    let (old, new) = (b.squeeze(cache, &[0])?, b.squeeze(rows, &[0])?);
    b.with_shape(&b.scatter_into(&old, &b.expand_dims(positions, -1)?, &new, None)?, cache.shape())
}

/// The number of a use's layer, which all signatures share, and the empty cache for its keys or its values.
pub fn own_cache(node: &Node) -> Result<(usize, Array)> {
    const MOST_LAYERS: usize = 4096;
    let option = |key| positive(&node.file.as_bytes()[node.custom_options.clone()], key).map(|value| value as usize);
    let (layer, positions) = (option("layer_index").unwrap_or(0), option("kv_cache_max").unwrap_or(2048));
    ensure!(layer < MOST_LAYERS, "layer {layer} is past the limit of {MOST_LAYERS}");
    let mut shape = node.tensor(node.inputs.get(1).copied().flatten()).shape.clone();
    ensure!(
        shape.len() == 4 && node.inputs.len() == 3 && node.outputs.len() == 2,
        "it takes positions, and keys and values of rank 4"
    );
    shape[1] = positions;
    let count = TensorType::new(DType::F32, &shape)?.count();
    Ok((layer, Array::new(Buffer::untouched_zeros(DType::F32, count)?, &shape)?))
}

fn update_own_cache(b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
    let [count] = dims_of(&c[0], "the positions")?;
    let positions = b.add(&b.narrow(&c[0], 0, 0, 1)?, &b.iota(count, c[0].dtype())?)?;
    Ok(vec![with_rows(b, &c[3], &positions, &c[1])?, with_rows(b, &c[4], &positions, &c[2])?])
}

/// A position below the one before it starts the padding, which is not written: it repeats the last row instead.
fn update_external_cache(b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
    let ([count], dtype) = (dims_of(&c[2], "the positions")?, c[2].dtype());
    let mut operands = [c[2].clone(), c[3].clone(), c[4].clone()];
    if count > 1 {
        let falls = b.less(&b.narrow(&c[2], 0, 1, count - 1)?, &b.narrow(&c[2], 0, 0, count - 1)?)?;
        let rises = b.equal(&b.cumsum(&b.cast(&falls, dtype)?, 0, false, false)?, &b.scalar(0.0, dtype)?)?;
        let last = b.reduce(Reduce::Sum, &b.cast(&rises, dtype)?, &[0], false)?;
        let picks = b.minimum(&b.iota(count, dtype)?, &last)?;
        for (operand, axis) in operands.iter_mut().zip([0, 1, 1]) {
            *operand = b.gather(operand, &picks, axis, 0)?;
        }
    }
    let [positions, keys, values] = operands;
    Ok(vec![with_rows(b, &c[0], &positions, &keys)?, with_rows(b, &c[1], &positions, &values)?])
}
