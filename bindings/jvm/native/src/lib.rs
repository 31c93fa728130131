//! The native methods of `org.tensorite.Native`.
//!
//! Internal to Tensorite. That class is package-private, and its callers vouch for every handle and address: each
//! holds the `Lifetime` of what it passes until the call returns, and checks ranges first.

#[macro_use]
mod boundary;
mod arguments;
#[cfg(feature = "chat")]
mod chat;
mod files;
mod interpreter;
mod memory;
mod strided;
mod tensor;
