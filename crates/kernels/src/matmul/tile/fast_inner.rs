//! A float tile that gives a quarter of its multiplying to the adders, by Winograd's fast inner product.
//!
//! `x₀w₀ + x₁w₁` is `(x₀ + w₁)(x₁ + w₀) - x₀x₁ - w₀w₁`. The last two terms belong to a row and to a column alone, so
//! they are summed beforehand. Of every [`GROUP`] steps, the first two are taken that way. It is as exact as a plain sum
//! only if inputs and weights are of one size, which `conv::balance` sees to.
#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "no other target has spare adders"))]

use tensorite_cpu::simd::Token;
use tensorite_cpu::{Isa, Simd, if_emulated, prefetch};

use super::{GemmJob, Microkernel, STEP, Tile};
use crate::memory::{LINE, opaque};

/// The steps of which two make a pair. A second pair would wait for the adders.
pub(crate) const GROUP: usize = 4;

/// A number of pixels that the heights of its main tiles divide.
pub(crate) fn whole_tiles(isa: Isa) -> usize {
    if isa.lanes() == 8 { 20 } else { super::WHOLE_TILES }
}

/// A panel's steps are followed by two more: each column's `-Σ w₀w₁`, and what multiplies its sums.
pub(crate) const PANEL_TRAILER: usize = 2;

/// What follows the steps of a row.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct RowTrailer {
    /// `Σ x₀x₁`.
    pub own_products: f32,
    /// What multiplies its sums.
    pub scale: f32,
    /// If not, its sums are plain ones.
    pub is_paired: bool,
}

/// Its jobs have one run, of whole groups, in windows at even distances.
pub(crate) fn microkernel(isa: Isa) -> Box<dyn Microkernel> {
    match Token::of(isa) {
        #[cfg(target_arch = "x86_64")]
        Token::Avx2(simd) => Box::new(ByKind(FastInner(simd))),
        #[cfg(target_arch = "x86_64")]
        Token::Avx512(simd) => Box::new(ByKind(FastInner(simd))),
        Token::Emulated(simd) => if_emulated!(simd, Box::new(ByKind(FastInner(simd)))),
        _ => unreachable!("no other level has spare adders"),
    }
}

/// Keeps paired rows and plain ones in tiles of their own, so that no row's result depends on its neighbours.
struct ByKind<S>(FastInner<S>);

impl<S: Simd> Microkernel for ByKind<S> {
    fn lanes(&self) -> usize {
        self.0.lanes()
    }

    fn panels(&self, vectors: usize) -> usize {
        self.0.panels(vectors)
    }

    fn joins_panels(&self) -> bool {
        self.0.joins_panels()
    }

    unsafe fn multiply(&self, job: &mut GemmJob<'_>, mut pixels: usize) {
        while pixels > 0 {
            let (first, step, end) = (job.windows.next, job.windows.step, job.runs[0].end);
            // SAFETY: as the caller vouches.
            unsafe {
                let is_paired = |row: usize| trailer(first.add(row * step), end).is_paired;
                let alike = (1..pixels).find(|&row| is_paired(row) != is_paired(0)).unwrap_or(pixels);
                self.0.multiply(job, alike);
                pixels -= alike;
            }
        }
    }
}

#[inline(always)]
unsafe fn trailer(row: *const u8, end: usize) -> RowTrailer {
    // SAFETY: the caller vouches for a row of that length.
    unsafe { row.add(end).cast::<RowTrailer>().read() }
}

#[derive(Clone, Copy)]
struct FastInner<S>(S);

impl<S: Simd> Tile for FastInner<S> {
    type Simd = S;
    const FLOAT: bool = true;
    const TEMPORARIES: usize = 4;
    const HEIGHTS: [usize; 4] = [8, 8, 6, 4];

    #[inline(always)]
    fn simd(self) -> S {
        self.0
    }

    #[inline(always)]
    fn enter(self, body: impl FnOnce()) {
        self.0.enter(body);
    }

