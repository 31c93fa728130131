//! How each `Kind` of parameter reads an argument. A reader has its kind's name, by which the table finds it.

#![allow(non_snake_case)]

use std::borrow::Cow;

use tensorite::{Axes, CastMode, DType, Error, Mirror, Operand, Pooling, Result, Scalar, Sliding, Tensor};

pub use self::{Ints as Shape, Pair as ImageSize, Sizes as Extents, Tensor as Indices, Tensor as Statistic};
use crate::argument::Arg;

/// An argument, with the name of its parameter.
#[derive(Clone, Copy)]
pub struct Given<'a> {
    pub name: &'static str,
    pub value: &'a Arg,
}

impl Given<'_> {
    fn wrong<T>(self, wanted: &str) -> Result<T> {
        let given = match self.value {
            Arg::None => "missing".into(),
            Arg::Tensor(_) => "a tensor".into(),
            Arg::Tensors(_) => "a list of tensors".into(),
            Arg::Scalar(number) => number.to_string(),
            Arg::Ints(values) if values.len() > 16 => format!("a list of {} integers", values.len()),
            Arg::Ints(values) => format!("{values:?}"),
            Arg::Text(text) => format!("{text:?}"),
        };
        Err(Error::invalid(format_args!("{} must be {wanted}, but is {given}", self.name)))
    }

    fn optional<T>(self, read: fn(Self) -> Result<T>) -> Result<Option<T>> {
        if matches!(self.value, Arg::None) { Ok(None) } else { read(self).map(Some) }
    }

    /// The meaning of one of some words, in any letter case.
    fn choice<T: Copy>(self, choices: &[(&str, T)]) -> Result<T> {
        let chosen = |word: &str| matches!(self.value, Arg::Text(text) if text.eq_ignore_ascii_case(word));
        match choices.iter().find(|(word, _)| chosen(word)) {
            Some((_, meaning)) => Ok(*meaning),
            None => {
                let words: Vec<_> = choices.iter().map(|(word, _)| format!("{word:?}")).collect();
                self.wrong(&words.join(" or "))
            }
        }
    }

    fn whole(self) -> Option<i64> {
        match *self.value {
            Arg::Scalar(Scalar::Int(value)) => Some(value),
            Arg::Scalar(Scalar::UInt(value)) => value.try_into().ok(),
            _ => None,
        }
    }
}

