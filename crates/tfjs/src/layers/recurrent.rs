//! Recurrent layers, unrolled over the steps of their input.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value as Json;
use tensorite_buffer::{DType, afford};
use tensorite_graph::{Array, Builder, Carried, Result, TensorType, Value, bail, ensure};

use super::assembler::{Assembler, Layer, Options, Tensor};
use super::cell::{Kind, Stepper};
use super::class::{BIAS, KERNEL, LayerCall, Weight, spatial_axes};
use super::config::Config;
use super::dialect::Dialect;
use crate::json::items;

pub const CLASSES: &[&str] = &["RNN", "SimpleRNN", "GRU", "LSTM", "ConvLSTM1D", "ConvLSTM2D", "ConvLSTM3D"];
pub const CELLS: &[&str] = &["SimpleRNNCell", "GRUCell", "LSTMCell", "StackedRNNCells"];

struct Cell {
    kind: Kind,
    /// The number of spatial axes, for a convolutional cell.
    axes: usize,
    config: Arc<Json>,
}

impl Cell {
    fn states(&self) -> usize {
        if self.kind == Kind::Lstm { 2 } else { 1 }
    }
}

/// A stack of cells and how it runs. Its step reads the input, the mask, three weights per cell, and the states.
struct Recurrence {
    cells: Vec<Cell>,
    backwards: bool,
    sequences: bool,
    zero_masked: bool,
    /// Whether steps are the first axis, and the batch the second.
    time_major: bool,
    dialect: Dialect,
}

/// Appends one recurrent layer. Inputs after the first are its initial states.
pub fn apply<'a>(
    assembler: &mut Assembler<'a>,
    layer: Layer<'a>,
    inputs: &[Tensor],
    options: &Options,
) -> Result<Vec<Tensor>> {
    run(assembler, layer, inputs[0], &initial_states(inputs, options), layer.config.flag("go_backwards", false), false)
}

fn initial_states(inputs: &[Tensor], options: &Options) -> Vec<usize> {
    let named: Vec<Tensor> = options.all("initial_state").collect();
    if inputs.len() > 1 { &inputs[1..] } else { &named[..] }.iter().map(|state| state.slot).collect()
}

/// Collects the cells of a layer, from the input up, with the slots of their weights. `false` if one is unknown.
fn collect<'a>(
    assembler: &mut Assembler<'a>,
    layer: Layer<'a>,
    cells: &mut Vec<Cell>,
    slots: &mut Vec<usize>,
) -> Result<bool> {
    let kind = match layer.class.trim_end_matches("Cell") {
        "SimpleRNN" => Kind::Simple,
        "GRU" => Kind::Gru,
        "LSTM" | "ConvLSTM1D" | "ConvLSTM2D" | "ConvLSTM3D" => Kind::Lstm,
        "RNN" | "StackedRNNCells" => {
            let inner = if layer.class == "RNN" {
                std::slice::from_ref(layer.config.get("cell"))
            } else {
                items(layer.config.get("cells"))
            };
            for (index, cell) in inner.iter().map(Layer::new).enumerate() {
                let cell = cell?;
                // TF.js files the weights of stacked cells under their position.
                let work = |assembler: &mut Assembler<'a>| {
                    assembler.within(cell.name, false, |assembler| collect(assembler, cell, cells, slots))
                };
                if !assembler.within(&format!("RNNCell_{index}"), true, work)? {
                    return Ok(false);
                }
            }
            return Ok(!inner.is_empty());
        }
        _ => return Ok(false),
    };
    assembler.check_activations(layer.config);
    slots.extend(assembler.weights(layer.config, &[KERNEL, Weight::always("recurrent_kernel"), BIAS])?);
    cells.push(Cell { kind, axes: spatial_axes(layer.class), config: assembler.keep(layer.config) });
    Ok(true)
}

