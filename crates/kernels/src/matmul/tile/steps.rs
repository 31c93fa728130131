//! The tile of any [`Dot`], which takes four bytes of each window in a step.

use tensorite_cpu::{Simd, prefetch};

use super::{GemmJob, Run, STEP, Tile};
use crate::matmul::dot::{Dot, Floats};
use crate::memory::{LINE, opaque};

impl<D: Dot> Tile for D {
    type Simd = D::Simd;
    const FLOAT: bool = D::FLOAT;
    const TEMPORARIES: usize = D::TEMPORARIES;
    const HEIGHTS: [usize; 4] = D::HEIGHTS;

    #[inline(always)]
    fn simd(self) -> D::Simd {
        Dot::simd(self)
    }

    #[inline(always)]
    fn enter(self, body: impl FnOnce()) {
        Dot::enter(self, body);
    }

    #[inline(always)]
    unsafe fn sums<const ROWS: usize, const VECTORS: usize>(
        self,
        job: &mut GemmJob<'_>,
        rows: usize,
    ) -> [[Floats<D>; VECTORS]; ROWS] {
        // SAFETY: as the caller vouches.
        unsafe { accumulate(self, job, rows) }
    }
}

#[inline(always)]
unsafe fn accumulate<D: Dot, const ROWS: usize, const VECTORS: usize>(
    dot: D,
    job: &mut GemmJob<'_>,
    rows: usize,
) -> [[Floats<D>; VECTORS]; ROWS] {
    let windows = job.windows.take::<ROWS>(rows);
    // SAFETY: as the caller vouches.
    unsafe {
        let mut bias = [dot.bias(job.bias); VECTORS];
        for (vector, bias) in bias.iter_mut().enumerate() {
            *bias = dot.bias(job.bias.add(vector * 4 * D::Simd::LANES));
        }
        let mut sums = [bias; ROWS];
        let (mut packed, mut upcoming) = (job.weights, job.upcoming[0]);
        let ahead = if upcoming < job.upcoming[1] { LINE } else { 0 };
        let joined = const { D::Simd::REGISTERS < 32 && VECTORS == 4 };
        let (per_panel, second_panel) = if joined { (2, job.second_panel) } else { (VECTORS, 0) };
        macro_rules! step {
            ($offset:expr) => {
                step!(windows, $offset)
            };
            ($windows:ident, $offset:expr) => {
                let mut weights = [dot.weights(packed); VECTORS];
                for (vector, weights) in weights.iter_mut().enumerate() {
                    *weights = dot
                        .weights(packed.add(vector % per_panel * D::WEIGHT_BYTES + vector / per_panel * second_panel));
                }
                for row in 0..ROWS {
                    let activations = dot.broadcast($windows[row].add($offset).cast::<i32>().read_unaligned());
                    for vector in 0..VECTORS {
                        sums[row][vector] = dot.accumulate(sums[row][vector], activations, weights[vector]);
                    }
                }
                packed = packed.add(per_panel * D::WEIGHT_BYTES);
            };
        }
        // Small tiles are bound by the instructions around their products, so they take two steps a turn.
        let paired = const { ROWS >= 3 && ROWS * VECTORS <= 16 && (D::FLOAT || D::Simd::REGISTERS == 16) };
        for &Run { start: mut offset, end } in job.runs {
            if cfg!(target_family = "wasm") && ROWS > 1 {
                // An address there is one pointer and a constant. The exits between the steps keep the compiler from
                // mixing them, which would take more registers than there are.
                let mut at = windows.map(|window| window.add(offset));
                let mut left = (end - offset) / STEP;
                'run: while left > 0 {
                    unroll!(turn < 4, among [0 1 2 3] => {
                        step!(at, turn * STEP);
                        if left == turn + 1 {
                            break 'run;
                        }
                    });
                    (at, left) = (at.map(|at| at.add(4 * STEP)), left - 4);
                }
                continue;
            }
            if const { D::BY_LANE } {
                let whole_end = end - (end - offset) % (4 * STEP);
                while offset != whole_end {
                    if VECTORS > 1 && ROWS > 1 {
                        prefetch::line::<false>(upcoming);
                        upcoming = upcoming.with_addr(opaque(upcoming.addr().wrapping_add(ahead)));
                    }
                    four_steps(dot, &mut sums, windows.map(|window| window.add(offset)), packed);
                    (packed, offset) = (packed.add(4 * VECTORS * D::WEIGHT_BYTES), opaque(offset + 4 * STEP));
                }
                while offset != end {
                    step!(offset);
                    offset = opaque(offset + STEP);
                }
                continue;
            }
            if paired && !(end - offset).is_multiple_of(2 * STEP) {
                step!(offset);
                offset += STEP;
            }
            while offset != end {
                if VECTORS > 1 && ROWS > 1 {
                    prefetch::line::<false>(upcoming);
                    upcoming = upcoming.wrapping_add(ahead);
                }
                step!(offset);
                if paired {
                    step!(offset + STEP);
                }
                offset = opaque(offset + if paired { 2 * STEP } else { STEP });
            }
        }
        job.upcoming[0] = upcoming;
        let mut floats = [[Dot::simd(dot).splat(0.0); VECTORS]; ROWS];
        for row in 0..ROWS {
            for vector in 0..VECTORS {
                floats[row][vector] = dot.floats(sums[row][vector]);
            }
        }
        floats
    }
}

/// Takes four steps from one load for each pixel. Weights come in pairs, which are one load too.
#[inline(always)]
#[allow(unused_assignments, reason = "the last pair has no next")]
unsafe fn four_steps<D: Dot, const ROWS: usize, const VECTORS: usize>(
    dot: D,
    sums: &mut [[D::Sum; VECTORS]; ROWS],
    windows: [*const u8; ROWS],
    packed: *const u8,
) {
    // SAFETY: the caller vouches for four steps of the windows and of the weights.
    let load = |from: *const u8, vector: usize| unsafe { dot.weights(from.add(vector * D::WEIGHT_BYTES)) };
    let pair_at = |pair: usize| [load(packed, 2 * pair), load(packed, 2 * pair + 1)];
    // An in-order core waits for each load, unless there are registers to start it a pair early.
    let early = const { ROWS * (VECTORS + 1) + 4 <= D::Simd::REGISTERS };
    let (mut next, steps) = (pair_at(0), windows.map(|window| load(window, 0)));
    unroll!(pair < 2 * VECTORS, among [0 1 2 3 4 5 6 7] => {
        let weights = if early { next } else { pair_at(pair) };
        next = pair_at((pair + 1).min(2 * VECTORS - 1));
        unroll!(half < 2, among [0 1] => {
            let (lane, vector) = ((2 * pair + half) / VECTORS, (2 * pair + half) % VECTORS);
            for row in 0..ROWS {
                sums[row][vector] = dot.accumulate_lane(sums[row][vector], steps[row], lane, weights[half]);
            }
        });
    });
}
