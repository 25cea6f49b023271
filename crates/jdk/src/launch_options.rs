//! What `java`'s command line asks for.

use std::ffi::OsString;

use dexel_vm::options::VmOptions;

#[derive(Clone, Debug)]
pub struct Launch {
    pub vm: VmOptions,
    pub main: Main,
    /// What `main` receives, still in the platform's encoding. For [`Main::Source`] the first is the source file.
    pub arguments: Vec<OsString>,
    /// Carried out in order once the VM is up, before the main class is loaded.
    pub requests: Vec<Request>,
    /// Load the main class, but do not run it.
    pub dry_run: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Main {
    Class(OsString),
    Jar(OsString),
    /// `MODULE` or `MODULE/CLASS`.
    Module(OsString),
    Source,
    /// The requests are the whole job.
    None,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    /// `LauncherHelper.showSettings`, with the whole `-XshowSettings[:category]` flag.
    ShowSettings(String),
    /// `LauncherHelper.showResolvedModules`.
    ShowResolvedModules,
    /// `LauncherHelper.listModules`.
    ListModules,
    /// `LauncherHelper.describeModule`.
    DescribeModule(String),
    /// `VersionProps.print`.
    PrintVersion { to_stderr: bool },
    /// The JDK's version with its build, in one line.
    PrintFullVersion { to_stderr: bool },
    /// Print each method's IR after a pass, or else its machine code.
    ListCompiled { methods: Vec<MethodName>, after_pass: Option<String> },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MethodName {
    /// The internal name, with slashes.
    pub class: String,
    pub name: String,
    pub descriptor: String,
}

impl Launch {
    /// The `mode` and `what` to pass to `LauncherHelper.checkAndLoadMain`.
    pub fn main_for_launcher(&self) -> Option<(i32, OsString)> {
        Some(match &self.main {
            Main::Class(class) => (1, class.clone()),
            Main::Jar(jar) => (2, jar.clone()),
            Main::Module(module) => (3, module.clone()),
            Main::Source if self.vm.feature_version < 22 => {
                (4, "jdk.compiler/com.sun.tools.javac.launcher.Main".into())
            }
            Main::Source => (4, "jdk.compiler/com.sun.tools.javac.launcher.SourceLauncher".into()),
            Main::None => return None,
        })
    }
}
