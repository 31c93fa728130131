//! A layer's weights as the tile reads them: panels of output channels, step by step.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use tensorite_cpu::Isa;

use super::balance::Balance;
use super::layer::{Layer, Numbers};
use super::pack::{IntegerPacker, Stretches, reorder_halves, transpose_into};
use crate::copy::transpose_apart;
use crate::image::Geometry;
use crate::matmul::dot::Storage;
use crate::matmul::encoding::Encoding;
use crate::matmul::quantization::Centring;
use crate::matmul::tile::fast_inner::{self, PANEL_TRAILER};
use crate::matmul::tile::{Microkernel, float_microkernel, integer_microkernel, split_channels};
use crate::memory::{Aligned, product, whole_lines};
use crate::weights::{Form, Refusal, form_of};

/// Integer weights that meet fewer pixels than this are bound by memory, and stay bytes even where words multiply faster.
const FEW_PIXELS: usize = 100;

/// So do fully connected hybrid layers of this size, whose next input may well be one row.
const LARGE_HYBRID_BYTES: usize = 64 << 10;

/// The weights of a few vectors of output channels.
pub(super) struct Panel {
    pub channels: Range<usize>,
    pub bytes: Range<usize>,
    /// The steps that are taken again after all others, with what did not fit a byte the first time.
    pub extra_steps: Vec<usize>,
}

/// All that a packed layout depends on.
#[derive(Clone, PartialEq)]
pub(super) struct Layout {
    isa: Isa,
    channels: usize,
    groups: usize,
    depth: usize,
    /// A channel's weights come in pieces of this length, each padded to whole steps.
    piece: usize,
    /// Whether every stretch of a window, in an input of any size, is whole steps of [`Storage::Octets`].
    has_octets: bool,
    /// Whether floats take the fast inner product, if their values suit it.
    balances: bool,
    /// `None` for floats.
    integers: Option<Centring>,
}

pub(super) struct Panels {
    pub layout: Layout,
    /// `None` for floats.
    pub storage: Option<Storage>,
    pub microkernel: Box<dyn Microkernel>,
    pub list: Vec<Panel>,
    data: Aligned,
    /// The sum of each channel's centred integer weights.
    pub sums: Vec<i32>,
    /// For the fast inner product.
    balance: Option<Balance>,
}

impl Layout {
    pub fn new(isa: Isa, numbers: Numbers<'_>, g: &Geometry) -> Layout {
        let (depth, integers) = (g.depth(), numbers.weights8().map(Centring::of));
        let stretch = Stretches::of(g).len;
        let piece = if integers.is_some() && !stretch.is_multiple_of(4) { stretch } else { depth };
        // Half-empty vectors do no more work than full ones of half the width, and are slower to store.
        let isa = if integers.is_some() { isa } else { isa.narrowed_to((2 * g.out_channels / g.groups - 1).max(8)) };
        let has_octets = isa.has_byte_matrix() && (g.in_channels / g.groups).is_multiple_of(Storage::Octets.group());
        let balances = integers.is_none() && Balance::pays(isa, g);
        Layout { isa, channels: g.out_channels, groups: g.groups, depth, piece, has_octets, balances, integers }
    }

    /// About the most memory that packing takes.
    pub fn room(&self) -> usize {
        let width = (self.channels / self.groups).next_multiple_of(self.isa.lanes());
        let row = if self.integers.is_some() { 2 * self.padded_depth(4) } else { 4 * (self.depth + PANEL_TRAILER) };
        product([self.groups, width, row + size_of::<Panel>() / self.isa.lanes()])
    }

    fn padded_depth(&self, group: usize) -> usize {
        self.depth / self.piece * self.piece.next_multiple_of(group)
    }
}

impl Panels {
    /// The layer's panels, from its store. `g` is its geometry, or another view of that.
    pub fn of(isa: Isa, layer: &Layer<'_>, g: &Geometry) -> Result<Arc<Panels>, Refusal> {
        let layout = Layout::new(isa, layer.numbers, g);
        let is_large_hybrid = matches!(layer.numbers, Numbers::Hybrid { .. })
            && g.is_pointwise()
            && layer.weights.byte_len() >= LARGE_HYBRID_BYTES;
        let pack =
            |weights: &[u8]| Panels::pack(layout.clone(), weights, is_large_hybrid || g.out_pixels() < FEW_PIXELS);
        form_of(layer.weights, layout.room(), |panels: &Panels| panels.layout == layout, pack)
    }

