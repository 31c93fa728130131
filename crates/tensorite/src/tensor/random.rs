//! Seeded random tensors.

use std::f64::consts::TAU;

use tensorite_graph::{element_count, ensure};

use crate::{Buffer, CastMode, DType, Element, Result, Tensor};

/// SplitMix64. It is written out because a seed must give the same stream in every release.
struct Generator(u64);

impl Generator {
    fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// Uniform in `[0, 1)`.
    fn unit(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Standard normal, by the Box-Muller transform.
    fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.unit()).ln()).sqrt() * (TAU * self.unit()).cos()
    }
}

fn generate<T: Element>(shape: &[usize], dtype: DType, mut next: impl FnMut() -> T) -> Result<Tensor> {
    let mut buffer = Buffer::zeros(T::DTYPE, element_count(shape)?)?;
    buffer.as_mut_slice()?.fill_with(&mut next);
    Tensor::from_buffer(buffer, shape)?.cast_with(dtype, CastMode::Checked)
}

impl Tensor {
    /// Uniform values from `low` up to, but without, `high`. The same seed gives the same tensor.
    ///
    /// ```
    /// # use tensorite::*;
    /// let dice = Tensor::random_uniform(&[100], 1.0, 7.0, DType::U8, 42)?;
    /// assert_eq!((dice.min(.., false)?.item::<u8>()?, dice.max(.., false)?.item::<u8>()?), (1, 6));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn random_uniform(shape: &[usize], low: f64, high: f64, dtype: DType, seed: u64) -> Result<Tensor> {
        let whole = dtype.is_integer() || dtype == DType::Bool;
        let (low, high) = if whole { (low.ceil(), high.ceil()) } else { (low, high) };
        ensure!(low < high && (high - low).is_finite(), "{dtype} has no finite range from {low} to {high}");
        let mut generator = Generator(seed);
        if whole {
            let (first, span) = (low as i128, (high - low) as u128);
            let inside = dtype.integer_range().is_none_or(|(least, most)| least <= first && high as i128 <= most + 1);
            ensure!(inside, "{dtype} cannot hold all the values from {low} to {high}");
            let mut next = || first.wrapping_add((u128::from(generator.bits()).wrapping_mul(span) >> 64) as i128);
            return if low < 0.0 {
                generate(shape, dtype, || next() as i64)
            } else {
                generate(shape, dtype, || next() as u64)
            };
        }
        let values = generate(shape, dtype, || low + (high - low) * generator.unit())?;
        if dtype.is_complex() {
            return Ok(values);
        }
        // Rounding to a narrower type can reach the upper limit; those values wrap round to the lower one.
        values.where_cond(&values.less(high)?, low)
    }

    /// Normally distributed floats. The same seed gives the same tensor.
    ///
    /// ```
    /// # use tensorite::*;
    /// let x = Tensor::random_normal(&[1000], 5.0, 0.1, DType::F32, 42)?;
    /// assert!((x.mean(.., false)?.item::<f32>()? - 5.0).abs() < 0.02);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn random_normal(shape: &[usize], mean: f64, deviation: f64, dtype: DType, seed: u64) -> Result<Tensor> {
        normal_within(f64::INFINITY, shape, [mean, deviation], dtype, seed)
    }

    /// As [`random_normal`](Tensor::random_normal), but values more than two deviations out are drawn again.
    ///
    /// ```
    /// # use tensorite::*;
    /// let x = Tensor::truncated_normal(&[1000], 0.0, 1.0, DType::F32, 42)?;
    /// assert!(x.abs()?.max(.., false)?.item::<f32>()? <= 2.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn truncated_normal(shape: &[usize], mean: f64, deviation: f64, dtype: DType, seed: u64) -> Result<Tensor> {
        normal_within(2.0, shape, [mean, deviation], dtype, seed)
    }
}

fn normal_within(limit: f64, shape: &[usize], [mean, deviation]: [f64; 2], dtype: DType, seed: u64) -> Result<Tensor> {
    ensure!(dtype.is_float(), "normal values need a float type, not {dtype}");
    let mut generator = Generator(seed);
    generate(shape, dtype, || {
        loop {
            let value = generator.normal();
            if value.abs() <= limit {
                break mean + deviation * value;
            }
        }
    })
}
