//! `dexel dex` beside D8, cold and as a warm daemon: time, memory and the size of the code.

use std::fs;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use dexel_dexfile::DexFile;

use crate::jvm::{self, Setup};
use crate::measure::{self, Cost};
use crate::statistics::median;

const TIMEOUT: Duration = Duration::from_secs(3600);
/// Of Dexel, before D8's cold run, after it, and after its warm one.
const RUNS: usize = 3;

#[derive(clap::Args)]
pub struct Arguments {
    /// Jars or class files, each dexed by itself with --release
    #[arg(required = true)]
    inputs: Vec<PathBuf>,
    /// A jar that holds D8, such as r8.jar
    #[arg(long, value_name = "JAR")]
    d8: PathBuf,
    /// The platform's classes, such as android.jar
    #[arg(long, value_name = "JAR")]
    lib: PathBuf,
    #[arg(long, default_value = "26", value_name = "N")]
    min_api: String,
    /// Rounds of D8 in one JVM; the best counts
    #[arg(long, default_value = "20")]
    warm_rounds: NonZero<usize>,
    #[command(flatten)]
    setup: Setup,
}

pub fn main(arguments: Arguments) -> Result<()> {
    let (dexel, work) = (arguments.setup.dexel()?, jvm::target_folder()?.join("dex"));
    println!(
        "{:<22}{:>9}{:>9}{:>7}{:>9}{:>7}{:>7}{:>8}{:>10}{:>10}{:>7}",
        "input", "wall s", "D8 warm", "ratio", "D8 cold", "ratio", "MiB", "D8 MiB", "units", "D8 units", "ratio"
    );
    for input in &arguments.inputs {
        let run = Run { arguments: &arguments, input, work: &work };
        let mut ours = run.dexel(&dexel.words[0])?;
        let units = code_units(&run.output())?;
        let cold = run.dex(run.java()?.arg("com.android.tools.r8.D8")).context("D8")?;
        let their_units = code_units(&run.output())?;
        ours.extend(run.dexel(&dexel.words[0])?);
        let warm = run.warm_d8().context("warm D8")?;
        ours.extend(run.dexel(&dexel.words[0])?);
        let wall = median(ours.iter().map(|cost| cost.wall_seconds));
        println!(
            "{:<22}{wall:9.4}{warm:9.3}{:7.3}{:9.2}{:7.4}{:7.0}{:8.0}{units:10}{their_units:10}{:7.3}",
            input.file_name().unwrap_or_default().to_string_lossy(),
            wall / warm,
            cold.wall_seconds,
            wall / cold.wall_seconds,
            median(ours.iter().map(|cost| cost.peak_mib)),
            cold.peak_mib,
            units as f64 / their_units as f64,
        );
    }
    Ok(())
}

struct Run<'a> {
    arguments: &'a Arguments,
    input: &'a Path,
    work: &'a Path,
}

impl Run<'_> {
    fn output(&self) -> PathBuf {
        self.work.join("out")
    }

    fn java(&self) -> Result<Command> {
        let mut java = self.arguments.setup.command("java")?;
        java.arg("-cp").arg(&self.arguments.d8);
        Ok(java)
    }

    fn dex(&self, dexer: &mut Command) -> Result<Cost> {
        dexer.args(["--release", "--min-api", &self.arguments.min_api, "--lib"]).arg(&self.arguments.lib);
        dexer.arg("--output").arg(jvm::fresh_folder(&self.output())?).arg(self.input);
        measure::run(dexer, self.work, 0, TIMEOUT)
    }

    fn dexel(&self, program: &str) -> Result<Vec<Cost>> {
        (0..RUNS).map(|_| self.dex(Command::new(program).arg("dex"))).collect()
    }

    /// In seconds.
    fn warm_d8(&self) -> Result<f64> {
        let (mut java, Arguments { warm_rounds, min_api, lib, .. }) = (self.java()?, self.arguments);
        java.arg(jvm::repository().join("benchmarks/WarmD8.java")).args([&warm_rounds.to_string(), min_api]);
        let printed = jvm::output_of(java.args([lib, &self.output(), self.input]))?;
        Ok(printed.lines().last().unwrap_or_default().parse()?)
    }
}

/// The length of all methods' instructions, in the DEX files of a folder.
fn code_units(folder: &Path) -> Result<usize> {
    let mut units = 0;
    for path in jvm::entries(folder)? {
        let bytes = fs::read(path)?;
        let dex = DexFile::parse(&bytes)?;
        for class in 0..dex.class_count() {
            let data = dex.class_data(&dex.class(class)?)?;
            for offset in data.direct_methods.iter().chain(&data.virtual_methods).filter_map(|it| it.code_offset) {
                units += dex.code(offset)?.units.len();
            }
        }
    }
    Ok(units)
}
