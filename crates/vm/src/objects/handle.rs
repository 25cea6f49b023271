//! How Rust code holds objects: through slots that the collector knows, never by a bare reference.

use std::cell::{Cell, RefCell};
use std::ptr;

use dexel_abi::Ref;
use parking_lot::Mutex;

use crate::{Thread, os, vm};

const LOCAL_SLOTS: usize = 16 << 20;

/// The address of a root slot, or null for Java's null. It is also JNI's `jobject`.
///
/// A handle from [`Thread::handle`] lasts until the enclosing [`Thread::scope`], native method or service ends. Only
/// a running thread may use one.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Handle(*const Ref);

impl Handle {
    pub const NULL: Handle = Handle(ptr::null());

    /// A handle on a slot that is a root already, holds a fixed object, or is not used across a safepoint.
    #[inline]
    pub fn of_slot(slot: &Ref) -> Handle {
        if slot.is_null() { Handle::NULL } else { Handle(slot) }
    }

    /// # Safety
    /// `address` must be zero or have come from [`Handle::to_word`] of a handle that is still valid.
    #[inline]
    pub unsafe fn from_word(address: usize) -> Handle {
        Handle(address as *const Ref)
    }

    #[inline]
    pub fn to_word(self) -> usize {
        self.0 as usize
    }

    /// The reference as it is now: stale after the next safepoint.
    #[inline]
    pub fn raw(self) -> Ref {
        // SAFETY: a handle that is not null points at a live slot. The read is volatile because pauses change it.
        if self.0.is_null() { Ref::NULL } else { unsafe { self.0.read_volatile() } }
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.raw().is_null()
    }

    #[inline]
    pub fn non_null(self) -> Option<Handle> {
        (!self.is_null()).then_some(self)
    }

    #[inline]
    pub fn is_same(self, other: Handle) -> bool {
        self.raw() == other.raw()
    }
}

/// A thread's local handles.
pub struct HandleStack {
    base: usize,
    top: Cell<usize>,
    /// Slots that C code deleted below the top, each with its `Thread::local_context`. Some are out of date.
    holes: RefCell<Vec<(usize, (usize, usize))>>,
}

/// A height of the handle stack.
#[derive(Clone, Copy)]
pub struct HandleMark(usize);

impl HandleStack {
    pub(crate) fn new() -> std::io::Result<HandleStack> {
        let base = os::map_anywhere(LOCAL_SLOTS * size_of::<Ref>())?;
        Ok(HandleStack { base, top: Cell::new(base), holes: RefCell::default() })
    }

    pub(crate) fn clear(&self) {
        self.top.set(self.base);
    }

    pub(crate) fn visit(&self, visit: &mut dyn FnMut(&mut Ref)) {
        // SAFETY: the owner is stopped, and every slot below the top has been written.
        let slots = unsafe { std::slice::from_raw_parts_mut(self.base as *mut Ref, (self.top.get() - self.base) / 4) };
        slots.iter_mut().filter(|slot| !slot.is_null()).for_each(visit);
    }
}

impl Thread {
    #[inline]
    pub fn handle(&self, reference: Ref) -> Handle {
        if reference.is_null() {
            return Handle::NULL;
        }
        let slot = self.handles.top.get();
        if slot == self.handles.base + LOCAL_SLOTS * size_of::<Ref>() {
            os::fatal("native code holds too many local references");
        }
        self.handles.top.set(slot + size_of::<Ref>());
        // SAFETY: the slot is inside the mapping.
        unsafe { (slot as *mut Ref).write(reference) };
        Handle(slot as *const Ref)
    }

    #[inline]
    pub fn handle_mark(&self) -> HandleMark {
        HandleMark(self.handles.top.get())
    }

    /// Ends every local handle made since the mark.
    #[inline]
    pub fn release_handles(&self, mark: HandleMark) {
        // Deleting handles may have taken the top below the mark, and what lies above the top is stale.
        self.handles.top.set(mark.0.min(self.handles.top.get()));
    }

    /// Ends the handles that `work` makes, so it must not return one.
    #[inline]
    pub fn scope<T>(&self, work: impl FnOnce() -> T) -> T {
        let mark = self.handle_mark();
        let result = work();
        self.release_handles(mark);
        result
    }

    pub fn is_local_handle(&self, handle: Handle) -> bool {
        (self.handles.base..self.handles.top.get()).contains(&handle.to_word())
    }

