//! The optimizer's view of methods. It needs loaded classes, so a VM is started to ask it.

use std::iter;
use std::path::Path;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use dexel_jdk::launch_options::{Launch, Main, MethodName, Request};
use dexel_vm::options::VmOptions;

use super::{Arguments, Method};
use crate::installed_jdk::InstalledJdk;

#[derive(clap::Args)]
#[group(multiple = false)]
pub struct View {
    /// Show the optimizer's graph after this pass, as compiled with no profile
    #[arg(long, value_name = "PASS", value_parser = PossibleValuesParser::new(dexel_ir::pass_names().chain(iter::once("all"))))]
    ir: Option<String>,
    /// Show the optimizer's machine code
    #[arg(long)]
    machine: bool,
}

impl View {
    pub fn is_chosen(&self) -> bool {
        self.machine || self.ir.is_some()
    }
}

pub fn print(arguments: Arguments, methods: Vec<Method>) -> Result<()> {
    let jdk = InstalledJdk::find()?;
    let mut vm = VmOptions::new(jdk.home, jdk.feature_version);
    let target = Path::new(&arguments.target);
    let home = match target.extension() {
        Some(end) if end == "class" => {
            let package_depth = methods[0].class.matches('/').count();
            target.canonicalize()?.ancestors().nth(package_depth + 1).map(Path::to_owned)
        }
        _ => target.is_file().then(|| target.to_owned()),
    };
    let home = home.map_or(String::new(), |home| format!("{}:", home.display()));
    vm.set_property("java.class.path", home + &arguments.class_path);
    let methods =
        methods.into_iter().map(|Method { class, name, descriptor, .. }| MethodName { class, name, descriptor });
    let request = Request::ListCompiled { methods: methods.collect(), after_pass: arguments.compiled.ir };
    dexel_jdk::launch(Launch { vm, main: Main::None, arguments: Vec::new(), requests: vec![request], dry_run: false })
}
