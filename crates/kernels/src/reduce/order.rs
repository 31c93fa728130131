//! Elements in order, and the positions of the largest and smallest.
//!
//! Elements become integer keys, of which the best is the least. The two zeros are equal, and NaN is above every
//! number, except that an arg-minimum finds it too, as a minimum does.

use std::convert::identity;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use tensorite_cpu::{Isa, dispatch};

use super::extreme;
use crate::elementwise::map::map1;
use crate::sort::{Key, sort_positions};

/// The types that have keys.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keyed {
    F32,
    F64,
    I32,
    I64,
    U64,
}

/// Writes the keys of elements, each as wide as its element.
#[inline]
pub fn write_keys(isa: Isa, kind: Keyed, largest: bool, nan_first: bool, elements: &[u8], keys: &mut [u8]) {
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
    match kind {
        Keyed::F32 => dispatch!(isa, _ => float_key!(f32, i32)),
        Keyed::F64 => dispatch!(isa, _ => float_key!(f64, i64)),
        Keyed::I32 => map1(&elements, keys, move |x: i32| x ^ flip as i32),
        Keyed::I64 => map1(&elements, keys, move |x: i64| x ^ flip),
        Keyed::U64 => map1(&elements, keys, move |x: i64| x ^ i64::MIN ^ flip),
    }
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
pub fn find_extreme<const LARGEST: bool>(isa: Isa, rows: &[f32], len: usize, positions: &mut [i64]) {
    dispatch!(isa.narrowed_to(len / 2), simd => for (row, position) in rows.chunks_exact(len).zip(positions) {
        *position = extreme::position::<_, LARGEST>(simd, row) as i64;
    })
}

/// Finds the first least key along the middle axis of `[outer, len, inner]` keys, which it overwrites.
#[inline(always)]
pub fn find_least<K: Pod + Ord>(keys: &mut [K], len: usize, inner: usize, positions: &mut [i64]) {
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

/// Writes the positions of the least keys in order. `pairs` has room for every key.
pub fn select<K: Key>(isa: Isa, keys: &[K], pairs: &mut [[i64; 2]], positions: &mut [i64]) {
    let count = positions.len();
    if count == keys.len() {
        return sort_positions(isa, keys, positions);
    } else if count >= keys.len() / 4 {
        let all = &mut pairs.as_flattened_mut()[..keys.len()];
        sort_positions(isa, keys, all);
        return positions.copy_from_slice(&all[..count]);
    }
    // Whenever enough candidates pile up, the worse half goes, and its best sets the bar for the keys to come.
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

/// Fills `sorted` with each row of `len` elements in order.
pub fn sort_rows(isa: Isa, kind: Keyed, descending: bool, len: usize, rows: &[u8], sorted: &mut [u8]) {
    // These keys keep every bit but a NaN's sign, and each turns back by the steps that made it.
    macro_rules! by_keys {
        ($element:ty, $key:ty, $bits:expr, $turn:expr) => {{
            let flip = -<$key>::from(descending);
            let (rows, sorted): (&[$element], &mut [$key]) = (cast_slice(rows), cast_slice_mut(sorted));
            for (row, keys) in rows.chunks_exact(len).zip(sorted.chunks_exact_mut(len)) {
                dispatch!(isa, _ => for (key, &x) in keys.iter_mut().zip(row) {
                    *key = $turn($bits(x) as $key) ^ flip;
                });
                Key::sort(isa, keys);
                dispatch!(isa, _ => for key in &mut *keys {
                    *key = $turn(*key ^ flip);
                });
            }
        }};
        ($float:ty, $key:ty) => {
            by_keys!($float, $key, |x: $float| if x.is_nan() { x.abs() } else { x }.to_bits(), |bits: $key| {
                bits ^ (bits >> (<$key>::BITS - 1) & <$key>::MAX)
            })
        };
    }
    match kind {
        Keyed::F32 => by_keys!(f32, i32),
        Keyed::F64 => by_keys!(f64, i64),
        Keyed::I32 => by_keys!(i32, i32, identity, identity),
        Keyed::I64 => by_keys!(i64, i64, identity, identity),
        Keyed::U64 => by_keys!(i64, i64, identity, |bits: i64| bits ^ i64::MIN),
    }
}
