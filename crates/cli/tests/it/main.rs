//! The command, run as a user runs it.

#[cfg(feature = "chat")]
mod chat;
mod files;
#[cfg(feature = "gpu")]
mod gpu;
mod inputs;
mod layers;
#[cfg(all(unix, feature = "media"))]
mod manual;
#[cfg(feature = "media")]
mod media;
mod models;
mod overwriting;
mod safety;

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tensorite::Tensor;

/// The words that start the command. What QEMU runs cannot start another program without it, as under Wine it can.
fn program() -> Vec<String> {
    let emulator = std::env::var("TENSORITE_EMULATOR").ok().filter(|_| cfg!(unix));
    emulator.into_iter().chain([env!("CARGO_BIN_EXE_tensorite").into()]).collect()
}

/// A scratch folder that the command runs in.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new() -> Desk {
        Desk(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Copies in a file of the repository.
    fn bring(&self, path: &str) {
        let source = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..").join(path);
        std::fs::copy(&source, self.0.path().join(source.file_name().unwrap())).unwrap();
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    fn save(&self, name: &str, tensor: tensorite::Result<Tensor>) {
        tensor.unwrap().save(self.path(name)).unwrap();
    }

    fn load(&self, name: &str) -> Tensor {
        Tensor::load(self.path(name)).unwrap()
    }

    /// Writes `echo.json`, a TF.js model whose output `NAME_out` repeats its float input `NAME`.
    fn echo_model(&self, inputs: &[(&str, &[i64])]) {
        let nodes = inputs.iter().flat_map(|(name, shape)| {
            let dim: Vec<_> = shape.iter().map(|size| json!({"size": size.to_string()})).collect();
            let attr = json!({"dtype": {"type": "DT_FLOAT"}, "shape": {"shape": {"dim": dim}}});
            let echo = json!({"name": format!("{name}_out"), "op": "Identity", "input": [name]});
            [json!({"name": name, "op": "Placeholder", "attr": attr}), echo]
        });
        let model = json!({"format": "graph-model", "modelTopology": {"node": nodes.collect::<Value>()}});
        self.write("echo.json", &model.to_string());
    }

    fn command(&self, line: &str) -> Command {
        let program = program();
        let mut command = Command::new(&program[0]);
        command.args(&program[1..]).args(line.split(' ')).current_dir(self.0.path());
        command
    }

    /// Standard output and standard error of a command that must exit with `status`.
    #[track_caller]
    fn exits(&self, status: i32, line: &str) -> (String, String) {
        let output = self.command(line).output().unwrap();
        let [out, error] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "{line}: {error}");
        (out, error)
    }

    #[track_caller]
    fn run(&self, line: &str) -> String {
        self.exits(0, line).0
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"))).unwrap()
    }

    #[track_caller]
    fn fails(&self, status: i32, line: &str, expected: &str) {
        let (_, error) = self.exits(status, line);
        assert!(error.contains(expected), "{line}: {error}");
    }
}
