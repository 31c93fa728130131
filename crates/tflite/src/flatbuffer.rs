//! Checked access to FlatBuffer tables, whose fields [`tables!`] names.
//!
//! The FlatBuffers crates need code generated from a schema, which for this format's 160 tables runs to tens
//! of thousands of lines, and they verify a whole file before giving out any of it. This checks what it touches.

use std::marker::PhantomData;
use std::ops::Range;

use tensorite_graph::{Error, Result};

/// A little-endian number in a table or a vector.
pub trait Scalar: Copy + Default {
    fn read(bytes: &[u8], at: usize) -> Option<Self>;
    fn from_default(default: u8) -> Self;
}

macro_rules! scalars {
    ($($type:ty)*) => {$(
        impl Scalar for $type {
            #[inline]
            fn read(bytes: &[u8], at: usize) -> Option<Self> {
                bytes.get(at..)?.first_chunk().map(|chunk| <$type>::from_le_bytes(*chunk))
            }

            fn from_default(default: u8) -> Self {
                default as $type
            }
        }
    )*};
}
scalars!(i8 u8 u16 i32 u32 i64 u64 f32);

impl Scalar for bool {
    fn read(bytes: &[u8], at: usize) -> Option<bool> {
        bytes.get(at).map(|&byte| byte != 0)
    }

    fn from_default(default: u8) -> bool {
        default != 0
    }
}

/// The kind of a field that holds a vector.
pub struct List<T>(PhantomData<T>);
/// The kind of a field that holds a table.
pub enum Nested {}
/// The kind of a field that holds text.
pub type Text = List<u8>;
/// The kind of a field that nothing can read.
pub enum Unread {}

/// A field that holds a `T`.
pub struct Field<T> {
    number: usize,
    default: u8,
    kind: PhantomData<T>,
}

impl<T> Field<T> {
    pub const fn new(number: usize, default: u8) -> Field<T> {
        Field { number, default, kind: PhantomData }
    }
}

impl<T> Clone for Field<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Field<T> {}

/// The fields of one kind of table.
#[derive(Clone, Copy)]
pub struct Layout {
    /// Its number in the union that it belongs to, if any.
    pub code: u8,
    pub name: &'static str,
    pub fields: &'static [FieldLayout],
}

pub struct FieldLayout {
    pub name: &'static str,
    /// The first and last values that are known, for an enumeration of one byte.
    pub known: Option<[u8; 2]>,
    /// The field's type, as it is spelled in the list.
    pub kind: &'static str,
    pub default: u8,
}

impl Layout {
    /// Refuses a table that says something which a newer schema must have added.
    pub fn check(&self, table: Table) -> Result<()> {
        let newer = |what: std::fmt::Arguments| {
            Err(Error::unsupported(format_args!("{what}, which is newer than this version of Tensorite")))
        };
        if let Some(number) = (self.fields.len()..table.offsets.len() / 2).find(|&number| table.field(number).is_some())
        {
            return newer(format_args!("its {} table sets field {number}", self.name));
        }
        for (number, field) in self.fields.iter().enumerate() {
            let value = table.get(Field::<u8>::new(number, 0));
            if field.known.is_some_and(|[first, last]| !(first..=last).contains(&value)) {
                return newer(format_args!("its {} table has {} {value}", self.name, field.name.to_lowercase()));
            }
        }
        Ok(())
    }
}

/// Makes a module of [`Field`]s and a [`Layout`] for each table, and a list of the layouts.
///
/// A field is `NAME: kind`, then `= default` unless that is zero, and `where known..=values` for an enumeration.
macro_rules! tables {
    ($list:ident; $($($code:literal =>)? $module:ident $name:literal {
        $($field:ident: $kind:ty $(= $default:literal)? $(where $first:literal..=$last:literal)?),* $(,)?
    })*) => {
        #[allow(dead_code)]
        pub const $list: &[Layout] = &[$($module::LAYOUT),*];

        $(#[allow(dead_code, unused_imports, non_camel_case_types, clippy::upper_case_acronyms)]
        pub mod $module {
            use super::*;
            use $crate::flatbuffer::{Field, FieldLayout};

            enum Number { $($field),* }

            $(pub const $field: Field<$kind> = Field::new(Number::$field as usize, [$($default,)? 0][0]);)*

            pub const LAYOUT: Layout = Layout {
                code: [$($code,)? 0][0],
                name: $name,
                fields: &[$(FieldLayout {
                    name: stringify!($field),
                    known: [$(Some([$first, $last]),)? None][0],
                    kind: stringify!($kind),
                    default: [$($default,)? 0][0],
                }),*],
            };
        })*
    };
}
pub(crate) use tables;

