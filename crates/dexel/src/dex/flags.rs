//! D8's command line. One table drives the parser and the help text.

use anyhow::{Context, Result, anyhow, bail, ensure};
use dexel_dexer::{AssertionAction, AssertionRule, Inputs, Mode, Options, Packaging};
use std::ffi::OsString;
use std::fmt::Write;
use std::path::{Path, PathBuf};

pub enum Request {
    Help,
    Version,
    Dex(Box<Command>),
}

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum Severity {
    None,
    Info,
    #[default]
    Warning,
    Error,
}

#[derive(Default)]
pub struct Command {
    pub inputs: Inputs,
    pub options: Options,
    pub output: Option<PathBuf>,
    pub globals_output: Option<PathBuf>,
    pub main_dex_lists: Vec<PathBuf>,
    pub main_dex_list_output: Option<PathBuf>,
    pub startup_profiles: Vec<PathBuf>,
    /// Each input with its output.
    pub art_profiles: Vec<(PathBuf, PathBuf)>,
    pub obfuscation_map: Option<PathBuf>,
    pub warnings_as: Severity,
    mode: Option<Mode>,
    min_api: Option<u32>,
}

/// What came with a flag: the text after a colon, and the words that follow.
struct Given<'a> {
    suffix: Option<&'a str>,
    values: &'a [OsString],
    folder: &'a Path,
}

impl Given<'_> {
    fn path(&self) -> PathBuf {
        self.folder.join(&self.values[0])
    }

    fn positive(&self) -> Result<std::num::NonZeroU32> {
        let text = self.values[0].to_string_lossy();
        text.parse().map_err(|_| anyhow!("`{text}` is not a positive number"))
    }
}

