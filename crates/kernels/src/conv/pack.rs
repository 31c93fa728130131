//! The steps of packing: where a window's elements lie, and how integer weights are made to fit their storage.

use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use tensorite_cpu::{Isa, Level, dispatch};

use super::stage::Stager;
use crate::copy::transpose_apart;
use crate::image::Geometry;
use crate::matmul::dot::Storage;
use crate::matmul::quantization::Centring;
use crate::matmul::tile::Run;
use crate::memory::Aligned;

/// Where a window's elements lie: stretches of equal length, in the order of the weights.
pub(super) struct Stretches {
    /// In elements from the window's start, for the first group.
    pub starts: Vec<usize>,
    pub len: usize,
    /// The input and output channels in a group.
    per_group: [usize; 2],
}

impl Stretches {
    /// In an image as [`Stager`] presents it.
    pub fn of(g: &Geometry) -> Stretches {
        let row_len = Stager::row_pixels(g).saturating_mul(g.in_channels);
        let per_group = [g.in_channels / g.groups, g.out_channels / g.groups];
        let tap =
            |tap: usize| tap / g.size[1] * g.dilation[0] * row_len + tap % g.size[1] * g.dilation[1] * g.in_channels;
        let taps = g.size[0] * g.size[1];
        let adjacent = |count: &usize| (0..*count).all(|index| tap(index) == index * per_group[0]);
        let joined = [taps, g.size[1]].into_iter().find(adjacent).unwrap_or(1);
        Stretches { starts: (0..taps).step_by(joined).map(tap).collect(), len: joined * per_group[0], per_group }
    }

    /// Appends the runs of the panel that starts at `channel`. Each is rounded up to whole steps, which meet zero weights.
    pub fn add_runs(&self, channel: usize, extra_steps: &[usize], storage: Option<Storage>, runs: &mut Vec<Run>) {
        let (element_bytes, group) = storage.map_or((4, 1), |storage| (storage.activations().bytes(), storage.group()));
        let group_start = channel / self.per_group[1] * self.per_group[0];
        let steps = self.len.div_ceil(group);
        let run = |first: usize, count: usize| {
            let start = (group_start + self.starts[first / steps] + first % steps * group) * element_bytes;
            Run { start, end: start + count * group * element_bytes }
        };
        runs.extend((0..self.starts.len()).map(|stretch| run(stretch * steps, steps)));
        runs.extend(extra_steps.iter().map(|&step| run(step, 1)));
    }
}

/// Writes `rows`, each `len` long, as the first columns of `packed`, whose rows are `width` long.
pub(super) fn transpose_into<T: Pod>(rows: &[T], len: usize, packed: &mut [T], width: usize) {
    transpose_apart(cast_slice(rows), cast_slice_mut(packed), [rows.len() / len, len], [len, width], size_of::<T>());
}

/// Packs integer panels in order, reusing its buffers from one to the next.
pub(super) struct IntegerPacker<'a> {
    isa: Isa,
    centring: &'a Centring,
    weights: &'a [u8],
    /// The weights of a channel, and of each piece of it that is padded to whole steps.
    depth: usize,
    piece: usize,
    /// The panel's weights less their zero points, channel by channel, in whole steps: two `i16` an entry.
    centred: Vec<i32>,
    /// What of each pair fits in two bytes.
    bytes: Vec<u16>,
    /// The sum of each packed channel's centred weights.
    pub sums: Vec<i32>,
}