    /// `compact` prefers the storage that takes the least memory to the one that multiplies the fastest.
    pub fn pack(layout: Layout, weights: &[u8], compact: bool) -> Panels {
        let Layout { isa, channels, groups, depth, piece, has_octets, balances, ref integers } = layout;
        if cfg!(target_arch = "x86_64")
            && balances
            && let Some(balanced) = Panels::balanced(&layout, cast_slice(weights))
        {
            return balanced;
        }
        let mut packer =
            integers.as_ref().map(|centring| IntegerPacker::new(isa, centring, weights, [channels, depth, piece]));
        let storage = packer.as_mut().map(|packer| match packer.choose_storage(channels / groups, compact) {
            Storage::SignedBytes if has_octets => Storage::Octets,
            storage => storage,
        });
        let microkernel = storage.map_or_else(|| float_microkernel(isa), |storage| integer_microkernel(isa, storage));
        let row_bytes =
            storage.map_or(4 * depth, |storage| layout.padded_depth(storage.group()) * storage.weight_bytes());
        let width = |channels: &Range<usize>| channels.len().next_multiple_of(isa.lanes());
        let split = split_channels(channels, groups, &*microkernel);
        let bytes = split.iter().map(|channels| whole_lines(width(channels) * row_bytes)).sum();
        let is_bounded = matches!(storage, Some(Storage::BoundedBytes | Storage::SplitBytes));
        let fits_bytes = integers.as_ref().is_some_and(Centring::fits_bytes) && !is_bounded;
        let has_extra_steps = !fits_bytes && storage.is_some_and(|storage| storage.group() > 2);
        let mut data = Aligned::with_room(bytes, if has_extra_steps { bytes } else { 0 });
        let mut list = Vec::with_capacity(split.len());
        for channels in split {
            let (start, width) = (data.as_bytes().len(), width(&channels));
            let (len, extra_steps) = match packer.as_mut().zip(storage) {
                Some((packer, storage)) => packer.pack(channels.clone(), storage, width, &mut data),
                None => {
                    let rows = &cast_slice::<u8, f32>(weights)[channels.start * depth..channels.end * depth];
                    transpose_into(rows, depth, cast_slice_mut(data.append(width * row_bytes)), width);
                    (width * row_bytes, Vec::new())
                }
            };
            list.push(Panel { channels, bytes: start..start + len, extra_steps });
        }
        data.shrink();
        let sums = packer.map_or(Vec::new(), |packer| packer.sums);
        Panels { layout, storage, microkernel, list, data, sums, balance: None }
    }

    /// Packs floats for the fast inner product, if they suit it.
    fn balanced(layout: &Layout, weights: &[f32]) -> Option<Panels> {
        let (&Layout { isa, channels, depth, .. }, steps) = (layout, layout.depth + PANEL_TRAILER);
        let (mut balance, microkernel) = (Balance::new(isa, weights, depth)?, fast_inner::microkernel(isa));
        let split = split_channels(channels, 1, &*microkernel);
        let width = |channels: &Range<usize>| channels.len().next_multiple_of(isa.lanes());
        let mut data = Aligned::with_room(split.iter().map(|own| whole_lines(4 * width(own) * steps)).sum(), 0);
        let (factors, mut list, mut scaled) = (balance.weight_factors(), Vec::with_capacity(split.len()), Vec::new());
        for channels in split {
            let (start, width) = (data.as_bytes().len(), width(&channels));
            balance.scale_weights(&weights[channels.start * depth..channels.end * depth], &factors, &mut scaled);
            transpose_into(&scaled, steps, cast_slice_mut(data.append(4 * width * steps)), width);
            list.push(Panel { channels, bytes: start..start + 4 * width * steps, extra_steps: Vec::new() });
        }
        if !balance.suits_weights() {
            return None;
        }
        let (layout, balance) = (layout.clone(), Some(balance));
        Some(Panels { layout, storage: None, microkernel, list, data, sums: Vec::new(), balance })
    }

