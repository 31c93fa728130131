//! The command line.

mod feed;
mod files;
mod loading;
mod values;

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
pub use feed::FeedArgs;
pub use files::FileArgs;
pub use loading::LoadArgs;
use tensorite::io::Format;
use tensorite::{CastMode, DType, Device, Limits};
use tensorite_media::{Activation, Decoding, KeypointLayout};
use values::{NamedShape, choices, devices, finite, fraction, named_shape, positive};

/// Runs, times, inspects and compares .tflite, .litertlm and TensorFlow.js models, and converts tensor files.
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
    /// Runs two models, or one on two devices, and shows layer by layer where they part
    Compare(CompareArgs),
    /// Converts between tensor files and types, or takes the weights out of a model
    Convert(ConvertArgs),
    /// Prints a script that makes a shell complete commands and flags
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct RunArgs {
    /// A .tflite, .litertlm or .task file, or a TensorFlow.js model.json or its folder
    pub model: PathBuf,
    /// Writes the outputs, in the model's own types, to a tensor file such as OUT.npz, or to one for each input in FOLDER/
    #[arg(long, short, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// Draws the boxes, keypoints, masks or the top class on the picture, or on each one in FOLDER/
    #[arg(long, value_name = "OUT.png")]
    pub draw: Option<PathBuf>,
    /// Keeps every intermediate tensor, and prints and writes them all
    #[arg(long)]
    pub all_tensors: bool,
    /// Fills the inputs that are not given with zeros
    #[arg(long)]
    pub zeros: bool,
    /// Prints one JSON object, or one a line for several files. A folder of inputs always does
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub feed: FeedArgs,
    #[command(flatten)]
    pub meaning: MeaningArgs,
}

/// What the outputs mean.
#[derive(Args)]
#[command(next_help_heading = "Reading outputs")]
pub struct MeaningArgs {
    /// Class names, one a line, in place of those in the model
    #[arg(long, value_name = "FILE")]
    pub labels: Option<PathBuf>,
    /// How many classes or detections to print [default: 5 classes, every detection]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..))]
    pub top: Option<u32>,
    /// The least score of a box, a keypoint or a one-channel mask's pixel [default: 0.5; YOLO 0.25; poses 0.2]
    #[arg(long, value_name = "SCORE", value_parser = finite)]
    pub threshold: Option<f32>,
    /// The overlap past which the worse of two boxes is dropped [default: YOLO 0.7; anchors 0.3]
    #[arg(long, value_name = "SHARE", value_parser = fraction)]
    pub iou: Option<f32>,
    /// Turns scores that are logits into probabilities
    #[arg(long, value_parser = choices::<Activation>(), ignore_case = true)]
    pub activation: Option<Activation>,
    /// What the outputs are, where the file does not say; raw only summarises them
    #[arg(long, value_name = "KIND", value_parser = choices::<Decoding>(), ignore_case = true)]
    pub decode: Option<Decoding>,
    /// Reads keypoints, with a letter for each of a point's values, such as yxs or xyz; s is a score and _ is skipped
    #[arg(long, value_name = "ORDER", conflicts_with = "decode")]
    pub keypoints: Option<KeypointLayout>,
}

#[derive(Args)]
pub struct CompareArgs {
    /// The model that counts as right, such as the float one
    #[arg(value_name = "A")]
    pub reference: PathBuf,
    /// The model to check; for two devices, the same again
    #[arg(value_name = "B")]
    pub model: PathBuf,
    /// What A and B run on
    #[arg(long, value_name = "cpu,gpu", value_parser = devices, conflicts_with = "device")]
    pub devices: Option<[Device; 2]>,
    /// The relative error that counts [default: 0.05 with quantization, 0.01 with 16-bit floats, else 0.0001]
    #[arg(long, value_name = "ERROR", value_parser = positive)]
    pub tolerance: Option<f64>,
    /// Draws each layer's error
    #[arg(long, value_name = "OUT.svg")]
    pub chart: Option<PathBuf>,
    /// Prints one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub feed: FeedArgs,
}

#[derive(Args)]
pub struct BenchArgs {
    /// A .tflite, .litertlm or .task file, or a TensorFlow.js model.json or its folder
    pub model: PathBuf,
    /// How long to measure
    #[arg(long, value_name = "S", default_value = "2", value_parser = Limits::parse_seconds)]
    pub seconds: Duration,
    /// How many runs to measure, in place of a time
    #[arg(long, value_name = "N", conflicts_with = "seconds", value_parser = clap::value_parser!(u32).range(1..=2_000_000))]
    pub runs: Option<u32>,
    /// The shape of an input that no file fills; may be repeated. A model's only input needs no name
    #[arg(long, value_name = "NAME=1,128", value_parser = named_shape)]
    pub shape: Vec<NamedShape>,
    /// Adds the time of each op
    #[arg(long)]
    pub profile: bool,
    /// Prints one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub feed: FeedArgs,
}

#[derive(Args)]
pub struct InspectArgs {
    /// A model or a tensor file
    pub file: PathBuf,
    /// Lists a model's weights instead of its graph
    #[arg(long)]
    pub weights: bool,
    /// Lists each op with its inputs, outputs, attributes and quantization
    #[arg(long, conflicts_with = "weights")]
    pub graph: bool,
    /// Writes that graph for Graphviz; - is standard output
    #[arg(long, value_name = "OUT.dot", conflicts_with = "weights")]
    pub dot: Option<PathBuf>,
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
