use std::process::Command;

use serde_json::{Value as Json, json};

use super::*;
use crate::ops::{Origin, known_ops};

/// Where our tables and op versions differ from LiteRT's, as scripts/tools/litert_schema.py describes them.
fn differences(litert: &Json) -> Vec<String> {
    let plain = |name: &str| name.replace('_', "").to_lowercase();
    let mut found = Vec::new();
    for layout in [STRUCTURE, OPTIONS, OPTIONS_2].concat() {
        let theirs = litert["tables"][layout.name].as_array().cloned().unwrap_or_default();
        if theirs.len() != layout.fields.len() {
            found.push(format!("{} has {} fields, not {}", layout.name, theirs.len(), layout.fields.len()));
        }
        for (ours, theirs) in layout.fields.iter().zip(theirs) {
            let agrees = match (ours.kind, theirs["name"].as_str().map(plain)) {
                (_, None) => ours.name.starts_with("RETIRED"),
                ("Unread", Some(name)) => name == plain(ours.name),
                (kind, Some(name)) => {
                    let kind = if kind.starts_with(char::is_uppercase) { "offset" } else { kind };
                    name == plain(ours.name) && theirs["kind"] == kind && theirs["default"] == ours.default
                }
            };
            found.extend((!agrees).then(|| format!("{} of {} is {theirs}", ours.name, layout.name)));
        }
    }
    for (union, ours) in [("BuiltinOptions", OPTIONS), ("BuiltinOptions2", OPTIONS_2)] {
        let moved = ours.iter().filter(|layout| litert["unions"][union][layout.name] != layout.code);
        found.extend(moved.map(|layout| format!("{} is not number {} of {union}", layout.name, layout.code)));
        for name in litert["unions"][union].as_object().unwrap().keys() {
            // Only ops without a kernel may have options that we do not list.
            let op = plain(name.trim_end_matches("Options"));
            let is_needed = !known_ops().iter().any(|known| !known.supported && plain(&known.name) == op);
            if is_needed && litert["tables"][name] != json!([]) && ours.iter().all(|layout| layout.name != name) {
                found.push(format!("{name} has fields, and is not listed"));
            }
        }
    }
    let ours = known_ops().into_iter().filter_map(|op| {
        let Origin::Builtin(code) = op.origin else { return None };
        Some((op.name, json!({"code": code, "newest": op.newest_version})))
    });
    let (ours, theirs) = (Json::from_iter(ours), &litert["ops"]);
    let names = [&ours, theirs].into_iter().flat_map(|ops| ops.as_object().unwrap().keys());
    let differing = names.filter(|&name| ours[name] != theirs[name]);
    found.extend(differing.map(|name| format!("{name} is {}, not {}", theirs[name], ours[name])));
    found
}

#[test]
#[ignore = "needs a python3 with ai-edge-litert: `.ci/run schema`"]
fn fields_and_op_versions_are_litert_s() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/tools/litert_schema.py");
    let output = Command::new("python3").arg(script).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut litert: Json = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(differences(&litert), [""; 0]);

    // The comparison notices a new field, a changed default and a new version.
    litert["tables"]["GeluOptions"].as_array_mut().unwrap().push(json!({"name": "later"}));
    litert["tables"]["GatherOptions"][0]["default"] = json!(1);
    litert["ops"]["NEG"]["newest"] = json!(2);
    assert_eq!(differences(&litert).len(), 4);
}