    #[inline(always)]
    unsafe fn sums<const ROWS: usize, const VECTORS: usize>(
        self,
        job: &mut GemmJob<'_>,
        rows: usize,
    ) -> [[S::F; VECTORS]; ROWS] {
        let (simd, mut windows, mut left) = (self.0, job.windows.take::<ROWS>(rows), job.runs[0].end / STEP);
        let joined = const { S::REGISTERS < 32 && VECTORS == 4 };
        let (per_panel, second_panel) = if joined { (2, job.second_panel) } else { (VECTORS, 0) };
        let (step_bytes, mut packed) = (per_panel * 4 * S::LANES, job.weights);
        let mut sums = [[simd.splat(0.0); VECTORS]; ROWS];
        // SAFETY: as the caller vouches.
        unsafe {
            macro_rules! weights {
                ($step:expr) => {{
                    let mut weights = [simd.splat(0.0); VECTORS];
                    for (vector, weights) in weights.iter_mut().enumerate() {
                        let within = vector % per_panel * 4 * S::LANES + vector / per_panel * second_panel;
                        *weights = simd.load(packed.add($step * step_bytes + within).cast());
                    }
                    weights
                }};
            }
            macro_rules! input {
                ($row:expr, $step:expr) => {
                    simd.splat(windows[$row].add($step * STEP).cast::<f32>().read())
                };
            }
            macro_rules! plain_step {
                ($step:expr) => {
                    let weights = weights!($step);
                    for row in 0..ROWS {
                        let x = input!(row, $step);
                        for vector in 0..VECTORS {
                            sums[row][vector] = simd.mul_add_in_place(x, weights[vector], sums[row][vector]);
                        }
                    }
                };
            }
            macro_rules! group {
                ($step:expr) => {
                    let (mut first, mut second) = (weights!($step), weights!(($step + 1)));
                    // Few registers leave none to keep the inputs in, so a panel's second factors follow from its first.
                    let follows = |vector: usize| S::REGISTERS < 32 && vector % 2 == 1;
                    for vector in (1..VECTORS).filter(|&vector| follows(vector)) {
                        first[vector] = simd.sub(first[vector], first[vector - 1]);
                        second[vector] = simd.sub(second[vector], second[vector - 1]);
                    }
                    for row in 0..ROWS {
                        let inputs @ (mut a, mut b) = (input!(row, $step), input!(row, ($step + 1)));
                        for vector in 0..VECTORS {
                            let (x, y) = if follows(vector) { (a, b) } else { inputs };
                            (a, b) = (simd.add(x, second[vector]), simd.add(y, first[vector]));
                            sums[row][vector] = simd.mul_add_in_place(a, b, sums[row][vector]);
                        }
                    }
                    plain_step!(($step + 2));
                    plain_step!(($step + 3));
                };
            }
            // The loops are bound by their number of instructions, and an index in an address counts.
            macro_rules! advance {
                ($steps:expr) => {
                    for window in &mut windows {
                        *window = window.with_addr(opaque(window.addr() + $steps * STEP));
                    }
                    (packed, left) = (packed.add($steps * step_bytes), left - $steps);
                };
            }
            if trailer(windows[0], left * STEP).is_paired {
                let mut upcoming = job.upcoming[0];
                let ahead = if upcoming < job.upcoming[1] { 4 * LINE } else { 0 };
                while ROWS >= 4 && VECTORS > 1 && left >= 4 * GROUP {
                    unroll!(turn < 4, among [0 1 2 3] => {
                        prefetch::line::<false>(upcoming.wrapping_add(turn * LINE));
                        group!((turn * GROUP));
                    });
                    upcoming = upcoming.wrapping_add(ahead);
                    advance!((4 * GROUP));
                }
                job.upcoming[0] = upcoming;
                while left > 0 {
                    group!(0);
                    advance!(GROUP);
                }
                let of_columns = weights!(0);
                for row in 0..ROWS {
                    let own = simd.splat(trailer(windows[row], 0).own_products);
                    for vector in 0..VECTORS {
                        sums[row][vector] = simd.add(sums[row][vector], simd.sub(of_columns[vector], own));
                    }
                }
            }
            while left > 0 {
                plain_step!(0);
                advance!(1);
            }
            let scales = weights!(1);
            for row in 0..ROWS {
                let own = simd.splat(trailer(windows[row], 0).scale);
                for vector in 0..VECTORS {
                    let bias = simd.load(job.bias.add(vector * 4 * S::LANES).cast());
                    sums[row][vector] = simd.mul_add(sums[row][vector], simd.mul(scales[vector], own), bias);
                }
            }
        }
        sums
    }
}
