//! Finding the values of a table among its titles, header, row labels and margins.

use std::ops::Range;

use super::cell;
use super::rows::{Row, Sheet};
use crate::Result;
use crate::error::bail;

/// Where the values are. Each cell within is one element.
pub(super) struct Extent {
    pub lines: Range<usize>,
    pub columns: Range<usize>,
}

impl Extent {
    /// `has_header` is what the user said, if anything.
    pub(super) fn of(sheet: Sheet<'_>, has_header: Option<bool>) -> Result<Extent> {
        let mut heading = last_text_row(sheet, has_header.is_some())?;
        let below = heading.as_ref().map_or(1, |heading| heading.line + 1);
        let Some(first) = sheet.rows_from(below).find(|row| !row.is_empty()) else { bail!("it has no row of numbers") };
        let mut body = Body::from(sheet, first.line);
        let first_is_header = match has_header {
            _ if heading.as_ref().is_some_and(|heading| body.is_named_by(heading)) => false,
            Some(stated) => stated,
            None => is_header(&first, &Body::from(sheet, first.line + 1))?,
        };
        if first_is_header {
            (body, heading) = (Body::from(sheet, first.line + 1), Some(first));
        }
        if body.lines.is_empty() {
            bail!("it has no row of numbers below its header");
        }
        let mut extent = Extent { lines: body.lines.clone(), columns: body.columns() };
        match heading.filter(|_| has_header != Some(false)) {
            // Columns before the first heading label the rows, as pandas's index does.
            Some(header) if body.is_named_by(&header) => {
                extent = Extent { lines: header.line + 1..body.lines.end, columns: header.span() };
                body.include(&header);
            }
            Some(title) => body.check_title(&title)?,
            None => {}
        }
        if let Some(column) = extent.columns.clone().find(|&column| !body.filled[column]) {
            bail!(
                "line {}: column {} is empty from here on; delete it, or write nan for each missing value",
                body.lines.start,
                column + 1
            );
        }
        Ok(extent)
    }
}

/// The last of the titles and headers that the sheet starts with. Unless `is_settled`, one that could be values is refused.
fn last_text_row(sheet: Sheet<'_>, is_settled: bool) -> Result<Option<Row>> {
    let (mut above, mut last) = (None::<Row>, None::<Row>);
    for row in sheet.rows_from(1).filter(|row| !row.cells.as_slice().is_empty()) {
        // Below the one header of a table with row labels, a label alone is a row of missing values.
        let is_labelled = |header: &Row| header.span().start > 0;
        let header = last.as_ref().filter(|header| is_labelled(header) && !above.as_ref().is_some_and(is_labelled));
        let is_bare_label = header.is_some_and(|header| header.span().all(|column| cell::is_missing(row.cell(column))));
        if !row.is_text() || is_bare_label {
            break;
        }
        above = last.replace(row);
    }
    if let (Some(above), Some(last), false) = (above, &last, is_settled)
        && (above.line + 1, above.span()) == (last.line, last.span())
        && last.span().all(|column| cell::has_quantity(last.cell(column)))
    {
        bail!("line {} has numbers with words; remove the words, or add --header if it is the header", last.line);
    }
    Ok(last)
}

/// Whether a first row with numbers in it is a header. One that could be either is refused.
fn is_header(first: &Row, below: &Body<'_>) -> Result<bool> {
    let is_labelled = below.columns().start < first.span().start && below.labels().all(|label| !label.is_empty());
    let is_doubtful = if below.lines.is_empty() {
        false
    } else if is_labelled {
        let is_index = |(count, label): (usize, String)| label == count.to_string() || cell::is_name(&label);
        if first.cells.iter().any(cell::is_name)
            || (first.counts_from_zero() && below.labels().enumerate().all(is_index))
        {
            return Ok(true);
        }
        true
    } else {
        let is_whole = |row: Row| row.span().all(|column| cell::is_integer(row.cell(column)));
        first.counts_from_zero() && !below.rows().all(is_whole)
    };
    if is_doubtful {
        bail!(
            "line {} could be a header of numbers, as pandas writes, or a row of values; \
             say which with --header or --no-header, or name the columns in words",
            first.line
        );
    }
    Ok(false)
}

/// The rows that hold something, from some line on.
struct Body<'a> {
    sheet: Sheet<'a>,
    lines: Range<usize>,
    /// Whether each column holds something, up to the last that does.
    filled: Vec<bool>,
}

impl<'a> Body<'a> {
    fn from(sheet: Sheet<'a>, line: usize) -> Body<'a> {
        let mut body = Body { sheet, lines: line..line, filled: Vec::new() };
        for row in sheet.rows_from(line).filter(|row| !row.is_empty()) {
            body.lines = if body.lines.is_empty() { row.line } else { body.lines.start }..row.line + 1;
            body.include(&row);
        }
        body
    }

    fn include(&mut self, row: &Row) {
        for column in row.filled() {
            self.filled.resize(self.filled.len().max(column + 1), false);
            self.filled[column] = true;
        }
    }

    fn rows(&self) -> impl Iterator<Item = Row> {
        self.sheet.rows_from(self.lines.start).filter(|row| !row.is_empty())
    }

    fn columns(&self) -> Range<usize> {
        self.filled.iter().position(|&filled| filled).unwrap_or(0)..self.filled.len()
    }

    /// The cells of the first column.
    fn labels(&self) -> impl Iterator<Item = String> {
        let column = self.columns().start;
        self.rows().map(move |row| row.cell(column).to_owned())
    }

    /// Whether a row of text reaches the last column, and so is a header and not a title.
    fn is_named_by(&self, heading: &Row) -> bool {
        // Between spaces, a heading of two words is two cells.
        heading.span().end == self.filled.len()
            || (heading.span().end > self.filled.len() && self.sheet.separator != b' ')
    }

    /// Refuses a title that could be a header, since the columns below it would then not be what they seem.
    fn check_title(&self, title: &Row) -> Result<()> {
        let (line, headings, width) = (title.line, title.cells.len(), self.filled.len());
        let is_short = headings + 1 == width || ((2..width).contains(&headings) && self.sheet.separator != b' ');
        if is_short && self.labels().all(|label| cell::is_integer(&label) || cell::is_missing(&label)) {
            let commas = match self.sheet.separator {
                b',' => "add --separator ';' if the commas below are decimal commas, ",
                _ => "",
            };
            bail!(
                "line {line} has {headings} headings for {width} columns; {commas}add --no-header if it is a title, \
                 or give each column a heading, with an empty one for row labels"
            );
        } else if title.span().start > self.columns().start {
            bail!("line {line} heads neither the first column nor the last; add --no-header if it is a title");
        }
        Ok(())
    }
}
