//! Simple recurrent layers, and what they share with the LSTM.

use tensorite_graph::compose::dims_of;
use tensorite_graph::{Builder, Reduce, Result, Value, ensure};

use super::elementwise::Activation;
use super::weights::{Matrix, real_bias, real_weights};
use super::{Definition, many};
use crate::flatbuffer::Field;
use crate::invocation::Invocation;
use crate::quantization::store;
use crate::schema::{bidirectional_rnn, rnn, sequence_rnn, svdf};

pub const OPS: &[Definition] = &[
    many(24, "RNN", |b, c| one_way(b, c, true, rnn::FUSED_ACTIVATION_FUNCTION, rnn::ASYMMETRIC_QUANTIZE_INPUTS))
        .up_to(3)
        .updating(|_| &[4]),
    many(35, "UNIDIRECTIONAL_SEQUENCE_RNN", |b, c| {
        use sequence_rnn::*;
        one_way(b, c, c.options.get(TIME_MAJOR), FUSED_ACTIVATION_FUNCTION, ASYMMETRIC_QUANTIZE_INPUTS)
    })
    .up_to(3)
    .updating(|_| &[4]),
    many(46, "BIDIRECTIONAL_SEQUENCE_RNN", both_ways).up_to(3).updating(|_| &[4, 8]),
    many(27, "SVDF", svdf).up_to(4).updating(|_| &[4]),
];

/// How a layer goes through its input.
#[derive(Clone, Copy)]
pub struct Direction {
    /// Whether steps are the first axis of three, rather than the second. An input of two axes is one step.
    pub time_major: bool,
    pub backward: bool,
}

impl Direction {
    /// Applies `step` to each `[batch, width]` step of `x`, and lays the results out as `x` is.
    pub fn run(self, b: &dyn Builder, x: &Value, step: &mut dyn FnMut(&Value) -> Result<Value>) -> Result<Value> {
        if x.rank() == 2 {
            return step(x);
        }
        dims_of::<3>(x, "the input")?;
        let axis = i64::from(!self.time_major);
        let mut steps = b.unstack(x, axis)?;
        for done in 0..steps.len() {
            let index = if self.backward { steps.len() - 1 - done } else { done };
            steps[index] = step(&steps[index])?;
        }
        b.stack(&steps, axis)
    }
}

/// The operands that one direction of a layer reads.
#[derive(Clone, Copy)]
pub struct Sources {
    pub input: usize,
    pub auxiliary: Option<Auxiliary>,
}

#[derive(Clone, Copy)]
pub struct Auxiliary {
    pub input: usize,
    /// The first of its weights.
    pub weights: usize,
}

impl Sources {
    pub const FIRST: Sources = Sources { input: 0, auxiliary: None };
}

/// The sources of the forward and the backward direction, given each one's first auxiliary weights.
///
/// An auxiliary input without weights of its own is the backward direction's input.
pub fn directed_inputs(c: &Invocation, input: usize, weights: [usize; 2]) -> [Sources; 2] {
    // An LSTM may lack its first matrix, so the second tells too.
    let has_weights = (weights[0]..weights[1]).take(2).any(|index| c.has(index) && c[index].count() > 0);
    match c.has(input) {
        true if has_weights => {
            weights.map(|weights| Sources { input: 0, auxiliary: Some(Auxiliary { input, weights }) })
        }
        true if c[input].count() > 0 => [Sources::FIRST, Sources { input, auxiliary: None }],
        _ => [Sources::FIRST; 2],
    }
}

/// The outputs of both directions, joined if the op asks, and then their states.
pub fn directed_outputs(
    b: &dyn Builder,
    [mut forward, mut backward]: [Vec<Value>; 2],
    merge: bool,
) -> Result<Vec<Value>> {
    let outputs = [forward.remove(0), backward.remove(0)];
    let outputs = if merge { vec![b.concat(&outputs, -1)?] } else { outputs.into() };
    Ok([outputs, forward, backward].concat())
}

