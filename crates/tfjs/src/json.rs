//! Reading the loosely typed JSON that TF.js accepts.

use serde_json::Value as Json;
use tensorite_graph::{Error, Result};

/// The items of an array; none for anything else.
pub fn items(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

/// A string that must be there.
pub fn text<'a>(object: &'a Json, key: &str) -> Result<&'a str> {
    object[key].as_str().ok_or_else(|| Error::invalid(format_args!("{key:?} is missing or not a string")))
}

/// Protocol buffers write 64-bit integers as strings.
pub fn integer(json: &Json) -> Option<i64> {
    let whole = || json.as_f64().filter(|number| number.fract() == 0.0).map(|number| number as i64);
    json.as_i64().or_else(whole).or_else(|| json.as_str()?.parse().ok())
}

/// Protocol buffers write infinities and NaN as strings.
pub fn real(json: &Json) -> Option<f64> {
    json.as_f64().or_else(|| json.as_str()?.parse().ok())
}

/// Orders by key as JavaScript lists an object's properties: whole numbers first, ascending, then the rest as they came.
pub fn sort_as_properties<T>(entries: &mut [T], key: impl Fn(&T) -> &str) {
    entries.sort_by_cached_key(|entry| {
        let index = key(entry).parse::<u32>().ok().filter(|index| index.to_string() == key(entry));
        index.unwrap_or(u32::MAX)
    });
}
