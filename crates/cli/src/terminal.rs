//! Writing to a terminal or a pipe. All text passes through here, so that none from a file can act as an escape.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::Value;

/// Whether a character can move the cursor, start an escape, or reorder the text around it.
fn is_active(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escaped(text: impl Display, escape: fn(char) -> String) -> String {
    let mut plain = String::new();
    for character in text.to_string().chars() {
        if is_active(character) { plain += &escape(character) } else { plain.push(character) }
    }
    plain
}

/// The text with those characters spelled out.
pub fn plain(text: impl Display) -> String {
    escaped(text, |character| character.escape_default().to_string())
}

/// Writes one line of results.
pub fn line(out: &mut dyn Write, text: impl Display) -> io::Result<()> {
    writeln!(out, "{}", plain(text).trim_end())
}

/// Writes a piece of running text at once, with its line ends and tabs.
#[cfg(feature = "chat")]
pub fn stream(out: &mut dyn Write, text: &str) -> io::Result<()> {
    let escape = |character: char| {
        if "\n\t".contains(character) { character.into() } else { character.escape_default().to_string() }
    };
    out.write_all(escaped(text, escape).as_bytes()).and_then(|()| out.flush())
}

/// Writes a value as one line of JSON.
pub fn json(out: &mut dyn Write, value: &Value) -> io::Result<()> {
    writeln!(out, "{}", escaped(value, |character| format!("\\u{:04x}", u32::from(character))))
}

/// Writes rows in columns. `alignment` has `<` or `>` for each column.
pub fn table(out: &mut dyn Write, indent: usize, alignment: &str, rows: &[Vec<String>]) -> io::Result<()> {
    const WIDEST: usize = 80;
    let rows: Vec<Vec<String>> = rows.iter().map(|row| row.iter().map(plain).collect()).collect();
    let width = |column| rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.chars().count()).max();
    let columns: Vec<_> = alignment.chars().enumerate().map(|(at, side)| (width(at).unwrap_or(0), side)).collect();
    for row in &rows {
        let cells = row.iter().zip(&columns).filter(|(_, (width, _))| *width > 0).map(|(cell, &(width, side))| {
            let width = width.min(WIDEST);
            if side == '>' { format!("{cell:>width$}") } else { format!("{cell:width$}") }
        });
        line(out, format_args!("{:indent$}{}", "", cells.collect::<Vec<_>>().join("  ")))?;
    }
    Ok(())
}

/// Writes to standard error, which may be closed.
pub fn tell(kind: &str, message: impl Display) {
    _ = writeln!(io::stderr(), "{kind}: {}", plain(message));
}

/// Tells the user what was assumed: once, however many files it applies to.
pub fn note(message: impl Display) {
    static TOLD: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if TOLD.lock().unwrap_or_else(PoisonError::into_inner).insert(message.to_string()) {
        tell("note", message);
    }
}

/// A bar on standard error, shown only if that is a terminal and cleared when dropped.
pub fn progress(total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {percent}%, {eta} left");
    let bar = ProgressBar::new(total).with_finish(ProgressFinish::AndClear);
    bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

/// A count with a prefix, such as `3.5 M`.
pub fn scaled(count: u64, unit: &str) -> String {
    let prefix = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")].into_iter().find(|&(size, _)| count as f64 >= size);
    let text =
        prefix.map_or(format!("{count} {unit}"), |(size, name)| format!("{:.1} {name}{unit}", count as f64 / size));
    text.trim_end().into()
}

/// The end of a tensor's name. A converter joins the names of all that it fuses, and the first is the last step's.
pub fn short(name: &str) -> String {
    const LONGEST: usize = 60;
    let first = name.split(';').next().unwrap_or(name);
    match first.char_indices().nth_back(LONGEST) {
        Some((start, _)) => format!("...{}", &first[start..]),
        None => first.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_stay_text() {
        let (name, mut text, mut encoded) = ("a\x1b[2J\u{9b}\u{202e}é\n", Vec::new(), Vec::new());
        line(&mut text, name).unwrap();
        assert_eq!(text, "a\\u{1b}[2J\\u{9b}\\u{202e}é\\n\n".as_bytes());
        json(&mut encoded, &name.into()).unwrap();
        assert_eq!(encoded, "\"a\\u001b[2J\\u009b\\u202eé\\n\"\n".as_bytes());
    }
}
