//! The write barrier for Rust code, and the log of overwritten references that concurrent marking reads.

use dexel_abi::Ref;
use dexel_abi::memory::card;
use dexel_abi::thread::LocalHeap;

use crate::Heap;
use crate::mechanism::mark::is_white;
use crate::mutator::Mutator;
use crate::object::{SLOT, Slot, Slots};
use crate::tables::cards::{self, CARD};

impl Heap {
    /// The write barrier. No barrier reaches a safepoint.
    #[inline]
    pub fn before_store(&self, local: &LocalHeap, slot: usize) {
        if cards::value(slot) != card::QUIET {
            cards::dirty(slot);
            self.keep_alive(local, Slot(slot).load());
        }
    }

    /// The barrier for `count` adjacent slots.
    #[inline]
    pub fn before_store_range(&self, local: &LocalHeap, first_slot: usize, count: usize) {
        let slots = Slots { first: first_slot, count };
        for start in cards::covering(first_slot..first_slot + count * SLOT) {
            if cards::value(start) != card::QUIET && count > 0 {
                cards::dirty(start);
                if cards::is_marking() {
                    slots.within(&(start..start + CARD)).iter().for_each(|slot| self.keep_alive(local, slot.load()));
                }
            }
        }
    }

    /// The barrier for [`crate::Runtime::enqueue_references`], which may run on a collector thread.
    pub fn before_store_in_pause(&self, slot: usize) {
        if cards::value(slot) != card::QUIET {
            cards::dirty(slot);
            self.publish_snapshot(&[Slot(slot).load()]);
        }
    }

    /// Call on what was read from `Reference.referent` or a weak table.
    #[inline]
    pub fn keep_alive(&self, local: &LocalHeap, object: Ref) {
        if cards::is_marking() && is_white(object) {
            if local.snapshot_top.get() == local.snapshot_end.get() {
                self.flush_snapshot(local);
            }
            Slot(local.snapshot_top.replace(local.snapshot_top.get() + SLOT)).store(object);
        }
    }

    /// Empties the thread's snapshot buffer. Reaches no safepoint.
    pub fn flush_snapshot(&self, local: &LocalHeap) {
        let buffer = &Mutator::of(local).snapshot;
        let start = buffer.as_ptr() as usize;
        let logged = local.snapshot_top.replace(start).saturating_sub(start) / SLOT;
        local.snapshot_end.set(start + size_of_val(buffer));
        if logged > 0 {
            self.publish_snapshot(&buffer.get()[..logged]);
        }
    }

    /// Young references are dropped here, before a pause can make them stale.
    fn publish_snapshot(&self, logged: &[Ref]) {
        if cards::is_marking() {
            self.overwritten.lock().extend(logged.iter().filter(|&&object| is_white(object)));
        }
    }
}
