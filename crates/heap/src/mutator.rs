//! Allocation: each thread's buffer, and the slow path behind it.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use dexel_abi::Ref;
use dexel_abi::object::ShapeKind;
use dexel_abi::thread::LocalHeap;

use crate::memory::{self, BLOCK, GRANULE, KIB};
use crate::object::{Census, Object, packed_objects, shape_of_class};
use crate::space::pool::Span;
use crate::space::{Destination, Request};
use crate::tables::bitmap::{MARKS, STARTS};
use crate::tables::blocks::{Block, State};
use crate::tables::cards;
use crate::{Heap, Placement};

/// A thread's first buffer. Each further one doubles, so that idle threads hold little.
const FIRST_BUFFER: usize = 2 * KIB;
/// A buffer is zeroed in steps of this size, just ahead of its use, so that new objects are in the nearest cache.
const ZEROING_STEP: usize = 16 * KIB;
/// A buffer with more room than this is kept when an object does not fit in it.
const TOLERATED_WASTE: usize = KIB;
const SNAPSHOT_ENTRIES: usize = 256;

/// What [`LocalHeap::private`] points at.
pub struct Mutator {
    /// The whole buffer. The thread's `end` moves through it as it is zeroed.
    start: Cell<usize>,
    limit: Cell<usize>,
    zeroed: Cell<bool>,
    next_size: Cell<usize>,
    /// Wraps: the bytes allocated, less the thread's `top` in bytes.
    allocated_less_top: AtomicU64,
    /// What the thread, and all threads together, had allocated when it last slept.
    pub allocated_at_last_sleep: Cell<u64>,
    pub total_at_last_sleep: Cell<usize>,
    pub snapshot: Cell<[Ref; SNAPSHOT_ENTRIES]>,
}

impl Mutator {
    /// Made on first use.
    pub fn of(local: &LocalHeap) -> &Mutator {
        if local.private.get() == 0 {
            let mutator = Mutator {
                start: Cell::new(0),
                limit: Cell::new(0),
                zeroed: Cell::new(false),
                next_size: Cell::new(FIRST_BUFFER),
                allocated_less_top: AtomicU64::new(0),
                allocated_at_last_sleep: Cell::new(0),
                total_at_last_sleep: Cell::new(0),
                snapshot: Cell::new([Ref::NULL; SNAPSHOT_ENTRIES]),
            };
            local.private.set(Box::into_raw(Box::new(mutator)) as usize);
        }
        // SAFETY: `private` holds the box made above until `detach`.
        unsafe { &*(local.private.get() as *const Mutator) }
    }

    fn count(&self, bytes: u64) {
        self.allocated_less_top.store(self.allocated_less_top.load(Relaxed).wrapping_add(bytes), Relaxed);
    }

    /// Points the thread at a new buffer, of which nothing is usable yet.
    fn install(&self, local: &LocalHeap, Span { range, zeroed }: Span) {
        let top = if range.is_empty() { 0 } else { units(range.start) };
        self.count(local.top.replace(top).wrapping_sub(top).wrapping_mul(GRANULE as u64));
        local.end.set(top);
        self.start.set(range.start);
        self.limit.set(range.end);
        self.zeroed.set(zeroed);
    }

    fn room(&self, local: &LocalHeap) -> usize {
        self.limit.get().saturating_sub(address(local.top.get()))
    }

    /// Allocates from a buffer that has room, zeroing more of it as needed.
    fn extend_and_bump(&self, local: &LocalHeap, bytes: usize) -> usize {
        let (top, end) = (address(local.top.get()), address(local.end.get()));
        let new_end = (top + bytes + ZEROING_STEP).min(self.limit.get());
        if new_end > end {
            make_zero(Span { range: end..new_end, zeroed: self.zeroed.get() });
            local.end.set(units(new_end));
        }
        local.top.set(units(top + bytes));
        top
    }
}

fn units(address: usize) -> u64 {
    Ref::from_address(address).0.into()
}

fn address(units: u64) -> usize {
    Ref(units as u32).address()
}

fn make_zero(span: Span) {
    if span.zeroed { memory::populate_small_pages(span.range) } else { memory::fill(span.range, 0) }
}

impl Heap {
    /// Readies a thread's share of the heap. Reaches no safepoint.
    pub fn attach(&self, local: &LocalHeap) {
        Mutator::of(local);
    }

    /// Call as a running mutator. Reaches no safepoint.
    pub fn detach(&self, local: &LocalHeap) {
        self.retire_buffer(local);
        self.flush_snapshot(local);
        local.snapshot_top.set(0);
        local.snapshot_end.set(0);
        // SAFETY: `Mutator::of` made the box, and nothing refers to it now.
        drop(unsafe { Box::from_raw(local.private.replace(0) as *mut Mutator) });
    }

    /// Bumps the thread's buffer by `bytes`, a multiple of 8. The memory is zero, and the caller writes the header
    /// before it calls the heap again.
    #[inline]
    pub fn try_allocate(&self, local: &LocalHeap, bytes: usize) -> Option<Ref> {
        let top = local.top.get();
        let new_top = top + (bytes / GRANULE) as u64;
        (new_top <= local.end.get()).then(|| {
            local.top.set(new_top);
            Ref(top as u32)
        })
    }

