//! Where recipes send their ops.

use std::any::{Any, TypeId};
use std::cell::RefMut;
use std::collections::HashMap;

use crate::{Op, Result, Value};

/// Takes core ops, and either records them in a graph or runs them at once.
///
/// A recipe that needs something only a run can give (the data of a traced value, or [`Builder::state`])
/// gets a deferred error while it is recorded, and passes it up. The runtime ends the plan there and runs
/// that step with the immediate builder on every run. So a recipe must have no other side effects.
pub trait Builder {
    /// Checks one op and gives its result. If every input is known, so is the result.
    fn emit(&self, op: Op, inputs: &[&Value]) -> Result<Value>;

    /// Applies another function of the same program: inlined when recording, through its own plans otherwise.
    ///
    /// It also notices cancellation, and defers a recorded loop that has unrolled too far.
    fn call(&self, function: usize, inputs: &[Value]) -> Result<Vec<Value>>;

    /// [`Builder::call`] on inputs that the caller gives up, so that the function may update them in place.
    fn call_owned(&self, function: usize, inputs: Vec<Value>) -> Result<Vec<Value>> {
        self.call(function, &inputs)
    }

    /// What lasts between runs. Release it before the next [`Builder::call`].
    fn state(&self) -> Result<RefMut<'_, State>>;
}

/// Variables, tables and random generators: at most one store of each Rust type. A reset drops them all.
#[derive(Default)]
pub struct State(HashMap<TypeId, Box<dyn Any + Send>>);

impl State {
    /// Whether no op has used a store.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The store of type `T`, made on first use.
    pub fn store<T: Any + Send + Default>(&mut self) -> &mut T {
        let store = self.0.entry(TypeId::of::<T>()).or_insert_with(|| Box::new(T::default()));
        store.downcast_mut().expect("stores are keyed by their type")
    }
}
