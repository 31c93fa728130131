use std::io::Write;

use tensorite_formats::ReadOptions;

use crate::{assert_fails, entry, load, read, write};

const BINARY: [&str; 4] = ["npy", "npz", "safetensors", "bin"];

fn sample(extension: &str) -> Vec<u8> {
    write(extension, vec![entry("x", &[2, 3], &[1f32, 2.0, 3.0, 4.0, 5.0, 6.0])]).unwrap()
}

#[test]
fn every_truncation_is_an_error() {
    for extension in BINARY {
        let bytes = sample(extension);
        for cut in 0..bytes.len() {
            assert_fails(read(extension, &bytes[..cut]), &format!(".{extension}: "));
        }
    }
}

#[test]
fn a_mutated_file_is_an_error_or_a_sound_tensor() {
    let mut random = fastrand::Rng::with_seed(5);
    for extension in BINARY.into_iter().chain(["csv"]) {
        let original = sample(extension);
        for _ in 0..1000 {
            let mut bytes = original.clone();
            for _ in 0..random.usize(1..4) {
                let choices = [0, 0xff, 0x7f, b'9', b',', b'"', random.u8(..)];
                bytes[random.usize(..original.len())] = choices[random.usize(..choices.len())];
            }
            for (_, shape, data) in read(extension, &bytes).unwrap_or_default() {
                assert_eq!(shape.iter().product::<usize>(), data.len());
            }
        }
    }
}

#[test]
fn a_file_that_changes_alters_no_loaded_tensor_and_fails_the_rest() {
    for extension in ["npy", "safetensors", "bin"] {
        let file = tempfile::NamedTempFile::with_suffix(format!(".{extension}")).unwrap();
        let old = sample(extension);
        for new in [vec![0; old.len()], Vec::new()] {
            std::fs::write(file.path(), &old).unwrap();
            file.as_file().set_modified(std::time::UNIX_EPOCH).unwrap();
            let entry = tensorite_formats::read(file.path(), &ReadOptions::default()).unwrap().entries.remove(0);
            let loaded = entry.load().unwrap();
            std::fs::write(file.path(), new).unwrap();
            assert_eq!(loaded.as_slice::<f32>().unwrap(), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
            assert_fails(entry.load(), "has changed since it was opened");
        }
    }
}

#[test]
fn a_flipped_bit_in_an_archive_fails_its_checksum() {
    let mut bytes = sample("npz");
    let six = bytes.windows(4).position(|window| window == 6f32.to_le_bytes()).unwrap();
    bytes[six] ^= 1;
    assert_fails(read("npz", &bytes), "checksum");
}

#[test]
fn decompression_stops_at_the_limit() {
    let file = tempfile::NamedTempFile::with_suffix(".npz").unwrap();
    let mut archive = zip::ZipWriter::new(file.as_file());
    let deflated = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Deflated);
    archive.start_file("x.npy", deflated).unwrap();
    archive.write_all(&write("npy", vec![entry("", &[50_000], &[0u8; 50_000])]).unwrap()).unwrap();
    archive.finish().unwrap();
    let mut options = ReadOptions::default();
    assert_eq!(load(file.path(), &options).unwrap()[0].1, [50_000]);
    options.limits.decompressed = 1000;
    assert_fails(load(file.path(), &options), "limit of 1000 bytes");
}

#[test]
fn failed_downloads_are_named() {
    assert_fails(read("safetensors", b"version https://git-lfs.github.com/spec/v1\n"), "git lfs pull");
    assert_fails(read("npy", b"\n<!DOCTYPE html><html>"), "web page");
    assert_fails(read("npz", b""), "empty");
    assert_fails(read("csv", b""), "empty");
}

#[test]
fn strings_of_no_width_cannot_stand_for_gigabytes() {
    let header = b"{'descr': '|S0', 'fortran_order': False, 'shape': (500000000,), }\n";
    assert_fails(read("npy", &[b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header].concat()), "width of 0");
}
