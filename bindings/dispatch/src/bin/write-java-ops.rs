//! Writes `ChainedOps.java` under the folder of sources that is its argument. Maven runs it.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let sources = env::args_os().nth(1).ok_or_else(|| io::Error::other("name the folder of sources"))?;
    let (package, class) = (PathBuf::from(sources).join("org/tensorite"), tensorite_dispatch::java::class());
    let file = package.join("ChainedOps.java");
    // A newer file would have Maven compile everything again.
    if fs::read_to_string(&file).is_ok_and(|present| present == class) {
        return Ok(());
    }
    fs::create_dir_all(package)?;
    fs::write(file, class)
}
