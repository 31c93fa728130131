//! Random numbers. A seeded op gives the same stream as in TensorFlow and LiteRT.

use std::collections::HashMap;
use std::f32::consts::TAU;
use std::hash::{BuildHasher, RandomState};

use tensorite_buffer::{DType, afford};
use tensorite_graph::compose::{dims_of, size_of};
use tensorite_graph::{Array, Builder, Result, TensorType, Value, bail, ensure};

use super::{Definition, many, raw};
use crate::invocation::Invocation;
use crate::schema::{hlo_rng, random};

pub const OPS: &[Definition] = &[
    raw(148, "RANDOM_UNIFORM", |b, c| reals(b, c, |pair| pair.map(unit_float))),
    raw(146, "RANDOM_STANDARD_NORMAL", |b, c| reals(b, c, box_muller)),
    raw(149, "MULTINOMIAL", multinomial),
    many(204, "STABLEHLO_RNG_BIT_GENERATOR", bit_generator),
];

fn halves(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

/// Philox 4x32 with ten rounds (Salmon and others, 2011).
fn philox(key: u64, counter: u128) -> [u32; 4] {
    let mut key = halves(key);
    let mut words = [0, 32, 64, 96].map(|shift| (counter >> shift) as u32);
    for _ in 0..10 {
        let (first, second) = (halves(0xD251_1F53 * u64::from(words[0])), halves(0xCD9E_8D57 * u64::from(words[2])));
        words = [second[1] ^ words[1] ^ key[0], second[0], first[1] ^ words[3] ^ key[1], first[0]];
        key = [key[0].wrapping_add(0x9E37_79B9), key[1].wrapping_add(0xBB67_AE85)];
    }
    words
}

/// Threefry 2x32 with twenty rounds, from the same paper.
fn threefry(key: u64, counter: u64) -> [u32; 2] {
    const ROTATIONS: [[u32; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
    let [low, high] = halves(key);
    let keys = [low, high, low ^ high ^ 0x1BD1_1BDA];
    let [mut x, mut y] = halves(counter);
    for group in 0..6 {
        (x, y) = (x.wrapping_add(keys[group % 3]), y.wrapping_add(keys[(group + 1) % 3]).wrapping_add(group as u32));
        for rotation in ROTATIONS[group % 2].into_iter().filter(|_| group < 5) {
            x = x.wrapping_add(y);
            y = y.rotate_left(rotation) ^ x;
        }
    }
    [x, y]
}

/// Each op's key and next counter, by the op's place in the file.
#[derive(Default)]
struct Streams(HashMap<usize, (u64, u128)>);

/// The op's next words, in pairs. Its stream moves on by `blocks` of four.
fn draw(b: &dyn Builder, c: &Invocation, blocks: u128) -> Result<impl Iterator<Item = [u32; 2]> + use<>> {
    let mut state = b.state()?;
    let (key, counter) = state.store::<Streams>().0.entry(c.node.position).or_insert_with(|| {
        let seeds = Some([random::SEED, random::SEED2].map(|field| c.options.get(field).cast_unsigned()))
            .filter(|seeds| *seeds != [0, 0]);
        let [key, high] = seeds.unwrap_or_else(|| [0, 1].map(|half| RandomState::new().hash_one(half)));
        (key, u128::from(high) << 64)
    });
    let (key, first) = (*key, std::mem::replace(counter, counter.wrapping_add(blocks)));
    Ok((0..).map(move |block| philox(key, first.wrapping_add(block))).flat_map(|[a, b, c, d]| [[a, b], [c, d]]))
}

fn unit_float(bits: u32) -> f32 {
    f32::from_bits(1f32.to_bits() | bits & 0x7F_FFFF) - 1.0
}

fn box_muller(pair: [u32; 2]) -> [f32; 2] {
    let radius = (-2.0 * unit_float(pair[0]).max(1e-7).ln()).sqrt();
    <[f32; 2]>::from((TAU * unit_float(pair[1])).sin_cos()).map(|part| part * radius)
}

/// A tensor whose bytes are filled from `words`.
fn filled(ty: TensorType, words: impl Iterator<Item = u32>) -> Result<Value> {
    let mut array = Array::zeros(ty)?;
    array.bytes_mut()?.iter_mut().zip(words.flat_map(u32::to_ne_bytes)).for_each(|(to, from)| *to = from);
    Ok(array.into())
}

fn reals(b: &dyn Builder, c: &Invocation, shape: fn([u32; 2]) -> [f32; 2]) -> Result<Value> {
    let ty = TensorType::new(DType::F32, &c.sizes(0)?)?;
    let pairs = draw(b, c, ty.count().div_ceil(4) as u128)?;
    filled(ty, pairs.flat_map(shape).map(f32::to_bits))
}

fn multinomial(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let ([batch, classes], samples) = (dims_of(&c[0], "the logits")?, size_of(c.int(1)?)?);
    ensure!(classes > 0, "there is no class to draw");
    let (ty, logits) = (TensorType::new(DType::U32, &[batch, samples])?, c[0].to_vec::<f64>()?);
    afford(ty.byte_len(), 2)?;
    // TensorFlow reserves this much of the stream, far more than it uses.
    let mut pairs = draw(b, c, batch as u128 * samples.next_multiple_of(4) as u128 * 512)?;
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

/// The state is a key and a counter, of which only the low 64 bits count up. The key stands in for missing high bits.
fn bit_generator(b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
    const THREEFRY: i8 = 2;
    let mut state = c[0].to_vec::<u64>()?;
    let (&[key, first, high] | &[key @ high, first]) = &state[..] else { bail!("the state cannot be {}", c[0].ty()) };
    let ty = TensorType::new(c.output_type(1)?, &c.output(1).shape)?;
    let (words, counters) = (ty.byte_len().div_ceil(4) as u64, (0..).map(|block| first.wrapping_add(block)));
    let (bits, blocks) = match c.options.get(hlo_rng::ALGORITHM) {
        THREEFRY => (filled(ty, counters.flat_map(|low| threefry(key, low)))?, words.div_ceil(2)),
        _ => {
            let block = |low| philox(key, u128::from(high) << 64 | u128::from(low));
            (filled(ty, counters.flat_map(block))?, words.div_ceil(4))
        }
    };
    state[1] = first.wrapping_add(blocks);
    Ok(vec![b.constant(state, c[0].shape())?, bits])
}
