use std::io::Write;
use std::process::Stdio;

use crate::Desk;

const GREEDY: &str = "chat tiny.litertlm --temperature 0 --max-tokens 6";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.bring("crates/chat/tests/models/tiny.litertlm");
    desk
}

#[test]
fn a_prompt_comes_from_a_flag_or_from_standard_input() {
    let desk = desk();
    let reply = desk.json(&format!("{GREEDY} --prompt Hello"));
    assert_eq!((&reply["reply_tokens"], &reply["finish"]), (&6.into(), &"max_tokens".into()));
    assert!(reply["decode_tokens_per_second"].as_f64().unwrap() > 0.0);

    let mut child =
        desk.command(&format!("{GREEDY} --json")).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all("\u{feff}Hello\r\n".as_bytes()).unwrap();
    let piped: serde_json::Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!((&piped["text"], &piped["prompt_tokens"]), (&reply["text"], &reply["prompt_tokens"]));
}

#[test]
fn a_reply_cannot_drive_the_terminal() {
    let text = desk().run("chat tiny.litertlm --temperature 50 --top-k 0 --top-p 1 --seed 3 --prompt Hello");
    assert!(text.len() > 20 && !text.contains(|c: char| c.is_control() && !"\n\t".contains(c)), "{text:?}");
}

#[test]
fn mistakes_are_named() {
    let desk = desk();
    desk.bring("examples/shapes.tflite");
    desk.fails(2, GREEDY, "the prompt is empty");
    desk.fails(2, "chat tiny.litertlm --top-p 2 --prompt a", "from 0 to 1");
    desk.fails(1, &format!("{GREEDY} --prompt {}", "7,".repeat(99)), "context holds 128");
    desk.fails(1, "chat shapes.tflite --prompt a", "no tokenizer");
}

#[test]
fn the_other_commands_open_a_language_model() {
    let desk = desk();
    let text = desk.run("inspect tiny.litertlm --signature decode");
    assert!(text.contains("odml.rms_norm") && text.contains("logits"), "{text}");
    desk.fails(1, "inspect tiny.litertlm --signature nothing", "decode");
    desk.run("bench tiny.litertlm --signature decode --seconds 0.05");
}
