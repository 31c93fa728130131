//! Fully connected layers whose options name their arithmetic.
//!
//! The two that exist multiply 2-bit weights by inputs that are rounded to 4 bits, in blocks whose step is a power of two.

use tensorite_buffer::DType;
use tensorite_graph::{Binary, Builder, Error, Reduce, Result, Unary, Value, ensure};

use super::weights::real_bias;
use crate::flatbuffer::Table;
use crate::flexbuffer::FlexValue;
use crate::invocation::Invocation;
use crate::schema::fully_connected;

const BLOCK: usize = 32;

pub struct QuantSpec {
    /// What is added to each stored weight.
    offset: f64,
    /// How many steps past the last level a block's largest value may lie.
    dilation: f64,
}

impl QuantSpec {
    /// The spec in a fully connected layer's options, if there is one.
    pub fn read(options: Table) -> Result<Option<QuantSpec>> {
        let bytes = options.bytes(fully_connected::QUANT_SPEC)?;
        if bytes.is_empty() {
            return Ok(None);
        }
        let map = FlexValue::root(bytes).map_err(|error| error.within("quant_spec"))?;
        let offset = match map.get("spec").and_then(|name| name.data()).unwrap_or_default() {
            b"int2_fp32_int4_e8m0_drq" => 0.0,
            b"cint2_fp32_int4_e8m0_drq" => 0.5,
            name => {
                let name = String::from_utf8_lossy(&name[..name.len().min(80)]);
                return Err(Error::unsupported(format_args!("its quant_spec {name:?} is not known")));
            }
        };
        let dilation = map.real("act_dilation").map_err(|error| error.within("quant_spec"))?;
        ensure!(dilation.is_finite() && dilation >= 0.0, "the act_dilation of its quant_spec cannot be {dilation}");
        Ok(Some(QuantSpec { offset, dilation }))
    }

    /// The product and its bias, as `[rows, out]`.
    pub fn product(&self, b: &dyn Builder, c: &Invocation, rows: usize, depth: usize) -> Result<Value> {
        let quantization = c.input(1).quantization.as_ref().filter(|weights| weights.axis().unwrap_or(0) == 0);
        let suits = c[0].dtype().is_float() && c[1].dtype() == DType::I2 && depth.is_multiple_of(BLOCK);
        let scales = quantization.filter(|_| suits).map(|weights| weights.scales().to_vec()).unwrap_or_default();
        let count = scales.len();
        ensure!(
            count > 0,
            "its quant_spec needs a float input, and int2 rows of whole blocks of {BLOCK} with a scale each"
        );
        let levels = b.add_scalar(&b.cast(&c[1], DType::F32)?, self.offset)?;
        let weights = b.mul(&levels, &b.constant(scales, &[count, 1])?)?;

        let blocks = b.with_shape(&c.real(b, 0)?, &[rows * depth / BLOCK, BLOCK])?;
        let largest = b.reduce(Reduce::Max, &b.abs(&blocks)?, &[1], true)?;
        let step = next_power_of_two(b, &b.binary_scalar(Binary::Div, &largest, 7.0 + self.dilation)?)?;
        let x = b.mul(&b.clamp(&b.unary(Unary::Round, &b.div(&blocks, &step)?)?, -8.0, 7.0)?, &step)?;
        b.fully_connected(&b.with_shape(&x, &[rows, depth])?, &weights, real_bias(b, c, 2, 1.0, 1)?.as_ref())
    }
}

/// The least normal power of two that is not below `x`: any fraction carries into the exponent.
fn next_power_of_two(b: &dyn Builder, x: &Value) -> Result<Value> {
    const FRACTION: i32 = (1 << 23) - 1;
    let x = b.clamp(x, f32::MIN_POSITIVE.into(), 2f64.powi(127))?;
    let bits = b.add_scalar(&b.bitcast(&x, DType::I32)?, FRACTION.into())?;
    b.bitcast(&b.binary_scalar(Binary::And, &bits, (!FRACTION).into())?, DType::F32)
}
