//! Quicksort on vectors. A bitonic network sorts the short runs.

use super::Key;

/// The most vectors that a network sorts.
const NETWORK: usize = 16;
/// The vectors that a split reads at a time. The choice of an end to read from is hard to predict.
const BATCH: usize = 8;

/// A level's operations on vectors of keys.
pub(super) trait Keys<K>: Copy {
    /// 4, 8 or 16.
    const LANES: usize;
    type V: Copy;

    fn spread(self, key: K) -> Self::V;
    /// Reads `count` keys, of at most a vector, and fills up with the greatest key.
    unsafe fn load_first(self, from: *const K, count: usize) -> Self::V;
    /// Writes the first `count` keys.
    unsafe fn store_first(self, to: *mut K, x: Self::V, count: usize);
    /// The lesser and the greater in each lane.
    fn ordered(self, a: Self::V, b: Self::V) -> [Self::V; 2];
    /// Lane `i` takes lane `i ^ bits`.
    fn swapped(self, x: Self::V, bits: usize) -> Self::V;
    /// `high` in the lanes whose index has `bit`.
    fn blend(self, low: Self::V, high: Self::V, bit: usize) -> Self::V;
    /// The keys below the pivot and then the others, and the number of the first.
    fn split(self, x: Self::V, pivot: Self::V) -> (Self::V, usize);
}

/// Sorts `keys`, least first.
#[inline(always)]
pub(super) fn sort<K: Key, S: Keys<K>>(simd: S, keys: &mut [K]) {
    // The longer part of each split waits here, with the splits that it may still take, so few ever wait.
    let mut waiting = smallvec::SmallVec::<[_; 32]>::new();
    waiting.push((2 * keys.len().max(1).ilog2(), keys));
    while let Some((mut splits, mut run)) = waiting.pop() {
        while run.len() > NETWORK * S::LANES && splits > 0 {
            let pivot = pivot(run);
            let below = partition(simd, run, pivot);
            splits -= 1;
            if below == 0 {
                // The pivot is the least key, so all its copies are taken off at once.
                let equal = pivot.next().map_or(run.len(), |next| partition(simd, run, next));
                run = &mut run[equal..];
                continue;
            }
            let (low, high) = run.split_at_mut(below);
            let longer;
            (run, longer) = if low.len() < high.len() { (low, high) } else { (high, low) };
            waiting.push((splits, longer));
        }
        match run.len().div_ceil(S::LANES) {
            0..=4 => network::<K, S, 4>(simd, run),
            5..=8 => network::<K, S, 8>(simd, run),
            9..=NETWORK => network::<K, S, NETWORK>(simd, run),
            _ => run.sort_unstable(),
        }
    }
}

/// The median of three medians of three.
#[inline(always)]
fn pivot<K: Key>(keys: &[K]) -> K {
    let (median, step) = (|a: K, b: K, c: K| a.min(b).max(a.max(b).min(c)), keys.len() / 9);
    let third = |first: usize| median(keys[first * step], keys[(first + 3) * step], keys[(first + 6) * step]);
    median(third(0), third(1), third(2))
}

/// Moves the keys below `pivot` before the others, and gives their number.
#[inline(always)]
fn partition<K: Key, S: Keys<K>>(simd: S, keys: &mut [K], pivot: K) -> usize {
    let (len, few, batch) = (keys.len(), keys.len() % S::LANES, BATCH * S::LANES);
    assert!(len >= 2 * batch);
    let (keys, pivot, mut front, mut back) = (keys.as_mut_ptr(), simd.spread(pivot), 0, len);
    // A vector is written whole at both ends of the keys that have no place yet.
    macro_rules! place {
        ($vector:expr) => {{
            let (split, below) = simd.split($vector, pivot);
            keys.add(front).cast::<S::V>().write_unaligned(split);
            keys.add(back - S::LANES).cast::<S::V>().write_unaligned(split);
            (front, back) = (front + below, back + below - S::LANES);
        }};
    }
    // SAFETY: a batch at each end is held back, and each read is at the end that has less room. So both ends have room
    // for all that is placed, and in the end the held keys fill the one gap exactly.
    unsafe {
        let (mut left, mut right) = (few + batch, len - batch);
        let held = [few, right].map(|start| keys.add(start).cast::<[S::V; BATCH]>().read_unaligned());
        let odd = simd.load_first(keys, few);
        macro_rules! take {
            ($vectors:expr) => {
                while right - left >= $vectors * S::LANES {
                    let (count, from_left) = ($vectors * S::LANES, left - front <= back - right);
                    let start = if from_left { left } else { right - count };
                    (left, right) = if from_left { (left + count, right) } else { (left, right - count) };
                    for vector in keys.add(start).cast::<[S::V; $vectors]>().read_unaligned() {
                        place!(vector);
                    }
                }
            };
        }
        take!(BATCH);
        take!(1);
        // What fills up the odd vector is never below the pivot, so it comes last and is not written.
        let (split, below) = simd.split(odd, pivot);
        keys.add(front).cast::<S::V>().write_unaligned(split);
        simd.store_first(keys.add(back - few), split, few);
        (front, back) = (front + below, back + below - few);
        for &vector in held.as_flattened() {
            place!(vector);
        }
    }
    front
}

/// Sorts keys that fit in `N` vectors.
#[inline(always)]
fn network<K: Key, S: Keys<K>, const N: usize>(simd: S, keys: &mut [K]) {
    let (len, keys, mut vectors) = (keys.len(), keys.as_mut_ptr(), [simd.spread(K::MAX); N]);
    let count = |index: usize| len.saturating_sub(index * S::LANES).min(S::LANES);
    for (index, vector) in vectors.iter_mut().enumerate() {
        // SAFETY: only keys that exist are read.
        *vector = unsafe { simd.load_first(keys.wrapping_add(index * S::LANES), count(index)) };
    }
    // Two sorted runs merge by meeting each other mirrored, and then at half the distance each time.
    unroll!(merge < (N * S::LANES).ilog2() as usize, among [0 1 2 3 4 5 6 7] => {
        exchange(simd, &mut vectors, (2 << merge) - 1, 1 << merge);
        unroll!(later < 7, among [0 1 2 3 4 5 6] => {
            if later < merge {
                exchange(simd, &mut vectors, 1 << merge >> (later + 1), 1 << merge >> (later + 1));
            }
        });
    });
    for (index, vector) in vectors.into_iter().enumerate() {
        // SAFETY: as above.
        unsafe { simd.store_first(keys.wrapping_add(index * S::LANES), vector, count(index)) };
    }
}

/// Orders each key `i` with key `i ^ bits`. The greater goes to the one whose index has `top`.
#[inline(always)]
fn exchange<K, S: Keys<K>, const N: usize>(simd: S, vectors: &mut [S::V; N], bits: usize, top: usize) {
    let (across, within) = (bits / S::LANES, bits % S::LANES);
    for index in 0..N {
        if index <= index ^ across {
            let [low, high] = simd.ordered(vectors[index], simd.swapped(vectors[index ^ across], within));
            if across == 0 {
                vectors[index] = simd.blend(low, high, top);
            } else {
                (vectors[index], vectors[index ^ across]) = (low, simd.swapped(high, within));
            }
        }
    }
}
