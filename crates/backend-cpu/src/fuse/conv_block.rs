//! A convolution with the padding before it and the elementwise ops after it that its kernel can take in.

use tensorite_buffer::DType;
use tensorite_graph::{Arithmetic, Array, Binary, Constant, Conv, Op, Result, TensorType, Unary, ValueId};
use tensorite_kernels::conv::{Activation, Layer};

use super::Planner;
use crate::eager::evaluate_constant;
use crate::lower::window::layer;
use crate::weights::ModelWeights;

const UNCLAMPED: [f32; 2] = [f32::NEG_INFINITY, f32::INFINITY];

pub(super) struct ConvBlock {
    /// The convolution's own node, and the last node that the block computes.
    pub node: ValueId,
    pub root: ValueId,
    pub input: ValueId,
    pub residual: Option<ValueId>,
    pub conv: Conv,
    /// Those of the input, the weights and the result.
    types: [TensorType; 3],
    pub weights: ModelWeights,
    pub bias: Option<Array>,
    pub activation: Activation,
    pub name: String,
}

impl ConvBlock {
    /// The block around `node`, if that is a convolution with fixed weights. It stops short of `taken` nodes.
    pub fn around(planner: &Planner, node: ValueId, taken: &mut [bool]) -> Result<Option<ConvBlock>> {
        let (Some(Op::Conv(conv)), inputs) = (planner.node(node).op(), planner.node(node).inputs()) else {
            return Ok(None);
        };
        let is_fixed = |&id: &ValueId| planner.node(id).constant().is_some();
        if !inputs[1..].iter().all(is_fixed) || inputs.iter().any(|&id| planner.node(id).ty.count() == 0) {
            return Ok(None);
        }
        let mut constants = inputs[1..].iter().filter_map(|&id| planner.node(id).constant());
        let (Some(weights), [height, width]) = (constants.next(), conv.window.size) else { return Ok(None) };
        let kind = if weights.ty().shape()[3] == 1 && planner.node(inputs[0]).ty.shape()[3] > 1 {
            "Depthwise"
        } else {
            "Conv"
        };
        let mut block = ConvBlock {
            node,
            root: node,
            input: inputs[0],
            residual: None,
            conv: (**conv).clone(),
            types: [inputs[0], inputs[1], node].map(|id| planner.node(id).ty.clone()),
            weights: ModelWeights(weights.clone()),
            bias: constants.next().map(Constant::array).transpose()?.cloned(),
            activation: Activation::clamp(conv.clamp),
            name: format!("{kind} {height}x{width}"),
        };
        block.absorb_padding(planner);
        let mut last = node;
        while let Some(reader) = planner.sole_reader(last).filter(|&reader| !taken[reader]) {
            let ty = &planner.node(reader).ty;
            if ty.dtype() != DType::F32 || ty.count() != block.types[2].count() || block.types[2].dtype() != DType::F32
            {
                break;
            }
            if !matches!(planner.node(reader).op(), Some(Op::Reinterpret(_))) {
                if !block.absorb(planner, last, reader)? {
                    break;
                }
                (block.root, taken[reader]) = (reader, true);
            }
            last = reader;
        }
        let floats = block.types[2].dtype() == DType::F32;
        if let Some(product) = ConvBlock::swish_of(planner, last).filter(|&product| floats && !taken[product]) {
            (block.root, block.activation.swish, taken[product]) = (product, true, true);
            block.name += " + Swish";
        }
        Ok(Some(block))
    }

