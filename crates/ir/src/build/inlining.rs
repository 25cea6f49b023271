//! What to inline. Nearly every refusal needs only the callee's size, so its code is never looked at.

use dexel_bytecode::{Insn, Op as Code, Type};

use super::calls::Call;
use super::{Builder, Reached};
use crate::simplify::Fact;
use crate::{Body, Inlining, MethodId, MethodInfo, NodeId, Op};

/// Sizes of callees, in bytes of bytecode: no larger than a call, worth it wherever it runs, and worth it if hot.
const TRIVIAL: u32 = 12;
const SMALL: u32 = 36;
const LARGE: u32 = 330;
/// No more than an accessor.
const TINY: u32 = 6;
/// A callee whose own machine code is longer has already gained most of what inlining gives.
const COMPILED_LARGE: u32 = 1800;
/// Calls for each entry of the root: below the first a site is cold, and from the second it is hot.
const COLD: f32 = 0.01;
const HOT: f32 = 0.2;
/// With no profile, the frequencies from which trivial and small callees are inlined; outside loops, up to so many nodes.
const UNLIKELY: f32 = 0.1;
const LIKELY: f32 = 0.4;
const UNPROFILED_BUDGET: usize = 200;
/// A hot site has also run this often.
const HOT_COUNT: u32 = 80;
const DEEPEST: usize = 15;
const DEEPEST_FORCED: usize = 80;
/// Nodes in the graph past which only small callees, then only trivial and forced ones, then none are inlined.
const BUDGETS: [usize; 3] = [1500, 3000, 12_000];

/// What follows a call is built for each of its results at most this often, and only if it has this few instructions.
const MOST_SPLITS: u32 = 12;
const LONGEST_SPLIT: usize = 24;

impl<'a> Builder<'a> {
    pub(super) fn choose_inlining(&mut self, method: MethodId, info: &MethodInfo, call: Call) -> Option<Body<'a>> {
        let environment = self.out.environment;
        let body = self
            .reason_not_to_inline(method, info, call)
            .map_or_else(|| environment.body(method).ok_or("no code"), Err);
        let verdict = body.err().unwrap_or("inline");
        environment.report_inlining(self.out.site, self.frames.len(), method, verdict);
        self.out.graph.meter.count(verdict);
        body.ok()
    }

    fn reason_not_to_inline(&self, method: MethodId, info: &MethodInfo, call: Call) -> Option<&'static str> {
        let graph = &*self.out.graph;
        let (nodes, frequency) = (graph.node_count(), graph[self.out.block].frequency);
        if !self.options.inline || info.inlining == Inlining::Never {
            return Some("not inlinable");
        } else if nodes > BUDGETS[2] || self.frames.len() > DEEPEST_FORCED {
            return Some("graph too large");
        } else if info.inlining == Inlining::Always {
            return None;
        }
        let callers = self.frames.iter().filter(|frame| !frame.is_forced);
        if callers.clone().filter(|frame| frame.body.method == method).count() > 1 {
            return Some("recursive");
        } else if call.profile.is_none()
            && info.size > TINY
            && (frequency < UNLIKELY || frequency <= 1.0 && nodes > UNPROFILED_BUDGET)
        {
            return Some("no profile, and unlikely or over budget");
        } else if info.size <= TRIVIAL {
            return None;
        }
        // An object that is made here can only be done away with if all that uses it is inlined.
        let passes_new = call.arguments.iter().any(|&argument| matches!(graph[argument].op, Op::New(_)));
        let is_hot = frequency >= if passes_new { HOT / 4.0 } else { HOT }
            && call.profile.is_some_and(|profile| profile.count >= HOT_COUNT);
        // One call, however rare, would keep all of the object's locks.
        if call.arguments.first() == Some(&self.locked) && info.size <= LARGE && nodes <= BUDGETS[1] {
            None
        } else if frequency < COLD {
            Some("cold")
        } else if call.profile.is_none() && !passes_new && frequency < LIKELY {
            Some("no profile, and not likely")
        } else if callers.count() > DEEPEST {
            Some("too deep")
        } else if nodes > BUDGETS[usize::from(info.size <= SMALL)] {
            Some("over budget")
        } else if info.size > if is_hot { LARGE } else { SMALL } {
            Some(if is_hot { "too large" } else { "too large for a site that is not hot" })
        } else if info.size > SMALL && info.compiled_size > COMPILED_LARGE {
            Some("already compiled to much code")
        } else {
            None
        }
    }

    /// Whether a call has given a new object or some other, which `rest` looks into. Merged, as at each step of a chain
    /// of `Optional`s, the new one would have to exist.
    pub(super) fn should_keep_results_apart(&self, call: &Insn, rest: &[Insn]) -> bool {
        let Some((register, Type::Ref)) = call.defined().filter(|_| self.out.jit) else { return false };
        let (graph, result) = (&*self.out.graph, self.room.registers[self.base + register as usize]);
        if !self.has_just_merged(result) || self.splits == MOST_SPLITS || graph.node_count() > BUDGETS[0] {
            return false;
        }
        let (results, code) = (graph.inputs(result), &self.frame().body.code);
        let made = results.iter().filter(|&&value| matches!(graph[value].op, Op::New(_) | Op::Box { .. })).count();
        let looks_into = |insn: &Insn| match insn.op {
            Code::GetField => insn.b == register,
            Code::InvokeVirtual | Code::InvokeInterface => {
                code.arguments(insn.b).next().is_some_and(|receiver| receiver.register() == register)
            }
            _ => false,
        };
        (1..results.len()).contains(&made)
            && results.len() <= 3
            && rest.len() <= LONGEST_SPLIT
            && rest.iter().any(looks_into)
            && graph[self.out.block].frequency >= HOT
            && self.out.environment.type_profile(self.out.site).is_some_and(|profile| profile.count >= HOT_COUNT)
    }

    pub(super) fn inline(&mut self, body: Body<'a>, info: &MethodInfo, call: Call) -> Reached<NodeId> {
        self.inlined_bytes += u64::from(info.size);
        if body.has_receiver && !self.out.environment.class_info(info.holder).is_interface {
            self.out.refine(call.arguments[0], Fact::instance(info.holder, false));
        }
        if let [Insn { op: Code::Return, ty: Type::Void, .. }] = body.code.insns {
            return Some(NodeId::NONE);
        }
        self.push_frame(body, None);
        self.frame_mut().is_forced = info.inlining == Inlining::Always;
        let count = body.code.parameters.len();
        self.room.registers[self.base..][..count].copy_from_slice(&call.arguments[..count]);
        let mut returns = self.build_frame();
        if call.result == Type::Void {
            returns.iter_mut().for_each(|end| end.1 = NodeId::NONE);
        }
        self.join(&returns)
    }
}
