//! The class path as the application class loader searches it.

use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use dexel_archive::{Manifest, Zip};
use serde::{Deserialize, Serialize};

use crate::VmOptions;
use crate::metadata::symbol::text_of;

/// Enough of a file's status to notice any change to it. All zeros for a file that is missing.
#[derive(Serialize, Deserialize, Clone, Copy, PartialEq, Eq, Default, Debug)]
pub struct Stamp([i64; 7]);

impl Stamp {
    pub fn of(path: &Path) -> Stamp {
        path.metadata().map_or(Stamp::default(), |file| {
            let (identity, size) = ([file.dev(), file.ino()].map(|part| part as i64), file.size() as i64);
            Stamp([identity[0], identity[1], size, file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()])
        })
    }
}

/// What a run must find unchanged to skip opening the class path.
#[derive(Serialize, Deserialize, Clone, PartialEq, Default)]
pub(super) struct Survey {
    /// The entries that were given, without symbolic links.
    pub given: Vec<PathBuf>,
    /// All entries in the order searched, with those that manifests add.
    pub entries: Vec<(PathBuf, Stamp)>,
    /// A folder's stamp says nothing of the files in it.
    pub has_folder: bool,
}

impl Survey {
    pub fn holds_for(&self, given: &[PathBuf]) -> bool {
        !self.has_folder && self.given == given && self.entries.iter().all(|(path, stamp)| Stamp::of(path) == *stamp)
    }
}

pub(super) fn given_entries(options: &VmOptions) -> Vec<PathBuf> {
    let text = options.property("java.class.path").unwrap_or_default();
    if text.is_empty() && options.property("jdk.module.main").is_some() {
        return Vec::new();
    }
    let resolve = |entry| Path::new(".").join(entry).canonicalize().or_else(|_| std::path::absolute(entry)).ok();
    text.split(':').filter_map(resolve).collect()
}

enum Source {
    Folder,
    Jar { zip: Box<Zip>, manifest: Manifest, is_multi_release: bool, is_plain: bool },
    Missing,
}

pub(super) struct ClassPath {
    pub survey: Survey,
    sources: Vec<Source>,
    feature_version: u32,
    /// The position of the first entry that is beyond this model; nothing from there on is found.
    understood: usize,
}

/// Where a class is, and what tells its content from any other.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
#[repr(C)]
pub(crate) struct Location {
    pub entry: u32,
    pub checksum: u32,
    pub size: u32,
}

/// What `ClassLoader.definePackage` is told.
#[derive(Serialize, Deserialize, Clone)]
pub(super) struct PackageFacts {
    pub name: String,
    pub entry: u32,
    pub titles: [Option<String>; 6],
    pub is_sealed: bool,
}

/// As a URL is resolved: without looking at the disk.
fn join_lexically(folder: &Path, relative: &str) -> PathBuf {
    folder.join(relative).components().fold(PathBuf::new(), |mut path, part| {
        if part == Component::ParentDir {
            path.pop();
        } else {
            path.push(part);
        }
        path
    })
}

impl ClassPath {
    pub fn open(given: Vec<PathBuf>, feature_version: u32) -> ClassPath {
        let mut pending: Vec<(PathBuf, bool)> = given.iter().rev().map(|path| (path.clone(), path.is_dir())).collect();
        let survey = Survey { given, ..Survey::default() };
        let mut class_path = ClassPath { survey, sources: Vec::new(), feature_version, understood: usize::MAX };
        while let Some((path, is_folder)) = pending.pop() {
            if class_path.survey.entries.iter().all(|(earlier, _)| *earlier != path) {
                let added = class_path.add(path, is_folder);
                pending.extend(added.into_iter().rev());
            }
        }
        class_path
    }

