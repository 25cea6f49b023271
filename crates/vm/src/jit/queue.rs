//! The methods that wait for the optimizer, and the threads that run it. Threads are started when they are needed.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use parking_lot::{Condvar, Mutex};

use super::{optimizer, options};
use crate::{Body, Global, Thread};

const STACK_SIZE: usize = 16 << 20;
/// A thread that compiles for itself needs this much stack to spare.
const STACK_TO_COMPILE: usize = 192 << 10;
/// Another thread is started when this many methods wait for each that there is.
const WAITING_PER_THREAD: usize = 8;
const MOST_THREADS: usize = 8;

struct Task {
    body: &'static Body,
    osr: Option<u32>,
    since: Instant,
    heat_then: u32,
    /// Keeps the body loaded.
    _class: Global,
}

struct Queue {
    tasks: Vec<Task>,
    threads: usize,
}

static QUEUE: Mutex<Queue> = Mutex::new(Queue { tasks: Vec::new(), threads: 0 });
static HAS_WORK: Condvar = Condvar::new();
static LENGTH: AtomicUsize = AtomicUsize::new(0);

pub(super) fn length() -> usize {
    LENGTH.load(Relaxed)
}

fn heat(body: &Body) -> u32 {
    body.jit.calls.load(Relaxed).saturating_add(body.jit.back_edges.load(Relaxed) / 4)
}

/// Has the body optimized for this entry, unless that is done, or under way for it or for another loop. May be a safepoint.
pub(super) fn request(thread: &Thread, body: &'static Body, osr: Option<u32>) {
    let is_own_work = !options().background_compilation;
    let mut versions = body.jit.versions.lock();
    if versions.optimized(osr).is_some()
        || versions.pending.iter().any(|pending| pending.is_some() == osr.is_some())
        || is_own_work && !thread.has_stack_for(STACK_TO_COMPILE)
    {
        return;
    }
    versions.pending.push(osr);
    drop(versions);
    let task = Task {
        body,
        osr,
        since: Instant::now(),
        heat_then: heat(body),
        _class: Global::new(body.method().class().mirror()),
    };
    if is_own_work {
        return task.run(thread);
    }
    let mut queue = QUEUE.lock();
    queue.tasks.push(task);
    LENGTH.store(queue.tasks.len(), Relaxed);
    if queue.tasks.len() > queue.threads * WAITING_PER_THREAD && queue.threads < most_threads() {
        let started = std::thread::Builder::new().name("Optimizer".into()).stack_size(STACK_SIZE).spawn(work);
        queue.threads += usize::from(started.is_ok());
    }
    HAS_WORK.notify_one();
}

fn most_threads() -> usize {
    static MOST: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| {
        std::thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).clamp(1, MOST_THREADS))
    });
    *MOST
}

impl Task {
    fn run(self, thread: &Thread) {
        thread.scope(|| optimizer::compile(thread, self.body, self.osr));
        if self.osr.is_some() {
            // Each of the method's other loops has to earn code of its own.
            self.body.jit.back_edges.store(0, Relaxed);
        }
        self.body.jit.versions.lock().pending.retain(|&osr| osr != self.osr);
    }

    /// How fast the method has been running up its counts while it waited.
    fn urgency(&self, now: Instant) -> f32 {
        (heat(self.body).saturating_sub(self.heat_then) as f32 + 500.0) / ((now - self.since).as_secs_f32() + 0.002)
    }
}

fn next_task() -> Task {
    let mut queue = QUEUE.lock();
    HAS_WORK.wait_while(&mut queue, |queue| queue.tasks.is_empty());
    let now = Instant::now();
    let ranked = queue.tasks.iter().map(|task| task.urgency(now)).enumerate();
    let (most_urgent, _) = ranked.max_by(|a, b| a.1.total_cmp(&b.1)).expect("the queue is not empty");
    LENGTH.store(queue.tasks.len() - 1, Relaxed);
    queue.tasks.swap_remove(most_urgent)
}

fn work() {
    let Ok(thread) = Thread::reserve() else {
        QUEUE.lock().threads -= 1;
        return;
    };
    thread.attach();
    loop {
        thread.blocking(next_task).run(thread);
    }
}
