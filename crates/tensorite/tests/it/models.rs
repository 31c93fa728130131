//! Whole-model features, on the models that scripts/fixtures/tflite/api_models.py writes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};

use tensorite::{
    DType, Error, ErrorKind, Interpreter, InterpreterOptions, LoadOptions, Model, ModelFormat, Result, Sliding, Tensor,
};

pub fn path(name: &str) -> String {
    format!("tests/models/{name}.tflite")
}

pub fn random_input(model: &Model, seed: u64) -> Result<Tensor> {
    let input = &model.inputs()[0];
    Tensor::random_uniform(&input.shape, -3.0, 4.0, input.dtype.unwrap(), seed)
}

fn message<T: std::fmt::Debug>(result: Result<T>) -> String {
    result.unwrap_err().to_string()
}

#[test]
fn one_model_serves_many_threads_with_the_same_bits() -> Result<()> {
    for name in ["classifier_f32", "classifier_i8"] {
        let answer = |model: &Model, threads, seed| {
            let mut interpreter = Interpreter::new(model, InterpreterOptions::default().threads(threads))?;
            (0..3).map(|run| interpreter.predict(&[&random_input(model, seed + run)?])).collect::<Result<Vec<_>>>()
        };
        let (shared, alone) = (Model::load(path(name))?, Model::load(path(name))?);
        let shared = &shared;
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..6).map(|n| scope.spawn(move || answer(shared, 1 + n % 3, n as u64))).collect();
            for (seed, worker) in (0..).zip(workers) {
                assert_eq!(worker.join().unwrap().unwrap(), answer(&alone, 1, seed).unwrap());
            }
        });
    }
    Ok(())
}

#[test]
fn a_model_agrees_with_eager_ops_on_its_weights() -> Result<()> {
    let model = Model::load(path("classifier_f32"))?;
    let weights: Vec<_> = model.weights().into_iter().map(|(_, tensor)| tensor).collect();
    let [first, first_bias, second, second_bias, _, head, head_bias] = &weights[..] else { panic!("{weights:?}") };
    let x = random_input(&model, 1)?;
    let a = x.conv2d(&first.transpose([1, 2, 3, 0])?, Sliding::same())?.add(first_bias)?.relu6()?;
    let b = a.depthwise_conv2d(&second.reshape([3, 3, 8, 1])?, Sliding::same())?.add(second_bias)?;
    let flat = a.add(&b)?.avg_pool([8, 8], Sliding::same().stride([8, 8]))?.reshape([1, -1])?;
    let scores = flat.mat_mul_transposed(head, false, true)?.add(head_bias)?.softmax(-1)?;

    let mut interpreter = Interpreter::new(&model, InterpreterOptions::default().keep_all_tensors(true))?;
    assert!(crate::fixture::close(&interpreter.predict(&[&x])?[0], &scores, 1e-5));
    for (op, expected) in [(0, &a), (1, &b), (4, &flat)] {
        assert!(crate::fixture::close(&interpreter.tensor(model.ops()[op].outputs[0])?.to_tensor()?, expected, 1e-5));
    }
    let mut plain = model.interpreter()?;
    assert!(crate::fixture::close(&plain.predict(&[&x])?[0], &scores, 1e-5));
    assert!(message(plain.tensor(model.ops()[1].outputs[0])).contains("kept only once it is exposed"));
    assert_eq!(model.multiply_adds()?, 16 * 16 * 8 * (27 + 9) + 32 * 5);
    assert_eq!(plain.profile()?.iter().map(|op| op.multiply_adds).sum::<u64>(), model.multiply_adds()?);
    Ok(())
}

#[test]
fn inputs_resize_back_and_forth_and_survive_a_run() -> Result<()> {
    let mut interpreter = Model::load(path("dense"))?.interpreter()?;
    let weights = Tensor::new([[1f32, 3.0, 5.0], [2.0, 4.0, 6.0]])?;
    for rows in [3, 1, 0, 40, 3] {
        let x = Tensor::random_uniform(&[rows, 2], -9.0, 9.0, DType::I32, 5)?.to_float()?;
        assert_eq!(interpreter.predict(&[&x])?, [x.mat_mul(&weights)?.add(0.5)?.relu()?]);
        assert_eq!(interpreter.input_view(0)?.to_tensor()?, x);
    }
    Ok(())
}

