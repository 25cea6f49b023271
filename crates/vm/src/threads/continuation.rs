//! Running and suspending `jdk.internal.vm.Continuation`s, on which virtual threads stand.
//!
//! A continuation runs above an entry frame of its own. To suspend it, its frames are copied to the heap and the
//! thread resumes in that entry frame. To go on, a helper is called in the same place, and the frames take its place.

use std::cell::Cell;
use std::ptr::NonNull;

use dexel_abi::Ref;
use dexel_classfile::access;

use super::frozen::Frozen;
use super::thread::{give_back_lock_word, new_lock_word};
use super::unmounted::Suspension;
use crate::execution::stack::{Frame, FrameKind};
use crate::metadata::arena::Link;
use crate::{
    Activation, Args, Binding, Error, Handle, Java, Method, Ptr, Symbol, Thread, Value, field, method, version,
};

const CONTINUATION: &str = "jdk/internal/vm/Continuation";

/// Why a continuation cannot be suspended, as the JDK numbers the reasons.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pinned {
    CriticalSection = 2,
    Native = 3,
    Monitor = 4,
}

/// A running continuation. It lives in the Rust frame that entered it.
pub(crate) struct Mount {
    parent: Option<NonNull<Mount>>,
    continuation: Handle,
    /// The continuation's frames are below this address.
    pub boundary: usize,
    pub is_virtual_thread: bool,
    /// The thread's lock word outside the continuation.
    carrier_word: u32,
    critical_sections: Cell<u32>,
}

impl Mount {
    /// Whether the locks that it takes are its own, and so go with it to another thread.
    pub fn owns_its_locks(&self) -> bool {
        self.is_virtual_thread && version::monitors_follow_virtual_threads()
    }
}

/// Stands in for the continuation's outermost frame, and puts the frozen frames in its place.
fn thawing_method(continuation: Handle) -> &'static Method {
    fn thaw(thread: &Thread, args: Args) -> Java<Value> {
        Frozen::of(thread, args.object(0)).thaw(thread, Frame::innermost(thread.header.last_frame.get()))?;
        Ok(Value::VOID)
    }
    static THAW: Link<Method> = Link::none();
    THAW.get().unwrap_or_else(|| {
        let owner = continuation.class().ancestry().find(|class| class.name.is(CONTINUATION)).expect("a continuation");
        let (name, descriptor) = (Symbol::intern("thaw"), Symbol::intern("()V"));
        let method = owner.loader().changing.put(Method::new(Ptr::new(owner), name, descriptor, access::NATIVE, 0));
        method.bind(Binding { function: thaw, data: 0 });
        THAW.set(Some(method));
        method
    })
}

impl Thread {
    /// The continuations that this thread is running, innermost first. The thread must be the caller, or stopped.
    pub(crate) fn mounts(&self) -> impl Iterator<Item = &Mount> {
        // SAFETY: `run_continuation` unlinks each mount before its frame ends.
        let follow = |mount: Option<NonNull<Mount>>| mount.map(|mount| unsafe { mount.as_ref() });
        std::iter::successors(follow(self.mount.get()), move |mount| follow(mount.parent))
    }

    /// `Continuation.enterSpecial`: returns when the continuation ends or is suspended.
    pub fn run_continuation(&self, continuation: Handle, is_started: bool, is_virtual_thread: bool) -> Java<()> {
        let (parent, boundary) = (self.mount.get(), self.header.last_frame.get());
        let (carrier_word, own_word) = (self.header.lock_word.get(), field!(CONTINUATION, "vmLockWord"));
        let mount =
            Mount { parent, continuation, boundary, is_virtual_thread, carrier_word, critical_sections: Cell::new(0) };
        if mount.owns_its_locks() {
            if !is_started {
                let Some(word) = new_lock_word() else { return self.throw(Error::OutOfMemory, "too many threads") };
                continuation.set(own_word, word as i32);
            }
            self.header.lock_word.set(continuation.get::<i32>(own_word) as u32);
        }
        self.mount.set(Some(NonNull::from(&mount)));
        let result = if !is_started {
            let enter = method!(CONTINUATION, "enter", "(Ljdk/internal/vm/Continuation;Z)V");
            enter.call(self, &[continuation.into(), false.into()]).map(drop)
        } else if Frozen::of(self, continuation).suspension(self).is_none_or(|why| why.may_go_on(self)) {
            thawing_method(continuation).call(self, &[continuation.into()]).map(drop)
        } else {
            Ok(())
        };
        self.mount.set(parent);
        let word = self.header.lock_word.replace(carrier_word);
        if mount.owns_its_locks() && continuation.get::<u8>(field!(CONTINUATION, "done")) != 0 {
            give_back_lock_word(word);
        }
        result
    }

