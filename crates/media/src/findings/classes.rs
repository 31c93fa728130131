//! Class scores.

use std::borrow::Cow;

use super::{Activation, Class, Finding, Output, Rules, by_score};

/// A larger batch is only summarised.
pub const MOST_ROWS: usize = 64;

/// One example's score for each class.
#[derive(Clone)]
pub struct Row<'a> {
    output: usize,
    title: String,
    scores: Cow<'a, [f32]>,
    labels: Cow<'a, [String]>,
}

impl Row<'_> {
    pub fn best(&self, top: Option<usize>) -> Finding {
        let mut order: Vec<usize> = (0..self.scores.len()).collect();
        order.sort_by(|&a, &b| by_score(self.scores[a], self.scores[b]));
        let top = order.into_iter().take(top.unwrap_or(5)).map(|at| Class::new(at, &self.labels, self.scores[at]));
        Finding::Classes { output: self.output, title: self.title.clone(), top: top.collect() }
    }
}

/// Scores along the last axis: if they have labels, look like probabilities, or a flag asks for them.
///
/// Where some output `has_labelled` scores, the others are features, which an activation leaves alone.
pub fn rows<'a>(
    rules: &'a Rules<'_>,
    output: &Output<'a>,
    has_labelled: bool,
    notes: &mut Vec<String>,
) -> Vec<Row<'a>> {
    let (name, count) = (&output.port.name, output.columns());
    let (labels, rows) = (rules.labels_for_axis(output, count), output.values.chunks(count));
    let activation = rules.activation.filter(|_| labels.is_some() || !has_labelled);
    // Quantized probabilities add up only roughly, because the small ones round to zero.
    let slack = if output.port.info.quantization.is_some() { 0.3 } else { 0.01 };
    let sums_to_one = |row: &[f32]| (row.iter().sum::<f32>() - 1.0).abs() < slack;
    let are_chances = output.is_fractions() && rows.clone().all(sums_to_one);
    let are_scores = labels.is_some() || rules.top.is_some() || activation.is_some() || are_chances;
    if !are_scores || rows.len() > MOST_ROWS || count < 2 && activation != Some(Activation::Sigmoid) {
        return Vec::new();
    } else if activation.is_none() && !output.is_fractions() {
        notes.push(format!(
            "the scores of {name:?} are not probabilities; for logits, add --activation softmax or sigmoid"
        ));
    } else if activation.is_some() && are_chances {
        notes.push(format!("the scores of {name:?} are probabilities already, so --activation is likely wrong"));
    }
    let is_single = rows.len() == 1;
    let row = |(index, scores): (usize, &'a [f32])| {
        let mut scores = Cow::Borrowed(scores);
        activation.inspect(|activation| activation.apply(scores.to_mut()));
        let title = if is_single { name.clone() } else { format!("{name}, row {index}") };
        Row { output: output.position, title, scores, labels: labels.unwrap_or_default().into() }
    };
    rows.enumerate().map(row).collect()
}

/// The class scores of a sound, over all its windows.
#[derive(Default)]
pub struct Mean {
    /// Each with the number of windows that it sums.
    sums: Vec<(Row<'static>, usize)>,
}

impl Mean {
    pub(super) fn add(&mut self, row: &Row<'_>) {
        let is_same =
            |sum: &Row<'_>| (sum.output, &sum.title, sum.scores.len()) == (row.output, &row.title, row.scores.len());
        if let Some((sum, count)) = self.sums.iter_mut().find(|(sum, _)| is_same(sum)) {
            sum.scores.to_mut().iter_mut().zip(&*row.scores).for_each(|(sum, score)| *sum += score);
            *count += 1;
        } else {
            let (scores, labels) = (row.scores.to_vec().into(), row.labels.to_vec().into());
            self.sums.push((Row { output: row.output, title: row.title.clone(), scores, labels }, 1));
        }
    }

    /// The best classes by their mean, of the outputs that held scores in every window.
    pub fn findings(self, windows: usize, top: Option<usize>) -> Vec<Finding> {
        let best = |(mut sum, _): (Row<'_>, usize)| {
            sum.scores.to_mut().iter_mut().for_each(|score| *score /= windows as f32);
            sum.best(top)
        };
        self.sums.into_iter().filter(|&(_, count)| count == windows).map(best).collect()
    }
}
