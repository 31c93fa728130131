//! One tensor of a file, read only when it is needed and then a piece at a time.

use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use tensorite_buffer::{Buffer, ByteOrder, CastMode, DType};

use crate::error::bail;
use crate::input::{Input, read_buffer};
use crate::layout::{byte_count, element_count};
use crate::{Error, Result};

/// Elements in one piece of a streamed tensor.
const CHUNK: usize = 1 << 20;

#[derive(Clone)]
enum Source {
    Memory(Buffer),
    File { input: Arc<Input>, offset: u64, dtype: DType, order: ByteOrder },
}

/// A named tensor in C order, either in memory or still in its file.
#[derive(Clone)]
pub struct Entry {
    /// Its name; empty in formats that have none.
    pub name: String,
    shape: Vec<usize>,
    source: Source,
    /// Applied in order as the elements are read.
    casts: Vec<(DType, CastMode)>,
}

impl Entry {
    /// A tensor in memory, whose buffer must fill the shape.
    pub fn new(name: impl Into<String>, shape: Vec<usize>, data: Buffer) -> Result<Entry> {
        if element_count(&shape)? != data.len() {
            bail!("{} elements do not fill shape {shape:?}", data.len());
        }
        Ok(Entry { name: name.into(), shape, source: Source::Memory(data), casts: Vec::new() })
    }

    /// A numeric tensor at `offset`, which must lie within the file.
    pub(crate) fn in_file(
        input: &Arc<Input>,
        offset: u64,
        dtype: DType,
        shape: Vec<usize>,
        order: ByteOrder,
    ) -> Result<Entry> {
        let (needed, left) = (byte_count(dtype, &shape)?, input.len.saturating_sub(offset));
        if needed as u64 > left {
            bail!("{dtype} {shape:?} takes {needed} bytes, but the file has {left} left; was it fully downloaded?");
        }
        let source = Source::File { input: Arc::clone(input), offset, dtype, order };
        Ok(Entry { name: String::new(), shape, source, casts: Vec::new() })
    }

    /// The size of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of elements.
    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    /// The type that the elements are read as.
    pub fn dtype(&self) -> DType {
        match (self.casts.last(), &self.source) {
            (Some((dtype, _)), _) | (None, Source::File { dtype, .. }) => *dtype,
            (None, Source::Memory(data)) => data.dtype(),
        }
    }

    /// This tensor with its elements cast as they are read.
    pub fn cast(mut self, dtype: DType, mode: CastMode) -> Entry {
        self.casts.push((dtype, mode));
        self
    }

    /// The same elements in another shape.
    pub fn reshape(self, shape: Vec<usize>) -> Result<Entry> {
        if element_count(&shape)? != self.count() {
            bail!("the {} elements of shape {:?} do not fill shape {shape:?}", self.count(), self.shape);
        }
        Ok(Entry { shape, ..self })
    }

    /// All the elements.
    pub fn load(&self) -> Result<Buffer> {
        self.piece(0..self.count()).map_err(|error| self.locate(error))
    }

    /// The elements in consecutive pieces of a few megabytes. There is at least one.
    pub fn pieces(&self) -> impl Iterator<Item = Result<Buffer>> {
        let step = if self.dtype() == DType::String { usize::MAX } else { CHUNK };
        (0..self.count().max(1)).step_by(step).map(move |start| {
            self.piece(start..self.count().min(start.saturating_add(step))).map_err(|error| self.locate(error))
        })
    }

    fn piece(&self, range: Range<usize>) -> Result<Buffer> {
        let first = range.start;
        let stored = match &self.source {
            Source::Memory(data) if range.len() == data.len() => data.clone(),
            Source::Memory(data) => data.slice(range)?,
            Source::File { input, offset, dtype, order } => input
                .at(offset + (first / 8 * dtype.bits()) as u64, |file| read_buffer(file, *dtype, range.len(), *order))
                .map_err(|error| error.within(input.path.display()))?,
        };
        self.casts.iter().try_fold(stored, |data, &(dtype, mode)| {
            data.cast(dtype, mode).map_err(|mut error| {
                let tensorite_buffer::Error::OutOfRange { index, .. } = &mut error else { return error.into() };
                *index += first;
                let advice = match dtype.is_integer() {
                    true => "the saturate mode clamps such values and the wrap mode wraps them",
                    false => "choose a wider type, or the saturate mode to let it overflow",
                };
                Error::new(format!("{error}; {advice}"))
            })
        })
    }

    /// Names this tensor in an error, if it has a name.
    pub(crate) fn locate(&self, error: Error) -> Error {
        if self.name.is_empty() { error } else { error.within(format_args!("tensor {:?}", self.name)) }
    }

    /// The error for a format that has no such type.
    pub(crate) fn unsupported(&self, format: &str) -> Error {
        let dtype = self.dtype();
        let advice = match dtype {
            DType::String => "write .npy, .npz or TF.js weights instead",
            DType::C64 | DType::C128 => "write .npy or .npz instead",
            DType::BF16 | DType::F8E4M3 | DType::F8E5M2 => "convert it to float32, or write .safetensors instead",
            _ if dtype.is_float() => "convert it to float32, or write .npy, .npz or .safetensors instead",
            _ if dtype.is_packed() => "convert it to int8, or write raw bytes instead",
            _ => "convert it to int32, or write .npy, .npz or .safetensors instead",
        };
        self.locate(Error::new(format!("{format} cannot hold {dtype}; {advice}")))
    }

    /// Writes the bytes of a numeric tensor, telling `progress` how many elements each piece had.
    pub(crate) fn write_to(&self, out: &mut dyn Write, order: ByteOrder, progress: &dyn Fn(usize)) -> Result<()> {
        for piece in self.pieces() {
            let mut piece = piece?;
            if piece.dtype() == DType::Bool || piece.dtype().is_packed() {
                // Leaves only 0 and 1 in bools, and zeros in the spare bits of a packed type's last byte.
                let mut clean = piece.zeros_like(piece.len())?;
                piece.cast_into(&mut clean, CastMode::Default)?;
                piece = clean;
            } else if order == ByteOrder::Big {
                order.swap(piece.dtype(), piece.as_bytes_mut()?);
            }
            out.write_all(piece.as_bytes())?;
            progress(piece.len());
        }
        Ok(())
    }
}

impl std::fmt::Debug for Entry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}: {} {:?}", self.name, self.dtype(), self.shape)
    }
}
