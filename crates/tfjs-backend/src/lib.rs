//! The native half of a TensorFlow.js back end, for any JavaScript host.
//!
//! Internal to Tensorite. The host holds buffers by handle, frees them itself, and runs kernels by [`message`]:
//!
//! ```
//! use tensorite_buffer::{Buffer, DType};
//! use tensorite_tfjs_backend::Backend;
//!
//! let mut backend = Backend::default();
//! let x = backend.insert(Buffer::from_vec(vec![-2f32, 3.0]));
//! let sign = backend.find_kernel("sign")?;
//! backend.run(&[sign.into(), -1.0, x.into(), 1.0, 2.0], None)?;
//! let &[handle, dtype, 1.0, 2.0] = backend.reply() else { panic!("not a vector of two") };
//! assert_eq!(DType::ALL[dtype as usize], DType::F32);
//! assert_eq!(backend.get(handle as u32)?.to_vec::<f32>()?, [-1.0, 1.0]);
//! # Ok::<(), tensorite_graph::Error>(())
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod activation;
mod backend;
mod convolution;
mod extremes;
mod geometry;
mod gradients;
mod kernels;
pub mod message;
mod store;

pub use backend::Backend;
