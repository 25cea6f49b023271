//! Every collector plan under real Java programs, and `dexel report` on the logs that they write.

mod support;

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use assert_cmd::Command;

const PLANS: [&str; 5] = ["generational", "MS", "CMS", "SS", "MC"];

static CLASSES: LazyLock<PathBuf> = LazyLock::new(|| support::compiled(&support::java_files("tests/heap")));

fn output(command: &mut Command) -> String {
    String::from_utf8_lossy(&command.assert().success().get_output().stdout).into_owned()
}

fn run(arguments: &str) -> String {
    output(support::dexel_run().arg("-cp").arg(&*CLASSES).args(arguments.split(' ')))
}

fn report(log: &[u8]) -> assert_cmd::assert::Assert {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("gc.log"), log).unwrap();
    support::isolated(env!("CARGO_BIN_EXE_dexel")).current_dir(&folder).args(["report", "gc.log"]).assert()
}

fn diagnoses(log: &[u8]) -> Vec<String> {
    let printed = String::from_utf8_lossy(&report(log).success().get_output().stdout).into_owned();
    printed.lines().filter_map(|line| Some(line.split_once(". ")?.0.to_owned())).collect()
}

#[test]
fn every_plan_survives_many_threads_under_the_verifier() {
    for plan in PLANS {
        let log =
            run(&format!("-Xgc:{plan} -Xmx64m -Xms2m -Xmn2m -XX:HeapMinFree=2m -XX:+VerifyHeap -verbose:gc Crowd"));
        assert!(log.contains("intact\n") && log.matches(" GC freed ").count() > 3, "{plan}: {log}");
    }
}

#[test]
fn each_ailment_gets_its_diagnosis() {
    let cases = [
        ("-Xmx64m Ailments churn", "Churn", "] Alloc "),
        ("Ailments explicit", "Explicit collections", "] Explicit "),
        ("-XX:GCLogFormat=dalvik Ailments explicit", "Explicit collections", "] GC_EXPLICIT "),
        ("-Xmx64m Ailments fragment", "Fragmentation", "] Alloc mark compact "),
        ("-Xmx64m -Xgc:MS Ailments fragment", "Fragmentation", "] Alloc mark compact "),
        ("-Xmx64m Ailments outgrow", "Heap too small", "] BeforeOOM "),
    ];
    for (arguments, diagnosis, cause) in cases {
        let log = run(&format!("-verbose:gc {arguments}"));
        assert!(log.contains(cause), "{arguments}: {log}");
        assert_eq!(diagnoses(log.as_bytes()), [diagnosis], "{arguments}: {log}");
    }
}

#[test]
fn a_log_saved_as_utf_16_reads_the_same() {
    let log = format!("\u{feff}{}", "GC_EXPLICIT freed 9K, 50% free 100K/200K, paused 5ms\r\n".repeat(3));
    assert_eq!(diagnoses(&log.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()), ["Explicit collections"]);
}

#[test]
fn a_file_with_no_collections_is_refused() {
    let errors = report(b"hello\xff").failure().get_output().stderr.clone();
    assert!(String::from_utf8_lossy(&errors).contains("gc.log has no collector lines"));
}