pub fn Tensor(given: Given<'_>) -> Result<Cow<'_, Tensor>> {
    Ok(Cow::Owned(match given.value {
        Arg::Tensor(tensor) => return Ok(Cow::Borrowed(tensor)),
        Arg::Ints(values) => Tensor::from_slice(values, &[values.len()])?.cast_with(DType::I32, CastMode::Checked)?,
        Arg::Scalar(Scalar::Bool(value)) => Tensor::scalar(*value)?,
        Arg::Scalar(Scalar::Int(value)) => Tensor::scalar(*value)?.cast_with(DType::I32, CastMode::Checked)?,
        Arg::Scalar(Scalar::Float(value)) => Tensor::scalar(*value as f32)?,
        _ => return given.wrong("a tensor"),
    }))
}

pub fn MaybeStatistic(given: Given<'_>) -> Result<Option<Cow<'_, Tensor>>> {
    given.optional(Statistic)
}

pub fn Tensors(given: Given<'_>) -> Result<Vec<&Tensor>> {
    match given.value {
        Arg::Tensor(tensor) => Ok(vec![tensor]),
        Arg::Tensors(tensors) => Ok(tensors.iter().collect()),
        Arg::Ints(values) if values.is_empty() => Ok(Vec::new()),
        _ => given.wrong("a tensor or a list of tensors"),
    }
}

pub fn Operand(given: Given<'_>) -> Result<Operand<'_>> {
    match given.value {
        Arg::Tensor(tensor) => Ok(tensor.into()),
        Arg::Scalar(number) => Ok((*number).into()),
        Arg::Ints(_) => Ok(Tensor(given)?.into_owned().into()),
        _ => given.wrong("a tensor or a number"),
    }
}

pub fn Number(given: Given<'_>) -> Result<Scalar> {
    if let Arg::Scalar(number) = given.value { Ok(*number) } else { given.wrong("a number") }
}

pub fn Real(given: Given<'_>) -> Result<f64> {
    Number(given).map(Scalar::to)
}

pub fn Flag(given: Given<'_>) -> Result<bool> {
    if let Arg::Scalar(Scalar::Bool(value)) = given.value { Ok(*value) } else { given.wrong("true or false") }
}

pub fn Int(given: Given<'_>) -> Result<isize> {
    given.whole().and_then(|value| value.try_into().ok()).map_or_else(|| given.wrong("an integer"), Ok)
}

pub fn Size(given: Given<'_>) -> Result<usize> {
    Int(given)?.try_into().or_else(|_| given.wrong("zero or more"))
}

pub fn Ints(given: Given<'_>) -> Result<Vec<i64>> {
    match (given.value, given.whole()) {
        (Arg::Ints(values), _) => Ok(values.clone()),
        (_, Some(value)) => Ok(vec![value]),
        _ => given.wrong("an integer or a list of integers"),
    }
}

pub fn MaybeInts(given: Given<'_>) -> Result<Option<Vec<i64>>> {
    given.optional(Ints)
}

pub fn Sizes(given: Given<'_>) -> Result<Vec<usize>> {
    Ints(given)?.into_iter().map(|value| value.try_into().or_else(|_| given.wrong("zero or more"))).collect()
}

pub fn Axes(given: Given<'_>) -> Result<Axes> {
    Ok(MaybeInts(given)?.map_or_else(|| (..).into(), Axes::from))
}

pub fn Pair(given: Given<'_>) -> Result<[usize; 2]> {
    match Sizes(given)?[..] {
        [both] => Ok([both; 2]),
        [height, width] => Ok([height, width]),
        _ => given.wrong("one or two sizes"),
    }
}

pub fn Pairs(given: Given<'_>) -> Result<Vec<[usize; 2]>> {
    match Sizes(given)?.as_chunks() {
        (pairs, []) => Ok(pairs.to_vec()),
        _ => given.wrong("a pair of sizes for each axis"),
    }
}

pub enum Parts<'a> {
    Equal(usize),
    Sized(&'a [i64]),
}

pub fn Parts(given: Given<'_>) -> Result<Parts<'_>> {
    if let Arg::Ints(sizes) = given.value { Ok(Parts::Sized(sizes)) } else { Size(given).map(Parts::Equal) }
}

pub fn Padding(given: Given<'_>) -> Result<Sliding> {
    if let Arg::Text(_) = given.value {
        return given.choice(&[("same", Sliding::same()), ("valid", Sliding::valid())]);
    }
    match Sizes(given)?[..] {
        [all] => Ok(Sliding::padded([[all; 2]; 2])),
        [top, bottom, left, right] | [0, 0, top, bottom, left, right, 0, 0] => {
            Ok(Sliding::padded([[top, bottom], [left, right]]))
        }
        _ => given.wrong("\"same\", \"valid\", an amount, or the amounts around the height and the width"),
    }
}

pub fn NormOrder(given: Given<'_>) -> Result<f64> {
    if let Arg::Text(_) = given.value { given.choice(&[("euclidean", 2.0), ("fro", 2.0)]) } else { Real(given) }
}

pub fn Mirror(given: Given<'_>) -> Result<Mirror> {
    given.choice(&[("reflect", Mirror::Reflect), ("symmetric", Mirror::Symmetric)])
}

pub fn Pooling(given: Given<'_>) -> Result<Pooling> {
    given.choice(&[("avg", Pooling::Average), ("max", Pooling::Max)])
}

pub fn DType(given: Given<'_>) -> Result<DType> {
    if let Arg::Text(name) = given.value { Ok(name.parse()?) } else { given.wrong("a type") }
}

pub fn CastMode(given: Given<'_>) -> Result<CastMode> {
    if let Arg::Text(name) = given.value { Ok(name.parse()?) } else { given.wrong("a cast mode") }
}

pub fn Layout(given: Given<'_>) -> Result<Option<()>> {
    given.optional(|given| given.choice(&[("NHWC", ()), ("NWC", ())]))
}
