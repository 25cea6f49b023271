//! The result of a run, and how it is saved. No file is ever seen half written.

use crate::{Error, Packaging, Result};
use dexel_archive::{Compression, PackedEntry, ZipWriter};
use rayon::prelude::*;
use std::io::Write;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};
use tempfile::TempPath;

/// One DEX file.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct OutputFile {
    /// A relative path with `/` between its parts: `classes.dex`, or `com/example/Main.dex`.
    pub name: String,
    pub bytes: Vec<u8>,
}

/// What [`dex`](crate::dex) made.
#[derive(Clone, Debug)]
pub struct Output {
    pub files: Vec<OutputFile>,
    /// The global synthetic classes that [`Options::separate_globals`](crate::Options::separate_globals) set aside.
    pub globals: Vec<OutputFile>,
    /// If a main-dex list was given: the classes in `classes.dex`, named as `java/lang/Object`.
    pub main_dex_classes: Vec<String>,
    /// Each of [`Options::art_profiles`](crate::Options::art_profiles), for the classes and methods of the output.
    pub art_profiles: Vec<Vec<crate::lists::ProfileRule>>,
    /// What may go wrong on a device, such as a missing supertype that desugaring needed.
    pub warnings: Vec<Error>,
    pub(crate) packaging: Packaging,
}

/// Files that are written under temporary names, and take their own only when all are complete.
#[derive(Default)]
pub struct Staging {
    files: Vec<(TempPath, PathBuf)>,
    outdated: Vec<PathBuf>,
}

fn failed(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |error| Error::new(format_args!("cannot write it: {error}")).in_origin(path.display())
}

impl Staging {
    /// Writes a file, and makes its folder if there is none.
    pub fn add(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        let stage = || {
            let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
            fs::create_dir_all(folder)?;
            if path.is_dir() {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            // Made as any other file is, so that it has the usual permissions.
            let mut file = tempfile::Builder::new().make_in(folder, |name| fs::File::create_new(name))?;
            file.write_all(bytes)?;
            Ok(file.into_temp_path())
        };
        self.files.push((stage().map_err(failed(path))?, path.to_owned()));
        Ok(())
    }

    /// Writes the DEX files into a zip if `path` ends in `.zip` or `.jar`, and otherwise into a folder. There, numbered
    /// files that are left from a larger output will be removed.
    pub fn add_output(&mut self, path: &Path, output: &Output) -> Result<()> {
        let is_archive =
            path.extension().is_some_and(|end| end.eq_ignore_ascii_case("zip") || end.eq_ignore_ascii_case("jar"));
        if is_archive && !path.is_dir() {
            return self.add_zip(path, &output.files);
        }
        fs::create_dir_all(path).map_err(failed(path))?;
        for file in &output.files {
            if !Path::new(&file.name).components().all(|part| matches!(part, Component::Normal(_))) {
                return Err(
                    Error::new(format_args!("`{}` is not a safe name for a file", file.name)).in_origin(path.display())
                );
            }
            self.add(&path.join(&file.name), &file.bytes)?;
        }
        if output.packaging == Packaging::Indexed {
            let numbered =
                |number| path.join(if number == 1 { "classes.dex".to_owned() } else { format!("classes{number}.dex") });
            self.outdated.extend((output.files.len() + 1..).map(numbered).take_while(|file| file.is_file()));
        }
        Ok(())
    }

    /// Writes a zip of the global synthetic classes, for a later run's [`Inputs::globals`](crate::Inputs::globals).
    pub fn add_globals(&mut self, path: &Path, output: &Output) -> Result<()> {
        self.add_zip(&if path.is_dir() { path.join("classes.globals") } else { path.to_owned() }, &output.globals)
    }

    fn add_zip(&mut self, path: &Path, files: &[OutputFile]) -> Result<()> {
        let entries: Vec<_> =
            files.par_iter().map(|file| PackedEntry::new(&file.name, &file.bytes, Compression::Fast)).collect();
        let mut zip = ZipWriter::new(Vec::new());
        let bytes = entries.iter().try_for_each(|entry| zip.add(entry)).and_then(|()| zip.finish());
        self.add(path, &bytes.map_err(|error| Error::new(error).in_origin(path.display()))?)
    }

    /// Gives every file its name. Dropping the staging instead removes them all.
    pub fn commit(self) -> Result<()> {
        for (staged, path) in self.files {
            staged.persist(&path).map_err(|error| failed(&path)(error.error))?;
        }
        self.outdated.iter().try_for_each(|path| fs::remove_file(path).map_err(failed(path)))
    }
}

impl Output {
    /// Saves the DEX files, as [`Staging::add_output`] describes.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut staging = Staging::default();
        staging.add_output(path.as_ref(), self)?;
        staging.commit()
    }
}
