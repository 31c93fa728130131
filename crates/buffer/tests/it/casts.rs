use tensorite_buffer::{Buffer, ByteOrder, CastMode, DType, Error, bf16, cast_bytes, f16};
use tensorite_cpu::{Isa, Pool};

use crate::guarded::Guarded;
use crate::reference::{self, Number, codes, numeric_types, pack};

const MODES: [CastMode; 4] = [CastMode::Default, CastMode::Saturate, CastMode::Wrap, CastMode::Checked];

/// Casts between odd addresses, and checks that the bytes around the target are left alone.
fn run(isa: Isa, from: DType, source: &[u8], to: DType, count: usize, mode: CastMode) -> Result<Vec<u8>, Error> {
    let (source, len) = ([&[0], source].concat(), to.byte_len(count).unwrap());
    let mut target = vec![0xaa; len + 2];
    cast_bytes(isa, Pool::serial(), from, &source[1..], to, &mut target[1..], count, mode)?;
    assert_eq!((target[0], target[len + 1]), (0xaa, 0xaa));
    Ok(target[1..=len].to_vec())
}

fn compare(from: DType, inputs: &[u128], to: DType, mode: CastMode) {
    let expected = |&code: &u128| reference::cast(reference::value(from, code), to, mode);
    let (good, bad): (Vec<_>, Vec<_>) = inputs.iter().map(|code| (*code, expected(code))).partition(|x| x.1.is_some());
    let source = pack(from, &good.iter().map(|pair| pair.0).collect::<Vec<_>>());
    let portable = run(Isa::PORTABLE, from, &source, to, good.len(), mode);
    let portable = portable.unwrap_or_else(|error| panic!("{from} to {to}: {error}"));
    for ((input, expected), actual) in good.iter().zip(codes(to, &portable, good.len())) {
        let right = reference::same(to, actual, expected.unwrap());
        assert!(right, "{from} {input:#x} to {to}, {mode}: {actual:#x}, not {expected:#x?}");
    }
    for isa in Isa::available() {
        if isa != Isa::PORTABLE {
            assert!(run(isa, from, &source, to, good.len(), mode).unwrap() == portable, "{from} to {to} on {isa}");
        }
        for (index, &(code, _)) in bad.iter().step_by(bad.len() / 300 + 1).enumerate() {
            let mut few = vec![0; index % 19 + 2];
            few[index % 19..].fill(code);
            let error = run(isa, from, &pack(from, &few), to, few.len(), mode);
            assert!(
                matches!(error, Err(Error::OutOfRange { index: at, .. }) if at == index % 19),
                "{from} {code:#x} to {to}"
            );
        }
    }
}

fn compare_all_targets(from: DType, inputs: &[u128]) {
    for to in numeric_types() {
        // For other targets, the two modes left out take the very same steps as the default.
        let modes = MODES.iter().filter(|mode| {
            to.is_integer() || inputs.len() < 9999 || *mode == &CastMode::Checked || *mode == &CastMode::Default
        });
        modes.for_each(|&mode| compare(from, inputs, to, mode));
    }
}

fn exhaust(from: DType) {
    compare_all_targets(from, &(0..1 << from.bits()).collect::<Vec<_>>());
}

#[test]
fn every_value_of_8_bits_or_fewer() {
    numeric_types().filter(|dtype| dtype.bits() <= 8).for_each(exhaust);
}

#[test]
fn every_16_bit_integer() {
    [DType::I16, DType::U16].into_iter().for_each(exhaust);
}

#[test]
fn every_16_bit_float() {
    [DType::F16, DType::BF16].into_iter().for_each(exhaust);
}

