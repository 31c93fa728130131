//! A model's inputs and outputs, and real values in their types.

use tensorite::{Buffer, CastMode, DType, Interpreter, Quantization, Result, Tensor, TensorInfo, TensorMetadata};
use tensorite_graph::{Detector, Yolo};

use crate::findings::has_yolo_grid;
use crate::{Fit, picture};

/// One input or output of the chosen entry point.
#[derive(Clone)]
pub struct Port {
    pub name: String,
    pub info: TensorInfo,
    /// Empty if the model has none.
    pub metadata: TensorMetadata,
    /// For an input, how the model's makers fit pictures to it.
    pub fit: Fit,
    /// For an output, how the model's outputs hold boxes, by its metadata or their shapes.
    pub detector: Option<Detector>,
}

impl Port {
    /// The inputs and the outputs of an interpreter's signature.
    pub fn all(interpreter: &Interpreter) -> [Vec<Port>; 2] {
        let (entry, model) = (interpreter.signature(), interpreter.model());
        let metadata = model.metadata();
        let mut inputs = ports(entry.input_names(), entry.inputs(), model.inputs(), &metadata.inputs);
        let mut outputs = ports(entry.output_names(), entry.outputs(), model.outputs(), &metadata.outputs);
        let frame = inputs.first().and_then(|input| picture::Options::default().frame(input, [1, 1]));
        let has_grid =
            frame.is_some_and(|frame| outputs.iter().any(|port| has_yolo_grid(&port.info.shape, frame.seen)));
        let guess = (has_grid && outputs.len() <= 2).then_some(Detector::Yolo(Yolo::default()));
        let detector = metadata.detector.clone().filter(|_| entry.subgraph() == 0).or(guess);
        let fit = match (&detector, metadata.task.as_deref()) {
            (Some(Detector::Yolo(Yolo { is_transformer: true, .. })), _) => Fit::Stretch,
            (_, Some("classify")) => Fit::Crop,
            (Some(Detector::Yolo(_)), _) | (_, Some(_)) => Fit::Letterbox,
            _ => Fit::Stretch,
        };
        inputs.iter_mut().for_each(|port| port.fit = fit);
        outputs.iter_mut().for_each(|port| port.detector.clone_from(&detector));
        [inputs, outputs]
    }

    /// The type of an input.
    pub fn dtype(&self) -> DType {
        self.info.dtype.unwrap_or(DType::F32)
    }

    /// The sizes of an input, with `None` where the data decides; `None` if even the rank is open.
    pub fn sizes(&self) -> Option<Vec<Option<usize>>> {
        let declared = self.info.shape_signature.as_ref().filter(|declared| !declared.is_empty())?;
        // A size that may change, but has a real default, is best left at that default.
        let size = |(declared, &default): (&Option<usize>, &usize)| declared.or((default > 1).then_some(default));
        Some(declared.iter().zip(&self.info.shape).map(size).collect())
    }
}

/// Pairs the tensors of an entry point with their metadata, which is in the order of the `main` graph's.
fn ports(names: &[String], infos: &[TensorInfo], main: &[TensorInfo], metadata: &[TensorMetadata]) -> Vec<Port> {
    let port = |(name, info): (&String, &TensorInfo)| {
        let described = main.iter().zip(metadata).find(|(own, _)| *own == info);
        let metadata = described.map(|(_, metadata)| metadata.clone()).unwrap_or_default();
        Port { name: name.clone(), info: info.clone(), metadata, fit: Fit::default(), detector: None }
    };
    names.iter().zip(infos).map(port).collect()
}

/// Real values in the type of an input: quantized if it is, and rounded if it holds plain integers.
pub fn encode(
    mut reals: Vec<f32>,
    shape: &[usize],
    dtype: DType,
    quantization: Option<&Quantization>,
) -> Result<Tensor> {
    let quantization = quantization.filter(|_| dtype.is_integer());
    if dtype.is_integer() && quantization.is_none() {
        reals.iter_mut().for_each(|real| *real = real.round());
    }
    let data = match quantization {
        Some(quantization) => Buffer::from_vec(reals).quantize(dtype, shape, quantization)?,
        None => Buffer::from_vec(reals).cast(dtype, CastMode::Saturate)?,
    };
    Tensor::from_buffer(data, shape)
}

/// The data, dequantized if it is quantized.
pub fn real_data(tensor: &Tensor) -> Result<Buffer> {
    Ok(match tensor.quantization().filter(|_| tensor.dtype().is_integer()) {
        Some(quantization) => tensor.buffer()?.dequantize(tensor.shape(), quantization)?,
        None => tensor.buffer()?.clone(),
    })
}

/// The real values; none for strings and complex numbers.
pub fn reals(tensor: &Tensor) -> Result<Vec<f32>> {
    let is_real = tensor.dtype() != DType::String && !tensor.dtype().is_complex();
    Ok(if is_real { real_data(tensor)?.to_vec()? } else { Vec::new() })
}
