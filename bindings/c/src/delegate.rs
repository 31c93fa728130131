//! The XNNPACK delegate, which here is only a thread count, and the GPU delegate, which is a choice of device.

use std::ffi::c_void;

use tensorite::{Device, Error, Result};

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
struct Ours {
    delegate: Delegate,
    callbacks: [usize; 4],
    flags: i64,
    builder: usize,
    request: Request,
}

/// What delegates ask of an interpreter.
#[derive(Clone, Copy, Default)]
pub struct Request {
    pub threads: usize,
    pub device: Option<Device>,
}

/// `TfLiteGpuDelegateOptionsV2`.
#[repr(C)]
struct GpuOptions {
    precision_and_priorities: [i32; 5],
    experimental_flags: i64,
    max_delegated_partitions: i32,
    serialization: [usize; 2],
}

/// The start of `TfLiteXNNPackDelegateOptions`. Its length differs between releases, from 24 bytes to 64, and a caller
/// reserves only its own release's, so no more than the least is ever written.
#[derive(Default)]
#[repr(C)]
struct XnnpackOptions {
    num_threads: i32,
    ignored: [u32; 5],
}

/// What a delegate asks for, if it is ours.
///
/// # Safety
/// `delegate` must be null or point to a `TfLiteDelegate`.
pub unsafe fn request_of(delegate: *const Delegate) -> Result<Request> {
    // SAFETY: by this function's contract.
    if required(unsafe { delegate.as_ref() }, "delegate")?.data != (&raw const MARK).cast() {
        return Err(Error::unsupported("Tensorite takes no delegate but its own XNNPACK and GPU ones"));
    }
    // SAFETY: only our delegates have the mark.
    Ok(unsafe { (*delegate.cast::<Ours>()).request })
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
extern "C" fn TfLiteXNNPackDelegateCreate(num_threads: Option<&i32>) -> Box<Ours> {
    let threads = num_threads.and_then(|&count| count.try_into().ok()).unwrap_or(0);
    create(Request { threads, device: None })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteXNNPackDelegateDelete(delegate: *mut Delegate) {
    // SAFETY: the caller gives up a delegate.
    unsafe { destroy("TfLiteXNNPackDelegateDelete", delegate) }
}

/// TFLite's values, none of which is read.
#[unsafe(no_mangle)]
extern "C" fn TfLiteGpuDelegateOptionsV2Default() -> GpuOptions {
    GpuOptions {
        precision_and_priorities: [-1, 0, 1, 0, 0],
        experimental_flags: 1,
        max_delegated_partitions: 1,
        serialization: [0; 2],
    }
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteGpuDelegateV2Create(_options: *const c_void) -> Box<Ours> {
    create(Request { threads: 0, device: Some(Device::Gpu) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteGpuDelegateV2Delete(delegate: *mut Delegate) {
    // SAFETY: the caller gives up a delegate.
    unsafe { destroy("TfLiteGpuDelegateV2Delete", delegate) }
}

fn create(request: Request) -> Box<Ours> {
    let delegate = Delegate { data: (&raw const MARK).cast() };
    Box::new(Ours { delegate, callbacks: [0; 4], flags: 0, builder: 0, request })
}

unsafe fn destroy(name: &str, delegate: *mut Delegate) {
    // SAFETY: the caller passes a delegate, and one of ours is a box that it now gives up.
    unsafe {
        if !delegate.is_null() && Reporter::default().guard(name, || request_of(delegate)).is_ok() {
            delete(name, Some(Box::from_raw(delegate.cast::<Ours>())));
        }
    }
}
