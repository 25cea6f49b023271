//! `dexel dump`: shows what Dexel makes of a class.

mod bytecode;
mod classes;
mod dex;

use std::io::{self, BufWriter, Write};

use anyhow::{Result, ensure};
use dexel_dexfile::DexFile;

const EXAMPLES: &str = "\
Examples:
  dexel dump java.lang.String --method hashCode
  dexel dump Main.class
  dexel dump classes.dex
  dexel dump com.example.Main --class-path app.jar";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A class or DEX file, a zip of them, or the name of a class on the class path or in the JDK
    target: String,
    /// Jars and folders in which to look for a named class
    #[arg(long, short = 'c', value_name = "PATH", default_value = ".")]
    class_path: String,
    /// Only the methods of this name; a descriptor may follow it, as in `indexOf(I)I`
    #[arg(long, short, value_name = "NAME")]
    method: Option<String>,
    /// For DEX, show the register bytecode that it decodes to, as for a class file
    #[arg(long)]
    decoded: bool,
}

impl Arguments {
    fn selects(&self, name: &str, descriptor: &str) -> bool {
        self.method
            .as_ref()
            .is_none_or(|wanted| wanted.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest == descriptor))
    }
}

pub fn main(arguments: Arguments) -> Result<()> {
    let mut output = BufWriter::new(io::stdout().lock());
    let mut shown = 0;
    classes::for_each(&arguments.target, &arguments.class_path, &mut |bytes| {
        let print = if DexFile::is_dex(bytes) { dex::print } else { bytecode::print };
        shown += print(bytes, &arguments, &mut output)?;
        Ok(())
    })?;
    output.flush()?;
    ensure!(shown > 0, "{} has no code for {}", arguments.target, arguments.method.as_deref().unwrap_or("any method"));
    Ok(())
}
