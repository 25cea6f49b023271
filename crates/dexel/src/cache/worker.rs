//! The one background process that builds a user's images, each in a child of its own.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use anyhow::{Context, Result, anyhow};
use dexel_vm::VmOptions;
use dexel_vm::image::{Filter, Profile, Request};

use super::folder::{Cache, Entry};

const SIZE_CAP: u64 = 1 << 30;
const MOST_CPU_SECONDS: u64 = 120;
/// At idle priority a build may wait long for a processor.
const LONGEST_BUILD: Duration = Duration::from_secs(30 * 60);
const MOST_MEMORY: usize = 2 << 30;
const IDLE_IO_PRIORITY: i32 = 3 << 13;

/// `dexel cache`, with nothing of the run's: no variable, folder or stream.
fn own_command(cache: &Cache, action: &str) -> io::Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.arg0("dexel").args(["cache", action]).env_clear().env("DEXEL_CACHE", cache.path()).current_dir("/");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    Ok(command)
}

pub(super) fn start(cache: &Cache) -> io::Result<()> {
    if cache.work_lock()?.try_lock().is_ok() {
        // It outlives this process, which is ending.
        drop(own_command(cache, "work")?.spawn()?);
    }
    Ok(())
}

pub(super) fn work_in_background(cache: &Cache) -> io::Result<()> {
    // SAFETY: these change only this process, which has opened nothing yet.
    unsafe {
        libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0);
        libc::setsid();
        libc::sched_setscheduler(0, libc::SCHED_IDLE, &libc::sched_param { sched_priority: 0 });
        libc::syscall(libc::SYS_ioprio_set, 1, 0, IDLE_IO_PRIORITY);
    }
    // The scheduler shares time between sessions before it looks at the processes in them.
    let _ = fs::write("/proc/self/autogroup", "19");
    // A run that asks while the lock is held starts no worker, so look again after letting go.
    while cache.entries().iter().any(Entry::is_wanted) {
        let lock = cache.work_lock()?;
        if lock.try_lock().is_err() {
            break;
        }
        serve_requests(cache)?;
    }
    Ok(())
}

pub(super) fn finish_all(cache: &Cache) -> io::Result<()> {
    let _lock = cache.lock_work()?;
    serve_requests(cache)
}

fn serve_requests(cache: &Cache) -> io::Result<()> {
    while let Some(entry) = cache.entries().into_iter().rev().find(Entry::take_request) {
        let boot = entry.command().map(|command| cache.boot_entry(&command));
        let needs_boot = boot.is_some_and(|boot| boot.mark_used().is_err() || !boot.image().exists());
        own_command(cache, "build")?.arg(&entry.0).status()?;
        if needs_boot {
            own_command(cache, "build")?.arg(&entry.0).arg("--boot").status()?;
        }
        cache.evict_beyond(SIZE_CAP);
    }
    Ok(())
}

fn end_if_beyond_bounds() {
    let (start, limit) = (Instant::now(), libc::rlimit { rlim_cur: MOST_CPU_SECONDS, rlim_max: MOST_CPU_SECONDS });
    // SAFETY: the pointer is valid for the call.
    unsafe { libc::setrlimit(libc::RLIMIT_CPU, &limit) };
    let resident = || fs::read_to_string("/proc/self/statm").ok()?.split(' ').nth(1)?.parse::<usize>().ok();
    thread::spawn(move || {
        while start.elapsed() < LONGEST_BUILD && resident().is_none_or(|pages| pages * 4096 < MOST_MEMORY) {
            thread::sleep(Duration::from_millis(100));
        }
        dexel_vm::os::exit(1)
    });
}

/// Builds the entry's own image, or from its profiles the one for its JDK.
pub(super) fn build(cache: &Cache, entry: &Entry, is_boot_only: bool) -> Result<()> {
    end_if_beyond_bounds();
    let command = entry.command().context("the entry has no command")?;
    let profiles: Vec<_> =
        entry.profiles().iter().filter_map(|path| Profile::from_bytes(&fs::read(path).ok()?).ok()).collect();
    let target = if is_boot_only { cache.boot_entry(&command) } else { entry.clone() };
    target.create()?;
    let mut options = VmOptions::new(command.java_home, command.feature_version);
    (options.verify_application_classes, options.verify_boot_classes, options.enable_preview) = command.checks;
    options.properties = command.module_options;
    options.set_property("java.class.path", command.class_path);
    let request = Request {
        profiles: &profiles,
        filter: Filter::SpeedProfile,
        is_boot_only,
        jobs: 1,
        output: target.image(),
        progress: &|_, _| (),
    };
    dexel_jdk::build_image(options, &request).map_err(|why| anyhow!(why))?;
    Ok(target.mark_image_intact()?)
}
