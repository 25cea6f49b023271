//! Publishing code, withdrawing it, and reclaiming its memory.
//!
//! Withdrawn code takes no new calls, but its frames go on, so its assumptions are watched until it is reclaimed.
//! Invalid code is withdrawn too, and each of its frames is deoptimized when its callee returns.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use hashbrown::HashMap;
use parking_lot::Mutex;

use super::code::{Code, OPTIMIZED};
use super::environment::Assumption;
use super::state::Versions;
use super::{cache, frames, policy, precompiled, report};
use crate::linking::define::HIERARCHY;
use crate::linking::unload::Doomed;
use crate::threads::safepoint::stop_the_world;
use crate::threads::thread::all_threads;
use crate::{Body, Class, Handle, Thread, vm};

/// This much withdrawn code is worth a pause to reclaim.
const WORTH_RECLAIMING: usize = 8 << 20;
/// A cache that is full of live code is thinned out at most this often.
const EVICTION_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Default)]
struct Registry {
    /// Oldest first.
    all: Vec<Arc<Code>>,
    /// For a class, the code that a new subtype may invalidate, with the index of the assumption.
    dependents: HashMap<u32, Vec<(Arc<Code>, usize)>>,
    withdrawn_bytes: usize,
    last_eviction: Option<Instant>,
}

/// Taken after `HIERARCHY` and before any body's versions.
static REGISTRY: LazyLock<Mutex<Registry>> = LazyLock::new(Mutex::default);

pub(super) static UNLOADINGS: AtomicU32 = AtomicU32::new(0);
static GENERATION: AtomicU32 = AtomicU32::new(0);
/// Pauses do not stop the optimizer, so it holds this while it reads constant pools that an agent could replace.
pub(super) static CLASS_FILES: parking_lot::RwLock<()> = parking_lot::RwLock::new(());

impl Versions {
    fn holds(&self, code: &Code) -> bool {
        self.baseline.iter().chain(&self.optimized).any(|held| std::ptr::eq(&**held, code))
    }

    fn publish(&self, body: &Body) {
        let optimized = self.optimized(None);
        body.jit.optimized_size.store(optimized.map_or(0, |code| code.addresses.len() as u32), Relaxed);
        let best = optimized.or(self.baseline.as_ref());
        if body.method().body().is_some_and(|current| std::ptr::eq(current, body)) {
            body.method().set_entry(best.map_or(vm().stubs.interpreter_entry, |code| code.addresses.start));
        }
    }
}

/// How often classes have been redefined.
pub(super) fn generation() -> u32 {
    GENERATION.load(Relaxed)
}

/// Makes the code its body's, unless one of its assumptions has already failed, or the `generation` in which its
/// compilation began is over. The caller must be running.
pub(super) fn install(code: Code, generation: u32) {
    let code = Arc::new(code);
    let _hierarchy = (!code.assumptions().is_empty()).then(|| HIERARCHY.lock());
    let mut registry = REGISTRY.lock();
    if generation != self::generation() || !code.assumptions().iter().all(Assumption::holds) {
        return cache::release(&code.addresses);
    }
    for (index, assumption) in code.assumptions().iter().enumerate() {
        registry.dependents.entry(assumption.context().id()).or_default().push((code.clone(), index));
    }
    registry.all.push(code.clone());
    let mut versions = code.body.jit.versions.lock();
    if code.level == OPTIMIZED {
        cache::register(&code);
        versions.optimized.push(code.clone());
    } else if let Some(replaced) = versions.baseline.replace(code.clone()) {
        registry.withdrawn_bytes += replaced.addresses.len();
    }
    versions.publish(code.body);
    drop((versions, registry));
    report::installed(&code);
}

impl Registry {
    fn withdraw(&mut self, code: &Code, why: &str) -> bool {
        let mut versions = code.body.jit.versions.lock();
        if precompiled::holds(code.addresses.start) {
            return precompiled::withdraw(code.body, code.addresses.start)
                .then(|| report::withdrawn(code, why))
                .is_some();
        }
        if !versions.holds(code) {
            return false;
        }
        versions.baseline.take_if(|held| std::ptr::eq(&**held, code));
        versions.optimized.retain(|held| !std::ptr::eq(&**held, code));
        versions.publish(code.body);
        self.withdrawn_bytes += code.addresses.len();
        policy::start_over(code.body);
        report::withdrawn(code, why);
        true
    }

    /// Frees the withdrawn code that no frame runs. The world is stopped.
    fn reclaim(&mut self) {
        let mut pcs: Vec<usize> =
            all_threads().iter().flat_map(|thread| thread.frames()).map(frames::real_pc).collect();
        pcs.sort_unstable();
        let is_needed = |code: &Code| {
            let next = pcs.get(pcs.partition_point(|&pc| pc < code.addresses.start));
            next.is_some_and(|pc| code.addresses.contains(pc))
                || code.frozen_frames.load(Relaxed) != 0
                || code.body.jit.versions.lock().holds(code)
        };
        self.dependents.retain(|_, dependents| {
            dependents.retain(|(code, _)| is_needed(code));
            !dependents.is_empty()
        });
        self.all.extract_if(.., |code| !is_needed(code)).for_each(|code| cache::release(&code.addresses));
        self.withdrawn_bytes = 0;
    }

    /// Withdraws the older half of the code. What is still hot is compiled again.
    fn evict(&mut self) {
        let (mut wanted, all) = (cache::usage().0 / 2, self.all.clone());
        for code in all {
            if wanted == 0 {
                break;
            }
            self.withdraw(&code, "the code cache is full");
            wanted = wanted.saturating_sub(code.addresses.len());
        }
    }
}

