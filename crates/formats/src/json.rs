//! Parsing JSON within limits on its depth and memory.

use serde_json::{Deserializer, Value};
use tensorite_buffer::{Charge, Limits};

use crate::{Error, Result};

/// The depth that `serde_json` accepts by itself.
const PARSER_DEPTH: usize = 127;
/// Parsing, copying and dropping a value all recurse.
const DEEPEST: usize = 512;
/// What a value takes once parsed, with its place in a list or an object and what a reader makes of it.
const VALUE_BYTES: usize = 384;

/// A parsed file, which counts against the memory limit while it lives.
pub struct Document {
    /// Its contents.
    pub root: Value,
    _charge: Charge,
}

/// `malformed` words the error for text that is not JSON.
pub(crate) fn parse(text: &[u8], limits: &Limits, malformed: impl Fn(serde_json::Error) -> Error) -> Result<Document> {
    let mut charge = Charge::new(text.len(), 2)?;
    let count = |piece: &[u8]| piece.iter().fold(0u8, |sum, byte| sum + u8::from(matches!(byte, b',' | b'[' | b'{')));
    charge.add(text.chunks(128).map(|piece| usize::from(count(piece))).sum(), VALUE_BYTES)?;
    let limit = limits.json_depth.min(DEEPEST);
    // Nearly every file passes the parser's own check, and so is spared a pass to measure it.
    let root = match (limit >= PARSER_DEPTH).then(|| serde_json::from_slice(text)) {
        Some(Ok(root)) => root,
        _ => match depth_of(text) {
            depth if depth > limit => {
                return Err(Error::limit(format_args!(
                    "JSON depth {depth} is past the limit of {limit} (--max-json-depth or TENSORITE_MAX_JSON_DEPTH)"
                )));
            }
            ..=PARSER_DEPTH => serde_json::from_slice(text).map_err(malformed)?,
            _ => parse_deep(text).map_err(malformed)?,
        },
    };
    Ok(Document { root, _charge: charge })
}

fn parse_deep(text: &[u8]) -> serde_json::Result<Value> {
    let mut parser = Deserializer::from_slice(text);
    parser.disable_recursion_limit();
    let root = serde::Deserialize::deserialize(&mut parser)?;
    parser.end().map(|()| root)
}

/// The most brackets that are open at once, outside strings.
fn depth_of(text: &[u8]) -> usize {
    let (mut bytes, mut in_string, mut open, mut most) = (text.iter(), false, 0usize, 0);
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => _ = bytes.next(),
            (b'[' | b'{', false) => open += 1,
            (b']' | b'}', false) => open = open.saturating_sub(1),
            _ => {}
        }
        most = most.max(open);
    }
    most
}
