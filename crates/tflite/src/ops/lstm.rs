//! The LSTM in its float, hybrid and integer forms, unrolled over its steps.
//!
//! The integer form is computed in floats, saturating and rounding wherever that changes the result.

use tensorite_graph::compose::dims_of;
use tensorite_graph::{Builder, Result, Value, ensure};

use super::elementwise::Activation;
use super::recurrent::{Walk, directed_inputs, directed_outputs};
use super::weights::{Matrix, real_bias, real_weights};
use super::{Definition, many};
use crate::flatbuffer::Field;
use crate::invocation::Invocation;
use crate::quantization::store;
use crate::schema::{bidirectional_lstm, lstm, sequence_lstm};
use crate::tensor::Tensor;

pub const OPS: &[Definition] = &[
    many(16, "LSTM", single).up_to(4).updating(|inputs| if inputs == 5 { &[1, 4] } else { &[18, 19] }),
    many(44, "UNIDIRECTIONAL_SEQUENCE_LSTM", sequence).up_to(4).updating(|_| &[18, 19]),
    many(52, "BIDIRECTIONAL_SEQUENCE_LSTM", both_ways).up_to(3).updating(|_| &[35, 36, 37, 38]),
];

// The gates, in the order of the operands.
const INPUT: usize = 0;
const FORGET: usize = 1;
const CELL: usize = 2;
const OUTPUT: usize = 3;

// Where each group of operands starts, counted from the first weights.
const RECURRENT_WEIGHTS: usize = 4;
const PEEPHOLES: usize = 8;
const BIASES: usize = 11;
const PROJECTION: usize = 15;

/// The integer form holds a gate's input in 16 bits, 12 of them fraction.
const GATE_LIMIT: f64 = 8.0;
/// It holds normalized values with 10 bits of fraction.
const NORMALIZED_SCALE: f32 = 1.0 / 1024.0;

/// From the last output, its part of the gates' sums.
type FeedBack<'a> = dyn Fn(&Value) -> Result<Value> + 'a;

/// Where one direction's operands are, and its options.
struct Lstm {
    input: usize,
    first: usize,
    /// The last output; the cell follows.
    state: usize,
    /// The first of four layer normalization weights.
    norms: Option<usize>,
    /// An auxiliary input, and the first of its four weights.
    auxiliary: Option<(usize, usize)>,
    settings: Settings,
    walk: Walk,
}

/// The options that all three ops have.
#[derive(Clone, Copy)]
struct Settings {
    activation: Activation,
    asymmetric: bool,
    cell_clip: f64,
    projection_clip: f64,
}

impl Settings {
    fn read(
        c: &Invocation,
        activation: Field<i8>,
        clips: [Field<f32>; 2],
        asymmetric: Field<bool>,
    ) -> Result<Settings> {
        // Zero means none.
        let [cell_clip, projection_clip] =
            clips.map(|field| Some(c.options.get(field)).filter(|&clip| clip > 0.0).map_or(f64::INFINITY, f64::from));
        let (activation, asymmetric) = (Activation::of(c, activation)?, c.options.get(asymmetric));
        Ok(Settings { activation, asymmetric, cell_clip, projection_clip })
    }
}

/// What a step needs, made once.
struct Cell<'a> {
    b: &'a dyn Builder,
    c: &'a Invocation<'a>,
    activation: Activation,
    is_integer: bool,
    /// The gates in the order of their sums. The cell gate is last, so that the others take one sigmoid.
    gates: &'static [usize],
    peepholes: [Option<Value>; 4],
    /// Weights and biases.
    norms: [Option<(Value, Option<Value>)>; 4],
    projection: Option<(Matrix, Option<Value>)>,
    cell_limit: f64,
    projection_clip: f64,
}

impl Lstm {
    fn forward(c: &Invocation, settings: Settings, time_major: bool) -> Lstm {
        Lstm {
            input: 0,
            first: 1,
            state: 18,
            norms: c.has(20 + FORGET).then_some(20),
            auxiliary: None,
            settings,
            walk: Walk { time_major, backward: false },
        }
    }

