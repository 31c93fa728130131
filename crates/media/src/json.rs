//! Findings as JSON.

use serde_json::{Value, json};

use crate::{Class, Finding};

/// An object with `classes`, `detections` or `segments`, whichever were found.
pub fn findings_json(findings: &[Finding]) -> Value {
    let entry = |class: &Class, key: &str| json!({"index": class.index, "label": class.label, key: class.score});
    let mut object = json!({});
    for finding in findings {
        let (key, entries): (_, Vec<_>) = match finding {
            Finding::Classes { top, .. } => ("classes", top.iter().map(|class| entry(class, "score")).collect()),
            Finding::Mask { shares, .. } => ("segments", shares.iter().map(|class| entry(class, "share")).collect()),
            Finding::Detections { found, unit, .. } => {
                let boxed = |(class, [left, top, right, bottom]): &(Class, [f32; 4])| {
                    let mut entry = entry(class, "score");
                    entry["box"] = json!({"left": left, "top": top, "right": right, "bottom": bottom, "unit": unit});
                    entry
                };
                ("detections", found.iter().map(boxed).collect())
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
