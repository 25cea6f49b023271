//! The DEX instructions with lists of registers, whose results a `move-result` takes.

use dexel_dexfile::{Instruction, Opcode};

use super::translate::{Translator, width};
use super::{DexConstant, Flaw, Note, Step, require};
use crate::{Argument, Insn, NO_REGISTER, Op, Type, is_signature_polymorphic};

const WRONG_ARGUMENTS: &str = "the argument registers do not match the prototype";

impl Translator<'_> {
    /// The register of the next instruction, if that is the `move-result` for a `ty`.
    fn take_result(&mut self, ty: Type) -> Option<u32> {
        let form = [Type::Int, Type::Long, Type::Ref].iter().position(|&it| it == width(ty))?;
        let next = self.next_move.take_if(|next| next.opcode == Opcode::MOVE_RESULT.plus(form as u8))?;
        Some(next.registers[0].into())
    }

    pub(super) fn invoke(&mut self, instruction: &Instruction) -> Step {
        let (op, proto, operand) = self.callee(instruction)?;
        let proto = self.dex.proto(proto)?;
        let mut registers = instruction.operands();
        let list = self.draft.code.extra.len();
        self.draft.code.extra.push(0);
        if !matches!(op, Op::InvokeStatic | Op::InvokeDynamic) {
            let receiver = registers.next().ok_or(Flaw(WRONG_ARGUMENTS))?;
            self.draft.code.extra.push(Argument::new(receiver, Type::Ref).0);
            if op == Op::InvokePolymorphic {
                self.emit(Op::NullCheck, Type::Ref, receiver, 0, 0);
            }
        }
        for parameter in proto.parameters.iter() {
            let (ty, register) = (self.type_of(parameter)?.widened(), registers.next().ok_or(Flaw(WRONG_ARGUMENTS))?);
            require(ty != Type::Void && (!ty.is_wide() || registers.next() == Some(register + 1)), WRONG_ARGUMENTS)?;
            self.draft.code.extra.push(Argument::new(register, ty).0);
        }
        require(registers.len() == 0, WRONG_ARGUMENTS)?;
        self.draft.code.extra[list] = (self.draft.code.extra.len() - list - 1) as u32;
        let (ty, shape) = (self.type_of(proto.return_type)?, self.shape_of(proto.return_type)?);
        let result = self.take_result(ty).unwrap_or(NO_REGISTER);
        self.emit_noted(Note::Declares(shape), Insn::new(op, ty, result, list as u32, operand));
        Ok(())
    }

    /// The operation, the index of the call's prototype, and the pool operand.
    fn callee(&self, instruction: &Instruction) -> Step<(Op, u32, u32)> {
        let Instruction { opcode, index, literal, .. } = *instruction;
        let op = match opcode {
            Opcode::INVOKE_VIRTUAL | Opcode::INVOKE_VIRTUAL_RANGE => Op::InvokeVirtual,
            Opcode::INVOKE_SUPER | Opcode::INVOKE_SUPER_RANGE => Op::InvokeSuper,
            Opcode::INVOKE_DIRECT | Opcode::INVOKE_DIRECT_RANGE => Op::InvokeDirect,
            Opcode::INVOKE_STATIC | Opcode::INVOKE_STATIC_RANGE => Op::InvokeStatic,
            Opcode::INVOKE_INTERFACE | Opcode::INVOKE_INTERFACE_RANGE => Op::InvokeInterface,
            Opcode::INVOKE_POLYMORPHIC | Opcode::INVOKE_POLYMORPHIC_RANGE => Op::InvokePolymorphic,
            _ => return Ok((Op::InvokeDynamic, self.dex.call_site(index)?.proto, index)),
        };
        let method = self.dex.method(index)?;
        if op != Op::InvokePolymorphic {
            return Ok((op, method.proto, index));
        }
        let class = dexel_classfile::descriptor::class_name(self.dex.type_descriptor(method.class)?);
        let name = self.dex.string(method.name)?;
        let is_polymorphic =
            is_signature_polymorphic(class.unwrap_or_default(), || name) && !name.starts_with(b"linkTo");
        require(is_polymorphic, "invoke-polymorphic names a method that is not signature-polymorphic")?;
        Ok((op, literal as u32, DexConstant::polymorphic_operand(index, literal as u32)))
    }

    pub(super) fn filled_new_array(&mut self, instruction: &Instruction) -> Step {
        let (array, length) = (self.object_temporary(), self.literal(Type::Int, instruction.count.into()));
        let component = self.new_array(array, length, instruction.index)?;
        require(!component.is_wide(), "filled-new-array of a wide type")?;
        for (index, element) in (0..).zip(instruction.operands()) {
            let index = self.literal(Type::Int, index);
            self.emit(Op::ArrayStore, component, element, array, index);
        }
        if let Some(result) = self.take_result(Type::Ref) {
            self.emit_noted(Note::Open, Insn::new(Op::Move, Type::Ref, result, array, 0));
        }
        Ok(())
    }
}
