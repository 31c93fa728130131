//! Nearest and bilinear resampling of NHWC images.

use tensorite_cpu::{Isa, Pool, Simd, dispatch};

use super::pixel::Pixel;
use crate::memory::{LINE, product, whole_lines};
use crate::parallel::{SharedOutput, Shares};

/// Less output than this, in elements, is not worth a second thread.
const PARALLEL_ELEMENTS: usize = 16 << 10;

/// The two inputs that an output lies between, and how far toward the second.
#[derive(Clone, Copy)]
struct Sample {
    near: usize,
    far: usize,
    fraction: f32,
}

/// Where the outputs of a [`Resize`] lie among its inputs.
#[derive(Clone, Copy, Debug)]
pub struct Sampling {
    /// Whether an output blends four inputs, and does not copy the nearest.
    pub bilinear: bool,
    /// Whether the corner pixels of the two images coincide.
    pub align_corners: bool,
    /// Whether a pixel's position is that of its centre.
    pub half_pixel: bool,
}

/// A resampling between two fixed sizes.
pub struct Resize {
    isa: Isa,
    input: [usize; 2],
    samples: [Vec<Sample>; 2],
    channels: usize,
}

impl Resize {
    /// Sizes are height and width, none zero. For [`Resize::nearest`], `channels` counts bytes.
    pub fn new(
        isa: Isa,
        [input, output]: [[usize; 2]; 2],
        channels: usize,
        Sampling { bilinear, align_corners, half_pixel }: Sampling,
    ) -> Resize {
        assert!(channels > 0 && !input.contains(&0) && !output.contains(&0), "a size is zero");
        let samples = [0, 1].map(|axis| {
            let (from, to) = (input[axis], output[axis]);
            let scale =
                if align_corners && to > 1 { (from - 1) as f32 / (to - 1) as f32 } else { from as f32 / to as f32 };
            let inside = |position: f32| (position as usize).min(from - 1);
            let sample = |index: usize| {
                let centre = (index as f32 + if half_pixel { 0.5 } else { 0.0 }) * scale;
                if !bilinear {
                    let near = inside(if align_corners { centre.round() } else { centre });
                    return Sample { near, far: near, fraction: 0.0 };
                }
                let position = if half_pixel { centre - 0.5 } else { centre };
                Sample { near: inside(position), far: inside(position.ceil()), fraction: position - position.floor() }
            };
            (0..to).map(sample).collect()
        });
        Resize { isa, input, samples, channels }
    }

    fn row_len(&self) -> usize {
        product([self.samples[1].len(), self.channels])
    }

    fn input_row_len(&self) -> usize {
        product([self.input[1], self.channels])
    }

    /// Panics unless the slices are the same number of whole images.
    fn check(&self, input: usize, output: usize) {
        let [from, to] = [[self.input[0], self.input_row_len()], [self.samples[0].len(), self.row_len()]].map(product);
        assert!(output.is_multiple_of(to) && input == product([output / to, from]), "a slice has the wrong size");
    }

