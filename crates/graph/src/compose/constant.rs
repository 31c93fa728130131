//! Tensors made from numbers.

use tensorite_buffer::{DType, Element};

use crate::{Array, Builder, Result, TensorType, Value, element_count, ensure};
use crate::{Op, Reduce};

impl dyn Builder + '_ {
    /// A tensor of these values.
    pub fn constant<T: Element>(&self, values: Vec<T>, shape: &[usize]) -> Result<Value> {
        Ok(Array::from_vec(values, shape)?.into())
    }

    /// `value` converted to `dtype`, with rank 0.
    pub fn scalar(&self, value: f64, dtype: DType) -> Result<Value> {
        match dtype {
            DType::F32 => self.constant(vec![value as f32], &[]),
            _ => self.cast(&self.constant(vec![value], &[])?, dtype),
        }
    }

    /// Zeros, or empty strings.
    pub fn zeros(&self, dtype: DType, shape: &[usize]) -> Result<Value> {
        Ok(Array::zeros(TensorType::new(dtype, shape)?)?.into())
    }

    /// Zeros with the type and shape of `x`.
    pub fn zeros_like(&self, x: &Value) -> Result<Value> {
        self.zeros(x.dtype(), x.shape())
    }

    /// Ones with the type and shape of `x`.
    pub fn ones_like(&self, x: &Value) -> Result<Value> {
        self.full(1.0, x.dtype(), x.shape())
    }

    /// `value` everywhere.
    pub fn full(&self, value: f64, dtype: DType, shape: &[usize]) -> Result<Value> {
        self.fill(&self.scalar(value, dtype)?, shape)
    }

    /// The only element of `value` everywhere.
    pub fn fill(&self, value: &Value, shape: &[usize]) -> Result<Value> {
        self.broadcast_to(&self.as_scalar(value)?, shape)
    }

    /// The shape of `x` as a vector.
    pub fn shape_of(&self, x: &Value, dtype: DType) -> Result<Value> {
        self.cast(&self.constant(x.shape().iter().map(|&size| size as i64).collect(), &[x.rank()])?, dtype)
    }

    /// `0, 1, ..., count - 1`.
    pub fn iota(&self, count: usize, dtype: DType) -> Result<Value> {
        // Made by ops so that a huge count fails as any other large tensor does.
        let ones = self.full(1.0, DType::I64, &[count])?;
        let scan = Op::Scan { kind: Reduce::Sum, axis: 0, exclusive: true, reverse: false };
        self.cast(&self.emit(scan, &[&ones])?, dtype)
    }

    /// From `start` by `step` up to, but without, `limit`. Needs the data of the three scalars, which share a type.
    pub fn range(&self, start: &Value, limit: &Value, step: &Value) -> Result<Value> {
        let dtype = start.dtype();
        let (count, wide) = if dtype.is_float() {
            let (start, limit, step) = (start.item::<f64>()?, limit.item::<f64>()?, step.item::<f64>()?);
            // The quotient is rounded as the type itself would, so 0.3 / 0.1 gives three elements in float32.
            let steps = (limit - start) / step;
            let steps = if dtype == DType::F64 { steps } else { f64::from((limit - start) as f32 / step as f32) };
            ensure!(steps.is_finite() && steps >= 0.0, "cannot go from {start} to {limit} in steps of {step}");
            (steps.ceil() as usize, DType::F64)
        } else {
            let (start, limit, step) = (start.item::<i64>()?, limit.item::<i64>()?, step.item::<i64>()?);
            let reaches = step != 0 && (start == limit || (start < limit) == (step > 0));
            ensure!(reaches, "cannot go from {start} to {limit} in steps of {step}");
            let count = usize::try_from(limit.abs_diff(start).div_ceil(step.unsigned_abs())).unwrap_or(usize::MAX);
            // A loop makes such a range on every run, and the ops below take five passes.
            if dtype == DType::I32 && (1..=1 << 14).contains(&count) {
                let values = (0..count as i32).map(|index| index.wrapping_mul(step as i32).wrapping_add(start as i32));
                return self.constant(values.collect(), &[count]);
            }
            (count, DType::I64)
        };
        let widen = |value| self.cast(&self.as_scalar(value)?, wide);
        let offsets = self.mul(&self.iota(count, wide)?, &widen(step)?)?;
        self.cast(&self.add(&offsets, &widen(start)?)?, dtype)
    }

    /// `count` evenly spaced values from `start` to `stop`, both included.
    pub fn linspace(&self, start: f64, stop: f64, count: usize, dtype: DType) -> Result<Value> {
        let Some(last) = count.checked_sub(1).filter(|&last| last > 0) else {
            return self.full(start, dtype, &[count]);
        };
        let offsets = self.mul_scalar(&self.iota(last, DType::F64)?, (stop - start) / last as f64)?;
        let parts = [self.add_scalar(&offsets, start)?, self.constant(vec![stop], &[1])?];
        self.cast(&self.concat(&parts, 0)?, dtype)
    }

    /// Each element's column less its row, as an `i64` matrix.
    pub fn diagonal_numbers(&self, rows: usize, columns: usize) -> Result<Value> {
        if element_count(&[rows, columns])? == 0 {
            return self.zeros(DType::I64, &[rows, columns]);
        }
        self.sub(&self.iota(columns, DType::I64)?, &self.with_shape(&self.iota(rows, DType::I64)?, &[rows, 1])?)
    }

    /// Ones on the main diagonal and zeros elsewhere.
    pub fn eye(&self, rows: usize, columns: usize, dtype: DType) -> Result<Value> {
        self.cast(&self.equal(&self.diagonal_numbers(rows, columns)?, &self.scalar(0.0, DType::I64)?)?, dtype)
    }
}