pub fn damaged() -> Error {
    Error::invalid("the .tflite file is cut short or damaged: it refers to data past its end; download it again")
}

/// Follows the forward offset stored at `at`.
pub fn follow(bytes: &[u8], at: usize) -> Result<usize> {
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
            let layout = Table::layout_position(bytes, position)?;
            let (layout_size, table_size) = (u16::read(bytes, layout)?, u16::read(bytes, layout + 2)?);
            bytes[position..].get(..table_size.into())?;
            bytes[layout..].get(4..layout_size.into())
        };
        Ok(Table { bytes, position, offsets: offsets().ok_or_else(damaged)? })
    }

    /// Where the table at `position` lists its fields.
    pub fn layout_position(bytes: &[u8], position: usize) -> Option<usize> {
        usize::try_from(position as i64 - i64::from(i32::read(bytes, position)?)).ok()
    }

    /// Where each field that it sets lies.
    pub fn field_positions(&self) -> impl Iterator<Item = usize> {
        (0..self.offsets.len() / 2).filter_map(|number| self.field(number))
    }

    /// Where the length of a vector lies, if the field is set.
    pub fn target<T>(&self, field: Field<List<T>>) -> Result<Option<usize>> {
        self.field(field.number).map(|at| follow(self.bytes, at)).transpose()
    }

    /// Where it starts in the file; 0 if it was left out.
    pub fn position(&self) -> usize {
        self.position
    }

    fn field(&self, number: usize) -> Option<usize> {
        u16::read(self.offsets, 2 * number).filter(|&offset| offset != 0).map(|offset| self.position + offset as usize)
    }

    pub fn get<T: Scalar>(&self, field: Field<T>) -> T {
        self.optional(field).unwrap_or_else(|| T::from_default(field.default))
    }

    /// `None` if the field was left out.
    pub fn optional<T: Scalar>(&self, field: Field<T>) -> Option<T> {
        self.field(field.number).and_then(|at| T::read(self.bytes, at))
    }

    pub fn table(&self, field: Field<Nested>) -> Result<Table<'a>> {
        self.field(field.number).map_or(Ok(Table::default()), |at| Table::at(self.bytes, follow(self.bytes, at)?))
    }

    /// Where the elements of a vector lie in the file.
    pub fn span<T>(&self, field: Field<List<T>>, element_size: usize) -> Result<Range<usize>> {
        let Some(header) = self.target(field)? else { return Ok(0..0) };
        let size = u32::read(self.bytes, header).and_then(|count| (count as usize).checked_mul(element_size));
        let size = size.filter(|&size| size <= self.bytes.len() - header - 4).ok_or_else(damaged)?;
        Ok(header + 4..header + 4 + size)
    }

    pub fn bytes(&self, field: Field<List<u8>>) -> Result<&'a [u8]> {
        Ok(&self.bytes[self.span(field, 1)?])
    }

    pub fn text(&self, field: Field<Text>) -> Result<String> {
        Ok(String::from_utf8_lossy(self.bytes(field)?).into_owned())
    }

    pub fn numbers<T: Scalar>(
        &self,
        field: Field<List<T>>,
    ) -> Result<impl ExactSizeIterator<Item = T> + Clone + use<'a, T>> {
        let elements = self.bytes[self.span(field, size_of::<T>())?].chunks_exact(size_of::<T>());
        Ok(elements.map(|element| T::read(element, 0).unwrap_or_default()))
    }

    pub fn tables(&self, field: Field<List<Nested>>) -> Result<Vec<Table<'a>>> {
        let span = self.span(field, 4)?;
        tensorite_buffer::afford(span.len() / 4, 2 * size_of::<Table>())?;
        span.step_by(4).map(|at| Table::at(self.bytes, follow(self.bytes, at)?)).collect()
    }
}
