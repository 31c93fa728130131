//! From text to rows of cells.

use std::ops::Range;

use csv::{ReaderBuilder, StringRecord};

use super::cell;

/// Text with its separator, which is ASCII. A space stands for any run of blanks.
#[derive(Clone, Copy)]
pub(super) struct Sheet<'a> {
    pub text: &'a str,
    pub separator: u8,
}

/// The separator of the first line of values, or else of the last line.
pub(super) fn find_separator(text: &str) -> u8 {
    let holds_values = |line: &&str| {
        let mut cells = line.split([';', '\t', '|', ',', ' ', '"']).map(str::trim);
        cells.clone().any(cell::is_number) && cells.all(|cell| cell::value(cell).is_some())
    };
    let mut lines = text.split(['\n', '\r']);
    let line = lines.clone().find(holds_values).or_else(|| lines.rfind(|line| !line.trim().is_empty()));
    let line = line.unwrap_or_default().trim_matches(' ');
    let outside_quotes: String = line.split('"').step_by(2).collect();
    let tabs_are_padding = outside_quotes.contains(",\t") || outside_quotes.contains("\t,");
    let used =
        |&candidate: &u8| outside_quotes.contains(char::from(candidate)) && !(candidate == b'\t' && tabs_are_padding);
    [b';', b'|', b'\t', b',', b' '].into_iter().find(used).unwrap_or(b',')
}

impl Sheet<'_> {
    /// The rows from a line on, without blank lines and comments.
    pub(super) fn rows_from(self, first_line: usize) -> impl Iterator<Item = Row> {
        let (bytes, mut builder) = (self.text.as_bytes(), ReaderBuilder::new());
        let mut reader = builder.has_headers(false).flexible(true).delimiter(self.separator).from_reader(bytes);
        let line_end = if bytes.contains(&b'\n') { b'\n' } else { b'\r' };
        let (mut record, mut line, mut counted) = (StringRecord::new(), 1, 0);
        std::iter::from_fn(move || {
            // Valid text in memory, split at an ASCII byte into rows of any length, cannot fail to be read.
            while reader.read_record(&mut record).ok()? {
                // The reader's own line numbers leave out blank lines just above a record.
                let start = record.position().map_or(counted, |position| position.byte() as usize).max(counted);
                let start = start + bytes[start..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
                line += bytes[counted..start].iter().filter(|&&byte| byte == line_end).count();
                counted = start;
                if line >= first_line
                    && let Some(row) = self.row(line, &record, bytes.get(start) == Some(&b'"'))
                {
                    return Some(row);
                }
            }
            None
        })
    }

    fn row(self, line: usize, record: &StringRecord, is_quoted: bool) -> Option<Row> {
        let mut cells = StringRecord::with_capacity(record.as_slice().len(), record.len());
        let trimmed = record.iter().map(|cell| cell.trim().trim_matches('"'));
        cells.extend(trimmed.filter(|cell| self.separator != b' ' || record.len() == 1 || !cell.is_empty()));
        let first = cells.iter().find(|cell| !cell.is_empty());
        let is_blank = first.is_none() && cells.len() < 2 && !is_quoted;
        let is_marked = |cell: &str| cell.starts_with("# ") || (cell == "#" && self.separator == b' ');
        // A stray quotation mark in a comment would take the rows below with it.
        let is_comment = cells.as_slice() == "#" || (first.is_some_and(is_marked) && !record.as_slice().contains('\n'));
        (!is_blank && !is_comment).then_some(Row { line, cells })
    }
}

pub(super) struct Row {
    pub line: usize,
    pub cells: StringRecord,
}

impl Row {
    /// Empty past the end of the row.
    pub(super) fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default()
    }

    /// The columns that hold something. So does a lone `""`, which is a missing value in a table of one column.
    pub(super) fn filled(&self) -> impl Iterator<Item = usize> {
        (0..self.cells.len()).filter(|&column| self.cells.len() == 1 || !self.cell(column).is_empty())
    }

    /// From the first column that holds something to the last.
    pub(super) fn span(&self) -> Range<usize> {
        self.filled().next().unwrap_or(0)..self.filled().last().map_or(0, |last| last + 1)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.filled().next().is_none()
    }

    /// Whether it is a title or a header: a row with a name and without a number.
    pub(super) fn is_text(&self) -> bool {
        self.cells.iter().any(cell::is_name) && !self.cells.iter().any(cell::is_number)
    }

    /// Whether it is 0, 1, 2 and so on, as pandas heads columns that have no names.
    pub(super) fn counts_from_zero(&self) -> bool {
        self.span().enumerate().all(|(count, column)| self.cell(column) == count.to_string())
    }
}
