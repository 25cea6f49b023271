//! Runs one process and reads what it cost.

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::{Context, Result, bail, ensure};

pub struct Cost {
    pub wall_seconds: f64,
    pub cpu_seconds: f64,
    /// Linux counts the launching process too, so it never reads below this program's own few MiB.
    pub peak_mib: f64,
}

/// Runs `command` with its output in the files `stdout` and `stderr` of `folder`. Any other status is an error.
pub fn run(command: &mut Command, folder: &Path, expected_status: i32, timeout: Duration) -> Result<Cost> {
    command.stdout(File::create(folder.join("stdout"))?).stderr(File::create(folder.join("stderr"))?);
    let start = Instant::now();
    let child = command.spawn().with_context(|| format!("could not start {}", command.get_program().display()))?;
    let pid = child.id() as libc::pid_t;
    let (finished, watched) = mpsc::channel::<()>();
    thread::spawn(move || {
        if watched.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout) {
            // SAFETY: kill takes no pointers.
            unsafe { libc::kill(pid, libc::SIGKILL) };
        }
    });
    let (status, usage) = wait(pid)?;
    let wall = start.elapsed();
    drop(finished);
    ensure!(wall < timeout, "timed out after {timeout:?}");
    if status.code() != Some(expected_status) {
        let errors = fs::read(folder.join("stderr"))?;
        bail!("{status}: {:.300}", String::from_utf8_lossy(&errors).lines().take(3).collect::<Vec<_>>().join(" | "));
    }
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Ok(Cost {
        wall_seconds: wall.as_secs_f64(),
        cpu_seconds: seconds(usage.ru_utime) + seconds(usage.ru_stime),
        peak_mib: usage.ru_maxrss as f64 / 1024.0,
    })
}

fn wait(pid: libc::pid_t) -> io::Result<(ExitStatus, libc::rusage)> {
    let mut status = 0;
    // SAFETY: rusage is plain integers, for which zero is valid.
    let mut usage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to locals that outlive the call.
    match unsafe { libc::wait4(pid, &mut status, 0, &mut usage) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok((ExitStatus::from_raw(status), usage)),
    }
}
