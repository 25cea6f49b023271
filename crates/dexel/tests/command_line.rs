//! `dexel run` as a user meets it: each way to name a program, and `java`'s answers to bad input.

mod support;

use std::fs;
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use dexel_archive::{Compression, Manifest, PackedEntry, ZipWriter};
use tempfile::TempDir;

const ECHO: &str = "app/Echo.class";

/// A working folder with the module `echo` in `classes`, and its main class in `lib/echo.jar`.
struct Project(TempDir);

impl Project {
    fn new() -> Project {
        let project = Project(tempfile::tempdir().unwrap());
        let classes = support::compiled(&support::java_files("tests/launch"));
        for class in [ECHO, "app/Hoard.class", "app/NoMain.class", "module-info.class"] {
            project.write(&format!("classes/{class}"), fs::read(classes.join(class)).unwrap());
        }
        project.jar("lib/echo.jar", ECHO, &project.echo());
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn echo(&self) -> Vec<u8> {
        fs::read(self.path("classes").join(ECHO)).unwrap()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn jar(&self, name: &str, entry: &str, content: &[u8]) {
        let mut writer = ZipWriter::new(b"#!/bin/sh\nexit 1\n".to_vec());
        writer.add(&PackedEntry::new(entry, content, Compression::Fast)).unwrap();
        self.write(name, writer.finish().unwrap());
    }

    fn run(&self, line: &str) -> Command {
        let mut command = support::dexel_run();
        command.current_dir(&self.0).args(line.split_whitespace());
        command
    }
}

#[track_caller]
fn prints(command: &mut Command, expected: &'static str) {
    command.assert().success().stdout(expected);
}

#[track_caller]
fn fails(command: &mut Command, message: &str) {
    let done = command.assert().code(1);
    let errors = String::from_utf8_lossy(&done.get_output().stderr);
    assert!(errors.contains(message), "expected `{message}` in:\n{errors}");
}

fn output_of(command: &mut Command) -> String {
    String::from_utf8_lossy(&command.assert().success().get_output().stdout).into_owned()
}

#[test]
fn arguments_after_the_main_class_belong_to_the_program() {
    let project = Project::new();
    let mut command = project.run("-Dk=a=b -cp classes app.Echo -version @file k");
    prints(command.args(["", "é 世"]), "[-version, @file, k, , é 世]\na=b\n");
}

#[test]
fn the_class_path_comes_from_wildcards_the_environment_or_the_folder() {
    let project = Project::new();
    prints(
        &mut project.run("--class-path=none/*:lib/* app.Echo java.class.path"),
        "[java.class.path]\nnone/*:lib/echo.jar\n",
    );
    prints(project.run("app.Echo").env("CLASSPATH", "lib/*"), "[]\n");
    prints(project.run("-classpath classes app.Echo").env("CLASSPATH", "none"), "[]\n");
    prints(project.run("app/Echo").current_dir(project.path("classes")), "[]\n");
}

#[test]
fn a_jar_names_its_main_class_and_class_path() {
    let project = Project::new();
    project.jar("my app.jar", Manifest::PATH, b"Main-Class: app.\r\n Echo\r\nClass-Path: lib/echo.jar\r\n");
    let mut command = project.run("-cp ignored -jar -Xmx64m");
    prints(command.args(["my app.jar", "java.class.path"]), "[java.class.path]\nmy app.jar\n");
}

#[test]
fn a_module_runs_from_the_module_path() {
    let project = Project::new();
    prints(&mut project.run("-p classes -m echo/app.Echo jdk.module.main -x"), "[jdk.module.main, -x]\necho\n");
    assert!(output_of(&mut project.run("-p classes --list-modules")).contains("\necho file:"));
    assert!(output_of(&mut project.run("-d java.sql")).contains("exports java.sql\n"));
}

#[test]
fn a_source_file_is_compiled_and_run() {
    let project = Project::new();
    let hello = support::repository().join("examples/Hello.java");
    assert!(output_of(project.run("").arg(hello)).starts_with("Hello from "));
    project.write(
        "script",
        "#!/usr/bin/env java\nclass S { public static void main(String[] a) { System.out.print(a[0]); } }",
    );
    prints(&mut project.run("--source 17 script word"), "word");
    project.write("Bad.java", "class Bad { int x = \"text\"; }");
    fails(&mut project.run("Bad.java"), "Bad.java:1: error: incompatible types");
}

#[test]
fn options_come_from_files_and_the_environment() {
    let project = Project::new();
    project.write("options", "-cp classes # a comment\r\n\"-Da=x y\"\r\napp.Echo a\r\n");
    let mut command = project.run("-Db=line @options b c d");
    command.env("JAVA_TOOL_OPTIONS", "-Db=tool -Dc=tool '-Dd=to ol'").env("JDK_JAVA_OPTIONS", "-Dc=launcher");
    prints(&mut command, "[a, b, c, d]\nx y\nline\nlauncher\nto ol\n");
    fails(
        project.run("app.Echo").env("JDK_JAVA_OPTIONS", "-jar"),
        "Option -jar is not allowed in environment variable",
    );
}

#[test]
fn assertions_follow_their_scope() {
    let project = Project::new();
    fails(&mut project.run("-ea:app... -cp classes app.Echo"), "java.lang.AssertionError: assertions are on");
    prints(&mut project.run("-ea -da:app.Echo -cp classes app.Echo"), "[]\n");
    prints(&mut project.run("-ea --dry-run -cp classes app.Echo"), "");
}

#[test]
fn commands_run_once_when_the_heap_is_full() {
    let project = Project::new();
    let mut command = project.run("-Xmx32m -cp classes");
    command.args(["-XX:OnOutOfMemoryError=echo %p >>log; echo %%p >>log", "-XX:OnOutOfMemoryError=echo last >>log"]);
    let output = output_of(command.args(["app.Hoard", "0"]));
    let process = output.lines().nth_back(1).unwrap();
    assert_eq!(fs::read_to_string(project.path("log")).unwrap(), format!("{process}\n%p\nlast\n"));
}

#[test]
fn finalization_can_be_switched_off() {
    let project = Project::new();
    assert!(
        output_of(&mut project.run("-Xmx32m --finalization=enabled -cp classes app.Hoard 60000")).ends_with("true\n")
    );
    assert!(
        output_of(&mut project.run("-Xmx32m --finalization=disabled -cp classes app.Hoard 100")).ends_with("false\n")
    );
}

#[test]
fn the_management_agent_reads_its_properties() {
    let project = Project::new();
    fails(&mut project.run("-Dcom.sun.management.config.file=absent -cp classes app.Echo"), "Config file not found");
}

#[test]
fn the_limit_on_open_files_is_raised() {
    let project = Project::new();
    project.write("Limit.java", "class Limit { public static void main(String[] a) throws Exception { new ProcessBuilder(\"sh\", \"-c\", \"ulimit -n\").inheritIO().start().waitFor(); } }");
    for (flag, expected) in [("-Dk", "200\n"), ("-XX:-MaxFDLimit", "100\n")] {
        let dexel = support::dexel_run();
        let mut shell = support::isolated("sh");
        shell.current_dir(&project.0).args(["-c", "ulimit -Sn 100 && ulimit -Hn 200 && exec \"$@\"", "sh"]);
        prints(shell.arg(dexel.get_program()).args(dexel.get_args()).args([flag, "Limit.java"]), expected);
    }
}

#[test]
fn scripts_can_read_the_final_flags() {
    let flags =
        output_of(&mut Project::new().run("-XX:+PrintFlagsFinal -XX:MaxRAMPercentage=50 -XX:MaxRAM=128m -version"));
    assert!(flags.lines().any(|line| line.split_whitespace().skip(1).take(3).eq(["MaxHeapSize", "=", "67108864"])));
}

#[test]
fn the_root_class_can_be_patched() {
    let project = Project::new();
    let copy = "Files.write(Path.of(\"base/java/lang/Object.class\"), Object.class.getResourceAsStream(\"Object.class\").readAllBytes());";
    project.write("base/java/lang/Object.class", "");
    project.write(
        "Copy.java",
        format!(
            "import java.nio.file.*; class Copy {{ public static void main(String[] a) throws Exception {{ {copy} }} }}"
        ),
    );
    prints(&mut project.run("Copy.java"), "");
    prints(&mut project.run("--patch-module java.base=base -cp classes app.Echo"), "[]\n");
}

#[test]
fn the_version_names_the_mode() {
    let project = Project::new();
    assert!(output_of(&mut project.run("-Xint --version")).contains("interpreted mode"));
    assert_eq!(output_of(&mut project.run("--full-version app.Echo")).lines().count(), 1);
    prints(&mut project.run("-XX:+UseSerialGC -XX:MaxMetaspaceSize=256m -Xshare:off -version"), "");
}

#[test]
fn bad_options_are_refused_by_name() {
    let project = Project::new();
    for (line, message) in [
        ("", "Usage: "),
        ("--illegal-native-access=no app.Echo", "--illegal-native-access not recognized: 'no'"),
        ("-Djava.ext.dirs=lib app.Echo", "-Djava.ext.dirs=lib is not supported"),
        ("-Xnonsense app.Echo", "Unrecognized option: -Xnonsense\nError: Could not create the Java Virtual Machine."),
        ("-XX:+Nonsense app.Echo", "Unrecognized VM option 'Nonsense'"),
        ("-XX:+Nonsense", "Unrecognized VM option 'Nonsense'"),
        ("-Xmx1q app.Echo", "-Xmx1q"),
        ("-cp", "Error: -cp requires class path specification"),
        ("--add-opens -ea", "Error: --add-opens requires modules to be specified"),
        ("-jar", "Error: -jar requires jar file specification"),
        ("@absent", "Error: could not open `absent'"),
    ] {
        fails(&mut project.run(line), message);
    }
}

#[test]
fn a_missing_or_damaged_program_gives_javas_error() {
    let project = Project::new();
    let echo = project.echo();
    project.write("text.jar", "not a zip");
    project.jar("plain.jar", Manifest::PATH, b"Manifest-Version: 1.0\n");
    project.write("cut/app/Echo.class", &echo[..echo.len() / 2]);
    project.write("new/app/Echo.class", [&echo[..7], &[200], &echo[8..]].concat());
    project.write("moved/Echo.class", &echo);
    for (line, message) in [
        ("Absent", "Error: Could not find or load main class Absent\nCaused by: java.lang.ClassNotFoundException"),
        ("-cp classes app.NoMain", "Error: Main method not found in class app.NoMain"),
        ("-jar absent.jar", "Error: Unable to access jarfile absent.jar"),
        ("-jar text.jar", "Error: Invalid or corrupt jarfile text.jar"),
        ("-jar plain.jar", "no main manifest attribute, in plain.jar"),
        ("-cp cut app.Echo", "java.lang.ClassFormatError"),
        ("-cp new app.Echo", "java.lang.UnsupportedClassVersionError"),
        ("-cp moved Echo", "java.lang.NoClassDefFoundError"),
    ] {
        fails(&mut project.run(line), message);
    }
    project.run("-m absent/app.Echo").assert().code(1);
}

#[test]
fn what_dexel_lacks_is_refused_with_the_reason() {
    let project = Project::new();
    fails(&mut project.run("-Xmx64g app.Echo"), "at most 32 GiB");
    fails(&mut project.run("-agentlib:jdwp app.Echo"), "Option -agentlib:jdwp is not supported");
}

#[test]
fn without_a_usable_jdk_dexel_says_what_to_do() {
    let project = Project::new();
    project.write("old/release", "JAVA_VERSION=\"11.0.2\"\n");
    fails(project.run("A").env("JAVA_HOME", "old"), "Java version 11.0.2, which is not supported.\nInstall OpenJDK 17");
    fails(project.run("A").env("JAVA_HOME", "lib"), "lib is not a JDK");
    fails(project.run("A").env_remove("JAVA_HOME").env("PATH", Path::new("lib")), "there is no java on the PATH");
    assert!(output_of(project.run("--help").env("JAVA_HOME", "lib")).contains("-XX:TieredStopAtLevel=N"));
}

#[test]
fn the_tools_of_a_jdk_folder_run_on_dexel() {
    let project = Project::new();
    let tool = |program: &Path, line: &str| {
        let mut command = support::isolated(program);
        command.current_dir(&project.0).args(line.split(' '));
        command
    };
    let in_folder = |name: &str, line: &str| tool(&project.path("jdk/bin").join(name), line);
    let dexel = Path::new(env!("CARGO_BIN_EXE_dexel"));
    fails(&mut tool(dexel, "jdk lib"), "lib is not empty");
    prints(&mut tool(dexel, "jdk jdk"), "");
    prints(in_folder("dexel", "jdk jdk").env("JAVA_HOME", "jdk"), "");
    assert!(!project.path("jdk/lib/server").exists());

    let settings = in_folder("jlink", "-J-XshowSettings:properties --version").assert().success();
    assert!(!String::from_utf8_lossy(&settings.get_output().stderr).contains(project.path("jdk").to_str().unwrap()));

    project.write("snippets", "app.Echo.main(new String[] {\"k\"})\n/exit\n");
    prints(&mut in_folder("jshell", "-J-Djava.util.prefs.userRoot=. --class-path lib/* -R-Dk=v snippets"), "[k]\nv\n");

    project.write("Use.java", "class Use extends app.Echo { }");
    prints(&mut in_folder("javac", "-cp lib/* -J-Xmx200m Use.java"), "");
    let output = output_of(in_folder("java", "-cp .:lib/* Use java.home java.vm.vendor").env("JAVA_HOME", "none"));
    let home = project.path("jdk").canonicalize().unwrap();
    assert_eq!(output, format!("[java.home, java.vm.vendor]\n{}\nDexel\n", home.display()));
}