/// Gives whether the code was still in use.
pub(super) fn withdraw(code: &Code, why: &str) -> bool {
    REGISTRY.lock().withdraw(code, why)
}

/// Reclaims withdrawn code if there is much. May be a safepoint.
pub(super) fn tidy() {
    if REGISTRY.lock().withdrawn_bytes >= WORTH_RECLAIMING {
        stop_the_world(|| REGISTRY.lock().reclaim());
    }
}

/// Called when the cache has refused some code. May be a safepoint.
pub(super) fn make_room() {
    let mut registry = REGISTRY.lock();
    report::CACHE_WAS_FULL.add(1);
    if registry.withdrawn_bytes < cache::capacity() / 8 {
        if registry.last_eviction.is_some_and(|last| last.elapsed() < EVICTION_INTERVAL) {
            return;
        }
        registry.last_eviction = Some(Instant::now());
        registry.evict();
    }
    drop(registry);
    stop_the_world(|| REGISTRY.lock().reclaim());
}

/// May be a safepoint.
fn invalidate(why: &str, choose: impl FnOnce(&Registry) -> Vec<Arc<Code>>) {
    let mut registry = REGISTRY.lock();
    let doomed = choose(&registry);
    for code in &doomed {
        code.mark_invalid();
        registry.withdraw(code, why);
    }
    drop(registry);
    if !doomed.is_empty() {
        stop_the_world(divert_frames);
    }
}

/// May be a safepoint.
pub(super) fn invalidate_one(code: Arc<Code>, why: &str) {
    invalidate(why, |_| vec![code]);
}

fn divert_frames() {
    all_threads().iter().flat_map(|thread| thread.frames()).for_each(frames::divert_if_invalid);
}

/// Runs `swap`, which takes the bodies from the methods of `classes`, while every thread is stopped. No code that
/// was compiled from those bodies, or that may have inlined them, is entered or returned to afterwards.
pub(crate) fn replace_bodies(thread: &Thread, classes: &[&'static Class], swap: impl FnOnce()) {
    let _unread = thread.blocking(|| CLASS_FILES.write());
    stop_the_world(|| {
        GENERATION.fetch_add(1, Relaxed);
        let mut registry = REGISTRY.lock();
        for code in registry.all.clone().into_iter().chain(precompiled::all()) {
            if code.level == OPTIMIZED || classes.contains(&code.body.method().class()) {
                code.mark_invalid();
                registry.withdraw(&code, "a class was redefined");
            }
        }
        drop(registry);
        divert_frames();
        swap();
    });
}

/// Switches off the code that names a class of a loader that has just died. Only during a pause.
pub(crate) fn loaders_died() {
    let mut registry = REGISTRY.lock();
    for code in registry.all.iter().filter(|code| code.forget_dead_classes()).cloned().collect::<Vec<_>>() {
        code.mark_invalid();
        registry.withdraw(&code, "a class was unloaded");
    }
    drop(registry);
    divert_frames();
}

/// Returns once no compilation that began earlier is still reading profiles.
pub(crate) fn await_compilations(thread: &Thread) {
    UNLOADINGS.fetch_add(1, std::sync::atomic::Ordering::SeqCst);
    thread.blocking(|| drop(CLASS_FILES.write()));
}

/// Frees the code of unloaded methods, and all other code that no frame needs. Only during a pause.
pub(crate) fn forget(doomed: &Doomed) {
    let mut registry = REGISTRY.lock();
    let is_doomed = |code: &&Arc<Code>| doomed.contains(code.body.id());
    for code in registry.all.iter().filter(is_doomed).cloned().collect::<Vec<_>>() {
        // Only a continuation that died with the loader can still have a frame of it.
        code.frozen_frames.store(0, Relaxed);
        registry.withdraw(&code, "its class was unloaded");
    }
    registry.reclaim();
}

/// Invalidates the code that depends on this class or a supertype, and whose assumption has failed.
fn recheck(class: &'static Class, why: &str) {
    let hierarchy = HIERARCHY.lock();
    invalidate(why, |registry| {
        let contexts = || class.ancestry().chain(class.all_interfaces());
        let dependents = contexts().filter_map(|context| registry.dependents.get(&context.id())).flatten();
        let broken = dependents.filter(|(code, index)| !code.is_invalid() && !code.assumptions()[*index].holds());
        let doomed = broken.map(|(code, _)| code.clone()).chain(contexts().flat_map(precompiled::broken_by)).collect();
        drop(hierarchy);
        doomed
    });
}

/// A class has joined the hierarchy, and has no instance yet. May be a safepoint.
pub(crate) fn class_added(_thread: &Thread, class: &'static Class) {
    recheck(class, "a class was loaded");
}

/// A call site's target has just been changed. May be a safepoint.
pub fn call_site_changed(_thread: &Thread, site: Handle) {
    recheck(site.class(), "a call site changed");
}

/// Invalidates the optimized code that `thread` is running, for no reason but to test that. May be a safepoint.
pub(super) fn invalidate_stack(thread: &Thread) {
    let pcs: Vec<usize> = thread.frames().map(frames::real_pc).collect();
    invalidate("stress", |registry| {
        let is_running =
            |code: &&Arc<Code>| code.level == OPTIMIZED && pcs.iter().any(|pc| code.addresses.contains(pc));
        registry.all.iter().filter(is_running).cloned().collect()
    });
}
