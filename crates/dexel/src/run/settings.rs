//! What a zygote fixes for all its children: the VM's options, the class path and the JDK.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use dexel_vm::image::ImageFile;

use super::command_line::{self, Parsed};
use super::{configure_vm, start};
use crate::installed_jdk::InstalledJdk;

const CLASS_PATH: &str = "-Djava.class.path=";

pub struct Settings {
    options: Vec<String>,
    pub class_path: Vec<PathBuf>,
    java_home: PathBuf,
}

/// Properties and assertions are each run's own.
fn is_shared(option: &str) -> bool {
    let own = [
        "-D",
        "-ea",
        "-da",
        "-esa",
        "-dsa",
        "-enableassertions",
        "-disableassertions",
        "-enablesystem",
        "-disablesystem",
    ];
    !own.iter().any(|prefix| option.starts_with(prefix))
}

fn shared_options(options: &[String]) -> Vec<String> {
    options.iter().filter(|option| is_shared(option)).cloned().collect()
}

fn class_path_in(options: &[String]) -> Option<Vec<PathBuf>> {
    let text = options.iter().rev().find_map(|option| option.strip_prefix(CLASS_PATH))?;
    std::env::split_paths(text).map(|entry| std::path::absolute(PathBuf::from(".").join(entry)).ok()).collect()
}

impl Settings {
    pub fn of(mut arguments: Vec<OsString>) -> Result<Settings> {
        arguments.push("Main".into());
        let Parsed::Run(line) = command_line::parse_for_tool(arguments)? else {
            bail!("a zygote takes only VM options")
        };
        ensure!(line.arguments.is_empty(), "a zygote takes only VM options, and no program");
        let vm = configure_vm(InstalledJdk::find()?, line.vm_options.clone())?;
        let class_path = class_path_in(&line.vm_options).unwrap_or_default();
        Ok(Settings { options: shared_options(&line.vm_options), class_path, java_home: vm.java_home })
    }

    /// Runs a command line that agrees with these settings.
    pub fn run(&self, arguments: Vec<OsString>, image: ImageFile) -> ExitCode {
        let agreed = command_line::parse(arguments).and_then(|mut parsed| {
            if let Parsed::Run(line) = &mut parsed {
                let given = shared_options(&line.vm_options);
                ensure!(given == self.options, "the zygote's VM options are {:?}, not {given:?}", self.options);
                let class_path = std::env::join_paths(&self.class_path)?.to_string_lossy().into_owned();
                match class_path_in(&line.vm_options) {
                    Some(other) => ensure!(other == self.class_path, "the zygote's class path is {class_path}"),
                    None => line.vm_options.push(format!("{CLASS_PATH}{class_path}")),
                }
            }
            Ok(parsed)
        });
        start(agreed, || InstalledJdk::at(&self.java_home), Some(image))
    }
}
