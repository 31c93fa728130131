//! Gradients of window ops, on channels-last float tensors. `dy` is the gradient of the op's result.

use tensorite_buffer::DType;

use super::arguments::{dims_of, joined, times};
use super::window::{Padding, Sliding};
use crate::{Binary, Builder, Reduce, Result, Value, ensure};

/// The windows of an NHWC shape must be those that `dy` has gradients for.
fn check_windows(input: &[usize], dy: &Value, size: [usize; 2], sliding: Sliding) -> Result<()> {
    let ([n, h, w, _], (_, windows)) = (dims_of(dy, "the gradient")?, sliding.resolve([input[1], input[2]], size)?);
    let suits = n == input[0] && [h, w] == windows;
    ensure!(suits, "a gradient of shape {:?} does not suit an input of shape {input:?}", dy.shape());
    Ok(())
}

impl dyn Builder + '_ {
    /// The gradient of the `[h, w, in, out]` filter of a convolution without groups.
    pub fn conv2d_filter_gradient(&self, x: &Value, dy: &Value, size: [usize; 2], sliding: Sliding) -> Result<Value> {
        let ([.., c], [n, h, w, out]) = (dims_of::<4>(x, "the input")?, dims_of(dy, "the gradient")?);
        check_windows(x.shape(), dy, size, sliding)?;
        let patches = self.patches(x, size, sliding, None)?;
        let (rows, depth) = (n * h * w, size[0] * size[1] * c);
        // This way round the product transposes the gradient, which is the smaller operand.
        let (dy, patches) = (self.with_shape(dy, &[rows, out])?, self.with_shape(&patches, &[rows, depth])?);
        self.rearrange(&self.matmul(&dy, &patches, true, false)?, &[out, depth], &[1, 0], &[size[0], size[1], c, out])
    }

    /// The gradient of the `[d, h, w, in, out]` filter of [`conv3d`](Self::conv3d).
    pub fn conv3d_filter_gradient(
        &self,
        x: &Value,
        dy: &Value,
        size: [usize; 3],
        sliding: Sliding<3>,
    ) -> Result<Value> {
        let ([n, d, h, w, c], [_, od, oh, ow, out]) = (dims_of(x, "the input")?, dims_of(dy, "the gradient")?);
        let ([kd, kh, kw], planes) = (size, self.with_shape(x, &[n, d, h * w, c])?);
        let stacked = self.patches(&planes, [kd, 1], sliding.along([Some(0), None]), None)?;
        let stacked = self.with_shape(&stacked, &[times(n, od)?, h, w, times(kd, c)?])?;
        let dy = self.with_shape(dy, &[n * od, oh, ow, out])?;
        let flat = self.conv2d_filter_gradient(&stacked, &dy, [kh, kw], sliding.along([Some(1), Some(2)]))?;
        self.rearrange(&flat, &[kh * kw, kd, c * out], &[1, 0, 2], &[kd, kh, kw, c, out])
    }

    /// The gradient of the `[h, w, in, multiplier]` filter of a depthwise convolution.
    pub fn depthwise_filter_gradient(
        &self,
        x: &Value,
        dy: &Value,
        size: [usize; 2],
        sliding: Sliding,
    ) -> Result<Value> {
        let ([.., c], [n, h, w, out]) = (dims_of::<4>(x, "the input")?, dims_of(dy, "the gradient")?);
        check_windows(x.shape(), dy, size, sliding)?;
        let patches = self.expand_dims(&self.patches(x, size, sliding, None)?, -1)?;
        let dy = self.with_shape(dy, &[n, h, w, 1, 1, c, out / c.max(1)])?;
        self.reduce(Reduce::Sum, &self.mul(&patches, &dy)?, &[0, 1, 2], false)
    }

    /// The gradient of the input, of height and width `size`, of a depthwise convolution.
    pub fn depthwise_input_gradient(
        &self,
        dy: &Value,
        filter: &Value,
        size: [usize; 2],
        sliding: Sliding,
    ) -> Result<Value> {
        let ([n, h, w, _], [_, _, c, multiplier]) = (dims_of(dy, "the gradient")?, dims_of(filter, "the filter")?);
        let products = self.mul(&self.with_shape(dy, &[n, h, w, 1, 1, c, multiplier])?, filter)?;
        self.fold(&self.reduce(Reduce::Sum, &products, &[-1], false)?, size, sliding)
    }

    /// The gradient of the input `x` of a pool that takes the first largest element of each window, or their `sum`.
    pub fn pool_gradient(&self, x: &Value, dy: &Value, sum: bool, size: [usize; 2], sliding: Sliding) -> Result<Value> {
        let [_, h, w, _] = dims_of(x, "the input")?;
        check_windows(x.shape(), dy, size, sliding)?;
        let patches = if sum {
            let (grid, channels) = dy.shape().split_at(3);
            let dy = self.with_shape(dy, &joined(&[grid, &[1, 1], channels]))?;
            self.broadcast_to(&dy, &joined(&[grid, &size, channels]))?
        } else {
            self.route_to_largest(&self.patches(x, size, sliding, Some(&self.identity(Reduce::Max, x.dtype())?))?, dy)?
        };
        self.fold(&patches, [h, w], sliding)
    }

    /// [`pool_gradient`](Self::pool_gradient) for an NDHWC tensor.
    pub fn pool3d_gradient(
        &self,
        x: &Value,
        dy: &Value,
        sum: bool,
        size: [usize; 3],
        sliding: Sliding<3>,
    ) -> Result<Value> {
        let ([n, d, h, w, c], [_, od, oh, ow, _]) = (dims_of(x, "the input")?, dims_of(dy, "the gradient")?);
        // The pool separates into planes and then depth, so its gradient goes back through both.
        let (planes, area, across) =
            (self.with_shape(x, &[n * d, h, w, c])?, [size[1], size[2]], sliding.along([Some(1), Some(2)]));
        let columns = self.with_shape(&self.max_pool(&planes, area, across)?, &[n, d, oh * ow, c])?;
        let dy = self.with_shape(dy, &[n, od, oh * ow, c])?;
        let dy = self.pool_gradient(&columns, &dy, sum, [size[0], 1], sliding.along([Some(0), None]))?;
        let dx = self.pool_gradient(&planes, &self.with_shape(&dy, &[n * d, oh, ow, c])?, sum, area, across)?;
        self.with_shape(&dx, x.shape())
    }

    /// The gradients of the input and of the filter of [`dilation2d`](Self::dilation2d).
    pub fn dilation2d_gradients(&self, x: &Value, filter: &Value, dy: &Value, sliding: Sliding) -> Result<[Value; 2]> {
        let ([_, h, w, _], [kh, kw, _]) = (dims_of(x, "the input")?, dims_of(filter, "the filter")?);
        check_windows(x.shape(), dy, [kh, kw], sliding)?;
        let patches = self.patches(x, [kh, kw], sliding, Some(&self.identity(Reduce::Max, x.dtype())?))?;
        let routed = self.route_to_largest(&self.add(&patches, filter)?, dy)?;
        Ok([self.fold(&routed, [h, w], sliding)?, self.reduce(Reduce::Sum, &routed, &[0, 1, 2], false)?])
    }

    /// Patches that hold `dy` where `patches` have their first largest element, and zero elsewhere.
    fn route_to_largest(&self, patches: &Value, dy: &Value) -> Result<Value> {
        let [n, h, w, kh, kw, c] = dims_of(patches, "the patches")?;
        let (rows, taps) = (n * h * w, kh * kw);
        let best = self.cast(&self.arg_max(&self.with_shape(patches, &[rows, taps, c])?, 1)?, DType::I32)?;
        let taps = self.expand_dims(&self.iota(taps, DType::I32)?, 1)?;
        let chosen = self.equal(&self.expand_dims(&best, 1)?, &taps)?;
        let routed = self.select(&chosen, &self.with_shape(dy, &[rows, 1, c])?, &self.zeros(dy.dtype(), &[])?)?;
        self.with_shape(&routed, patches.shape())
    }

    /// The gradient of the input of [`local_response_normalization`](Self::local_response_normalization), whose
    /// result was `y`.
    pub fn local_response_gradient(
        &self,
        [x, y, dy]: [&Value; 3],
        radius: usize,
        bias: f64,
        alpha: f64,
        beta: f64,
    ) -> Result<Value> {
        let channels = x.shape().last().copied().unwrap_or(1).max(1);
        let radius = radius.min(channels - 1);
        let neighbourhood = |terms: &Value| {
            let rows = self.with_shape(terms, &[1, x.count() / channels, channels, 1])?;
            let sliding = Sliding::new([1; 2], Padding::Explicit([[0; 2], [radius; 2]]));
            let patches = self.patches(&rows, [1, 2 * radius + 1], sliding, None)?;
            self.with_shape(&self.reduce(Reduce::Sum, &patches, &[4], false)?, x.shape())
        };
        let norm = self.add_scalar(&self.mul_scalar(&neighbourhood(&self.square(x)?)?, alpha)?, bias)?;
        let direct = self.mul(dy, &self.binary_scalar(Binary::Pow, &norm, -beta)?)?;
        let through_norm = self.mul(x, &neighbourhood(&self.div(&self.mul(y, dy)?, &norm)?)?)?;
        self.sub(&direct, &self.mul_scalar(&through_norm, 2.0 * alpha * beta)?)
    }

    /// The gradient of the input of an ELU whose result was `y`.
    pub fn elu_gradient(&self, y: &Value, dy: &Value) -> Result<Value> {
        self.mul(dy, &self.add_scalar(&self.clamp(y, f64::NEG_INFINITY, 0.0)?, 1.0)?)
    }
}
