//! A file that is open for reading.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use tensorite_buffer::{Buffer, ByteOrder, DType};

use crate::Result;
use crate::error::bail;

/// An open file that its entries share. It is read and never mapped, so that cutting it cannot end the process.
pub(crate) struct Input {
    pub path: PathBuf,
    pub len: u64,
    modified: Option<SystemTime>,
    file: Mutex<File>,
}

impl Input {
    pub(crate) fn open(path: &Path) -> Result<Arc<Input>> {
        // Checked before opening, which would wait forever on a pipe with no writer.
        let found = path.metadata()?;
        if !found.is_file() {
            bail!("this is {}, not a regular file", if found.is_dir() { "a folder" } else { "a device or a pipe" });
        }
        let file = File::open(path)?;
        let opened = file.metadata()?;
        Ok(Arc::new(Input {
            path: path.into(),
            len: opened.len(),
            modified: opened.modified().ok(),
            file: file.into(),
        }))
    }

    /// Calls `read` with the file at `offset`. Fails if the file has changed, rather than mix two versions of it.
    pub(crate) fn at<T>(&self, offset: u64, read: impl FnOnce(&mut File) -> Result<T>) -> Result<T> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(offset))?;
        let outcome = read(&mut file);
        let now = file.metadata()?;
        if (now.len(), now.modified().ok()) != (self.len, self.modified) {
            bail!("the file has changed since it was opened; open it again");
        }
        outcome
    }

    pub(crate) fn whole(&self) -> Result<Buffer> {
        let len = usize::try_from(self.len).unwrap_or(usize::MAX);
        self.at(0, |file| read_buffer(file, DType::U8, len, ByteOrder::Little))
    }

    /// The first few bytes, by which to tell what it is.
    pub(crate) fn start(&self) -> Result<Vec<u8>> {
        let mut start = Vec::new();
        self.at(0, |file| Ok(file.take(64).read_to_end(&mut start)?))?;
        Ok(start)
    }
}

/// Reads `count` elements of a numeric type.
pub(crate) fn read_buffer(reader: &mut dyn Read, dtype: DType, count: usize, order: ByteOrder) -> Result<Buffer> {
    let mut buffer = Buffer::for_overwrite(dtype, count)?;
    reader.read_exact(buffer.as_bytes_mut()?)?;
    order.swap(dtype, buffer.as_bytes_mut()?);
    Ok(buffer)
}
