//! Functions of each element.

pub mod lookup;
pub mod map;
