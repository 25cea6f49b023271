//! When a method moves up a level.
//!
//! Level 0 is the interpreter; 1 to 3 are baseline code without counters, with them, and with profiles too; 4 is
//! optimized. The usual road is 0, 3, 4. A long queue raises the last threshold, and meanwhile keeps new methods at
//! the cheaper level 2. Level 1 is for what will never be optimized.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicU32};

use dexel_abi::frame::{self, REGISTER_ARGUMENTS, RETURN_ADDRESS, SAVED_ARGUMENTS, STACK_ARGUMENTS};

use super::code::OPTIMIZED;
use super::{baseline, options, precompiled, queue, registry};
use crate::execution::stack::Frame;
use crate::jit_options::{ExecutionMode, HotCodeDetection};
use crate::{Body, Hints, Thread, Value, vm};

const UNCOUNTED: u8 = 1;
const COUNTED: u8 = 2;
const PROFILED: u8 = 3;

/// Each this many waiting methods add the threshold for optimizing once more.
const QUEUE_PER_STEP: usize = 12;
/// With more waiting than this, profiling would only slow a method down.
const LONG_QUEUE: usize = 96;
/// A method whose code fails this often in ways that are already known stays in baseline code.
const MOST_RECOMPILATIONS: u8 = 60;
/// Under stress, one in this many decisions also deoptimizes the thread's frames.
const STRESS_INTERVAL: u32 = 61;
const SAMPLES_TO_OPTIMIZE: u32 = 2;
/// The largest budgets.
const MOST_CALLS_UNSEEN: u32 = 500;
const MOST_BACK_EDGES_UNSEEN: u32 = 2500;

/// A method has reached it if it has the `calls`, or a tenth of them and the `total` with its back edges. For one
/// compiler alone `calls` is zero: only the total counts, and only at a call.
#[derive(Clone, Copy)]
struct Threshold {
    calls: u32,
    total: u32,
    /// For entering a running loop.
    back_edges: u32,
}

impl Threshold {
    /// For leaving the interpreter.
    fn first() -> Threshold {
        let options = options();
        match options.mode {
            ExecutionMode::Compiled => Threshold { calls: 1, total: 1, back_edges: 100 },
            _ if options.stress => Threshold { calls: 2, total: 2, back_edges: 4 },
            _ if options.client => Threshold::alone(100),
            _ if !options.tiered => Threshold::alone(options.interpreter_profile_percentage),
            _ => Threshold { calls: 32, total: 200, back_edges: 200 },
        }
    }

    /// For optimizing, counted from the start of profiling.
    fn second() -> Threshold {
        let options = options();
        let scale = 1 + (queue::length() / QUEUE_PER_STEP) as u32;
        match options.mode {
            ExecutionMode::Compiled => Threshold { calls: 1, total: 1, back_edges: 1000 },
            _ if options.stress => Threshold { calls: 20, total: 40, back_edges: 60 },
            _ if !options.tiered => Threshold::alone(100 - options.interpreter_profile_percentage),
            _ => Threshold { calls: 4000 * scale, total: 15_000 * scale, back_edges: 30_000 * scale },
        }
    }

    /// A share of the thresholds for one compiler alone.
    fn alone(percentage: u32) -> Threshold {
        let share = |count: u32| (u64::from(count) * u64::from(percentage) / 100).max(1) as u32;
        let total = share(options().method_threshold());
        Threshold { calls: 0, total, back_edges: share(options().loop_threshold()) }
    }

    fn is_reached(self, calls: u32, back_edges: u32, is_at_call: bool) -> bool {
        let has_total = calls.saturating_add(back_edges) >= self.total;
        if self.calls == 0 {
            has_total && is_at_call
        } else {
            calls >= self.calls || calls >= self.calls / 10 && has_total
        }
    }

    /// How many more calls and back edges go by before the next decision.
    fn steps(self, calls: u32, back_edges: u32) -> (u32, u32) {
        let towards =
            |limit: u32, count: u32, most: u32| if count < limit { limit - count } else { limit }.clamp(1, most);
        let call_step = match self.calls {
            0 => self.total.saturating_sub(calls.saturating_add(back_edges)).clamp(1, MOST_CALLS_UNSEEN),
            limit => towards(limit, calls, MOST_CALLS_UNSEEN),
        };
        (call_step, towards(self.back_edges, back_edges, MOST_BACK_EDGES_UNSEEN))
    }
}

fn is_sampling() -> bool {
    options().detection == HotCodeDetection::Sampler && options().mode == ExecutionMode::Mixed
}