    /// Allocates a zeroed object of `bytes`, a multiple of 8, and writes its class, and its `length` if it is an array
    /// or its size if it is a mirror. May collect. `None` means `OutOfMemoryError`.
    #[inline]
    pub fn allocate(
        &self,
        local: &LocalHeap,
        class: u32,
        bytes: usize,
        length: u32,
        placement: Placement,
    ) -> Option<Ref> {
        let buffered = placement == Placement::Movable && bytes < self.options.large_object_threshold;
        if buffered && let Some(object) = self.try_allocate(local, bytes) {
            Object::initialize(object.address(), class, bytes, length);
            return Some(object);
        }
        self.allocate_slowly(local, class, bytes, length, placement)
    }

    /// All that the thread has allocated.
    pub fn allocated_bytes(&self, local: &LocalHeap) -> u64 {
        if local.private.get() == 0 {
            return 0;
        }
        Mutator::of(local).allocated_less_top.load(Relaxed).wrapping_add(local.top.get() * GRANULE as u64)
    }

    fn allocate_slowly(
        &self,
        local: &LocalHeap,
        class: u32,
        bytes: usize,
        length: u32,
        placement: Placement,
    ) -> Option<Ref> {
        let stressed = self.options.stress_interval != 0;
        if stressed {
            self.stress();
        }
        let mutator = Mutator::of(local);
        let destination = self.destination(class, bytes, placement);
        let buffered = placement == Placement::Movable && bytes < self.options.large_object_threshold && !stressed;
        if buffered && mutator.room(local) < bytes && mutator.room(local) <= TOLERATED_WASTE {
            self.retire_buffer(local);
            let wanted = mutator.next_size.get().max(bytes);
            let span = self.take_span(Request { destination, bytes }, wanted)?;
            mutator.next_size.set((2 * mutator.next_size.get()).min(BLOCK));
            mutator.install(local, span);
        }
        if buffered && mutator.room(local) >= bytes {
            let address = mutator.extend_and_bump(local, bytes);
            Object::initialize(address, class, bytes, length);
            return Some(Ref::from_address(address));
        }

        let span = self.take_span(Request { destination, bytes }, bytes)?;
        let object = span.range.start..span.range.start + bytes;
        if !span.zeroed {
            memory::fill(object.clone(), 0);
        }
        Object::initialize(object.start, class, bytes, length);
        mutator.count(bytes as u64);
        if destination == Destination::Holes(Placement::Fixed) {
            // Its first stores may come without a barrier.
            cards::covering(object.clone()).for_each(cards::dirty);
        }
        if !matches!(destination, Destination::Large { .. }) {
            self.register(object.clone(), object.end);
        }
        Some(Ref::from_address(object.start))
    }

    fn destination(&self, class: u32, bytes: usize, placement: Placement) -> Destination {
        let movable = placement == Placement::Movable;
        if bytes >= self.options.large_object_threshold {
            let has_references = shape_of_class(class).kind != ShapeKind::PrimitiveArray;
            Destination::Large { placement, young: movable && self.plan.has_young_pauses, has_references }
        } else if movable && self.plan.allocates_in_eden {
            Destination::Eden
        } else {
            Destination::Holes(placement)
        }
    }

    fn take_span(&self, request: Request, wanted: usize) -> Option<Span> {
        loop {
            let pauses = self.pauses.load(Relaxed);
            let span = self.spaces.lock().allocate(request, wanted);
            if span.is_some() || !self.make_room(request, pauses) {
                return span;
            }
        }
    }

    /// Takes the buffer away from a thread that is stopped or is the caller.
    pub(crate) fn retire_buffer(&self, local: &LocalHeap) {
        let mutator = Mutator::of(local);
        if mutator.limit.get() != 0 {
            self.register(mutator.start.get()..mutator.limit.get(), address(local.top.get()));
            mutator.install(local, Span { range: 0..0, zeroed: false });
        }
    }

    /// Retires the buffer for a collection. A thread that has left much of it unused gets a smaller one next.
    pub(crate) fn retire_buffer_in_pause(&self, local: &LocalHeap) {
        let mutator = Mutator::of(local);
        if mutator.limit.get() != 0 {
            mutator.next_size.set((mutator.next_size.get() / 4).max(FIRST_BUFFER));
        }
        self.retire_buffer(local);
    }

    /// Makes the objects that fill `span` up to `top` known to the collector. Old ones get their start bits, and are
    /// marked if marking is under way.
    fn register(&self, span: Range<usize>, top: usize) {
        let mut filled = Census { objects: 0, bytes: top - span.start };
        if Block::containing(span.start).state() != State::Eden {
            filled.objects = packed_objects(span.start..top).inspect(|&address| STARTS.set(address, true)).count();
            if cards::is_marking() && top > span.start {
                MARKS.set_range(span.start..top);
            }
        } else if self.options.verbose {
            filled.objects = packed_objects(span.start..top).count();
        }
        self.spaces.lock().retire(&span, filled);
    }
}
