//! `dexel dump` on each kind of target, in each view.

use assert_cmd::Command;

fn dexel(line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dexel"));
    command.args(line.split(' ')).env("DEXEL_CACHE", "off");
    command
}

#[track_caller]
fn shows(command: &mut Command, expected: &str) {
    let output = String::from_utf8_lossy(&command.assert().success().get_output().stdout).into_owned();
    assert!(output.contains(expected), "expected `{expected}` in:\n{output}");
}

#[test]
fn a_class_of_the_jdk_is_shown_in_each_view() {
    shows(&mut dexel("dump java.lang.Math -m max(JJ)J"), "return.long");
    shows(&mut dexel("dump java.lang.Math -m max(JJ)J --ir all"), "java/lang/Math.max(JJ)J\nafter ");
    shows(&mut dexel("dump java.lang.Math -m max(JJ)J --machine"), "ret");
    dexel("dump java.lang.Math -m absent").assert().code(1).stderr("error: java.lang.Math has no code for absent\n");
}

#[test]
fn class_files_and_their_dex_are_shown() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("A.java"), "package p; class A { static int f(int x) { return x * 1234; } }")
        .unwrap();
    Command::new("javac").args(["--release", "17", "-d", ".", "A.java"]).current_dir(&folder).assert().success();
    dexel("dex --min-api 26 p/A.class").current_dir(&folder).assert().success();
    for (line, expected) in [
        ("dump p/A.class", "p/A.f(I)I"),
        ("dump p.A -m f", "#1234"),
        ("dump p/A.class -m f --machine", "0x4d2"),
        ("dump classes.dex -m f", "mul-int/lit16"),
        ("dump classes.dex -m f --decoded", "return.int"),
    ] {
        shows(dexel(line).current_dir(&folder), expected);
    }
}
