//! One compilation's options and memory.

use std::fmt::Write;

use crate::passes::{self, PASSES, Work};
use crate::simplify::{Knowledge, Simplifier};
use crate::{Body, Environment, Graph, build};

/// Frame states and register allocation cost instructions times live registers. With more than a few registers, that
/// product is limited.
const FEW_REGISTERS: u32 = 128;
const LARGEST: u64 = 1_000_000;
const BUILD: &str = "build";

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
    pub inline: bool,
    pub escape_analysis: bool,
    pub eliminate_allocations: bool,
    pub eliminate_locks: bool,
    /// The offset of an array's first element.
    pub array_data_offset: u32,
    /// Passes to skip, among [`pass_names`]. Those that the graph needs run anyway.
    pub disabled_passes: Vec<String>,
    /// Write the graph to [`Context::dump`] after the pass of this name, or after each for `all`.
    pub dump_after: Option<String>,
    /// Switch on [`Graph::meter`].
    pub measured: bool,
}

impl Options {
    pub fn new(mode: Mode) -> Options {
        Options {
            mode,
            verify: cfg!(debug_assertions),
            inline: true,
            escape_analysis: true,
            eliminate_allocations: true,
            eliminate_locks: true,
            array_data_offset: 16,
            disabled_passes: Vec::new(),
            dump_after: None,
            measured: false,
        }
    }
}

/// The stages of the pipeline, in order.
pub fn pass_names() -> impl Iterator<Item = &'static str> {
    std::iter::once(BUILD).chain(PASSES.iter().map(|pass| pass.name))
}

/// Those that can be switched off.
pub fn optional_pass_names() -> impl Iterator<Item = &'static str> {
    PASSES.iter().filter(|pass| !pass.required).map(|pass| pass.name)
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
    /// The original size of the code that the last compilation inlined.
    pub inlined_bytes: u64,
    /// What [`Options::dump_after`] asked of the last compilation.
    pub dump: String,
    known: Knowledge,
    building: build::Room,
    passes: passes::Room,
}

impl Context {
    /// Builds and optimizes `self.graph`. With `osr`, it is entered at that `LoopHeader` instruction.
    pub fn compile(
        &mut self,
        environment: &dyn Environment,
        options: &Options,
        body: Body,
        osr: Option<u32>,
    ) -> Result<(), Bailout> {
        let Context { graph, inlined_bytes, dump, known, building, passes: room } = self;
        let registers = body.code.register_count;
        if options.mode == Mode::Jit
            && registers > FEW_REGISTERS
            && body.code.insns.len() as u64 * u64::from(registers) > LARGEST
        {
            return Err(Bailout::TooLarge);
        }
        graph.clear();
        known.clear();
        dump.clear();
        graph.meter.restart(options.measured);
        *inlined_bytes =
            build::build(Simplifier::new(graph, known, environment, options.mode), building, options, body, osr);
        let mut finish = |graph: &mut Graph, stage: usize, name: &'static str| {
            graph.end_stage(name);
            if options.dump_after.as_deref().is_some_and(|wanted| wanted == name || wanted == "all") {
                writeln!(dump, "after {name}:\n{graph}").expect("a string grows");
            }
            if options.verify
                && stage != 0
                && let Err(fault) = graph.verify(options.mode)
            {
                panic!("after the pass {name} on method {:#x}: {fault}\n{graph}", body.method);
            }
        };
        finish(graph, 0, BUILD);
        let mut work = Work {
            graph,
            known,
            room,
            environment,
            options,
            may_simplify: false,
            has_dead_code: true,
            has_frequencies: false,
        };
        for (index, pass) in PASSES.iter().enumerate() {
            let is_off = !pass.required && options.disabled_passes.iter().any(|name| name == pass.name);
            if !is_off && (options.mode == Mode::Jit || !pass.jit_only) {
                (pass.run)(&mut work);
                finish(work.graph, index + 1, pass.name);
            }
        }

        Ok(())
    }
}
