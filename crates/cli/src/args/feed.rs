//! What a model is given, and how.

use std::ffi::OsString;
use std::time::Duration;

use clap::Args;
use tensorite::Limits;
use tensorite_media::Fit;

use super::LoadArgs;
use super::files::TableArgs;
use super::values::{choices, range, size};

#[derive(Args)]
pub struct FeedArgs {
    /// Pictures, sound or tensor files, or - for standard input. Those without a name go in the model's order, and
    /// several for one input are run in turn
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
    pub loading: LoadArgs,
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
    pub size: Option<[u32; 2]>,
    /// How pictures get the model's proportions [default: letterbox for YOLO, crop for its classifiers, else stretch]
    #[arg(long, value_parser = choices::<Fit>(), ignore_case = true)]
    pub fit: Option<Fit>,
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
