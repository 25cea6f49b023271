//! The collector's measurements: stutter, cost, and memory over time.

use std::fs;
use std::num::NonZero;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::jvm::{self, Jvm, Setup};
use crate::statistics::median;
use crate::watch::{self, Watched};
use crate::workloads::Workload;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    measurement: Measurement,
    #[command(flatten)]
    setup: Setup,
    /// The `java` whose collectors are compared; generational Shenandoah needs version 25
    #[arg(long, value_name = "COMMAND", default_value = "java")]
    reference: String,
    /// Runs of each side, in turns; medians are reported
    #[arg(long, default_value = "3")]
    rounds: NonZero<usize>,
}

#[derive(clap::Subcommand)]
enum Measurement {
    /// Frame times and peak memory of Scroll, beside HotSpot's four collectors
    Scroll(Scene),
    /// The same for each of Dexel's plans, with its longest pause
    Plans(Scene),
    /// Processor time in collector threads and pauses, beside G1
    Throughput {
        #[arg(default_values = ["binary-trees", "jackson-heap", "h2"])]
        names: Vec<String>,
    },
    /// Resident memory of a program that drops nine tenths of 1 GiB and sleeps
    Idle,
    /// Resident memory while objects, class loaders and threads come and go
    Churn {
        #[arg(default_value_t = 600)]
        seconds: u32,
    },
}

#[derive(clap::Args)]
struct Scene {
    /// The size of the model; the heap's maximum is three times this
    #[arg(default_value_t = 256)]
    live_mib: u32,
    #[arg(default_value_t = 2400)]
    frames: u32,
    #[arg(default_value_t = 1)]
    seed: u32,
}

const G1: &str = "-XX:+UseG1GC";
const HOTSPOT_COLLECTORS: [(&str, &str); 4] = [
    ("G1", G1),
    ("Parallel", "-XX:+UseParallelGC"),
    ("Shenandoah", "-XX:+UseShenandoahGC -XX:ShenandoahGCMode=generational"),
    ("ZGC", "-XX:+UseZGC"),
];
/// How the names of collector threads begin, in Dexel and in HotSpot with G1.
const COLLECTOR_THREADS: [&str; 4] = ["gc ", "GC Thread", "G1 ", "VM Thread"];
/// Takes page faults that HotSpot leaves to its mutators and collector threads.
const WARMER_THREAD: &str = "page warmer";
const FRAME_FIGURES: [&str; 5] = ["dropped", "p50_us", "p99_us", "p999_us", "max_us"];

struct Bench<'a> {
    arguments: &'a Arguments,
    work: PathBuf,
    dexel: Jvm,
}

pub fn main(arguments: Arguments) -> Result<()> {
    let bench =
        Bench { arguments: &arguments, work: jvm::target_folder()?.join("heap"), dexel: arguments.setup.dexel()? };
    let mut sources = jvm::java_files(&jvm::repository().join("benchmarks/heap"))?;
    sources.push(jvm::repository().join("benchmarks/Scroll.java"));
    arguments.setup.compile(&sources, "", &bench.work.join("classes"))?;
    match &arguments.measurement {
        Measurement::Scroll(scene) => {
            let mut sides = HOTSPOT_COLLECTORS
                .iter()
                .map(|(label, flags)| bench.hotspot(label, flags))
                .collect::<Result<Vec<_>>>()?;
            sides.push(bench.dexel_with("dexel", &[]));
            bench.scroll(scene, &sides)
        }
        Measurement::Plans(scene) => {
            let plans = ["generational", "CMS", "MS", "MC", "SS"];
            bench.scroll(scene, &plans.map(|plan| bench.dexel_with(plan, &[format!("-Xgc:{plan}"), bench.log_flag()])))
        }
        Measurement::Throughput { names } => bench.throughput(names),
        Measurement::Idle => bench.memory_over_time("-Xmx2g Idle 1024 10"),
        Measurement::Churn { seconds } => bench.memory_over_time(&format!("Churn {seconds}")),
    }
}

/// The seconds in a duration as the log writes it.
fn seconds(text: &str) -> Option<f64> {
    let units = [("us", 1e-6), ("ms", 1e-3), ("s", 1.0)];
    units.into_iter().find_map(|(unit, scale)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * scale))
}

fn print_medians(label: &str, rows: &[Vec<f64>], precision: usize) {
    let cells =
        (0..rows[0].len()).map(|column| format!("{:12.precision$}", median(rows.iter().map(|row| row[column]))));
    println!("{label:<24}{}", cells.collect::<String>());
}

fn print_titles(titles: &[&str]) {
    println!("{:<24}{}", "", titles.iter().map(|title| format!("{title:>12}")).collect::<String>());
}