/// The sampler has found the body running unoptimized. Its next call or back edge brings a decision.
pub(super) fn sampled(body: &Body) {
    let (state, second) = (&body.jit, Threshold::second());
    state.calls.fetch_add(second.calls.max(second.total).div_ceil(SAMPLES_TO_OPTIMIZE), Relaxed);
    state.back_edges.fetch_add(second.back_edges.div_ceil(SAMPLES_TO_OPTIMIZE), Relaxed);
    body.header.call_budget.store(0, Relaxed);
    body.header.loop_budget.store(0, Relaxed);
}

/// The call and loop budgets of a new body.
pub(crate) fn first_budgets() -> (i32, i32) {
    let (calls, back_edges) = Threshold::first().steps(0, 0);
    if options().highest_level() == 0 || is_sampling() {
        (i32::MAX, i32::MAX)
    } else {
        (calls as i32 - 1, back_edges as i32 - 1)
    }
}

/// Adds what has been spent of one budget to its count, and gives the sum.
fn settle(budget: &AtomicI32, granted: &AtomicU32, count: &AtomicU32, first: u32) -> u32 {
    let earlier = Some(granted.load(Relaxed)).filter(|&earlier| earlier != 0).unwrap_or(first);
    let spent = (earlier as i32 - 1).saturating_sub(budget.load(Relaxed)).max(0) as u32;
    let sum = count.load(Relaxed).saturating_add(spent);
    count.store(sum, Relaxed);
    sum
}

fn grant(body: &Body, (calls, back_edges): (u32, u32)) {
    let (calls, back_edges) = if is_sampling() { (i32::MAX as u32, i32::MAX as u32) } else { (calls, back_edges) };
    body.jit.granted_calls.store(calls, Relaxed);
    body.jit.granted_back_edges.store(back_edges, Relaxed);
    body.header.call_budget.store(calls as i32 - 1, Relaxed);
    body.header.loop_budget.store(back_edges as i32 - 1, Relaxed);
}

/// Grants new budgets, and gives the calls and back edges so far.
fn renew(body: &Body, towards: Threshold) -> (u32, u32) {
    let (state, first) = (&body.jit, Threshold::first().steps(0, 0));
    let (calls, back_edges) = if is_sampling() {
        (state.calls.load(Relaxed), state.back_edges.load(Relaxed))
    } else {
        (
            settle(&body.header.call_budget, &state.granted_calls, &state.calls, first.0),
            settle(&body.header.loop_budget, &state.granted_back_edges, &state.back_edges, first.1),
        )
    };
    grant(body, towards.steps(calls, back_edges));
    (calls, back_edges)
}

pub(super) fn decide_at_first_call(body: &Body) {
    grant(body, (1, Threshold::first().steps(0, 0).1));
}

/// The body has lost some code, and has to earn it again.
pub(super) fn start_over(body: &Body) {
    grant(body, Threshold::first().steps(0, 0));
    body.jit.restart_counts();
}

/// Optimized code of the body has been withdrawn after a failed guess, perhaps one that had failed before.
pub(super) fn guessed_wrong(body: &Body, is_news: bool) {
    let count = body.jit.recompilations.load(Relaxed).saturating_add(1);
    body.jit.recompilations.store(count, Relaxed);
    if count >= MOST_RECOMPILATIONS && !is_news || count == u8::MAX {
        body.jit.is_refused.store(true, Relaxed);
    }
}

/// Whether the body has left the interpreter, in this run or in those that its image was made from.
pub(crate) fn has_been_hot(body: &Body) -> bool {
    let versions = body.jit.versions.lock();
    versions.baseline.is_some() || !versions.optimized.is_empty() || precompiled::was_compiled(body)
}

fn may_optimize(body: &Body) -> bool {
    options().highest_level() == OPTIMIZED
        && !body.jit.is_refused.load(Relaxed)
        && !body.method().hints().contains(Hints::INSPECTED)
}

/// The baseline level that suits the body now.
fn wanted_level(body: &Body) -> u8 {
    match options().highest_level() {
        OPTIMIZED if !may_optimize(body) => UNCOUNTED,
        OPTIMIZED if queue::length() > LONG_QUEUE => COUNTED,
        highest => highest.min(PROFILED),
    }
}

