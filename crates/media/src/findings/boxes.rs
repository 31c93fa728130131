//! Detectors that do their own post-processing.

use super::rules::are_pixels;
use super::{Class, Detection, Finding, Output, Rules, by_score};

/// TensorFlow's convention: boxes `[1, N, 4]` as top, left, bottom and right, scores and perhaps classes `[1, N]`, and
/// perhaps a count.
pub fn finished(rules: &Rules<'_>, outputs: &[Output<'_>]) -> Option<Finding> {
    let mut boxes = outputs.iter().filter(|output| matches!(output.shape, [1, _, 4] | [_, 4]));
    let (boxes, mut columns) = boxes.find_map(|boxes| {
        let is_column = |output: &&Output<'_>| output.shape == &boxes.shape[..boxes.shape.len() - 1];
        let columns: Vec<_> = outputs.iter().filter(is_column).collect();
        (columns.iter().any(|column| column.is_fractions())).then_some((boxes, columns))
    })?;
    // Without a name to go by, scores have fractions; where all are zero, they come after the classes.
    let likeness = |column: &&Output<'_>| (column.is_fractions(), column.is_named(&["score"]), !column.is_whole());
    let scores = columns.iter().copied().max_by_key(likeness)?;
    columns.retain(|column| column.position != scores.position && column.is_whole());
    // Class numbers add up to less than the other whole numbers that detectors give, which are anchor indices.
    let total = |column: &Output<'_>| column.values.iter().sum::<f32>() as u64;
    let classes = columns.iter().copied().min_by_key(|column| (!column.is_named(&["class", "categor"]), total(column)));
    let count = outputs.iter().find(|output| output.shape.len() < boxes.shape.len() - 1 && output.values.len() == 1);
    if boxes.shape.len() == 2 && !scores.is_named(&["score"]) {
        return None;
    }

    let valid = count.map_or(usize::MAX, |count| count.values[0] as usize);
    let mut order: Vec<usize> = (0..scores.values.len().min(valid)).collect();
    order.retain(|&index| scores.values[index] >= rules.threshold.unwrap_or(0.5));
    order.sort_by(|&a, &b| by_score(scores.values[a], scores.values[b]));
    order.truncate(rules.top.unwrap_or(usize::MAX));
    let corners = boxes.values.as_chunks::<4>().0;
    let in_pixels = are_pixels(order.iter().flat_map(|&index| corners[index]));
    let labels = rules.labels_by_value(classes.unwrap_or(scores));
    let found = order.into_iter().map(|index| {
        let (class, [top, left, bottom, right]) = (classes.map_or(0, |it| it.values[index] as usize), corners[index]);
        let edges = rules.place_box([left, top, right, bottom], in_pixels);
        Detection::new(Class::new(class, labels, scores.values[index]), edges)
    });
    let outputs = [Some(boxes), Some(scores), classes, count].into_iter().flatten().map(|it| it.position).collect();
    Some(Finding::Detections { outputs, found: found.collect(), unit: rules.unit(), is_suppressed: false })
}
