//! `dexel zygote`: a parent that holds an image of a class path, and forks a child for each run that asks.
//!
//! The parent runs no Java code, because the library reads its properties, environment and streams as it starts.
//! Each child starts the library for itself, on classes, objects and code that it shares with the others.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, thread};

use anyhow::{Context, Result, bail, ensure};
use dexel_vm::image::ImageFile;
use sendfd::{RecvWithFd, SendWithFd};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::Signals;

use crate::run;

const LARGEST_REQUEST: usize = 64 << 20;

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  dexel zygote --socket /run/user/1000/tool --profile tool.profile -- -Xmx1g -cp tool.jar &
  dexel run --zygote /run/user/1000/tool -Xmx1g com.example.Tool input")]
pub struct Arguments {
    #[arg(long, value_name = "PATH")]
    socket: PathBuf,
    /// A profile from `dexel run --save-profile`; without one the whole class path is loaded and compiled
    #[arg(long, value_name = "FILE")]
    profile: Vec<PathBuf>,
    /// More classes to load, one name to a line
    #[arg(long, value_name = "FILE")]
    classes: Option<PathBuf>,
    /// The VM's options and its class path, as for `dexel run`
    #[arg(last = true)]
    options: Vec<OsString>,
}

/// It comes after its length, with the caller's three streams and its folder as descriptors.
#[derive(Serialize, Deserialize)]
struct Request {
    arguments: Vec<OsString>,
    environment: Vec<(OsString, OsString)>,
    umask: u32,
}

fn is_own_user(stream: &UnixStream) -> bool {
    let (mut peer, mut size) = (libc::ucred { pid: 0, uid: u32::MAX, gid: 0 }, size_of::<libc::ucred>() as u32);
    // SAFETY: both pointers are valid for the call.
    unsafe {
        libc::getsockopt(stream.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut size);
        peer.uid == libc::geteuid()
    }
}

fn listen(socket: &Path) -> Result<UnixListener> {
    if socket.symlink_metadata().is_ok_and(|file| file.file_type().is_socket()) && UnixStream::connect(socket).is_err()
    {
        fs::remove_file(socket)?;
    }
    UnixListener::bind(socket).with_context(|| format!("cannot listen on {}", socket.display()))
}

pub fn main(Arguments { socket, profile, classes, options }: Arguments) -> Result<ExitCode> {
    let settings = run::Settings::of(options)?;
    let folder = tempfile::tempdir()?;
    let (mut compile, path) = (Command::new(env::current_exe()?), folder.path().join("image"));
    compile.arg("compile").arg("-o").arg(&path).args(settings.class_path.iter());
    compile.args(profile.iter().flat_map(|path| ["--profile".as_ref(), path.as_os_str()]));
    ensure!(
        compile.args(classes.iter().flat_map(|path| ["--classes".as_ref(), path.as_os_str()])).status()?.success(),
        "no image"
    );
    // The file lasts as long as this descriptor, however the zygote ends.
    let image = File::open(&path)?;
    drop(folder);

    let listener = listen(&socket)?;
    // SAFETY: ignoring this signal only has the kernel reap the children.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
    for stream in listener.incoming().flatten().filter(is_own_user) {
        // SAFETY: this process has one thread.
        if unsafe { libc::fork() } == 0 {
            drop(listener);
            return serve(stream, &settings, &image);
        }
    }
    bail!("the socket has closed")
}

/// Runs the request in a child, and stays behind to pass it signals and to report how it ended.
fn serve(mut stream: UnixStream, settings: &run::Settings, image: &File) -> Result<ExitCode> {
    let (mut length, mut descriptors) = ([0; 8], [0; 4]);
    ensure!(stream.recv_with_fd(&mut length, &mut descriptors)? == (8, 4), "the request is damaged");
    let mut bytes = vec![0; usize::from_le_bytes(length).min(LARGEST_REQUEST)];
    stream.read_exact(&mut bytes)?;
    let request: Request = postcard::from_bytes(&bytes)?;
    // SAFETY: this process has one thread, and the descriptors have just been received.
    let child = unsafe {
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        let child = libc::fork();
        if child == 0 {
            libc::setsid();
            libc::umask(request.umask);
            libc::fchdir(descriptors[3]);
            (0..3).for_each(|stream| _ = libc::dup2(descriptors[stream], stream as i32));
            env::vars_os().for_each(|(name, _)| env::remove_var(name));
            request.environment.iter().for_each(|(name, value)| env::set_var(name, value));
        }
        descriptors.into_iter().for_each(|descriptor| _ = libc::close(descriptor));
        child
    };
    ensure!(child >= 0, "cannot fork: {}", io::Error::last_os_error());
    if child == 0 {
        drop(stream);
        let path = format!("/proc/self/fd/{}", image.as_raw_fd()).into();
        return Ok(settings.run(request.arguments, ImageFile { path, is_intact: true, on_refusal: |_, _| () }));
    }

    let signals = io::BufReader::new(stream.try_clone()?).bytes().map_while(Result::ok).map(i32::from);
    // When the caller is gone, so is its program.
    // SAFETY: `kill` has no preconditions.
    thread::spawn(move || signals.chain([libc::SIGKILL]).for_each(|signal| _ = unsafe { libc::kill(child, signal) }));
    let mut status = 0;
    // SAFETY: the pointer is valid for the call.
    unsafe { libc::waitpid(child, &mut status, 0) };
    stream.write_all(&status.to_le_bytes())?;
    Ok(ExitCode::SUCCESS)
}

/// `dexel run --zygote`: has the zygote run the program, and ends as that does.
pub fn call(socket: &Path, arguments: Vec<OsString>) -> Result<ExitCode> {
    let mut stream =
        UnixStream::connect(socket).with_context(|| format!("no zygote listens on {}", socket.display()))?;
    ensure!(is_own_user(&stream), "the zygote on {} is another user's", socket.display());
    // SAFETY: this process makes no file from here on.
    let umask = unsafe { libc::umask(0) };
    let request = postcard::to_stdvec(&Request { arguments, environment: env::vars_os().collect(), umask })?;
    let (mut signals, mut sender) =
        (Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2])?, stream.try_clone()?);
    stream.send_with_fd(&request.len().to_le_bytes(), &[0, 1, 2, File::open(".")?.as_raw_fd()])?;
    stream.write_all(&request)?;
    thread::spawn(move || signals.forever().try_for_each(|signal| sender.write_all(&[signal as u8])));

    let mut status = [0; 4];
    stream.read_exact(&mut status).context("the zygote ended before the program did")?;
    let status = i32::from_le_bytes(status);
    if libc::WIFSIGNALED(status) {
        signal_hook::low_level::emulate_default_handler(libc::WTERMSIG(status))?;
    }
    Ok(ExitCode::from(libc::WEXITSTATUS(status) as u8))
}
