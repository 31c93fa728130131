//! Convolutions, matrix products, pools and resizes.

use tensorite_buffer::DType;
use tensorite_graph::compose::{Padding, Phases, Sampling, Sliding, dims_of, size_of};
use tensorite_graph::{Builder, Op, Result, Shape, Value, bail, ensure};

use super::elementwise::Activation;
use super::weights::{Layer, Product, is_hybrid, nibble_product, real_bias, round_to_bytes};
use super::{Definition, Operands, many, raw, real, stored};
use crate::call::Call;

pub const OPS: &[Definition] = &[
    stored(3, "CONV_2D", conv_2d),
    stored(4, "DEPTHWISE_CONV_2D", depthwise_conv_2d),
    many(9, "FULLY_CONNECTED", fully_connected).taking(Operands::Stored),
    stored(67, "TRANSPOSE_CONV", transpose_conv),
    real(132, "CONV_3D", conv_3d),
    real(141, "CONV_3D_TRANSPOSE", conv_3d_transpose),
    stored(126, "BATCH_MATMUL", batch_matmul),
    stored(1, "AVERAGE_POOL_2D", |b, c| pool(b, c, true)),
    stored(17, "MAX_POOL_2D", |b, c| pool(b, c, false)),
    real(12, "L2_POOL_2D", l2_pool),
    stored(23, "RESIZE_BILINEAR", |b, c| b.resize_bilinear(&bytes_or_reals(b, c)?, c.array(1)?, sampling(c, 2))),
    raw(97, "RESIZE_NEAREST_NEIGHBOR", |b, c| b.resize_nearest(&c[0], c.array(1)?, sampling(c, 0))),
];

/// Reads the padding in field 0, and the strides and any dilations in these fields.
fn sliding<const N: usize>(c: &Call, strides: [usize; N], dilations: Option<[usize; N]>) -> Result<Sliding<N>> {
    let mut sliding = Sliding::new([1; N], if c.options.flag(0) { Padding::Valid } else { Padding::Same });
    for axis in 0..N {
        sliding.stride[axis] = c.size_option(strides[axis])?;
        if let Some(fields) = dilations {
            sliding.dilation[axis] = size_of(c.options.get_or(fields[axis], 1i32).into())?;
        }
    }
    Ok(sliding)
}

