//! `dexel compile`: makes an image of jars or DEX without running them.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};
use dexel_vm::VmOptions;
use dexel_vm::image::{Filter, Profile, Request};
use dexel_vm::jit::Statistics;
use indicatif::{ProgressBar, ProgressStyle};

use crate::installed_jdk::InstalledJdk;

#[derive(Clone, Copy, clap::ValueEnum)]
enum FilterName {
    /// Load and verify every class, and compile nothing
    Verify,
    /// Compile what the profiles show to be hot
    SpeedProfile,
    /// Compile every method
    Speed,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  dexel run --save-profile app.profile -jar app.jar
  dexel compile --profile app.profile -o app.image app.jar
  dexel run --image app.image -jar app.jar")]
pub struct Arguments {
    /// How much to compile [default: speed-profile with a profile, else speed]
    #[arg(long, value_enum)]
    filter: Option<FilterName>,
    /// A profile from `dexel run --save-profile`; several are merged
    #[arg(long, value_name = "FILE")]
    profile: Vec<PathBuf>,
    /// More classes to load, one name to a line
    #[arg(long, value_name = "FILE")]
    classes: Option<PathBuf>,
    /// Threads to compile on [default: all processors]
    #[arg(short, long, value_name = "N")]
    jobs: Option<usize>,
    /// Leave out all but the module java.base, for an image that suits any program
    #[arg(long)]
    boot: bool,
    /// Print what each phase and pass cost and did
    #[arg(long, value_enum, value_name = "FORMAT", num_args = 0..=1, require_equals = true, default_missing_value = "text")]
    stats: Option<Format>,
    #[arg(short, long, value_name = "IMAGE")]
    output: PathBuf,
    /// The class path: jars, DEX files and folders, in order
    inputs: Vec<PathBuf>,
}

pub fn read_profile(path: &Path) -> Result<Profile> {
    let bytes = fs::read(path).map_err(anyhow::Error::from);
    bytes
        .and_then(|bytes| Profile::from_bytes(&bytes).map_err(|why| anyhow!(why)))
        .with_context(|| format!("cannot use the profile {}", path.display()))
}

/// Starts the JDK's library with no program, to learn its modules and what every run needs.
fn start_up_profile() -> Result<Profile> {
    let file = tempfile::NamedTempFile::new()?;
    let mut run = Command::new(env::current_exe()?);
    run.arg0("dexel");
    let done =
        run.env("DEXEL_CACHE", "off").args(["run", "--save-profile"]).arg(file.path()).arg("--version").output()?;
    ensure!(done.status.success(), "the JDK does not start: {}", String::from_utf8_lossy(&done.stderr));
    read_profile(file.path())
}

pub fn main(arguments: Arguments) -> Result<()> {
    for input in &arguments.inputs {
        input.metadata().with_context(|| format!("cannot read {}", input.display()))?;
        if input.extension().is_some_and(|end| end == "dex") {
            let bytes = fs::read(input)?;
            dexel_dexfile::DexFile::parse(&bytes)
                .and_then(|dex| dex.verify_checksum())
                .with_context(|| format!("cannot read {}", input.display()))?;
        } else if !input.is_dir() {
            dexel_archive::Zip::probe(input).with_context(|| format!("cannot read {}", input.display()))?;
        }
    }
    let mut profiles = arguments.profile.iter().map(|path| read_profile(path)).collect::<Result<Vec<_>>>()?;
    let filter = match (arguments.filter, profiles.is_empty()) {
        (Some(FilterName::Verify), _) => Filter::Verify,
        (Some(FilterName::Speed), _) | (None, true) => Filter::Speed,
        (Some(FilterName::SpeedProfile), _) | (None, false) => Filter::SpeedProfile,
    };
    profiles.push(start_up_profile()?);
    if let Some(list) = &arguments.classes {
        let text = fs::read_to_string(list).with_context(|| format!("cannot read {}", list.display()))?;
        profiles.push(Profile::of_classes(text.split_whitespace()));
    }

    let jdk = InstalledJdk::find()?;
    let mut options = VmOptions::new(jdk.home, jdk.feature_version);
    options.jit.print_times = arguments.stats.is_some();
    let class_path = env::join_paths(&arguments.inputs)?;
    options.set_property("java.class.path", class_path.to_string_lossy());
    let bar = ProgressBar::no_length().with_style(ProgressStyle::with_template("{wide_bar} {pos}/{len} methods")?);
    let request = Request {
        profiles: &profiles,
        filter,
        is_boot_only: arguments.boot,
        jobs: arguments.jobs.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from)),
        output: arguments.output,
        progress: &|done, total| {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        },
    };
    let made = dexel_jdk::build_image(options, &request).map_err(|why| anyhow!(why))?;
    bar.finish_and_clear();
    let (code, file) = (made.code_bytes >> 10, made.file_bytes >> 10);
    eprintln!("{} classes, {} methods compiled to {code} KiB of code, {file} KiB in all", made.classes, made.methods);
    match arguments.stats {
        Some(Format::Text) => writeln!(io::stdout(), "{}", Statistics::so_far())?,
        Some(Format::Json) => writeln!(io::stdout(), "{}", Statistics::so_far().to_json())?,
        None => {}
    }
    Ok(())
}
