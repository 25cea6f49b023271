//! Turns Java class files into Android's DEX files, and merges DEX files. It needs no JVM.
//!
//! ```no_run
//! use dexel_dexer::{Inputs, Mode, Options, dex};
//!
//! let inputs = Inputs { program: vec!["app.jar".into()], library: vec!["android.jar".into()], ..Inputs::default() };
//! let options = Options { mode: Mode::Release, min_api: 26, ..Options::default() };
//! let output = dex(&inputs, &options)?;
//! for warning in &output.warnings {
//!     eprintln!("warning: {warning}");
//! }
//! output.save("build/dex")?;
//! # Ok::<(), dexel_dexer::Error>(())
//! ```
//!
//! Inputs can also be [bytes in memory](Input::Bytes), and [`Output::files`] holds the result without touching a disk.
//! The same inputs and options always give the same bytes.

#![forbid(unsafe_code)]

mod backend;
mod desugar;
mod error;
mod hierarchy;
mod input;
mod job;
pub mod lists;
mod load;
mod names;
mod options;
mod output;
mod package;
mod pipeline;
mod program;
mod static_values;

pub use error::{Error, Result};
pub use input::{Input, Inputs};
pub use options::{AssertionAction, AssertionRule, Mode, Options, Packaging};
pub use output::{Output, OutputFile, Staging};

/// Dexes `inputs.program`, on threads of its own.
pub fn dex(inputs: &Inputs, options: &Options) -> Result<Output> {
    let threads = rayon::ThreadPoolBuilder::new().num_threads(options.threads.map_or(0, usize::from));
    threads.build().map_err(Error::new)?.install(|| pipeline::run(inputs, options))
}
