//! Random numbers. A seeded op starts the same stream as in TensorFlow and LiteRT.

use std::collections::HashMap;
use std::f32::consts::TAU;
use std::ops::Range;

use tensorite_buffer::{DType, afford};
use tensorite_graph::compose::dims_of;
use tensorite_graph::{Array, Builder, Result, TensorType, Value, ensure};

use crate::OpCall;

/// The low word, then the high one.
pub fn halves(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

/// Philox 4x32 with ten rounds (Salmon and others, 2011).
pub fn philox(key: u64, counter: u128) -> [u32; 4] {
    let mut key = halves(key);
    let mut words = [0, 32, 64, 96].map(|shift| (counter >> shift) as u32);
    for _ in 0..10 {
        let (first, second) = (halves(0xD251_1F53 * u64::from(words[0])), halves(0xCD9E_8D57 * u64::from(words[2])));
        words = [second[1] ^ words[1] ^ key[0], second[0], first[1] ^ words[3] ^ key[1], first[0]];
        key = [key[0].wrapping_add(0x9E37_79B9), key[1].wrapping_add(0xBB67_AE85)];
    }
    words
}

/// The stream of one op. It lasts between runs, until a reset.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stream {
    /// Tells ops apart.
    pub node: usize,
    /// If both are zero, they are drawn at random.
    pub seeds: [i64; 2],
}

/// A place in a stream.
#[derive(Clone, Copy)]
struct Cursor {
    key: u64,
    counter: u128,
}

impl Cursor {
    fn skip(self, blocks: u128) -> Cursor {
        Cursor { counter: self.counter.wrapping_add(blocks), ..self }
    }

    /// The words from here on, in pairs. A block is two pairs.
    fn pairs(self) -> impl Iterator<Item = [u32; 2]> {
        (0..).map(move |block| philox(self.key, self.skip(block).counter)).flat_map(|[a, b, c, d]| [[a, b], [c, d]])
    }
}

#[derive(Default)]
struct Cursors(HashMap<Stream, Cursor>);

fn unit_float(bits: u32) -> f32 {
    f32::from_bits(1f32.to_bits() | bits & 0x7F_FFFF) - 1.0
}

fn box_muller(pair: [u32; 2]) -> [f32; 2] {
    let radius = (-2.0 * unit_float(pair[0]).max(1e-7).ln()).sqrt();
    <[f32; 2]>::from((TAU * unit_float(pair[1])).sin_cos()).map(|part| part * radius)
}

/// A tensor whose bytes are filled from `words`.
pub fn filled(ty: TensorType, words: impl Iterator<Item = u32>) -> Result<Value> {
    let mut array = Array::zeros(ty)?;
    array.bytes_mut()?.iter_mut().zip(words.flat_map(u32::to_ne_bytes)).for_each(|(to, from)| *to = from);
    Ok(array.into())
}

impl Stream {
    /// That of a TensorFlow node.
    pub fn of(c: &OpCall) -> Stream {
        Stream { node: c.attrs.node_id(), seeds: ["seed", "seed2"].map(|name| c.attrs.int(name, 0)) }
    }

    /// Gives the stream's place, and moves it on by `blocks`.
    fn reserve(self, b: &dyn Builder, blocks: u128) -> Result<Cursor> {
        let mut state = b.state()?;
        let cursor = state.store::<Cursors>().0.entry(self).or_insert_with(|| {
            let [key, high] = match self.seeds {
                [0, 0] => [(); 2].map(|()| tensorite_cpu::sys::entropy()),
                seeds => seeds.map(i64::cast_unsigned),
            };
            Cursor { key, counter: u128::from(high) << 64 }
        });
        Ok(std::mem::replace(cursor, cursor.skip(blocks)))
    }

    fn reals(self, b: &dyn Builder, shape: &[usize], transform: fn([u32; 2]) -> [f32; 2]) -> Result<Value> {
        let ty = TensorType::new(DType::F32, shape)?;
        let pairs = self.reserve(b, ty.count().div_ceil(4) as u128)?.pairs();
        filled(ty, pairs.flat_map(transform).map(f32::to_bits))
    }

    /// Floats in `[0, 1)`.
    pub fn uniform(self, b: &dyn Builder, shape: &[usize]) -> Result<Value> {
        self.reals(b, shape, |pair| pair.map(unit_float))
    }

    /// Floats with mean 0 and deviation 1.
    pub fn normal(self, b: &dyn Builder, shape: &[usize]) -> Result<Value> {
        self.reals(b, shape, box_muller)
    }

    /// As [`Stream::normal`], but within two deviations.
    pub fn truncated_normal(self, b: &dyn Builder, shape: &[usize]) -> Result<Value> {
        // Every four results have this many blocks of their own to reject from.
        const ROOM: u128 = 256;
        let ty = TensorType::new(DType::F32, shape)?;
        let start = self.reserve(b, ty.count().div_ceil(4) as u128 * ROOM)?;
        let group = |index| start.skip(index * ROOM).pairs().flat_map(box_muller).filter(|x| x.abs() < 2.0).take(4);
        filled(ty, (0..).flat_map(group).map(f32::to_bits))
    }

    /// Integers in a range, from a word each, or from two for 64 bits.
    pub fn integers(self, b: &dyn Builder, shape: &[usize], range: Range<i64>, dtype: DType) -> Result<Value> {
        ensure!(!range.is_empty(), "there are no integers from {} up to {}", range.start, range.end);
        let (ty, is_wide) = (TensorType::new(DType::I64, shape)?, dtype.bits() == 64);
        let mut words = self.reserve(b, ty.count().div_ceil(if is_wide { 2 } else { 4 }) as u128)?.pairs().flatten();
        let draws = std::iter::from_fn(|| {
            let bits = u64::from(words.next()?) | if is_wide { u64::from(words.next()?) << 32 } else { 0 };
            Some(range.start.wrapping_add_unsigned(bits % range.end.abs_diff(range.start)).cast_unsigned())
        });
        b.cast(&filled(ty, draws.flat_map(halves))?, dtype)
    }

    /// For each row of `logits`, `samples` classes as `u32`.
    pub fn multinomial(self, b: &dyn Builder, logits: &Value, samples: usize) -> Result<Value> {
        let [batch, classes] = dims_of(logits, "the logits")?;
        ensure!(classes > 0, "there is no class to draw");
        let (ty, logits) = (TensorType::new(DType::U32, &[batch, samples])?, logits.to_vec::<f64>()?);
        afford(ty.byte_len(), 2)?;
        // TensorFlow reserves this much of the stream, far more than it uses.
        let mut pairs = self.reserve(b, batch as u128 * samples.next_multiple_of(4) as u128 * 512)?.pairs();
        let rows = logits.chunks(classes).flat_map(|logits| {
            let most = logits.iter().copied().filter(|logit| logit.is_finite()).fold(f64::MIN, f64::max);
            let mut total = 0.0;
            let mut running = |logit: &f64| {
                total += if logit.is_finite() { (logit - most).exp() } else { 0.0 };
                total
            };
            let bounds: Vec<f64> = logits.iter().map(&mut running).collect();
            let class = |[high, low]: [u32; 2]| {
                let unit = f64::from_bits(1f64.to_bits() | u64::from(high & 0xF_FFFF) << 32 | u64::from(low)) - 1.0;
                bounds.partition_point(|&bound| bound <= unit * total) as u32
            };
            pairs.by_ref().take(samples).map(class).collect::<Vec<_>>()
        });
        filled(ty, rows)
    }
}
