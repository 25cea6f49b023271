//! What each instruction needs of the frame, and does to it.

use dexel_classfile::tag;

use super::frame::{BAD_LOCAL_NUMBER, BAD_OPERAND, OVERFLOW};
use super::{BAD_CONSTANT, Verifier};
use crate::Type;
use crate::jvm::opcode::{primitive_array, unary_result};
use crate::jvm::{Form, Instruction};
use crate::verify::types::{Kind, Ty};
use crate::verify::{Checked, rejected, require};

const MAX_DIMENSIONS: u32 = 255;
/// The first version in which `ldc` may load a class.
const CLASS_CONSTANT_VERSION: u16 = 49;

impl Verifier<'_> {
    /// Gives whether control may go on to the next instruction.
    #[inline(always)]
    pub(super) fn execute(&mut self, instruction: Instruction) -> Checked<bool> {
        if self.handlers_are_stale & !self.active_handlers.is_empty() {
            self.flow_to_handlers()?;
        }
        let operand = instruction.operand;
        match instruction.form {
            Form::Nop => {}
            Form::Const(ty) => self.frame.push(Ty::of(ty))?,
            Form::Ldc { wide } => self.load_constant(operand, wide)?,
            Form::Load(ty) => self.frame.push(self.local_as(operand, ty)?)?,
            Form::Store(ty) => {
                let is_address = self.frame.stack.last().is_some_and(|top| top.is(Kind::ReturnAddress));
                let value = if is_address && ty == Type::Ref { self.frame.pop()? } else { self.pop_kind(ty)? };
                self.handlers_are_stale = true;
                self.frame.set_local(operand as usize, value)?;
            }
            Form::Increment => drop(self.local_as(operand, Type::Int)?),
            Form::Pop { slots } => {
                self.frame.stack.truncate(self.frame.position_below(self.frame.stack.len(), slots)?);
                self.frame.stack_slots -= usize::from(slots);
            }
            Form::Dup { slots, below } => self.duplicate(slots, below)?,
            Form::Swap => {
                let upper = self.frame.position_below(self.frame.stack.len(), 1)?;
                let lower = self.frame.position_below(upper, 1)?;
                self.frame.stack.swap(lower, upper);
            }

            Form::Binary(_, ty) => self.compute([ty, ty], ty)?,
            Form::Shift(_, ty) => self.compute([Type::Int, ty], ty)?,
            Form::Compare(_, ty) => self.compute([ty, ty], Type::Int)?,
            Form::Unary(op, ty) => self.compute([ty], unary_result(op, ty))?,

            Form::If(_, ty) | Form::IfZero(_, ty) => {
                self.pop_kind(ty)?;
                if matches!(instruction.form, Form::If(..)) {
                    self.pop_kind(ty)?;
                }
                self.flow_to(operand, None)?;
            }
            Form::Goto => return self.flow_to(operand, None).map(|()| false),
            Form::Switch => return self.switch(operand).map(|()| false),
            Form::Jsr => self.frame.push(Ty::new(Kind::ReturnAddress, operand))?,
            Form::Ret if self.frame.local(instruction.second.into()) == Ty::new(Kind::ReturnAddress, operand) => {
                return self.flow_to(operand, None).map(|()| false);
            }
            Form::Ret | Form::StrayRet => return Err(rejected("Illegal return from subroutine")),
            Form::Return(ty) => return self.return_value(ty).map(|()| false),
            Form::Throw => return self.pop_as(Ty::THROWABLE).map(|_| false),
            Form::End => return Err(rejected("Falling off the end of the code")),

            Form::Field(op) => self.access_field(op, operand)?,
            Form::Invoke(op) => self.invoke(op, operand, instruction.second)?,
            Form::ArrayLoad(ty) => {
                let element = self.pop_array_and_index(ty)?;
                self.frame.push(element)?;
            }
            Form::ArrayStore(ty) => {
                self.pop_as(if ty == Type::Ref { Ty::OBJECT } else { Ty::of(ty) })?;
                self.pop_array_and_index(ty)?;
            }
            Form::ArrayLength => {
                let array = self.frame.pop()?;
                if !self.relations.types.is_null_or(array, |array| array.dimensions() > 0) {
                    return Err(self.relations.unsuitable(
                        array,
                        "an array",
                        "Bad type on operand stack in arraylength",
                    ));
                }
                self.frame.push(Ty::INT)?;
            }
            Form::New => self.new_object(operand)?,
            Form::NewPrimitiveArray => {
                let descriptor = primitive_array(operand).ok_or_else(|| rejected("Illegal primitive array type"))?;
                self.new_array(Ty::primitive_array(Type::of_descriptor(descriptor[1])), 1)?;
            }
            Form::NewObjectArray => {
                let array = self.class_type(operand)?.array();
                require(array.dimensions() <= MAX_DIMENSIONS, "Array with too many dimensions")?;
                self.new_array(array, 1)?;
            }
            Form::NewMultiArray => {
                let (array, lengths) = (self.class_type(operand)?, u32::from(instruction.second >> 8));
                require(
                    (1..=array.dimensions()).contains(&lengths),
                    "Illegal dimension in multianewarray instruction",
                )?;
                self.new_array(array, lengths)?;
            }
            Form::CheckCast | Form::InstanceOf => {
                let class = self.class_type(operand)?;
                self.pop_as(Ty::OBJECT)?;
                self.frame.push(if instruction.form == Form::CheckCast { class } else { Ty::INT })?;
            }
            Form::Monitor(_) => drop(self.pop_reference()?),
        }
        Ok(true)
    }

    /// Pops a value of a primitive type, or any reference.
    #[inline]
    fn pop_kind(&mut self, ty: Type) -> Checked<Ty> {
        if ty == Type::Ref { self.pop_reference() } else { self.pop_as(Ty::of(ty)) }
    }

    /// `operands` starts at the top of the stack.
    #[inline]
    fn compute<const N: usize>(&mut self, operands: [Type; N], result: Type) -> Checked {
        for ty in operands {
            self.pop_as(Ty::of(ty))?;
        }
        self.frame.push(Ty::of(result))
    }

    #[inline]
    fn local_as(&self, slot: u32, ty: Type) -> Checked<Ty> {
        const BAD_LOCAL: &str = "Bad local variable type";
        let found = self.frame.local(slot as usize);
        if (found == Ty::of(ty)) | ((ty == Type::Ref) & found.is_reference()) {
            Ok(found)
        } else if slot as usize >= self.frame.max_locals {
            Err(rejected(BAD_LOCAL_NUMBER))
        } else if ty == Type::Ref {
            Err(self.relations.unsuitable(found, "reference type", BAD_LOCAL))
        } else {
            Err(self.relations.mismatch(found, Ty::of(ty), BAD_LOCAL))
        }
    }

    #[inline]
    fn duplicate(&mut self, slots: u8, below: u8) -> Checked {
        let frame = &mut self.frame;
        let end = frame.stack.len();
        let start = frame.position_below(end, slots)?;
        let destination = frame.position_below(start, below)?;
        (start..end).for_each(|position| frame.stack.push(frame.stack[position]));
        if below > 0 {
            frame.stack[destination..].rotate_right(end - start);
        }
        frame.stack_slots += usize::from(slots);
        require(frame.stack_slots <= frame.max_stack, OVERFLOW)
    }

    fn load_constant(&mut self, index: u32, wide: bool) -> Checked {
        let ty = match self.pool.tag(index) {
            tag::INTEGER => Ty::INT,
            tag::FLOAT => Ty::FLOAT,
            tag::LONG => Ty::LONG,
            tag::DOUBLE => Ty::DOUBLE,
            tag::STRING => Ty::STRING,
            tag::CLASS if self.class.version.major >= CLASS_CONSTANT_VERSION => Ty::CLASS,
            tag::METHOD_TYPE => Ty::METHOD_TYPE,
            tag::METHOD_HANDLE => Ty::METHOD_HANDLE,
            tag::DYNAMIC => self.value_type(index),
            _ => Ty::TOP,
        };
        require(ty != Ty::TOP && ty.is_wide() == wide, BAD_CONSTANT)?;
        self.frame.push(ty)
    }

    fn switch(&mut self, operand: u32) -> Checked {
        self.pop_as(Ty::INT)?;
        for case in 0..self.code.switch(operand).1.len() {
            self.flow_to(self.code.switch(operand).1[case], None)?;
        }
        Ok(())
    }

    fn return_value(&mut self, ty: Type) -> Checked {
        if ty == Type::Void {
            require(self.result == Ty::TOP, "Method expects a return value")?;
            return require(!self.frame.is_this_uninitialized, "Constructor must call super() or this() before return");
        }
        let value = self.pop_kind(ty)?;
        require(self.result != Ty::TOP, "Method does not expect a return value")?;
        self.relations.expect(value, self.result, "Bad return type")
    }

    /// Gives the type of the array's elements.
    #[inline]
    fn pop_array_and_index(&mut self, element: Type) -> Checked<Ty> {
        self.pop_as(Ty::INT)?;
        let array = self.frame.pop()?;
        let types = &mut self.relations.types;
        if element == Type::Ref {
            let component = types.reference_component(array);
            return component.ok_or_else(|| self.relations.unsuitable(array, "an array of references", BAD_OPERAND));
        }
        let wanted = Ty::primitive_array(element);
        let is_boolean = element == Type::Byte && array == Ty::primitive_array(Type::Boolean);
        if array == wanted || array == Ty::NULL || is_boolean {
            return Ok(Ty::of(element));
        }
        Err(self.relations.mismatch(array, wanted, BAD_OPERAND))
    }

    fn new_object(&mut self, class: u32) -> Checked {
        require(self.class_type(class)?.dimensions() == 0, "Illegal new instruction")?;
        // An object from an earlier run of this instruction must not be taken for the new one.
        let object = Ty::new(Kind::Uninitialized, self.at);
        require(!self.frame.stack.contains(&object), "Uninitialized object exists on backward branch")?;
        if self.frame.locals.contains(&object) {
            self.frame.replace(object, Ty::TOP);
            self.handlers_are_stale = true;
        }
        self.frame.push(object)
    }

    fn new_array(&mut self, array: Ty, lengths: u32) -> Checked {
        for _ in 0..lengths {
            self.pop_as(Ty::INT)?;
        }
        self.frame.push(array)
    }
}
