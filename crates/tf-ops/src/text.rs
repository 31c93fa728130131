//! Ops on strings.

use regex_lite::{Captures, Regex};
use tensorite_buffer::{Buffer, Charge, DType, afford};
use tensorite_graph::compose::{axes_of, dims_of, sizes_of};
use tensorite_graph::{Array, Error, ErrorKind, Result, Value, bail, element_count, ensure};

use crate::{Definition, OpCall, one, op};

/// The most text that one op may make, counting 4 bytes more for each string.
const MAX_BYTES: usize = 1 << 30;

pub const OPS: &[Definition] = &[
    op("StringSplit", &[], split_at_bytes),
    op("StringSplitV2", &[], split_at_separator),
    op("StringLower", &[], |c| change_case(c, <[u8]>::to_ascii_lowercase, str::to_lowercase)),
    op("StringUpper", &[], |c| change_case(c, <[u8]>::to_ascii_uppercase, str::to_uppercase)),
    op("StringStrip", &[], |c| map_strings(c, &|text| trim_end(trim_start(text)).to_vec())),
    op("StringLength", &[], |c| {
        let counts_characters = c.attrs.word("unit") == "utf8_char";
        let length = |text: &[u8]| text.iter().filter(|&&byte| !counts_characters || byte & 0xc0 != 0x80).count();
        one(c.counts(strings(c, 0)?.into_iter().map(length), c.input(0)?.shape()))
    }),
    op("StringJoin", &[], |c| {
        let shape = c.inputs.iter().map(Value::shape).max_by_key(|shape| shape.len()).unwrap_or_default();
        let parts = c.inputs.iter().map(|part| c.b.broadcast_to(part, shape)).collect::<Result<Vec<_>>>()?;
        one(join(c, &c.b.stack(&parts, -1)?, shape))
    }),
    op("ReduceJoin", &[], reduce_join),
    op("StringNGrams", &[], ngrams),
    op("StaticRegexReplace", &[], |c| regex_replace(c, b"\\")),
    op("StringToHashBucketFast", &[], |c| {
        let buckets = c.attrs.int("num_buckets", 0);
        ensure!(buckets > 0, "the number of buckets must be positive, but is {buckets}");
        let bucket = |text: &[u8]| (farmhash::fingerprint64(text) % buckets as u64) as i64;
        one(c.wide_counts(strings(c, 0)?.into_iter().map(bucket), c.input(0)?.shape()))
    }),
];

pub(crate) fn strings<'a>(c: &'a OpCall, index: usize) -> Result<Vec<&'a [u8]>> {
    let buffer = c.input(index)?.array()?.buffer();
    afford(buffer.len(), 2 * size_of::<&[u8]>())?;
    Ok(buffer.strings()?.collect())
}

/// Strings, written one piece at a time, within [`MAX_BYTES`].
#[derive(Default)]
pub(crate) struct Output {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// Pieces count even when they are empty, so that the work is bounded too.
    spent: usize,
    charge: Charge,
}

impl Output {
    pub fn write(&mut self, piece: &[u8]) -> Result<()> {
        self.spent += piece.len() + 4;
        if self.spent > MAX_BYTES {
            return Err(Error::new(ErrorKind::Limit, format_args!("its text is past the limit of {MAX_BYTES} bytes")));
        }
        // The lists double as they grow.
        self.charge.add(2, piece.len())?;
        self.bytes.extend_from_slice(piece);
        Ok(())
    }

    pub fn end_string(&mut self) -> Result<()> {
        self.charge.add(2, size_of::<usize>())?;
        self.ends.push(self.bytes.len());
        Ok(())
    }

    pub fn finish(self, shape: &[usize]) -> Result<Value> {
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        let strings = starts.zip(&self.ends).map(|(start, &end)| &self.bytes[start..end]);
        Ok(Array::new(Buffer::from_strings(strings)?, shape)?.into())
    }
}

/// Turns the bytes of strings that are not UTF-8 into U+FFFD. Other tensors stay as they are.
pub fn valid_utf8(x: Value) -> Result<Value> {
    if x.dtype() != DType::String || x.array()?.buffer().strings()?.all(|text| str::from_utf8(text).is_ok()) {
        return Ok(x);
    }
    let mut output = Output::default();
    for text in x.array()?.buffer().strings()? {
        afford(text.len(), 6)?;
        output.write(String::from_utf8_lossy(text).as_bytes())?;
        output.end_string()?;
    }
    output.finish(x.shape())
}

