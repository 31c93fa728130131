use tensorite_buffer::{Buffer, CastMode, DType, Quantization, dequantize_bytes, quantize_bytes};
use tensorite_cpu::{Isa, Pool};

use crate::guarded::Guarded;
use crate::reference::{self, Number, codes, numeric_types};

fn compare(dtype: DType, shape: &[usize], axis: Option<usize>, pool: &Pool, random: &mut fastrand::Rng) {
    let ((low, high), count) = (dtype.integer_range().unwrap(), shape.iter().product());
    let channels = axis.map_or(1, |axis| shape[axis]);
    let scales: Vec<f32> = (0..channels).map(|_| if random.bool() { 0.25 } else { random.f32() + 0.01 }).collect();
    let zeros: Vec<i32> = (0..channels).map(|_| random.i128(low.max(-999)..=high.min(999)) as i32).collect();
    let quantization = match axis {
        Some(axis) => Quantization::per_axis(scales.clone(), zeros.clone(), axis).unwrap(),
        None => Quantization::per_tensor(scales[0], zeros[0]),
    };
    let run: usize = shape[axis.map_or(0, |axis| axis + 1)..].iter().product();
    let mut real = || match random.u8(..8) {
        0 => f32::from_bits(random.u32(..)),
        1 => [f32::NAN, f32::INFINITY, f32::NEG_INFINITY][random.usize(..3)],
        _ => random.i32(-400..400) as f32 / 8.0,
    };
    let reals: Vec<f32> = (0..count).map(|_| real()).collect();
    let source = Guarded::copy_of(bytemuck::cast_slice(&reals));
    for isa in Isa::available() {
        let (mut levels, mut back) = (Guarded::dirty(dtype.byte_len(count).unwrap()), Guarded::dirty(count * 4));
        quantize_bytes(isa, pool, shape, &quantization, &source, dtype, &mut levels).unwrap();
        dequantize_bytes(isa, pool, shape, &quantization, dtype, &levels, &mut back).unwrap();
        for (index, (level, back)) in codes(dtype, &levels, count).into_iter().zip(back.as_chunks().0).enumerate() {
            let (scale, zero) = (scales[index / run % channels], i128::from(zeros[index / run % channels]));
            let steps = (reals[index] * (1.0 / scale)).round_ties_even() as i128;
            let expected = steps.saturating_add(zero).clamp(low, high);
            let code = reference::cast(Number::Whole(expected), dtype, CastMode::Checked);
            assert_eq!(Some(level), code, "{} to {dtype} on {isa}, axis {axis:?}", reals[index]);
            assert_eq!(f32::from_le_bytes(*back), (expected - zero) as f32 * scale);
        }
    }
}

#[test]
fn every_integer_type_and_axis_matches_the_formula() {
    let mut random = fastrand::Rng::with_seed(3);
    for dtype in numeric_types().filter(|dtype| dtype.is_integer()) {
        for axis in [None, Some(0), Some(1), Some(2)] {
            compare(dtype, &[3, 11, 37], axis, Pool::serial(), &mut random);
        }
    }
}

#[test]
fn threads_keep_track_of_the_channel() {
    compare(DType::I4, &[131, 77, 13], Some(1), &Pool::with_exactly(3), &mut fastrand::Rng::with_seed(4));
}

#[test]
fn parameters_must_fit() {
    assert!(Quantization::per_axis(vec![1.0], vec![], 0).is_err());
    let (reals, three) =
        (Buffer::from_vec(vec![0f32; 6]), Quantization::per_axis(vec![1.0; 3], vec![0; 3], 0).unwrap());
    let error = reals.quantize(DType::I8, &[2, 3], &three).unwrap_err();
    assert_eq!(error.to_string(), "bad quantization: 3 scales do not fit axis 0 of shape [2, 3]");
    assert!(reals.quantize(DType::I8, &[3, 3], &three).is_err());
    assert!(reals.quantize(DType::F16, &[3, 2], &three).is_err());
    assert!(reals.dequantize(&[3, 2], &three).is_err());
    assert!(Buffer::zeros(DType::I8, 0).unwrap().dequantize(&[3, 0], &three).unwrap().is_empty());
}
