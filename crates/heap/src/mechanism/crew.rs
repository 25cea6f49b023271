//! Helper threads for pauses. They start on first need, and a pause never waits for one that has not turned up.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::thread::JoinHandle;

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::memory::KIB;

const MOST_THREADS: usize = 16;
pub const THREAD_STACK: usize = 512 * KIB;

type Job = &'static (dyn Fn() + Sync);

#[derive(Default)]
struct Board {
    job: Option<Job>,
    /// Counts jobs, so that a helper joins each only once.
    serial: u64,
    dismissed: bool,
}

#[derive(Default)]
struct Shared {
    board: Mutex<Board>,
    posted: Condvar,
    working: AtomicUsize,
    finished: Condvar,
}

pub struct Crew {
    shared: Arc<Shared>,
    helpers: Vec<JoinHandle<()>>,
    threads: Option<usize>,
}

/// Spins for the few microseconds in which a running thread would answer, and tells whether `ready` came true.
pub fn spin_until(ready: impl Fn() -> bool) -> bool {
    (0..1000).any(|_| {
        std::hint::spin_loop();
        ready()
    })
}

impl Crew {
    pub fn new(threads: Option<usize>) -> Crew {
        Crew { shared: Arc::default(), helpers: Vec::new(), threads }
    }

    pub fn has_helpers(&mut self) -> bool {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        *self.threads.get_or_insert_with(cores) > 1
    }

    /// Runs `lead` here, and `help` on each helper that wakes before `lead` ends.
    pub fn run(&mut self, lead: impl FnOnce(), help: &(dyn Fn() + Sync)) {
        self.hire();
        let shared = &*self.shared;
        {
            let mut board = shared.board.lock();
            // SAFETY: below, the job is withdrawn and its last helper awaited before `help` goes out of scope.
            board.job = Some(unsafe { std::mem::transmute::<&(dyn Fn() + Sync), Job>(help) });
            board.serial += 1;
        }
        shared.posted.notify_all();
        lead();
        shared.board.lock().job = None;
        if !spin_until(|| shared.working.load(Acquire) == 0) {
            shared.finished.wait_while(&mut shared.board.lock(), |_| shared.working.load(Acquire) != 0);
        }
    }

    /// Does `work` on each item, with help if there are many.
    pub fn for_each<T: Sync>(&mut self, items: &[T], work: impl Fn(&T) + Sync) {
        let next = AtomicUsize::new(0);
        let take_turns = || std::iter::from_fn(|| items.get(next.fetch_add(1, Relaxed))).for_each(&work);
        if items.len() > 16 && self.has_helpers() { self.run(take_turns, &take_turns) } else { take_turns() }
    }

    fn hire(&mut self) {
        while self.helpers.len() + 1 < self.threads.unwrap_or(1) {
            let shared = self.shared.clone();
            let builder = std::thread::Builder::new().name("gc helper".into()).stack_size(THREAD_STACK);
            match builder.spawn(move || shared.serve()) {
                Ok(helper) => self.helpers.push(helper),
                Err(_) => self.threads = Some(self.helpers.len() + 1),
            }
        }
    }

    /// Ends the threads. They start again on need.
    pub fn dismiss(&mut self) {
        let shared = std::mem::take(&mut self.shared);
        shared.board.lock().dismissed = true;
        shared.posted.notify_all();
        self.helpers.drain(..).for_each(|helper| helper.join().expect("a collector thread does not panic"));
    }
}

impl Shared {
    fn serve(&self) {
        let mut served = 0;
        let mut board = self.board.lock();
        while !board.dismissed {
            match board.job.filter(|_| board.serial != served) {
                Some(job) => {
                    served = board.serial;
                    self.working.fetch_add(1, Relaxed);
                    MutexGuard::unlocked(&mut board, job);
                    self.working.fetch_sub(1, Release);
                    self.finished.notify_one();
                }
                None => self.posted.wait(&mut board),
            }
        }
    }
}
