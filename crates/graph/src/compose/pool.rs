//! The largest or mean element of each window. Padding never counts.

use tensorite_buffer::DType;

use super::arguments::{dims_of, joined};
use super::elementwise::is_narrow_float;
use super::window::Sliding;
use crate::{Builder, Op, Reduce, Result, Unary, Value};

impl dyn Builder + '_ {
    /// The largest element of each window of an NHWC tensor.
    pub fn max_pool(&self, x: &Value, size: [usize; 2], sliding: Sliding) -> Result<Value> {
        self.pool(x, false, size, sliding)
    }

    /// The mean of each window of an NHWC tensor. Integers round to nearest.
    pub fn avg_pool(&self, x: &Value, size: [usize; 2], sliding: Sliding) -> Result<Value> {
        self.pool(x, true, size, sliding)
    }

    /// The root mean square of each window of an NHWC tensor.
    pub fn l2_pool(&self, x: &Value, size: [usize; 2], sliding: Sliding) -> Result<Value> {
        self.widened(x, &|x| self.sqrt(&self.avg_pool(&self.square(x)?, size, sliding)?))
    }

    /// [`avg_pool`](Self::avg_pool) or [`max_pool`](Self::max_pool).
    pub fn pool(&self, x: &Value, average: bool, size: [usize; 2], sliding: Sliding) -> Result<Value> {
        let ([_, h, w, _], dtype) = (dims_of(x, "the input")?, x.dtype());
        if matches!(dtype, DType::F32 | DType::I8 | DType::U8) {
            return self.emit(Op::Pool { average, window: Box::new(sliding.window([h, w], size)?) }, &[x]);
        }
        if is_narrow_float(dtype) || (!average && dtype.bits() <= 16) {
            return self.cast(&self.pool(&self.cast(x, DType::F32)?, average, size, sliding)?, dtype);
        }
        if average && !dtype.is_float() && !dtype.is_complex() {
            let mean = self.avg_pool(&self.cast(x, DType::F64)?, size, sliding)?;
            return self.cast(&self.unary(Unary::Round, &mean)?, dtype);
        }
        let combine = |kind, x: &Value| {
            let patches = self.patches(x, size, sliding, Some(&self.identity(kind, dtype)?))?;
            self.reduce(kind, &patches, &[3, 4], false)
        };
        if !average {
            return combine(Reduce::Max, x);
        }
        self.div(&combine(Reduce::Sum, x)?, &combine(Reduce::Sum, &self.full(1.0, dtype, &[1, h, w, 1])?)?)
    }

    /// [`pool`](Self::pool) over `[n, w, c]`.
    pub fn pool1d(&self, x: &Value, average: bool, size: usize, sliding: Sliding<1>) -> Result<Value> {
        dims_of::<3>(x, "the input")?;
        self.squeeze(&self.pool(&self.expand_dims(x, 1)?, average, [1, size], sliding.along([None, Some(0)]))?, &[1])
    }

    /// [`pool`](Self::pool) over an NDHWC tensor.
    pub fn pool3d(&self, x: &Value, average: bool, size: [usize; 3], sliding: Sliding<3>) -> Result<Value> {
        let [n, d, h, w, c] = dims_of(x, "the input")?;
        // Both kinds separate: planes first, then depth.
        let planes = self.with_shape(x, &[n * d, h, w, c])?;
        let planes = self.pool(&planes, average, [size[1], size[2]], sliding.along([Some(1), Some(2)]))?;
        let plane = &planes.shape()[1..];
        let columns = self.with_shape(&planes, &[n, d, 1, plane.iter().product()])?;
        let y = self.pool(&columns, average, [size[0], 1], sliding.along([Some(0), None]))?;
        self.with_shape(&y, &joined(&[&y.shape()[..2], plane]))
    }
}
