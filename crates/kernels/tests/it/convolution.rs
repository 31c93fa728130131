use bytemuck::cast_slice;
use fastrand::Rng;
use tensorite_cpu::{Isa, Pool};
use tensorite_kernels::conv::{
    Activation, Convolution, Geometry, Layer, prepare, prepare_chain, prepare_fastest, prepare_pruned,
};
use tensorite_kernels::weights::Refusal;

use crate::guarded::Guarded;
use crate::reference::{Case, Kind, assert_close, floats, geometry};

type Prepare = fn(Isa, &Layer<'_>) -> Result<Box<dyn Convolution>, Refusal>;

const KINDS: [Kind; 4] = [Kind::Float, Kind::Signed, Kind::Unsigned, Kind::Hybrid];

/// Runs one layer, or a chain, at every level: quantized results are exact, and threads change no bit.
fn check(rng: &mut Rng, cases: [Option<&Case>; 3]) {
    check_with(prepare, rng, cases);
}

fn check_with(prepare_one: Prepare, rng: &mut Rng, cases: [Option<&Case>; 3]) {
    check_on(Isa::available(), prepare_one, rng, cases);
}

/// Checks one random layer, perhaps with a residual, by whichever method is the fastest.
fn check_fastest(rng: &mut Rng, kind: Kind, g: Geometry) {
    let case = Case::new(rng, kind, g);
    let case = with_residual(rng, case);
    check_with(prepare_fastest, rng, [None, Some(&case), None]);
}

pub fn check_on(levels: Vec<Isa>, prepare_one: Prepare, rng: &mut Rng, [head, main, tail]: [Option<&Case>; 3]) {
    let cases: Vec<_> = [head, main, tail].into_iter().flatten().collect();
    let (main, last) = (main.unwrap(), cases[cases.len() - 1]);
    let input = cases[0].random_input(rng);
    let residual = floats(rng, last.pixels() * last.activation.residual_channels);
    let expected = cases.iter().fold(input.clone(), |input, case| case.expected(&input, &residual));
    let (input, residual) = (Guarded::copy_of(&input), Guarded::copy_of(cast_slice(&residual)));
    let pools = [1, rng.usize(2..5)].map(Pool::with_exactly);
    for isa in levels {
        let what = (isa, main.kind, cases.iter().map(|case| case.geometry).collect::<Vec<_>>());
        let kernel = match cases.len() {
            1 => prepare_one(isa, &main.layer()),
            _ => prepare_chain(isa, head.map(Case::layer).as_ref(), &main.layer(), tail.map(Case::layer).as_ref()),
        }
        .unwrap();
        let [alone, shared] = pools.each_ref().map(|pool| {
            let (mut output, mut scratch) =
                (Guarded::dirty(expected.len()), Guarded::dirty(kernel.scratch_bytes(pool.threads())));
            kernel.run(pool, &input, &residual, &mut output, &mut scratch);
            output.to_vec()
        });
        assert!(alone == shared, "threads changed the result: {what:?}");
        if main.is_quantized() {
            let wrong = alone.iter().zip(&expected).position(|(a, b)| a != b);
            assert_eq!(wrong, None, "{what:?}");
        } else {
            assert_close(&alone, &expected, &what);
        }
    }
}

pub fn with_residual(rng: &mut Rng, mut case: Case) -> Case {
    let channels = case.geometry.out_channels;
    if !case.is_quantized() && rng.bool() {
        case.activation.residual_channels = if rng.bool() { channels } else { rng.usize(1..=channels) };
    }
    case
}

pub fn pointwise(previous: &Geometry, out_channels: usize) -> Geometry {
    let (batch, image) = (previous.batch, previous.output);
    Geometry { batch, input: image, output: image, ..Geometry::pointwise(1, previous.out_channels, out_channels) }
}

#[test]
fn dense_and_grouped_layers() {
    let mut rng = Rng::with_seed(1);
    for kind in KINDS.repeat(50) {
        let groups = if rng.usize(0..4) == 0 { rng.usize(2..4) } else { 1 };
        let shape = [rng.usize(1..3), rng.usize(1..11), rng.usize(1..14), groups * rng.usize(1..12)];
        let (most, size) = (rng.choice([3, 9, 40]).unwrap(), [rng.usize(1..4), rng.choice([1, 2, 3, 3, 9]).unwrap()]);
        let channels = groups * rng.usize(1..most);
        let g = geometry(&mut rng, shape, channels, groups, size);
        let case = Case::new(&mut rng, kind, g);
        let case = with_residual(&mut rng, case);
        check(&mut rng, [None, Some(&case), None]);
    }
}

#[test]
fn layers_whose_inputs_come_in_eights() {
    let mut rng = Rng::with_seed(9);
    for kind in [Kind::Signed, Kind::Unsigned, Kind::Hybrid].repeat(20) {
        let (groups, size) = (rng.usize(1..3), [rng.usize(1..4), rng.usize(1..4)]);
        let shape = [1, rng.usize(1..7), rng.usize(1..7), groups * 8 * rng.usize(1..6)];
        let channels = groups * rng.usize(1..36);
        let g = geometry(&mut rng, shape, channels, groups, size);
        let case = Case::new(&mut rng, kind, g);
        check(&mut rng, [None, Some(&case), None]);
    }
}

#[test]
fn the_largest_products_overflow_no_partial_sum() {
    let mut rng = Rng::with_seed(10);
    for extreme in [-128i8, 127] {
        let mut case = Case::new(&mut rng, Kind::Signed, Geometry::pointwise(9, 256, 16));
        case.activation = Activation::clamp([f32::NEG_INFINITY, f32::INFINITY]);
        let mut input = case.random_input(&mut rng);
        case.bytes.iter_mut().for_each(|weight| *weight %= 4);
        case.bytes.chunks_mut(256).for_each(|weights| weights[..4].fill(-128i8 as u8));
        input.chunks_mut(256).for_each(|pixel| pixel[..4].fill(extreme as u8));
        let expected = case.expected(&input, &[]);
        for isa in Isa::available() {
            let kernel = prepare(isa, &case.layer()).unwrap();
            let (mut output, mut scratch) = (vec![0; expected.len()], Guarded::dirty(kernel.scratch_bytes(1)));
            kernel.run(Pool::serial(), &input, &[], &mut output, &mut scratch);
            assert_eq!(output, expected, "{isa}");
        }
    }
}

#[test]
fn wide_layers_by_winograd() {
    let mut rng = Rng::with_seed(5);
    for size in [[3, 3], [3, 3], [1, 3], [3, 1]].repeat(6) {
        let most = rng.choice([9, 9, 22]).unwrap();
        let (output, padding) = ([(); 2].map(|()| rng.usize(5..most)), size.map(|size| rng.usize(0..size)));
        let input = [0, 1].map(|axis| output[axis] + size[axis] - 1 - padding[axis] - rng.usize(0..size[axis]));
        let layer = Geometry::pointwise(1, rng.usize(24..40), rng.choice([24, 32, 37]).unwrap());
        let g = Geometry { batch: rng.usize(1..3), input, output, size, padding, ..layer };
        check_fastest(&mut rng, Kind::Float, g);
    }
}

#[test]
fn windows_three_high_by_winograd() {
    let mut rng = Rng::with_seed(11);
    for (width, channels, step) in [(3, 8, 1), (7, 5, 1), (21, 3, 2), (5, 17, 3), (2, 24, 2)].repeat(2) {
        let (output, padding) = ([rng.usize(11..17), rng.usize(5..12)], [rng.usize(0..3), rng.usize(0..width)]);
        let input = [output[0] + 1 - padding[0], (output[1] - 1) * step + width - padding[1]];
        let layer = Geometry::pointwise(1, channels, rng.usize(24..40));
        let g =
            Geometry { batch: rng.usize(1..3), input, output, size: [3, width], stride: [1, step], padding, ..layer };
        check_fastest(&mut rng, Kind::Float, g);
    }
}

#[test]
fn shallow_and_wide_hybrid_layers_that_may_run_in_floats() {
    let mut rng = Rng::with_seed(12);
    for (size, channels, side) in [([1, 1], 9, 5), ([1, 1], 64, 1), ([3, 3], 3, 7), ([3, 3], 24, 12)].repeat(2) {
        let (batch, image, layer) = (rng.usize(1..4), [side; 2], Geometry::pointwise(1, channels, rng.usize(17..30)));
        let g = Geometry { batch, input: image, output: image, size, padding: size.map(|size| size / 2), ..layer };
        check_fastest(&mut rng, Kind::Hybrid, g);
    }
}

#[test]
fn one_large_hybrid_item_is_quantized_by_all_threads() {
    let mut rng = Rng::with_seed(13);
    let case = Case::new(&mut rng, Kind::Hybrid, Geometry::pointwise(1100, 61, 2));
    for prepare_one in [prepare, prepare_fastest] {
        check_on(Isa::native(), prepare_one, &mut rng, [None, Some(&case), None]);
    }
}

#[test]
fn fully_connected_layers() {
    let mut rng = Rng::with_seed(2);
    for kind in KINDS.repeat(12) {
        let rows = rng.choice([1, 2, 7, 13, 49, 130]).unwrap();
        let g = Geometry::pointwise(1, rng.usize(1..if rows > 20 { 70 } else { 400 }), rng.usize(1..150));
        let [batch, height] = if rng.bool() { [rows, 1] } else { [rng.usize(1..3), rows] };
        let case = Case::new(&mut rng, kind, Geometry { batch, input: [height, 1], output: [height, 1], ..g });
        let case = with_residual(&mut rng, case);
        check(&mut rng, [None, Some(&case), None]);
    }
}

/// A pointwise layer that keeps one weight in eight.
fn pruned_case(rng: &mut Rng, pixels: usize) -> Case {
    let g = Geometry::pointwise(pixels, rng.usize(80..140), rng.usize(80..200));
    let (mut case, zero) = (Case::new(rng, Kind::Float, g), if rng.bool() { 0.0 } else { -0.0 });
    case.floats.iter_mut().filter(|_| rng.usize(0..8) > 0).for_each(|weight| *weight = zero);
    case
}

#[test]
fn pruned_layers() {
    let mut rng = Rng::with_seed(7);
    let prepare_one: Prepare = |isa, layer| {
        let pruned = prepare_pruned(isa, layer)?;
        assert!(pruned.is_some() || isa.lanes() > 8);
        pruned.map_or_else(|| prepare(isa, layer), Ok)
    };
    for pixels in [49, 64, 127, 196, 401].repeat(3) {
        let case = pruned_case(&mut rng, pixels);
        let case = with_residual(&mut rng, case);
        check_with(prepare_one, &mut rng, [None, Some(&case), None]);
    }
    let dense = Case::new(&mut rng, Kind::Float, Geometry::pointwise(64, 100, 100));
    assert!(prepare_pruned(Isa::PORTABLE, &dense.layer()).unwrap().is_none());
    prepare(Isa::PORTABLE, &dense.layer()).unwrap();
    assert_eq!(dense.store.get().unwrap().forms.borrow().len(), 1, "the weights were packed twice");
}

#[test]
fn a_pruned_layer_multiplies_an_infinity_by_its_zeros() {
    let mut rng = Rng::with_seed(8);
    let mut case = pruned_case(&mut rng, 64);
    case.activation = Activation::clamp([f32::NEG_INFINITY, f32::INFINITY]);
    let (depth, channels) = (case.geometry.in_channels, case.geometry.out_channels);
    let mut input = floats(&mut rng, 64 * depth);
    input[5 * depth + 3] = f32::INFINITY;
    for isa in Isa::available().into_iter().filter(|isa| isa.lanes() <= 8) {
        let kernel = prepare_pruned(isa, &case.layer()).unwrap().unwrap();
        let (mut output, mut scratch) = (vec![0f32; 64 * channels], Guarded::dirty(kernel.scratch_bytes(1)));
        kernel.run(Pool::serial(), cast_slice(&input), &[], bytemuck::cast_slice_mut(&mut output), &mut scratch);
        for (index, result) in output.into_iter().enumerate() {
            let product = case.floats[index % channels * depth + 3] * f32::INFINITY;
            let is_same = result == product || result.is_nan() && product.is_nan();
            assert!(if index / channels == 5 { is_same } else { result.is_finite() }, "{isa}: {index} is {result}");
        }
    }
}

#[test]
fn one_packed_form_serves_every_size_of_input() {
    let mut rng = Rng::with_seed(6);
    for (kind, size) in KINDS.into_iter().flat_map(|kind| [(kind, [1, 1]), (kind, [3, 3]), (kind, [2, 1])]) {
        let mut case = None;
        for side in [9, 1, 12, 2, 5] {
            let layer = Geometry::pointwise(1, 20, 83);
            let g = Geometry { input: size.map(|size| side + size - 1), output: [side; 2], size, ..layer };
            let case = case.get_or_insert_with(|| Case::new(&mut rng, kind, g));
            case.geometry = g;
            check(&mut rng, [None, Some(case), None]);
            assert_eq!(case.store.get().unwrap().forms.borrow().len(), Isa::available().len(), "{kind:?} {g:?}");
        }
    }
}

#[test]
fn one_dimensional_layers() {
    let mut rng = Rng::with_seed(3);
    for kind in KINDS.repeat(8) {
        let (channels, taps) = (rng.choice([1, 2, 20]).unwrap(), rng.usize(2..70));
        let (shape, size) =
            if rng.bool() { ([1, 1, 300, channels], [1, taps]) } else { ([2, 90, 1, channels], [taps, 1]) };
        let (out_channels, groups) = if channels == 20 { (20, 20) } else { (rng.usize(1..20), 1) };
        let g = geometry(&mut rng, shape, out_channels, groups, size);
        let case = Case::new(&mut rng, kind, g);
        check(&mut rng, [None, Some(&case), None]);
    }
}

#[test]
fn depthwise_layers_alone_and_in_chains() {
    let mut rng = Rng::with_seed(4);
    for kind in KINDS.repeat(40) {
        let most = rng.choice([8, 8, 20, 44]).unwrap();
        let shape = [rng.usize(1..3), rng.usize(1..most), rng.usize(1..most), rng.usize(1..7)];
        let (channels, taps) = (rng.usize(4..if most > 20 { 70 } else { 150 }), rng.choice([1, 1, 3]).unwrap());
        let has_head = kind != Kind::Hybrid && rng.bool();
        let channels = if has_head { channels.next_multiple_of(4) } else { channels };
        let g = geometry(&mut rng, shape, channels, 1, [taps; 2]);
        let head = Case::new(&mut rng, kind, g);
        let size = rng.choice([[3, 3], [3, 3], [5, 5], [7, 7], [2, 4], [1, 3]]).unwrap();
        let g = geometry(&mut rng, [g.batch, g.output[0], g.output[1], channels], channels, channels, size);
        let mut main = Case::new(&mut rng, kind, g);
        main.input = head.output;
        let g = pointwise(&g, rng.usize(1..24));
        let mut tail = Case::new(&mut rng, kind, g);
        tail.input = main.output;
        let (tail, has_tail) = (with_residual(&mut rng, tail), kind != Kind::Hybrid && rng.bool());
        check(&mut rng, [has_head.then_some(&head), Some(&main), has_tail.then_some(&tail)]);
    }
}
