//! Tests of the public API, as a user meets it.

mod allocation;
mod differential;
mod fixture;
mod heap;
mod hostile;
mod limits;
mod methods;
mod models;
mod properties;
mod tensors;
mod training;
mod weights;
mod writer;
