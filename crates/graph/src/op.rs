//! The core op set. Each op has one result, and attributes that are concrete numbers.
//!
//! Operands of an op have one element type unless it says otherwise: promotion is the front end's job.
//! Only [`Op::Conv`], [`Op::Int4MatMul`], [`Op::Quantize`] and [`Op::Dequantize`] know of quantization. Any other
//! quantized op is a float op between a dequantize and a quantize, which the planner fuses.

use std::fmt::Debug;
use std::sync::Arc;

use smallvec::SmallVec;
use strum::IntoStaticStr;
use tensorite_buffer::{CastMode, DType, Quantization};

use crate::{Result, Shape, TensorType};

/// A family of operations and its attributes.
#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// A function of each element.
    Unary(Unary),
    /// A function of two operands, broadcast as in NumPy.
    Binary(Binary),
    /// `[condition, if_true, if_false]`, all broadcast.
    Select,
    /// Converts each element. Like `Dequantize`, it reads packed types.
    Cast(DType, CastMode),
    /// `f32` to an integer type.
    Quantize(DType, Quantization),
    /// An integer type to `f32`.
    Dequantize(Quantization),
    /// The same bytes under another type or shape. It costs nothing.
    Reinterpret(TensorType),
    /// Copies the elements at a regular pattern of positions: transpose, slice, reverse, broadcast, tile, windows.
    Strided(Strided),
    /// Joins any number of operands along an axis.
    Concat { axis: usize },
    /// `[x, scalar]`: adds the amounts before and after each axis, filled with the scalar.
    Pad(SmallVec<[[usize; 2]; 4]>),
    /// Combines the elements along some axes (ascending, distinct) and drops those axes.
    Reduce(Reduce, Shape),
    /// The `i64` position of the first largest or smallest element along an axis, which is dropped.
    ArgReduce { largest: bool, axis: usize },
    /// The `i64` positions of the `count` largest or smallest elements along the last axis, in order, ties by position.
    ArgSort { largest: bool, count: usize },
    /// Each row of the last axis in order. NaN is above every number.
    Sort { descending: bool },
    /// A running sum or product.
    Scan { kind: Reduce, axis: usize, exclusive: bool, reverse: bool },
    /// Softmax, or its logarithm, along the last axis.
    Softmax { log: bool },
    /// `[x, indices]`, as TensorFlow's gather. Indices are `i32` or `i64`; one out of range is an error.
    Gather { axis: usize, batch_dims: usize },
    /// `[x, indices]`: the last axis of the indices addresses the leading axes of `x`.
    GatherNd,
    /// `[x, indices, updates]`: `x` with slices addressed as in `GatherNd` replaced, or combined, in order.
    ScatterNd(Option<Reduce>),
    /// `[x, update, starts]`: `x` with a block replaced. Each `i32` or `i64` start is clamped so that the block fits.
    UpdateSlice,
    /// `[a, b]`: products of the last two axes, with the leading axes broadcast.
    MatMul { transpose_a: bool, transpose_b: bool },
    /// `[x, weights, scales]`: `[rows, depth]` floats, each row quantized as in [`Arithmetic::Dynamic`], times the
    /// transpose of `[out, depth]` `int4` weights. The `[out, blocks]` scales each serve a multiple of 8 weights.
    Int4MatMul,
    /// `[x, weights, bias?]`: NHWC input, `[out, height, width, in / groups]` weights and `[out]` bias.
    ///
    /// The shapes give the number of groups. A fully connected layer is the 1x1 case.
    Conv(Box<Conv>),
    /// The largest or mean element of each window of an NHWC `f32`, `i8` or `u8` tensor. Padding never counts.
    Pool { average: bool, window: Box<Window> },
    /// Adds `[n, h, w, window height, window width, c]` float patches into an `[n, size[0], size[1], c]` image.
    ///
    /// This is the adjoint of cutting windows, so a 1x1 `Conv` and a `Col2Im` make a transposed convolution.
    /// What falls outside the image is dropped, and the padding after each axis is ignored.
    Col2Im { window: Box<Window>, size: [usize; 2] },
    /// Resamples an NHWC tensor: nearest for any type, bilinear for `f32`, `i8` and `u8`.
    Resize { bilinear: bool, size: [usize; 2], align_corners: bool, half_pixel_centers: bool },
    /// The discrete Fourier transform of a complex tensor along its last axis. The inverse divides by the length.
    Fft { inverse: bool },
    /// An op that brings its own code.
    Routine(Arc<dyn Routine>),
}

