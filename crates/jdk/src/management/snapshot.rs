//! What every thread is doing at one instant: its stack, what it holds and what it waits for.

use dexel_abi::Ref;
use dexel_bytecode::{CATCH_ANY, Op};
use dexel_classfile::access;
use dexel_vm::threads::java_thread::Status;
use dexel_vm::threads::monitor::owner_of;
use dexel_vm::threads::safepoint::stop_the_world;
use dexel_vm::threads::thread::all_threads;
use dexel_vm::{Activation, Handle, Thread, class, field, version, vm};

const SYNCHRONIZER: &str = "java/util/concurrent/locks/AbstractOwnableSynchronizer";

/// The handles belong to the thread that took it.
pub(super) struct Snapshot {
    pub object: Handle,
    pub id: i64,
    pub status: i32,
    pub is_in_native: bool,
    pub is_suspended: bool,
    /// The monitor or blocker that it waits for, or null.
    pub awaited: Handle,
    /// The index of the thread that holds `awaited`.
    pub owner: Option<usize>,
    /// The virtual thread that it is carrying, with that one's stack. The carrier counts as waiting for it.
    pub carried: Option<(Handle, Vec<Activation>)>,
    /// The count and nanoseconds of its blocking, and of its waiting.
    pub stalls: [(i64, i64); 2],
    /// Without hidden frames.
    pub stack: Vec<Activation>,
    /// Each monitor that it holds, with the depth of the frame that locked it; none for one locked through JNI.
    pub monitors: Vec<(Handle, Option<usize>)>,
}

pub(super) fn thread_id(object: Handle) -> i64 {
    object.get(field!("java/lang/Thread", "tid"))
}

fn synchronizer_owner(object: Handle) -> Ref {
    let is_owned = class!(SYNCHRONIZER).has_instance(object);
    if is_owned { object.get_raw(field!(SYNCHRONIZER, "exclusiveOwnerThread")) } else { Ref::NULL }
}

/// Takes a snapshot of every platform thread, with stacks for those whose id `wants_stack`.
pub(super) fn take(thread: &Thread, wants_stack: impl Fn(i64) -> bool) -> Vec<Snapshot> {
    stop_the_world(|| {
        let mut threads = all_threads();
        threads.retain(|other| {
            let object = thread.handle(other.header.carrier.get());
            !object.is_null() && Thread::of_object(object).is_some() && version::thread_status(object) != 0
        });
        let mut all: Vec<Snapshot> = threads.iter().map(|other| Snapshot::of(thread, other, &wants_stack)).collect();
        for snapshot in all.iter_mut().filter(|snapshot| !snapshot.awaited.is_null() && snapshot.carried.is_none()) {
            let (awaited, is_parked) = (snapshot.awaited, snapshot.is_parked());
            snapshot.owner = threads.iter().position(|other| match is_parked {
                true => other.header.carrier.get() == synchronizer_owner(awaited),
                false => other.carrier_lock_word() == owner_of(awaited),
            });
        }
        all
    })
}

/// Whether a frame may be inside a `synchronized` method or block.
fn may_hold_lock(frame: &Activation) -> bool {
    frame.method.is(access::SYNCHRONIZED)
        || frame.position.is_some_and(|(body, index)| {
            let code = body.code();
            code.handlers
                .iter()
                .any(|handler| handler.class == CATCH_ANY && (handler.start..handler.end).contains(&index))
                && code.insns[..index as usize].iter().any(|insn| insn.op == Op::MonitorEnter)
        })
}

