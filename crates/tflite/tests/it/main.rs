//! Tests of the importer, run through the runtime. scripts/fixtures/tflite makes the fixtures.

mod damaged;
mod differential;
mod fixtures;
mod models;
mod op_table;
