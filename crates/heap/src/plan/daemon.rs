//! The collector's own thread. It runs concurrent cycles, and notices when the process goes to the background.

use std::sync::atomic::Ordering::Relaxed;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::Plan;
use super::concurrent::Progress;
use super::usage::process_time;
use crate::mechanism::crew::THREAD_STACK;
use crate::memory::{MIB, MOVABLE_AREA};
use crate::space::pool::Reserve;
use crate::tables::bitmap::MARKS;
use crate::{Cause, Heap};

/// How long the thread works on a cycle before it offers its core to others.
const STINT: Duration = Duration::from_micros(100);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Errand {
    /// Only keep an eye out for idleness.
    Watch,
    FinishCycle,
    GoToBackground,
}

#[derive(Default)]
struct Inbox {
    thread: Option<JoinHandle<()>>,
    errands: Vec<Errand>,
    busy: bool,
    dismissed: bool,
}

#[derive(Default)]
pub struct Daemon {
    inbox: Mutex<Inbox>,
    changed: Condvar,
}

impl Daemon {
    /// One that never starts, so that a test can take each step itself.
    #[cfg(test)]
    pub fn keep_away(&self) {
        self.inbox.lock().dismissed = true;
    }
}

impl Heap {
    /// Gives the thread an errand, starting it if need be. If it cannot start, a full heap finishes the cycle.
    pub(crate) fn send(&self, errand: Errand) {
        let mut inbox = self.daemon.inbox.lock();
        if inbox.thread.is_none() && !inbox.dismissed {
            inbox.thread = self.spawn("gc daemon", Heap::serve);
        }
        if errand != Errand::Watch && inbox.thread.is_some() && !inbox.errands.contains(&errand) {
            inbox.errands.push(errand);
            self.daemon.changed.notify_all();
        }
    }

    pub(super) fn spawn(&self, name: &str, body: fn(&Heap)) -> Option<JoinHandle<()>> {
        // SAFETY: `Heap::new` leaks every heap.
        let heap: &'static Heap = unsafe { &*std::ptr::from_ref(self) };
        let run = move || {
            // A batch thread does not take the core from the mutator that wakes it.
            // SAFETY: the parameter is valid, and zero names this thread.
            unsafe { libc::sched_setscheduler(0, libc::SCHED_BATCH, &std::mem::zeroed()) };
            body(heap);
        };
        std::thread::Builder::new().name(name.into()).stack_size(THREAD_STACK).spawn(run).ok()
    }

    /// Waits until the thread has nothing to do.
    pub(super) fn await_daemon(&self) {
        self.daemon.changed.wait_while(&mut self.daemon.inbox.lock(), |inbox| inbox.busy || !inbox.errands.is_empty());
    }

    /// Ends the thread once it has done its errands, and the warmer. They start again on need.
    pub(crate) fn dismiss_daemon(&self) {
        self.dismiss_warmer();
        let mut inbox = self.daemon.inbox.lock();
        if let Some(thread) = inbox.thread.take() {
            inbox.dismissed = true;
            self.daemon.changed.notify_all();
            MutexGuard::unlocked(&mut inbox, || thread.join().expect("a collector thread does not panic"));
            inbox.dismissed = false;
        }
    }

    fn serve(&self) {
        let mut watch = IdleWatch::new(self);
        let mut inbox = self.daemon.inbox.lock();
        loop {
            inbox.busy = true;
            while let Some(errand) = inbox.errands.pop() {
                MutexGuard::unlocked(&mut inbox, || match errand {
                    Errand::GoToBackground => self.shrink(true),

                    Errand::FinishCycle | Errand::Watch => self.run_cycle(),
                });
            }
            inbox.busy = false;
            self.daemon.changed.notify_all();
            if inbox.dismissed {
                return;
            }
            if self.options.idle_delay.is_zero() {
                self.daemon.changed.wait(&mut inbox);
            } else if self.daemon.changed.wait_for(&mut inbox, self.options.idle_delay / 2).timed_out() {
                inbox.busy = true;
                MutexGuard::unlocked(&mut inbox, || watch.look(self));
            }
        }
    }

    fn run_cycle(&self) {
        let wanted = || self.collector_wanted.load(Relaxed);
        loop {
            let mut collector = self.collector.lock();
            let started = Instant::now();
            let mut progress = Progress::More;
            while progress == Progress::More && !wanted() && started.elapsed() < STINT {
                progress = collector.step(self);
            }
            collector.young.concurrent_time += started.elapsed();
            let on_schedule = collector.is_on_schedule(self);
            let reserve = collector.reserve(self);
            drop(collector);
            match progress {
                Progress::Idle => return self.trim(reserve),
                Progress::NeedsPause => self.pause(|pause| pause.end_marking(true)),
                // The scheduler may have put a mutator behind this thread on the same core.
                Progress::More if on_schedule => std::thread::yield_now(),
                Progress::More => {}
            }
            while wanted() {
                std::thread::yield_now();
            }
        }
    }

    /// Collects, compacts, and gives all free memory back. Unless `declared`, the program may wake at any moment, so
    /// the world is stopped for long only if that frees much.
    fn shrink(&self, declared: bool) {
        let background = Plan::of(self.options.background_plan);
        let concurrent_only = background.concurrent && self.plan.concurrent;
        let starts_concurrently = concurrent_only || self.plan.concurrent && !declared;
        if starts_concurrently {
            self.pause(|pause| pause.start_cycle(Cause::Background));
            self.run_cycle();
        }
        let fragmented = || {
            let spaces = self.spaces.lock();
            spaces.footprint().saturating_sub(spaces.used()) > (spaces.footprint() / 4).max(8 * MIB)
        };
        if !starts_concurrently || !concurrent_only && fragmented() {
            self.pause(|pause| pause.collect_whole(Cause::Background, background.whole));
        }
        let mut collector = self.collector.lock();
        collector.young.reset();
        self.spaces.lock().copy_room = 0;
        if collector.cycle.is_none() {
            collector.renew_allowance(self);
            let [blocks, _] = self.spaces.lock().pool.block_extents();
            MARKS.discard(MOVABLE_AREA.start..blocks.end);
        }
        drop(collector);
        self.trim(Reserve::default());
        // Mark stacks and forwarding tables came from the C allocator.
        #[cfg(target_env = "gnu")]
        // SAFETY: it takes no pointer.
        unsafe {
            libc::malloc_trim(0)
        };
    }
}

/// Decides when the process is idle: it has used almost no processor time and allocated almost nothing.
struct IdleWatch {
    looked: Instant,
    process_time: Duration,
    allocated: usize,
    idle_since: Instant,
    /// Objects can die with no allocation, so an idle heap is collected again, at ever longer intervals.
    patience: Duration,
}

impl IdleWatch {
    fn new(heap: &Heap) -> IdleWatch {
        let (now, allocated) = (Instant::now(), heap.spaces.lock().allocated);
        IdleWatch {
            looked: now,
            process_time: process_time(),
            allocated,
            idle_since: now,
            patience: heap.options.idle_delay,
        }
    }

    fn look(&mut self, heap: &Heap) {
        let now = IdleWatch::new(heap);
        let busy = now.process_time - self.process_time > (now.looked - self.looked) / 20;
        *self = if busy || now.allocated - self.allocated > MIB {
            now
        } else if self.idle_since.elapsed() >= self.patience {
            heap.shrink(false);
            IdleWatch { patience: self.patience * 2, ..IdleWatch::new(heap) }
        } else {
            IdleWatch { idle_since: self.idle_since, patience: self.patience, ..now }
        };
    }
}
