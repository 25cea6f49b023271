//! Finds the class files and DEX files in whatever the caller names.

use crate::{Error, Result};
use dexel_archive::Zip;
use dexel_dexfile::DexFile;
use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};

/// A class file, a DEX file, or a folder, jar, zip, AAR or APK that holds some.
#[derive(Clone, Debug)]
pub enum Input {
    Path(PathBuf),
    /// A file in memory. The name is for messages.
    Bytes {
        name: String,
        bytes: Vec<u8>,
    },
}

impl<P: AsRef<Path>> From<P> for Input {
    fn from(path: P) -> Input {
        Input::Path(path.as_ref().to_owned())
    }
}

/// What to dex, and what it was compiled against.
#[derive(Clone, Default, Debug)]
pub struct Inputs {
    /// What goes into the output.
    pub program: Vec<Input>,
    /// The rest of the application, which desugaring may need to read.
    pub classpath: Vec<Input>,
    /// The platform's classes: `android.jar`, or a JDK's home. Optional.
    pub library: Vec<Input>,
    /// Global synthetic classes that earlier, intermediate runs set aside.
    pub globals: Vec<Input>,
}

/// The extension of the DEX files in a container of global synthetics.
pub(crate) const GLOBAL_EXTENSION: &str = ".global";

/// An opened input.
pub(crate) enum Container<'a> {
    File { name: String, bytes: Cow<'a, [u8]> },
    Zip { name: String, zip: Box<Zip> },
    Folder { root: PathBuf, files: Vec<String> },
}

/// One class file or DEX file, not yet read.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    container: &'a Container<'a>,
    index: usize,
}

fn has_extension(name: &str, extension: &str) -> bool {
    name.len()
        .checked_sub(extension.len())
        .is_some_and(|start| name.as_bytes()[start..].eq_ignore_ascii_case(extension.as_bytes()))
}

/// Module descriptors and the other releases of a multi-release jar are no part of an Android program.
fn is_code(path: &str) -> bool {
    let is_class = has_extension(path, ".class")
        && path.rsplit('/').next() != Some("module-info.class")
        && !path.trim_start_matches('/').get(..9).is_some_and(|start| start.eq_ignore_ascii_case("META-INF/"));
    (is_class || has_extension(path, ".dex") || has_extension(path, GLOBAL_EXTENSION)) && !path.starts_with("__MACOSX/")
}

impl<'a> Container<'a> {
    /// Appends one container, and for an AAR also its jars.
    pub fn open(input: &'a Input, containers: &mut Vec<Container<'a>>) -> Result<()> {
        let (name, opened) = match input {
            Input::Path(path) => (path.display().to_string(), Self::open_path(path)),
            Input::Bytes { name, bytes } if bytes.starts_with(b"PK") => {
                (name.clone(), Self::zip(name.clone(), Zip::from_bytes(bytes.clone())))
            }
            Input::Bytes { name, bytes } => {
                (name.clone(), Ok(Container::File { name: name.clone(), bytes: bytes.into() }))
            }
        };
        let container = opened.map_err(|error| error.in_origin(&name))?;
        if let Container::Zip { zip, .. } = &container
            && has_extension(&name, ".aar")
        {
            let is_jar = |path: &str| path == "classes.jar" || path.starts_with("libs/") && has_extension(path, ".jar");
            for entry in zip.entries().filter(|entry| is_jar(entry.name())) {
                let name = format!("{name}:{}", entry.name());
                let nested = entry.read().and_then(|bytes| Zip::from_bytes(bytes.into_owned()));
                containers.push(Self::zip(name.clone(), nested).map_err(|error| error.in_origin(name))?);
            }
            return Ok(());
        }
        containers.push(container);
        Ok(())
    }

    fn zip(name: String, zip: dexel_archive::Result<Zip>) -> Result<Container<'a>> {
        Ok(Container::Zip { name, zip: Box::new(zip.map_err(Error::new)?) })
    }

    pub fn open_path(path: &Path) -> Result<Container<'a>> {
        let name = path.display().to_string();
        if path.is_dir() {
            let mut files = Vec::new();
            for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
                let entry = entry.map_err(Error::new)?;
                if let (true, Ok(relative)) = (entry.file_type().is_file(), entry.path().strip_prefix(path)) {
                    files.push(relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"));
                }
            }
            Ok(Container::Folder { root: path.to_owned(), files })
        } else if has_extension(&name, ".class") || has_extension(&name, ".dex") {
            Ok(Container::File { name, bytes: std::fs::read(path).map_err(Error::new)?.into() })
        } else {
            Self::zip(name, Zip::open(path))
        }
    }

    pub fn sources(&'a self) -> impl Iterator<Item = Source<'a>> {
        let count = match self {
            Container::File { .. } => 1,
            Container::Zip { zip, .. } => zip.len(),
            Container::Folder { files, .. } => files.len(),
        };
        (0..count).map(move |index| Source { container: self, index }).filter(move |source| match self {
            Container::File { name, .. } => !Path::new(name).ends_with("module-info.class"),
            Container::Zip { zip, .. } if zip.entry(source.index).is_replaced() => false,
            // An APK's assets may hold plug-ins, which are not its code.
            Container::Zip { name, .. } if has_extension(name, ".apk") => {
                is_code(source.path()) && !source.path().contains('/')
            }
            _ => is_code(source.path()),
        })
    }
}

impl<'a> Source<'a> {
    /// Its path in its container; empty for a file of its own.
    pub fn path(self) -> &'a str {
        match self.container {
            Container::File { .. } => "",
            Container::Zip { zip, .. } => zip.entry(self.index).name(),
            Container::Folder { files, .. } => &files[self.index],
        }
    }

    pub fn read(self) -> Result<Cow<'a, [u8]>> {
        let bytes = match self.container {
            Container::File { bytes, .. } => Ok(Cow::Borrowed(&**bytes)),
            Container::Zip { zip, .. } => zip.entry(self.index).read().map_err(Error::new),
            Container::Folder { root, .. } => std::fs::read(root.join(self.path())).map(Cow::Owned).map_err(Error::new),
        };
        bytes.map_err(|error| error.in_origin(self))
    }

    pub fn is_dex(self, bytes: &[u8]) -> bool {
        let name = if let Container::File { name, .. } = self.container { name } else { self.path() };
        DexFile::is_dex(bytes) || has_extension(name, ".dex")
    }
}

impl fmt::Display for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.container {
            Container::File { name, .. } => f.write_str(name),
            Container::Zip { name, .. } => write!(f, "{name}:{}", self.path()),
            Container::Folder { root, .. } => write!(f, "{}", root.join(self.path()).display()),
        }
    }
}
