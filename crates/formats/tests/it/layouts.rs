use tensorite_buffer::Buffer;

use crate::{assert_fails, entry, read, unnamed, write};

fn npy(header: &str, data: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

#[test]
fn npy_is_written_as_numpy_writes_it() {
    let header = format!("{:117}\n", "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }");
    assert_eq!(write("npy", vec![entry("", &[2], &[1i16, -2])]).unwrap(), npy(&header, &[1, 0, 254, 255]));
}

#[test]
fn npy_in_fortran_order_and_big_endian() {
    let header = r#"{"shape": (2L, 3L), "fortran_order": True, "descr": ">u2"}"#;
    let bytes = npy(header, &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6]);
    assert_eq!(read("npy", &bytes).unwrap(), unnamed(&[2, 3], &[1u16, 2, 3, 4, 5, 6]));
}

#[test]
fn npy_text_becomes_utf8_and_other_kinds_are_named() {
    let with_type = |descr: &str| {
        let header = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': (), }}");
        read("npy", &npy(&header, &[0xe9, 0, 0, 0, 0, 0, 0, 0]))
    };
    assert_eq!(with_type("'<U2'").unwrap()[0].2, Buffer::from_strings(["é"]).unwrap());
    assert_fails(with_type("'|O'"), "pickled");
    assert_fails(with_type("'<V2'"), "bfloat16");
    assert_fails(with_type("[('a', '<i4')]"), "structured");
}

fn safetensors(header: &str, data: &[u8]) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat()
}

#[test]
fn safetensors_keeps_the_order_of_names_and_aligns_data() {
    let header =
        r#"{"a":{"dtype":"U8","shape":[1],"data_offsets":[2,3]},"b":{"dtype":"I16","shape":[],"data_offsets":[0,2]}}"#;
    let written = write("safetensors", vec![entry("a", &[1], &[7u8]), entry("b", &[], &[-2i16])]).unwrap();
    assert_eq!(written, safetensors(&format!("{header:112}"), &[254, 255, 7]));
    assert_fails(read("safetensors", &safetensors(&header.replace("[2,3]", "[1,2]"), &[0; 3])), "overlap");
    assert_fails(read("safetensors", &safetensors(header, &[0; 2])), "tensor \"a\"");
}

fn utf(text: &str) -> Vec<u8> {
    [&[0, text.len() as u8], text.as_bytes()].concat()
}

fn numbers(values: &[i64], size: usize) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_be_bytes().into_iter().skip(8 - size)).collect()
}

fn floats(values: [f32; 6]) -> Vec<u8> {
    values.into_iter().flat_map(f32::to_be_bytes).collect()
}

fn nd4j(mode: &str, size: usize, info: &[i64], values: [f32; 6]) -> Vec<u8> {
    let info = [numbers(&[info.len() as i64], size), utf(if size == 8 { "LONG" } else { "INT" }), numbers(info, size)];
    [utf(mode), info.concat(), utf(mode), numbers(&[6], size), utf("FLOAT"), floats(values)].concat()
}

const BY_ROW: [f32; 6] = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
const BY_COLUMN: [f32; 6] = [1.0, 4.0, 2.0, 5.0, 3.0, 6.0];

#[test]
fn nd4j_of_every_generation_follows_its_strides() {
    let generations = [("MIXED_DATA_TYPES", 8, 8192), ("LONG_SHAPE", 8, 0), ("JAVACPP", 4, 0), ("HEAP", 4, 0)];
    for (mode, size, extras) in generations {
        let bytes = nd4j(mode, size, &[2, 2, 3, 1, 2, extras, 0, 99], BY_COLUMN);
        assert_eq!(read("bin", &bytes).unwrap(), unnamed(&[2, 3], &BY_ROW), "{mode}");
    }
    let shape = [numbers(&[2, 2, 3, 1, 2], 4), utf("float"), utf("real")].concat();
    let oldest = [shape, utf("DIRECT"), numbers(&[6], 4), utf("INT"), floats(BY_COLUMN)].concat();
    assert_eq!(read("bin", &oldest).unwrap(), unnamed(&[2, 3], &[1, 2, 3, 4, 5, 6]));
}

#[test]
fn nd4j_is_written_in_the_current_form() {
    let expected = nd4j("MIXED_DATA_TYPES", 8, &[2, 2, 3, 3, 1, 8192, 1, 99], BY_ROW);
    assert_eq!(write("bin", vec![entry("", &[2, 3], &BY_ROW)]).unwrap(), expected);
}

#[test]
fn nd4j_strides_must_stay_inside_the_data() {
    for (rows, stride) in [(2, 4), (2, isize::MAX as i64), (1 << (usize::BITS * 5 / 8), 0)] {
        let bytes = nd4j("LONG_SHAPE", 8, &[2, rows, 3, stride, 1, 0, 1, 99], BY_ROW);
        assert_fails(read("bin", &bytes), "needs more than the 6 elements");
    }
}
