//! The command line.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use tensorite::io::{self, Format, ReadOptions, TensorFile};
use tensorite::{CastMode, DType, Device, Limits, LoadOptions};

/// Runs, times and inspects .tflite, .litertlm and TensorFlow.js models, and converts tensor files.
#[derive(Parser)]
#[command(name = "tensorite", version, after_help = "Exit status: 0; 1 for a bad model or input; 2 for bad usage.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Runs a model on pictures, sound or tensor files, and prints what it found
    Run(RunArgs),
    /// Times a model; inputs that are not given get seeded random data
    Bench(BenchArgs),
    /// Talks with a language model
    #[cfg(feature = "chat")]
    Chat(crate::chat::ChatArgs),
    /// Describes a model, or the tensors in a file
    Inspect(InspectArgs),
    /// Converts between tensor files and types, or takes the weights out of a model
    Convert(ConvertArgs),
}

#[derive(Args)]
pub struct ModelArgs {
    /// A .tflite, .litertlm or .task file, or a TensorFlow.js model.json or its folder
    pub model: PathBuf,
    /// Pictures (JPEG, PNG, BMP, GIF, WebP), WAV sound or tensor files; those without a name go in the model's order
    #[arg(value_name = "[NAME=]FILE")]
    pub inputs: Vec<OsString>,
    /// The most threads to use; 0 is one per core
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub threads: usize,
    /// The entry point to run, if not the main graph
    #[arg(long, value_name = "NAME")]
    pub signature: Option<String>,
    #[command(flatten)]
    pub preparation: Preparation,
    #[command(flatten)]
    pub table: TableArgs,
    #[command(flatten)]
    pub limits: LimitArgs,
}

/// What a file may ask for.
#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitArgs {
    /// The most memory for loading a model, and for running it, such as 512M or 2G
    #[arg(long, value_name = "BYTES", default_value_t = USUAL.memory, value_parser = Limits::parse_bytes)]
    pub max_memory: u64,
    /// The most axes of a tensor
    #[arg(long, value_name = "N", default_value_t = USUAL.rank)]
    pub max_rank: usize,
    /// How deep a model's branches, loops and calls may nest, up to 256
    #[arg(long, value_name = "N", default_value_t = USUAL.nesting)]
    pub max_nesting: usize,
    /// How deep JSON lists and objects may nest, up to 512
    #[arg(long, value_name = "N", default_value_t = USUAL.json_depth)]
    pub max_json_depth: usize,
    /// The most that decompressing may add to a file's size
    #[arg(long, value_name = "BYTES", default_value_t = USUAL.decompressed, value_parser = Limits::parse_bytes)]
    pub max_decompressed: u64,
    /// Stops loading a model, or a run of it, that takes longer than this
    #[arg(long, value_name = "SECONDS", value_parser = Limits::parse_seconds)]
    timeout: Option<Duration>,
    /// The folder in which a model that trains may save and restore checkpoints
    #[arg(long, value_name = "FOLDER")]
    checkpoints: Option<PathBuf>,
    /// What a model runs on, in place of TENSORITE_DEVICE [default: cpu]
    #[arg(long, value_name = "cpu|gpu", help_heading = "Options")]
    device: Option<Device>,
}

/// What holds where no flag is given. `main` reports a bad variable.
static USUAL: LazyLock<Limits> = LazyLock::new(|| Limits::from_env().unwrap_or_default());

impl LimitArgs {
    pub fn timeout(&self) -> Option<Duration> {
        self.timeout.or(USUAL.timeout)
    }

    pub fn for_files(&self) -> ReadOptions {
        let mut options = ReadOptions::default();
        let Limits { memory, rank, nesting, json_depth, decompressed, timeout, .. } = &mut options.limits;
        (*memory, *rank, *nesting) = (self.max_memory, self.max_rank, self.max_nesting);
        (*json_depth, *decompressed, *timeout) = (self.max_json_depth, self.max_decompressed, self.timeout());
        options
    }

    pub fn for_models(&self) -> LoadOptions {
        let options = self.device.into_iter().fold(LoadOptions::default(), LoadOptions::device);
        self.checkpoints.iter().fold(options.limits(self.for_files().limits), LoadOptions::checkpoints)
    }
}

