//! The attach protocol, by which a tool of the same user loads an agent or runs a diagnostic command.
//!
//! The tool leaves a marker file and sends SIGQUIT. Only then does the VM listen, on a socket that is the user's alone.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, process};

use dexel_vm::{Error, Handle, Java, KnownMethod, Thread, Value, method, vm};

use super::load::{self, Entry};
use crate::jni::boundary::Env;
use crate::jni::spawn_daemon;
use crate::management::commands::{self, Caller};
use crate::management::thread_dump;

const LONGEST_REQUEST: u64 = 8 << 10;
const PATIENCE: Duration = Duration::from_secs(10);
/// The tool's code for an agent that did not start.
const AGENT_FAILED: i32 = 102;

static IS_LISTENING: AtomicBool = AtomicBool::new(false);

fn socket_path() -> PathBuf {
    format!("/tmp/.java_pid{}", process::id()).into()
}

fn is_trusted(user: u32) -> bool {
    // SAFETY: `geteuid` has no preconditions.
    user == 0 || user == unsafe { libc::geteuid() }
}

/// Starts listening if a tool has asked to attach, and tells whether one has.
pub(crate) fn answer_marker() -> bool {
    let marker = format!(".attach_pid{}", process::id());
    let is_marked =
        |folder| fs::symlink_metadata(Path::new(folder).join(&marker)).is_ok_and(|file| is_trusted(file.uid()));
    if vm().options.disable_attach || ![".", "/tmp"].into_iter().any(is_marked) {
        return false;
    }
    if !(IS_LISTENING.load(Ordering::SeqCst) && socket_path().exists())
        && let Err(error) = listen()
    {
        eprintln!("dexel: cannot listen for the tool that is attaching: {error}");
    }
    true
}

/// Call as the process ends.
pub(crate) fn remove_socket() {
    if IS_LISTENING.load(Ordering::SeqCst) {
        let _ = fs::remove_file(socket_path());
    }
}

fn listen() -> io::Result<()> {
    // The tool waits for the final name, which must not appear before the socket is private.
    let unfinished = socket_path().with_extension("tmp");
    let _ = fs::remove_file(&unfinished);
    let listener = UnixListener::bind(&unfinished)?;
    fs::set_permissions(&unfinished, fs::Permissions::from_mode(0o600))?;
    // SAFETY: `getegid` has no preconditions.
    std::os::unix::fs::chown(&unfinished, None, Some(unsafe { libc::getegid() }))?;
    IS_LISTENING.store(true, Ordering::SeqCst);
    fs::rename(&unfinished, socket_path())?;
    spawn_daemon("Attach Listener", move |thread| {
        // A tool that goes away early has only itself to tell.
        listener.incoming().flatten().filter(is_from_trusted_user).for_each(|stream| _ = serve(thread, stream));
    })
}

fn is_from_trusted_user(stream: &UnixStream) -> bool {
    let mut peer = libc::ucred { pid: 0, uid: u32::MAX, gid: u32::MAX };
    let mut size = size_of_val(&peer) as libc::socklen_t;
    // SAFETY: the pointers are valid for the call, and the size is that of the buffer.
    let status = unsafe {
        libc::getsockopt(stream.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut size)
    };
    status == 0 && is_trusted(peer.uid)
}

/// A request is the protocol's version, a command and three arguments, each ended by a NUL.
fn serve(thread: &Thread, mut stream: UnixStream) -> io::Result<()> {
    stream.set_read_timeout(Some(PATIENCE))?;
    let words = BufReader::new((&stream).take(LONGEST_REQUEST)).split(0).take(5).collect::<io::Result<Vec<_>>>()?;
    let words: Vec<_> = words.iter().map(|word| String::from_utf8_lossy(word)).collect();
    let mut reply = b"-1\n".to_vec();
    Env::of(thread).run(|thread| {
        match answer(thread, &words.iter().map(AsRef::as_ref).collect::<Vec<&str>>()) {
            Ok(output) => reply = [b"0\n", &output[..]].concat(),
            Err(_) => {
                let describe = method!("java/lang/Object", "toString", "()Ljava/lang/String;");
                let text = thread.take_exception().and_then(|it| describe.call_virtual(thread, &[it.into()]).ok());
                reply.extend(text.map_or(Handle::NULL, Value::object).to_text().bytes().chain([b'\n']));
                thread.take_exception();
            }
        }
        Ok(())
    });
    stream.write_all(&reply)
}

fn answer(thread: &Thread, request: &[&str]) -> Java<Vec<u8>> {
    const SUPPORT: &str = "jdk/internal/vm/VMSupport";
    let serialized = |method: &KnownMethod| Ok(method.call(thread, &[])?.object().to_vec());
    Ok(match *request {
        ["1", "load", ..] if !vm().options.allows_attached_agents => {
            return thread.throw(Error::UnsupportedOperation, "Dynamic agent loading is not enabled");
        }
        ["1", "load", "instrument", _, option] => {
            let status = if load_agent(thread, option).is_ok() { 0 } else { AGENT_FAILED };
            format!("return code: {status}\n").into()
        }
        ["1", "properties", ..] => serialized(method!(SUPPORT, "serializePropertiesToByteArray", "()[B"))?,
        ["1", "agentProperties", ..] => serialized(method!(SUPPORT, "serializeAgentPropertiesToByteArray", "()[B"))?,
        ["1", "threaddump", ..] => thread_dump(thread).into(),
        ["1", "jcmd", line, ..] => commands::run(thread, Caller::Tool, line)?.into(),
        ["1", "dumpheap", path, ..] => commands::dump_heap(path).into(),
        ["1", "inspectheap", ..] => commands::histogram().into(),
        _ => {
            let operation = request.get(1).unwrap_or(&"");
            return thread.throw(Error::UnsupportedOperation, format!("Operation {operation} not recognized!"));
        }
    })
}

fn load_agent(thread: &Thread, option: &str) -> Java<()> {
    let load_module = method!("jdk/internal/module/Modules", "loadModule", "(Ljava/lang/String;)Ljava/lang/Module;");
    load_module.call(thread, &[thread.new_string("java.instrument")?.into()])?;
    let (jar, options) = load::split(option);
    load::start(thread, jar, options, Entry::Attach)
}
