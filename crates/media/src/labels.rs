//! Class names from a text file, however it was saved.

use tensorite::{Error, Result};

/// More classes than any model has; it bounds the gaps in a numbered list.
const MOST_CLASSES: usize = 1 << 20;

pub struct LabelFile {
    /// What messages call it.
    name: String,
    /// Ways to read the file, the likeliest first: as a numbered list, line by line, and without blank lines.
    readings: Vec<Vec<String>>,
}

/// Undoes a spreadsheet's quoting and empty columns.
fn unquote(line: &str) -> String {
    let cell = line.trim().trim_end_matches([',', ';']);
    let quoted = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    quoted.map_or_else(|| cell.into(), |inner| inner.replace("\"\"", "\""))
}

/// Reads lines such as `0 person`, if all are like that and the numbers rise from zero.
fn numbered(lines: &[String]) -> Option<Vec<String>> {
    let mut labels = Vec::new();
    for line in lines {
        let (number, label) = line.split_once([' ', '\t', ':', ',', ';'])?;
        let allowed = if labels.is_empty() { 0..1 } else { labels.len()..MOST_CLASSES };
        labels.resize(number.parse().ok().filter(|index| allowed.contains(index))?, String::new());
        labels.push(unquote(label));
    }
    Some(labels)
}

impl LabelFile {
    pub fn parse(name: String, text: &str) -> Result<LabelFile> {
        let lines: Vec<_> = text.trim_end().replace("\r\n", "\n").split(['\n', '\r']).map(unquote).collect();
        let filled: Vec<_> = lines.iter().filter(|line| !line.is_empty()).cloned().collect();
        if filled.is_empty() {
            return Err(Error::invalid(format_args!("{name} has no labels")));
        }
        Ok(LabelFile { name, readings: numbered(&filled).into_iter().chain([lines, filled]).collect() })
    }

    /// The labels for classes that are given by number, as a detector's are.
    pub fn by_value(&self) -> &[String] {
        &self.readings[0]
    }

    /// The labels for an axis of `classes` scores, if there are that many.
    pub fn exactly(&self, classes: usize) -> Option<&[String]> {
        self.readings.iter().find(|labels| labels.len() == classes).map(Vec::as_slice)
    }

    /// The error when the labels suit no output. `classes` has the size of each output's last axis.
    pub fn mismatch(&self, classes: &[usize]) -> Error {
        let (name, count) = (&self.name, self.by_value().len());
        let Some(&nearest) = classes.iter().min_by_key(|classes| classes.abs_diff(count)) else {
            return Error::invalid(format_args!(
                "{name} was given as labels, but the model has no output of class scores"
            ));
        };
        let advice = match nearest as i128 - count as i128 {
            1 => "one is missing; if the model has a \"background\" class, add that as the first line",
            -1 => "there is one too many; remove a header or a \"background\" line",
            _ => "it needs one line for each class",
        };
        Error::invalid(format_args!("{name} has {count} labels, but the model has {nearest} classes: {advice}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> LabelFile {
        LabelFile::parse("labels.txt".into(), text).unwrap()
    }

    #[test]
    fn saved_forms_give_the_same_labels() {
        let forms = ["cat\ndog, big\n", "cat\r\n\r\ndog, big \r\n\r\n", "cat,,\r\"dog, big\",,", "0 cat\n1  dog, big"];
        for text in forms {
            assert_eq!(parse(text).exactly(2).unwrap(), ["cat", "dog, big"], "{text:?}");
        }
    }

    #[test]
    fn numbers_place_labels_only_if_they_rise_from_zero() {
        assert_eq!(parse("0 a\n2 b").by_value(), ["a", "", "b"]);
        assert_eq!(parse("10 cents\n20 cents").by_value(), ["10 cents", "20 cents"]);
        assert_eq!(parse("0 days\n5 days").exactly(2).unwrap(), ["0 days", "5 days"]);
    }
}
