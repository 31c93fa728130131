//! Detectors that give offsets from the anchors in their metadata, read as MediaPipe's object detector reads them.

use tensorite_graph::Anchors;

use super::keypoints::points;
use super::suppression::{Candidate, Rivals, suppress};
use super::{Activation, Class, Detection, Finding, Output, Rules};

pub fn decode(
    rules: &Rules<'_>,
    outputs: &[Output<'_>],
    anchors: &Anchors,
    notes: &mut Vec<String>,
) -> Option<Finding> {
    let count = anchors.boxes.len();
    let holding =
        |each: usize| outputs.iter().filter(move |it| each > 0 && Some(it.values.len()) == count.checked_mul(each));
    let offsets = holding(anchors.offsets).min_by_key(|it| it.is_named(&["score"])).filter(|_| anchors.offsets >= 4);
    let scores = holding(anchors.classes).find(|it| Some(it.position) != offsets.map(|offsets| offsets.position));
    let Some((offsets, scores)) = offsets.zip(scores) else {
        notes.push(format!("the model's metadata has {count} anchors, which do not fit its outputs"));
        return None;
    };
    let rules = Rules { activation: rules.activation.or(anchors.has_logits.then_some(Activation::Sigmoid)), ..*rules };
    let row = |index: usize| &offsets.values[index * anchors.offsets..][..anchors.offsets];
    // The file has y before x.
    let stretch = |index: usize, pair: &[f32]| {
        [0, 1].map(|axis| {
            pair[1 - axis] / anchors.scales[axis] * anchors.boxes[index][axis + 2] + anchors.boxes[index][axis]
        })
    };
    let (mut candidates, mut chances) = (Vec::new(), vec![0.0; anchors.classes]);
    for (index, given) in scores.values.chunks(anchors.classes).enumerate() {
        chances.copy_from_slice(given);
        let (class, score) = rules.best(&mut chances);
        let size = [0, 1].map(|axis| {
            let ratio = row(index)[3 - axis] / anchors.scales[axis + 2];
            anchors.boxes[index][axis + 2] * if anchors.has_log_sizes { ratio.exp() } else { ratio }
        });
        if score >= rules.threshold.unwrap_or(0.5) && size.iter().all(|size| *size >= 0.0) {
            candidates.push(Candidate { index, class, score, centre: stretch(index, row(index)), size, angle: None });
        }
    }
    let labels = rules.labels_by_value(scores);
    let found = suppress(candidates, Rivals::All, rules.overlap.unwrap_or(0.3), rules.top).into_iter().map(|kept| {
        let rest = row(kept.index).get(anchors.first_keypoint..).unwrap_or_default();
        let pairs = rest.chunks_exact(anchors.keypoint_values.max(2)).take(anchors.keypoints);
        let places: Vec<_> = pairs.map(|pair| (stretch(kept.index, pair), None)).collect();
        let detection =
            Detection::new(Class::new(kept.class, labels, kept.score), rules.place_box(kept.edges(), false));
        Detection { keypoints: points(&rules, &places, false, None), ..detection }
    });
    let (outputs, found) = (vec![offsets.position, scores.position], found.collect());
    Some(Finding::Detections { outputs, found, unit: rules.unit(), is_suppressed: true })
}
