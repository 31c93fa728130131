//! A constant's copy on a GPU, which all plans of a model share.

use std::any::Any;
use std::sync::{Arc, Weak};

use tensorite_buffer::Charge;
use tensorite_graph::{Constant, Packed, Result};

use crate::Gpu;

struct Uploaded<B> {
    gpu: Weak<Gpu>,
    buffer: Arc<B>,
    _charge: Charge,
}

impl<B: Send + Sync + 'static> Packed for Uploaded<B> {
    /// The original outlives a lost device.
    fn is_lossless(&self) -> bool {
        false
    }

    fn unpack(&self, _bytes: &mut [u8]) {
        unreachable!("it is not lossless")
    }
}

/// The buffer that `upload` made of the constant's bytes, now or for an earlier plan that still holds the constant.
pub(crate) fn on_gpu<B: Send + Sync + 'static>(
    gpu: &Arc<Gpu>,
    constant: &Constant,
    upload: impl Fn(&[u8]) -> Result<B>,
) -> Result<Arc<B>> {
    let own = |form: &dyn Packed| {
        let uploaded = (form as &dyn Any).downcast_ref::<Uploaded<B>>()?;
        (uploaded.gpu.as_ptr() == Arc::as_ptr(gpu)).then(|| Arc::clone(&uploaded.buffer))
    };
    let form = constant.packed(&|form| own(form).is_some(), &mut |array| {
        let _charge = Charge::new(array.bytes().len(), 1)?;
        Ok(Arc::new(Uploaded { gpu: Arc::downgrade(gpu), buffer: Arc::new(upload(array.bytes())?), _charge }))
    })?;
    Ok(own(&*form).expect("the form fits"))
}
