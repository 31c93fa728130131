//! What one cell of a table holds.

use tensorite_buffer::Scalar;

/// How pandas, R, databases and spreadsheets spell a missing value. `Na` is left out, since it heads sodium.
const MISSING: [&str; 12] = ["", "NA", "na", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NULL", "null", "None", "none"];

/// The value of a cell, which is NaN if it is missing. A comma counts as a decimal point.
pub(super) fn value(cell: &str) -> Option<Scalar> {
    if cell.contains([',', '\u{2212}']) {
        return value(&cell.replace(',', ".").replace('\u{2212}', "-"));
    }
    let truth = |name: &str, value| cell.eq_ignore_ascii_case(name).then_some(Scalar::Bool(value));
    (cell.parse().map(Scalar::Int).ok())
        .or_else(|| cell.parse().map(Scalar::UInt).ok())
        .or_else(|| cell.parse().map(Scalar::Float).ok())
        .or_else(|| truth("true", true))
        .or_else(|| truth("false", false))
        .or_else(|| is_missing(cell).then_some(Scalar::Float(f64::NAN)))
}

pub(super) fn is_missing(cell: &str) -> bool {
    MISSING.contains(&cell)
}

pub(super) fn is_integer(cell: &str) -> bool {
    matches!(value(cell), Some(Scalar::Int(_) | Scalar::UInt(_)))
}

/// Whether a cell is a word or a date. `?`, `50%` and `#DIV/0!` are not: they stand where a number should.
pub(super) fn is_name(cell: &str) -> bool {
    let is_formula_error = cell.starts_with('#') && !cell.contains(|c: char| c.is_lowercase() || c == ' ');
    let is_date = has_digit(cell) && cell.matches(['-', '/', ':']).count() > 1;
    (is_date || cell.contains(char::is_alphabetic)) && !is_formula_error && value(cell).is_none()
}

/// Whether a cell is a number, be it in a spelling that we refuse.
pub(super) fn is_number(cell: &str) -> bool {
    !is_missing(cell) && !is_name(cell) && (has_digit(cell) || value(cell).is_some())
}

/// Whether some word of a cell starts with a digit, as in `12kg` or `about 1.5`.
pub(super) fn has_quantity(cell: &str) -> bool {
    cell.split(' ').any(|word| word.trim_start_matches(['-', '+']).starts_with(|c: char| c.is_ascii_digit()))
}

fn has_digit(cell: &str) -> bool {
    cell.contains(|c: char| c.is_ascii_digit())
}

/// Whether a comma in this number could as well be separating thousands.
pub(super) fn could_be_grouped(cell: &str) -> bool {
    let (whole, fraction) = cell.trim_start_matches(['-', '+']).split_once(',').unwrap_or_default();
    whole.len() <= 3 && !whole.starts_with('0') && fraction.len() == 3
}
