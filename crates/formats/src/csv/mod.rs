//! A table of numbers as text, as programs and spreadsheets save it.

mod cell;
mod extent;
mod rows;

use std::io::Write;
use std::ops::Range;

use extent::Extent;
use rows::{Row, Sheet};
use tensorite_buffer::{Buffer, CastMode, Charge, DType, Scalar};

use crate::error::bail;
use crate::{Entry, Error, ReadOptions, Result};

/// The values of a table, checked as they arrive.
#[derive(Default)]
struct Table {
    values: Vec<Scalar>,
    /// The first number with a decimal point and the first with a comma, each with its line.
    point: Option<(usize, String)>,
    comma: Option<(usize, String)>,
    /// Whether some comma can only be a decimal one.
    comma_is_decimal: bool,
}

impl Table {
    fn add_row(&mut self, row: &Row, columns: Range<usize>) -> Result<()> {
        let (line, width) = (row.line, columns.len());
        if row.is_empty() {
            bail!("line {line} is an empty row inside the table; delete it, or write nan for each missing value");
        } else if row.cells.len() < columns.end {
            bail!(
                "line {line} has {} cells where another line has {}; give every row and the header the same cells",
                row.cells.len(),
                columns.end
            );
        } else if self.values.try_reserve(width).is_err() {
            return Err(Error::limit(format_args!("line {line}: the table does not fit in memory")));
        }
        for column in columns {
            let cell = row.cell(column);
            let Some(value) = cell::value(cell) else {
                let advice = match self.values.len() < width && row.cells.iter().any(cell::is_name) {
                    true => "add --header if this line is the header, or ",
                    false => "",
                };
                bail!(
                    "line {line}, column {}: {cell:?} is not a plain number; \
                     {advice}keep only numbers, without units or thousands separators, below the header",
                    column + 1
                );
            };
            self.values.push(value);
            if cell.contains(',') {
                self.comma.get_or_insert_with(|| (line, cell.into()));
                self.comma_is_decimal |= !cell::could_be_grouped(cell);
            } else if cell.contains('.') {
                self.point.get_or_insert_with(|| (line, cell.into()));
            }
        }
        Ok(())
    }

    fn check_decimal_marks(&self) -> Result<()> {
        match (&self.comma, &self.point) {
            (Some((line, comma)), Some((other, point))) => bail!(
                "line {line} has {comma:?} and line {other} has {point:?}; \
                 use one decimal mark and no thousands separators"
            ),
            (Some((line, comma)), None) if !self.comma_is_decimal => bail!(
                "line {line}: the comma in {comma:?} could mark decimals or thousands; \
                 save it with decimal points and no thousands separators"
            ),
            _ => Ok(()),
        }
    }

    /// The first of bool, int64, uint64 and float64 that holds every value.
    fn into_buffer(self) -> Result<Buffer> {
        let all = |test: fn(&Scalar) -> bool| !self.values.is_empty() && self.values.iter().all(test);
        let dtype = match () {
            () if all(|value| matches!(value, Scalar::Bool(_))) => DType::Bool,
            () if all(|value| matches!(value, Scalar::Bool(_) | Scalar::Int(_))) => DType::I64,
            () if all(|value| matches!(value, Scalar::Bool(_) | Scalar::Int(0..) | Scalar::UInt(_))) => DType::U64,
            () => DType::F64,
        };
        let mut buffer = Buffer::zeros(dtype, self.values.len())?;
        self.values.into_iter().enumerate().try_for_each(|(index, value)| buffer.put(index, value))?;
        Ok(buffer)
    }
}

/// One column gives a vector, and several a matrix.
pub(crate) fn read(text: &str, options: &ReadOptions) -> Result<Entry> {
    // The reader, a row, the header and the checks each hold a place for every cell of a line.
    let _line = Charge::new(text.split(['\n', '\r']).map(str::len).max().unwrap_or(0), 64)?;
    let separator = match options.separator {
        None => rows::find_separator(text),
        Some(given) if given.is_ascii() && !matches!(given, '"' | '\n' | '\r') => given as u8,
        Some(given) => bail!("{given:?} cannot separate cells"),
    };
    let (sheet, mut table, mut shape) = (Sheet { text, separator }, Table::default(), vec![0]);
    if !text.trim().is_empty() {
        let Extent { lines, columns } = Extent::of(sheet, options.header)?;
        for row in sheet.rows_from(lines.start).take_while(|row| row.line < lines.end) {
            table.add_row(&row, columns.clone())?;
            shape[0] += 1;
        }
        shape.extend(Some(columns.len()).filter(|&width| width > 1));
    }
    table.check_decimal_marks()?;
    let data = table.into_buffer()?;
    Entry::new("", shape, data.cast(options.dtype.unwrap_or(data.dtype()), CastMode::Checked)?)
}

/// The last dimension runs along each row, unless it is the only one. Floats get the fewest digits that read back.
pub(crate) fn write(out: &mut dyn Write, entry: &Entry, separator: char, progress: &dyn Fn(usize)) -> Result<()> {
    let dtype = entry.dtype();
    if dtype.is_complex() || dtype == DType::String {
        return Err(entry.unsupported("a CSV file"));
    }
    let columns = if let [_, .., last] = entry.shape() { *last } else { 1 };
    let mut ends = (1..=columns).map(|column| if column == columns { '\n' } else { separator }).cycle();
    for piece in entry.pieces() {
        let piece = piece?;
        for (index, end) in (0..piece.len()).zip(&mut ends) {
            match piece.get(index)? {
                Scalar::Float(value) if dtype != DType::F64 => write!(out, "{:?}{end}", value as f32)?,
                Scalar::Float(value) => write!(out, "{value:?}{end}")?,
                value => write!(out, "{value}{end}")?,
            }
        }
        progress(piece.len());
    }
    Ok(())
}
