//! The compiler's own speed: docs/compile-speed.md describes each command.

mod huge;
mod peer;
mod profile;
mod tracker;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::jvm::{self, Jvm, Setup};
use crate::measure::{self, Cost};

const TIMEOUT: Duration = Duration::from_secs(900);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    setup: Setup,
    #[command(subcommand)]
    task: Task,
}

#[derive(clap::Subcommand)]
enum Task {
    /// Compare instructions, memory, code size and the code's speed with another revision's
    Track(tracker::Arguments),
    /// Fail if a debug build's cost on the kernels has risen markedly
    Check,
    /// Write a pprof profile and a flame graph of the compiler; needs perf
    Profile(profile::Arguments),
    /// See how the cost grows with the size of a method
    Huge,
    /// Compare with ART's dex2oat, and one thread with two
    Peer(peer::Arguments),
}

/// The part of `--stats=json` that is used here.
#[derive(Deserialize)]
struct Statistics {
    tiers: std::collections::BTreeMap<u8, Tier>,
    passes: Vec<Pass>,
}

#[derive(Deserialize)]
struct Tier {
    methods: f64,
    cpu_seconds: f64,
    code_bytes: f64,
}

#[derive(Deserialize)]
struct Pass {
    name: String,
    seconds: f64,
    peak_bytes: f64,
}

struct Bench {
    setup: Setup,
    dexel: Jvm,
    work: PathBuf,
}

pub fn main(Arguments { setup, task }: Arguments) -> Result<()> {
    let bench = Bench { dexel: setup.dexel()?, setup, work: jvm::target_folder()?.join("compiler") };
    jvm::fresh_folder(&bench.work)?;
    match task {
        Task::Track(arguments) => tracker::track(bench, arguments),
        Task::Check => tracker::check(&bench),
        Task::Profile(arguments) => profile::main(&bench, arguments),
        Task::Huge => huge::main(&bench),
        Task::Peer(arguments) => peer::main(&bench, arguments),
    }
}

impl Statistics {
    fn read(path: &Path) -> Result<Statistics> {
        Ok(serde_json::from_slice(&fs::read(path)?)?)
    }

    fn level(&self, level: u8) -> Result<&Tier> {
        self.tiers.get(&level).with_context(|| format!("nothing was compiled at level {level}"))
    }
}

impl Bench {
    fn binary(&self) -> &str {
        &self.dexel.words[0]
    }

    /// The words that compile every method of `input`.
    fn compiling(&self, binary: &str, jobs: u32, input: &Path) -> Vec<String> {
        let (image, input) = (self.work.join("image").display().to_string(), input.display().to_string());
        [binary, "compile", "--filter=speed", &format!("-j{jobs}"), "-o", &image, &input].map(str::to_owned).into()
    }

    fn command(&self, words: &[String]) -> Result<Command> {
        let mut command = self.setup.command(&words[0])?;
        command.args(&words[1..]).env("DEXEL_CACHE", "off");
        Ok(command)
    }

    /// Leaves the output in the work folder's `stdout`.
    fn run(&self, words: &[String]) -> Result<Cost> {
        measure::run(&mut self.command(words)?, &self.work, 0, TIMEOUT)
    }

    fn statistics(&self, binary: &str, input: &Path) -> Result<Statistics> {
        self.run(&[self.compiling(binary, 1, input), vec!["--stats=json".to_owned()]].concat())?;
        Statistics::read(&self.work.join("stdout"))
    }
}
