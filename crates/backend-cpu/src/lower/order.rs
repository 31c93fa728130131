//! Lowers the ops that sort, or give positions of the largest and smallest elements.

use bytemuck::{cast_slice, cast_slice_mut};
use tensorite_buffer::DType;
use tensorite_cpu::{Isa, dispatch};
use tensorite_graph::TensorType;
use tensorite_kernels::copy;
use tensorite_kernels::reduce::bytes::find_largest;
use tensorite_kernels::reduce::order::{Keyed, find_extreme, find_least, select, sort_rows, write_keys};

use super::convert::{Convert, working_type};
use super::rows::{Rows, row_len};
use super::{around, carve, room, width};
use crate::Kernel;

/// Rows shorter than this are searched side by side, as columns.
const SHORT: usize = 64;
const SHORT_FLOATS: usize = 16;

fn keyed(working: DType) -> Keyed {
    match working {
        DType::F32 => Keyed::F32,
        DType::F64 => Keyed::F64,
        DType::I32 => Keyed::I32,
        DType::I64 => Keyed::I64,
        _ => Keyed::U64,
    }
}

fn ends(dtype: DType) -> [Convert; 2] {
    [Convert::cast(dtype, working_type(dtype)), Convert::cast(DType::I64, DType::I64)]
}

pub(super) fn arg_reduce(largest: bool, axis: usize, x: &TensorType, isa: Isa) -> Box<dyn Kernel> {
    let ([_, len, inner], dtype) = (around(x.shape(), axis), working_type(x.dtype()));
    if matches!(x.dtype(), DType::I8 | DType::U8) && inner == 1 && len >= 16 {
        let flip = if x.dtype() == DType::I8 { 0x80 } else { 0 } ^ if largest { 0 } else { 0xff };
        let ends = [DType::U8, DType::I64].map(|dtype| Convert::cast(dtype, dtype));
        return Rows::new(x, [len, 1], ends)
            .kernel(isa, 0, move |rows, positions, _| find_largest(isa, rows, len, flip, cast_slice_mut(positions)));
    }
    let rows = Rows::new(x, [len * inner, inner], ends(x.dtype()));
    let short = if dtype == DType::F32 { SHORT_FLOATS } else { SHORT };
    let (width, turn) = (width(dtype), inner == 1 && len < short);
    let key_bytes = rows.batch * len * inner * width;
    let pieces = [key_bytes, if turn { key_bytes } else { 0 }];
    rows.kernel(isa, room(&pieces), move |rows, positions, mut scratch| {
        if dtype == DType::F32 && inner == 1 && !turn {
            let find = if largest { find_extreme::<true> } else { find_extreme::<false> };
            return find(isa, cast_slice(rows), len, cast_slice_mut(positions));
        }
        let [keys, turned] = pieces.map(|len| carve(&mut scratch, len));
        let (mut keys, mut inner, positions) = (&mut keys[..rows.len()], inner, cast_slice_mut(positions));
        write_keys(isa, keyed(dtype), largest, true, rows, keys);
        if turn {
            copy::transpose(keys, turned, [positions.len(), len], width);
            (keys, inner) = (&mut turned[..rows.len()], positions.len());
        }
        match width {
            4 => dispatch!(isa, _ => find_least::<i32>(cast_slice_mut(keys), len, inner, positions)),
            _ => dispatch!(isa, _ => find_least::<i64>(cast_slice_mut(keys), len, inner, positions)),
        }
    })
}

pub(super) fn arg_sort(largest: bool, count: usize, x: &TensorType, isa: Isa) -> Box<dyn Kernel> {
    let (len, dtype) = (row_len(x), working_type(x.dtype()));
    let width = width(dtype);
    let pieces = [len * width, len * size_of::<[i64; 2]>()];
    Rows::new(x, [len, count], ends(x.dtype())).kernel(isa, room(&pieces), move |rows, positions, mut scratch| {
        let [keys, pairs] = pieces.map(|len| carve(&mut scratch, len));
        let pairs: &mut [[i64; 2]] = cast_slice_mut(pairs);
        for (row, positions) in rows.chunks_exact(len * width).zip(cast_slice_mut(positions).chunks_exact_mut(count)) {
            write_keys(isa, keyed(dtype), largest, largest, row, keys);
            match width {
                4 => select::<i32>(isa, cast_slice(keys), pairs, positions),
                _ => select::<i64>(isa, cast_slice(keys), pairs, positions),
            }
        }
    })
}

pub(super) fn sort(descending: bool, x: &TensorType, isa: Isa) -> Box<dyn Kernel> {
    let (len, dtype) = (row_len(x), working_type(x.dtype()));
    Rows::new(x, [len, len], Convert::both_ways(x.dtype()))
        .kernel(isa, 0, move |rows, sorted, _| sort_rows(isa, keyed(dtype), descending, len, rows, sorted))
}
