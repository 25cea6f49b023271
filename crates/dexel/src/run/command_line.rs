//! The launcher's layer of `java`'s command line: options, then what to run, then the program's arguments.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use dexel_jdk::launch_options::{Main, Request};

use super::{argument_files, class_path};

const LAUNCHER_VARIABLE: &str = "JDK_JAVA_OPTIONS";

/// The options whose value may be the next argument: each spelling, its long form, and what its value is.
const OPTIONS_WITH_VALUE: &[(&str, &str, &str)] = &[
    ("-cp", "--class-path", "class path specification"),
    ("-classpath", "--class-path", "class path specification"),
    ("--class-path", "--class-path", "class path specification"),
    ("-p", "--module-path", "module path specification"),
    ("--module-path", "--module-path", "module path specification"),
    ("--upgrade-module-path", "--upgrade-module-path", "module path specification"),
    ("-m", "--module", "module name"),
    ("--module", "--module", "module name"),
    ("-d", "--describe-module", "module name"),
    ("--describe-module", "--describe-module", "module name"),
    ("--source", "--source", "source version"),
    ("--add-modules", "--add-modules", "modules to be specified"),
    ("--limit-modules", "--limit-modules", "modules to be specified"),
    ("--add-reads", "--add-reads", "modules to be specified"),
    ("--add-exports", "--add-exports", "modules to be specified"),
    ("--add-opens", "--add-opens", "modules to be specified"),
    ("--patch-module", "--patch-module", "modules to be specified"),
    ("--enable-native-access", "--enable-native-access", "modules to be specified"),
    ("--pprof", "--pprof", "a file name"),
    ("--image", "--image", "a file name"),
    ("--save-profile", "--save-profile", "a file name"),
];

/// The options that would make every `java` in an environment do something other than its job.
const NOT_IN_VARIABLE: &[&str] = &[
    "-jar",
    "-m",
    "--module",
    "--dry-run",
    "-h",
    "-help",
    "--help",
    "-?",
    "-X",
    "--help-extra",
    "-version",
    "--version",
    "-fullversion",
    "--full-version",
];

pub enum Parsed {
    Run(CommandLine),
    Help {
        to_stderr: bool,
    },
    /// There are only these VM options, which scripts try out in this way.
    NoProgram(Vec<String>),
}

pub struct CommandLine {
    /// Each is one word, such as `--add-opens=a/b=c`. The class path is among them as a `-D` option.
    pub vm_options: Vec<String>,
    pub main: Main,
    pub arguments: Vec<OsString>,
    pub requests: Vec<Request>,
    pub dry_run: bool,
}

/// The arguments still to be read. An `@file` is opened only when it is reached, since those after the main class
/// belong to the program.
struct Words {
    given: VecDeque<OsString>,
    from_file: VecDeque<OsString>,
    expand_files: bool,
}

impl Words {
    fn new(given: impl Into<VecDeque<OsString>>) -> Words {
        Words { given: given.into(), from_file: VecDeque::new(), expand_files: true }
    }

    fn next(&mut self) -> Result<Option<OsString>> {
        while self.from_file.is_empty() {
            let Some(word) = self.given.pop_front() else { break };
            match word.as_bytes() {
                [b'@', rest @ ..] if self.expand_files && !rest.is_empty() => {
                    let path = OsStr::from_bytes(rest);
                    if rest[0] == b'@' {
                        return Ok(Some(path.to_owned()));
                    }
                    let text = fs::read(path).with_context(|| format!("could not open `{}'", path.display()))?;
                    self.from_file = argument_files::split_file(&text).into();
                }
                _ => return Ok(Some(word)),
            }
        }
        Ok(self.from_file.pop_front())
    }

    /// The option `word` as one word in its long form, with its value taken from the next argument if need be.
    fn complete_option(&mut self, word: &OsStr) -> Result<String> {
        let word = word.to_string_lossy();
        let Some((_, long, what)) = OPTIONS_WITH_VALUE.iter().find(|option| option.0 == word) else {
            self.expand_files &= word != "--disable-@files";
            return Ok(word.into_owned());
        };
        let value = self.next()?.filter(|value| *long == "--class-path" || !value.as_bytes().starts_with(b"-"));
        Ok(format!("{long}={}", value.with_context(|| format!("{word} requires {what}"))?.display()))
    }
}

fn is_option(word: &OsStr) -> bool {
    word.as_bytes().starts_with(b"-")
}

fn options_from_environment() -> Result<Vec<String>> {
    let Some(text) = env::var_os(LAUNCHER_VARIABLE) else { return Ok(Vec::new()) };
    let text = text.to_string_lossy();
    eprintln!("NOTE: Picked up {LAUNCHER_VARIABLE}: {text}");
    let place = format!("in environment variable {LAUNCHER_VARIABLE}");
    let words = argument_files::split_quoted(&text).with_context(|| format!("Unmatched quote {place}"))?;
    let mut words = Words::new(words.into_iter().map(OsString::from).collect::<Vec<_>>());
    let mut options = Vec::new();
    while let Some(word) = words.next()? {
        ensure!(is_option(&word), "Cannot specify main class {place}");
        let text = word.to_string_lossy();
        let name = text.split_once('=').map_or(&*text, |(name, _)| name);
        ensure!(!NOT_IN_VARIABLE.contains(&name), "Option {text} is not allowed {place}");
        options.push(words.complete_option(&word)?);
    }
    Ok(options)
}

