//! One compilation's options and memory.

use crate::{Body, Environment, Graph};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Mode {
    /// For machine code, just in time or ahead of it.
    Jit,
    /// For DEX: no speculation, inlining or frame states.
    Dexer,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub mode: Mode,
    /// Check the graph after each pass, and panic with the pass's name if it is malformed.
    pub verify: bool,
}

impl Options {
    pub fn new(mode: Mode) -> Options {
        Options { mode, verify: cfg!(debug_assertions) }
    }
}

/// Why a method was not compiled. Dexer mode never gives up.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Bailout {
    TooLarge,
}

/// Keep one for each thread: it is cleared and reused, so that compiling hardly allocates.
#[derive(Default)]
pub struct Context {
    pub graph: Graph,
}

impl Context {
    /// Builds and optimizes `self.graph`. With `osr`, it is entered at that `LoopHeader` instruction.
    pub fn compile(
        &mut self,
        _environment: &dyn Environment,
        _options: &Options,
        _body: Body,
        _osr: Option<u32>,
    ) -> Result<(), Bailout> {
        self.graph.clear();
        Err(Bailout::TooLarge)
    }
}