struct Rnn {
    /// The first of its weights, recurrent weights, bias and state.
    first: usize,
    sources: Sources,
    activation: Activation,
    asymmetric: bool,
    direction: Direction,
}

impl Rnn {
    fn run(&self, b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
        let matrix = |index| Matrix::stack(b, c, &[index], self.asymmetric);
        let mut sums = matrix(self.first)?.apply(b, &c[self.sources.input], c[self.first + 2].present())?;
        if let Some(Auxiliary { input, weights }) = self.sources.auxiliary {
            sums = b.add(&sums, &matrix(weights)?.apply(b, &c[input], None)?)?;
        }
        let (recurrent, mut state) = (matrix(self.first + 1)?, c[self.first + 3].clone());
        let output = self.direction.run(b, &sums, &mut |sum| {
            ensure!(sum.shape() == state.shape(), "a step of {} does not suit the state, {}", sum.ty(), state.ty());
            state = self.activation.apply(b, &b.add(sum, &recurrent.apply(b, &state, None)?)?)?;
            Ok(state.clone())
        })?;
        Ok(vec![output, state])
    }
}

fn one_way(
    b: &dyn Builder,
    c: &Invocation,
    time_major: bool,
    activation: Field<i8>,
    asymmetric: Field<bool>,
) -> Result<Vec<Value>> {
    let (activation, asymmetric) = (Activation::of(c, activation)?, c.options.get(asymmetric));
    let direction = Direction { time_major, backward: false };
    Rnn { first: 1, sources: Sources::FIRST, activation, asymmetric, direction }.run(b, c)
}

fn both_ways(b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
    use bidirectional_rnn::*;
    let (activation, asymmetric) =
        (Activation::of(c, FUSED_ACTIVATION_FUNCTION)?, c.options.get(ASYMMETRIC_QUANTIZE_INPUTS));
    let run = |side: usize| {
        let sources = directed_inputs(c, 9, [10, 11])[side];
        let direction = Direction { time_major: c.options.get(TIME_MAJOR), backward: side == 1 };
        Rnn { first: 1 + 4 * side, sources, activation, asymmetric, direction }.run(b, c)
    };
    directed_outputs(b, [run(0)?, run(1)?], c.options.get(MERGE_OUTPUTS))
}

/// Each filter remembers its last few features, and a unit sums `rank` filters' weighted memories.
fn svdf(b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
    let ([batch, _], [filters, memory]) = (dims_of(&c[0], "the input")?, dims_of(&c[2], "the time weights")?);
    let rank = c.size_option(svdf::RANK)?;
    ensure!(rank > 0 && memory > 0 && filters.is_multiple_of(rank), "{filters} filters cannot have rank {rank}");
    let features =
        Matrix::stack(b, c, &[1], c.options.get(svdf::ASYMMETRIC_QUANTIZE_INPUTS))?.apply(b, &c.real(b, 0)?, None)?;
    let newest = store(b, &b.expand_dims(&features, 2)?, c.input(4))?;
    let older = b.narrow(&b.with_shape(&c[4], &[batch, filters, memory])?, 2, 1, memory - 1)?;
    let state = b.concat(&[older, newest], 2)?;
    // LiteRT's integer kernel leaves the activation to the output's range.
    let (remembered, activation) = match &c.input(4).quantization {
        Some(quantization) if state.dtype().is_integer() => (b.dequantize(&state, quantization)?, Activation::NONE),
        _ => (state.clone(), Activation::of(c, svdf::FUSED_ACTIVATION_FUNCTION)?),
    };
    let terms = b.with_shape(&b.mul(&remembered, &real_weights(b, c, 2)?)?, &[batch, filters / rank, rank * memory])?;
    let sums = b.add_bias(&b.reduce(Reduce::Sum, &terms, &[2], false)?, real_bias(b, c, 3, c.scale(4), 2)?.as_ref())?;
    Ok(vec![activation.apply(b, &sums)?, b.with_shape(&state, c[4].shape())?])
}
