//! The cache's files: a folder for each command, with its description, its latest profiles and its image.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fmt, io};

use dexel_vm::image::Stamp;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

const KEPT_PROFILES: usize = 4;

/// What an image depends on. It has no argument of the program, nor any property but those of modules.
#[derive(Serialize, Deserialize)]
pub struct Command {
    pub java_home: PathBuf,
    pub feature_version: u32,
    /// Verifying application classes, verifying boot classes, preview features.
    pub checks: (bool, bool, bool),
    /// With absolute paths.
    pub class_path: String,
    pub main: String,
    pub module_options: Vec<(String, String)>,
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "JDK {}  {}  {}", self.feature_version, self.main, self.class_path)
    }
}

pub struct Cache(PathBuf);

#[derive(Clone)]
pub struct Entry(pub PathBuf);

/// Whether only this user can change the file.
fn is_private(file: &fs::Metadata) -> bool {
    // SAFETY: `geteuid` has no preconditions.
    file.uid() == unsafe { libc::geteuid() } && file.mode() & 0o022 == 0
}

fn make_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// The file appears whole or not at all.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    io::Write::write_all(&mut file.as_file(), bytes)?;
    Ok(file.persist(path).map(drop)?)
}

fn read<T: serde::de::DeserializeOwned>(path: &Path) -> Option<T> {
    postcard::from_bytes(&fs::read(path).ok()?).ok()
}

fn encoded(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).unwrap_or_default()
}

impl Cache {
    /// None if it is turned off, or if another user could put code in it.
    pub fn open() -> Option<Cache> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let path = match variable("DEXEL_CACHE") {
            Some(path) if path == Path::new("off") => return None,
            Some(path) => std::path::absolute(path).ok()?,
            None => variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))?.join("dexel"),
        };
        let folder = path.metadata().or_else(|_| make_folder(&path).and_then(|()| path.metadata())).ok()?;
        (folder.is_dir() && is_private(&folder)).then_some(Cache(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    fn entry_for(&self, key: &impl Serialize) -> Entry {
        let key = encoded(&(dexel_vm::image::build_id(), key));
        Entry(self.0.join(format!("{:032x}", xxh3_128(&key))))
    }

    pub fn entry(&self, command: &Command) -> Entry {
        self.entry_for(command)
    }

    /// Where the image is that serves any command on this one's JDK.
    pub fn boot_entry(&self, command: &Command) -> Entry {
        self.entry_for(&(&command.java_home, command.checks))
    }

    /// The least recently used first. Anything else in the folder is left alone.
    pub fn entries(&self) -> Vec<Entry> {
        let is_ours = |name: &str| name.len() == 32 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let all = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let mut entries: Vec<_> =
            all.filter(|file| file.file_name().to_str().is_some_and(is_ours)).map(|file| Entry(file.path())).collect();
        entries.sort_by_cached_key(Entry::last_use);
        entries
    }

    pub fn work_lock(&self) -> io::Result<File> {
        File::options().create(true).append(true).open(self.0.join("work.lock"))
    }

    /// Waits until no other process is building, and keeps any from starting.
    pub fn lock_work(&self) -> io::Result<File> {
        self.work_lock().and_then(|lock| lock.lock().map(|()| lock))
    }

    pub fn evict_beyond(&self, bytes: u64) {
        let mut total = 0;
        for entry in self.entries().iter().rev() {
            total += entry.size();
            if total > bytes {
                let _ = entry.remove();
            }
        }
    }
}

impl Entry {
    pub fn create(&self) -> io::Result<()> {
        make_folder(&self.0)
    }

    pub fn command(&self) -> Option<Command> {
        read(&self.0.join("command"))
    }

    pub fn image(&self) -> PathBuf {
        self.0.join("image")
    }

    /// None if there is no image that can be trusted, and otherwise whether it is as it was written.
    pub fn image_is_intact(&self) -> Option<bool> {
        [self.0.metadata().ok()?, self.image().metadata().ok()?].iter().all(is_private).then_some(())?;
        Some(read(&self.0.join("stamp")) == Some(Stamp::of(&self.image())))
    }

    pub fn mark_image_intact(&self) -> io::Result<()> {
        replace(&self.0.join("stamp"), &encoded(&Stamp::of(&self.image())))
    }

    fn files(&self) -> impl Iterator<Item = fs::DirEntry> {
        fs::read_dir(&self.0).into_iter().flatten().flatten()
    }

    /// The oldest first.
    pub fn profiles(&self) -> Vec<PathBuf> {
        let mut paths: Vec<_> = self
            .files()
            .map(|file| file.path())
            .filter(|path| path.extension().is_some_and(|end| end == "profile"))
            .collect();
        paths.sort();
        paths
    }

    /// Gives how many it has now.
    pub fn add_profile(&self, command: &Command, profile: &[u8]) -> io::Result<usize> {
        self.create()?;
        replace(&self.0.join("command"), &encoded(command))?;
        let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        replace(&self.0.join(format!("{:032}.profile", now.as_nanos())), profile)?;
        let profiles = self.profiles();
        profiles.iter().rev().skip(KEPT_PROFILES).try_for_each(fs::remove_file)?;
        Ok(profiles.len())
    }

    /// How often its image has been built since the class path last changed.
    pub fn builds(&self) -> u32 {
        read(&self.0.join("builds")).unwrap_or(0)
    }

    pub fn ask_for_build(&self, builds: u32) -> io::Result<()> {
        replace(&self.0.join("builds"), &encoded(&builds))?;
        File::create(self.0.join("wanted")).map(drop)
    }

    pub fn is_wanted(&self) -> bool {
        self.0.join("wanted").exists()
    }

    /// Gives whether a build had been asked for.
    pub fn take_request(&self) -> bool {
        fs::remove_file(self.0.join("wanted")).is_ok()
    }

    pub fn last_use(&self) -> Option<SystemTime> {
        self.0.metadata().and_then(|folder| folder.modified()).ok()
    }

    pub fn mark_used(&self) -> io::Result<()> {
        File::open(&self.0)?.set_modified(SystemTime::now())
    }

    pub fn size(&self) -> u64 {
        self.files().filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum()
    }

    pub fn remove(&self) -> io::Result<()> {
        fs::remove_dir_all(&self.0)
    }
}
