//! One time step of a simple, GRU or LSTM cell.

use serde_json::Value as Json;
use tensorite_graph::compose::{Gate, LstmCell, dims_of};
use tensorite_graph::{Result, Value, ensure};

use super::activation;
use super::basic::dense;
use super::class::LayerCall;
use super::convolution::{Movement, convolve};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Simple,
    Gru,
    Lstm,
}

/// A cell with its weights laid out once for all steps. Those of its call are the kernel, the recurrent one and the bias.
pub struct Stepper<'a> {
    c: &'a LayerCall<'a>,
    kind: Kind,
    /// How many times as wide as a state the projections are.
    pub gates: usize,
    /// The axis of a state that holds its units.
    pub channel_axis: usize,
    input_bias: Option<Value>,
    recurrent_bias: Option<Value>,
    /// With the output axis first.
    recurrent: Value,
    /// For a GRU that resets before it multiplies: the part of the recurrent kernel that then applies.
    candidate: Option<Value>,
}

impl<'a> Stepper<'a> {
    pub fn new(c: &'a LayerCall<'a>, kind: Kind) -> Result<Stepper<'a>> {
        let gates = [1, 3, 4][kind as usize];
        let shape = c.weights[1].shape();
        let suits = shape.len() == c.axes + 2
            && shape[c.axes + 1] == gates * shape[c.axes]
            && c.weights[0].shape().last() == shape.last();
        ensure!(suits, "kernel {} and recurrent kernel {} do not suit the cell", c.weights[0].ty(), c.weights[1].ty());
        let channel_axis = if c.axes > 0 && c.config.channels_first() { 1 } else { c.axes + 1 };
        let (input_bias, recurrent) = (c.weights[2].present().cloned(), c.b.move_axis(&c.weights[1], -1, 0)?);
        let mut stepper =
            Stepper { c, kind, gates, channel_axis, input_bias, recurrent_bias: None, recurrent, candidate: None };
        if kind == Kind::Gru && !c.config.flag("reset_after", false) {
            let units = shape[0];
            stepper.candidate = Some(c.b.narrow(&stepper.recurrent, 0, 2 * units, units)?);
            stepper.recurrent = c.b.narrow(&stepper.recurrent, 0, 0, 2 * units)?;
        } else if let (Kind::Gru, Some(bias)) = (kind, c.weights[2].present()) {
            dims_of::<2>(bias, "the bias of a GRU with reset_after")?;
            (stepper.input_bias, stepper.recurrent_bias) = (Some(c.b.index(bias, 0, 0)?), Some(c.b.index(bias, 0, 1)?));
        }
        Ok(stepper)
    }

    /// What each step of a `[steps, batch, ...]` input adds to the gates.
    pub fn project(&self, x: &Value) -> Result<Value> {
        let (c, bias) = (self.c, self.input_bias.as_ref());
        ensure!(x.rank() == c.axes + 3, "expected an input of rank {}, but got rank {}", c.axes + 3, x.rank());
        if c.axes == 0 {
            return dense(c.b, x, &c.weights[0], bias);
        }
        let (leading, frame) = x.shape().split_at(2);
        let frames = c.b.with_shape(x, &[&[leading[0] * leading[1]], frame].concat())?;
        let y = c.channels_last(&frames, &|x| convolve(c, x, &c.weights[0], bias, &Movement::of(c, &c.weights[0])?))?;
        c.b.with_shape(&y, &[leading, &y.shape()[1..]].concat())
    }

    /// The next states, from a step of the projected input. The first is the output.
    pub fn step(&self, x: &Value, states: &[Value]) -> Result<Vec<Value>> {
        let (c, b, h) = (self.c, self.c.b, &states[0]);
        let units = h.shape()[self.channel_axis];
        let part =
            |x: &Value, index: usize, count: usize| b.narrow(x, self.channel_axis as i64, index * units, count * units);
        let fed_back = match c.axes {
            0 => b.fully_connected(h, &self.recurrent, self.recurrent_bias.as_ref())?,
            _ => c.channels_last(h, &|h| convolve(c, h, &c.weights[1], None, &Movement::same(c.axes)))?,
        };
        match self.kind {
            Kind::Simple => Ok(vec![self.squash(&b.add(x, &fed_back)?)?]),
            Kind::Gru => {
                let gates = self.gate(&b.add(&part(x, 0, 2)?, &part(&fed_back, 0, 2)?)?)?;
                let (update, reset) = (part(&gates, 0, 1)?, part(&gates, 1, 1)?);
                let recalled = match &self.candidate {
                    Some(kernel) => b.fully_connected(&b.mul(&reset, h)?, kernel, None)?,
                    None => b.mul(&reset, &part(&fed_back, 2, 1)?)?,
                };
                Ok(vec![b.lerp(&self.squash(&b.add(&part(x, 2, 1)?, &recalled)?)?, h, &update)?])
            }
            Kind::Lstm => {
                let cell = LstmCell {
                    gates: &[Gate::Input, Gate::Forget, Gate::Candidate, Gate::Output],
                    axis: self.channel_axis,
                    gate_activation: &|x| self.gate(x),
                    activation: &|x| self.squash(x),
                    refine: None,
                    memory_limit: f64::INFINITY,
                };
                let next = b.lstm_step(&cell, &b.add(x, &fed_back)?, &states[1])?;
                Ok(vec![next.output, next.memory])
            }
        }
    }

    fn squash(&self, x: &Value) -> Result<Value> {
        self.activate("activation", "tanh", x)
    }

    fn gate(&self, x: &Value) -> Result<Value> {
        self.activate("recurrent_activation", "hard_sigmoid", x)
    }

    fn activate(&self, key: &str, default: &str, x: &Value) -> Result<Value> {
        match self.c.config.get(key) {
            Json::Null => activation::apply(self.c, &default.into(), x),
            named => activation::apply(self.c, named, x),
        }
    }
}
