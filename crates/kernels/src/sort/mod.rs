//! Sorts integer keys. Other types are [turned into keys](crate::reduce::order) first.

#[cfg(target_arch = "x86_64")]
mod quick;
#[cfg(target_arch = "x86_64")]
mod vector;

use bytemuck::Pod;
use tensorite_cpu::Isa;
#[cfg(target_arch = "x86_64")]
use tensorite_cpu::simd::{Simd, Token};

/// `i32` or `i64`.
pub trait Key: Pod + Ord + Into<i64> {
    /// The greatest key.
    const MAX: Self;

    /// The key after this one.
    fn next(self) -> Option<Self>;

    /// Sorts `keys`, least first.
    fn sort(isa: Isa, keys: &mut [Self]);
}

macro_rules! key {
    ($key:ty) => {
        impl Key for $key {
            const MAX: $key = <$key>::MAX;

            #[inline(always)]
            fn next(self) -> Option<$key> {
                self.checked_add(1)
            }

            #[allow(unused_variables, reason = "only x86-64 has vectors of keys")]
            fn sort(isa: Isa, keys: &mut [$key]) {
                // Very few keys would be mostly padding.
                #[cfg(target_arch = "x86_64")]
                match Token::of(isa) {
                    _ if keys.len() <= 8 => {}
                    Token::Avx2(simd) => {
                        return simd.enter(
                            #[inline(always)]
                            || quick::sort(simd, keys),
                        );
                    }
                    Token::Avx512(simd) => {
                        return simd.enter(
                            #[inline(always)]
                            || quick::sort(simd, keys),
                        );
                    }
                    _ => {}
                }
                keys.sort_unstable()
            }
        }
    };
}

key!(i32);
key!(i64);

/// Fills `positions` with those of the keys, least first and ties in order. Both are equally long.
pub fn sort_positions<K: Key>(isa: Isa, keys: &[K], positions: &mut [i64]) {
    let ends = keys.iter().fold([i64::MAX, i64::MIN], |[low, high], &key| [low.min(key.into()), high.max(key.into())]);
    // A position rides in the low bits of its key, which gives up its own lowest bits if there is no room for both.
    let bits = u64::BITS - (keys.len() as u64).leading_zeros();
    let lost = (bits + 1).saturating_sub(ends[1].abs_diff(ends[0]).leading_zeros());
    for ((packed, &key), position) in positions.iter_mut().zip(keys).zip(0..) {
        *packed = (key.into().abs_diff(ends[0]) >> lost << bits) as i64 | position;
    }
    i64::sort(isa, positions);
    for run in positions.chunk_by_mut(|a, b| lost > 0 && a >> bits == b >> bits) {
        run.iter_mut().for_each(|packed| *packed &= (1 << bits) - 1);
        if run.len() > 1 {
            run.sort_unstable_by_key(|&position| (keys[position as usize], position));
        }
    }
}
