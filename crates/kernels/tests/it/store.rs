//! A store of weights that keeps every form, and checks that each lossless one gives the original back.

use std::cell::RefCell;
use std::sync::Arc;

use tensorite_kernels::weights::{Form, Refusal, WeightStore};

use crate::guarded::Guarded;

pub struct Store {
    bytes: Guarded,
    pub forms: RefCell<Vec<Arc<dyn Form>>>,
}

impl Store {
    pub fn new(bytes: &[u8]) -> Store {
        Store { bytes: Guarded::copy_of(bytes), forms: RefCell::default() }
    }
}

impl WeightStore for Store {
    fn byte_len(&self) -> usize {
        self.bytes.len()
    }

    fn form(
        &self,
        _room: usize,
        fits: &dyn Fn(&dyn Form) -> bool,
        pack: &mut dyn FnMut(&[u8]) -> Arc<dyn Form>,
    ) -> Result<Arc<dyn Form>, Refusal> {
        if let Some(form) = self.forms.borrow().iter().find(|form| fits(&***form)) {
            return Ok(Arc::clone(form));
        }
        let form = pack(&self.bytes);
        if form.is_lossless() {
            let mut original = Guarded::dirty(self.bytes.len());
            form.unpack(&mut original);
            assert!(*original == *self.bytes, "a lossless form lost something");
        }
        self.forms.borrow_mut().push(Arc::clone(&form));
        Ok(form)
    }
}
