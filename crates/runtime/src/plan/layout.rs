//! Gives every tensor of a plan its place.

use tensorite_graph::{Error, ErrorKind, Graph, Result, Source, ValueId};

use super::batch::Parts;
use super::fuse::{Fused, view_offset};
use super::memory::{Request, assign_offsets};
use super::{Block, Plan, Span, Task};
use crate::{Context, Kernel};

/// Orders the kernels, and places their results in the caller's outputs or in the arena.
pub(super) fn lay_out(graph: &Graph, mut kernels: Vec<Option<Fused>>, parts: &Parts) -> Result<Plan> {
    let len = |id: ValueId| graph.nodes[id].ty.byte_len();
    // Each node as a byte offset into the node that owns its memory.
    let mut homes: Vec<(ValueId, usize)> = Vec::with_capacity(graph.nodes.len());
    for (id, node) in graph.nodes.iter().enumerate() {
        let view = view_offset(graph, node).filter(|_| kernels[id].is_none()).map(|offset| (node.inputs()[0], offset));
        homes.push(view.map_or((id, 0), |(source, offset)| (homes[source].0, homes[source].1 + offset)));
    }

    let mut places: Vec<Option<(Block, usize)>> = vec![None; graph.nodes.len()];
    let mut copied_outputs = Vec::new();
    for (index, &id) in graph.outputs.iter().enumerate() {
        let owner = homes[id].0;
        if kernels[owner].is_some() && places[owner].is_none() && len(owner) == len(id) {
            places[owner] = Some((Block::Output(index), 0));
        } else {
            copied_outputs.push((index, id));
        }
    }

    // Time is the node's number; copies to outputs come after all nodes.
    let mut last_read: Vec<Option<usize>> = vec![None; graph.nodes.len()];
    for (id, fused) in kernels.iter().enumerate() {
        fused.iter().flat_map(|fused| &fused.inputs).for_each(|&input| last_read[homes[input].0] = Some(id));
    }
    copied_outputs.iter().for_each(|&(_, id)| last_read[homes[id].0] = Some(graph.nodes.len()));

    let (mut constants, mut argument_lens, mut temporaries) = (Vec::new(), Vec::new(), Vec::new());
    for (id, node) in graph.nodes.iter().enumerate() {
        match &node.source {
            Source::Input(index) => {
                argument_lens.resize(argument_lens.len().max(index + 1), 0);
                argument_lens[*index] = len(id) * if parts.divides(id) { parts.count } else { 1 };
                places[id] = Some((Block::Argument(*index), 0));
            }
            Source::Constant(array) if last_read[id].is_some() => {
                places[id] = Some((Block::Constant(constants.len()), 0));
                constants.push(array.clone());
            }
            Source::Op(..) if kernels[id].is_some() && places[id].is_none() => temporaries.push(id),
            _ => {}
        }
    }
    // A joined tensor holds the earlier parts while the later ones are computed.
    let first_write = |id: ValueId| if parts.joins.contains(&id) { 0 } else { id };
    temporaries.sort_by_key(|&id| first_write(id));
    let request = |&id: &ValueId| Request { size: len(id), first: first_write(id), last: last_read[id].unwrap_or(id) };
    let (offsets, arena_len) = assign_offsets(&temporaries.iter().map(request).collect::<Vec<_>>())
        .ok_or_else(|| Error::new(ErrorKind::Limit, "the model's tensors do not fit in memory"))?;
    temporaries.iter().zip(offsets).for_each(|(&id, offset)| places[id] = Some((Block::Arena, offset)));

    let span = |id: ValueId| {
        let (owner, within) = homes[id];
        let (block, offset) =
            places[owner].ok_or_else(|| Error::invalid(format_args!("node {id} is never computed")))?;
        let stride = if parts.divides(owner) { len(owner) } else { 0 };
        Ok(Span { block, offset: offset + within, len: len(id), stride })
    };
    let task = |id: ValueId, fused: Fused, output: Span| -> Result<Task> {
        let Fused { kernel, inputs, name, step, multiply_adds } = fused;
        let inputs = inputs.into_iter().map(span).collect::<Result<_>>()?;
        Ok(Task { kernel, inputs, output, name, shape: graph.nodes[id].ty.shape().into(), step, multiply_adds })
    };
    let (mut tasks, mut repeated) = (Vec::new(), 0);
    for (id, fused) in kernels.iter_mut().enumerate() {
        let Some(fused) = fused.take() else { continue };
        let mut task = task(id, fused, span(id)?)?;
        if parts.joins.contains(&id) {
            (task.output.len, task.output.stride) = (len(id) / parts.count, len(id) / parts.count);
            task.name = "Copy".into();
        } else if id < parts.joins.start {
            task.shape[0] *= parts.count;
            task.multiply_adds = task.multiply_adds.saturating_mul(parts.count as u64);
        }
        repeated += usize::from(id < parts.joins.end);
        tasks.push(task);
    }
    for (index, id) in copied_outputs {
        let step = graph.nodes[id].step;
        let copy = Fused { kernel: Box::new(CopyBytes), inputs: vec![id], name: "Copy".into(), step, multiply_adds: 0 };
        tasks.push(task(id, copy, Span { block: Block::Output(index), offset: 0, len: len(id), stride: 0 })?);
    }
    tasks.retain(|task| task.output.len > 0);
    let output_lens = graph.outputs.iter().map(|&id| len(id)).collect();
    Ok(Plan { tasks, parts: parts.count, repeated, constants, argument_lens, output_lens, arena_len })
}

struct CopyBytes;

impl Kernel for CopyBytes {
    fn run(&self, _: Context<'_>, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        output.copy_from_slice(inputs[0]);
        Ok(())
    }
}
