//! Decides which nodes share their bytes: a view with its operand, and an update with an operand that dies there.

use tensorite_graph::{Graph, Source, ValueId};

use crate::batch::Parts;
use crate::fuse::{Fused, view_offset};

/// Time is a node's number. The graph's outputs are read after all nodes.
pub(super) struct Storage {
    /// Each node as a byte offset into the node that owns its memory.
    pub homes: Vec<(ValueId, usize)>,
    /// For each owner, when its memory is last read.
    pub last_read: Vec<Option<usize>>,
}

impl Storage {
    pub fn assign(graph: &Graph, kernels: &[Option<Fused>], parts: &Parts) -> Storage {
        let mut homes: Vec<(ValueId, usize)> = Vec::with_capacity(graph.nodes.len());
        for (id, node) in graph.nodes.iter().enumerate() {
            let view = view_offset(graph, node).filter(|_| kernels[id].is_none());
            let source = view.map(|offset| (homes[node.inputs()[0]], offset));
            homes.push(source.map_or((id, 0), |((owner, start), offset)| (owner, start + offset)));
        }
        let mut last_read = vec![None; graph.nodes.len()];
        for (id, fused) in kernels.iter().enumerate() {
            fused.iter().flat_map(|fused| &fused.inputs).for_each(|&input| last_read[homes[input].0] = Some(id));
        }
        graph.outputs.iter().for_each(|&id| last_read[homes[id].0] = Some(graph.nodes.len()));

        // The one rule for working in place. Going forwards, it lets a chain of updates share one owner.
        let mut owners: Vec<ValueId> = (0..graph.nodes.len()).collect();
        for (id, fused) in kernels.iter().enumerate() {
            let Some(fused) = fused.as_ref().filter(|fused| fused.kernel.updates()) else { continue };
            let owner_of = |input: &ValueId| owners[homes[*input].0];
            let owner = owner_of(&fused.inputs[0]);
            let is_writable = match graph.nodes[owner].source {
                Source::Input(index) => graph.aliases.iter().any(|alias| alias.input == index),
                Source::Op(..) => owner >= parts.joins.start,
                Source::Constant(_) => false,
            };
            let is_whole = graph.nodes[owner].ty.byte_len() == graph.nodes[id].ty.byte_len();
            let dies = last_read[owner] == Some(id) && !fused.inputs[1..].iter().any(|other| owner_of(other) == owner);
            if is_writable && is_whole && dies {
                (owners[id], last_read[owner]) = (owner, last_read[id].or(Some(id)));
            }
        }
        homes.iter_mut().for_each(|(owner, _)| *owner = owners[*owner]);
        Storage { homes, last_read }
    }

    pub fn owner(&self, id: ValueId) -> ValueId {
        self.homes[id].0
    }
}