fn map_strings(c: &OpCall, change: &dyn Fn(&[u8]) -> Vec<u8>) -> Result<Vec<Value>> {
    let mut output = Output::default();
    for text in strings(c, 0)? {
        afford(text.len(), 6)?;
        output.write(&change(text))?;
        output.end_string()?;
    }
    one(output.finish(c.input(0)?.shape()))
}

fn change_case(c: &OpCall, ascii: fn(&[u8]) -> Vec<u8>, unicode: fn(&str) -> String) -> Result<Vec<Value>> {
    match c.attrs.word("encoding").as_str() {
        "" => map_strings(c, &ascii),
        "utf-8" => map_strings(c, &|text| unicode(&String::from_utf8_lossy(text)).into_bytes()),
        other => bail!("the encoding must be utf-8 or none, but is {other:?}"),
    }
}

/// As in C, which unlike Rust counts the vertical tab.
fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

fn trim_start(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|byte| is_space(byte)).count()..]
}

fn trim_end(text: &[u8]) -> &[u8] {
    &text[..text.len() - text.iter().rev().take_while(|byte| is_space(byte)).count()]
}

/// Joins each run of consecutive strings, so that they fill `shape`.
fn join(c: &OpCall, parts: &Value, shape: &[usize]) -> Result<Value> {
    let (count, mut output) = (element_count(shape)?, Output::default());
    let mut pieces = parts.array()?.buffer().strings()?;
    for _ in 0..count {
        for (index, piece) in pieces.by_ref().take(parts.count() / count).enumerate() {
            output.write(if index > 0 { c.attrs.bytes("separator") } else { &[] })?;
            output.write(piece)?;
        }
        output.end_string()?;
    }
    output.finish(shape)
}

/// The first of the axes is joined first, so it varies fastest.
fn reduce_join(c: &OpCall) -> Result<Vec<Value>> {
    let (x, given) = (c.input(0)?, c.ints(1)?);
    let axes = axes_of(&given, x.rank())?;
    let kept = (0..x.rank()).filter(|axis| !axes.contains(axis)).map(|axis| axis as i64);
    let order: Vec<i64> = kept.chain(given.into_iter().rev()).collect();
    let size = |(axis, &size)| if axes.contains(&axis) { c.attrs.flag("keep_dims").then_some(1) } else { Some(size) };
    one(join(c, &c.b.transpose(x, &order)?, &x.shape().iter().enumerate().filter_map(size).collect::<Vec<_>>()))
}

/// Splits each string by the second operand, and gives the tokens as a sparse matrix.
fn split<'a>(c: &'a OpCall, tokens: impl Fn(&'a [u8], &[u8], &mut Vec<&'a [u8]>)) -> Result<Vec<Value>> {
    let [rows] = dims_of(c.input(0)?, "the strings")?;
    let [delimiter] = strings(c, 1)?[..] else { bail!("the delimiter must be one string") };
    // Each byte may end a token, which has its text and two indices in lists that double as they grow.
    afford(c.input(0)?.array()?.bytes().len(), 80)?;
    let (mut indices, mut values, mut widest) = (Vec::new(), Vec::new(), 0);
    for (row, text) in strings(c, 0)?.into_iter().enumerate() {
        let before = values.len();
        tokens(text, delimiter, &mut values);
        indices.extend((0..values.len() - before).flat_map(|column| [row, column]));
        widest = widest.max(values.len() - before);
    }
    let count = values.len();
    let values = Array::new(Buffer::from_strings(values)?, &[count])?.into();
    Ok(vec![c.counts(indices, &[count, 2])?, values, c.counts([rows, widest], &[2])?])
}

/// Splits at any of the delimiter's bytes, or into single bytes if it is empty.
fn split_at_bytes(c: &OpCall) -> Result<Vec<Value>> {
    let keep_empty = !c.attrs.flag_or("skip_empty", true);
    split(c, |text, delimiters, tokens| match text.is_empty() || delimiters.is_empty() {
        true => tokens.extend(text.chunks(1)),
        false => {
            tokens.extend(text.split(|byte| delimiters.contains(byte)).filter(|own| keep_empty || !own.is_empty()))
        }
    })
}

