//! The files by which `jps`, `jcmd` and `VirtualMachine.list` find running VMs: writing ours, and mapping others'.

use std::ffi::CStr;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use dexel_vm::{Args, Error, Handle, Java, Thread, Type, field, vm};
use parking_lot::Mutex;

use crate::natives::{NonNull, Table, natives};

const FOLDER_PREFIX: &str = "hsperfdata_";
/// The magic number, then little-endian, version 2.0, and ready.
const SIGNATURE: [u8; 8] = [0xca, 0xfe, 0xc0, 0xc0, 1, 2, 0, 1];
const PROLOGUE_SIZE: usize = 32;
/// Bytes, supported, a string, and constant.
const STRING_KIND: [u8; 4] = [b'B', 1, 5, 1];
const ENTRY_HEADER_SIZE: usize = 20;

pub(crate) const NATIVES: Table = natives! {
    "jdk/internal/perf/Perf" {
        "attach" | "attach0" => |t, args: Args| {
            let position = args.method().argument_types().position(|ty| ty == Type::Int);
            attach(t, position.map_or(0, |position| args.word(position) as u32))?
        };
        "detach" => |_, _: Handle, (NonNull(buffer)): NonNull| detach(buffer);
    }
};

/// Our file, whose lock tells other VMs that it is not stale, and whether the process is ending.
static OWN: Mutex<(Option<(PathBuf, File)>, bool)> = Mutex::new((None, false));

/// A VM that cannot be listed still runs, so failures are dropped.
pub(crate) fn publish() {
    let (own, is_ending) = &mut *OWN.lock();
    if vm().options.is_listed && !*is_ending {
        *own = write().ok();
    }
}

/// Call as the process ends.
pub(crate) fn withdraw() {
    if let (Some((path, _)), _) = std::mem::replace(&mut *OWN.lock(), (None, true)) {
        let _ = fs::remove_file(path);
    }
}

fn user_name(user: libc::uid_t) -> Option<String> {
    let (mut text, mut found) = ([0; 4096], std::ptr::null_mut());
    // SAFETY: the buffers are valid for the call, and an entry that was found has a name in them.
    unsafe {
        let mut entry: libc::passwd = std::mem::zeroed();
        libc::getpwuid_r(user, &mut entry, text.as_mut_ptr(), text.len(), &mut found);
        (!found.is_null()).then(|| CStr::from_ptr(entry.pw_name).to_string_lossy().into_owned())
    }
}

fn is_running(process: u32) -> bool {
    Path::new(&format!("/proc/{process}")).exists()
}

fn write() -> io::Result<(PathBuf, File)> {
    // SAFETY: `geteuid` has no preconditions.
    let (user, own) = (unsafe { libc::geteuid() }, std::process::id());
    let folder = PathBuf::from(format!("/tmp/{FOLDER_PREFIX}{}", user_name(user).ok_or(io::ErrorKind::NotFound)?));
    let _ = DirBuilder::new().mode(0o755).create(&folder);
    let found = folder.symlink_metadata()?;
    if !found.is_dir() || found.uid() != user || found.mode() & 0o022 != 0 {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    for entry in fs::read_dir(&folder)?.flatten() {
        let process = entry.file_name().to_str().and_then(|name| name.parse().ok());
        // A locked file may be that of a process in another container.
        if process.is_some_and(|process| process == own || !is_running(process))
            && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok())
        {
            let _ = fs::remove_file(entry.path());
        }
    }
    let path = folder.join(own.to_string());
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(&path)?;
    file.try_lock()?;
    file.write_all(&contents()).map(|()| (path, file))
}

fn contents() -> Vec<u8> {
    let options = &vm().options;
    let strings = [
        ("sun.rt.javaCommand", options.property("sun.java.command").unwrap_or_default()),
        ("java.rt.vmArgs", &options.vm_arguments.join(" ")),
        ("java.rt.vmFlags", ""),
        ("java.property.java.vm.version", &options.feature_version.to_string()),
        ("sun.rt.jvmCapabilities", if options.disable_attach { "0" } else { "1" }),
    ];
    let words = |words: &[usize]| words.iter().flat_map(|&word| (word as u32).to_le_bytes()).collect::<Vec<u8>>();
    let mut entries = Vec::new();
    for (name, value) in strings {
        let (start, value_offset) = (entries.len(), ENTRY_HEADER_SIZE + name.len() + 1);
        let size = (value_offset + value.len() + 1).next_multiple_of(8);
        let header = [words(&[size, ENTRY_HEADER_SIZE, value.len() + 1]), STRING_KIND.into(), words(&[value_offset])];
        entries.extend([&header.concat(), name.as_bytes(), b"\0", value.as_bytes()].concat());
        entries.resize(start + size, 0);
    }
    // The bytes used, those that did not fit, two words of a time, the first entry and the count.
    let prologue = words(&[PROLOGUE_SIZE + entries.len(), 0, 0, 0, PROLOGUE_SIZE, strings.len()]);
    let mut contents = [SIGNATURE.into(), prologue, entries].concat();
    // HotSpot maps only whole pages.
    contents.resize(contents.len().next_multiple_of(4096), 0);
    contents
}

fn map(process: u32) -> Option<(*mut u8, u64)> {
    let folders = fs::read_dir("/tmp").ok()?.flatten();
    let mut folders = folders.filter(|folder| folder.file_name().to_string_lossy().starts_with(FOLDER_PREFIX));
    let open = |path| File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path).ok();
    let file =
        folders.find_map(|folder| open(folder.path().join(process.to_string()))).filter(|_| is_running(process))?;
    let size = file.metadata().ok()?.len().min(i32::MAX as u64);
    // SAFETY: a new mapping disturbs nothing.
    let address = unsafe {
        libc::mmap(std::ptr::null_mut(), size as usize, libc::PROT_READ, libc::MAP_SHARED, file.as_raw_fd(), 0)
    };
    (address != libc::MAP_FAILED).then_some((address.cast(), size))
}

/// Zero names this process.
fn attach(thread: &Thread, process: u32) -> Java<Handle> {
    match map(if process == 0 { std::process::id() } else { process }) {
        Some((address, size)) => crate::jni::new_direct_buffer(thread, address, size as i64),
        None => thread.throw(Error::IllegalArgument, "Process not found"),
    }
}

fn detach(buffer: Handle) {
    const BUFFER: &str = "java/nio/Buffer";
    let (address, size) = (buffer.get::<i64>(field!(BUFFER, "address")), buffer.get::<i32>(field!(BUFFER, "capacity")));
    // SAFETY: the library passes a buffer from `attach`, once its copies are unreachable.
    unsafe { libc::munmap(address as *mut _, size as usize) };
}
