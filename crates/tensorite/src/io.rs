//! Tensor files: .npy, .npz, safetensors, ND4J's .bin, TensorFlow.js weights, CSV, raw bytes, and the weights of any
//! model. The extension picks the format.
//!
//! [`Tensor::load`] and [`Tensor::save`] handle one tensor, and [`load`] and [`save`] several by name.
//! A [`TensorFile`] reads data only when it is asked for, so it can convert a file larger than memory.
//!
//! ```
//! use tensorite::{Tensor, io};
//!
//! # let folder = tempfile::tempdir()?;
//! let path = folder.path().join("weights.safetensors");
//! let bias = Tensor::new([0.5f32, -1.0])?;
//! io::save(&path, [("bias", &bias)])?;
//! assert_eq!(io::load(&path)?, [("bias".to_owned(), bias)]);
//! # Ok::<(), tensorite::Error>(())
//! ```

use std::path::Path;

#[doc(hidden)]
pub use tensorite_buffer::{Budget, afford};
#[cfg(feature = "pictures")]
#[doc(hidden)]
pub use tensorite_formats::picture;
use tensorite_formats::{Contents, Entry};
pub use tensorite_formats::{Format, ReadOptions};
#[doc(hidden)]
pub use tensorite_formats::{decode_text, protect_models, write_atomically};
use tensorite_tfjs::convert as file_error;

use crate::{Buffer, CastMode, DType, Error, LoadOptions, Model, Quantization, Result, Tensor};

/// Every tensor of a file, or every weight of a model, with its name.
///
/// ```
/// let weights = tensorite::io::load("tests/models/dense.tflite")?;
/// assert!(weights.iter().any(|(_, tensor)| tensor.shape() == [3, 2]));
/// # Ok::<(), tensorite::Error>(())
/// ```
pub fn load(path: impl AsRef<Path>) -> Result<Vec<(String, Tensor)>> {
    TensorFile::open(path)?.tensors.iter().map(|stored| Ok((stored.name().into(), stored.load()?))).collect()
}

/// Writes named tensors, as [`TensorFile::save`] does.
///
/// ```
/// # use tensorite::*;
/// # let folder = tempfile::tempdir()?;
/// io::save(folder.path().join("pair.npz"), [("x", &Tensor::new([1, 2])?), ("y", &Tensor::new([true])?)])?;
/// # Ok::<(), Error>(())
/// ```
pub fn save<'a>(
    path: impl AsRef<Path>,
    tensors: impl IntoIterator<Item = (impl AsRef<str>, &'a Tensor)>,
) -> Result<()> {
    let tensors = tensors.into_iter().map(|(name, tensor)| StoredTensor::new(name.as_ref(), tensor));
    TensorFile { tensors: tensors.collect::<Result<_>>()?, metadata: Vec::new() }.save(path)
}

/// Whether a path is to be read as a model: anything but a tensor file or a bare manifest of weights.
#[doc(hidden)]
pub fn is_model(path: &Path) -> bool {
    match Format::of_path(path) {
        None => true,
        Some(Format::Tfjs | Format::Nd4j) => path.is_dir() || tensorite_formats::holds_model(path),
        Some(_) => false,
    }
}

impl Tensor {
    /// Reads a file of one tensor, in the format that its extension names. See [`io`](crate::io).
    ///
    /// ```
    /// # use tensorite::*;
    /// # let folder = tempfile::tempdir()?;
    /// let path = folder.path().join("table.csv");
    /// std::fs::write(&path, "x;y\n1,5;2\n3;4\n")?;
    /// assert_eq!(Tensor::load(&path)?, Tensor::new([[1.5, 2.0], [3.0, 4.0]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn load(path: impl AsRef<Path>) -> Result<Tensor> {
        let path = path.as_ref();
        match &TensorFile::open(path)?.tensors[..] {
            [only] => only.load(),
            all => Err(Error::invalid(format_args!("{} has {} tensors; use io::load", path.display(), all.len()))),
        }
    }

    /// Writes this tensor, as [`TensorFile::save`] does.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let folder = tempfile::tempdir()?;
    /// Tensor::new([1, 2])?.save(folder.path().join("pair.npy"))?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        save(path, [("", self)])
    }
}

/// The contents of a tensor file, to read, change and write in any format.
///
/// Converting streams a few megabytes at a time from .npy, safetensors, ND4J and raw files:
///
/// ```
/// # use tensorite::*;
/// # let folder = tempfile::tempdir()?;
/// # let (large, small) = (folder.path().join("a.safetensors"), folder.path().join("b.safetensors"));
/// # io::save(&large, [("w", &Tensor::new([1f32, 2.0])?)])?;
/// let mut file = io::TensorFile::open(&large)?;
/// for tensor in file.tensors.iter_mut().filter(|tensor| tensor.dtype().is_float()) {
///     *tensor = tensor.clone().cast(DType::BF16, CastMode::Checked);
/// }
/// file.save(&small)?;
/// assert_eq!(io::TensorFile::open(&small)?.get("w")?.dtype(), DType::BF16);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TensorFile {
    /// The tensors, in the file's order.
    pub tensors: Vec<StoredTensor>,
    /// Notes about the file as a whole. Only safetensors stores them.
    pub metadata: Vec<(String, String)>,
}

impl TensorFile {
    /// Opens a tensor file or, given a model, its weights.
    pub fn open(path: impl AsRef<Path>) -> Result<TensorFile> {
        let mut options = ReadOptions::default();
        options.limits = crate::Limits::from_env()?;
        TensorFile::open_with(path, &options)
    }

