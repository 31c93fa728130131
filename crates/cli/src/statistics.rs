//! The range, mean and NaN count of a tensor, gathered a piece at a time.

use anyhow::Result;
use serde_json::{Value, json};
use tensorite::{Buffer, Complex64, DType, Scalar};

#[derive(Default)]
pub struct Statistics {
    /// Over all but NaNs. Integers are kept apart so that they stay exact.
    reals: Option<(f64, f64)>,
    integers: Option<(i128, i128)>,
    sum: f64,
    summed: u64,
    pub nan: u64,
}

impl Statistics {
    /// Complex numbers count by their magnitude, and strings not at all.
    pub fn add(&mut self, data: &Buffer) -> Result<()> {
        const CHUNK: usize = 1 << 14;
        if data.dtype() == DType::String {
            return Ok(());
        }
        for start in (0..data.len()).step_by(CHUNK) {
            let chunk = data.slice(start..data.len().min(start + CHUNK))?;
            match chunk.dtype() {
                DType::U64 => self.add_integers(chunk.to_vec::<u64>()?.into_iter().map(i128::from)),
                dtype if dtype.is_float() => self.add_reals(chunk.to_vec::<f64>()?.into_iter()),
                dtype if dtype.is_complex() => self.add_reals(chunk.to_vec()?.into_iter().map(Complex64::norm)),
                _ => self.add_integers(chunk.to_vec::<i64>()?.into_iter().map(i128::from)),
            }
        }
        Ok(())
    }

    fn add_reals(&mut self, values: impl Iterator<Item = f64>) {
        for value in values {
            if value.is_nan() {
                self.nan += 1;
                continue;
            }
            let (low, high) = self.reals.unwrap_or((value, value));
            self.reals = Some((if value < low { value } else { low }, if value > high { value } else { high }));
            (self.sum, self.summed) = (self.sum + value, self.summed + 1);
        }
    }

    fn add_integers(&mut self, values: impl ExactSizeIterator<Item = i128>) {
        let mut sum = 0;
        self.summed += values.len() as u64;
        for value in values {
            let (low, high) = self.integers.unwrap_or((value, value));
            self.integers = Some((low.min(value), high.max(value)));
            sum += value;
        }
        self.sum += sum as f64;
    }

    /// The least value, the greatest and the mean, if there are any numbers.
    fn figures(&self) -> Option<[Scalar; 3]> {
        let integer = |value: i128| i64::try_from(value).map_or(Scalar::UInt(value as u64), Scalar::Int);
        let reals = self.reals.map(|(low, high)| (Scalar::Float(low), Scalar::Float(high)));
        let (low, high) = self.integers.map(|(low, high)| (integer(low), integer(high))).or(reals)?;
        Some([low, high, Scalar::Float(self.sum / self.summed as f64)])
    }

    /// The least value, the greatest and the mean as text; dashes if there are no numbers.
    pub fn cells(&self) -> [String; 3] {
        self.figures().map_or(["-"; 3].map(String::from), |figures| figures.map(brief))
    }

    /// Adds `min`, `max`, `mean` and `nan` to an object.
    pub fn add_to(&self, object: &mut Value) {
        let figures = self.figures().map(|figures| figures.map(number)).unwrap_or_default();
        ["min", "max", "mean"].into_iter().zip(figures).for_each(|(key, figure)| object[key] = figure);
        object["nan"] = self.nan.into();
    }
}

/// A number with at most six digits, unless it is an integer.
pub fn brief(value: Scalar) -> String {
    let short = |real: f64| format!("{real:.5e}").parse().unwrap_or(real);
    match value {
        Scalar::Float(real) => Scalar::Float(short(real)).to_string(),
        Scalar::Complex(z) => Scalar::Complex(Complex64::new(short(z.re), short(z.im))).to_string(),
        exact => exact.to_string(),
    }
}

/// A number in JSON, which has only strings for NaN and the infinities.
pub fn number(value: Scalar) -> Value {
    match value {
        Scalar::Bool(truth) => truth.into(),
        Scalar::Int(integer) => integer.into(),
        Scalar::UInt(integer) => integer.into(),
        Scalar::Float(real) if real.is_finite() => real.into(),
        Scalar::Float(_) => value.to_string().into(),
        Scalar::Complex(z) => json!([number(z.re.into()), number(z.im.into())]),
    }
}
