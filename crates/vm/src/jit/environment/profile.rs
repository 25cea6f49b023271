//! What has been seen of a body: the counts in its sites, and where its compiled code has given up.

use std::mem::offset_of;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, Ordering};

use dexel_abi::metadata::{LinkSite, TypeSite};
use dexel_bytecode::Op;
use dexel_ir::{Reason, Site, TypeProfile};
use parking_lot::Mutex;

use crate::Body;

const MOST_FORGIVEN: u8 = 2;

/// The speculations that have failed in one body, by instruction.
#[derive(Default)]
pub struct Failures {
    has_any: AtomicBool,
    /// Sorted.
    list: Mutex<Vec<(u32, u8)>>,
    /// How many failures in front of loops have not been held against them.
    forgiven: AtomicU8,
}

impl Failures {
    /// A check in front of a loop mostly fails because it would have failed inside too, as when a new class turns up.
    /// The profile learns of that, so the first few such failures do not stop checks from being moved.
    pub fn forgive(&self, reason: Reason) -> bool {
        let count = |count| (count < MOST_FORGIVEN).then_some(count + 1);
        matches!(reason, Reason::LoopCheck | Reason::LoopGuess)
            && self.forgiven.fetch_update(Ordering::Relaxed, Ordering::Relaxed, count).is_ok()
    }

    /// Answers whether this is the first such failure.
    pub fn record(&self, insn: u32, reason: Reason) -> bool {
        let mut list = self.list.lock();
        self.has_any.store(true, Ordering::Relaxed);
        list.binary_search(&(insn, reason as u8))
            .inspect_err(|&place| list.insert(place, (insn, reason as u8)))
            .is_err()
    }

    pub fn all(&self) -> Vec<(u32, Reason)> {
        self.list.lock().iter().map(|&(insn, reason)| (insn, Reason::ALL[usize::from(reason)])).collect()
    }

    pub fn contains(&self, insn: u32, reason: Reason) -> bool {
        self.has_any.load(Ordering::Relaxed) && self.list.lock().binary_search(&(insn, reason as u8)).is_ok()
    }
}

/// A word of an instruction's site.
pub(super) fn word(site: Site, index: u32) -> u32 {
    let body = Body::from_id(site.body);
    let address = body.site_address(&body.code().insns[site.insn as usize]) + 4 * index as usize;
    // SAFETY: the optimizer asks only for the words that each kind of instruction has.
    unsafe { AtomicU32::from_ptr(address as *mut u32) }.load(Ordering::Relaxed)
}

pub(super) fn types(site: Site) -> Option<TypeProfile> {
    let at = |offset: usize| word(site, offset as u32 / 4);
    let rows = match Body::from_id(site.body).code().insns[site.insn as usize].op {
        Op::InvokeDynamic | Op::InvokePolymorphic => return None,
        Op::InvokeStatic | Op::InvokeDirect | Op::InvokeSuper => Default::default(),
        _ => [0, 8].map(|row| {
            let (class, count) = (at(offset_of!(TypeSite, rows) + row), at(offset_of!(TypeSite, rows) + row + 4));
            (class, if class == 0 { 0 } else { count })
        }),
    };
    Some(TypeProfile { count: at(offset_of!(LinkSite, detail)), rows }).filter(|profile| profile.count != 0)
}
