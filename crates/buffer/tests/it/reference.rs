//! Casts done one element at a time, by search and wide arithmetic, with no code in common with the library's.

use std::sync::LazyLock;

use tensorite_buffer::{CastMode, DType, bf16, f16};

/// An exact number: `Real` also carries the imaginary part.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    Whole(i128),
    Real(f64, f64),
}

pub fn numeric_types() -> impl Iterator<Item = DType> + Clone {
    DType::ALL.into_iter().filter(|&dtype| dtype != DType::String)
}

/// The bits of each element.
pub fn codes(dtype: DType, bytes: &[u8], count: usize) -> Vec<u128> {
    let bits = dtype.bits();
    let code = |index: usize| {
        let mut word = [0; 16];
        word[..bits.div_ceil(8)].copy_from_slice(&bytes[index * bits / 8..][..bits.div_ceil(8)]);
        u128::from_le_bytes(word) >> (index * bits % 8) & (u128::MAX >> (128 - bits))
    };
    (0..count).map(code).collect()
}

pub fn pack(dtype: DType, codes: &[u128]) -> Vec<u8> {
    let bits = dtype.bits();
    match dtype.size() {
        Some(size) => codes.iter().flat_map(|code| code.to_le_bytes().into_iter().take(size)).collect(),
        None => {
            codes.chunks(8 / bits).map(|few| few.iter().rfold(0, |byte, &code| byte << bits | code as u8)).collect()
        }
    }
}

fn float8(code: u128, mantissa: i32, bias: i32) -> f64 {
    let (exponent, fraction) = ((code as i32 & 0x7f) >> mantissa, f64::from(code as i32 & ((1 << mantissa) - 1)));
    let digits = if exponent == 0 { fraction } else { fraction + 2f64.powi(mantissa) };
    digits * 2f64.powi(exponent.max(1) - bias - mantissa) * if code >= 0x80 { -1.0 } else { 1.0 }
}

pub fn value(dtype: DType, code: u128) -> Number {
    let real = match dtype {
        DType::Bool => return Number::Whole((code != 0).into()),
        DType::C64 => {
            return Number::Real(f32::from_bits(code as u32).into(), f32::from_bits((code >> 32) as u32).into());
        }
        DType::C128 => return Number::Real(f64::from_bits(code as u64), f64::from_bits((code >> 64) as u64)),
        DType::F16 => f16::from_bits(code as u16).to_f64(),
        DType::BF16 => bf16::from_bits(code as u16).to_f64(),
        DType::F32 => f32::from_bits(code as u32).into(),
        DType::F64 => f64::from_bits(code as u64),
        DType::F8E4M3 if code & 0x7f == 0x7f => f64::NAN,
        DType::F8E4M3 => float8(code, 3, 7),
        DType::F8E5M2 => f16::from_bits((code as u16) << 8).to_f64(),
        _ if dtype.is_signed() => return Number::Whole((code << (128 - dtype.bits())) as i128 >> (128 - dtype.bits())),
        _ => return Number::Whole(code as i128),
    };
    Number::Real(real, 0.0)
}

/// The non-negative values of a narrow float by code, then the value that the first code past them would have.
pub fn ladder(dtype: DType) -> &'static [f64] {
    const NARROW: [DType; 4] = [DType::F16, DType::BF16, DType::F8E4M3, DType::F8E5M2];
    static LADDERS: LazyLock<[Vec<f64>; 4]> = LazyLock::new(|| {
        NARROW.map(|dtype| {
            let finite = |code| match value(dtype, code) {
                Number::Real(real, _) if real.is_finite() => Some(real),
                _ => None,
            };
            let mut values: Vec<f64> = (0..).map_while(finite).collect();
            values.push(2.0 * values[values.len() - 1] - values[values.len() - 2]);
            values
        })
    });
    &LADDERS[NARROW.iter().position(|&narrow| narrow == dtype).unwrap()]
}

fn nearest_narrow(dtype: DType, number: Number) -> u128 {
    let ladder = ladder(dtype);
    let (negative, against): (bool, &dyn Fn(f64) -> std::cmp::Ordering) = match number {
        Number::Real(real, _) if real.is_nan() => return (1 << (dtype.bits() - 1)) - 1,
        Number::Real(real, _) => (real.is_sign_negative(), &move |step| real.abs().total_cmp(&step)),
        Number::Whole(whole) => {
            (whole < 0, &move |step| whole.abs().cmp(&(step as i128)).then(0f64.total_cmp(&step.fract())))
        }
    };
    let above = ladder.partition_point(|&step| against(step).is_ge()).min(ladder.len() - 1);
    let code = match against((ladder[above - 1] + ladder[above]) / 2.0) {
        std::cmp::Ordering::Less => above - 1,
        std::cmp::Ordering::Equal => above - above % 2,
        std::cmp::Ordering::Greater => above,
    };
    code as u128 | u128::from(negative) << (dtype.bits() - 1)
}

/// The bits of the result; `None` where a checked cast must fail.
pub fn cast(number: Number, to: DType, mode: CastMode) -> Option<u128> {
    if let Some((low, high)) = to.integer_range() {
        let (whole, from_float) = match number {
            Number::Whole(whole) => (whole, false),
            Number::Real(real, _) if real.is_nan() && mode == CastMode::Checked => return None,
            Number::Real(real, _) if mode == CastMode::Wrap => ((real % 2f64.powi(64)) as i128, true),
            Number::Real(real, _) => (real as i128, true),
        };
        let whole = match mode {
            CastMode::Checked => Some(whole).filter(|whole| (low..=high).contains(whole))?,
            CastMode::Saturate => whole.clamp(low, high),
            CastMode::Default if from_float => whole.clamp(low, high),
            _ => whole,
        };
        return Some(whole as u128 & ((1 << to.bits()) - 1));
    }
    let (real, imaginary) = match number {
        Number::Whole(whole) => (whole as f64, 0.0),
        Number::Real(real, imaginary) => (real, imaginary),
    };
    let code = match (to, number) {
        (DType::Bool, _) => return Some((real != 0.0 || imaginary != 0.0).into()),
        (DType::C64 | DType::C128, _) => {
            let part = if to == DType::C64 { DType::F32 } else { DType::F64 };
            return Some(cast(number, part, mode)? | cast(Number::Real(imaginary, 0.0), part, mode)? << part.bits());
        }
        (DType::F32, Number::Whole(whole)) => (whole as f32).to_bits().into(),
        (DType::F32, _) => (real as f32).to_bits().into(),
        (DType::F64, _) => real.to_bits().into(),
        _ => nearest_narrow(to, number),
    };
    let Number::Real(result, _) = value(to, code) else { unreachable!() };
    let overflowed = (real.is_finite() && !result.is_finite()) || (real.is_infinite() && result.is_nan());
    (mode != CastMode::Checked || !overflowed).then_some(code)
}

/// Whether two results are the same bits, apart from the payloads of NaNs.
pub fn same(dtype: DType, a: u128, b: u128) -> bool {
    let alike = |x: f64, y: f64| x.to_bits() == y.to_bits() || (x.is_nan() && y.is_nan());
    a == b
        || matches!((value(dtype, a), value(dtype, b)), (Number::Real(x, i), Number::Real(y, j)) if alike(x, y) && alike(i, j))
}
