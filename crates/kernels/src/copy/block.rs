//! Copies a two-dimensional block of equally long runs of bytes.

use super::axis::Axis;
use super::tile;

/// Copies a run of exactly `N` bytes.
#[inline(always)]
pub(super) unsafe fn exact<const N: usize>(from: *const u8, to: *mut u8, _run: usize) {
    // SAFETY: the caller vouches for a run at both pointers.
    unsafe { from.copy_to_nonoverlapping(to, N) }
}

/// Copies a run of `N` to `2 * N` bytes as two pieces that may overlap.
#[inline(always)]
pub(super) unsafe fn both_ends<const N: usize>(from: *const u8, to: *mut u8, run: usize) {
    // SAFETY: the caller vouches for a run at both pointers.
    unsafe {
        from.copy_to_nonoverlapping(to, N);
        from.add(run - N).copy_to_nonoverlapping(to.add(run - N), N);
    }
}

/// Expands a loop once for each class of run lengths, so that short runs cost no call to `memcpy`.
macro_rules! for_run_class {
    ($run:expr, $mover:ident => $body:expr) => {
        $crate::copy::block::for_run_class!(@classes $run, $mover, $body,
            1 => exact 1, 2 => exact 2, 3 => both_ends 2, 4 => exact 4, 5..8 => both_ends 4, 8 => exact 8,
            9..=16 => both_ends 8, 17..=32 => both_ends 16, 33..=64 => both_ends 32, 65..=128 => both_ends 64)
    };
    (@classes $run:expr, $mover:ident, $body:expr, $($class:pat => $function:ident $bytes:literal),*) => {
        match $run {
            $($class => {
                let $mover = $crate::copy::block::$function::<$bytes>;
                $body
            })*
            _ => {
                let $mover = std::ptr::copy_nonoverlapping::<u8>;
                $body
            }
        }
    };
}
pub(super) use for_run_class;

/// Copies a run for each pair of indices. `inner` is the axis along which the target is closest to dense.
///
/// # Safety
/// Every run is readable in the source and writable in the target, and the two do not overlap.
pub(super) unsafe fn copy(from: *const u8, to: *mut u8, run: usize, outer: Axis, inner: Axis) {
    if outer.size == 1 && inner.from == run as isize && inner.to == run {
        // SAFETY: by this function's contract; the runs are one after another.
        return unsafe { from.copy_to_nonoverlapping(to, run * inner.size) };
    }
    // SAFETY: by this function's contract, which each of these shares.
    unsafe {
        match run {
            1 => of_elements::<1, 16>(from, to, outer, inner),
            2 => of_elements::<2, 8>(from, to, outer, inner),
            4 => of_elements::<4, 4>(from, to, outer, inner),
            8 => of_elements::<8, 2>(from, to, outer, inner),
            _ => one_by_one(from, to, run, outer, inner),
        }
    }
}

/// As [`copy`], for runs of `WIDTH` bytes, `LANES` of which make 16 bytes.
unsafe fn of_elements<const WIDTH: usize, const LANES: usize>(from: *const u8, to: *mut u8, outer: Axis, inner: Axis) {
    let fills_vectors = inner.to == WIDTH && inner.size >= LANES;
    // SAFETY: by the contract of `copy`.
    unsafe {
        if fills_vectors && inner.from == 0 {
            for row in 0..outer.size {
                let (from, to) = outer.at(row, from, to);
                let (lanes, to) = ([from.cast::<[u8; WIDTH]>().read(); LANES], to.cast::<[[u8; WIDTH]; LANES]>());
                (0..inner.size / LANES).for_each(|vector| to.add(vector).write(lanes));
                to.byte_add((inner.size - LANES) * WIDTH).write(lanes);
            }
        } else if fills_vectors && outer.from == WIDTH as isize && outer.size >= LANES {
            tile::transpose::<LANES>(from, to, outer, inner)
        } else if WIDTH == 4 && inner.to == WIDTH && outer.from == WIDTH as isize {
            match (outer.size, inner.size) {
                (_, 2) if outer.to == 8 => tile::interleave::<2>(from, inner.from, to, outer.size),
                (_, 3) if outer.to == 12 => tile::interleave::<3>(from, inner.from, to, outer.size),
                (2, _) if inner.from == 8 => tile::deinterleave::<2>(from, to, outer.to, inner.size),
                (3, _) if inner.from == 12 => tile::deinterleave::<3>(from, to, outer.to, inner.size),
                _ => one_by_one(from, to, WIDTH, outer, inner),
            }
        } else {
            one_by_one(from, to, WIDTH, outer, inner)
        }
    }
}

/// As [`copy`].
unsafe fn one_by_one(from: *const u8, to: *mut u8, run: usize, outer: Axis, inner: Axis) {
    // A very short axis makes a poor inner loop.
    let swap = inner.size < 8 && outer.size > inner.size && run <= 32;
    let (outer, inner) = if swap { (inner, outer) } else { (outer, inner) };
    // Where rows interleave in either array, short pieces keep their cache lines until the next row needs them.
    let interleaved = swap || (1..inner.from.unsigned_abs()).contains(&outer.from.unsigned_abs());
    let piece = if interleaved { 128 } else { inner.size };
    let mut done = 0;
    while done < inner.size {
        let (count, (from, to)) = (piece.min(inner.size - done), inner.at(done, from, to));
        for_run_class!(run, move_run => for row in 0..outer.size {
            let (from, to) = outer.at(row, from, to);
            for index in 0..count {
                let (from, to) = inner.at(index, from, to);
                // SAFETY: by the contract of `copy`.
                unsafe { move_run(from, to, run) }
            }
        });
        done += count;
    }
}
