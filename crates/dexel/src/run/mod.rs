//! `dexel run`: turns `java`'s command line into a [`Launch`].
//!
//! As in `java` there are two layers. The launcher's own syntax ([`command_line`]) decides what to run, and passes the
//! rest on as VM options ([`vm_flags`]), which the environment can add to. Messages and exit statuses are `java`'s.

mod argument_files;
mod class_path;
mod command_line;
mod help;
mod hotspot_flags;
mod settings;
pub mod tools;
mod vm_flags;

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use dexel_archive::Zip;
use dexel_jdk::launch_options::{Launch, Main};
use dexel_vm::image::ImageFile;
use dexel_vm::options::VmOptions;

use self::command_line::{CommandLine, Parsed};
use crate::installed_jdk::InstalledJdk;
pub use settings::Settings;

const NO_VM: &str = "\
Error: Could not create the Java Virtual Machine.
Error: A fatal exception has occurred. Program will exit.";

pub fn main(arguments: Vec<OsString>) -> ExitCode {
    if let [flag, socket, rest @ ..] = &arguments[..]
        && flag == "--zygote"
    {
        return crate::zygote::call(socket.as_ref(), rest.to_vec()).unwrap_or_else(|error| {
            eprintln!("Error: {error:#}");
            ExitCode::FAILURE
        });
    }
    start(command_line::parse(arguments), InstalledJdk::find, None)
}

/// `image` is used unless the command line names another.
fn start(
    parsed: Result<Parsed>,
    find_jdk: impl FnOnce() -> Result<InstalledJdk>,
    image: Option<ImageFile>,
) -> ExitCode {
    let launch = match parsed.map_err(launcher_error) {
        Ok(Parsed::Help { to_stderr }) => return help::print(to_stderr, 0),
        Ok(Parsed::NoProgram(options)) => match find_jdk().map(|jdk| configure_vm(jdk, options)) {
            Ok(Err(error)) => Err(anyhow!("{error}\n{NO_VM}")),
            _ => return help::print(true, 1),
        },
        Ok(Parsed::Run(command_line)) => find_jdk().map_err(launcher_error).and_then(|jdk| prepare(jdk, command_line)),
        Err(error) => Err(error),
    };
    match launch {
        Ok(mut launch) => {
            launch.vm.image = launch.vm.image.or(image);
            crate::cache::join(&mut launch);
            launch.vm.profile_file.clone().into_iter().for_each(save_profile_at_exit);
            dexel_jdk::launch(launch)
        }
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn save_profile_at_exit(path: std::path::PathBuf) {
    dexel_jdk::at_exit(move || {
        if let Err(error) = std::fs::write(&path, dexel_vm::image::record().to_bytes()) {
            eprintln!("dexel: cannot write the profile {}: {error}", path.display());
        }
    });
}

fn launcher_error(error: anyhow::Error) -> anyhow::Error {
    anyhow!("Error: {error}")
}

fn prepare(jdk: InstalledJdk, command_line: CommandLine) -> Result<Launch> {
    let CommandLine { vm_options, main, arguments, requests, dry_run } = command_line;
    if let Main::Jar(jar) = &main {
        check_jar(jar).map_err(launcher_error)?;
    }
    let vm = configure_vm(jdk, vm_options).map_err(|error| anyhow!("{error}\n{NO_VM}"))?;
    let mut launch = Launch { vm, main, arguments, requests, dry_run };
    if let Some((_, what)) = launch.main_for_launcher() {
        let words: Vec<_> = [&what].into_iter().chain(&launch.arguments).map(|word| word.to_string_lossy()).collect();
        launch.vm.set_property("sun.java.command", words.join(" "));
    }
    Ok(launch)
}

fn check_jar(jar: &OsStr) -> Result<()> {
    File::open(jar).with_context(|| format!("Unable to access jarfile {}", jar.display()))?;
    Zip::probe(jar).with_context(|| format!("Invalid or corrupt jarfile {}", jar.display()))
}

fn configure_vm(jdk: InstalledJdk, given: Vec<String>) -> Result<VmOptions> {
    let options = [vm_options_in("JAVA_TOOL_OPTIONS")?, given, vm_options_in("_JAVA_OPTIONS")?].concat();
    let mut vm = VmOptions::new(jdk.home, jdk.feature_version);
    vm.set_property("java.class.path", "");
    vm.set_property("sun.java.launcher", "SUN_STANDARD");
    vm_flags::apply(&mut vm, options)?;
    Ok(vm)
}

fn vm_options_in(variable: &str) -> Result<Vec<String>> {
    let Some(text) = env::var_os(variable) else { return Ok(Vec::new()) };
    let text = text.to_string_lossy();
    eprintln!("Picked up {variable}: {text}");
    argument_files::split_quoted(&text).with_context(|| format!("Unmatched quote in {variable}"))
}
