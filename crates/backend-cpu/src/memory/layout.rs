//! Gives every tensor of a plan its place.

use std::collections::HashMap;

use tensorite_graph::{Error, ErrorKind, Graph, Result, Source, ValueId};

use super::plan::{Draft, Plan, Region, Span, Task};
use super::storage::Storage;
use crate::batch::Parts;
use crate::fuse::Fused;
use crate::lower::copy_bytes;
use tensorite_runtime::offsets::{Request, assign_offsets};

/// Orders the kernels, and places their results in the caller's outputs or in the arena.
pub(crate) fn lay_out(graph: &Graph, kernels: Vec<Option<Fused>>, parts: &Parts) -> Result<Plan> {
    let mut layout = Layout {
        graph,
        parts,
        storage: Storage::assign(graph, &kernels, parts),
        places: vec![None; graph.nodes.len()],
        is_aliased: vec![false; graph.outputs.len()],
        draft: Draft { parts: parts.count, ..Draft::default() },
    };
    layout.place_inputs()?;
    let mut copies = layout.place_outputs(&kernels);
    layout.place_temporaries(&kernels, &mut copies)?;
    for (id, fused) in kernels.into_iter().enumerate() {
        fused.map_or(Ok(()), |fused| layout.compute(id, fused))?;
    }
    layout.copy_outputs(&copies)?;
    layout.draft.verify()
}

/// An output that is not computed where it belongs.
struct OutputCopy {
    output: usize,
    /// Its place in the arena on the way, if it would otherwise be overwritten by another's copy.
    staging: Option<usize>,
}

struct Layout<'a> {
    graph: &'a Graph,
    parts: &'a Parts,
    storage: Storage,
    /// The region and offset of each owner.
    places: Vec<Option<(Region, usize)>>,
    /// The outputs that start as inputs.
    is_aliased: Vec<bool>,
    draft: Draft,
}

