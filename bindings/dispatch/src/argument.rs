//! Dynamically typed arguments, and how each kind of parameter reads one.

use std::borrow::Cow;

use tensorite::{Axes, CastMode, DType, Error, Operand, Resampling, Result, Scalar, Sliding, Tensor};

/// One argument of an op.
#[derive(Clone, Debug, Default)]
pub enum Arg {
    /// Left out: the parameter takes its default.
    #[default]
    None,
    /// A tensor.
    Tensor(Tensor),
    /// A list of tensors.
    Tensors(Vec<Tensor>),
    /// A number or a truth value. It also serves as a list of one integer, and as a tensor without axes.
    Scalar(Scalar),
    /// A list of integers. Nested lists, such as paddings, are flattened. It also serves as an int32 vector.
    Ints(Vec<i64>),
    /// A word, such as a padding, a type's name or a cast mode.
    Text(String),
}

/// The arguments of one call, read by position.
#[derive(Clone, Copy)]
pub(crate) struct Args<'a> {
    pub names: &'static [&'static str],
    pub values: &'a [Arg],
}

fn whole(number: Scalar) -> Option<i64> {
    match number {
        Scalar::Int(value) => Some(value),
        Scalar::UInt(value) => value.try_into().ok(),
        _ => None,
    }
}

