//! Activations, by name and as layers.

use serde_json::Value as Json;
use tensorite_buffer::DType;
use tensorite_graph::{Binary, Error, Result, Unary, Value, broadcast_shapes};

use super::class::{Class, Forward, LayerCall, Masking, Weight};
use super::config::{Config, field, keyword};

pub const CLASSES: &[Class] = &[
    Class::pointwise("Activation", |c| c.activate(c.input())),
    Class::pointwise("ReLU", relu),
    Class::new("LeakyReLU", leaky_relu).masking(Masking::KeepsInKeras),
    Class::pointwise("PReLU", |c| c.b.prelu(&c.float()?, &c.weights[0])).weights(&[Weight::always("alpha")]),
    Class::new("ELU", |c| c.b.elu(&c.float()?, c.config.real("alpha", 1.0)?)).masking(Masking::KeepsInKeras),
    Class::new("ThresholdedReLU", |c| above(c, &c.float()?, c.config.real("theta", 1.0)?))
        .masking(Masking::KeepsInKeras),
    Class::new("Softmax", |c| {
        let shape = c.input().shape();
        let mask = c.masks[0].present().filter(|mask| match c.dialect.is_keras() {
            true => mask.rank() == shape.len(),
            false => broadcast_shapes(mask.shape(), shape).is_ok_and(|both| *both == *shape),
        });
        let (x, axes) = (c.float()?, c.config.ints("axis", &[-1])?);
        let x = match mask {
            Some(mask) => c.b.select(&c.b.cast(mask, DType::Bool)?, &x, &c.b.scalar(-1e9, DType::F32)?)?,
            None => x,
        };
        match axes[..] {
            [axis] => c.b.softmax(&x, axis),
            _ => c.b.exp(&c.b.sub(&x, &c.b.log_sum_exp(&x, &axes, true)?)?),
        }
    })
    .masking(Masking::KeepsInKeras),
];

/// The function for an `activation` option: a name, a function that Keras saved by name, or a layer.
pub fn find(json: &Json) -> Result<Forward> {
    let name =
        [json, &json["config"], field(json, "class_name")].into_iter().find(|name| name.is_string()).unwrap_or(json);
    Ok(match &*keyword(name) {
        "" | "linear" if name.is_null() || name.is_string() => |c| Ok(c.input().clone()),
        "relu" => relu,
        "leakyrelu" if json.is_string() => |c| c.b.leaky_relu(&c.float()?, 0.2),
        "leakyrelu" => leaky_relu,
        "relu6" => |c| c.b.relu6(c.input()),
        "elu" => |c| c.b.elu(&c.float()?, c.config.real("alpha", 1.0)?),
        "selu" => |c| c.b.selu(&c.float()?),
        "sigmoid" => |c| c.b.sigmoid(&c.float()?),
        "hardsigmoid" => |c| c.b.hard_sigmoid(&c.float()?, if c.dialect.is_keras3() { 1.0 / 6.0 } else { 0.2 }),
        "logsigmoid" => |c| c.b.log_sigmoid(&c.float()?),
        "tanh" => |c| c.b.tanh(&c.float()?),
        "softplus" => |c| c.b.unary(Unary::Softplus, &c.float()?),
        "softsign" => |c| c.b.softsign(&c.float()?),
        "softmax" => |c| c.b.softmax(&c.float()?, c.config.int("axis", -1)?),
        "logsoftmax" => |c| c.b.log_softmax(&c.float()?, -1),
        "swish" | "silu" => |c| c.b.swish(&c.float()?),
        "hardswish" | "hardsilu" => |c| c.b.unary(Unary::HardSwish, &c.float()?),
        "gelu" => |c| c.b.gelu(&c.float()?, false),
        "gelunew" => |c| c.b.gelu(&c.float()?, true),
        "mish" => |c| c.b.mish(&c.float()?),
        "exponential" => |c| c.b.exp(&c.float()?),
        _ => {
            return Err(Error::unsupported(format_args!(
                "activation {:?} (not a standard one)",
                name.as_str().unwrap_or("?")
            )));
        }
    })
}

pub fn apply(c: &LayerCall, json: &Json, x: &Value) -> Result<Value> {
    find(json)?(&LayerCall { config: Config(&json["config"]), inputs: std::slice::from_ref(x), ..*c })
}

fn leaky_relu(c: &LayerCall) -> Result<Value> {
    c.b.leaky_relu(&c.float()?, c.config.real("negative_slope", c.config.real("alpha", 0.3)?)?)
}

/// `x` where it is above `threshold`, else zero.
fn above(c: &LayerCall, x: &Value, threshold: f64) -> Result<Value> {
    c.b.select(&c.b.binary_scalar(Binary::LessEqual, x, threshold)?, &c.b.scalar(0.0, DType::F32)?, x)
}

/// TF.js reads only the maximum.
fn relu(c: &LayerCall) -> Result<Value> {
    let (x, most) = (c.float()?, c.config.real("max_value", f64::INFINITY)?);
    let (slope, threshold) = (c.config.real("negative_slope", 0.0)?, c.config.real("threshold", 0.0)?);
    if !c.dialect.is_keras() || (slope, threshold) == (0.0, 0.0) {
        return c.b.clamp(&x, 0.0, most);
    }
    let below = c.b.clamp(&c.b.add_scalar(&x, -threshold)?, f64::NEG_INFINITY, 0.0)?;
    c.b.add(&c.b.clamp(&above(c, &x, threshold)?, 0.0, most)?, &c.b.mul_scalar(&below, slope)?)
}
