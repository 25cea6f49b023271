//! The VM as the collector sees it.

use dexel_abi::Ref;
use dexel_abi::thread::LocalHeap;
use dexel_heap::{ReferenceLayout, Runtime};

use crate::jit;
use crate::linking::unload;
use crate::objects::{handle, references, string};
use crate::threads::thread::all_threads;
use crate::threads::{monitor, safepoint};

pub(crate) struct Roots;

impl Runtime for Roots {
    fn stop_the_world(&self, pause: &mut dyn FnMut()) {
        safepoint::stop_the_world(pause);
    }

    fn blocking(&self, wait: &mut dyn FnMut()) {
        safepoint::blocking(wait);
    }

    fn for_each_local_heap(&self, visit: &mut dyn FnMut(&LocalHeap)) {
        all_threads().iter().for_each(|thread| visit(&thread.header.heap));
    }

    fn visit_roots(&self, young_only: bool, visit: &mut dyn FnMut(&mut Ref)) {
        for thread in all_threads() {
            thread.visit_own_roots(visit);
            thread.frames().for_each(|frame| frame.visit_references(young_only, visit));
        }
        handle::STRONG.lock().visit(visit);
        references::visit_root(visit);
        jit::visit_roots(young_only, visit);
    }

    fn sweep_weak_roots(&self, young_only: bool, survivor: &mut dyn FnMut(Ref) -> Option<Ref>) {
        handle::WEAK.lock().visit(&mut |slot| *slot = survivor(*slot).unwrap_or(Ref::NULL));
        string::sweep(young_only, survivor);
        monitor::sweep(survivor);
        jit::sweep_weak_cells(young_only, survivor);
        if !young_only {
            unload::find_dead_loaders();
        }
    }

    fn reference_layout(&self) -> ReferenceLayout {
        ReferenceLayout { next_offset: references::next_offset() }
    }

    fn enqueue_references(&self, cleared: &[Ref]) {
        references::enqueue(cleared);
    }
}
