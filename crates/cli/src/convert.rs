//! `tensorite convert`.

use anyhow::{Result, bail};
use tensorite::DType;
use tensorite::io::{Format, StoredTensor};

use crate::args::{ConvertArgs, Usage};
use crate::outputs::protect;
use crate::terminal::{note, progress};
use crate::watchdog::guard;

pub fn convert(args: &ConvertArgs) -> Result<()> {
    let Some(format) = args.to.or(Format::of_path(&args.output)) else {
        let endings = ".npy, .npz, .safetensors, .bin, .json, .csv or .raw";
        bail!(Usage(format!("cannot tell the format of {}; end it in {endings}, or add --to", args.output.display())));
    };
    protect(&args.output, Some(format), &args.input)?;
    args.reading.check(&args.input)?;
    let (mut options, from) = (args.reading.options(), args.reading.from.or(Format::of_path(&args.input)));
    if from == Some(Format::Raw) {
        options.dtype = options.dtype.or(args.dtype);
    }
    let mut file = guard(options.limits.timeout, || args.reading.open(&args.input, &options))?;
    args.reading.check_types(&file)?;
    if args.dequantize && !args.reading.is_model(&args.input) {
        let input = args.input.display();
        bail!(Usage(format!("{input} has no scales to --dequantize by; give the model that its tensors came from")));
    }
    if !args.tensor.is_empty() {
        file.tensors = args.tensor.iter().map(|name| file.get(name).cloned()).collect::<Result<_, _>>()?;
    }
    if !format.holds_many() && file.tensors.len() != 1 {
        let (input, count) = (args.input.display(), file.tensors.len());
        bail!(
            "{input} has {count} tensors and {format} holds one; pick one with --tensor, or write .npz or .safetensors"
        );
    }

    // Among weights, integers are indices, counts or levels, which a change of precision must not touch.
    let is_collection = args.tensor.is_empty() && file.tensors.iter().any(|tensor| !tensor.name().is_empty());
    let is_spared =
        |own: DType, new: DType| is_collection && (own == DType::String || (new.is_float() && !own.is_float()));
    let (mut spared, mut quantized) = (0, 0);
    for tensor in &mut file.tensors {
        if let Some(quantization) = tensor.quantization().filter(|_| tensor.dtype().is_integer()) {
            quantized += 1;
            if args.dequantize {
                let reals = tensor.load()?.buffer()?.dequantize(tensor.shape(), quantization)?;
                *tensor = StoredTensor::new(tensor.name(), &tensorite::Tensor::from_buffer(reals, tensor.shape())?)?;
            }
        }
        match args.dtype {
            Some(dtype) if is_spared(tensor.dtype(), dtype) => spared += 1,
            Some(dtype) => *tensor = tensor.clone().cast(dtype, args.mode),
            None => {}
        }
    }
    let bar = progress(file.tensors.iter().map(|tensor| tensor.len() as u64).sum());
    file.save_with(&args.output, format, |elements| bar.inc(elements as u64))?;
    drop(bar);
    if spared > 0 {
        note(format_args!(
            "tensors that are not floats kept their types ({spared} of them); --tensor NAME converts one"
        ));
    }
    if args.dequantize && quantized == 0 {
        note("--dequantize has no effect: these weights are read as the values that they stand for");
    } else if !args.dequantize && quantized > 0 {
        note(format_args!(
            "quantized tensors were written without their scales ({quantized} of them); see --dequantize"
        ));
    }
    Ok(())
}
