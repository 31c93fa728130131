//! The table in docs/ops.md comes from the importer's definitions and from the cases that test them.

use std::collections::HashMap;
use std::fmt::Write;

use tensorite_tflite::{Origin, known_ops};

use crate::fixtures::{CASES, load};

const MARK: &str = "<!-- Generated from here on by `UPDATE_DOCS=1 cargo test -p tensorite-tflite op_table`. -->\n";

/// For each op, the kinds of the cases in which it gives a recorded answer.
fn tested_kinds() -> HashMap<String, Vec<&'static str>> {
    let mut kinds = HashMap::<_, Vec<_>>::new();
    for case in CASES.iter().filter(|case| case.error.is_none()) {
        for step in load(&case.model).unwrap().functions.into_iter().flat_map(|function| function.steps) {
            let listed = kinds.entry(step.kind).or_default();
            // A whole model says little about the types of any one op in it.
            if case.group != "converted" && !listed.contains(&case.kind.as_str()) {
                listed.push(&case.kind);
            }
        }
    }
    kinds
}

#[test]
fn every_supported_op_has_a_case() {
    let tested = tested_kinds();
    let untested = known_ops().into_iter().filter(|op| op.supported && !tested.contains_key(&op.name));
    assert_eq!(untested.map(|op| op.name).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn every_builtin_code_has_one_name_and_172_run() {
    let builtins: Vec<_> = known_ops().into_iter().filter(|op| matches!(op.origin, Origin::Builtin(_))).collect();
    // Code 32 stands for all custom ops.
    assert!(builtins.iter().map(|op| op.origin).eq((0..210).filter(|&code| code != 32).map(Origin::Builtin)));
    assert_eq!(builtins.iter().filter(|op| op.supported).count(), 172);
}

fn tables() -> String {
    let (mut ops, kinds) = (known_ops(), tested_kinds());
    ops.sort_by(|a, b| a.name.cmp(&b.name));
    let mut text = String::new();
    for (title, is_builtin) in [("Builtin ops", true), ("Custom ops", false)] {
        let listed = ops.iter().filter(|op| op.supported && op.origin != Origin::Flex);
        let listed: Vec<_> = listed.filter(|op| (op.origin != Origin::Custom) == is_builtin).collect();
        write!(text, "\n## {title} ({})\n\n| Op | Tested with |\n|---|---|\n", listed.len()).unwrap();
        for op in listed {
            writeln!(text, "| `{}` | {} |", op.name, kinds[&op.name].join(" ")).unwrap();
        }
    }
    let mut list = |title: &str, names: Vec<&str>| {
        write!(text, "\n## {title} ({})\n\n", names.len()).unwrap();
        names.chunks(5).for_each(|line| writeln!(text, "`{}`", line.join("` `")).unwrap());
    };
    list("Flex ops", ops.iter().filter_map(|op| op.name.strip_prefix("Flex")).collect());
    let missing = ops.iter().filter(|op| !op.supported).map(|op| op.name.as_str());
    list("Builtin codes that LiteRT has no kernel for either", missing.collect());
    text
}

#[test]
fn the_documented_table_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/ops.md");
    let page = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    let (prose, documented) = page.split_once(MARK).unwrap();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, [prose, MARK, &tables()].concat()).unwrap();
    } else {
        assert!(documented == tables(), "docs/ops.md is out of date. {MARK}");
    }
}
