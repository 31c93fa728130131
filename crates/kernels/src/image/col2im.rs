//! Sums overlapping patches into an image, as a transposed convolution does.

use std::ops::AddAssign;

/// Where patches lie over an image.
#[derive(Clone, Copy)]
pub struct Patches {
    pub size: [usize; 2],
    pub stride: [usize; 2],
    pub dilation: [usize; 2],
    /// Above the image, and to its left.
    pub padding: [usize; 2],
    /// How many there are, down and across.
    pub grid: [usize; 2],
    pub channels: usize,
    /// The height of the image.
    pub height: usize,
}

impl Patches {
    /// Adds what falls on one row, counted through the whole batch of images.
    #[inline(always)]
    pub fn add_to<T: Copy + AddAssign>(&self, row: usize, patches: &[T], sums: &mut [T]) {
        let Patches { size, stride, dilation, padding, grid, channels, height } = *self;
        let (image, y, left) = (row / height, row % height + padding[0], padding[1].saturating_mul(channels));
        // With no gaps between its taps, a line of a patch is added in one piece.
        let (taps, run) = if dilation[1] == 1 { (1, size[1] * channels) } else { (size[1], channels) };
        for tap_y in (0..size[0]).take_while(|tap_y| tap_y * dilation[0] <= y) {
            let top = y - tap_y * dilation[0];
            if top % stride[0] != 0 || top / stride[0] >= grid[0] {
                continue;
            }
            let patch = size[0] * size[1] * channels;
            let first_line = ((image * grid[0] + top / stride[0]) * grid[1] * size[0] + tap_y) * size[1] * channels;
            if run < 16 {
                // Each element of the line goes across all the patches, which makes the longer loop.
                let step = stride[1] * channels;
                for (at, (tap, channel)) in
                    (0..size[1]).flat_map(|tap| (0..channels).map(move |c| (tap, c))).enumerate()
                {
                    let start = tap * dilation[1] * channels + channel;
                    let skipped = left.saturating_sub(start).div_ceil(step).min(grid[1]);
                    let (mut from, mut to) =
                        (first_line + at + skipped * patch, (start + skipped * step).wrapping_sub(left));
                    for _ in skipped..grid[1] {
                        let Some(sum) = sums.get_mut(to) else { break };
                        *sum += patches[from];
                        (from, to) = (from + patch, to + step);
                    }
                }
                continue;
            }
            for x in 0..grid[1] {
                for tap in 0..taps {
                    let start = (x * stride[1] + tap * dilation[1]).saturating_mul(channels);
                    let values =
                        &patches[first_line + x * patch + tap * run..][..run][left.saturating_sub(start).min(run)..];
                    let targets = sums.get_mut(start.saturating_sub(left)..).unwrap_or_default();
                    targets.iter_mut().zip(values).for_each(|(sum, &value)| *sum += value);
                }
            }
        }
    }
}
