//! Tensorite behind TFLite's C API. The headers in `include` document each function.
//!
//! Arguments are declared as `Option<&T>`, `Option<Box<T>>` and [`boundary::Text`]. That each is null or valid, as the
//! headers ask, is the one thing taken on trust.

mod array;
mod boundary;
mod custom;
mod delegate;
mod graph;
mod interpreter;
mod model;
mod options;
mod signature;
mod tensor;

use std::ffi::{CStr, c_char, c_int};

/// The release of TFLite whose interface this is. Clients compare it with the least that they need.
const VERSION: &CStr = c"2.19.0";

#[unsafe(no_mangle)]
extern "C" fn TfLiteVersion() -> *const c_char {
    VERSION.as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteExtensionApisVersion() -> *const c_char {
    VERSION.as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteSchemaVersion() -> c_int {
    3
}
