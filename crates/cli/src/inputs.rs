//! From the files on the command line to a model's inputs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tensorite::io::{Format, TensorFile, decode_text};
use tensorite::{Buffer, CastMode, DType, Tensor};

use crate::args::{ModelArgs, Preparation};
use crate::runner::{Port, Runner};
use crate::terminal::note;

/// Where one input comes from.
#[derive(Clone)]
pub struct Source {
    pub path: PathBuf,
    /// The tensor's position, in a file of several.
    member: Option<usize>,
}

impl Source {
    pub fn file(path: impl Into<PathBuf>) -> Source {
        Source { path: path.into(), member: None }
    }
}

/// One input, ready for the model.
#[cfg_attr(not(feature = "media"), allow(dead_code))]
pub enum Input {
    Tensor(Tensor),
    #[cfg(feature = "media")]
    Picture(crate::media::Picture),
    #[cfg(feature = "media")]
    Sound(crate::media::Sound),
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
            Input::Picture(picture) => Ok((picture.tensor.clone(), None)),
            #[cfg(feature = "media")]
            Input::Sound(sound) => Ok((sound.window(index)?, Some(sound.span(index)))),
        }
    }

    /// For a picture, its own width and height and those that the model sees.
    pub fn picture_sizes(&self) -> Option<[(u32, u32); 2]> {
        match self {
            #[cfg(feature = "media")]
            Input::Picture(picture) => Some([picture.original.dimensions(), picture.resized]),
            _ => None,
        }
    }
}

fn position_of(ports: &[Port], name: &str) -> Option<usize> {
    let by_tensor = || ports.iter().position(|port| port.info.name == name);
    ports.iter().position(|port| port.name == name).or_else(by_tensor)
}

fn names(ports: &[Port]) -> Vec<&str> {
    ports.iter().map(|port| port.name.as_str()).collect()
}

/// The source of each input. Named files are placed first, and the others fill the rest in order.
pub fn assign(ports: &[Port], args: &ModelArgs) -> Result<Vec<Option<Source>>> {
    let mut given = Vec::new();
    for argument in &args.inputs {
        let path = Path::new(argument);
        if let Some((name, file)) = path.to_str().filter(|_| !path.exists()).and_then(|text| text.split_once('=')) {
            let position = position_of(ports, name);
            ensure!(position.is_some(), "there is no input {name:?}; the model has {:?}", names(ports));
            given.push((position, Source::file(file)));
        } else if matches!(Format::of_path(path), Some(Format::Npz | Format::Safetensors)) {
            for (member, tensor) in TensorFile::open_with(path, &args.limits.for_files())?.tensors.iter().enumerate() {
                given.push((position_of(ports, tensor.name()), Source { path: path.into(), member: Some(member) }));
            }
        } else {
            given.push((None, Source::file(path)));
        }
    }
    ensure!(given.len() <= ports.len(), "{} inputs were given, but the model takes {:?}", given.len(), names(ports));
    given.sort_by_key(|(position, _)| position.is_none());
    let (mut sources, mut free) = (vec![None; ports.len()], 0..ports.len());
    for (position, source) in given {
        let position = position.or_else(|| free.find(|&next| sources[next].is_none())).context("too many inputs")?;
        ensure!(sources[position].replace(source).is_none(), "input {:?} is given twice", ports[position].name);
    }
    Ok(sources)
}

/// Reads a file as what its extension says. Anything but a tensor file, text or WAV is tried as a picture.
pub fn load(port: &Port, source: &Source, args: &ModelArgs) -> Result<Input> {
    let (path, dtype, preparation) = (&source.path, port.info.dtype.unwrap_or(DType::F32), &args.preparation);
    let locate = || path.display().to_string();
    // A .txt file holds a table for an input of numbers, but text for one of strings.
    let is_tensor = |format: &Format| dtype != DType::String || matches!(format, Format::Npy | Format::Npz);
    let Some(format) = Format::of_path(path).filter(is_tensor) else {
        ensure!(path.metadata().with_context(locate)?.is_file(), "{} is not a regular file", path.display());
        if dtype == DType::String {
            return read_text(port, path).map(Input::Tensor).with_context(locate);
        }
        #[cfg(feature = "media")]
        return crate::media::load(path, port, dtype, preparation).with_context(locate);
        #[cfg(not(feature = "media"))]
        bail!("{} is not a tensor file, and this build has no `media` feature to read it with", path.display());
    };
    let mut options = args.limits.for_files();
    options.dtype = matches!(format, Format::Raw | Format::Npy).then_some(dtype);
    let takes = || format!("input {:?} takes {dtype} {:?}", port.name, port.info.shape);
    let stored = TensorFile::open_with(path, &options);
    let stored = if format == Format::Csv { stored.with_context(takes)? } else { stored? }.tensors;
    ensure!(source.member.is_some() || stored.len() == 1, "{} holds {} tensors, not one", path.display(), stored.len());
    let mut tensor = stored.get(source.member.unwrap_or(0)).with_context(locate)?.load()?;
    if matches!(format, Format::Raw | Format::Csv) {
        tensor = shape_for(port, tensor).with_context(locate)?;
    }
    Ok(Input::Tensor(convert(port, dtype, tensor, preparation).with_context(locate)?))
}

/// A whole file as one string: text as UTF-8 with plain line ends, and anything else as it is.
fn read_text(port: &Port, path: &Path) -> Result<Tensor> {
    tensorite::io::afford(usize::try_from(path.metadata()?.len())?, 4)?;
    let bytes = std::fs::read(path)?;
    let is_text = str::from_utf8(&bytes).is_ok() || matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    let string = if is_text { decode_text(&bytes)?.replace("\r\n", "\n").into_bytes() } else { bytes };
    note(format_args!("input {:?}: each file is one string", port.name));
    Ok(Tensor::from_buffer(Buffer::from_strings([string])?, &vec![1; port.info.shape.len()])?)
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

/// Narrows the types that NumPy and CSV files have by default. Any other difference is likely a mistake.
fn convert(port: &Port, wanted: DType, tensor: Tensor, preparation: &Preparation) -> Result<Tensor> {
    let (name, given, data) = (&port.name, tensor.dtype(), tensor.buffer()?);
    let converted = match &port.info.quantization {
        _ if given == wanted => return Ok(tensor),
        Some(quantization) if wanted.is_integer() && (given.is_float() || preparation.quantize) => {
            ensure!(
                preparation.quantize,
                "input {name:?} takes quantized {wanted} (scale {}, zero point {}), but this is {given}; \
                 add --quantize if these are the real values",
                quantization.scales()[0],
                quantization.zero_points()[0]
            );
            data.quantize(wanted, tensor.shape(), quantization)?
        }
        _ if given == DType::I64 || (given == DType::F64 && wanted.is_float()) => {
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
    runner.interpreter.set_input(position, &tensor).with_context(|| source.path.display().to_string())?;
    Ok(span)
}
