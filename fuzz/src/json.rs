//! Changes a model.json so that it still parses, which changed bytes seldom do.

use fastrand::Rng;
use serde_json::Value;

const NUMBERS: [i64; 16] =
    [0, 1, 2, 3, 4, 5, 9, 64, -1, -2, 1 << 16, (1 << 31) - 1, -(1 << 31), 1 << 40, i64::MAX, i64::MIN];

/// The input with one value of its JSON changed. `None`, now and then, leaves the change to libFuzzer.
pub fn mutate(input: &[u8], seed: u32) -> Option<Vec<u8>> {
    let ((text, weights), mut rng) = (crate::split(input), Rng::with_seed(seed.into()));
    let mut root: Value = serde_json::from_slice(text).ok().filter(|_| rng.u8(..8) > 0)?;
    let (mut pointers, mut weights) = (Vec::new(), weights.to_vec());
    if weights.len() >= 4 && rng.u8(..5) == 0 {
        let at = rng.usize(..weights.len() / 4) * 4;
        weights[at..at + 4].copy_from_slice(&(rng.choice(NUMBERS)? as i32).to_le_bytes());
        return Some([text, &[0], &weights].concat());
    }
    list(&root, String::new(), &mut pointers);
    let target = rng.choice(&pointers)?;
    // Another value under the same key is likely to make sense here: an op, a name, a shape.
    let kin: Vec<_> = pointers.iter().filter(|other| other.rsplit('/').next() == target.rsplit('/').next()).collect();
    let donor = root.pointer(rng.choice(kin)?)?.clone();
    let (value, number) = (root.pointer_mut(target)?, rng.choice(NUMBERS)?);
    match (&mut *value, rng.u8(..8)) {
        (Value::Bool(flag), 1..) => *flag = !*flag,
        (Value::Number(_) | Value::Null, 1..) => *value = number.into(),
        (Value::String(text), 1..) if text.parse::<i64>().is_ok() => *text = number.to_string(),
        (Value::Array(items), 1..4) if !items.is_empty() => drop(items.remove(rng.usize(..items.len()))),
        (Value::Array(items), 4..) => items.insert(0, rng.choice(items.iter()).cloned().unwrap_or(number.into())),
        (_, 0) => *value = Value::Null,
        _ => *value = donor,
    }
    Some([root.to_string().as_bytes(), &[0], &weights].concat())
}

/// Adds the JSON pointer of `value` and of everything in it.
fn list(value: &Value, pointer: String, all: &mut Vec<String>) {
    match value {
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(at, item)| list(item, format!("{pointer}/{at}"), all))
        }
        Value::Object(fields) => fields.iter().for_each(|(key, field)| list(field, format!("{pointer}/{key}"), all)),
        _ => {}
    }
    all.push(pointer);
}