fn run<'a>(
    assembler: &mut Assembler<'a>,
    layer: Layer<'a>,
    x: Tensor,
    given: &[usize],
    backwards: bool,
    paired: bool,
) -> Result<Vec<Tensor>> {
    let (mut cells, mut slots) = (Vec::new(), vec![x.slot, assembler.mask_for(x)]);
    if !collect(assembler, layer, &mut cells, &mut slots)? {
        return Ok(assembler.refuse(layer, &[x]));
    }
    let (config, dialect) = (layer.config, assembler.dialect);
    let count: usize = cells.iter().map(Cell::states).sum();
    ensure!(given.is_empty() || given.len() == count, "it has {count} states, but is given {}", given.len());
    let sequences = config.flag("return_sequences", false);
    let zero_masked = dialect.is_keras() && (config.flag("zero_output_for_mask", false) || paired && sequences);
    let time_major = config.flag("time_major", false);
    let recurrence = Recurrence { cells, backwards, sequences, zero_masked, time_major, dialect };

    let remembers = config.flag("stateful", false) && given.is_empty();
    let carried = if remembers { carry(assembler, &recurrence)? } else { Vec::new() };
    let first_state = slots.len();
    slots.extend(given.iter().copied().chain(carried.iter().map(|(slot, _)| *slot)));
    // The size of a convolutional state is not known until the layer runs, so the builder's state keeps it.
    let key = (remembers && carried.is_empty()).then_some(assembler.function.steps.len());
    let outputs = assembler.step(layer, slots, 1 + count, move |b, values| {
        #[derive(Default)]
        struct Memory(HashMap<usize, Vec<Value>>);

        let (operands, states) = values.split_at(first_state);
        let Some(key) = key else { return recurrence.unroll(b, operands, states) };
        let states = b.state()?.store::<Memory>().0.get(&key).cloned().unwrap_or_default();
        let results = recurrence.unroll(b, operands, &states)?;
        b.state()?.store::<Memory>().0.insert(key, results[1..].to_vec());
        Ok(results)
    });
    let carried = carried.into_iter().zip(&outputs[1..]).map(|((read, initial), &write)| Carried {
        read,
        write,
        initial,
        variable: None,
    });
    assembler.function.carried.extend(carried);

    // TF.js gives the states the output's mask too.
    let mask = x.mask.filter(|_| sequences);
    let state_mask = mask.filter(|_| !dialect.is_keras());
    let mut results: Vec<Tensor> = outputs.into_iter().map(|slot| Tensor { slot, mask: state_mask }).collect();
    results[0].mask = mask;
    results.truncate(if config.flag("return_state", false) { 1 + count } else { 1 });
    Ok(results)
}

/// A slot and a first value for each state, if the file gives their shapes.
fn carry(assembler: &mut Assembler, recurrence: &Recurrence) -> Result<Vec<(usize, Array)>> {
    let input = assembler.function.inputs.first().map(|&slot| &assembler.function.slots[slot]);
    let batch = input.and_then(|slot| *slot.shape_signature.as_ref()?.first()?);
    let Some(batch) = batch.filter(|_| !recurrence.time_major && recurrence.cells.iter().all(|cell| cell.axes == 0))
    else {
        return Ok(Vec::new());
    };
    let mut carried = Vec::new();
    for cell in recurrence.state_order().into_iter().map(|index| &recurrence.cells[index]) {
        let zeros = Array::zeros(TensorType::new(DType::F32, &[batch, Config(&cell.config).size("units")?])?)?;
        carried.extend((0..cell.states()).map(|_| (assembler.slot(""), zeros.clone())));
    }
    Ok(carried)
}

/// Appends a `Bidirectional` layer.
pub fn apply_both_ways<'a>(
    assembler: &mut Assembler<'a>,
    layer: Layer<'a>,
    inputs: &[Tensor],
    options: &Options,
) -> Result<Vec<Tensor>> {
    let states = initial_states(inputs, options);
    let (first, second) = states.split_at(states.len() / 2);
    let forward = Layer::new(layer.config.get("layer"))?;
    let own = Some(layer.config.get("backward_layer")).filter(|json| json.is_object()).map(Layer::new).transpose()?;
    let reversed = forward.config.flag("go_backwards", false);
    let mut half = |prefix: &str, inner: Layer<'a>, given, backwards| {
        let name = format!("{prefix}{}", inner.name.strip_prefix(prefix).unwrap_or(inner.name));
        assembler.within(&name, false, |assembler| run(assembler, inner, inputs[0], given, backwards, true))
    };
    let (ahead, behind) =
        (half("forward_", forward, first, reversed)?, half("backward_", own.unwrap_or(forward), second, !reversed)?);

    let sequences = forward.config.flag("return_sequences", false);
    let time_axis = i64::from(!forward.config.flag("time_major", false));
    let separate = layer.config.0.get("merge_mode").is_some_and(Json::is_null);
    let config = assembler.keep(layer.config);
    let merged =
        assembler.step(layer, vec![ahead[0].slot, behind[0].slot], 1 + usize::from(separate), move |b, values| {
            let (ahead, behind) =
                (&values[0], if sequences { b.reverse(&values[1], &[time_axis])? } else { values[1].clone() });
            Ok(vec![match &*Config(&config).word("merge_mode") {
                _ if separate => return Ok(vec![ahead.clone(), behind]),
                "" | "concat" => b.concat(&[ahead, &behind], -1)?,
                "sum" => b.add(ahead, &behind)?,
                "mul" => b.mul(ahead, &behind)?,
                "ave" => b.mul_scalar(&b.add(ahead, &behind)?, 0.5)?,
                _ => return Err(Config(&config).invalid("merge_mode", "concat, sum, mul, ave or null")),
            }])
        });
    let merged = merged.into_iter().map(|slot| Tensor { slot, mask: ahead[0].mask });
    Ok(merged.chain(ahead[1..].iter().chain(&behind[1..]).copied()).collect())
}

