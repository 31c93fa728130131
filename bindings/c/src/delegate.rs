//! The XNNPACK delegate, which here is only a thread count.

use std::ffi::c_void;

use tensorite::{Error, Result};

use crate::boundary::{Reporter, delete, required};

/// The address of this marks a delegate as ours.
static MARK: u8 = 0;

/// The first field of any `TfLiteDelegate`.
#[repr(C)]
pub struct Delegate {
    data: *const c_void,
}

/// A whole `TfLiteDelegate`, for callers that read or set its flags, and then our part.
#[repr(C)]
struct Xnnpack {
    delegate: Delegate,
    callbacks: [usize; 4],
    flags: i64,
    builder: usize,
    threads: usize,
}

/// The start of `TfLiteXNNPackDelegateOptions`. Its length differs between releases, from 24 bytes to 64, and a caller
/// reserves only its own release's, so no more than the least is ever written.
#[derive(Default)]
#[repr(C)]
struct XnnpackOptions {
    num_threads: i32,
    ignored: [u32; 5],
}

/// The thread count of a delegate, if it is ours.
///
/// # Safety
/// `delegate` must be null or point to a `TfLiteDelegate`.
pub unsafe fn threads_of(delegate: *const Delegate) -> Result<usize> {
    // SAFETY: by this function's contract.
    if required(unsafe { delegate.as_ref() }, "delegate")?.data != (&raw const MARK).cast() {
        return Err(Error::unsupported("Tensorite runs on the CPU, and takes no delegate but its own XNNPACK one"));
    }
    // SAFETY: only our delegates have the mark.
    Ok(unsafe { (*delegate.cast::<Xnnpack>()).threads })
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteXNNPackDelegateOptionsDefault() -> XnnpackOptions {
    XnnpackOptions::default()
}

/// A model always keeps one packed copy of its weights in memory.
#[unsafe(no_mangle)]
extern "C" fn TfLiteXNNPackDelegateCanUseInMemoryWeightCacheProvider() -> bool {
    true
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteXNNPackDelegateInMemoryFilePath() -> *const std::ffi::c_char {
    c":memory".as_ptr()
}

/// The thread count comes first in every release's options.
#[unsafe(no_mangle)]
extern "C" fn TfLiteXNNPackDelegateCreate(num_threads: Option<&i32>) -> Box<Xnnpack> {
    let threads = num_threads.and_then(|&count| count.try_into().ok()).unwrap_or(0);
    let delegate = Delegate { data: (&raw const MARK).cast() };
    Box::new(Xnnpack { delegate, callbacks: [0; 4], flags: 0, builder: 0, threads })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteXNNPackDelegateDelete(delegate: *mut Delegate) {
    const NAME: &str = "TfLiteXNNPackDelegateDelete";
    // SAFETY: the caller passes a delegate, and one of ours is a box that it now gives up.
    unsafe {
        if !delegate.is_null() && Reporter::default().guard(NAME, || threads_of(delegate)).is_ok() {
            delete(NAME, Some(Box::from_raw(delegate.cast::<Xnnpack>())));
        }
    }
}
