//! Transposes in square tiles of 16-byte vectors, which every supported processor has.

use super::axis::Axis;

type Vector = [u8; 16];

/// Copies a block whose source is dense along `outer` and whose target is dense along `inner`.
///
/// # Safety
/// As for [`super::block::copy`], with runs of `16 / LANES` bytes. Both axes have at least `LANES` elements.
pub(super) unsafe fn transpose<const LANES: usize>(from: *const u8, to: *mut u8, outer: Axis, inner: Axis) {
    // A last tile that would not fit is moved back to overlap its neighbour.
    let tiles = |axis: Axis, first: usize, count: usize| {
        (first..axis.size.min(first + count)).step_by(LANES).map(move |index| index.min(axis.size - LANES))
    };
    // A group of tiles uses up the cache lines that it touches, on both sides.
    let (group_rows, group_columns) = (4 * LANES, 16 * LANES);
    for first_column in (0..inner.size).step_by(group_columns) {
        for first_row in (0..outer.size).step_by(group_rows) {
            for row in tiles(outer, first_row, group_rows) {
                let (from, to) = outer.at(row, from, to);
                for column in tiles(inner, first_column, group_columns) {
                    let (from, to) = inner.at(column, from, to);
                    // SAFETY: the tile lies within the block.
                    unsafe { tile::<LANES>(from, inner.from, to, outer.to) }
                }
            }
        }
    }
}

/// Writes `len` groups of `N` words, one from each of `N` rows. The compiler turns this into shuffles.
///
/// # Safety
/// The rows are readable and the groups writable, and they do not overlap.
pub(super) unsafe fn interleave<const N: usize>(from: *const u8, from_stride: isize, to: *mut u8, len: usize) {
    for index in 0..len {
        for row in 0..N {
            // SAFETY: by this function's contract.
            unsafe {
                let word = from.offset(row as isize * from_stride).cast::<u32>().add(index).read_unaligned();
                to.cast::<u32>().add(index * N + row).write_unaligned(word);
            }
        }
    }
}

/// The inverse of [`interleave`].
///
/// # Safety
/// The groups are readable and the rows writable, and they do not overlap.
pub(super) unsafe fn deinterleave<const N: usize>(from: *const u8, to: *mut u8, to_stride: usize, len: usize) {
    for index in 0..len {
        for row in 0..N {
            // SAFETY: by this function's contract.
            unsafe {
                let word = from.cast::<u32>().add(index * N + row).read_unaligned();
                to.add(row * to_stride).cast::<u32>().add(index).write_unaligned(word);
            }
        }
    }
}

/// Zipping the first half of the rows with the second, once per bit of an index, swaps rows and columns.
#[inline(always)]
unsafe fn tile<const LANES: usize>(from: *const u8, from_stride: isize, to: *mut u8, to_stride: usize) {
    let mut rows = [[0; 16]; LANES];
    for (index, row) in rows.iter_mut().enumerate() {
        // SAFETY: the caller vouches for the tile.
        *row = unsafe { from.offset(index as isize * from_stride).cast::<Vector>().read() };
    }
    for _ in 0..LANES.ilog2() {
        let before = rows;
        for index in 0..LANES / 2 {
            [rows[2 * index], rows[2 * index + 1]] = zip::<LANES>(before[index], before[index + LANES / 2]);
        }
    }
    for (index, row) in rows.into_iter().enumerate() {
        // SAFETY: the caller vouches for the tile.
        unsafe { to.add(index * to_stride).cast::<Vector>().write(row) }
    }
}

/// The lanes of `a` and `b` in turn.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn zip<const LANES: usize>(a: Vector, b: Vector) -> [Vector; 2] {
    use std::arch::x86_64::*;
    let (a, b) = (bytemuck::cast(a), bytemuck::cast(b));
    // SAFETY: every x86-64 processor has SSE2.
    bytemuck::cast(unsafe {
        match LANES {
            16 => [_mm_unpacklo_epi8(a, b), _mm_unpackhi_epi8(a, b)],
            8 => [_mm_unpacklo_epi16(a, b), _mm_unpackhi_epi16(a, b)],
            4 => [_mm_unpacklo_epi32(a, b), _mm_unpackhi_epi32(a, b)],
            _ => [_mm_unpacklo_epi64(a, b), _mm_unpackhi_epi64(a, b)],
        }
    })
}

/// The lanes of `a` and `b` in turn.
#[cfg(target_feature = "simd128")]
#[inline(always)]
fn zip<const LANES: usize>(a: Vector, b: Vector) -> [Vector; 2] {
    use std::arch::wasm32::*;
    let (a, b) = (bytemuck::cast(a), bytemuck::cast(b));
    bytemuck::cast(match LANES {
        16 => [
            i8x16_shuffle::<0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23>(a, b),
            i8x16_shuffle::<8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31>(a, b),
        ],
        8 => [i16x8_shuffle::<0, 8, 1, 9, 2, 10, 3, 11>(a, b), i16x8_shuffle::<4, 12, 5, 13, 6, 14, 7, 15>(a, b)],
        4 => [i32x4_shuffle::<0, 4, 1, 5>(a, b), i32x4_shuffle::<2, 6, 3, 7>(a, b)],
        _ => [i64x2_shuffle::<0, 2>(a, b), i64x2_shuffle::<1, 3>(a, b)],
    })
}

/// The lanes of `a` and `b` in turn.
#[cfg(target_arch = "aarch64")]
#[inline(always)]
fn zip<const LANES: usize>(a: Vector, b: Vector) -> [Vector; 2] {
    use bytemuck::cast;
    use std::arch::aarch64::*;
    // SAFETY: every AArch64 processor has these instructions.
    unsafe {
        match LANES {
            16 => cast([vzip1q_u8(cast(a), cast(b)), vzip2q_u8(cast(a), cast(b))]),
            8 => cast([vzip1q_u16(cast(a), cast(b)), vzip2q_u16(cast(a), cast(b))]),
            4 => cast([vzip1q_u32(cast(a), cast(b)), vzip2q_u32(cast(a), cast(b))]),
            _ => cast([vzip1q_u64(cast(a), cast(b)), vzip2q_u64(cast(a), cast(b))]),
        }
    }
}

/// The lanes of `a` and `b` in turn.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64", target_feature = "simd128")))]
#[inline(always)]
fn zip<const LANES: usize>(a: Vector, b: Vector) -> [Vector; 2] {
    let (width, mut zipped) = (16 / LANES, [0u8; 32]);
    for byte in 0..16 {
        let at = byte + byte / width * width;
        (zipped[at], zipped[at + width]) = (a[byte], b[byte]);
    }
    bytemuck::cast(zipped)
}
