//! `dexel dalvik-jar`: the `dalvik.system` classes, for a compiler to read.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use dexel_archive::{Compression, PackedEntry, ZipWriter};

const EXAMPLES: &str = "\
Example:
  dexel dalvik-jar dalvik.jar
  javac -cp dalvik.jar Host.java
  dexel run Host plugin.dex";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The jar to write
    #[arg(value_name = "FILE")]
    output: PathBuf,
}

pub fn main(Arguments { output }: Arguments) -> Result<()> {
    let mut jar = ZipWriter::new(Vec::new());
    for (name, bytes) in dexel_jdk::dalvik_classes() {
        jar.add(&PackedEntry::new(format!("{name}.class"), &bytes, Compression::Default))?;
    }
    fs::write(&output, jar.finish()?).with_context(|| format!("could not write {}", output.display()))
}
