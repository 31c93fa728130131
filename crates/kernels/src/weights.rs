//! Where packed weights are kept, so that kernels for any number of input shapes share one copy.

use std::any::Any;
use std::error::Error;
use std::sync::Arc;

/// Why a store has no room for a form, or no weights to give.
pub type Refusal = Box<dyn Error + Send + Sync>;

/// Weights in the layout of some kernel. No form depends on the size of the input.
pub trait Form: Any + Send + Sync {
    /// The memory that it takes.
    fn bytes(&self) -> usize;

    /// Whether it holds every bit of the original.
    fn is_lossless(&self) -> bool {
        false
    }

    /// Writes the original's bytes, if it is lossless.
    fn unpack(&self, _original: &mut [u8]) {}
}

/// One tensor of weights, and the forms that have been made of it.
pub trait WeightStore {
    /// The size of the original.
    fn byte_len(&self) -> usize;

    /// A kept form that `fits`, or else the one that `pack` makes of the original, for which it needs about `room` bytes.
    fn form(
        &self,
        room: usize,
        fits: &dyn Fn(&dyn Form) -> bool,
        pack: &mut dyn FnMut(&[u8]) -> Arc<dyn Form>,
    ) -> Result<Arc<dyn Form>, Refusal>;
}

/// [`WeightStore::form`] for one type of form.
pub(crate) fn form_of<F: Form>(
    store: &dyn WeightStore,
    room: usize,
    fits: impl Fn(&F) -> bool,
    pack: impl Fn(&[u8]) -> F,
) -> Result<Arc<F>, Refusal> {
    let fits = |form: &dyn Form| (form as &dyn Any).downcast_ref().is_some_and(&fits);
    let form = store.form(room, &fits, &mut |original| {
        assert_eq!(original.len(), store.byte_len());
        Arc::new(pack(original))
    })?;
    // Kernels trust a form's layout, and a store is safe code.
    assert!(fits(&*form), "the store gave another form");
    Ok((form as Arc<dyn Any + Send + Sync>).downcast().expect("only this type fits"))
}
