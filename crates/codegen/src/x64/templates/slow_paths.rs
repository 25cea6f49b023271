//! The rarely taken parts of templates, which are emitted after all the rest.

use dexel_abi::calls::Service;
use dexel_abi::frame;

use crate::Stubs;
use crate::x64::asm::*;
use crate::x64::sequences::{array_length, frame_slot};

#[derive(Clone, Copy)]
pub(in crate::x64) enum Work {
    /// The second operand is not `r10`.
    Service {
        service: Service,
        operands: [Option<RegOrImm>; 2],
        answer: Option<Reg>,
    },
    OutOfBounds {
        array: Reg,
        index: Reg,
    },
    WriteBarrier {
        slot: Mem,
    },
    SubtypeCheck {
        class: Reg,
        wanted: RegOrImm,
    },
    LookUpMethod {
        class: Reg,
        method: RegOrImm,
    },
    ProfileType {
        site: Mem,
        class: Reg,
    },
    /// The float is in `xmm0`.
    FloatToInt {
        int_size: Size,
        float_size: Size,
        dst: Reg,
    },
    Fence,
}

impl Work {
    pub(in crate::x64) const fn service(service: Service) -> Work {
        Work::Service { service, operands: [None; 2], answer: None }
    }

    pub(super) const fn service_on(service: Service, first: RegOrImm, second: Option<RegOrImm>) -> Work {
        Work::Service { service, operands: [Some(first), second], answer: None }
    }

    pub(super) const fn answering_in(mut self, register: Reg) -> Work {
        if let Work::Service { answer, .. } = &mut self {
            *answer = Some(register);
        }
        self
    }

    /// Whether control comes back to the template.
    pub(in crate::x64) fn returns(&self) -> bool {
        use Service::*;
        !matches!(
            self,
            Work::OutOfBounds { .. }
                | Work::Service {
                    service: ThrowNullPointer | ThrowDivideByZero | ThrowClassCast | ThrowArrayStore,
                    ..
                }
        )
    }
}

pub(in crate::x64) struct SlowPath {
    entry: Label,
    back: Option<Label>,
    work: Work,
    /// The address of the instruction, or the register that holds it.
    insn: RegOrImm,
}

impl SlowPath {
    /// A path that comes back, if it does, to the end of the code so far.
    #[inline]
    pub(in crate::x64) fn new(asm: &mut Assembler, entry: Label, work: Work, insn: RegOrImm) -> SlowPath {
        SlowPath { entry, back: work.returns().then(|| asm.here()), work, insn }
    }

    pub(in crate::x64) fn emit(&self, asm: &mut Assembler, stubs: &Stubs) {
        let call_service = |asm: &mut Assembler, service| {
            asm.save_insn(self.insn);
            asm.call_address(stubs.service(service));
        };
        asm.bind(self.entry);
        match self.work {
            Work::Service { service, operands, answer } => {
                for (register, operand) in [R10, R11].into_iter().zip(operands) {
                    if let Some(operand) = operand {
                        asm.mov_value(register, operand);
                    }
                }
                call_service(asm, service);
                if let Some(answer) = answer {
                    asm.mov(S32, answer, R10);
                }
            }
            Work::OutOfBounds { array, index } => {
                asm.mov(S32, R10, index);
                asm.mov(S32, R11, array_length(array));
                call_service(asm, Service::ThrowIndexOutOfBounds);
            }
            Work::WriteBarrier { slot } => asm.write_barrier_slow(stubs, slot),
            Work::SubtypeCheck { class, wanted } => asm.subtype_check_slow(stubs, class, wanted),
            Work::LookUpMethod { class, method } => asm.look_up_method_slow(stubs, class, method),
            Work::ProfileType { site, class } => {
                asm.lea(S32, R10, site);
                asm.mov(S32, R11, class);
                asm.call_address(stubs.profile_type);
            }
            Work::FloatToInt { int_size, float_size, dst } => asm.float_to_int_slow(int_size, float_size, dst, XMM0),
            Work::Fence => asm.store_load_fence(),
        }
        if let Some(back) = self.back {
            asm.jmp(back);
        }
    }
}

impl Assembler {
    /// Records the current instruction in an interpreter or baseline frame.
    #[inline]
    pub(in crate::x64) fn save_insn(&mut self, insn: RegOrImm) {
        self.store_value(S32, frame_slot(frame::INSN), insn);
    }
}
