//! One compilation's options and memory.

use std::fmt::Write;
use std::time::{Duration, Instant};

use crate::passes::{self, PASSES, Work};
use crate::simplify::{Knowledge, Simplifier};
use crate::{Body, Environment, Graph, build};

/// The root alone may have this many instructions times registers, which bounds the size of its frame states.
const LARGEST: u64 = 200_000_000;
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
    pub eliminate_allocations: bool,
    pub eliminate_locks: bool,
    /// The offset of an array's first element.
    pub array_data_offset: u32,
    /// Passes to skip, among [`pass_names`]. Those that the graph needs run anyway.
    pub disabled_passes: Vec<String>,
    /// Write the graph to [`Context::dump`] after the pass of this name, or after each for `all`.
    pub dump_after: Option<String>,
    /// Keep [`Statistics::times`].
    pub timed: bool,
}

impl Options {
    pub fn new(mode: Mode) -> Options {
        Options {
            mode,
            verify: cfg!(debug_assertions),
            inline: true,
            eliminate_allocations: true,
            eliminate_locks: true,
            array_data_offset: 16,
            disabled_passes: Vec::new(),
            dump_after: None,
            timed: false,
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

/// Sums over all of a context's compilations.
#[derive(Clone, Default, Debug)]
pub struct Statistics {
    pub inlined_methods: u64,
    /// Of their original code.
    pub inlined_bytes: u64,
    pub nodes: u64,
    /// In the order of [`pass_names`].
    pub times: [Duration; PASSES.len() + 1],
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
    pub statistics: Statistics,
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
        let Context { graph, statistics, dump, known, building, passes: room } = self;
        if options.mode == Mode::Jit && body.code.insns.len() as u64 * u64::from(body.code.register_count) > LARGEST {
            return Err(Bailout::TooLarge);
        }
        graph.clear();
        known.clear();
        dump.clear();
        let mut started = options.timed.then(Instant::now);
        build::build(
            Simplifier::new(graph, known, environment, options.mode),
            building,
            options,
            statistics,
            body,
            osr,
        );
        let mut finish = |graph: &Graph, stage: usize, name: &str| {
            if let Some(started) = &mut started {
                let earlier = std::mem::replace(started, Instant::now());
                statistics.times[stage] += *started - earlier;
            }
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
        statistics.nodes += graph.node_count() as u64;
        Ok(())
    }
}
