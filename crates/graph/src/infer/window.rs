//! Ops on NHWC images, and the geometry of their windows.

use tensorite_buffer::{DType, Quantization};

use super::elementwise::fits;
use super::layout::too_large;
use super::{FLOAT, require};
use crate::{Arithmetic, Conv, Result, TensorType, Window, bail, element_count, ensure};

/// The most that a window's span, stride or padding may be, so that positions cannot overflow.
const MOST: usize = i32::MAX as usize;

impl Window {
    /// The window with TensorFlow's `SAME` padding for an input of this height and width.
    ///
    /// The output is the input over the stride, rounded up; an odd amount of padding has its extra after.
    pub fn same(size: [usize; 2], stride: [usize; 2], dilation: [usize; 2], input: [usize; 2]) -> Result<Window> {
        let mut window = Window::valid(size, stride, dilation);
        let span = window.span()?;
        for axis in 0..2 {
            let last_start = input[axis].saturating_sub(1) / stride[axis] * stride[axis];
            let total = span[axis].saturating_sub(input[axis].max(1) - last_start);
            window.padding[axis] = [total / 2, total - total / 2];
        }
        Ok(window)
    }

    /// The window with no padding, which is TensorFlow's `VALID`.
    pub const fn valid(size: [usize; 2], stride: [usize; 2], dilation: [usize; 2]) -> Window {
        Window { size, stride, dilation, padding: [[0; 2]; 2] }
    }

    /// The height and width that the window covers once dilated. Fails if an attribute is zero or huge.
    pub fn span(&self) -> Result<[usize; 2]> {
        let Window { size, stride, dilation, padding } = self;
        for (name, pair) in [("window size", size), ("stride", stride), ("dilation", dilation)] {
            ensure!(pair.iter().all(|n| (1..=MOST).contains(n)), "{name} {pair:?} is not between 1 and {MOST}");
        }
        ensure!(padding.as_flattened().iter().all(|&n| n <= MOST), "padding {padding:?} is too large");
        let span = [0, 1].map(|axis| (size[axis] - 1).saturating_mul(dilation[axis]).saturating_add(1));
        ensure!(span.iter().all(|&n| n <= MOST), "a window of {size:?} with dilation {dilation:?} is too large");
        Ok(span)
    }

    /// How many windows fit in the padded input, down and across. None fits if it is larger than that.
    pub fn output_size(&self, input: [usize; 2]) -> Result<[usize; 2]> {
        let span = self.span()?;
        let fit = |axis: usize| {
            let [before, after] = self.padding[axis];
            let padded = input[axis].checked_add(before).and_then(|n| n.checked_add(after)).ok_or_else(too_large)?;
            Result::<_>::Ok(padded.checked_sub(span[axis]).map_or(0, |slack| slack / self.stride[axis] + 1))
        };
        Ok([fit(0)?, fit(1)?])
    }

    /// The height and width of a padded input. [`Window::output_size`] must have accepted it.
    fn padded(&self, input: [usize; 2]) -> [usize; 2] {
        [0, 1].map(|axis| input[axis] + self.padding[axis][0] + self.padding[axis][1])
    }
}

fn four_axes(ty: &TensorType, role: &str) -> Result<[usize; 4]> {
    let Ok(shape) = ty.shape().try_into() else { bail!("the {role} must have four axes, but got {ty}") };
    Ok(shape)
}

fn one_of(ty: &TensorType, role: &str, dtypes: &[DType]) -> Result<()> {
    if !dtypes.contains(&ty.dtype()) {
        let names: Vec<_> = dtypes.iter().map(DType::to_string).collect();
        bail!("the {role} must be {}, but got {ty}", names.join(" or "));
    }
    Ok(())
}

/// Checks that integer kernels can use these parameters: the zero points are values of the tensor's type.
fn usable(quantization: &Quantization, dtype: DType, shape: &[usize], role: &str, per_row: bool) -> Result<()> {
    fits(quantization, shape).map_err(|error| error.within(role))?;
    ensure!(
        quantization.scales().len() == 1 || (per_row && quantization.axis() == Some(0)),
        "the {role} must be quantized per tensor{}",
        if per_row { " or along axis 0" } else { "" }
    );
    let range = if dtype == DType::U8 { 0..=255 } else { -128..=127 };
    if let Some(zero) = quantization.zero_points().iter().find(|zero| !range.contains(*zero)) {
        bail!("the zero point {zero} of the {role} is outside {dtype}");
    }
    Ok(())
}

