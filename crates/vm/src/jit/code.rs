//! One piece of compiled code.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use dexel_codegen::optimizing::info::CodeInfo;

use super::cells::Cells;
use super::environment::Assumption;
use crate::metadata::arena::Link;
use crate::{Body, Class};

pub(super) const OPTIMIZED: u8 = 4;

pub(super) struct Code {
    /// Counts compilations from one.
    pub id: u32,
    pub body: &'static Body,
    pub level: u8,
    /// The `LoopHeader` at which it is entered, if not by a call.
    pub osr: Option<u32>,
    /// Its entry is the first byte.
    pub addresses: Range<usize>,
    pub details: Details,
    /// Something that it assumes is no longer true, so its frames must not go on.
    is_invalid: AtomicBool,
    /// Its frames that suspended continuations hold.
    pub frozen_frames: AtomicU32,
}

pub(super) enum Details {
    /// For each loop header and handler, its instruction and its offset in the code, in rising order.
    Baseline { entries: Box<[(u32, u32)]> },
    Optimized {
        info: Box<[u8]>,
        assumptions: Box<[Assumption]>,
        /// A class of each loader that it names and that can die.
        mortal: Box<[Link<Class>]>,
        /// Whether it has inlined an access to memory that another thread may close.
        checks_scopes: bool,
        _cells: Cells,
    },
}

pub(super) fn next_id() -> u32 {
    static LAST: AtomicU32 = AtomicU32::new(0);
    LAST.fetch_add(1, Ordering::Relaxed) + 1
}

impl Code {
    pub fn new(body: &'static Body, level: u8, osr: Option<u32>, addresses: Range<usize>, details: Details) -> Code {
        Code {
            id: next_id(),
            body,
            level,
            osr,
            addresses,
            details,
            is_invalid: AtomicBool::new(false),
            frozen_frames: AtomicU32::new(0),
        }
    }

    pub fn info(&self) -> CodeInfo<'_> {
        let Details::Optimized { info, .. } = &self.details else { unreachable!("baseline code has no maps") };
        CodeInfo::new(info)
    }

    pub fn assumptions(&self) -> &[Assumption] {
        if let Details::Optimized { assumptions, .. } = &self.details { assumptions } else { &[] }
    }

    pub fn checks_scopes(&self) -> bool {
        matches!(self.details, Details::Optimized { checks_scopes: true, .. })
    }

    fn mortal(&self) -> &[Link<Class>] {
        if let Details::Optimized { mortal, .. } = &self.details { mortal } else { &[] }
    }

    /// Those whose loaders were alive after the last pause.
    pub fn mortal_classes(&self) -> impl Iterator<Item = &'static Class> {
        self.mortal().iter().filter_map(Link::get)
    }

    /// Gives whether it named a class of a dead loader.
    pub fn forget_dead_classes(&self) -> bool {
        let dead = self.mortal().iter().filter(|link| link.get().is_some_and(|class| class.home().is_dead()));
        dead.map(|link| link.set(None)).count() != 0
    }

    /// Where baseline code takes over a frame that is at a loop header or a handler.
    pub fn address_of(&self, insn: u32) -> Option<usize> {
        let Details::Baseline { entries } = &self.details else { return None };
        let found = entries.binary_search_by_key(&insn, |entry| entry.0).ok()?;
        Some(self.addresses.start + entries[found].1 as usize)
    }

    pub fn is_invalid(&self) -> bool {
        self.is_invalid.load(Ordering::Acquire)
    }

    pub fn mark_invalid(&self) {
        self.is_invalid.store(true, Ordering::Release);
    }
}
