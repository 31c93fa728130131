//! Strings in TFLite's layout: a 32-bit count, one more offset than that, then the bytes.

use crate::{Buffer, Charge, DType, Error, Result};

const TOO_LONG: Error = Error::BadStrings("a buffer of strings must be under 2 GiB");

/// The byte strings of a buffer: an iterator that can also be indexed.
///
/// ```
/// # use tensorite_buffer::Buffer;
/// let buffer = Buffer::from_strings(["ab", "", "c"])?;
/// assert_eq!(buffer.strings()?.map(<[u8]>::len).collect::<Vec<_>>(), [2, 0, 1]);
/// assert_eq!(buffer.strings()?.get(2), Some(&b"c"[..]));
/// # Ok::<(), tensorite_buffer::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Strings<'a> {
    /// One more than there are strings left.
    offsets: &'a [[u8; 4]],
    bytes: &'a [u8],
}

fn number(word: [u8; 4]) -> usize {
    u32::from_le_bytes(word) as usize
}

impl<'a> Strings<'a> {
    /// Checks the layout of `bytes`.
    #[doc(hidden)]
    pub fn parse(bytes: &'a [u8]) -> Result<Strings<'a>> {
        let short = || Error::BadStrings("the table of offsets is cut short");
        let (&count, rest) = bytes.as_chunks().0.split_first().ok_or_else(short)?;
        let offsets = rest.get(..=number(count)).ok_or_else(short)?;
        let mut floor = 4 * (offsets.len() + 1);
        for &offset in offsets {
            if !(floor..=bytes.len()).contains(&number(offset)) {
                return Err(Error::BadStrings("an offset is out of order or past the end"));
            }
            floor = number(offset);
        }
        Ok(Strings { offsets, bytes })
    }

    /// The string at `index`, counted from the iterator's position.
    pub fn get(&self, index: usize) -> Option<&'a [u8]> {
        let &[start, end] = self.offsets.get(index..)?.first_chunk()?;
        self.bytes.get(number(start)..number(end))
    }
}

impl<'a> Iterator for Strings<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        self.nth(0)
    }

    fn nth(&mut self, skipped: usize) -> Option<&'a [u8]> {
        let found = self.get(skipped);
        self.offsets = &self.offsets[skipped.saturating_add(1).min(self.len())..];
        found
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.offsets.len() - 1, Some(self.offsets.len() - 1))
    }
}

impl ExactSizeIterator for Strings<'_> {}

/// Lays out strings given as their joined bytes and where each ends.
fn assemble(ends: impl ExactSizeIterator<Item = usize>, text: &[u8]) -> Result<Buffer> {
    let count = ends.len();
    let table = count.saturating_add(2).saturating_mul(4);
    i32::try_from(table.saturating_add(text.len())).map_err(|_| TOO_LONG)?;
    let mut buffer = Buffer::zeros(DType::U8, table + text.len())?;
    let (head, tail) = buffer.as_bytes_mut()?.split_at_mut(table);
    let words = [count, table].into_iter().chain(ends.map(|end| table + end));
    head.as_chunks_mut().0.iter_mut().zip(words).for_each(|(slot, word)| *slot = (word as u32).to_le_bytes());
    tail.copy_from_slice(text);
    buffer.reinterpret(DType::String)
}

pub(crate) fn empty(len: usize) -> Result<Buffer> {
    assemble(std::iter::repeat_n(0, len), &[])
}

impl Buffer {
    /// A buffer of byte strings, which need not be UTF-8. Together they must be under 2 GiB.
    pub fn from_strings(strings: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Buffer> {
        let (mut ends, mut text, mut charge) = (Vec::<u32>::new(), Vec::new(), Charge::default());
        for string in strings {
            let string = string.as_ref();
            i32::try_from(4 * ends.len() + text.len() + string.len()).map_err(|_| TOO_LONG)?;
            charge.add(1, 4 + string.len())?;
            if ends.try_reserve(1).and(text.try_reserve(string.len())).is_err() {
                return Err(Error::Allocation { dtype: DType::String, len: ends.len() + 1 });
            }
            text.extend_from_slice(string);
            ends.push(text.len() as u32);
        }
        assemble(ends.iter().map(|&end| end as usize), &text)
    }

    /// The elements of a buffer of strings. Each call checks the whole table of offsets.
    pub fn strings(&self) -> Result<Strings<'_>> {
        if self.dtype() != DType::String {
            return Err(Error::WrongType { actual: self.dtype(), requested: DType::String });
        }
        let strings = Strings::parse(self.as_bytes())?;
        // The raw bytes are open to writing, so the count may have changed.
        if strings.len() != self.len() {
            return Err(Error::LengthMismatch { expected: self.len(), actual: strings.len() });
        }
        Ok(strings)
    }
}