#[test]
fn inputs_and_outputs_keep_their_addresses() -> Result<()> {
    let mut interpreter = Model::load(path("dense"))?.interpreter()?;
    interpreter.allocate()?;
    let addresses = |interpreter: &Interpreter| {
        [interpreter.input_view(0), interpreter.output_view(0)].map(|view| view.unwrap().buffer().as_bytes().as_ptr())
    };
    let before = addresses(&interpreter);
    let first = interpreter.predict(&[&Tensor::new([[1f32, 0.0]])?])?;
    interpreter.input_slice_mut("x")?.copy_from_slice(&[0f32, 1.0]);
    interpreter.run()?;
    assert_eq!(addresses(&interpreter), before);
    assert_eq!(interpreter.output_view("y")?.as_slice::<f32>()?, [2.5, 4.5, 6.5]);
    assert_eq!(first[0].as_slice::<f32>()?, [1.5, 3.5, 5.5]);
    Ok(())
}

#[test]
fn a_wrong_input_says_what_to_do() -> Result<()> {
    let mut interpreter = Model::load(path("classifier_i8"))?.interpreter()?;
    let mut refusal = |shape: &[usize], dtype| message(interpreter.set_input(0, &Tensor::zeros(shape, dtype).unwrap()));
    assert_eq!(
        refusal(&[1, 16, 16, 3], DType::F32),
        r#"input "image" takes int8, but got float32; quantize reals, or cast levels such as pixels of 0 to 255"#
    );
    assert!(refusal(&[1, 3, 16, 16], DType::I8).contains("looks like NCHW"));
    assert!(refusal(&[2, 3, 40, 50], DType::I8).contains("looks like NCHW"));
    assert!(refusal(&[16, 16, 3], DType::I8).contains("batch axis"));
    assert!(message(interpreter.input_view("picture")).contains(r#"the model has ["image"]"#));
    assert!(message(interpreter.output(1)).contains("no output 1"));
    assert!(message(interpreter.predict(&[])).contains("image"));
    Ok(())
}

#[test]
fn a_resize_that_meets_a_fixed_shape_names_it_and_can_be_undone() -> Result<()> {
    let model = Model::load(path("classifier_f32"))?;
    let (mut interpreter, x) = (model.interpreter()?, random_input(&model, 0)?);
    let before = interpreter.predict(&[&x])?;
    let text = message(interpreter.predict(&[&x.tile(&[2, 1, 1, 1])?]));
    assert!(text.contains("RESHAPE") && text.contains("[1, 32]"), "{text}");
    assert!(text.starts_with(r#"input "image" takes shape [1, "#), "{text}");
    assert!(message(interpreter.predict(&[&x.cast(DType::U8)?])).contains("scale pixels"));
    assert_eq!(interpreter.predict(&[&x])?, before);
    Ok(())
}

#[test]
fn signatures_share_variables_until_a_reset() -> Result<()> {
    let model = Model::load(path("counter"))?;
    let call = |interpreter: &mut Interpreter, [signature, input, output]: [&str; 3], value: i32| {
        interpreter.select_signature(Some(signature))?;
        interpreter.set_input(input, &Tensor::new([value])?)?;
        interpreter.run()?;
        interpreter.output(output)?.item::<i32>()
    };
    let (add, times) = (["add", "amount", "total"], ["times", "factor", "product"]);
    let (mut first, mut second) = (model.interpreter()?, model.interpreter()?);
    assert_eq!([call(&mut first, add, 5)?, call(&mut first, times, 2)?, call(&mut first, add, 1)?], [105, 210, 106]);
    assert_eq!(call(&mut second, times, 3)?, 300);
    first.reset()?;
    assert_eq!(call(&mut first, add, 1)?, 101);
    assert!(message(first.select_signature(Some("train"))).contains(r#"["add", "times"]"#));
    Ok(())
}

#[test]
fn an_endless_run_is_cancelled_from_another_thread() -> Result<()> {
    let mut interpreter = Model::load(path("countdown"))?.interpreter()?;
    let (canceller, done) = (interpreter.canceller(), AtomicBool::new(false));
    let endless = Tensor::scalar(i64::MAX)?;
    let outcome = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                std::thread::sleep(std::time::Duration::from_millis(5));
                canceller.cancel();
            }
        });
        let outcome = interpreter.predict(&[&endless]);
        done.store(true, Ordering::Relaxed);
        outcome
    });
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!(interpreter.predict(&[&Tensor::scalar(50i64)?])?, [Tensor::scalar(0i64)?]);
    Ok(())
}

#[test]
fn a_custom_op_runs_every_time_with_its_options() -> Result<()> {
    let missing = Model::load(path("custom"))?;
    assert!(missing.unsupported_ops()[0].contains("Twice"));
    assert_eq!(missing.interpreter().unwrap_err().kind(), ErrorKind::Unsupported);

    let runs = Arc::new(AtomicI32::new(0));
    let repeat = move |inputs: &[Tensor], options: &[u8]| match runs.fetch_add(1, Ordering::Relaxed) {
        run @ 0..2 if options == b"abc" => Ok(vec![inputs[0].tile(&[run as usize + 1])?]),
        _ => Err(Error::invalid("worn out")),
    };
    let options = LoadOptions::default().custom_op("Twice", repeat);
    let (mut interpreter, x) = (Model::load_with(path("custom"), &options)?.interpreter()?, Tensor::new([-1f32, 2.0])?);
    assert_eq!(interpreter.predict(&[&x])?[0].to_vec::<f32>()?, [1.0, 2.0]);
    assert_eq!(interpreter.predict(&[&x])?[0].to_vec::<f32>()?, [1.0, 2.0, 1.0, 2.0]);
    let text = message(interpreter.run());
    assert!(text.contains("Twice") && text.contains("worn out"), "{text}");
    Ok(())
}

#[test]
fn the_contents_tell_the_format() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let json = r#"{"modelTopology": {"class_name": "Sequential", "config": {"name": "model", "layers": [
        {"class_name": "Dense", "config": {"name": "d", "units": 1, "use_bias": false, "batch_input_shape": [null, 2]}}
    ]}}, "weightsManifest": [{"paths": ["w.bin"], "weights": [{"name": "d/kernel", "shape": [2, 1], "dtype": "float32"}]}]}"#;
    let file = folder.path().join("Net.JSON");
    std::fs::write(&file, format!("\u{feff}\r\n{json}"))?;
    std::fs::write(folder.path().join("w.bin"), [2f32, 10.0].map(f32::to_le_bytes).concat())?;
    for place in [&file, folder.path()] {
        let model = Model::load(place)?;
        assert_eq!(model.format(), ModelFormat::Tfjs);
        let outputs = model.interpreter()?.predict(&[&Tensor::new([[1f32, 2.0], [3.0, 4.0]])?])?;
        assert_eq!(outputs, [Tensor::new([[22f32], [46.0]])?]);
    }
    std::fs::copy(path("dense"), &file)?;
    assert_eq!(Model::load(&file)?.format(), ModelFormat::Tflite);
    Ok(())
}

