//! Discrete Fourier transforms of many rows at once.
//!
//! The rows are turned into columns, so that every butterfly is a long loop with one twiddle factor. That is several
//! times quicker on the frames of a spectrogram than a library that takes one row at a time.

use std::f64::consts::PI;
use std::ops::{Add, Mul, Sub};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use tensorite_cpu::{Isa, dispatch};

use crate::copy;

/// The type of a complex number's parts.
pub trait Part: Pod + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Send + Sync {
    /// The nearest value.
    fn of(x: f64) -> Self;
}

impl Part for f32 {
    fn of(x: f64) -> f32 {
        x as f32
    }
}

impl Part for f64 {
    fn of(x: f64) -> f64 {
        x
    }
}

/// Rows that fill a vector.
pub const ABREAST: usize = 16;

/// One point of `N` rows: the real parts, then the imaginary ones.
type Point<T, const N: usize> = [[T; N]; 2];

#[inline(always)]
fn times<T: Part, const N: usize>(mut point: Point<T, N>, [real, imaginary]: [T; 2]) -> Point<T, N> {
    let [x, y] = point;
    for row in 0..N {
        (point[0][row], point[1][row]) = (x[row] * real - y[row] * imaginary, x[row] * imaginary + y[row] * real);
    }
    point
}

fn polar<T: Part>(length: f64, angle: f64) -> [T; 2] {
    [T::of(length * angle.cos()), T::of(length * angle.sin())]
}

/// A transform of one length and direction.
pub struct Fft<T> {
    isa: Isa,
    len: usize,
    /// What the result is multiplied by.
    scale: f64,
    /// Half a turn of the power of two that is really transformed.
    twiddles: Vec<[T; 2]>,
    /// Any other length is Bluestein's convolution with a chirp: the chirp, and the transform of its conjugate.
    chirp: Vec<[T; 2]>,
    filter: Vec<[T; 2]>,
}

impl<T: Part> Fft<T> {
    /// The inverse divides by the length, which is not zero.
    pub fn new(isa: Isa, len: usize, inverse: bool) -> Fft<T> {
        let points = if len.is_power_of_two() { len } else { (2 * len - 1).next_power_of_two() };
        let (turn, scale) = if inverse { (PI, 1.0 / len as f64) } else { (-PI, 1.0) };
        let twiddles = (0..points / 2).map(|k| polar(1.0, turn * (2 * k) as f64 / points as f64)).collect();
        let mut fft = Fft { isa, len, scale, twiddles, chirp: Vec::new(), filter: Vec::new() };
        if points != len {
            let angle = |k: usize| turn * ((k as u64).pow(2) % (2 * len as u64)) as f64 / len as f64;
            fft.chirp = (0..len).map(|k| polar(1.0, angle(k))).collect();
            let mut both = vec![[T::of(0.0); 2]; 2 * points];
            for k in 0..len {
                both[k] = polar(scale / points as f64, -angle(k));
                both[(points - k) % points] = both[k];
            }
            let (filter, spare) = cast_slice_mut(&mut both).split_at_mut(points);
            fft.filter = cast_slice(fft.butterflies::<1>(filter, spare, 1).0).to_vec();
        }
        fft
    }

    /// The elements of working memory that each row needs.
    pub fn scratch_len(&self) -> usize {
        2 * self.len.max(self.filter.len())
    }

    /// Transforms each row. The arithmetic is the same however many there are.
    pub fn run(&self, input: &[[T; 2]], output: &mut [[T; 2]], scratch: &mut [[T; 2]]) {
        for (input, output) in input.chunks(ABREAST * self.len).zip(output.chunks_mut(ABREAST * self.len)) {
            let rows = input.len() / self.len;
            let scratch = &mut scratch[..rows * self.scratch_len()];
            match rows {
                ABREAST => {
                    self.run_columns::<ABREAST>(cast_slice(input), cast_slice_mut(output), cast_slice_mut(scratch), 1)
                }
                _ => self.run_columns::<1>(cast_slice(input), cast_slice_mut(output), cast_slice_mut(scratch), rows),
            }
        }
    }

