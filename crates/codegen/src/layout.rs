//! How much room the interpreter and baseline code need for a method's frame and sites.

use dexel_abi::frame::{REGISTER_ARGUMENTS, TEMPLATE_HEADER};
use dexel_abi::metadata::{BranchSite, LinkSite, TypeSite};
use dexel_bytecode::{Code, Insn, Op};

/// The size of an instruction's site, in units of eight bytes.
pub fn site_units(code: &Code, insn: &Insn) -> u32 {
    use Op::*;
    let bytes = match insn.op {
        InvokeVirtual | InvokeInterface | CheckCast | InstanceOf => size_of::<TypeSite>(),
        ConstString | ConstClass | ConstMethodType | ConstMethodHandle | ConstDynamic | GetField | PutField
        | GetStatic | PutStatic | New | NewArray | NewMultiArray | InvokeStatic | InvokeDirect | InvokeSuper
        | InvokePolymorphic | InvokeDynamic => size_of::<LinkSite>(),
        IfEq | IfNe | IfLt | IfGe | IfGt | IfLe | IfEqLit | IfNeLit | IfLtLit | IfGeLit | IfGtLit | IfLeLit => {
            size_of::<BranchSite>()
        }
        Switch => size_of::<u32>() * (code.counted(insn.b).0 + 1),
        Catch => size_of::<u32>(),
        _ => 0,
    };
    bytes.div_ceil(8) as u32
}

/// A body's `registers_below` and `frame_size`.
///
/// There is room for every register argument, so that the interpreter stores them without counting, and for one
/// word below register zero, where it drops a result whose register is `NO_REGISTER`.
pub fn frame_layout(code: &Code) -> (u32, u32) {
    use Op::*;
    let registers_below = TEMPLATE_HEADER + 8 * code.register_count.max(REGISTER_ARGUMENTS as u32);
    let outgoing_words = code.insns.iter().map(|insn| match insn.op {
        InvokeStatic | InvokeDirect | InvokeSuper | InvokeVirtual | InvokeInterface => {
            code.counted(insn.b).0.saturating_sub(REGISTER_ARGUMENTS)
        }
        InvokePolymorphic | InvokeDynamic => (code.counted(insn.b).0 + 1).saturating_sub(REGISTER_ARGUMENTS),
        NewMultiArray => code.counted(insn.b).0 + 1,
        _ => 0,
    });
    let outgoing_bytes = 8 * outgoing_words.fold(1, usize::max) as u32;
    (registers_below, (registers_below + outgoing_bytes).next_multiple_of(16))
}
