//! An independent walk of everything reachable, which stops the process at the first broken invariant.

use std::fmt::Debug;
use std::ops::Range;

use dexel_abi::Ref;
use dexel_abi::memory::card;

use crate::memory::{self, BLOCK, GRANULE};
use crate::object::{Header, Object, Slot};
use crate::tables::bitmap::{MARKS, STARTS, VERIFIED};
use crate::tables::blocks::{Block, State};
use crate::tables::{cards, is_old, is_young};

/// Makes stale references into freed memory fail loudly. No class word looks like this.
pub fn poison(range: Range<usize>) {
    memory::fill(range, 0xde);
}

pub struct Verifier {
    when: &'static str,
    /// Whether marking has just ended, so that all that is reachable must be marked.
    marked: bool,
    unscanned: Vec<Ref>,
    /// An address in each word of `VERIFIED` that is to be cleared at the end.
    touched: Vec<usize>,
}

impl Verifier {
    pub fn new(when: &'static str, marked: bool) -> Verifier {
        Verifier { when, marked, unscanned: Vec::new(), touched: Vec::new() }
    }

    pub fn root(&mut self, object: Ref) {
        self.reach(object, &"a root");
    }

    pub fn finish(mut self) {
        while let Some(reference) = self.unscanned.pop() {
            let object = Object::of(reference);
            self.reach(object.shape.keeps_alive, &"the class of an object");
            object.for_each_slot(Ref::NULL, |slot| self.check_slot(reference, slot));
        }
        self.touched.iter().for_each(|&address| VERIFIED.set_word(address, 0));
    }

    fn check_slot(&mut self, holder: Ref, slot: Slot) {
        let (class, offset, state) = (Header::of(holder).class(), slot.0 - holder.address(), State::of(holder));
        let source = format_args!("offset {offset} of {state:?} object {:#x} of class {class:#x}", holder.address());
        let target = slot.load();
        self.reach(target, &source);
        if is_young(holder) {
            return;
        }
        let card = cards::value(slot.0);
        if card != card::CLEAN && !cards::is_summarized(Block::containing(slot.0)) {
            self.fail(target, &source, "its dirty card is not in the summary");
        }
        if card == card::CLEAN && is_young(target) {
            self.fail(target, &source, "it is young, but the card is clean (a store without its barrier?)");
        }
        if card == card::QUIET && cards::is_marking() {
            self.fail(target, &source, "the card would hide stores from marking");
        }
    }

    fn reach(&mut self, object: Ref, source: &dyn Debug) {
        if object.is_null() || VERIFIED.get(object.address()) {
            return;
        }
        if let Some(problem) = self.problem_with(object) {
            self.fail(object, source, problem);
        }
        if VERIFIED.word(object.address()) == 0 {
            self.touched.push(object.address());
        }
        VERIFIED.set(object.address(), false);
        self.unscanned.push(object);
    }

    fn problem_with(&self, object: Ref) -> Option<&'static str> {
        let (address, state) = (object.address(), State::of(object));
        if state == State::Free || state.is_condemned() {
            return Some("it lies in freed memory (a reference kept across a safepoint?)");
        }
        if !is_young(object) && !STARTS.get(address) {
            return Some("no object starts there");
        }
        if (self.marked && is_old(object) || Block::containing(address).is_unswept()) && !MARKS.get(address) {
            return Some("it is reachable but unmarked");
        }
        let class = Header::of(object).class();
        if class == 0 || class >= 1 << 31 || !class.is_multiple_of(GRANULE as u32) {
            return Some("its class word is damaged");
        }
        let size = Object::of(object).size();
        let in_one_block = matches!(state, State::Large | State::Immune) || address % BLOCK + size <= BLOCK;
        (size == 0 || !size.is_multiple_of(GRANULE) || !in_one_block).then_some("its size is impossible")
    }

    fn fail(&self, object: Ref, source: &dyn Debug, problem: &str) -> ! {
        let (when, state, address) = (self.when, State::of(object), object.address());
        panic!("heap verification failed {when}: {state:?} object {address:#x}, reached from {source:?}: {problem}");
    }
}
