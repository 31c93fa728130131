//! Moves bytes without looking at them. Nothing here needs alignment.

mod axis;
mod block;
mod tile;
mod walk;

pub use walk::Walk;

use crate::memory::reach;
use axis::Axis;

/// Fills `output` with copies of `value`, which is 1, 2, 4, 8 or 16 bytes long.
pub fn fill(output: &mut [u8], value: &[u8]) {
    if value.iter().all(|&byte| byte == value[0]) {
        return output.fill(value[0]);
    }
    let pattern: [u8; 16] = std::array::from_fn(|index| value[index & (value.len() - 1)]);
    let (whole, rest) = output.as_chunks_mut();
    whole.fill(pattern);
    rest.copy_from_slice(&pattern[..rest.len()]);
}

/// Copies each row of `run` bytes in `input` to the start of a row of `stride` bytes in `output`.
pub fn spread_rows(input: &[u8], run: usize, output: &mut [u8], stride: usize) {
    let Some(rows @ 1..) = input.len().checked_div(run) else { return };
    assert!(reach(rows, stride, run) <= output.len());
    let rows = Axis { size: rows, from: run as isize, to: stride };
    // SAFETY: the rows lie within both slices.
    unsafe { block::copy(input.as_ptr(), output.as_mut_ptr(), run, Axis::ONE, rows) }
}

/// Writes the transpose of a matrix whose elements are `width` bytes long.
pub fn transpose(input: &[u8], output: &mut [u8], [rows, columns]: [usize; 2], width: usize) {
    assert!(rows.saturating_mul(columns).saturating_mul(width) <= input.len().min(output.len()));
    if rows == 1 || columns == 1 {
        return output[..rows * columns * width].copy_from_slice(&input[..rows * columns * width]);
    }
    transpose_apart(input, output, [rows, columns], [columns, rows], width);
}

/// As [`transpose`], where the rows of the input and those of the output start `strides` elements apart.
pub fn transpose_apart(
    input: &[u8],
    output: &mut [u8],
    [rows, columns]: [usize; 2],
    strides: [usize; 2],
    width: usize,
) {
    if rows == 0 || columns == 0 {
        return;
    }
    let needed =
        [reach(rows, strides[0], columns), reach(columns, strides[1], rows)].map(|len| len.saturating_mul(width));
    assert!(needed[0] <= input.len() && needed[1] <= output.len());
    let across = Axis { size: columns, from: width as isize, to: strides[1] * width };
    let down = Axis { size: rows, from: (strides[0] * width) as isize, to: width };
    // SAFETY: both slices hold the whole matrix.
    unsafe { block::copy(input.as_ptr(), output.as_mut_ptr(), width, across, down) }
}

/// Fills `output` with the rows of `input`, each `run` bytes long, that start at `offsets`.
pub fn pick_rows(input: &[u8], offsets: &[usize], run: usize, output: &mut [u8]) {
    assert!(offsets.len().saturating_mul(run) <= output.len());
    let output = output.as_mut_ptr();
    block::for_run_class!(run, move_run => for (row, &offset) in offsets.iter().enumerate() {
        // SAFETY: the source is a slice of `run` bytes, and `output` holds every row.
        unsafe { move_run(input[offset..][..run].as_ptr(), output.add(row * run), run) }
    })
}