    /// The input row at `y` of the image that output row `row`, numbered through the batch, belongs to.
    fn input_row<'a, T>(&self, input: &'a [T], row: usize, y: usize) -> &'a [T] {
        let len = self.input_row_len();
        &input[(row / self.samples[0].len() * self.input[0] + y) * len..][..len]
    }

    /// Copies the nearest pixel.
    pub fn nearest(&self, pool: &Pool, input: &[u8], output: &mut [u8]) {
        self.check(input.len(), output.len());
        let (len, height, size) = (self.row_len(), self.samples[0].len(), self.channels);
        pool.run_rows(output, len, 4 * PARALLEL_ELEMENTS / len + 1, &|first, rows| {
            let mut previous = None;
            for index in 0..rows.len() / len {
                let source = self.input_row(input, first + index, self.samples[0][(first + index) % height].near);
                if previous.replace(source.as_ptr()) == Some(source.as_ptr()) {
                    rows.copy_within((index - 1) * len..index * len, index * len);
                    continue;
                }
                for (pixel, sample) in rows[index * len..].chunks_exact_mut(size).zip(&self.samples[1]) {
                    pixel.copy_from_slice(&source[sample.near * size..][..size]);
                }
            }
        });
    }

    /// The working memory that [`Resize::bilinear`] needs on this many threads: for each, three rows of floats.
    pub fn scratch_bytes(&self, threads: usize) -> usize {
        threads.saturating_mul(self.scratch_rows().into_iter().fold(0, usize::saturating_add))
    }

    /// Each has a vector to spare.
    fn scratch_rows(&self) -> [usize; 3] {
        [self.row_len(), self.row_len(), self.input_row_len()]
            .map(|len| whole_lines(product([4, len])).saturating_add(LINE))
    }

    /// Interpolates along each needed input row once, then between two such rows.
    pub fn bilinear<T: Pixel>(&self, pool: &Pool, input: &[T], output: &mut [T], scratch: &mut [u8]) {
        self.check(input.len(), output.len());
        let len = self.row_len();
        assert!(scratch.len() >= self.scratch_bytes(pool.threads()));
        let (rows, output, scratch) = (output.len() / len, SharedOutput::new(output), Shares::new(scratch, pool));
        pool.run_ranges(rows, PARALLEL_ELEMENTS / len + 1, &|rows, thread| {
            // SAFETY: tasks have disjoint rows of the output, and threads disjoint scratch.
            let (output, own) = unsafe {
                let output = output.at(rows.start * len * size_of::<T>()).cast::<T>();
                (std::slice::from_raw_parts_mut(output, rows.len() * len), scratch.of(thread))
            };
            let (upper, rest) = bytemuck::cast_slice_mut::<u8, f32>(own).split_at_mut(self.scratch_rows()[0] / 4);
            let (lower, floats) = rest.split_at_mut(self.scratch_rows()[1] / 4);
            let mut stretched = [(None, upper), (None, lower)];
            for (row, output) in rows.zip(output.chunks_exact_mut(len)) {
                let Sample { near, far, fraction } = self.samples[0][row % self.samples[0].len()];
                let sources = [near, far].map(|y| self.input_row(input, row, y));
                if stretched[0].0 != Some(sources[0].as_ptr()) {
                    stretched.swap(0, 1);
                }
                for ((holds, to), source) in stretched.iter_mut().zip(sources) {
                    if holds.replace(source.as_ptr()) != Some(source.as_ptr()) {
                        let floats = if size_of::<T>() == 4 {
                            bytemuck::cast_slice(source)
                        } else {
                            dispatch!(self.isa, _ => floats.iter_mut().zip(source).for_each(|(to, from)| *to = from.real()));
                            &*floats
                        };
                        dispatch!(self.isa.narrowed_to((2 * self.channels - 1).max(8)), simd => self.stretch(simd, floats, to));
                    }
                }
                dispatch!(self.isa, simd => {
                    for ((to, &upper), &lower) in output.iter_mut().zip(&*stretched[0].1).zip(&*stretched[1].1) {
                        *to = T::nearest(simd.fma(lower - upper, fraction, upper));
                    }
                });
            }
        });
    }

    /// A pixel's last vector runs over into the next pixel, which is written after it, or into the spare room of `to`.
    #[inline(always)]
    fn stretch<S: Simd>(&self, simd: S, from: &[f32], to: &mut [f32]) {
        let channels = self.channels;
        assert!(from.len() >= self.input[1] * channels && to.len() >= self.row_len() + S::LANES);
        let (whole, rest) = (channels / S::LANES, channels % S::LANES);
        for (pixel, sample) in self.samples[1].iter().enumerate() {
            macro_rules! blend {
                ($start:expr, $count:expr) => {
                    // SAFETY: samples lie within the row, whose lengths were just checked.
                    unsafe {
                        let near = simd.load_first(from.as_ptr().add(sample.near * channels + $start), $count);
                        let far = simd.load_first(from.as_ptr().add(sample.far * channels + $start), $count);
                        let blend = simd.mul_add(simd.sub(far, near), simd.splat(sample.fraction), near);
                        simd.store(to.as_mut_ptr().add(pixel * channels + $start), blend);
                    }
                };
            }
            for vector in 0..whole {
                blend!(vector * S::LANES, S::LANES);
            }
            if rest > 0 {
                blend!(whole * S::LANES, rest);
            }
        }
    }
}
