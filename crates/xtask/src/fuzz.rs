//! The commands that look for wrong code, and narrow it down.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, process};

use anyhow::{Result, ensure};
use dexel_fuzz::{Runner, Trial};

use crate::jvm::{self, Setup};

const TIMEOUT: Duration = Duration::from_secs(300);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    setup: Setup,
    /// The first program's seed; each further one takes the next
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Start no program after this long; the first always runs
    #[arg(long, default_value_t = 0)]
    minutes: u64,
    /// Methods in each program
    #[arg(long, default_value_t = 60)]
    methods: usize,
    /// Calls of each method
    #[arg(long, default_value_t = 1000)]
    calls: u32,
    /// HotSpot's `java`, to check the interpreter against
    #[arg(long, value_name = "PATH")]
    peer: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct BisectArguments {
    #[command(flatten)]
    setup: Setup,
    /// The options that make it go wrong, such as "-Xcomp -XX:-Inline"
    #[arg(long, default_value = "", allow_hyphen_values = true)]
    options: String,
    /// The rest of the command: class path, main class and arguments
    #[arg(last = true, required = true)]
    program: Vec<String>,
}

pub fn main(arguments: Arguments) -> Result<()> {
    let Arguments { setup, seed: first, minutes, methods, calls, peer } = arguments;
    let (dexel, command) = (setup.dexel()?, |program: &Path| setup.command(program));
    let (start, mut programs, mut failures) = (Instant::now(), 0, 0);
    while programs == 0 || start.elapsed().as_secs() < minutes * 60 {
        let seed = first + programs as u64;
        let folder = jvm::fresh_folder(&jvm::target_folder()?.join(format!("fuzz/{seed}")))?.to_owned();
        let runner = Runner { dexel: Path::new(&dexel.words[0]), command: &command, folder, timeout: TIMEOUT };
        let trial = Trial { runner, seed, methods, calls, peer: peer.as_deref() };
        let differences = trial.differences().unwrap_or_else(|error| vec![format!("{error:#}")]);
        if differences.is_empty() {
            fs::remove_dir_all(&trial.runner.folder)?;
        } else {
            println!("seed {seed}, kept in {}:\n{}", trial.runner.folder.display(), differences.join("\n"));
            failures += 1;
        }
        programs += 1;
    }
    println!("{programs} programs, {} methods, {} s", programs * methods, start.elapsed().as_secs());
    ensure!(failures == 0, "{failures} of the programs showed a difference");
    Ok(())
}

pub fn bisect(BisectArguments { setup, options, program }: BisectArguments) -> Result<()> {
    let (dexel, command) = (setup.dexel()?, |program: &Path| setup.command(program));
    let folder = jvm::fresh_folder(&jvm::target_folder()?.join(format!("bisect/{}", process::id())))?.to_owned();
    let runner = Runner { dexel: Path::new(&dexel.words[0]), command: &command, folder, timeout: TIMEOUT };
    let options: Vec<&str> = options.split_whitespace().collect();
    let program: Vec<&str> = program.iter().map(String::as_str).collect();
    let passes: Vec<&str> = dexel_ir::optional_pass_names().collect();
    let report = dexel_fuzz::bisect(&runner, &options, &program, &passes);
    fs::remove_dir_all(&runner.folder)?;
    println!("{}", report?);
    Ok(())
}
