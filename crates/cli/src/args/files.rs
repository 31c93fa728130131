//! How tensor files are read.

use std::path::Path;

use clap::Args;
use tensorite::io::{self, Format, ReadOptions, StoredTensor, TensorFile};
use tensorite::{DType, Model};

use super::values::{Shape, separator, shape};
use super::{LoadArgs, Usage};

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
    pub loading: LoadArgs,
}

impl FileArgs {
    pub fn options(&self) -> ReadOptions {
        let mut options = self.table.add_to(self.loading.for_files());
        (options.format, options.dtype, options.shape) = (self.from, self.input_dtype, self.shape.clone());
        options
    }

    /// Whether `path` is read as a model, whose file says everything about it.
    pub fn is_model(&self, path: &Path) -> bool {
        self.from.is_none() && self.input_dtype.is_none() && io::is_model(path)
    }

    /// The tensors of a file, or the weights of a model.
    pub fn open(&self, path: &Path, options: &ReadOptions) -> anyhow::Result<TensorFile> {
        if self.loading.part.is_none() {
            return Ok(TensorFile::open_with(path, options)?);
        }
        anyhow::ensure!(self.is_model(path), Usage("--part needs a bundle of models".into()));
        let (weights, mut file) =
            (Model::load_with(path, &self.loading.for_models())?.weights(), TensorFile::default());
        file.tensors =
            weights.iter().map(|(name, tensor)| StoredTensor::new(name, tensor)).collect::<Result<_, _>>()?;
        Ok(file)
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
