//! Functions of each element.

pub mod levels;
pub mod lookup;
pub mod map;
