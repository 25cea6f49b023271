//! A virtual machine with a few classes, threads that poll, and roots in vectors.

use std::cell::RefCell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, OnceLock};

use dexel_abi::Ref;
use dexel_abi::memory::FIXED_METADATA;
use dexel_abi::object::{ARRAY_DATA_OFFSET, MIRROR_REFERENCE_COUNT_OFFSET, Shape, ShapeKind};
use dexel_abi::thread::LocalHeap;
use parking_lot::{Condvar, Mutex};

use crate::object::{Object, Slot};
use crate::{Heap, HeapOptions, Placement, ReferenceLayout, Runtime, memory};

/// Every object has a number here, in the status word, which the collector must carry along.
const ID_OFFSET: usize = 4;
const NEXT_OFFSET: usize = 12;
const MIRROR_FIELDS: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Class {
    Empty,
    Pair,
    /// Has a reference past the first 256 bytes.
    Wide,
    Objects,
    Bytes,
    Mirror,
    Soft,
    Weak,
    Final,
    Phantom,
    /// A pair whose class can be unloaded.
    Unloadable,
}

const CLASS_SIZE: usize = 64;

impl Class {
    pub fn address(self) -> u32 {
        (FIXED_METADATA.start + self as usize * CLASS_SIZE) as u32
    }

    fn define(self, shape: Shape) {
        // SAFETY: the page is mapped, and no collection is running.
        unsafe { (self.address() as usize as *mut Shape).write(shape) }
    }

    pub fn set_keeps_alive(self, mirror: Ref) {
        self.define(Shape { keeps_alive: mirror, ..*crate::object::shape_of_class(self.address()) });
    }
}