impl Bench<'_> {
    fn hotspot(&self, label: &str, flags: &str) -> Result<Jvm> {
        Jvm::new(label, &format!("{} {flags}", self.arguments.reference))
    }

    fn dexel_with(&self, label: &str, flags: &[String]) -> Jvm {
        Jvm { label: label.to_owned(), words: [&self.dexel.words, flags].concat(), cache: None }
    }

    fn log_flag(&self) -> String {
        format!("-Xloggc:{}", self.work.join("gc.log").display())
    }

    /// The pauses of the last run in seconds, if it wrote a log.
    fn take_pauses(&self) -> Vec<f64> {
        let path = self.work.join("gc.log");
        let log = fs::read_to_string(&path).unwrap_or_default();
        _ = fs::remove_file(path);
        let lists = log.lines().filter_map(|line| line.split_once(" paused ")?.1.split(' ').next());
        lists.flat_map(|list| list.split(',')).filter_map(seconds).collect()
    }

    fn command(&self, side: &Jvm, arguments: &str) -> Result<Command> {
        let mut command = self.arguments.setup.command(&side.words[0])?;
        command.args(&side.words[1..]).arg("-cp").arg(self.work.join("classes")).args(arguments.split(' '));
        Ok(command)
    }

    fn watch(&self, mut command: Command, follow_threads: bool) -> Result<Watched> {
        watch::run(&mut command, &self.work.join("stdout"), follow_threads)
    }

    fn scroll(&self, Scene { live_mib, frames, seed }: &Scene, sides: &[Jvm]) -> Result<()> {
        let arguments = format!("-Xmx{}m Scroll {live_mib} {frames} {seed}", 3 * live_mib);
        let (mut rows, mut checksum) = (vec![Vec::new(); sides.len()], None);
        for _ in 0..self.arguments.rounds.get() {
            for (side, rows) in sides.iter().zip(&mut rows) {
                let run = self.watch(self.command(side, &arguments)?, false)?;
                let figure = |name: &str| run.output.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
                let own = figure("checksum").map(str::to_owned);
                ensure!(*checksum.get_or_insert(own.clone()) == own, "{} gave another checksum", side.label);
                let figures = FRAME_FIGURES.iter().map(|name| figure(name)?.parse().ok()).collect::<Option<Vec<f64>>>();
                let mut row = figures.context("Scroll printed no frame times")?;
                row.push(run.peak_mib);
                row.extend(self.take_pauses().into_iter().reduce(f64::max).map(|longest| longest * 1e6));
                rows.push(row);
            }
        }
        print_titles(&[&FRAME_FIGURES[..], &["peak MiB", "pause_us"]].concat()[..rows[0][0].len()]);
        sides.iter().zip(rows).for_each(|(side, rows)| print_medians(&side.label, &rows, 0));
        Ok(())
    }

    /// A thread of Dexel's leads its own pauses, so their length is added to the collector threads' time.
    fn throughput(&self, names: &[String]) -> Result<()> {
        let sides = [self.hotspot("G1", G1)?, self.dexel_with("dexel", &[self.log_flag()])];
        print_titles(&["collector s", "warmer s", "wall s", "peak MiB"]);
        for name in names {
            let here = jvm::repository().join("benchmarks/workloads").join(name);
            let workload = (name != "binary-trees").then(|| Workload::read(here, &self.work)).transpose()?;
            workload.iter().try_for_each(|workload| workload.build(&self.arguments.setup))?;
            let mut rows = [Vec::new(), Vec::new()];
            for _ in 0..self.arguments.rounds.get() {
                for (side, rows) in sides.iter().zip(&mut rows) {
                    let command = match &workload {
                        Some(workload) => workload.command(side, &self.arguments.setup)?,
                        None => self.command(side, "BinaryTrees 21")?,
                    };
                    let run = self.watch(command, true)?;
                    let paused: f64 = self.take_pauses().iter().sum();
                    rows.push(vec![
                        run.seconds_in(&COLLECTOR_THREADS) + paused,
                        run.seconds_in(&[WARMER_THREAD]),
                        run.wall_seconds,
                        run.peak_mib,
                    ]);
                }
            }
            sides.iter().zip(rows).for_each(|(side, rows)| print_medians(&format!("{name} {}", side.label), &rows, 2));
        }
        Ok(())
    }

    fn memory_over_time(&self, arguments: &str) -> Result<()> {
        const PERIODS: usize = 12;
        let run = self.watch(self.command(&self.dexel, arguments)?, false)?;
        println!("peak {:.0} MiB", run.peak_mib);
        print_titles(&["until s", "median MiB"]);
        for period in run.resident.chunks(run.resident.len().div_ceil(PERIODS).max(1)) {
            let rows: Vec<_> = period.iter().map(|&(_, resident)| vec![period[period.len() - 1].0, resident]).collect();
            print_medians("", &rows, 1);
        }
        Ok(())
    }
}
