//! MediaPipe's custom ops.

use std::sync::Arc;

use tensorite_buffer::DType;
use tensorite_graph::compose::{Padding, Sliding, dims_of, size_of};
use tensorite_graph::{Builder, Error, Op, Reduce, Result, Routine, TensorType, Unary, Value, bail, ensure};

use super::elementwise::Activation;
use super::{CUSTOM, Definition, many, real};
use crate::flatbuffer::Scalar;
use crate::flexbuffer::FlexValue;
use crate::invocation::Invocation;

pub const OPS: &[Definition] = &[
    real(CUSTOM, "Convolution2DTransposeBias", transposed_convolution),
    many(CUSTOM, "MaxPoolingWithArgmax2D", pool_with_positions),
    real(CUSTOM, "MaxUnpooling2D", unpool),
    real(CUSTOM, "Landmarks2TransformMatrix", landmarks_to_matrix).up_to(2),
    real(CUSTOM, "TransformLandmarks", transform_landmarks).up_to(2),
    real(CUSTOM, "TransformTensorBilinear", transform_image).up_to(2),
];

/// A field of options that are the bytes of a C struct of `int`s.
fn field(c: &Invocation, index: usize) -> Result<i32> {
    i32::read(c.custom_options(), 4 * index).ok_or_else(|| Error::invalid("the op's options are cut short"))
}

/// A height and width from such options, where the width comes first.
fn size_at(c: &Invocation, index: usize) -> Result<[usize; 2]> {
    Ok([size_of(field(c, index + 1)?.into())?, size_of(field(c, index)?.into())?])
}

fn sliding(c: &Invocation) -> Result<Sliding> {
    Ok(Sliding::new(size_at(c, 1)?, if field(c, 0)? == 1 { Padding::Same } else { Padding::Valid }))
}

/// The size of the image that has `x` as its windows: the declared one, unless the input was resized.
fn restored_size(c: &Invocation, window: [usize; 2], sliding: Sliding) -> Result<[usize; 2]> {
    let [_, height, width, _] = dims_of(&c[0], "the input")?;
    if let (true, &[_, height, width, _]) = (*c.input(0).shape == *c[0].shape(), &c.output(0).shape[..]) {
        return Ok([height, width]);
    }
    Ok([0, 1].map(|axis| {
        let last = if sliding.padding == Padding::Same { sliding.stride[axis] } else { window[axis] };
        [height, width][axis].saturating_sub(1).saturating_mul(sliding.stride[axis]).saturating_add(last)
    }))
}

fn transposed_convolution(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let ([_, height, width, _], sliding) = (dims_of(&c[1], "the filter")?, sliding(c)?);
    let size = restored_size(c, [height, width], sliding)?;
    b.conv2d_transpose(&c[0], &b.move_axis(&c[1], 0, 2)?, c[2].present(), size, sliding)
}

/// A position within its window is a float, a tenth above the integer.
fn pool_with_positions(b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
    let lowest = b.scalar(f64::NEG_INFINITY, c[0].dtype())?;
    let patches = b.patches(&c[0], size_at(c, 3)?, sliding(c)?, Some(&lowest))?;
    let [batch, height, width, rows, columns, channels] = dims_of(&patches, "the windows")?;
    let windows = b.with_shape(&patches, &[batch, height, width, rows * columns, channels])?;
    let largest = Activation::from_code(field(c, 5)?)?.apply(b, &b.reduce(Reduce::Max, &windows, &[3], false)?)?;
    Ok(vec![largest, b.add_scalar(&b.cast(&b.arg_max(&windows, 3)?, DType::F32)?, 0.1)?])
}

fn unpool(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let ([rows, columns], sliding) = (size_at(c, 3)?, sliding(c)?);
    let [batch, height, width, channels] = dims_of(&c[0], "the input")?;
    let spread = |x: &Value| b.with_shape(x, &[batch, height, width, 1, 1, channels]);
    let places = b.with_shape(&b.iota(rows * columns, DType::I32)?, &[rows, columns, 1])?;
    let is_chosen = b.equal(&spread(&b.cast(&c[1], DType::I32)?)?, &places)?;
    let patches = b.select(&is_chosen, &spread(&c[0])?, &b.scalar(0.0, c[0].dtype())?)?;
    b.fold(&patches, restored_size(c, [rows, columns], sliding)?, sliding)
}

fn require_second_version(c: &Invocation) -> Result<()> {
    match c.node.version {
        2 => Ok(()),
        other => Err(Error::unsupported(format_args!("only version 2 of this op is supported, not {other}"))),
    }
}

/// The `[2, 4]` rows of a 4x4 matrix that give x and y.
fn plane_rows(b: &dyn Builder, matrix: &Value) -> Result<Value> {
    b.narrow(&b.with_shape(matrix, &[4, 4])?, 0, 0, 2)
}

/// Moves x and y, and keeps any depth.
fn transform_landmarks(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    require_second_version(c)?;
    let ([.., dimensions], rows) = (dims_of::<3>(&c[0], "the landmarks")?, plane_rows(b, &c[1])?);
    let turned = b.matmul(&b.narrow(&c[0], 2, 0, 2)?, &b.narrow(&rows, 1, 0, 2)?, false, true)?;
    b.concat(&[b.add(&turned, &b.index(&rows, 1, 3)?)?, b.narrow(&c[0], 2, 2, dimensions - 2)?], 2)
}