    fn cell<'a>(&self, b: &'a dyn Builder, c: &'a Invocation<'a>) -> Result<Cell<'a>> {
        let is_given = |index: usize| c.has(index) && c[index].count() > 0;
        let is_integer = c[self.input].dtype().is_integer();
        let range = if is_integer { 32767.0 * f64::from(c.scale(self.state + 1)) } else { f64::INFINITY };
        let mut cell = Cell {
            b,
            c,
            activation: if is_integer { Activation::Tanh } else { self.settings.activation },
            is_integer,
            gates: if is_given(self.first + INPUT) { &[INPUT, FORGET, OUTPUT, CELL] } else { &[FORGET, OUTPUT, CELL] },
            peepholes: Default::default(),
            norms: Default::default(),
            projection: None,
            cell_limit: self.settings.cell_clip.min(range),
            projection_clip: self.settings.projection_clip,
        };
        for (gate, index) in [INPUT, FORGET, OUTPUT].into_iter().zip(self.first + PEEPHOLES..) {
            cell.peepholes[gate] = is_given(index).then(|| real_weights(b, c, index)).transpose()?;
        }
        if let Some(norms) = self.norms {
            for &gate in cell.gates {
                let bias = real_bias(b, c, self.first + BIASES + gate, NORMALIZED_SCALE, norms + gate)?;
                cell.norms[gate] = Some((c.real(b, norms + gate)?, bias));
            }
        }
        let projection = self.first + PROJECTION;
        if is_given(projection) {
            let scale = c.intermediate(4).quantization.as_ref().map_or(1.0, |hidden| hidden.scales()[0]);
            let bias = real_bias(b, c, projection + 1, scale, projection)?;
            cell.projection = Some((Matrix::stack(b, c, &[projection], self.settings.asymmetric)?, bias));
        }
        Ok(cell)
    }

    /// Gives the output, and the two states.
    fn run(&self, b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
        let cell = self.cell(b, c)?;
        let of_gates = |first: usize| cell.gates.iter().map(|gate| first + gate).collect::<Vec<_>>();
        let matrix = |first| Matrix::stack(b, c, &of_gates(first), self.settings.asymmetric);
        let stacked = |part: &dyn Fn(usize) -> Result<Value>| {
            b.concat(&cell.gates.iter().map(|&gate| part(gate)).collect::<Result<Vec<_>>>()?, 0)
        };
        let bias =
            |gate| Ok(real_bias(b, c, self.first + BIASES + gate, c.scale(0), self.first + gate)?.unwrap_or_default());
        let bias = self.norms.is_none().then(|| stacked(&bias)).transpose()?;

        // The inputs of all steps are multiplied at once.
        let mut sums = matrix(self.first)?.apply(b, &c.real(b, self.input)?, bias.as_ref())?;
        if let Some((input, weights)) = self.auxiliary {
            sums = b.add(&sums, &matrix(weights)?.apply(b, &c[input], None)?)?;
        }
        if self.norms.is_none() {
            sums = cell.saturate(&sums)?;
        }

        let recurrent = self.first + RECURRENT_WEIGHTS;
        let feed_back: Box<FeedBack> = if c[recurrent + FORGET].rank() == 1 {
            let (diagonals, gates) = (stacked(&|gate| real_weights(b, c, recurrent + gate))?, cell.gates.len());
            Box::new(move |output| b.mul(&b.tile(output, &[1, gates])?, &diagonals))
        } else {
            let matrix = matrix(recurrent)?;
            Box::new(move |output| matrix.apply(b, output, None))
        };

        let batch = sums.shape().get(usize::from(self.walk.time_major && sums.rank() == 3)).copied().unwrap_or(1);
        let state = |index| b.reshape(&c.real(b, index)?, &[batch as i64, -1]);
        let (mut output, mut memory) = (state(self.state)?, state(self.state + 1)?);
        let outputs = self.walk.run(b, &sums, &mut |sums| {
            (output, memory) = cell.step(&b.add(sums, &feed_back(&output)?)?, &memory)?;
            output = round_as(b, &output, c.input(self.state))?;
            Ok(output.clone())
        })?;
        Ok(vec![
            outputs,
            b.with_shape(&output, c[self.state].shape())?,
            b.with_shape(&memory, c[self.state + 1].shape())?,
        ])
    }
}

