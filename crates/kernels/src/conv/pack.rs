//! The steps of packing: where a window's elements lie, and how integer weights are made to fit their storage.

use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use tensorite_cpu::{Isa, Level, dispatch};

use super::stage::Stager;
use crate::copy::transpose_apart;
use crate::image::Geometry;
use crate::matmul::dot::Storage;
use crate::matmul::quantization::Centring;
use crate::matmul::tile::{Run, STEP};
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
    pub fn add_runs(&self, channel: usize, extra_steps: &[usize], element_bytes: usize, runs: &mut Vec<Run>) {
        let group_start = channel / self.per_group[1] * self.per_group[0];
        let steps = (self.len * element_bytes).div_ceil(STEP);
        let run = |first: usize, count: usize| {
            let start = (group_start + self.starts[first / steps]) * element_bytes + first % steps * STEP;
            Run { start, end: start + count * STEP }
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
        if compact && can_narrow { Storage::NarrowWords } else { Storage::Words }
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
        (0..depth / 4).filter(|step| left[2 * step] | left[2 * step + 1] != 0).collect()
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
        let len = match storage {
            Storage::Words => append_transposed(&self.centred, steps, width, &[], data),
            Storage::NarrowWords => {
                self.take_bytes(depth, Storage::Bytes);
                append_transposed(&self.bytes, steps, width, &[], data)
            }
            Storage::Bytes | Storage::SignedBytes | Storage::BoundedBytes => {
                // What does not fit a byte is multiplied in extra steps, which read the same activations again.
                let mut extra = Vec::new();
                for step in self.take_bytes(depth, storage) {
                    while self.centred.chunks_exact(depth / 2).any(|row| row[2 * step..][..2] != [0; 2]) {
                        let take = |row: &mut [i32]| [0, 1].map(|pair| take_pair(&mut row[2 * step + pair], storage));
                        extra.extend(self.centred.chunks_exact_mut(depth / 2).map(take));
                        extra.resize(extra.len().next_multiple_of(width), [0; 2]);
                        extra_steps.push(step);
                    }
                }
                append_transposed(self.bytes.as_chunks().0, steps, width, &extra, data)
            }
        };
        (len, extra_steps)
    }
}

/// Appends rows of `steps` as columns, followed by `extra`. Gives their size in bytes.
fn append_transposed<T: Pod>(rows: &[T], steps: usize, width: usize, extra: &[T], data: &mut Aligned) -> usize {
    let packed: &mut [T] = cast_slice_mut(data.append(size_of::<T>() * (steps * width + extra.len())));
    transpose_into(rows, steps, packed, width);
    packed[steps * width..].copy_from_slice(extra);
    size_of_val(packed)
}

/// Takes from a pair of weights the most that `storage` can hold. Whole-word arithmetic lets the loop vectorise.
#[inline(always)]
fn take_pair(pair: &mut i32, storage: Storage) -> u16 {
    let (low, high) = (*pair << 16 >> 16, *pair >> 16);
    let first = low.clamp(-128, 127);
    let used = if storage == Storage::BoundedBytes { first } else { 0 };
    let second = high.max(-128 - used.min(0)).min((128 - used).min(127));
    *pair = (low - first) & 0xffff | (high - second) << 16;
    (first & 0xff | second << 8) as u16
}
