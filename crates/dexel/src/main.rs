//! The `dexel` command.

#[cfg(feature = "runtime")]
mod cache;
#[cfg(feature = "runtime")]
mod compile;
#[cfg(feature = "runtime")]
mod dalvik_jar;
mod dex;
mod dump;
mod installed_jdk;
#[cfg(feature = "runtime")]
mod jdk_folder;
#[cfg(feature = "runtime")]
mod package;
mod report;
#[cfg(feature = "runtime")]
mod run;
#[cfg(feature = "runtime")]
mod zygote;

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

const EXAMPLES: &str = "\
Examples:
  dexel run Hello.java
  dexel run -Xmx2g -jar app.jar input.txt
  dexel dex --release --min-api 26 --output out app.jar
  dexel dump java.lang.String --method hashCode

`dexel COMMAND --help` describes a command.";

#[derive(Parser)]
#[command(name = "dexel", version, about, after_help = EXAMPLES)]
enum Command {
    /// Run a Java program; takes java's command line
    #[cfg(feature = "runtime")]
    Run(OwnSyntax),
    /// Turn class files into DEX files; takes D8's command line
    Dex(OwnSyntax),
    /// Make an image of jars, for a run to start warm from
    #[cfg(feature = "runtime")]
    Compile(compile::Arguments),
    /// Look after the images that runs make for themselves
    #[cfg(feature = "runtime")]
    #[command(subcommand)]
    Cache(cache::Action),
    /// Put an application in a folder that runs without a JDK
    #[cfg(feature = "runtime")]
    Package(package::Arguments),
    /// Hold a class path ready, and fork a process for each run
    #[cfg(feature = "runtime")]
    Zygote(zygote::Arguments),
    /// Explain a garbage collection log in one HTML page
    Report(report::Arguments),
    /// Write a JDK folder whose java, javac and other tools are Dexel
    #[cfg(feature = "runtime")]
    Jdk(jdk_folder::Arguments),
    /// Write a jar of the dalvik.system classes to compile against
    #[cfg(feature = "runtime")]
    DalvikJar(dalvik_jar::Arguments),
    /// Show the bytecode, IR or machine code of a class
    Dump(dump::Arguments),
    /// Print a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
}

/// The arguments of a command that stands in for another tool, and parses that tool's syntax itself.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
struct OwnSyntax {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

fn main() -> ExitCode {
    #[cfg(feature = "runtime")]
    if let Some(status) = run::tools::run_if_launcher() {
        return status;
    }
    // Start-up time counts for `run`, so it does not wait for the other commands' parser to be built.
    #[cfg(feature = "runtime")]
    if std::env::args_os().nth(1).is_some_and(|command| command == "run") {
        return run::main(std::env::args_os().skip(2).collect());
    }
    execute(Command::parse()).unwrap_or_else(|error| {
        // A reader such as `head` may leave early, and that needs no message.
        if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            eprintln!("error: {error:#}");
        }
        ExitCode::FAILURE
    })
}

fn execute(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        #[cfg(feature = "runtime")]
        Command::Run(own) => return Ok(run::main(own.arguments)),
        #[cfg(feature = "runtime")]
        Command::Compile(arguments) => compile::main(arguments)?,
        #[cfg(feature = "runtime")]
        Command::Cache(action) => cache::main(action)?,
        #[cfg(feature = "runtime")]
        Command::Package(arguments) => package::main(arguments)?,
        #[cfg(feature = "runtime")]
        Command::Zygote(arguments) => return zygote::main(arguments),
        Command::Report(arguments) => report::main(arguments)?,
        #[cfg(feature = "runtime")]
        Command::Jdk(arguments) => jdk_folder::main(arguments)?,
        #[cfg(feature = "runtime")]
        Command::DalvikJar(arguments) => dalvik_jar::main(arguments)?,
        Command::Dump(arguments) => dump::main(arguments)?,
        Command::Dex(own) => return dex::main(own.arguments),
        Command::Completions { shell } => {
            clap_complete::generate(shell, &mut Command::command(), "dexel", &mut io::stdout());
        }
    }
    Ok(ExitCode::SUCCESS)
}