impl Layout<'_> {
    fn len(&self, id: ValueId) -> usize {
        self.graph.nodes[id].ty.byte_len()
    }

    fn place_inputs(&mut self) -> Result<()> {
        let aliases: HashMap<_, _> = self.graph.aliases.iter().map(|alias| (alias.input, alias.output)).collect();
        for (id, node) in self.graph.nodes.iter().enumerate() {
            match &node.source {
                &Source::Input(index) => {
                    let len = self.len(id) * if self.parts.divides(id) { self.parts.count } else { 1 };
                    let (lens, alias) = (&mut self.draft.argument_lens, aliases.get(&index).copied());
                    lens.resize(lens.len().max(index + 1), Some(0));
                    lens[index] = alias.is_none().then_some(len);
                    alias.into_iter().for_each(|output| self.is_aliased[output] = true);
                    self.places[id] = Some((alias.map_or(Region::Argument(index), Region::Output), 0));
                }
                Source::Constant(constant) if self.storage.last_read[id].is_some() => {
                    self.places[id] = Some((Region::Constant(self.draft.constants.len()), 0));
                    self.draft.constants.push(constant.array()?.clone());
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Lets kernels write the outputs directly where they can, and gives the others.
    fn place_outputs(&mut self, kernels: &[Option<Fused>]) -> Vec<OutputCopy> {
        // Until when each output's memory still holds an input that is needed.
        let mut busy = vec![None; self.graph.outputs.len()];
        for (place, &last_read) in self.places.iter().zip(&self.storage.last_read) {
            if let Some((Region::Output(output), _)) = place {
                busy[*output] = last_read;
            }
        }
        let mut copies = Vec::new();
        for (output, &id) in self.graph.outputs.iter().enumerate() {
            let (owner, place) = (self.storage.owner(id), Some((Region::Output(output), 0)));
            let is_whole = self.len(owner) == self.len(id);
            if is_whole && kernels[owner].is_some() && self.places[owner].is_none() && busy[output] < Some(owner) {
                self.places[owner] = place;
            } else if !(is_whole && self.places[owner] == place) {
                copies.push(OutputCopy { output, staging: None });
            }
        }
        self.draft.output_lens = self.graph.outputs.iter().map(|&id| self.len(id)).collect();
        copies
    }

    fn is_in_aliased_output(&self, place: Option<Region>) -> bool {
        matches!(place, Some(Region::Output(output)) if self.is_aliased[output])
    }

    fn place_temporaries(&mut self, kernels: &[Option<Fused>], copies: &mut [OutputCopy]) -> Result<()> {
        let is_unplaced =
            |&id: &ValueId| kernels[id].is_some() && self.storage.owner(id) == id && self.places[id].is_none();
        let mut temporaries: Vec<_> = (0..kernels.len()).filter(is_unplaced).collect();
        // A joined tensor holds the earlier parts while the later ones are computed.
        let first_write = |id: ValueId| if self.parts.joins.contains(&id) { 0 } else { id };
        temporaries.sort_by_key(|&id| first_write(id));
        let request = |&id: &ValueId| Request {
            size: self.len(id),
            first: first_write(id),
            last: self.storage.last_read[id].unwrap_or(id),
        };
        let needs_staging = |copy: &&mut OutputCopy| {
            let source = self.places[self.storage.owner(self.graph.outputs[copy.output])];
            self.is_in_aliased_output(source.map(|(region, _)| region))
        };
        let (staged, end): (Vec<_>, _) = (copies.iter_mut().filter(needs_staging).collect(), kernels.len());
        let staging =
            staged.iter().map(|copy| Request { size: self.draft.output_lens[copy.output], first: end, last: end });
        let (offsets, arena_len) = assign_offsets(&temporaries.iter().map(request).chain(staging).collect::<Vec<_>>())
            .ok_or_else(|| Error::new(ErrorKind::Limit, "the model's tensors do not fit in memory"))?;
        temporaries.iter().zip(&offsets).for_each(|(&id, &offset)| self.places[id] = Some((Region::Arena, offset)));
        staged.into_iter().zip(&offsets[temporaries.len()..]).for_each(|(copy, &offset)| copy.staging = Some(offset));
        self.draft.arena_len = arena_len;
        Ok(())
    }

    fn span(&self, id: ValueId) -> Result<Span> {
        let (owner, within) = self.storage.homes[id];
        let (region, offset) =
            self.places[owner].ok_or_else(|| Error::invalid(format_args!("node {id} is never computed")))?;
        let stride = if self.parts.divides(owner) { self.len(owner) } else { 0 };
        Ok(Span { region, offset: offset + within, len: self.len(id), stride })
    }

    fn task(&self, id: ValueId, fused: Fused, inputs: Vec<Span>, output: Span) -> Task {
        let (Fused { kernel, name, step, multiply_adds, .. }, shape) = (fused, self.graph.nodes[id].ty.shape().into());
        let is_journaled = self.is_in_aliased_output(Some(output.region));
        Task { kernel, inputs, output, is_journaled, name, shape, step, multiply_adds }
    }

    fn push(&mut self, task: Task) {
        if task.output.len > 0 {
            self.draft.tasks.push(task);
        }
    }

    fn copy(&mut self, id: ValueId, from: Span, to: Span) {
        let (name, step) = ("Copy".into(), self.graph.nodes[id].step);
        let fused = Fused { kernel: copy_bytes(), inputs: Vec::new(), name, step, multiply_adds: 0 };
        self.push(self.task(id, fused, vec![from], to));
    }

    fn compute(&mut self, id: ValueId, fused: Fused) -> Result<()> {
        let mut inputs = fused.inputs.iter().map(|&input| self.span(input)).collect::<Result<Vec<_>>>()?;
        let (output, parts) = (self.span(id)?, self.parts);
        if fused.kernel.updates() {
            if self.storage.owner(id) == id {
                self.copy(id, inputs[0], output);
            }
            inputs[0].len = 0;
        }
        let mut task = self.task(id, fused, inputs, output);
        if parts.joins.contains(&id) {
            (task.output.len, task.output.stride) = (output.len / parts.count, output.len / parts.count);
            task.name = "Copy".into();
        } else if id < parts.joins.start {
            task.shape[0] *= parts.count;
            task.multiply_adds = task.multiply_adds.saturating_mul(parts.count as u64);
        }
        self.push(task);
        if id < parts.joins.end {
            self.draft.repeated = self.draft.tasks.len();
        }
        Ok(())
    }

    /// What lies in an output that started as an input is taken out before any copy writes there.
    fn copy_outputs(&mut self, copies: &[OutputCopy]) -> Result<()> {
        let mut last_moves = Vec::new();
        for &OutputCopy { output, staging } in copies {
            let id = self.graph.outputs[output];
            let (from, len) = (self.span(id)?, self.len(id));
            let whole = |region, offset| Span { region, offset, len, stride: 0 };
            let target = whole(Region::Output(output), 0);
            match (staging, self.is_aliased[output]) {
                (_, false) => self.copy(id, from, target),
                (None, true) => last_moves.push((id, from, target)),
                (Some(offset), true) => {
                    self.copy(id, from, whole(Region::Arena, offset));
                    last_moves.push((id, whole(Region::Arena, offset), target));
                }
            }
        }
        last_moves.into_iter().for_each(|(id, from, to)| self.copy(id, from, to));
        Ok(())
    }
}
