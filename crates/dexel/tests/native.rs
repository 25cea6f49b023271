//! Programs with a part in C, agents given on the command line, and what the VM prints on a signal or a crash.

#[expect(dead_code, reason = "these tests name their sources")]
mod support;

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use dexel_archive::{Compression, Manifest, PackedEntry, ZipWriter};
use tempfile::TempDir;

const MODES: [&[&str]; 3] = [&["-Xint"], &["-Xbatch"], &["-XX:GCStress=4999", "-XX:+VerifyHeap"]];

fn source(name: &str) -> PathBuf {
    support::repository().join("tests/native").join(name)
}

fn classes() -> PathBuf {
    support::compiled(&[
        source("Jni.java"),
        source("Premain.java"),
        source("Stuck.java"),
        source("../support/Show.java"),
    ])
}

fn jdk_property(name: &str) -> String {
    let settings = support::dexel_run().args(["-XshowSettings:properties", "-version"]).output().unwrap().stderr;
    let value = |line: &str| Some(line.trim().strip_prefix(name)?.strip_prefix(" = ")?.to_owned());
    String::from_utf8_lossy(&settings).lines().find_map(value).expect("a property of every JDK")
}

fn library(folder: &TempDir, name: &str) -> PathBuf {
    let (library, headers) = (folder.path().join("library.so"), Path::new(&jdk_property("java.home")).join("include"));
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-pthread", "-I"]).arg(&headers).arg("-I").arg(headers.join("linux"));
    assert!(cc.arg(source(name)).arg("-o").arg(&library).status().expect("the tests need a C compiler").success());
    library
}

fn run(flags: &[&str], class: &str, arguments: &[&Path]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let mut command = support::dexel_run();
    command.current_dir(&folder).args(flags).arg("-cp").arg(classes()).arg(class).args(arguments).output().unwrap()
}

#[track_caller]
fn assert_prints(output: &Output, expected: &str) {
    assert_eq!(String::from_utf8_lossy(&output.stdout), expected, "{}", String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success());
}

#[track_caller]
fn assert_mentions(text: &[u8], parts: &[&str]) {
    let text = String::from_utf8_lossy(text);
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

#[test]
fn jni_serves_a_library() {
    let folder = tempfile::tempdir().unwrap();
    let library = library(&folder, "jni.c");
    for flags in MODES {
        assert_prints(&run(flags, "Jni", &[&library]), &fs::read_to_string(source("Jni.out")).unwrap());
    }
}

#[test]
fn a_fault_in_c_is_reported_with_both_stacks() {
    let folder = tempfile::tempdir().unwrap();
    let output = run(&["-XX:OnError=echo afterwards >&2"], "Jni", &[&library(&folder, "jni.c"), Path::new("crash")]);
    assert_eq!(output.status.code(), None);
    assert_mentions(
        &output.stderr,
        &["SIGSEGV at address 0x8", "Java_Jni_crash", "at Jni.main(Jni.java:", "Native stack", "afterwards"],
    );
}

#[test]
fn foreign_calls_go_both_ways_from_jdk_22() {
    if jdk_property("java.specification.version").parse::<u32>().unwrap() < 22 {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let library = library(&folder, "foreign.c");
    let mut javac = support::isolated(support::jdk_tool("javac"));
    javac.arg("-d").arg(folder.path()).arg(source("Foreign.java")).assert().success();
    for flags in MODES {
        let mut command = support::dexel_run();
        command.args(flags).arg("-cp").arg(folder.path()).arg("Foreign").arg(&library);
        assert_prints(&command.output().unwrap(), &fs::read_to_string(source("Foreign.out")).unwrap());
    }
}

fn agent_option(folder: &TempDir, attributes: &str) -> String {
    let path = folder.path().join("agent.jar");
    let mut jar = ZipWriter::new(fs::File::create(&path).unwrap());
    jar.add(&PackedEntry::new(Manifest::PATH, attributes.as_bytes(), Compression::None)).unwrap();
    jar.finish().unwrap();
    format!("-javaagent:{}=a=b", path.display())
}

#[test]
fn an_agent_sees_the_main_class_before_it_runs() {
    let folder = tempfile::tempdir().unwrap();
    let option = agent_option(&folder, "Premain-Class: Premain\n");
    assert_prints(&run(&[&option], "Premain$Main", &[]), "premain a=b false\nloading Premain$Main\nmain\n");
}

#[test]
fn a_jar_that_is_no_agent_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let output = run(&[&agent_option(&folder, "Main-Class: Premain\n")], "Premain$Main", &[]);
    assert!(!output.status.success() && output.stdout.is_empty());
    assert_mentions(&output.stderr, &["Failed to find Premain-Class manifest attribute"]);
}

#[test]
fn sigquit_prints_the_threads_and_their_deadlock() {
    let expected = [
        "\"left\" #",
        "java.lang.Thread.State: BLOCKED (on object monitor)",
        "at Stuck.lockBoth(Stuck.java:",
        "- waiting to lock <",
        "- locked <",
        "Found one Java-level deadlock",
    ];
    let dexel = support::dexel_run();
    let mut command = Command::new(dexel.get_program());
    command.args(dexel.get_args()).arg("-cp").arg(classes()).arg("Stuck").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let dump: Vec<String> = lines.by_ref().take_while(|line| !line.contains("which is held by")).collect();
    drop(child.stdin.take());
    lines.for_each(drop);
    assert!(child.wait().unwrap().success());
    assert_mentions(dump.join("\n").as_bytes(), &expected);
}