/// Values at and beside every limit and some ties of each target, and random bits.
fn hard_cases(from: DType, random: &mut fastrand::Rng) -> Vec<u128> {
    let mut centres = vec![0.0, 0.5, 1.0, f64::INFINITY, f64::NAN, f64::from(f32::MAX) + 2f64.powi(103)];
    for (low, high) in numeric_types().filter_map(DType::integer_range) {
        centres.extend([low - 1, low, high, high + 1].map(|limit| limit as f64));
    }
    for narrow in [DType::F16, DType::BF16, DType::F8E4M3, DType::F8E5M2] {
        let ladder = reference::ladder(narrow);
        let steps = [0, 1, 2, ladder.len() - 2].into_iter().chain((0..20).map(|_| random.usize(..ladder.len() - 1)));
        centres.extend(steps.map(|step| (ladder[step] + ladder[step + 1]) / 2.0));
    }
    // Ties of bfloat16 and of f32 among the large integers.
    centres.extend((24..64).flat_map(|power| [8, 24].map(|gap| 2f64.powi(power) + 2f64.powi(power - gap))));
    let mask = u128::MAX >> (128 - from.bits());
    let signed = centres.iter().flat_map(|&centre| [centre, -centre]);
    let exact = signed.map(|centre| reference::cast(Number::Real(centre, 0.0), from, CastMode::Default).unwrap());
    let mut cases: Vec<_> = exact.flat_map(|code| [code.wrapping_sub(1) & mask, code, (code + 1) & mask]).collect();
    cases.extend((0..200).map(|_| (random.u128(..) & mask) >> (random.u32(..2) * random.u32(..from.bits() as u32))));
    cases
}

#[test]
fn wide_sources_at_limits_and_ties() {
    let mut random = fastrand::Rng::with_seed(1);
    for from in numeric_types().filter(|dtype| dtype.bits() >= 32) {
        compare_all_targets(from, &hard_cases(from, &mut random));
    }
}

/// Some loops treat a block of ordinary numbers differently from one that holds even one hard case.
#[test]
fn hard_cases_alone_among_small_numbers() {
    use DType::*;
    let mut random = fastrand::Rng::with_seed(3);
    for from in [F32, F64, I64] {
        let code = |x: f64| reference::cast(Number::Real(x, 0.0), from, CastMode::Default).unwrap();
        let mut inputs: Vec<_> = (0..33).map(|_| code(random.f64() * 600.0 - 300.0)).collect();
        let edges = [24, 25, 51, 52].into_iter().flat_map(|power| [-1.0, 0.0, 1.0].map(|step| 2f64.powi(power) + step));
        for hard in hard_cases(from, &mut random).into_iter().chain(edges.flat_map(|x| [x, -x]).map(code)) {
            let at = random.usize(..32);
            let small = std::mem::replace(&mut inputs[at], hard);
            for to in [I8, U8, I16, U16, I32, I64, BF16, F32, F64] {
                compare(from, &inputs, to, CastMode::Default);
            }
            inputs[at] = small;
        }
    }
}

#[test]
fn a_target_too_large_for_the_caches() {
    let count = (16 << 20) + 77;
    let source = Buffer::from_vec((0..count).map(|index| (index % 251) as u8).collect());
    let mut target = Buffer::zeros(DType::F64, count).unwrap();
    let (isa, bytes) = (Isa::current(), target.as_bytes_mut().unwrap());
    cast_bytes(isa, Pool::serial(), DType::U8, source.as_bytes(), DType::F64, bytes, count, CastMode::Checked).unwrap();
    assert!(target.as_slice::<f64>().unwrap().iter().enumerate().all(|(index, &x)| x == (index % 251) as f64));
}

#[test]
fn the_length_never_changes_a_bit() {
    let mut random = fastrand::Rng::with_seed(2);
    let source: Vec<u8> = (0..300 * 16).map(|_| random.u8(..)).collect();
    for (from, to) in numeric_types().flat_map(|from| numeric_types().map(move |to| (from, to))) {
        let whole = codes(to, &run(Isa::PORTABLE, from, &source, to, 300, CastMode::Default).unwrap(), 300);
        for isa in Isa::available() {
            for count in [0, 1, 3, random.usize(4..70), 257] {
                let part = run(isa, from, &source, to, count, CastMode::Default).unwrap();
                assert!(part == pack(to, &whole[..count]), "{count} of {from} to {to} on {isa}");
            }
        }
    }
}

