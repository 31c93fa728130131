//! Large float layers on processors with spare adders, whose sums must be as good as plain ones.
#![cfg(target_arch = "x86_64")]

use fastrand::Rng;
use tensorite_cpu::Isa;
use tensorite_kernels::conv::{Geometry, prepare};

use crate::convolution::{check_on, pointwise, with_residual};
use crate::outliers::{layer, reference, run};
use crate::reference::{Case, Kind, floats, geometry};

const WIDE: usize = 256;

fn levels() -> Vec<Isa> {
    let all = Isa::available().into_iter().filter(|isa| !isa.has_byte_dot());
    all.map(|isa| isa.with_spare_adders(true)).filter(|isa| isa.has_spare_adders()).collect()
}

/// The largest error in each row, as a share of that row's typical result.
fn errors(got: &[f32], expected: &[f32]) -> Vec<f32> {
    let of_row = |(got, expected): (&[f32], &[f32])| {
        let typical = expected.iter().map(|x| x.abs() / WIDE as f32).sum::<f32>();
        got.iter()
            .zip(expected)
            .map(|(a, b)| (a - b).abs() / typical)
            .fold(0.0, |most, x| if x > most || x.is_nan() { x } else { most })
    };
    got.chunks(WIDE).zip(expected.chunks(WIDE)).map(of_row).collect()
}

fn unbiased(rng: &mut Rng, rows: usize) -> Case {
    let mut case = layer(rng, [rows, 1], [1, 1], [WIDE, WIDE]);
    case.float_bias.clear();
    case
}

#[test]
fn every_tile_and_window() {
    let mut rng = Rng::with_seed(1);
    for rows in [1, 2, 5, 13, 46] {
        let g = Geometry::pointwise(rows, 4 * rng.usize(62..70), rng.usize(241..290));
        let case = Case::new(&mut rng, Kind::Float, g);
        let case = with_residual(&mut rng, case);
        let small_caches = levels().into_iter().map(|isa| isa.with_l2_bytes(64 << 10));
        check_on(small_caches.collect(), prepare, &mut rng, [None, Some(&case), None]);
    }
    for _ in 0..3 {
        let g = geometry(&mut rng, [1, 4, 3, 36], WIDE, 1, [3, 3]);
        let case = Case::new(&mut rng, Kind::Float, g);
        check_on(levels(), prepare, &mut rng, [None, Some(&case), None]);
    }
}

#[test]
fn both_ends_of_a_chain() {
    let mut rng = Rng::with_seed(2);
    let head = layer(&mut rng, [4, 3], [1, 1], [WIDE, WIDE + 4]);
    let g = Geometry { in_channels: WIDE + 4, groups: WIDE + 4, size: [3, 3], padding: [1, 1], ..head.geometry };
    let (main, tail) = (Case::new(&mut rng, Kind::Float, g), Case::new(&mut rng, Kind::Float, pointwise(&g, WIDE)));
    let tail = with_residual(&mut rng, tail);
    check_on(levels(), prepare, &mut rng, [Some(&head), Some(&main), Some(&tail)]);
}

#[test]
fn rows_and_channels_of_any_size_keep_their_digits() {
    let mut rng = Rng::with_seed(3);
    let (mut case, mut input) = (unbiased(&mut rng, 6), floats(&mut rng, 6 * WIDE));
    let mut sizes = || (0..WIDE).map(|_| 10f32.powi(rng.i32(-5..5))).collect::<Vec<_>>();
    let (of_inputs, of_outputs) = (sizes(), sizes());
    for (at, weight) in case.floats.iter_mut().enumerate() {
        *weight *= of_outputs[at / WIDE] / of_inputs[at % WIDE];
    }
    for (at, x) in input.iter_mut().enumerate() {
        // Every other row has only positive values, as after a ReLU.
        *x = if at / WIDE % 2 == 1 { *x } else { x.max(0.0) } * of_inputs[at % WIDE] * 1e3f32.powi(at as i32 / 256 - 3);
    }
    let evened =
        |results: Vec<f32>| results.iter().zip(of_outputs.iter().cycle()).map(|(x, size)| x / size).collect::<Vec<_>>();
    let expected = evened(reference(&case, &input, &[]));
    for isa in levels() {
        let [fast, plain] = [true, false].map(|spare| evened(run(isa.with_spare_adders(spare), 1, &case, &input, &[])));
        assert!(
            fast.chunks(WIDE).zip(plain.chunks(WIDE)).all(|(fast, plain)| fast != plain),
            "{isa} took the plain way"
        );
        let errors = errors(&fast, &expected);
        assert!(errors.iter().all(|&error| error < 1e-5), "{isa}: {errors:?}");
    }
}

