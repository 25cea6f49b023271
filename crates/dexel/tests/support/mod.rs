//! What the tests of the `dexel` command share.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, process};

use assert_cmd::Command;

/// Only a hang should reach it, even in a debug build on a busy machine.
const TIMEOUT: Duration = Duration::from_secs(180);

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate is two folders down")
}

/// A tool of the JDK that Dexel will find.
pub fn jdk_tool(name: &str) -> PathBuf {
    env::var_os("JAVA_HOME").map_or(name.into(), |home| Path::new(&home).join("bin").join(name))
}

/// The feature version and home of each installed JDK from 21 on that Dexel supports.
#[allow(dead_code, reason = "only some test programs use it")]
pub fn newer_jdks() -> impl Iterator<Item = (u32, PathBuf)> {
    let installed = fs::read_dir("/usr/lib/jvm").into_iter().flatten().flatten().map(|entry| entry.path());
    let given: Vec<PathBuf> = env::var_os("DEXEL_TEST_JDKS").iter().flat_map(env::split_paths).collect();
    let version_of = |home: &Path| {
        let release = fs::read_to_string(home.join("release")).ok().filter(|_| home.join("bin/javac").exists())?;
        [21, 25].into_iter().find(|version| release.contains(&format!("JAVA_VERSION=\"{version}")))
    };
    let homes: BTreeMap<u32, PathBuf> =
        installed.chain(given).filter_map(|home| Some((version_of(&home)?, home))).collect();
    homes.into_iter()
}

/// A command that the user's Java options and locale do not reach.
pub fn isolated(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    for variable in ["CLASSPATH", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"] {
        command.env_remove(variable);
    }
    command.env("LC_ALL", "C.UTF-8").env("DEXEL_CACHE", "off").timeout(TIMEOUT);
    command
}

/// `dexel run`, or the command in `DEXEL_TEST_COMMAND`: another build, or `java` to check the tests themselves.
#[allow(dead_code, reason = "only some test programs use it")]
pub fn dexel_run() -> Command {
    let given = env::var("DEXEL_TEST_COMMAND").ok();
    let words = given.as_ref().map_or(vec![env!("CARGO_BIN_EXE_dexel"), "run"], |line| line.split(' ').collect());
    let mut command = isolated(words[0]);
    command.args(&words[1..]);
    command
}

/// The Java files in a folder of the repository, sorted.
pub fn java_files(folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(repository().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = entries.filter(|path| path.extension().is_some_and(|end| end == "java")).collect();
    files.sort();
    files
}

/// A folder with the classes of `sources`. It is compiled once, whichever test or process asks first.
pub fn compiled(sources: &[PathBuf]) -> PathBuf {
    compiled_by(&jdk_tool("javac"), 17, sources)
}

/// As [`compiled`], with a given compiler and for a given release.
pub fn compiled_by(javac: &Path, release: u32, sources: &[PathBuf]) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    sources.iter().for_each(|source| fs::read(source).unwrap().hash(&mut hasher));
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let classes = cache.join(format!("classes-{:016x}", hasher.finish()));
    let lock = File::create(cache.join("javac.lock")).unwrap();
    lock.lock().unwrap();
    if !classes.exists() {
        let unfinished = tempfile::tempdir_in(cache).unwrap();
        let javac = process::Command::new(javac)
            .args([
                "-J-XX:TieredStopAtLevel=1",
                "--release",
                &release.to_string(),
                "-g",
                "-nowarn",
                "-encoding",
                "UTF-8",
                "-d",
            ])
            .arg(unfinished.path())
            .args(sources)
            .output()
            .expect("the tests need a JDK, in JAVA_HOME or on the PATH");
        assert!(javac.status.success(), "{}", String::from_utf8_lossy(&javac.stderr));
        fs::rename(unfinished.keep(), &classes).unwrap();
    }
    classes
}
