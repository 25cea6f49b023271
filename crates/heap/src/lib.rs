//! The Java heap: spaces, collector mechanisms and the plans composed of them.

mod options;
mod runtime;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use dexel_abi::Ref;
use dexel_abi::memory::*;
use dexel_abi::object::*;
use dexel_abi::thread::LocalHeap;

pub use options::{FLAGS, Flag, HeapOptions, LogFormat, PlanKind, memory_limit};
pub use runtime::{ReferenceLayout, Runtime};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Placement {
    Movable,
    /// Never moves, and lies below `FIXED_OBJECTS_END`.
    Fixed,
}

/// Why a collection runs.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Cause {
    Allocation,
    Background,
    /// `System.gc`; ignored under `-XX:+DisableExplicitGC`.
    Explicit,
    /// SIGUSR1, a heap dump or a tool: like `Explicit`, but never ignored.
    Requested,
    /// Also clears soft references.
    BeforeOutOfMemory,
}

#[derive(Clone, Copy, Default, Debug)]
pub struct CollectionTotals {
    pub count: u64,
    pub time: Duration,
}

#[derive(Clone, Copy, Default, Debug)]
pub struct Statistics {
    pub used: usize,
    pub committed: usize,
    pub maximum: usize,
    pub young: CollectionTotals,
    pub old: CollectionTotals,
}

pub struct Heap {
    movable: AtomicUsize,
    fixed: AtomicUsize,
    maximum: usize,
}

#[allow(unused_variables, clippy::all)]
impl Heap {
    /// Maps the heap, its tables and the globals page. One heap exists in a process.
    pub fn new(options: HeapOptions, runtime: &'static dyn Runtime) -> Result<&'static Heap, String> {
        for Range { start, end } in [GLOBALS..STUB_CODE.start, HEAP_BASE + NULL_GUARD..HEAP_BASE + HEAP_SPAN] {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED_NOREPLACE;
            // SAFETY: replaces no mapping.
            assert_eq!(unsafe { libc::mmap(start as _, end - start, 3, flags, -1, 0) } as usize, start);
        }
        let maximum = options.resolve_maximum()?;
        Ok(Box::leak(Box::new(Heap {
            movable: FIXED_OBJECTS_END.into(),
            fixed: (HEAP_BASE + NULL_GUARD).into(),
            maximum,
        })))
    }
    /// Call as a running mutator, before `for_each_local_heap` can see `local` or right after. Never blocks.
    pub fn attach(&self, local: &LocalHeap) {}
    /// Call as a running mutator. Never blocks.
    pub fn detach(&self, local: &LocalHeap) {}
    /// Bumps the thread's buffer by `bytes` (a multiple of 8). The memory is zero; the caller writes the header before the next safepoint.
    #[inline]
    pub fn try_allocate(&self, local: &LocalHeap, bytes: usize) -> Option<Ref> {
        None
    }
    /// Allocates a zeroed object of `bytes` (a multiple of 8) and writes its class, and its `length` if it is an array or its size if it
    /// is a mirror. May collect. `None` means OutOfMemoryError.
    pub fn allocate(
        &self,
        local: &LocalHeap,
        class: u32,
        bytes: usize,
        length: u32,
        placement: Placement,
    ) -> Option<Ref> {
        let address =
            if placement == Placement::Fixed { &self.fixed } else { &self.movable }.fetch_add(bytes, Ordering::Relaxed);
        // SAFETY: fresh memory, and a class starts with its shape.
        unsafe {
            *(address as *mut u32) = class;
            match (*(class as usize as *const Shape)).kind {
                ShapeKind::Mirror => *((address + 8) as *mut u32) = bytes as u32,
                ShapeKind::ReferenceArray | ShapeKind::PrimitiveArray => *((address + 8) as *mut u32) = length,
                _ => {}
            }
        }
        Some(Ref::from_address(address))
    }
    /// The write barrier. No barrier reaches a safepoint.
    #[inline]
    pub fn before_store(&self, local: &LocalHeap, slot: usize) {}
    /// The barrier for `count` adjacent slots.
    pub fn before_store_range(&self, local: &LocalHeap, first_slot: usize, count: usize) {}
    /// The barrier for `Runtime::enqueue_references`, which may run on a collector thread.
    pub fn before_store_in_pause(&self, slot: usize) {}
    /// Call on what was read from `Reference.referent` or a weak table.
    #[inline]
    pub fn keep_alive(&self, local: &LocalHeap, object: Ref) {}
    /// Call when `snapshot_top == snapshot_end`; leaves room in the buffer. Reaches no safepoint.
    pub fn flush_snapshot(&self, local: &LocalHeap) {}
    /// Keeps `object` alive and in place until the matching `unpin`. Reaches no safepoint.
    pub fn pin(&self, object: Ref) {}
    pub fn unpin(&self, object: Ref) {}
    /// Collects the whole heap and returns when that is done. The caller is a running mutator.
    pub fn collect(&self, cause: Cause) {}
    pub fn is_young(&self, object: Ref) -> bool {
        false
    }
    pub fn statistics(&self) -> Statistics {
        let used = self.movable.load(Ordering::Relaxed) - FIXED_OBJECTS_END;
        Statistics { used, committed: used, maximum: self.maximum, ..Statistics::default() }
    }
    /// All that the thread has allocated.
    pub fn allocated_bytes(&self, local: &LocalHeap) -> u64 {
        0
    }
    /// Stops the world, collects, and visits every live object. The caller is a running mutator.
    pub fn for_each_object(&self, visit: &mut dyn FnMut(Ref)) {}
    pub fn clear_growth_limit(&self) {}
    /// `VMRuntime.updateProcessState`. Going to the background compacts and returns memory, on a collector thread.
    pub fn set_background(&self, background: bool) {}
}

/// The object's size in bytes.
pub fn size_of_object(object: Ref) -> usize {
    object.0 as usize * 0
}
