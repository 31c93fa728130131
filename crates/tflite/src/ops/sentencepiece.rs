//! The SentencePiece tokenizer of MediaPipe and TFLite Support, whose vocabulary is a FlatBuffer operand.

use tensorite_buffer::afford;
use tensorite_graph::{Builder, Error, Result, Value, ensure};

use super::{CUSTOM, Definition, many};
use crate::flatbuffer::{Field, Layout, List, Nested, Scalar, Table, tables};
use crate::invocation::Invocation;

pub const OPS: &[Definition] = &[many(CUSTOM, "TFSentencepieceTokenizeOp", tokenize)];

tables! {
    TABLES;
    encoder "EncoderConfig" {
        VERSION: u8, START_CODE: i32, END_CODE: i32, UNKNOWN_CODE: i32, UNKNOWN_PENALTY: f32, ENCODING_OFFSET: i32,
        PIECES: Nested, PIECES_SCORES: List<f32>, REMOVE_EXTRA_WHITESPACES: bool, ADD_DUMMY_PREFIX: bool,
        ESCAPE_WHITESPACES: bool, NORMALIZED_PREFIXES: Nested, NORMALIZED_REPLACEMENTS: List<u8>,
    }
    trie "Trie" { NODES: List<u32> }
}

/// No piece is longer, so a trie with a cycle cannot make the work quadratic.
const LONGEST_PIECE: usize = 512;

/// A double-array trie in the layout of the Darts library.
struct Trie<'a>(&'a [u8]);

impl<'a> Trie<'a> {
    fn at(bytes: &'a [u8], config: Table, field: Field<Nested>) -> Result<Trie<'a>> {
        Ok(Trie(&bytes[config.table(field)?.span(trie::NODES, 4)?]))
    }

    /// The length and the value of each key that `text` starts with, shortest first.
    fn prefixes_of(&self, text: &[u8]) -> impl Iterator<Item = (usize, usize)> {
        let unit = |at: u32| u32::read(self.0, (at as usize).checked_mul(4)?);
        let offset = |unit: u32| unit >> 10 << ((unit & 0x200) >> 6);
        let mut at = unit(0).map_or(0, offset);
        let walk = text.iter().take(LONGEST_PIECE).map_while(move |&byte| {
            let child = at ^ u32::from(byte);
            let own = unit(child).filter(|own| own & 0x8000_00ff == u32::from(byte))?;
            at = child ^ offset(own);
            Some(unit(at).filter(|_| own & 0x100 != 0))
        });
        (1..).zip(walk).filter_map(|(len, leaf)| Some((len, (leaf? & 0x7fff_ffff) as usize)))
    }
}

/// The best way found to reach a byte.
#[derive(Clone, Copy)]
struct Arrival {
    score: f32,
    /// `None` for unknown text.
    piece: Option<usize>,
    from: usize,
}

struct Encoder<'a> {
    config: Table<'a>,
    pieces: Trie<'a>,
    scores: &'a [u8],
    prefixes: Trie<'a>,
    unknown: i32,
}

