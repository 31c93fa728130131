//! Packs tensors into one arena, knowing only their sizes and lifetimes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

/// Every offset is a multiple of this: a cache line, and the widest vector.
pub const ALIGNMENT: usize = 64;

/// Bytes that are in use from time `first` to time `last`, both included.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub size: usize,
    pub first: usize,
    pub last: usize,
}

/// Plans with more tensors than this use the method that takes near-linear time.
const MOST_FOR_TIGHT_PACKING: usize = 1024;

/// The offset of each request and the size of the arena; `None` if that overflows. Requests come in order of `first`.
pub fn assign_offsets(requests: &[Request]) -> Option<(Vec<usize>, usize)> {
    let size = |index: usize| requests[index].size.max(1).next_multiple_of(ALIGNMENT);
    (0..requests.len()).try_fold(0usize, |total, index| total.checked_add(size(index)))?;
    let offsets =
        if requests.len() <= MOST_FOR_TIGHT_PACKING { largest_first(requests, size) } else { in_order(requests, size) };
    let end = offsets.iter().enumerate().map(|(index, offset)| offset + size(index)).max().unwrap_or(0);
    Some((offsets, end))
}

/// The lowest offset where `size` bytes avoid `taken`, a list of (offset, size) in order of offset.
fn lowest_gap(taken: impl Iterator<Item = (usize, usize)>, size: usize) -> usize {
    let mut offset = 0;
    for (start, len) in taken {
        if start >= offset + size {
            break;
        }
        offset = offset.max(start + len);
    }
    offset
}

fn largest_first(requests: &[Request], size: impl Fn(usize) -> usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..requests.len()).collect();
    order.sort_by_key(|&index| Reverse(size(index)));
    let mut offsets = vec![0; requests.len()];
    let mut placed: Vec<usize> = Vec::new();
    for index in order {
        let Request { first, last, .. } = requests[index];
        let rivals = placed.iter().filter(|&&other| requests[other].first <= last && first <= requests[other].last);
        offsets[index] = lowest_gap(rivals.map(|&other| (offsets[other], size(other))), size(index));
        placed.insert(placed.partition_point(|&other| offsets[other] <= offsets[index]), index);
    }
    offsets
}

/// Puts each request in the smallest gap that holds it. The last gap has no end.
fn in_order(requests: &[Request], size: impl Fn(usize) -> usize) -> Vec<usize> {
    let (mut gaps, mut live) = (Gaps::default(), BinaryHeap::<Reverse<(usize, usize, usize)>>::new());
    gaps.add(0, usize::MAX);
    let place = |(index, request): (usize, &Request)| {
        while let Some(&Reverse((_, offset, len))) = live.peek().filter(|Reverse((last, ..))| *last < request.first) {
            live.pop();
            gaps.add(offset, len);
        }
        let offset = gaps.take(size(index));
        live.push(Reverse((request.last, offset, size(index))));
        offset
    };
    requests.iter().enumerate().map(place).collect()
}

/// Free stretches, none of which touch.
#[derive(Default)]
struct Gaps {
    by_offset: BTreeMap<usize, usize>,
    by_len: BTreeSet<(usize, usize)>,
}

impl Gaps {
    fn add(&mut self, mut offset: usize, mut len: usize) {
        len += self.remove(offset + len);
        if let Some((&before, _)) = self.by_offset.range(..offset).next_back().filter(|&(at, len)| at + len == offset) {
            (offset, len) = (before, len + self.remove(before));
        }
        self.by_offset.insert(offset, len);
        self.by_len.insert((len, offset));
    }

    /// Gives the length of the gap that started at `offset`, or 0.
    fn remove(&mut self, offset: usize) -> usize {
        self.by_offset.remove(&offset).inspect(|&len| _ = self.by_len.remove(&(len, offset))).unwrap_or(0)
    }

    fn take(&mut self, len: usize) -> usize {
        let &(room, offset) = self.by_len.range((len, 0)..).next().expect("the sum of all sizes fits the last gap");
        self.remove(offset);
        if room > len {
            self.add(offset + len, room - len);
        }
        offset
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tensors_alive_together_never_overlap() {
        let mut rng = fastrand::Rng::with_seed(1);
        for count in [0, 1, 5, 60, MOST_FOR_TIGHT_PACKING + 1] {
            let random = |first| Request { size: rng.usize(0..5000), first, last: first + rng.usize(0..9) };
            let requests: Vec<_> = (0..count).map(random).collect();
            let (offsets, end) = assign_offsets(&requests).unwrap();
            for (i, a) in requests.iter().enumerate() {
                assert!(offsets[i] % ALIGNMENT == 0 && offsets[i] + a.size <= end);
                for (j, b) in requests.iter().enumerate().skip(i + 1).take_while(|(_, b)| b.first <= a.last) {
                    assert!(offsets[i] + a.size <= offsets[j] || offsets[j] + b.size <= offsets[i]);
                }
            }
        }
    }

    #[test]
    fn a_chain_needs_room_for_two() {
        for count in [100, 5000] {
            let chain: Vec<_> = (0..count).map(|first| Request { size: 640, first, last: first + 1 }).collect();
            assert_eq!(assign_offsets(&chain).unwrap().1, 1280);
        }
    }

    #[test]
    fn an_overflowing_total_is_refused() {
        assert!(assign_offsets(&[Request { size: usize::MAX / 4, first: 0, last: 0 }; 5]).is_none());
    }
}