    /// Ends one local handle early. Any other kind of handle is left alone.
    pub fn delete_handle(&self, handle: Handle) {
        if !self.is_local_handle(handle) {
            return;
        }
        let stack = &self.handles;
        // SAFETY: both accesses are to slots between the base and the top.
        unsafe {
            handle.0.cast_mut().write(Ref::NULL);
            while stack.top.get() > stack.base && (stack.top.get() as *const Ref).sub(1).read().is_null() {
                stack.top.set(stack.top.get() - size_of::<Ref>());
            }
        }
        if self.is_local_handle(handle) {
            stack.holes.borrow_mut().push((handle.to_word(), self.local_context()));
        }
    }

    /// Tells apart the native calls and local frames that are open.
    fn local_context(&self) -> (usize, usize) {
        (self.header.last_frame.get(), self.jni_frames.borrow().len())
    }

    /// A handle for C code. It takes the place of a deleted one, so that a loop which deletes in any order stays small.
    #[inline]
    pub fn local_reference(&self, reference: Ref) -> Handle {
        let mut holes = self.handles.holes.borrow_mut();
        while let Some(&(slot, context)) = holes.last().filter(|_| !reference.is_null()) {
            let hole = Handle(slot as *const Ref);
            let is_free = self.is_local_handle(hole) && hole.is_null();
            if is_free && context != self.local_context() {
                break;
            }
            holes.pop();
            if is_free {
                // SAFETY: the slot is below the top, where only a deleted handle is null.
                unsafe { (slot as *mut Ref).write(reference) };
                return hole;
            }
        }
        self.handle(reference)
    }
}

const SLAB_SLOTS: usize = 1024;

/// Slots at stable addresses that any thread may take and give back.
pub(crate) struct SlotPool {
    slabs: Vec<usize>,
    free: Vec<usize>,
}

pub(crate) static STRONG: Mutex<SlotPool> = Mutex::new(SlotPool { slabs: Vec::new(), free: Vec::new() });
pub(crate) static WEAK: Mutex<SlotPool> = Mutex::new(SlotPool { slabs: Vec::new(), free: Vec::new() });

impl SlotPool {
    fn take(&mut self, reference: Ref) -> usize {
        let slot = self.free.pop().unwrap_or_else(|| {
            let slab = vec![Ref::NULL; SLAB_SLOTS].leak().as_mut_ptr() as usize;
            self.slabs.push(slab);
            self.free.extend((1..SLAB_SLOTS).rev().map(|index| slab + 4 * index));
            slab
        });
        // SAFETY: the slot is in a slab, and is no one else's.
        unsafe { (slot as *mut Ref).write(reference) };
        slot
    }

    fn give_back(&mut self, slot: usize) {
        // SAFETY: the slot came from `take`.
        unsafe { (slot as *mut Ref).write(Ref::NULL) };
        self.free.push(slot);
    }

    pub(crate) fn visit(&mut self, visit: &mut dyn FnMut(&mut Ref)) {
        for &slab in &self.slabs {
            // SAFETY: slabs are never freed, and the world is stopped.
            let slots = unsafe { std::slice::from_raw_parts_mut(slab as *mut Ref, SLAB_SLOTS) };
            slots.iter_mut().filter(|slot| !slot.is_null()).for_each(&mut *visit);
        }
    }
}

macro_rules! pooled_handle {
    ($(#[$doc:meta])* $name:ident in $pool:ident) => {
        $(#[$doc])*
        ///
        /// Only a running thread may make or drop one.
        pub struct $name(usize);

        impl $name {
            pub fn new(object: Handle) -> $name {
                $name($pool.lock().take(object.raw()))
            }

            /// Gives up ownership, for a JNI reference.
            pub fn into_word(self) -> usize {
                std::mem::ManuallyDrop::new(self).0
            }

            /// # Safety
            /// `word` must have come from `into_word` of this type, and not have been taken back before.
            pub unsafe fn from_word(word: usize) -> $name {
                $name(word)
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                $pool.lock().give_back(self.0);
            }
        }
    };
}

pooled_handle! {
    /// A root that any thread can use.
    Global in STRONG
}

pooled_handle! {
    /// A slot that follows its object, and turns null when the object dies.
    Weak in WEAK
}

impl Global {
    #[inline]
    pub fn handle(&self) -> Handle {
        Handle(self.0 as *const Ref)
    }
}

impl Weak {
    pub fn is_cleared(&self) -> bool {
        Handle(self.0 as *const Ref).is_null()
    }

    pub fn get(&self, thread: &Thread) -> Handle {
        thread.revive(Handle(self.0 as *const Ref).raw())
    }
}

impl Thread {
    /// A handle on a reference read from a weak slot, which a marking collector must hear of.
    #[inline]
    pub fn revive(&self, reference: Ref) -> Handle {
        if !reference.is_null() {
            vm().heap.keep_alive(&self.header.heap, reference);
        }
        self.handle(reference)
    }
}