    /// `Continuation.doYield`, which runs once to suspend and once more when the continuation goes on.
    pub fn yield_continuation(&self) -> Java<Option<Pinned>> {
        match self.resumed.take() {
            Some(_) => Ok(None),
            None => self.suspend(None),
        }
    }

    /// Makes the current call into the runtime end by leaving the innermost continuation, unless that is pinned.
    pub(super) fn suspend(&self, why: Option<&Suspension>) -> Java<Option<Pinned>> {
        let Some(mount) = self.mounts().next() else {
            return self.throw(Error::IllegalState, "no continuation is running");
        };
        let pinned = self.pinned_above(mount);
        if pinned.is_none() {
            let entry = self.frames().find(|frame| matches!(frame.kind(), FrameKind::Entry)).expect("it has an entry");
            Frozen::freeze(self, mount.continuation, entry, why)?;
            self.resume_in(entry, entry.pc(), 0);
        }
        Ok(pinned)
    }

    fn frames_of(&self, mount: &Mount) -> impl Iterator<Item = Frame> {
        self.frames().take_while(move |frame| frame.fp < mount.boundary)
    }

    fn pinned_above(&self, mount: &Mount) -> Option<Pinned> {
        let depth = self.mounts().take_while(|inner| !std::ptr::eq(*inner, mount)).count() + 1;
        if self.mounts().take(depth).any(|inner| inner.critical_sections.get() != 0) {
            return Some(Pinned::CriticalSection);
        }
        if self.frames_of(mount).filter(|frame| matches!(frame.kind(), FrameKind::Entry)).count() > depth {
            return Some(Pinned::Native);
        }
        // A frame keeps each object that it has locked, to unlock it.
        let mut holds_lock = false;
        if !mount.owns_its_locks() {
            let mut check = |slot: &mut Ref| holds_lock |= !slot.is_null() && self.holds_lock(Handle::of_slot(slot));
            self.frames_of(mount).for_each(|frame| frame.visit_references(true, &mut check));
        }
        holds_lock.then_some(Pinned::Monitor)
    }

    fn mount_of_scope(&self, scope: Handle) -> Option<&Mount> {
        self.mounts().find(|mount| mount.continuation.get_raw(field!(CONTINUATION, "scope")) == scope.raw())
    }

    /// `Continuation.isPinned0`.
    pub fn pinned_in_scope(&self, scope: Handle) -> Option<Pinned> {
        self.pinned_above(self.mount_of_scope(scope)?)
    }

    /// `Continuation.pin` with 1, and `unpin` with -1.
    pub fn change_critical_sections(&self, change: i32) -> Java<()> {
        let Some(sections) = self.mounts().next().map(|mount| &mount.critical_sections) else { return Ok(()) };
        match sections.get().checked_add_signed(change) {
            Some(count) => sections.set(count),
            None => return self.throw(Error::IllegalState, "Not pinned"),
        }
        Ok(())
    }

    /// The frames that the thread is running within the innermost continuation of `scope`, or all of them.
    pub fn frames_in_scope(&self, scope: Handle) -> impl Iterator<Item = Frame> + use<> {
        let boundary =
            scope.non_null().and_then(|scope| self.mount_of_scope(scope)).map_or(usize::MAX, |mount| mount.boundary);
        self.frames().take_while(move |frame| frame.fp < boundary)
    }

    /// The frames of the platform thread itself, without those of a virtual thread on it.
    pub fn carrier_frames(&self) -> impl Iterator<Item = Frame> + use<> {
        let boundary = self.mounts().filter(|mount| mount.is_virtual_thread).last().map_or(0, |mount| mount.boundary);
        self.frames().skip_while(move |frame| frame.fp < boundary)
    }

    /// What marks the locks of the platform thread itself.
    pub fn carrier_lock_word(&self) -> u32 {
        self.mounts().last().map_or(self.header.lock_word.get(), |mount| mount.carrier_word)
    }

    /// The methods of a continuation that is suspended.
    pub fn suspended_activations(&self, continuation: Handle) -> Vec<Activation> {
        Frozen::of(self, continuation).activations(self)
    }
}
