//! Runs commands in one folder, and takes a crash or a hang as just another outcome.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use wait_timeout::ChildExt;

pub struct Runner<'a> {
    pub dexel: &'a Path,
    /// Makes a command whose environment names the JDK.
    pub command: &'a dyn Fn(&Path) -> Result<Command>,
    /// Where files are written.
    pub folder: PathBuf,
    pub timeout: Duration,
}

pub(crate) struct Outcome {
    /// `None` after a timeout.
    pub status: Option<ExitStatus>,
    pub output: String,
    pub errors: String,
}

impl Outcome {
    pub fn agrees_with(&self, other: &Outcome) -> bool {
        self.status == other.status && self.output == other.output
    }

    pub fn ending(&self) -> String {
        let status = self.status.map_or("timed out".to_owned(), |status| status.to_string());
        self.errors.lines().take(6).fold(status, |text, line| format!("{text}\n  {line:.300}"))
    }

    pub fn successful(self) -> Result<Outcome> {
        ensure!(self.status.is_some_and(|status| status.success()), "{}", self.ending());
        Ok(self)
    }
}

impl Runner<'_> {
    pub(crate) fn run(&self, program: &Path, arguments: &[&str]) -> Result<Outcome> {
        let [output, errors] = ["stdout", "stderr"].map(|name| self.folder.join(name));
        let mut command = (self.command)(program)?;
        command.args(arguments).env("DEXEL_CACHE", "off").stdin(Stdio::null());
        command.stdout(File::create(&output)?).stderr(File::create(&errors)?);
        let mut child = command.spawn().with_context(|| format!("could not start {}", program.display()))?;
        let status = child.wait_timeout(self.timeout)?;
        if status.is_none() {
            child.kill()?;
            child.wait()?;
        }
        let read = |file| fs::read(file).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ok(Outcome { status, output: read(output)?, errors: read(errors)? })
    }

    pub(crate) fn dexel(&self, arguments: &[&[&str]]) -> Result<Outcome> {
        self.run(self.dexel, &arguments.concat())
    }
}
