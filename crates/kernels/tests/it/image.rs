use bytemuck::{cast_slice, cast_slice_mut};
use fastrand::Rng;
use tensorite_cpu::{Isa, Pool};
use tensorite_kernels::image::{Geometry, Resize, Sampling, pool};

use crate::guarded::Guarded;
use crate::reference::{assert_close, geometry, taps};

#[test]
fn pooling() {
    let mut rng = Rng::with_seed(6);
    for _ in 0..40 {
        let (channels, size, average) = (rng.usize(1..100), [rng.usize(1..4), rng.usize(1..4)], rng.bool());
        let g = geometry(&mut rng, [2, 5, 7, channels], channels, 1, size);
        let input: Vec<i8> = (0..70 * channels).map(|_| rng.i8(..)).collect();
        let element = |index: usize| {
            let values: Vec<f32> =
                taps(&g, index / channels).iter().flatten().map(|at| input[at + index % channels].into()).collect();
            if average {
                values.iter().sum::<f32>() / values.len().max(1) as f32
            } else {
                values.into_iter().fold(-128.0, f32::max)
            }
        };
        let expected: Vec<f32> = (0..2 * g.output[0] * g.output[1] * channels).map(element).collect();
        for isa in Isa::available() {
            let (mut bytes, mut reals) = (vec![0i8; expected.len()], vec![0f32; expected.len()]);
            pool(isa, Pool::serial(), &g, average, &input, &mut bytes);
            pool(isa, Pool::serial(), &g, average, &input.iter().map(|&x| x.into()).collect::<Vec<_>>(), &mut reals);
            assert!(
                bytes.iter().zip(&expected).all(|(&got, want)| f32::from(got) == want.round_ties_even()),
                "{isa} {g:?}"
            );
            assert!(reals.iter().zip(&expected).all(|(got, &want)| got.max(-128.0) == want), "{isa} {g:?}");
        }
    }
}

#[test]
fn max_pooling_keeps_nan() {
    let g = Geometry { input: [3, 1], size: [3, 1], ..Geometry::pointwise(1, 17, 17) };
    for (isa, position) in Isa::available().into_iter().flat_map(|isa| (0..3).map(move |position| (isa, position))) {
        let (mut input, mut output) = ([7.0; 3 * 17], [0.0f32; 17]);
        input[17 * position..][..17].fill(f32::NAN);
        pool(isa, Pool::serial(), &g, false, &input, &mut output);
        assert!(output.iter().all(|x| x.is_nan()));
    }
}

/// Bilinear interpolation reproduces a plane, and the nearest pixel's value names that pixel.
#[test]
fn resizing_a_plane() {
    let mut rng = Rng::with_seed(7);
    for _ in 0..40 {
        let [from, to] = [(); 2].map(|()| [rng.usize(2..9), rng.usize(2..19)]);
        let (channels, half_pixel) = (rng.usize(1..40), rng.bool());
        let plane = |size: [usize; 2], position: &dyn Fn(usize, usize) -> f32| -> Vec<f32> {
            let value = |index: usize| {
                let (pixel, item) = (index / channels, index / channels / size[1] / size[0]);
                20.0 * position(0, pixel / size[1] % size[0])
                    + position(1, pixel % size[1])
                    + (index % channels + 7 * item) as f32
            };
            (0..2 * size[0] * size[1] * channels).map(value).collect()
        };
        let (input, shift) = (plane(from, &|_, index| index as f32), if half_pixel { 0.5 } else { 0.0 });
        let centre = |axis: usize, index: usize| (index as f32 + shift) * (from[axis] as f32 / to[axis] as f32);
        let smooth = plane(to, &|axis, index| (centre(axis, index) - shift).clamp(0.0, (from[axis] - 1) as f32));
        let sampling = Sampling { bilinear: false, align_corners: false, half_pixel };
        let blocky = plane(to, &|axis, index| centre(axis, index).floor());
        for isa in Isa::available() {
            let (resize, mut output) = (
                Resize::new(isa, [from, to], channels, Sampling { bilinear: true, ..sampling }),
                vec![0f32; smooth.len()],
            );
            resize.bilinear(Pool::serial(), &input, &mut output, &mut Guarded::dirty(resize.scratch_bytes(1)));
            assert_close(cast_slice(&output), cast_slice(&smooth), &(isa, from, to));
            let resize = Resize::new(isa, [from, to], 4 * channels, sampling);
            resize.nearest(Pool::serial(), cast_slice(&input), cast_slice_mut(&mut output));
            assert_eq!(output, blocky);
        }
    }
}
