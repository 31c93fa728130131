//! NumPy's .npz: a zip archive of .npy files.

use std::collections::HashSet;
use std::io::{self, BufReader, Seek, Write};

use tensorite_buffer::DType;
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::error::bail;
use crate::input::Input;
use crate::{Entry, Error, ReadOptions, Result, npy};

fn zip_error(error: ZipError) -> Error {
    match error {
        ZipError::Io(error) => error.into(),
        ZipError::InvalidArchive(why) => Error::new(format!("this is not a whole .npz archive ({why})")),
        other => Error::new(other),
    }
}

pub(crate) fn read(input: &Input, options: &ReadOptions) -> Result<Vec<Entry>> {
    input.at(0, |file| {
        let mut archive = ZipArchive::new(BufReader::new(file)).map_err(zip_error)?;
        // Stored data is no threat however large it is, so the limit is on what the file grows by.
        let limit = options.limits.decompressed;
        let too_large = || {
            let setting = "--max-decompressed or TENSORITE_MAX_DECOMPRESSED";
            Error::limit(format_args!("it decompresses past the limit of {limit} bytes ({setting})"))
        };
        if archive.decompressed_size().is_some_and(|size| size > u128::from(input.len) + u128::from(limit)) {
            return Err(too_large());
        }
        let (mut entries, mut room) = (Vec::new(), input.len.saturating_add(limit));
        for index in 0..archive.len() {
            let mut member = archive.by_index(index).map_err(zip_error)?;
            // The folders and resource forks of an archive made by a file manager are not arrays.
            if member.is_dir() || member.name().starts_with("__MACOSX/") {
                continue;
            }
            let (name, size) = (member.name().strip_suffix(".npy").unwrap_or(member.name()).to_owned(), member.size());
            room = room.checked_sub(size).ok_or_else(too_large)?;
            let entry = npy::read_stream(&mut member, size, options).and_then(|entry| {
                // The checksum is compared only at the end of the member.
                io::copy(&mut io::Read::take(&mut member, 1), &mut io::sink())?;
                Ok(entry)
            });
            let mut entry = entry.map_err(|error| error.within(format_args!("array {name:?}")))?;
            entry.name = name;
            entries.push(entry);
        }
        Ok(entries)
    })
}

/// A name that stays inside the folder that the archive is unpacked in. Ordinary names, slashes included, are kept.
fn safe_name(name: &str) -> String {
    let name = name.replace(|c: char| c == '\\' || c.is_control(), "_");
    let name = match name.as_bytes() {
        [letter, b':', b'/', ..] if letter.is_ascii_alphabetic() => name.replacen(':', "_", 1),
        _ => name,
    };
    let parts = name.split('/').map(|part| if matches!(part, "" | "." | "..") { "_" } else { part });
    parts.collect::<Vec<_>>().join("/")
}

pub(crate) fn write(out: impl Write + Seek, entries: &[Entry], progress: &dyn Fn(usize)) -> Result<()> {
    entries.iter().try_for_each(npy::check)?;
    let (mut archive, mut used) = (ZipWriter::new(out), HashSet::new());
    for (index, entry) in entries.iter().enumerate() {
        let mut name = safe_name(&entry.name);
        while !used.insert(name.clone()) {
            name = format!("{name}_{index}");
        }
        if name.len() > 65_000 {
            bail!("the name of tensor {index} is too long for a .npz archive; write .safetensors instead");
        }
        let large = entry.dtype() == DType::String || entry.dtype().byte_len(entry.count()) > Some(1 << 31);
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(large);
        archive.start_file(name + ".npy", options).map_err(zip_error)?;
        npy::write(&mut archive, entry, progress)?;
    }
    archive.finish().map_err(zip_error)?;
    Ok(())
}
