//! The JDK's launchers. In a folder that `dexel jdk` wrote, this program goes by each of their names.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use super::{class_path, command_line};
use crate::installed_jdk::InstalledJdk;

struct Tool {
    name: &'static str,
    main: &'static str,
    /// It loads users' code, such as annotation processors, which may need any module.
    all_modules: bool,
}

const fn tool(name: &'static str, main: &'static str) -> Tool {
    Tool { name, main, all_modules: false }
}

const fn host(name: &'static str, main: &'static str) -> Tool {
    Tool { name, main, all_modules: true }
}

const TOOLS: &[Tool] = &[
    tool("jar", "jdk.jartool/sun.tools.jar.Main"),
    tool("jarsigner", "jdk.jartool/sun.security.tools.jarsigner.Main"),
    host("javac", "jdk.compiler/com.sun.tools.javac.Main"),
    host("javadoc", "jdk.javadoc/jdk.javadoc.internal.tool.Main"),
    tool("javap", "jdk.jdeps/com.sun.tools.javap.Main"),
    tool("jcmd", "jdk.jcmd/sun.tools.jcmd.JCmd"),
    tool("jdb", "jdk.jdi/com.sun.tools.example.debug.tty.TTY"),
    tool("jdeprscan", "jdk.jdeps/com.sun.tools.jdeprscan.Main"),
    tool("jdeps", "jdk.jdeps/com.sun.tools.jdeps.Main"),
    tool("jimage", "jdk.jlink/jdk.tools.jimage.Main"),
    tool("jinfo", "jdk.jcmd/sun.tools.jinfo.JInfo"),
    host("jlink", "jdk.jlink/jdk.tools.jlink.internal.Main"),
    tool("jmap", "jdk.jcmd/sun.tools.jmap.JMap"),
    tool("jmod", "jdk.jlink/jdk.tools.jmod.Main"),
    tool("jnativescan", "jdk.jdeps/com.sun.tools.jnativescan.Main"),
    tool("jpackage", "jdk.jpackage/jdk.jpackage.main.Main"),
    tool("jps", "jdk.jcmd/sun.tools.jps.Jps"),
    host("jrunscript", "java.scripting/com.sun.tools.script.shell.Main"),
    host("jshell", "jdk.jshell/jdk.internal.jshell.tool.JShellToolProvider"),
    tool("jstack", "jdk.jcmd/sun.tools.jstack.JStack"),
    tool("jstat", "jdk.jcmd/sun.tools.jstat.Jstat"),
    tool("jwebserver", "jdk.httpserver/sun.net.httpserver.simpleserver.JWebServer"),
    tool("keytool", "java.base/sun.security.tools.keytool.Main"),
    tool("rmiregistry", "java.rmi/sun.rmi.registry.RegistryImpl"),
    tool("serialver", "jdk.compiler/sun.tools.serialver.SerialVer"),
];

/// With no `jmods`, these copy the files of the JDK that they run on, and refuse any that is not as it was shipped.
const LINKERS: [&str; 2] = ["jlink", "jpackage"];

const CLASS_PATH_OPTIONS: [&str; 3] = ["-cp", "-classpath", "--class-path"];

/// jshell's other options with a value that the VM under the snippets needs too.
const SNIPPET_OPTIONS: [&str; 2] = ["--module-path", "--add-modules"];

/// Every launcher but `java`.
pub fn names() -> impl Iterator<Item = &'static str> {
    TOOLS.iter().map(|tool| tool.name)
}

/// Acts as the launcher that this process was started as, if it is one.
pub fn run_if_launcher() -> Option<ExitCode> {
    let mut arguments = env::args_os();
    let program = arguments.next()?;
    let name = Path::new(&program).file_name()?;
    if let Some((path, before)) = (name != "dexel").then(crate::package::own_launch).flatten() {
        // On another processor the image is of no use, and the program still runs.
        let image = dexel_vm::image::ImageFile { path, is_intact: false, on_refusal: |_, _| () };
        let parsed = command_line::parse_for_tool(before.into_iter().chain(arguments).collect());
        return Some(super::start(parsed, InstalledJdk::around_this_program, Some(image)));
    }
    let parsed = match TOOLS.iter().find(|tool| name == tool.name) {
        Some(tool) => command_line::parse_for_tool(tool.java_arguments(arguments)),
        None if name == "java" => command_line::parse(arguments.collect()),
        None => return None,
    };
    let is_linker = LINKERS.iter().any(|linker| name == *linker);
    let find_jdk =
        || InstalledJdk::around_this_program().and_then(|jdk| if is_linker { jdk.original() } else { Ok(jdk) });
    Some(super::start(parsed, find_jdk, None))
}

impl Tool {
    /// `-JOPTION` goes to the VM wherever it stands, and the rest to the tool.
    fn java_arguments(&self, given: impl Iterator<Item = OsString>) -> Vec<OsString> {
        let (mut for_vm, mut for_tool) = (Vec::<OsString>::new(), Vec::<OsString>::new());
        if self.all_modules {
            for_vm.push("--add-modules=ALL-DEFAULT".into());
        }
        // javac takes this property to mean that its own class path is not the user's.
        for_vm.push("-Dapplication.home".into());
        if let Ok(path) = env::var("CLASSPATH") {
            for_vm.push(format!("-Denv.class.path={}", class_path::expand_wildcards(&path)).into());
        }
        for argument in given {
            let after_option =
                for_tool.last().is_some_and(|last| CLASS_PATH_OPTIONS.iter().any(|option| last == option));
            let text = argument.to_str().unwrap_or_default();
            if let Some(option) = text.strip_prefix("-J") {
                for_vm.push(option.into());
            } else if let Some(path) = text.strip_prefix("--class-path=") {
                for_tool.push(format!("--class-path={}", class_path::expand_wildcards(path)).into());
            } else if after_option && text.contains('*') {
                for_tool.push(class_path::expand_wildcards(text).into());
            } else {
                for_tool.push(argument);
            }
        }
        if self.name == "jshell" {
            run_snippets_locally(&mut for_vm, &mut for_tool);
        }
        for_vm.push(format!("--module={}", self.main).into());
        [for_vm, for_tool].concat()
    }
}

/// jshell drives its second VM through a debugger. With none, its own VM runs the snippets and needs their options.
fn run_snippets_locally(for_vm: &mut Vec<OsString>, for_tool: &mut Vec<OsString>) {
    let mut words = for_tool.iter().map(|word| word.to_str().unwrap_or_default());
    if words.clone().any(|word| word.starts_with("--execution")) {
        return;
    }
    while let Some(word) = words.next() {
        let (name, value) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        if CLASS_PATH_OPTIONS.contains(&name) || SNIPPET_OPTIONS.contains(&name) {
            for_vm.extend([name, value.or_else(|| words.next()).unwrap_or_default()].map(OsString::from));
        } else if let Some(option) = word.strip_prefix("-R").or((word == "--enable-preview").then_some(word)) {
            for_vm.push(option.into());
        }
    }
    for_tool.insert(0, "--execution=local".into());
}
