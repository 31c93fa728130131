//! A model that trains, from scripts/fixtures/tflite/training.py, and its checkpoints.

use std::fs;
use std::path::Path;

use tensorite::{Interpreter, LoadOptions, Model, Result, Tensor};

const MODEL: &str = "tests/models/trainable.tflite";
/// What TensorFlow saved after three steps.
const TRAINED: &str = "tests/models/trainable.ckpt";

fn in_folder(folder: &Path) -> Result<Interpreter> {
    Model::load_with(MODEL, &LoadOptions::default().checkpoints(folder))?.interpreter()
}

fn images() -> Result<Tensor> {
    Tensor::from_vec((0..32).map(|at| (at as f32).sin()).collect(), &[2, 4, 4, 1])
}

fn infer(interpreter: &mut Interpreter) -> Result<Vec<f32>> {
    interpreter.select_signature(Some("infer"))?;
    interpreter.predict(&[&images()?])?[0].to_vec()
}

fn train(interpreter: &mut Interpreter) -> Result<()> {
    interpreter.select_signature(Some("train"))?;
    interpreter.set_input("x", &images()?)?;
    interpreter.set_input("y", &Tensor::new([[0f32, 0.0, 1.0], [1.0, 0.0, 0.0]])?)?;
    (0..3).try_for_each(|_| interpreter.run())
}

fn with_file(interpreter: &mut Interpreter, signature: &str, path: impl AsRef<Path>) -> Result<()> {
    interpreter.select_signature(Some(signature))?;
    interpreter.predict(&[&Tensor::from_strings([path.as_ref().to_str().unwrap()], &[])?]).map(drop)
}

fn distance(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
}

#[test]
fn it_trains_as_tensorflow_does_and_only_the_signatures_with_files_are_refused() -> Result<()> {
    let mut ours = Model::load(MODEL)?.interpreter()?;
    let untrained = infer(&mut ours)?;
    train(&mut ours)?;
    let mut theirs = in_folder(Path::new("tests/models"))?;
    with_file(&mut theirs, "restore", "trainable.ckpt")?;
    let expected = infer(&mut theirs)?;
    assert!(distance(&infer(&mut ours)?, &expected) < 1e-5 && distance(&untrained, &expected) > 0.1);

    let message = with_file(&mut ours, "save", "unwritten.ckpt").unwrap_err().to_string();
    assert!(message.contains("signature \"save\"") && message.contains("TENSORITE_CHECKPOINTS"), "{message}");
    assert!(!message.contains("FlexRestore") && !Path::new("unwritten.ckpt").exists());
    Ok(())
}

#[test]
fn a_checkpoint_restores_what_was_saved() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut interpreter = in_folder(folder.path())?;
    with_file(&mut interpreter, "save", "state")?;
    train(&mut interpreter)?;
    let trained = infer(&mut interpreter)?;
    with_file(&mut interpreter, "save", folder.path().join("state"))?;
    interpreter.reset()?;
    assert_ne!(infer(&mut interpreter)?, trained);
    with_file(&mut interpreter, "restore", "state")?;
    assert_eq!(infer(&mut interpreter)?, trained);
    Ok(())
}

#[test]
fn no_other_file_is_touched() -> Result<()> {
    let outer = tempfile::tempdir()?;
    let (folder, outside) = (outer.path().join("checkpoints"), outer.path().join("outside"));
    fs::create_dir(&folder)?;
    fs::copy(TRAINED, &outside)?;
    fs::write(folder.join("notes"), "not a checkpoint")?;
    #[cfg(unix)]
    std::os::unix::fs::symlink(&outside, folder.join("link"))?;
    let ways_out = [
        outside.clone(),
        "../outside".into(),
        "../new".into(),
        #[cfg(unix)]
        "link".into(),
    ];
    let mut interpreter = in_folder(&folder)?;
    for signature in ["save", "restore"] {
        let mut refusal = |path: &Path| with_file(&mut interpreter, signature, path).unwrap_err().to_string();
        assert!(ways_out.iter().all(|path| refusal(path).contains("outside the folder")));
        assert!(refusal(Path::new("notes")).contains("not a checkpoint"));
    }
    assert_eq!((fs::read(outside)?, fs::read(folder.join("notes"))?), (fs::read(TRAINED)?, b"not a checkpoint".into()));
    assert!(!outer.path().join("new").exists());
    Ok(())
}

#[test]
fn a_damaged_checkpoint_is_an_error_and_changes_nothing() -> Result<()> {
    let (folder, whole) = (tempfile::tempdir()?, fs::read(TRAINED)?);
    let mut interpreter = in_folder(folder.path())?;
    let before = infer(&mut interpreter)?;
    // The last bytes are the empty block of metadata, the index and the padded footer.
    for at in (0..whole.len() - 100).step_by(7) {
        let mut flipped = whole.clone();
        flipped[at] ^= 0x55;
        for bytes in [&flipped[..], &whole[..at]] {
            fs::write(folder.path().join("damaged"), bytes)?;
            assert!(with_file(&mut interpreter, "restore", "damaged").unwrap_err().to_string().contains("damaged: "));
        }
    }
    assert_eq!(infer(&mut interpreter)?, before);
    Ok(())
}
