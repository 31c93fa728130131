//! Text to tokens and back, such that only the template can write a control token.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};

use aho_corasick::AhoCorasick;
use kitoken::{Definition, Kitoken, SpecialTokenKind};
use tensorite::{Error, ErrorKind, Result};

/// Cuts the text that is tokenized. It is a noncharacter, which Unicode keeps for such inner uses.
const CUT: char = '\u{fdd0}';

/// The largest tokenizer that is read. Those of today's models take up to 35 MB.
pub const MOST_BYTES: u64 = 128 << 20;

pub struct Tokenizer {
    inner: Kitoken,
    /// Finds the control tokens' texts, which are in the order of their ids.
    finder: AhoCorasick,
    controls: Vec<u32>,
    /// The character that stands for each byte, if the vocabulary is spelled in those.
    byte_characters: Option<Box<[char; 256]>>,
}

/// Calls the tokenizer's library, whose input is not to be trusted.
fn guarded<T, E: std::fmt::Display>(call: impl FnOnce() -> Result<T, E>) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(call)).map_err(|_| Error::invalid("the tokenizer is damaged"))?;
    outcome.map_err(|cause| Error::invalid(format_args!("the tokenizer failed: {cause}")))
}

fn too_large() -> Error {
    Error::new(ErrorKind::Limit, format_args!("the tokenizer is past the limit of {MOST_BYTES} bytes"))
}

/// GPT-2's spelling: printable bytes stand for themselves, and the others get the characters from 256 on.
fn byte_characters() -> Box<[char; 256]> {
    let mut others = '\u{100}'..;
    let is_printable = |byte: u8| matches!(byte, b'!'..=b'~' | 0xa1..=0xac | 0xae..);
    Box::new(std::array::from_fn(|byte| {
        if is_printable(byte as u8) { Some(char::from(byte as u8)) } else { others.next() }.unwrap_or_default()
    }))
}

impl Tokenizer {
    /// From a section with a compressed `tokenizer.json`. `markup` is all the text that the file puts around messages.
    pub fn hugging_face(section: &[u8], markup: &str) -> Result<Tokenizer> {
        let (mut json, compressed) = (Vec::new(), section.get(size_of::<u64>()..).unwrap_or_default());
        let outcome = flate2::read::ZlibDecoder::new(compressed).take(MOST_BYTES + 1).read_to_end(&mut json);
        if outcome.map_err(|cause| Error::invalid(format_args!("the tokenizer is damaged: {cause}")))? as u64
            > MOST_BYTES
        {
            return Err(too_large());
        }
        let definition = guarded(|| Definition::from_tokenizers_slice(&json))?;
        drop(json);
        Tokenizer::new(definition, markup, false)
    }

    pub fn sentencepiece(section: &[u8], markup: &str, spells_bytes: bool) -> Result<Tokenizer> {
        if section.len() as u64 > MOST_BYTES {
            return Err(too_large());
        }
        Tokenizer::new(guarded(|| Definition::from_sentencepiece_slice(section))?, markup, spells_bytes)
    }

    fn new(mut definition: Definition, markup: &str, spells_bytes: bool) -> Result<Tokenizer> {
        let tags: HashSet<_> = AhoCorasick::new(definition.specials.iter().map(|special| &special.bytes))
            .map_err(Error::invalid)?
            .find_overlapping_iter(markup)
            .map(|found| found.pattern().as_usize())
            .collect();
        let mut controls = BTreeMap::new();
        for (index, special) in definition.specials.iter_mut().enumerate() {
            // Some vocabularies do not mark the tags of their turns, but the template gives them away.
            let is_tag = tags.contains(&index) && matches!(special.bytes[..], [b'<' | b'[', _, ..]);
            if (special.kind == SpecialTokenKind::Control || special.kind == SpecialTokenKind::Priority && is_tag)
                && !special.bytes.is_empty()
            {
                // Found before the text is normalized, so that nothing can be normalized into one.
                (special.kind, special.extract) = (SpecialTokenKind::Control, true);
                controls.insert(special.id, special.bytes.clone());
            }
        }
        // A batch's padding and truncation have no place in a conversation.
        definition
            .config
            .processing
            .retain(|step| !matches!(step, kitoken::Processing::Pad { .. } | kitoken::Processing::Truncate { .. }));
        Ok(Tokenizer {
            inner: guarded(|| Kitoken::from_definition(definition))?,
            finder: AhoCorasick::new(controls.values()).map_err(Error::invalid)?,
            controls: controls.into_keys().collect(),
            byte_characters: spells_bytes.then(byte_characters),
        })
    }

    /// Text that [`Tokenizer::encode`] will take as plain text, even where it spells a control token.
    pub fn defuse(&self, text: &str) -> String {
        let starts: HashSet<_> = self.finder.find_overlapping_iter(text).map(|found| found.start()).collect();
        let whole: HashSet<_> = self.finder.find_overlapping_iter(text).map(|found| found.range()).collect();
        let mut plain = String::with_capacity(text.len());
        for (at, character) in text.char_indices() {
            match starts.contains(&at) {
                // A control token of one character cannot be cut.
                true if whole.contains(&(at..at + character.len_utf8())) => plain.push(char::REPLACEMENT_CHARACTER),
                true => plain.extend([character, CUT]),
                false => plain.push(character),
            }
        }
        plain
    }

    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        let mut tokens = Vec::new();
        for piece in text.split(CUT) {
            let spelled = self.byte_characters.as_ref().map(|characters| self.spell(piece, characters));
            tokens.extend(guarded(|| self.inner.encode(spelled.as_deref().unwrap_or(piece), true))?);
        }
        Ok(tokens)
    }

    fn spell(&self, text: &str, characters: &[char; 256]) -> String {
        let (mut spelled, mut end) = (String::new(), 0);
        for control in self.finder.find_iter(text).map(|found| found.range()).chain(Some(text.len()..text.len())) {
            spelled.extend(text.as_bytes()[end..control.start].iter().map(|&byte| characters[usize::from(byte)]));
            end = control.end;
            spelled += text.get(control).unwrap_or_default();
        }
        spelled
    }

    /// The first control token that `text` spells.
    pub fn control_in(&self, text: &str) -> Option<u32> {
        self.finder.find(text).map(|found| self.controls[found.pattern()])
    }

    /// The bytes of some tokens, with or without the control tokens. A token that the vocabulary lacks gives none.
    pub fn decode(&self, tokens: &[u32], with_controls: bool) -> Vec<u8> {
        let kinds = [SpecialTokenKind::Priority, SpecialTokenKind::Control];
        let bytes = guarded(|| self.inner.decode(tokens, &kinds[..1 + usize::from(with_controls)])).unwrap_or_default();
        let Some(characters) = &self.byte_characters else { return bytes };
        let byte_of = |character: char| characters.iter().position(|&own| own == character).map(|byte| byte as u8);
        String::from_utf8_lossy(&bytes)
            .chars()
            .flat_map(|character| byte_of(character).map_or(character.to_string().into(), |byte| vec![byte]))
            .collect()
    }

    /// The bytes that `token` adds after `previous`. Alone, a token may lose its leading space.
    pub fn bytes_after(&self, previous: Option<u32>, token: u32) -> Vec<u8> {
        let before = self.decode(previous.as_slice(), false);
        let both = self.decode(&[previous.as_slice(), &[token]].concat(), false);
        both.strip_prefix(&before[..])
            .filter(|_| !both.is_empty())
            .map_or_else(|| self.decode(&[token], false), <[u8]>::to_vec)
    }
}
