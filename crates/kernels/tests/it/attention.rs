//! What attention leaves unread. The back end's tests compare its results with the separate ops.

use bytemuck::{cast_slice, cast_slice_mut};
use fastrand::Rng;
use tensorite_cpu::{Isa, Pool};
use tensorite_kernels::attention::{Attention, AttentionLayer, Masking};
use tensorite_kernels::matmul::Stored;

use crate::guarded::Guarded;
use crate::reference::{assert_close, floats};

#[test]
fn positions_past_the_live_ones_are_never_read_and_threads_change_no_bit() {
    let (mut rng, [size, positions, written]) = (Rng::with_seed(1), [16, 4096, 192]);
    for rows in [1, 3, 70] {
        let [queries, keys, values] = [rows, written, written].map(|count| floats(&mut rng, count * size));
        let is_live = |row: usize, at: usize| at + rows <= written + row;
        let mask: Vec<u8> = (0..rows * positions).map(|at| is_live(at / positions, at % positions).into()).collect();
        let result = |index: usize| {
            let (row, query) = (index / size, &queries[index / size * size..][..size]);
            let weight = |at: usize| query.iter().zip(&keys[at * size..]).map(|(a, b)| a * b).sum::<f32>().exp();
            let live = (0..written).filter(|&at| is_live(row, at));
            live.clone().map(|at| weight(at) * values[at * size + index % size]).sum::<f32>()
                / live.map(weight).sum::<f32>()
        };
        let expected: Vec<f32> = (0..rows * size).map(result).collect();
        // The memory ends where the written positions do.
        let operands = [&queries, &keys, &values].map(|floats| Guarded::copy_of(cast_slice(floats)));
        for isa in Isa::available() {
            let layer = AttentionLayer {
                rows,
                depth: size,
                positions,
                width: size,
                query_stride: size,
                keys: Stored { transposed: true, stride: size },
                values: Stored { transposed: false, stride: size },
                heads: vec![[0; 3]],
                score_ops: Vec::new(),
                masking: Masking::Select { keep: true, fill: -1e4 },
                mask_rows: (0..rows).collect(),
                value_factor: 1.0,
            };
            let kernel = Attention::new(isa, layer);
            let [alone, shared] = [1, 3].map(Pool::with_exactly).map(|pool| {
                let [mut output, mut scratch] =
                    [4 * expected.len(), kernel.scratch_bytes(pool.threads())].map(Guarded::dirty);
                kernel.run(
                    &pool,
                    operands.each_ref().map(|bytes| cast_slice(bytes)),
                    &mask,
                    cast_slice_mut(&mut output),
                    &mut scratch,
                );
                output.to_vec()
            });
            assert!(alone == shared);
            assert_close(&alone, cast_slice(&expected), &(isa, rows));
        }
    }
}
