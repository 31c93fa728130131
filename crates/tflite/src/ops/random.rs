//! Random numbers. A seeded op gives the same stream as in TensorFlow and LiteRT.

use tensorite_graph::compose::size_of;
use tensorite_graph::{Builder, Result, TensorType, Value, bail};
use tensorite_tf_ops::random::{Stream, filled, halves, philox};

use super::{Definition, many, raw};
use crate::invocation::Invocation;
use crate::schema::{hlo_rng, random};

pub const OPS: &[Definition] = &[
    raw(148, "RANDOM_UNIFORM", |b, c| stream(c).uniform(b, &c.sizes(0)?)),
    raw(146, "RANDOM_STANDARD_NORMAL", |b, c| stream(c).normal(b, &c.sizes(0)?)),
    raw(149, "MULTINOMIAL", |b, c| stream(c).multinomial(b, &c[0], size_of(c.int(1)?)?)),
    many(204, "STABLEHLO_RNG_BIT_GENERATOR", bit_generator),
];

fn stream(c: &Invocation) -> Stream {
    Stream { node: c.node.position, seeds: [random::SEED, random::SEED2].map(|field| c.options.get(field)) }
}

/// Threefry 2x32 with twenty rounds (Salmon and others, 2011).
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
