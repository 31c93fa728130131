//! Affine quantization: `real = (level - zero_point) * scale`.

use std::ops::Range;

use tensorite_cpu::{Isa, Pool, dispatch};

use crate::cast::{Plan, bytes_needed, split};
use crate::{Buffer, CastMode, DType, Error, Result};

/// Levels that wait in scratch memory at a time.
const CHUNK: usize = 512;

/// How integers stand for real numbers: `real = (level - zero_point) * scale`.
///
/// ```
/// # use tensorite_buffer::{Buffer, DType, Quantization};
/// let halves = Quantization::per_tensor(0.5, 10);
/// let levels = Buffer::from_vec(vec![-1.0f32, 0.75, 900.0]).quantize(DType::U8, &[3], &halves)?;
/// assert_eq!(levels.as_bytes(), [8, 12, 255]);
/// assert_eq!(levels.dequantize(&[3], &halves)?.as_slice::<f32>()?, [-1.0, 1.0, 122.5]);
/// # Ok::<(), tensorite_buffer::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Quantization(Parameters);

#[derive(Clone, Debug, PartialEq)]
enum Parameters {
    Tensor(f32, i32),
    Axis(std::sync::Arc<(Vec<f32>, Vec<i32>, usize)>),
}

impl Quantization {
    /// One scale and zero point for all elements.
    pub fn per_tensor(scale: f32, zero_point: i32) -> Quantization {
        Quantization(Parameters::Tensor(scale, zero_point))
    }

    /// A scale and a zero point for each index along `axis`.
    pub fn per_axis(scales: Vec<f32>, zero_points: Vec<i32>, axis: usize) -> Result<Quantization> {
        if scales.is_empty() || scales.len() != zero_points.len() {
            return Err(Error::BadQuantization(format!(
                "{} scales and {} zero points",
                scales.len(),
                zero_points.len()
            )));
        }
        Ok(Quantization(Parameters::Axis((scales, zero_points, axis).into())))
    }

    /// The scales: at least one.
    pub fn scales(&self) -> &[f32] {
        match &self.0 {
            Parameters::Tensor(scale, _) => std::slice::from_ref(scale),
            Parameters::Axis(parameters) => &parameters.0,
        }
    }

    /// The zero points: as many as there are scales.
    pub fn zero_points(&self) -> &[i32] {
        match &self.0 {
            Parameters::Tensor(_, zero_point) => std::slice::from_ref(zero_point),
            Parameters::Axis(parameters) => &parameters.1,
        }
    }

    /// The axis that the parameters vary along; `None` if they are per tensor.
    pub fn axis(&self) -> Option<usize> {
        match &self.0 {
            Parameters::Tensor(..) => None,
            Parameters::Axis(parameters) => Some(parameters.2),
        }
    }
}

/// Parameters laid over a shape.
struct Layout<'a> {
    scales: &'a [f32],
    zero_points: &'a [i32],
    count: usize,
    /// How many elements in a row share their parameters.
    run: usize,
    /// Whether the levels less their zero points are small enough for 32-bit lanes to be exact.
    narrow: bool,
}

impl<'a> Layout<'a> {
    fn new(shape: &[usize], quantization: &'a Quantization, dtype: DType, operation: &'static str) -> Result<Self> {
        if !dtype.is_integer() {
            return Err(Error::Unsupported { operation, dtype });
        }
        let product = |dims: &[usize]| dims.iter().fold(1usize, |count, &dim| count.saturating_mul(dim));
        let (scales, zero_points, count) = (quantization.scales(), quantization.zero_points(), product(shape));
        let run = match quantization.axis() {
            Some(axis) if shape.get(axis) == Some(&scales.len()) && scales.len() > 1 => product(&shape[axis + 1..]),
            Some(axis) if scales.len() > 1 => {
                let problem = format!("{} scales do not fit axis {axis} of shape {shape:?}", scales.len());
                return Err(Error::BadQuantization(problem));
            }
            _ => usize::MAX,
        };
        let narrow = dtype.bits() <= 16 && zero_points.iter().all(|zero| zero.unsigned_abs() <= 1 << 20);
        Ok(Layout { scales, zero_points, count, run, narrow })
    }