/// A function of one element. Predicates give `bool`; `Abs`, `Real` and `Imag` of a complex give its real type.
#[derive(Clone, Copy, Debug, PartialEq, IntoStaticStr)]
pub enum Unary {
    Abs,
    Neg,
    Sign,
    Square,
    Sqrt,
    Rsqrt,
    Reciprocal,
    Floor,
    Ceil,
    /// To nearest, ties to even.
    Round,
    Exp,
    Expm1,
    Log,
    Log1p,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Erf,
    Sigmoid,
    Softplus,
    Elu,
    HardSwish,
    /// Logical for `bool`, bitwise for integers.
    Not,
    IsNan,
    IsInf,
    IsFinite,
    Real,
    Imag,
    /// Limits to `[low, high]`, keeping NaN; every ReLU is one. Integer types take it too.
    Clamp(f32, f32),
}

/// A function of two elements. Comparisons give `bool`. Integers wrap, and dividing one by zero is an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// Integers round toward zero.
    Div,
    FloorDiv,
    /// The remainder with the divisor's sign.
    FloorMod,
    /// The remainder with the dividend's sign.
    Rem,
    Pow,
    /// NaN if either is.
    Max,
    /// NaN if either is.
    Min,
    SquaredDifference,
    Atan2,
    /// `a * b` where `a` is negative, else `a`.
    Prelu,
    /// Logical for `bool`, bitwise for integers; so are `Or` and `Xor`.
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    /// The complex number with these real and imaginary parts.
    Complex,
}

/// How elements combine. The result has their type; `Max` and `Min` keep NaN, and are any and all for `bool`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduce {
    Sum,
    /// Integers sum exactly and round toward zero.
    Mean,
    Product,
    Max,
    Min,
}

/// Element `i` of the result is the operand's element at flat position `offset + i · strides`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Strided {
    pub shape: Shape,
    pub strides: SmallVec<[isize; 4]>,
    pub offset: usize,
}

impl Strided {
    /// A diagonal of each matrix in the last two axes, `above` places above the main one.
    pub fn diagonal(&self, above: isize) -> Result<Strided> {
        let ([.., rows, columns], [.., down, across]) = (&self.shape[..], &self.strides[..]) else {
            crate::bail!("expected a matrix, but got shape {:?}", self.shape);
        };
        let [top, left] = [above.min(0), above.max(0)].map(isize::unsigned_abs);
        let (len, batch) = (rows.saturating_sub(top).min(columns.saturating_sub(left)), self.shape.len() - 2);
        let start = if len == 0 { 0 } else { top as isize * down + left as isize * across };
        Ok(Strided {
            shape: self.shape[..batch].iter().copied().chain([len]).collect(),
            strides: self.strides[..batch].iter().copied().chain([down + across]).collect(),
            offset: self.offset.wrapping_add_signed(start),
        })
    }

    /// Whether it picks consecutive elements, in order.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        let dense = |span: usize, (&size, &stride): (&usize, &isize)| {
            (size == 1 || stride == span as isize).then(|| span.saturating_mul(size))
        };
        self.shape.iter().zip(&self.strides).rev().try_fold(1, dense).is_some()
    }
}

/// A window that slides over height and width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub size: [usize; 2],
    pub stride: [usize; 2],
    pub dilation: [usize; 2],
    /// Before and after each axis.
    pub padding: [[usize; 2]; 2],
}

impl Window {
    /// The window of a fully connected layer.
    pub const POINT: Window = Window { size: [1, 1], stride: [1, 1], dilation: [1, 1], padding: [[0, 0]; 2] };
}

/// A two-dimensional convolution.
#[derive(Clone, Debug, PartialEq)]
pub struct Conv {
    /// Its size repeats that of the weights.
    pub window: Window,
    pub arithmetic: Arithmetic,
    /// Limits on the result, as real numbers.
    pub clamp: [f32; 2],
}

/// The number system of a convolution.
#[derive(Clone, Debug, PartialEq)]
pub enum Arithmetic {
    /// Everything is `f32`.
    Float,
    /// Input and result share `i8` or `u8`, per tensor; weights are either, per tensor or along axis 0; the bias is `i32`.
    Quantized { input: Quantization, weights: Quantization, output: Quantization },
    /// `f32` but for symmetric `i8` weights. Each batch item is quantized to its own range, asymmetrically, on every run.
    Dynamic { weights: Quantization },
}

/// Code for an op that core ops cannot express, whose result's shape does not depend on data.
///
/// An op with several results packs them into one, and its recipe slices them out.
pub trait Routine: Debug + Send + Sync {
    /// Checks the operands and gives the type of the result.
    fn output(&self, inputs: &[&TensorType]) -> Result<TensorType>;

    /// The working memory that `run` needs for operands that `output` accepted.
    fn scratch_bytes(&self, _inputs: &[&TensorType]) -> usize {
        0
    }

    /// Writes all of `output`, from operands that `output` accepted. Bytes are aligned for their type.
    fn run(&self, types: &[&TensorType], inputs: &[&[u8]], output: &mut [u8], scratch: &mut [u8]) -> Result<()>;
}

/// A routine equals only itself.
impl PartialEq for dyn Routine {
    fn eq(&self, other: &dyn Routine) -> bool {
        std::ptr::addr_eq(self, other)
    }
}
