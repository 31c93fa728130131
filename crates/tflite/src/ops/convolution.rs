//! Convolutions, matrix products, pools and resizes.

use tensorite_buffer::DType;
use tensorite_graph::compose::{Padding, Phases, Sampling, Sliding, dims_of};
use tensorite_graph::{Builder, Op, Result, Shape, Value, bail, ensure};

use super::elementwise::Activation;
use super::quant_spec::QuantSpec;
use super::weights::{Layer, Product, int4_mat_mul, is_hybrid, real_bias, round_to_bytes, symmetric_block_product};
use super::{Definition, Operands, many, raw, real, stored};
use crate::flatbuffer::Field;
use crate::invocation::Invocation;
use crate::schema::{
    batch_matmul, conv_2d, conv_3d, depthwise_conv_2d, fully_connected, pool_2d, resize_bilinear, resize_nearest,
    transpose_conv,
};

pub const OPS: &[Definition] = &[
    stored(3, "CONV_2D", conv_2d).up_to(8),
    stored(4, "DEPTHWISE_CONV_2D", depthwise_conv_2d).up_to(7),
    many(9, "FULLY_CONNECTED", fully_connected).up_to(17).taking(Operands::Stored),
    stored(67, "TRANSPOSE_CONV", transpose_conv).up_to(5),
    real(132, "CONV_3D", conv_3d),
    real(141, "CONV_3D_TRANSPOSE", conv_3d_transpose),
    stored(126, "BATCH_MATMUL", batch_matmul).up_to(5),
    stored(1, "AVERAGE_POOL_2D", |b, c| pool(b, c, true)).up_to(3),
    stored(17, "MAX_POOL_2D", |b, c| pool(b, c, false)).up_to(3),
    real(12, "L2_POOL_2D", l2_pool),
    stored(23, "RESIZE_BILINEAR", |b, c| {
        b.resize_bilinear(
            &bytes_or_reals(b, c)?,
            c.array(1)?,
            sampling(c, resize_bilinear::ALIGN_CORNERS, resize_bilinear::HALF_PIXEL_CENTERS),
        )
    })
    .up_to(4),
    raw(97, "RESIZE_NEAREST_NEIGHBOR", |b, c| {
        b.resize_nearest(
            &c[0],
            c.array(1)?,
            sampling(c, resize_nearest::ALIGN_CORNERS, resize_nearest::HALF_PIXEL_CENTERS),
        )
    })
    .up_to(4),
];

/// Reads the padding and the strides in these fields, and any dilations.
fn sliding<const N: usize>(
    c: &Invocation,
    padding: Field<i8>,
    strides: [Field<i32>; N],
    dilations: &[Field<i32>],
) -> Result<Sliding<N>> {
    const SAME: i8 = 0;
    let mut sliding = Sliding::new([1; N], if c.options.get(padding) == SAME { Padding::Same } else { Padding::Valid });
    for (sizes, fields) in [(&mut sliding.stride, &strides[..]), (&mut sliding.dilation, dilations)] {
        for (size, &field) in sizes.iter_mut().zip(fields) {
            *size = c.size_option(field)?;
        }
    }
    Ok(sliding)
}

fn conv_2d(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    use conv_2d::*;
    let sliding = sliding(c, PADDING, [STRIDE_H, STRIDE_W], &[DILATION_H_FACTOR, DILATION_W_FACTOR])?;
    let activation = Activation::of(c, FUSED_ACTIVATION_FUNCTION)?;
    let layer = Layer { channel_axis: 0, arrange: &|weights| Ok(weights.clone()), sliding, activation };
    // LiteRT runs a pointwise layer as a fully connected one, so a hybrid one quantizes each pixel by itself.
    if let (&[batch, height, width, depth], &[out, 1, 1, all]) = (c[0].shape(), c[1].shape())
        && is_hybrid(c, 1)
        && (sliding.stride, all) == ([1, 1], depth)
    {
        let y = layer.apply(b, c, &b.with_shape(&c[0], &[batch * height * width, 1, 1, depth])?)?;
        return b.with_shape(&y, &[batch, height, width, out]);
    }
    layer.apply(b, c, &c[0])
}

