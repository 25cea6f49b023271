//! Where the running program's classes came from, as far as a profile needs to know.

use std::path::PathBuf;

use dexel_abi::Ref;
use parking_lot::Mutex;

use super::search::{self, Checksum};
use crate::metadata::class::Traits;
use crate::metadata::loader::LoaderKind;
use crate::{Class, Handle, Loader, Module, field};

const MOST_REMEMBERED: usize = 4096;

/// The first class of each loader that has died.
static UNLOADED: Mutex<Vec<Checksum>> = Mutex::new(Vec::new());

pub(super) fn is_of_the_jdk(module: &Module) -> bool {
    module.location().is_some_and(|location| location.bytes().starts_with(b"jrt:"))
}

/// A field of an object that may be null. The world must be stopped.
macro_rules! follow {
    ($object:expr, $class:literal, $field:literal) => {
        Handle::of_slot(&$object).non_null().map_or(Ref::NULL, |object| object.get_raw(field!($class, $field)))
    };
}

fn code_source(class: &Class) -> Ref {
    let domain = follow!(class.mirror().raw(), "java/lang/Class", "protectionDomain");
    follow!(domain, "java/security/ProtectionDomain", "codesource")
}

/// Whether the builder can find it as one of the JDK's loaders would, with no check left to Java code.
pub(super) fn is_found_by_name(class: &Class) -> bool {
    let is_signed = || !follow!(code_source(class), "java/security/CodeSource", "signers").is_null();
    class.traits.contains(Traits::FROM_FILE)
        && (is_of_the_jdk(class.module()) || class.module().name.is_none() && !is_signed())
}

/// Whether it may be in some file, though no name leads there.
pub(super) fn is_found_by_content(class: &Class) -> bool {
    matches!(class.loader().kind, LoaderKind::Application | LoaderKind::Custom)
        && !class.is_array()
        && !class.traits.intersects(Traits::HIDDEN | Traits::ACCESSOR)
        && !is_found_by_name(class)
}

/// The file or folder that the class says it is from.
pub(super) fn place_of(class: &Class) -> Option<PathBuf> {
    if let Some(dex) = class.source.dex {
        return std::path::absolute(dex.container_name()).ok();
    }
    let url = follow!(code_source(class), "java/security/CodeSource", "location");
    let [protocol, file] = [follow!(url, "java/net/URL", "protocol"), follow!(url, "java/net/URL", "file")]
        .map(|text| Handle::of_slot(&text).non_null().map(Handle::to_text));
    search::path_of(&format!("{}:{}", protocol?, file?))
}

/// A class of an image never dies, so the classes of a loader that has been seen to die are kept out of it.
pub(crate) fn note_unloaded(loader: &Loader) {
    let (made, mut unloaded) = (loader.made.lock(), UNLOADED.lock());
    if let Some(first) = made.first().filter(|class| !class.is_hidden() && unloaded.len() < MOST_REMEMBERED) {
        unloaded.push(search::checksum(first.source.bytes));
    }
}

pub(super) fn unloaded() -> Vec<Checksum> {
    UNLOADED.lock().clone()
}
