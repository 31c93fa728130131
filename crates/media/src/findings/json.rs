//! Findings as JSON.

use serde_json::{Value, json};

use super::{Class, Detection, Finding, Keypoint};

fn class_json(class: &Class, key: &str) -> Value {
    json!({"index": class.index, "label": class.label, key: class.score})
}

fn keypoints_json(points: &[Keypoint]) -> Vec<Value> {
    let entry = |(index, Keypoint { label, at: [x, y], depth, score, .. }): (usize, &Keypoint)| {
        let mut entry = json!({"index": index, "label": label, "x": x, "y": y});
        for (key, value) in [("z", depth), ("score", score)] {
            value.inspect(|&value| entry[key] = value.into());
        }
        entry
    };
    points.iter().enumerate().map(entry).collect()
}

fn detection_json(Detection { class, edges, corners, keypoints, mask }: &Detection, unit: &str) -> Value {
    let (mut entry, [left, top, right, bottom]) = (class_json(class, "score"), edges);
    entry["box"] = json!({"left": left, "top": top, "right": right, "bottom": bottom, "unit": unit});
    if let Some(corners) = corners {
        entry["corners"] = corners.iter().map(|[x, y]| json!({"x": x, "y": y})).collect();
    }
    if !keypoints.is_empty() {
        entry["keypoints"] = keypoints_json(keypoints).into();
    }
    if let Some(mask) = mask {
        let share = mask.cells.iter().filter(|&&is_inside| is_inside).count() as f32 / mask.cells.len() as f32;
        entry["area"] = (share * (right - left) * (bottom - top)).round().into();
    }
    entry
}

/// An object with `classes`, `detections`, `keypoints` or `segments`, whichever were found.
pub fn findings_json(findings: &[Finding]) -> Value {
    let mut object = json!({});
    for finding in findings {
        let (key, entries): (_, Vec<_>) = match finding {
            Finding::Classes { top, .. } => ("classes", top.iter().map(|it| class_json(it, "score")).collect()),
            Finding::Mask { shares, .. } => ("segments", shares.iter().map(|it| class_json(it, "share")).collect()),
            Finding::Keypoints { points, .. } => ("keypoints", keypoints_json(points)),
            Finding::Detections { found, unit, .. } => {
                ("detections", found.iter().map(|it| detection_json(it, unit)).collect())
            }
        };
        let mut list = if let Value::Array(earlier) = object[key].take() { earlier } else { Vec::new() };
        for mut entry in entries {
            if findings.len() > 1 {
                entry["output"] = finding.title().into();
            }
            list.push(entry);
        }
        object[key] = list.into();
    }
    object
}