/// Samples an image where a matrix sends the centres of the output's pixels; zero outside it.
fn transform_image(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    require_second_version(c)?;
    let options = FlexValue::root(c.custom_options())?;
    let (rows, columns) = (options.size("output_height")?, options.size("output_width")?);
    let [_, height, width, channels] = dims_of(&c[0], "the image")?;
    let pixels = b.with_shape(&c[0], &[height * width, channels])?;
    let matrix = plane_rows(b, &c[1])?;
    let centres = |count, shape: &[usize]| b.with_shape(&b.add_scalar(&b.iota(count, DType::F32)?, 0.5)?, shape);
    let across = b.mul(&centres(columns, &[columns, 1])?, &b.index(&matrix, 1, 0)?)?;
    let down = b.mul(&centres(rows, &[rows, 1, 1])?, &b.index(&matrix, 1, 1)?)?;
    let points = b.add(&b.add(&across, &down)?, &b.add_scalar(&b.index(&matrix, 1, 3)?, -0.5)?)?;

    let last = b.constant(vec![width as f32 - 1.0, height as f32 - 1.0], &[2])?;
    let inner = b.minimum(&b.relu(&points)?, &last)?;
    let is_inside = b.reduce(Reduce::Min, &b.equal(&inner, &points)?, &[2], true)?;
    let before = b.unary(Unary::Floor, &inner)?;
    let (after, weights) = (b.minimum(&b.add_scalar(&before, 1.0)?, &last)?, b.sub(&inner, &before)?);
    let pixel = |x: &Value, y: &Value| {
        let coordinate = |point: &Value, axis| b.cast(&b.index(point, 2, axis)?, DType::I64);
        b.gather(&pixels, &b.add(&b.mul_scalar(&coordinate(y, 1)?, width as f64)?, &coordinate(x, 0)?)?, 0, 0)
    };
    let row = |y: &Value| b.lerp(&pixel(&before, y)?, &pixel(&after, y)?, &b.narrow(&weights, 2, 0, 1)?);
    let blended = b.lerp(&row(&before)?, &row(&after)?, &b.narrow(&weights, 2, 1, 1)?)?;
    b.expand_dims(&b.select(&is_inside, &blended, &b.scalar(0.0, DType::F32)?)?, 0)
}

fn landmarks_to_matrix(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    require_second_version(c)?;
    let options = FlexValue::root(c.custom_options())?;
    let subset =
        options.get("subset_idxs").into_iter().flat_map(FlexValue::elements).filter_map(|index| index.number());
    let ends = [options.real("left_rotation_idx")?, options.real("right_rotation_idx")?];
    let indices: Vec<i64> = ends.into_iter().chain(subset).map(|index| index as i64).collect();
    let crop = Crop {
        angle: options.optional("target_rotation_radians").unwrap_or(0.0) as f32,
        scale: [options.real("scale_x")? as f32, options.real("scale_y")? as f32],
        size: [options.real("output_width")? as f32, options.real("output_height")? as f32],
    };
    let count = indices.len();
    let points = b.gather(&b.reshape(&c[0], &[-1, 3])?, &b.constant(indices, &[count])?, 0, 0)?;
    let points = b.mul_scalar(&points, options.optional("multiplier").unwrap_or(1.0))?;
    b.emit(Op::Routine(Arc::new(crop)), &[&points])
}

/// From `[n, 3]` points, the matrix that maps a crop's pixels into the image.
///
/// The crop is turned so that the first two points lie at `angle`, and holds the others.
#[derive(Debug)]
struct Crop {
    angle: f32,
    /// The crop's size over that of the points' bounds, in x and y.
    scale: [f32; 2],
    /// Its width and height in pixels.
    size: [f32; 2],
}

impl Routine for Crop {
    fn output(&self, inputs: &[&TensorType]) -> Result<TensorType> {
        let &[points] = inputs else { bail!("expected one operand") };
        ensure!(points.dtype() == DType::F32 && matches!(points.shape(), [(3..), 3]), "cannot crop around {points}");
        TensorType::new(DType::F32, &[1, 4, 4])
    }

    fn run(&self, _: &[&TensorType], inputs: &[&[u8]], output: &mut [u8], _: &mut [u8]) -> Result<()> {
        let points: &[[f32; 3]] = bytemuck::cast_slice(inputs[0]);
        let (left, right) = (points[0], points[1]);
        let (sin, cos) = ((right[1] - left[1]).atan2(right[0] - left[0]) - self.angle).sin_cos();
        let directions = [[cos, sin], [-sin, cos]];
        // Where the crop starts along each of its own axes, and the length of a pixel there.
        let [(x, step_x), (y, step_y)] = [0, 1].map(|axis| {
            let along = points[2..].iter().map(|point| point[0] * directions[axis][0] + point[1] * directions[axis][1]);
            let (low, high) = (along.clone().fold(f32::MAX, f32::min), along.fold(f32::MIN, f32::max));
            let length = self.scale[axis] * (high - low);
            ((low + high - length) / 2.0, length / self.size[axis])
        });
        let matrix = [
            [cos * step_x, -sin * step_y, 0.0, cos * x - sin * y],
            [sin * step_x, cos * step_y, 0.0, sin * x + cos * y],
            [0.0, 0.0, 1.0, 0.0],
            [0.0, 0.0, 0.0, 1.0],
        ];
        output.copy_from_slice(bytemuck::cast_slice(&matrix));
        Ok(())
    }
}
