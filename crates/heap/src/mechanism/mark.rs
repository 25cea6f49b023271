//! Marking the old space, in a pause or beside the mutators.
//!
//! Young objects are ignored: marking starts with an empty young space, and whatever is allocated later counts as live.

use dexel_abi::Ref;

use super::references::Discovery;
use super::trace::{PIECE, Task, Tracer};
use crate::memory::{MOVABLE_AREA, prefetch};
use crate::object::{NOT_NULL, Object, Slot, Slots, Tail};
use crate::tables::bitmap::{MARKS, marked_extent};
use crate::tables::is_old;

/// How many objects are on their way into the cache before the first of them is scanned.
const LOOKAHEAD: usize = 16;

pub struct Marker {
    /// Objects that were unmarked when seen, and pieces of arrays.
    tasks: Vec<Task>,
    discovered: Vec<Ref>,
    discovery: Discovery,
    /// Whether another thread may be writing the marks of movable objects. Mutators may always mark new fixed ones.
    shared: bool,
}

/// Whether the object is one that marking has yet to find.
#[inline(always)]
pub fn is_white(object: Ref) -> bool {
    is_old(object) && !MARKS.get(object.address())
}

impl Marker {
    pub fn new(discovery: Discovery, shared: bool) -> Marker {
        Marker { tasks: Vec::new(), discovered: Vec::new(), discovery, shared }
    }

    #[inline(always)]
    pub fn shade(&mut self, object: Ref) {
        if is_white(object) {
            self.tasks.push(Task::single(object.address(), false));
        }
    }

    /// Forgets the discovered references whose referents have been marked since, to shorten the final pause.
    pub fn preclean_references(&mut self) {
        self.discovered.retain(|&reference| is_white(Object::of(reference).referent().load()));
    }

    #[inline(always)]
    fn shade_all(&mut self, slots: Slots) {
        slots.for_each_from(
            NOT_NULL,
            #[inline(always)]
            |slot| self.shade(slot.load()),
        );
    }

    #[inline(always)]
    fn scan(&mut self, address: usize) {
        let object = Object::at(address);
        if !MARKS.claim(marked_extent(address, object.size()), self.shared || address < MOVABLE_AREA.start) {
            return;
        }
        if !object.shape.keeps_alive.is_null() {
            self.shade(object.shape.keeps_alive);
        }
        object.for_each_field(
            #[inline(always)]
            |slot| self.shade(slot.load()),
        );
        match object.tail() {
            Tail::None => {}
            Tail::Slots(slots) if slots.count > PIECE => self.tasks.extend(Task::pieces(slots, false)),
            Tail::Slots(slots) => self.shade_all(slots),
            Tail::Referent(slot) if self.discovery.defers(object.shape.kind) => {
                if is_white(slot.load()) {
                    self.discovered.push(object.reference());
                }
            }
            Tail::Referent(slot) => self.shade(slot.load()),
        }
    }
}

impl Tracer for Marker {
    fn work(&mut self, mut budget: usize) -> bool {
        let mut queue = [0; LOOKAHEAD];
        let (mut head, mut tail) = (0, 0);
        while budget > 0 {
            if tail - head < LOOKAHEAD
                && let Some(task) = self.tasks.pop()
            {
                if let Some(slots) = task.piece() {
                    self.shade_all(slots);
                    budget = budget.saturating_sub(PIECE / 8);
                } else {
                    prefetch(task.address());
                    prefetch(task.address() + 24);
                    queue[tail % LOOKAHEAD] = task.address();
                    tail += 1;
                }
            } else if head < tail {
                self.scan(queue[head % LOOKAHEAD]);
                head += 1;
                budget -= 1;
            } else {
                return false;
            }
        }
        self.tasks.extend((head..tail).map(|index| Task::single(queue[index % LOOKAHEAD], false)));
        true
    }

    fn tasks(&mut self) -> &mut Vec<Task> {
        &mut self.tasks
    }

    fn share(&mut self) -> impl Fn() -> Marker + Sync + use<> {
        self.shared = true;
        let discovery = self.discovery;
        move || Marker::new(discovery, true)
    }

    fn absorb(&mut self, mut helper: Marker) {
        self.discovered.append(&mut helper.discovered);
    }

    fn take_discovered(&mut self) -> Vec<Ref> {
        std::mem::take(&mut self.discovered)
    }

    fn survivor(&self, object: Ref) -> Option<Ref> {
        (!is_white(object)).then_some(object)
    }

    fn retain(&mut self, slot: Slot) {
        self.shade(slot.load());
    }
}