fn conv_2d(b: &dyn Builder, c: &Call) -> Result<Value> {
    let (sliding, activation) = (sliding(c, [2, 1], Some([5, 4]))?, Activation::of(c, 3)?);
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

fn depthwise_conv_2d(b: &dyn Builder, c: &Call) -> Result<Value> {
    ensure!(matches!(c[1].shape(), [1, _, _, _]), "depthwise weights cannot be {}", c[1].ty());
    let (sliding, activation) = (sliding(c, [2, 1], Some([6, 5]))?, Activation::of(c, 4)?);
    let arrange = &|weights: &Value| b.transpose(weights, &[3, 1, 2, 0]);
    Layer { channel_axis: 3, arrange, sliding, activation }.apply(b, c, &c[0])
}

fn fully_connected(b: &dyn Builder, c: &Call) -> Result<Vec<Value>> {
    let [out, depth] = dims_of(&c[1], "the weights")?;
    let rows = c[0].count().checked_div(depth).filter(|rows| rows * depth == c[0].count());
    let Some(rows) = rows else { bail!("{} does not divide into rows of {depth} values", c[0].ty()) };
    let is_shuffled = c.options.flag(1);
    let arrange = &|weights: &Value| b.with_shape(weights, &[out, 1, 1, depth]);
    let layer = Layer { channel_axis: 0, arrange, sliding: Sliding::default(), activation: Activation::of(c, 0)? };
    let y = if is_shuffled {
        layer.activation.apply(b, &shuffled(b, c, rows, [out, depth])?)?
    } else if let Some(product) = nibble_product(b, c, [rows, depth, out])? {
        layer.activation.apply(b, &product)?
    } else {
        layer.apply(b, c, &b.with_shape(&c[0], &[rows, 1, 1, depth])?)?
    };
    let mut shape = Shape::from_slice(&[rows]);
    if let (true, Some((_, leading))) = (c.options.flag(2), c[0].shape().split_last()) {
        shape = leading.into();
    }
    shape.push(out);
    // The shuffled form has a second output, which is only room for LiteRT to work in.
    let workspace = is_shuffled.then(|| b.zeros_like(&c[0]));
    [b.with_shape(&y, &shape)].into_iter().chain(workspace).collect()
}

/// A product with weights that are stored as signed bytes, in tiles of 4 rows by 16 columns.
fn shuffled(b: &dyn Builder, c: &Call, rows: usize, [out, depth]: [usize; 2]) -> Result<Value> {
    let signed = b.emit(Op::Reinterpret(c[1].ty().with_dtype(DType::I8)), &[&c[1]])?;
    let tiles = b.transpose(&b.with_shape(&signed, &[out / 4, depth / 16, 4, 16])?, &[0, 2, 1, 3])?;
    let weights = b.mul_scalar(&b.cast(&b.with_shape(&tiles, &[out, depth])?, DType::F32)?, c.scale(1).into())?;
    let x = b.with_shape(&c.real(b, 0)?, &[rows, depth])?;
    b.fully_connected(&x, &weights, real_bias(b, c, 2, c.scale(0), 1)?.as_ref())
}

fn transpose_conv(b: &dyn Builder, c: &Call) -> Result<Value> {
    let [_, height, width, _] = c.array(0)?;
    let ([_, rows, columns, depth], [out, kh, kw, all]) = (dims_of(&c[2], "the input")?, dims_of(&c[1], "the filter")?);
    let (sliding, activation) = (sliding(c, [2, 1], None)?, Activation::of(c, 3)?);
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

fn conv_3d(b: &dyn Builder, c: &Call) -> Result<Value> {
    let sliding = sliding(c, [1, 3, 2], Some([5, 7, 6]))?;
    Activation::of(c, 4)?.apply(b, &b.conv3d(&c[0], &c[1], c[2].present(), sliding)?)
}

fn conv_3d_transpose(b: &dyn Builder, c: &Call) -> Result<Value> {
    let ([_, size @ .., _], sliding) = (c.array::<5>(0)?, sliding(c, [1, 3, 2], Some([5, 7, 6]))?);
    Activation::of(c, 4)?.apply(b, &b.conv3d_transpose(&c[2], &c[1], c[3].present(), size, sliding)?)
}

fn batch_matmul(b: &dyn Builder, c: &Call) -> Result<Value> {
    let (adjoint_left, adjoint_right) = (c.options.flag(0), c.options.flag(1));
    if c[0].dtype() == DType::I8 && c.output_type(0)? == DType::I32 {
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
fn bytes_or_reals(b: &dyn Builder, c: &Call) -> Result<Value> {
    let is_8_bit = matches!(c[0].dtype(), DType::I8 | DType::U8);
    if is_8_bit && c.input(0).quantization == c.output(0).quantization { Ok(c[0].clone()) } else { c.real(b, 0) }
}

fn pool_size(c: &Call) -> Result<[usize; 2]> {
    Ok([c.size_option(4)?, c.size_option(3)?])
}

fn pool(b: &dyn Builder, c: &Call, average: bool) -> Result<Value> {
    let y = b.pool(&bytes_or_reals(b, c)?, average, pool_size(c)?, sliding(c, [2, 1], None)?)?;
    match (Activation::of(c, 5)?, &c.output(0).quantization) {
        (activation, Some(quantization)) if activation != Activation::NONE && y.dtype().is_integer() => {
            activation.apply(b, &b.dequantize(&y, quantization)?)
        }
        (activation, _) => activation.apply(b, &y),
    }
}

fn l2_pool(b: &dyn Builder, c: &Call) -> Result<Value> {
    Activation::of(c, 5)?.apply(b, &b.l2_pool(&c[0], pool_size(c)?, sliding(c, [2, 1], None)?)?)
}

fn sampling(c: &Call, field: usize) -> Sampling {
    Sampling { align_corners: c.options.flag(field), half_pixel_centers: c.options.flag(field + 1) }
}
