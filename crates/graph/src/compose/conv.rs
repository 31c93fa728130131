//! Convolutions over channels-last tensors.

use tensorite_buffer::DType;

use super::arguments::{dims_of, joined, times};
use super::elementwise::is_narrow_float;
use super::window::Sliding;
use crate::{Arithmetic, Builder, Conv, Op, Reduce, Result, Value, element_count, ensure};

const UNLIMITED: [f32; 2] = [f32::NEG_INFINITY, f32::INFINITY];

impl dyn Builder + '_ {
    /// The core convolution, for callers that choose its arithmetic. Weights are `[out, h, w, in / groups]`.
    pub fn conv(
        &self,
        x: &Value,
        weights: &Value,
        bias: Option<&Value>,
        sliding: Sliding,
        arithmetic: Arithmetic,
        clamp: [f32; 2],
    ) -> Result<Value> {
        let ([_, h, w, _], [_, kh, kw, _]) = (dims_of(x, "the input")?, dims_of(weights, "the filter")?);
        let op = Op::Conv(Box::new(Conv { window: sliding.window([h, w], [kh, kw])?, arithmetic, clamp }));
        match bias {
            Some(bias) => self.emit(op, &[x, weights, &self.flatten(bias)?]),
            None => self.emit(op, &[x, weights]),
        }
    }

    /// Convolves an NHWC tensor of any numeric type with `[out, h, w, in / groups]` weights, as in .tflite files.
    pub fn conv2d(&self, x: &Value, weights: &Value, bias: Option<&Value>, sliding: Sliding) -> Result<Value> {
        let ([n, _, _, c], [out, kh, kw, depth]) = (dims_of(x, "the input")?, dims_of(weights, "the filter")?);
        let groups = c.checked_div(depth).filter(|&groups| groups > 0 && groups * depth == c && out % groups == 0);
        let Some(groups) = groups else {
            crate::bail!("a filter from {depth} to {out} channels does not suit an input of shape {:?}", x.shape());
        };
        if x.dtype() == DType::F32 {
            return self.conv(x, weights, bias, sliding, Arithmetic::Float, UNLIMITED);
        }
        if is_narrow_float(x.dtype()) {
            let wide = |value| self.cast(value, DType::F32);
            let y = self.conv2d(&wide(x)?, &wide(weights)?, bias.map(wide).transpose()?.as_ref(), sliding)?;
            return self.cast(&y, x.dtype());
        }
        let patches = self.patches(x, [kh, kw], sliding, None)?;
        let (oh, ow) = (patches.shape()[1], patches.shape()[2]);
        let (rows, taps, each) = (n * oh * ow, kh * kw, out / groups);
        let patches =
            self.rearrange(&patches, &[rows, taps, groups, depth], &[2, 0, 1, 3], &[groups, rows, taps * depth])?;
        let products = self.matmul(&patches, &self.with_shape(weights, &[groups, each, taps * depth])?, false, true)?;
        self.add_bias(&self.rearrange(&products, &[groups, rows, each], &[1, 0, 2], &[n, oh, ow, out])?, bias)
    }

    /// [`conv2d`](Self::conv2d) with TensorFlow's `[h, w, in / groups, out]` filter.
    pub fn conv2d_hwio(&self, x: &Value, filter: &Value, bias: Option<&Value>, sliding: Sliding) -> Result<Value> {
        dims_of::<4>(filter, "the filter")?;
        self.conv2d(x, &self.move_axis(filter, 3, 0)?, bias, sliding)
    }

    /// Convolves `[n, w, c]` with a `[w, in / groups, out]` filter.
    pub fn conv1d(&self, x: &Value, filter: &Value, bias: Option<&Value>, sliding: Sliding<1>) -> Result<Value> {
        dims_of::<3>(x, "the input")?;
        dims_of::<3>(filter, "the filter")?;
        let (x, filter) = (self.expand_dims(x, 1)?, self.expand_dims(filter, 0)?);
        self.squeeze(&self.conv2d_hwio(&x, &filter, bias, sliding.along([None, Some(0)]))?, &[1])
    }

    /// Convolves each channel by itself with TensorFlow's `[h, w, in, multiplier]` filter.
    pub fn depthwise_conv2d(&self, x: &Value, filter: &Value, bias: Option<&Value>, sliding: Sliding) -> Result<Value> {
        let ([.., c], [kh, kw, depth, multiplier]) = (dims_of::<4>(x, "the input")?, dims_of(filter, "the filter")?);
        ensure!(
            c == depth,
            "a depthwise filter of shape {:?} does not suit an input of shape {:?}",
            filter.shape(),
            x.shape()
        );
        self.conv2d_hwio(x, &self.with_shape(filter, &[kh, kw, 1, depth * multiplier])?, bias, sliding)
    }

    /// `x · weightsᵀ + bias` along the last axis of `x`, with `[out, in]` weights.
    pub fn fully_connected(&self, x: &Value, weights: &Value, bias: Option<&Value>) -> Result<Value> {
        let [out, depth] = dims_of(weights, "the weights")?;
        let suits = x.shape().last() == Some(&depth);
        ensure!(suits, "weights from {depth} to {out} values do not suit an input of shape {:?}", x.shape());
        let leading = &x.shape()[..x.rank() - 1];
        let rows = element_count(leading)?;
        let y = if x.dtype() == DType::F32 && depth > 0 {
            let (x, weights) =
                (self.with_shape(x, &[1, 1, rows, depth])?, self.with_shape(weights, &[out, 1, 1, depth])?);
            self.conv2d(&x, &weights, bias, Sliding::default())?
        } else {
            self.add_bias(&self.matmul(&self.with_shape(x, &[rows, depth])?, weights, false, true)?, bias)?
        };
        self.with_shape(&y, &joined(&[leading, &[out]]))
    }

    /// The gradient of a convolution whose input had height and width `size`, with TensorFlow's `[h, w, out, in]`
    /// filter. A .tflite filter is that after `move_axis(filter, 0, 2)`.
    pub fn conv2d_transpose(
        &self,
        x: &Value,
        filter: &Value,
        bias: Option<&Value>,
        size: [usize; 2],
        sliding: Sliding,
    ) -> Result<Value> {
        let ([n, h, w, c], [kh, kw, out, depth]) = (dims_of(x, "the input")?, dims_of(filter, "the filter")?);
        ensure!(c == depth, "a filter of shape {:?} does not suit an input of shape {:?}", filter.shape(), x.shape());
        self.widened(x, &|wide| {
            let like_x = |value| {
                if wide.dtype() == x.dtype() { Ok(Value::clone(value)) } else { self.cast(value, wide.dtype()) }
            };
            let weights = self.with_shape(&like_x(filter)?, &[kh * kw * out, depth])?;
            let patches = self.with_shape(&self.fully_connected(wide, &weights, None)?, &[n, h, w, kh, kw, out])?;
            self.add_bias(&self.fold(&patches, size, sliding)?, bias.map(like_x).transpose()?.as_ref())
        })
    }

    /// The adjoint of [`patches`](Self::patches): adds windows into an image of height and width `size`.
    pub fn fold(&self, patches: &Value, size: [usize; 2], sliding: Sliding) -> Result<Value> {
        let [_, _, _, kh, kw, _] = dims_of(patches, "the patches")?;
        let window = sliding.window(size, [kh, kw])?;
        if patches.dtype() == DType::F32 {
            return self.emit(Op::Col2Im { window: Box::new(window), size }, &[patches]);
        }
        // Other types scatter along one axis at a time, with the batch and channels riding along.
        let scatter = |x: &Value, axis: usize| {
            let along = |count, step: usize| {
                times(count, step)?;
                self.mul_scalar(&self.iota(count, DType::I64)?, step as f64)
            };
            let starts = self.expand_dims(&along(x.shape()[0], window.stride[axis])?, 1)?;
            let positions = self.add(&starts, &along(x.shape()[1], window.dilation[axis])?)?;
            let positions = self.add_scalar(&positions, -(window.padding[axis][0] as f64))?;
            let inside = self.binary_scalar(crate::Binary::Less, &positions, size[axis] as f64)?;
            let ids = self.select(&inside, &positions, &self.scalar(-1.0, DType::I64)?)?;
            self.segment_reduce(Reduce::Sum, x, &ids, size[axis])
        };
        let rows = scatter(&self.transpose(patches, &[1, 3, 2, 4, 0, 5])?, 0)?;
        let image = scatter(&self.move_axis(&rows, 0, 2)?, 1)?;
        self.transpose(&image, &[2, 1, 0, 3])
    }

    /// Convolves an NDHWC tensor with a `[d, h, w, in, out]` filter.
    pub fn conv3d(&self, x: &Value, filter: &Value, bias: Option<&Value>, sliding: Sliding<3>) -> Result<Value> {
        let ([n, d, h, w, c], [kd, kh, kw, depth, out]) = (dims_of(x, "the input")?, dims_of(filter, "the filter")?);
        ensure!(c == depth, "a filter of shape {:?} does not suit an input of shape {:?}", filter.shape(), x.shape());
        // The depth taps become channels of a two-dimensional convolution.
        let planes = self.with_shape(x, &[n, d, h * w, c])?;
        let stacked = self.patches(&planes, [kd, 1], sliding.along([Some(0), None]), None)?;
        let od = stacked.shape()[1];
        let weights = self.rearrange(filter, &[kd, kh * kw, c, out], &[3, 1, 0, 2], &[out, kh, kw, kd * c])?;
        let stacked = self.with_shape(&stacked, &[n * od, h, w, kd * c])?;
        let y = self.conv2d(&stacked, &weights, bias, sliding.along([Some(1), Some(2)]))?;
        self.with_shape(&y, &joined(&[&[n, od], &y.shape()[1..]]))
    }

    /// The gradient of a [`conv3d`](Self::conv3d) whose input had this `size`, with a `[d, h, w, out, in]` filter.
    pub fn conv3d_transpose(
        &self,
        x: &Value,
        filter: &Value,
        bias: Option<&Value>,
        size: [usize; 3],
        sliding: Sliding<3>,
    ) -> Result<Value> {
        let ([n, d, h, w, c], [kd, kh, kw, out, depth]) = (dims_of(x, "the input")?, dims_of(filter, "the filter")?);
        let filter = self.rearrange(filter, &[kd, kh * kw, out * depth], &[1, 0, 2], &[kh, kw, kd * out, depth])?;
        let planes = self.with_shape(x, &[n * d, h, w, c])?;
        let planes =
            self.conv2d_transpose(&planes, &filter, None, [size[1], size[2]], sliding.along([Some(1), Some(2)]))?;
        let area = times(size[1], size[2])?;
        let patches = self.with_shape(&planes, &[n, d, area, kd, 1, out])?;
        let y = self.fold(&patches, [size[0], area], sliding.along([Some(0), None]))?;
        self.add_bias(&self.with_shape(&y, &joined(&[&[n], &size, &[out]]))?, bias)
    }

    /// Grey-scale dilation: the largest sum of a window and a `[h, w, c]` filter.
    pub fn dilation2d(&self, x: &Value, filter: &Value, sliding: Sliding) -> Result<Value> {
        let ([.., c], [kh, kw, depth]) = (dims_of::<4>(x, "the input")?, dims_of(filter, "the filter")?);
        ensure!(c == depth, "a filter of shape {:?} does not suit an input of shape {:?}", filter.shape(), x.shape());
        let sums = self.add(&self.patches(x, [kh, kw], sliding, None)?, filter)?;
        let plane = self.full(1.0, DType::Bool, &[1, x.shape()[1], x.shape()[2], 1])?;
        let inside = self.patches(&plane, [kh, kw], sliding, None)?;
        let sums = self.select(&inside, &sums, &self.identity(Reduce::Max, x.dtype())?)?;
        self.reduce(Reduce::Max, &sums, &[3, 4], false)
    }
}
