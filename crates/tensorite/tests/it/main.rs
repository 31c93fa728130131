//! Tests of the public API, as a user meets it.

mod allocation;
mod analysis;
mod arrays;
mod differential;
mod fixture;
mod heap;
mod hostile;
mod limits;
#[cfg(feature = "linalg")]
mod linalg;
mod methods;
mod models;
mod properties;
mod tensors;
mod training;
mod weights;
mod writer;
