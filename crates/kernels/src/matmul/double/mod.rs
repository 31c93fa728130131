//! Matrix products in `f64`, blocked as Goto and van de Geijn describe.
//!
//! A few packed rows of the left matrix stay in the first-level cache while a packed block of the right one streams
//! from the second.

mod line;
mod vector;

use std::ops::Range;

use bytemuck::cast_slice_mut;
use tensorite_cpu::{Isa, Pool, dispatch, prefetch};

use self::vector::{Doubles, load, store};
use super::Sizes;
use crate::memory::{product, whole_lines};
use crate::parallel::{PARALLEL_WORK, SharedOutput, Shares};

/// The most steps of a sum that are packed together. It is the same everywhere, since it decides the order of the sum.
const DEPTH_BLOCK: usize = 256;
/// The most rows of the left matrix that are packed together.
const ROW_BLOCK: usize = 1056;
/// A multiple of both sizes of every level's tile.
const TILES: usize = 24;

/// `[rows, depth]` times `[depth, columns]`. Either is stored densely, row by row or transposed.
pub struct DoubleMatMul {
    isa: Isa,
    sizes: Sizes,
    transposed: [bool; 2],
    /// The rows, depth and columns of what is packed at once.
    block: Sizes,
}

/// A matrix as lines that each meet every line of the other: the rows of the left one, or the columns of the right.
#[derive(Clone, Copy)]
struct Lines<'a> {
    elements: &'a [f64],
    /// Whether the elements of a line are neighbours.
    dense: bool,
    /// The elements from one stored row to the next.
    stride: usize,
}

impl DoubleMatMul {
    /// No size is zero.
    pub fn new(isa: Isa, sizes: Sizes, transposed: [bool; 2]) -> DoubleMatMul {
        assert!(!sizes.is_empty());
        let even = |size: usize, most: usize| size.div_ceil(size.div_ceil(most));
        let depth = even(sizes.depth, DEPTH_BLOCK);
        // Half of the cache is left for the rows and results that stream past.
        let columns = (isa.l2_bytes() / 2 / size_of::<f64>() / depth / TILES).max(1) * TILES;
        let [rows, columns] = [even(sizes.rows, ROW_BLOCK), even(sizes.columns, columns)];
        let block = Sizes { rows: rows.next_multiple_of(TILES), depth, columns: columns.next_multiple_of(TILES) };
        DoubleMatMul { isa, sizes, transposed, block }
    }

    /// The working memory that a run on this many threads needs.
    pub fn scratch_bytes(&self, threads: usize) -> usize {
        let Sizes { rows, depth, columns } = self.block;
        let packs = self.sizes.rows > 1 && self.sizes.columns > 1;
        if packs { product([threads, whole_lines((rows + columns) * depth * size_of::<f64>())]) } else { 0 }
    }

