//! Whole programs from a cold start. A workload passes if its status, standard output and files match the reference's.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use walkdir::WalkDir;

use crate::jvm::{self, Jvm, Setup};
use crate::measure::{self, Cost};
use crate::statistics::{geometric_mean, median};

type Metric = (&'static str, fn(&Cost) -> f64);

const METRICS: [Metric; 3] =
    [("wall", |cost| cost.wall_seconds), ("cpu", |cost| cost.cpu_seconds), ("MiB", |cost| cost.peak_mib)];

#[derive(clap::Args)]
pub struct Arguments {
    /// The workloads to run [default: all]
    names: Vec<String>,
    #[command(flatten)]
    setup: Setup,
    /// The runtime to compare with. In both commands, {name} is the workload's name
    #[arg(long, value_name = "COMMAND", default_value = "java")]
    reference: String,
    /// Runs of each side; medians are reported
    #[arg(long, default_value = "3")]
    rounds: NonZero<usize>,
    /// Seconds allowed for one run
    #[arg(long, default_value_t = 120)]
    timeout: u64,
    /// Where builds and the last outputs are kept [default: target/workloads]
    #[arg(long, value_name = "DIR")]
    work: Option<PathBuf>,
    /// Warm both sides first: Dexel's cache by two runs, and the AOT cache of a reference of version 25. The reference
    /// then runs by default and tuned for short jobs, and the quicker counts
    #[arg(long)]
    warm: bool,
    /// Install the Debian packages that the workloads need, and run nothing
    #[arg(long)]
    install: bool,
}

/// A `workload.toml`, which docs/benchmarks.md describes.
#[derive(Deserialize)]
struct Recipe {
    debian: Vec<String>,
    classpath: Vec<String>,
    args: Vec<String>,
    stdin: Option<String>,
    prepare: Option<String>,
    #[serde(default)]
    exit: i32,
}

pub struct Workload {
    name: String,
    here: PathBuf,
    work: PathBuf,
    recipe: Recipe,
}

pub fn main(arguments: Arguments) -> Result<()> {
    let root = jvm::repository().join("benchmarks/workloads");
    let work = std::path::absolute(arguments.work.clone().unwrap_or(jvm::target_folder()?.join("workloads")))?;
    let folders = match &arguments.names[..] {
        [] => jvm::entries(&root)?,
        names => names.iter().map(|name| root.join(name)).collect(),
    };
    let workloads = folders.into_iter().map(|here| Workload::read(here, &work)).collect::<Result<Vec<_>>>()?;
    if arguments.install {
        return install(&workloads);
    }
    let sides = [Jvm::new("reference", &arguments.reference)?, arguments.setup.dexel()?];
    let titles = METRICS.map(|(metric, _)| format!("{:>11}{:>9}{:>7}", format!("ref {metric}"), "dexel", "ratio"));
    println!("{:<16}{}", "workload", titles.concat());
    let mut ratios = Vec::new();
    for workload in &workloads {
        match workload.compare(&sides, &arguments) {
            Ok(costs) => {
                let cells = costs.map(|[theirs, ours]| format!("{theirs:11.3}{ours:9.3}{:7.2}", ours / theirs));
                println!("{:<16}{}", workload.name, cells.concat());
                ratios.push(costs.map(|[theirs, ours]| ours / theirs));
            }
            Err(error) => println!("{:<16}FAIL {error:#}", workload.name),
        }
    }
    let means =
        (0..METRICS.len()).map(|metric| format!("{:27.2}", geometric_mean(ratios.iter().map(|row| row[metric]))));
    println!("{:<16}{}", "geometric mean", means.collect::<String>());
    let failed = workloads.len() - ratios.len();
    ensure!(failed == 0, "{failed} of {} workloads failed; their outputs are in {}", workloads.len(), work.display());
    Ok(())
}

fn install(workloads: &[Workload]) -> Result<()> {
    let packages: BTreeSet<_> = workloads.iter().flat_map(|workload| &workload.recipe.debian).collect();
    jvm::output_of(Command::new("apt-get").arg("update"))?;
    jvm::output_of(Command::new("apt-get").args(["install", "-y", "--no-install-recommends"]).args(packages)).map(drop)
}

/// The path and a hash of each file under `root`.
fn digests(root: &Path) -> Result<BTreeSet<(PathBuf, u64)>> {
    let mut digests = BTreeSet::new();
    for entry in WalkDir::new(root) {
        let path = entry?.into_path();
        if path.is_file() && path != root.join("stderr") {
            let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(fs::read(&path)?);
            digests.insert((path.strip_prefix(root)?.to_owned(), hash));
        }
    }
    Ok(digests)
}

impl Workload {
    pub fn read(here: PathBuf, work: &Path) -> Result<Workload> {
        let name = here.file_name().unwrap_or_default().display().to_string();
        let text = fs::read_to_string(here.join("workload.toml")).with_context(|| format!("no workload `{name}`"))?;
        Ok(Workload { recipe: toml::from_str(&text)?, work: work.join(&name), name, here })
    }

    fn expand(&self, text: &str) -> String {
        let places = [
            ("{here}", self.here.clone()),
            ("{out}", self.work.join("run/out")),
            ("{data}", self.work.join("data")),
            ("{classes}", self.work.join("classes.jar")),
        ];
        let named = text.replace("{name}", &self.name);
        places.iter().fold(named, |text, (key, place)| text.replace(key, &place.to_string_lossy()))
    }

    /// Runs `prepare` and compiles the drivers, unless the folder is as it was last time.
    pub fn build(&self, setup: &Setup) -> Result<()> {
        let (stamp, inputs) = (self.work.join("stamp"), format!("{:?}", digests(&self.here)?));
        if fs::read_to_string(&stamp).is_ok_and(|old| old == inputs) {
            return Ok(());
        }
        let jars: Vec<&str> =
            self.recipe.classpath.iter().map(String::as_str).filter(|jar| !jar.contains('{')).collect();
        if let Some(missing) = jars.iter().find(|jar| !Path::new(jar).exists()) {
            bail!("{missing} is missing (try --install)");
        }
        let (data, classes) = (self.work.join("data"), self.work.join("classes"));
        jvm::fresh_folder(&data)?;
        if let Some(prepare) = &self.recipe.prepare {
            jvm::output_of(setup.command("sh")?.args(["-ec", &self.expand(prepare)]).current_dir(data))?;
        }
        let drivers = jvm::java_files(&self.here)?;
        if !drivers.is_empty() {
            setup.compile(&drivers, &jars.join(":"), &classes)?;
            jvm::output_of(setup.command("jar")?.args(["cf", &self.expand("{classes}"), "."]).current_dir(classes))?;
        }
        Ok(fs::write(stamp, inputs)?)
    }

    /// For each metric, the median of each side.
    fn compare(&self, sides: &[Jvm; 2], arguments: &Arguments) -> Result<[[f64; 2]; METRICS.len()]> {
        self.build(&arguments.setup)?;
        let warmed = arguments.warm.then(|| self.warmed(sides, arguments)).transpose()?;
        let sides = warmed.as_deref().unwrap_or(sides);
        let mut costs: Vec<Vec<Cost>> = sides.iter().map(|_| Vec::new()).collect();
        let mut expected = None;
        for _ in 0..arguments.rounds.get() {
            for (side, costs) in sides.iter().zip(&mut costs) {
                costs.push(self.run(side, arguments).with_context(|| side.label.clone())?);
                let results = digests(&self.work.join(&side.label))?;
                let expected = expected.get_or_insert_with(|| results.clone());
                if let Some((path, _)) = results.symmetric_difference(expected).next() {
                    bail!("{} differs from the first reference run in {}", side.label, path.display());
                }
            }
        }
        let (ours, theirs) = costs.split_last().context("there are no sides")?;
        let wall = |costs: &&Vec<Cost>| median(costs.iter().map(|cost| cost.wall_seconds));
        let best =
            theirs.iter().min_by(|one, other| wall(one).total_cmp(&wall(other))).context("there is no reference")?;
        Ok(METRICS.map(|(_, metric)| [best, ours].map(|costs| median(costs.iter().map(metric)))))
    }

    /// Trains each side's cache, and gives the commands that use them. The reference's caches are kept.
    fn warmed(&self, [reference, dexel]: &[Jvm; 2], arguments: &Arguments) -> Result<Vec<Jvm>> {
        let mut sides = Vec::new();
        for (label, flags) in [("default", ""), ("short-jobs", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")] {
            let file = self.work.join(format!("data/{label}.aot"));
            let with = |option: &str| {
                let added = flags.split_whitespace().map(str::to_owned).chain([format!("{option}={}", file.display())]);
                // The cache's messages would go to standard output.
                let words = reference.words.iter().cloned().chain(added).chain(["-Xlog:disable".to_owned()]);
                Jvm { label: label.to_owned(), words: words.collect(), cache: None }
            };
            if !file.exists() {
                self.run(&with("-XX:AOTCacheOutput"), arguments)?;
            }
            sides.push(with("-XX:AOTCache"));
        }
        let cache = jvm::fresh_folder(&self.work.join("cache"))?.join("dexel");
        let dexel = Jvm { label: dexel.label.clone(), words: dexel.words.clone(), cache: Some(cache.clone()) };
        (0..2).try_for_each(|_| self.run(&dexel, arguments).map(drop))?;
        jvm::output_of(Command::new(&dexel.words[0]).args(["cache", "wait"]).env("DEXEL_CACHE", cache))?;
        sides.push(dexel);
        Ok(sides)
    }

    /// The command for one run, in a fresh folder.
    pub fn command(&self, side: &Jvm, setup: &Setup) -> Result<Command> {
        let Recipe { classpath, args, stdin, .. } = &self.recipe;
        let class_path = if classpath.is_empty() { Vec::new() } else { vec!["-cp".to_owned(), classpath.join(":")] };
        let folder = self.work.join("run");
        let out = jvm::fresh_folder(&folder)?.join("out");
        let mut command = setup.command(self.expand(&side.words[0]))?;
        command.args(side.words[1..].iter().chain(&class_path).chain(args).map(|word| self.expand(word)));
        command.envs(side.cache.iter().map(|cache| ("DEXEL_CACHE", cache)));
        command.current_dir(jvm::fresh_folder(&out)?).stdin(match stdin {
            Some(file) => File::open(self.here.join(file))?.into(),
            None => Stdio::null(),
        });
        Ok(command)
    }

    /// Every run sees the same paths; its results are then kept under the side's label.
    fn run(&self, side: &Jvm, arguments: &Arguments) -> Result<Cost> {
        let (mut command, folder) = (self.command(side, &arguments.setup)?, self.work.join("run"));
        let cost = measure::run(&mut command, &folder, self.recipe.exit, Duration::from_secs(arguments.timeout));
        fs::rename(&folder, jvm::fresh_folder(&self.work.join(&side.label))?)?;
        cost
    }
}
