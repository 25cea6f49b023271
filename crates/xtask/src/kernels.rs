//! Peak speed: each kernel is warmed up and timed in a JVM of its own, and the JVMs take turns.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, process};

use anyhow::{Context, Result, bail, ensure};

use crate::jvm::{self, Jvm, Setup};
use crate::measure;
use crate::statistics::{geometric_mean, median};

/// What a run may take beyond its warm-up and measurement.
const GRACE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the kernels whose name contains one of these
    filters: Vec<String>,
    #[command(flatten)]
    setup: Setup,
    /// A runtime to compare with; may be repeated
    #[arg(long, value_name = "LABEL=COMMAND", default_values = ["C1=java -XX:TieredStopAtLevel=1", "C2=java"])]
    peer: Vec<String>,
    /// Runs of each side; the median is reported
    #[arg(long, default_value = "3")]
    rounds: NonZero<usize>,
    #[arg(long, value_name = "MS", default_value_t = 1500)]
    warm_up: u64,
    #[arg(long, value_name = "MS", default_value_t = 500)]
    measure: u64,
    /// Take the fastest call, not the mean. It is steadier on a busy machine, but leaves collections out
    #[arg(long)]
    fastest: bool,
}

struct Suite {
    arguments: Arguments,
    /// The peers, then Dexel.
    sides: Vec<Jvm>,
    work: PathBuf,
}

pub fn main(arguments: Arguments) -> Result<()> {
    let peers = arguments.peer.iter().map(|peer| {
        let (label, command) = peer.split_once('=').context("a peer is LABEL=COMMAND")?;
        Jvm::new(label, command)
    });
    let sides = peers.chain([arguments.setup.dexel()]).collect::<Result<_>>()?;
    let suite = Suite { arguments, sides, work: jvm::target_folder()?.join(format!("kernels/{}", process::id())) };
    let result = suite.build().and_then(|kernels| suite.report(&kernels));
    fs::remove_dir_all(&suite.work)?;
    result
}

/// Times every kernel briefly beside one peer.
pub fn compare(setup: Setup, peer: String) -> Result<()> {
    let (filters, peer, rounds) = (Vec::new(), vec![peer], NonZero::<usize>::MIN);
    main(Arguments { filters, setup, peer, rounds, warm_up: 500, measure: 300, fastest: false })
}

impl Suite {
    /// Compiles the kernels, and gives the names of those selected.
    fn build(&self) -> Result<Vec<String>> {
        let Arguments { setup, filters, .. } = &self.arguments;
        let sources = jvm::java_files(&jvm::repository().join("benchmarks/kernels"))?;
        setup.compile(&sources, "", &self.work)?;
        let mut list = setup.command("java")?;
        list.arg("-cp")
            .arg(&self.work)
            .args(["Harness", "list"])
            .args(sources.iter().filter_map(|path| path.file_stem()));
        let selected = |name: &&str| filters.is_empty() || filters.iter().any(|filter| name.contains(filter));
        let mut names: Vec<String> = jvm::output_of(&mut list)?.lines().filter(selected).map(str::to_owned).collect();
        names.sort();
        ensure!(!names.is_empty(), "no kernel's name contains {}", filters.join(" or "));
        Ok(names)
    }

    fn report(&self, kernels: &[String]) -> Result<()> {
        let peers = &self.sides[..self.sides.len() - 1];
        let times = self.sides.iter().map(|side| format!("{} µs", side.label));
        print_row("kernel", times.chain(peers.iter().map(|peer| format!("/{}", peer.label))));
        let mut all_ratios = Vec::new();
        for kernel in kernels {
            match self.time(kernel) {
                Ok(times) => {
                    let ratios: Vec<f64> = times[..peers.len()].iter().map(|peer| times[peers.len()] / peer).collect();
                    let times = times.iter().map(|nanos| format!("{:.0}", nanos / 1e3));
                    print_row(kernel, times.chain(ratios.iter().map(|ratio| format!("{ratio:.2}"))));
                    all_ratios.push(ratios);
                }
                Err(error) => println!("{kernel:<32}FAIL {error:#}"),
            }
        }
        let summary = |label: &str, summarize: &dyn Fn(Vec<f64>) -> f64| {
            let columns = (0..peers.len()).map(|peer| summarize(all_ratios.iter().map(|row| row[peer]).collect()));
            print_row(
                label,
                self.sides.iter().map(|_| String::new()).chain(columns.map(|ratio| format!("{ratio:.2}"))),
            );
        };
        summary("geometric mean", &|ratios| geometric_mean(ratios.into_iter()));
        summary("worst", &|ratios| ratios.into_iter().fold(0.0, f64::max));
        ensure!(all_ratios.len() == kernels.len(), "{} kernels failed", kernels.len() - all_ratios.len());
        Ok(())
    }

    /// Each side's median nanoseconds for a call.
    fn time(&self, kernel: &str) -> Result<Vec<f64>> {
        let mut times = vec![Vec::new(); self.sides.len()];
        let mut expected = None;
        for _ in 0..self.arguments.rounds.get() {
            for (side, times) in self.sides.iter().zip(&mut times) {
                let (checksum, nanos) = self.run_once(side, kernel).with_context(|| side.label.clone())?;
                let expected = *expected.get_or_insert(checksum);
                ensure!(checksum == expected, "{} gave the checksum {checksum}, not {expected}", side.label);
                times.push(nanos);
            }
        }
        Ok(times.into_iter().map(median).collect())
    }

    fn run_once(&self, side: &Jvm, kernel: &str) -> Result<(i64, f64)> {
        let Arguments { setup, warm_up, measure, fastest, .. } = &self.arguments;
        let mut command = setup.command(&side.words[0])?;
        command.args(&side.words[1..]).arg("-cp").arg(&self.work);
        command.args(["Harness", kernel, &warm_up.to_string(), &measure.to_string()]);
        measure::run(&mut command, &self.work, 0, Duration::from_millis(warm_up + measure) + GRACE)?;
        let output = fs::read_to_string(self.work.join("stdout"))?;
        let [checksum, mean, least] = output.split_whitespace().collect::<Vec<_>>()[..] else {
            bail!("unexpected output: {output:.200}");
        };
        Ok((checksum.parse()?, if *fastest { least } else { mean }.parse()?))
    }
}

fn print_row(label: &str, cells: impl Iterator<Item = String>) {
    println!("{label:<32}{}", cells.map(|cell| format!("{cell:>10}")).collect::<String>());
}
