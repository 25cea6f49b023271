//! Where the boot loader reads classes: patches of modules, the JDK's `lib/modules`, and appended entries.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use dexel_archive::{ModuleImage, Zip};
use parking_lot::RwLock;

use crate::metadata::symbol::text_of;
use crate::{Loader, Module, VmOptions};

pub struct BootPath {
    pub image: ModuleImage,
    patches: Vec<(String, Entry)>,
    appended: RwLock<Vec<Entry>>,
}

/// A folder or an archive, opened on first use.
struct Entry {
    path: PathBuf,
    zip: OnceLock<Option<Zip>>,
}

pub(super) struct Found {
    pub bytes: Cow<'static, [u8]>,
    /// The entry that held it, unless the image did.
    pub entry: Option<String>,
}

impl Entry {
    fn new(path: impl Into<PathBuf>) -> Entry {
        Entry { path: path.into(), zip: OnceLock::new() }
    }

    fn read(&self, file: &str) -> Option<Found> {
        let bytes = match self.zip.get_or_init(|| Zip::open(&self.path).ok()) {
            Some(zip) => zip.read(file).ok()??.into_owned(),
            None => std::fs::read(self.path.join(file)).ok()?,
        };
        Some(Found { bytes: bytes.into(), entry: Some(self.path.display().to_string()) })
    }
}

impl BootPath {
    pub(crate) fn open(options: &VmOptions) -> Result<BootPath, String> {
        let image = ModuleImage::open(options.java_home.join("lib/modules")).map_err(|error| error.to_string())?;
        let patches = (options.properties.iter())
            .filter(|(key, _)| key.starts_with("jdk.module.patch."))
            .filter_map(|(_, value)| value.split_once('='))
            .flat_map(|(module, paths)| paths.split(':').map(move |path| (module.to_owned(), Entry::new(path))))
            .collect();
        let appended = RwLock::new(options.boot_class_path.iter().map(Entry::new).collect());
        Ok(BootPath { image, patches, appended })
    }

    pub fn append(&self, path: &Path) {
        self.appended.write().push(Entry::new(path));
    }

    pub(super) fn find(&'static self, name: &[u8]) -> Option<Found> {
        let file = format!("{}.class", text_of(name));
        let module = match Loader::boot().find_package(super::define::package_of(name)) {
            Some(package) => package.module(),
            None if Module::is_system_ready() => Loader::boot().unnamed_module(),
            None => Module::java_base(),
        };
        let Some(module) = module.name.map(|name| name.text()) else {
            return self.appended.read().iter().find_map(|entry| entry.read(&file));
        };
        let mut patches = self.patches.iter().filter(|(patched, _)| *patched == module);
        (patches.find_map(|(_, entry)| entry.read(&file)))
            .or_else(|| Some(Found { bytes: self.image.find(&module, &file)?, entry: None }))
    }
}
