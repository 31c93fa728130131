//! The functions on tensors.

use std::ffi::{CString, c_char, c_int};
use std::sync::LazyLock;

use tensorite::DType;

use super::{DYNAMIC, QuantizationParams, RawQuantization, RawTensor};
use crate::boundary::{Status, c_string, call, int, items, nth, required, status, update};

/// Defines a function under two names. An opaque tensor is the same struct, with its fields hidden.
macro_rules! with_opaque {
    ($(fn $plain:ident | $opaque:ident $arguments:tt -> $result:ty, $name:ident => $body:expr;)*) => {$(
        with_opaque!(@one $plain $arguments $result, $name, $body);
        with_opaque!(@one $opaque $arguments $result, $name, $body);
    )*};
    (@one $function:ident $arguments:tt $result:ty, $name:ident, $body:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $function $arguments -> $result {
            let $name = stringify!($function);
            $body
        }
    };
}

with_opaque! {
    fn TfLiteTensorType | TfLiteOpaqueTensorType(tensor: Option<&RawTensor>) -> c_int,
        name => call(name, tensor, |tensor| Ok(tensor.kind)).unwrap_or_default();

    fn TfLiteTensorNumDims | TfLiteOpaqueTensorNumDims(tensor: Option<&RawTensor>) -> c_int,
        name => call(name, tensor, |tensor| int(tensor.dims.as_slice().len())).unwrap_or(-1);

    fn TfLiteTensorDim | TfLiteOpaqueTensorDim(tensor: Option<&RawTensor>, axis: c_int) -> c_int,
        name => call(name, tensor, |tensor| nth(tensor.dims.as_slice(), axis, "dimension").copied()).unwrap_or(-1);

    fn TfLiteTensorByteSize | TfLiteOpaqueTensorByteSize(tensor: Option<&RawTensor>) -> usize,
        name => call(name, tensor, |tensor| Ok(tensor.bytes)).unwrap_or_default();

    fn TfLiteTensorData | TfLiteOpaqueTensorData(tensor: Option<&RawTensor>) -> *mut u8,
        name => call(name, tensor, |tensor| Ok(tensor.data)).unwrap_or_default();

    fn TfLiteTensorName | TfLiteOpaqueTensorName(tensor: Option<&RawTensor>) -> *mut c_char,
        name => call(name, tensor, |tensor| Ok(tensor.name)).unwrap_or_default();

    fn TfLiteTensorQuantizationParams | TfLiteOpaqueTensorGetQuantizationParams(tensor: Option<&RawTensor>)
        -> QuantizationParams,
        name => call(name, tensor, |tensor| Ok(tensor.params)).unwrap_or_default();

    fn TfLiteTensorCopyFromBuffer | TfLiteOpaqueTensorCopyFromBuffer(
        tensor: Option<&mut RawTensor>, data: *const u8, size: usize
    ) -> Status,
        // SAFETY: the caller passes that many bytes.
        name => status(name, tensor, |tensor| unsafe { tensor.copy_from(data, size) });

    fn TfLiteTensorCopyToBuffer | TfLiteOpaqueTensorCopyToBuffer(
        tensor: Option<&RawTensor>, data: *mut u8, size: usize
    ) -> Status,
        // SAFETY: the caller has room for that many bytes.
        name => status(name, tensor, |tensor| unsafe { tensor.copy_to(data, size) });
}

impl RawTensor {
    /// `data` must be null or hold `size` bytes. Strings have no size of their own, so they take any.
    unsafe fn copy_from(&mut self, data: *const u8, size: usize) -> tensorite::Result<()> {
        // SAFETY: by this function's contract.
        let bytes = unsafe { items(data, size, "buffer") }?;
        match self.holds_strings() && self.allocation_type == DYNAMIC {
            true => self.store(bytes),
            false => self.overwrite(bytes),
        }
    }

    /// `data` must be null or have room for `size` bytes.
    unsafe fn copy_to(&self, data: *mut u8, size: usize) -> tensorite::Result<()> {
        self.check_size(size)?;
        if size > 0 {
            let target = required(std::ptr::NonNull::new(data), "buffer")?;
            // SAFETY: both sides have that many bytes.
            unsafe { target.as_ptr().copy_from(self.contents()?.as_ptr(), size) };
        }
        Ok(())
    }

    /// The sizes with -1 where they are open.
    pub fn signature(&self) -> &[c_int] {
        Some(self.dims_signature.as_slice()).filter(|sizes| !sizes.is_empty()).unwrap_or(self.dims.as_slice())
    }
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueTensorGetNumDimsSignature(tensor: Option<&RawTensor>, rank: Option<&mut c_int>) -> Status {
    status("TfLiteOpaqueTensorGetNumDimsSignature", tensor, |tensor| {
        *required(rank, "result")? = int(tensor.signature().len())?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueTensorGetDimSignature(
    tensor: Option<&RawTensor>,
    axis: c_int,
    size: Option<&mut c_int>,
) -> Status {
    status("TfLiteOpaqueTensorGetDimSignature", tensor, |tensor| {
        *required(size, "result")? = *nth(tensor.signature(), axis, "dimension")?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueTensorGetAllocationType(tensor: Option<&RawTensor>) -> c_int {
    call("TfLiteOpaqueTensorGetAllocationType", tensor, |tensor| Ok(tensor.allocation_type)).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueTensorGetQuantization(tensor: Option<&RawTensor>) -> RawQuantization {
    call("TfLiteOpaqueTensorGetQuantization", tensor, |tensor| Ok(tensor.quantization)).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueTensorSetAllocationTypeToDynamic(tensor: Option<&mut RawTensor>) {
    update("TfLiteOpaqueTensorSetAllocationTypeToDynamic", tensor, |tensor| {
        if tensor.allocation_type != DYNAMIC {
            tensor.release();
            tensor.allocation_type = DYNAMIC;
        }
    });
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteTensorRealloc(size: usize, tensor: Option<&mut RawTensor>) -> Status {
    // As in TFLite, other tensors are left alone.
    status("TfLiteTensorRealloc", tensor, |tensor| match tensor.allocation_type {
        DYNAMIC => tensor.reallocate(size),
        _ => Ok(()),
    })
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteTensorDataFree(tensor: Option<&mut RawTensor>) {
    update("TfLiteTensorDataFree", tensor, RawTensor::release);
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteTypeGetName(kind: c_int) -> *const c_char {
    static NAMES: LazyLock<[(c_int, CString); DType::ALL.len()]> =
        LazyLock::new(|| DType::ALL.map(|dtype| (dtype.tflite_type(), c_string(&dtype.name().to_uppercase()))));
    let name = match kind {
        0 => c"NOTYPE",
        14 => c"RESOURCE",
        15 => c"VARIANT",
        _ => NAMES.iter().find(|(code, _)| *code == kind).map_or(c"Unknown type", |(_, name)| name),
    };
    name.as_ptr()
}
