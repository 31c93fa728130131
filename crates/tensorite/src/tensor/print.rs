//! Printing as NumPy does: `Display` is its `str`, and `Debug` follows its `repr`.

use std::fmt;

use crate::{Buffer, DType, F8E4M3, F8E5M2, Scalar, Tensor, bf16, f16};

/// With more elements than this, only the ends of each axis are shown.
const SUMMARY_ABOVE: usize = 1000;
const EDGE_ITEMS: usize = 3;
const LINE_WIDTH: usize = 75;
const PRECISION: usize = 8;

/// Prints as NumPy does. A precision, as in `{:.3}`, sets the most digits after the point.
impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.render(" ", 0, f.precision());
        // NumPy prints a lone float as Python does.
        let lone_float = self.rank() == 0 && self.dtype().is_float() && text.ends_with('.');
        write!(f, "{text}{}", if lone_float { "0" } else { "" })
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let elements = self.render(", ", "Tensor(".len(), f.precision());
        write!(f, "Tensor({elements}, shape={:?}, dtype={}", self.shape(), self.dtype())?;
        match self.quantization() {
            Some(quantization) => write!(f, ", quantization={quantization:?})"),
            None => f.write_str(")"),
        }
    }
}

impl Tensor {
    fn render(&self, separator: &str, margin: usize, precision: Option<usize>) -> String {
        let Ok(buffer) = self.buffer() else { return "<disposed>".into() };
        if self.is_empty() {
            return "[]".into();
        }
        let summary = self.len() > SUMMARY_ABOVE;
        let mut shown = vec![0];
        for &size in self.shape() {
            shown = shown
                .iter()
                .flat_map(|outer| positions(size, summary).flatten().map(move |at| outer * size + at))
                .collect();
        }
        let words = words(buffer, &shown, precision.unwrap_or(PRECISION), self.rank() > 0).into_iter();
        Layout { words, separator, summary }.axes(self.shape(), margin + 1, LINE_WIDTH)
    }
}

/// The positions shown along an axis, with `None` for the gap.
fn positions(size: usize, summary: bool) -> impl Iterator<Item = Option<usize>> {
    let gap = summary && size > 2 * EDGE_ITEMS;
    let (head, tail) = if gap { (EDGE_ITEMS, size - EDGE_ITEMS) } else { (size, size) };
    (0..head).map(Some).chain(gap.then_some(None)).chain((tail..size).map(Some))
}

struct Layout<'a> {
    words: std::vec::IntoIter<String>,
    separator: &'a str,
    summary: bool,
}

impl Layout<'_> {
    /// The next words as nested brackets, whose continuation lines start at column `indent`.
    fn axes(&mut self, shape: &[usize], indent: usize, width: usize) -> String {
        let Some((&size, inner)) = shape.split_first() else { return self.words.next().unwrap_or_default() };
        let (mut text, mut column) = (String::from("["), indent);
        for (number, position) in positions(size, self.summary).enumerate() {
            let item = if position.is_some() { self.axes(inner, indent + 1, width - 1) } else { "...".into() };
            if number > 0 {
                text += self.separator;
                column += self.separator.len();
                if !inner.is_empty() || column + item.len() >= width {
                    text.truncate(text.trim_end().len());
                    text += &("\n".repeat(inner.len().max(1)) + &" ".repeat(indent));
                    column = indent;
                }
            }
            text += &item;
            column += item.len();
        }
        text + "]"
    }
}

