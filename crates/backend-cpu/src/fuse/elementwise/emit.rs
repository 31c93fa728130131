//! Turns a region into the steps of a chain, with as few passes as the available steps allow.

use smallvec::{SmallVec, smallvec};
use tensorite_buffer::DType;
use tensorite_graph::{Binary, Op, Result, Unary, ValueId};
use tensorite_kernels::copy::Walk;

use super::Region;
use super::table::Tables;
use crate::lower::elementwise::quantized::{self, UNLIMITED};
use crate::lower::elementwise::{self, Chain, Link, Prepared, Step, combined};
use crate::lower::width;

/// The chain that computes `root`, and the tensors that it reads.
pub(super) fn chain(region: &Region, root: ValueId) -> Result<(Prepared, Vec<ValueId>)> {
    let ty = &region.planner.node(root).ty;
    let (chain, tables) = (Chain::new(ty.count()), Tables::new(region, ty.count()));
    let mut emitter = Emitter { region, tables, count: ty.count(), chain, inputs: Vec::new(), links: Vec::new() };
    emitter.link(root, ty.shape())?;
    Ok((emitter.chain.prepare(region.planner.isa), emitter.inputs))
}

/// An operand, and the node in whose shape it is read.
type Read = (ValueId, ValueId);

/// One step that stands for several nodes, and what it reads.
type Shortcut = (Step, SmallVec<[Read; 3]>);

struct Emitter<'a> {
    region: &'a Region<'a>,
    tables: Tables<'a>,
    count: usize,
    chain: Chain,
    inputs: Vec<ValueId>,
    /// What has been emitted: a node, the shape it is broadcast to if it needs to be, and its value.
    links: Vec<(ValueId, &'a [usize], Link)>,
}

impl<'a> Emitter<'a> {
    fn input(&mut self, id: ValueId) -> usize {
        self.inputs.iter().position(|&input| input == id).unwrap_or_else(|| {
            self.inputs.push(id);
            self.inputs.len() - 1
        })
    }

    /// The value of a node, broadcast to `shape`.
    fn link(&mut self, id: ValueId, shape: &'a [usize]) -> Result<Link> {
        let planner = self.region.planner;
        let ty = &planner.node(id).ty;
        let whole = ty.count() == self.count;
        let shape = if whole { ty.shape() } else { shape };
        if let Some(&(.., link)) = self.links.iter().find(|&&(own, own_shape, _)| own == id && own_shape == shape) {
            return Ok(link);
        }
        let link = match self.region.op(id) {
            None => {
                let input = self.input(id);
                self.chain.operand(input, ty, shape)
            }
            Some((Op::Reinterpret(_), inputs)) => self.link(inputs[0], shape)?,
            Some((Op::Strided(pattern), inputs)) => {
                let walk = Walk::new(&pattern.shape, &pattern.strides, pattern.offset, width(ty.dtype()));
                let input = self.input(inputs[0]);
                self.chain.view(input, walk, ty.dtype())
            }
            Some((op, inputs)) => match whole.then(|| self.shortcut(id)).flatten() {
                Some((step, reads)) => {
                    let operands =
                        reads.iter().map(|&(input, reader)| self.link(input, planner.node(reader).ty.shape()));
                    let operands = operands.collect::<Result<SmallVec<[_; 3]>>>()?;
                    self.chain.push(step, &operands, ty.dtype())
                }
                None => {
                    let operands = inputs.iter().map(|&input| self.link(input, shape));
                    let operands = operands.collect::<Result<SmallVec<[_; 3]>>>()?;
                    self.chain.apply(op, &operands, ty.dtype())?
                }
            },
        };
        self.links.push((id, shape, link));
        Ok(link)
    }

    fn shortcut(&self, id: ValueId) -> Option<Shortcut> {
        if let Some((origin, table)) = self.tables.of(id) {
            // Bytes that a binary op has just made, and that pass through unchanged, need no second step.
            if let (true, Some((op @ Op::Binary(_), &[a, b]))) =
                (table.iter().copied().eq(0..=255), self.region.op(origin))
                && let Some(step) = elementwise::step(op, self.region.planner.node(a).ty.dtype())
            {
                return Some((step, smallvec![(a, origin), (b, origin)]));
            }
            return Some((quantized::lookup(table), smallvec![(origin, id)]));
        }
        match self.region.op(id)? {
            (Op::Quantize(..), _) => self.quantizing(id),
            _ if self.region.planner.node(id).ty.dtype() == DType::F32 => {
                self.activation(id).or_else(|| self.linear(id))
            }
            _ => None,
        }
    }

    /// The operands of a node of the region that is a binary op of this kind.
    fn binary(&self, id: ValueId, kind: Binary) -> Option<[ValueId; 2]> {
        match self.region.op(id)? {
            (Op::Binary(own), &[a, b]) if *own == kind => Some([a, b]),
            _ => None,
        }
    }

    /// For a commutative op with a scalar on either side, the other operand and the scalar.
    fn with_scalar(&self, id: ValueId, kind: Binary) -> Option<(ValueId, f32)> {
        self.region.planner.with_scalar(self.binary(id, kind)?)
    }

