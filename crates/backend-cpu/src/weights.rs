//! The stores from which kernels get packed weights, each charged at its real size.

use std::any::Any;
use std::cell::RefCell;
use std::sync::Arc;

use tensorite_buffer::{Charge, afford, free_spare_blocks};
use tensorite_graph::{Array, Constant, Error, Packed, Result};
use tensorite_kernels::weights::{Form, Refusal, WeightStore};

/// The error that a store gave a kernel.
pub(crate) fn refused(refusal: Refusal) -> Error {
    refusal.downcast().map_or_else(Error::invalid, |error| *error)
}

fn make(room: usize, original: &[u8], pack: &mut dyn FnMut(&[u8]) -> Arc<dyn Form>) -> Result<ChargedForm> {
    afford(room, 1)?;
    let form = pack(original);
    Ok(ChargedForm { _charge: Charge::new(form.bytes(), 1)?, form })
}

struct ChargedForm {
    form: Arc<dyn Form>,
    _charge: Charge,
}

impl Packed for ChargedForm {
    fn is_lossless(&self) -> bool {
        self.form.is_lossless()
    }

    fn unpack(&self, bytes: &mut [u8]) {
        self.form.unpack(bytes);
    }
}

/// A model's weights, whose forms serve every plan. A kernel holds this, so that the next plan finds them.
#[derive(Clone)]
pub(crate) struct ModelWeights(pub Constant);

impl WeightStore for ModelWeights {
    fn byte_len(&self) -> usize {
        self.0.ty().byte_len()
    }

    fn form(
        &self,
        room: usize,
        fits: &dyn Fn(&dyn Form) -> bool,
        pack: &mut dyn FnMut(&[u8]) -> Arc<dyn Form>,
    ) -> Result<Arc<dyn Form>, Refusal> {
        fn own(packed: &dyn Packed) -> Option<&Arc<dyn Form>> {
            (packed as &dyn Any).downcast_ref().map(|charged: &ChargedForm| &charged.form)
        }
        let mut make = |original: &Array| -> Result<Arc<dyn Packed>> {
            // What was converted for the layer before is not needed again.
            free_spare_blocks();
            Ok(Arc::new(make(room, original.bytes(), pack)?))
        };
        let packed = self.0.packed(&|packed| own(packed).is_some_and(|form| fits(&**form)), &mut make)?;
        Ok(Arc::clone(own(&*packed).expect("only this back end's forms fit")))
    }
}

/// Weights that are packed for one kernel alone. They are charged for as long as this lives.
pub(crate) struct PassingWeights<'a> {
    bytes: &'a [u8],
    forms: RefCell<Vec<ChargedForm>>,
}

impl PassingWeights<'_> {
    pub fn new(bytes: &[u8]) -> PassingWeights<'_> {
        PassingWeights { bytes, forms: RefCell::default() }
    }
}

impl WeightStore for PassingWeights<'_> {
    fn byte_len(&self) -> usize {
        self.bytes.len()
    }

    fn form(
        &self,
        room: usize,
        _fits: &dyn Fn(&dyn Form) -> bool,
        pack: &mut dyn FnMut(&[u8]) -> Arc<dyn Form>,
    ) -> Result<Arc<dyn Form>, Refusal> {
        let charged = make(room, self.bytes, pack)?;
        let form = Arc::clone(&charged.form);
        self.forms.borrow_mut().push(charged);
        Ok(form)
    }
}