    /// Gives the entries that its manifest adds.
    fn add(&mut self, path: PathBuf, is_folder: bool) -> Vec<(PathBuf, bool)> {
        let (stamp, mut added, mut is_understood) = (Stamp::of(&path), Vec::new(), true);
        let source = match Zip::open(&path).and_then(|zip| Ok((zip.manifest()?.unwrap_or_default(), zip))) {
            _ if is_folder => Source::Folder,
            Ok((manifest, zip)) => {
                for url in manifest.get("Class-Path").unwrap_or_default().split_whitespace() {
                    is_understood &= !url.contains([':', '%', '#', '?']);
                    added.push((join_lexically(path.parent().unwrap_or(&path), url), url.ends_with('/')));
                }
                let is_signature =
                    |name: &str| name.starts_with("META-INF/") && name.to_ascii_uppercase().ends_with(".SF");
                is_understood &= zip.find("classes.dex").is_none() && zip.find("META-INF/INDEX.LIST").is_none();
                let is_plain = !zip.entries().any(|entry| is_signature(entry.name()));
                Source::Jar { is_multi_release: manifest.is_multi_release(), zip: Box::new(zip), manifest, is_plain }
            }
            Err(_) => {
                is_understood = stamp == Stamp::default();
                Source::Missing
            }
        };
        if !is_understood {
            self.understood = self.understood.min(self.sources.len());
        }
        self.survey.has_folder |= is_folder;
        self.survey.entries.push((path, stamp));
        self.sources.push(source);
        added
    }

    fn in_jar<'a>(&self, zip: &'a Zip, is_multi_release: bool, file: &str) -> Option<dexel_archive::Entry<'a>> {
        let mut versions = (8..=if is_multi_release { self.feature_version } else { 0 }).rev();
        versions.find_map(|version| zip.find(&format!("META-INF/versions/{version}/{file}"))).or_else(|| zip.find(file))
    }

    /// Where the loader would find a class, if an image may hold it, and a way to read it.
    pub fn find(&self, name: &[u8]) -> Option<(Location, impl FnOnce() -> Option<Vec<u8>>)> {
        let file = format!("{}.class", text_of(name));
        let (entry, in_folder, in_jar) =
            self.sources.iter().take(self.understood).enumerate().find_map(|(index, source)| match source {
                Source::Folder => {
                    std::fs::read(self.survey.entries[index].0.join(&file)).ok().map(|bytes| (index, Some(bytes), None))
                }
                Source::Jar { zip, is_multi_release, .. } => {
                    self.in_jar(zip, *is_multi_release, &file).map(|found| (index, None, Some(found)))
                }
                Source::Missing => None,
            })?;
        // Signers and seals are checked by Java code as each class is defined.
        if matches!(self.sources[entry], Source::Jar { is_plain: false, .. }) {
            return None;
        }
        let of_bytes = in_folder.as_deref().map(super::search::checksum);
        let (checksum, size) = of_bytes.or(in_jar.map(|found| (found.crc32(), found.size() as u32)))?;
        let read = move || in_folder.or_else(|| Some(in_jar?.read().ok()?.into_owned()));
        Some((Location { entry: entry as u32, checksum, size }, read))
    }

    /// The class files in every entry.
    pub fn class_names(&self) -> Vec<String> {
        let mut files = Vec::new();
        for (source, (path, _)) in self.sources.iter().zip(&self.survey.entries) {
            match source {
                Source::Jar { zip, .. } => files.extend(zip.entries().map(|entry| entry.name().to_owned())),
                Source::Folder => files.extend(
                    (walkdir::WalkDir::new(path).sort_by_file_name().into_iter().flatten())
                        .filter_map(|file| Some(file.path().strip_prefix(path).ok()?.to_str()?.to_owned())),
                ),
                Source::Missing => {}
            }
        }
        let names = files.iter().filter_map(|file| file.strip_suffix(".class"));
        names.filter(|name| !name.starts_with("META-INF/") && *name != "module-info").map(str::to_owned).collect()
    }

    /// `package` is in internal form.
    pub fn package_facts(&self, package: &str, entry: u32) -> PackageFacts {
        let attribute = |name: &str| {
            let Source::Jar { manifest, .. } = &self.sources[entry as usize] else { return None };
            let own = manifest
                .sections
                .iter()
                .find(|section| section.get("Name").and_then(|it| it.strip_suffix('/')) == Some(package));
            own.and_then(|section| section.get(name)).or(manifest.get(name)).map(str::to_owned)
        };
        let names = ["Specification", "Implementation"]
            .map(|sort| ["Title", "Version", "Vendor"].map(|part| format!("{sort}-{part}")));
        PackageFacts {
            name: package.replace('/', "."),
            entry,
            titles: std::array::from_fn(|index| attribute(&names[index / 3][index % 3])),
            is_sealed: attribute("Sealed").is_some_and(|value| value.eq_ignore_ascii_case("true")),
        }
    }
}
