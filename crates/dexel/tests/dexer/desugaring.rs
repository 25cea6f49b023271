//! The programs in `tests/desugaring` print, from DEX, what HotSpot prints from their class files.
//!
//! The JDK's library has all that is backported, so the tests also check that the output no longer names it.

use crate::{Folder, support};
use std::path::{Path, PathBuf};
use std::{env, fs};

const LEVELS: [&str; 4] = ["--release", "--debug --min-api 21", "--release --min-api 26", "--debug --min-api 35"];

const PROGRAMS: [&str; 8] =
    ["Lambdas", "Concatenation", "Nests", "Interfaces", "Records", "Resources", "NumberBackports", "LibraryBackports"];

fn source(name: &str) -> PathBuf {
    support::repository().join("tests/desugaring").join(name)
}

fn expected(name: &str) -> String {
    fs::read_to_string(source(name).with_extension("out")).unwrap()
}

fn sources(folder: &str) -> Vec<PathBuf> {
    [support::java_files(&format!("tests/desugaring/{folder}")), support::java_files("tests/desugaring/other")].concat()
}

fn classes() -> PathBuf {
    support::compiled(&sources(""))
}

/// Dexes against the library of the tests' JDK.
fn dex(folder: &Folder, flags: &str, inputs: &[&Path]) {
    let folders = env::var_os("PATH").unwrap();
    let javac = env::split_paths(&folders).map(|path| path.join(support::jdk_tool("javac")));
    let javac = javac.filter_map(|path| path.canonicalize().ok()).next().unwrap();
    let mut command = folder.command(&format!("dex {flags} --lib"));
    command.arg(javac.ancestors().nth(2).unwrap()).args(inputs).assert().success().stderr("");
}

fn mentions(folder: &Folder, text: &str) -> bool {
    folder.read("classes.dex").windows(text.len()).any(|window| window == text.as_bytes())
}

#[test]
fn programs_give_the_same_results_at_every_level() {
    let folder = Folder::new();
    for flags in LEVELS {
        dex(&folder, flags, &[&classes()]);
        for program in PROGRAMS {
            assert_eq!(folder.run("classes.dex", program), expected(program), "{program} with {flags}");
        }
    }
}

#[test]
fn each_feature_is_rewritten_below_its_level_only() {
    let folder = Folder::new();
    for (level, below, from) in [
        (19, "Ldexel/synthetic/java-lang-Throwable$addSuppressed", ""),
        (21, "Ldexel/synthetic/java-util-Comparator$naturalOrder", ""),
        (24, "LInterfaces$Top$-CC;", ""),
        (26, "Ldexel/synthetic/java-lang-Long$divideUnsigned", ""),
        (29, "Ljava/nio/Buffer;", ""),
        (30, "Ldexel/synthetic/java-util-Map$entry", ""),
        (33, "Ldexel/synthetic/java-lang-String$repeat", ""),
        (34, "", "Ldalvik/annotation/PermittedSubclasses;"),
        (35, "Lcom/android/tools/r8/RecordTag;", "Ljava/lang/Record;"),
    ] {
        for (api, present, absent) in [(level - 1, below, from), (level, from, below)] {
            dex(&folder, &format!("--min-api {api}"), &[&classes()]);
            assert!(present.is_empty() || mentions(&folder, present), "{present} at {api}");
            assert!(absent.is_empty() || !mentions(&folder, absent), "{absent} at {api}");
            assert!(!mentions(&folder, "Ljava/lang/invoke/") && !mentions(&folder, "Ljava/lang/runtime/"));
        }
    }
    dex(&folder, "--android-platform-build --min-api 21", &[&classes()]);
    assert!(!mentions(&folder, "Ldexel/synthetic/java-"));
}

#[test]
fn classes_dexed_one_by_one_merge_to_the_same_file() {
    let (folder, classes) = (Folder::new(), classes());
    let files = [classes.to_path_buf(), classes.join("other")].into_iter().flat_map(|path| fs::read_dir(path).unwrap());
    let mut parts = String::new();
    for (index, file) in files.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()).enumerate() {
        let flags = format!("--release --min-api 21 --intermediate --output {index}.zip");
        dex(&folder, &flags, &[Path::new("--classpath"), &classes, &file]);
        parts += &format!(" {index}.zip");
    }
    folder.dex(&format!("--release --min-api 21 {parts}"));
    let merged = folder.read("classes.dex");
    dex(&folder, "--release --min-api 21", &[&classes]);
    assert!(merged == folder.read("classes.dex"));
}

#[test]
fn a_class_inherits_default_methods_from_dex_inputs() {
    let sources = [source("Interfaces.java"), source("other/Base.java")];
    let without_nests = support::compiled_by(&support::jdk_tool("javac"), 10, &sources);
    dex_in_two_steps(&without_nests, &[]);
}

#[test]
fn a_nest_mate_may_be_a_dex_input_if_it_is_on_the_classpath_too() {
    dex_in_two_steps(&classes(), &[Path::new("--classpath"), &classes()]);
}

