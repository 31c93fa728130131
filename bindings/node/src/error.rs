//! Errors as JavaScript sees them.

/// Turns any error into a JavaScript exception.
pub fn thrown(error: impl std::fmt::Display) -> napi::Error {
    napi::Error::from_reason(error.to_string())
}
