//! Runs one process, and follows its resident memory and its threads while it does.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

const INTERVAL: Duration = Duration::from_millis(20);

pub struct Watched {
    pub output: String,
    pub wall_seconds: f64,
    pub peak_mib: f64,
    /// Seconds from the start, and the resident MiB then.
    pub resident: Vec<(f64, f64)>,
    /// Each thread's name and processor time.
    threads: Vec<(String, f64)>,
}

impl Watched {
    /// The processor time of the threads whose names start with one of `prefixes`.
    pub fn seconds_in(&self, prefixes: &[&str]) -> f64 {
        let chosen = self.threads.iter().filter(|(name, _)| prefixes.iter().any(|prefix| name.starts_with(prefix)));
        chosen.fold(0.0, |total, (_, seconds)| total + seconds)
    }
}

fn mebibytes(status: &str, field: &str) -> Option<f64> {
    let line = status.lines().find_map(|line| line.strip_prefix(field))?;
    Some(line.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}

fn name_and_seconds(thread: &Path) -> Option<(String, f64)> {
    let nanoseconds: f64 = fs::read_to_string(thread.join("schedstat")).ok()?.split(' ').next()?.parse().ok()?;
    Some((fs::read_to_string(thread.join("comm")).ok()?, nanoseconds / 1e9))
}

/// Standard output goes through the file `output`. Looking at threads takes time, so it is optional.
pub fn run(command: &mut Command, output: &Path, follow_threads: bool) -> Result<Watched> {
    let start = Instant::now();
    let mut child = command.stdout(File::create(output)?).spawn()?;
    let process = Path::new("/proc").join(child.id().to_string());
    let (mut peak_mib, mut resident, mut threads) = (0.0, Vec::new(), HashMap::new());
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        let status = fs::read_to_string(process.join("status")).unwrap_or_default();
        peak_mib = mebibytes(&status, "VmHWM:").unwrap_or(peak_mib);
        resident.extend(mebibytes(&status, "VmRSS:").map(|now| (start.elapsed().as_secs_f64(), now)));
        if follow_threads {
            let tasks = fs::read_dir(process.join("task")).into_iter().flatten().flatten();
            threads.extend(tasks.filter_map(|task| Some((task.path(), name_and_seconds(&task.path())?))));
        }
        thread::sleep(if follow_threads { INTERVAL } else { 10 * INTERVAL });
    };
    ensure!(status.success(), "{} ended with {status}", command.get_program().display());
    let (wall_seconds, threads) = (start.elapsed().as_secs_f64(), threads.into_values().collect());
    Ok(Watched { output: fs::read_to_string(output)?, wall_seconds, peak_mib, resident, threads })
}
