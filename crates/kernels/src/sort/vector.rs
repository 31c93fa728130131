//! Vectors of keys on x86-64.

use std::arch::x86_64::*;

use tensorite_cpu::simd::{Avx2, Avx512};

use super::quick::Keys;

/// For each set of lanes, the order that puts them first and the others after. A lane is `PARTS` indices.
const fn orders<const SETS: usize, const PARTS: usize>() -> [[u8; 8]; SETS] {
    let (mut table, mut set) = ([[0; 8]; SETS], 0);
    while set < SETS {
        let (mut next, mut part) = ([set.count_ones() as usize * PARTS, 0], 0);
        while part < 8 {
            let side = set >> (part / PARTS) & 1;
            table[set][next[side]] = part as u8;
            (next[side], part) = (next[side] + 1, part + 1);
        }
        set += 1;
    }
    table
}

static OF_EIGHT: [[u8; 8]; 256] = orders::<256, 1>();
static OF_FOUR: [[u8; 8]; 16] = orders::<16, 2>();

/// [`Keys::swapped`] for lanes of 32 bits.
#[inline]
#[target_feature(enable = "avx2")]
fn swap_words(x: __m256i, bits: usize) -> __m256i {
    let lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    _mm256_permutevar8x32_epi32(x, _mm256_xor_si256(lanes, _mm256_set1_epi32(bits as i32)))
}

/// [`Keys::blend`] for lanes of 32 bits.
#[inline]
#[target_feature(enable = "avx2")]
fn blend_words(low: __m256i, high: __m256i, bit: usize) -> __m256i {
    let (lanes, bit) = (_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(bit as i32));
    _mm256_blendv_epi8(low, high, _mm256_cmpeq_epi32(_mm256_and_si256(lanes, bit), bit))
}

/// All bits of the first `count` lanes of 32 bits.
#[inline]
#[target_feature(enable = "avx2")]
fn first_words(count: usize) -> __m256i {
    _mm256_cmpgt_epi32(_mm256_set1_epi32(count as i32), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))
}

fn first_bits(count: usize) -> u32 {
    (1 << count) - 1
}

macro_rules! keys {
    (
        $token:ty, $key:ty, $vector:ty, $lanes:literal,
        |$from:ident, $to:ident, $x:ident, $count:ident| $load:expr, $store:expr;
        $(fn $name:ident($($arg:ident: $ty:ty),*) -> $out:ty $body:block)*
    ) => {
        impl Keys<$key> for $token {
            const LANES: usize = $lanes;
            type V = $vector;

            #[inline(always)]
            unsafe fn load_first(self, $from: *const $key, $count: usize) -> $vector {
                // SAFETY: the token proves the instructions, and the caller vouches for the lanes of the mask.
                unsafe { $load }
            }

            #[inline(always)]
            unsafe fn store_first(self, $to: *mut $key, $x: $vector, $count: usize) {
                // SAFETY: as above.
                unsafe { $store }
            }

            $(#[inline(always)]
            fn $name(self, $($arg: $ty),*) -> $out {
                // SAFETY: the token proves the instructions, and an order is eight readable bytes.
                unsafe { $body }
            })*
        }
    };
}

keys! {
    Avx2, i32, __m256i, 8,
    |from, to, x, count|
        _mm256_blendv_epi8(_mm256_set1_epi32(i32::MAX), _mm256_maskload_epi32(from, first_words(count)), first_words(count)),
        _mm256_maskstore_epi32(to, first_words(count), x);
    fn spread(key: i32) -> __m256i { _mm256_set1_epi32(key) }
    fn ordered(a: __m256i, b: __m256i) -> [__m256i; 2] { [_mm256_min_epi32(a, b), _mm256_max_epi32(a, b)] }
    fn swapped(x: __m256i, bits: usize) -> __m256i { swap_words(x, bits) }
    fn blend(low: __m256i, high: __m256i, bit: usize) -> __m256i { blend_words(low, high, bit) }
    fn split(x: __m256i, pivot: __m256i) -> (__m256i, usize) {
        let below = _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpgt_epi32(pivot, x))) as u8;
        let order = _mm256_cvtepu8_epi32(_mm_loadl_epi64(OF_EIGHT[usize::from(below)].as_ptr().cast()));
        (_mm256_permutevar8x32_epi32(x, order), below.count_ones() as usize)
    }
}

