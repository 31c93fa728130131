//! Huge, infinite and NaN inputs must reach only the outputs whose windows hold them.

use bytemuck::{cast_slice, pod_collect_to_vec};
use fastrand::Rng;
use tensorite_cpu::{Isa, Pool};
use tensorite_kernels::conv::{Activation, Geometry, prepare_fastest};

use crate::guarded::Guarded;
use crate::reference::{Case, Kind, floats, taps};

const OUTLIERS: [f32; 8] = [1e8, -9999.0, 65535.0, -3.4e38, f32::INFINITY, f32::NAN, 300.0, -2000.0];
const UNCLAMPED: [f32; 2] = [f32::NEG_INFINITY, f32::INFINITY];

/// A padded layer that keeps the size of its image, and about the size of its values.
pub fn layer(rng: &mut Rng, image: [usize; 2], size: [usize; 2], [ins, outs]: [usize; 2]) -> Case {
    let padding = size.map(|size| size / 2);
    let g = Geometry { input: image, output: image, size, padding, ..Geometry::pointwise(1, ins, outs) };
    let mut case = Case::new(rng, Kind::Float, g);
    let scale = (6.0 / (size[0] * size[1] * ins) as f32).sqrt();
    case.floats.iter_mut().chain(&mut case.float_bias).for_each(|weight| *weight *= scale);
    case.activation = Activation::clamp(UNCLAMPED);
    case
}

pub fn run(isa: Isa, threads: usize, case: &Case, input: &[f32], residual: &[f32]) -> Vec<f32> {
    let kernel = prepare_fastest(isa, &case.layer()).unwrap();
    let [input, residual] = [input, residual].map(|values| Guarded::copy_of(cast_slice(values)));
    let [mut output, mut scratch] =
        [4 * case.pixels() * case.geometry.out_channels, kernel.scratch_bytes(threads)].map(Guarded::dirty);
    kernel.run(&Pool::with_exactly(threads), &input, &residual, &mut output, &mut scratch);
    pod_collect_to_vec(&output)
}

pub fn reference(case: &Case, input: &[f32], residual: &[f32]) -> Vec<f32> {
    pod_collect_to_vec(&case.expected(cast_slice(input), residual))
}

/// The output pixels whose windows hold a marked one.
fn reached(g: &Geometry, marked: &[bool]) -> Vec<bool> {
    let holds = |pixel| taps(g, pixel).into_iter().flatten().any(|at| marked[at / g.in_channels]);
    (0..g.output[0] * g.output[1]).map(holds).collect()
}

/// Asserts that unmarked pixels are within 1e-3 of a typical one of them.
fn assert_undisturbed(got: &[f32], expected: &[f32], marked: &[bool], what: &dyn std::fmt::Debug) {
    let outside: Vec<_> = (0..got.len()).filter(|at| !marked[at / (got.len() / marked.len())]).collect();
    let typical = outside.iter().map(|&at| expected[at].abs()).sum::<f32>() / outside.len() as f32;
    for at in outside {
        assert!((got[at] - expected[at]).abs() <= 1e-3 * typical, "{} for {} at {at}: {what:?}", got[at], expected[at]);
    }
}

/// Sets one channel, or all, of the marked pixels.
fn spoil(input: &mut [f32], marked: &[bool], channel: Option<usize>, outlier: f32) {
    let pixels = input.chunks_mut(input.len() / marked.len()).zip(marked).filter(|(_, marked)| **marked);
    for (pixel, _) in pixels {
        match channel {
            Some(channel) => pixel[channel] = outlier,
            None => pixel.fill(outlier),
        }
    }
}

#[test]
fn outliers_stay_within_their_windows() {
    let mut rng = Rng::with_seed(1);
    // The second takes four points along each axis, and the others six.
    let forms = [
        ([13, 14], [3, 3], 19),
        ([6, 5], [3, 3], 40),
        ([5, 19], [1, 3], 24),
        ([19, 5], [3, 1], 24),
        ([16, 9], [3, 5], 12),
    ];
    for (index, (image, size, channels)) in forms.repeat(OUTLIERS.len()).into_iter().enumerate() {
        let outlier = OUTLIERS[index / forms.len()];
        let mut case = layer(&mut rng, image, size, [channels, channels + 5]);
        case.activation.residual_channels = rng.usize(0..=channels);
        let pixels = case.pixels();
        // One pixel, scattered ones, or a region with no data.
        let (one, kind) = (rng.usize(0..pixels), index % 3);
        let mark = |at: usize| [at == one, at % 23 == one % 23, at / image[1] + at % image[1] < 5][kind];
        let marked: Vec<_> = (0..pixels).map(mark).collect();
        let mut input = floats(&mut rng, pixels * channels);
        spoil(&mut input, &marked, rng.bool().then(|| rng.usize(0..channels)), outlier);
        let residual = floats(&mut rng, pixels * case.activation.residual_channels);
        let (expected, reached) = (reference(&case, &input, &residual), reached(&case.geometry, &marked));
        for isa in Isa::available() {
            let (got, what) = (run(isa, 1, &case, &input, &residual), (isa, outlier, kind, case.geometry));
            assert_undisturbed(&got, &expected, &reached, &what);
            let shared = run(isa, 3, &case, &input, &residual);
            assert!(cast_slice::<f32, u32>(&got) == cast_slice(&shared), "threads changed the result: {what:?}");
            // Whether sums near the largest float overflow depends on their order.
            for (got, expected) in got.iter().zip(&expected).filter(|_| outlier != -3.4e38) {
                let near = expected.is_finite() && (got - expected).abs() <= 2e-5 * outlier.abs().max(1.0);
                assert!(near || got == expected || got.is_nan() && expected.is_nan(), "{got} for {expected}: {what:?}");
            }
        }
    }
}

