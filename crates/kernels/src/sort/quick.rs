//! Quicksort on vectors. Each split goes from one buffer to the other, and a bitonic network sorts the short runs.

use super::Key;

/// The vectors that the network sorts.
const NETWORK: usize = 8;

/// A level's operations on vectors of keys.
pub(super) trait Keys<K>: Copy {
    /// 4 or 8.
    const LANES: usize;
    type V: Copy;

    fn spread(self, key: K) -> Self::V;
    /// The lesser and the greater in each lane.
    fn ordered(self, a: Self::V, b: Self::V) -> [Self::V; 2];
    /// Lane `i` takes lane `i ^ bits`.
    fn swapped(self, x: Self::V, bits: usize) -> Self::V;
    /// `high` in the lanes whose index has `bit`.
    fn blend(self, low: Self::V, high: Self::V, bit: usize) -> Self::V;
    /// The keys below the pivot and then the others, and the number of the first.
    fn split(self, x: Self::V, pivot: Self::V) -> (Self::V, usize);
}

/// Sorts `keys`. `spare` is as long.
#[inline(always)]
pub(super) fn sort<K: Key, S: Keys<K>>(simd: S, keys: &mut [K], spare: &mut [K]) {
    // Each run is its ends, whether it lies in `spare`, and the splits that it may still take.
    let mut runs = smallvec::SmallVec::<[_; 64]>::new();
    runs.push((0, keys.len(), false, 2 * keys.len().max(1).ilog2()));
    while let Some((start, end, moved, splits)) = runs.pop() {
        let (keys, spare) = (&mut keys[start..end], &mut spare[start..end]);
        if keys.len() <= NETWORK * S::LANES {
            let mut padded = [K::MAX; NETWORK * 8];
            padded[..keys.len()].copy_from_slice(if moved { spare } else { keys });
            network(simd, &mut padded);
            keys.copy_from_slice(&padded[..keys.len()]);
            continue;
        }
        if splits == 0 {
            if moved {
                keys.copy_from_slice(spare);
            }
            keys.sort_unstable();
            continue;
        }
        let (from, to) = if moved { (&*spare, &mut *keys) } else { (&*keys, &mut *spare) };
        let pivot = pivot(from);
        let below = partition(simd, from, to, pivot);
        if below > 0 {
            let mut parts = [(start, start + below, !moved, splits - 1), (start + below, end, !moved, splits - 1)];
            // The shorter goes first, which keeps the list short.
            parts.rotate_left(usize::from(2 * below < end - start));
            runs.extend(parts);
            continue;
        }
        // The pivot is the least key, so all its copies are taken off at once.
        let equal = pivot.next().map_or(from.len(), |next| partition(simd, from, to, next));
        keys[..equal].fill(pivot);
        runs.push((start + equal, end, !moved, splits - 1));
    }
}

/// The median of three medians of three.
#[inline(always)]
fn pivot<K: Key>(keys: &[K]) -> K {
    let (median, step) = (|a: K, b: K, c: K| a.min(b).max(a.max(b).min(c)), keys.len() / 9);
    let third = |first: usize| median(keys[first * step], keys[(first + 3) * step], keys[(first + 6) * step]);
    median(third(0), third(1), third(2))
}

/// Moves the keys below `pivot` to the front of `to` and the others to its back. Gives the number of the first.
#[inline(always)]
fn partition<K: Key, S: Keys<K>>(simd: S, from: &[K], to: &mut [K], pivot: K) -> usize {
    assert!(from.len() == to.len());
    let (mut front, mut back, (few, rest)) = (0, to.len(), from.split_at(from.len() % S::LANES));
    for &key in few {
        (to[front], to[back - 1]) = (key, key);
        (front, back) = (front + usize::from(key < pivot), back - usize::from(key >= pivot));
    }
    // A vector is written whole at both ends of the gap. The last one fills it exactly.
    let pivot = simd.spread(pivot);
    for vector in rest.chunks_exact(S::LANES) {
        // SAFETY: the gap is as long as the keys still to come, of which this vector is a part.
        unsafe {
            let (split, below) = simd.split(vector.as_ptr().cast::<S::V>().read_unaligned(), pivot);
            to.as_mut_ptr().add(front).cast::<S::V>().write_unaligned(split);
            to.as_mut_ptr().add(back - S::LANES).cast::<S::V>().write_unaligned(split);
            (front, back) = (front + below, back + below - S::LANES);
        }
    }
    front
}

/// Sorts the first `NETWORK` vectors.
#[inline(always)]
fn network<K: Key, S: Keys<K>>(simd: S, keys: &mut [K; NETWORK * 8]) {
    let keys = keys.as_mut_ptr().cast::<[S::V; NETWORK]>();
    // SAFETY: the keys fill that many vectors.
    let mut vectors = unsafe { keys.read_unaligned() };
    // Two sorted runs merge by meeting each other mirrored, and then at half the distance each time.
    unroll!(merge < (NETWORK * S::LANES).ilog2() as usize, among [0 1 2 3 4 5] => {
        exchange(simd, &mut vectors, (2 << merge) - 1, 1 << merge);
        unroll!(later < 5, among [0 1 2 3 4] => {
            if later < merge {
                exchange(simd, &mut vectors, 1 << merge >> (later + 1), 1 << merge >> (later + 1));
            }
        });
    });
    // SAFETY: as above.
    unsafe { keys.write_unaligned(vectors) };
}

/// Orders each key `i` with key `i ^ bits`. The greater goes to the one whose index has `top`.
#[inline(always)]
fn exchange<K, S: Keys<K>>(simd: S, vectors: &mut [S::V; NETWORK], bits: usize, top: usize) {
    let (across, within) = (bits / S::LANES, bits % S::LANES);
    unroll!(index < NETWORK, among [0 1 2 3 4 5 6 7] => {
        if index <= index ^ across {
            let [low, high] = simd.ordered(vectors[index], simd.swapped(vectors[index ^ across], within));
            if across == 0 {
                vectors[index] = simd.blend(low, high, top);
            } else {
                (vectors[index], vectors[index ^ across]) = (low, simd.swapped(high, within));
            }
        }
    });
}
