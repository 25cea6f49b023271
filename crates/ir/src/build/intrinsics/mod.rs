//! Library methods whose calls become nodes.
//!
//! An intrinsic makes all its guards before its first effect, so a failed one has the interpreter make the call.

mod classes;
mod raw;
mod table;

use dexel_bytecode::Type;

use super::calls::Call;
use super::checks::RARELY;
use super::{Builder, Ends, Reached};
use crate::simplify::{Condition, Fact};
use crate::{Atomic, Binary, CallKind, Cond, MethodId, MethodInfo, NodeId, Op, Reason, Routine, Test, Unary};

/// What the optimizer makes of a library method.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Intrinsic(Kind);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Order {
    Plain,
    /// Acquire, release or opaque.
    OneWay,
    Volatile,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Kind {
    Unary(Unary),
    Binary(Binary),
    MulAdd,
    Routine(Routine),
    Box,
    CheckIndex,
    MultiplyExact,
    CurrentThread { carrier: bool },
    Referent,
    RefersTo,
    KeepAlive,
    InvokeBasic,
    LinkTo(CallKind),
    IsConstant,
    FirstArgument,
    GetClass,
    CallerClass,
    Clone,
    IsInstance,
    Cast,
    IsAssignableFrom,
    IsInterface,
    IsArray,
    GetSuperclass,
    NewArray,
    AllocateInstance,
    Get(Type, Order),
    Put(Type, Order),
    Atomic(Atomic, Type),
    Fence { full: bool },
    GetChar,
    PutChar,
}

/// The result, or `None` if nothing was built and the method must be called after all.
type Attempt = Reached<Option<NodeId>>;
const DECLINED: Attempt = Some(None);