keys! {
    Avx2, i64, __m256i, 4,
    |from, to, x, count| {
        let lanes = first_words(2 * count);
        _mm256_blendv_epi8(_mm256_set1_epi64x(i64::MAX), _mm256_maskload_epi64(from, lanes), lanes)
    }, _mm256_maskstore_epi64(to, first_words(2 * count), x);
    fn spread(key: i64) -> __m256i { _mm256_set1_epi64x(key) }
    fn ordered(a: __m256i, b: __m256i) -> [__m256i; 2] {
        let change = _mm256_and_si256(_mm256_xor_si256(a, b), _mm256_cmpgt_epi64(a, b));
        [_mm256_xor_si256(a, change), _mm256_xor_si256(b, change)]
    }
    fn swapped(x: __m256i, bits: usize) -> __m256i { swap_words(x, 2 * bits) }
    fn blend(low: __m256i, high: __m256i, bit: usize) -> __m256i { blend_words(low, high, 2 * bit) }
    fn split(x: __m256i, pivot: __m256i) -> (__m256i, usize) {
        let below = _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_cmpgt_epi64(pivot, x))) as usize & 15;
        let order = _mm256_cvtepu8_epi32(_mm_loadl_epi64(OF_FOUR[below].as_ptr().cast()));
        (_mm256_permutevar8x32_epi32(x, order), below.count_ones() as usize)
    }
}

keys! {
    Avx512, i64, __m512i, 8,
    |from, to, x, count|
        _mm512_mask_loadu_epi64(_mm512_set1_epi64(i64::MAX), first_bits(count) as u8, from),
        _mm512_mask_storeu_epi64(to, first_bits(count) as u8, x);
    fn spread(key: i64) -> __m512i { _mm512_set1_epi64(key) }
    fn ordered(a: __m512i, b: __m512i) -> [__m512i; 2] { [_mm512_min_epi64(a, b), _mm512_max_epi64(a, b)] }
    fn swapped(x: __m512i, bits: usize) -> __m512i {
        let lanes = _mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7);
        _mm512_permutexvar_epi64(_mm512_xor_si512(lanes, _mm512_set1_epi64(bits as i64)), x)
    }
    fn blend(low: __m512i, high: __m512i, bit: usize) -> __m512i {
        _mm512_mask_blend_epi64([0xaa, 0xcc, 0xf0][bit / 2], low, high)
    }
    fn split(x: __m512i, pivot: __m512i) -> (__m512i, usize) {
        let below = _mm512_cmplt_epi64_mask(x, pivot);
        let order = _mm512_cvtepu8_epi64(_mm_loadl_epi64(OF_EIGHT[usize::from(below)].as_ptr().cast()));
        (_mm512_permutexvar_epi64(order, x), below.count_ones() as usize)
    }
}

keys! {
    Avx512, i32, __m512i, 16,
    |from, to, x, count|
        _mm512_mask_loadu_epi32(_mm512_set1_epi32(i32::MAX), first_bits(count) as u16, from),
        _mm512_mask_storeu_epi32(to, first_bits(count) as u16, x);
    fn spread(key: i32) -> __m512i { _mm512_set1_epi32(key) }
    fn ordered(a: __m512i, b: __m512i) -> [__m512i; 2] { [_mm512_min_epi32(a, b), _mm512_max_epi32(a, b)] }
    fn swapped(x: __m512i, bits: usize) -> __m512i {
        let lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
        _mm512_permutexvar_epi32(_mm512_xor_si512(lanes, _mm512_set1_epi32(bits as i32)), x)
    }
    fn blend(low: __m512i, high: __m512i, bit: usize) -> __m512i {
        _mm512_mask_blend_epi32([0xaaaa, 0xcccc, 0xf0f0, 0xff00][bit.ilog2() as usize], low, high)
    }
    fn split(x: __m512i, pivot: __m512i) -> (__m512i, usize) {
        let below = _mm512_cmplt_epi32_mask(x, pivot);
        let (count, others) = (below.count_ones() as usize, _mm512_maskz_compress_epi32(!below, x));
        (_mm512_mask_expand_epi32(_mm512_maskz_compress_epi32(below, x), !first_bits(count) as u16, others), count)
    }
}
