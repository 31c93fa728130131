//! Lays weights out as the tile reads them: panels of output channels, step by step.

use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use tensorite_cpu::{Isa, Level, dispatch};

use crate::copy::transpose_apart;
use crate::image::Geometry;
use crate::matmul::dot::Storage;
use crate::matmul::quantization::Weights8;
use crate::matmul::tile::{Run, STEP};
use crate::memory::Aligned;

/// The weights of a few vectors of output channels.
pub(super) struct Panel {
    pub channels: Range<usize>,
    pub runs: Vec<Run>,
    pub weights: Aligned,
    pub weight_bytes: usize,
}

/// Where a window's elements lie: stretches of equal length, in the order of the weights.
pub(super) struct Stretches {
    /// In elements from the window's start, for the first group.
    pub starts: Vec<usize>,
    pub len: usize,
    /// The input and output channels in a group.
    per_group: [usize; 2],
}

impl Stretches {
    /// For images whose rows are `row_len` elements apart.
    pub fn new(g: &Geometry, row_len: usize) -> Stretches {
        let per_group = [g.in_channels / g.groups, g.out_channels / g.groups];
        let tap =
            |tap: usize| tap / g.size[1] * g.dilation[0] * row_len + tap % g.size[1] * g.dilation[1] * g.in_channels;
        let taps = g.size[0] * g.size[1];
        let adjacent = |count: &usize| (0..*count).all(|index| tap(index) == index * per_group[0]);
        let joined = [taps, g.size[1]].into_iter().find(adjacent).unwrap_or(1);
        Stretches { starts: (0..taps).step_by(joined).map(tap).collect(), len: joined * per_group[0], per_group }
    }

    /// The runs of the panel that starts at `channel`. Each is rounded up to whole steps, which meet zero weights.
    fn runs(&self, channel: usize, element_bytes: usize) -> Vec<Run> {
        let group_start = channel / self.per_group[1] * self.per_group[0];
        let run = |start: &usize| {
            let offset = (group_start + start) * element_bytes;
            Run { start: offset, end: offset + (self.len * element_bytes).next_multiple_of(STEP) }
        };
        self.starts.iter().map(run).collect()
    }
}

/// Writes `rows`, each `len` long, as the first columns of `packed`, whose rows are `width` long.
fn transpose_into<T: Pod>(rows: &[T], len: usize, packed: &mut [T], width: usize) {
    transpose_apart(cast_slice(rows), cast_slice_mut(packed), [rows.len() / len, len], [len, width], size_of::<T>());
}

pub(super) fn pack_floats(weights: &[f32], stretches: &Stretches, channels: Range<usize>, lanes: usize) -> Panel {
    let (depth, width) = (stretches.starts.len() * stretches.len, channels.len().next_multiple_of(lanes));
    let mut packed = Aligned::zeros(4 * depth * width);
    transpose_into(&weights[channels.start * depth..channels.end * depth], depth, packed.as_mut_slice(), width);
    Panel { runs: stretches.runs(channels.start, 4), channels, weights: packed, weight_bytes: 4 * depth * width }
}

/// Packs integer panels, reusing its buffers from one to the next.
pub(super) struct IntegerPacker<'a> {
    isa: Isa,
    weights: Weights8<'a>,
    stretches: &'a Stretches,
    /// The panel's weights less their zero points, channel by channel, in whole steps: two `i16` an entry.
    centred: Vec<i32>,
    /// What of each pair fits in two bytes.
    bytes: Vec<u16>,
    /// The sum of each packed channel's centred weights.
    pub sums: Vec<i32>,
}