pub fn parse(arguments: Vec<OsString>) -> Result<Parsed> {
    let mut parser = Parser::new();
    if let Some(class_path) = env::var_os("CLASSPATH") {
        parser.set_class_path(&class_path.to_string_lossy());
    }
    for option in options_from_environment()? {
        parser.option(option);
    }
    parse_with(parser, arguments)
}

/// The JDK's other launchers read neither of the variables that `java` does.
pub fn parse_for_tool(arguments: Vec<OsString>) -> Result<Parsed> {
    parse_with(Parser::new(), arguments)
}

fn parse_with(mut parser: Parser, arguments: Vec<OsString>) -> Result<Parsed> {
    let mut words = Words::new(arguments);
    while let Some(word) = words.next()? {
        if !is_option(&word) {
            parser.set_main(word);
            break;
        }
        match words.complete_option(&word)?.as_str() {
            "--help" | "--help-extra" => return Ok(Parsed::Help { to_stderr: false }),
            "-h" | "-help" | "-?" | "-X" => return Ok(Parsed::Help { to_stderr: true }),
            option @ ("-version" | "--version" | "-fullversion" | "--full-version") => {
                let to_stderr = !option.starts_with("--");
                parser.line.requests.push(match option.contains("full") {
                    true => Request::PrintFullVersion { to_stderr },
                    false => Request::PrintVersion { to_stderr },
                });
                parser.only_requests = true;
                break;
            }
            option => parser.option(option.to_owned()),
        }
        if parser.line.main != Main::None {
            break;
        }
    }
    parser.line.arguments.extend(words.from_file.into_iter().chain(words.given));
    parser.finish()
}

/// What the first argument that is not an option will mean.
#[derive(PartialEq)]
enum Target {
    ClassOrSource,
    Jar,
    Source,
}

struct Parser {
    line: CommandLine,
    target: Target,
    /// An option was given that runs in place of the program.
    only_requests: bool,
}

impl Parser {
    fn new() -> Parser {
        let line = CommandLine {
            vm_options: Vec::new(),
            main: Main::None,
            arguments: Vec::new(),
            requests: Vec::new(),
            dry_run: false,
        };
        Parser { line, target: Target::ClassOrSource, only_requests: false }
    }

    fn option(&mut self, option: String) {
        match option.split_once('=').unwrap_or((&option, "")) {
            ("--class-path", path) => self.set_class_path(path),
            ("--module", main) => {
                self.define("jdk.module.main", main.split_once('/').map_or(main, |(module, _)| module));
                self.line.main = Main::Module(main.into());
            }
            ("--source", version) => {
                self.define("jdk.internal.javac.source", version);
                self.target = Target::Source;
            }
            ("-jar", "") => self.target = Target::Jar,
            ("--dry-run", "") => self.line.dry_run = true,
            ("-showversion", "") => self.line.requests.push(Request::PrintVersion { to_stderr: true }),
            ("--show-version", "") => self.line.requests.push(Request::PrintVersion { to_stderr: false }),
            ("--show-resolved-modules", "") => self.line.requests.push(Request::ShowResolvedModules),
            ("--show-module-resolution", "") => self.define("jdk.module.showModuleResolution", "true"),
            ("-Xdiag", "") => self.define("sun.java.launcher.diag", "true"),
            ("--list-modules", "") => self.replace_program(Some(Request::ListModules)),
            ("--describe-module", module) => self.replace_program(Some(Request::DescribeModule(module.to_owned()))),
            ("--validate-modules", "") => {
                self.define("jdk.module.validation", "true");
                self.replace_program(None);
            }
            ("--disable-@files", "") => {}
            (name, "") if name.starts_with("-XshowSettings") => {
                self.line.requests.insert(0, Request::ShowSettings(option));
            }
            _ => self.line.vm_options.push(option),
        }
    }

    fn define(&mut self, name: &str, value: &str) {
        self.line.vm_options.push(format!("-D{name}={value}"));
    }

    fn set_class_path(&mut self, path: &str) {
        self.define("java.class.path", &class_path::expand_wildcards(path));
    }

    fn replace_program(&mut self, request: Option<Request>) {
        self.line.requests.extend(request);
        self.only_requests = true;
    }

    fn set_main(&mut self, word: OsString) {
        let is_source_file = || word.as_bytes().ends_with(b".java") && Path::new(&word).exists();
        self.line.main = if self.target == Target::Jar {
            self.define("java.class.path", &word.to_string_lossy());
            Main::Jar(word)
        } else if self.target == Target::Source || is_source_file() {
            self.line.vm_options.push("--add-modules=ALL-DEFAULT".to_owned());
            self.line.arguments.push(word);
            Main::Source
        } else {
            Main::Class(word)
        };
    }

    fn finish(mut self) -> Result<Parsed> {
        if self.only_requests {
            self.line.main = Main::None;
        } else if self.line.main == Main::None {
            match self.target {
                Target::Jar => bail!("-jar requires jar file specification"),
                Target::Source => bail!("--source requires a source file"),
                Target::ClassOrSource => return Ok(Parsed::NoProgram(self.line.vm_options)),
            }
        }
        Ok(Parsed::Run(self.line))
    }
}
