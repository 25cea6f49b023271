//! The list of cleared references that waits for the JDK's reference handler thread.

use std::sync::atomic::{AtomicU32, Ordering};

use dexel_abi::Ref;

use crate::{Handle, Thread, field, os, vm};

/// The first reference; each links to the next through `discovered`. Only pauses add to it.
static PENDING: AtomicU32 = AtomicU32::new(0);
/// Counts the pauses that added some. The list's head will not do for waiting on, as objects move.
static ARRIVALS: AtomicU32 = AtomicU32::new(0);

pub(crate) fn next_offset() -> u32 {
    field!("java/lang/ref/Reference", "next")
}

/// Only during a pause.
pub(crate) fn enqueue(references: &[Ref]) {
    for reference in references {
        let object = Handle::of_slot(reference);
        let store = |offset: u32, value: u32| {
            vm().heap.before_store_in_pause(object.address(offset));
            object.set(offset, value as i32);
        };
        if object.class().header.shape.kind == dexel_abi::object::ShapeKind::FinalReference {
            store(next_offset(), reference.0);
        }
        store(field!("java/lang/ref/Reference", "discovered"), PENDING.swap(reference.0, Ordering::SeqCst));
    }
    if !references.is_empty() {
        ARRIVALS.fetch_add(1, Ordering::SeqCst);
        os::futex_wake_all(&ARRIVALS);
    }
}

pub(crate) fn visit_root(visit: &mut dyn FnMut(&mut Ref)) {
    let mut first = Ref(PENDING.load(Ordering::Relaxed));
    visit(&mut first);
    PENDING.store(first.0, Ordering::Relaxed);
}

pub fn has_pending() -> bool {
    PENDING.load(Ordering::SeqCst) != 0
}

pub fn take_pending(thread: &Thread) -> Handle {
    thread.handle(Ref(PENDING.swap(0, Ordering::SeqCst)))
}

pub fn await_pending(thread: &Thread) {
    while !has_pending() {
        let seen = ARRIVALS.load(Ordering::SeqCst);
        thread.blocking(|| os::futex_wait(&ARRIVALS, seen, None));
    }
}
