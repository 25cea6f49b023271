//! The translation of each instruction.

use dexel_bytecode::{Insn, Op as Code, Type};

use super::{Builder, Reached};
use crate::simplify::{Condition, Decision, Fact};
use crate::{Binary, ClassId, Cond, NO_CLASS, NodeId, OnNull, Op, Reason, Resume, Routine, Test, Unary};

/// A type test must have run this often for its profile to be believed.
const EVIDENCE: u32 = 24;

impl Builder<'_> {
    pub(super) fn translate(&mut self, insn: &Insn) -> Reached {
        let ty = insn.ty.widened();
        let result = match insn.op {
            Code::Nop | Code::LoopHeader => return Some(()),
            Code::Move => self.read(insn.b, ty),
            Code::Const => self.out.graph.constant(ty, i64::from(insn.b) | i64::from(insn.c) << 32),
            Code::Catch => self.room.registers[self.base + self.frame().body.code.register_count as usize],
            Code::Add => self.arithmetic(Binary::Add, insn, ty),
            Code::Sub => self.arithmetic(Binary::Sub, insn, ty),
            Code::Mul => self.arithmetic(Binary::Mul, insn, ty),
            Code::Div => self.divide(Binary::Div, insn)?,
            Code::Rem => self.divide(Binary::Rem, insn)?,
            Code::And => self.arithmetic(Binary::And, insn, ty),
            Code::Or => self.arithmetic(Binary::Or, insn, ty),
            Code::Xor => self.arithmetic(Binary::Xor, insn, ty),
            Code::Shl => self.arithmetic(Binary::Shl, insn, Type::Int),
            Code::Shr => self.arithmetic(Binary::Shr, insn, Type::Int),
            Code::Ushr => self.arithmetic(Binary::Ushr, insn, Type::Int),
            Code::AddLit => self.with_literal(Binary::Add, insn),
            Code::MulLit => self.with_literal(Binary::Mul, insn),
            Code::AndLit => self.with_literal(Binary::And, insn),
            Code::ShlLit => self.with_literal(Binary::Shl, insn),
            Code::ShrLit => self.with_literal(Binary::Shr, insn),
            Code::UshrLit => self.with_literal(Binary::Ushr, insn),
            Code::Neg => self.unary(Unary::Neg, ty, insn),
            Code::ToInt => self.unary(Unary::Convert, Type::Int, insn),
            Code::ToLong => self.unary(Unary::Convert, Type::Long, insn),
            Code::ToFloat => self.unary(Unary::Convert, Type::Float, insn),
            Code::ToDouble => self.unary(Unary::Convert, Type::Double, insn),
            Code::ToByte => self.unary(Unary::ToByte, Type::Int, insn),
            Code::ToChar => self.unary(Unary::ToChar, Type::Int, insn),
            Code::ToShort => self.unary(Unary::ToShort, Type::Int, insn),
            Code::CompareLow | Code::CompareHigh => {
                let op = if insn.op == Code::CompareLow { Binary::CompareLow } else { Binary::CompareHigh };
                let operands = [self.read(insn.b, ty), self.read(insn.c, ty)];
                self.out.emit(Op::Binary(op), Type::Int, &operands)
            }
            Code::IfEq | Code::IfEqLit => return self.conditional(insn, Cond::Eq, insn.op == Code::IfEqLit),
            Code::IfNe | Code::IfNeLit => return self.conditional(insn, Cond::Ne, insn.op == Code::IfNeLit),
            Code::IfLt | Code::IfLtLit => return self.conditional(insn, Cond::Lt, insn.op == Code::IfLtLit),
            Code::IfGe | Code::IfGeLit => return self.conditional(insn, Cond::Ge, insn.op == Code::IfGeLit),
            Code::IfGt | Code::IfGtLit => return self.conditional(insn, Cond::Gt, insn.op == Code::IfGtLit),
            Code::IfLe | Code::IfLeLit => return self.conditional(insn, Cond::Le, insn.op == Code::IfLeLit),
            Code::Goto => return self.jump(insn.c),
            Code::Switch => return self.switch(insn),
            Code::Return => return self.give_back(insn),
            _ if self.out.jit => self.object_operation(insn)?,
            _ => self.whole_operation(insn)?,
        };
        if let Some((register, _)) = insn.defined() {
            self.write(register, result);
        }
        Some(())
    }

    fn arithmetic(&mut self, op: Binary, insn: &Insn, second: Type) -> NodeId {
        let (a, b) = (self.read(insn.b, insn.ty), self.read(insn.c, second));
        self.out.binary(op, a, b)
    }

    fn with_literal(&mut self, op: Binary, insn: &Insn) -> NodeId {
        let a = self.read(insn.b, Type::Int);
        self.out.literal(op, a, insn.c.into())
    }

    fn unary(&mut self, op: Unary, ty: Type, insn: &Insn) -> NodeId {
        let a = self.read(insn.b, insn.ty);
        self.out.unary(op, ty, a)
    }

    fn divide(&mut self, op: Binary, insn: &Insn) -> Reached<NodeId> {
        let (ty, a, b) = (insn.ty, self.read(insn.b, insn.ty), self.read(insn.c, insn.ty));
        if insn.can_throw() && !self.out.jit {
            return Some(self.throwing(Op::Binary(op), ty, &[a, b]));
        } else if insn.can_throw() {
            let zero = self.out.graph.constant(ty, 0);
            self.check(Condition::compare(Cond::Ne, b, zero), Reason::DivideByZero)?;
        } else if op == Binary::Rem && self.out.jit {
            let routine = if ty == Type::Float { Routine::FloatRem } else { Routine::DoubleRem };
            return Some(self.out.emit(Op::Leaf(routine), ty, &[a, b]));
        }
        Some(self.out.binary(op, a, b))
    }

    fn give_back(&mut self, insn: &Insn) -> Reached {
        let mut value = (insn.ty != Type::Void).then(|| self.read(insn.a, insn.ty));
        if self.out.jit {
            value = value.map(|value| self.out.narrow(value, insn.ty));
        }
        if self.frames.len() > 1 {
            let block = self.out.block;
            self.frame_mut().returns.push((block, value.unwrap_or(NodeId::NONE)));
        } else {
            if self.out.jit {
                self.before_escape(value.as_slice());
            }
            self.out.append(Op::Return(insn.ty), Type::Void, value.as_slice());
        }
        self.out.leave();
        None
    }

    /// An operand that the instruction throws for if it is null.
    fn object(&mut self, register: u32) -> Reached<NodeId> {
        let object = self.read(register, Type::Ref);
        self.check_null(object).map(|()| object)
    }

    /// The value that the instruction stores.
    fn stored(&mut self, insn: &Insn) -> NodeId {
        let value = self.read(insn.a, insn.ty);
        self.before_escape(&[value]);
        if insn.ty == Type::Boolean { self.out.narrow(value, insn.ty) } else { value }
    }

    pub(super) fn initialize(&mut self, class: ClassId) {
        if class != NO_CLASS && !self.out.environment.class_info(class).is_initialized {
            self.repeatable(Op::Initialize(class), Type::Void, &[]);
        }
    }

    /// A load whose result, unless it is already known, has a declared class.
    pub(super) fn load(&mut self, op: Op, ty: Type, inputs: &[NodeId], class: ClassId) -> NodeId {
        let first_new = self.out.graph.node_count();
        let value = self.out.emit(op, ty, inputs);
        if class != NO_CLASS && value.index() >= first_new && self.out.graph[value].op == op {
            self.out.set_fact(value, Fact::declared(ty, class, self.out.environment));
        }
        value
    }

    fn checked_index(&mut self, array: NodeId, index: NodeId) -> Reached<NodeId> {
        let length = self.out.emit(Op::ArrayLength, Type::Int, &[array]);
        self.check(Condition::compare(Cond::Below, index, length), Reason::Bounds).map(|()| index)
    }

    /// In JIT mode, an instruction that may throw. Gives `NONE` if it has no result.
    fn object_operation(&mut self, insn: &Insn) -> Reached<NodeId> {
        let (environment, site, ty) = (self.out.environment, self.out.site, insn.ty.widened());
        Some(match insn.op {
            Code::GetField | Code::PutField => {
                let field = self.linked(environment.field(site, insn))?;
                let object = self.object(insn.b)?;
                if insn.op == Code::GetField {
                    return Some(self.load(Op::GetField(field.access), ty, &[object], field.class));
                }
                let value = self.stored(insn);
                self.effect(Op::PutField(field.access), Type::Void, &[object, value])
            }
            Code::GetStatic | Code::PutStatic => {
                let field = self.linked(environment.field(site, insn))?;
                self.initialize(field.uninitialized);
                if insn.op == Code::PutStatic {
                    let value = self.stored(insn);
                    return Some(self.effect(Op::PutStatic(field.access), Type::Void, &[value]));
                }
                match environment.static_value(&field) {
                    Some(constant) => self.out.constant(ty, constant),
                    None => self.load(Op::GetStatic(field.access), ty, &[], field.class),
                }
            }
            Code::ArrayLength => {
                let array = self.object(insn.b)?;
                self.out.emit(Op::ArrayLength, Type::Int, &[array])
            }
            Code::ArrayLoad | Code::ArrayStore => {
                let (array, index) = (self.object(insn.b)?, self.read(insn.c, Type::Int));
                self.checked_index(array, index)?;
                if insn.op == Code::ArrayLoad {
                    return Some(self.out.emit(Op::ArrayLoad(insn.ty), ty, &[array, index]));
                }
                if ty == Type::Ref {
                    let value = self.read(insn.a, ty);
                    self.check_store(array, value)?;
                }
                let value = self.stored(insn);
                self.effect(Op::ArrayStore(insn.ty), Type::Void, &[array, index, value])
            }
            Code::FillArray => self.fill_array(insn)?,
            Code::New => {
                let class = self.linked(environment.class(site, insn))?;
                self.initialize(class);
                if environment.class_info(class).is_plain {
                    return Some(self.repeatable(Op::New(class), Type::Ref, &[]));
                }
                // Making it again would leave one that is never constructed, but may yet be finalized.
                let state = self.state(Resume::After);
                self.checkpoint = None;
                self.with_state(Op::New(class), Type::Ref, &[], state)
            }
            Code::NewArray => {
                let (class, length) = (self.linked(environment.class(site, insn))?, self.read(insn.b, Type::Int));
                self.repeatable(Op::NewArray { class, element: insn.ty }, Type::Ref, &[length])
            }
            Code::NewMultiArray => {
                let (class, lengths) = (self.linked(environment.class(site, insn))?, self.arguments(insn));
                self.repeatable(Op::NewMultiArray(class), Type::Ref, &lengths)
            }
            Code::CheckCast | Code::InstanceOf => self.type_test(insn)?,
            Code::MonitorEnter | Code::MonitorExit => {
                let (object, state) = (self.object(insn.a)?, self.state(Resume::After));
                self.checkpoint = None;
                self.out.graph.has_locks = true;
                if let Op::New(_) = self.out.graph[object].op {
                    self.locked = object;
                }
                let op = if insn.op == Code::MonitorEnter { Op::MonitorEnter } else { Op::MonitorExit };
                self.with_state(op, Type::Void, &[object], state)
            }
            Code::NullCheck => self.object(insn.a)?,
            Code::Throw => {
                let exception = self.object(insn.a)?;
                self.before_escape(&[exception]);
                self.dispatch(exception, None).map(|()| NodeId::NONE)?
            }
            op if op.is_invoke() => self.invoke(insn)?,
            _ => {
                let constant = self.linked(environment.constant(site, insn))?;
                self.out.constant(ty, constant)
            }
        })
    }

    fn check_store(&mut self, array: NodeId, value: NodeId) -> Reached {
        let condition = Condition { test: Test::Storable, a: array, b: value };
        if matches!(self.out.decide(condition), Decision::Known(true)) {
            return Some(());
        }
        // Most arrays are of just their declared class.
        let fact = self.out.fact(array);
        let is_array = fact.class != NO_CLASS && self.out.environment.class_info(fact.class).element == Type::Ref;
        if is_array && !fact.exact && !self.has_failed(Reason::ClassGuess) {
            self.guard(Condition::instance(array, fact.class, true, OnNull::Impossible), true, Reason::ClassGuess)?;
        }
        self.check(condition, Reason::ArrayStore)
    }

    fn fill_array(&mut self, insn: &Insn) -> Reached<NodeId> {
        let (array, (count, words)) = (self.object(insn.a)?, self.frame().body.code.counted(insn.b));
        let (size, ty) = (1usize << insn.ty.size_shift(), insn.ty.widened());
        if let Some(last) = count.checked_sub(1) {
            let last = self.out.int(last as i32);
            self.checked_index(array, last)?;
        }
        for index in 0..count {
            let bytes = (index * size..(index + 1) * size).map(|at| words[at / 4] >> (at % 4 * 8) & 0xff);
            let bits = bytes.rev().fold(0, |bits, byte| bits << 8 | i64::from(byte));
            let inputs = [array, self.out.int(index as i32), self.out.graph.constant(ty, bits)];
            self.effect(Op::ArrayStore(insn.ty), Type::Void, &inputs);
        }
        Some(NodeId::NONE)
    }

    fn type_test(&mut self, insn: &Insn) -> Reached<NodeId> {
        let object = self.read(insn.b, Type::Ref);
        let Some(class) = self.out.environment.class(self.out.site, insn) else {
            // The class is not resolved for null.
            let exists = self.is_not_null(object);
            self.guard(exists, false, Reason::Unlinked)?;
            return Some(self.out.int(0));
        };
        let is_cast = insn.op == Code::CheckCast;
        let condition = Condition::instance(object, class, false, if is_cast { OnNull::Passes } else { OnNull::Fails });
        match self.out.decide(condition) {
            Decision::Known(true) => return Some(self.out.int(1)),
            Decision::Ask(Condition { test: Test::Instance { exact, .. }, .. }, _) => {
                self.guess_class(object, class, exact, is_cast)?;
            }
            _ => {}
        }
        if is_cast {
            return self.check(condition, Reason::Cast).map(|()| NodeId::NONE);
        }
        Some(self.out.emit(Op::Bool(condition.test), Type::Int, &[object]))
    }

    /// If a type test has only ever seen one class, guards that, which is cheaper and tells more.
    fn guess_class(&mut self, object: NodeId, tested: ClassId, is_cheap: bool, is_cast: bool) -> Reached {
        let (environment, fact) = (self.out.environment, self.out.fact(object));
        let Some(profile) = environment.type_profile(self.out.site) else { return Some(()) };
        let [(seen, count), (_, others)] = profile.rows;
        if count < EVIDENCE || others != 0 || self.has_failed(Reason::ClassGuess) {
            return Some(());
        }
        let is_possible = fact.class == NO_CLASS || environment.is_subclass(seen, fact.class);
        let is_useful = if is_cast { environment.is_subclass(seen, tested) } else { !is_cheap };
        if !is_possible || !is_useful {
            return Some(());
        }
        if profile.count <= count {
            let exists = self.is_not_null(object);
            self.guard(exists, true, Reason::ClassGuess)?;
        }
        self.guard(Condition::instance(object, seen, true, OnNull::Passes), true, Reason::ClassGuess)
    }
}
