//! The WebAssembly half of the npm package; `bindings/node/lib/wasm/instance.js` is the other.
//!
//! An instance serves one model, or the TF.js back end. JavaScript holds tensors by handle, and frees them itself.
//! It writes a call's bytes into the inbox, and reads the answer from where [`exports::answer`] points.

#![cfg(target_family = "wasm")]

mod exports;
mod host;
mod model;
mod ops;
mod stored;
