//! Maps bytes through a table of 256.

use tensorite_cpu::{Isa, Level};

/// Sets `output[i]` to `table[input[i]]`.
pub fn lookup(isa: Isa, table: &[u8; 256], input: &[u8], output: &mut [u8]) {
    let input = &input[..output.len()];
    let done = match isa.level() {
        Level::Portable => 0,
        #[cfg(target_feature = "simd128")]
        Level::Wasm => 0,
        #[cfg(feature = "emulation")]
        Level::Emulated => 0,
        // SAFETY: `isa` proves the instructions.
        #[cfg(target_arch = "x86_64")]
        Level::Avx2 => unsafe { x86::avx2(table, input, output) },
        // SAFETY: `isa` proves the instructions.
        #[cfg(target_arch = "x86_64")]
        Level::Avx512 => unsafe { x86::avx512(table, input, output) },
        #[cfg(target_arch = "aarch64")]
        Level::Neon => neon(table, input, output),
    };
    for (y, &x) in output[done..].iter_mut().zip(&input[done..]) {
        *y = table[usize::from(x)];
    }
}

/// Each function maps the whole vectors, and gives how many bytes that was.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    /// Looks up pairs of entries as 16-bit words, since permuting bytes across lanes needs VBMI.
    #[target_feature(enable = "avx512f,avx512bw")]
    pub(super) fn avx512(table: &[u8; 256], input: &[u8], output: &mut [u8]) -> usize {
        // SAFETY: vectors are plain bytes.
        let [a, b, c, d] = unsafe { transmute::<[u8; 256], [__m512i; 4]>(*table) };
        let pairs = |index: __m512i, upper: __mmask32| {
            _mm512_mask_blend_epi16(
                upper,
                _mm512_permutex2var_epi16(a, index, b),
                _mm512_permutex2var_epi16(c, index, d),
            )
        };
        for (y, x) in output.as_chunks_mut().0.iter_mut().zip(input.as_chunks().0) {
            // SAFETY: vectors are plain bytes.
            let x = unsafe { transmute::<[u8; 64], __m512i>(*x) };
            let low_first = _mm512_slli_epi16::<8>(x);
            let even = pairs(_mm512_srli_epi16::<1>(x), _mm512_movepi16_mask(low_first));
            let odd = pairs(_mm512_srli_epi16::<9>(x), _mm512_movepi16_mask(x));
            let high_bytes = _mm512_set1_epi16(-256);
            let firsts = _mm512_ternarylogic_epi32::<0xca>(high_bytes, _mm512_slli_epi16::<8>(odd), even);
            let seconds = _mm512_ternarylogic_epi32::<0xca>(high_bytes, odd, _mm512_srli_epi16::<8>(even));
            let found = _mm512_mask_blend_epi8(_mm512_movepi8_mask(_mm512_slli_epi16::<7>(x)), firsts, seconds);
            // SAFETY: vectors are plain bytes.
            *y = unsafe { transmute::<__m512i, [u8; 64]>(found) };
        }
        output.len() / 64 * 64
    }

    /// A shuffle gives zero for a negative index. Counting an index down by 16s, it therefore picks from every row
    /// of its half of the table up to its own, and rows stored as differences cancel all but that one.
    #[target_feature(enable = "avx2")]
    pub(super) fn avx2(table: &[u8; 256], input: &[u8], output: &mut [u8]) -> usize {
        // SAFETY: vectors are plain bytes.
        let rows = unsafe { transmute::<[u8; 256], [__m128i; 16]>(*table) };
        let mut differences = [_mm256_setzero_si256(); 16];
        for (row, difference) in differences.iter_mut().enumerate() {
            let below = if row % 8 == 0 { _mm_setzero_si128() } else { rows[row - 1] };
            *difference = _mm256_broadcastsi128_si256(_mm_xor_si128(rows[row], below));
        }
        for (y, x) in output.as_chunks_mut().0.iter_mut().zip(input.as_chunks().0) {
            // SAFETY: vectors are plain bytes.
            let x = unsafe { transmute::<[u8; 32], __m256i>(*x) };
            let mut index = _mm256_and_si256(x, _mm256_set1_epi8(127));
            let (mut lower, mut upper) = (_mm256_setzero_si256(), _mm256_setzero_si256());
            for row in 0..8 {
                lower = _mm256_xor_si256(lower, _mm256_shuffle_epi8(differences[row], index));
                upper = _mm256_xor_si256(upper, _mm256_shuffle_epi8(differences[row + 8], index));
                index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
            }
            // SAFETY: vectors are plain bytes.
            *y = unsafe { transmute::<__m256i, [u8; 32]>(_mm256_blendv_epi8(lower, upper, x)) };
        }
        output.len() / 32 * 32
    }
}

#[cfg(target_arch = "aarch64")]
fn neon(table: &[u8; 256], input: &[u8], output: &mut [u8]) -> usize {
    use std::arch::aarch64::*;
    // SAFETY: every AArch64 processor has these instructions, and each pointer is to as many bytes as are accessed.
    unsafe {
        let quarters = [0, 64, 128, 192].map(|start| vld1q_u8_x4(table[start..].as_ptr()));
        for (y, x) in output.chunks_exact_mut(16).zip(input.chunks_exact(16)) {
            let (mut index, mut found) = (vld1q_u8(x.as_ptr()), vdupq_n_u8(0));
            for quarter in quarters {
                found = vqtbx4q_u8(found, quarter, index);
                index = vsubq_u8(index, vdupq_n_u8(64));
            }
            vst1q_u8(y.as_mut_ptr(), found);
        }
    }
    output.len() / 16 * 16
}
