//! From the files on the command line to a model's inputs.

use anyhow::{Context, Result, bail, ensure};
use tensorite::io::{Format, decode_text};
use tensorite::{Buffer, CastMode, DType, Tensor};
#[cfg(feature = "media")]
use tensorite_media::files::{Picture, Recording, Sound, SoundOptions};
use tensorite_media::{Frame, Port};

use crate::args::FeedArgs;
use crate::runner::Runner;
use crate::source::{Kind, Source};
use crate::terminal::note;

/// One input, ready for the model.
#[cfg_attr(not(feature = "media"), allow(dead_code))]
pub enum Input {
    Tensor(Tensor),
    #[cfg(feature = "media")]
    Picture(Picture),
    #[cfg(feature = "media")]
    Sound(Sound),
}

impl Input {
    /// How many runs it takes.
    pub fn windows(&self) -> usize {
        match self {
            #[cfg(feature = "media")]
            Input::Sound(sound) => sound.windows(),
            _ => 1,
        }
    }

    /// The tensor for one of those runs and, for sound, the seconds that it spans.
    #[cfg_attr(not(feature = "media"), allow(unused_variables))]
    pub fn window(&self, index: usize) -> Result<(Tensor, Option<[f64; 2]>)> {
        match self {
            Input::Tensor(tensor) => Ok((tensor.clone(), None)),
            #[cfg(feature = "media")]
            Input::Picture(picture) => Ok((picture.prepared.tensor.clone(), None)),
            #[cfg(feature = "media")]
            Input::Sound(sound) => Ok((sound.window(index)?, Some(sound.span(index)))),
        }
    }

    /// For a picture, where it lies in the input.
    pub fn frame(&self) -> Option<Frame> {
        match self {
            #[cfg(feature = "media")]
            Input::Picture(picture) => Some(picture.prepared.frame),
            _ => None,
        }
    }
}

/// Reads a file and prepares it for an input.
pub fn load(port: &Port, source: &Source, args: &FeedArgs) -> Result<Input> {
    let (dtype, locate) = (port.dtype(), || source.to_string());
    let format = match source.kind(port) {
        Kind::Tensors(format) => format,
        Kind::Text => return source.bytes().and_then(|bytes| as_string(port, bytes)).with_context(locate),
        kind => return source.bytes().and_then(|bytes| decode(port, kind, bytes, args)).with_context(locate),
    };
    let mut options = args.table.add_to(args.loading.for_files());
    options.dtype = matches!(format, Format::Raw | Format::Npy).then_some(dtype);
    let tensor = source.with_tensors(format, options, |file| {
        let count = file.tensors.len();
        ensure!(source.member.is_some() || count == 1, "{source} holds {count} tensors, not one");
        Ok(file.tensors.get(source.member.unwrap_or(0)).with_context(locate)?.load()?)
    });
    let takes = || format!("input {:?} takes {dtype} {:?}", port.name, port.info.shape);
    let mut tensor = if format == Format::Csv { tensor.with_context(takes)? } else { tensor? };
    if matches!(format, Format::Raw | Format::Csv) {
        tensor = shape_for(port, tensor).with_context(locate)?;
    }
    Ok(Input::Tensor(convert(port, tensor, args.preparation.quantize).with_context(locate)?))
}

#[cfg(feature = "media")]
fn decode(port: &Port, kind: Kind, bytes: Vec<u8>, args: &FeedArgs) -> Result<Input> {
    let (flags, tell) =
        (&args.preparation, |explanation: &str| note(format_args!("input {:?}: {explanation}", port.name)));
    if kind == Kind::Sound {
        let options = SoundOptions { range: flags.range, rate: flags.sample_rate, hop: flags.hop };
        let sound = Sound::new(Recording::decode(bytes)?, port, options)?;
        tell(&sound.explanation);
        return Ok(Input::Sound(sound));
    }
    let options = tensorite_media::picture::Options { range: flags.range, size: flags.size, fit: flags.fit };
    let picture = Picture::decode(&bytes, port, options)?;
    tell(&picture.prepared.explanation);
    Ok(Input::Picture(picture))
}

