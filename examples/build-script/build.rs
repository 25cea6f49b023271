//! Compiles `java/Greeter.java`, and leaves its `classes.dex` in `OUT_DIR`.

use dexel_dexer::{Inputs, Mode, Options, dex};
use std::error::Error;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=java");
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("Cargo sets OUT_DIR for a build script")?);
    let classes = out.join("classes");
    // Otherwise a class that was since deleted from the source would be dexed too.
    if classes.exists() {
        fs::remove_dir_all(&classes)?;
    }
    if !Command::new("javac").args(["--release", "17", "java/Greeter.java", "-d"]).arg(&classes).status()?.success() {
        return Err("javac failed".into());
    }

    let inputs = Inputs { program: vec![classes.into()], ..Inputs::default() };
    let output = dex(&inputs, &Options { mode: Mode::Release, min_api: 26, ..Options::default() })?;
    for warning in &output.warnings {
        println!("cargo::warning={warning}");
    }
    Ok(output.save(out)?)
}
