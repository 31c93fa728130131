//! Sums and extremes of bytes, taken as integers. Each byte counts with the bits of `flip` inverted.

use tensorite_cpu::{Isa, dispatch};

/// The most bytes whose sum fits in 16 bits.
const DEPTH: usize = 256;

/// Sets `sums` from the rows of `block` that are as long, of which the last may be short. `partial` is as long too.
pub fn add_rows(isa: Isa, block: &[u8], flip: u8, partial: &mut [u16], sums: &mut [u32]) {
    let width = sums.len();
    sums.fill(0);
    dispatch!(isa, _ => for batch in block.chunks(DEPTH.saturating_mul(width)) {
        partial.fill(0);
        let (mut rest, level) = (batch, move |byte: &u8| u16::from(byte ^ flip));
        while let Some((four, later)) = rest.split_at_checked(4 * width) {
            let (a, b, c, d) = (four, &four[width..], &four[2 * width..], &four[3 * width..]);
            for (sum, ((a, b), (c, d))) in partial.iter_mut().zip(a.iter().zip(b).zip(c.iter().zip(d))) {
                *sum += level(a) + level(b) + level(c) + level(d);
            }
            rest = later;
        }
        for row in rest.chunks(width) {
            partial.iter_mut().zip(row).for_each(|(sum, byte)| *sum += level(byte));
        }
        sums.iter_mut().zip(&*partial).for_each(|(sum, &part)| *sum += u32::from(part));
    })
}

/// Sets each of `sums` from one row of `len` bytes.
pub fn add_along_rows(isa: Isa, rows: &[u8], len: usize, flip: u8, sums: &mut [u32]) {
    let total = |bytes: &[u8]| bytes.iter().map(|&level| u32::from(level ^ flip)).sum::<u32>();
    dispatch!(isa, _ => for (sum, row) in sums.iter_mut().zip(rows.chunks_exact(len)) {
        let (pieces, rest) = row.as_chunks::<32>();
        *sum = total(rest);
        for piece in pieces {
            *sum += total(piece);
        }
    })
}

/// Finds the first largest byte in each row of `len`.
pub fn find_largest(isa: Isa, rows: &[u8], len: usize, flip: u8, positions: &mut [i64]) {
    dispatch!(isa, _ => for (row, position) in rows.chunks_exact(len).zip(positions) {
        let mut least = (u16::MAX, 0);
        for (index, piece) in row.chunks(256).enumerate() {
            // A byte above its place makes a key, of which the least is wanted.
            let keys = piece.iter().zip(0u16..).map(|(&byte, at)| u16::from(!byte ^ flip) << 8 | at);
            let key = keys.fold(u16::MAX, u16::min);
            if index == 0 || key >> 8 < least.0 >> 8 {
                least = (key, index);
            }
        }
        *position = (256 * least.1 + usize::from(least.0 & 0xff)) as i64;
    })
}
