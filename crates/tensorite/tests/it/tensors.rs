//! The promises of the tensor API, one by one.

use tensorite::{DType, Quantization, Result, Sliding, Tensor};

fn message<T: std::fmt::Debug>(result: Result<T>) -> String {
    result.unwrap_err().to_string()
}

#[test]
fn integers_stay_exact() -> Result<()> {
    assert_eq!(Tensor::new([1, 17_378_479])?.slice(1, 1)?.item::<i32>()?, 17_378_479);
    assert_eq!(
        Tensor::fill(&[2000, 2000], 0xff_ffff, DType::I32)?.sum(.., false)?.item::<i64>()?,
        4_000_000 * 0xff_ffff
    );
    let large = Tensor::new([i64::MAX - 1])?;
    assert_eq!(large.add(1)?.item::<i64>()?, i64::MAX);
    assert_eq!(large.clip_by_value(0, i64::MAX - 2)?.item::<i64>()?, i64::MAX - 2);
    assert!(large.less(i64::MAX)?.item::<bool>()?);
    assert!(Tensor::new([16_777_217])?.greater(16_777_216.0)?.item::<bool>()?);
    assert_eq!(Tensor::range(i64::MAX - 3, i64::MAX, 2, DType::I64)?.to_vec::<i64>()?, [i64::MAX - 3, i64::MAX - 1]);
    Ok(())
}

#[test]
fn a_number_takes_the_tensors_type_or_is_refused() -> Result<()> {
    let bytes = Tensor::new([1u8, 200])?;
    assert_eq!(bytes.add(100)?, Tensor::new([101u8, 44])?);
    assert_eq!(Tensor::ones(&[1], DType::F16)?.mul(2.5)?.dtype(), DType::F16);
    assert_eq!(Tensor::new([0.1])?.add(0.2)?.item::<f64>()?, 0.1 + 0.2);
    assert!(message(bytes.add(300)).contains("300 does not fit in uint8"));
    assert_eq!(bytes.greater(-1)?, bytes.less(300)?);
    assert_eq!(bytes.clip_by_value(-5, 300)?, bytes);
    assert!(message(bytes.floor_div(0)).contains("zero"));
    Ok(())
}

#[test]
fn operators_are_the_methods() -> Result<()> {
    let x = Tensor::new([1, -4])?;
    assert_eq!((((&x + &x)? * 3)? - x.clone())?, Tensor::new([5, -20])?);
    assert_eq!(((10 - &x)?, (-&x)?, (&x % 3)?), (Tensor::new([9, 14])?, Tensor::new([-1, 4])?, Tensor::new([1, 2])?));
    assert_eq!(((1 / &x)?, (&x / 2)?), (Tensor::new([1f32, -0.25])?, Tensor::new([0.5f32, -2.0])?));
    assert_eq!((0.5 * &x)?, x.mul(0.5)?);
    assert_eq!((!x.less(0)?)?, Tensor::new([true, false])?);
    Ok(())
}

#[test]
fn reshapes_and_contiguous_slices_share_storage() -> Result<()> {
    let x = Tensor::range(0, 24, 1, DType::F32)?.reshape([2, 3, 4])?;
    let shares = |y: &Tensor| y.buffer().unwrap().shares_memory(x.buffer().unwrap());
    for view in [x.flatten()?, x.expand_dims(0)?, x.slice([1, 1], [1, 2])?, x.unstack(0)?.remove(1), x.to_float()?] {
        assert!(shares(&view));
    }
    assert!(!shares(&x.slice([0, 1], [2, 1])?));
    let mut part = x.slice(1, 1)?;
    part.as_mut_slice::<f32>()?.fill(-1.0);
    assert_eq!(x.min(.., false)?.item::<f32>()?, 0.0);
    Ok(())
}

#[test]
fn disposing_leaves_the_description_and_the_clones() -> Result<()> {
    let mut x = Tensor::new([[1u8, 2]])?;
    let clone = x.clone();
    x.dispose();
    x.dispose();
    assert_eq!((x.is_disposed(), x.shape(), x.dtype()), (true, &[1, 2][..], DType::U8));
    assert_eq!(message(x.to_vec::<u8>()), "Tensor is disposed.");
    assert_eq!(format!("{x:?}"), "Tensor(<disposed>, shape=[1, 2], dtype=uint8)");
    assert!(clone.buffer()?.is_unique());
    assert_eq!(clone.to_vec::<u8>()?, [1, 2]);
    Ok(())
}

#[test]
fn shape_errors_show_both_shapes() -> Result<()> {
    let (a, b) = (Tensor::zeros(&[2, 3], DType::F32)?, Tensor::zeros(&[4, 5], DType::F32)?);
    let failures = [
        a.add(&b),
        a.mat_mul(&b),
        a.dot(&b),
        a.concat(&[&b], 0),
        a.stack(&[&b], 0),
        a.reshape_as(&b),
        a.broadcast_to(&[4, 5]),
    ];
    for text in failures.map(message) {
        assert!(text.contains("[2, 3]") && text.contains("[4, 5]"), "{text}");
    }
    let (image, filter) = (Tensor::zeros(&[1, 4, 4, 3], DType::F32)?, Tensor::zeros(&[1, 1, 2, 8], DType::F32)?);
    assert!(message(image.conv2d(&filter, Sliding::same())).contains("[1, 4, 4, 3]"));
    Ok(())
}

