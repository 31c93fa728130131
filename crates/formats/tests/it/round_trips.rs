use tensorite_buffer::{Buffer, CastMode, DType};
use tensorite_formats::{Entry, Format, ReadOptions};

use crate::{assert_fails, entry, load, read, write};

#[test]
fn each_format_returns_what_it_holds_and_refuses_the_rest() {
    let folder = tempfile::tempdir().unwrap();
    for (extension, types) in
        [("npy", 15), ("npz", 15), ("safetensors", 16), ("bin", 13), ("json", 8), ("raw", 20), ("csv", 18)]
    {
        let (path, mut held) = (folder.path().join(format!("t.{extension}")), 0);
        for (dtype, shape) in
            DType::ALL.into_iter().flat_map(|dtype| [vec![], vec![0, 3], vec![3, 5]].map(|shape| (dtype, shape)))
        {
            let values: Vec<f32> = (0..shape.iter().product()).map(|index: usize| (index as f32 - 4.0) / 3.0).collect();
            let data = match dtype {
                DType::String => Buffer::from_strings(values.iter().map(f32::to_string)).unwrap(),
                _ => Buffer::from_slice(dtype, &values).unwrap(),
            };
            let contents = vec![Entry::new("x", shape.clone(), data.clone()).unwrap()].into();
            if let Err(error) = tensorite_formats::write(&path, None, &contents, &|_| {}) {
                assert!(error.to_string().contains(&format!("cannot hold {dtype}; ")), "{error}");
                continue;
            }
            let mut options = ReadOptions::default();
            if matches!(Format::of_path(&path), Some(Format::Raw | Format::Csv)) {
                (options.dtype, options.shape) = (Some(dtype), Some(shape.clone()));
            }
            let (_, read_shape, read_data) = load(&path, &options).unwrap().remove(0);
            // TF.js computes its small stored types in 32 bits.
            let widened = extension == "json" && dtype.tfjs_name().is_none();
            let expected = if widened { data.cast(read_data.dtype(), CastMode::Checked).unwrap() } else { data };
            assert_eq!((read_shape, read_data), (shape, expected), "{extension}");
            held += 1;
        }
        assert_eq!(held, 3 * types, "{extension}");
    }
}

#[test]
fn archive_names_stay_inside_the_folder_and_distinct() {
    let names = ["conv/kernel:0", "../../x", "/etc/x", "C:\\x", "", "conv/kernel:0", "a\n"];
    let bytes = write("npz", names.iter().map(|name| entry(name, &[], &[1u8])).collect()).unwrap();
    let stored: Vec<_> = read("npz", &bytes).unwrap().into_iter().map(|tensor| tensor.0).collect();
    assert_eq!(stored, ["conv/kernel:0", "_/_/x", "_/etc/x", "C:_x", "arr_4", "conv/kernel:0_5", "a_"]);
}

#[test]
fn a_failure_midway_names_the_element_and_leaves_the_old_file() {
    let (folder, mut values) = (tempfile::tempdir().unwrap(), vec![1i16; (1 << 20) + 9]);
    values[(1 << 20) + 5] = 300;
    let (source, target) = (folder.path().join("a.safetensors"), folder.path().join("b.npy"));
    tensorite_formats::write(&source, None, &vec![entry("w", &[values.len()], &values)].into(), &|_| {}).unwrap();
    std::fs::write(&target, "old").unwrap();
    let stored = tensorite_formats::read(&source, &ReadOptions::default()).unwrap().entries.remove(0);
    let outcome =
        tensorite_formats::write(&target, None, &vec![stored.cast(DType::I8, CastMode::Checked)].into(), &|_| {});
    assert_fails(outcome, "tensor \"w\": element 1048581 is 300, which int8 cannot hold");
    assert_eq!(std::fs::read(&target).unwrap(), b"old");
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);
}