#[cfg(not(feature = "media"))]
fn decode(_: &Port, _: Kind, _: Vec<u8>, _: &FeedArgs) -> Result<Input> {
    bail!("it is not a tensor file, and this build has no `media` feature to read it with")
}

/// A whole file as one string: text as UTF-8 with plain line ends, and anything else as it is.
fn as_string(port: &Port, bytes: Vec<u8>) -> Result<Input> {
    tensorite::io::afford(bytes.len(), 4)?;
    let is_text = str::from_utf8(&bytes).is_ok() || matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    let string = if is_text { decode_text(&bytes)?.replace("\r\n", "\n").into_bytes() } else { bytes };
    note(format_args!("input {:?}: each file is one string", port.name));
    Ok(Input::Tensor(Tensor::from_buffer(Buffer::from_strings([string])?, &vec![1; port.info.shape.len()])?))
}

/// Gives the input's shape, or a batch of it, to data from a format that has no shapes to speak of.
fn shape_for(port: &Port, tensor: Tensor) -> Result<Tensor> {
    let mut shape = port.info.shape.clone();
    let count: usize = shape.iter().product();
    match shape.first_mut() {
        _ if count == tensor.len() => {}
        Some(batch @ 1) if tensor.len().is_multiple_of(count) && count > 0 => *batch = tensor.len() / count,
        _ => return Ok(tensor),
    }
    // Rows of the wrong length are a table on its side, and must not be refolded.
    let rows_fit =
        tensor.rank() < 2 || (0..shape.len()).any(|axis| shape[axis..].iter().product::<usize>() == tensor.shape()[1]);
    ensure!(
        rows_fit,
        "rows of {} values do not fit input {:?} of shape {:?}",
        tensor.shape()[1],
        port.name,
        port.info.shape
    );
    Ok(Tensor::from_buffer(tensor.into_buffer()?, &shape)?)
}

/// Converts the types that NumPy, CSV files and tokens have by default. Any other difference is likely a mistake.
fn convert(port: &Port, tensor: Tensor, quantize: bool) -> Result<Tensor> {
    let (name, wanted, given, data) = (&port.name, port.dtype(), tensor.dtype(), tensor.buffer()?);
    if quantize && (given == wanted || port.info.quantization.is_none()) {
        note(format_args!("--quantize has no effect on input {name:?}, which takes {wanted} and is given {given}"));
    }
    let converted = match &port.info.quantization {
        _ if given == wanted => return Ok(tensor),
        Some(quantization) if wanted.is_integer() && (given.is_float() || quantize) => {
            ensure!(
                quantize,
                "input {name:?} takes quantized {wanted} (scale {}, zero point {}), but this is {given}; \
                 add --quantize if these are the real values",
                quantization.scales()[0],
                quantization.zero_points()[0]
            );
            let gap = data.to_vec::<f32>()?.iter().position(|real| real.is_nan());
            ensure!(gap.is_none(), "element {} is missing or NaN, which cannot be quantized", gap.unwrap_or(0));
            data.quantize(wanted, tensor.shape(), quantization)?
        }
        _ if given == DType::I64 || (matches!(given, DType::F64 | DType::I32) && wanted.is_float()) => {
            note(format_args!("input {name:?}: converted {given} to {wanted}"));
            data.cast(wanted, CastMode::Checked)?
        }
        _ => bail!(
            "input {name:?} takes {wanted}, but this is {given}; `tensorite convert --dtype {wanted}` converts it"
        ),
    };
    Ok(Tensor::from_buffer(converted, tensor.shape())?)
}

/// Sets an input to one window of a file, and returns the seconds that it spans if the file is sound.
pub fn feed(
    runner: &mut Runner,
    position: usize,
    source: &Source,
    input: &Input,
    window: usize,
) -> Result<Option<[f64; 2]>> {
    let (tensor, span) = input.window(window)?;
    runner.interpreter.set_input(position, &tensor).with_context(|| source.to_string())?;
    Ok(span)
}
