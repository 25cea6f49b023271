//! Counts that repeat from run to run, for two revisions or against fixed limits.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::Bench;
use crate::{jvm, kernels};

/// From the packages of the workloads.
const PROGRAMS: [&str; 3] =
    ["/usr/share/java/commons-compress.jar", "/usr/share/java/jackson-core.jar", "/usr/share/java/js.jar"];

/// What a debug build on JDK 17 needs for each compiled method of the kernels and the library's start-up.
const RECORDED_INSTRUCTIONS: f64 = 480_000.0;
const RECORDED_CODE_BYTES: f64 = 298.0;
/// It also covers other versions of Rust and of the JDK.
const TOLERANCE: f64 = 1.2;

#[derive(clap::Args)]
pub struct Arguments {
    /// A git revision, or the path of a dexel binary
    #[arg(long, default_value = "HEAD")]
    before: String,
    /// Leave out the speed of the code, which takes some minutes
    #[arg(long)]
    no_kernels: bool,
    #[arg(default_values = PROGRAMS)]
    jars: Vec<PathBuf>,
}

pub(super) fn track(bench: Bench, arguments: Arguments) -> Result<()> {
    let before = if Path::new(&arguments.before).is_file() { arguments.before } else { build(&arguments.before)? };
    println!("{:<48}{:>12}{:>12}{:>8}", "", "before", "after", "ratio");
    for jar in &arguments.jars {
        let figures = |binary: &str| {
            let compiling = bench.compiling(binary, 1, jar);
            let output = bench.work.join("dex.zip").display().to_string();
            let dexing =
                [binary, "dex", "--release", "--thread-count", "1", "--output", &output, &jar.to_string_lossy()];
            anyhow::Ok([
                ("instructions, millions", instructions(&bench, &compiling)? / 1e6),
                ("peak MiB", bench.run(&compiling)?.peak_mib),
                ("KiB of code", bench.statistics(binary, jar)?.level(4)?.code_bytes / 1024.0),
                ("the dexer's instructions", instructions(&bench, &dexing.map(str::to_owned))? / 1e6),
            ])
        };
        for ((name, old), (_, new)) in figures(&before)?.into_iter().zip(figures(bench.binary())?) {
            println!(
                "{:<22}{name:<26}{old:12.1}{new:12.1}{:8.3}",
                jar.file_name().unwrap_or_default().display(),
                new / old
            );
        }
    }
    if arguments.no_kernels {
        return Ok(());
    }
    kernels::compare(bench.setup, format!("before={} run", shlex::try_quote(&before)?))
}

pub(super) fn check(bench: &Bench) -> Result<()> {
    let classes = bench.work.join("kernels");
    bench.setup.compile(&jvm::java_files(&jvm::repository().join("benchmarks/kernels"))?, "", &classes)?;
    let statistics = bench.statistics(bench.binary(), &classes)?;
    let (tier, executed) = (statistics.level(4)?, instructions(bench, &bench.compiling(bench.binary(), 1, &classes))?);
    for (name, total, recorded) in
        [("instructions", executed, RECORDED_INSTRUCTIONS), ("bytes of code", tier.code_bytes, RECORDED_CODE_BYTES)]
    {
        let each = total / tier.methods;
        println!("{each:.0} {name} for each method; {recorded:.0} are recorded");
        ensure!(each <= recorded * TOLERANCE, "that is a marked rise; if it is meant, record it in {}", file!());
    }
    Ok(())
}

/// Gives the path of a revision's release binary.
fn build(revision: &str) -> Result<String> {
    let git = |words: &[&str]| jvm::output_of(Command::new("git").current_dir(jvm::repository()).args(words));
    let commit = git(&["rev-parse", "--verify", "--end-of-options", revision])?;
    let folder = jvm::target_folder()?.join("revisions").join(commit.trim());
    let binary = folder.join("target/release/dexel");
    if !binary.exists() {
        let archive = jvm::fresh_folder(&folder)?.join("source.tar");
        git(&["archive", &format!("--output={}", archive.display()), commit.trim()])?;
        jvm::output_of(Command::new("tar").arg("-xf").arg(archive).current_dir(&folder))?;
        let mut cargo = Command::new(env!("CARGO"));
        jvm::output_of(
            cargo.args(["build", "--release", "-p", "dexel", "--target-dir", "target"]).current_dir(&folder),
        )?;
    }
    Ok(binary.display().to_string())
}

fn instructions(bench: &Bench, words: &[String]) -> Result<f64> {
    let counts = bench.work.join("callgrind.out");
    // Valgrind's own mappings must keep clear of Dexel's fixed addresses.
    let valgrind = ["valgrind", "-q", "--tool=callgrind", "--aspace-minaddr=0x5a000000"].map(str::to_owned);
    bench.run(&[&valgrind[..], &[format!("--callgrind-out-file={}", counts.display())], words].concat())?;
    let text = fs::read_to_string(counts)?;
    Ok(text.lines().find_map(|line| line.strip_prefix("totals: ")).context("callgrind gave no total")?.parse()?)
}