fn dex_in_two_steps(classes: &Path, last_flags: &[&Path]) {
    let folder = Folder::new();
    let (late, early): (Vec<_>, Vec<_>) =
        fs::read_dir(classes).unwrap().map(|entry| entry.unwrap().path()).partition(|path| {
            ["Interfaces$Refined.class", "Interfaces$Diamond.class"].iter().any(|name| path.ends_with(name))
        });
    let early: Vec<&Path> =
        [Path::new("--classpath"), classes].into_iter().chain(early.iter().map(|path| &**path)).collect();
    dex(&folder, "--min-api 21 --output early.zip", &early);
    dex(&folder, "--min-api 21 early.zip", &[last_flags, &[&*late[0], &late[1]]].concat());
    assert_eq!(folder.run("classes.dex", "Interfaces"), expected("Interfaces"));
}

#[test]
fn a_missing_nest_mate_is_an_error_and_a_missing_interface_a_warning() {
    let (folder, classes) = (Folder::new(), classes());
    for (file, missing) in [("Nests$Inner.class", "nest host Nests "), ("Nests.class", "nest mate Nests$")] {
        fs::copy(classes.join(file), folder.path(file)).unwrap();
        let message = folder.failure(file);
        assert!(message.contains(file) && message.contains(missing), "{message}");
    }
    let done = folder
        .command("dex --min-api 21")
        .args(fs::read_dir(&classes).unwrap().flatten().map(|entry| entry.path()).filter(|path| path.is_file()))
        .assert()
        .success();
    let warnings = String::from_utf8_lossy(&done.get_output().stderr).into_owned();
    assert!(warnings.contains("other.Base$Shown was not found"), "{warnings}");
}

#[test]
fn without_desugaring_call_sites_and_nests_are_kept() {
    let folder = Folder::new();
    dex(&folder, "--no-desugaring --min-api 26", &[&classes()]);
    let given = fs::read_dir(classes()).unwrap().count() - 1 + fs::read_dir(classes().join("other")).unwrap().count();
    let (helpers, own): (Vec<_>, Vec<_>) =
        folder.class_names("classes.dex").into_iter().partition(|name| name.starts_with("dexel.synthetic."));
    assert_eq!(own.len(), given);
    assert!(helpers.iter().all(|name| name.contains("$clone$")), "only a fault of devices needs a helper: {helpers:?}");
    for kept in ["LambdaMetafactory", "annotation/NestHost;", "annotation/NestMembers;", "annotation/Record;"] {
        assert!(mentions(&folder, kept), "{kept}");
    }
}

#[test]
fn java_25_and_unusual_bytecode() {
    let Some((_, home)) = support::newer_jdks().find(|jdk| jdk.0 >= 25) else {
        return eprintln!("skipped: there is no JDK 25");
    };
    let (folder, classes) = (Folder::new(), support::compiled_by(&home.join("bin/javac"), 25, &sources("newer")));
    fs::create_dir(folder.path("unusual")).unwrap();
    let mut generator = support::isolated(home.join("bin/java"));
    generator.arg("-cp").arg(&classes).arg("MakeUnusual").arg(folder.path("unusual")).assert().success();
    for flags in &LEVELS[..3] {
        dex(&folder, &format!("{flags} unusual"), &[&classes]);
        for program in ["Patterns", "NewerBackports", "Unusual"] {
            // ART, which chooses default methods itself from level 24, does not throw in the last case.
            let count = expected(&format!("newer/{program}")).lines().count()
                - usize::from(program == "Unusual" && flags.ends_with("26"));
            let lines = |text: String| text.lines().take(count).map(String::from).collect::<Vec<_>>();
            assert_eq!(
                lines(folder.run("classes.dex", program)),
                lines(expected(&format!("newer/{program}"))),
                "{flags}"
            );
        }
    }
}

#[test]
fn kotlin() {
    let Some(home) = env::var_os("KOTLIN_HOME").map(PathBuf::from) else {
        return eprintln!("skipped: KOTLIN_HOME names no Kotlin compiler");
    };
    let folder = Folder::new();
    let mut compiler = support::isolated(support::jdk_tool("java"));
    compiler
        .args(["-XX:TieredStopAtLevel=1", "-jar"])
        .arg(home.join("lib/kotlin-compiler.jar"))
        .args(["-jvm-target", "17", "-d"])
        .arg(folder.path("kotlin"))
        .arg(source("kotlin/Features.kt"))
        .assert()
        .success();
    for (flags, ending) in [
        (LEVELS[0], ""),
        ("--min-api 21 --force-ea:features...", "failed offset 6\n"),
        (
            "--release --min-api 26 --force-ah:features.FeaturesKt.handle",
            "handled offset 6\nhandled Assertion failed\n",
        ),
    ] {
        let inputs = [folder.path("kotlin"), home.join("lib/kotlin-stdlib.jar")];
        folder.command(&format!("dex {flags}")).args(inputs).assert().success();
        assert_eq!(folder.run("classes.dex", "features.FeaturesKt"), expected("kotlin/Features") + ending);
    }
}