/// Splits as Python does: at the whole separator, or at runs of spaces if it is empty.
fn split_at_separator(c: &OpCall) -> Result<Vec<Value>> {
    let most = usize::try_from(c.attrs.int("maxsplit", -1)).ok().filter(|&most| most > 0).unwrap_or(usize::MAX);
    split(c, |mut text, separator, tokens| {
        let by_spaces = separator.is_empty();
        for made in 0.. {
            text = if by_spaces { trim_start(text) } else { text };
            let end = if by_spaces { text.iter().position(is_space) } else { memchr::memmem::find(text, separator) };
            let Some(end) = end.filter(|_| made < most) else { break };
            tokens.push(&text[..end]);
            text = &text[end + separator.len()..];
        }
        tokens.extend((!by_spaces || !text.is_empty()).then_some(text));
    })
}

fn ngrams(c: &OpCall) -> Result<Vec<Value>> {
    let (tokens, splits) = (strings(c, 0)?, c.sizes(1)?);
    let covers = splits.is_sorted()
        && splits.first().is_none_or(|&first| first == 0)
        && splits.last().is_none_or(|&last| last == tokens.len());
    ensure!(covers, "the splits must rise from 0 to the number of tokens, {}", tokens.len());
    let widths = sizes_of(&c.attrs.ints("ngram_widths"))?;
    ensure!(widths.iter().all(|width| (1..=MAX_BYTES).contains(width)), "n-gram widths {widths:?} are out of range");
    // A negative width pads as much as is of use.
    let pad_width = usize::try_from(c.attrs.int("pad_width", 0)).ok().map(|width| width.min(MAX_BYTES));
    let [separator, left, right] = ["separator", "left_pad", "right_pad"].map(|name| c.attrs.bytes(name));

    let (mut output, mut new_splits) = (Output::default(), vec![0; splits.len().min(1)]);
    for row in splits.windows(2).map(|bounds| &tokens[bounds[0]..bounds[1]]) {
        let write_all = |output: &mut Output, width: usize, padding: usize| -> Result<()> {
            for start in 0..(row.len() + 2 * padding + 1).saturating_sub(width) {
                for at in start..start + width {
                    output.write(if at > start { separator } else { &[] })?;
                    output.write(at.checked_sub(padding).map_or(left, |at| row.get(at).copied().unwrap_or(right)))?;
                }
                output.end_string()?;
            }
            Ok(())
        };
        let before = output.ends.len();
        for &width in widths.iter().filter(|_| !tokens.is_empty()) {
            write_all(&mut output, width, pad_width.unwrap_or(width).min(width - 1))?;
        }
        if c.attrs.flag("preserve_short_sequences") && output.ends.len() == before && !row.is_empty() {
            let padding = pad_width.unwrap_or(0);
            write_all(&mut output, row.len() + 2 * padding, padding)?;
        }
        new_splits.push(output.ends.len());
    }
    let count = output.ends.len();
    Ok(vec![output.finish(&[count])?, c.counts(new_splits, &[splits.len()])?])
}

/// `StaticRegexReplace`. In the replacement, any of `marks` and then a digit stands for a group.
pub fn regex_replace(c: &OpCall, marks: &[u8]) -> Result<Vec<Value>> {
    let pattern = String::from_utf8_lossy(c.attrs.bytes("pattern"));
    afford(pattern.len(), 256)?;
    let regex =
        Regex::new(&pattern).map_err(|error| Error::unsupported(format_args!("pattern {pattern:?}: {error}")))?;
    let most = if c.attrs.flag_or("replace_global", true) { usize::MAX } else { 1 };
    let mut output = Output::default();
    for text in strings(c, 0)?.into_iter().map(String::from_utf8_lossy) {
        let mut done = 0;
        for groups in regex.captures_iter(&text).take(most) {
            let found = groups.get(0).map_or(done..done, |found| found.range());
            output.write(text[done..found.start].as_bytes())?;
            rewrite(c.attrs.bytes("rewrite"), marks, &groups, &mut output)?;
            done = found.end;
        }
        output.write(text[done..].as_bytes())?;
        output.end_string()?;
    }
    one(output.finish(c.input(0)?.shape()))
}

fn rewrite(mut template: &[u8], marks: &[u8], groups: &Captures, output: &mut Output) -> Result<()> {
    loop {
        let (piece, rest): (&[u8], _) = match template {
            [] => return Ok(()),
            [mark, digit @ b'0'..=b'9', rest @ ..]
                if marks.contains(mark) && usize::from(digit - b'0') < groups.len() =>
            {
                (groups.get(usize::from(digit - b'0')).map_or("", |group| group.as_str()).as_bytes(), rest)
            }
            [b'\\', b'\\', rest @ ..] => (b"\\", rest),
            _ => template.split_at(1),
        };
        output.write(piece)?;
        template = rest;
    }
}