impl<'a> IntegerPacker<'a> {
    pub fn new(isa: Isa, weights: Weights8<'a>, stretches: &'a Stretches, channels: usize) -> IntegerPacker<'a> {
        IntegerPacker { isa, weights, stretches, centred: Vec::new(), bytes: Vec::new(), sums: vec![0; channels] }
    }

    /// Picks the fastest storage, judging by a few channels. `pixels` is how often each weight is used in a run.
    pub fn choose_storage(&mut self, pixels: usize, lanes: usize) -> Storage {
        let steps = |group: usize| (self.stretches.len.div_ceil(group) * self.stretches.starts.len()) as f32;
        let (byte_steps, word_steps) = (steps(4), steps(2));
        if let Some((storage, speed_up)) = Storage::bytes_for(self.isa) {
            let sample = 0..self.stretches.per_group[1].min(3 * lanes);
            let depth = self.load(sample, 4);
            let extra = self.take_bytes(depth, storage).len() as f32;
            if (byte_steps + extra) * 2.0 / speed_up < word_steps {
                return storage;
            }
        }
        let fit_bytes = self.weights.zero_points.iter().all(|&zero| zero == if self.weights.signed { 0 } else { 128 });
        let narrow = fit_bytes && pixels < 100 && self.isa.level() != Level::Portable && !self.isa.has_byte_dot();
        if narrow { Storage::NarrowWords } else { Storage::Words }
    }

    /// Fills `centred`, and gives the length of each channel there.
    fn load(&mut self, channels: Range<usize>, group: usize) -> usize {
        let (len, count) = (self.stretches.len, self.stretches.starts.len());
        let padded = len.next_multiple_of(group);
        self.centred.clear();
        self.centred.resize(channels.len() * count * padded / 2, 0);
        dispatch!(self.isa, _ => {
            for (channel, row) in channels.zip(cast_slice_mut::<i32, i16>(&mut self.centred).chunks_exact_mut(count * padded)) {
                for (index, stretch) in row.chunks_exact_mut(padded).enumerate() {
                    self.weights.centre(channel, (channel * count + index) * len, &mut stretch[..len]);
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

    pub fn pack(&mut self, channels: Range<usize>, storage: Storage, lanes: usize) -> Panel {
        let (depth, width) = (self.load(channels.clone(), storage.group()), channels.len().next_multiple_of(lanes));
        let mut runs = self.stretches.runs(channels.start, storage.activations().bytes());
        let steps = depth / storage.group();
        let (weights, weight_bytes) = match storage {
            Storage::Words => transposed(&self.centred, steps, width, &[]),
            Storage::NarrowWords => {
                self.take_bytes(depth, Storage::Bytes);
                transposed(&self.bytes, steps, width, &[])
            }
            Storage::Bytes | Storage::SignedBytes | Storage::BoundedBytes => {
                // What does not fit a byte is multiplied in extra steps, which read the same activations again.
                let (mut extra, steps_per_run) = (Vec::new(), steps / runs.len());
                for step in self.take_bytes(depth, storage) {
                    let offset = runs[step / steps_per_run].start + step % steps_per_run * STEP;
                    while self.centred.chunks_exact(depth / 2).any(|row| row[2 * step..][..2] != [0; 2]) {
                        let take = |row: &mut [i32]| [0, 1].map(|pair| take_pair(&mut row[2 * step + pair], storage));
                        extra.extend(self.centred.chunks_exact_mut(depth / 2).map(take));
                        extra.resize(extra.len().next_multiple_of(width), [0; 2]);
                        runs.push(Run { start: offset, end: offset + STEP });
                    }
                }
                transposed(self.bytes.as_chunks().0, steps, width, &extra)
            }
        };
        Panel { channels, runs, weights, weight_bytes }
    }
}

/// Rows of `steps` as columns, followed by `extra`, and their size in bytes.
fn transposed<T: Pod>(rows: &[T], steps: usize, width: usize, extra: &[T]) -> (Aligned, usize) {
    let bytes = size_of::<T>() * (steps * width + extra.len());
    let mut packed = Aligned::zeros(bytes);
    transpose_into(rows, steps, packed.as_mut_slice(), width);
    packed.as_mut_slice()[steps * width..][..extra.len()].copy_from_slice(extra);
    (packed, bytes)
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
