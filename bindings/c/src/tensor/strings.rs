//! Reading and writing tensors of strings.

use std::ffi::c_int;

use tensorite::{Buffer, Result};

use super::{READ_ONLY, RawTensor};
use crate::boundary::{Status, call, int, items, required, status};

impl RawTensor {
    fn check_strings(&self) -> Result<()> {
        if self.holds_strings() { Ok(()) } else { Err(self.error("is not a tensor of strings")) }
    }

    /// The count, or for `index + 1` the offset of string `index`. Parsing it all would make a loop quadratic.
    fn word(&self, index: usize) -> Result<usize> {
        self.check_strings()?;
        let word = self.contents()?.as_chunks().0.get(index).map(|&word| u32::from_le_bytes(word) as usize);
        word.ok_or_else(|| self.error("has no strings yet, or its table of offsets is cut short"))
    }

    fn string(&self, index: c_int) -> Result<&[u8]> {
        let count = self.word(0)?;
        let place = usize::try_from(index).ok().filter(|&place| place < count);
        let place = place.ok_or_else(|| self.error(format_args!("has no string {index}; the count is {count}")))?;
        let text = self.contents()?.get(self.word(place + 1)?..self.word(place + 2)?);
        text.ok_or_else(|| self.error("has an offset that is out of order or past the end"))
    }

    /// The shape stays if it has room for exactly these strings, and otherwise becomes a list.
    fn write_strings(&mut self, strings: &[&[u8]]) -> Result<()> {
        self.check_strings()?;
        if self.allocation_type == READ_ONLY {
            return Err(self.error("is read-only"));
        }
        self.store(Buffer::from_strings(strings)?.as_bytes())?;
        if self.count()? == strings.len() { Ok(()) } else { self.set_shape(&[strings.len()]) }
    }
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueTensorGetStringCount(tensor: Option<&RawTensor>) -> c_int {
    call("TfLiteOpaqueTensorGetStringCount", tensor, |tensor| int(tensor.word(0)?)).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueTensorGetString(
    tensor: Option<&RawTensor>,
    index: c_int,
    text: Option<&mut *const u8>,
    length: Option<&mut c_int>,
) -> Status {
    status("TfLiteOpaqueTensorGetString", tensor, |tensor| {
        let (string, text, length) = (tensor.string(index)?, required(text, "result")?, required(length, "result")?);
        (*text, *length) = (string.as_ptr(), int(string.len())?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteOpaqueTensorWriteStrings(
    tensor: Option<&mut RawTensor>,
    texts: *const *const u8,
    count: c_int,
    lengths: *const c_int,
) -> Status {
    status("TfLiteOpaqueTensorWriteStrings", tensor, |tensor| {
        // SAFETY: the caller passes `count` strings, each with its length.
        let strings = unsafe {
            let pairs = items(texts, count, "list of strings")?.iter().zip(items(lengths, count, "list of lengths")?);
            pairs.map(|(&text, &length)| items(text, length, "string")).collect::<Result<Vec<_>>>()?
        };
        tensor.write_strings(&strings)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteOpaqueTensorWriteString(
    tensor: Option<&mut RawTensor>,
    text: *const u8,
    length: c_int,
) -> Status {
    status("TfLiteOpaqueTensorWriteString", tensor, |tensor| {
        // SAFETY: the caller passes that many bytes.
        tensor.write_strings(&[unsafe { items(text, length, "string") }?])
    })
}
