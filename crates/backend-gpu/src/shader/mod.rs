//! Writes a kernel's WGSL.
//!
//! Every invocation ends with four consecutive elements, which `finish` takes through the epilogue and stores as one
//! word or vector. So no two write to the same word. Sizes, scales and limits are parameters and never text, which lets
//! layers of one structure share a pipeline.

mod elementwise;
mod fold;
mod image;
mod index;
mod moves;
mod product;
mod source;

use tensorite_graph::{Evaluate, Graph, Op, Shape, ValueId};

use crate::GpuLimits;
use crate::fuse::Group;
use crate::lower::{is_depthwise, is_product};
use crate::operand::Storage;
use source::Shader;

/// A shader and how to start it.
pub(crate) struct Kernel {
    pub source: String,
    /// Binding 0.
    pub parameters: Vec<u32>,
    /// Bindings 1 and up. The first is the result.
    pub bindings: Vec<Storage>,
    pub workgroups: [u32; 2],
    pub result: ValueId,
    /// For profiles.
    pub name: String,
    pub is_product: bool,
    pub step: usize,
    pub shape: Shape,
}

pub(crate) fn generate(graph: &Graph, group: &Group, evaluate: Evaluate, limits: GpuLimits) -> Kernel {
    let shader = Shader::new(graph, group.result, evaluate);
    elementwise::finish(&shader, group);
    let workgroups = match group.root.map(|id| &graph.nodes[id]) {
        None => fold::each_vector(&shader, "vec4(0)"),
        Some(node) => match node.op().expect("a root is an op") {
            op if is_depthwise(op, &graph.types(node.inputs())) => image::depthwise(&shader, node),
            op if is_product(op) => product::product(&shader, node),
            Op::Pool { average, window } => image::pool(&shader, node, *average, window),
            Op::Col2Im { window, .. } => image::col2im(&shader, node, window),
            Op::Resize { .. } => image::resize(&shader, node),
            Op::Reduce(kind, axes) => fold::reduce(&shader, node, *kind, axes),
            Op::Strided(pattern) => moves::strided(&shader, node, pattern),
            Op::Concat { axis } => moves::concat(&shader, node, *axis),
            Op::Pad(amounts) => moves::pad(&shader, node, amounts),
            Op::Gather { axis, batch_dims } => moves::gather(&shader, node, *axis, *batch_dims),
            Op::UpdateSlice => moves::update_slice(&shader, node),
            other => unreachable!("{} has no shader", other.name()),
        },
    };
    let members = || group.root.iter().chain(&group.epilogue).map(|&id| &graph.nodes[id]);
    let name = members().filter_map(|node| node.op().map(Op::name)).collect::<Vec<_>>().join(" + ");
    let (step, shape) = (members().next().map_or(0, |node| node.step), graph.nodes[group.result].ty.shape().into());
    let is_product = members().any(|node| node.op().is_some_and(is_product));
    let rows = workgroups.div_ceil(limits.workgroups);
    let (source, parameters, bindings) = shader.into_parts();
    let workgroups = [workgroups.div_ceil(rows) as u32, rows as u32];
    Kernel { source, parameters, bindings, workgroups, result: group.result, name, is_product, step, shape }
}
