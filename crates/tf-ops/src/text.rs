//! Ops on strings.

use regex_lite::{Captures, Regex};
use tensorite_buffer::{Buffer, Charge, DType, afford};
use tensorite_graph::compose::{dims_of, sizes_of};
use tensorite_graph::{Array, Error, ErrorKind, Result, Value, bail, ensure};

use crate::{Definition, OpCall, one, op};

/// The most text that one op may make, counting 4 bytes more for each string.
const MAX_BYTES: usize = 1 << 30;

pub const OPS: &[Definition] = &[
    op("StringSplit", &[], split),
    op("StringNGrams", &[], ngrams),
    op("StaticRegexReplace", &[], |c| regex_replace(c, b"\\")),
    op("StringToHashBucketFast", &[], |c| {
        let buckets = c.attrs.int("num_buckets", 0);
        ensure!(buckets > 0, "the number of buckets must be positive, but is {buckets}");
        let bucket = |text: &[u8]| (farmhash::fingerprint64(text) % buckets as u64) as usize;
        one(c.counts(strings(c, 0)?.into_iter().map(bucket), c.input(0)?.shape()))
    }),
];

fn strings<'a>(c: &'a OpCall, index: usize) -> Result<Vec<&'a [u8]>> {
    let buffer = c.input(index)?.array()?.buffer();
    afford(buffer.len(), 2 * size_of::<&[u8]>())?;
    Ok(buffer.strings()?.collect())
}

/// Strings, written one piece at a time, within [`MAX_BYTES`].
#[derive(Default)]
struct Output {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// Pieces count even when they are empty, so that the work is bounded too.
    spent: usize,
    charge: Charge,
}

impl Output {
    fn write(&mut self, piece: &[u8]) -> Result<()> {
        self.spent += piece.len() + 4;
        if self.spent > MAX_BYTES {
            return Err(Error::new(ErrorKind::Limit, format_args!("its text is past the limit of {MAX_BYTES} bytes")));
        }
        // The lists double as they grow, and any piece may end a string.
        self.charge.add(2, piece.len() + size_of::<usize>())?;
        self.bytes.extend_from_slice(piece);
        Ok(())
    }

    fn end_string(&mut self) {
        self.ends.push(self.bytes.len());
    }

    fn finish(self, shape: &[usize]) -> Result<Value> {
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
        output.end_string();
    }
    output.finish(x.shape())
}

/// Splits at any of the delimiter's bytes, or into single bytes if it is empty. Gives a sparse matrix.
fn split(c: &OpCall) -> Result<Vec<Value>> {
    let [rows] = dims_of(c.input(0)?, "the strings")?;
    let [delimiters] = strings(c, 1)?[..] else { bail!("the delimiter must be one string") };
    let keep_empty = !c.attrs.flag_or("skip_empty", true);
    // Each byte may end a token, which has its text and two indices in lists that double as they grow.
    afford(c.input(0)?.array()?.bytes().len(), 80)?;
    let (mut indices, mut values, mut widest) = (Vec::new(), Vec::new(), 0);
    for (row, text) in strings(c, 0)?.into_iter().enumerate().filter(|(_, text)| !text.is_empty()) {
        let before = values.len();
        if delimiters.is_empty() {
            values.extend(text.chunks(1));
        } else {
            values.extend(text.split(|byte| delimiters.contains(byte)).filter(|token| keep_empty || !token.is_empty()));
        }
        indices.extend((0..values.len() - before).flat_map(|column| [row, column]));
        widest = widest.max(values.len() - before);
    }
    let count = values.len();
    let values = Array::new(Buffer::from_strings(values)?, &[count])?.into();
    Ok(vec![c.counts(indices, &[count, 2])?, values, c.counts([rows, widest], &[2])?])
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
                output.end_string();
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
        output.end_string();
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
