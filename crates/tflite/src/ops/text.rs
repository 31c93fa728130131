//! The custom ops of MediaPipe's language detector, and TensorFlow Text's whitespace tokenizer.

use tensorite_buffer::{Buffer, DType, afford};
use tensorite_graph::compose::{dims_of, sizes_of};
use tensorite_graph::{Array, Builder, Reduce, Result, Value, bail, element_count, ensure};
use unicode_general_category::{GeneralCategory, get_general_category};

use super::{CUSTOM, Definition, many, raw};
use crate::flexbuffer::FlexValue;
use crate::invocation::Invocation;

pub const OPS: &[Definition] = &[
    raw(CUSTOM, "NGramHash", hash_ngrams),
    raw(CUSTOM, "KmeansEmbeddingLookup", mean_embedding),
    many(CUSTOM, "tftext:WhitespaceTokenizer", split_at_spaces),
];

fn is_letter(character: char) -> bool {
    use GeneralCategory::*;
    let category = get_general_category(character);
    matches!(category, UppercaseLetter | LowercaseLetter | TitlecaseLetter | ModifierLetter | OtherLetter)
}

/// For each length, the place in a vocabulary of the n-gram that starts at each character of `^text$`.
fn hash_ngrams(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let options = FlexValue::root(c.custom_options())?;
    let list = |key| options.get(key).into_iter().flat_map(FlexValue::elements).filter_map(|item| item.integer());
    let [lengths, sizes] = ["ngram_lengths", "vocab_sizes"].map(|key| sizes_of(&list(key).collect::<Vec<_>>()));
    let (lengths, sizes) = (lengths?, sizes?);
    let suits = !sizes.is_empty() && sizes.len() == lengths.len() && !sizes.contains(&0);
    ensure!(suits, "the vocabulary sizes {sizes:?} do not suit the n-gram lengths {lengths:?}");
    let Some(bytes) = c[0].array()?.buffer().strings()?.next() else { bail!("it has no string to read") };
    afford(bytes.len(), 32 + 4 * lengths.len())?;

    let lowers = options.optional("lowercase_input") != Some(0.0);
    let fold = |own: char| match is_letter(own) {
        true if lowers => own.to_lowercase().next().unwrap_or(own),
        true => own,
        false => ' ',
    };
    let most = (options.optional("max_splits").unwrap_or(128.0) as usize).saturating_sub(2);
    let text = format!("^{}$", String::from_utf8_lossy(bytes).chars().take(most).map(fold).collect::<String>());
    let starts: Vec<usize> = text.char_indices().map(|(start, _)| start).collect();
    let seed = options.get("seed").and_then(|seed| seed.integer()).unwrap_or(0).cast_unsigned();
    let mut ids = Vec::new();
    for (&length, &size) in lengths.iter().zip(&sizes) {
        ids.extend(starts.iter().enumerate().map(|(index, &start)| {
            let end = starts.get(index.saturating_add(length)).copied().unwrap_or(text.len());
            (murmur2::murmur64a(&text.as_bytes()[start..end], seed) % size as u64 + 1) as i32
        }));
    }
    b.constant(ids, &[1, lengths.len(), starts.len()])
}

/// The mean embedding of the tokens before the first zero. A token's row of the table picks blocks of the codebook.
fn mean_embedding(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let [1, _] = dims_of(&c[0], "the tokens")? else { bail!("it takes one row of tokens, but got {}", c[0].ty()) };
    let tokens: Vec<i64> = c.ints(0)?.into_iter().take_while(|&token| token != 0).collect();
    let count = tokens.len();
    let codes = b.cast(&b.gather(&c[1], &b.constant(tokens, &[count])?, 0, 0)?, DType::I32)?;
    let sum = b.reduce(Reduce::Sum, &b.gather(&c[2], &codes, 0, 0)?, &[0], false)?;
    b.with_shape(&b.mul_scalar(&sum, 1.0 / count.max(1) as f64)?, &[1, sum.count()])
}

/// One output is the tokens, padded with empty strings. More are the tokens and then each axis's row splits.
fn split_at_spaces(b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
    let (array, shape) = (c[0].array()?, c[0].shape());
    afford(array.bytes().len(), 32)?;
    // The original stops at the first byte that is not UTF-8.
    let texts = array.buffer().strings()?.map(|text| text.utf8_chunks().next().map_or("", |chunk| chunk.valid()));
    let rows: Vec<Vec<&str>> = texts.map(|text| text.split_whitespace().collect()).collect();
    if c.node.outputs.len() == 1 {
        let width = rows.iter().map(Vec::len).max().unwrap_or(0);
        afford(rows.len(), 32 * width)?;
        let padded = rows.iter().flat_map(|row| (0..width).map(|at| row.get(at).copied().unwrap_or_default()));
        return Ok(vec![Array::new(Buffer::from_strings(padded)?, &[shape, &[width]].concat())?.into()]);
    }
    let tokens = Buffer::from_strings(rows.iter().flatten())?;
    let count = [tokens.len()];
    let mut results = vec![Array::new(tokens, &count)?.into()];
    for axis in 1..shape.len() {
        let edges = b.iota(element_count(&shape[..axis])? + 1, DType::I64)?;
        results.push(b.mul_scalar(&edges, shape[axis] as f64)?);
    }
    let lengths = [0].into_iter().chain(rows.iter().map(|row| row.len() as i64)).collect();
    results.push(b.cumsum(&b.constant(lengths, &[rows.len() + 1])?, 0, false, false)?);
    Ok(results)
}
