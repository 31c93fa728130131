//! The manual's examples of the command.

use std::path::{Path, PathBuf};
use std::process::Command;

use tensorite::Tensor;

use crate::{Desk, program};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Runs the shell examples of `page` that use the command and install nothing, and counts them.
fn run_examples(desk: &Desk, page: &str) -> usize {
    let page = std::fs::read_to_string(root().join("docs").join(page)).unwrap();
    let blocks = page.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    let examples: Vec<_> =
        blocks.filter(|block| block.contains("tensorite ") && !block.contains("pip install")).collect();
    desk.write("typed", "Why?");
    for example in &examples {
        let script = format!("exec < typed; tensorite() {{ '{}' \"$@\"; }}\n{example}", program().join("' '"));
        let output = Command::new("sh").args(["-ec", &script]).current_dir(desk.path("")).output().unwrap();
        assert!(output.status.success(), "{example}{}", String::from_utf8_lossy(&output.stderr));
    }
    examples.len()
}

#[test]
fn the_commands_page_runs() {
    let desk = Desk::new();
    for folder in ["examples", "crates/tensorite/tests/models"] {
        std::fs::create_dir_all(desk.path(folder)).unwrap();
        for file in root().join(folder).read_dir().unwrap().map(Result::unwrap) {
            std::fs::copy(file.path(), desk.path(folder).join(file.file_name())).unwrap();
        }
    }
    assert_eq!(run_examples(&desk, "command.md"), 6);
}

#[test]
fn the_page_on_tensorflow_js_runs() {
    let desk = Desk::new();
    desk.echo_model(&[("x", &[2])]);
    desk.save("input.npy", Tensor::new([1f32, 2.0]));
    std::fs::create_dir_all(desk.path("path/to/folder")).unwrap();
    for copy in ["path/to/model.json", "path/to/folder/model.json"] {
        std::fs::copy(desk.path("echo.json"), desk.path(copy)).unwrap();
    }
    assert_eq!(run_examples(&desk, "tfjs.md"), 1);
}

#[cfg(feature = "chat")]
#[test]
fn the_page_on_chat_runs() {
    let desk = Desk::new();
    std::fs::copy(root().join("crates/chat/tests/models/tiny.litertlm"), desk.path("MODEL")).unwrap();
    desk.write("question.txt", "Why?");
    assert_eq!(run_examples(&desk, "chat.md"), 1);
}
