//! A whole model.

use std::time::Duration;

use serde_json::{Value as Json, json};
use tensorite::tfjs_backend::Backend;
use tensorite::{Buffer, Error, Interpreter, InterpreterOptions, Limits, LoadOptions, Model, Result, Tensor};
use tensorite_media::picture::{Options, Pixels};
use tensorite_media::{Finding, LabelFile, Port, Rules, findings_json};

use crate::stored::{buffer, index, list, store, tensor};

pub struct Runner {
    interpreter: Interpreter,
    inputs: Vec<Port>,
    outputs: Vec<Port>,
    pictures: Options,
}

struct FileBytes(Buffer);

impl AsRef<[u8]> for FileBytes {
    fn as_ref(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

fn pair(json: &Json) -> Option<(f64, f64)> {
    json[0].as_f64().zip(json[1].as_f64())
}

fn size(json: &Json) -> Option<[u32; 2]> {
    pair(json).map(|(width, height)| [width as u32, height as u32])
}

/// JSON gives an infinite limit as null.
fn limits(given: &Json) -> Limits {
    let (mut limits, number) = (Limits::default(), |name| Some(given.get(name)?.as_f64().unwrap_or(f64::INFINITY)));
    limits.memory = number("memory").map_or(limits.memory, |bytes| bytes as u64);
    limits.rank = number("rank").map_or(limits.rank, |axes| axes as usize);
    limits.nesting = number("nesting").map_or(limits.nesting, |depth| depth as usize);
    limits.json_depth = number("jsonDepth").map_or(limits.json_depth, |depth| depth as usize);
    limits.timeout = number("timeoutMs").and_then(|ms| Duration::try_from_secs_f64(ms / 1e3).ok());
    limits
}

fn describe(Port { name, info, .. }: &Port) -> Json {
    let mut port = json!({"name": name});
    if let Some(dtype) = info.dtype {
        port["dtype"] = dtype.name().into();
    }
    if let Some(sizes) = &info.shape_signature {
        port["shape"] = sizes.iter().map(|size| size.map_or(-1.0, |size| size as f64)).collect();
    }
    if let Some(quantization) = &info.quantization {
        let scales: Json = quantization.scales().iter().copied().map(f64::from).collect();
        port["quantization"] = json!({"scales": scales, "zeroPoints": quantization.zero_points()});
        quantization.axis().inspect(|&axis| port["quantization"]["axis"] = axis.into());
    }
    port
}

impl Runner {
    /// Takes the handles `file` and, for a model.json, `weights`, with the options of `loadModel`.
    pub fn load(backend: &Backend, given: &Json) -> Result<Runner> {
        let (file, device) = (buffer(backend, &given["file"])?, given["device"].as_str().unwrap_or("cpu").parse()?);
        let loading = LoadOptions::default().limits(limits(&given["limits"])).device(device);
        let model = match given.get("weights") {
            Some(weights) => Model::from_tfjs_with(file.as_bytes(), buffer(backend, weights)?.as_bytes(), &loading),
            None => Model::from_bytes_with(FileBytes(file), &loading),
        };
        let mut interpreter = Interpreter::new(&model?, InterpreterOptions::default())?;
        interpreter.select_signature(given["signature"].as_str())?;
        let ([inputs, outputs], picture) = (Port::all(&interpreter), &given["picture"]);
        let range = pair(&picture["range"]).map(|(low, high)| (low as f32, high as f32));
        Ok(Runner {
            interpreter,
            inputs,
            outputs,
            pictures: Options { range, size: size(&picture["size"]), fit: None },
        })
    }

    pub fn describe(&self) -> Json {
        let [inputs, outputs] = [&self.inputs, &self.outputs].map(|ports| ports.iter().map(describe).collect::<Json>());
        let signatures: Json = self.interpreter.model().signatures().iter().map(|signature| signature.name()).collect();
        let has_control_flow = self.interpreter.has_control_flow();
        json!({"inputs": inputs, "outputs": outputs, "signatures": signatures, "hasControlFlow": has_control_flow})
    }

    /// `call` is a list of the name and the arguments.
    pub fn call(&mut self, backend: &mut Backend, name: &str, call: &Json) -> Result<Json> {
        match name {
            "predict" => self.predict(backend, list(&call[1])).and_then(|()| self.outputs(backend, list(&call[2]))),
            "outputs" => self.outputs(backend, list(&call[1])),
            "bindInPlace" => self.interpreter.bind_in_place(index(&call[1]), index(&call[2])).map(|()| Json::Null),
            "reset" => self.interpreter.reset().map(|()| Json::Null),
            "hasState" => Ok(self.interpreter.has_state().into()),
            "interpret" => self.interpret(backend, list(&call[1]), &call[2]),
            _ => Err(Error::invalid(format_args!("there is no call {name:?}"))),
        }
    }

    /// Sets the inputs that are not null, and runs. A picture is its RGBA bytes, with `picture` as its size.
    fn predict(&mut self, backend: &Backend, inputs: &[Json]) -> Result<()> {
        for (position, (given, port)) in
            inputs.iter().zip(&self.inputs).enumerate().filter(|(_, (given, _))| !given.is_null())
        {
            let mut input = tensor(backend, given)?;
            if let Some(size) = size(&given["picture"]) {
                let pixels = Pixels::new(input.buffer()?.as_bytes(), size)?;
                input = pixels.prepare(port, self.pictures)?.tensor;
            }
            self.interpreter.set_input(position, &input)?;
        }
        self.interpreter.run()
    }

    /// The handles share the outputs' memory, so JavaScript frees them before the next run.
    fn outputs(&self, backend: &mut Backend, positions: &[Json]) -> Result<Json> {
        let views = positions.iter().map(|position| self.interpreter.output_view(index(position)));
        Ok(views.collect::<Result<Vec<_>>>()?.iter().map(|view| store(backend, view.buffer(), view.shape())).collect())
    }

    /// What the command would report. `given` has `labels`, `top`, `threshold` and the `picture`'s size.
    fn interpret(&self, backend: &mut Backend, outputs: &[Json], given: &Json) -> Result<Json> {
        let quantized = |(stored, port): (&Json, &Port)| {
            let output = tensor(backend, stored)?;
            let quantization = port.info.quantization.clone().filter(|_| output.dtype().is_integer());
            output.with_quantization(quantization)
        };
        let outputs: Vec<Tensor> = outputs.iter().zip(&self.outputs).map(quantized).collect::<Result<_>>()?;
        let labels = given["labels"].as_str().map(|text| LabelFile::parse("the list".into(), text)).transpose()?;
        let frame = |own| self.inputs.iter().find_map(|port| self.pictures.frame(port, own));
        let rules = Rules {
            labels: labels.as_ref(),
            top: given.get("top").map(index),
            threshold: given["threshold"].as_f64().map(|threshold| threshold as f32),
            picture: size(&given["picture"]).filter(|size| !size.contains(&0)).and_then(frame),
            ..Rules::default()
        };
        let findings = rules.interpret(&self.outputs, &outputs, None)?.findings;
        let mut found = findings_json(&findings);
        if let Some(Finding::Mask { classes, .. }) = findings.iter().find(|found| matches!(found, Finding::Mask { .. }))
        {
            let cells = Buffer::from_vec(classes.cells.iter().map(|&class| class as i32).collect());
            found["mask"] = store(backend, &cells, &[classes.height(), classes.width]);
        }
        Ok(found)
    }
}
