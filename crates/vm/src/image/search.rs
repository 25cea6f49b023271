//! Finding, by their checksums, the files that other loaders than the class path's read their classes from.
//!
//! A class that the program generated is in no file, so it is not found, and nothing of it reaches an image.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use dexel_archive::Zip;
use dexel_classfile::ClassFile;
use dexel_dexclass::{Container, Outline, Place};
use hashbrown::{HashMap, HashSet};

/// The CRC-32 and length of a class file, or of the outline of a DEX class.
pub(super) type Checksum = (u32, u32);

#[derive(Clone)]
pub(super) enum Content {
    File(Arc<[u8]>),
    Dex(Arc<Container>, Place),
}

pub(super) fn checksum(bytes: &[u8]) -> Checksum {
    (crc32fast::hash(bytes), bytes.len() as u32)
}

/// The outermost file of a code source such as `file:/a.jar`, `jar:file:/a.jar!/b.jar!/` or `jar:nested:/a.jar/!b.jar!/`.
pub(super) fn path_of(url: &str) -> Option<PathBuf> {
    let url = url.strip_prefix("jar:").unwrap_or(url);
    let path = ["file://", "file:", "nested:"].into_iter().find_map(|scheme| url.strip_prefix(scheme))?;
    let outermost = path.split("/!").next()?.split("!/").next()?;
    Some(PathBuf::from(percent_encoding::percent_decode_str(outermost).decode_utf8().ok()?.as_ref()))
}

/// Every class of the DEX files among `places`, by name. The first of a name counts.
pub(super) fn dex_classes(places: &[PathBuf]) -> Vec<(Vec<u8>, Content)> {
    let containers = places.iter().filter_map(|path| Container::open(path).ok()).map(Arc::new);
    let classes = containers.flat_map(|container| {
        let named = |name: &[u8]| Some((name.to_vec(), Content::Dex(container.clone(), container.find(name)?)));
        container.class_names().into_iter().filter_map(named).collect::<Vec<_>>()
    });
    classes.collect()
}

pub(super) struct Search {
    wanted: HashSet<Checksum>,
    /// With each class's name.
    pub found: HashMap<Checksum, (Vec<u8>, Content)>,
}

impl Search {
    pub fn run(wanted: HashSet<Checksum>, places: &[PathBuf]) -> Search {
        let mut search = Search { wanted, found: HashMap::new() };
        for place in places {
            if search.is_done() {
                break;
            } else if place.is_dir() {
                search.in_folder(place);
            } else {
                Zip::open(place).into_iter().for_each(|zip| search.in_archive(&zip, true));
                search.in_dex(place);
            }
        }
        search
    }

    fn is_done(&self) -> bool {
        self.found.len() == self.wanted.len()
    }

    fn offer(&mut self, bytes: &[u8], content: impl FnOnce() -> Content) {
        let checksum = checksum(bytes);
        if let Some(file) = ClassFile::parse(bytes).ok().filter(|_| self.wanted.contains(&checksum)) {
            self.found.entry(checksum).or_insert_with(|| (file.name().to_vec(), content()));
        }
    }

    fn in_folder(&mut self, folder: &Path) {
        /// A class path may name a whole home folder.
        const MOST_FILES: usize = 200_000;
        for file in walkdir::WalkDir::new(folder).into_iter().flatten().take(MOST_FILES) {
            let is_class = file.path().extension().is_some_and(|end| end == "class");
            if let Some(bytes) = is_class.then(|| std::fs::read(file.path()).ok()).flatten() {
                self.offer(&bytes, || Content::File(bytes[..].into()));
            }
        }
    }

    fn in_archive(&mut self, zip: &Zip, is_outermost: bool) {
        for entry in zip.entries() {
            if self.wanted.contains(&(entry.crc32(), entry.size() as u32)) {
                entry.read().into_iter().for_each(|bytes| self.offer(&bytes, || Content::File(bytes[..].into())));
            } else if is_outermost && entry.name().ends_with(".jar") && !self.is_done() {
                let nested = entry.read().and_then(|bytes| Zip::from_bytes(bytes.into_owned()));
                nested.into_iter().for_each(|nested| self.in_archive(&nested, false));
            }
        }
    }

    fn in_dex(&mut self, path: &Path) {
        for (_, content) in dex_classes(&[path.to_owned()]) {
            if let Content::Dex(container, place) = &content
                && let Ok(outline) = Outline::new(container.clone(), *place)
            {
                self.offer(&outline.bytes, || content.clone());
            }
        }
    }
}
