//! Casts between every pair of numeric types.
//!
//! A cast is a short list of vector loops: decode to a machine type, check, convert, encode. The common pairs need
//! one loop; the others pass through two scratch blocks that stay in the first-level cache.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod half;
mod loops;
mod plan;
mod stream;

use std::fmt;
use std::str::FromStr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tensorite_cpu::{Isa, Pool};

use crate::{DType, Error, Result, Scalar};
pub(crate) use plan::Plan;

/// The fewest elements worth a thread.
pub(crate) const GRAIN: usize = 1 << 16;

/// What a cast does with a value that an integer target cannot hold.
///
/// In every mode, floats lose their fraction toward zero, float targets round once to nearest even, complex numbers
/// lose their imaginary part, and to bool is `!= 0`. Results are the same bits on every processor.
///
/// ```
/// # use tensorite_buffer::{Buffer, CastMode, DType};
/// let values = Buffer::from_vec(vec![300.7, -1.0]);
/// assert_eq!(values.cast(DType::U8, CastMode::Default)?.as_bytes(), [255, 0]);
/// assert_eq!(values.cast(DType::U8, CastMode::Wrap)?.as_bytes(), [44, 255]);
/// let error = values.cast(DType::U8, CastMode::Checked).unwrap_err();
/// assert_eq!(error.to_string(), "element 0 is 300.7, which uint8 cannot hold");
/// # Ok::<(), tensorite_buffer::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum CastMode {
    /// As Rust's `as`: floats saturate, with NaN as 0, and integers wrap.
    #[default]
    Default,
    /// Floats and integers are clamped, with NaN as 0.
    Saturate,
    /// Floats and integers wrap, with NaN and infinities as 0, as in TF.js.
    Wrap,
    /// The first NaN or value out of range is an error, and so is one that overflows a float target.
    Checked,
}

impl CastMode {
    fn name(self) -> &'static str {
        ["default", "saturate", "wrap", "checked"][self as usize]
    }
}

impl fmt::Display for CastMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for CastMode {
    type Err = Error;

    fn from_str(text: &str) -> Result<CastMode> {
        let modes = [CastMode::Default, CastMode::Saturate, CastMode::Wrap, CastMode::Checked];
        let found = modes.into_iter().find(|mode| mode.name().eq_ignore_ascii_case(text.trim()));
        found.ok_or_else(|| Error::UnknownCastMode(text.into()))
    }
}

/// The length of the first `count` elements of a numeric type, which `available` bytes must hold.
#[inline]
pub(crate) fn bytes_needed(dtype: DType, count: usize, available: usize) -> Result<usize> {
    match dtype.byte_len(count) {
        Some(needed) if needed <= available => Ok(needed),
        _ => Err(Error::ByteCount { dtype, count, bytes: available }),
    }
}

/// Splits the `count` elements of `target` among threads on whole bytes, and calls `task(first, count, bytes)`.
#[inline]
pub(crate) fn split(
    pool: &Pool,
    dtype: DType,
    target: &mut [u8],
    count: usize,
    task: &(dyn Fn(usize, usize, &mut [u8]) + Sync),
) {
    const ROW: usize = 256;
    if count < 2 * GRAIN {
        return task(0, count, target);
    }
    let row_bytes = ROW * dtype.bits() / 8;
    pool.run_rows(target, row_bytes, GRAIN / ROW, &|row, part| {
        task(row * ROW, (part.len().div_ceil(row_bytes) * ROW).min(count - row * ROW), part);
    });
}

/// Casts the first `count` elements of `source` into `target`, without allocating. Neither need be aligned.
#[doc(hidden)]
#[allow(clippy::too_many_arguments)]
pub fn cast_bytes(
    isa: Isa,
    pool: &Pool,
    from: DType,
    source: &[u8],
    to: DType,
    target: &mut [u8],
    count: usize,
    mode: CastMode,
) -> Result<()> {
    if from == DType::String || to == DType::String {
        return Err(Error::CannotCast { from, to });
    }
    let source = &source[..bytes_needed(from, count, source.len())?];
    let target_len = bytes_needed(to, count, target.len())?;
    // Between complex types, each part is cast as a real number.
    let parts = if from.is_complex() && to.is_complex() { 2 } else { 1 };
    let lane = |dtype| if parts == 2 { plan::real_part(dtype) } else { dtype };
    let plan = Plan::new(isa, lane(from), lane(to), mode);
    let first_bad = AtomicUsize::new(usize::MAX);
    split(pool, lane(to), &mut target[..target_len], count * parts, &|first, count, target| {
        if let Err(index) = plan.run(&source[first / 8 * lane(from).bits()..], target, count) {
            first_bad.fetch_min((first + index) / parts, Relaxed);
        }
    });
    let index = first_bad.into_inner();
    match (index < count).then(|| Scalar::decode(from, source, index)).flatten() {
        Some(value) => Err(Error::OutOfRange { index, value: shortest(from, value), dtype: to }),
        None => Ok(()),
    }
}

/// As [`cast_bytes`] in the default mode, but by Java's rule for floats: they saturate in `i32` and then wrap into a
/// narrower integer, and reach `u32` through `i64` in the same way.
#[doc(hidden)]
pub fn cast_bytes_as_java(from: DType, source: &[u8], to: DType, target: &mut [u8], count: usize) -> Result<()> {
    let (isa, pool, mode) = (Isa::current(), Pool::global(), CastMode::Default);
    let via = if to == DType::U32 { DType::I64 } else { DType::I32 };
    if !((from.is_float() || from.is_complex()) && to.is_integer() && to.bits() < via.bits()) {
        return cast_bytes(isa, pool, from, source, to, target, count, mode);
    }
    let source = &source[..bytes_needed(from, count, source.len())?];
    let target_len = bytes_needed(to, count, target.len())?;
    let plan = Plan::new(isa, from, via, mode).then_wrap(to);
    split(pool, to, &mut target[..target_len], count, &|first, count, target| {
        // Only a checked cast can fail.
        let _ = plan.run(&source[first / 8 * from.bits()..], target, count);
    });
    Ok(())
}

/// An `f32` as the `f64` with the same short decimal form, so that a message says 300.7 and not 300.70001220703125.
fn shortest(dtype: DType, value: Scalar) -> Scalar {
    match value {
        Scalar::Float(exact) if dtype == DType::F32 && exact.fract() != 0.0 => {
            Scalar::Float((exact as f32).to_string().parse().unwrap_or(exact))
        }
        _ => value,
    }
}
