//! Tests of the TF.js importer, through the runtime.

mod cases;
mod damage;
mod differential;
mod files;
mod graphs;
mod manual;