#[test]
fn threads_agree_and_report_the_first_failure() {
    let mut values: Vec<i16> = (0..300_001).map(|index| (index % 15 - 7) as i16).collect();
    let cast = |values: &[i16], threads| {
        let (source, mut target) = (Buffer::from_vec(values.to_vec()), vec![0; 150_001]);
        let (pool, mode) = (Pool::with_exactly(threads), CastMode::Checked);
        cast_bytes(Isa::current(), &pool, DType::I16, source.as_bytes(), DType::I4, &mut target, 300_001, mode)
            .map(|()| target)
    };
    assert!(cast(&values, 3).unwrap() == cast(&values, 1).unwrap());
    (values[100_003], values[290_000]) = (8, -9);
    assert_eq!(cast(&values, 3).unwrap_err().to_string(), "element 100003 is 8, which int4 cannot hold");
}

#[test]
fn wrap_is_to_int_of_tfjs_and_default_is_the_cast_of_java() {
    let values = Buffer::from_vec(vec![f32::NAN, f32::INFINITY, 3e9, -3e9, 2147483648.0, -0.9, 2.5]);
    let ints = |mode| values.cast(DType::I32, mode).unwrap().to_vec::<i32>().unwrap();
    assert_eq!(ints(CastMode::Wrap), [0, 0, -1294967296, 1294967296, i32::MIN, 0, 2]);
    assert_eq!(ints(CastMode::Default), [0, i32::MAX, i32::MAX, i32::MIN, i32::MAX, 0, 2]);
}

#[test]
fn narrow_floats_round_once() {
    let just_over_a_tie = Buffer::from_vec(vec![1.0 + 2f64.powi(-11) + 2f64.powi(-40)]);
    assert_eq!(just_over_a_tie.to_vec::<f16>().unwrap(), [f16::from_bits(0x3c01)]);
    let large = Buffer::from_vec(vec![(1i64 << 60) + (1 << 52) + 1]);
    assert_eq!(large.to_vec::<bf16>().unwrap()[0].to_f64(), 2f64.powi(60) + 2f64.powi(53));
}

#[test]
fn packed_types_start_in_the_low_bits() {
    let read = |dtype| Buffer::from_bytes(dtype, &[0xe4, 0x1f], ByteOrder::Little).unwrap().to_vec::<i8>().unwrap();
    assert_eq!(read(DType::I4), [4, -2, -1, 1]);
    assert_eq!(read(DType::U4), [4, 14, 15, 1]);
    assert_eq!(read(DType::I2), [0, 1, -2, -1, -1, -1, 1, 0]);
}

#[test]
fn strings_and_short_slices_are_refused() {
    let words = Buffer::from_strings(["1"]).unwrap();
    assert!(matches!(words.cast(DType::I32, CastMode::Default), Err(Error::CannotCast { .. })));
    assert!(matches!(Buffer::from_vec(vec![1]).cast(DType::String, CastMode::Default), Err(Error::CannotCast { .. })));
    assert!(matches!(
        run(Isa::PORTABLE, DType::F32, &[0; 7], DType::U8, 2, CastMode::Wrap),
        Err(Error::ByteCount { .. })
    ));
    let mut short = Buffer::zeros(DType::U8, 1).unwrap();
    assert!(Buffer::from_vec(vec![1, 2]).cast_into(&mut short, CastMode::Wrap).is_err());
}

#[test]
fn no_cast_passes_the_end_of_its_slices() {
    const ROOM: usize = 16 * 70;
    let (source, mut target) = (Guarded::copy_of(&[0; ROOM]), Guarded::dirty(ROOM));
    for (from, to) in numeric_types().flat_map(|from| numeric_types().map(move |to| (from, to))) {
        for (isa, mode) in Isa::available().into_iter().flat_map(|isa| MODES.map(|mode| (isa, mode))) {
            for count in [1, 3, 7, 9, 15, 17, 31, 33, 63, 65] {
                let [read, written] = [from, to].map(|dtype| ROOM - dtype.byte_len(count).unwrap());
                target[written..].fill(0xff);
                cast_bytes(isa, Pool::serial(), from, &source[read..], to, &mut target[written..], count, mode)
                    .unwrap();
                assert!(codes(to, &target[written..], count).iter().all(|&code| code == 0), "{from} to {to} on {isa}");
            }
        }
    }
}