impl Snapshot {
    fn of(thread: &Thread, other: &Thread, wants_stack: impl Fn(i64) -> bool) -> Snapshot {
        let object = thread.handle(other.header.carrier.get());
        let top = other.walk(std::ops::ControlFlow::Break);
        let mut snapshot = Snapshot {
            object,
            id: thread_id(object),
            status: version::thread_status(object),
            is_in_native: false,
            is_suspended: other.is_suspended(),
            awaited: thread.handle(other.blocked_on()),
            owner: None,
            carried: None,
            stalls: [&other.blocks, &other.waits].map(|stalls| (stalls.count.get(), stalls.nanos.get())),
            stack: Vec::new(),
            monitors: Vec::new(),
        };
        snapshot.is_in_native = snapshot.status == Status::Runnable as i32
            && top.is_none_or(|frame| frame.method.binding().is_some_and(|binding| binding.data != 0));
        if snapshot.is_parked() {
            snapshot.awaited = object.get_ref(thread, field!("java/lang/Thread", "parkBlocker"));
        }
        if other.header.current.get() != object.raw() {
            let (carried, mut stack) = (thread.handle(other.header.current.get()), other.activations());
            stack.retain(|frame| !frame.is_hidden());
            (snapshot.status, snapshot.awaited, snapshot.carried) =
                (Status::Waiting as i32, carried, Some((carried, stack)));
            snapshot.is_in_native = false;
        }
        if wants_stack(snapshot.id) {
            snapshot.read_stack(thread, other);
        }
        snapshot
    }

    /// Frames keep no list of their locks. But a frame keeps alive what it must unlock, so each monitor that the
    /// thread owns goes to the outermost frame that refers to it from inside a lock.
    fn read_stack(&mut self, thread: &Thread, other: &Thread) {
        let mut note = |reference: Ref, depth: Option<usize>| {
            let object = Handle::of_slot(&reference);
            if !object.is_null() && owner_of(object) == other.carrier_lock_word() {
                self.monitors.retain(|(known, _)| !known.is_same(object));
                self.monitors.push((thread.handle(reference), depth));
            }
        };
        other.jni_monitors.borrow().iter().for_each(|locked| note(locked.handle().raw(), None));
        for frame in other.carrier_frames() {
            let mut depth = None;
            let _ = frame.activations::<()>(&mut |activation| {
                let method = activation.method;
                if !activation.is_hidden() {
                    if may_hold_lock(&activation) {
                        depth = Some(self.stack.len());
                    }
                    if method.is_static() && method.is(access::SYNCHRONIZED) {
                        note(method.class().mirror().raw(), depth);
                    }
                    self.stack.push(activation);
                }
                std::ops::ControlFlow::Continue(())
            });
            if depth.is_some() {
                frame.visit_references(true, &mut |reference| note(*reference, depth));
            }
        }
    }

    pub fn is_parked(&self) -> bool {
        self.status == Status::Parked as i32 || self.status == Status::TimedParked as i32
    }

    pub fn is_blocked(&self) -> bool {
        self.status == Status::Blocked as i32
    }
}

/// The cycles of threads that each wait for a monitor, or if asked a synchronizer, that the next one holds.
pub(super) fn deadlocks(all: &[Snapshot], with_synchronizers: bool) -> Vec<Vec<usize>> {
    let next = |index: usize| {
        let waiter = &all[index];
        waiter.owner.filter(|_| waiter.is_blocked() || (with_synchronizers && waiter.is_parked()))
    };
    let (mut is_seen, mut cycles) = (vec![false; all.len()], Vec::new());
    for start in 0..all.len() {
        let chain = std::iter::successors(Some(start), |&index| next(index));
        let path: Vec<usize> = chain.take_while(|&index| !std::mem::replace(&mut is_seen[index], true)).collect();
        let again = path.last().and_then(|&last| next(last));
        if let Some(first) = path.iter().position(|&index| Some(index) == again) {
            // A thread that has just been given the monitor still counts as blocked on it.
            if first + 1 < path.len() || all[path[first]].is_parked() {
                cycles.push(path[first..].to_vec());
            }
        }
    }
    cycles
}

/// Every `java.util.concurrent` lock that is held, with its owner. It searches the whole heap.
pub(super) fn owned_synchronizers(thread: &Thread) -> Vec<(Handle, Handle)> {
    let mut found = Vec::new();
    if class!(SYNCHRONIZER).if_loaded().is_some() {
        vm().heap.for_each_object(&mut |object| {
            let owner = synchronizer_owner(Handle::of_slot(&object));
            if !owner.is_null() {
                found.push((thread.handle(object), thread.handle(owner)));
            }
        });
    }
    found
}
