//! Sums of bytes, added up as integers.

use tensorite_cpu::{Isa, dispatch};

/// The most bytes whose sum fits in 16 bits.
const DEPTH: usize = 256;

/// Sets `sums` from the rows of `block`, each byte with the bits of `flip` inverted. `partial` is some rows long.
pub fn add_rows(isa: Isa, block: &[u8], flip: u8, partial: &mut [u16], sums: &mut [u32]) {
    sums.fill(0);
    dispatch!(isa, _ => for batch in block.chunks(DEPTH.saturating_mul(partial.len())) {
        partial.fill(0);
        for row in batch.chunks(partial.len()) {
            for (sum, &level) in partial.iter_mut().zip(row) {
                *sum += u16::from(level ^ flip);
            }
        }
        for row in partial.chunks(sums.len()) {
            for (sum, &part) in sums.iter_mut().zip(row) {
                *sum += u32::from(part);
            }
        }
    })
}
