//! The heap as the virtual machine holds it.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use dexel_abi::Ref;
use dexel_abi::memory::card;
use parking_lot::Mutex;

use crate::memory::{self, BLOCK, IMAGE_AREA, PAGE};
use crate::plan::{Collector, Daemon, Errand, Failure, Plan, Warmer};
use crate::space::Spaces;
use crate::tables::bitmap::{STARTS, WORD_SPAN};
use crate::tables::blocks::{Block, State};
use crate::tables::{self, cards};
use crate::{HeapOptions, Runtime};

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
    /// Runs beside the other mutators, where the plan allows.
    Background,
    /// `System.gc`; ignored under `-XX:+DisableExplicitGC`.
    Explicit,
    /// SIGUSR1, a heap dump or a tool: like `Explicit`, but never ignored.
    Requested,
    /// Also clears soft references.
    BeforeOutOfMemory,
}

/// A finished collection, as monitoring tools hear of it.
#[derive(Clone, Copy, Debug)]
pub struct Collection {
    pub is_young: bool,
    /// Its place among those of its kind, from one.
    pub number: u64,
    pub cause: Cause,
    pub started: Instant,
    pub ended: Instant,
    /// What was left plus what was freed.
    pub used_before: usize,
    pub used_after: usize,
    pub committed: usize,
}

#[derive(Clone, Copy, Default, Debug)]
pub struct CollectionTotals {
    pub last: Option<Collection>,
    pub count: u64,
    /// In pauses.
    pub time: Duration,
}

#[derive(Clone, Copy, Default, Debug)]
pub struct Statistics {
    pub used: usize,
    /// The size that the heap has or may take without collecting its old space: `Runtime.totalMemory`.
    pub committed: usize,
    pub maximum: usize,
    pub young: CollectionTotals,
    pub old: CollectionTotals,
}

#[derive(Default)]
pub struct Totals {
    pub young: CollectionTotals,
    pub old: CollectionTotals,
    /// The planned size, as of the last collection.
    pub capacity: usize,
    pub expected_pause: Duration,
    /// The most that was in use before a collection, since `take_peak`.
    pub peak: usize,
    pub observer: Option<mpsc::Sender<Collection>>,
}

pub struct Heap {
    pub(crate) options: HeapOptions,
    pub(crate) plan: Plan,
    pub(crate) runtime: &'static dyn Runtime,
    /// The growth limit, until it is cleared.
    pub(crate) maximum: AtomicUsize,
    unlimited_maximum: usize,
    pub(crate) spaces: Mutex<Spaces>,
    pub(crate) collector: Mutex<Collector>,
    /// Asks concurrent work to let go of `collector`.
    pub(crate) collector_wanted: AtomicBool,
    pub(crate) daemon: Daemon,
    pub(crate) warmer: Warmer,
    /// Held by the mutator that is collecting for a failed allocation.
    pub(crate) allocation_turn: Mutex<Failure>,
    /// The barrier's log, on its way to the marker.
    pub(crate) overwritten: Mutex<Vec<Ref>>,
    pub(crate) pinned: Mutex<Vec<Ref>>,
    /// Counts the pauses that collected.
    pub(crate) pauses: AtomicU64,
    pub(crate) last_pause_end: Mutex<Instant>,
    pub(crate) totals: Mutex<Totals>,
    pub(crate) stressed_allocations: AtomicU64,
}

