//! Compiled code: when to make it, where it lives, and how its frames are read and undone.
//!
//! `policy` decides, from the budgets that the interpreter and baseline code count down. Baseline code is made on
//! the spot; optimized code by `optimizer`, usually on a thread of `queue`. `registry` publishes code and withdraws
//! it, and `cache` holds it. No lock here is held across a safepoint.

mod baseline;
mod cache;
mod cells;
mod code;
mod deoptimize;
pub mod environment;
mod frames;
mod optimizer;
mod policy;
mod pprof;
pub(crate) mod precompiled;
mod queue;
mod registry;
mod report;
mod routines;
mod sampler;
mod state;
mod statistics;

pub(crate) use baseline::handler_entry;
pub use cache::{capacity as code_capacity, usage as code_usage};
pub(crate) use cells::{sweep_weak_cells, visit_roots};
pub(crate) use deoptimize::{catch, deoptimize};
pub(crate) use frames::{activations, divert, frame_leaves_stack, frame_returns_to_stack, visit_references};
pub use frames::{forget_scope_checks, handle_fault};
pub use optimizer::listing;
pub(crate) use policy::{first_budgets, has_been_hot, hot_call, hot_loop};
pub use registry::call_site_changed;
pub(crate) use registry::{await_compilations, class_added, forget, loaders_died, replace_bodies};
pub use report::report_at_exit;
pub use routines::math;
pub use state::BodyState;
pub(crate) use statistics::end_phase;
pub use statistics::{Statistics, compilation_time};

use crate::jit_options::JitOptions;

/// Runs once, before the first class is loaded.
pub(crate) fn start() -> Result<(), String> {
    optimizer::check_pass_names(&options().disabled_passes)?;
    report::start();
    cache::start()?;
    sampler::start()
}

fn options() -> &'static JitOptions {
    &crate::vm().options.jit
}
