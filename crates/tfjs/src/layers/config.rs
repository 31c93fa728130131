//! The options of one layer.

use serde_json::Value as Json;
use tensorite_graph::{Error, Result};

use crate::json::{integer, items};

/// A field under its Python name, or under the JavaScript spelling that TF.js also takes.
pub fn field<'a>(object: &'a Json, key: &str) -> &'a Json {
    let camel_case = || {
        let capitalize = |(index, word): (usize, &str)| {
            if index == 0 { word.to_owned() } else { word[..1].to_uppercase() + &word[1..] }
        };
        key.split('_').enumerate().map(capitalize).collect::<String>()
    };
    object.get(key).unwrap_or_else(|| &object[camel_case()])
}

/// A keyword without its case and underscores, which differ between Keras and TF.js.
pub fn keyword(json: &Json) -> String {
    json.as_str().unwrap_or_default().replace('_', "").to_lowercase()
}

/// The items of a list, which Keras 3 may have marked as a tuple; a lone value counts as one item.
pub fn sequence(json: &Json) -> &[Json] {
    match json {
        Json::Null => &[],
        Json::Array(list) => list,
        _ if json["class_name"] == "__tuple__" => {
            items(json.get("items").unwrap_or_else(|| json["config"].get("value").unwrap_or(&json["config"])))
        }
        _ => std::slice::from_ref(json),
    }
}

/// A layer's `config` object. Null counts as missing.
#[derive(Clone, Copy)]
pub struct Config<'a>(pub &'a Json);

impl<'a> Config<'a> {
    pub fn get(self, key: &str) -> &'a Json {
        field(self.0, key)
    }

    /// The options as JSON, less those for training and any that is too long to read.
    pub fn listed(self) -> Vec<(String, String)> {
        let is_plain = |(name, value): &(&String, &Json)| {
            !matches!(value, Json::Null | Json::Object(_)) && !["name", "trainable"].contains(&name.as_str())
        };
        let plain = self.0.as_object().into_iter().flatten().filter(is_plain).take(64);
        plain.map(|(name, value)| (name.clone(), value.to_string())).filter(|(_, text)| text.len() <= 256).collect()
    }

    pub fn invalid(self, key: &str, expected: &str) -> Error {
        Error::invalid(format_args!("{key} must be {expected}, but is {:.80}", self.get(key).to_string()))
    }

    pub fn flag(self, key: &str, default: bool) -> bool {
        self.get(key).as_bool().unwrap_or(default)
    }

    pub fn word(self, key: &str) -> String {
        keyword(self.get(key))
    }

    /// A number or a list of them, perhaps saved as a NumPy array.
    pub fn reals(self, key: &str) -> Result<Vec<f64>> {
        let json = self.get(key);
        let json = json["config"].get("value").or(json.get("value")).unwrap_or(json);
        sequence(json).iter().map(|item| item.as_f64().ok_or_else(|| self.invalid(key, "a number"))).collect()
    }

    pub fn real(self, key: &str, default: f64) -> Result<f64> {
        Ok(self.reals(key)?.first().copied().unwrap_or(default))
    }

    /// A whole number or a list of them; `default` if it is missing.
    pub fn ints(self, key: &str, default: &[i64]) -> Result<Vec<i64>> {
        if self.get(key).is_null() {
            return Ok(default.to_vec());
        }
        sequence(self.get(key))
            .iter()
            .map(|item| integer(item).ok_or_else(|| self.invalid(key, "a whole number")))
            .collect()
    }

    pub fn int(self, key: &str, default: i64) -> Result<i64> {
        Ok(self.ints(key, &[])?.first().copied().unwrap_or(default))
    }

    /// A positive size for each of `count` axes, given once or for each. An empty `default` makes it required.
    pub fn sizes(self, key: &str, count: usize, default: &[usize]) -> Result<Vec<usize>> {
        let size = |item| small(item).filter(|&size| size > 0);
        let given: Option<Vec<usize>> = sequence(self.get(key)).iter().map(size).collect();
        match given.as_deref().map(|given| if given.is_empty() { default } else { given }) {
            Some(&[size]) => Ok(vec![size; count]),
            Some(sizes) if sizes.len() == count => Ok(sizes.to_vec()),
            _ => Err(self.invalid(key, &format!("{count} positive whole number(s)"))),
        }
    }

    pub fn size(self, key: &str) -> Result<usize> {
        Ok(self.sizes(key, 1, &[])?[0])
    }

    /// Amounts before and after each of `count` axes: one number, one for each axis, or a pair for each.
    pub fn margins(self, key: &str, count: usize, default: usize) -> Result<Vec<[usize; 2]>> {
        let pair = |items: &[Json]| match items {
            [] => Some([default; 2]),
            [both] => Some([small(both)?; 2]),
            [before, after] => Some([small(before)?, small(after)?]),
            _ => None,
        };
        let given = sequence(self.get(key));
        let margins = match given {
            [_, _] if count == 1 => pair(given).map(|pair| vec![pair]),
            _ if given.len() == count => given.iter().map(|axis| pair(sequence(axis))).collect(),
            [] | [_] => pair(given).map(|pair| vec![pair; count]),
            _ => None,
        };
        margins.ok_or_else(|| self.invalid(key, "amounts that are not negative, for each spatial axis"))
    }

    pub fn channels_first(self) -> bool {
        self.word("data_format") == "channelsfirst"
    }
}

/// Sizes are capped so that sums and products of a few cannot overflow.
fn small(json: &Json) -> Option<usize> {
    usize::try_from(i32::try_from(integer(json)?).ok()?).ok()
}