/// How files become inputs.
#[derive(Args)]
#[command(next_help_heading = "Preparing inputs")]
pub struct Preparation {
    /// The real values that the model expects for black and white, or for sound at full scale
    #[arg(long, value_name = "LO,HI", value_parser = range, allow_hyphen_values = true)]
    pub range: Option<(f32, f32)>,
    /// The size to give pictures, for a model that leaves it open
    #[arg(long, value_name = "WIDTHxHEIGHT", value_parser = size)]
    pub size: Option<(u32, u32)>,
    /// The sample rate that the model expects, if its metadata does not say [default: 16000]
    #[arg(long, value_name = "HZ", value_parser = clap::value_parser!(u32).range(1000..=768_000))]
    pub sample_rate: Option<u32>,
    /// The time between the starts of windows of sound [default: one window]
    #[arg(long, value_name = "SECONDS", value_parser = Limits::parse_seconds)]
    pub hop: Option<Duration>,
    /// Quantizes a file of floats for a quantized input
    #[arg(long)]
    pub quantize: bool,
}

/// What settles a table that could be read in two ways.
#[derive(Args)]
#[command(next_help_heading = "Reading CSV")]
pub struct TableArgs {
    /// The first row is a header, even if it holds numbers
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// There is no header: the first row with numbers holds values, and any text above it is a title
    #[arg(long)]
    no_header: bool,
    /// What separates the cells; ';' reads one column with decimal commas
    #[arg(long, value_name = "CHAR", value_parser = separator)]
    separator: Option<char>,
}

impl TableArgs {
    pub fn add_to(&self, mut options: ReadOptions) -> ReadOptions {
        (options.header, options.separator) = ((self.header || self.no_header).then_some(self.header), self.separator);
        options
    }

    pub fn check(&self, has_table: bool) -> anyhow::Result<()> {
        let is_idle = !has_table && (self.header || self.no_header || self.separator.is_some());
        anyhow::ensure!(!is_idle, Usage("--header, --no-header and --separator need a CSV file to read".into()));
        Ok(())
    }
}

#[derive(Args)]
pub struct RunArgs {
    /// Writes the outputs, in the model's own types, to a tensor file such as OUT.npz
    #[arg(long, short, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// Class names, one a line, in place of those in the model
    #[arg(long, value_name = "FILE")]
    pub labels: Option<PathBuf>,
    /// How many classes or detections to print [default: 5 classes, every detection]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..))]
    pub top: Option<u32>,
    /// The least score of a detection, or of a pixel in a one-channel mask [default: 0.5]
    #[arg(long, value_name = "SCORE", value_parser = finite)]
    pub threshold: Option<f32>,
    /// Draws the boxes, the mask or the top class on the picture
    #[arg(long, value_name = "OUT.png")]
    pub draw: Option<PathBuf>,
    /// Keeps every intermediate tensor, and prints and writes them all
    #[arg(long)]
    pub all_tensors: bool,
    /// Fills the inputs that are not given with zeros
    #[arg(long)]
    pub zeros: bool,
    /// Prints one JSON object. A folder as an input always gives one a line, for each file in it
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub model: ModelArgs,
}

#[derive(Args)]
pub struct BenchArgs {
    /// How long to measure
    #[arg(long, value_name = "S", default_value = "2", value_parser = Limits::parse_seconds)]
    pub seconds: Duration,
    /// Adds the time of each op
    #[arg(long)]
    pub profile: bool,
    /// Prints one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub model: ModelArgs,
}

/// What a tensor file does not say about itself.
#[derive(Args)]
#[command(next_help_heading = "Reading tensor files")]
pub struct FileArgs {
    /// The input's format, if its name does not say: npy, npz, safetensors, nd4j, tfjs, csv or raw
    #[arg(long, value_name = "FORMAT")]
    pub from: Option<Format>,
    /// The type of raw bytes, of CSV numbers, or of untyped NumPy items
    #[arg(long, value_name = "TYPE")]
    pub input_dtype: Option<DType>,
    /// The shape of raw bytes, or a new shape for a file's one tensor
    #[arg(long, value_name = "2,3", value_parser = shape)]
    pub shape: Option<Shape>,
    #[command(flatten)]
    pub table: TableArgs,
    #[command(flatten)]
    pub limits: LimitArgs,
}

/// An alias, so that clap takes it for one value.
type Shape = Vec<usize>;