    /// Maps `source`, which starts at element `first`, with each element's scale and zero point.
    #[inline(always)]
    fn map<S: Copy, T>(&self, first: usize, source: &[S], target: &mut [T], convert: impl Fn(S, f32, i32) -> T) {
        let (channels, mut done) = (self.scales.len(), 0);
        let (mut channel, mut offset) = (first / self.run % channels, first % self.run);
        while done < source.len() {
            let left = if self.run == 1 { channels - channel } else { self.run - offset };
            let piece = done..done + left.min(source.len() - done);
            let pairs = target[piece.clone()].iter_mut().zip(&source[piece.clone()]);
            if self.run == 1 {
                for ((y, &x), (&scale, &zero)) in
                    pairs.zip(self.scales[channel..].iter().zip(&self.zero_points[channel..]))
                {
                    *y = convert(x, scale, zero);
                }
            } else {
                let (scale, zero) = (self.scales[channel], self.zero_points[channel]);
                for (y, &x) in pairs {
                    *y = convert(x, scale, zero);
                }
            }
            channel = if self.run == 1 || channel + 1 == channels { 0 } else { channel + 1 };
            (done, offset) = (piece.end, 0);
        }
    }
}

fn chunks(count: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(CHUNK).map(move |start| start..count.min(start + CHUNK))
}

/// Quantizes `f32` bytes to the integer type `to`, without allocating: `x * (1 / scale)` in `f32`, rounded to nearest
/// even, plus the zero point, saturated. NaN gives the zero point.
#[doc(hidden)]
pub fn quantize_bytes(
    isa: Isa,
    pool: &Pool,
    shape: &[usize],
    quantization: &Quantization,
    source: &[u8],
    to: DType,
    target: &mut [u8],
) -> Result<()> {
    let layout = Layout::new(shape, quantization, to, "quantize to")?;
    let source: &[[u8; 4]] = source[..bytes_needed(DType::F32, layout.count, source.len())?].as_chunks().0;
    let target_len = bytes_needed(to, layout.count, target.len())?;
    let (low, high) = to.integer_range().unwrap_or_default();
    let store = Plan::new(isa, if layout.narrow { DType::I32 } else { DType::I64 }, to, CastMode::Wrap);
    let (narrow_low, narrow_high) = (low as i32, high as i32);
    split(pool, to, &mut target[..target_len], layout.count, &|first, count, target| {
        let mut scratch = [0i64; CHUNK];
        for chunk in chunks(count) {
            let (start, reals) = (first + chunk.start, &source[first..][chunk.clone()]);
            if layout.narrow {
                let levels: &mut [i32] = bytemuck::cast_slice_mut(&mut scratch);
                dispatch!(isa, _ => layout.map(start, reals, levels, #[inline(always)] |x, scale, zero| {
                    narrow_level(f32::from_le_bytes(x) * (1.0 / scale), zero, narrow_low, narrow_high)
                }));
            } else {
                layout.map(start, reals, &mut scratch, |x, scale, zero| {
                    let steps = (f32::from_le_bytes(x) * (1.0 / scale)).round_ties_even() as i128;
                    steps.saturating_add(zero.into()).clamp(low, high) as i64
                });
            }
            // Only checked casts fail.
            _ = store.run(bytemuck::cast_slice(&scratch), &mut target[chunk.start / 8 * to.bits()..], chunk.len());
        }
    });
    Ok(())
}

