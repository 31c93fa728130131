//! Typed buffers, chained tensors, and a fast runtime for .tflite and TensorFlow.js models.
//!
//! A [`Tensor`] is a [`Buffer`] of one [`DType`] with a shape. Its ops run at once and chain with `?`:
//!
//! ```
//! use tensorite::Tensor;
//!
//! let x = Tensor::new([[-1.5f32, 0.75], [2.0, 3.25]])?;
//! assert_eq!(x.mul(2.0)?.relu()?.to_int()?.to_string(), "[[0 1]\n [4 6]]");
//! # Ok::<(), tensorite::Error>(())
//! ```
//!
//! A [`Model`] is loaded once and shared. Each thread runs it through an [`Interpreter`] of its own:
//!
//! ```
//! use tensorite::{Model, Tensor};
//!
//! let model = Model::load("tests/models/dense.tflite")?;
//! let outputs = model.interpreter()?.predict(&[&Tensor::new([[1f32, 1.0]])?])?;
//! assert_eq!(outputs[0].to_vec::<f32>()?, [3.5, 7.5, 11.5]);
//! # Ok::<(), tensorite::Error>(())
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

pub mod array;
pub mod io;
mod model;
mod tensor;

pub use model::*;
pub use tensor::*;
pub use tensorite_buffer::{
    Buffer, ByteOrder, CastMode, Complex32, Complex64, DType, Element, Error as BufferError, F8E4M3, F8E5M2, Limits,
    Quantization, Scalar, Strings, View, ViewMut, bf16, f16,
};
pub use tensorite_graph::{Error, ErrorKind, Metadata, Result, TensorMetadata};
#[cfg(feature = "tfjs-backend")]
#[doc(hidden)]
pub use tensorite_tfjs_backend as tfjs_backend;

/// Runs the examples in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/arrays.md")]
#[doc = include_str!("../../../docs/buffers.md")]
#[doc = include_str!("../../../docs/files.md")]
#[doc = include_str!("../../../docs/tensors.md")]
#[doc = include_str!("../../../docs/models.md")]
#[doc = include_str!("../../../docs/safety.md")]
struct Manual;
