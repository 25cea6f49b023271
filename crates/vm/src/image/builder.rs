//! What the runtime does otherwise in the process that builds an image, where no Java code runs.

use std::borrow::Cow;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use dexel_abi::Ref;
use dexel_abi::object::{ARRAY_LENGTH_OFFSET, MIRROR_SIZE_OFFSET, ShapeKind};
use dexel_heap::IMAGE_AREA;
use hashbrown::{HashMap, HashSet};
use parking_lot::Mutex;

use super::class_path::{ClassPath, Location};
use super::search::Content;
use super::stand_ins::StandIns;
use crate::linking::define::{self, Definition, package_of};
use crate::linking::dex;
use crate::metadata::arena::Arena;
use crate::metadata::loader::LoaderKind;
use crate::metadata::symbol::text_of;
use crate::{Class, Handle, Java, Loader, Module, Thread, os, vm};

pub(super) static IS_BUILDING: AtomicBool = AtomicBool::new(false);
pub(super) static SOURCES: OnceLock<Sources> = OnceLock::new();
/// The offset of each object in the image's area, and the offset after the last.
pub(super) static OBJECTS: Mutex<(Vec<usize>, usize)> = Mutex::new((Vec::new(), 0));
/// Class files are kept apart from the metadata, as a run reads little of them.
static CLASS_FILES: Arena = Arena::fixed();

#[inline]
pub(crate) fn is_building() -> bool {
    IS_BUILDING.load(Relaxed)
}

/// What the program's loaders would find.
pub(super) struct Sources {
    pub loaders: [&'static Loader; 3],
    pub modules: HashMap<String, &'static Module>,
    pub class_path: ClassPath,
    pub stand_ins: StandIns,
    /// The stand-in for the DEX files of the class path with all their classes, if all are wanted.
    pub whole_dex: Option<(usize, Vec<Vec<u8>>)>,
    /// If set, the only classes to take from the class path. A run may have defined another by itself.
    pub listed: Option<HashSet<Vec<u8>>>,
    pub locations: Mutex<HashMap<u32, Location>>,
    /// The entry that gave each package of the class path its first class.
    pub packages: Mutex<Vec<(String, u32)>>,
}

pub(crate) fn allocate(class: &Class, size: usize, length: u32) -> Ref {
    let (starts, end) = &mut *OBJECTS.lock();
    if *end + size > IMAGE_AREA.len() {
        os::fatal("the image has too many objects");
    }
    let reference = Ref::from_address(IMAGE_AREA.start + *end);
    starts.push(*end);
    *end += size;
    let object = Handle::of_slot(&reference);
    object.set(0, class.id() as i32);
    match class.header.shape.kind {
        ShapeKind::Mirror => object.set(MIRROR_SIZE_OFFSET as u32, size as i32),
        ShapeKind::ReferenceArray | ShapeKind::PrimitiveArray => object.set(ARRAY_LENGTH_OFFSET as u32, length as i32),
        _ => {}
    }
    reference
}

fn define_copy(thread: &Thread, name: &[u8], bytes: &[u8], how: &Definition) -> Java<&'static Class> {
    define::define(thread, Some(name), Cow::Borrowed(CLASS_FILES.copy(bytes).get()), how)
}

/// Stands in for a loader's `loadClass`.
pub(crate) fn load(thread: &Thread, loader: &'static Loader, name: &[u8]) -> Java<Option<&'static Class>> {
    let (package, sources) = (package_of(name), SOURCES.get());
    if let Some(sources) = sources.filter(|_| loader.kind == LoaderKind::StandIn) {
        return sources.load_for_stand_in(thread, loader, name);
    }
    let holder = vm().boot_path.image.module_of_package(package);
    let module = match sources {
        Some(sources) => holder.and_then(|holder| sources.modules.get(holder).copied()),
        None => Some(Module::java_base()),
    };
    match (module, holder, sources) {
        (Some(module), ..) if loader.is_boot() && !module.loader().is_boot() => Ok(None),
        (Some(module), ..) if module.loader() != loader => module.loader().load(thread, name),
        (Some(module), Some(holder), _) => {
            let Some(bytes) = vm().boot_path.image.find(holder, format!("{}.class", text_of(name))) else {
                return Ok(None);
            };
            loader.package(package, module);
            define_copy(
                thread,
                name,
                &bytes,
                &Definition { is_from_image: true, is_from_file: true, ..Definition::new(loader) },
            )
            .map(Some)
        }
        (None, _, Some(sources)) if loader == sources.loaders[2] => sources.load_from_class_path(thread, loader, name),
        _ => Ok(None),
    }
}

impl Sources {
    fn load_for_stand_in(&self, thread: &Thread, loader: &'static Loader, name: &[u8]) -> Java<Option<&'static Class>> {
        let how = Definition::new(loader);
        match self.stand_ins.definer(loader, name) {
            None => self.loaders[2].load(thread, name),
            Some((definer, _)) if definer != loader => definer.load(thread, name),
            Some((_, Content::File(bytes))) => define_copy(thread, name, bytes, &how).map(Some),
            Some((_, Content::Dex(container, place))) => {
                dex::define(thread, name, container.clone(), *place, &how).map(Some)
            }
        }
    }

    fn load_from_class_path(
        &self,
        thread: &Thread,
        loader: &'static Loader,
        name: &[u8],
    ) -> Java<Option<&'static Class>> {
        let is_allowed = self.listed.as_ref().is_none_or(|listed| listed.contains(name));
        let Some((location, read)) = self.class_path.find(name).filter(|_| is_allowed) else { return Ok(None) };
        let package = text_of(package_of(name)).into_owned();
        let first_entry = self.packages.lock().iter().find(|(known, _)| *known == package).map(|&(_, entry)| entry);
        let is_sealed = |entry| self.class_path.package_facts(&package, entry).is_sealed;
        let breaks_seal =
            first_entry.is_some_and(|first| first != location.entry && (is_sealed(first) || is_sealed(location.entry)));
        let Some(bytes) = read().filter(|_| !breaks_seal) else { return Ok(None) };
        if first_entry.is_none() {
            self.packages.lock().push((package, location.entry));
        }
        let class = define_copy(thread, name, &bytes, &Definition { is_from_file: true, ..Definition::new(loader) })?;
        self.locations.lock().insert(class.id(), location);
        Ok(Some(class))
    }
}