impl<'a> Encoder<'a> {
    fn read(bytes: &'a [u8]) -> Result<Encoder<'a>> {
        let config = Table::root(bytes)?;
        ensure!(config.get(encoder::VERSION) == 0, "its version is newer than this version of Tensorite");
        Ok(Encoder {
            config,
            pieces: Trie::at(bytes, config, encoder::PIECES)?,
            scores: &bytes[config.span(encoder::PIECES_SCORES, 4)?],
            prefixes: Trie::at(bytes, config, encoder::NORMALIZED_PREFIXES)?,
            unknown: config.optional(encoder::UNKNOWN_CODE).unwrap_or(-1),
        })
    }

    fn normalize(&self, text: &[u8]) -> Result<Vec<u8>> {
        let (flag, replacements) =
            (|field| self.config.get(field), self.config.bytes(encoder::NORMALIZED_REPLACEMENTS)?);
        let text = [if flag(encoder::ADD_DUMMY_PREFIX) && !text.is_empty() { b" " } else { &[][..] }, text].concat();
        let (mut rest, mut replaced) = (&text[..], Vec::new());
        while !rest.is_empty() {
            let (len, new) = self.prefixes.prefixes_of(rest).last().map_or((1, &rest[..1]), |(len, start)| {
                (len, replacements.get(start..).and_then(|new| new.split(|&byte| byte == 0).next()).unwrap_or_default())
            });
            // Escaping may triple it, and each byte then has a place in the lattice.
            afford(replaced.len() + new.len(), 4 * size_of::<Option<Arrival>>())?;
            replaced.extend_from_slice(new);
            rest = &rest[len..];
        }
        let is_space = |byte: &u8| b" \t\r\n".contains(byte);
        if flag(encoder::REMOVE_EXTRA_WHITESPACES) {
            let runs = replaced.chunk_by(|a, b| is_space(a) && is_space(b));
            replaced = runs.map(|run| if run.len() > 1 { b' ' } else { run[0] }).collect();
            replaced.pop_if(|last| is_space(last));
        }
        let escapes = flag(encoder::ESCAPE_WHITESPACES);
        let escape = |byte| if escapes && is_space(byte) { "\u{2581}".as_bytes() } else { std::slice::from_ref(byte) };
        Ok(replaced.iter().flat_map(escape).copied().collect())
    }

    /// The codes of the likeliest pieces, last first. A run of unknown text has one code.
    fn encode_backward(&self, text: &[u8]) -> Vec<i32> {
        let mut lattice = vec![None; text.len() + 1];
        lattice[0] = Some(Arrival { score: 0.0, piece: Some(0), from: 0 });
        for start in 0..text.len() {
            let Some(here) = lattice[start] else { continue };
            let from = if here.piece.is_none() { here.from } else { start };
            let skipped = Arrival { score: here.score + self.config.get(encoder::UNKNOWN_PENALTY), piece: None, from };
            let known = self.pieces.prefixes_of(&text[start..]).filter_map(|(len, piece)| {
                let score = here.score + f32::read(self.scores, piece.checked_mul(4)?)?;
                Some((len, Arrival { score, piece: Some(piece), from: start }))
            });
            for (len, arrival) in (self.unknown >= 0).then_some((1, skipped)).into_iter().chain(known) {
                if lattice[start + len].is_none_or(|best: Arrival| best.score < arrival.score) {
                    lattice[start + len] = Some(arrival);
                }
            }
        }
        let arrival_at = |end: usize| lattice[end].filter(|_| end > 0);
        let offset = self.config.get(encoder::ENCODING_OFFSET);
        let path = std::iter::successors(arrival_at(text.len()), |last| arrival_at(last.from));
        path.map(|step| step.piece.map_or(self.unknown, |piece| offset.wrapping_add(piece as i32))).collect()
    }
}

/// Gives all the strings' codes, and where each string's start. The operands for sampling go unused, as in the original.
fn tokenize(b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
    let encoder = Encoder::read(c[0].array()?.bytes()).map_err(|error: Error| error.within("the vocabulary"))?;
    let (adds_start, adds_end, reverses) = (c[4].item::<bool>()?, c[5].item::<bool>()?, c[6].item::<bool>()?);
    let (mut codes, mut splits) = (Vec::new(), vec![0]);
    for text in c[1].array()?.buffer().strings()? {
        let start = codes.len();
        codes.extend(adds_end.then(|| encoder.config.get(encoder::END_CODE)));
        codes.extend(encoder.encode_backward(&encoder.normalize(text)?));
        codes.extend(adds_start.then(|| encoder.config.get(encoder::START_CODE)));
        if !reverses {
            codes[start..].reverse();
        }
        afford(codes.len(), 16)?;
        splits.push(codes.len() as i64);
    }
    let (count, rows) = (codes.len(), splits.len());
    Ok(vec![b.constant(codes, &[count])?, b.constant(splits, &[rows])?])
}
