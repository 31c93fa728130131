//! Tests of the public API, as a user meets it.

mod allocation;
mod differential;
mod fixture;
mod methods;
mod models;
mod properties;
mod tensors;
