//! Weights belong to the model: one copy, whatever happens to shapes, threads or the file.

use std::sync::Barrier;
use std::sync::atomic::Ordering::Relaxed;

use tensorite::{Interpreter, InterpreterOptions, Model, Result, Tensor};

use crate::allocation::alone;
use crate::heap::{LIVE, peak_of};
use crate::writer::Tflite;

const WIDTH: usize = 512;
const LAYERS: usize = 4;
const WEIGHT_BYTES: usize = LAYERS * 4 * WIDTH * WIDTH;

/// Fully connected layers that each move every element one place on, and multiply it by `gain`.
fn shifting(gain: f32) -> Vec<u8> {
    let weight = |at: usize| if (at % WIDTH + 1) % WIDTH == at / WIDTH { gain } else { 0.0 };
    let weights: Vec<u8> = (0..WIDTH * WIDTH).flat_map(|at| weight(at).to_le_bytes()).collect();
    let (fully_connected, mut file) = (9, Tflite::default());
    let x = file.tensor(0, &[1, WIDTH], &[]);
    let y = (0..LAYERS).fold(x, |x, _| {
        let weights = file.tensor(0, &[WIDTH, WIDTH], &weights);
        file.op(fully_connected, &[x, weights], 0)
    });
    file.finish(&[x], &[y])
}

fn assert_shifts(interpreter: &mut Interpreter, rows: usize, gain: f32) -> Result<()> {
    let mut row: Vec<f32> = (0..WIDTH).map(|at| at as f32).collect();
    let outputs = interpreter.predict(&[&Tensor::from_buffer(row.repeat(rows).into(), &[rows, WIDTH])?])?;
    row.rotate_right(LAYERS);
    row.iter_mut().for_each(|x| *x *= gain.powi(LAYERS as i32));
    assert!(outputs[0].to_vec::<f32>()? == row.repeat(rows), "{rows} rows are wrong");
    Ok(())
}

#[test]
fn a_model_in_the_callers_own_mapping_keeps_its_weights() -> Result<()> {
    let file = shifting(2.0);
    let mut pages = memmap2::MmapMut::map_anon(file.len())?;
    pages.copy_from_slice(&file);
    let mut interpreter = Model::from_bytes(pages.make_read_only()?)?.interpreter()?;
    (1..4).try_for_each(|rows| assert_shifts(&mut interpreter, rows, 2.0))
}

#[test]
fn nothing_that_happens_to_the_file_reaches_a_loaded_model() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("model.tflite");
    for replacement in [shifting(3.0), Vec::new()] {
        std::fs::write(&path, shifting(2.0))?;
        let model = Model::load(&path)?;
        std::fs::write(&path, replacement)?;
        (1..3).try_for_each(|rows| assert_shifts(&mut model.interpreter()?, rows, 2.0))?;
    }
    Ok(())
}

#[test]
fn sixteen_threads_and_many_shapes_hold_one_copy() -> Result<()> {
    const THREADS: usize = 16;
    alone("weights::sixteen_threads_and_many_shapes_hold_one_copy", || {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("model.tflite");
        std::fs::write(&path, shifting(2.0))?;
        let (before, start) = (LIVE.load(Relaxed), Barrier::new(THREADS));
        let (model, peak) = peak_of(|| {
            let model = Model::load(&path).unwrap();
            let serve = |thread: usize| {
                let mut interpreter = Interpreter::new(&model, InterpreterOptions::default().threads(1)).unwrap();
                start.wait();
                (0..4).for_each(|turn| assert_shifts(&mut interpreter, 1 + (thread + turn) % 5, 2.0).unwrap());
            };
            std::thread::scope(|scope| (0..THREADS).for_each(|thread| _ = scope.spawn(move || serve(thread))));
            model
        });
        let kept = LIVE.load(Relaxed) - before;
        assert!(kept < WEIGHT_BYTES / 10 * 11 && peak < WEIGHT_BYTES / 10 * 17, "{kept} kept, {peak} at most");
        drop(model);
        Ok(())
    })
}