impl<'a> IntegerPacker<'a> {
    pub fn new(
        isa: Isa,
        centring: &'a Centring,
        weights: &'a [u8],
        [channels, depth, piece]: [usize; 3],
    ) -> IntegerPacker<'a> {
        let sums = vec![0; channels];
        IntegerPacker { isa, centring, weights, depth, piece, centred: Vec::new(), bytes: Vec::new(), sums }
    }

    /// Picks the fastest storage, judging by a few of a group's `channels`. With `compact`, memory counts for more.
    pub fn choose_storage(&mut self, channels: usize, compact: bool) -> Storage {
        let steps = |group: usize| (self.piece.div_ceil(group) * (self.depth / self.piece)) as f32;
        let (byte_steps, word_steps) = (steps(4), steps(2));
        if let Some((storage, speed_up)) = Storage::bytes_for(self.isa) {
            let depth = self.load(0..channels.min(3 * self.isa.lanes()), 4);
            let extra = self.take_bytes(depth, storage).len() as f32;
            if (byte_steps + extra) * 2.0 / speed_up < word_steps {
                return storage;
            }
        }
        let has_quads = matches!(Storage::bytes_for(self.isa), Some((Storage::Bytes | Storage::SignedBytes, _)));
        let can_narrow = self.centring.fits_bytes() && self.isa.level() != Level::Portable && !has_quads;
        match Storage::words_for(self.isa) {
            Storage::Words if compact && can_narrow => Storage::NarrowWords,
            words => words,
        }
    }

    /// Fills `centred`, and gives the length of each channel there.
    fn load(&mut self, channels: Range<usize>, group: usize) -> usize {
        let (len, count) = (self.piece, self.depth / self.piece);
        let padded = len.next_multiple_of(group);
        self.centred.clear();
        self.centred.resize(channels.len() * count * padded / 2, 0);
        dispatch!(self.isa, _ => {
            for (channel, row) in channels.zip(cast_slice_mut::<i32, i16>(&mut self.centred).chunks_exact_mut(count * padded)) {
                for (index, piece) in row.chunks_exact_mut(padded).enumerate() {
                    self.centring.centre(channel, &self.weights[(channel * count + index) * len..][..len], piece);
                }
                self.sums[channel] = row.iter().fold(0i32, |sum, &weight| sum.wrapping_add(weight.into()));
            }
        });
        count * padded
    }

    /// Moves as much of `centred` as `storage` can hold into `bytes`, and gives the steps where something is left.
    fn take_bytes(&mut self, depth: usize, storage: Storage) -> Vec<usize> {
        let mut left = vec![0; depth / 2];
        self.bytes.resize(self.centred.len(), 0);
        let rows = self.centred.chunks_exact_mut(depth / 2).zip(self.bytes.chunks_exact_mut(depth / 2));
        dispatch!(self.isa, _ => {
            for (centred, bytes) in rows {
                for ((pair, taken), left) in centred.iter_mut().zip(bytes).zip(&mut left) {
                    *taken = take_pair(pair, storage);
                    *left |= *pair;
                }
            }
        });
        let steps = left.chunks_exact(storage.group() / 2).enumerate();
        steps.filter(|(_, left)| left.iter().any(|&pair| pair != 0)).map(|(step, _)| step).collect()
    }

    /// Appends a panel that is `width` wide to `data`. Gives its size in bytes, and its extra steps.
    pub fn pack(
        &mut self,
        channels: Range<usize>,
        storage: Storage,
        width: usize,
        data: &mut Aligned,
    ) -> (usize, Vec<usize>) {
        let depth = self.load(channels, storage.group());
        let (steps, mut extra_steps) = (depth / storage.group(), Vec::new());
        let (mut extra, pairs) = (Vec::new(), storage.group() / 2);
        let rows = if storage.weight_bytes() == 2 {
            cast_slice(&self.centred)
        } else {
            // What does not fit a byte is multiplied in extra steps, which read the same activations again.
            for step in self.take_bytes(depth, storage) {
                let own = step * pairs..(step + 1) * pairs;
                while self.centred.chunks_exact(depth / 2).any(|row| row[own.clone()].iter().any(|&pair| pair != 0)) {
                    for row in self.centred.chunks_exact_mut(depth / 2) {
                        extra.extend(row[own.clone()].iter_mut().map(|pair| take_pair(pair, storage)));
                    }
                    extra.resize(extra.len().next_multiple_of(width * pairs), 0);
                    extra_steps.push(step);
                }
            }
            cast_slice::<u16, u8>(&self.bytes)
        };
        let step_bytes = storage.group() * storage.weight_bytes();
        let packed = data.append((steps + extra_steps.len()) * width * step_bytes);
        transpose_apart(rows, packed, [rows.len() / step_bytes / steps, steps], [steps, width], step_bytes);
        packed[steps * width * step_bytes..].copy_from_slice(cast_slice(&extra));
        if storage.is_split() {
            reorder_halves(packed, [0, 2, 4, 6, 1, 3, 5, 7]);
        }
        (packed.len(), extra_steps)
    }
}

/// Puts the 16-bit halves of each 16-byte vector in this order.
#[inline(always)]
pub(super) fn reorder_halves(vectors: &mut [u8], order: [usize; 8]) {
    for vector in cast_slice_mut::<u8, [[u8; 2]; 8]>(vectors) {
        *vector = order.map(|half| vector[half]);
    }
}

/// Takes from a pair of weights the most that `storage` can hold. Whole-word arithmetic lets the loop vectorise.
#[inline(always)]
fn take_pair(pair: &mut i32, storage: Storage) -> u16 {
    let (low, high) = (*pair << 16 >> 16, *pair >> 16);
    let least = if storage == Storage::SplitBytes { -127 } else { -128 };
    let first = low.max(least).min(127);
    let used = if storage == Storage::BoundedBytes { first } else { 0 };
    let second = high.max(least - used.min(0)).min((128 - used).min(127));
    *pair = (low - first) & 0xffff | (high - second) << 16;
    (first & 0xff | second << 8) as u16
}