impl FileArgs {
    pub fn options(&self) -> ReadOptions {
        let mut options = self.table.add_to(self.limits.for_files());
        (options.format, options.dtype, options.shape) = (self.from, self.input_dtype, self.shape.clone());
        options
    }

    /// Whether `path` is read as a model, whose file says everything about it.
    pub fn is_model(&self, path: &Path) -> bool {
        self.from.is_none() && self.input_dtype.is_none() && io::is_model(path)
    }

    /// Refuses a flag that has nothing to act on in `path`.
    pub fn check(&self, path: &Path) -> anyhow::Result<()> {
        if self.shape.is_some() && self.is_model(path) {
            anyhow::bail!(Usage(format!("--shape is for a file of one tensor, and {} is not one", path.display())));
        }
        self.table.check(self.from.or(Format::of_path(path)) == Some(Format::Csv))
    }

    /// Refuses `--input-dtype` for a file that has types of its own, and others.
    pub fn check_types(&self, file: &TensorFile) -> anyhow::Result<()> {
        match self.input_dtype {
            Some(dtype) if file.tensors.iter().all(|tensor| tensor.dtype() != dtype) => anyhow::bail!(Usage(format!(
                "--input-dtype is for data without a type, and this file has its own; `convert --dtype {dtype}` converts it"
            ))),
            _ => Ok(()),
        }
    }
}

#[derive(Args)]
pub struct InspectArgs {
    /// A model or a tensor file
    pub file: PathBuf,
    /// Lists a model's weights instead of its graph
    #[arg(long)]
    pub weights: bool,
    /// Describes this entry point, and not the main graph
    #[arg(long, value_name = "NAME", conflicts_with = "weights")]
    pub signature: Option<String>,
    /// Prints one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub reading: FileArgs,
}

#[derive(Args)]
pub struct ConvertArgs {
    /// A tensor file or a model
    pub input: PathBuf,
    /// A .npy, .npz, .safetensors, .bin (ND4J), .json (TF.js weights), .csv or .raw file
    pub output: PathBuf,
    /// The new type, by NumPy's name. In a file of several tensors, a float type leaves all but floats alone
    #[arg(long, value_name = "TYPE")]
    pub dtype: Option<DType>,
    /// What to do with a value that the new type cannot hold: checked (fail), saturate or wrap
    #[arg(long, default_value_t = CastMode::Checked, requires = "dtype")]
    pub mode: CastMode,
    /// Takes only this tensor, and converts it whatever its type; may be repeated
    #[arg(long, value_name = "NAME")]
    pub tensor: Vec<String>,
    /// Turns a model's quantized weights into the floats that they stand for
    #[arg(long)]
    pub dequantize: bool,
    /// The output's format, if its name does not say
    #[arg(long, value_name = "FORMAT")]
    pub to: Option<Format>,
    #[command(flatten)]
    pub reading: FileArgs,
}

/// A mistake in the command line that parsing alone cannot see.
#[derive(Debug)]
pub struct Usage(pub String);

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

fn finite(text: &str) -> Result<f32, &'static str> {
    text.trim().parse().ok().filter(|number: &f32| number.is_finite()).ok_or("expected a number")
}

fn separator(text: &str) -> Result<char, &'static str> {
    let given = if matches!(text, "tab" | "\\t") { Ok('\t') } else { text.parse() };
    given.map_err(|_| "expected one character, or tab")
}

fn range(text: &str) -> Result<(f32, f32), &'static str> {
    let ends = text.split_once(',').and_then(|(low, high)| Some((finite(low).ok()?, finite(high).ok()?)));
    ends.filter(|(low, high)| low != high).ok_or("expected two different numbers, such as -1,1")
}

fn size(text: &str) -> Result<(u32, u32), &'static str> {
    match shape(text).as_deref() {
        Ok(&[width @ 1..=16384, height @ 1..=16384]) => Ok((width as u32, height as u32)),
        _ => Err("expected a width and a height up to 16384, such as 320x240"),
    }
}

fn shape(text: &str) -> Result<Shape, &'static str> {
    let sizes = text.trim_matches(['[', ']', '(', ')', ' ']).split_terminator([',', 'x', 'X']);
    sizes.map(|size| size.trim().parse().map_err(|_| "expected sizes such as 2,3")).collect()
}
