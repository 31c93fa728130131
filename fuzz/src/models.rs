//! Describing and running a model in every way that the API offers.

use std::time::Duration;

use tensorite::io::Budget;
use tensorite::{Buffer, Bundle, DType, Interpreter, InterpreterOptions, Limits, LoadOptions, Model, Result, Tensor};
use tensorite_chat::{ChatOptions, LanguageModel};
use tensorite_media::picture::Options;
use tensorite_media::{Port, Rules};

/// Limits far below libFuzzer's own, so that what passes those has escaped ours.
pub fn options() -> LoadOptions {
    let mut limits = Limits::default();
    (limits.memory, limits.timeout) = (16 << 20, Some(Duration::from_millis(50)));
    LoadOptions::default().limits(limits)
}

/// Errors are expected. Only a panic, a crash, a hang or runaway memory is a finding.
pub fn exercise(model: Result<Model>) {
    let Ok(model) = model else { return };
    _ = (model.weights(), model.tensors(), model.op_counts(), model.ops());
    let signatures = model.signatures().iter().skip(1).take(2).map(|signature| Some(signature.name()));
    // Kept tensors are not fused and have memory of their own, where a sanitizer can see an overrun.
    for keep in [false, true] {
        let options = InterpreterOptions::default().threads(1).keep_all_tensors(keep);
        let Ok(mut interpreter) = Interpreter::new(&model, options) else { return };
        let mut entries = signatures.clone().chain([None]);
        let mut run_twice = |name| {
            interpreter.select_signature(name)?;
            interpreter.run().and(run_on_data(&mut interpreter))
        };
        if entries.try_for_each(&mut run_twice).is_err() || interpreter.reset().is_err() {
            return;
        }
    }
}

/// Small whole numbers are valid as indices and sizes too. Sizes that the model leaves open become 3.
fn run_on_data(interpreter: &mut Interpreter) -> Result<()> {
    for (position, input) in interpreter.signature().inputs().to_vec().into_iter().enumerate() {
        let shape: Vec<_> = input.shape_signature.iter().flatten().map(|size| size.unwrap_or(3)).collect();
        interpreter.resize_input(position, &shape)?;
        let (dtype, indices) = (interpreter.input_view(position)?.dtype(), 0..shape.iter().product::<usize>());
        let data = match dtype {
            DType::String => Buffer::from_strings(indices.map(|index| ["a b c", "", "7"][index % 3]))?,
            _ => Buffer::from_slice(dtype, &indices.map(|index| [1u8, 2, 0][index % 3]).collect::<Vec<_>>())?,
        };
        interpreter.set_input(position, &Tensor::from_buffer(data, &shape)?)?;
    }
    interpreter.run()?;
    let ([inputs, outputs], tensors) = (Port::all(interpreter), interpreter.outputs()?);
    let picture = inputs.first().and_then(|input| Options::default().frame(input, [40, 30]));
    let picture = picture.filter(|frame| frame.seen.iter().all(|size| (1..=256).contains(size)));
    Budget::new(16 << 20).within(|| Rules { picture, ..Rules::default() }.interpret(&outputs, &tensors, None).map(drop))
}

/// Opens a .litertlm file or a .task bundle, loads its models, and asks it for two tokens.
pub fn converse(bytes: &[u8]) {
    let file = tempfile::NamedTempFile::new().expect("a scratch file");
    std::fs::write(&file, bytes).expect("room for the input");
    let reply = || {
        let model = LanguageModel::load_with(&file, &options())?;
        let mut chat = model.conversation(ChatOptions::default().max_tokens(2).seed(0).threads(1))?;
        chat.send("Hello, café")?.collect::<Result<String>>()
    };
    _ = reply();
    if let Ok(Some(mut bundle)) = Bundle::open(&file, &options()) {
        bundle.sections().to_vec().iter().take(4).for_each(|section| _ = bundle.model(section));
    }
}
