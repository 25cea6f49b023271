//! `dexel dump`: shows what Dexel makes of a class.

mod bytecode;
mod classes;
#[cfg(feature = "runtime")]
mod compiled;
mod dex;

use std::io::{self, Write};

use anyhow::{Result, ensure};
use dexel_dexfile::DexFile;

const EXAMPLES: &str = "\
Examples:
  dexel dump java.lang.String --method hashCode
  dexel dump Main.class --ir all
  dexel dump com.example.Main --class-path app.jar --method 'parse(I)V' --machine
  dexel dump classes.dex";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A class or DEX file, a zip of them, or the name of a class on the class path or in the JDK
    target: String,
    /// Jars and folders in which to look for classes
    #[arg(long, short = 'c', value_name = "PATH", default_value = ".")]
    class_path: String,
    /// Only the methods of this name; a descriptor may follow it, as in `indexOf(I)I`
    #[arg(long, short, value_name = "NAME")]
    method: Option<String>,
    /// For DEX, show the register bytecode that it decodes to, as for a class file
    #[arg(long)]
    decoded: bool,
    #[cfg(feature = "runtime")]
    #[command(flatten)]
    compiled: compiled::View,
}

/// A selected method that has code.
#[cfg_attr(not(feature = "runtime"), expect(dead_code))]
struct Method {
    /// The internal name, with slashes.
    class: String,
    name: String,
    descriptor: String,
    /// Its bytecode, under a title.
    listing: String,
}

impl Arguments {
    fn selects(&self, name: &str, descriptor: &str) -> bool {
        self.method
            .as_ref()
            .is_none_or(|wanted| wanted.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest == descriptor))
    }
}

pub fn main(arguments: Arguments) -> Result<()> {
    let mut methods = Vec::new();
    classes::for_each(&arguments.target, &arguments.class_path, &mut |bytes| {
        let list = if DexFile::is_dex(bytes) { dex::list } else { bytecode::list };
        list(bytes, &arguments, &mut methods)
    })?;
    let wanted = arguments.method.as_deref().unwrap_or("any method");
    ensure!(!methods.is_empty(), "{} has no code for {wanted}", arguments.target);
    #[cfg(feature = "runtime")]
    if arguments.compiled.is_chosen() {
        return compiled::print(arguments, methods);
    }
    let mut output = io::stdout().lock();
    Ok(methods.iter().try_for_each(|method| writeln!(output, "{}", method.listing))?)
}
