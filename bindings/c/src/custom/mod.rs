//! Custom ops written in C, as a `TfLiteOperator` or as the older `TfLiteRegistration`.

mod context;
mod instance;
mod operator;

use std::collections::BTreeMap;
use std::ffi::{CStr, c_int};
use std::ops::RangeInclusive;
use std::ptr::NonNull;

use tensorite::{CustomNode, Error, LoadOptions, Result};

use self::instance::Instance;
use self::operator::Callbacks;
pub use self::operator::{Operator, Registration};
use crate::model::Model;
use crate::options::Options;

/// The code for some versions of one op.
#[derive(Clone)]
pub struct Kernel {
    name: String,
    versions: RangeInclusive<i32>,
    callbacks: Callbacks,
}

/// An op in a set of options.
#[derive(Clone)]
pub enum Supplied {
    /// Read when an interpreter is made, since its callbacks may be set after it is added.
    Operator(NonNull<Operator>),
    Registration(Kernel),
}

impl Supplied {
    pub fn registration(name: &CStr, registration: &Registration, versions: RangeInclusive<i32>) -> Supplied {
        let callbacks = Callbacks { plain: *registration, ..Callbacks::default() };
        Supplied::Registration(Kernel { name: name.to_string_lossy().into(), versions, callbacks })
    }

    fn kernel(&self) -> Result<Kernel> {
        match self {
            // SAFETY: an operator must outlive the interpreters that are made with it.
            Supplied::Operator(operator) => unsafe { operator.as_ref() }.kernel(),
            Supplied::Registration(kernel) => Ok(kernel.clone()),
        }
    }
}

pub fn builtin_refusal(code: c_int) -> Error {
    Error::unsupported(format_args!("builtin op {code} cannot be replaced; only custom ops can be supplied"))
}

/// The model for one interpreter: the shared one, unless it uses some of the options' ops.
pub fn load(model: &Model, options: &Options) -> Result<tensorite::Model> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for supplied in &options.custom_ops {
        let kernel = supplied.kernel()?;
        by_name.entry(kernel.name.clone()).or_default().push(kernel);
    }
    let used = model.loaded.op_counts();
    by_name.retain(|name, _| used.contains_key(name.as_str()));
    if by_name.is_empty() {
        return Ok(model.loaded.clone());
    }
    let (reporter, threads) = (options.reporter, options.threads());
    let load_options = by_name.into_iter().fold(LoadOptions::default(), |load_options, (name, kernels)| {
        load_options.custom_op_with(name, move |node: &CustomNode| {
            let kernel = kernels.iter().rfind(|kernel| kernel.versions.contains(&node.version));
            let missing = || Error::unsupported(format_args!("version {} has not been registered", node.version));
            Instance::start(kernel.ok_or_else(missing)?.callbacks, node, reporter, threads)
        })
    });
    tensorite::Model::from_bytes_with(model.bytes.clone(), &load_options)
}
