//! Fused convolutions. TF.js runs a model op by op, so packed weights are kept for as long as their filter lives.

use std::collections::BTreeMap;

use tensorite_backend_cpu::PackedConv;
use tensorite_buffer::{Buffer, DType};
use tensorite_graph::compose::{Sliding, dims_of};
use tensorite_graph::{Arithmetic, Builder, Conv, Result, Shape, Value};
use tensorite_tfjs::ops::{OpCall, Promoting};

use crate::activation::{Activation, finish};
use crate::geometry::Geometry;

/// How many input shapes, biases or activations one filter stays packed for.
const VARIANTS: usize = 4;

/// All that decides what is packed, apart from the filter's data.
#[derive(PartialEq)]
struct Variant {
    input: Shape,
    filter: Shape,
    depthwise: bool,
    sliding: Sliding,
    clamp: [f32; 2],
    bias: Vec<u8>,
    slopes: Vec<u8>,
}

/// What has been packed, by the address of its filter.
#[derive(Default)]
pub struct PackedFilters(BTreeMap<usize, Vec<(Variant, PackedConv)>>);

impl PackedFilters {
    /// Drops what was packed from this buffer. Its owner calls this before its address can be used again.
    pub fn forget(&mut self, filter: &Buffer) {
        self.0.remove(&filter.as_ptr().addr());
    }

    /// Operands: input, filter, geometry, bias, activation and slopes.
    pub fn convolve(&mut self, c: &OpCall, depthwise: bool) -> Result<Value> {
        let (geometry, filter) = (Geometry::<2>::of(c, 2)?, c.input(1)?);
        let x = geometry.channels_last(c.b, &c.float(0)?)?;
        let [_, _, depth, last] = dims_of(filter, "the filter")?;
        let channels = if depthwise { depth * last } else { last };
        let per_channel = |operand: &Value| {
            let along_channels = operand.shape().last() == Some(&channels) && operand.count() == channels;
            let suits = operand.rank() <= 4 && (operand.count() == 1 || (along_channels && !geometry.channels_first));
            suits && operand.dtype() == DType::F32
        };
        let (bias, activation, slopes) = (c.input(3)?, Activation::of(c.size(4)?)?, c.input(5)?);

        // The kernel takes the bias if it can, and then the activation if it can.
        let biased = bias.present().is_none_or(per_channel);
        let sloped = biased && matches!(activation, Activation::Prelu | Activation::LeakyRelu) && per_channel(slopes);
        let (clamp, remaining) = match activation {
            Activation::Relu if biased => ([0.0, f32::INFINITY], Activation::Linear),
            Activation::Relu6 if biased => ([0.0, 6.0], Activation::Linear),
            _ => ([f32::NEG_INFINITY, f32::INFINITY], if sloped { Activation::Linear } else { activation }),
        };
        let bytes_if =
            |taken, operand: &Value| operand.known().filter(|_| taken).map_or(vec![], |a| a.bytes().to_vec());
        let variant = Variant {
            input: x.shape().into(),
            filter: filter.shape().into(),
            depthwise,
            sliding: geometry.sliding,
            clamp,
            bias: bytes_if(biased, bias),
            slopes: bytes_if(sloped, slopes),
        };
        let y = geometry.own_format(c.b, &self.run_packed(c.b, &x, filter, variant, channels)?)?;
        if biased { remaining.apply(c.b, &y, slopes) } else { finish(c, &y, 3) }
    }

    fn run_packed(
        &mut self,
        b: &dyn Builder,
        x: &Value,
        filter: &Value,
        variant: Variant,
        channels: usize,
    ) -> Result<Value> {
        let address = filter.array()?.buffer().as_ptr().addr();
        if let Some((_, known)) = self.0.get(&address).and_then(|known| known.iter().find(|entry| entry.0 == variant)) {
            return Ok(known.run(x.array()?)?.into());
        }
        let ([n, h, w, _], [kh, kw, depth, _]) = (dims_of(x, "the input")?, dims_of(filter, "the filter")?);
        let grouped = [kh, kw, if variant.depthwise { 1 } else { depth }, channels];
        let weights = b.move_axis(&b.with_shape(&b.cast(filter, DType::F32)?, &grouped)?, 3, 0)?;
        let spread = |bytes: &[u8]| -> Vec<f32> {
            bytes.as_chunks().0.iter().cycle().take(channels).map(|value| f32::from_ne_bytes(*value)).collect()
        };
        let bias = (!variant.bias.is_empty()).then(|| b.constant(spread(&variant.bias), &[channels])).transpose()?;
        let window = variant.sliding.window([h, w], [kh, kw])?;
        let conv = Conv { window, arithmetic: Arithmetic::Float, clamp: variant.clamp };
        let bias = bias.as_ref().and_then(Value::known);
        let Some(new) = PackedConv::new(&conv, x.ty(), weights.array()?, bias, spread(&variant.slopes))? else {
            let [rows, columns] = window.output_size([h, w])?;
            return b.zeros(DType::F32, &[n, rows, columns, channels]);
        };
        let y = new.run(x.array()?)?;
        let known = self.0.entry(address).or_default();
        known.truncate(VARIANTS - 1);
        known.insert(0, (variant, new));
        Ok(y.into())
    }
}
