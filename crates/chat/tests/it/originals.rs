//! The answers are those of scripts/fixtures/chat/make.py.

use serde_json::{Value, from_value};

use crate::{MODELS, load};

fn answers(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(format!("tests/models/{name}.json")).unwrap()).unwrap()
}

#[test]
fn logits_are_those_of_a_plain_forward_pass_however_the_prompt_is_cut() {
    for name in MODELS {
        let (model, answers) = (load(name), answers(name));
        let tokens: Vec<u32> = from_value(answers["tokens"].clone()).unwrap();
        let expected: Vec<Vec<f32>> = from_value(answers["logits"].clone()).unwrap();
        // Decoding alone, a whole number of passes, padding, and a last pass that would not fit.
        for first in [0, 48, 70, tokens.len() - expected.len()] {
            let found = model.logits(&tokens, first).unwrap();
            let pairs = found[found.len() - expected.len()..].iter().flatten().zip(expected.iter().flatten());
            let worst = pairs.map(|(found, expected)| (found - expected).abs()).max_by(f32::total_cmp).unwrap();
            assert!(worst < 1e-3, "{name} from {first}: off by {worst}");
        }
    }
}

#[test]
fn texts_get_the_tokens_that_the_tokenizers_own_library_gives() {
    for name in MODELS {
        let model = load(name);
        for (text, tokens) in answers(name)["texts"].as_object().unwrap() {
            let tokens: Vec<u32> = from_value(tokens.clone()).unwrap();
            assert_eq!(model.tokenize(text).unwrap(), tokens, "{name}: {text}");
            assert_eq!(&model.detokenize(&tokens), text, "{name}");
        }
    }
}
