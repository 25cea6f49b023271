//! `dexel dex`: reads the files that D8's flags name, runs the dexer, and saves what it made.

use crate::dex_flags::{self, Command, Request, Severity};
use anyhow::{Context, Result, bail};
use dexel_dexer::{Staging, lists};
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

pub fn main(arguments: Vec<OsString>) -> Result<ExitCode> {
    match dex_flags::parse(arguments)? {
        Request::Help => print!("{}", dex_flags::help()),
        Request::Version => println!("dexel {}", env!("CARGO_PKG_VERSION")),
        Request::Dex(command) => dex(*command)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn read<T>(path: &Path, parse: impl FnOnce(&str) -> dexel_dexer::Result<T>) -> Result<T> {
    let parsed = dex_flags::read_text(path).and_then(|text| Ok(parse(&text)?));
    parsed.with_context(|| path.display().to_string())
}

fn dex(mut command: Command) -> Result<()> {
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
        (Severity::Info, _) => output.warnings.iter().for_each(|warning| println!("info: {warning}")),
        (Severity::Warning, _) => output.warnings.iter().for_each(|warning| eprintln!("warning: {warning}")),
        _ => {}
    }

    let mut staging = Staging::default();
    staging.add_output(command.output.as_deref().unwrap_or(Path::new(".")), &output)?;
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
