//! Checked reading of FlexBuffers, which hold the options of custom ops.
//!
//! The `flexbuffers` crate indexes with offsets from the data, so a damaged file could make it panic.

use std::ffi::CStr;

use tensorite_graph::{Error, Result};

const INT: u8 = 1;
const UINT: u8 = 2;
const FLOAT: u8 = 3;
const KEY: u8 = 4;
const STRING: u8 = 5;
const MAP: u8 = 9;
const VECTOR: u8 = 10;
/// Vectors of one type follow `VECTOR` in the order of their elements' codes.
const LAST_TYPED_VECTOR: u8 = VECTOR + STRING;
const BLOB: u8 = 25;
const BOOL: u8 = 26;

/// One value, stored in `width` bytes at `at`. Those bytes may lead back to contents of `inner_width` bytes each.
#[derive(Clone, Copy)]
pub struct FlexValue<'a> {
    bytes: &'a [u8],
    at: usize,
    width: usize,
    kind: u8,
    inner_width: usize,
}

fn unsigned(bytes: &[u8], at: usize, width: usize) -> Option<u64> {
    let digits = bytes.get(at..)?.get(..width).filter(|digits| matches!(digits.len(), 1 | 2 | 4 | 8))?;
    Some(digits.iter().rev().fold(0, |value, &digit| value << 8 | u64::from(digit)))
}

impl<'a> FlexValue<'a> {
    fn tagged(bytes: &'a [u8], at: usize, width: usize, tag: u8) -> FlexValue<'a> {
        FlexValue { bytes, at, width, kind: tag >> 2, inner_width: 1 << (tag & 3) }
    }

    pub fn root(bytes: &'a [u8]) -> Result<FlexValue<'a>> {
        let root = bytes.split_last_chunk().and_then(|(rest, &[tag, width])| {
            Some(FlexValue::tagged(bytes, rest.len().checked_sub(width.into())?, width.into(), tag))
        });
        root.ok_or_else(|| Error::invalid("the op's options are missing or damaged"))
    }

    fn start(&self) -> Option<usize> {
        self.at.checked_sub(unsigned(self.bytes, self.at, self.width)?.try_into().ok()?)
    }

    /// Where its contents start, and how many there are.
    fn contents(&self) -> Option<(usize, usize)> {
        let start = self.start()?;
        let count = unsigned(self.bytes, start.checked_sub(self.inner_width)?, self.inner_width)?;
        (count <= self.bytes.len() as u64).then_some((start, count as usize))
    }

    /// An element of a vector, or a value of a map.
    pub fn element(&self, index: usize) -> Option<FlexValue<'a>> {
        let (start, count) = self.contents().filter(|&(_, count)| index < count)?;
        let tag = match self.kind {
            MAP | VECTOR => *self.bytes.get(start + count * self.inner_width + index)?,
            // A typed vector lacks the widths of its strings' lengths, so they end at a zero as keys do.
            kind if (VECTOR..=LAST_TYPED_VECTOR).contains(&kind) => (kind - VECTOR).min(KEY) << 2,
            _ => return None,
        };
        Some(FlexValue::tagged(self.bytes, start + index * self.inner_width, self.inner_width, tag))
    }

    pub fn elements(self) -> impl Iterator<Item = FlexValue<'a>> {
        (0..).map_while(move |index| self.element(index))
    }

    fn keys(&self) -> Option<FlexValue<'a>> {
        let width = self.inner_width;
        let at = self.start().filter(|_| self.kind == MAP)?.checked_sub(3 * width)?;
        let inner_width = usize::from(u8::try_from(unsigned(self.bytes, at + width, width)?).ok()?);
        Some(FlexValue { bytes: self.bytes, at, width, kind: VECTOR + KEY, inner_width })
    }

    /// A map's keys and values.
    pub fn entries(self) -> impl Iterator<Item = (&'a [u8], FlexValue<'a>)> {
        self.keys().into_iter().flat_map(FlexValue::elements).map_while(|key| key.data()).zip(self.elements())
    }

    /// A map's value.
    pub fn get(&self, key: &str) -> Option<FlexValue<'a>> {
        let is_wanted = |entry: FlexValue| {
            let rest = entry.start().and_then(|start| self.bytes.get(start..)?.strip_prefix(key.as_bytes()));
            rest.is_some_and(|rest| rest.first() == Some(&0))
        };
        self.element(self.keys()?.elements().position(is_wanted)?)
    }

    pub fn is_map(&self) -> bool {
        self.kind == MAP
    }

    /// An unsigned one wraps.
    pub fn integer(&self) -> Option<i64> {
        let bits = unsigned(self.bytes, self.at, self.width)?.cast_signed();
        let spare = 64 - 8 * self.width;
        match self.kind {
            INT => Some(bits << spare >> spare),
            UINT | BOOL => Some(bits),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<f64> {
        let bits = unsigned(self.bytes, self.at, self.width)?;
        match (self.kind, self.width) {
            (UINT, _) => Some(bits as f64),
            (FLOAT, 4) => Some(f32::from_bits(bits as u32).into()),
            (FLOAT, 8) => Some(f64::from_bits(bits)),
            _ => Some(self.integer()? as f64),
        }
    }

    pub fn data(&self) -> Option<&'a [u8]> {
        if self.kind == KEY {
            return Some(CStr::from_bytes_until_nul(self.bytes.get(self.start()?..)?).ok()?.to_bytes());
        }
        let (start, count) = self.contents().filter(|_| matches!(self.kind, STRING | BLOB))?;
        self.bytes.get(start..start + count)
    }

    /// The number under `key` in a map, if it is there.
    pub fn optional(&self, key: &str) -> Option<f64> {
        self.get(key)?.number()
    }

    /// The number under `key` in a map.
    pub fn real(&self, key: &str) -> Result<f64> {
        self.optional(key).ok_or_else(|| Error::invalid(format_args!("the option {key} is missing or not a number")))
    }

    /// The count, size or index under `key` in a map.
    pub fn size(&self, key: &str) -> Result<usize> {
        let value = self.real(key)?;
        let size = (0.0..=f64::from(i32::MAX)).contains(&value).then_some(value as usize);
        size.ok_or_else(|| Error::invalid(format_args!("the option {key} cannot be {value}")))
    }
}
