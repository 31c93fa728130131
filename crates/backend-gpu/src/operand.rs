//! Where a kernel finds a tensor, and how it decodes what is stored there.

use tensorite_buffer::DType;
use tensorite_graph::{Constant, Evaluate, Graph, Op, ValueId};

use crate::support::is_simple;

/// What a shader binds.
#[derive(Clone, PartialEq)]
pub(crate) enum Storage {
    /// A tensor in the arena.
    Node(ValueId),
    Weights(Constant),
    /// Four words in the arena, for an index that is out of range: 1, the index, the axis's size, and the step.
    Fault,
}

pub(crate) struct Operand {
    pub storage: Storage,
    /// As stored.
    pub dtype: DType,
    /// The op that makes floats of it, if that happens as it is read.
    pub decoding: Option<Op>,
}

impl Operand {
    pub fn of(graph: &Graph, id: ValueId, evaluate: Evaluate) -> Operand {
        let id = beneath(graph, id);
        let node = &graph.nodes[id];
        let (storage, decoding) = match (node.constant(), node.op()) {
            (Some(constant), _) => match compressed(constant, evaluate) {
                Some((op, stored)) => (Storage::Weights(stored), Some(op)),
                None => (Storage::Weights(constant.clone()), None),
            },
            (_, Some(op)) if decodes(op, graph.nodes[node.inputs()[0]].ty.dtype()) => {
                return Operand { decoding: Some(op.clone()), ..Operand::of(graph, node.inputs()[0], evaluate) };
            }
            _ => (Storage::Node(id), None),
        };
        let dtype = if let Storage::Weights(stored) = &storage { stored.ty().dtype() } else { node.ty.dtype() };
        Operand { storage, dtype, decoding }
    }
}

/// Whether `op` is cheap enough for each reader to repeat, which keeps its operand small.
fn decodes(op: &Op, from: DType) -> bool {
    match op {
        Op::Cast(DType::F32, _) => from == DType::F16,
        Op::Dequantize(quantization) => matches!(from, DType::I8 | DType::U8 | DType::I4) && is_simple(quantization),
        _ => false,
    }
}

/// The narrow weights that `constant` was widened from, laid out as it is, and the op that widens them.
fn compressed(constant: &Constant, evaluate: Evaluate) -> Option<(Op, Constant)> {
    let (op, [from]) = constant.source()? else { return None };
    match op {
        _ if decodes(op, from.ty().dtype()) => Some((op.clone(), from.clone())),
        Op::Reinterpret(to) if to.dtype() == from.ty().dtype() => compressed(from, evaluate),
        Op::Strided(_) => {
            let (decoding, stored) = compressed(from, evaluate)?;
            Some((decoding, Constant::derive(op.clone(), &[stored], evaluate).ok()?))
        }
        _ => None,
    }
}

/// The tensor whose elements `id` is.
pub(crate) fn beneath(graph: &Graph, mut id: ValueId) -> ValueId {
    while let Some(Op::Reinterpret(_)) = graph.nodes[id].op() {
        id = graph.nodes[id].inputs()[0];
    }
    id
}

/// The bits of a constant of one element, as a shader holds it: an `f32` or an `i32`.
pub(crate) fn scalar(graph: &Graph, id: ValueId) -> Option<u32> {
    let buffer = Some(&graph.nodes[id]).filter(|node| node.ty.count() == 1)?.data()?.buffer();
    match buffer.dtype() {
        DType::F32 => buffer.get_as::<f32>(0).ok().map(f32::to_bits),
        DType::I32 | DType::I8 | DType::U8 | DType::Bool => buffer.get_as::<i32>(0).ok().map(|value| value as u32),
        _ => None,
    }
}
