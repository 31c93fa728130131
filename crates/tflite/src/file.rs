//! The parts of a file that all its subgraphs share.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use tensorite_buffer::Charge;
use tensorite_graph::{Error, ErrorKind, Result, ensure};

use crate::Contents;
use crate::flatbuffer::{Field, List, Nested, Scalar, Table, Text, damaged};
use crate::schema::{buffer, model, operator, operator_code};

/// A file that is being imported.
pub struct File<'a> {
    pub contents: &'a Contents,
    /// All but the large buffers.
    pub bytes: &'a [u8],
    pub model: Table<'a>,
    pub op_codes: Vec<Table<'a>>,
    buffers: Vec<Table<'a>>,
    /// How many more bytes may be copied out. Tables can share their parts, so a small file can name vast ones.
    allowance: Cell<usize>,
    /// What has been made from the file.
    charge: RefCell<Charge>,
}

impl<'a> File<'a> {
    pub fn open(contents: &'a Contents) -> Result<File<'a>> {
        let bytes = contents.skeleton.as_bytes();
        let model = Table::root(bytes)?;
        let version = model.get(model::VERSION);
        ensure!(version == 3, "the model has schema version {version}, and only version 3 exists in practice");
        let allowance = Cell::new(bytes.len().saturating_mul(16).saturating_add(32 << 20));
        Ok(File {
            contents,
            bytes,
            model,
            op_codes: model.tables(model::OPERATOR_CODES)?,
            buffers: model.tables(model::BUFFERS)?,
            allowance,
            charge: RefCell::default(),
        })
    }

    /// Counts bytes that are about to be made from the file's.
    pub fn spend(&self, bytes: usize) -> Result<()> {
        let left = self.allowance.get().checked_sub(bytes);
        let refusal = || Error::new(ErrorKind::Limit, "the model's tables expand to far more than the file's size");
        self.allowance.set(left.ok_or_else(refusal)?);
        // Numbers are widened, and text is mended.
        self.charge(bytes, 4)
    }

    /// Counts `count` things of `size` bytes against the memory limit, until the import ends.
    pub fn charge(&self, count: usize, size: usize) -> Result<()> {
        Ok(self.charge.borrow_mut().add(count, size)?)
    }

    pub fn text(&self, table: Table, field: Field<Text>) -> Result<String> {
        self.spend(table.bytes(field)?.len())?;
        table.text(field)
    }

    pub fn numbers<T: Scalar>(&self, table: Table, field: Field<List<T>>) -> Result<Vec<T>> {
        let numbers = table.numbers(field)?;
        self.spend(numbers.len() * size_of::<T>())?;
        Ok(numbers.collect())
    }

    pub fn tables<'t>(&self, table: Table<'t>, field: Field<List<Nested>>) -> Result<Vec<Table<'t>>> {
        // A table that is written out takes 16 bytes or more, and a tensor or an op that is read takes hundreds.
        let count = table.span(field, 4)?.len() / 4;
        self.spend(count.saturating_mul(128))?;
        self.charge(count, 256)?;
        table.tables(field)
    }

    /// Where the data of a numbered buffer lies.
    pub fn data_span(&self, index: u32) -> Result<Range<usize>> {
        match self.buffers.get(index as usize) {
            Some(&table) => buffer_span(table, self.bytes.len()),
            None if index == 0 => Ok(0..0),
            None => Err(Error::invalid(format_args!("buffer {index} does not exist"))),
        }
    }

    /// Where the options of a custom op lie.
    pub fn custom_options(&self, op: Table) -> Result<Range<usize>> {
        let trailing = [operator::LARGE_CUSTOM_OPTIONS_OFFSET, operator::LARGE_CUSTOM_OPTIONS_SIZE];
        inline_or_trailing(op, operator::CUSTOM_OPTIONS, trailing, self.bytes.len())
    }
}

/// Where the data of a buffer's table lies, in a file of `len` bytes.
pub fn buffer_span(table: Table, len: usize) -> Result<Range<usize>> {
    inline_or_trailing(table, buffer::DATA, [buffer::OFFSET, buffer::SIZE], len)
}

/// Bytes that are a vector in `table`, or lie after the FlatBuffer at an offset and a size.
fn inline_or_trailing(
    table: Table,
    vector: Field<List<u8>>,
    trailing: [Field<u64>; 2],
    len: usize,
) -> Result<Range<usize>> {
    let [start, size] = trailing.map(|field| table.get(field));
    if start <= 1 {
        return table.span(vector, 1);
    }
    let end = start.checked_add(size).filter(|&end| end <= len as u64).ok_or_else(damaged)?;
    Ok(start as usize..end as usize)
}

/// The builtin code in an entry of the model's list of ops. Older files have only the narrow field.
pub fn builtin_code(op_code: Table) -> i32 {
    op_code.get(operator_code::BUILTIN_CODE).max(op_code.get(operator_code::DEPRECATED_BUILTIN_CODE).into())
}
