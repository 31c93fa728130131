//! The LSTM in its float, hybrid and integer forms, unrolled over its steps.
//!
//! The integer form is computed in floats, saturating and rounding wherever that changes the result.

use tensorite_graph::compose::{Gate, LstmCell, LstmState, Refinement};
use tensorite_graph::{Builder, Result, Value};

use super::elementwise::Activation;
use super::recurrent::{Auxiliary, Direction, Sources, directed_inputs, directed_outputs};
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

// Where each group of operands starts, counted from the first weights. A group is in the order of `Gate`.
const FORGET: usize = Gate::Forget as usize;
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
    sources: Sources,
    first: usize,
    /// The last output; the cell follows.
    state: usize,
    /// The first of four layer normalization weights.
    norms: Option<usize>,
    settings: Settings,
    direction: Direction,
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

struct Affine<T> {
    weights: T,
    bias: Option<Value>,
}

/// What a step needs, made once.
struct Cell<'a> {
    b: &'a dyn Builder,
    c: &'a Invocation<'a>,
    activation: Activation,
    is_integer: bool,
    /// The gates in the order of their sums. The candidate is last, so that the others take one sigmoid.
    gates: &'static [Gate],
    peepholes: [Option<Value>; 4],
    norms: [Option<Affine<Value>>; 4],
    projection: Option<Affine<Matrix>>,
    cell_limit: f64,
    projection_clip: f64,
}

impl Lstm {
    fn forward(c: &Invocation, settings: Settings, time_major: bool) -> Lstm {
        Lstm {
            sources: Sources::FIRST,
            first: 1,
            state: 18,
            norms: c.has(20 + FORGET).then_some(20),
            settings,
            direction: Direction { time_major, backward: false },
        }
    }

