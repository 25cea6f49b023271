//! Unloading the classes of loaders that have died (JLS 12.7).
//!
//! The pause that finds a loader dead only marks it, and switches off the code that names its classes. The next thread
//! to define a class erases every other mention of them, and frees their memory for reuse.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use dexel_heap::Cause;
use hashbrown::HashSet;
use parking_lot::Mutex;

use super::constraints;
use super::define::HIERARCHY;
use crate::image::{adopt, origin};
use crate::metadata::{arena, module};
use crate::statistics::UNLOADED_CLASSES;
use crate::threads::safepoint::stop_the_world;
use crate::{Class, Loader, Thread, jit, vm};

/// Metadata is not in the heap, so its growth must ask for collections itself.
const FIRST_COLLECTION_AT: usize = 64 << 20;

static DEAD: Mutex<Vec<&'static Loader>> = Mutex::new(Vec::new());
static NEXT_COLLECTION_AT: AtomicUsize = AtomicUsize::new(FIRST_COLLECTION_AT);

/// The metadata that is about to be freed.
pub(crate) struct Doomed(Vec<Range<usize>>);

impl Doomed {
    pub fn contains(&self, address: u32) -> bool {
        let next = self.0.partition_point(|range| range.end <= address as usize);
        self.0.get(next).is_some_and(|range| range.contains(&(address as usize)))
    }
}

/// Only during a pause, after weak handles have been cleared.
pub(crate) fn find_dead_loaders() {
    let dead = Loader::take_dead();
    if !dead.is_empty() {
        UNLOADED_CLASSES.add(dead.iter().map(|loader| loader.named_class_count() as i64).sum());
        dead.iter().for_each(|loader| origin::note_unloaded(loader));
        jit::loaders_died();
        DEAD.lock().extend(dead);
    }
}

/// Frees what dead loaders have left, collecting first if metadata has grown much. May be a safepoint.
pub(super) fn make_room(thread: &Thread) {
    let limit = NEXT_COLLECTION_AT.load(Relaxed);
    let must_collect =
        arena::used_bytes() > limit && NEXT_COLLECTION_AT.compare_exchange(limit, usize::MAX, Relaxed, Relaxed).is_ok();
    if must_collect {
        vm().heap.collect(Cause::Background);
    }
    if !DEAD.lock().is_empty() {
        free(thread);
    }
    if must_collect {
        NEXT_COLLECTION_AT.store(FIRST_COLLECTION_AT.max(2 * arena::used_bytes()), Relaxed);
    }
}

fn free(thread: &Thread) {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _only = thread.blocking(|| ONE_AT_A_TIME.lock());
    // Taken only now, so that no loader is freed before one that died earlier and names its classes.
    let dead = std::mem::take(&mut *DEAD.lock());
    if dead.is_empty() {
        return;
    }
    let mut ranges: Vec<_> = dead.iter().flat_map(|loader| loader.changing.ranges()).collect();
    ranges.sort_by_key(|range| range.start);
    let doomed = Doomed(ranges);
    let others = Loader::all();

    leave_hierarchy(dead.iter().flat_map(|loader| loader.all_classes()), &doomed);
    constraints::forget_dead_loaders();
    module::forget(&doomed);
    adopt::bodies().for_each(|body| body.forget_classes(&doomed));
    for loader in &others {
        loader.all_bodies().iter().for_each(|body| body.forget_classes(&doomed));
        thread.poll();
    }
    jit::await_compilations(thread);
    stop_the_world(|| {
        let classes = adopt::classes().chain(others.iter().flat_map(|loader| loader.all_classes()));
        classes.for_each(|class| class.forget_entries(|key, _| doomed.contains(key)));
        jit::forget(&doomed);
    });
    // SAFETY: nothing names the loaders or their metadata any more.
    dead.into_iter().for_each(|loader| unsafe { loader.free() });
}

fn leave_hierarchy(classes: impl Iterator<Item = &'static Class>, doomed: &Doomed) {
    let _hierarchy = HIERARCHY.lock();
    let mut parents = HashSet::new();
    for class in classes {
        parents.extend(class.superclass().map(Class::id).filter(|&parent| !doomed.contains(parent)));
        let implementors = class.all_interfaces().map(|interface| &interface.hierarchy.implementor);
        implementors.filter(|sole| sole.get() == Some(class)).for_each(|sole| sole.set(None));
    }
    for parent in parents.into_iter().map(Class::from_id) {
        let mut link = &parent.hierarchy.first_subclass;
        for kept in parent.subclasses().filter(|subclass| !doomed.contains(subclass.id())) {
            link.set(Some(kept));
            link = &kept.hierarchy.next_sibling;
        }
        link.set(None);
    }
}