    pub fn layer(&self) -> Layer<'_> {
        let bias = self.bias.as_ref().map_or(&[][..], Array::bytes);
        Layer { activation: self.activation.clone(), ..layer(&self.conv, self.types.each_ref(), &self.weights, bias) }
    }

    fn channels(&self) -> usize {
        self.types[2].shape()[3]
    }

    /// The node that is `x * sigmoid(x)`, if nothing else needs the float `x` or its sigmoid.
    fn swish_of(planner: &Planner, x: ValueId) -> Option<ValueId> {
        let (&[product, sigmoid], false) = (&planner.readers[x][..], planner.stored[x]) else { return None };
        let ops = [product, sigmoid].map(|id| planner.node(id).op());
        let is_swish = matches!(ops, [Some(Op::Binary(Binary::Mul)), Some(Op::Unary(Unary::Sigmoid))]);
        (is_swish && planner.sole_reader(sigmoid) == Some(product) && planner.node(x).ty.dtype() == DType::F32)
            .then_some(product)
    }

    /// The amounts of a pad whose fill is `zero`, and what it pads.
    fn zero_padding(planner: &Planner, id: ValueId, zero: f32) -> Option<(&[[usize; 2]], ValueId)> {
        let (Op::Pad(amounts), &[source, fill]) = (planner.node(id).op()?, planner.node(id).inputs()) else {
            return None;
        };
        let is_zero = planner.node(fill).data()?.buffer().to_vec::<f32>().ok()? == [zero];
        (is_zero && planner.node(source).ty.count() > 0).then_some((amounts, source))
    }

    fn absorb_padding(&mut self, planner: &Planner) {
        let zero = if let Arithmetic::Quantized { input, .. } = &self.conv.arithmetic {
            input.zero_points()[0] as f32
        } else {
            0.0
        };
        if let Some((&[[0, 0], rows, columns, [0, 0]], source)) = ConvBlock::zero_padding(planner, self.input, zero) {
            for (padding, more) in self.conv.window.padding.iter_mut().zip([rows, columns]) {
                *padding = [padding[0] + more[0], padding[1] + more[1]];
            }
            (self.input, self.types[0]) = (source, planner.node(source).ty.clone());
        }
    }

    /// One value per output channel, if `id` is a constant that varies along no other axis of `reader`.
    fn per_channel(&self, planner: &Planner, id: ValueId, reader: ValueId) -> Option<Vec<f32>> {
        let (constant, channels) = (&planner.node(id).ty, self.channels());
        let (count, shape) = (constant.count(), planner.node(reader).ty.shape());
        let inner: usize =
            shape.iter().rev().zip(constant.shape().iter().rev()).take_while(|(a, b)| a == b).map(|(a, _)| a).product();
        let fits = count == 1 || (count == channels && inner == count);
        let values: Vec<f32> = fits.then(|| planner.node(id).data())??.buffer().to_vec().ok()?;
        Some(values.repeat(channels / count))
    }

    /// Takes in `reader`, whose operand `last` is the block's result so far, if the kernel can do it.
    fn absorb(&mut self, planner: &Planner, last: ValueId, reader: ValueId) -> Result<bool> {
        let node = planner.node(reader);
        let other = node.inputs().iter().copied().find(|&id| id != last && matches!(node.op(), Some(Op::Binary(_))));
        let constant = other.and_then(|other| self.per_channel(planner, other, reader));
        let scalar =
            constant.as_ref().map(|values| values[0]).filter(|first| constant.iter().flatten().all(|x| x == first));
        let is_first = node.inputs()[0] == last;
        let Activation { slopes, hard_swish, clamp, .. } = &self.activation;
        let (float, unclamped) = (self.conv.arithmetic == Arithmetic::Float, *clamp == UNCLAMPED);
        let inactive = slopes.is_empty() && !hard_swish && unclamped;
        let linear = inactive && self.residual.is_none();
        match (node.op(), constant, scalar) {
            (Some(&Op::Unary(Unary::Clamp(low, high))), ..) if low <= high => self.clamp(low, high),
            (Some(Op::Binary(Binary::Max)), _, Some(low)) => self.clamp(low, f32::INFINITY),
            (Some(Op::Binary(Binary::Min)), _, Some(high)) => self.clamp(f32::NEG_INFINITY, high),
            (Some(Op::Unary(Unary::HardSwish)), ..) if !hard_swish && unclamped => self.activation.hard_swish = true,
            (Some(Op::Binary(Binary::Prelu)), Some(slopes), _) if inactive && is_first => {
                self.activation.slopes = slopes
            }
            (Some(Op::Binary(Binary::Add)), Some(terms), _) if linear => {
                self.adjust_bias(|channel, bias| bias + terms[channel])?
            }
            (Some(Op::Binary(Binary::Sub)), Some(terms), _) if linear && is_first => {
                self.adjust_bias(|channel, bias| bias - terms[channel])?;
            }
            (Some(Op::Binary(Binary::Mul)), Some(factors), _)
                if float && linear && factors.iter().all(|x| x.is_finite()) =>
            {
                self.scale(&factors, other.and_then(|other| planner.node(other).constant()))?;
            }
            (Some(Op::Binary(Binary::Add)), None, _) if linear && !self.layer().runs_depthwise() => {
                let Some(other) = other.filter(|&other| planner.node(other).ty.count() == node.ty.count()) else {
                    return Ok(false);
                };
                self.add_residual(planner, other);
            }
            _ => return Ok(false),
        }
        self.name.extend([" + ", node.op().map_or("", Op::name)]);
        Ok(true)
    }

    fn clamp(&mut self, low: f32, high: f32) {
        self.activation.clamp = self.activation.clamp.map(|limit| limit.max(low).min(high));
    }

    fn adjust_bias(&mut self, adjust: impl Fn(usize, f32) -> f32) -> Result<()> {
        let old = self.bias.as_ref().map_or(Ok(vec![0.0; self.channels()]), |bias| bias.buffer().to_vec())?;
        let new = old.into_iter().enumerate().map(|(channel, bias)| adjust(channel, bias)).collect();
        self.bias = Some(Array::from_vec(new, &[self.channels()])?);
        Ok(())
    }

    fn scale(&mut self, factors: &[f32], source: Option<&Constant>) -> Result<()> {
        // The scaled weights are found again by the identity of both operands.
        let source = source.expect("the factors come from a constant");
        let column = Op::Reinterpret(TensorType::new(DType::F32, &[source.ty().count(), 1, 1, 1])?);
        let factors_constant = Constant::derive(column, std::slice::from_ref(source), evaluate_constant)?;
        let operands = [self.weights.0.clone(), factors_constant];
        self.weights.0 = Constant::derive(Op::Binary(Binary::Mul), &operands, evaluate_constant)?;
        self.adjust_bias(|channel, bias| bias * factors[channel])
    }

    /// A residual that was only padded with zero channels is read as it was before.
    fn add_residual(&mut self, planner: &Planner, residual: ValueId) {
        (self.residual, self.activation.residual_channels) = match ConvBlock::zero_padding(planner, residual, 0.0) {
            Some((&[[0, 0], [0, 0], [0, 0], [0, added]], source)) if planner.node(residual).ty == self.types[2] => {
                (Some(source), self.channels() - added)
            }
            _ => (Some(residual), self.channels()),
        };
    }
}