impl Cell<'_> {
    fn saturate(&self, sums: &Value) -> Result<Value> {
        limit(self.b, sums, if self.is_integer { GATE_LIMIT } else { f64::INFINITY })
    }

    /// The integer form clips the stored values, so its limits lie around the zero point's negative.
    fn clip_projection(&self, x: &Value) -> Result<Value> {
        let most = self.projection_clip;
        match &self.c.output(0).quantization {
            Some(output) if self.is_integer && most.is_finite() => {
                let (scale, zero) = (f64::from(output.scales()[0]), f64::from(output.zero_points()[0]));
                let steps = (most / scale).trunc();
                self.b.clamp(x, (-steps - zero) * scale, (steps - zero) * scale)
            }
            _ => limit(self.b, x, most),
        }
    }

    /// Finishes one gate from its sum, looking at `memory` if it has a peephole.
    fn gate(&self, gate: usize, sum: &Value, memory: &Value) -> Result<Value> {
        let (b, mut sum) = (self.b, sum.clone());
        if let Some(peephole) = &self.peepholes[gate] {
            sum = b.add(&sum, &b.mul(memory, peephole)?)?;
        }
        if let Some((weights, bias)) = &self.norms[gate] {
            sum = b.layer_norm(&sum, &[-1], bias.as_ref(), Some(weights), 1e-8)?;
        }
        if gate == CELL { self.activation.apply(b, &sum) } else { b.sigmoid(&self.saturate(&sum)?) }
    }

    /// From all gates' sums and the memory, the next output and memory.
    fn step(&self, sums: &Value, memory: &Value) -> Result<(Value, Value)> {
        let (b, count) = (self.b, self.gates.len());
        let size = dims_of::<2>(memory, "the cell state")?[1];
        ensure!(
            sums.shape()[1] == count * size,
            "the gates, {}, do not suit the cell state, {}",
            sums.ty(),
            memory.ty()
        );
        let is_plain = self.peepholes.iter().all(Option::is_none) && self.norms[FORGET].is_none();
        let sigmoids =
            is_plain.then(|| b.sigmoid(&self.saturate(&b.narrow(sums, 1, 0, (count - 1) * size)?)?)).transpose()?;
        let gate = |gate: usize, memory: &Value| {
            let start = self.gates.iter().take_while(|&&other| other != gate).count() * size;
            match &sigmoids {
                Some(sigmoids) if gate != CELL => b.narrow(sigmoids, 1, start, size),
                _ => self.gate(gate, &b.narrow(sums, 1, start, size)?, memory),
            }
        };
        let forget = gate(FORGET, memory)?;
        let input = if count == 4 { gate(INPUT, memory)? } else { b.sub(&b.scalar(1.0, forget.dtype())?, &forget)? };
        let memory = b.add(&b.mul(&forget, memory)?, &b.mul(&input, &gate(CELL, memory)?)?)?;
        let memory = limit(b, &memory, self.cell_limit)?;
        let mut output = b.mul(&gate(OUTPUT, &memory)?, &self.activation.apply(b, &memory)?)?;
        if let Some((projection, bias)) = &self.projection {
            let hidden = if self.is_integer { round_as(b, &output, self.c.intermediate(4))? } else { output };
            output = self.clip_projection(&projection.apply(b, &hidden, bias.as_ref())?)?;
        }
        Ok((output, memory))
    }
}

fn limit(b: &dyn Builder, x: &Value, most: f64) -> Result<Value> {
    if most.is_finite() { b.clamp(x, -most, most) } else { Ok(x.clone()) }
}

/// The reals that `x` would be after a trip through `tensor`.
fn round_as(b: &dyn Builder, x: &Value, tensor: &Tensor) -> Result<Value> {
    match (tensor.dtype, &tensor.quantization) {
        (Some(dtype), Some(quantization)) if dtype.is_integer() => b.dequantize(&store(b, x, tensor)?, quantization),
        _ => Ok(x.clone()),
    }
}

fn single(b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
    use lstm::*;
    if c.from(0).len() == 5 {
        return basic(b, c);
    }
    let settings = Settings::read(c, FUSED_ACTIVATION_FUNCTION, [CELL_CLIP, PROJ_CLIP], ASYMMETRIC_QUANTIZE_INPUTS)?;
    Lstm::forward(c, settings, true).run(b, c)
}

fn sequence(b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
    use sequence_lstm::*;
    let settings = Settings::read(c, FUSED_ACTIVATION_FUNCTION, [CELL_CLIP, PROJ_CLIP], ASYMMETRIC_QUANTIZE_INPUTS)?;
    Lstm::forward(c, settings, c.options.get(TIME_MAJOR)).run(b, c)
}

/// The basic kernel has one matrix over the input and the last output, and also gives what it computes on the way.
fn basic(b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
    let joined = b.concat(&[c.real(b, 0)?, c.real(b, 1)?], -1)?;
    let sums = b.fully_connected(&joined, &c.real(b, 2)?, real_bias(b, c, 3, c.scale(0), 2)?.as_ref())?;
    let parts = b.split(&round_as(b, &sums, c.output(3))?, 4, -1)?;
    let (input, candidate, forget, output) = (&parts[0], &parts[1], &parts[2], &parts[3]);
    let memory =
        b.add(&b.mul(&b.sigmoid(input)?, &b.tanh(candidate)?)?, &b.mul(&b.sigmoid(forget)?, &c.real(b, 4)?)?)?;
    let output = b.mul(&b.sigmoid(output)?, &b.tanh(&memory)?)?;
    Ok(vec![output.clone(), memory.clone(), joined, sums, output, memory])
}

fn both_ways(b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
    use bidirectional_lstm::*;
    let settings = Settings::read(c, FUSED_ACTIVATION_FUNCTION, [CELL_CLIP, PROJ_CLIP], ASYMMETRIC_QUANTIZE_INPUTS)?;
    let run = |direction: usize| {
        let (input, auxiliary) = directed_inputs(c, 39, 40 + FORGET)[direction];
        let lstm = Lstm {
            input,
            first: 1 + 17 * direction,
            state: 35 + 2 * direction,
            norms: None,
            auxiliary: auxiliary.map(|input| (input, 40 + 4 * direction)),
            settings,
            walk: Walk { time_major: c.options.get(TIME_MAJOR), backward: direction == 1 },
        };
        lstm.run(b, c)
    };
    directed_outputs(b, [run(0)?, run(1)?], c.options.get(MERGE_OUTPUTS))
}
