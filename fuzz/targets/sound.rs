#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| tensorite_fuzz::media::sound(bytes));
