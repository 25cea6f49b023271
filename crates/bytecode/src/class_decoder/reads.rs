//! Checks that every register is read as what was written to it, which is all that the optimizer relies on.
//!
//! The dexer needs this in place of the verifier: it has no class hierarchy, and must not mind stale stack maps.

use crate::forward::{Forward, Transfer};
use crate::{Code, CodeBuf, CodeError, Insn, Operand, Type};

/// A register holds `Void` where it may be unwritten, or differs between paths.
struct Reads<'a>(Code<'a>);

pub(super) fn check(flow: &mut Forward<Type>, decoded: &CodeBuf) -> Result<(), CodeError> {
    let code = decoded.code();
    flow.registers.clone_from(&decoded.parameters);
    flow.registers.resize(code.register_count as usize, Type::Void);
    // Most methods are one block.
    let jumps = |insn: &Insn| insn.op.operands()[2] == Operand::Target;
    if code.handlers.is_empty() && !code.insns.iter().any(jumps) {
        return (0..code.insns.len()).try_for_each(|index| Reads(code).step(index, &mut flow.registers));
    }
    flow.solve(&code, &mut Reads(code))
}

impl Transfer for Reads<'_> {
    type Value = Type;
    type Error = CodeError;

    #[inline]
    fn step(&mut self, index: usize, registers: &mut [Type]) -> Result<(), CodeError> {
        let (insn, mut is_sound) = (&self.0.insns[index], true);
        insn.for_each_use(&self.0, |register, ty| is_sound &= registers[register as usize] == ty);
        if !is_sound {
            let message = "A variable is read as a type that it may not hold";
            return Err(CodeError { offset: self.0.offsets[index], message });
        }
        if let Some((register, ty)) = insn.defined() {
            registers[register as usize] = ty;
        }
        Ok(())
    }

    fn join(&mut self, _: Type, _: Type) -> Type {
        Type::Void
    }
}