/// The elements at `indices`, as text that lines up.
fn words(buffer: &Buffer, indices: &[usize], precision: usize, in_array: bool) -> Vec<String> {
    if let Ok(strings) = buffer.strings() {
        let quoted = |bytes| format!("'{}'", String::from_utf8_lossy(bytes).escape_debug());
        return indices.iter().filter_map(|&index| strings.get(index)).map(quoted).collect();
    }
    let (dtype, values) = (buffer.dtype(), indices.iter().filter_map(|&index| buffer.get(index).ok()));
    if dtype.is_float() {
        return floats(&values.map(Scalar::to).collect::<Vec<f64>>(), dtype, precision, "");
    }
    if dtype.is_complex() {
        let (real, imaginary): (Vec<_>, Vec<_>) =
            values.map(Scalar::to::<crate::Complex64>).map(|z| (z.re, z.im)).unzip();
        let part = if dtype == DType::C64 { DType::F32 } else { DType::F64 };
        let pairs = floats(&real, part, precision, "").into_iter().zip(floats(&imaginary, part, precision, "+"));
        return pairs.map(|(re, im)| format!("{re}{}j{}", im.trim_end(), &im[im.trim_end().len()..])).collect();
    }
    let word = |value| match value {
        Scalar::Bool(true) => String::from(if in_array { " True" } else { "True" }),
        Scalar::Bool(false) => String::from("False"),
        number => number.to_string(),
    };
    right_aligned(values.map(word).collect())
}

fn right_aligned(words: Vec<String>) -> Vec<String> {
    let width = words.iter().map(String::len).max().unwrap_or(0);
    words.into_iter().map(|word| format!("{word:>width$}")).collect()
}

/// Floats with the fewest digits that tell them apart in `dtype`, aligned on the point. `plus` marks positive ones.
fn floats(values: &[f64], dtype: DType, precision: usize, plus: &str) -> Vec<String> {
    let magnitudes = || values.iter().map(|value| value.abs()).filter(|value| value.is_finite());
    let (least, most) = (magnitudes().filter(|&m| m > 0.0).fold(f64::MAX, f64::min), magnitudes().fold(0.0, f64::max));
    let cutoff = match dtype {
        DType::F64 => 1e8,
        DType::F32 => 1e6,
        _ => 1e3,
    };
    let scientific = most >= cutoff || least < rounded(1e-4, dtype) || most / least > 1e3;
    let write = |m: f64, digits: usize| if scientific { format!("{m:.digits$e}") } else { format!("{m:.digits$}") };
    let needed = |m: f64| {
        let parsed = |digits| write(m, digits).parse().map_or(f64::NAN, |value| rounded(value, dtype));
        let closest = parsed(precision);
        (0..precision).find(|&digits| parsed(digits) == closest).unwrap_or(precision)
    };
    let digits = magnitudes().map(needed).max().unwrap_or(0);
    let wide_exponent = magnitudes().any(|m| m >= 1e100 || (m > 0.0 && m < 1e-99));
    let word = |&value: &f64| {
        let (m, sign) = (value.abs(), if value.is_sign_negative() && !value.is_nan() { "-" } else { plus });
        if !m.is_finite() {
            return format!("{sign}{}", if m.is_nan() { "nan" } else { "inf" });
        }
        let own = if scientific { digits } else { needed(m) };
        let (text, point) = (write(m, own), if own == 0 { "." } else { "" });
        match text.split_once('e').and_then(|(mantissa, exponent)| Some((mantissa, exponent.parse::<i32>().ok()?))) {
            Some((mantissa, exponent)) => {
                format!("{sign}{mantissa}{point}e{exponent:+0width$}", width = 3 + usize::from(wide_exponent))
            }
            None => format!("{sign}{text}{point}{}", " ".repeat(digits - own)),
        }
    };
    right_aligned(values.iter().map(word).collect())
}

fn rounded(value: f64, dtype: DType) -> f64 {
    let number = Scalar::Float(value);
    match dtype {
        DType::F64 => value,
        DType::F16 => number.to::<f16>().into(),
        DType::BF16 => number.to::<bf16>().into(),
        DType::F8E4M3 => number.to::<F8E4M3>().to_f32().into(),
        DType::F8E5M2 => number.to::<F8E5M2>().to_f32().into(),
        _ => f64::from(value as f32),
    }
}