#[test]
fn a_wild_value_stays_in_its_row_and_out_of_sums_that_give_it_no_weight() {
    let mut rng = Rng::with_seed(4);
    let (mut case, clean) = (unbiased(&mut rng, 7), floats(&mut rng, 7 * WIDE));
    case.floats[9 * WIDE + 4] = 0.0;
    for isa in levels() {
        let undisturbed = run(isa, 1, &case, &clean, &[]);
        for wild in [300.0, 1e5, -1e9, 3e38, f32::INFINITY, f32::NAN] {
            let mut input = clean.clone();
            input[3 * WIDE + 4] = wild;
            let (got, expected) = (run(isa, 1, &case, &input, &[]), reference(&case, &input, &[]));
            for (at, (&got, &expected)) in got.iter().zip(&expected).enumerate() {
                let limit = if at % WIDE == 9 { 1e-3 } else { 1e-6 * wild.abs() };
                let is_right = (got - expected).abs() < limit || got == expected || got.is_nan() && expected.is_nan();
                assert!(if at / WIDE == 3 { is_right } else { got == undisturbed[at] }, "{isa}, {wild}: {got} at {at}");
            }
        }
    }
}

#[test]
fn a_huge_value_that_meets_only_zeros_spoils_nothing() {
    let mut rng = Rng::with_seed(6);
    for huge in [1e6, 1e9, 1e15, 1e30] {
        let (mut masking, mut unused) = (unbiased(&mut rng, 4), unbiased(&mut rng, 4));
        let (mut flags, mut sentinels) = (floats(&mut rng, 4 * WIDE), floats(&mut rng, 4 * WIDE));
        masking.floats[3 * WIDE + 4] = -huge;
        flags.chunks_mut(WIDE).for_each(|row| row[4] = 0.0);
        unused.floats.chunks_mut(WIDE).for_each(|row| row[..8].fill(0.0));
        sentinels.chunks_mut(WIDE).for_each(|row| row[..8].fill(huge));
        for (case, input) in [(masking, flags), (unused, sentinels)] {
            for isa in levels() {
                let errors = errors(&run(isa, 1, &case, &input, &[]), &reference(&case, &input, &[]));
                assert!(errors.iter().all(|&error| error < 1e-5), "{isa}, {huge}: {errors:?}");
            }
        }
    }
}

#[test]
fn zeros_and_weights_that_only_select_stay_exact() {
    let mut rng = Rng::with_seed(5);
    let (mut dense, mut selecting) = (layer(&mut rng, [3, 1], [1, 1], [WIDE, WIDE]), unbiased(&mut rng, 3));
    (dense.float_bias, selecting.floats) = (floats(&mut rng, WIDE), vec![0.0; WIDE * WIDE]);
    dense.floats[..WIDE].fill(0.0);
    selecting.floats.iter_mut().step_by(WIDE + 1).for_each(|weight| *weight = 1.0);
    let mut input = floats(&mut rng, 3 * WIDE);
    input[WIDE..2 * WIDE].fill(0.0);
    for isa in levels() {
        assert_eq!(run(isa, 1, &selecting, &input, &[]), input, "{isa}");
        let results = run(isa, 1, &dense, &input, &[]);
        assert_eq!(results[WIDE..2 * WIDE], dense.float_bias, "{isa}");
        assert_eq!([results[0], results[2 * WIDE]], [dense.float_bias[0]; 2], "{isa}");
    }
}
