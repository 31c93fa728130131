#![no_main]

use tensorite::Model;
use tensorite_fuzz::models;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| models::exercise(Model::from_bytes_with(
    bytes.to_vec(),
    &models::options()
)));
