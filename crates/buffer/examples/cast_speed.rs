//! Times casts on one thread, each beside a plain copy that moves as many bytes.
//!
//! `cast_speed COUNT [FROM:TO]...` prints a line for each pair: the types, the cast's seconds and the copy's.
//! `scripts/bench/cast_speed.py` runs it and compares with NumPy.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use tensorite_buffer::{Buffer, CastMode, DType, cast_bytes};
use tensorite_cpu::{Isa, Pool};

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let count: usize = arguments.next().ok_or("usage: cast_speed COUNT [FROM:TO]...")?.parse()?;
    let (isa, rounds) = (Isa::requested()?, (20_000_000 / count.max(1)).clamp(7, 300));
    let mut random = fastrand::Rng::with_seed(0);
    let values = Buffer::from_vec((0..count).map(|_| random.f32() * 100.0).collect());
    let (mut source, mut target) = (Buffer::zeros(DType::U8, count * 16)?, Buffer::zeros(DType::U8, count * 16)?);
    let (source, target) = (source.as_bytes_mut()?, target.as_bytes_mut()?);
    let cast = |from, source: &[u8], to, target: &mut [u8]| {
        cast_bytes(isa, Pool::serial(), from, source, to, target, count, CastMode::Default)
    };
    // Untouched pages would all be one page of zeros, which is quicker to read than real memory.
    source[..count * 8].fill(1);
    for pair in arguments {
        let (from, to) = pair.split_once(':').ok_or("a pair is written FROM:TO")?;
        let (from, to): (DType, DType) = (from.parse()?, to.parse()?);
        cast(DType::F32, values.as_bytes(), from, source)?;
        cast(from, source, to, target)?;
        let moved = count * (from.bits() + to.bits()) / 16;
        let (mut cast_time, mut copy_time) = (f64::MAX, f64::MAX);
        for _ in 0..rounds {
            cast_time = cast_time.min(seconds(|| drop(black_box(cast(from, source, to, target)))));
            copy_time = copy_time.min(seconds(|| black_box(&mut target[..moved]).copy_from_slice(&source[..moved])));
        }
        println!("{from} {to} {cast_time:e} {copy_time:e}");
    }
    Ok(())
}
