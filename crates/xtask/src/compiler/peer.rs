//! `dexel compile` beside `dex2oat`, on DEX files.

use std::num::NonZero;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use super::Bench;
use crate::jvm;
use crate::measure::Cost;
use crate::statistics::median;

#[derive(clap::Args)]
pub struct Arguments {
    /// A dex2oat that knows its boot image
    #[arg(long, value_name = "PATH")]
    dex2oat: String,
    /// Runs of each side; medians are reported
    #[arg(long, default_value = "3")]
    rounds: NonZero<usize>,
    #[arg(required = true)]
    dex_files: Vec<PathBuf>,
}

pub(super) fn main(bench: &Bench, arguments: Arguments) -> Result<()> {
    println!(
        "{:<20}{:>24}{:>24}{:>24}{:>9}{:>9}",
        "dex2oat, dexel", "CPU ms", "peak MiB", "KiB of code", "methods", "-j1/-j2"
    );
    let oat = bench.work.join("out.oat");
    for input in &arguments.dex_files {
        let files = [format!("--dex-file={}", input.display()), format!("--oat-file={}", oat.display())];
        let theirs = [[&arguments.dex2oat, "--compiler-filter=speed", "-j1"].map(str::to_owned).to_vec(), files.into()];
        let sides =
            [theirs.concat(), bench.compiling(bench.binary(), 1, input), bench.compiling(bench.binary(), 2, input)];
        let mut costs: [Vec<Cost>; 3] = Default::default();
        for _ in 0..arguments.rounds.get() {
            for (side, costs) in sides.iter().zip(&mut costs) {
                costs.push(bench.run(side)?);
            }
        }
        let medians = |metric: fn(&Cost) -> f64| costs.each_ref().map(|costs| median(costs.iter().map(metric)));
        let (cpu, peak, wall) =
            (medians(|cost| cost.cpu_seconds * 1e3), medians(|cost| cost.peak_mib), medians(|cost| cost.wall_seconds));
        let sections = jvm::output_of(Command::new("size").arg("-A").arg(&oat))?;
        let text = sections.lines().find_map(|line| line.strip_prefix(".text")?.split_whitespace().next());
        let (text, statistics) =
            (text.context("the oat file has no code")?.parse::<f64>()?, bench.statistics(bench.binary(), input)?);
        let ours = statistics.level(4)?;
        let cells = [(cpu[0], cpu[1]), (peak[0], peak[1]), (text / 1024.0, ours.code_bytes / 1024.0)]
            .map(|(theirs, ours)| format!("{theirs:10.0}{ours:7.0}{:7.2}", ours / theirs));
        let name = input.file_name().unwrap_or_default().display();
        println!("{name:<20}{}{:9}{:9.2}", cells.concat(), ours.methods, wall[1] / wall[2]);
    }
    Ok(())
}
