//! Runs each program in `tests/programs` in each mode, and checks its output against the `.out` file beside it.
//!
//! A program's first lines may be `// flags: ...` and `// exit: STATUS`. With `DEXEL_RECORD=1`, the selected programs
//! run on the JDK's own `java` and their `.out` files are written.
//!
//! They also run once on each newer JDK in `/usr/lib/jvm` or `DEXEL_TEST_JDKS`, as do those in `programs/jdk21` in
//! every mode.

#[path = "support/dex_modes.rs"]
mod dex_modes;
mod support;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use assert_cmd::Command;
use libtest_mimic::{Arguments, Failed, Trial};

const MODES: &[(&str, &str)] = &[
    ("interpreted", "-Xint"),
    ("default", ""),
    // Waiting for the compiler makes sure that hot code runs optimized, however short the program is.
    ("batch", "-Xbatch -XX:+VerifyIR"),
    ("compiled", "-Xcomp -XX:+VerifyIR"),
    ("compile_stress", "-XX:+CompileStress -XX:+VerifyIR"),
    ("gc_stress", "-Xbatch -XX:GCStress=4999 -XX:+VerifyHeap"),
];

static CLASSES: LazyLock<PathBuf> =
    LazyLock::new(|| support::compiled(&["tests/programs", "tests/support"].map(support::java_files).concat()));

fn main() {
    let recording = env::var_os("DEXEL_RECORD").is_some();
    let mut trials = Vec::new();
    for source in support::java_files("tests/programs") {
        let name = class_name(&source).to_owned();
        if recording {
            trials.push(Trial::test(name, move || record(&source)));
            continue;
        }
        for (mode, flags) in MODES {
            let source = source.clone();
            trials.push(Trial::test(format!("{name}::{mode}"), move || check(&source, flags, &CLASSES, None)));
        }
        for mode in dex_modes::DEX_MODES.iter().filter(|mode| mode.suits(&name)) {
            let source = source.clone();
            let test = move || check(&source, mode.run_flags, mode.dexed(&CLASSES), None);
            trials.push(Trial::test(format!("{name}::{}", mode.name), test));
        }
    }
    if !recording {
        trials.extend(support::newer_jdks().flat_map(|(version, home)| trials_on(version, home.leak())));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn trials_on(version: u32, home: &'static Path) -> Vec<Trial> {
    let mut trials = Vec::new();
    for source in support::java_files("tests/programs") {
        let name = format!("{}::jdk{version}", class_name(&source));
        trials.push(Trial::test(name, move || check(&source, "", &CLASSES, Some(home))));
    }
    for source in support::java_files("tests/programs/jdk21") {
        for (mode, flags) in MODES {
            let (name, source) = (format!("{}::jdk{version}_{mode}", class_name(&source)), source.clone());
            trials.push(Trial::test(name, move || {
                let classes = support::compiled_by(&home.join("bin/javac"), 21, std::slice::from_ref(&source));
                check(&source, flags, &classes, Some(home))
            }));
        }
    }
    trials
}

fn class_name(source: &Path) -> &str {
    source.file_stem().and_then(|stem| stem.to_str()).expect("a program has a class's name")
}

fn record(source: &Path) -> Result<(), Failed> {
    let (output, _) = run(support::isolated(support::jdk_tool("java")), source, "-Xint", &CLASSES)?;
    Ok(fs::write(source.with_extension("out"), output)?)
}

fn check(source: &Path, flags: &str, classes: &Path, jdk: Option<&Path>) -> Result<(), Failed> {
    let expected = fs::read_to_string(source.with_extension("out"))?;
    let mut command = support::dexel_run();
    command.envs(jdk.map(|home| ("JAVA_HOME", home)));
    let (output, context) = run(command, source, flags, classes)?;
    if output == expected {
        return Ok(());
    }
    let only_in = |text: &str, other: &str, sign: char| -> String {
        let lines = text.lines().zip(other.lines().map(Some).chain(std::iter::repeat(None)));
        lines.filter(|(own, other)| Some(own) != other.as_ref()).map(|(own, _)| format!("{sign} {own}\n")).collect()
    };
    Err(format!("{}{}{context}", only_in(&expected, &output, '-'), only_in(&output, &expected, '+')).into())
}

/// Runs a program in an empty folder and checks its exit status. Gives its output, and what a failure should show.
fn run(mut command: Command, source: &Path, mode_flags: &str, classes: &Path) -> Result<(String, String), Failed> {
    let text = fs::read_to_string(source)?;
    let header = |key: &str| text.lines().map_while(|line| line.strip_prefix("// ")).find_map(|l| l.strip_prefix(key));
    let flags = format!("{mode_flags} {}", header("flags:").unwrap_or_default());
    let expected_status = header("exit: ").unwrap_or("0").parse()?;

    let (folder, class) = (tempfile::tempdir()?, class_name(source));
    command.current_dir(&folder).args(flags.split_whitespace()).arg("-cp").arg(classes).arg(class);
    let done = command.output()?;
    let output = String::from_utf8_lossy(&done.stdout).into_owned();
    let errors = String::from_utf8_lossy(&done.stderr);
    let context = format!("{errors}\nto repeat: dexel run {flags} -cp {} {class}", classes.display());
    if done.status.code() != Some(expected_status) {
        return Err(format!("{}, expected {expected_status}, after:\n{output}{context}", done.status).into());
    }
    Ok((output, context))
}