impl<'a> Args<'a> {
    pub fn get(self, at: usize) -> &'a Arg {
        self.values.get(at).unwrap_or(&Arg::None)
    }

    pub fn wrong<T>(self, at: usize, wanted: &str) -> Result<T> {
        let given = match self.get(at) {
            Arg::None => "missing".into(),
            Arg::Tensor(_) => "a tensor".into(),
            Arg::Tensors(_) => "a list of tensors".into(),
            Arg::Scalar(number) => number.to_string(),
            Arg::Ints(values) if values.len() > 16 => format!("a list of {} integers", values.len()),
            Arg::Ints(values) => format!("{values:?}"),
            Arg::Text(text) => format!("{text:?}"),
        };
        Err(Error::invalid(format_args!("{} must be {wanted}, but is {given}", self.names[at])))
    }

    /// What `read` makes of an argument, or `None` if it was left out.
    pub fn optional<T>(self, at: usize, read: fn(Self, usize) -> Result<T>) -> Result<Option<T>> {
        if matches!(self.get(at), Arg::None) { Ok(None) } else { read(self, at).map(Some) }
    }

    /// What `read` makes of an argument, or `default` if it was left out.
    pub fn or<T>(self, at: usize, read: fn(Self, usize) -> Result<T>, default: T) -> Result<T> {
        Ok(self.optional(at, read)?.unwrap_or(default))
    }

    pub fn tensor(self, at: usize) -> Result<Cow<'a, Tensor>> {
        Ok(Cow::Owned(match self.get(at) {
            Arg::Tensor(tensor) => return Ok(Cow::Borrowed(tensor)),
            Arg::Ints(values) => {
                Tensor::from_slice(values, &[values.len()])?.cast_with(DType::I32, CastMode::Checked)?
            }
            Arg::Scalar(Scalar::Bool(value)) => Tensor::scalar(*value)?,
            Arg::Scalar(Scalar::Int(value)) => Tensor::scalar(*value)?.cast_with(DType::I32, CastMode::Checked)?,
            Arg::Scalar(Scalar::Float(value)) => Tensor::scalar(*value as f32)?,
            _ => return self.wrong(at, "a tensor"),
        }))
    }

    pub fn tensors(self, at: usize) -> Result<Vec<&'a Tensor>> {
        match self.get(at) {
            Arg::Tensor(tensor) => Ok(vec![tensor]),
            Arg::Tensors(tensors) => Ok(tensors.iter().collect()),
            Arg::Ints(values) if values.is_empty() => Ok(Vec::new()),
            _ => self.wrong(at, "a tensor or a list of tensors"),
        }
    }

    pub fn operand(self, at: usize) -> Result<Operand<'a>> {
        match self.get(at) {
            Arg::Tensor(tensor) => Ok(tensor.into()),
            Arg::Scalar(number) => Ok((*number).into()),
            Arg::Ints(_) => Ok(self.tensor(at)?.into_owned().into()),
            _ => self.wrong(at, "a tensor or a number"),
        }
    }

    pub fn number(self, at: usize) -> Result<Scalar> {
        if let Arg::Scalar(number) = self.get(at) { Ok(*number) } else { self.wrong(at, "a number") }
    }

    pub fn real(self, at: usize) -> Result<f64> {
        self.number(at).map(Scalar::to)
    }

    /// False if it was left out.
    pub fn flag(self, at: usize) -> Result<bool> {
        match self.get(at) {
            Arg::None => Ok(false),
            Arg::Scalar(Scalar::Bool(value)) => Ok(*value),
            _ => self.wrong(at, "true or false"),
        }
    }

    pub fn int(self, at: usize) -> Result<isize> {
        let found = if let Arg::Scalar(number) = self.get(at) { whole(*number) } else { None };
        found.and_then(|value| value.try_into().ok()).map_or_else(|| self.wrong(at, "an integer"), Ok)
    }

    pub fn size(self, at: usize) -> Result<usize> {
        self.int(at)?.try_into().or_else(|_| self.wrong(at, "zero or more"))
    }

    pub fn ints(self, at: usize) -> Result<Vec<i64>> {
        match self.get(at) {
            Arg::Ints(values) => Ok(values.clone()),
            Arg::Scalar(number) if whole(*number).is_some() => Ok(vec![number.to()]),
            _ => self.wrong(at, "an integer or a list of integers"),
        }
    }

    pub fn sizes(self, at: usize) -> Result<Vec<usize>> {
        self.ints(at)?.into_iter().map(|value| value.try_into().or_else(|_| self.wrong(at, "zero or more"))).collect()
    }

    /// All the axes if it was left out.
    pub fn axes(self, at: usize) -> Result<Axes> {
        Ok(self.optional(at, Self::ints)?.map_or_else(|| (..).into(), Axes::from))
    }

    /// A height and a width, or one size for both.
    pub fn pair(self, at: usize) -> Result<[usize; 2]> {
        match self.sizes(at)?[..] {
            [both] => Ok([both; 2]),
            [height, width] => Ok([height, width]),
            _ => self.wrong(at, "one or two sizes"),
        }
    }

    /// The amounts before and after each axis.
    pub fn pairs(self, at: usize) -> Result<Vec<[usize; 2]>> {
        match self.sizes(at)?.as_chunks() {
            (pairs, []) => Ok(pairs.to_vec()),
            _ => self.wrong(at, "a pair of sizes for each axis"),
        }
    }

    /// The meaning of one of some words, in any letter case.
    pub fn choice<T: Copy>(self, at: usize, choices: &[(&str, T)]) -> Result<T> {
        let chosen = |word: &str| matches!(self.get(at), Arg::Text(text) if text.eq_ignore_ascii_case(word));
        match choices.iter().find(|(word, _)| chosen(word)) {
            Some((_, meaning)) => Ok(*meaning),
            None => {
                let words: Vec<_> = choices.iter().map(|(word, _)| format!("{word:?}")).collect();
                self.wrong(at, &words.join(" or "))
            }
        }
    }

    pub fn dtype(self, at: usize) -> Result<DType> {
        if let Arg::Text(name) = self.get(at) { Ok(name.parse()?) } else { self.wrong(at, "a type") }
    }

    pub fn cast_mode(self, at: usize) -> Result<CastMode> {
        if let Arg::Text(name) = self.get(at) { Ok(name.parse()?) } else { self.wrong(at, "a cast mode") }
    }

    /// Refuses any `dataFormat` but the channels-last one called `layout`.
    pub fn channels_last(self, at: usize, layout: &str) -> Result<Self> {
        if matches!(self.get(at), Arg::None) { Ok(self) } else { self.choice(at, &[(layout, self)]) }
    }

    /// `"same"`, `"valid"` (the default), one amount for every side, or the amounts around each spatial or every axis.
    fn padding(self, at: usize) -> Result<Sliding> {
        match self.get(at) {
            Arg::None => Ok(Sliding::valid()),
            Arg::Text(_) => self.choice(at, &[("same", Sliding::same()), ("valid", Sliding::valid())]),
            _ => match self.sizes(at)?[..] {
                [all] => Ok(Sliding::padded([[all; 2]; 2])),
                [top, bottom, left, right] | [0, 0, top, bottom, left, right, 0, 0] => {
                    Ok(Sliding::padded([[top, bottom], [left, right]]))
                }
                _ => self.wrong(at, "\"same\", \"valid\", an amount, or the amounts around the height and the width"),
            },
        }
    }

    /// A window's movement, from the positions of its three arguments. Strides and dilations default to 1.
    pub fn sliding(self, strides: usize, pad: usize, dilations: Option<usize>) -> Result<Sliding> {
        let dilation = dilations.map_or(Ok([1; 2]), |at| self.or(at, Self::pair, [1; 2]))?;
        Ok(self.padding(pad)?.stride(self.or(strides, Self::pair, [1; 2])?).dilation(dilation))
    }

    /// From the flags `alignCorners` at `at` and `halfPixelCenters` after it.
    pub fn resampling(self, at: usize) -> Result<Resampling> {
        match (self.flag(at)?, self.flag(at + 1)?) {
            (false, false) => Ok(Resampling::TopLeft),
            (true, false) => Ok(Resampling::AlignCorners),
            (false, true) => Ok(Resampling::HalfPixelCenters),
            (true, true) => self.wrong(at, "false with half-pixel centers"),
        }
    }
}