pub(super) fn conv(conv: &Conv, inputs: &[&TensorType]) -> Result<TensorType> {
    let (x, weights, bias) = match *inputs {
        [x, weights] => (x, weights, None),
        [x, weights, bias] => (x, weights, Some(bias)),
        _ => bail!("expected 2 or 3 operands, but got {}", inputs.len()),
    };
    let [batch, height, width, channels] = four_axes(x, "input")?;
    let [filters, window_height, window_width, depth] = four_axes(weights, "weights")?;
    ensure!(
        conv.window.size == [window_height, window_width],
        "window {:?} is not that of {weights}",
        conv.window.size
    );
    ensure!(
        depth > 0 && channels > 0 && channels.is_multiple_of(depth) && filters.is_multiple_of(channels / depth),
        "the channels of input {:?} and weights {:?} do not divide into groups",
        x.shape(),
        weights.shape()
    );
    ensure!(conv.clamp[0] <= conv.clamp[1], "the limits {:?} are not in order", conv.clamp);
    let [out_height, out_width] = conv.window.output_size([height, width])?;
    let output = TensorType::new(x.dtype(), &[batch, out_height, out_width, filters])?;
    // Kernels count offsets through the padded image.
    let [padded_height, padded_width] = conv.window.padded([height, width]);
    element_count(&[batch, padded_height, padded_width, channels]).map_err(|error| error.within("the padded input"))?;
    let bias_type = match &conv.arithmetic {
        Arithmetic::Float => {
            one_of(x, "input", &[DType::F32])?;
            one_of(weights, "weights", &[DType::F32])?;
            DType::F32
        }
        Arithmetic::Quantized { input, weights: weight_quantization, output: output_quantization } => {
            one_of(x, "input", &[DType::I8, DType::U8])?;
            one_of(weights, "weights", &[DType::I8, DType::U8])?;
            usable(input, x.dtype(), x.shape(), "input", false)?;
            usable(weight_quantization, weights.dtype(), weights.shape(), "weights", true)?;
            usable(output_quantization, x.dtype(), output.shape(), "output", false)?;
            DType::I32
        }
        Arithmetic::Dynamic { weights: quantization } => {
            one_of(x, "input", &[DType::F32])?;
            one_of(weights, "weights", &[DType::I8])?;
            usable(quantization, DType::I8, weights.shape(), "weights", true)?;
            ensure!(quantization.zero_points().iter().all(|&zero| zero == 0), "the weights must be symmetric");
            DType::F32
        }
    };
    if let Some(bias) = bias {
        one_of(bias, "bias", &[bias_type])?;
        ensure!(bias.shape() == [filters], "bias {:?} does not suit weights {:?}", bias.shape(), weights.shape());
    }
    Ok(output)
}

pub(super) fn pool(window: &Window, [x]: [&TensorType; 1]) -> Result<TensorType> {
    one_of(x, "input", &[DType::F32, DType::I8, DType::U8])?;
    let [batch, height, width, channels] = four_axes(x, "input")?;
    let [out_height, out_width] = window.output_size([height, width])?;
    // Kernels find where a window starts, and its steps, before they see that it lies in the padding.
    let [padded_height, padded_width] = window.padded([height, width]);
    element_count(&[batch, padded_height, width, channels]).and(element_count(&[padded_width, channels]))?;
    TensorType::new(x.dtype(), &[batch, out_height, out_width, channels])
}

pub(super) fn col2im(window: &Window, size: [usize; 2], [patches]: [&TensorType; 1]) -> Result<TensorType> {
    require(patches, FLOAT)?;
    let &[batch, height, width, window_height, window_width, channels] = patches.shape() else {
        bail!("the patches must have six axes, but got {patches}")
    };
    window.span()?;
    ensure!(window.size == [window_height, window_width], "window {:?} is not that of {patches}", window.size);
    element_count(&[height, window.stride[0]])?;
    element_count(&[width, window.stride[1]])?;
    TensorType::new(patches.dtype(), &[batch, size[0], size[1], channels])
}

pub(super) fn resize(bilinear: bool, size: [usize; 2], [x]: [&TensorType; 1]) -> Result<TensorType> {
    if bilinear {
        one_of(x, "input", &[DType::F32, DType::I8, DType::U8])?;
    }
    let [batch, _, _, channels] = four_axes(x, "input")?;
    let output = TensorType::new(x.dtype(), &[batch, size[0], size[1], channels])?;
    ensure!(x.count() > 0 || output.count() == 0, "cannot resize the empty {x} to {size:?}");
    Ok(output)
}
