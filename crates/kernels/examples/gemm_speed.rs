//! Prints, for each vector level, one core's multiply-add peak and the share of it that a large product reaches.
//!
//!     cargo run --release -p tensorite-kernels --example gemm_speed

use std::hint::black_box;
use std::time::Instant;

use tensorite_cpu::{Isa, Pool, Simd, dispatch};
use tensorite_kernels::matmul::{MatMul, Sizes, Stored};

const SIZE: usize = 1024;
const WORK: usize = SIZE * SIZE * SIZE;

/// As many multiply-adds as the product has, in independent chains that never leave the registers.
#[inline(always)]
fn multiply_in_registers<S: Simd>(simd: S) -> f32 {
    let (factor, term) = (simd.splat(black_box(0.5)), simd.splat(black_box(1.0)));
    let mut chains = [term; 12];
    for chain in &mut chains {
        *chain = simd.splat(black_box(3.0));
    }
    for _ in 0..WORK / S::LANES / chains.len() {
        for chain in &mut chains {
            *chain = simd.mul_add(*chain, factor, term);
        }
    }
    let mut total = 0.0;
    for chain in chains {
        total += simd.sum(chain);
    }
    total
}

fn giga_flops(run: impl FnOnce()) -> f64 {
    let start = Instant::now();
    run();
    2.0 * WORK as f64 / start.elapsed().as_nanos() as f64
}

fn main() {
    let mut rng = fastrand::Rng::with_seed(1);
    let [a, b, mut output] = [(); 3].map(|()| (0..SIZE * SIZE).map(|_| rng.f32()).collect::<Vec<_>>());
    println!("{:<10}{:>14}{:>14}{:>8}", "level", "peak GFLOP/s", "GEMM GFLOP/s", "share");
    for isa in Isa::native().into_iter().filter(|&isa| isa != Isa::PORTABLE && !isa.has_byte_dot()) {
        let product = MatMul::new(
            isa,
            Sizes { rows: SIZE, depth: SIZE, columns: SIZE },
            [Stored::densely([SIZE; 2], false); 2],
            1.0,
            vec![[0, 0]],
        );
        let mut scratch = vec![0f32; product.scratch_bytes(1) / 4 + 16];
        let aligned = scratch.as_ptr().align_offset(64);
        let scratch = bytemuck::cast_slice_mut(&mut scratch[aligned..]);
        // The best of alternating rounds, since whatever else runs can only slow one down.
        let (mut peak, mut reached) = (0f64, 0f64);
        for _ in 0..100 {
            peak = peak.max(giga_flops(|| _ = black_box(dispatch!(isa, simd => multiply_in_registers(simd)))));
            reached = reached.max(giga_flops(|| product.run(Pool::serial(), &a, &b, &mut output, scratch)));
        }
        println!("{:<10}{peak:>14.1}{reached:>14.1}{:>7.0}%", isa.name(), 100.0 * reached / peak);
    }
}
