//! Tracing the object graph on one thread or many: what marking and copying have in common.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use dexel_abi::Ref;
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::crew::{Crew, spin_until};
use crate::object::{SLOT, Slot, Slots};

/// Long arrays are traced in pieces of this many slots, so that threads can share them.
pub const PIECE: usize = 512;
/// The tasks between two looks at whether another thread needs work.
const STINT: usize = 256;
/// A helper gains nothing on fewer tasks than this, and may be descheduled while it holds some.
const WORTH_HELP: usize = 25_000;

/// An address with a flag in its lowest bit and, for a piece of an array, a slot count in its highest bits.
#[derive(Clone, Copy)]
pub struct Task(usize);

impl Task {
    const COUNT_SHIFT: u32 = 48;

    #[inline(always)]
    pub fn single(address: usize, flag: bool) -> Task {
        Task(address | usize::from(flag))
    }

    /// The tasks for `slots`, last first.
    pub fn pieces(slots: Slots, flag: bool) -> impl Iterator<Item = Task> {
        (0..slots.count).step_by(PIECE).rev().map(move |index| {
            Task(Task::single(slots.first + index * SLOT, flag).0 | PIECE.min(slots.count - index) << Task::COUNT_SHIFT)
        })
    }

    #[inline(always)]
    pub fn piece(self) -> Option<Slots> {
        let count = self.0 >> Task::COUNT_SHIFT;
        (count != 0).then_some(Slots { first: self.address() & ((1 << Task::COUNT_SHIFT) - 1), count })
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0 & !1
    }

    #[inline(always)]
    pub fn flag(self) -> bool {
        self.0 & 1 != 0
    }
}

/// One thread's part in a trace.
pub trait Tracer: Send + Sized {
    /// Does about `budget` tasks, and tells whether any may be left.
    fn work(&mut self, budget: usize) -> bool;

    fn tasks(&mut self) -> &mut Vec<Task>;

    /// Makes this tracer safe beside others, and gives the means to make those.
    fn share(&mut self) -> impl Fn() -> Self + Sync + use<Self>;

    /// Takes over the findings of a helper that has finished.
    fn absorb(&mut self, helper: Self);

    /// Takes the reference objects whose referents were not yet known to be live.
    fn take_discovered(&mut self) -> Vec<Ref>;

    /// Where the object is now, if it is live as far as the trace has got.
    fn survivor(&self, object: Ref) -> Option<Ref>;

    /// Treats the slot as strong.
    fn retain(&mut self, slot: Slot);
}

/// Traces to the end, calling for help once the work has proved long enough.
pub fn drain<T: Tracer>(lead: &mut T, crew: &mut Crew, expect_long: bool) {
    if !expect_long && !lead.work(WORTH_HELP) {
        return;
    }
    if !crew.has_helpers() {
        while lead.work(usize::MAX) {}
        return;
    }
    let exchange =
        Exchange { state: Mutex::new(ExchangeState { busy: 1, ..Default::default() }), ..Default::default() };
    let new_helper = lead.share();
    let finished = Mutex::new(Vec::new());
    let help = || {
        if exchange.join() {
            let mut helper = new_helper();
            exchange.work_to_the_end(&mut helper);
            finished.lock().push(helper);
        }
    };
    crew.run(|| exchange.work_to_the_end(lead), &help);
    finished.into_inner().into_iter().for_each(|helper| lead.absorb(helper));
}

#[derive(Default)]
struct ExchangeState {
    parcels: Vec<Vec<Task>>,
    /// The trace is over once no thread is busy and no parcel is left.
    busy: usize,
    waiting: usize,
}

/// Passes tasks from busy threads to idle ones. Stacks stay private, so the common path has no atomic operation.
#[derive(Default)]
struct Exchange {
    state: Mutex<ExchangeState>,
    changed: Condvar,
    changes: AtomicUsize,
    hungry: AtomicBool,
}

impl Exchange {
    fn join(&self) -> bool {
        let mut state = self.state.lock();
        let open = state.busy > 0;
        state.busy += usize::from(open);
        open
    }

    fn work_to_the_end(&self, tracer: &mut impl Tracer) {
        loop {
            while tracer.work(STINT) {
                if self.hungry.load(Relaxed) && tracer.tasks().len() > 1 {
                    self.give(tracer.tasks());
                }
            }
            let Some(parcel) = self.take() else { return };
            tracer.tasks().extend(parcel);
        }
    }

    /// Gives away the older half of the tasks, which tend to lead to the most work.
    fn give(&self, tasks: &mut Vec<Task>) {
        let parcel = tasks.drain(..tasks.len() / 2).collect();
        let mut state = self.state.lock();
        state.parcels.push(parcel);
        self.announce(&state);
    }

    fn announce(&self, state: &ExchangeState) {
        self.hungry.store(state.waiting > state.parcels.len(), Relaxed);
        self.changes.fetch_add(1, Relaxed);
        self.changed.notify_all();
    }

    fn take(&self) -> Option<Vec<Task>> {
        let mut state = self.state.lock();
        state.busy -= 1;
        loop {
            if let Some(parcel) = state.parcels.pop() {
                state.busy += 1;
                self.hungry.store(state.waiting > state.parcels.len(), Relaxed);
                return Some(parcel);
            }
            if state.busy == 0 {
                self.announce(&state);
                return None;
            }
            state.waiting += 1;
            self.hungry.store(true, Relaxed);
            let seen = self.changes.load(Relaxed);
            MutexGuard::unlocked(&mut state, || spin_until(|| self.changes.load(Relaxed) != seen));
            self.changed.wait_while(&mut state, |_| self.changes.load(Relaxed) == seen);
            state.waiting -= 1;
        }
    }
}
