#![no_main]

use tensorite::Model;
use tensorite_fuzz::{json, models, split};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (json, weights) = split(bytes);
    models::exercise(Model::from_tfjs_with(json, weights, &models::options()));
});

libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], len: usize, most: usize, seed: u32| {
    match json::mutate(&bytes[..len], seed).filter(|mutant| mutant.len() <= most) {
        Some(mutant) => {
            bytes[..mutant.len()].copy_from_slice(&mutant);
            mutant.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(bytes, len, most),
    }
});