fn depthwise_conv_2d(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    use depthwise_conv_2d::*;
    ensure!(matches!(c[1].shape(), [1, _, _, _]), "depthwise weights cannot be {}", c[1].ty());
    let sliding = sliding(c, PADDING, [STRIDE_H, STRIDE_W], &[DILATION_H_FACTOR, DILATION_W_FACTOR])?;
    let activation = Activation::of(c, FUSED_ACTIVATION_FUNCTION)?;
    let arrange = &|weights: &Value| b.transpose(weights, &[3, 1, 2, 0]);
    Layer { channel_axis: 3, arrange, sliding, activation }.apply(b, c, &c[0])
}

fn fully_connected(b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
    const SHUFFLED: i8 = 1;
    let [out, depth] = dims_of(&c[1], "the weights")?;
    let rows = c[0].count().checked_div(depth).filter(|rows| rows * depth == c[0].count());
    let Some(rows) = rows else { bail!("{} does not divide into rows of {depth} values", c[0].ty()) };
    let is_shuffled = c.options.get(fully_connected::WEIGHTS_FORMAT) == SHUFFLED;
    let arrange = &|weights: &Value| b.with_shape(weights, &[out, 1, 1, depth]);
    let layer = Layer {
        channel_axis: 0,
        arrange,
        sliding: Sliding::default(),
        activation: Activation::of(c, fully_connected::FUSED_ACTIVATION_FUNCTION)?,
    };
    let y = if is_shuffled {
        layer.activation.apply(b, &shuffled(b, c, rows, [out, depth])?)?
    } else if let Some(spec) = QuantSpec::read(c.options)? {
        layer.activation.apply(b, &spec.product(b, c, rows, depth)?)?
    } else if let Some(product) = symmetric_block_product(b, c, rows, depth)? {
        layer.activation.apply(b, &product)?
    } else if let Some(product) = int4_mat_mul(b, c, [rows, depth, out])? {
        layer.activation.apply(b, &product)?
    } else {
        layer.apply(b, c, &b.with_shape(&c[0], &[rows, 1, 1, depth])?)?
    };
    let mut shape = Shape::from_slice(&[rows]);
    if let (true, Some((_, leading))) = (c.options.get(fully_connected::KEEP_NUM_DIMS), c[0].shape().split_last()) {
        shape = leading.into();
    }
    shape.push(out);
    // The shuffled form has a second output, which is only room for LiteRT to work in.
    let workspace = is_shuffled.then(|| b.zeros_like(&c[0]));
    [b.with_shape(&y, &shape)].into_iter().chain(workspace).collect()
}

/// A product with weights that are stored as signed bytes, in tiles of 4 rows by 16 columns.
fn shuffled(b: &dyn Builder, c: &Invocation, rows: usize, [out, depth]: [usize; 2]) -> Result<Value> {
    let signed = b.emit(Op::Reinterpret(c[1].ty().with_dtype(DType::I8)), &[&c[1]])?;
    let tiles = b.transpose(&b.with_shape(&signed, &[out / 4, depth / 16, 4, 16])?, &[0, 2, 1, 3])?;
    let weights = b.mul_scalar(&b.cast(&b.with_shape(&tiles, &[out, depth])?, DType::F32)?, c.scale(1).into())?;
    let x = b.with_shape(&c.real(b, 0)?, &[rows, depth])?;
    b.fully_connected(&x, &weights, real_bias(b, c, 2, c.scale(0), 1)?.as_ref())
}

fn transpose_conv(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    use transpose_conv::*;
    let [_, height, width, _] = c.array(0)?;
    let ([_, rows, columns, depth], [out, kh, kw, all]) = (dims_of(&c[2], "the input")?, dims_of(&c[1], "the filter")?);
    let (sliding, activation) =
        (sliding(c, PADDING, [STRIDE_H, STRIDE_W], &[])?, Activation::of(c, FUSED_ACTIVATION_FUNCTION)?);
    // The other way multiplies by all taps at once, in floats: the better one if a phase's channels leave vectors empty.
    let pays = out >= 8 && (sliding.stride == [1, 1] || c[1].dtype().is_integer());
    if let Some(phases) =
        Phases::new([rows, columns], [kh, kw], [height, width], sliding)?.filter(|_| pays && depth == all && depth > 0)
    {
        let product = Product::new(b, c, &c[2], [2, 3], 0, activation)?;
        return phases.apply(b, &product.weights, &|weights, sliding| product.convolve(b, weights, sliding));
    }
    let mut x = c.real(b, 2)?;
    if c[2].dtype().is_float() && c[1].dtype().is_integer() {
        x = round_to_bytes(b, &x, &[1, 2, 3], true)?;
    }
    let (filter, bias) = (b.move_axis(&c.real(b, 1)?, 0, 2)?, real_bias(b, c, 3, c.scale(2), 1)?);
    activation.apply(b, &b.conv2d_transpose(&x, &filter, bias.as_ref(), [height, width], sliding)?)
}

