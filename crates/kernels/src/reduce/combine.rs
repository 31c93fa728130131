//! Loops that combine many elements with one associative function.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

/// One piece of a reduction or scan, on aligned bytes that are not empty.
#[derive(Clone, Copy)]
pub enum Pass<'a> {
    /// Sets the output to the identity.
    Start,
    /// Combines a row into the output, element by element.
    One(&'a [u8]),
    /// Combines four rows into the output, element by element.
    Four([&'a [u8]; 4]),
    /// Reduces each row of `len` elements.
    Rows { input: &'a [u8], len: usize },
    /// Gives the running results of `[outer, len, inner]` elements along their middle axis.
    Scan { input: &'a [u8], len: usize, inner: usize, exclusive: bool, reverse: bool },
}

impl Pass<'_> {
    /// Does the pass with a function and its identity.
    #[inline(always)]
    pub fn run<T: Pod>(self, output: &mut [u8], identity: T, combine: impl Fn(T, T) -> T + Copy) {
        let output: &mut [T] = cast_slice_mut(output);
        match self {
            Pass::Start => output.fill(identity),
            Pass::One(row) => accumulate(output, cast_slice(row), combine),
            Pass::Four([a, b, c, d]) => {
                let (a, b, c, d): (&[T], &[T], &[T], &[T]) =
                    (cast_slice(a), cast_slice(b), cast_slice(c), cast_slice(d));
                for ((total, (&a, &b)), (&c, &d)) in output.iter_mut().zip(a.iter().zip(b)).zip(c.iter().zip(d)) {
                    *total = combine(*total, combine(combine(a, b), combine(c, d)));
                }
            }
            Pass::Rows { input, len } => {
                for (total, elements) in output.iter_mut().zip(cast_slice(input).chunks_exact(len)) {
                    *total = row(elements, combine);
                }
            }
            Pass::Scan { input, len, inner, exclusive, reverse } => {
                let blocks = cast_slice::<u8, T>(input).chunks_exact(len * inner);
                for (results, block) in output.chunks_exact_mut(len * inner).zip(blocks) {
                    scan(block, results, inner, [exclusive, reverse], identity, combine);
                }
            }
        }
    }
}

/// Combines each element of `row` into its total.
#[inline(always)]
pub fn accumulate<T: Copy>(totals: &mut [T], row: &[T], combine: impl Fn(T, T) -> T) {
    for (total, &x) in totals.iter_mut().zip(row) {
        *total = combine(*total, x);
    }
}

/// Combines one or more elements, in an order that depends only on their number.
#[inline(always)]
pub fn row<T: Copy>(elements: &[T], combine: impl Fn(T, T) -> T + Copy) -> T {
    const LANES: usize = 16;
    let (vectors, mut rest) = elements.as_chunks::<LANES>();
    let mut total = elements[0];
    if let Some((&first, vectors)) = vectors.split_first() {
        let mut lanes = first;
        let (fours, vectors) = vectors.as_chunks::<4>();
        for [a, b, c, d] in fours {
            for lane in 0..LANES {
                lanes[lane] = combine(lanes[lane], combine(combine(a[lane], b[lane]), combine(c[lane], d[lane])));
            }
        }
        for vector in vectors {
            accumulate(&mut lanes, vector, combine);
        }
        // Without the barrier, the compiler lays out the loops above for this scalar ending.
        let mut lanes = std::hint::black_box(lanes);
        for half in [8, 4, 2, 1] {
            let (low, high) = lanes.split_at_mut(half);
            accumulate(low, high, combine);
        }
        total = lanes[0];
    } else {
        rest = &rest[1..];
    }
    for &x in rest {
        total = combine(total, x);
    }
    total
}

/// Kept out of line: it is bound by latency, so one copy serves every level.
#[inline(never)]
fn scan<T: Copy>(
    block: &[T],
    results: &mut [T],
    inner: usize,
    [exclusive, reverse]: [bool; 2],
    identity: T,
    combine: impl Fn(T, T) -> T,
) {
    let len = block.len() / inner;
    let start = |step: usize| inner * if reverse { len - 1 - step } else { step };
    for at in start(0)..start(0) + inner {
        results[at] = if exclusive { identity } else { block[at] };
    }
    if inner == 1 {
        let mut total = results[start(0)];
        for step in 1..len {
            total = combine(total, block[start(step - usize::from(exclusive))]);
            results[start(step)] = total;
        }
        return;
    }
    for step in 1..len {
        let (previous, next) = (start(step - 1), start(step));
        results.copy_within(previous..previous + inner, next);
        accumulate(&mut results[next..][..inner], &block[if exclusive { previous } else { next }..], &combine);
    }
}
