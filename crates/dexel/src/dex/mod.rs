//! `dexel dex`: reads the files that D8's flags name, runs the dexer, and saves what it made.

mod flags;
mod worker;

use anyhow::{Context, Result, bail};
use dexel_dexer::{Staging, lists};
use flags::{Command, Request, Severity};
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

pub fn main(mut arguments: Vec<OsString>) -> Result<ExitCode> {
    #[cfg(feature = "runtime")]
    grow_heaps_in_large_steps();
    if arguments.extract_if(.., |argument| argument == worker::FLAG).count() > 0 {
        worker::serve(&arguments)?;
    } else {
        execute(arguments, Path::new(""), &mut io::stdout(), &mut io::stderr())?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Otherwise glibc extends each thread's heap a page at a time, and each step stalls the other threads' page faults.
#[cfg(feature = "runtime")]
fn grow_heaps_in_large_steps() {
    // SAFETY: it only sets a number in the allocator, before there is a second thread.
    unsafe { libc::mallopt(libc::M_TOP_PAD, 64 << 20) };
}

/// Carries out one command line, whose relative paths start at `folder`.
fn execute(arguments: Vec<OsString>, folder: &Path, out: &mut dyn Write, warnings: &mut dyn Write) -> Result<()> {
    match flags::parse(arguments, folder)? {
        Request::Help => write!(out, "{}", flags::help())?,
        Request::Version => writeln!(out, "dexel {}", env!("CARGO_PKG_VERSION"))?,
        Request::Dex(command) => dex(*command, folder, out, warnings)?,
    }
    Ok(())
}

fn read<T>(path: &Path, parse: impl FnOnce(&str) -> dexel_dexer::Result<T>) -> Result<T> {
    let parsed = flags::read_text(path).and_then(|text| Ok(parse(&text)?));
    parsed.with_context(|| path.display().to_string())
}

fn dex(mut command: Command, folder: &Path, out: &mut dyn Write, warnings: &mut dyn Write) -> Result<()> {
    let options = &mut command.options;
    for path in &command.main_dex_lists {
        options.main_dex_classes.get_or_insert_default().extend(read(path, lists::main_dex_classes)?);
    }
    for path in &command.startup_profiles {
        options.startup_classes.extend(read(path, lists::startup_classes)?);
    }
    for (path, _) in &command.art_profiles {
        options.art_profiles.push(read(path, lists::profile_rules)?);
    }
    if let Some(path) = &command.obfuscation_map {
        options.original_names = read(path, lists::original_names)?;
    }

    let output = dexel_dexer::dex(&command.inputs, options)?;
    match (command.warnings_as, output.warnings.first()) {
        (Severity::Error, Some(first)) => bail!("{first}"),
        (Severity::Info, _) => output.warnings.iter().try_for_each(|warning| writeln!(out, "info: {warning}"))?,
        (Severity::Warning, _) => {
            output.warnings.iter().try_for_each(|warning| writeln!(warnings, "warning: {warning}"))?
        }
        _ => {}
    }

    let mut staging = Staging::default();
    staging.add_output(&command.output.unwrap_or_else(|| folder.join(".")), &output)?;
    if let Some(path) = &command.globals_output {
        staging.add_globals(path, &output)?;
    }
    if let Some(path) = &command.main_dex_list_output {
        staging.add(
            path,
            output.main_dex_classes.iter().map(|name| format!("{name}.class\n")).collect::<String>().as_bytes(),
        )?;
    }
    for ((_, path), rules) in command.art_profiles.iter().zip(&output.art_profiles) {
        staging.add(path, rules.iter().map(|rule| format!("{rule}\n")).collect::<String>().as_bytes())?;
    }
    Ok(staging.commit()?)
}
