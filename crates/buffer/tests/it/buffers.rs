use std::ptr::NonNull;
use std::sync::Arc;

use tensorite_buffer::{Buffer, ByteOrder, Complex32, DType, Error, Scalar, View};

use crate::reference::numeric_types;

#[test]
fn names_and_codes_go_both_ways() {
    for dtype in DType::ALL {
        assert_eq!(dtype.to_string().to_uppercase().parse::<DType>().unwrap(), dtype);
        assert_eq!(DType::from_tflite_type(dtype.tflite_type()), Some(dtype));
        assert_eq!(DType::from_tensor_type(dtype.tensor_type()), Some(dtype));
        assert!(dtype.nd4j_name().is_none_or(|name| DType::from_nd4j_name(name) == Some(dtype)));
        assert!(dtype.nd4j_extras().is_none_or(|bits| DType::from_nd4j_extras(bits | 8) == Some(dtype)));
        assert!(dtype.tfjs_name().is_none_or(|name| DType::from_tfjs_name(name) == Some(dtype)));
    }
    assert_eq!((DType::U16.tflite_type(), DType::U16.tensor_type()), (17, 16));
    assert_eq!(DType::U8.nd4j_extras(), Some(32768 + 8388608));
    assert_eq!(DType::from_nd4j_name("INT64"), Some(DType::I64));
    assert_eq!((DType::from_tflite_type(14), DType::from_tfjs_name("int64")), (None, None));
    assert!("i8".parse::<DType>().unwrap_err().to_string().contains("int8, int16"));
}

#[test]
fn every_type_can_be_zeroed_filled_and_written() {
    for dtype in numeric_types() {
        let mut buffer = Buffer::zeros(dtype, 37).unwrap();
        assert!(buffer.as_bytes().as_ptr().addr().is_multiple_of(64));
        assert_eq!(buffer.to_vec::<u8>().unwrap(), [0; 37]);
        buffer.fill(1.0).unwrap();
        buffer.put(35, false).unwrap();
        let expected: Vec<u8> = (0..37).map(|index| u8::from(index != 35)).collect();
        assert_eq!(buffer.as_bytes(), buffer.from_slice_like(&expected).unwrap().as_bytes(), "{dtype}");
        assert_eq!(buffer.get_as::<f32>(36).unwrap(), 1.0);
        assert!(buffer.get(37).is_err() && buffer.put(37, 0).is_err() && buffer.view().is_ok());
    }
}

#[test]
fn large_integers_do_not_pass_through_floats() {
    let mut buffer = Buffer::zeros(DType::U64, 1).unwrap();
    buffer.put(0, i64::MAX - 2).unwrap();
    assert_eq!(buffer.get(0).unwrap(), Scalar::UInt(i64::MAX as u64 - 2));
}

#[test]
fn a_vector_is_not_copied_until_it_is_shared_and_written() {
    let values = vec![1, 2, 3, 4];
    let address = values.as_ptr();
    let mut buffer = Buffer::from_vec(values);
    assert_eq!(buffer.as_mut_slice::<i32>().unwrap().as_ptr(), address);
    let tail = buffer.slice(2..4).unwrap();
    buffer.fill(9).unwrap();
    assert_eq!(tail.as_slice::<i32>().unwrap().as_ptr(), address.wrapping_add(2));
    assert_eq!((tail.to_vec::<i32>().unwrap(), buffer.to_vec::<i32>().unwrap()), (vec![3, 4], vec![9; 4]));
    assert!(tail.is_unique() && !tail.shares_memory(&buffer));
}

#[test]
fn an_owner_lives_as_long_as_any_view_or_handle() {
    let bytes: Arc<[u8]> = Arc::from([1, 2, 3]);
    let mut view = Buffer::from_owner(DType::U8, Arc::clone(&bytes)).unwrap().slice(1..3).unwrap();
    let handle = view.keep_alive();
    view.put(0, 7).unwrap();
    assert_eq!((view.as_bytes(), &*bytes, Arc::strong_count(&bytes)), (&[7, 3][..], &[1, 2, 3][..], 2));
    drop(handle);
    assert_eq!(Arc::strong_count(&bytes), 1);
}

#[test]
fn writable_foreign_memory_is_written_in_place() {
    let mut memory = [0u32; 2];
    // SAFETY: `memory` outlives the buffer and is not touched meanwhile.
    let mut buffer = unsafe { Buffer::from_raw_parts(DType::U32, NonNull::from(&mut memory).cast(), 8, ()) }.unwrap();
    let handle = buffer.keep_alive();
    buffer.put(1, 5).unwrap();
    drop((buffer, handle));
    assert_eq!(memory, [0, 5]);
}

