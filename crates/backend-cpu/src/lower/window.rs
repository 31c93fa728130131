//! Lowers convolutions, float matrix products, pooling and resizing.

use bytemuck::{cast_slice, cast_slice_mut};
use tensorite_buffer::{Buffer, Charge, DType, Quantization};
use tensorite_cpu::Isa;
use tensorite_graph::{Arithmetic, Conv, Error, Op, Result, TensorType, Window};
use tensorite_kernels::conv::{Activation, Convolution, Geometry, Layer, Numbers, Scaling, Weights8, prepare};
use tensorite_kernels::image::{self, Resize};
use tensorite_kernels::matmul::{Int4MatMul, Sizes};
use tensorite_kernels::weights::WeightStore;

use crate::lower::gemm::{self, Matrices};
use crate::lower::{holding, whole};
use crate::weights::{PassingWeights, refused};
use crate::{Context, Kernel};

/// A kernel that is one function, with working memory for each thread.
struct PerThread<F>(usize, F);

impl<F: Fn(Context<'_>, &[&[u8]], &mut [u8]) + Send + Sync> Kernel for PerThread<F> {
    fn run(&self, context: Context<'_>, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        self.1(context, inputs, output);
        Ok(())
    }

    fn scratch_bytes(&self, threads: usize) -> usize {
        self.0.saturating_mul(threads)
    }
}

