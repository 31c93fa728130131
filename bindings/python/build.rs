//! Writes the module `tensorite._ops`, which maturin puts in the package.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    // Cargo also runs this again whenever the table changes.
    println!("cargo::rerun-if-changed=build.rs");
    let folder = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    fs::write(folder.join("_ops.py"), tensorite_dispatch::python::module())
}