    fn cell<'a>(&self, b: &'a dyn Builder, c: &'a Invocation<'a>) -> Result<Cell<'a>> {
        let is_given = |index: usize| c.has(index) && c[index].count() > 0;
        let is_integer = c[self.sources.input].dtype().is_integer();
        let range = if is_integer { 32767.0 * f64::from(c.scale(self.state + 1)) } else { f64::INFINITY };
        let mut cell = Cell {
            b,
            c,
            activation: if is_integer { Activation::Tanh } else { self.settings.activation },
            is_integer,
            gates: &[Gate::Input, Gate::Forget, Gate::Output, Gate::Candidate][usize::from(!is_given(self.first))..],
            peepholes: Default::default(),
            norms: Default::default(),
            projection: None,
            cell_limit: self.settings.cell_clip.min(range),
            projection_clip: self.settings.projection_clip,
        };
        for (gate, index) in [Gate::Input, Gate::Forget, Gate::Output].into_iter().zip(self.first + PEEPHOLES..) {
            cell.peepholes[gate as usize] = is_given(index).then(|| real_weights(b, c, index)).transpose()?;
        }
        if let Some(norms) = self.norms {
            for gate in cell.gates.iter().map(|&gate| gate as usize) {
                let bias = real_bias(b, c, self.first + BIASES + gate, NORMALIZED_SCALE, norms + gate)?;
                cell.norms[gate] = Some(Affine { weights: c.real(b, norms + gate)?, bias });
            }
        }
        let projection = self.first + PROJECTION;
        if is_given(projection) {
            let scale = c.intermediate(4).quantization.as_ref().map_or(1.0, |hidden| hidden.scales()[0]);
            let bias = real_bias(b, c, projection + 1, scale, projection)?;
            cell.projection =
                Some(Affine { weights: Matrix::stack(b, c, &[projection], self.settings.asymmetric)?, bias });
        }
        Ok(cell)
    }

    /// Gives the output, and the two states.
    fn run(&self, b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
        let cell = self.cell(b, c)?;
        let of_gates = |first: usize| cell.gates.iter().map(|&gate| first + gate as usize).collect::<Vec<_>>();
        let matrix = |first| Matrix::stack(b, c, &of_gates(first), self.settings.asymmetric);
        let stacked = |part: &dyn Fn(usize) -> Result<Value>| {
            b.concat(&cell.gates.iter().map(|&gate| part(gate as usize)).collect::<Result<Vec<_>>>()?, 0)
        };
        let bias =
            |gate| Ok(real_bias(b, c, self.first + BIASES + gate, c.scale(0), self.first + gate)?.unwrap_or_default());
        let bias = self.norms.is_none().then(|| stacked(&bias)).transpose()?;

        // The inputs of all steps are multiplied at once.
        let mut sums = matrix(self.first)?.apply(b, &c.real(b, self.sources.input)?, bias.as_ref())?;
        if let Some(Auxiliary { input, weights }) = self.sources.auxiliary {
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

        let batch = sums.shape().get(usize::from(self.direction.time_major && sums.rank() == 3)).copied().unwrap_or(1);
        let state = |index| b.reshape(&c.real(b, index)?, &[batch as i64, -1]);
        let (mut output, mut memory) = (state(self.state)?, state(self.state + 1)?);
        let outputs = self.direction.run(b, &sums, &mut |sums| {
            LstmState { output, memory } = cell.step(&b.add(sums, &feed_back(&output)?)?, &memory)?;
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

    /// Adds a gate's view of the memory, if it has a peephole, and normalizes its sum, if it has weights for that.
    fn refine(&self, gate: Gate, sum: &Value, memory: &Value) -> Result<Value> {
        let (b, mut sum) = (self.b, sum.clone());
        if let Some(peephole) = &self.peepholes[gate as usize] {
            sum = b.add(&sum, &b.mul(memory, peephole)?)?;
        }
        if let Some(norm) = &self.norms[gate as usize] {
            sum = b.layer_norm(&sum, &[-1], norm.bias.as_ref(), Some(&norm.weights), 1e-8)?;
        }
        Ok(sum)
    }

    /// From all gates' sums and the memory, the next state.
    fn step(&self, sums: &Value, memory: &Value) -> Result<LstmState> {
        let b = self.b;
        let is_plain = self.peepholes.iter().all(Option::is_none) && self.norms[FORGET].is_none();
        let refine: &Refinement = &|gate, sum, memory| self.refine(gate, sum, memory);
        let cell = LstmCell {
            gates: self.gates,
            axis: 1,
            gate_activation: &|sum| b.sigmoid(&self.saturate(sum)?),
            activation: &|x| self.activation.apply(b, x),
            refine: (!is_plain).then_some(refine),
            memory_limit: self.cell_limit,
        };
        let LstmState { mut output, memory } = b.lstm_step(&cell, sums, memory)?;
        if let Some(projection) = &self.projection {
            let hidden = if self.is_integer { round_as(b, &output, self.c.intermediate(4))? } else { output };
            output = self.clip_projection(&projection.weights.apply(b, &hidden, projection.bias.as_ref())?)?;
        }
        Ok(LstmState { output, memory })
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
    let cell = LstmCell {
        gates: &[Gate::Input, Gate::Candidate, Gate::Forget, Gate::Output],
        axis: sums.rank().saturating_sub(1),
        gate_activation: &|x| b.sigmoid(x),
        activation: &|x| b.tanh(x),
        refine: None,
        memory_limit: f64::INFINITY,
    };
    let LstmState { output, memory } = b.lstm_step(&cell, &round_as(b, &sums, c.output(3))?, &c.real(b, 4)?)?;
    Ok(vec![output.clone(), memory.clone(), joined, sums, output, memory])
}

fn both_ways(b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
    use bidirectional_lstm::*;
    let settings = Settings::read(c, FUSED_ACTIVATION_FUNCTION, [CELL_CLIP, PROJ_CLIP], ASYMMETRIC_QUANTIZE_INPUTS)?;
    let run = |side: usize| {
        let lstm = Lstm {
            sources: directed_inputs(c, 39, [40, 44])[side],
            first: 1 + 17 * side,
            state: 35 + 2 * side,
            norms: None,
            settings,
            direction: Direction { time_major: c.options.get(TIME_MAJOR), backward: side == 1 },
        };
        lstm.run(b, c)
    };
    directed_outputs(b, [run(0)?, run(1)?], c.options.get(MERGE_OUTPUTS))
}
