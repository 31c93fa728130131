//! Reading a tensor file whole.

use tensorite_formats::{ReadOptions, read as read_file};

thread_local! {
    static FOLDER: tempfile::TempDir = tempfile::tempdir().unwrap();
}

/// Writes named files into one folder and reads the first. Whatever it gives must agree with its own description.
pub fn read(files: &[(&str, &[u8])]) {
    let folder = FOLDER.with(|folder| folder.path().to_owned());
    files.iter().for_each(|(name, bytes)| std::fs::write(folder.join(name), bytes).unwrap());
    let mut options = ReadOptions::default();
    options.limits.decompressed = 16 << 20;
    for entry in read_file(&folder.join(files[0].0), &options).map_or(Vec::new(), |contents| contents.entries) {
        let Ok(data) = entry.load() else { continue };
        assert_eq!((data.dtype(), data.len()), (entry.dtype(), entry.shape().iter().product()));
        assert_eq!(entry.pieces().map(|piece| piece.unwrap().len()).sum::<usize>(), data.len());
    }
}
