//! Compiles the variadic functions, and gives the shared library TFLite's name and symbol version.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src/variadic.c");
    println!("cargo::rerun-if-changed=include/tensorflow/lite/c");
    cc::Build::new().file("src/variadic.c").include("include").compile("variadic");
    let system = env::var("CARGO_CFG_TARGET_OS").unwrap_or_default();
    if system == "macos" {
        // Otherwise a program would look for the library in the folder where it was built.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-install_name,@rpath/libtensorflowlite_c.dylib");
    } else if system == "linux" {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libtensorflowlite_c.so");
        // Worker threads end a moment after their interpreter, so `dlclose` must not unmap their code.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
        // A program linked against TFLite asks for this version, and the loader warns at each start if it is missing.
        let folder = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
        let script = folder.join("version.lds");
        // Zig reads only the last script, so this one repeats what rustc's own exports.
        fs::write(&script, "VERS_1.0 { global: TfLite*; Tensorite*; local: *; };")?;
        let argument = format!("-Wl,--version-script={}", script.display());
        // The probe needs a standard library, which scripts/cross does not have ready for every target.
        if env::var_os("TENSORITE_ZIG_TARGET").is_some() || linker_takes(&argument, &folder)? {
            println!("cargo::rustc-cdylib-link-arg={argument}");
        }
    }
    Ok(())
}

/// LLD takes a second version script beside rustc's own, and GNU ld does not.
fn linker_takes(argument: &str, folder: &Path) -> io::Result<bool> {
    let variable = |name| env::var(name).unwrap_or_default();
    fs::write(folder.join("probe.rs"), "#[no_mangle] pub extern \"C\" fn probe() {}")?;
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.current_dir(folder).args(["probe.rs", "--crate-type=cdylib", "--target", &variable("TARGET")]);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    Ok(rustc.arg(format!("-Clink-arg={argument}")).output()?.status.success())
}
