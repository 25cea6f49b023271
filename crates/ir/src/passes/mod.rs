//! The pipeline after the builder. Every pass gets the same timing, dump, verification and off switch.

mod boxes;
mod clean;
mod confined;
mod escape;
mod frequency;
mod fresh;
mod locks;
mod loops;
mod order;
mod resimplify;
mod selects;

use crate::simplify::{Effects, Knowledge};
use crate::{Environment, Graph, Mode, NodeId, Options};

/// The passes' tables.
#[derive(Default)]
pub(crate) struct Room {
    order: order::Room,
    clean: clean::Room,
    /// Empty between passes.
    nodes: Vec<NodeId>,
    /// By loop header, as is the next.
    effects: Vec<Effects>,
    iterations: Vec<f32>,
    /// By block.
    places: Vec<loops::hoist::Place>,
    escape: escape::Room,
}

pub(crate) struct Work<'a> {
    pub graph: &'a mut Graph,
    pub known: &'a mut Knowledge,
    pub room: &'a mut Room,
    pub environment: &'a dyn Environment,
    pub options: &'a Options,
    /// Something has been learned or changed that the simplifier has not seen.
    pub may_simplify: bool,
    pub has_dead_code: bool,
    pub has_frequencies: bool,
}

impl Work<'_> {
    fn is_jit(&self) -> bool {
        self.options.mode == Mode::Jit
    }
}

pub(crate) struct Pass {
    pub name: &'static str,
    pub run: fn(&mut Work),
    pub jit_only: bool,
    /// The graph is not finished without it, so it cannot be switched off.
    pub required: bool,
}

const fn required(name: &'static str, run: fn(&mut Work)) -> Pass {
    Pass { name, run, jit_only: false, required: true }
}

const fn optional(name: &'static str, run: fn(&mut Work)) -> Pass {
    Pass { name, run, jit_only: true, required: false }
}

fn shape(work: &mut Work) {
    clean::reshape(work);
    work.may_simplify = !work.graph.loops.is_empty();
    if work.graph.irreducible {
        work.graph.meter.count("cycle with two entries");
    }
}

pub(crate) const PASSES: &[Pass] = &[
    required("shape", shape),
    optional("escape", escape::run),
    optional("confined-locks", confined::run),
    optional("hoist", loops::hoist::run),
    optional("unswitch", loops::unswitch::run),
    optional("simplify", resimplify::run),
    required("dead-code", clean::remove_dead_code),
    optional("locks", locks::coarsen),
    Pass { jit_only: false, ..optional("selects", selects::run) },
    optional("polls", loops::polls::run),
    optional("empty-loops", loops::stride::skip_empty),
    optional("vectorize", loops::stride::vectorize),
    optional("unroll", loops::stride::unroll),
    required("more-dead-code", clean::remove_dead_code),
    Pass { jit_only: true, ..required("boxes", boxes::expand) },
    optional("fresh-stores", fresh::run),
    required("frequencies", frequency::estimate),
];
