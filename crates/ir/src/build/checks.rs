//! JIT mode's checks, exits and exception dispatch.

use dexel_bytecode::{CATCH_ANY, Handler, Type};
use smallvec::SmallVec;

use super::{Builder, Reached};
use crate::simplify::{Condition, Decision};
use crate::{BlockId, Cond, Failure, NodeId, OnNull, Op, Reason, Resume, StateId, Test};

/// The chance given to a way that is known to be taken, but is exceptional.
pub(super) const RARELY: f32 = 0.001;

/// A handler that covers the current instruction of a frame.
#[derive(Clone, Copy)]
pub(super) struct Covering {
    pub frame: usize,
    pub handler: Handler,
    entered: bool,
}

impl Builder<'_> {
    pub(super) fn has_failed(&self, reason: Reason) -> bool {
        self.out.environment.has_failed(self.out.site, reason)
    }

    /// Ends the block with a node that has no successor.
    pub(super) fn exit<T>(&mut self, op: Op, inputs: &[NodeId], state: StateId) -> Reached<T> {
        let node = self.out.append(op, Type::Void, inputs);
        self.out.graph[node].state = state;
        self.out.leave();
        None
    }

    pub(super) fn deoptimize<T>(&mut self, reason: Reason) -> Reached<T> {
        // Whatever the profile says of the way here, this code is used only for as long as it is not taken.
        let (graph, block) = (&mut *self.out.graph, self.out.block);
        if let [from] = graph[block].predecessors[..]
            && let [a, b] = graph[from].successors[..]
            && matches!(graph[graph.terminator(from)].op, Op::If(_))
        {
            [a, b].into_iter().for_each(|arm| graph[arm].probability = if arm == block { 0.0 } else { 1.0 });
        }
        let state = self.checkpoint();
        self.exit(Op::Deoptimize(reason), &[], state)
    }

    /// What the instruction is linked to; without that, the interpreter must run it.
    pub(super) fn linked<T>(&mut self, link: Option<T>) -> Reached<T> {
        link.or_else(|| self.deoptimize(Reason::Unlinked))
    }

    /// Gives unfinished blocks for true and for false; `NONE` for one that cannot happen.
    pub(super) fn fork(&mut self, condition: Condition, probability: f32) -> [BlockId; 2] {
        let (mut arms, truth) = match self.out.decide(condition) {
            Decision::Known(answer) => ([self.out.block, BlockId::NONE], answer),
            Decision::Ask(simpler, true) => (self.split(simpler, probability), true),
            Decision::Ask(simpler, false) => (self.split(simpler, 1.0 - probability), false),
        };
        if !truth {
            arms.reverse();
        }
        arms
    }

    /// Deoptimizes unless the condition has this truth.
    pub(super) fn guard(&mut self, condition: Condition, truth: bool, reason: Reason) -> Reached {
        match self.out.decide_as(condition, truth) {
            Decision::Known(true) => Some(()),
            Decision::Known(false) => self.deoptimize(reason),
            Decision::Ask(simpler, true) => {
                let state = self.checkpoint();
                let guard = self.out.append(Op::Guard { test: simpler.test, reason }, Type::Void, &simpler.operands());
                self.out.graph[guard].state = state;
                self.out.assume(simpler, true);
                Some(())
            }
            Decision::Ask(simpler, false) => {
                let [failed, passed] = self.split(simpler, 0.0);
                self.resume(failed).and_then(|()| self.deoptimize::<()>(reason));
                self.resume(passed)
            }
        }
    }

    /// Throws unless the condition holds.
    pub(super) fn check(&mut self, condition: Condition, reason: Reason) -> Reached {
        if !self.has_failed(reason) {
            return self.guard(condition, true, reason);
        }
        let [passed, failed] = self.fork(condition, 1.0 - RARELY);
        if self.resume(failed).is_some() {
            let Condition { test, a, b } = condition;
            let (failure, operands): (_, &[NodeId]) = match (reason, test) {
                (Reason::Bounds, _) => (Failure::IndexOutOfBounds, &[a, b]),
                (Reason::DivideByZero, _) => (Failure::DivideByZero, &[]),
                (_, Test::Instance { class, .. }) => (Failure::ClassCast, &[self.class_of(a), self.out.class(class)]),
                (_, Test::Storable) => (Failure::ArrayStore, &[self.class_of(b)]),
                _ => (Failure::NullPointer, &[]),
            };
            let (from, state) = (self.out.block, self.state(Resume::After));
            self.exit::<()>(Op::Raise(failure), operands, state);
            if self.has_entered_handler() {
                self.land(from, 1.0, state);
            }
        }
        self.resume(passed)
    }

    pub(super) fn class_of(&mut self, object: NodeId) -> NodeId {
        self.out.emit(Op::ClassOf, Type::Int, &[object])
    }

    pub(super) fn is_not_null(&mut self, object: NodeId) -> Condition {
        Condition::compare(Cond::Ne, object, self.out.null())
    }

    #[inline]
    pub(super) fn check_null(&mut self, object: NodeId) -> Reached {
        if self.out.fact(object).is_non_null() {
            return Some(());
        }
        let condition = self.is_not_null(object);
        self.check(condition, Reason::NullCheck)
    }

    /// The handlers of all the frames, in the order of trial.
    pub(super) fn covering(&self) -> SmallVec<[Covering; 4]> {
        let mut covering = SmallVec::new();
        for (depth, frame) in self.frames.iter().enumerate().rev() {
            let flow = &self.room.flows[frame.flow];
            for &index in flow.liveness.blocks().handlers(flow.units[frame.unit as usize].block) {
                let handler = frame.body.code.handlers[index as usize];
                covering.push(Covering { frame: depth, handler, entered: flow.entered[index as usize] });
                if handler.class == CATCH_ANY {
                    return covering;
                }
            }
        }
        covering
    }

    pub(super) fn has_entered_handler(&self) -> bool {
        self.covering().iter().any(|covering| covering.entered)
    }

    /// Gives a finished block an exception edge.
    pub(super) fn land(&mut self, from: BlockId, probability: f32, state: StateId) {
        let landing = self.out.graph.add_arm(from, probability);
        self.resume(landing);
        let exception = self.out.emit(Op::Catch { class: CATCH_ANY }, Type::Ref, &[]);
        self.dispatch(exception, Some(state));
    }

    pub(super) fn enter_handler(&mut self, covering: Covering, exception: NodeId) {
        let frame = &self.frames[covering.frame];
        self.room.registers[frame.first_register + frame.body.code.register_count as usize] = exception;
        self.jump_to_unit(covering.frame, self.unit_at(covering.frame, covering.handler.target));
    }

    /// Sends a thrown exception to its handler. The runtime finds any that is not compiled.
    pub(super) fn dispatch(&mut self, exception: NodeId, state: Option<StateId>) -> Reached {
        let rethrow = |builder: &mut Self, unwind| {
            let state = state.unwrap_or_else(|| builder.state(Resume::After));
            builder.exit::<()>(Op::Throw { unwind }, &[exception], state)
        };
        let all = self.covering();
        let compiled = all.iter().rposition(|covering| covering.entered).map_or(0, |last| last + 1);
        for &covering in &all[..compiled] {
            let mut rest = BlockId::NONE;
            if covering.handler.class != CATCH_ANY {
                let body = self.frames[covering.frame].body.id;
                let Some(class) = self.out.environment.catch_class(body, covering.handler.class) else {
                    return rethrow(self, false);
                };
                let condition = Condition::instance(exception, class, false, OnNull::Impossible);
                let caught;
                [caught, rest] = self.fork(condition, if covering.entered { 0.9 } else { RARELY });
                if self.resume(caught).is_none() {
                    continue;
                }
            }
            if covering.entered {
                self.enter_handler(covering, exception);
            } else {
                rethrow(self, false);
            }
            self.resume(rest)?;
        }
        rethrow(self, compiled == all.len())
    }
}
