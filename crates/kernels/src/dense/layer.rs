//! What a convolution computes, before any choice of kernel.

use std::ops::Range;

use super::depthwise::{FEWEST_CHANNELS, MOST_ROWS};

/// The sizes of a convolution or pooling window over NHWC images. Pairs are height, then width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub batch: usize,
    pub input: [usize; 2],
    pub output: [usize; 2],
    pub in_channels: usize,
    pub out_channels: usize,
    pub groups: usize,
    pub size: [usize; 2],
    pub stride: [usize; 2],
    pub dilation: [usize; 2],
    /// Above and to the left. The output's size implies the rest.
    pub padding: [usize; 2],
}

impl Geometry {
    /// A fully connected layer.
    pub fn pointwise(rows: usize, in_channels: usize, out_channels: usize) -> Geometry {
        let (one, image) = ([1, 1], [rows, 1]);
        let (size, stride, dilation, padding) = (one, one, one, [0, 0]);
        Geometry {
            batch: 1,
            input: image,
            output: image,
            in_channels,
            out_channels,
            groups: 1,
            size,
            stride,
            dilation,
            padding,
        }
    }

    /// The distance from a window's first tap to its last, inclusive.
    pub(super) fn span(&self, axis: usize) -> usize {
        (self.size[axis] - 1) * self.dilation[axis] + 1
    }

    /// How much of the padded input `outputs` consecutive windows cover.
    pub(super) fn reach(&self, axis: usize, outputs: usize) -> usize {
        (outputs - 1) * self.stride[axis] + self.span(axis)
    }

    pub(super) fn is_padded(&self, axis: usize) -> bool {
        self.padding[axis] > 0 || self.reach(axis, self.output[axis]) > self.input[axis]
    }

    /// The rows of the input that some output rows read.
    pub(super) fn input_rows(&self, rows: &Range<usize>) -> Range<usize> {
        let clip = |row: usize| row.saturating_sub(self.padding[0]).min(self.input[0]);
        clip(rows.start * self.stride[0])..clip(self.reach(0, rows.end))
    }

    /// Cuts output rows, numbered through the batch, into bands: each one's first row, its item, and its rows there.
    pub(super) fn bands(
        &self,
        mut rows: Range<usize>,
        most: usize,
    ) -> impl Iterator<Item = (usize, usize, Range<usize>)> {
        let height = self.output[0];
        std::iter::from_fn(move || {
            let row = rows.clone().next()?;
            let (item, y) = if row < height { (0, row) } else { (row / height, row % height) };
            let count = most.min(rows.len()).min(height - y);
            rows.start += count;
            Some((row, item, y..y + count))
        })
    }

    pub(super) fn is_pointwise(&self) -> bool {
        self.size == [1, 1] && self.stride == [1, 1] && self.padding == [0, 0] && self.input == self.output
    }

    /// The products in one output element.
    pub(super) fn depth(&self) -> usize {
        self.size[0] * self.size[1] * (self.in_channels / self.groups)
    }

    pub(super) fn in_len(&self) -> usize {
        self.batch * self.input[0] * self.input[1] * self.in_channels
    }

    pub(super) fn out_pixels(&self) -> usize {
        self.batch * self.output[0] * self.output[1]
    }

    pub(super) fn multiply_adds(&self) -> usize {
        (self.out_pixels() * self.out_channels).saturating_mul(self.depth())
    }

    /// The same computation on the same memory with as many rows as possible, since work is split by rows.
    pub(super) fn upright(mut self) -> Geometry {
        if self.is_pointwise() {
            return Geometry {
                groups: self.groups,
                ..Geometry::pointwise(self.out_pixels(), self.in_channels, self.out_channels)
            };
        }
        if self.input[0] == 1 && self.output[0] == 1 && self.size[0] == 1 && self.padding[0] == 0 {
            self.transpose();
        }
        self
    }

    /// Swaps height and width, which moves no data if one of them is 1 throughout.
    pub(super) fn transpose(&mut self) {
        let Geometry { input, output, size, stride, dilation, padding, .. } = self;
        [input, output, size, stride, dilation, padding].into_iter().for_each(|pair| pair.swap(0, 1));
    }
}

/// How the 8-bit values of a tensor stand for reals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scaling {
    pub signed: bool,
    pub scale: f32,
    pub zero_point: i32,
}

/// Quantized weights, `[out, height, width, in / groups]`.
#[derive(Clone, Copy)]
pub struct Weights8<'a> {
    pub bytes: &'a [u8],
    pub signed: bool,
    /// One, or one per output channel; so are the zero points.
    pub scales: &'a [f32],
    pub zero_points: &'a [i32],
}

impl Weights8<'_> {
    pub(super) fn scale(&self, channel: usize) -> f32 {
        self.scales[channel.min(self.scales.len() - 1)]
    }

    /// Writes a channel's weights from position `first` on, less their zero point.
    #[inline(always)]
    pub(super) fn centre(&self, channel: usize, first: usize, centred: &mut [i16]) {
        let (flip, shift) = if self.signed { (0x80, 128) } else { (0, 0) };
        let zero =
            (self.zero_points[channel.min(self.zero_points.len() - 1)].saturating_add(shift)).clamp(0, 255) as i16;
        centred.iter_mut().zip(&self.bytes[first..]).for_each(|(to, byte)| *to = i16::from(byte ^ flip) - zero);
    }
}

