//! The parts of a file that all its subgraphs share.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use tensorite_buffer::{Buffer, Charge};
use tensorite_graph::{Error, ErrorKind, Result, ensure};

use crate::flatbuffer::{Scalar, Table, damaged};

/// A file that is being imported.
pub struct File<'a> {
    pub buffer: &'a Buffer,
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
    pub fn open(buffer: &'a Buffer) -> Result<File<'a>> {
        let bytes = buffer.as_bytes();
        let model = Table::root(bytes)?;
        let version: u32 = model.get(0);
        ensure!(version == 3, "the model has schema version {version}, and only version 3 exists in practice");
        let allowance = Cell::new(bytes.len().saturating_mul(16).saturating_add(32 << 20));
        Ok(File {
            buffer,
            bytes,
            model,
            op_codes: model.tables(1)?,
            buffers: model.tables(4)?,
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

    pub fn text(&self, table: Table, field: usize) -> Result<String> {
        self.spend(table.bytes(field)?.len())?;
        table.text(field)
    }

    pub fn numbers<T: Scalar>(&self, table: Table, field: usize) -> Result<Vec<T>> {
        let numbers = table.numbers(field)?;
        self.spend(numbers.len() * size_of::<T>())?;
        Ok(numbers.collect())
    }

    pub fn tables<'t>(&self, table: Table<'t>, field: usize) -> Result<Vec<Table<'t>>> {
        // A table that is written out takes 16 bytes or more, and a tensor or an op that is read takes hundreds.
        let count = table.span(field, 4)?.len() / 4;
        self.spend(count.saturating_mul(128))?;
        self.charge(count, 256)?;
        table.tables(field)
    }

    /// Where the data of a numbered buffer lies.
    pub fn data_span(&self, index: u32) -> Result<Range<usize>> {
        match self.buffers.get(index as usize) {
            Some(&buffer) => self.inline_or_trailing(buffer, 0, 1),
            None if index == 0 => Ok(0..0),
            None => Err(Error::invalid(format_args!("buffer {index} does not exist"))),
        }
    }

    /// Bytes that are a vector in `table`, or lie after the FlatBuffer at an offset and a size in adjacent fields.
    pub fn inline_or_trailing(&self, table: Table, vector: usize, offset: usize) -> Result<Range<usize>> {
        let (start, size) = (table.get::<u64>(offset), table.get::<u64>(offset + 1));
        if start <= 1 {
            return table.span(vector, 1);
        }
        let end = start.checked_add(size).filter(|&end| end <= self.bytes.len() as u64).ok_or_else(damaged)?;
        Ok(start as usize..end as usize)
    }
}

/// The builtin code in an entry of the model's list of ops. Older files have only the narrow field.
pub fn builtin_code(op_code: Table) -> i32 {
    op_code.get::<i32>(3).max(op_code.get::<i8>(0).into())
}