    /// Transforms `N * rows` rows, where one of the factors is 1.
    fn run_columns<const N: usize>(&self, input: &[u8], output: &mut [u8], scratch: &mut [Point<T, N>], rows: usize)
    where
        Point<T, N>: Pod,
    {
        let (columns, spare) = scratch.split_at_mut(scratch.len() / 2);
        let parts = if N == 1 { 1 } else { 2 };
        let (across, width) = (parts * self.len, size_of::<[T; 2]>() / parts);
        copy::transpose(input, cast_slice_mut(columns), [N * rows, across], width);
        let result = if self.chirp.is_empty() {
            let result = self.butterflies(columns, spare, rows).0;
            if self.scale != 1.0 {
                result
                    .as_flattened_mut()
                    .as_flattened_mut()
                    .iter_mut()
                    .for_each(|part| *part = *part * T::of(self.scale));
            }
            result
        } else {
            self.weigh(columns, &self.chirp, rows);
            columns[self.len * rows..].fill([[T::of(0.0); N]; 2]);
            let (spectrum, spare) = self.butterflies(columns, spare, rows);
            self.weigh(spectrum, &self.filter, rows);
            // A second transform undoes the first, but leaves the points in reverse.
            let (reversed, result) = self.butterflies(spectrum, spare, rows);
            let points = std::iter::once(&reversed[..rows]).chain(reversed.rchunks_exact(rows));
            result.chunks_exact_mut(rows).zip(points).take(self.len).for_each(|(to, from)| to.copy_from_slice(from));
            self.weigh(result, &self.chirp, rows);
            result
        };
        copy::transpose(cast_slice(result), output, [across, N * rows], width);
    }

    /// Multiplies each point of `rows` columns by its weight.
    fn weigh<const N: usize>(&self, columns: &mut [Point<T, N>], weights: &[[T; 2]], rows: usize) {
        dispatch!(self.isa, _ => for (points, &weight) in columns.chunks_exact_mut(rows).zip(weights) {
            for point in points {
                *point = times(*point, weight);
            }
        })
    }

    /// Stockham's transform of `rows` columns. It gives the buffer that holds the result, then the other.
    fn butterflies<'a, const N: usize>(
        &self,
        mut from: &'a mut [Point<T, N>],
        mut to: &'a mut [Point<T, N>],
        rows: usize,
    ) -> (&'a mut [Point<T, N>], &'a mut [Point<T, N>]) {
        let mut step = 1;
        while step <= self.twiddles.len() {
            dispatch!(self.isa, _ => stage(from, to, &self.twiddles, step, step * rows));
            (from, to, step) = (to, from, 2 * step);
        }
        (from, to)
    }
}

#[inline(always)]
fn stage<T: Part, const N: usize>(
    from: &[Point<T, N>],
    to: &mut [Point<T, N>],
    twiddles: &[[T; 2]],
    step: usize,
    run: usize,
) {
    let (low, high) = from.split_at(from.len() / 2);
    let sources = low.chunks_exact(run).zip(high.chunks_exact(run));
    for (index, (to, (low, high))) in to.chunks_exact_mut(2 * run).zip(sources).enumerate() {
        let (twiddle, (sums, differences)) = (twiddles[index * step], to.split_at_mut(run));
        for ((sum, difference), (a, b)) in sums.iter_mut().zip(differences).zip(low.iter().zip(high)) {
            butterfly(a, b, twiddle, sum, difference);
        }
    }
}

/// Row by row and in place, since a loop over copies of whole points is not vectorised on Arm.
#[inline(always)]
fn butterfly<T: Part, const N: usize>(
    a: &Point<T, N>,
    b: &Point<T, N>,
    twiddle: [T; 2],
    sum: &mut Point<T, N>,
    difference: &mut Point<T, N>,
) {
    for row in 0..N {
        (sum[0][row], sum[1][row]) = (a[0][row] + b[0][row], a[1][row] + b[1][row]);
        let [[real], [imaginary]] = times([[a[0][row] - b[0][row]], [a[1][row] - b[1][row]]], twiddle);
        (difference[0][row], difference[1][row]) = (real, imaginary);
    }
}