    /// What must first scale the rows that these panels meet.
    #[inline]
    pub fn balance(&self) -> Option<&Balance> {
        self.balance.as_ref().filter(|_| cfg!(target_arch = "x86_64"))
    }

    /// How the microkernel reads activations.
    pub fn reads(&self) -> Encoding {
        self.storage.map_or(Encoding::Float, Storage::activations)
    }

    #[inline(always)]
    pub fn weights(&self, panel: &Panel) -> *const u8 {
        self.data.as_ptr::<u8>().wrapping_add(panel.bytes.start)
    }

    pub fn weight_bytes(&self) -> usize {
        self.data.as_bytes().len()
    }

    /// Writes the original integers of a panel's channels.
    fn unpack_integers(&self, panel: &Panel, storage: Storage, centring: &Centring, original: &mut [u8]) {
        let (&Layout { depth, piece, .. }, group) = (&self.layout, storage.group());
        let (count, width) = (panel.channels.len(), panel.channels.len().next_multiple_of(self.layout.isa.lanes()));
        let (steps, step_bytes) = (self.layout.padded_depth(group) / group, group * storage.weight_bytes());
        let all_steps = steps + panel.extra_steps.len();
        let (mut rows, mut centred) = (vec![0u8; count * all_steps * step_bytes], Vec::new());
        let mut packed = Cow::from(&self.data.as_bytes()[panel.bytes.clone()]);
        if storage.is_split() {
            reorder_halves(packed.to_mut(), [0, 4, 1, 5, 2, 6, 3, 7]);
        }
        transpose_apart(&packed, &mut rows, [all_steps, count], [width, all_steps], step_bytes);
        let rows = rows.chunks_exact(all_steps * step_bytes).zip(original.chunks_exact_mut(depth));
        for (channel, (row, original)) in panel.channels.clone().zip(rows) {
            centred.clear();
            match storage.weight_bytes() {
                2 => centred.extend(row.as_chunks().0.iter().map(|&word| i16::from_ne_bytes(word))),
                _ => centred.extend(row.iter().map(|&byte| i16::from(byte as i8))),
            }
            let (centred, extra) = centred.split_at_mut(steps * group);
            for (&step, extra) in panel.extra_steps.iter().zip(extra.chunks_exact(group)) {
                centred[step * group..].iter_mut().zip(extra).for_each(|(weight, extra)| *weight += extra);
            }
            for (from, to) in centred.chunks_exact(piece.next_multiple_of(group)).zip(original.chunks_exact_mut(piece))
            {
                centring.restore(channel, from, to);
            }
        }
    }
}

impl Form for Panels {
    fn bytes(&self) -> usize {
        let tables = size_of_val(&self.list[..]) + size_of_val(&self.sums[..]);
        self.weight_bytes() + tables + self.balance().map_or(0, Balance::bytes)
    }

    fn is_lossless(&self) -> bool {
        self.balance().is_none_or(|balance| balance.is_lossless)
    }

    fn unpack(&self, original: &mut [u8]) {
        let (depth, lanes) = (self.layout.depth, self.layout.isa.lanes());
        for panel in &self.list {
            let (first, count) = (panel.channels.start, panel.channels.len());
            match self.storage.zip(self.layout.integers.as_ref()) {
                Some((storage, centring)) => {
                    self.unpack_integers(panel, storage, centring, &mut original[first * depth..])
                }
                None => {
                    let (from, to) = (&self.data.as_bytes()[panel.bytes.clone()], &mut original[4 * first * depth..]);
                    let width = count.next_multiple_of(lanes);
                    let Some(balance) = self.balance() else {
                        transpose_apart(from, to, [depth, count], [width, depth], 4);
                        continue;
                    };
                    let (steps, mut scaled) = (depth + PANEL_TRAILER, vec![0f32; count * (depth + PANEL_TRAILER)]);
                    transpose_apart(from, cast_slice_mut(&mut scaled), [steps, count], [width, steps], 4);
                    balance.restore_weights(&scaled, to);
                }
            }
        }
    }
}
