//! Objects with pages of their own. They never move, and are born young under the generational plan, so that a
//! short-lived buffer is freed by the next young pause.

use std::ops::Range;

use dexel_abi::Ref;
use dexel_abi::memory::card;

use super::pool::Pool;
use crate::object::Census;
use crate::tables::bitmap::{MARKS, STARTS, WORD_SPAN, marked_extent};
use crate::tables::cards;

/// The newest arrays without references stay young for many pauses. That costs only the cards that point at them.
const MOST_KEPT_YOUNG: usize = 64;
const PRIMITIVE_TENURE: u32 = 200;

pub struct LargeObject {
    pub pages: Range<usize>,
    pub has_references: bool,
    age: u32,
}

impl LargeObject {
    pub fn reference(&self) -> Ref {
        Ref::from_address(self.pages.start)
    }

    fn mark(&self) {
        MARKS.set(self.pages.start, true);
    }

    /// Clears the object's marks and tells whether it had any.
    pub fn unmark(&self) -> bool {
        let marked = MARKS.get(self.pages.start);
        if marked {
            MARKS.clear(marked_extent(self.pages.start, self.pages.len()));
        }
        marked
    }
}

#[derive(Default)]
pub struct LargeSpace {
    pub young: Vec<LargeObject>,
    pub old: Vec<LargeObject>,
    /// Marked for ever.
    pub immune: Vec<LargeObject>,
    young_bytes: usize,
    /// Of the young objects that have survived a pause.
    aged_bytes: usize,
    /// Of old and immune objects.
    pub old_bytes: usize,
}

impl LargeSpace {
    pub fn bytes(&self) -> usize {
        self.young_bytes + self.old_bytes
    }

    /// Of the objects allocated since the last young pause.
    pub fn new_bytes(&self) -> usize {
        self.young_bytes - self.aged_bytes
    }

    pub fn add(&mut self, pages: Range<usize>, has_references: bool, young: bool) {
        let object = LargeObject { pages: pages.clone(), has_references, age: 0 };
        if young {
            if has_references {
                cards::fill(pages.clone(), card::QUIET);
            }
            self.young_bytes += pages.len();
            self.young.push(object);
        } else {
            if has_references {
                cards::covering(pages).for_each(cards::dirty);
            }
            self.add_old(object, cards::is_marking());
        }
    }

    fn add_old(&mut self, object: LargeObject, marked: bool) {
        if marked {
            object.mark();
        }
        STARTS.set(object.pages.start, true);
        self.old_bytes += object.pages.len();
        self.old.push(object);
    }

    /// Readies the cards of the young objects that will be promoted if they are reached.
    pub fn begin_evacuation(&self) {
        for object in self.young.iter().filter(|object| object.has_references) {
            cards::fill(object.pages.clone(), card::CLEAN);
        }
    }

    /// Frees the young objects that an evacuation did not mark, and ages or promotes the others.
    pub fn sweep_young(&mut self, pool: &mut Pool, promote_all: bool, mark_promoted: bool) -> Census {
        let mut freed = Census::default();
        self.young_bytes = 0;
        for mut object in std::mem::take(&mut self.young).into_iter().rev() {
            object.age += 1;
            if !object.unmark() {
                freed += Census::one(object.pages.len());
                pool.put_pages(object.pages);
            } else if promote_all
                || object.has_references
                || object.age > PRIMITIVE_TENURE
                || self.young.len() == MOST_KEPT_YOUNG
            {
                self.add_old(object, mark_promoted);
            } else {
                self.young_bytes += object.pages.len();
                self.young.push(object);
            }
        }
        self.young.reverse();
        self.aged_bytes = self.young_bytes;
        freed
    }

    /// Frees the unmarked old objects.
    pub fn sweep_old(&mut self, pool: &mut Pool) -> Census {
        let mut freed = Census::default();
        for object in self.old.extract_if(.., |object| !object.unmark()) {
            freed += Census::one(object.pages.len());
            STARTS.clear(object.pages.start..object.pages.start + WORD_SPAN);
            pool.put_pages(object.pages);
        }
        self.old_bytes -= freed.bytes;
        freed
    }

    pub fn make_immune(&mut self) {
        self.old.iter().for_each(LargeObject::mark);
        self.immune.append(&mut self.old);
    }
}
