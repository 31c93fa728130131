//! Resampling of NHWC images at positions worked out in `f64`, and its gradients.

use tensorite_buffer::DType;

use super::Sampling;
use super::arguments::{dims_of, times};
use crate::{Binary, Builder, Reduce, Result, Unary, Value, ensure};

impl dyn Builder + '_ {
    /// Where each of `to` pixels lies among `from`, with pixel `i` standing at `i + shift`.
    fn source_positions(&self, from: usize, to: usize, align_corners: bool, shift: f64) -> Result<Value> {
        let ends = f64::from(align_corners && to > 1);
        let scale = (from as f64 - ends) / (to as f64 - ends);
        self.mul_scalar(&self.add_scalar(&self.iota(to, DType::F64)?, shift)?, scale)
    }

    fn pixel_at(&self, positions: &Value, extent: usize) -> Result<Value> {
        ensure!(extent > 0, "cannot sample an empty image");
        self.cast(&self.clamp(positions, 0.0, (extent - 1) as f64)?, DType::I64)
    }

    fn nearest_sources(&self, from: usize, to: usize, sampling: Sampling) -> Result<Value> {
        let half = |wanted: bool| f64::from(wanted) / 2.0;
        let positions = self.source_positions(from, to, sampling.align_corners, half(sampling.half_pixel_centers))?;
        self.pixel_at(&self.add_scalar(&positions, half(sampling.align_corners))?, from)
    }

    /// [`resize_nearest`](Self::resize_nearest), but a position on the edge between pixels rounds as in `f64`.
    pub fn resize_nearest_f64(&self, x: &Value, size: [usize; 2], sampling: Sampling) -> Result<Value> {
        let [_, h, w, _] = dims_of(x, "the image")?;
        let columns = self.gather(x, &self.nearest_sources(w, size[1], sampling)?, 2, 0)?;
        self.gather(&columns, &self.nearest_sources(h, size[0], sampling)?, 1, 0)
    }

    /// The gradient of the input, of height and width `size`, of a resize without half-pixel centres.
    pub fn resize_gradient(&self, dy: &Value, bilinear: bool, size: [usize; 2], align_corners: bool) -> Result<Value> {
        dims_of::<4>(dy, "the gradient")?;
        let back_along = |dy: &Value, axis: i64, from: usize| {
            let lines = self.move_axis(dy, axis, 0)?;
            let to = lines.shape()[0];
            let sums = if bilinear {
                let positions = self.source_positions(from, to, align_corners, 0.0)?;
                let share = self.cast(&self.binary_scalar(Binary::Rem, &positions, 1.0)?, dy.dtype())?;
                let upper = self.mul(&lines, &self.with_shape(&share, &[to, 1, 1, 1])?)?;
                let send = |part: &Value, rounding| {
                    self.segment_reduce(
                        Reduce::Sum,
                        part,
                        &self.pixel_at(&self.unary(rounding, &positions)?, from)?,
                        from,
                    )
                };
                self.add(&send(&self.sub(&lines, &upper)?, Unary::Floor)?, &send(&upper, Unary::Ceil)?)?
            } else {
                let sources = self.nearest_sources(from, to, Sampling { align_corners, half_pixel_centers: false })?;
                self.segment_reduce(Reduce::Sum, &lines, &sources, from)?
            };
            self.move_axis(&sums, 0, axis)
        };
        back_along(&back_along(dy, 1, size[0])?, 2, size[1])
    }

    /// Turns images counter-clockwise about a `[column, row]`, taking the nearest pixel. `outside` broadcasts over
    /// the channels of the pixels that have no source.
    pub fn rotate(&self, x: &Value, radians: f64, centre: [f64; 2], outside: &Value) -> Result<Value> {
        let [n, h, w, c] = dims_of(x, "the image")?;
        if x.count() == 0 {
            return Ok(x.clone());
        }
        let across = self.add_scalar(&self.iota(w, DType::F64)?, -centre[0])?;
        let down = self.expand_dims(&self.add_scalar(&self.iota(h, DType::F64)?, -centre[1])?, 1)?;
        let source = |factors: [f64; 2], centre: f64, extent: usize| {
            let turned = self.add(&self.mul_scalar(&across, factors[0])?, &self.mul_scalar(&down, factors[1])?)?;
            let at = self.unary(Unary::Floor, &self.add_scalar(&self.add_scalar(&turned, centre)?, 0.5)?)?;
            let pixel = self.pixel_at(&at, extent)?;
            Ok::<_, crate::Error>((self.equal(&self.cast(&pixel, DType::F64)?, &at)?, pixel))
        };
        let (sin, cos) = radians.sin_cos();
        let ((column_inside, column), (row_inside, row)) =
            (source([cos, -sin], centre[0], w)?, source([sin, cos], centre[1], h)?);
        let pixels = self.with_shape(x, &[n, times(h, w)?, c])?;
        let turned = self.gather(&pixels, &self.add(&self.mul_scalar(&row, w as f64)?, &column)?, 1, 0)?;
        self.select(&self.expand_dims(&self.and(&row_inside, &column_inside)?, -1)?, &turned, outside)
    }
}
