//! How a model is loaded, and what any file may ask for.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use clap::Args;
use tensorite::io::ReadOptions;
use tensorite::{Device, Limits, LoadOptions};

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub struct LoadArgs {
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
    #[arg(long, value_parser = super::values::device(), ignore_case = true, help_heading = "Options")]
    device: Option<Device>,
    /// Which model of a .task bundle or a .litertlm file to take; `inspect` lists them
    #[arg(long, value_name = "NAME", help_heading = "Options")]
    pub part: Option<String>,
}

/// What holds where no flag is given. `main` reports a bad variable.
static USUAL: LazyLock<Limits> = LazyLock::new(|| Limits::from_env().unwrap_or_default());

impl LoadArgs {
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
        let options = self.part.iter().fold(options, LoadOptions::part);
        self.checkpoints.iter().fold(options.limits(self.for_files().limits), LoadOptions::checkpoints)
    }
}