    /// Fills `output` with whole products. `starts` gives the element of each operand at which a result's matrix starts.
    ///
    /// # Panics
    /// If a slice is too short. `scratch` must be aligned for `f64`.
    pub fn run(
        &self,
        pool: &Pool,
        [a, b]: [&[f64]; 2],
        starts: &(dyn Fn(usize) -> [usize; 2] + Sync),
        output: &mut [f64],
        scratch: &mut [u8],
    ) {
        let (Sizes { rows, depth, columns }, [turned_a, turned_b]) = (self.sizes, self.transposed);
        assert!(scratch.len() >= self.scratch_bytes(pool.threads()), "the scratch is too short");
        let count = output.len() / product([rows, columns]);
        let (output, scratch) = (SharedOutput::new(output), Shares::new(scratch, pool));
        // Each part of a product packs one operand again, so the cut goes across the other, larger one.
        let (longer, work) = (rows.max(columns), product([rows, depth, columns]));
        let parts = pool.threads().div_ceil(count.max(1)).min(work / PARALLEL_WORK / 4).min(longer / TILES).max(1);
        pool.run_ranges(count * parts, PARALLEL_WORK * parts / work + 1, &|tasks, thread| {
            for task in tasks {
                let edge = |part: usize| (longer.div_ceil(TILES) * part / parts * TILES).min(longer);
                let (own, [left, right]) = (edge(task % parts)..edge(task % parts + 1), starts(task / parts));
                let lines = |elements, count: usize, dense: bool| Lines {
                    elements,
                    dense: dense || count == 1,
                    stride: if dense || count == 1 { depth } else { count },
                };
                let a = lines(&a[left..][..product([rows, depth])], rows, !turned_a);
                let b = lines(&b[right..][..product([depth, columns])], columns, turned_b);
                let output = output.at(task / parts * rows * columns * size_of::<f64>()).cast::<f64>();
                if rows == 1 || columns == 1 {
                    // SAFETY: this part of the result belongs to no other task.
                    let results = unsafe { std::slice::from_raw_parts_mut(output.add(own.start), own.len()) };
                    let (vector, matrix) = if rows == 1 { (a.elements, b) } else { (b.elements, a) };
                    self.multiply_vector(vector, matrix, own.start, results);
                    continue;
                }
                let part = if rows == longer { [own, 0..columns] } else { [0..rows, own] };
                // SAFETY: each thread has its own share of the scratch, and each task its own part of the output.
                unsafe {
                    let packed = cast_slice_mut(scratch.of(thread));
                    dispatch!(self.isa, simd => self.multiply(simd, [a, b], part, output, packed));
                }
            }
        });
    }

    fn multiply_vector(&self, vector: &[f64], matrix: Lines, first: usize, results: &mut [f64]) {
        let Lines { elements, dense, stride } = matrix;
        match dense {
            true => dispatch!(self.isa, simd => line::with_rows(simd, vector, &elements[first * stride..], results)),
            false => dispatch!(self.isa, simd => line::with_columns(simd, vector, &elements[first..], stride, results)),
        }
    }

