//! What the compilers keep with each body.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};

use parking_lot::Mutex;

use super::code::Code;
use super::environment::Failures;

/// After this many recompilations, a method is compiled without guessing from its profile.
const TRUSTED_RECOMPILATIONS: u8 = 10;

#[derive(Default)]
pub struct BodyState {
    pub failures: Failures,
    /// The length of its optimized code, or zero if it has none.
    pub optimized_size: AtomicU32,
    /// Calls and back edges since it last changed level, up to when its budgets were last granted.
    pub(super) calls: AtomicU32,
    pub(super) back_edges: AtomicU32,
    pub(super) granted_calls: AtomicU32,
    pub(super) granted_back_edges: AtomicU32,
    /// How often its optimized code has been thrown away because a guess was wrong.
    pub(super) recompilations: AtomicU8,
    /// The optimizer will not take it.
    pub(super) is_refused: AtomicBool,
    pub(super) versions: Mutex<Versions>,
}

/// The code that new calls and running loops may enter.
#[derive(Default)]
pub(super) struct Versions {
    pub baseline: Option<Arc<Code>>,
    /// At most one for calls, and one for each loop.
    pub optimized: Vec<Arc<Code>>,
    /// The entries, as in [`Code::osr`], that are being compiled.
    pub pending: Vec<Option<u32>>,
}

impl Versions {
    pub fn optimized(&self, osr: Option<u32>) -> Option<&Arc<Code>> {
        self.optimized.iter().find(|code| code.osr == osr)
    }

    /// The level of its baseline code, or zero.
    pub fn template_level(&self) -> u8 {
        self.baseline.as_ref().map_or(0, |code| code.level)
    }
}

impl BodyState {
    pub fn distrusts_profile(&self) -> bool {
        self.recompilations.load(Relaxed) >= TRUSTED_RECOMPILATIONS
    }

    pub(super) fn restart_counts(&self) {
        self.calls.store(0, Relaxed);
        self.back_edges.store(0, Relaxed);
    }
}
