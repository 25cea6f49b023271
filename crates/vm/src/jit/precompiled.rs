//! Optimized code in an image.
//!
//! It is the code that the JIT would make in a VM where no initializer has run. Its methods' entries point at it from
//! the start. It gets a `Code` only when a frame of it is looked at, and is replaced if it proves hot.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use dexel_abi::memory::{OPTIMIZED_CODE, STUB_CODE};
use dexel_ir::Routine;
use hashbrown::{HashMap, HashSet};
use parking_lot::Mutex;

use super::cells::Cells;
use super::code::{Code, Details, OPTIMIZED};
use super::environment::Assumption;
use super::optimizer::{Ahead, Optimizer};
use super::{cache, frames, policy, queue, registry, report, routines};
use crate::execution::stack::FrameKind;
use crate::image::needs::{self, Need, Unmet};
use crate::image::tables::mapped;
use crate::metadata::arena::{Arena, Ptr, Span};
use crate::threads::safepoint::stop_the_world;
use crate::threads::thread::all_threads;
use crate::{Body, Class, Method, Thread, vm};

/// Most programs that end sooner would not repay compiling anything again.
const FIRST_SAMPLE: Duration = Duration::from_millis(40);
const SHORTEST_INTERVAL: Duration = Duration::from_millis(1);
const LONGEST_INTERVAL: Duration = Duration::from_millis(250);
const SAMPLES_TO_PROMOTE: u32 = 3;
/// Code that is still seen this often is in a long loop, and is made to leave.
const SAMPLES_TO_EVICT: u32 = 12;

/// Routines move from run to run, so an image calls them through jumps here.
const JUMPS: usize = STUB_CODE.end - 4096;

static OUT_OF_LINE: OnceLock<HashSet<u32>> = OnceLock::new();
static END: AtomicUsize = AtomicUsize::new(0);
static MET: Mutex<Vec<Arc<Code>>> = Mutex::new(Vec::new());
/// The starts of the code that has been woken, or never will be.
static DECIDED: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());
static WITHDRAWN: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// In the builder, the classes that the current compilation has relied on.
    static NAMED: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn routine_jump(routine: Routine) -> usize {
    JUMPS + dexel_codegen::FAR_JUMP_SIZE * routine as usize
}

pub(super) fn note_named(class: &'static Class) {
    if crate::image::builder::is_building() && !class.module().name.is_some_and(|name| name.is("java.base")) {
        NAMED.with_borrow_mut(|named| named.push(class.innermost().id()));
    }
}

/// Names the bodies that the builder must not inline.
pub(crate) fn keep_out_of_line(bodies: HashSet<u32>) {
    OUT_OF_LINE.get_or_init(|| bodies);
}

pub(super) fn may_inline(body: &Body) -> bool {
    OUT_OF_LINE.get().is_none_or(|bodies| !bodies.contains(&body.id()))
}

pub(crate) struct Compiled {
    body: &'static Body,
    pub addresses: Range<usize>,
    info: Span<u8>,
    assumptions: Vec<Assumption>,
    named: Span<u32>,
    needs: Span<Need>,
}

pub(crate) struct Compiler(Optimizer);

impl Compiler {
    pub fn new() -> Compiler {
        Compiler(Optimizer::new())
    }

    pub fn compile(&mut self, body: &'static Body, has_profile: bool) -> Option<Compiled> {
        NAMED.take();
        needs::take();
        let Ahead { addresses, info, assumptions } = self.0.compile_ahead(body, has_profile)?;
        let mut named = NAMED.take();
        named.sort_unstable();
        named.dedup();
        // Apart from the metadata, as a run reads little of these.
        static ARENA: Arena = Arena::fixed();
        let (info, named, needs) = (ARENA.copy(&info), ARENA.copy(&named), ARENA.copy(&needs::take()));
        Some(Compiled { body, addresses, info, assumptions, named, needs })
    }
}

pub(crate) fn code_range() -> Range<usize> {
    OPTIMIZED_CODE.start..cache::optimized_end()
}

struct Entry {
    start: u32,
    end: u32,
    body: Ptr<Body>,
    info: Span<u8>,
    /// The classes outside `java.base` that it relies on.
    named: Span<u32>,
}

/// An assumption, and the entries that make it. With no methods, that the class is a leaf.
struct Watch {
    class: u32,
    sole: Option<(Ptr<Method>, Ptr<Method>)>,
    entries: Span<u32>,
}

