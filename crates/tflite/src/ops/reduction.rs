//! Reductions, scans, orderings and normalizations.

use tensorite_graph::compose::size_of;
use tensorite_graph::{Builder, Reduce, Result, Value};

use super::elementwise::Activation;
use super::{Definition, many, raw, real, stored};
use crate::invocation::Invocation;
use crate::schema::{cumsum, l2_norm, local_response, reducer, softmax};

pub const OPS: &[Definition] = &[
    real(74, "SUM", |b, c| reduce(b, c, Reduce::Sum)).up_to(2),
    real(40, "MEAN", |b, c| reduce(b, c, Reduce::Mean)).up_to(3),
    real(81, "REDUCE_PROD", |b, c| reduce(b, c, Reduce::Product)).up_to(2),
    stored(82, "REDUCE_MAX", |b, c| extreme(b, c, Reduce::Max)).up_to(3),
    stored(89, "REDUCE_MIN", |b, c| extreme(b, c, Reduce::Min)).up_to(3),
    raw(91, "REDUCE_ANY", |b, c| reduce(b, c, Reduce::Max)),
    raw(140, "REDUCE_ALL", |b, c| reduce(b, c, Reduce::Min)),
    raw(56, "ARG_MAX", |b, c| b.arg_max(&c[0], c.int(1)?)).up_to(3),
    raw(79, "ARG_MIN", |b, c| b.arg_min(&c[0], c.int(1)?)).up_to(3),
    many(48, "TOPK_V2", |b, c| Ok(<[Value; 2]>::from(b.top_k(&c[0], size_of(c.int(1)?)?)?).into())).up_to(3),
    real(128, "CUMSUM", |b, c| {
        b.cumsum(&c[0], c.int(1)?, c.options.get(cumsum::EXCLUSIVE), c.options.get(cumsum::REVERSE))
    }),
    real(125, "SEGMENT_SUM", |b, c| b.sorted_segment_reduce(Reduce::Sum, &c[0], &c[1])),
    real(155, "UNSORTED_SEGMENT_SUM", |b, c| unsorted_segments(b, c, Reduce::Sum)),
    real(153, "UNSORTED_SEGMENT_PROD", |b, c| unsorted_segments(b, c, Reduce::Product)),
    real(154, "UNSORTED_SEGMENT_MAX", |b, c| unsorted_segments(b, c, Reduce::Max)),
    real(157, "UNSORTED_SEGMENT_MIN", |b, c| unsorted_segments(b, c, Reduce::Min)),
    real(25, "SOFTMAX", softmax).up_to(4),
    real(50, "LOG_SOFTMAX", |b, c| b.log_softmax(&c[0], -1)).up_to(2),
    real(11, "L2_NORMALIZATION", |b, c| {
        Activation::of(c, l2_norm::FUSED_ACTIVATION_FUNCTION)?.apply(b, &b.l2_normalize(&c[0], &[-1], 1e-12)?)
    })
    .up_to(2),
    real(13, "LOCAL_RESPONSE_NORMALIZATION", local_response_normalization),
];

/// A scalar reduces to itself, whatever the axes.
fn axes(c: &Invocation) -> Result<Vec<i64>> {
    if c[0].rank() == 0 { Ok(Vec::new()) } else { c.ints(1) }
}

fn reduce(b: &dyn Builder, c: &Invocation, kind: Reduce) -> Result<Value> {
    b.reduce(kind, &c[0], &axes(c)?, c.options.get(reducer::KEEP_DIMS))
}

/// Quantization keeps order, so the stored values serve unless the output has another.
fn extreme(b: &dyn Builder, c: &Invocation, kind: Reduce) -> Result<Value> {
    let x = if c.input(0).quantization == c.output(0).quantization { c[0].clone() } else { c.real(b, 0)? };
    b.reduce(kind, &x, &axes(c)?, c.options.get(reducer::KEEP_DIMS))
}

fn unsorted_segments(b: &dyn Builder, c: &Invocation, kind: Reduce) -> Result<Value> {
    b.segment_reduce(kind, &c[0], &c[1], size_of(c.int(2)?)?)
}

fn softmax(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    match if c.options.position() == 0 { 1.0 } else { c.options.get(softmax::BETA) } {
        1.0 => b.softmax(&c[0], -1),
        beta => b.softmax(&b.mul_scalar(&c[0], beta.into())?, -1),
    }
}

fn local_response_normalization(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    use local_response::*;
    let [bias, alpha, beta] = [BIAS, ALPHA, BETA].map(|field| c.options.get(field).into());
    b.local_response_normalization(&c[0], c.size_option(RADIUS)?, bias, alpha, beta)
}
