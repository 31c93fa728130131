//! Random layers, and what they should compute.

use std::cell::OnceCell;

use bytemuck::{cast_slice, pod_collect_to_vec};
use fastrand::Rng;
use tensorite_kernels::conv::{Activation, Geometry, Layer, Numbers, Scaling, Weights8};

use crate::store::Store;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Float,
    /// `i8` with per-channel weights that use the whole range.
    Signed,
    /// `u8` with a weight zero point, and mostly small weights.
    Unsigned,
    Hybrid,
}

pub fn floats(rng: &mut Rng, count: usize) -> Vec<f32> {
    (0..count).map(|_| rng.f32() * 2.0 - 1.0).collect()
}

/// A window over `input`, with random padding. Sizes are clipped so that there is an output.
pub fn geometry(
    rng: &mut Rng,
    [batch, height, width, channels]: [usize; 4],
    out_channels: usize,
    groups: usize,
    size: [usize; 2],
) -> Geometry {
    let stride = if rng.bool() { [1, 1] } else { [rng.usize(1..4), rng.usize(1..3)] };
    let dilation = if rng.usize(0..4) > 0 { [1, 1] } else { [rng.usize(1..3), rng.usize(1..4)] };
    let (mut padding, mut output, input) = ([0; 2], [0; 2], [height, width]);
    for axis in 0..2 {
        let span = (size[axis] - 1) * dilation[axis] + 1;
        let most = span + usize::from(rng.usize(0..10) == 0);
        let [before, after] =
            if rng.bool() { [(span - 1) / 2, span / 2] } else { [rng.usize(0..most), rng.usize(0..most)] };
        padding[axis] = before;
        output[axis] = (input[axis] + before + after).saturating_sub(span) / stride[axis] + 1;
    }
    Geometry { batch, input, output, in_channels: channels, out_channels, groups, size, stride, dilation, padding }
}

/// The position in the input of each tap of an output pixel, unless it is padding.
pub fn taps(g: &Geometry, pixel: usize) -> Vec<Option<usize>> {
    let (item, y, x) = (pixel / g.output[1] / g.output[0], pixel / g.output[1] % g.output[0], pixel % g.output[1]);
    let along = |axis: usize, index: usize, tap: usize| {
        (index * g.stride[axis] + tap * g.dilation[axis]).checked_sub(g.padding[axis]).filter(|&at| at < g.input[axis])
    };
    let position = |tap| {
        Some(
            ((item * g.input[0] + along(0, y, tap / g.size[1])?) * g.input[1] + along(1, x, tap % g.size[1])?)
                * g.in_channels,
        )
    };
    (0..g.size[0] * g.size[1]).map(position).collect()
}

pub struct Case {
    pub kind: Kind,
    pub geometry: Geometry,
    pub activation: Activation,
    pub input: Scaling,
    pub output: Scaling,
    pub floats: Vec<f32>,
    pub bytes: Vec<u8>,
    scales: Vec<f32>,
    zero_points: Vec<i32>,
    pub float_bias: Vec<f32>,
    integer_bias: Vec<i32>,
    /// Made of the weights as they are when the first layer is asked for.
    pub store: OnceCell<Store>,
}

impl Case {
    pub fn new(rng: &mut Rng, kind: Kind, g: Geometry) -> Case {
        let (channels, depth) = (g.out_channels, g.size[0] * g.size[1] * g.in_channels / g.groups);
        let signed = kind != Kind::Unsigned;
        let mut scaling =
            |scale| Scaling { signed, scale, zero_point: rng.i32(20..236) - if signed { 128 } else { 0 } };
        let (input, output) = (scaling(0.02), scaling(0.02 * (depth as f32).sqrt()));
        let zero_point = if signed { 0 } else { rng.i32(60..200) };
        let mut byte =
            || if signed || rng.usize(0..200) == 0 { rng.u8(..) } else { (zero_point + rng.i32(-50..50)) as u8 };
        let bytes = (0..channels * depth).map(|_| byte()).collect();
        let mut activation =
            Activation::clamp(if rng.bool() { [-0.5, 3.0] } else { [f32::NEG_INFINITY, f32::INFINITY] });
        if matches!(kind, Kind::Float | Kind::Hybrid) && rng.bool() {
            activation.slopes = if rng.bool() { floats(rng, channels) } else { Vec::new() };
            activation.hard_swish = rng.bool();
        }
        activation.swish = matches!(kind, Kind::Float | Kind::Hybrid) && rng.usize(0..3) == 0;
        let biases = if rng.usize(0..5) > 0 { channels } else { 0 };
        Case {
            kind,
            geometry: g,
            activation,
            input,
            output,
            floats: floats(rng, channels * depth),
            bytes,
            scales: (0..if signed { channels } else { 1 }).map(|_| 0.005 + 0.01 * rng.f32()).collect(),
            zero_points: vec![zero_point],
            float_bias: floats(rng, biases),
            integer_bias: (0..biases).map(|_| rng.i32(-3000..3000)).collect(),
            store: OnceCell::new(),
        }
    }

    pub fn is_quantized(&self) -> bool {
        matches!(self.kind, Kind::Signed | Kind::Unsigned)
    }