struct Flag {
    /// Separated by `|`.
    names: &'static str,
    /// What may follow the name after a colon.
    suffix: &'static str,
    /// The words that follow, separated by spaces.
    values: &'static str,
    help: &'static str,
    apply: fn(&mut Command, Given<'_>) -> Result<()>,
}

macro_rules! flags {
    ($($names:literal $suffix:literal $values:literal $help:literal |$command:pat_param, $given:pat_param| $action:expr;)*) => {
        &[$(Flag { names: $names, suffix: $suffix, values: $values, help: $help, apply: |$command, $given| { $action; Ok(()) } }),*]
    };
}

const FLAGS: &[Flag] = flags! {
    "--debug" "" "" "Keep local variables and every line (the default)" |c, _| set_mode(c, Mode::Debug)?;
    "--release" "" "" "Make the smallest code" |c, _| set_mode(c, Mode::Release)?;
    "--output" "" "PATH" "A folder, or a .zip or .jar (default: the current folder)" |c, g| once(&mut c.output, g.path())?;
    "--min-api" "" "N" "The oldest Android API level to run on (default: 1)" |c, g| once(&mut c.min_api, g.positive()?.get())?;
    "--lib" "" "PATH" "The platform's classes: a jar or a JDK's home" |c, g| c.inputs.library.push(g.path().into());
    "--classpath" "" "PATH" "Classes that the inputs use, but that are dexed separately" |c, g| c.inputs.classpath.push(g.path().into());
    "--intermediate" "" "" "Make output that will be merged later" |c, _| c.options.intermediate = true;
    "--file-per-class" "" "" "Write a DEX file for each class" |c, _| c.options.packaging = Packaging::FilePerClass;
    "--file-per-class-file" "" "" "Write a DEX file for each input class, with its synthetic classes" |c, _| c.options.packaging = Packaging::FilePerClassFile;
    "--globals" "" "FILE" "Global synthetic classes from an intermediate run" |c, g| c.inputs.globals.push(g.path().into());
    "--globals-output" "" "FILE" "Where an intermediate run puts its global synthetic classes" |c, g| once(&mut c.globals_output, g.path())?;
    "--no-desugaring" "" "" "Leave newer language features and library calls as they are" |c, _| c.options.desugar = false;
    "--android-platform-build" "" "" "Backport no library methods" |c, _| c.options.android_platform_build = true;
    "--verbose-synthetic-names" "" "" "Name synthetic classes for what they do" |c, _| c.options.verbose_synthetic_names = true;
    "--main-dex-list" "" "FILE" "Classes that must be in classes.dex, below API 21" |c, g| c.main_dex_lists.push(g.path());
    "--main-dex-list-output" "" "FILE" "Where to list the classes in classes.dex" |c, g| once(&mut c.main_dex_list_output, g.path())?;
    "--startup-profile" "" "FILE" "An ART profile, as text, whose classes get the first DEX file" |c, g| c.startup_profiles.push(g.path());
    "--art-profile" "" "IN OUT" "Rewrite an ART profile, as text, to match the output" |c, g| c.art_profiles.push((g.path(), g.folder.join(&g.values[1])));
    "--pg-map" "" "FILE" "A ProGuard map, to spread classes by their original names" |c, g| once(&mut c.obfuscation_map, g.path())?;
    "--force-enable-assertions|--force-ea" "[:SCOPE]" "" "Always check assertions" |c, g| add_rule(c, AssertionAction::Enable, g.suffix)?;
    "--force-disable-assertions|--force-da" "[:SCOPE]" "" "Remove assertions (the default)" |c, g| add_rule(c, AssertionAction::Disable, g.suffix)?;
    "--force-passthrough-assertions|--force-pa" "[:SCOPE]" "" "Leave assertions to the runtime" |c, g| add_rule(c, AssertionAction::Passthrough, g.suffix)?;
    "--force-assertions-handler|--force-ah" ":CLASS.METHOD[:SCOPE]" "" "Pass failed assertions to a static method that takes a Throwable" |c, g| add_handler(c, g.suffix)?;
    "--thread-count" "" "N" "Threads to use (default: one for each core)" |c, g| c.options.threads = Some(g.positive()?.try_into()?);
    "--map-diagnostics" "" "FROM TO" "Report messages of level info or warning as none, info, warning or error" |c, g| map_diagnostics(c, g.values)?;
};

const UNSUPPORTED: [&str; 4] = ["--desugared-lib", "--desugared-lib-pg-conf-output", "--main-dex-rules", "--classfile"];

const EXAMPLES: &str = "
Examples:
  dexel dex --release --min-api 26 --lib android.jar --output out app.jar libs/*.jar
  dexel dex --min-api 21 --intermediate --classpath lib.jar --output app.zip app.jar
  dexel dex --min-api 21 --output out app.zip lib.zip
";

pub fn help() -> String {
    let mut text = "\
Turn class files into DEX files; takes D8's command line

Usage: dexel dex [OPTIONS] [@FILE] INPUT...

An input is a class file, a DEX file, a folder, or a jar, zip, AAR or APK. @FILE holds one argument on each line.
A SCOPE is a class (p.A), a package with its subpackages (p...), or the unnamed package (...).

Options:
"
    .to_owned();
    let rows = FLAGS
        .iter()
        .map(|flag| (format!("{}{} {}", flag.names.replace('|', ", "), flag.suffix, flag.values), flag.help));
    let others = [
        (super::worker::FLAG, "Serve Bazel's work requests on standard input"),
        ("--version", "Print the version"),
        ("--help", "Print this text"),
    ];
    for (usage, help) in rows.chain(others.map(|(name, help)| (name.to_owned(), help))) {
        let gap = if usage.len() > 28 { format!("\n{:30}", "") } else { String::new() };
        _ = writeln!(text, "  {usage:28}{gap} {help}");
    }
    text + EXAMPLES
}

/// Without the byte-order mark that some editors write.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(std::fs::read_to_string(path)?.trim_start_matches('\u{feff}').to_owned())
}

/// Relative paths start at `folder`.
pub fn parse(arguments: Vec<OsString>, folder: &Path) -> Result<Request> {
    let mut words = Vec::with_capacity(arguments.len());
    for argument in arguments {
        match argument.to_str().and_then(|text| text.strip_prefix('@')) {
            Some(file) => words.extend(
                read_text(&folder.join(file)).with_context(|| file.to_owned())?.lines().map(|line| line.trim().into()),
            ),
            None => words.push(argument),
        }
    }
    let (mut command, mut rest) = (Command::default(), &words[..]);
    while let Some(word) = rest.split_off_first() {
        let text = word.to_string_lossy();
        let (name, suffix) = text.split_once(':').map_or((&*text, None), |(name, suffix)| (name, Some(suffix)));
        match name {
            "--help" | "-h" => return Ok(Request::Help),
            "--version" => return Ok(Request::Version),
            _ if text.is_empty() => {}
            _ if !text.starts_with('-') => command.inputs.program.push(folder.join(word).into()),
            _ if UNSUPPORTED.contains(&name) => bail!("{name} is not supported"),
            _ => {
                let flag = FLAGS.iter().find(|flag| flag.names.split('|').any(|known| known == name));
                let flag =
                    flag.with_context(|| format!("unknown option {text}; `dexel dex --help` lists the options"))?;
                ensure!(
                    suffix.is_none() || !flag.suffix.is_empty(),
                    "{text} is not supported; {name} takes nothing after a colon"
                );
                let values = rest.split_off(..flag.values.split_whitespace().count());
                let values = values.with_context(|| format!("{name} must be followed by {}", flag.values))?;
                (flag.apply)(&mut command, Given { suffix, values, folder }).with_context(|| name.to_owned())?;
            }
        }
    }
    finish(command).map(|command| Request::Dex(Box::new(command)))
}

fn finish(mut command: Command) -> Result<Command> {
    let options = &mut command.options;
    options.mode = command.mode.unwrap_or(options.mode);
    options.min_api = command.min_api.unwrap_or(options.min_api);
    options.separate_globals = command.globals_output.is_some();
    let (is_intermediate, has_main_dex) =
        (options.intermediate || options.packaging != Packaging::Indexed, !command.main_dex_lists.is_empty());
    ensure!(
        !command.inputs.program.is_empty() || !command.inputs.globals.is_empty(),
        "no inputs; `dexel dex --help` describes the command"
    );
    ensure!(is_intermediate || !options.separate_globals, "--globals-output needs --intermediate");
    ensure!(!(is_intermediate && has_main_dex), "--main-dex-list cannot be used for intermediate or per-class output");
    ensure!(has_main_dex || command.main_dex_list_output.is_none(), "--main-dex-list-output needs --main-dex-list");
    Ok(command)
}

fn once<T>(slot: &mut Option<T>, value: T) -> Result<()> {
    ensure!(slot.replace(value).is_none(), "it is given twice");
    Ok(())
}

fn set_mode(command: &mut Command, mode: Mode) -> Result<()> {
    ensure!(*command.mode.get_or_insert(mode) == mode, "--debug and --release cannot both be given");
    Ok(())
}

fn add_rule(command: &mut Command, action: AssertionAction, scope: Option<&str>) -> Result<()> {
    if let Some(scope) = scope {
        ensure!(
            !scope.is_empty() && !scope.contains([';', '[', '/']),
            "`{scope}` is not a class (p.A) or a package (p...)"
        );
    }
    command.options.assertions.push(AssertionRule { action, scope: scope.map(str::to_owned) });
    Ok(())
}

fn add_handler(command: &mut Command, suffix: Option<&str>) -> Result<()> {
    let suffix = suffix.unwrap_or_default();
    let (handler, scope) = suffix.split_once(':').map_or((suffix, None), |(handler, scope)| (handler, Some(scope)));
    let is_name = |name: &str| !name.is_empty() && !name.contains([';', '[', '/']);
    let parts = handler.rsplit_once('.').filter(|(class, method)| is_name(class) && is_name(method));
    let (class, method) = parts.context("it must be followed by a colon and CLASS.METHOD")?;
    add_rule(command, AssertionAction::Handler { class: class.to_owned(), method: method.to_owned() }, scope)
}

fn map_diagnostics(command: &mut Command, levels: &[OsString]) -> Result<()> {
    let level = |word: &OsString| match &*word.to_string_lossy() {
        "none" => Ok(Severity::None),
        "info" => Ok(Severity::Info),
        "warning" => Ok(Severity::Warning),
        "error" => Ok(Severity::Error),
        other => Err(anyhow!("`{other}` is not none, info, warning or error")),
    };
    let (from, to) = (level(&levels[0])?, level(&levels[1])?);
    ensure!(from != Severity::Error || to == from, "errors cannot be lowered");
    if command.warnings_as == from {
        command.warnings_as = to;
    }
    Ok(())
}