    /// What a node clamps, and the limits; or the node itself and no limits.
    fn unclamped(&self, id: ValueId) -> (ValueId, [f32; 2]) {
        if let Some((&Op::Unary(Unary::Clamp(low, high)), &[x])) = self.region.op(id) {
            return (x, [low, high]);
        }
        let (x, high) = self.with_scalar(id, Binary::Min).unwrap_or((id, f32::INFINITY));
        match self.with_scalar(x, Binary::Max) {
            Some((inner, low)) if low <= high => (inner, [low, high]),
            _ => (x, [f32::NEG_INFINITY, high]),
        }
    }

    fn quantizing(&self, id: ValueId) -> Option<Shortcut> {
        let (&Op::Quantize(to, ref quantization), &[input]) = self.region.op(id)? else { return None };
        let (x, limits) = self.unclamped(input);
        let dequantized = |id: ValueId| match self.region.op(id)? {
            (Op::Dequantize(own), &[levels]) => Some((own, levels, self.region.planner.node(levels).ty.dtype())),
            _ => None,
        };
        if let Some((&Op::Binary(kind), &[a, b])) = self.region.op(x)
            && let Some((a, b)) = dequantized(a).zip(dequantized(b))
            && a.2 == b.2
            && let Some(step) = quantized::binary(kind, a.2, [a.0, b.0], to, quantization, limits)
        {
            return Some((step, smallvec![(a.1, x), (b.1, x)]));
        }
        (limits[0] <= 0.0 && 0.0 <= limits[1])
            .then(|| (quantized::quantize(to, quantization, limits), smallvec![(x, id)]))
    }

    /// The `x` of a node that is `erf(x / √2) / 2 + 1 / 2`.
    fn normal_distribution_of(&self, id: ValueId) -> Option<ValueId> {
        let operand = |id, kind, wanted: f32| Some(self.with_scalar(id, kind).filter(|found| found.1 == wanted)?.0);
        match self.region.op(operand(operand(id, Binary::Add, 0.5)?, Binary::Mul, 0.5)?)? {
            (Op::Unary(Unary::Erf), &[scaled]) => operand(scaled, Binary::Mul, std::f32::consts::FRAC_1_SQRT_2),
            _ => None,
        }
    }

    fn activation(&self, id: ValueId) -> Option<Shortcut> {
        let is_sigmoid_of = |id, x| matches!(self.region.op(id), Some((Op::Unary(Unary::Sigmoid), &[own])) if own == x);
        let (step, x) = match self.region.op(id)? {
            (Op::Binary(Binary::Prelu), &[x, slope]) => (combined::leak(self.region.planner.scalar(slope)?), x),
            (Op::Binary(Binary::Pow), &[x, exponent]) => (combined::power(self.region.planner.scalar(exponent)?)?, x),
            (Op::Binary(Binary::Mul), &[a, b]) if is_sigmoid_of(b, a) => (combined::swish(), a),
            (Op::Binary(Binary::Mul), &[a, b]) if is_sigmoid_of(a, b) => (combined::swish(), b),
            (Op::Binary(Binary::Mul), &[x, share]) if self.normal_distribution_of(share) == Some(x) => {
                (combined::gelu(), x)
            }
            _ => return None,
        };
        Some((step, smallvec![(x, id)]))
    }

    /// A product, a sum and a clamp, of which some may be missing.
    fn linear(&self, id: ValueId) -> Option<Shortcut> {
        let (sum, limits) = self.unclamped(id);
        let difference = self.binary(sum, Binary::Sub);
        if let Some((x, minuend)) = difference.and_then(|[a, b]| Some((b, self.region.planner.scalar(a)?))) {
            return Some((combined::affine(-1.0, minuend, limits), smallvec![(x, sum)]));
        }
        let shifted = self
            .with_scalar(sum, Binary::Add)
            .or_else(|| difference.and_then(|[a, b]| Some((a, -self.region.planner.scalar(b)?))));
        if let (None, Some([a, b])) = (shifted, self.binary(sum, Binary::Add)) {
            let factors = |product, other| self.binary(product, Binary::Mul).map(|factors| (product, factors, other));
            let is_plain = |&(product, ..): &(ValueId, _, _)| {
                self.with_scalar(product, Binary::Mul).is_none() && self.activation(product).is_none()
            };
            return match factors(a, b).filter(is_plain).or_else(|| factors(b, a).filter(is_plain)) {
                Some((product, [x, y], other)) => {
                    Some((combined::product_sum(limits), smallvec![(x, product), (y, product), (other, sum)]))
                }
                None => (limits != UNLIMITED).then(|| (combined::sum(limits), smallvec![(a, sum), (b, sum)])),
            };
        }
        let (product, shift) = shifted.unwrap_or((sum, -0.0));
        let (x, scale) = self.with_scalar(product, Binary::Mul).unwrap_or((product, 1.0));
        (x != id).then(|| (combined::affine(scale, shift, limits), smallvec![(x, id)]))
    }
}