#[inline(always)]
fn narrow_level(steps: f32, zero: i32, low: i32, high: i32) -> i32 {
    // Adding 1.5 * 2^23 leaves the nearest integer in the low bits.
    const MAGIC: f32 = 12_582_912.0;
    let (least, most) = ((low - zero) as f32, (high - zero) as f32);
    let steps = if steps.is_nan() { 0.0 } else { steps };
    let steps = if steps > least { steps } else { least };
    let steps = if steps < most { steps } else { most };
    (steps + MAGIC).to_bits() as i32 - (MAGIC.to_bits() as i32 - zero)
}

/// Dequantizes the integer type `from` to `f32` bytes, without allocating: `(level - zero_point) as f32 * scale`.
#[doc(hidden)]
pub fn dequantize_bytes(
    isa: Isa,
    pool: &Pool,
    shape: &[usize],
    quantization: &Quantization,
    from: DType,
    source: &[u8],
    target: &mut [u8],
) -> Result<()> {
    let layout = Layout::new(shape, quantization, from, "dequantize")?;
    bytes_needed(from, layout.count, source.len())?;
    let target_len = bytes_needed(DType::F32, layout.count, target.len())?;
    let load = Plan::new(isa, from, if layout.narrow { DType::I32 } else { DType::I64 }, CastMode::Wrap);
    split(pool, DType::F32, &mut target[..target_len], layout.count, &|first, count, target| {
        let mut scratch = [0i64; CHUNK];
        for chunk in chunks(count) {
            let (start, count) = (first + chunk.start, chunk.len());
            let reals: &mut [[u8; 4]] = &mut target.as_chunks_mut().0[chunk];
            // Only checked casts fail.
            _ = load.run(&source[start / 8 * from.bits()..], bytemuck::cast_slice_mut(&mut scratch), count);
            if layout.narrow {
                let levels: &[i32] = &bytemuck::cast_slice(&scratch)[..count];
                dispatch!(isa, _ => layout.map(start, levels, reals, #[inline(always)] |level, scale, zero| {
                    ((level - zero) as f32 * scale).to_le_bytes()
                }));
            } else {
                layout.map(start, &scratch[..count], reals, |level, scale, zero| {
                    let level = if from == DType::U64 { i128::from(level as u64) } else { level.into() };
                    ((level - i128::from(zero)) as f32 * scale).to_le_bytes()
                });
            }
        }
    });
    Ok(())
}

impl Buffer {
    fn check_shape(&self, shape: &[usize]) -> Result<()> {
        match shape.iter().fold(1usize, |count, &dim| count.saturating_mul(dim)) {
            count if count == self.len() => Ok(()),
            expected => Err(Error::LengthMismatch { expected, actual: self.len() }),
        }
    }

    /// The levels of the integer type `dtype` for these numbers, laid out in `shape`.
    ///
    /// Each is `x * (1 / scale)` in `f32`, rounded to nearest even, plus the zero point, saturated.
    /// NaN gives the zero point.
    pub fn quantize(&self, dtype: DType, shape: &[usize], quantization: &Quantization) -> Result<Buffer> {
        self.check_shape(shape)?;
        let (reals, mut levels) =
            (self.cast(DType::F32, CastMode::Default)?, Buffer::for_overwrite(dtype, self.len())?);
        let (isa, pool) = (Isa::current(), Pool::global());
        quantize_bytes(isa, pool, shape, quantization, reals.as_bytes(), dtype, levels.as_bytes_mut()?)?;
        Ok(levels)
    }

    /// The `f32` numbers that these integers, laid out in `shape`, stand for.
    pub fn dequantize(&self, shape: &[usize], quantization: &Quantization) -> Result<Buffer> {
        self.check_shape(shape)?;
        let mut reals = Buffer::for_overwrite(DType::F32, self.len())?;
        let (isa, pool) = (Isa::current(), Pool::global());
        dequantize_bytes(isa, pool, shape, quantization, self.dtype(), self.as_bytes(), reals.as_bytes_mut()?)?;
        Ok(reals)
    }
}
