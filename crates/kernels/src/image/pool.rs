//! Max and average pooling.

use std::ops::Range;

use tensorite_cpu::{Isa, Pool, Simd, dispatch};

use super::geometry::Geometry;
use super::pixel::Pixel;
use crate::memory::opaque;

/// The largest or the mean element of each window. Padding never counts.
///
/// # Panics
/// If the slices do not have the sizes that `g` states, or there is an output and one of those sizes is zero.
pub fn pool<T: Pixel>(isa: Isa, threads: &Pool, g: &Geometry, average: bool, input: &[T], output: &mut [T]) {
    let fits = input.len() == g.in_len() && output.len() == g.out_pixels().saturating_mul(g.in_channels);
    assert!(fits, "a slice has the wrong size");
    if output.is_empty() {
        return;
    }
    g.check();
    let row_len = g.output[1] * g.in_channels;
    let grain = (32 << 10) / row_len.saturating_mul(g.size[0].saturating_mul(g.size[1])).max(1) + 1;
    threads.run_rows(output, row_len, grain, &|first, rows| {
        macro_rules! by_blocks_of {
            ($block:literal) => {
                dispatch!(isa, _ => pool_rows::<T, $block>(g, average, input, first, rows))
            };
        }
        match g.in_channels {
            // A long sum waits on itself, so it takes several vectors at once.
            4.. if size_of::<T>() == 4 && (!average || g.size.iter().all(|&size| size <= 4)) => {
                let (input, rows, isa) =
                    (bytemuck::cast_slice(input), bytemuck::cast_slice_mut(rows), isa.narrowed_to(g.in_channels));
                match average {
                    true => dispatch!(isa, simd => pool_floats::<_, true>(simd, g, input, first, rows)),
                    false => dispatch!(isa, simd => pool_floats::<_, false>(simd, g, input, first, rows)),
                }
            }
            64.. => by_blocks_of!(64),
            32.. => by_blocks_of!(32),
            16.. => by_blocks_of!(16),
            8.. => pool_rows::<T, 8>(g, average, input, first, rows),
            3.. => pool_rows::<T, 3>(g, average, input, first, rows),
            _ => pool_rows::<T, 1>(g, average, input, first, rows),
        }
    });
}

/// The taps of window `index` that fall inside the image: the first one's position, and their number.
#[inline(always)]
fn taps_inside(g: &Geometry, axis: usize, index: usize) -> (usize, usize) {
    let (start, dilation) = (index * g.stride[axis], g.dilation[axis]);
    let below = |end: usize| {
        if dilation == 1 { end.saturating_sub(start) } else { end.saturating_sub(start).div_ceil(dilation) }
    };
    let taps: Range<usize> = below(g.padding[axis])..below(g.padding[axis] + g.input[axis]).min(g.size[axis]);
    (start + taps.start * dilation - g.padding[axis], taps.len())
}

/// Calls `pixel(output, corner, [height, width], steps)` with the part of each window that lies inside the image.
#[inline(always)]
fn each_window<T>(
    g: &Geometry,
    first: usize,
    output: &mut [T],
    pixel: impl Fn(&mut [T], usize, [usize; 2], [usize; 2]),
) {
    let channels = g.in_channels;
    let steps = [g.dilation[0] * g.input[1] * channels, g.dilation[1] * channels];
    let whole_end = (g.padding[1] + g.input[1]).saturating_sub(g.span(1)) / g.stride[1] + 1;
    for (row, output) in (first..).zip(output.chunks_exact_mut(g.output[1] * channels)) {
        let (item, (top, height)) = (row / g.output[0], taps_inside(g, 0, row % g.output[0]));
        let start = (item * g.input[0] + top) * g.input[1];
        let mut x = 0;
        while x < g.output[1] {
            let (left, width) = taps_inside(g, 1, x);
            // Windows that are whole come in a run, and the common sizes are unrolled.
            let count = if width == g.size[1] { whole_end.min(g.output[1]) - x } else { 1 };
            let pixels = output[x * channels..][..count * channels].chunks_exact_mut(channels).enumerate();
            macro_rules! run {
                ($size:expr) => {
                    for (index, output) in pixels {
                        pixel(output, (start + left + index * g.stride[1]) * channels, $size, steps);
                    }
                };
            }
            match [height, width] {
                [2, 2] => run!([2, 2]),
                [3, 3] => run!([3, 3]),
                size => run!(size),
            }
            x += count;
        }
    }
}

/// There is at least a vector of channels. The last vector overlaps the one before.
#[inline(always)]
fn pool_floats<S: Simd, const AVERAGE: bool>(simd: S, g: &Geometry, input: &[f32], first: usize, output: &mut [f32]) {
    let (channels, zero) = (g.in_channels, simd.splat(0.0));
    assert!(channels >= S::LANES);
    each_window(
        g,
        first,
        output,
        #[inline(always)]
        |output, corner, [height, width], steps| {
            if height == 0 || width == 0 {
                return output.fill(if AVERAGE { 0.0 } else { f32::NEG_INFINITY });
            }
            let window = input[corner..][..(height - 1) * steps[0] + (width - 1) * steps[1] + channels].as_ptr();
            for vector in 0..channels.div_ceil(S::LANES) {
                let channel = (vector * S::LANES).min(channels - S::LANES);
                // A vector maximum may drop NaN. A sum of squares is NaN only if one of them is.
                let (mut largest, mut probe, mut sum) = (simd.splat(f32::NEG_INFINITY), simd.splat(1.0), zero);
                for y in 0..height {
                    for x in 0..width {
                        // SAFETY: the vector lies within the window.
                        let value = unsafe { simd.load(window.add(y * steps[0] + opaque(x) * steps[1] + channel)) };
                        (largest, probe) = (simd.at_least(largest, value), simd.mul_add(value, value, probe));
                        sum = simd.add(sum, value);
                    }
                }
                let result = match AVERAGE {
                    true => simd.div(sum, simd.splat((height * width) as f32)),
                    false => simd.sub(largest, simd.at_most(probe, zero)),
                };
                // SAFETY: the vector lies within the pixel.
                unsafe { simd.store(output.as_mut_ptr().add(channel), result) };
            }
        },
    );
}

/// Channels go in blocks that stay in registers, the last overlapping the one before.
#[inline(always)]
fn pool_rows<T: Pixel, const BLOCK: usize>(g: &Geometry, average: bool, input: &[T], first: usize, output: &mut [T]) {
    let channels = g.in_channels;
    each_window(
        g,
        first,
        output,
        #[inline(always)]
        |output, corner, [height, width], steps| {
            for channel in (0..channels).step_by(BLOCK).map(|channel| channel.min(channels - BLOCK)) {
                macro_rules! fold {
                    ($initial:expr, |$total:ident, $value:ident| $combine:expr) => {{
                        let mut totals = [$initial; BLOCK];
                        for y in 0..height {
                            for x in 0..width {
                                let values = &input[corner + y * steps[0] + x * steps[1] + channel..][..BLOCK];
                                for lane in 0..BLOCK {
                                    let ($total, $value) = (totals[lane], values[lane]);
                                    totals[lane] = $combine;
                                }
                            }
                        }
                        totals
                    }};
                }
                let output = &mut output[channel..][..BLOCK];
                if average {
                    let (sums, count) = (fold!(0f32, |sum, value| sum + value.real()), (height * width).max(1) as f32);
                    (0..BLOCK).for_each(|lane| output[lane] = T::nearest(sums[lane] / count));
                } else {
                    output.copy_from_slice(&fold!(T::LOWEST, |largest, value| largest.larger(value)));
                }
            }
        },
    );
}