#[test]
fn a_bad_file_is_named() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("broken.tflite");
    let absent = Model::load(&file).unwrap_err();
    assert!(absent.kind() == ErrorKind::Io && absent.to_string().contains("broken.tflite"), "{absent:?}");
    let whole = std::fs::read(path("dense"))?;
    for contents in [&b""[..], b"{", b"not a model at all", &whole[..whole.len() / 2]] {
        std::fs::write(&file, contents)?;
        assert_eq!(message(Model::load(&file)).matches("broken.tflite").count(), 1);
    }
    Ok(())
}

#[test]
fn bytes_at_any_address_load() -> Result<()> {
    struct Shifted(Vec<u8>);
    impl AsRef<[u8]> for Shifted {
        fn as_ref(&self) -> &[u8] {
            &self.0[1..]
        }
    }
    let model = Model::from_bytes(Shifted([vec![0], std::fs::read(path("dense"))?].concat()))?;
    assert_eq!(model.interpreter()?.predict(&[&Tensor::new([[1f32, 1.0]])?])?[0].to_vec::<f32>()?, [3.5, 7.5, 11.5]);
    Ok(())
}

#[test]
fn an_embedding_that_declares_floats_takes_integer_tokens() -> Result<()> {
    let model = serde_json::json!({
        "modelTopology": {"class_name": "Sequential", "config": {"layers": [
            {"class_name": "Embedding", "config": {"name": "words", "batch_input_shape": [null, 2], "dtype": "float32"}},
        ]}},
        "weightsManifest": [{"paths": ["w"], "weights": [{"name": "words/embeddings", "shape": [3, 1], "dtype": "float32"}]}],
    });
    let model = Model::from_tfjs(model.to_string().as_bytes(), [5f32, 6.0, 7.0].map(f32::to_le_bytes).as_flattened())?;
    assert_eq!(model.interpreter()?.predict(&[&Tensor::new([[2, 0]])?])?[0].to_vec::<f32>()?, [7.0, 5.0]);
    Ok(())
}