#[test]
fn outliers_stay_within_their_windows_through_eight_layers() {
    let mut rng = Rng::with_seed(2);
    for (image, size) in [([14, 15], [3, 3]), ([2, 42], [1, 3]), ([42, 2], [3, 1])] {
        let mut layers: Vec<_> = (0..8).map(|_| layer(&mut rng, image, size, [24, 24])).collect();
        layers.iter_mut().for_each(|case| case.activation.clamp[0] = 0.0);
        let clean = floats(&mut rng, image[0] * image[1] * 24);
        let expected = layers.iter().fold(clean.clone(), |x, case| reference(case, &x, &[]));
        for (outlier, isa) in OUTLIERS.into_iter().zip(Isa::available().into_iter().rev().cycle()) {
            let one = rng.usize(0..3) * image[1] + rng.usize(0..2);
            let (mut input, marked) = (clean.clone(), (0..image[0] * image[1]).map(|at| at == one).collect::<Vec<_>>());
            spoil(&mut input, &marked, None, outlier);
            let got = layers.iter().fold(input, |x, case| run(isa, 1, case, &x, &[]));
            let reached = layers.iter().fold(marked, |marked, case| reached(&case.geometry, &marked));
            assert!(reached.contains(&false));
            assert_undisturbed(&got, &expected, &reached, &(isa, outlier, size));
        }
    }
}

#[test]
fn a_large_channel_with_small_weights_hides_no_outlier() {
    let mut rng = Rng::with_seed(3);
    let mut case = layer(&mut rng, [12, 12], [3, 3], [16, 16]);
    let (mut input, marked) = (floats(&mut rng, 144 * 16), (0..144).map(|at| at == 65).collect::<Vec<_>>());
    case.floats.iter_mut().step_by(16).for_each(|weight| *weight *= 1e-7);
    input.iter_mut().step_by(16).for_each(|x| *x *= 1e7);
    spoil(&mut input, &marked, Some(5), 1e7);
    let (expected, reached) = (reference(&case, &input, &[]), reached(&case.geometry, &marked));
    for isa in Isa::available() {
        assert_undisturbed(&run(isa, 1, &case, &input, &[]), &expected, &reached, &isa);
    }
}

#[test]
fn taps_that_are_zero_pass_on_nothing_of_an_outlier() {
    let mut rng = Rng::with_seed(4);
    let mut case = layer(&mut rng, [12, 12], [3, 3], [16, 16]);
    // A causal window sees only the pixels before its centre.
    case.floats.chunks_mut(9 * 16).for_each(|window| window[4 * 16..].fill(0.0));
    let (mut input, marked) = (floats(&mut rng, 144 * 16), (0..144).map(|at| at == 65).collect::<Vec<_>>());
    spoil(&mut input, &marked, None, 1e8);
    let reached: Vec<_> = (0..144).map(|at| [66, 76, 77, 78].contains(&at)).collect();
    for isa in Isa::available() {
        assert_undisturbed(&run(isa, 1, &case, &input, &[]), &reference(&case, &input, &[]), &reached, &isa);
    }
}

/// Winograd's method rounds in its own way, which shows where it ran.
#[test]
fn ordinary_data_takes_the_fast_way() {
    let mut rng = Rng::with_seed(5);
    let case = layer(&mut rng, [14, 13], [3, 3], [16, 32]);
    // Most values are 0 after a ReLU, and some whole pixels too.
    let input: Vec<_> = floats(&mut rng, 14 * 13 * 16).iter().map(|x| (x - 0.7).max(0.0)).collect();
    // A NaN in every patch has them all summed directly.
    let mut forced = input.clone();
    (0..14 * 13).filter(|at| at / 13 % 4 == 0 && at % 13 % 4 == 0).for_each(|at| forced[16 * at] = f32::NAN);
    for isa in Isa::available() {
        let [fast, direct] = [&input, &forced].map(|input| run(isa, 1, &case, input, &[]));
        let pixels = fast.chunks(32).zip(direct.chunks(32)).filter(|(_, direct)| !direct[0].is_nan());
        assert_eq!(pixels.map(|(fast, direct)| fast == direct).max(), Some(false), "{isa}");
    }
}

#[test]
fn long_windows_with_few_channels_keep_infinity_to_themselves() {
    let mut rng = Rng::with_seed(6);
    let case = layer(&mut rng, [2, 40], [1, 9], [1, 2]);
    for (outlier, one) in [f32::INFINITY, f32::NEG_INFINITY, f32::NAN].into_iter().zip(19..) {
        let (mut input, marked) = (floats(&mut rng, 80), (0..80).map(|at| at == one).collect::<Vec<_>>());
        spoil(&mut input, &marked, None, outlier);
        let (expected, reached) = (reference(&case, &input, &[]), reached(&case.geometry, &marked));
        for isa in Isa::available() {
            assert_undisturbed(&run(isa, 1, &case, &input, &[]), &expected, &reached, &isa);
        }
    }
}

#[test]
fn a_dynamic_range_layer_takes_a_tiny_row_for_zeros() {
    let mut rng = Rng::with_seed(9);
    for depth in [32, 256] {
        let mut case = Case::new(&mut rng, Kind::Hybrid, Geometry::pointwise(1, depth, 16));
        case.activation = Activation::clamp(UNCLAMPED);
        for tiny in [[1e-37, -1e-37], [1e-40, 0.0]] {
            let (zeros, mut input) = (vec![0.0; depth], vec![0.0; depth]);
            input[..2].copy_from_slice(&tiny);
            for isa in Isa::available() {
                assert_eq!(run(isa, 1, &case, &input, &[]), run(isa, 1, &case, &zeros, &[]), "{isa}");
            }
        }
    }
}