fn sliding_3d(c: &Invocation) -> Result<Sliding<3>> {
    use conv_3d::*;
    sliding(c, PADDING, [STRIDE_D, STRIDE_H, STRIDE_W], &[DILATION_D_FACTOR, DILATION_H_FACTOR, DILATION_W_FACTOR])
}

fn conv_3d(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let sliding = sliding_3d(c)?;
    Activation::of(c, conv_3d::FUSED_ACTIVATION_FUNCTION)?.apply(b, &b.conv3d(&c[0], &c[1], c[2].present(), sliding)?)
}

fn conv_3d_transpose(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let ([_, size @ .., _], sliding) = (c.array::<5>(0)?, sliding_3d(c)?);
    Activation::of(c, conv_3d::FUSED_ACTIVATION_FUNCTION)?
        .apply(b, &b.conv3d_transpose(&c[2], &c[1], c[3].present(), size, sliding)?)
}

fn batch_matmul(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let (adjoint_left, adjoint_right) = (c.options.get(batch_matmul::ADJ_X), c.options.get(batch_matmul::ADJ_Y));
    if c[0].dtype() == DType::I8 && c.output_type(0)? == DType::I32 && c.input(1).blocks.is_none() {
        // The result is the product of the stored integers, with no zero point or scale.
        return b.matmul(&b.cast(&c[0], DType::I32)?, &b.cast(&c[1], DType::I32)?, adjoint_left, adjoint_right);
    }
    let mut left = c.real(b, 0)?;
    if is_hybrid(c, 1) {
        left = round_to_bytes(b, &left, &[if adjoint_left { -2 } else { -1 }], true)?;
    }
    b.matmul(&left, &c.real(b, 1)?, adjoint_left, adjoint_right)
}

/// The first operand as it is if kernels can work on its bytes and give the output's; else as reals.
fn bytes_or_reals(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let is_8_bit = matches!(c[0].dtype(), DType::I8 | DType::U8);
    if is_8_bit && c.input(0).quantization == c.output(0).quantization { Ok(c[0].clone()) } else { c.real(b, 0) }
}

fn pool_size(c: &Invocation) -> Result<[usize; 2]> {
    Ok([c.size_option(pool_2d::FILTER_HEIGHT)?, c.size_option(pool_2d::FILTER_WIDTH)?])
}

fn pool_sliding(c: &Invocation) -> Result<Sliding> {
    sliding(c, pool_2d::PADDING, [pool_2d::STRIDE_H, pool_2d::STRIDE_W], &[])
}

fn pool(b: &dyn Builder, c: &Invocation, average: bool) -> Result<Value> {
    let y = b.pool(&bytes_or_reals(b, c)?, average, pool_size(c)?, pool_sliding(c)?)?;
    match (Activation::of(c, pool_2d::FUSED_ACTIVATION_FUNCTION)?, &c.output(0).quantization) {
        (activation, Some(quantization)) if activation != Activation::NONE && y.dtype().is_integer() => {
            activation.apply(b, &b.dequantize(&y, quantization)?)
        }
        (activation, _) => activation.apply(b, &y),
    }
}

fn l2_pool(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    Activation::of(c, pool_2d::FUSED_ACTIVATION_FUNCTION)?.apply(b, &b.l2_pool(&c[0], pool_size(c)?, pool_sliding(c)?)?)
}

fn sampling(c: &Invocation, align_corners: Field<bool>, half_pixel_centers: Field<bool>) -> Sampling {
    Sampling { align_corners: c.options.get(align_corners), half_pixel_centers: c.options.get(half_pixel_centers) }
}
