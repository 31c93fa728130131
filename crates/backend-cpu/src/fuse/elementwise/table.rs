//! Finds the values of a region that depend on just one byte, and tabulates them.

use smallvec::SmallVec;
use tensorite_buffer::{Buffer, DType};
use tensorite_cpu::Pool;
use tensorite_graph::{Array, Op, ValueId};

use super::Region;
use crate::eager::evaluate;

/// What an element of a node is a function of.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Constant,
    /// The element at the same position of an 8-bit tensor.
    Byte(ValueId),
    Several,
}

/// For each node of a region that depends on one byte alone, the earliest tensor that holds that byte.
pub(super) struct Tables<'a> {
    region: &'a Region<'a>,
    origins: Vec<(ValueId, ValueId)>,
}

fn find<T>(pairs: &[(ValueId, T)], id: ValueId) -> Option<&T> {
    pairs.iter().find(|pair| pair.0 == id).map(|pair| &pair.1)
}

fn is_byte(dtype: DType) -> bool {
    matches!(dtype, DType::I8 | DType::U8)
}

impl<'a> Tables<'a> {
    pub fn new(region: &'a Region<'a>, count: usize) -> Tables<'a> {
        let mut origins = Vec::new();
        for &id in region.nodes.iter().filter(|&&id| !matches!(region.op(id), Some((Op::Strided(_), _)))) {
            let origin_of = |&input: &ValueId| match (find(&origins, input), region.planner.node(input)) {
                (Some(&origin), _) => Origin::Byte(origin),
                (None, node) if node.constant().is_some() && node.ty.count() == 1 => Origin::Constant,
                (None, node) if is_byte(node.ty.dtype()) && node.ty.count() == count => Origin::Byte(input),
                _ => Origin::Several,
            };
            let operands = region.planner.node(id).inputs().iter().map(origin_of);
            let varying = operands.filter(|&origin| origin != Origin::Constant);
            if let Some(Origin::Byte(origin)) = varying.reduce(|a, b| if a == b { a } else { Origin::Several }) {
                origins.push((id, origin));
            }
        }
        Tables { region, origins }
    }

    /// If an 8-bit node is a function of another, that one and the function's table.
    pub fn of(&self, id: ValueId) -> Option<(ValueId, [u8; 256])> {
        let planner = self.region.planner;
        let origin = *find(&self.origins, id).filter(|_| is_byte(planner.node(id).ty.dtype()))?;
        let every_byte = Buffer::from_vec((0..=255u8).collect()).reinterpret(planner.node(origin).ty.dtype()).ok()?;
        let mut values = vec![(origin, Array::new(every_byte, &[256]).ok()?)];
        for &(next, _) in self.origins.iter().filter(|&&(next, own)| next <= id && own == origin) {
            let (op, inputs) = self.region.op(next)?;
            let scalar = |input: ValueId| Array::new(planner.node(input).data()?.buffer().clone(), &[]).ok();
            let operands = inputs.iter().map(|&input| find(&values, input).cloned().or_else(|| scalar(input)));
            let operands = operands.collect::<Option<SmallVec<[Array; 3]>>>()?;
            let value = match op {
                Op::Reinterpret(_) => operands[0].clone(),
                // A byte that the tensor never holds may be an error, such as a zero divisor. Then there is no table.
                _ => evaluate(op, &operands.iter().collect::<SmallVec<[_; 3]>>(), Pool::serial()).ok()?,
            };
            values.push((next, value));
        }
        Some((origin, find(&values, id)?.bytes().try_into().ok()?))
    }
}