#[test]
fn misreads_are_errors() {
    let bytes = Buffer::from_slice(DType::U8, &[0, 1, 0, 0, 0, 2]).unwrap();
    let odd = bytes.slice(1..5).unwrap();
    assert!(matches!(Buffer::from_owner(DType::I32, odd.clone()), Err(Error::Misaligned { .. })));
    assert_eq!(odd.reinterpret(DType::I32).unwrap().as_slice::<i32>().unwrap(), [1]);
    assert!(bytes.reinterpret(DType::I16).unwrap().shares_memory(&bytes));
    assert!(matches!(bytes.reinterpret(DType::I32), Err(Error::PartialElement { .. })));
    assert!(matches!(bytes.as_slice::<i8>(), Err(Error::WrongType { .. })));
    assert!(matches!(bytes.slice(4..7), Err(Error::BadRange { .. })));
    assert!(matches!(bytes.reinterpret(DType::I4).unwrap().slice(1..3), Err(Error::InsideByte { .. })));
    let bools = bytes.reinterpret(DType::Bool).unwrap();
    assert!(matches!(bools.as_slice::<bool>(), Err(Error::InvalidBool { index: 5, byte: 2 })));
    assert_eq!(bools.to_vec::<bool>().unwrap(), [false, true, false, false, false, true]);
    for dtype in [DType::U8, DType::F64, DType::String] {
        assert!(Buffer::zeros(dtype, if usize::BITS == 64 { usize::MAX / 4 } else { usize::MAX / 2 }).is_err());
    }
}

#[test]
fn big_endian_complex_numbers_swap_each_part() {
    let bytes = [1f32.to_be_bytes(), 2f32.to_be_bytes()].concat();
    let buffer = Buffer::from_bytes(DType::C64, &bytes, ByteOrder::Big).unwrap();
    assert!(matches!(buffer.view().unwrap(), View::C64(values) if values == [Complex32::new(1.0, 2.0)]));
    assert_eq!(buffer.to_bytes(ByteOrder::Big).unwrap(), bytes);
}

#[test]
fn strings_have_the_layout_of_tflite() {
    let mut buffer = Buffer::from_strings(["ab", "", "c"]).unwrap();
    assert_eq!(buffer.as_bytes(), b"\x03\0\0\0\x14\0\0\0\x16\0\0\0\x16\0\0\0\x17\0\0\0abc");
    assert_eq!(buffer.slice(1..3).unwrap(), Buffer::from_strings(["", "c"]).unwrap());
    assert_eq!(Buffer::zeros(DType::String, 2).unwrap(), Buffer::from_strings(["", ""]).unwrap());
    assert_eq!(format!("{buffer:?}"), r#"Buffer(3 x string: ["ab", "", "c"])"#);
    for cut in 0..buffer.as_bytes().len() {
        assert!(Buffer::from_bytes(DType::String, &buffer.as_bytes()[..cut], ByteOrder::Little).is_err());
    }
    buffer.as_bytes_mut().unwrap()[8] = 0xff;
    assert!(matches!(buffer.strings(), Err(Error::BadStrings(_))));
}

#[test]
fn strided_copies_convert_and_check_both_ends() {
    let source = Buffer::from_vec((0..1000).map(|index| f64::from(index % 7)).collect());
    for dtype in [DType::I16, DType::U4] {
        let mut target = Buffer::zeros(dtype, 600).unwrap();
        assert!(matches!(target.copy_strided((0, 2), &source, (0, 4), 300), Err(Error::BadStride { .. })));
        assert!(target.copy_strided((5, -1), &source, (0, 1), 7).is_err());
        target.copy_strided((1, 2), &source, (999, -3), 300).unwrap();
        let expected: Vec<i32> = (0..300).flat_map(|step| [0, (999 - 3 * step) % 7]).collect();
        assert_eq!(target.to_vec::<i32>().unwrap(), expected);
    }
}

#[test]
fn a_mapped_file_is_never_written() {
    let file = tempfile::NamedTempFile::new().unwrap();
    assert!(Buffer::map_file(file.path()).unwrap().reinterpret(DType::F64).unwrap().is_empty());
    std::fs::write(file.path(), [1, 0, 2, 0]).unwrap();
    let mut words = Buffer::map_file(file.path()).unwrap().reinterpret(DType::U16).unwrap();
    words.put(0, 9).unwrap();
    assert_eq!(words.as_slice::<u16>().unwrap(), [9, 2]);
    assert_eq!(std::fs::read(file.path()).unwrap(), [1, 0, 2, 0]);
    assert!(Buffer::map_file("no/such/file").unwrap_err().to_string().contains("no/such/file"));
}

#[test]
fn zeros_are_zero_even_after_memory_is_recycled() {
    Buffer::for_overwrite(DType::U8, 50_000).unwrap().fill(7).unwrap();
    assert!(Buffer::zeros(DType::U8, 50_000).unwrap().as_bytes() == [0; 50_000]);
}

/// Only the pages that are touched take memory.
#[test]
#[cfg(target_pointer_width = "64")]
fn a_buffer_can_exceed_4_gib() {
    let len = (1 << 32) + 9;
    let mut buffer = Buffer::zeros(DType::U8, len).unwrap();
    buffer.put(len - 1, 200).unwrap();
    assert_eq!(buffer.slice(len - 2..len).unwrap().to_vec::<f32>().unwrap(), [0.0, 200.0]);
    assert_eq!(buffer.get_as::<u8>(8).unwrap(), 0);
}