    /// [`TensorFile::open`], with what the file does not say about itself.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let folder = tempfile::tempdir()?;
    /// let path = folder.path().join("pixels.raw");
    /// std::fs::write(&path, [1, 2, 3, 4])?;
    /// let mut options = io::ReadOptions::default();
    /// (options.dtype, options.shape) = (Some(DType::U8), Some(vec![2, 2]));
    /// assert_eq!(io::TensorFile::open_with(&path, &options)?.tensors[0].load()?, Tensor::new([[1u8, 2], [3, 4]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn open_with(path: impl AsRef<Path>, options: &ReadOptions) -> Result<TensorFile> {
        let path = path.as_ref();
        // A manifest lists its weights itself, even those of a model that cannot be imported.
        let is_manifest = Format::of_path(path) == Some(Format::Tfjs) && !path.is_dir();
        if options.format.is_none() && options.dtype.is_none() && !is_manifest && is_model(path) {
            let weights = Model::load_with(path, &LoadOptions::default().limits(options.limits))?.weights();
            let tensors = weights.iter().map(|(name, tensor)| StoredTensor::new(name, tensor));
            return Ok(TensorFile { tensors: tensors.collect::<Result<_>>()?, metadata: Vec::new() });
        }
        let Contents { entries, metadata } = tensorite_formats::read(path, options).map_err(file_error)?;
        let tensors = entries.into_iter().map(|entry| StoredTensor { entry, quantization: None });
        Ok(TensorFile { tensors: tensors.collect(), metadata })
    }

    /// The tensor with this name.
    pub fn get(&self, name: &str) -> Result<&StoredTensor> {
        const LISTED: usize = 10;
        self.tensors.iter().find(|tensor| tensor.name() == name).ok_or_else(|| {
            let names: Vec<_> = self.tensors.iter().take(LISTED).map(StoredTensor::name).collect();
            let more = if self.tensors.len() > LISTED { " and more" } else { "" };
            Error::invalid(format_args!("there is no tensor {name:?}; the file has {names:?}{more}"))
        })
    }

    /// Writes the format that the extension names, replacing `path` only once all of it is on disk, and never if it
    /// is a model.
    ///
    /// No format stores quantization. Tensors without a name are called `arr_0` and so on, and a repeated name
    /// gets the tensor's position added.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write(path.as_ref(), None, &|_| {})
    }

    /// [`TensorFile::save`] in a given format, telling `progress` how many elements each step wrote.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let folder = tempfile::tempdir()?;
    /// let (mut file, written) = (io::TensorFile::default(), std::cell::Cell::new(0));
    /// file.tensors.push(io::StoredTensor::new("x", &Tensor::new([1, 2, 3])?)?);
    /// file.save_with(folder.path().join("x.dat"), io::Format::Nd4j, |count| written.set(written.get() + count))?;
    /// assert_eq!(written.get(), 3);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn save_with(&self, path: impl AsRef<Path>, format: Format, progress: impl Fn(usize)) -> Result<()> {
        self.write(path.as_ref(), Some(format), &progress)
    }

    fn write(&self, path: &Path, format: Option<Format>, progress: &dyn Fn(usize)) -> Result<()> {
        let entries = self.tensors.iter().map(|tensor| tensor.entry.clone()).collect();
        let contents = Contents { entries, metadata: self.metadata.clone() };
        tensorite_formats::write(path, format, &contents, progress).map_err(file_error)
    }
}

/// A named tensor of a [`TensorFile`], whose data may still be on disk. It is cheap to clone.
///
/// ```
/// # use tensorite::*;
/// let stored = io::StoredTensor::new("x", &Tensor::new([1.5, 300.0])?)?.cast(DType::U8, CastMode::Saturate);
/// assert_eq!((stored.name(), stored.dtype(), stored.shape(), stored.len()), ("x", DType::U8, &[2][..], 2));
/// assert_eq!(stored.load()?, Tensor::new([1u8, 255])?);
/// assert_eq!(stored.pieces().count(), 1);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct StoredTensor {
    entry: Entry,
    quantization: Option<Quantization>,
}

impl StoredTensor {
    /// Shares a tensor's data under a name.
    pub fn new(name: &str, tensor: &Tensor) -> Result<StoredTensor> {
        let entry = Entry::new(name, tensor.shape().to_vec(), tensor.buffer()?.clone()).map_err(file_error)?;
        Ok(StoredTensor { entry, quantization: tensor.quantization().cloned() })
    }

    /// Its name; empty in formats that have none.
    pub fn name(&self) -> &str {
        &self.entry.name
    }

    /// The type that its elements are read as.
    pub fn dtype(&self) -> DType {
        self.entry.dtype()
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        self.entry.shape()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.entry.count()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How its integers stand for reals, if it is a model's quantized weight.
    pub fn quantization(&self) -> Option<&Quantization> {
        self.quantization.as_ref()
    }

    /// The same tensor, with its elements cast as they are read. That is also when a cast can fail.
    #[must_use]
    pub fn cast(self, dtype: DType, mode: CastMode) -> StoredTensor {
        let quantization = self.quantization.filter(|_| dtype.is_integer());
        StoredTensor { entry: self.entry.cast(dtype, mode), quantization }
    }

    /// Reads it whole, into memory of its own. This fails if the file has been written to since it was opened.
    pub fn load(&self) -> Result<Tensor> {
        let array = tensorite_graph::Array::new(self.entry.load().map_err(file_error)?, self.shape())?;
        Ok(Tensor::from_parts(array.into(), self.quantization.clone()))
    }

    /// Reads its elements in row-major order, a few megabytes at a time.
    pub fn pieces(&self) -> impl Iterator<Item = Result<Buffer>> {
        self.entry.pieces().map(|piece| piece.map_err(file_error))
    }
}
