//! JIT mode's calls: finding the one method, or the few, that a call reaches.

use dexel_bytecode::{Insn, Op as Code, Type};
use smallvec::SmallVec;

use super::checks::RARELY;
use super::{Builder, Ends, Reached};
use crate::simplify::{Condition, Fact};
use crate::{CallKind, ClassId, MethodId, NO_CLASS, NodeId, OnNull, Op, Reason, Resume, TypeProfile};

/// A call must have run this often for the absence of other receivers to be believed.
const EVIDENCE: u32 = 24;
/// Where there are many classes of receiver, one with this share of the calls gets a test of its own.
const COMMON_SHARE: f32 = 0.3;

/// The parts of a call that stay the same while its target is narrowed down.
#[derive(Clone, Copy)]
pub(super) struct Call<'v> {
    pub arguments: &'v [NodeId],
    pub result: Type,
    pub profile: Option<TypeProfile>,
}

#[derive(Clone, Copy)]
struct Guess {
    class: ClassId,
    count: u32,
    target: MethodId,
}

impl Builder<'_> {
    /// Gives `NONE` if there is no result.
    pub(super) fn invoke(&mut self, insn: &Insn) -> Reached<NodeId> {
        let (environment, site) = (self.out.environment, self.out.site);
        let callee = self.linked(environment.callee(site, insn))?;
        let mut arguments = self.arguments(insn);
        arguments.extend(callee.appendix.map(|appendix| self.out.constant(Type::Ref, appendix)));
        let mut call = Call { arguments: &arguments, result: insn.ty, profile: environment.type_profile(site) };
        match insn.op {
            Code::InvokeVirtual => return self.dispatched(CallKind::Virtual, callee.method, call),
            Code::InvokeInterface => return self.dispatched(CallKind::Interface, callee.method, call),
            Code::InvokeDirect | Code::InvokeSuper => self.check_null(arguments[0])?,
            Code::InvokeStatic => self.initialize(callee.uninitialized),
            // These sites are shared by many handles, so what counts is how often their caller runs.
            _ => call.profile = Some(TypeProfile { count: u32::MAX, ..TypeProfile::default() }),
        }
        self.direct(callee.method, call)
    }

    pub(super) fn dispatched(&mut self, kind: CallKind, method: MethodId, call: Call) -> Reached<NodeId> {
        let receiver = call.arguments[0];
        self.check_null(receiver)?;
        let (environment, fact) = (self.out.environment, self.out.fact(receiver));
        if let Some(target) = environment.select(method, fact.class, fact.exact) {
            return self.direct(target, call);
        }
        let TypeProfile { count: total, rows } = call.profile.unwrap_or_default();
        let mut guesses: SmallVec<[Guess; 2]> = SmallVec::new();
        let mut others = total;
        for (class, count) in rows.into_iter().filter(|&(_, count)| count != 0 && !fact.exact) {
            if fact.class != NO_CLASS && !environment.is_subclass(class, fact.class) {
                others = others.saturating_sub(count);
            } else if let Some(target) = environment.select(method, class, true) {
                others = others.saturating_sub(count);
                guesses.push(Guess { class, count, target });
            }
        }
        guesses.sort_unstable_by_key(|guess| std::cmp::Reverse(guess.count));
        let seen: u64 = guesses.iter().map(|guess| u64::from(guess.count)).sum();
        // Threads race on the counters, so they may disagree a little.
        let is_complete =
            seen >= EVIDENCE.into() && u64::from(others) <= seen / 1024 && !self.has_failed(Reason::ClassGuess);
        let mut remaining = (seen + u64::from(others)) as f32;
        if !is_complete {
            guesses.retain(|guess| guess.count as f32 >= remaining * COMMON_SHARE);
        }
        let shares_target = is_complete && guesses.iter().all(|guess| guess.target == guesses[0].target);
        let mut ends = Ends::new();
        for (index, guess) in guesses.iter().enumerate() {
            let condition = Condition::instance(receiver, guess.class, true, OnNull::Impossible);
            let mut rest = crate::BlockId::NONE;
            let reached = if is_complete && index + 1 == guesses.len() {
                self.guard(condition, true, Reason::ClassGuess)
            } else {
                let matched;
                [matched, rest] = self.fork(condition, (guess.count as f32 / remaining).min(1.0 - RARELY));
                self.resume(matched)
            };
            remaining -= guess.count as f32;
            let result =
                reached.and_then(|()| if shares_target { Some(receiver) } else { self.direct(guess.target, call) });
            self.end(&mut ends, result);
            if self.resume(rest).is_none() {
                let result = self.join(&ends)?;
                return if shares_target { self.direct(guess.target, call) } else { Some(result) };
            }
        }
        self.out.graph.meter.count("receiver not known");
        let result = self.real_call(kind, method, call);
        self.end(&mut ends, Some(result));
        self.join(&ends)
    }

    /// A call without dispatch, whose receiver has been checked.
    pub(super) fn direct(&mut self, method: MethodId, call: Call) -> Reached<NodeId> {
        let info = self.out.environment.method(method);
        if let Some(intrinsic) = info.intrinsic
            && let Some(result) = self.intrinsic(intrinsic, method, &info, call)?
        {
            self.out.graph.meter.count("intrinsic");
            return Some(result);
        }
        match self.choose_inlining(method, &info, call) {
            Some(body) => self.inline(body, &info, call),
            None => Some(self.real_call(CallKind::Static, method, call)),
        }
    }

    pub(super) fn real_call(&mut self, kind: CallKind, method: MethodId, call: Call) -> NodeId {
        self.before_escape(call.arguments);
        let (state, ty, environment) = (self.state(Resume::After), call.result.widened(), self.out.environment);
        self.checkpoint = None;
        let node = self.with_state(Op::Call { kind, method, result: call.result }, ty, call.arguments, state);
        if ty == Type::Ref {
            self.out.set_fact(node, Fact::declared(ty, environment.declared_class(method, None), environment));
        }
        if self.has_entered_handler() {
            let from = self.out.block;
            self.out.append(Op::Try, Type::Void, &[]);
            let normal = self.out.graph.add_arm(from, 1.0 - RARELY);
            self.land(from, RARELY, state);
            self.resume(normal);
        }
        if ty == Type::Void { NodeId::NONE } else { node }
    }
}
