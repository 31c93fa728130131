use bytemuck::{cast_slice, cast_slice_mut};
use fastrand::Rng;
use tensorite_cpu::Isa;
use tensorite_kernels::sort::{Key, sort_positions};

use crate::guarded::Guarded;

fn check<K: Key + std::fmt::Debug>(keys: &[K]) {
    let mut positions: Vec<i64> = (0..keys.len() as i64).collect();
    positions.sort_by_key(|&position| keys[position as usize]);
    let expected: Vec<K> = positions.iter().map(|&position| keys[position as usize]).collect();
    for isa in Isa::available() {
        let mut sorted = Guarded::copy_of(cast_slice(keys));
        K::sort(isa, cast_slice_mut(&mut sorted));
        assert!(cast_slice::<u8, K>(&sorted) == expected, "{isa}: {keys:?}");
        let mut found = Guarded::dirty(8 * keys.len());
        sort_positions(isa, keys, cast_slice_mut(&mut found));
        assert!(cast_slice::<u8, i64>(&found) == positions, "{isa}: {keys:?}");
    }
}

#[test]
fn keys_sort_whatever_their_pattern() {
    let mut rng = Rng::with_seed(3);
    for len in (1..300).step_by(7).chain([1000, 3001]) {
        let mut patterns: [&mut dyn FnMut(i64) -> i64; 5] = [
            &mut |index| index,
            &mut |index| (len / 2 - index).abs(),
            &mut |_| i64::MAX,
            &mut |index| [i64::MIN, i64::MAX, i64::MAX - 1, 0, 1][(index * index % 7 % 5) as usize],
            &mut |_| rng.i64(..) >> rng.u32(..64),
        ];
        for pattern in &mut patterns {
            let keys: Vec<i64> = (0..len).map(pattern).collect();
            check(&keys);
            check(&keys.iter().map(|&key| key.clamp(i32::MIN.into(), i32::MAX.into()) as i32).collect::<Vec<_>>());
        }
    }
}