/// A layer's weights and number system. A bias is empty, or has one value per output channel.
#[derive(Clone, Copy)]
pub enum Numbers<'a> {
    /// Weights are `[out, height, width, in / groups]`.
    Float { weights: &'a [f32], bias: &'a [f32] },
    /// 8-bit input and output. Only the activation's clamp applies.
    Quantized { weights: Weights8<'a>, bias: &'a [i32], input: Scaling, output: Scaling },
    /// Float input, quantized per batch item on each run, and float output.
    Dynamic { weights: Weights8<'a>, bias: &'a [f32] },
}

/// What follows the bias, in the order of the fields.
#[derive(Clone, Debug, PartialEq)]
pub struct Activation {
    /// Adds a second input with this many channels, no more than the output's. Zero for none.
    pub residual_channels: usize,
    /// Multiplies negative values: empty, or one per output channel.
    pub slopes: Vec<f32>,
    pub hard_swish: bool,
    pub clamp: [f32; 2],
    /// `x * sigmoid(x)`.
    pub swish: bool,
}

impl Activation {
    /// Only a clamp.
    pub fn clamp(clamp: [f32; 2]) -> Activation {
        Activation { residual_channels: 0, slopes: Vec::new(), hard_swish: false, clamp, swish: false }
    }
}

/// One convolution with all that is fused into it. No size is zero.
#[derive(Clone)]
pub struct Layer<'a> {
    pub geometry: Geometry,
    pub numbers: Numbers<'a>,
    pub activation: Activation,
}

impl Layer<'_> {
    /// Establishes what the kernels assume.
    pub(super) fn check(&self) {
        let (g, activation) = (&self.geometry, &self.activation);
        let pairs =
            [g.input, g.output, g.size, g.stride, g.dilation, [g.batch, g.groups], [g.in_channels, g.out_channels]];
        assert!(!pairs.as_flattened().contains(&0) && g.in_channels % g.groups == 0 && g.out_channels % g.groups == 0);
        let (weights, bias) = match self.numbers {
            Numbers::Float { weights, bias } => (weights.len(), bias.len()),
            Numbers::Quantized { weights, bias, .. } => (weights.bytes.len(), bias.len()),
            Numbers::Dynamic { weights, bias } => (weights.bytes.len(), bias.len()),
        };
        assert_eq!(weights, g.out_channels * g.depth());
        assert!([bias, activation.slopes.len()].iter().all(|len| [0, g.out_channels].contains(len)));
        assert!(activation.residual_channels <= g.out_channels);
        let plain = *activation == Activation::clamp(activation.clamp) || activation.clamp.iter().any(|x| x.is_nan());
        assert!(plain || self.element_bytes() == 4);
    }

    /// The size of one input or output element.
    pub(super) fn element_bytes(&self) -> usize {
        if matches!(self.numbers, Numbers::Quantized { .. }) { 1 } else { 4 }
    }

    /// Whether it runs on the depthwise kernel, which has no residual input.
    pub fn slides(&self) -> bool {
        let g = &self.geometry;
        // Sums of up to 256 byte products are exact in `f32`.
        let exact = self.element_bytes() == 4 || g.depth() <= 256;
        let depthwise = g.groups == g.in_channels && g.groups == g.out_channels && g.groups >= FEWEST_CHANNELS;
        depthwise && exact && g.size[0] <= MOST_ROWS && self.activation.residual_channels == 0
    }

    fn can_join(&self, depthwise: &Layer<'_>) -> bool {
        // A dynamic layer must see all of its input before it starts.
        let same_numbers = matches!(
            (self.numbers, depthwise.numbers),
            (Numbers::Float { .. }, Numbers::Float { .. }) | (Numbers::Quantized { .. }, Numbers::Quantized { .. })
        );
        same_numbers && self.geometry.groups == 1 && self.geometry.batch == depthwise.geometry.batch
    }

    /// Whether it can feed `depthwise` within one chain.
    pub fn can_lead(&self, depthwise: &Layer<'_>) -> bool {
        let (g, next) = (&self.geometry, &depthwise.geometry);
        let agree = match (self.numbers, depthwise.numbers) {
            (Numbers::Quantized { output, .. }, Numbers::Quantized { input, .. }) => output == input,
            _ => true,
        };
        let fits =
            g.output == next.input && g.out_channels == next.in_channels && g.out_channels % FEWEST_CHANNELS == 0;
        self.can_join(depthwise) && agree && fits && self.activation.residual_channels == 0
    }

    /// Whether it can take the output of `depthwise` within one chain.
    pub fn can_follow(&self, depthwise: &Layer<'_>) -> bool {
        let (g, previous) = (&self.geometry, &depthwise.geometry);
        let agree = match (depthwise.numbers, self.numbers) {
            (Numbers::Quantized { output, .. }, Numbers::Quantized { input, .. }) => output == input,
            _ => true,
        };
        let fits = g.is_pointwise() && g.input == previous.output && g.in_channels == previous.out_channels;
        self.can_join(depthwise) && agree && fits
    }
}