impl Builder<'_> {
    pub(super) fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        method: MethodId,
        info: &MethodInfo,
        call: Call,
    ) -> Attempt {
        let (arguments, ty, environment) = (call.arguments, call.result.widened(), self.out.environment);
        Some(Some(match intrinsic.0 {
            // A method handle may drop the result, and with it the type that these need.
            Kind::Unary(_) | Kind::Binary(_) | Kind::MulAdd if ty == Type::Void => NodeId::NONE,
            Kind::Unary(op) if !environment.supports(Op::Unary(op)) => return DECLINED,
            Kind::Unary(op) => self.out.unary(op, ty, arguments[0]),
            Kind::Binary(op) => self.out.binary(op, arguments[0], arguments[1]),
            Kind::MulAdd if environment.supports(Op::MulAdd) => self.out.emit(Op::MulAdd, ty, arguments),
            Kind::MulAdd => return DECLINED,
            Kind::Routine(routine @ Routine::MultiplyToLength) => {
                let arguments = self.with_room_for_product(arguments)?;
                self.call_routine(routine, &arguments, method, Call { arguments: &arguments, ..call })?
            }
            // Neither needs its receiver, nor to know whether the text has lines.
            Kind::Routine(routine @ (Routine::Base64Encode | Routine::Base64Decode)) => {
                self.call_routine(routine, &arguments[1..7], method, call)?
            }
            Kind::Routine(Routine::ArrayCopy)
                if self.is_byte_array(arguments[0]) && self.is_byte_array(arguments[2]) =>
            {
                self.call_routine(Routine::CopyBytes, arguments, method, call)?
            }
            Kind::Routine(Routine::Pow) if self.out.graph.as_const(arguments[1]) == Some(2f64.to_bits() as i64) => {
                self.out.binary(Binary::Mul, arguments[0], arguments[0])
            }
            Kind::Routine(routine) => self.call_routine(routine, arguments, method, call)?,
            Kind::Box => {
                let Some(boxing) = environment.box_info(info.holder) else { return DECLINED };
                self.repeatable(Op::Box { class: info.holder, ty: boxing.value.ty }, Type::Ref, arguments)
            }
            Kind::CheckIndex | Kind::MultiplyExact if self.has_failed(Reason::Intrinsic) => return DECLINED,
            Kind::MultiplyExact => {
                let [low, high] =
                    [Binary::Mul, Binary::MulHigh].map(|op| self.out.binary(op, arguments[0], arguments[1]));
                let sign = self.out.literal(Binary::Shr, low, 63);
                self.guard(Condition::compare(Cond::Eq, high, sign), true, Reason::Intrinsic)?;
                low
            }
            Kind::CheckIndex => {
                let zero = self.out.graph.constant(self.out.graph[arguments[1]].ty, 0);
                self.guard(Condition::compare(Cond::Ge, arguments[1], zero), true, Reason::Intrinsic)?;
                self.guard(Condition::compare(Cond::Below, arguments[0], arguments[1]), true, Reason::Intrinsic)?;
                arguments[0]
            }
            Kind::CurrentThread { carrier } => {
                let thread = self.out.emit(Op::CurrentThread { carrier }, Type::Ref, &[]);
                self.out.set_fact(thread, Fact::instance(info.holder, false));
                thread
            }
            Kind::Referent => self.out.emit(Op::Referent { keep_alive: true }, Type::Ref, arguments),
            Kind::RefersTo => {
                let referent = self.out.emit(Op::Referent { keep_alive: false }, Type::Ref, &arguments[..1]);
                self.truth(Condition::compare(Cond::Eq, referent, arguments[1]))
            }
            Kind::KeepAlive if self.out.graph[arguments[0]].op.is_floating() => NodeId::NONE,
            Kind::KeepAlive => self.out.emit(Op::KeepAlive, Type::Void, arguments),
            Kind::InvokeBasic => {
                let Op::Object(handle) = self.out.graph[arguments[0]].op else { return DECLINED };
                let Some(target) = environment.handle_target(handle).filter(|&target| self.fits(target, call)) else {
                    return DECLINED;
                };
                self.direct(target, call)?
            }
            Kind::LinkTo(kind) => return self.link_to(kind, call),
            Kind::IsConstant => self.out.int(self.out.graph[arguments[0]].op.is_floating().into()),
            Kind::FirstArgument => arguments[0],
            Kind::Get(..) | Kind::Put(..) | Kind::Atomic(..) | Kind::Fence { .. } | Kind::GetChar | Kind::PutChar => {
                self.raw_access(intrinsic.0, arguments)
            }
            kind => return self.class_query(kind, arguments),
        }))
    }

    fn is_byte_array(&self, value: NodeId) -> bool {
        Some(self.out.fact(value).class) == self.out.environment.known_class(crate::KnownClass::Array(Type::Byte))
    }

    fn truth(&mut self, condition: Condition) -> NodeId {
        self.out.emit(Op::Bool(condition.test), Type::Int, &condition.operands())
    }

    /// Nothing verifies the calls that method handles make.
    fn fits(&self, method: MethodId, call: Call) -> bool {
        let mut types = call.arguments.iter().map(|&argument| self.out.graph[argument].ty);
        self.out.environment.has_signature(method, &mut types, call.result.widened())
    }

    fn link_to(&mut self, kind: CallKind, call: Call) -> Attempt {
        let Some((&member, arguments)) = call.arguments.split_last() else { return DECLINED };
        let Op::Object(member) = self.out.graph[member].op else { return DECLINED };
        let call = Call { arguments, ..call };
        let Some(target) = self.out.environment.member_target(member).filter(|&target| self.fits(target, call)) else {
            return DECLINED;
        };
        match kind {
            CallKind::Static => {}
            CallKind::Direct => self.check_null(arguments[0])?,
            _ => return self.dispatched(kind, target, call).map(Some),
        }
        self.direct(target, call).map(Some)
    }

    /// Calls the routine, and the method itself if the routine declines.
    fn call_routine(&mut self, routine: Routine, inputs: &[NodeId], method: MethodId, call: Call) -> Reached<NodeId> {
        let (op, ty) = (Op::Leaf(routine), call.result.widened());
        if routine.is_pure() {
            return Some(self.out.emit(op, ty, inputs));
        }
        self.before_escape(call.arguments);
        let word = self.out.emit(op, Type::Long, inputs);
        if routine.writes_arrays() {
            // It may decline after writing, which only the call itself is sure not to notice.
            self.checkpoint = None;
        }
        let declined = self.out.graph.constant(Type::Long, Routine::DECLINED as i64);
        let succeeded = Condition { test: Test::Compare(Cond::Ne), a: word, b: declined };
        let mut ends = Ends::new();
        if self.has_failed(Reason::Intrinsic) {
            let [done, undone] = self.fork(succeeded, 1.0 - 10.0 * RARELY);
            let result = self.resume(undone).map(|()| self.real_call(CallKind::Static, method, call));
            self.end(&mut ends, result);
            self.resume(done)?;
        } else {
            self.guard(succeeded, true, Reason::Intrinsic)?;
        }
        if routine.writes_arrays() {
            self.checkpoint = None;
        }
        let result = match ty {
            Type::Void => NodeId::NONE,
            Type::Long => word,
            Type::Ref => *call.arguments.iter().rfind(|&&argument| self.out.graph[argument].ty == Type::Ref)?,
            _ => self.out.unary(Unary::Convert, Type::Int, word),
        };
        if call.result == Type::Boolean {
            self.out.refine(result, Fact::range(0, 1));
        }
        self.end(&mut ends, Some(result));
        self.join(&ends)
    }
}
