//! A table of numbers as text, as programs and spreadsheets save it.

use std::io::Write;

use csv::{ReaderBuilder, StringRecord};
use tensorite_buffer::{Buffer, CastMode, Charge, DType, Scalar};

use crate::error::bail;
use crate::{Entry, Error, Result};

/// The value of a cell. A comma counts as a decimal point.
fn parse(cell: &str) -> Option<Scalar> {
    if cell.contains([',', '\u{2212}']) {
        return parse(&cell.replace(',', ".").replace('\u{2212}', "-"));
    }
    let truth = |name: &str, value| cell.eq_ignore_ascii_case(name).then_some(Scalar::Bool(value));
    (cell.parse().map(Scalar::Int).ok())
        .or_else(|| cell.parse().map(Scalar::UInt).ok())
        .or_else(|| cell.parse().map(Scalar::Float).ok())
        .or_else(|| truth("true", true))
        .or_else(|| truth("false", false))
}

/// Whether a comma in this number could as well be separating thousands.
fn could_be_grouped(cell: &str) -> bool {
    let (whole, fraction) = cell.trim_start_matches(['-', '+']).split_once(',').unwrap_or_default();
    whole.len() <= 3 && !whole.starts_with('0') && fraction.len() == 3
}

/// The separator of the first line that starts like a number. A space stands for any run of blanks.
fn separator(text: &str) -> u8 {
    let starts_with_number = |line: &&str| {
        let mut cells = line.split([';', '\t', '|', ',', ' ', '"']).filter(|cell| !cell.is_empty()).peekable();
        cells.peek().is_some() && cells.all(|cell| parse(cell.trim()).is_some())
    };
    let mut lines = text.split(['\n', '\r']);
    let line = lines.clone().find(starts_with_number).or_else(|| lines.rfind(|line| !line.trim().is_empty()));
    let line = line.unwrap_or_default().trim_matches(' ');
    let outside_quotes: String = line.split('"').step_by(2).collect();
    let tabs_are_padding = outside_quotes.contains(",\t") || outside_quotes.contains("\t,");
    let used =
        |&candidate: &u8| outside_quotes.contains(char::from(candidate)) && !(candidate == b'\t' && tabs_are_padding);
    [b';', b'|', b'\t', b',', b' '].into_iter().find(used).unwrap_or(b',')
}

/// The cells of the table's body, checked as they arrive.
#[derive(Default)]
struct Table {
    values: Vec<Scalar>,
    /// The first row's line, and the columns that it fills.
    first: Option<(usize, Vec<usize>)>,
    /// The first number with a decimal point and the first with a comma, each with its line.
    point: Option<(usize, String)>,
    comma: Option<(usize, String)>,
    /// Whether some comma can only be a decimal one.
    comma_is_decimal: bool,
}

impl Table {
    fn add_row(&mut self, line: usize, cells: &[&str]) -> Result<()> {
        let filled = || cells.iter().copied().enumerate().filter(|(_, cell)| !cell.is_empty());
        let is_heading =
            self.first.is_none() && filled().all(|(_, cell)| parse(cell).is_none() && !looks_numeric(cell));
        if is_heading || filled().next().is_none_or(|(_, cell)| cell.starts_with("# ") || cell == "#") {
            return Ok(());
        }
        for (column, cell) in filled() {
            let Some(value) = parse(cell) else {
                bail!(
                    "line {line}, column {}: {cell:?} is not a plain number; \
                     keep only numbers, without units or thousands separators, below the header",
                    column + 1
                );
            };
            if self.values.try_reserve(1).is_err() {
                return Err(Error::limit(format_args!("line {line}: the table does not fit in memory")));
            }
            self.values.push(value);
            if cell.contains(',') {
                self.comma.get_or_insert_with(|| (line, cell.into()));
                self.comma_is_decimal |= !could_be_grouped(cell);
            } else if cell.contains('.') {
                self.point.get_or_insert_with(|| (line, cell.into()));
            }
        }
        let (first_line, columns) = self.first.get_or_insert_with(|| (line, filled().map(|(at, _)| at).collect()));
        if !filled().map(|(column, _)| column).eq(columns.iter().copied()) {
            bail!(
                "line {line} has {} values and line {first_line} has {}, or they are in other columns; \
                 fill every cell, with nan for a missing value",
                filled().count(),
                columns.len()
            );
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

/// Whether a cell is a number in some spelling that we refuse, so that its row must not pass for a heading.
fn looks_numeric(cell: &str) -> bool {
    let is_date = cell.matches(['-', '/', ':']).count() > 1;
    cell.contains(|c: char| c.is_ascii_digit()) && !cell.contains(char::is_alphabetic) && !is_date
}

/// One column gives a vector, and several a matrix. Rows without numbers above the first row are headings.
pub(crate) fn read(text: &str, dtype: Option<DType>) -> Result<Entry> {
    // The reader and the checks hold a place for each cell of a line.
    let _line = Charge::new(text.split(['\n', '\r']).map(str::len).max().unwrap_or(0), 32)?;
    let separator = separator(text);
    let mut builder = ReaderBuilder::new();
    let mut reader = builder.has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    let (mut table, mut record) = (Table::default(), StringRecord::new());
    let (mut line, mut counted) = (1, 0);
    while reader.read_record(&mut record).map_err(Error::new)? {
        // The reader's own line numbers leave out blank lines just above a record.
        let start = record.position().map_or(counted, |position| position.byte() as usize).max(counted);
        let start = start + text.as_bytes()[start..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
        line += text.as_bytes()[counted..start].iter().filter(|&&byte| byte == b'\n').count();
        counted = start;
        let cells = record.iter().map(|cell| cell.trim().trim_matches('"'));
        table.add_row(line, &cells.filter(|cell| separator != b' ' || !cell.is_empty()).collect::<Vec<_>>())?;
    }
    table.check_decimal_marks()?;
    let shape = match &table.first {
        None if text.trim().is_empty() => vec![0],
        None => bail!("it has no row of numbers"),
        Some((_, columns)) if columns.len() == 1 => vec![table.values.len()],
        Some((_, columns)) => vec![table.values.len() / columns.len(), columns.len()],
    };
    let data = table.into_buffer()?;
    Entry::new("", shape, data.cast(dtype.unwrap_or(data.dtype()), CastMode::Checked)?)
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
                value => write!(out, "{value}{end}")?,
            }
        }
        progress(piece.len());
    }
    Ok(())
}
