//! Files that are not models, or are damaged ones, give errors.

use std::panic::catch_unwind;

use tensorite_cpu::Isa;

use crate::fixtures::{CASES, load, named, run, start};

fn refusal(bytes: &[u8]) -> String {
    load(bytes).err().expect("it is not a model").to_string()
}

#[test]
fn other_files_are_named() {
    let files: [(&[u8], &str); 9] = [
        (b"", "empty"),
        (b"\x1c\0\0\0TF", "cut short"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\n", "git lfs pull"),
        (b"\n\n<!DOCTYPE html>\n<html>", "web page"),
        (b"\x08\x07\x12\x07pytorch\x1a\x031.9", "ONNX"),
        (b"\x89HDF\r\n\x1a\n", "Keras"),
        (b"PK\x03\x04\x14\0\0\0\0\0", "zip archive"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF", "picture"),
        (b"just some words", "TFL3"),
    ];
    for (bytes, cause) in files {
        assert!(refusal(bytes).contains(cause), "{}", refusal(bytes));
    }
}

#[test]
fn a_cut_file_says_so_wherever_it_ends() {
    for name in ["CONV_2D", "FULLY_CONNECTED trailing weights"] {
        let model = &named(name).model;
        // The last bytes may be only padding.
        for length in 1..model.len() - 16 {
            let message = refusal(&model[..length]);
            assert!(message.contains("cut short"), "{name} at {length}: {message}");
        }
    }
}

/// Changes a few bytes of each case, to the small and extreme values that upset sizes, counts and indices.
#[test]
fn changed_bytes_never_panic() {
    let rounds = std::env::var("MUTATIONS").map_or(4, |rounds| rounds.parse().unwrap());
    let mut panics = Vec::new();
    // A changed loop may never end, which only a deadline can stop.
    let bounded = CASES.iter().filter(|case| {
        load(&case.model)
            .is_ok_and(|model| model.functions.iter().flat_map(|f| &f.steps).all(|step| step.kind != "WHILE"))
    });
    for (index, case) in bounded.enumerate() {
        for round in 0..rounds {
            let (mut random, mut model) = (fastrand::Rng::with_seed((index as u64) << 32 | round), case.model.clone());
            for _ in 0..random.usize(1..4) {
                let at = random.usize(8..model.len()) & !3;
                match random.choice([0, 1, 2, 3, 4, 7, 255, -1, -2]).unwrap() {
                    small @ 0.. => model[at] = small as u8,
                    negative => {
                        model[at..].iter_mut().zip(i32::to_le_bytes(negative)).for_each(|(to, from)| *to = from)
                    }
                }
            }
            let attempt = || run(&mut start(load(&model)?, Isa::PORTABLE)?, 0, &case.inputs);
            if catch_unwind(std::panic::AssertUnwindSafe(attempt)).is_err() {
                panics.push(format!("{} [{}], round {round}", case.name, case.kind));
            }
        }
    }
    assert_eq!(panics, [""; 0]);
}
