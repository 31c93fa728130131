//! Loops that apply a function to each element. The compiler vectorises them for the level they are inlined into.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

/// Aligned bytes as elements. Unlike a plain cast, it takes an empty slice at any address.
#[inline(always)]
pub fn view<T: Pod>(bytes: &[u8]) -> &[T] {
    if bytes.is_empty() { &[] } else { cast_slice(bytes) }
}

/// Sets each element of `output` from one operand.
#[inline(always)]
pub fn map1<A: Pod, R: Pod>([a, ..]: &[&[u8]; 3], output: &mut [u8], mut function: impl FnMut(A) -> R) {
    for (result, &a) in cast_slice_mut(output).iter_mut().zip(cast_slice(a)) {
        *result = function(a);
    }
}

/// Sets each element of `output` from two operands.
#[inline(always)]
pub fn map2<A: Pod, B: Pod, R: Pod>([a, b, _]: &[&[u8]; 3], output: &mut [u8], mut function: impl FnMut(A, B) -> R) {
    for ((result, &a), &b) in cast_slice_mut(output).iter_mut().zip(cast_slice(a)).zip(cast_slice(b)) {
        *result = function(a, b);
    }
}

/// Sets each element of `output` from three operands.
#[inline(always)]
pub fn map3<A: Pod, B: Pod, C: Pod, R: Pod>(
    [a, b, c]: &[&[u8]; 3],
    output: &mut [u8],
    mut function: impl FnMut(A, B, C) -> R,
) {
    let operands = cast_slice(a).iter().zip(cast_slice(b)).zip(cast_slice(c));
    for (result, ((&a, &b), &c)) in cast_slice_mut(output).iter_mut().zip(operands) {
        *result = function(a, b, c);
    }
}
