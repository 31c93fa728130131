//! The record that Ultralytics's exporters put in the zip archive after a model.

use serde_json::Value as Json;
use tensorite_graph::{Detector, Extras, Metadata, Yolo};

/// Fills in what `text` says, if it is such a record, of a model with this many inputs and outputs.
pub fn read(text: &str, metadata: &mut Metadata, [inputs, outputs]: [usize; 2]) -> Option<()> {
    let record: Json = serde_json::from_str(text).or_else(|_| serde_json::from_str(&from_python(text))).ok()?;
    record.get("stride")?;
    let name = |name: &Json| name.as_str().map_or_else(|| name.to_string(), String::from);
    let labels: Vec<_> = match &record["names"] {
        Json::Object(names) => {
            (0..names.len()).map(|at| names.get(&at.to_string()).map(name).unwrap_or_default()).collect()
        }
        names => names.as_array()?.iter().map(name).collect(),
    };
    // YOLOv5 names no task.
    let task = record["task"].as_str().unwrap_or(if outputs > 1 { "segment" } else { "detect" });
    let size = |axis: usize| usize::try_from(record["kpt_shape"][axis].as_u64()?).ok();
    let extras = match task {
        "detect" => Some(Extras::None),
        "segment" => Some(Extras::Mask),
        "pose" => Some(Extras::Keypoints { count: size(0), values: size(1).unwrap_or(3) }),
        "obb" => Some(Extras::Angle),
        _ => None,
    };
    let is_transformer = record["head"] == "RTDETRDecoder";
    let is_finished = is_transformer || record["end2end"] == true || record["args"]["nms"] == true;
    metadata.detector = extras.map(|extras| Detector::Yolo(Yolo { extras: Some(extras), is_finished, is_transformer }));
    metadata.task = Some(task.into());
    let Metadata { description, version, author, license, .. } = metadata;
    for (field, key) in [(description, "description"), (version, "version"), (author, "author"), (license, "license")] {
        *field = field.take().or(record[key].as_str().map(String::from));
    }
    metadata.inputs.resize_with(inputs, Default::default);
    metadata.outputs.resize_with(outputs, Default::default);
    for input in metadata.inputs.iter_mut().filter(|input| input.mean.is_empty()).take(1) {
        (input.mean, input.std) = (vec![0.0], vec![255.0]);
    }
    // Older exports list the record itself as an output's labels.
    metadata.outputs.iter_mut().for_each(|output| output.labels.clear());
    metadata.outputs.iter_mut().take(2).for_each(|output| output.labels.clone_from(&labels));
    Some(())
}

/// Older exports hold a Python dictionary as it prints. This spells it as JSON.
fn from_python(text: &str) -> String {
    let (mut json, mut rest) = (String::new(), text.chars().peekable());
    while let Some(next) = rest.next() {
        match next {
            '\'' | '"' => {
                let mut string = String::new();
                while let Some(character) = rest.next().filter(|&character| character != next) {
                    string.extend(if character == '\\' { rest.next() } else { Some(character) });
                }
                json += &Json::from(string).to_string();
            }
            _ if next.is_alphanumeric() => {
                let letters = std::iter::from_fn(|| rest.next_if(|letter| letter.is_alphanumeric()));
                let word: String = [next].into_iter().chain(letters).collect();
                json += &match &*word {
                    _ if rest.peek() == Some(&':') => format!("\"{word}\""),
                    "None" => "null".into(),
                    _ => word.to_lowercase(),
                };
            }
            '(' => json.push('['),
            ')' => json.push(']'),
            _ => json.push(next),
        }
    }
    json
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> Option<Metadata> {
        let mut metadata = Metadata::default();
        read(text, &mut metadata, [1, 1]).map(|()| metadata)
    }

    #[test]
    fn json_and_python_say_the_same() {
        let json = r#"{"stride": 32, "task": "pose", "imgsz": [64, 64], "names": {"1": "it's", "0": "a: \"b\""},
            "args": {"nms": true, "data": null, "fraction": 1e-05}, "kpt_shape": [5, 2]}"#;
        let python = r#"{'stride': 32, 'task': 'pose', 'imgsz': (64, 64), 'names': {0: 'a: "b"', 1: "it's"},
            'args': {'nms': True, 'data': None, 'fraction': 1e-05}, 'kpt_shape': [5, 2]}"#;
        let metadata = parsed(json).unwrap();
        assert_eq!(parsed(python).as_ref(), Some(&metadata));
        assert_eq!(metadata.outputs[0].labels, ["a: \"b\"", "it's"]);
        let extras = Some(Extras::Keypoints { count: Some(5), values: 2 });
        assert_eq!(metadata.detector, Some(Detector::Yolo(Yolo { extras, is_finished: true, is_transformer: false })));
    }

    #[test]
    fn other_files_are_not_records() {
        for text in ["", "cat\ndog", "[1]", r#"{"names": ["a"]}"#, "{'stride': 32, 'names': 'unfinished"] {
            assert_eq!(parsed(text), None, "{text}");
        }
    }
}
