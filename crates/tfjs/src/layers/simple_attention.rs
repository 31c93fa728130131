//! Keras's `Attention` and `AdditiveAttention`, which have one head and no projections.

use tensorite_buffer::DType;
use tensorite_graph::{Binary, Builder, Reduce, Result, Value, bail, ensure};

use super::assembler::{ABSENT, Assembler, Layer, Options, Tensor};
use super::class::Weight;
use super::config::Config;

pub const CLASSES: [&str; 2] = ["Attention", "AdditiveAttention"];

const WEIGHTS: [Weight; 2] = [
    Weight { names: "scale", is_used: |config| config.flag("use_scale", false) },
    Weight { names: "concat_score_weight", is_used: |config| config.word("score_mode") == "concat" },
];

/// How well a query suits a key.
#[derive(Clone, Copy)]
enum Score {
    Dot,
    Concat,
    Additive,
}

pub fn apply<'a>(
    assembler: &mut Assembler<'a>,
    layer: Layer<'a>,
    inputs: &[Tensor],
    options: &Options,
) -> Result<Vec<Tensor>> {
    let (&[query, value, ref rest @ ..], config) = (inputs, layer.config) else {
        bail!("it needs a query and a value")
    };
    let score = match layer.class {
        "AdditiveAttention" => Score::Additive,
        _ if config.word("score_mode") == "concat" => Score::Concat,
        _ => Score::Dot,
    };
    let mut slots = vec![query.slot, rest.first().unwrap_or(&value).slot, value.slot];
    slots.extend([query.mask, value.mask].map(|mask| mask.unwrap_or(ABSENT)));
    slots.extend(assembler.weights(config, &WEIGHTS)?);
    let flag = |name| options.json.is_some_and(|json| Config(json).flag(name, false));
    let causal = flag("use_causal_mask") || config.flag("causal", false);
    let count = 1 + usize::from(flag("return_attention_scores"));
    let outputs = assembler.step(layer, slots, count, move |b, values| attend(b, values, score, causal));
    Ok(outputs.into_iter().zip([query.mask, None]).map(|(slot, mask)| Tensor { slot, mask }).collect())
}

/// Gives the output and the scores.
fn attend(b: &dyn Builder, values: &[Value], score: Score, causal: bool) -> Result<Vec<Value>> {
    let [query, key, value, query_mask, value_mask, scale, factor] = values else { bail!("it lacks an operand") };
    let [query, key, value] = [query, key, value].map(|x| b.cast(x, DType::F32));
    let (query, key, value) = (query?, key?, value?);
    ensure!(query.rank().min(key.rank()) >= 2, "a query {} and a key {} have no steps", query.ty(), key.ty());
    let times = |x: Value, weight: &Value| weight.present().map_or(Ok(x.clone()), |weight| b.mul(&x, weight));
    let pairs = || b.add(&b.expand_dims(&query, -2)?, &b.expand_dims(&key, -3)?);
    let sum = |terms: Value| b.reduce(Reduce::Sum, &terms, &[-1], false);
    let mut scores = match score {
        Score::Dot => times(b.matmul(&query, &key, false, true)?, scale)?,
        Score::Concat => times(sum(b.tanh(&times(pairs()?, scale)?)?)?, factor)?,
        Score::Additive => sum(times(b.tanh(&pairs()?)?, scale)?)?,
    };
    let mut allowed = value_mask.present().map(|mask| b.expand_dims(&b.cast(mask, DType::Bool)?, -2)).transpose()?;
    if causal {
        let steps = |x: &Value| x.shape()[x.rank() - 2];
        let earlier = b.binary_scalar(Binary::LessEqual, &b.diagonal_numbers(steps(&query), steps(&key))?, 0.0)?;
        allowed = Some(allowed.map_or(Ok(earlier.clone()), |mask| b.binary(Binary::And, &mask, &earlier))?);
    }
    if let Some(allowed) = allowed {
        scores = b.select(&allowed, &scores, &b.add_scalar(&scores, -1e9)?)?;
    }
    let scores = b.softmax(&scores, -1)?;
    let output = b.matmul(&scores, &value, false, false)?;
    let counts = query_mask.present().map(|mask| b.cast(&b.expand_dims(mask, -1)?, DType::F32)).transpose()?;
    Ok(vec![times(output, &counts.unwrap_or_default())?, scores])
}