#[test]
fn quantization_follows_moved_elements_only() -> Result<()> {
    let x = Tensor::new([[1f32, -2.0]])?.quantize(DType::I8, &Quantization::per_tensor(0.5, 3))?;
    assert_eq!(
        x.transpose(..)?.concat(&[&x.reshape([2, 1])?], 0)?.dequantize()?.to_vec::<f32>()?,
        [1.0, -2.0, 1.0, -2.0]
    );
    assert!(x.add(1)?.quantization().is_none());
    let per_column = Quantization::per_axis(vec![1.0, 2.0], vec![0, 0], 1)?;
    assert!(x.with_quantization(Some(per_column.clone()))?.transpose(..)?.quantization().is_none());
    assert!(x.flatten()?.with_quantization(Some(per_column)).is_err());
    Ok(())
}

#[test]
fn random_tensors_repeat_by_seed_and_keep_their_range() -> Result<()> {
    for dtype in [DType::I8, DType::I64, DType::BF16, DType::F16, DType::F32, DType::F64] {
        let draw = |seed| Tensor::random_uniform(&[4000], -2.0, 3.0, dtype, seed);
        let x = draw(7)?;
        assert!(x == draw(7)? && x != draw(8)?);
        let (least, most) = (x.min(.., false)?.item::<f64>()?, x.max(.., false)?.item::<f64>()?);
        assert!((-2.0..-1.9).contains(&least) && (2.0..3.0).contains(&most), "{dtype}: {least} to {most}");
    }
    let x = Tensor::random_normal(&[10_000], 1.0, 2.0, DType::F64, 0)?;
    assert!((x.squared_difference(1)?.mean(.., false)?.item::<f64>()? - 4.0).abs() < 0.2);
    assert!(Tensor::random_uniform(&[1], 0.0, 300.0, DType::U8, 0).is_err());
    Ok(())
}

#[test]
fn constructors_refuse_what_cannot_exist() -> Result<()> {
    assert_eq!(Tensor::new(Vec::<[f32; 3]>::new())?.shape(), [0, 3]);
    assert_eq!(Tensor::range(3, 0, 1, DType::I32)?.shape(), [0]);
    assert!(message(Tensor::from_vec(vec![1, 2, 3], &[2, 2])).contains("needs 4 elements"));
    assert!(Tensor::range(0, 3, 0, DType::I32).is_err());
    assert!(Tensor::range(0, 300, 1, DType::U8).is_err());
    assert!(Tensor::range(0.0, 1e300, 1e-9, DType::F32).is_err());
    assert!(Tensor::ones(&[usize::MAX, 2], DType::F32).is_err());
    assert!(Tensor::eye(1 << 30, 1 << 30, DType::F32).is_err());
    Ok(())
}

#[test]
fn printing_escapes_text_and_takes_a_precision() -> Result<()> {
    assert_eq!(Tensor::from_strings(["a\u{1b}[0m", "it's"], &[2])?.to_string(), r"['a\u{1b}[0m' 'it\'s']");
    assert_eq!(format!("{:.2}", Tensor::new([1.23456, 10.5])?), "[ 1.23 10.5 ]");
    assert_eq!(format!("{:?}", Tensor::new([[1], [2]])?), "Tensor([[1],\n        [2]], shape=[2, 1], dtype=int32)");
    Ok(())
}

#[cfg(feature = "ndarray")]
#[test]
fn arrays_convert_in_any_layout() -> Result<()> {
    let array = ndarray::array![[1, 2], [3, 4], [5, 6]];
    assert_eq!(Tensor::from_ndarray(array.clone().slice_move(ndarray::s![1..2, ..]))?, Tensor::new([[3, 4]])?);
    assert_eq!(Tensor::from_ndarray(array.slice(ndarray::s![..;-2, 1]))?, Tensor::new([6, 2])?);
    let address = array.as_ptr();
    assert_eq!(Tensor::from_ndarray(array)?.as_ndarray::<i32>()?.as_ptr(), address);
    Ok(())
}

#[test]
fn the_manual_shows_the_real_promotion_table() -> Result<()> {
    let dtype = |cell: &str| DType::ALL.into_iter().find(|dtype| cell.eq_ignore_ascii_case(&format!("{dtype:?}")));
    let cells = |line: &str| line.split(['|', '*', ' ']).filter_map(dtype).collect::<Vec<_>>();
    let mut rows = include_str!("../../../../docs/tensors.md").lines().map(cells).filter(|row| row.len() >= 14);
    let (columns, mut checked) = (rows.next().unwrap(), 0);
    for row in rows {
        for (&column, &shown) in columns.iter().zip(&row[1..]) {
            assert_eq!(tensorite::promote(row[0], column)?, shown, "{} with {column}", row[0]);
            checked += 1;
        }
    }
    assert_eq!(checked, 14 * 14);
    Ok(())
}
