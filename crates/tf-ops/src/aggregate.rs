//! Reductions, matrices and Fourier transforms.

use tensorite_graph::{Reduce, Result, Value, ensure};

use crate::Operand::{Bool, Float, Index, Number, Numbers};
use crate::{Definition, OpCall, one, op};

pub const OPS: &[Definition] = &[
    op("Sum", &[Number], |c| reduce(c, Reduce::Sum)),
    op("Prod", &[Number], |c| reduce(c, Reduce::Product)),
    op("Mean", &[Float], |c| reduce(c, Reduce::Mean)),
    op("Max", &[], |c| reduce(c, Reduce::Max)),
    op("Min", &[], |c| reduce(c, Reduce::Min)),
    op("Any", &[Bool], |c| reduce(c, Reduce::Max)),
    op("All", &[Bool], |c| reduce(c, Reduce::Min)),
    op("EuclideanNorm", &[Float], |c| one(c.b.norm(c.input(0)?, 2.0, &c.ints(1)?, c.attrs.flag("keep_dims")))),
    op("ArgMax", &[Number], |c| one(c.positions(&c.b.arg_max(c.input(0)?, c.int(1)?)?))),
    op("ArgMin", &[Number], |c| one(c.positions(&c.b.arg_min(c.input(0)?, c.int(1)?)?))),
    op("Cumsum", &[Number], |c| scan(c, Reduce::Sum)),
    op("Cumprod", &[Number], |c| scan(c, Reduce::Product)),
    op("TopKV2", &[], |c| {
        let (values, indices) = c.b.top_k(c.input(0)?, c.size(1)?)?;
        Ok(vec![values, c.positions(&indices)?])
    }),
    op("SegmentSum", &[Number, Index], |c| one(c.b.sorted_segment_reduce(Reduce::Sum, c.input(0)?, c.input(1)?))),
    op("UnsortedSegmentSum", &[Number, Index], |c| unsorted_segments(c, Reduce::Sum)),
    op("UnsortedSegmentProd", &[Number, Index], |c| unsorted_segments(c, Reduce::Product)),
    op("UnsortedSegmentMax", &[Number, Index], |c| unsorted_segments(c, Reduce::Max)),
    op("UnsortedSegmentMin", &[Number, Index], |c| unsorted_segments(c, Reduce::Min)),
    op("MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3", &[Number, Number], |c| one(matmul(c, None))),
    op("Einsum", &[Numbers], |c| one(c.b.einsum(&String::from_utf8_lossy(c.attrs.bytes("equation")), c.inputs))),
    op("MatrixBandPart", &[], |c| one(c.b.band_part(c.input(0)?, c.int(1)?, c.int(2)?))),
    op("MatrixDiag", &[], |c| one(c.b.matrix_diag(c.input(0)?))),
    op("MatrixSetDiag", &[], |c| one(c.b.matrix_set_diag(c.input(0)?, c.input(1)?))),
    op("FFT", &[Float], |c| one(c.b.fft(c.input(0)?, false))),
    op("IFFT", &[Float], |c| one(c.b.fft(c.input(0)?, true))),
    op("RFFT", &[Float], |c| one(c.b.rfft(c.input(0)?, fft_length(c, |given| given)?))),
    op("IRFFT", &[], |c| one(c.b.irfft(c.input(0)?, fft_length(c, |given| 2 * given.saturating_sub(1))?))),
    op("RFFT2D", &[Float], |c| one(c.b.rfft2d(c.input(0)?, c.extent(1)?))),
    op("IRFFT2D", &[], |c| one(c.b.irfft2d(c.input(0)?, c.extent(1)?))),
];

fn reduce(c: &OpCall, kind: Reduce) -> Result<Vec<Value>> {
    one(c.b.reduce(kind, c.input(0)?, &c.ints(1)?, c.attrs.flag("keep_dims")))
}

fn scan(c: &OpCall, kind: Reduce) -> Result<Vec<Value>> {
    one(c.b.scan(kind, c.input(0)?, c.int(1)?, c.attrs.flag("exclusive"), c.attrs.flag("reverse")))
}

fn unsorted_segments(c: &OpCall, kind: Reduce) -> Result<Vec<Value>> {
    one(c.b.segment_reduce(kind, c.input(0)?, c.input(1)?, c.size(2)?))
}

/// The product of the first two operands, plus `bias`.
pub fn matmul(c: &OpCall, bias: Option<&Value>) -> Result<Value> {
    // The third version multiplies narrow integers in a wider type.
    let wide = c.attrs.dtype("Tout").filter(|dtype| dtype.bits() >= 32);
    let operand = |index, transpose, adjoint| -> Result<_> {
        let x = c.input(index)?;
        let x = c.b.cast(x, wide.unwrap_or(x.dtype()))?;
        if c.attrs.flag(adjoint) { Ok((c.b.conj(&x)?, true)) } else { Ok((x, c.attrs.flag(transpose))) }
    };
    let ((a, transpose_a), (b, transpose_b)) =
        (operand(0, "transpose_a", "adj_x")?, operand(1, "transpose_b", "adj_y")?);
    // Fixed weights make it a fully connected layer, which the planner packs once.
    if !a.is_known() && a.rank() >= 2 && b.is_known() && b.rank() == 2 && !transpose_a {
        let weights = if transpose_b { b } else { c.b.transpose(&b, &[1, 0])? };
        return c.b.fully_connected(&a, &weights, bias);
    }
    c.b.add_bias(&c.b.matmul(&a, &b, transpose_a, transpose_b)?, bias)
}

/// The length that the second operand gives, or the one that the first operand's last axis implies.
fn fft_length(c: &OpCall, implied: fn(usize) -> usize) -> Result<usize> {
    let shape = c.input(0)?.shape();
    ensure!(!shape.is_empty(), "a scalar has no Fourier transform");
    if c.inputs.len() > 1 { c.size(1) } else { Ok(implied(shape[shape.len() - 1])) }
}