pub(crate) fn per_thread(
    bytes: usize,
    run: impl Fn(Context<'_>, &[&[u8]], &mut [u8]) + Send + Sync + 'static,
) -> Box<dyn Kernel> {
    Box::new(PerThread(bytes, run))
}

/// Calls a function that is generic over the pixel types on the first input and the output.
macro_rules! by_pixel_type {
    ($dtype:expr, $inputs:ident, $output:ident, |$from:ident, $to:ident| $call:expr) => {
        match $dtype {
            DType::I8 => by_pixel_type!(@as i8, $inputs, $output, |$from, $to| $call),
            DType::U8 => by_pixel_type!(@as u8, $inputs, $output, |$from, $to| $call),
            _ => by_pixel_type!(@as f32, $inputs, $output, |$from, $to| $call),
        }
    };
    (@as $ty:ty, $inputs:ident, $output:ident, |$from:ident, $to:ident| $call:expr) => {{
        let ($from, $to) = (cast_slice::<u8, $ty>($inputs[0]), cast_slice_mut::<u8, $ty>($output));
        $call
    }};
}

pub(crate) fn lower(op: &Op, inputs: &[&TensorType], output: &TensorType, isa: Isa) -> Result<Box<dyn Kernel>> {
    let (input, dtype) = (inputs[0], output.dtype());
    if inputs.iter().any(|input| input.count() == 0) {
        return match op {
            Op::MatMul { .. } => Ok(per_thread(0, |_, _, output| output.fill(0))),
            _ => Err(Error::invalid(format_args!("{} of the empty tensor {input} cannot fill {output}", op.name()))),
        };
    }
    Ok(match op {
        Op::Conv(conv) => {
            let (conv, types) = (conv.clone(), [input.clone(), inputs[1].clone(), output.clone()]);
            // The weights change from run to run, so each run packs them. Plans fuse the other kind beforehand.
            whole(0, move |context, inputs, output| {
                let weights = PassingWeights::new(inputs[1]);
                let layer = layer(&conv, types.each_ref(), &weights, inputs.get(2).copied().unwrap_or_default());
                let _charge = Charge::new(layer.table_bytes(), 1)?;
                let prepared = prepare(isa, &layer).map_err(refused)?;
                let mut scratch = Buffer::for_overwrite(DType::U8, prepared.scratch_bytes(context.pool.threads()))?;
                prepared.run(context.pool, inputs[0], &[], output, scratch.as_bytes_mut()?);
                Ok(())
            })
        }
        &Op::MatMul { transpose_a, transpose_b } => {
            let operands = [Matrices::whole(input, transpose_a), Matrices::whole(inputs[1], transpose_b)];
            gemm::mat_mul(isa, operands, output)?
        }
        Op::Int4MatMul => Box::new(int4_mat_mul(isa, inputs)),
        Op::Pool { average, window } => {
            let (geometry, average) = (geometry(window, input, output, 1), *average);
            per_thread(0, move |context, inputs, output| {
                by_pixel_type!(dtype, inputs, output, |from, to| image::pool(
                    isa,
                    context.pool,
                    &geometry,
                    average,
                    from,
                    to
                ));
            })
        }
        &Op::Resize { bilinear, size, align_corners, half_pixel_centers } => {
            let (sizes, channels) = ([[input.shape()[1], input.shape()[2]], size], input.shape()[3]);
            let channels = if bilinear { channels } else { dtype.byte_len(channels).unwrap_or(0) };
            // It lists the sources of each row and each column.
            let charge = Charge::new(size[0] + size[1], size_of::<[usize; 3]>())?;
            let sampling = image::Sampling { bilinear, align_corners, half_pixel: half_pixel_centers };
            let resize = Resize::new(isa, sizes, channels, sampling);
            if !bilinear {
                let nearest =
                    per_thread(0, move |context, inputs, output| resize.nearest(context.pool, inputs[0], output));
                return Ok(holding(charge, nearest));
            }
            let bilinear = per_thread(resize.scratch_bytes(1), move |context, inputs, output| {
                by_pixel_type!(dtype, inputs, output, |from, to| resize.bilinear(
                    context.pool,
                    from,
                    to,
                    context.scratch
                ));
            });
            holding(charge, bilinear)
        }
        _ => return Err(Error::unsupported(format_args!("{} has no dense kernel", op.name()))),
    })
}

fn geometry(window: &Window, input: &TensorType, output: &TensorType, groups: usize) -> Geometry {
    let (input, output) = (input.shape(), output.shape());
    // An attribute that cannot matter may be anything, so it is kept out of the kernels' arithmetic.
    let unless_single =
        |values: [usize; 2], counts: [usize; 2]| [0, 1].map(|axis| if counts[axis] == 1 { 1 } else { values[axis] });
    Geometry {
        batch: input[0],
        input: [input[1], input[2]],
        output: [output[1], output[2]],
        in_channels: input[3],
        out_channels: output[3],
        groups,
        size: window.size,
        stride: unless_single(window.stride, [output[1], output[2]]),
        dilation: unless_single(window.dilation, window.size),
        padding: window.padding.map(|[before, _]| before),
    }
}

/// A convolution as the kernels describe it. `types` are those of its input, weights and result.
pub(crate) fn layer<'a>(
    conv: &'a Conv,
    types: [&TensorType; 3],
    weights: &'a dyn WeightStore,
    bias: &'a [u8],
) -> Layer<'a> {
    fn elements<T: bytemuck::Pod>(bytes: &[u8]) -> &[T] {
        if bytes.is_empty() { &[] } else { cast_slice(bytes) }
    }
    let [input, weights_type, output] = types;
    let weights8 = |quantization: &'a Quantization| Weights8 {
        signed: weights_type.dtype() == DType::I8,
        scales: quantization.scales(),
        zero_points: quantization.zero_points(),
    };
    let scaling = |quantization: &Quantization| Scaling {
        signed: input.dtype() == DType::I8,
        scale: quantization.scales()[0],
        zero_point: quantization.zero_points()[0],
    };
    let numbers = match &conv.arithmetic {
        Arithmetic::Float => Numbers::Float { bias: elements(bias) },
        Arithmetic::Dynamic { weights } => Numbers::Hybrid { weights: weights8(weights), bias: elements(bias) },
        Arithmetic::Quantized { input, weights, output } => Numbers::Quantized {
            weights: weights8(weights),
            bias: elements(bias),
            input: scaling(input),
            output: scaling(output),
        },
    };
    let geometry = geometry(&conv.window, input, output, input.shape()[3] / weights_type.shape()[3]);
    Layer { geometry, weights, numbers, activation: Activation::clamp(conv.clamp) }
}

/// Layers whose weights are packed. The second input, if there is one, is the residual.
pub(crate) struct Packed(pub Box<dyn Convolution>);

impl Kernel for Packed {
    fn run(&self, context: Context<'_>, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        self.0.run(context.pool, inputs[0], inputs.get(1).copied().unwrap_or_default(), output, context.scratch);
        Ok(())
    }

    fn scratch_bytes(&self, threads: usize) -> usize {
        self.0.scratch_bytes(threads)
    }
}

pub(crate) fn int4_mat_mul(isa: Isa, inputs: &[&TensorType]) -> Int4MatMul {
    let (x, scales) = (inputs[0].shape(), inputs[2].shape());
    Int4MatMul::new(isa, Sizes { rows: x[0], depth: x[1], columns: scales[0] }, scales[1])
}

/// One that keeps its panels has only the first input.
impl Kernel for Int4MatMul {
    fn run(&self, Context { pool, scratch }: Context<'_>, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        let (weights, scales) =
            if let [_, weights, scales] = *inputs { (weights, cast_slice(scales)) } else { Default::default() };
        self.run(pool, cast_slice(inputs[0]), weights, scales, cast_slice_mut(output), scratch);
        Ok(())
    }

    fn scratch_bytes(&self, threads: usize) -> usize {
        self.scratch_bytes(threads)
    }
}