impl Recurrence {
    /// The order in which the cells' states are given and returned. TF.js starts from the top of the stack.
    fn state_order(&self) -> Vec<usize> {
        let indices = 0..self.cells.len();
        if self.dialect.is_keras() { indices.collect() } else { indices.rev().collect() }
    }

    /// Gives the output and the last states. Without `given` states, it starts from zeros.
    fn unroll(&self, b: &dyn Builder, operands: &[Value], given: &[Value]) -> Result<Vec<Value>> {
        let (x, time_axis) = (&operands[0], i64::from(!self.time_major));
        let steps = x.shape().get(time_axis as usize).copied().unwrap_or(0);
        ensure!(x.rank() >= 3 && steps > 0, "expected [batch, steps, features], but got {}", x.ty());
        // A mask that lingers may be another sequence's. TF.js reads as much of it as it needs, or else throws.
        let suits = |mask: &&Value| match *mask.shape() {
            _ if self.dialect.is_keras() => true,
            [batch, length, ..] => batch == x.shape()[0] && length >= steps && mask.rank() < x.rank(),
            _ => false,
        };
        let steps_first = |x: &Value, dtype| b.move_axis(&b.cast(x, dtype)?, time_axis, 0);
        let mut mask = operands[1].present().filter(suits).map(|mask| steps_first(mask, DType::Bool)).transpose()?;
        let mut sequence = steps_first(x, DType::F32)?;
        if self.backwards {
            (sequence, mask) = (b.reverse(&sequence, &[0])?, mask.map(|mask| b.reverse(&mask, &[0])).transpose()?);
        }
        let (mut states, mut rest) = (vec![Vec::new(); self.cells.len()], given);
        for index in self.state_order() {
            let own;
            (own, rest) = rest.split_at(self.cells[index].states().min(rest.len()));
            states[index] = own.to_vec();
        }
        // Each cell runs over the whole sequence before the next, so that it projects all its inputs at once.
        let mut outputs = Vec::new();
        for (index, (cell, states)) in self.cells.iter().zip(&mut states).enumerate() {
            if index > 0 {
                sequence = b.stack(&outputs, 0)?;
            }
            let (config, weights) = (Config(&cell.config), &operands[2 + 3 * index..][..3]);
            let inputs = std::slice::from_ref(&sequence);
            let call = LayerCall { b, config, inputs, masks: &[], weights, dialect: self.dialect, axes: cell.axes };
            outputs = self.unroll_cell(&call, cell, mask.as_ref(), states)?;
        }
        let output = if self.sequences { b.stack(&outputs, time_axis)? } else { outputs.pop().unwrap_or_default() };
        Ok([output]
            .into_iter()
            .chain(self.state_order().into_iter().flat_map(|index| std::mem::take(&mut states[index])))
            .collect())
    }

    /// Runs one cell over a `[steps, batch, ...]` input, updating its states, and gives each step's output.
    fn unroll_cell(
        &self,
        c: &LayerCall,
        cell: &Cell,
        mask: Option<&Value>,
        states: &mut Vec<Value>,
    ) -> Result<Vec<Value>> {
        let stepper = Stepper::new(c, cell.kind)?;
        let projected = stepper.project(c.input())?;
        let mut shape = projected.shape()[1..].to_vec();
        shape[stepper.channel_axis] /= stepper.gates;
        let zeros = c.b.zeros(DType::F32, &shape)?;
        states.resize(cell.states(), zeros.clone());
        if let Some(state) = states.iter().find(|state| state.ty() != zeros.ty()) {
            bail!("a state must be {}, but is {}", zeros.ty(), state.ty());
        }
        // Each step's output is listed here, and again as it is stacked.
        afford(projected.shape()[0], 4 * size_of::<Value>())?;
        let mut outputs: Vec<Value> = Vec::new();
        for step in 0..projected.shape()[0] {
            let next = stepper.step(&c.b.index(&projected, 0, step)?, states)?;
            let Some(mask) = mask else {
                outputs.push(next[0].clone());
                *states = next;
                continue;
            };
            let mut spread = mask.shape()[1..].to_vec();
            spread.resize(shape.len(), 1);
            let counts = c.b.with_shape(&c.b.index(mask, 0, step)?, &spread)?;
            for (state, next) in states.iter_mut().zip(&next) {
                *state = c.b.select(&counts, next, state)?;
            }
            outputs.push(match self.dialect.is_keras() {
                true => {
                    c.b.select(&counts, &next[0], outputs.last().filter(|_| !self.zero_masked).unwrap_or(&zeros))?
                }
                false => states[0].clone(),
            });
        }
        Ok(outputs)
    }
}
