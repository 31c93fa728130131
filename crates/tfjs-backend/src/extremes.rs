//! TF.js's pools, `argMax` and `argMin` pass over NaN, where the engine's keep it. Data without NaN pays one scan.

use tensorite_buffer::DType;
use tensorite_graph::{Binary, Builder, Reduce, Result, Unary, Value};
use tensorite_tfjs::ops::{OpCall, Promoting, one};

fn has_nan(b: &dyn Builder, x: &Value) -> Result<bool> {
    Ok(x.dtype().is_float() && b.reduce(Reduce::Max, &b.flatten(x)?, &[0], false)?.item::<f32>()?.is_nan())
}

/// `x` with minus infinity for NaN.
pub fn nan_as_lowest(b: &dyn Builder, x: &Value) -> Result<Value> {
    if !has_nan(b, x)? {
        return Ok(x.clone());
    }
    b.select(&b.unary(Unary::IsNan, x)?, &b.scalar(f64::NEG_INFINITY, x.dtype())?, x)
}

/// Applies a max pool as if NaN were minus infinity. It scans the result, which is the smaller tensor.
pub fn skipping_nan(b: &dyn Builder, x: &Value, pool: impl Fn(&Value) -> Result<Value>) -> Result<Value> {
    let y = pool(x)?;
    if has_nan(b, &y)? { pool(&nan_as_lowest(b, x)?) } else { Ok(y) }
}

/// Operands: a tensor and an axis. NaN wins only in first place, since nothing compares as beyond it.
pub fn position_of_extreme(c: &OpCall, largest: bool) -> Result<Vec<Value>> {
    let (b, mut x, axis) = (c.b, c.number(0)?, c.int(1)?);
    let mut along = axis;
    if has_nan(b, &x)? {
        (x, along) = (b.move_axis(&x, axis, -1)?, -1);
        let later = b.binary_scalar(Binary::NotEqual, &b.iota(x.shape()[x.rank() - 1], DType::I32)?, 0.0)?;
        let loser = b.scalar(if largest { f64::NEG_INFINITY } else { f64::INFINITY }, x.dtype())?;
        x = b.select(&b.and(&b.unary(Unary::IsNan, &x)?, &later)?, &loser, &x)?;
    }
    one(b.cast(&if largest { b.arg_max(&x, along)? } else { b.arg_min(&x, along)? }, DType::I32))
}
