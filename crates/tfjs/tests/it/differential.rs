//! Every op and layer against the answers of TF.js, TensorFlow and Keras.

use std::collections::HashSet;

use serde_json::Value as Json;
use tensorite_graph::{Error, Result};

use crate::cases::{self, Case, difference, run, start};

fn check(case: &Case) -> Result<()> {
    let mut session = start(case.import()?)?;
    // The second round reuses the plans, and shows that a reset clears every state.
    for round in 0..2 {
        for (index, [inputs, outputs]) in case.runs.iter().enumerate() {
            if let Some(difference) = difference(&run(&mut session, inputs)?, outputs) {
                return Err(Error::invalid(format_args!("round {round}, run {index}: {difference}")));
            }
        }
        session.reset()?;
    }
    Ok(())
}

fn check_all(file: &str) {
    let cases = cases::load(file);
    let failures: Vec<_> =
        cases.iter().filter_map(|case| Some(format!("{}: {}", case.name, check(case).err()?))).collect();
    assert!(
        !cases.is_empty() && failures.is_empty(),
        "{} of {} failed:\n{}",
        failures.len(),
        cases.len(),
        failures.join("\n")
    );
}

#[test]
fn graphs_match_tfjs() {
    check_all("graphs");
}

#[test]
fn graphs_match_tensorflow() {
    check_all("tensorflow");
}

#[test]
fn layers_match_tfjs() {
    check_all("layers");
}

#[test]
fn layers_match_keras_2() {
    check_all("keras2");
}

#[test]
fn layers_match_keras_3() {
    check_all("keras3");
}

fn collect_kinds(json: &Json, kinds: &mut HashSet<String>) {
    kinds.extend(["op", "class_name", "function"].iter().filter_map(|key| Some(json[key].as_str()?.to_owned())));
    let fields = json.as_object().into_iter().flat_map(|fields| fields.values());
    fields.chain(json.as_array().into_iter().flatten()).for_each(|inner| collect_kinds(inner, kinds));
}

#[test]
fn every_op_and_layer_has_a_case() {
    let mut covered = HashSet::new();
    cases::FILES.into_iter().flat_map(cases::load).for_each(|case| collect_kinds(&case.model, &mut covered));
    covered.extend(crate::graphs::TESTED_WITHOUT_A_PEER.split(' ').map(String::from));
    // The tests of Flex ops hold each of these to TensorFlow's answers.
    covered.extend(tensorite_tf_ops::all().keys().map(|name| name.to_string()));
    let mut covered: HashSet<_> = covered.iter().map(|name| name.replace('_', "").to_lowercase()).collect();
    covered.extend(covered.clone().iter().filter_map(|name| Some(name.rsplit_once('.')?.1.to_owned())));
    let groups = tensorite_tfjs::ops::names().into_iter().chain(tensorite_tfjs::layer_names());
    let missing: Vec<_> = groups
        .flat_map(|(_, names)| names)
        .filter(|name| !covered.contains(&name.replace('_', "").to_lowercase()))
        .collect();
    assert_eq!(missing, [""; 0]);
}
