//! Cuts a graph into stages for the GPU and for the CPU, with as few hand-overs as can be.

use std::collections::HashMap;

use tensorite_graph::{Graph, Op, Source, ValueId};

use crate::GpuLimits;
use crate::support::refusal;

/// A part of a graph, whose inputs and outputs are nodes of the whole.
pub(crate) struct Stage {
    pub on_gpu: bool,
    pub graph: Graph,
    pub inputs: Vec<ValueId>,
    pub outputs: Vec<ValueId>,
}

/// The stages in running order, and each step that stays on the CPU with the reason. Every output is an op's result.
pub(crate) fn cut(graph: &Graph, limits: GpuLimits) -> (Vec<Stage>, Vec<(usize, String)>) {
    let mut is_live = vec![false; graph.nodes.len()];
    graph.outputs.iter().for_each(|&id| is_live[id] = true);
    for (id, node) in graph.nodes.iter().enumerate().rev() {
        if is_live[id] {
            node.inputs().iter().for_each(|&input| is_live[input] = true);
        }
    }
    let ops: Vec<_> = (0..graph.nodes.len()).filter(|&id| is_live[id] && graph.nodes[id].op().is_some()).collect();
    let mut refusals = vec![None; graph.nodes.len()];
    ops.iter().for_each(|&id| refusals[id] = refusal(graph, &graph.nodes[id], limits));

    let from = |first| earliest_turns(graph, &ops, &refusals, first);
    let turns = [0, 1].map(from).into_iter().min_by_key(|turns| gpu_turns(&ops, turns)).unwrap_or_default();
    // A turn with no product costs more to hand over than it saves, unless it is all that there is to do.
    let has_products = ops.iter().any(|&id| multiply_adds(graph, id) > 0);
    let pays = |id: usize| if has_products { multiply_adds(graph, id) > 0 } else { !is_view(graph, id) };
    let mut on_gpu = vec![false; turns.iter().max().map_or(0, |last| last + 1)];
    ops.iter().for_each(|&id| on_gpu[turns[id]] |= turns[id] % 2 == 1 && pays(id));

    let mut order = ops.clone();
    order.sort_by_key(|&id| turns[id]);
    let parts: Vec<_> = order
        .chunk_by(|&a, &b| on_gpu[turns[a]] == on_gpu[turns[b]] && (turns[a] == turns[b] || !on_gpu[turns[a]]))
        .collect();
    let mut part_of = vec![usize::MAX; graph.nodes.len()];
    parts.iter().enumerate().for_each(|(index, part)| part.iter().for_each(|&id| part_of[id] = index));
    let mut leaves = vec![false; graph.nodes.len()];
    graph.outputs.iter().for_each(|&id| leaves[id] = true);
    for &id in &ops {
        graph.nodes[id].inputs().iter().for_each(|&input| leaves[input] |= part_of[input] != part_of[id]);
    }
    let stages = parts.iter().map(|part| extract(graph, part, &leaves, on_gpu[turns[part[0]]])).collect();

    let stays = ops.iter().filter(|&&id| !on_gpu[turns[id]] && !is_view(graph, id));
    let reason = |id: usize| refusals[id].clone().unwrap_or("it is not worth a hand-over".into());
    (stages, stays.map(|&id| (graph.nodes[id].step, reason(id))).collect())
}

pub(crate) fn multiply_adds(graph: &Graph, id: ValueId) -> u64 {
    let node = &graph.nodes[id];
    node.op().map_or(0, |op| op.multiply_adds(&graph.types(node.inputs()), &node.ty))
}

fn is_view(graph: &Graph, id: ValueId) -> bool {
    matches!(graph.nodes[id].op(), Some(Op::Reinterpret(_)))
}

/// The first turn, from `first` on, in which each op can run. Even turns are the CPU's, and odd ones the GPU's.
fn earliest_turns(graph: &Graph, ops: &[ValueId], refusals: &[Option<String>], first: usize) -> Vec<usize> {
    let mut turns = vec![first; graph.nodes.len()];
    for &id in ops {
        let ready = graph.nodes[id].inputs().iter().map(|&input| turns[input]).max().unwrap_or(first);
        let can_run =
            if ready % 2 == 1 { refusals[id].is_none() } else { refusals[id].is_some() || is_view(graph, id) };
        turns[id] = ready + usize::from(!can_run);
    }
    turns
}

fn gpu_turns(ops: &[ValueId], turns: &[usize]) -> usize {
    ops.iter().map(|&id| turns[id].div_ceil(2)).max().unwrap_or(0)
}

fn extract(whole: &Graph, ops: &[ValueId], leaves: &[bool], on_gpu: bool) -> Stage {
    let mut stage = Stage { on_gpu, graph: Graph::default(), inputs: Vec::new(), outputs: Vec::new() };
    let mut renamed = HashMap::new();
    for &id in ops {
        let mut node = whole.nodes[id].clone();
        let Source::Op(_, inputs) = &mut node.source else { continue };
        for input in inputs {
            let outer = &whole.nodes[*input];
            *input = *renamed.entry(*input).or_insert_with(|| match outer.constant() {
                Some(constant) => stage.graph.push_constant(constant.clone(), node.step),
                None => {
                    stage.inputs.push(*input);
                    stage.graph.push(outer.ty.clone(), Source::Input(stage.inputs.len() - 1), node.step)
                }
            });
        }
        let own = stage.graph.push(node.ty, node.source, node.step);
        renamed.insert(id, own);
        if leaves[id] {
            stage.outputs.push(id);
            stage.graph.outputs.push(own);
        }
    }
    stage
}
