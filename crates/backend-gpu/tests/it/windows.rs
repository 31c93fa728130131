use fastrand::Rng;
use tensorite_buffer::DType::*;
use tensorite_graph::{Op, Window};

use crate::{EXACT, SUMMED, check, gpu, random};

/// A window that fits an image of 7 by 7 or more.
pub fn window(rng: &mut Rng) -> Window {
    let size = rng.choice([[1, 1], [1, 1], [3, 3], [3, 3], [2, 3]]).unwrap();
    if size == [1, 1] && rng.bool() {
        return Window::POINT;
    }
    let [stride, dilation] = [(); 2].map(|()| [(); 2].map(|()| rng.usize(1..3)));
    Window { size, stride, dilation, padding: [[0; 2]; 2].map(|pair| pair.map(|_| rng.usize(..3))) }
}

pub fn image(rng: &mut Rng, channels: usize) -> [usize; 4] {
    [rng.usize(1..3), rng.usize(7..12), rng.usize(7..12), channels]
}

#[test]
fn pools() {
    let (gpu, mut rng) = (gpu!(), Rng::with_seed(1));
    for (round, dtype) in [F32, I8, U8].repeat(8).into_iter().enumerate() {
        let shape = image(&mut rng, [3, 8][round / 2 % 2]);
        let window = if round < 20 { window(&mut rng) } else { Window::valid([shape[1], shape[2]], [1; 2], [1; 2]) };
        let op = Op::Pool { average: round % 2 == 0, window: Box::new(window) };
        check(&gpu, op, &[random(&mut rng, dtype, &shape)], &[], if dtype == F32 { SUMMED } else { EXACT });
    }
}

#[test]
fn resizes() {
    let (gpu, mut rng) = (gpu!(), Rng::with_seed(2));
    for (round, dtype) in [F32, F32, U8].repeat(8).into_iter().enumerate() {
        let (bilinear, mode, shape) = (round % 2 == 0, rng.u8(..3), image(&mut rng, [3, 8][round / 2 % 2]));
        let size = [rng.usize(1..25), rng.usize(1..25)];
        let op = Op::Resize { bilinear, size, align_corners: mode == 1, half_pixel_centers: mode == 2 };
        let tolerance = if !bilinear {
            EXACT
        } else if dtype == F32 {
            SUMMED
        } else {
            [1e-3, 1e3]
        };
        check(&gpu, op, &[random(&mut rng, dtype, &shape)], &[], tolerance);
    }
}

#[test]
fn patches_add_up() {
    let (gpu, mut rng) = (gpu!(), Rng::with_seed(3));
    for channels in [3, 8].repeat(6) {
        let (window, size) = (window(&mut rng), [rng.usize(3..12), rng.usize(3..12)]);
        let patches = random(&mut rng, F32, &[2, 4, 5, window.size[0], window.size[1], channels]);
        check(&gpu, Op::Col2Im { window: Box::new(window), size }, &[patches], &[], SUMMED);
    }
}