    pub fn layer(&self) -> Layer<'_> {
        let weights = Weights8 { signed: self.input.signed, scales: &self.scales, zero_points: &self.zero_points };
        let numbers = match self.kind {
            Kind::Float => Numbers::Float { bias: &self.float_bias },
            Kind::Hybrid => Numbers::Hybrid { weights, bias: &self.float_bias },
            _ => Numbers::Quantized { weights, bias: &self.integer_bias, input: self.input, output: self.output },
        };
        let bytes = if self.kind == Kind::Float { cast_slice(&self.floats) } else { &self.bytes[..] };
        let weights = self.store.get_or_init(|| Store::new(bytes));
        Layer { geometry: self.geometry, weights, numbers, activation: self.activation.clone() }
    }

    pub fn random_input(&self, rng: &mut Rng) -> Vec<u8> {
        let g = &self.geometry;
        let count = g.batch * g.input[0] * g.input[1] * g.in_channels;
        if self.is_quantized() {
            (0..count).map(|_| rng.u8(..)).collect()
        } else {
            cast_slice(&floats(rng, count)).to_vec()
        }
    }

    pub fn pixels(&self) -> usize {
        self.geometry.batch * self.geometry.output[0] * self.geometry.output[1]
    }

    fn integer(&self, byte: u8) -> i32 {
        if self.input.signed { i32::from(byte as i8) } else { byte.into() }
    }

    /// The sum of products of each output element.
    fn sums(&self, input: &[f64], weights: &[f64]) -> Vec<f64> {
        let g = &self.geometry;
        let (per_group, depth) = (g.in_channels / g.groups, weights.len() / g.out_channels);
        let mut sums = Vec::new();
        for pixel in 0..self.pixels() {
            let taps = taps(g, pixel);
            for (channel, weights) in weights.chunks(depth).enumerate() {
                let mut sum = 0.0;
                for (tap, start) in taps.iter().enumerate() {
                    let Some(start) = start else { continue };
                    let start = start + channel / (g.out_channels / g.groups) * per_group;
                    for index in 0..per_group {
                        sum += input[start + index] * weights[tap * per_group + index];
                    }
                }
                sums.push(sum);
            }
        }
        sums
    }

    pub fn expected(&self, input: &[u8], residual: &[f32]) -> Vec<u8> {
        let (channels, [low, high]) = (self.geometry.out_channels, self.activation.clamp);
        let scale = |channel: usize| self.scales[channel % self.scales.len()];
        let centred: Vec<f64> =
            self.bytes.iter().map(|&byte| (self.integer(byte) - self.zero_points[0]).into()).collect();
        if self.is_quantized() {
            let input: Vec<f64> =
                input.iter().map(|&byte| (self.integer(byte) - self.input.zero_point).into()).collect();
            let range = if self.output.signed { [-128, 127] } else { [0, 255] };
            let finish = |(index, sum): (usize, f64)| {
                let sum = sum as i32 + self.integer_bias.get(index % channels).unwrap_or(&0);
                let scaled =
                    (sum as f32 * (self.input.scale * scale(index % channels) / self.output.scale)).round_ties_even();
                let clamped = scaled.clamp((low / self.output.scale).round(), (high / self.output.scale).round());
                (clamped as i32 + self.output.zero_point).clamp(range[0], range[1]) as u8
            };
            return self.sums(&input, &centred).into_iter().enumerate().map(finish).collect();
        }
        let mut input: Vec<f32> = pod_collect_to_vec(input);
        let mut weights: Vec<f64> = self.floats.iter().map(|&x| x.into()).collect();
        if self.kind == Kind::Hybrid {
            let (depth, item_len) = (weights.len() / channels, input.len() / self.geometry.batch);
            weights = centred.iter().enumerate().map(|(index, x)| x * f64::from(scale(index / depth))).collect();
            for item in input.chunks_mut(item_len) {
                let (low, high) = item.iter().fold((0f32, 0f32), |(low, high), &x| (low.min(x), high.max(x)));
                let factor = 255.0 / (high - low);
                let zero = (-low * factor).round_ties_even();
                item.iter_mut().for_each(|x| *x = (*x * factor).round_ties_even().clamp(-zero, 255.0 - zero) / factor);
            }
        }
        let Activation { residual_channels, slopes, hard_swish, swish, .. } = &self.activation;
        let finish = |(index, sum): (usize, f64)| {
            let (pixel, channel) = (index / channels, index % channels);
            let mut x = sum as f32 + self.float_bias.get(channel).unwrap_or(&0.0);
            x += if channel < *residual_channels { residual[pixel * residual_channels + channel] } else { 0.0 };
            x *= slopes.get(channel).filter(|_| x < 0.0).unwrap_or(&1.0);
            x *= if *hard_swish { (x + 3.0).clamp(0.0, 6.0) / 6.0 } else { 1.0 };
            x = x.clamp(low, high);
            if *swish { x / (1.0 + (-x).exp()) } else { x }
        };
        let input: Vec<f64> = input.into_iter().map(f64::from).collect();
        cast_slice(&self.sums(&input, &weights).into_iter().enumerate().map(finish).collect::<Vec<f32>>()).to_vec()
    }
}

pub fn assert_close(got: &[u8], expected: &[u8], what: &dyn std::fmt::Debug) {
    let (got, expected): (Vec<f32>, Vec<f32>) = (pod_collect_to_vec(got), pod_collect_to_vec(expected));
    let limit = 1e-4 * expected.iter().fold(1f32, |most, x| most.max(x.abs()));
    assert_eq!(got.len(), expected.len());
    for (index, (got, expected)) in got.iter().zip(&expected).enumerate() {
        assert!((got - expected).abs() <= limit, "element {index} is {got}, not {expected}: {what:?}");
    }
}
