//! Positions of the largest and smallest elements.
//!
//! Elements become integer keys, of which the best is the least. The two zeros are equal, and NaN is above every
//! number, except that an arg-minimum finds it too, as a minimum does.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use tensorite_buffer::DType;
use tensorite_cpu::{Isa, Simd, dispatch};
use tensorite_graph::TensorType;
use tensorite_kernels::copy;
use tensorite_kernels::elementwise::map::map1;
use tensorite_kernels::reduce::extreme;

use super::convert::{Convert, working_type};
use super::rows::{Rows, row_len};
use super::{around, carve, room, width};
use crate::Kernel;

/// Rows shorter than this are searched side by side, as columns.
const SHORT: usize = 64;
const SHORT_FLOATS: usize = 16;

/// Writes the keys of elements of a working type, each as wide as its element.
#[inline]
fn write_keys(isa: Isa, dtype: DType, largest: bool, nan_first: bool, elements: &[u8], keys: &mut [u8]) {
    let (elements, flip) = ([elements, &[], &[]], -i64::from(largest));
    macro_rules! float_key {
        ($float:ty, $key:ty) => {{
            let (flip, nan) = (flip as $key, if nan_first { <$key>::MIN } else { <$key>::MAX });
            map1(&elements, keys, move |x: $float| {
                let magnitude = x.abs().to_bits() as $key;
                let key = if x < 0.0 { -magnitude } else { magnitude } ^ flip;
                if x.is_nan() { nan } else { key }
            })
        }};
    }
    match dtype {
        DType::F32 => dispatch!(isa, _ => float_key!(f32, i32)),
        DType::F64 => float_key!(f64, i64),
        DType::I32 => map1(&elements, keys, move |x: i32| x ^ flip as i32),
        DType::I64 => map1(&elements, keys, move |x: i64| x ^ flip),
        _ => map1(&elements, keys, move |x: i64| x ^ i64::MIN ^ flip),
    }
}

fn ends(dtype: DType) -> [Convert; 2] {
    [Convert::cast(dtype, working_type(dtype)), Convert::cast(DType::I64, DType::I64)]
}

pub(super) fn arg_reduce(largest: bool, axis: usize, x: &TensorType, isa: Isa) -> Box<dyn Kernel> {
    let ([_, len, inner], dtype) = (around(x.shape(), axis), working_type(x.dtype()));
    let rows = Rows::new(x, [len * inner, inner], ends(x.dtype()));
    let short = if dtype == DType::F32 { SHORT_FLOATS } else { SHORT };
    let (width, turn) = (width(dtype), inner == 1 && len < short);
    let key_bytes = rows.batch * len * inner * width;
    let pieces = [key_bytes, if turn { key_bytes } else { 0 }];
    rows.kernel(isa, room(&pieces), move |rows, positions, mut scratch| {
        if dtype == DType::F32 && inner == 1 && !turn {
            let (rows, positions, isa) = (cast_slice(rows), cast_slice_mut(positions), isa.narrowed_to(len / 2));
            return match largest {
                true => dispatch!(isa, simd => find_extreme::<_, true>(simd, rows, len, positions)),
                false => dispatch!(isa, simd => find_extreme::<_, false>(simd, rows, len, positions)),
            };
        }
        let [keys, turned] = pieces.map(|len| carve(&mut scratch, len));
        let (mut keys, mut inner, positions) = (&mut keys[..rows.len()], inner, cast_slice_mut(positions));
        write_keys(isa, dtype, largest, true, rows, keys);
        if turn {
            copy::transpose(keys, turned, [positions.len(), len], width);
            (keys, inner) = (&mut turned[..rows.len()], positions.len());
        }
        match width {
            4 => dispatch!(isa, _ => find_least::<i32>(cast_slice_mut(keys), len, inner, positions)),
            _ => find_least::<i64>(cast_slice_mut(keys), len, inner, positions),
        }
    })
}

/// Only the piece that holds the answer is searched one element at a time.
#[inline(always)]
fn first_position<K: Pod + Ord>(row: &[K], wanted: K) -> i64 {
    let mut start = 0;
    for piece in row.as_chunks::<32>().0 {
        if piece.iter().fold(0u32, |found, &x| found | if x == wanted { !0 } else { 0 }) != 0 {
            break;
        }
        start += piece.len();
    }
    (start + row[start..].iter().take_while(|&&x| x != wanted).count()) as i64
}

/// Long rows of floats, the usual case, are searched with no keys.
#[inline(always)]
fn find_extreme<S: Simd, const LARGEST: bool>(simd: S, rows: &[f32], len: usize, positions: &mut [i64]) {
    for (row, position) in rows.chunks_exact(len).zip(positions) {
        *position = extreme::position::<S, LARGEST>(simd, row) as i64;
    }
}

/// Finds the first least key along the middle axis of `[outer, len, inner]` keys, which it overwrites.
#[inline(always)]
fn find_least<K: Pod + Ord>(keys: &mut [K], len: usize, inner: usize, positions: &mut [i64]) {
    for (block, positions) in keys.chunks_exact_mut(len * inner).zip(positions.chunks_exact_mut(inner)) {
        if inner == 1 {
            let least = block.iter().fold(block[0], |least, &key| least.min(key));
            positions[0] = first_position(block, least);
            continue;
        }
        let (least, later) = block.split_at_mut(inner);
        positions.fill(0);
        for (index, row) in (1..).zip(later.chunks_exact(inner)) {
            for ((least, position), &key) in least.iter_mut().zip(&mut *positions).zip(row) {
                *position = (*position).max(if key < *least { index } else { 0 });
                *least = key.min(*least);
            }
        }
    }
}

pub(super) fn arg_sort(largest: bool, count: usize, x: &TensorType, isa: Isa) -> Box<dyn Kernel> {
    let (len, dtype) = (row_len(x), working_type(x.dtype()));
    let width = width(dtype);
    let pieces = [len * width, len * size_of::<[i64; 2]>()];
    Rows::new(x, [len, count], ends(x.dtype())).kernel(isa, room(&pieces), move |rows, positions, mut scratch| {
        let [keys, pairs] = pieces.map(|len| carve(&mut scratch, len));
        let pairs: &mut [[i64; 2]] = cast_slice_mut(pairs);
        for (row, positions) in rows.chunks_exact(len * width).zip(cast_slice_mut(positions).chunks_exact_mut(count)) {
            write_keys(isa, dtype, largest, largest, row, keys);
            match width {
                4 => select::<i32>(cast_slice(keys), pairs, positions),
                _ => select::<i64>(cast_slice(keys), pairs, positions),
            }
        }
    })
}

/// Writes the positions of the least keys in order. `pairs` has room for every key.
fn select<K: Copy + Into<i64>>(keys: &[K], pairs: &mut [[i64; 2]], positions: &mut [i64]) {
    // Whenever enough candidates pile up, the worse half goes, and its best sets the bar for the keys to come.
    let count = positions.len();
    let (mut held, mut bar) = (0, None);
    for (position, &key) in (0..).zip(keys) {
        if bar.is_none_or(|bar| key.into() < bar) {
            pairs[held] = [key.into(), position];
            held += 1;
            if held == 2 * count + 16 {
                (bar, held) = (Some(pairs[..held].select_nth_unstable(count - 1).1[0]), count);
            }
        }
    }
    pairs[..held].sort_unstable();
    positions.iter_mut().zip(pairs).for_each(|(position, pair)| *position = pair[1]);
}
