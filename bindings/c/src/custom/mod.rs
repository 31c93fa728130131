//! Custom ops written in C, as a `TfLiteOperator` or as the older `TfLiteRegistration`.

mod context;
mod instance;
mod operator;

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::ops::RangeInclusive;
use std::ptr::NonNull;

use tensorite::{CustomNode, Error, LoadOptions, Result};

use self::instance::Instance;
use self::operator::{Callbacks, Implementation};
pub use self::operator::{Operator, Registration, builtin_refusal};
use crate::boundary::Reporter;
use crate::model::Model;

/// An op in a set of options.
#[derive(Clone)]
pub enum Supplied {
    /// Read when an interpreter is made, since its callbacks may be set after it is added.
    Operator(NonNull<Operator>),
    Registration(Implementation),
}

impl Supplied {
    pub fn registration(name: &CStr, registration: &Registration, versions: RangeInclusive<i32>) -> Supplied {
        let callbacks = Callbacks { plain: *registration, ..Callbacks::default() };
        Supplied::Registration(Implementation { name: name.to_string_lossy().into(), versions, callbacks })
    }

    fn implementation(&self) -> Result<Implementation> {
        match self {
            // SAFETY: an operator must outlive the interpreters that are made with it.
            Supplied::Operator(operator) => unsafe { operator.as_ref() }.implementation(),
            Supplied::Registration(implementation) => Ok(implementation.clone()),
        }
    }
}

/// The model for one interpreter: the shared one, unless it uses some of `ops`.
pub fn load(model: &Model, ops: &[Supplied], reporter: Reporter, threads: usize) -> Result<tensorite::Model> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for supplied in ops {
        let implementation = supplied.implementation()?;
        by_name.entry(implementation.name.clone()).or_default().push(implementation);
    }
    let used = model.loaded.op_counts();
    by_name.retain(|name, _| used.contains_key(name.as_str()));
    if by_name.is_empty() {
        return Ok(model.loaded.clone());
    }
    let load_options = by_name.into_iter().fold(LoadOptions::default(), |load_options, (name, implementations)| {
        load_options.custom_op_with(name, move |node: &CustomNode| {
            let implementation =
                implementations.iter().rfind(|implementation| implementation.versions.contains(&node.version));
            let missing = || Error::unsupported(format_args!("version {} has not been registered", node.version));
            Instance::start(implementation.ok_or_else(missing)?.callbacks, node, reporter, threads)
        })
    });
    // Each op's state is its interpreter's own.
    model.loaded.reload_with(&load_options)
}
