//! One step of a long short-term memory cell.

use crate::{Builder, Result, Value, ensure};

/// A part of a cell's sums.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gate {
    /// How much of the candidate is stored. Without it, that is as much as is forgotten.
    Input,
    /// How much of the memory stays.
    Forget,
    /// What is stored.
    Candidate,
    /// How much of the memory is shown.
    Output,
}

/// Finishes a gate's sum, given the memory that the gate may look at.
pub type Refinement<'a> = dyn Fn(Gate, &Value, &Value) -> Result<Value> + 'a;

/// What a cell does with its sums, which the caller makes from the input and the last output.
pub struct LstmCell<'a> {
    /// The gates, in their order along `axis` of the sums.
    pub gates: &'a [Gate],
    /// The axis of the units.
    pub axis: usize,
    /// For the input, forget and output gates. If the candidate is last they take it together, so it must be elementwise.
    pub gate_activation: &'a dyn Fn(&Value) -> Result<Value>,
    /// For the candidate and the memory.
    pub activation: &'a dyn Fn(&Value) -> Result<Value>,
    /// For peepholes and layer normalization.
    pub refine: Option<&'a Refinement<'a>>,
    /// The largest magnitude of the memory.
    pub memory_limit: f64,
}

/// What a step leaves for the next.
pub struct LstmState {
    /// Also called the hidden state.
    pub output: Value,
    /// Also called the cell state.
    pub memory: Value,
}

impl dyn Builder + '_ {
    /// From all gates' sums and the last memory, the next state.
    pub fn lstm_step(&self, cell: &LstmCell, sums: &Value, memory: &Value) -> Result<LstmState> {
        let units = memory.shape().get(cell.axis).copied().unwrap_or(0);
        let suits = sums.shape().get(cell.axis) == Some(&(cell.gates.len() * units));
        ensure!(suits, "the gates, {}, do not suit the cell state, {}", sums.ty(), memory.ty());
        let part =
            |x: &Value, first: usize, count: usize| self.narrow(x, cell.axis as i64, first * units, count * units);
        let together = match (cell.gates, cell.refine) {
            ([others @ .., Gate::Candidate], None) => Some((cell.gate_activation)(&part(sums, 0, others.len())?)?),
            _ => None,
        };
        let gate = |gate: Gate, memory: &Value| {
            let place = cell.gates.iter().take_while(|&&other| other != gate).count();
            if let Some(together) = together.as_ref().filter(|_| gate != Gate::Candidate) {
                return part(together, place, 1);
            }
            let sum = part(sums, place, 1)?;
            let sum = if let Some(refine) = cell.refine { refine(gate, &sum, memory)? } else { sum };
            if gate == Gate::Candidate { (cell.activation)(&sum) } else { (cell.gate_activation)(&sum) }
        };
        let forget = gate(Gate::Forget, memory)?;
        let input = match cell.gates.contains(&Gate::Input) {
            true => gate(Gate::Input, memory)?,
            false => self.sub(&self.scalar(1.0, forget.dtype())?, &forget)?,
        };
        let memory = self.add(&self.mul(&forget, memory)?, &self.mul(&input, &gate(Gate::Candidate, memory)?)?)?;
        let memory = self.clamp(&memory, -cell.memory_limit, cell.memory_limit)?;
        let output = self.mul(&gate(Gate::Output, &memory)?, &(cell.activation)(&memory)?)?;
        Ok(LstmState { output, memory })
    }
}
