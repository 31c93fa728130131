//! Keras's multi-head attention.

use tensorite_buffer::DType;
use tensorite_graph::compose::dims_of;
use tensorite_graph::{Binary, Builder, Error, Result, Value, bail, element_count};

use super::assembler::{ABSENT, Assembler, Layer, Options, Tensor};
use super::basic::dense;
use super::class::{BIAS, KERNEL};
use super::config::Config;

pub fn apply<'a>(
    assembler: &mut Assembler<'a>,
    layer: Layer<'a>,
    inputs: Vec<Tensor>,
    options: &Options,
) -> Result<Vec<Tensor>> {
    let argument = |position: usize, name| inputs.get(position).copied().or_else(|| options.all(name).next());
    let (Some(query), Some(value)) = (argument(0, "query"), argument(1, "value")) else {
        bail!("it needs a query and a value")
    };
    let key = argument(2, "key").unwrap_or(value);
    let mut slots = vec![query.slot, key.slot, value.slot];
    let masks =
        [("query_mask", query.mask), ("key_mask", key.mask), ("value_mask", value.mask), ("attention_mask", None)];
    slots.extend(masks.map(|(name, implied)| options.slot(name).or(implied).unwrap_or(ABSENT)));
    for projection in ["query", "key", "value", "attention_output"] {
        slots.extend(assembler.within(projection, true, |assembler| assembler.weights(layer.config, &[KERNEL, BIAS]))?);
    }
    let flag = |name| options.json.is_some_and(|json| Config(json).flag(name, false));
    let (causal, count) = (flag("use_causal_mask"), 1 + usize::from(flag("return_attention_scores")));
    if layer.config.flag("use_gate", false) {
        return Ok(assembler.refuse(layer, &inputs));
    }
    // Keras has two ways to compute this, which differ for a query that may attend to nothing.
    let zeroes_masked = count == 2 || layer.config.get("dropout").as_f64().is_some_and(|rate| rate > 0.0);
    let outputs = assembler.step(layer, slots, count, move |b, values| {
        attend(b, &values[..3], &values[3..7], &values[7..], [causal, zeroes_masked])
    });
    Ok(outputs.into_iter().zip([query.mask, None]).map(|(slot, mask)| Tensor { slot, mask }).collect())
}

/// From the query, key and value, their masks and the attention mask, gives the output and the scores.
fn attend(
    b: &dyn Builder,
    inputs: &[Value],
    masks: &[Value],
    weights: &[Value],
    [causal, zeroes_masked]: [bool; 2],
) -> Result<Vec<Value>> {
    if inputs.iter().any(|x| x.rank() != 3) {
        return Err(Error::unsupported("attention is supported only on [batch, steps, features] inputs"));
    }
    // Gives `[batch, heads, steps, size]`.
    let project = |index: usize| {
        let (x, kernel) = (b.cast(&inputs[index], DType::F32)?, &weights[2 * index]);
        let [features, heads, size] = dims_of(kernel, "a projection's kernel")?;
        let y = dense(b, &x, &b.with_shape(kernel, &[features, heads * size])?, weights[2 * index + 1].present())?;
        b.move_axis(&b.with_shape(&y, &[x.shape()[0], x.shape()[1], heads, size])?, 2, 1)
    };
    let (query, key, value) = (project(0)?, project(1)?, project(2)?);
    let query = b.mul_scalar(&query, (query.shape()[3] as f64).powf(-0.5))?;
    let scores = b.matmul(&query, &key, false, true)?;

    let mut allowed = Vec::new();
    for (mask, axis) in masks.iter().zip([Some(2), Some(1), Some(1), None]).filter(|(mask, _)| mask.present().is_some())
    {
        let mask = b.cast(mask, DType::Bool)?;
        let mask = axis.map_or(Ok(mask.clone()), |axis| b.expand_dims(&mask, axis))?;
        allowed.push(if mask.rank() == 3 { b.expand_dims(&mask, 1)? } else { mask });
    }
    if causal {
        allowed.push(b.binary_scalar(
            Binary::LessEqual,
            &b.diagonal_numbers(query.shape()[2], key.shape()[2])?,
            0.0,
        )?);
    }
    let fill =
        |x: Value, with: f64| allowed.iter().try_fold(x, |x, mask| b.select(mask, &x, &b.scalar(with, DType::F32)?));
    let scores = b.softmax(&fill(scores, -1e9)?, -1)?;
    let scores = if zeroes_masked { fill(scores, 0.0)? } else { scores };

    let mixed = b.move_axis(&b.matmul(&scores, &value, false, false)?, 1, 2)?;
    let (leading, width) = (&mixed.shape()[..2], mixed.shape()[2] * mixed.shape()[3]);
    let features = weights[6].shape().get(2..).unwrap_or_default();
    let kernel = b.with_shape(&weights[6], &[width, element_count(features)?])?;
    let output = dense(b, &b.with_shape(&mixed, &[leading, &[width]].concat())?, &kernel, weights[7].present())?;
    Ok(vec![b.with_shape(&output, &[leading, features].concat())?, scores])
}