/// Compiles what the counts call for. With `osr`, the request comes from that loop. May be a safepoint.
fn decide(thread: &Thread, body: &'static Body, osr: Option<u32>) {
    static DECISIONS: AtomicU32 = AtomicU32::new(0);
    let options = options();
    if options.stress && DECISIONS.fetch_add(1, Relaxed).is_multiple_of(STRESS_INTERVAL) {
        registry::invalidate_stack(thread);
    }
    let (level, wanted) = (body.jit.versions.lock().template_level(), wanted_level(body));
    let is_eager = options.mode == ExecutionMode::Compiled && may_optimize(body);
    let threshold = if level == 0 && !is_eager { Threshold::first() } else { Threshold::second() };
    let (calls, back_edges) = renew(body, threshold);
    let is_hot = threshold.is_reached(calls, back_edges, osr.is_none());
    let is_looping = osr.is_some() && back_edges >= threshold.back_edges;
    if level != wanted && level != PROFILED && !is_eager || wanted == UNCOUNTED && level != UNCOUNTED {
        if wanted != 0 && (level != 0 || is_hot || is_looping) {
            baseline::compile(body, wanted);
            grant(body, Threshold::second().steps(0, 0));
            body.jit.restart_counts();
        }
    } else if may_optimize(body) && (level == PROFILED || is_eager) {
        // Each failure of eager code buys a longer run in the interpreter, which links what the code lacked.
        let failures = u32::from(body.jit.recompilations.load(Relaxed));
        if is_hot && calls > failures * failures || is_looping && calls > 1 {
            queue::request(thread, body, None);
        }
        if is_looping && options.on_stack_replacement {
            queue::request(thread, body, osr);
        }
    }
}

/// The frame is at its first instruction.
pub(crate) fn hot_call(thread: &Thread, frame: Frame, body: &'static Body) {
    if options().background_compilation && precompiled::sleeper_of(body).is_none() {
        return decide(thread, body, None);
    }
    // SAFETY: the first registers are the arguments, and there has been no safepoint since they were passed.
    let argument = |(index, &ty)| Value::of_word(thread, ty, unsafe { *frame.register(body, index) });
    let arguments: Vec<Value> = (0..).zip(body.code().parameters).map(argument).collect();
    if precompiled::wake(thread, body) {
        start_over(body);
        return call_again(thread, frame, body, &arguments);
    }
    decide(thread, body, None);
    if !options().background_compilation && body.jit.optimized_size.load(Relaxed) != 0 {
        call_again(thread, frame, body, &arguments);
    }
}

/// Turns the frame into that of a method stopped at its entry, which then goes through the method's entry again.
fn call_again(thread: &Thread, frame: Frame, body: &Body, arguments: &[Value]) {
    for (index, argument) in arguments.iter().enumerate() {
        let first = if index < REGISTER_ARGUMENTS {
            SAVED_ARGUMENTS
        } else {
            STACK_ARGUMENTS - 8 * REGISTER_ARGUMENTS as isize
        };
        // SAFETY: a template frame is at least as large as that frame, and its stack arguments are its own.
        unsafe { *frame.slot(first + 8 * index as isize) = argument.word() };
    }
    // SAFETY: as above.
    unsafe { *frame.slot(frame::METHOD) = body.method().id() };
    thread.resume_in(frame, vm().stubs.enter_again, 0);
}

/// The frame is at a loop header.
pub(crate) fn hot_loop(thread: &Thread, frame: Frame, body: &'static Body) {
    let insn = frame.insn_index(body);
    decide(thread, body, Some(insn));
    if !options().on_stack_replacement {
        return;
    }
    let versions = body.jit.versions.lock();
    if let Some(code) = versions.optimized(Some(insn)).filter(|code| thread.has_stack_for(code.info().frame_size())) {
        let mut registers = thread.resume_image.borrow_mut();
        registers.clear();
        // SAFETY: the registers and the link to the caller are in the frame.
        let caller_fp = unsafe {
            registers.extend((0..body.code().register_count).map(|register| *frame.register(body, register)));
            *frame.slot(0)
        };
        thread.resume_in(frame, code.addresses.start, registers.as_ptr() as u64);
        thread.header.resume.sp.set(frame.slot::<u8>(RETURN_ADDRESS) as usize);
        thread.header.resume.fp.set(caller_fp);
        // The next frame that runs this loop in a lower level need not wait for a whole budget.
        grant(body, Threshold::first().steps(0, 0));
    } else if let Some(code) = versions.baseline.as_ref().filter(|code| !code.addresses.contains(&frame.pc()))
        && let Some(address) = code.address_of(insn)
    {
        thread.resume_in(frame, address, 0);
    }
}