impl Heap {
    /// Maps the heap, its tables and the globals page. One heap exists in a process.
    pub fn new(mut options: HeapOptions, runtime: &'static dyn Runtime) -> Result<&'static Heap, String> {
        options.large_object_threshold = options.large_object_threshold.clamp(PAGE, BLOCK / 2);
        let unlimited_maximum = options.resolve_maximum()?;
        let maximum = options.growth_limit.map_or(unlimited_maximum, |limit| limit.min(unlimited_maximum));
        let plan = Plan::of(options.plan);
        let (collector, spaces) = Collector::new(&options, plan, plan.usable(maximum))?;
        let capacity = (spaces.allowance as usize).max(options.initial_size.unwrap_or(0));
        memory::reserve()?;
        Ok(Box::leak(Box::new(Heap {
            options,
            plan,
            runtime,
            maximum: maximum.into(),
            unlimited_maximum,
            spaces: spaces.into(),
            collector: collector.into(),
            collector_wanted: false.into(),
            daemon: Daemon::default(),
            warmer: Warmer::default(),
            allocation_turn: Mutex::default(),
            overwritten: Mutex::default(),
            pinned: Mutex::default(),
            pauses: 0.into(),
            last_pause_end: Instant::now().into(),
            totals: Totals { capacity, ..Totals::default() }.into(),
            stressed_allocations: 0.into(),
        })))
    }

    /// Keeps `object` alive and in place until the matching `unpin`. Reaches no safepoint.
    pub fn pin(&self, object: Ref) {
        self.pinned.lock().push(object);
    }

    pub fn unpin(&self, object: Ref) {
        let mut pinned = self.pinned.lock();
        if let Some(index) = pinned.iter().rposition(|&other| other == object) {
            pinned.swap_remove(index);
        }
    }

    /// Whether a young pause may move or free the object.
    #[inline]
    pub fn is_young(&self, object: Ref) -> bool {
        tables::is_young(object)
    }

    pub fn statistics(&self) -> Statistics {
        let maximum = self.plan.usable(self.maximum.load(Relaxed));
        let (used, footprint) = {
            let spaces = self.spaces.lock();
            (spaces.used().min(maximum), spaces.footprint())
        };
        let totals = self.totals.lock();
        let committed = totals.capacity.max(footprint).clamp(used, maximum);
        Statistics { used, committed, maximum, young: totals.young, old: totals.old }
    }

    /// Each collection from now on. A second observer takes the place of the first.
    pub fn observe(&self) -> mpsc::Receiver<Collection> {
        let (sender, receiver) = mpsc::channel();
        self.totals.lock().observer = Some(sender);
        receiver
    }

    /// The most that a collection has found in use since the last call.
    pub fn take_peak(&self) -> usize {
        std::mem::take(&mut self.totals.lock().peak)
    }

    /// Stops the world, collects, and visits every live object. The caller is a running mutator.
    pub fn for_each_object(&self, visit: &mut dyn FnMut(Ref)) {
        self.pause(|pause| pause.for_each_object(visit));
    }

    pub fn clear_growth_limit(&self) {
        self.maximum.store(self.unlimited_maximum, Relaxed);
        self.spaces.lock().limit = self.plan.usable(self.unlimited_maximum);
    }

    /// `VMRuntime.updateProcessState`. Going to the background compacts and returns memory, on a collector thread.
    pub fn set_background(&self, background: bool) {
        if background {
            self.send(Errand::GoToBackground);
        }
    }

    /// Makes an image space of objects that the caller has mapped at `objects`, in [`IMAGE_AREA`]. They may point only
    /// at image objects. Bit `n` of `starts` is set if an object starts `8 * n` bytes into the range.
    pub fn adopt_image(&self, objects: Range<usize>, starts: &[u64]) {
        assert!(
            IMAGE_AREA.start <= objects.start && objects.end <= IMAGE_AREA.end && objects.start.is_multiple_of(PAGE)
        );
        for block in Block::covering(objects.clone()).filter(|block| block.state() != State::Immune) {
            block.set_state(State::Immune);
            cards::fill(block.range(), card::CLEAN);
        }
        objects.clone().step_by(WORD_SPAN).zip(starts).for_each(|(base, &bits)| STARTS.set_word(base, bits));
        let mut spaces = self.spaces.lock();
        spaces.image_end = spaces.image_end.max(objects.end);
        spaces.immune_bytes += objects.len();
    }

    /// Compacts the heap into the zygote space, which later collections neither free nor write to, and ends the
    /// collector's threads so that the process can fork. The caller is the only running mutator.
    pub fn make_zygote(&self) {
        self.runtime.blocking(&mut || self.dismiss_daemon());
        self.pause(|pause| pause.make_immune());
        self.collector.lock().dismiss_helpers();
    }
}
