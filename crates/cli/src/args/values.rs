//! The values that flags take.

use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tensorite::Device;
use tensorite_media::{Choices, choice};

/// An alias, so that clap takes it for one value.
pub type Shape = Vec<usize>;
pub type NamedShape = (Option<String>, Shape);

/// The names are listed, for the help and for completions.
pub fn choices<T: Choices + FromStr + Clone + Send + Sync + 'static>() -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| choice::<T>(&name))
}

pub fn finite(text: &str) -> Result<f32, &'static str> {
    text.trim().parse().ok().filter(|number: &f32| number.is_finite()).ok_or("expected a number")
}

pub fn separator(text: &str) -> Result<char, &'static str> {
    let given = if matches!(text, "tab" | "\\t") { Ok('\t') } else { text.parse() };
    given.map_err(|_| "expected one character, or tab")
}

pub fn range(text: &str) -> Result<(f32, f32), &'static str> {
    let ends = text.split_once(',').and_then(|(low, high)| Some((finite(low).ok()?, finite(high).ok()?)));
    ends.filter(|(low, high)| low != high).ok_or("expected two different numbers, such as -1,1")
}

pub fn size(text: &str) -> Result<[u32; 2], &'static str> {
    match shape(text).as_deref() {
        Ok(&[width @ 1..=16384, height @ 1..=16384]) => Ok([width as u32, height as u32]),
        _ => Err("expected a width and a height up to 16384, such as 320x240"),
    }
}

pub fn shape(text: &str) -> Result<Shape, &'static str> {
    let sizes = text.trim_matches(['[', ']', '(', ')', ' ']).split_terminator([',', 'x', 'X']);
    sizes.map(|size| size.trim().parse().map_err(|_| "expected sizes such as 2,3")).collect()
}

pub fn named_shape(text: &str) -> Result<NamedShape, &'static str> {
    let (name, sizes) = text.rsplit_once('=').map_or((None, text), |(name, sizes)| (Some(name.into()), sizes));
    Ok((name, shape(sizes)?))
}

pub fn fraction(text: &str) -> Result<f32, &'static str> {
    finite(text).ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("expected a number from 0 to 1")
}

pub fn positive(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|number: &f64| number.is_normal() && *number > 0.0)
        .ok_or("expected a number above 0")
}

pub fn device() -> impl TypedValueParser<Value = Device> {
    PossibleValuesParser::new(["cpu", "gpu"]).try_map(|name| name.parse::<Device>())
}

pub fn devices(text: &str) -> Result<[Device; 2], &'static str> {
    let pair = text.split_once(',').and_then(|(first, second)| Some([first.parse().ok()?, second.parse().ok()?]));
    pair.ok_or("expected two devices, such as cpu,gpu")
}