/// One heap exists in a process, so tests take turns.
static TURN: LazyLock<Mutex<()>> = LazyLock::new(|| {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED_NOREPLACE;
    // SAFETY: the flags leave existing mappings alone.
    let page = unsafe { libc::mmap(FIXED_METADATA.start as _, 4096, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
    assert_eq!(page as usize, FIXED_METADATA.start);
    Mutex::new(())
});

fn define_classes() {
    let more_references = FIXED_METADATA.start + 2048;
    Slot(more_references).store(Ref(1));
    Slot(more_references + 4).store(Ref(300));
    let shape = |kind, size, reference_bits, element_shift| Shape {
        reference_bits,
        more_references: 0,
        size,
        keeps_alive: Ref::NULL,
        kind,
        element_shift,
    };
    Class::Empty.define(shape(ShapeKind::Instance, 8, 0, 0));
    Class::Pair.define(shape(ShapeKind::Instance, 24, 0b1100, 0));
    Class::Unloadable.define(shape(ShapeKind::Instance, 24, 0b1100, 0));
    Class::Wide
        .define(Shape { more_references: more_references as u32, ..shape(ShapeKind::Instance, 304, 1 << 63 | 4, 0) });
    Class::Objects.define(shape(ShapeKind::ReferenceArray, 0, 0, 2));
    Class::Bytes.define(shape(ShapeKind::PrimitiveArray, 0, 0, 0));
    Class::Mirror.define(shape(ShapeKind::Mirror, MIRROR_FIELDS as u32, 1 << 5, 0));
    Class::Soft.define(shape(ShapeKind::SoftReference, 16, 0b1000, 0));
    Class::Weak.define(shape(ShapeKind::WeakReference, 16, 0b1000, 0));
    Class::Final.define(shape(ShapeKind::FinalReference, 16, 0b1000, 0));
    Class::Phantom.define(shape(ShapeKind::PhantomReference, 16, 0b1000, 0));
}

#[derive(Default)]
struct World {
    running: usize,
    stopped: bool,
    /// Addresses of `Thread`s.
    threads: Vec<usize>,
}

#[derive(Default)]
pub struct Vm {
    heap: OnceLock<&'static Heap>,
    world: Mutex<World>,
    changed: Condvar,
    stop_requested: AtomicBool,
    pub globals: Mutex<Vec<Ref>>,
    pub weak_roots: Mutex<Vec<Ref>>,
    /// The numbers of the references that were enqueued.
    pub enqueued: Mutex<Vec<u32>>,
}

thread_local!(static IS_MUTATOR: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });

/// Runs `test` on the main thread of a fresh virtual machine.
pub fn run(options: HeapOptions, test: impl FnOnce(&Thread)) {
    struct Unmap(&'static Heap);
    impl Drop for Unmap {
        fn drop(&mut self) {
            self.0.dismiss_daemon();
            self.0.collector.lock().dismiss_helpers();
            // SAFETY: the test is over and the heap's threads have ended.
            unsafe { memory::unreserve() };
        }
    }
    let _turn = TURN.lock();
    define_classes();
    let vm: &'static Vm = Box::leak(Box::default());
    let _unmap = Unmap(vm.heap.get_or_init(|| Heap::new(options, vm).unwrap()));
    vm.attach(test);
}

impl Vm {
    pub fn attach(&'static self, body: impl FnOnce(&Thread)) {
        let thread =
            Thread { vm: self, heap: self.heap.get().unwrap(), local: LocalHeap::default(), roots: RefCell::default() };
        self.enter();
        self.world.lock().threads.push(&raw const thread as usize);
        body(&thread);
    }

    fn enter(&self) {
        let mut world = self.world.lock();
        self.changed.wait_while(&mut world, |world| world.stopped);
        world.running += 1;
        IS_MUTATOR.set(true);
    }

    fn leave(&self) {
        IS_MUTATOR.set(false);
        self.world.lock().running -= 1;
        self.changed.notify_all();
    }

    fn for_each_thread(&self, visit: impl FnMut(&Thread)) {
        let threads = self.world.lock().threads.clone();
        // SAFETY: the world is stopped, and a thread leaves the list before it ends.
        threads.into_iter().map(|address| unsafe { &*(address as *const Thread) }).for_each(visit);
    }
}

impl Runtime for Vm {
    fn stop_the_world(&self, pause: &mut dyn FnMut()) {
        let mut stop = || {
            let mut world = self.world.lock();
            self.changed.wait_while(&mut world, |world| world.stopped);
            world.stopped = true;
            self.stop_requested.store(true, Relaxed);
            self.changed.wait_while(&mut world, |world| world.running > 0);
            drop(world);
            if std::panic::catch_unwind(std::panic::AssertUnwindSafe(&mut *pause)).is_err() {
                // The other threads would wait for ever.
                std::process::exit(1);
            }
            self.stop_requested.store(false, Relaxed);
            self.world.lock().stopped = false;
            self.changed.notify_all();
        };
        if IS_MUTATOR.get() { self.blocking(&mut stop) } else { stop() }
    }

    fn blocking(&self, wait: &mut dyn FnMut()) {
        self.leave();
        wait();
        self.enter();
    }

    fn for_each_local_heap(&self, visit: &mut dyn FnMut(&LocalHeap)) {
        self.for_each_thread(|thread| visit(&thread.local));
    }

    fn visit_roots(&self, _young_only: bool, visit: &mut dyn FnMut(&mut Ref)) {
        self.for_each_thread(|thread| thread.roots.borrow_mut().iter_mut().for_each(&mut *visit));
        self.globals.lock().iter_mut().for_each(visit);
    }

    fn sweep_weak_roots(&self, _young_only: bool, survivor: &mut dyn FnMut(Ref) -> Option<Ref>) {
        self.weak_roots.lock().iter_mut().for_each(|root| *root = survivor(*root).unwrap_or(Ref::NULL));
    }

    fn reference_layout(&self) -> ReferenceLayout {
        ReferenceLayout { next_offset: NEXT_OFFSET as u32 }
    }

    fn enqueue_references(&self, references: &[Ref]) {
        for &reference in references {
            let next = Slot(reference.address() + NEXT_OFFSET);
            self.heap.get().unwrap().before_store_in_pause(next.0);
            next.store(reference);
            self.enqueued.lock().push(id_of(reference));
        }
    }
}

pub fn id_of(object: Ref) -> u32 {
    if object.is_null() { 0 } else { Slot(object.address() + ID_OFFSET).load().0 }
}

/// The object's slots in address order. A reference object's referent is the first.
pub fn slots_of(object: Ref) -> Vec<Slot> {
    let mut slots = Vec::new();
    Object::of(object).for_each_slot(Ref::NULL, |slot| slots.push(slot));
    slots.sort_by_key(|slot| slot.0);
    slots
}

pub fn element(array: Ref, index: usize) -> Slot {
    Slot(array.address() + ARRAY_DATA_OFFSET + 4 * index)
}

pub struct Thread {
    pub vm: &'static Vm,
    pub heap: &'static Heap,
    pub local: LocalHeap,
    pub roots: RefCell<Vec<Ref>>,
}

impl Drop for Thread {
    fn drop(&mut self) {
        self.heap.detach(&self.local);
        self.vm.world.lock().threads.retain(|&thread| thread != std::ptr::from_ref(self) as usize);
        self.vm.leave();
    }
}

impl Thread {
    pub fn poll(&self) {
        if self.vm.stop_requested.load(Relaxed) {
            self.vm.blocking(&mut || ());
        }
    }

    /// `length` counts an array's elements or a mirror's static references.
    pub fn try_make(&self, class: Class, length: usize, id: u32) -> Option<Ref> {
        self.poll();
        let (bytes, placement) = match class {
            Class::Objects => (ARRAY_DATA_OFFSET + 4 * length, Placement::Movable),
            Class::Bytes => (ARRAY_DATA_OFFSET + length, Placement::Movable),
            Class::Mirror => (MIRROR_FIELDS + 4 * length, Placement::Fixed),
            _ => (crate::object::shape_of_class(class.address()).size as usize, Placement::Movable),
        };
        let bytes = bytes.next_multiple_of(8);
        let object = self.heap.allocate(&self.local, class.address(), bytes, length as u32, placement)?;
        let body = (object.address() + 12..object.address() + bytes).step_by(4.max(bytes / 256 * 4));
        assert!(id_of(object) == 0 && body.map(Slot).all(|word| word.load().is_null()), "new objects are zeroed");
        Slot(object.address() + ID_OFFSET).store(Ref(id));
        if class == Class::Mirror {
            Slot(object.address() + MIRROR_REFERENCE_COUNT_OFFSET).store(Ref(length as u32));
        }
        Some(object)
    }

    pub fn make(&self, class: Class, length: usize, id: u32) -> Ref {
        self.try_make(class, length, id).expect("the heap has room")
    }

    /// Makes an object and gives the index of a new root for it.
    pub fn hold(&self, class: Class, length: usize, id: u32) -> usize {
        let object = self.make(class, length, id);
        self.roots.borrow_mut().push(object);
        self.roots.borrow().len() - 1
    }

    pub fn root(&self, index: usize) -> Ref {
        self.roots.borrow()[index]
    }

    pub fn set_root(&self, index: usize, object: Ref) {
        self.roots.borrow_mut()[index] = object;
    }

    pub fn store(&self, slot: Slot, value: Ref) {
        self.heap.before_store(&self.local, slot.0);
        slot.store(value);
    }

    /// Allocates this many bytes of garbage.
    pub fn churn(&self, bytes: usize) {
        (0..bytes / 1024).for_each(|_| _ = self.make(Class::Bytes, 1008, 0));
    }
}
