//! Functions applied to a model's tensors outside any layer: Keras 2's `TFOpLambda` and `SlicingOpLambda`, and Keras 3's ops.

mod arguments;
mod functions;

use serde_json::Value as Json;
use tensorite_graph::{Error, Result};
use tensorite_tf_ops::OpCall;

use self::arguments::{Arguments, Call};
use super::assembler::{Assembler, Layer, Tensor};
use super::config::keyword;
use crate::ops::{self, Attrs};

pub const CLASSES: [&str; 2] = ["TFOpLambda", "SlicingOpLambda"];

/// What computes a function: our own code, or the TensorFlow op that takes the same operands.
#[derive(Clone, Copy)]
enum Function {
    Own(functions::Run),
    Op(&'static ops::Definition),
}

fn find(name: &str) -> Option<Function> {
    let is_named = |names: &str| names.split(' ').any(|own| own.eq_ignore_ascii_case(name));
    let own = functions::OWN.iter().find(|own| is_named(own.0)).map(|own| Function::Own(own.1));
    let op = || functions::OPS.split(',').map(str::trim).find(|names| is_named(names))?.split(' ').next();
    own.or_else(|| ops::find(op()?).map(Function::Op))
}

/// Every function, by its first name.
pub fn names() -> impl Iterator<Item = &'static str> {
    let lists = functions::OWN.iter().map(|own| own.0).chain(functions::OPS.split(','));
    lists.filter_map(|names| names.split_whitespace().next())
}

/// The function's name without its module and underscores, if the entry is a function's and not a layer's.
pub fn name_of(layer: Layer, assembler: &Assembler) -> Option<String> {
    if CLASSES.contains(&layer.class) {
        return keyword(layer.config.get("function")).rsplit('.').next().map(str::to_owned);
    }
    // Keras 3 has ops and layers of one name, and only a layer says whether it trains.
    let is_op = assembler.dialect.is_keras3() && layer.config.get("trainable").is_null() && !layer.is_model();
    Some(layer.class.to_lowercase()).filter(|name| is_op && find(name).is_some())
}

/// Appends the step of one call, which has `count` results. `resolve` finds the tensor that some JSON refers to.
pub fn apply<'a>(
    assembler: &mut Assembler<'a>,
    (layer, name): (Layer<'a>, &str),
    call: &'a Json,
    count: usize,
    resolve: &dyn Fn(&'a Json) -> Option<Tensor>,
) -> Result<Vec<Tensor>> {
    let (arguments, slots) = Arguments::read(layer.config.0, call, resolve);
    assembler.count_call(arguments.bytes() + count * crate::ENTRY_BYTES)?;
    let function = find(name).ok_or_else(|| {
        format!("{} {} (a function that is not supported)", layer.class.escape_debug(), layer.config.get("function"))
    });
    assembler.unsupported.extend(function.clone().err());
    let outputs = assembler.step(layer, slots, count, move |b, tensors| {
        let call = Call { b, arguments: &arguments, tensors };
        match function.as_ref().map_err(Error::unsupported)? {
            Function::Own(run) => run(&call),
            Function::Op(op) => ops::apply(op, &OpCall { b, inputs: &call.operands()?, attrs: &Attrs::default() }),
        }
    });
    Ok(outputs.into_iter().map(|slot| Tensor { slot, mask: None }).collect())
}
