//! A damaged model gives a result or an error, and never a panic.

use std::sync::mpsc;
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::cases::{self, run, start};

/// Replaces, removes or repeats one part of `json`, preferring small parts.
fn damage(json: &mut Json, rng: &mut Rng) {
    match json {
        Json::Array(list) if !list.is_empty() && rng.u8(..12) > 0 => {
            let at = rng.usize(..list.len());
            match rng.u8(..12) {
                0 => drop(list.remove(at)),
                1 => list.insert(rng.usize(..list.len()), list[at].clone()),
                _ => damage(&mut list[at], rng),
            }
        }
        Json::Object(fields) if !fields.is_empty() && rng.u8(..30) > 0 => {
            let at = rng.usize(..fields.len());
            fields.values_mut().skip(at).take(1).for_each(|field| damage(field, rng));
        }
        _ => {
            let choices = json!([
                null,
                0,
                1,
                2,
                3,
                -1,
                -7,
                i64::MAX,
                i64::MIN,
                0.5,
                true,
                "",
                "n0",
                "n1:2",
                [],
                {},
                [1, 1],
                [[0]]
            ]);
            *json = choices[rng.usize(..18)].clone();
        }
    }
}

#[test]
fn damaged_models_never_panic() {
    let rounds = std::env::var("TENSORITE_DAMAGE_ROUNDS").map_or(4, |rounds| rounds.parse().unwrap());
    let mut rng = Rng::with_seed(5);
    let (mut refused, mut ran, mut panicked) = (0, 0, Vec::new());
    for mut case in cases::FILES.into_iter().flat_map(cases::load) {
        let (model, weights) = (case.model.clone(), case.weights.clone());
        for _ in 0..rounds {
            (case.model, case.weights) = (model.clone(), weights.clone());
            let mut inputs = case.runs[0][0].clone();
            match rng.u8(..8) {
                0 if weights.len() >= 4 => {
                    let number = [0, -1, -3, 9, 40i32][rng.usize(..5)].to_le_bytes();
                    case.weights[rng.usize(..weights.len() / 4) * 4..][..4].copy_from_slice(&number);
                }
                1 if !inputs.is_empty() => {
                    let input = rng.choice(&mut inputs).unwrap();
                    let shape: Vec<usize> = (0..rng.usize(..6)).map(|_| rng.usize(..4)).collect();
                    *input =
                        tensorite_graph::Array::zeros(tensorite_graph::TensorType::new(input.dtype(), &shape).unwrap())
                            .unwrap();
                }
                2 => damage(&mut case.model, &mut rng),
                _ => damage(&mut case.model["modelTopology"], &mut rng),
            }
            let attempt = std::panic::AssertUnwindSafe(|| {
                let mut session = start(case.import()?)?;
                let (canceller, (_running, finished)) = (session.canceller(), mpsc::channel::<()>());
                // Damage can make a loop endless.
                std::thread::spawn(move || {
                    while finished.recv_timeout(Duration::from_millis(200)) == Err(mpsc::RecvTimeoutError::Timeout) {
                        canceller.cancel();
                    }
                });
                run(&mut session, &inputs)
            });
            match std::panic::catch_unwind(attempt) {
                Ok(Ok(_)) => ran += 1,
                Ok(Err(_)) => refused += 1,
                Err(_) => panicked.push(case.name.clone()),
            }
        }
    }
    assert_eq!(panicked, [""; 0]);
    assert!(ran > 0 && refused > 0, "{ran} ran and {refused} were refused");
}
