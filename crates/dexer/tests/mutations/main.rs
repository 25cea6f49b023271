//! Damaged class files, DEX files and zips must get an error or a result: no panic, and no hang.
//!
//! Each seed makes one file. `DEXEL_MUTATE_SECONDS` lengthens the run, and `DEXEL_MUTATE_SEED` is the first seed.

mod formats;
mod mutator;
mod samples;

use fastrand::Rng;
use formats::Format;
use samples::Samples;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::{LazyLock, mpsc};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

const FEWEST_FILES: u64 = 2000;
const MOST_FAILURES: usize = 50;
/// A file takes milliseconds, so only a hang reaches this.
const PATIENCE: Duration = Duration::from_secs(120);

static SAMPLES: LazyLock<Samples> = LazyLock::new(Samples::load);

fn setting(name: &str) -> u64 {
    env::var(name).map_or(0, |text| text.parse().unwrap())
}

/// Whether the file was accepted; none after a panic, and then the file is kept.
fn attempt(format: &Format, seed: u64) -> Option<bool> {
    let mut random = Rng::with_seed(seed);
    let bytes = (format.make)(&SAMPLES, &mut random);
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| (format.read)(&SAMPLES, &mut random, &bytes)));
    if outcome.is_err() {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("mutant-{seed}.{}", format.extension));
        fs::write(&path, bytes).unwrap();
        eprintln!("kept {}", path.display());
    }
    outcome.ok()
}

fn withstands(format: Format) {
    let (first, seconds, start) = (setting("DEXEL_MUTATE_SEED"), setting("DEXEL_MUTATE_SECONDS"), Instant::now());
    let (sender, outcomes) = mpsc::sync_channel(64);
    thread::spawn(move || (first..).try_for_each(|seed| sender.send(attempt(&format, seed))));
    let (mut count, mut accepted, mut failures) = (0, 0, Vec::new());
    while (count < FEWEST_FILES || start.elapsed().as_secs() < seconds) && failures.len() < MOST_FAILURES {
        let seed = first + count;
        match outcomes.recv_timeout(PATIENCE).unwrap_or_else(|error| panic!("seed {seed}: {error}")) {
            Some(is_accepted) => accepted += u64::from(is_accepted),
            None => failures.push(seed),
        }
        count += 1;
    }
    println!("{count} files, {accepted} accepted");
    assert!(failures.is_empty(), "these seeds panicked: {failures:?}");
    assert!((count / 20..count * 19 / 20).contains(&accepted), "the damage must be neither always nor never fatal");
}

#[test]
fn class_files() {
    withstands(formats::CLASS);
}

#[test]
fn dex_files() {
    withstands(formats::DEX);
}

#[test]
fn zips() {
    withstands(formats::ZIP);
}
