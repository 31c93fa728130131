//! The bytes of a .tflite file in memory.
//!
//! A file is read and never mapped, so that nothing that happens to it later can reach the model. Each large buffer
//! gets memory of its own, which goes back to the system once its weights are packed.

use std::collections::HashMap;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use tensorite_buffer::{Buffer, DType};
use tensorite_graph::{Array, Constant, Error, ErrorKind, Result};

use crate::file::buffer_span;
use crate::flatbuffer::{Table, damaged, follow};
use crate::identify;
use crate::schema::{buffer, model};

/// The least size of a buffer that is kept apart.
const LARGE_BYTES: usize = 16 << 10;
/// What is read at a time while the buffers are being found.
const PAGE_BYTES: usize = 4 << 10;

/// A .tflite file's bytes. Clones share them.
#[derive(Clone)]
pub struct Contents {
    /// The whole file, but for holes where the large buffers are. Pages within a hole take no memory.
    pub(crate) skeleton: Buffer,
    large: Arc<HashMap<Range<usize>, Constant>>,
}

impl From<Buffer> for Contents {
    fn from(skeleton: Buffer) -> Contents {
        Contents { skeleton, large: Arc::default() }
    }
}

impl Contents {
    /// Reads the model that takes up `range` of `source`.
    pub fn read(source: &mut (impl Read + Seek), range: Range<u64>) -> Result<Contents> {
        let too_large = |_| Error::new(ErrorKind::Limit, "the file is too large for this machine's address space");
        let len = usize::try_from(range.end.saturating_sub(range.start)).map_err(too_large)?;
        let mut skeleton = Buffer::untouched_zeros(DType::U8, len)?;
        let bytes = skeleton.as_bytes_mut()?;
        let mut reader = Reader { source, start: range.start, bytes, fetched: vec![false; len.div_ceil(PAGE_BYTES)] };
        reader.fetch(0..PAGE_BYTES)?;
        identify::check(&reader.bytes[..len.min(PAGE_BYTES)])?;
        // The import says what is wrong with a file whose buffers cannot be found.
        let holes = reader.large_buffers().unwrap_or_default();
        let (mut large, mut end) = (HashMap::new(), 0);
        for hole in holes {
            reader.fetch(end..hole.start)?;
            let mut data = Buffer::populated_zeros(DType::U8, hole.len())?;
            reader.source.seek(SeekFrom::Start(range.start + hole.start as u64))?;
            reader.source.read_exact(data.as_bytes_mut()?)?;
            end = hole.end;
            large.insert(hole.clone(), Constant::new(Array::new(data, &[hole.len()])?));
        }
        reader.fetch(end..len)?;
        Ok(Contents { skeleton, large: Arc::new(large) })
    }

    /// The buffer at `span`, if it is kept apart.
    pub(crate) fn large(&self, span: &Range<usize>) -> Option<&Constant> {
        self.large.get(span)
    }

    /// The bytes of the buffer at `span`.
    pub(crate) fn data(&self, span: Range<usize>) -> Result<Buffer> {
        match self.large(&span) {
            Some(constant) => constant.load().map(Array::into_buffer),
            None => Ok(self.skeleton.slice(span)?),
        }
    }
}

/// Fills in a copy of a file as its parts are needed.
struct Reader<'a, R> {
    source: &'a mut R,
    start: u64,
    bytes: &'a mut [u8],
    fetched: Vec<bool>,
}

impl<R: Read + Seek> Reader<'_, R> {
    /// Reads the pages that hold whatever of `span` lies within the file.
    fn fetch(&mut self, span: Range<usize>) -> Result<()> {
        let (mut page, end) = (span.start / PAGE_BYTES, span.end.div_ceil(PAGE_BYTES).min(self.fetched.len()));
        while page < end {
            let count = self.fetched[page..end].iter().take_while(|&&fetched| !fetched).count();
            if count > 0 {
                let part = page * PAGE_BYTES..self.bytes.len().min((page + count) * PAGE_BYTES);
                self.source.seek(SeekFrom::Start(self.start + part.start as u64))?;
                self.source.read_exact(&mut self.bytes[part])?;
                self.fetched[page..page + count].fill(true);
            }
            page += count + 1;
        }
        Ok(())
    }

    fn fetch_at(&mut self, at: usize, len: usize) -> Result<()> {
        self.fetch(at..at.saturating_add(len))
    }

    /// Reads the table that the offset at `at` leads to, with its layout and its fields, and gives its position.
    fn table(&mut self, at: usize) -> Result<usize> {
        // No table on the way to the buffers has a longer layout, as far as its fields are known.
        const LAYOUT_BYTES: usize = 32;
        let position = follow(self.bytes, at)?;
        self.fetch_at(position, 4)?;
        self.fetch_at(Table::layout_position(self.bytes, position).ok_or_else(damaged)?, LAYOUT_BYTES)?;
        let fields: Vec<_> = Table::at(self.bytes, position)?.field_positions().take(LAYOUT_BYTES / 2 - 2).collect();
        fields.into_iter().try_for_each(|field| self.fetch_at(field, size_of::<u64>()))?;
        Ok(position)
    }

    /// The distinct large buffers in order, unless any buffer takes only a part of one.
    fn large_buffers(&mut self) -> Result<Vec<Range<usize>>> {
        let root = self.table(0)?;
        let Some(list) = Table::at(self.bytes, root)?.target(model::BUFFERS)? else { return Ok(Vec::new()) };
        self.fetch_at(list, 4)?;
        let list = Table::at(self.bytes, root)?.span(model::BUFFERS, 4)?;
        self.fetch(list.clone())?;
        let mut spans = Vec::new();
        for at in list.step_by(4) {
            let position = self.table(at)?;
            if let Some(data) = Table::at(self.bytes, position)?.target(buffer::DATA)? {
                self.fetch_at(data, 4)?;
            }
            let span = buffer_span(Table::at(self.bytes, position)?, self.bytes.len())?;
            spans.try_reserve(1).map_err(|_| damaged())?;
            spans.extend(Some(span).filter(|span| !span.is_empty()));
        }
        spans.sort_unstable_by_key(|span| (span.start, span.end));
        spans.dedup();
        let overlap = spans.windows(2).any(|pair| pair[0].end > pair[1].start);
        spans.retain(|span| span.len() >= LARGE_BYTES && !overlap);
        Ok(spans)
    }
}
