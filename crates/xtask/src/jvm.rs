//! The runtimes that a benchmark compares, and the JDK that they all use.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};

#[derive(clap::Args)]
pub struct Setup {
    /// The JDK whose class library, tools and `java` are used [default: JAVA_HOME, else the one on the PATH]
    #[arg(long, value_name = "DIR")]
    jdk: Option<PathBuf>,
    /// The command that stands for `java` [default: builds target/release/dexel, and uses its `run`]
    #[arg(long, value_name = "COMMAND")]
    dexel: Option<String>,
}

/// A command that takes `java`'s arguments.
pub struct Jvm {
    pub label: String,
    pub words: Vec<String>,
    /// Without one, Dexel starts cold.
    pub cache: Option<PathBuf>,
}

impl Jvm {
    pub fn new(label: &str, command: &str) -> Result<Jvm> {
        let words = shlex::split(command).filter(|words| !words.is_empty());
        let words = words.with_context(|| format!("`{command}` is not a command"))?;
        Ok(Jvm { label: label.to_owned(), words, cache: None })
    }
}

impl Setup {
    pub fn dexel(&self) -> Result<Jvm> {
        if let Some(command) = &self.dexel {
            return Jvm::new("dexel", command);
        }
        let mut build = Command::new(env!("CARGO"));
        ensure!(
            build.args(["build", "--release", "-p", "dexel"]).current_dir(repository()).status()?.success(),
            "the build failed"
        );
        let binary = target_folder()?.join("release/dexel");
        Ok(Jvm { label: "dexel".to_owned(), words: vec![binary.display().to_string(), "run".to_owned()], cache: None })
    }

    /// A command that finds the chosen JDK first, and that the user's Java options and locale do not reach.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Result<Command> {
        let mut command = Command::new(program);
        for variable in ["CLASSPATH", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"] {
            command.env_remove(variable);
        }
        command.env("LC_ALL", "C.UTF-8").env("TZ", "UTC").env("DEXEL_CACHE", "off");
        if let Some(jdk) = self.jdk.clone().or_else(|| env::var_os("JAVA_HOME").map(PathBuf::from)) {
            let jdk = jdk.canonicalize().with_context(|| format!("no JDK at {}", jdk.display()))?;
            let path = env::var_os("PATH").unwrap_or_default();
            command.env("PATH", env::join_paths([jdk.join("bin")].into_iter().chain(env::split_paths(&path)))?);
            command.env("JAVA_HOME", jdk);
        }
        Ok(command)
    }

    pub fn compile(&self, sources: &[PathBuf], class_path: &str, classes: &Path) -> Result<()> {
        let mut javac = self.command("javac")?;
        // Deeply nested source needs the stack.
        javac.args(["-J-Xss64m", "--release", "17", "-proc:none", "-cp", class_path, "-d"]).arg(fresh_folder(classes)?);
        output_of(javac.args(sources)).map(drop)
    }
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate is two folders down")
}

/// Cargo's build folder, in which this program is `PROFILE/xtask`.
pub fn target_folder() -> Result<PathBuf> {
    Ok(env::current_exe()?.ancestors().nth(2).context("xtask is not in a build folder")?.to_owned())
}

pub fn fresh_folder(folder: &Path) -> io::Result<&Path> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(folder).map(|()| folder)
}

/// What a folder holds, sorted.
pub fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

pub fn java_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    Ok(entries(folder)?.into_iter().filter(|path| path.extension().is_some_and(|end| end == "java")).collect())
}

/// The standard output of a command that must succeed.
pub fn output_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let done = command.output().with_context(|| format!("could not start {program}"))?;
    let output = String::from_utf8_lossy(&done.stdout);
    ensure!(done.status.success(), "{program} failed: {output}{}", String::from_utf8_lossy(&done.stderr));
    Ok(output.into_owned())
}
