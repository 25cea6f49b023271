//! One stack instruction at a time.

use dexel_classfile::{Constant, tag};

use super::stack::BAD_OPERAND;
use super::{Step, Translator, byte_arrays, first_type};
use crate::Type::{Int, Ref};
use crate::jvm::opcode::{primitive_array, unary_result};
use crate::jvm::{Form, Instruction};
use crate::{NO_REGISTER, Op, Type};

pub(super) const BAD_CONSTANT: &str = "Illegal type at constant pool entry";

impl Translator<'_> {
    /// Gives whether control may go on to the next instruction.
    #[inline(always)]
    pub(super) fn translate(&mut self, instruction: &Instruction) -> Step<bool> {
        let operand = instruction.operand;
        match instruction.form {
            Form::Nop => {}
            Form::Const(ty) => self.push_constant(ty, small_constant(ty, operand)),
            Form::Jsr => self.push_constant(Ref, 0),
            Form::Ldc { wide } => self.load_constant(operand, wide)?,
            Form::Load(ty) => self.push_register(self.variable(operand)?, ty),
            Form::Store(ty) => self.store(self.variable(operand)?, ty)?,
            Form::Increment => {
                let variable = self.variable(operand)?;
                self.release_variable(variable, self.work.stack.len());
                self.emit(Op::AddLit, Int, variable, variable, instruction.second as i16 as u32);
            }
            Form::Pop { slots } => self.discard(slots)?,
            Form::Dup { slots, below } => self.duplicate(slots, below)?,
            Form::Swap => self.swap()?,

            Form::Binary(op, ty) | Form::Shift(op, ty) if ty == Int && self.try_literal_form(op)? => {}
            Form::Binary(op, ty) => self.compute(op, ty, [ty, ty], ty)?,
            Form::Shift(op, ty) => self.compute(op, ty, [ty, Int], ty)?,
            Form::Compare(op, ty) => self.compute(op, ty, [ty, ty], Int)?,
            Form::Unary(op, ty) => self.compute_with(op, ty, ty, 0, unary_result(op, ty))?,

            Form::IfZero(op, ty) => {
                self.settle(1)?;
                let [a] = self.pop_registers([ty])?;
                self.emit_jump(op, ty, a, 0, operand)?;
            }
            Form::If(op, ty) => self.compare_and_branch(op, ty, operand)?,
            Form::Goto | Form::Ret => {
                self.settle(0)?;
                return self.emit_jump(Op::Goto, Type::Void, 0, 0, operand).map(|()| false);
            }
            Form::Switch => return self.switch(operand).map(|()| false),
            Form::Return(ty) => return self.return_value(ty).map(|()| false),
            Form::Throw => return self.consume(Op::Throw).map(|()| false),
            Form::End => return Err("Control flow falls through code end"),
            Form::StrayRet => return Err("Illegal return from subroutine"),

            Form::Field(op) => self.access_field(op, operand)?,
            Form::Invoke(op) => self.invoke(op, operand)?,
            Form::ArrayLength => self.compute_with(Op::ArrayLength, Ref, Ref, 0, Int)?,
            Form::ArrayLoad(ty) => self.compute(Op::ArrayLoad, ty, [Ref, Int], ty.widened())?,
            Form::ArrayStore(ty) => {
                let [array, index, value] = self.pop_registers([Ref, Int, ty.widened()])?;
                self.emit(Op::ArrayStore, ty, value, array, index);
            }
            Form::New => self.produce(Op::New, Ref, self.class(operand)?),
            Form::NewPrimitiveArray => {
                let [_, element] = *primitive_array(operand).ok_or("Illegal primitive array type")?;
                self.compute_with(Op::NewArray, Type::of_descriptor(element), Int, 0, Ref)?;
            }
            Form::NewObjectArray => self.compute_with(Op::NewArray, Ref, Int, self.class(operand)?, Ref)?,
            Form::NewMultiArray => self.new_multi_array(self.class(operand)?, usize::from(instruction.second >> 8))?,
            Form::CheckCast => self.check_cast(self.class(operand)?)?,
            Form::InstanceOf => self.compute_with(Op::InstanceOf, Ref, Ref, self.class(operand)?, Int)?,
            Form::Monitor(op) => self.consume(op)?,
        }
        Ok(true)
    }

    #[inline]
    fn variable(&self, slot: u32) -> Step<u32> {
        let register = self.work.variables.get(slot as usize).copied();
        register.filter(|&register| register != NO_REGISTER).ok_or("Illegal local variable number")
    }

    #[inline]
    fn class(&self, index: u32) -> Step<u32> {
        if self.pool.tag(index) == tag::CLASS { Ok(index) } else { Err(BAD_CONSTANT) }
    }

    /// `a = $c`
    #[inline]
    fn produce(&mut self, op: Op, ty: Type, c: u32) {
        let a = self.push_result(ty.widened());
        self.emit(op, ty, a, 0, c);
    }

    /// `a = b op c`
    #[inline]
    fn compute(&mut self, op: Op, ty: Type, operands: [Type; 2], result: Type) -> Step {
        let [b, c] = self.pop_registers(operands)?;
        let a = self.push_result(result);
        self.emit(op, ty, a, b, c);
        Ok(())
    }

    /// `a = op b`, where `c` is not a register.
    #[inline(always)]
    fn compute_with(&mut self, op: Op, ty: Type, operand: Type, c: u32, result: Type) -> Step {
        let [b] = self.pop_registers([operand])?;
        let a = self.push_result(result);
        self.emit(op, ty, a, b, c);
        Ok(())
    }

    /// `op a`, on an object.
    fn consume(&mut self, op: Op) -> Step {
        let [a] = self.pop_registers([Ref])?;
        self.emit(op, Ref, a, 0, 0);
        Ok(())
    }

    /// Emits the `Lit` form of an operation on `Int`, if it has one and an operand allows it.
    fn try_literal_form(&mut self, op: Op) -> Step<bool> {
        let (literal_op, commutes) = match op {
            Op::Add => (Op::AddLit, true),
            Op::Sub => (Op::AddLit, false),
            Op::Mul => (Op::MulLit, true),
            Op::And => (Op::AndLit, true),
            Op::Shl => (Op::ShlLit, false),
            Op::Shr => (Op::ShrLit, false),
            Op::Ushr => (Op::UshrLit, false),
            _ => return Ok(false),
        };
        let Some(literal) =
            self.pop_literal(Int).or_else(|| if commutes { self.take_literal_below(Int) } else { None })
        else {
            return Ok(false);
        };
        let literal = match op {
            Op::Sub => literal.wrapping_neg(),
            Op::Shl | Op::Shr | Op::Ushr => literal & 31,
            _ => literal,
        };
        self.compute_with(literal_op, Int, Int, literal, Int).map(|()| true)
    }

    fn compare_and_branch(&mut self, op: Op, ty: Type, target: u32) -> Step {
        const WITH_LITERAL: [Op; 6] = [Op::IfEqLit, Op::IfNeLit, Op::IfLtLit, Op::IfGeLit, Op::IfGtLit, Op::IfLeLit];
        const REVERSED: [Op; 6] = [Op::IfEqLit, Op::IfNeLit, Op::IfGtLit, Op::IfLeLit, Op::IfLtLit, Op::IfGeLit];
        self.settle(2)?;
        let condition = op as usize - Op::IfEq as usize;
        let (op, [a], b) = if let Some(literal) = self.pop_literal(ty) {
            (WITH_LITERAL[condition], self.pop_registers([ty])?, literal)
        } else if let Some(literal) = self.take_literal_below(ty) {
            (REVERSED[condition], self.pop_registers([ty])?, literal)
        } else {
            let [a, b] = self.pop_registers([ty, ty])?;
            (op, [a], b)
        };
        self.emit_jump(op, ty, a, b, target)
    }

    fn switch(&mut self, operand: u32) -> Step {
        self.settle(1)?;
        let [key] = self.pop_registers([Int])?;
        let (keys, targets) = self.source.switch(operand);
        let (cases, default) = (&targets[..keys.len()], targets[keys.len()]);
        if keys.is_empty() {
            return self.emit_jump(Op::Goto, Type::Void, 0, 0, default);
        }
        let table = self.out.extra.len() as u32;
        self.out.extra.push(keys.len() as u32);
        self.out.extra.extend_from_slice(keys);
        self.out.extra.extend_from_slice(cases);
        cases.iter().try_for_each(|&target| self.reach(target))?;
        self.emit_jump(Op::Switch, Int, key, table, default)
    }

    fn return_value(&mut self, ty: Type) -> Step {
        if ty != self.return_type.widened() {
            return Err("Wrong return type in function");
        }
        let [value] = if ty == Type::Void { [0] } else { self.pop_registers([ty])? };
        if let Some(lock) = self.lock {
            self.work.exits.push(self.out.insns.len() as u32);
            self.emit(Op::MonitorExit, Ref, lock, 0, 0);
        }
        self.emit(Op::Return, self.return_type, value, 0, 0);
        Ok(())
    }

    fn load_constant(&mut self, index: u32, wide: bool) -> Step {
        match self.pool.get(index) {
            Constant::Integer(value) => self.push_constant(Int, (value as u32).into()),
            Constant::Float(bits) => self.push_constant(Type::Float, bits.into()),
            Constant::Long(value) => self.push_constant(Type::Long, value as u64),
            Constant::Double(bits) => self.push_constant(Type::Double, bits),
            Constant::String { .. } => self.produce(Op::ConstString, Ref, index),
            Constant::Class { .. } => self.produce(Op::ConstClass, Ref, index),
            Constant::MethodType { .. } => self.produce(Op::ConstMethodType, Ref, index),
            Constant::MethodHandle { .. } => self.produce(Op::ConstMethodHandle, Ref, index),
            Constant::Dynamic { .. } => self.produce(Op::ConstDynamic, self.value_type(index)?, index),
            _ => return Err(BAD_CONSTANT),
        }
        if self.work.stack.last().is_some_and(|top| top.ty.is_wide() == wide) { Ok(()) } else { Err(BAD_CONSTANT) }
    }

    /// The type of a field or a dynamic constant.
    #[inline]
    fn value_type(&self, index: u32) -> Step<Type> {
        let descriptor = self.pool.utf8(self.pool.name_and_type_indexes(index).1);
        Some(first_type(descriptor)).filter(|&ty| ty != Type::Void).ok_or(BAD_CONSTANT)
    }

    fn access_field(&mut self, op: Op, field: u32) -> Step {
        if self.pool.tag(field) != tag::FIELD {
            return Err(BAD_CONSTANT);
        }
        let ty = self.value_type(field)?;
        match op {
            Op::GetField => self.compute_with(op, ty, Ref, field, ty.widened())?,
            Op::GetStatic => self.produce(op, ty, field),
            Op::PutField => {
                let [object, value] = self.pop_registers([Ref, ty.widened()])?;
                self.emit(op, ty, value, object, field);
            }
            _ => {
                let [value] = self.pop_registers([ty.widened()])?;
                self.emit(op, ty, value, 0, field);
            }
        }
        Ok(())
    }

    fn check_cast(&mut self, class: u32) -> Step {
        let top = self.base_of(1)?;
        if self.work.stack[top].ty != Ref {
            return Err(BAD_OPERAND);
        }
        // The inference of byte arrays retypes the register too.
        let is_isolated = self.options.isolate_casts || byte_arrays::is_byte_or_boolean(self.pool.class_name(class));
        let object = if is_isolated { self.isolate(top) } else { self.register_at(top, Ref)? };
        self.emit(Op::CheckCast, Ref, 0, object, class);
        Ok(())
    }
}

#[inline]
fn small_constant(ty: Type, value: u32) -> u64 {
    match ty {
        Type::Float => (value as f32).to_bits().into(),
        Type::Double => f64::from(value).to_bits(),
        _ => value.into(),
    }
}
