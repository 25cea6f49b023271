//! Soft, weak, final and phantom references.

use dexel_abi::Ref;
use dexel_abi::object::ShapeKind;

use super::crew::Crew;
use super::trace::{self, Tracer};
use crate::Runtime;
use crate::object::{Object, Slot};

/// Which referents a trace leaves to be decided afterwards.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Discovery {
    None,
    KeepSoft,
    All,
}

impl Discovery {
    #[inline]
    pub fn defers(self, kind: ShapeKind) -> bool {
        match self {
            Discovery::None => false,
            Discovery::KeepSoft => kind != ShapeKind::SoftReference,
            Discovery::All => true,
        }
    }
}

/// Decides the discovered references once the strong trace is over, and gives those that the runtime must enqueue.
pub fn process(tracer: &mut impl Tracer, crew: &mut Crew, runtime: &dyn Runtime) -> Vec<Ref> {
    let mut references = References::default();
    references.sort_discovered(tracer, crew, runtime);
    while !(references.weak.is_empty() && references.finals.is_empty()) {
        clear_dead(tracer, &mut references.weak, &mut references.pending);
        // All are judged before any is revived, so that objects which die together are finalized together.
        let finals = std::mem::take(&mut references.finals);
        let dead = finals.iter().filter(|reference| tracer.survivor(reference.referent().load()).is_none());
        references.pending.extend(dead.map(|reference| reference.reference()));
        finals.iter().for_each(|reference| tracer.retain(reference.referent()));
        references.sort_discovered(tracer, crew, runtime);
    }
    clear_dead(tracer, &mut references.phantoms, &mut references.pending);
    references.pending
}

#[derive(Default)]
struct References {
    /// Soft ones too.
    weak: Vec<Object>,
    finals: Vec<Object>,
    phantoms: Vec<Object>,
    pending: Vec<Ref>,
}

impl References {
    /// Finishes the trace. An inactive final reference is strong, and may lead to further discoveries.
    fn sort_discovered(&mut self, tracer: &mut impl Tracer, crew: &mut Crew, runtime: &dyn Runtime) {
        loop {
            trace::drain(tracer, crew, false);
            let discovered = tracer.take_discovered();
            if discovered.is_empty() {
                return;
            }
            let next_offset = runtime.reference_layout().next_offset as usize;
            for reference in discovered.into_iter().map(Object::of) {
                match reference.shape.kind {
                    ShapeKind::PhantomReference => self.phantoms.push(reference),
                    ShapeKind::FinalReference if Slot(reference.address + next_offset).load().is_null() => {
                        self.finals.push(reference)
                    }
                    ShapeKind::FinalReference => tracer.retain(reference.referent()),
                    _ => self.weak.push(reference),
                }
            }
        }
    }
}

fn clear_dead(tracer: &mut impl Tracer, references: &mut Vec<Object>, pending: &mut Vec<Ref>) {
    for reference in references.drain(..) {
        let slot = reference.referent();
        if tracer.survivor(slot.load()).is_some() {
            tracer.retain(slot);
        } else {
            slot.store(Ref::NULL);
            pending.push(reference.reference());
        }
    }
}