/// Code that takes no calls until its needs are met.
#[derive(Clone, Copy)]
pub(super) struct Sleeper {
    body: u32,
    start: u32,
    needs: Span<Need>,
}

pub(crate) struct Tables {
    /// By address.
    entries: Span<Entry>,
    /// By class.
    watches: Span<Watch>,
    /// By body.
    sleepers: Span<Sleeper>,
}

impl Tables {
    /// Also points the methods at their code.
    pub fn new(arena: &Arena, mut compiled: Vec<Compiled>) -> Tables {
        compiled.sort_by_key(|code| code.addresses.start);
        let mut watches = BTreeMap::<_, Vec<u32>>::new();
        let mut sleepers = Vec::new();
        for (code, index) in compiled.iter().zip(0..) {
            if code.needs.get().is_empty() {
                code.body.method().set_entry(code.addresses.start);
            } else {
                policy::decide_at_first_call(code.body);
                sleepers.push(Sleeper { body: code.body.id(), start: code.addresses.start as u32, needs: code.needs });
            }
            for assumption in &code.assumptions {
                let sole = if let Assumption::Sole { method, target, .. } = assumption {
                    Some([method.id(), target.id()])
                } else {
                    None
                };
                watches.entry((assumption.context().id(), sole)).or_default().push(index);
            }
        }
        let entries: Vec<Entry> = (compiled.iter())
            .map(|code| Entry {
                start: code.addresses.start as u32,
                end: code.addresses.end as u32,
                body: Ptr::new(code.body),
                info: code.info,
                named: code.named,
            })
            .collect();
        let method = |id| Ptr::new(Method::from_id(id));
        let watches: Vec<Watch> = (watches.into_iter())
            .map(|((class, sole), entries)| Watch {
                class,
                sole: sole.map(|[one, other]| (method(one), method(other))),
                entries: arena.copy(&entries),
            })
            .collect();
        sleepers.sort_by_key(|sleeper| sleeper.body);
        Tables {
            entries: arena.collect(entries.into_iter()),
            watches: arena.collect(watches.into_iter()),
            sleepers: arena.copy(&sleepers),
        }
    }
}

fn entries() -> &'static [Entry] {
    mapped().map_or(&[], |tables| tables.code.entries.get())
}

/// The image's code has been mapped, and ends at `end`.
pub(crate) fn adopt(end: usize) {
    END.store(end, Relaxed);
    cache::skip_optimized_to(end);
    for routine in Routine::ALL {
        let jump = dexel_codegen::far_jump(routines::routine_address(routine));
        // SAFETY: the end of the stubs' range is mapped and otherwise unused.
        unsafe { (routine_jump(routine) as *mut [u8; dexel_codegen::FAR_JUMP_SIZE]).write(jump) };
    }
}

#[inline]
pub(super) fn holds(pc: usize) -> bool {
    (OPTIMIZED_CODE.start..END.load(Relaxed)).contains(&pc)
}

/// The `Code` for a pc in the image, which is made on first need and lasts for good.
pub(super) fn code_at(pc: usize) -> Arc<Code> {
    let entry = &entries()[entries().partition_point(|entry| entry.end as usize <= pc)];
    let mut met = MET.lock();
    let position =
        met.binary_search_by_key(&(entry.start as usize), |code| code.addresses.start).unwrap_or_else(|position| {
            let (assumptions, mortal) = Default::default();
            let details = Details::Optimized {
                info: entry.info.get().into(),
                assumptions,
                mortal,
                checks_scopes: true,
                _cells: Cells::none(),
            };
            met.insert(
                position,
                Arc::new(Code::new(
                    entry.body.get(),
                    OPTIMIZED,
                    None,
                    entry.start as usize..entry.end as usize,
                    details,
                )),
            );
            cache::register(&met[position]);
            position
        });
    met[position].clone()
}

pub(super) fn sleeper_of(body: &Body) -> Option<Sleeper> {
    let sleepers = mapped()?.code.sleepers.get();
    let sleeper = sleepers[sleepers.binary_search_by_key(&body.id(), |sleeper| sleeper.body).ok()?];
    (!DECIDED.lock().contains(&sleeper.start)).then_some(sleeper)
}

/// Lets the body's sleeping code take calls, if its needs can be met now. May be a safepoint, and run the JDK's loaders.
pub(super) fn wake(thread: &Thread, body: &'static Body) -> bool {
    let Some(Sleeper { start, needs, .. }) = sleeper_of(body) else { return false };
    let outcome = needs.get().iter().try_for_each(|need| thread.scope(|| need.meet(thread)));
    let versions = body.jit.versions.lock();
    let mut decided = DECIDED.lock();
    let is_first = !matches!(outcome, Err(Unmet::Yet)) && decided.insert(start);
    let wakes = is_first && outcome.is_ok() && versions.optimized(None).is_none();
    if wakes {
        body.method().set_entry(start as usize);
        drop((versions, decided));
        report::woken(|| code_at(start as usize));
    }
    wakes
}

