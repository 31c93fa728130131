//! NumPy makes and consumes our DLPack capsules. It has no bfloat16, so that type crosses it labelled as uint16.

use std::ffi::c_void;

use pyo3::prelude::*;
use pyo3::types::PyCapsule;

/// The start of a `DLTensor`, which is also the start of a `DLManagedTensor`.
#[repr(C)]
struct Description {
    data: *mut c_void,
    device: [i32; 2],
    rank: i32,
    code: u8,
    bits: u8,
}

/// The start of a `DLManagedTensorVersioned` of major version 1.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    deleter: *mut c_void,
    flags: u64,
    tensor: Description,
}

/// Gives the 16-bit elements of an unused capsule the type code `new`, if they have `old`. Tells whether it did.
#[pyfunction]
pub fn relabel(capsule: &Bound<'_, PyCapsule>, old: u8, new: u8) -> PyResult<bool> {
    let tensor = if capsule.is_valid_checked(Some(c"dltensor")) {
        // SAFETY: DLPack gives a capsule of this name that layout, and leaves it to whoever holds the capsule.
        unsafe { capsule.pointer_checked(Some(c"dltensor"))?.cast::<Description>().as_mut() }
    } else {
        let managed = capsule.pointer_checked(Some(c"dltensor_versioned"))?;
        // SAFETY: as above. Every version starts with its major number, which is checked before the rest is used.
        unsafe {
            if managed.cast::<u32>().read() != 1 {
                return Ok(false);
            }
            &mut managed.cast::<Versioned>().as_mut().tensor
        }
    };
    let matches = (tensor.code, tensor.bits) == (old, 16);
    if matches {
        tensor.code = new;
    }
    Ok(matches)
}
