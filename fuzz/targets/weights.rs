#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (manifest, shard) = tensorite_fuzz::split(bytes);
    tensorite_fuzz::files::read(&[("input.json", manifest), ("input.weights.bin", shard)]);
});
