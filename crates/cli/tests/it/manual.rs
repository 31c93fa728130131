//! The examples on the command's page.

use std::path::Path;
use std::process::Command;

use crate::{Desk, program};

#[test]
fn each_example_runs() {
    let (desk, root) = (Desk::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."));
    for folder in ["examples", "crates/tensorite/tests/models"] {
        std::fs::create_dir_all(desk.path(folder)).unwrap();
        for file in root.join(folder).read_dir().unwrap().map(Result::unwrap) {
            std::fs::copy(file.path(), desk.path(folder).join(file.file_name())).unwrap();
        }
    }
    let page = std::fs::read_to_string(root.join("docs/command.md")).unwrap();
    let examples: Vec<_> = page.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(examples.len() > 5);
    for example in examples {
        let script = format!("tensorite() {{ '{}' \"$@\"; }}\n{example}", program().join("' '"));
        let output = Command::new("sh").args(["-ec", &script]).current_dir(desk.path("")).output().unwrap();
        assert!(output.status.success(), "{example}{}", String::from_utf8_lossy(&output.stderr));
    }
}
