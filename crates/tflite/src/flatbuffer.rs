//! Checked access to FlatBuffer tables by field number.
//!
//! The FlatBuffers crates need code generated from a schema, which for this format's 160 tables runs to tens
//! of thousands of lines, and they verify a whole file before giving out any of it. This checks what it touches.

use std::ops::Range;

use tensorite_graph::{Error, Result};

/// A little-endian number in a table or a vector.
pub trait Scalar: Copy + Default {
    fn read(bytes: &[u8], at: usize) -> Option<Self>;
}

macro_rules! scalars {
    ($($type:ty)*) => {$(
        impl Scalar for $type {
            #[inline]
            fn read(bytes: &[u8], at: usize) -> Option<Self> {
                bytes.get(at..)?.first_chunk().map(|chunk| <$type>::from_le_bytes(*chunk))
            }
        }
    )*};
}
scalars!(i8 u8 u16 i32 u32 i64 u64 f32);

pub fn damaged() -> Error {
    Error::invalid("the .tflite file is cut short or damaged: it refers to data past its end; download it again")
}

/// Follows the forward offset stored at `at`.
fn follow(bytes: &[u8], at: usize) -> Result<usize> {
    u32::read(bytes, at).and_then(|offset| at.checked_add(offset as usize)).ok_or_else(damaged)
}

/// A table. The default one has no fields, and stands in for a table that was left out.
#[derive(Clone, Copy, Default)]
pub struct Table<'a> {
    bytes: &'a [u8],
    position: usize,
    offsets: &'a [u8],
}

impl<'a> Table<'a> {
    pub fn root(bytes: &'a [u8]) -> Result<Table<'a>> {
        Table::at(bytes, follow(bytes, 0)?)
    }

    /// The table at a [`Table::position`].
    pub fn at(bytes: &'a [u8], position: usize) -> Result<Table<'a>> {
        if position == 0 {
            return Ok(Table::default());
        }
        let offsets = || {
            let layout = usize::try_from(position as i64 - i64::from(i32::read(bytes, position)?)).ok()?;
            let (layout_size, table_size) = (u16::read(bytes, layout)?, u16::read(bytes, layout + 2)?);
            bytes[position..].get(..table_size.into())?;
            bytes[layout..].get(4..layout_size.into())
        };
        Ok(Table { bytes, position, offsets: offsets().ok_or_else(damaged)? })
    }

    /// Where it starts in the file; 0 if it was left out.
    pub fn position(&self) -> usize {
        self.position
    }

    fn field(&self, field: usize) -> Option<usize> {
        u16::read(self.offsets, 2 * field).filter(|&offset| offset != 0).map(|offset| self.position + offset as usize)
    }

    pub fn get_or<T: Scalar>(&self, field: usize, default: T) -> T {
        self.field(field).and_then(|at| T::read(self.bytes, at)).unwrap_or(default)
    }

    pub fn get<T: Scalar>(&self, field: usize) -> T {
        self.get_or(field, T::default())
    }

    pub fn flag(&self, field: usize) -> bool {
        self.get::<u8>(field) != 0
    }

    pub fn table(&self, field: usize) -> Result<Table<'a>> {
        self.field(field).map_or(Ok(Table::default()), |at| Table::at(self.bytes, follow(self.bytes, at)?))
    }

    /// Where the elements of a vector lie in the file.
    pub fn span(&self, field: usize, element_size: usize) -> Result<Range<usize>> {
        let Some(at) = self.field(field) else { return Ok(0..0) };
        let header = follow(self.bytes, at)?;
        let size = u32::read(self.bytes, header).and_then(|count| (count as usize).checked_mul(element_size));
        let size = size.filter(|&size| size <= self.bytes.len() - header - 4).ok_or_else(damaged)?;
        Ok(header + 4..header + 4 + size)
    }

    pub fn bytes(&self, field: usize) -> Result<&'a [u8]> {
        Ok(&self.bytes[self.span(field, 1)?])
    }

    pub fn text(&self, field: usize) -> Result<String> {
        Ok(String::from_utf8_lossy(self.bytes(field)?).into_owned())
    }

    pub fn numbers<T: Scalar>(&self, field: usize) -> Result<impl ExactSizeIterator<Item = T> + Clone + use<'a, T>> {
        let elements = self.bytes[self.span(field, size_of::<T>())?].chunks_exact(size_of::<T>());
        Ok(elements.map(|element| T::read(element, 0).unwrap_or_default()))
    }

    pub fn tables(&self, field: usize) -> Result<Vec<Table<'a>>> {
        let span = self.span(field, 4)?;
        tensorite_buffer::afford(span.len() / 4, 2 * size_of::<Table>())?;
        span.step_by(4).map(|at| Table::at(self.bytes, follow(self.bytes, at)?)).collect()
    }
}
