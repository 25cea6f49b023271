//! What the heap needs from the virtual machine.

use dexel_abi::Ref;
use dexel_abi::thread::LocalHeap;

/// Offsets of the fields of `java.lang.ref.Reference` that the collector reads.
#[derive(Clone, Copy, Debug)]
pub struct ReferenceLayout {
    /// `next` is null while a final reference is active.
    pub next_offset: u32,
}

/// The virtual machine, as the collector sees it.
///
/// All methods but `stop_the_world` and `blocking` are called only while the world is stopped, by the thread that
/// stopped it.
pub trait Runtime: Sync {
    /// Runs `pause` while every other mutator is stopped. The caller is a mutator, or a collector thread that the
    /// runtime has never seen. Callers that race take turns, and a mutator counts as stopped while it waits for its
    /// turn.
    fn stop_the_world(&self, pause: &mut dyn FnMut());

    /// Runs `wait`, during which the calling mutator counts as stopped. `wait` touches no object.
    fn blocking(&self, wait: &mut dyn FnMut());

    /// Visits the share of every attached thread.
    fn for_each_local_heap(&self, visit: &mut dyn FnMut(&LocalHeap));

    /// Visits each strong root once: stacks, handles, and the mirrors of classes that are never unloaded. Null is
    /// allowed.
    ///
    /// With `young_only`, roots that are known to be fixed objects may be left out.
    fn visit_roots(&self, young_only: bool, visit: &mut dyn FnMut(&mut Ref));

    /// Replaces each weak root by what `survivor` answers, and drops those for which it answers `None`.
    ///
    /// With `young_only`, only young objects have moved or died, so entries that are not [`crate::Heap::is_young`]
    /// after one sweep may be left out of later young ones. Once a sweep without `young_only` has found a mirror dead,
    /// the collector never again reads the shape of its class.
    fn sweep_weak_roots(&self, young_only: bool, survivor: &mut dyn FnMut(Ref) -> Option<Ref>);

    /// Called once a reference object exists.
    fn reference_layout(&self) -> ReferenceLayout;

    /// Takes the references whose referents this pause found dead. The collector has cleared them, except for final
    /// references, which the runtime makes inactive by pointing `next` at the reference itself.
    ///
    /// The runtime calls [`crate::Heap::before_store_in_pause`] before each store, and does not allocate.
    fn enqueue_references(&self, references: &[Ref]);
}