    /// Computes some rows and columns of the result that starts at `output`, which must be writable there.
    #[inline(always)]
    unsafe fn multiply<S: Doubles>(
        &self,
        simd: S,
        [a, b]: [Lines; 2],
        [rows, columns]: [Range<usize>; 2],
        output: *mut f64,
        packed: &mut [f64],
    ) {
        let (stride, block, width) = (self.sizes.columns, self.block, S::VECTORS * S::WIDTH);
        let (left, right) = packed.split_at_mut(block.rows * block.depth);
        for rows in pieces(rows, block.rows) {
            for steps in pieces(0..self.sizes.depth, block.depth) {
                pack(a, rows.clone(), steps.clone(), S::ROWS, left);
                for columns in pieces(columns.clone(), block.columns) {
                    pack(b, columns.clone(), steps.clone(), width, right);
                    for (rows, left) in pieces(rows.clone(), S::ROWS).zip(left.chunks(S::ROWS * steps.len())) {
                        for (columns, right) in pieces(columns.clone(), width).zip(right.chunks(width * steps.len())) {
                            let tile = Tile {
                                first: output.wrapping_add(rows.start * stride + columns.start),
                                sizes: [rows.len(), columns.len()],
                                stride,
                                adds: steps.start > 0,
                            };
                            // SAFETY: the tile lies within the caller's rows and columns.
                            unsafe { tile.compute(simd, left, right) };
                        }
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn pieces(range: Range<usize>, most: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(most).map(move |start| start..range.end.min(start + most))
}

/// Copies some steps of some lines into panels of `width` lines, step by step. The last is filled up with zeros.
#[inline(always)]
fn pack(matrix: Lines, lines: Range<usize>, steps: Range<usize>, width: usize, packed: &mut [f64]) {
    let (Lines { elements, dense, stride }, panel_len) = (matrix, width * steps.len());
    if !lines.len().is_multiple_of(width) {
        packed[lines.len() / width * panel_len..][..panel_len].fill(0.0);
    }
    if !dense {
        for (index, step) in steps.enumerate() {
            let mut runs = elements[step * stride..][lines.clone()].chunks_exact(width);
            let mut at = index * width;
            for run in &mut runs {
                packed[at..][..width].copy_from_slice(run);
                at += panel_len;
            }
            for (offset, &x) in runs.remainder().iter().enumerate() {
                packed[at + offset] = x;
            }
        }
        return;
    }
    for (lines, panel) in pieces(lines, width).zip(packed.chunks_mut(panel_len)) {
        let from = bytemuck::cast_slice(&elements[lines.start * stride + steps.start..]);
        let sizes = [lines.len(), steps.len()];
        crate::copy::transpose_apart(from, cast_slice_mut(panel), sizes, [stride, width], size_of::<f64>());
    }
}

/// The results that one pair of panels gives.
struct Tile {
    first: *mut f64,
    /// The rows and columns that exist.
    sizes: [usize; 2],
    stride: usize,
    /// Whether the results already hold the sums of earlier steps.
    adds: bool,
}

impl Tile {
    /// The tile's elements must be writable, and its sizes within the level's.
    #[inline(always)]
    unsafe fn compute<S: Doubles>(self, simd: S, left: &[f64], right: &[f64]) {
        let (Tile { first, sizes: [rows, columns], stride, adds }, width) = (self, S::VECTORS * S::WIDTH);
        for row in 0..rows {
            for column in (0..width).step_by(8).chain([width - 1]) {
                prefetch::line::<false>(first.wrapping_add(row * stride + column).cast_const().cast());
            }
        }
        let (mut sums, ahead) = ([[simd.spread(0.0); 4]; 8], left.len());
        // Arm's cores decode too few instructions a cycle to spare any.
        let prefetches = cfg!(not(target_arch = "aarch64"));
        for (factors, step) in left.chunks_exact(S::ROWS).zip(right.chunks_exact(width)) {
            let mut vectors = [simd.spread(0.0); 4];
            // The right panel pushes the left one out of the nearest cache, and the next left one is further still.
            if prefetches {
                prefetch::line::<true>(factors.as_ptr().wrapping_add(8 * S::ROWS).cast());
                prefetch::line::<false>(factors.as_ptr().wrapping_add(ahead).cast());
            }
            unroll!(vector < S::VECTORS, among [0 1 2 3] => {
                let from = step.as_ptr().wrapping_add(vector * S::WIDTH);
                if prefetches && (vector * S::WIDTH).is_multiple_of(8) {
                    prefetch::line::<true>(from.wrapping_add(8 * width).cast());
                }
                // SAFETY: a step has this many vectors.
                vectors[vector] = unsafe { load(simd, from) };
            });
            unroll!(row < S::ROWS, among [0 1 2 3 4 5 6 7] => {
                unroll!(vector < S::VECTORS, among [0 1 2 3] => {
                    sums[row][vector] = simd.factor_times_plus(factors, row, vectors[vector], sums[row][vector]);
                });
            });
        }
        // A tile at an edge goes by way of a whole one.
        let (mut staged, whole) =
            (std::mem::MaybeUninit::<[f64; 8 * TILES]>::uninit(), [rows, columns] == [S::ROWS, width]);
        let (to, down) = if whole { (first, stride) } else { (staged.as_mut_ptr().cast(), width) };
        // SAFETY: `to` has room for a whole tile, and only elements that exist or were written are read.
        unsafe {
            unroll!(row < S::ROWS, among [0 1 2 3 4 5 6 7] => {
                unroll!(vector < S::VECTORS, among [0 1 2 3] => {
                    let (to, sum) = (to.add(row * down + vector * S::WIDTH), sums[row][vector]);
                    store(simd, to, if whole && adds { simd.plus(sum, load(simd, to)) } else { sum });
                });
            });
            for row in 0..if whole { 0 } else { rows } {
                for column in 0..columns {
                    let (result, sum) = (first.add(row * stride + column), *to.add(row * width + column));
                    *result = if adds { sum + *result } else { sum };
                }
            }
        }
    }
}
