//! Resizing with a triangle filter, which widens as the picture shrinks so that every pixel counts.
//!
//! The `image` crate has the same filter, but takes longer over a video frame than most models do.

/// The first of the old pixels that make a new one, and their weights.
fn taps(position: usize, old: usize, new: usize) -> (usize, Vec<f32>) {
    let ratio = old as f32 / new as f32;
    let (radius, centre) = (ratio.max(1.0), (position as f32 + 0.5) * ratio);
    let first = ((centre - radius) as usize).min(old - 1);
    let end = ((centre + radius).ceil() as usize).clamp(first + 1, old);
    let height = |pixel: usize| (1.0 - ((pixel as f32 - (centre - 0.5)) / radius).abs()).max(0.0);
    let total: f32 = (first..end).map(height).sum();
    (first, (first..end).map(|pixel| height(pixel) / total).collect())
}

/// The levels of a picture whose rows are `stride` apart, at another width and height. No size is zero.
pub(crate) fn resize<T: Copy + Into<f32>>(
    pixels: &[[T; 4]],
    stride: usize,
    [old_width, old_height]: [usize; 2],
    [width, height]: [usize; 2],
) -> Vec<[u16; 4]> {
    let columns: Vec<_> = (0..width).map(|x| taps(x, old_width, width)).collect();
    let (mut row, mut resized) = (vec![[0f32; 4]; old_width], Vec::with_capacity(width * height));
    for y in 0..height {
        let (first, weights) = taps(y, old_height, height);
        row.fill([0.0; 4]);
        for (old, weight) in pixels[first * stride..].chunks(stride).zip(weights) {
            for (sum, &level) in row.as_flattened_mut().iter_mut().zip(old.as_flattened()) {
                *sum += level.into() * weight;
            }
        }
        resized.extend(columns.iter().map(|(first, weights)| {
            let add = |sum: [f32; 4], (pixel, weight): (&[f32; 4], &f32)| {
                std::array::from_fn(|at| sum[at] + pixel[at] * weight)
            };
            row[*first..].iter().zip(weights).fold([0.0; 4], add).map(|level| (level + 0.5f32.next_down()) as u16)
        }));
    }
    resized
}

#[cfg(test)]
mod tests {
    use image::RgbaImage;
    use image::imageops::{self, FilterType};

    #[test]
    fn it_agrees_with_the_image_crate() {
        let mut rng = fastrand::Rng::with_seed(1);
        for case in 0..200 {
            let [old_width, old_height, width, height] = [(); 4].map(|()| rng.u32(1..40));
            let (width, height) = if case % 10 == 0 { (old_width, old_height) } else { (width, height) };
            let picture = RgbaImage::from_fn(old_width, old_height, |_, _| rng.u32(..).to_le_bytes().into());
            let expected = imageops::resize(&picture, width, height, FilterType::Triangle);
            let [old, new] = [[old_width, old_height], [width, height]].map(|size| size.map(|len| len as usize));
            let found = super::resize(picture.as_chunks().0, old[0], old, new);
            assert!(
                found.as_flattened().iter().copied().eq(expected.iter().map(|&level| u16::from(level))),
                "case {case}"
            );
        }
    }
}
