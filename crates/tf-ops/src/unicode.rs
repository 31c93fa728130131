//! Ops between UTF-8 strings and their characters.

use tensorite_buffer::afford;
use tensorite_graph::{Error, Result, Value, ensure};

use crate::text::{Output, strings};
use crate::{Definition, OpCall, one, op};

pub const OPS: &[Definition] =
    &[op("UnicodeDecode UnicodeDecodeWithOffsets", &[], decode), op("UnicodeEncode", &[], encode)];

fn require_utf8(c: &OpCall, name: &str) -> Result<()> {
    match c.attrs.word(name).as_str() {
        "utf-8" | "utf8" => Ok(()),
        other => Err(Error::unsupported(format_args!("its {name} is {other:?}, and only UTF-8 is supported"))),
    }
}

/// What stands for something that is not a character, as the node's `errors` say.
fn replacement(c: &OpCall) -> Result<Option<char>> {
    let errors = c.attrs.word("errors");
    ensure!(errors != "strict", "the text is not valid Unicode");
    let chosen = u32::try_from(c.attrs.int("replacement_char", 0xfffd)).ok().and_then(char::from_u32);
    Ok((errors != "ignore").then(|| chosen.unwrap_or(char::REPLACEMENT_CHARACTER)))
}

/// Gives each string's row of characters as splits and values, and the byte at which each starts.
fn decode(c: &OpCall) -> Result<Vec<Value>> {
    require_utf8(c, "input_encoding")?;
    afford(c.input(0)?.array()?.bytes().len(), 40)?;
    let replaces_controls = c.attrs.flag("replace_control_characters");
    let (mut splits, mut codes, mut offsets) = (vec![0], Vec::new(), Vec::new());
    for text in strings(c, 0)? {
        let mut offset = 0;
        for chunk in text.utf8_chunks() {
            let valid = chunk.valid().chars().map(|own| (Some(own), own.len_utf8()));
            for (own, len) in valid.chain([(None, chunk.invalid().len())]).filter(|&(_, len)| len > 0) {
                let own = own.filter(|&own| !(replaces_controls && own < ' '));
                if let Some(code) = own.map_or_else(|| replacement(c), |own| Ok(Some(own)))? {
                    codes.push(code as i32);
                    offsets.push(offset);
                }
                offset += len;
            }
        }
        splits.push(codes.len());
    }
    let (rows, count) = ([splits.len()], [codes.len()]);
    Ok(vec![c.counts(splits, &rows)?, c.b.constant(codes, &count)?, c.counts(offsets, &count)?])
}

fn encode(c: &OpCall) -> Result<Vec<Value>> {
    require_utf8(c, "output_encoding")?;
    let (codes, splits, mut output) = (c.ints(0)?, c.sizes(1)?, Output::default());
    let covers = splits.is_sorted() && splits.first() == Some(&0) && splits.last() == Some(&codes.len());
    ensure!(covers, "the splits must rise from 0 to the number of characters, {}", codes.len());
    for row in splits.windows(2) {
        for &code in &codes[row[0]..row[1]] {
            let own = u32::try_from(code).ok().and_then(char::from_u32);
            if let Some(character) = own.map_or_else(|| replacement(c), |own| Ok(Some(own)))? {
                output.write(character.encode_utf8(&mut [0; 4]).as_bytes())?;
            }
        }
        output.end_string()?;
    }
    one(output.finish(&[splits.len() - 1]))
}
