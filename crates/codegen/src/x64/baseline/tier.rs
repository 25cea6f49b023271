//! The baseline compiler's answers to the templates.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::Acquire;

use dexel_abi::frame::REGISTER_ARGUMENTS;
use dexel_abi::metadata::{ClassHeader, LinkSite, MethodHeader};
use dexel_bytecode::{Insn, NO_REGISTER};

use super::{Emitter, Recording};
use crate::Stubs;
use crate::x64::asm::*;
use crate::x64::sequences::*;
use crate::x64::templates::{self, Linked, Operand, SlowPath, Tier, Work};

impl Deref for Emitter<'_> {
    type Target = Assembler;

    fn deref(&self) -> &Assembler {
        self.asm
    }
}

impl DerefMut for Emitter<'_> {
    fn deref_mut(&mut self) -> &mut Assembler {
        self.asm
    }
}

impl<'a> Emitter<'a> {
    fn operand(&self, operand: Operand) -> u32 {
        match operand {
            Operand::A => self.insn.a,
            Operand::B => self.insn.b,
            Operand::C => self.insn.c,
        }
    }

    fn insn_address(&self) -> RegOrImm {
        RegOrImm::Imm((self.body.insns + self.index * size_of::<Insn>() as u32) as i32)
    }

    fn site_address(&self) -> usize {
        self.body.sites as usize + 8 * usize::from(self.insn.site)
    }

    fn known<T>(&self) -> Option<Linked<'a, T>> {
        // SAFETY: templates ask for the header that the instruction's link is the address of.
        self.known_link().map(|link| Linked::Known(link as i32, unsafe { &*(link as usize as *const T) }))
    }

    fn in_register(&mut self, register: u32) -> Reg {
        self.cache.find(register).unwrap_or_else(|| {
            let (copy, slot) = (self.cache.take(), self.slot(register));
            self.mov(S64, copy, slot);
            self.cache.remember(register, copy);
            copy
        })
    }

    fn first_argument(&self) -> u32 {
        self.code.arguments(self.insn.b).next().expect("the call has a receiver").register()
    }

    fn load_float(&mut self, dst: Xmm, operand: Operand, size: Size) {
        let slot = self.slot(self.operand(operand));
        self.float_load(size, dst, slot);
    }

    /// Copies a register to the word at `offset` above the stack pointer. Uses `r10`.
    fn pass_on_stack(&mut self, register: u32, offset: usize) {
        let slot = self.slot(register);
        self.mov(S64, R10, slot);
        self.store(S64, Mem::base(RSP, offset as i32), R10);
    }
}

impl<'a> Tier<'a> for Emitter<'a> {
    fn stubs(&self) -> &'a Stubs {
        self.stubs
    }

    fn counts(&self) -> bool {
        self.recording >= Recording::Counts
    }

    fn profiles(&self) -> bool {
        self.recording == Recording::Profile
    }

    fn input(&mut self, operand: Operand, _: Size) -> Reg {
        self.in_register(self.operand(operand))
    }

    fn input_anywhere(&mut self, operand: Operand) -> Rm {
        let register = self.operand(operand);
        self.cache.find(register).map_or(self.slot(register).into(), Rm::from)
    }

    fn input_to_change(&mut self, operand: Operand, size: Size) -> Reg {
        let (source, copy) = (self.input_anywhere(operand), self.cache.take());
        self.mov(size, copy, source);
        copy
    }

    fn output(&mut self) -> Reg {
        self.cache.take()
    }

    fn define(&mut self, value: Reg) {
        let slot = self.slot(self.insn.a);
        self.store(S64, slot, value);
        self.cache.overwrite(self.insn.a);
        self.cache.remember(self.insn.a, value);
    }

    fn right_float(&mut self, operand: Operand, size: Size) {
        self.load_float(XMM1, operand, size);
    }

    fn left_float(&mut self, operand: Operand, size: Size) {
        self.load_float(XMM0, operand, size);
    }

    fn define_float(&mut self) {
        let slot = self.slot(self.insn.a);
        self.float_store(S64, slot, XMM0);
        self.cache.overwrite(self.insn.a);
    }

    fn literal(&mut self, operand: Operand) -> RegOrImm {
        RegOrImm::Imm(self.operand(operand) as i32)
    }

    fn load_wide_literal(&mut self, dst: Reg) {
        self.asm.mov_imm(dst, u64::from(self.insn.c) << 32 | u64::from(self.insn.b));
    }

    fn site(&mut self) -> Mem {
        Mem::absolute(self.site_address())
    }

    fn known_link(&self) -> Option<u32> {
        // SAFETY: templates ask only at an instruction whose site starts with a link.
        let site = unsafe { &*(self.site_address() as *const LinkSite) };
        Some(site.link.load(Acquire)).filter(|&link| link != 0)
    }

    fn known_class(&self) -> Option<Linked<'a, ClassHeader>> {
        self.known()
    }

    fn known_method(&self) -> Option<Linked<'a, MethodHeader>> {
        self.known()
    }

    fn body(&self, offset: usize) -> Mem {
        Mem::absolute(self.body_address() + offset)
    }

    fn is_non_null(&self, operand: Operand) -> bool {
        self.cache.is_non_null(self.operand(operand))
    }

    fn learn_non_null(&mut self, operand: Operand) {
        self.cache.learn_non_null(self.operand(operand));
    }

    fn passed_safepoint(&mut self) {
        self.cache.forget_copies();
    }

    fn save_insn(&mut self) {
        self.asm.save_insn(self.insn_address());
    }

    fn defer(&mut self, entry: Label, work: Work) {
        let insn = self.insn_address();
        self.slow_paths.push(SlowPath::new(self.asm, entry, work, insn));
    }

    fn jump(&mut self) {
        self.asm.jmp(self.label(self.insn.c));
    }

    fn jump_if(&mut self, cond: Cond) {
        self.asm.jcc(cond, self.label(self.insn.c));
    }

    fn switch(&mut self) {
        self.emit_switch();
    }

    fn receiver(&mut self) -> Reg {
        self.check_receiver();
        self.in_register(self.first_argument())
    }

    fn check_receiver(&mut self) {
        let register = self.first_argument();
        if !self.cache.is_non_null(register) {
            let receiver = self.in_register(register);
            templates::check_null(self, receiver);
            self.cache.learn_non_null(register);
        }
    }

    fn call_method(&mut self, appendix: bool) {
        let on_stack = |position: usize| 8 * (position - REGISTER_ARGUMENTS);
        let arguments = self.code.arguments(self.insn.b);
        let count = arguments.len();
        for (position, argument) in arguments.enumerate() {
            match ARGUMENTS.get(position) {
                Some(&register) => self.asm.mov(S64, register, self.slot(argument.register())),
                None => self.pass_on_stack(argument.register(), on_stack(position)),
            }
        }
        match ARGUMENTS.get(count) {
            _ if !appendix => {}
            Some(&register) => self.mov(S32, register, R11),
            None => self.store(S64, Mem::base(RSP, on_stack(count) as i32), R11),
        }
        self.save_insn();
        self.call_indirect(METHOD_ENTRY);
        self.cache.forget_copies();
        if self.insn.a != NO_REGISTER {
            self.define(RESULT);
        }
    }

    fn spread_arguments(&mut self) {
        let arguments = self.code.arguments(self.insn.b);
        self.store_imm(S64, Mem::base(RSP, 0), arguments.len() as i32);
        arguments.zip(1..).for_each(|(argument, position)| self.pass_on_stack(argument.register(), 8 * position));
    }
}
