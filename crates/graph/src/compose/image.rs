//! Resampling of NHWC images.

use tensorite_buffer::DType;

use super::arguments::dims_of;
use crate::{Binary, Builder, Op, Result, Unary, Value, ensure};

/// Where the pixels of a resized image lie in the original. By default their top left corners line up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sampling {
    /// The centres of the corner pixels line up.
    pub align_corners: bool,
    /// The outer edges line up.
    pub half_pixel_centers: bool,
}

impl dyn Builder + '_ {
    /// Resizes to `size` by taking the nearest pixel.
    pub fn resize_nearest(&self, x: &Value, size: [usize; 2], sampling: Sampling) -> Result<Value> {
        self.resize(x, false, size, sampling)
    }

    /// Resizes to `size` by blending four pixels. Integers round to nearest.
    pub fn resize_bilinear(&self, x: &Value, size: [usize; 2], sampling: Sampling) -> Result<Value> {
        self.resize(x, true, size, sampling)
    }

    /// [`resize_bilinear`](Self::resize_bilinear) or [`resize_nearest`](Self::resize_nearest).
    pub fn resize(&self, x: &Value, bilinear: bool, size: [usize; 2], sampling: Sampling) -> Result<Value> {
        let ([_, h, w, _], dtype) = (dims_of(x, "the image")?, x.dtype());
        let Sampling { align_corners, half_pixel_centers } = sampling;
        if !bilinear || matches!(dtype, DType::F32 | DType::I8 | DType::U8) {
            return self.emit(Op::Resize { bilinear, size, align_corners, half_pixel_centers }, &[x]);
        }
        if dtype != DType::F64 {
            let y = self.resize(
                &self.cast(x, if dtype.bits() <= 16 { DType::F32 } else { DType::F64 })?,
                true,
                size,
                sampling,
            )?;
            return self.cast(&if dtype.is_float() { y } else { self.unary(Unary::Round, &y)? }, dtype);
        }
        ensure!(h > 0 && w > 0, "cannot resize an empty image of shape {:?}", x.shape());
        let mut y = x.clone();
        for (axis, from, to) in [(1, h, size[0]), (2, w, size[1])] {
            let scale =
                if align_corners && to > 1 { (from - 1) as f64 / (to - 1) as f64 } else { from as f64 / to as f64 };
            let shift = if half_pixel_centers { 0.5 * scale - 0.5 } else { 0.0 };
            let positions = self.add_scalar(&self.mul_scalar(&self.iota(to, dtype)?, scale)?, shift)?;
            let (low, high, weight) = self.neighbours(&positions, from)?;
            let weight = self.with_shape(&weight, &[to, 1, 1][..4 - axis as usize])?;
            y = self.lerp(&self.gather(&y, &low, axis, 0)?, &self.gather(&y, &high, axis, 0)?, &weight)?;
        }
        Ok(y)
    }

    /// Cuts `[count, 4]` boxes (top, left, bottom and right, from 0 to 1) out of the images that `box_images` name,
    /// and resizes each to `size`, as `f32`. What lies outside an image is `outside`.
    pub fn crop_and_resize(
        &self,
        images: &Value,
        boxes: &Value,
        box_images: &Value,
        size: [usize; 2],
        bilinear: bool,
        outside: f64,
    ) -> Result<Value> {
        let ([_, h, w, _], [count, corners]) = (dims_of(images, "the image")?, dims_of(boxes, "the boxes")?);
        let matched = corners == 4 && box_images.shape() == [count];
        ensure!(
            matched,
            "boxes of shape {:?} do not suit image indices of shape {:?}",
            boxes.shape(),
            box_images.shape()
        );
        ensure!(h > 0 && w > 0 && !size.contains(&0), "cannot crop {size:?} from images of shape {:?}", images.shape());
        // In `f32`, a box that ends at the image's edge would often round to just outside it.
        let (images, boxes) = (self.cast(images, DType::F32)?, self.cast(boxes, DType::F64)?);

        let positions = |axis: usize, extent: usize, shape: [usize; 4]| {
            let (from, to) = (self.narrow(&boxes, 1, axis, 1)?, self.narrow(&boxes, 1, axis + 2, 1)?);
            let last = (extent - 1) as f64;
            let along = if size[axis] == 1 {
                self.mul_scalar(&self.add(&from, &to)?, 0.5 * last)?
            } else {
                let span = self.mul_scalar(&self.sub(&to, &from)?, last)?;
                let step = self.binary_scalar(Binary::Div, &span, (size[axis] - 1) as f64)?;
                self.add(&self.mul_scalar(&from, last)?, &self.mul(&self.iota(size[axis], DType::F64)?, &step)?)?
            };
            let along = self.with_shape(&along, &shape)?;
            Ok::<_, crate::Error>((self.equal(&self.clamp(&along, 0.0, last)?, &along)?, along))
        };
        let (row_inside, rows) = positions(0, h, [count, size[0], 1, 1])?;
        let (column_inside, columns) = positions(1, w, [count, 1, size[1], 1])?;

        let image = self.with_shape(&self.cast(box_images, DType::I64)?, &[count, 1, 1, 1])?;
        let pixels = |row: &Value, column: &Value| {
            let spread = |part| self.broadcast_to(part, &[count, size[0], size[1], 1]);
            self.gather_nd(&images, &self.concat(&[spread(&image)?, spread(row)?, spread(column)?], 3)?)
        };
        let crops = if bilinear {
            let ((top, bottom, down), (left, right, across)) =
                (self.neighbours(&rows, h)?, self.neighbours(&columns, w)?);
            let (down, across) = (self.cast(&down, DType::F32)?, self.cast(&across, DType::F32)?);
            let line = |row| self.lerp(&pixels(row, &left)?, &pixels(row, &right)?, &across);
            self.lerp(&line(&top)?, &line(&bottom)?, &down)?
        } else {
            let nearest = |along, extent| self.neighbours(&self.add_scalar(along, 0.5)?, extent).map(|found| found.0);
            pixels(&nearest(&rows, h)?, &nearest(&columns, w)?)?
        };
        self.select(&self.and(&row_inside, &column_inside)?, &crops, &self.scalar(outside, DType::F32)?)
    }

    /// `from + (to - from) * weight`.
    pub fn lerp(&self, from: &Value, to: &Value, weight: &Value) -> Result<Value> {
        self.add(from, &self.mul(&self.sub(to, from)?, weight)?)
    }

    /// The `i64` indices on both sides of real positions along an axis of `extent`, and the weight of the second.
    fn neighbours(&self, positions: &Value, extent: usize) -> Result<(Value, Value, Value)> {
        let index = |kind| self.clamp(&self.cast(&self.unary(kind, positions)?, DType::I64)?, 0.0, (extent - 1) as f64);
        Ok((index(Unary::Floor)?, index(Unary::Ceil)?, self.sub(positions, &self.unary(Unary::Floor, positions)?)?))
    }
}