/// Stops new calls of the code that starts at `start`. Gives whether it was taking them.
pub(super) fn withdraw(body: &Body, start: usize) -> bool {
    DECIDED.lock().insert(start as u32);
    let (entry, interpreter) = (&body.method().header.entry, vm().stubs.interpreter_entry as u64);
    entry
        .compare_exchange(start as u64, interpreter, Relaxed, Relaxed)
        .inspect(|_| _ = WITHDRAWN.fetch_add(1, Relaxed))
        .is_ok()
}

pub(crate) fn withdrawn_count() -> usize {
    WITHDRAWN.load(Relaxed)
}

/// Switches off the code that relies on any of these classes. None of that code is running.
pub(crate) fn withdraw_naming(classes: &HashSet<u32>) {
    for entry in entries().iter().filter(|entry| entry.named.get().iter().any(|class| classes.contains(class))) {
        withdraw(&entry.body, entry.start as usize);
    }
}

/// The code whose assumptions about `context` no longer hold.
pub(super) fn broken_by(context: &'static Class) -> impl Iterator<Item = Arc<Code>> {
    let all = mapped().map_or(&[][..], |tables| tables.code.watches.get());
    let own = all[all.partition_point(|watch| watch.class < context.id())..]
        .iter()
        .take_while(move |watch| watch.class == context.id());
    let assumption = move |watch: &Watch| match watch.sole {
        Some((method, target)) => Assumption::Sole { class: context, method: method.get(), target: target.get() },
        None => Assumption::Leaf(context),
    };
    let broken = own.filter(move |watch| !assumption(watch).holds()).flat_map(|watch| watch.entries.get());
    broken.map(|&index| code_at(entries()[index as usize].start as usize)).filter(|code| !code.is_invalid())
}

pub(super) fn all() -> impl Iterator<Item = Arc<Code>> {
    entries().iter().map(|entry| code_at(entry.start as usize))
}

pub(super) fn was_compiled(body: &Body) -> bool {
    static BODIES: OnceLock<HashSet<u32>> = OnceLock::new();
    BODIES.get_or_init(|| entries().iter().map(|entry| entry.body.id()).collect()).contains(&body.id())
}

/// Starts the thread that finds the hot code of the image. The JIT can do better, as it knows the static fields.
pub(crate) fn start_promoting() {
    if !entries().is_empty() {
        // Without the thread, the program only runs a little slower.
        let _ = std::thread::Builder::new().name("Promoter".into()).spawn(promote);
    }
}

fn promote() {
    std::thread::sleep(FIRST_SAMPLE);
    let Ok(thread) = Thread::reserve() else { return };
    thread.attach();
    let (mut samples, mut interval) = (HashMap::<usize, AtomicU32>::new(), SHORTEST_INTERVAL);
    loop {
        thread.blocking(|| std::thread::sleep(interval));
        let seen = running_code(thread);
        interval = if seen.is_empty() { (interval + interval / 8).min(LONGEST_INTERVAL) } else { SHORTEST_INTERVAL };
        for code in seen {
            match samples.entry(code.addresses.start).or_default().fetch_add(1, Relaxed) + 1 {
                SAMPLES_TO_PROMOTE => queue::request(thread, code.body, None),
                SAMPLES_TO_EVICT.. if code.body.jit.optimized_size.load(Relaxed) != 0 && !code.is_invalid() => {
                    registry::invalidate_one(code, "it has been replaced");
                }
                _ => {}
            }
        }
    }
}

/// The image code that running threads are in.
fn running_code(sampler: &Thread) -> Vec<Arc<Code>> {
    let mut running = all_threads();
    running.retain(|thread| thread.is_running() && !std::ptr::eq(*thread, sampler));
    if running.is_empty() {
        return Vec::new();
    }
    stop_the_world(|| {
        let innermost = |thread: &&Thread| {
            let frame =
                thread.frames().find(|frame| matches!(frame.kind(), FrameKind::Optimized | FrameKind::Template(_)))?;
            Some(frames::real_pc(frame)).filter(|&pc| holds(pc))
        };
        running.iter().filter_map(innermost).map(code_at).collect()
    })
}
