//! Without a GPU it is refused. .ci/run makes sure of that case by naming no Vulkan driver.

use serde_json::{Value, json};
use tensorite::Tensor;

use crate::models::desk_with;

#[test]
fn the_gpu_runs_the_model_or_is_refused() {
    let desk = desk_with("dense.tflite");
    desk.save("x.npy", Tensor::new([[1f32, 1.0]]));
    let output = desk.command("run dense.tflite x.npy --json").env("TENSORITE_DEVICE", "gpu").output().unwrap();
    if !output.status.success() {
        for line in ["run dense.tflite x.npy", "bench dense.tflite", "inspect dense.tflite"] {
            desk.fails(1, &format!("{line} --device gpu"), "a GPU was asked for, but none can be used");
        }
        return desk.fails(1, "compare dense.tflite dense.tflite --devices cpu,gpu", "a GPU was asked for");
    }
    assert!(!cfg!(target_os = "linux") || std::env::var("VK_ICD_FILENAMES").as_deref() != Ok("none"));
    assert_eq!(
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["outputs"][0]["values"],
        json!([3.5, 7.5, 11.5])
    );
    let found = desk.json("compare dense.tflite dense.tflite --devices cpu,gpu");
    assert_eq!((&found["first_growth"], &found["layers"][2]["name"]), (&json!(null), &json!("scores")));
    for line in ["bench dense.tflite --seconds 0.01", "inspect dense.tflite"] {
        let facts = desk.json(&format!("{line} --device gpu"));
        assert_eq!((&facts["gpu_share"], &facts["cpu_ops"]), (&json!(1.0), &json!([])), "{line}");
    }
}

#[test]
fn the_flag_overrides_the_variable() {
    let desk = desk_with("dense.tflite");
    let run = |line, device| desk.command(line).env("TENSORITE_DEVICE", device).output().unwrap();
    assert!(run("run dense.tflite --zeros --device cpu", "gpu").status.success());
    let error = String::from_utf8(run("run dense.tflite --zeros", "cuda").stderr).unwrap();
    assert!(error.contains("TENSORITE_DEVICE: there is no device \"cuda\""), "{error}");
    desk.fails(2, "run dense.tflite --zeros --device cuda", "cpu, gpu");
}
