//! Calls, operations with a slow path, and the points at which code can stop.

use std::mem::offset_of;

use dexel_abi::calls::Service;
use dexel_abi::metadata::{ClassHeader, INITIALIZED};
use dexel_abi::object::{STATUS_OFFSET, status};
use dexel_ir::NodeId;

use super::super::inst::Inst;
use super::Emitter;
use crate::optimizing::info::Point;
use crate::x64::asm::{Cond, Label, Mem, R10, R11, RSP, Reg, RegOrImm, S8, S32, S64, Shift, Size, Xmm};
use crate::x64::sequences::{METHOD_ENTRY, STACK_LIMIT, field, metadata};

#[derive(Clone, Copy)]
pub enum StubOperand {
    /// The stub's register is left as it is.
    Keep,
    Word(RegOrImm),
    Bits(u64),
    Load(Mem),
    Address(Mem),
}

#[derive(Clone, Copy)]
pub enum SlowWork {
    /// Never comes back.
    Exit,
    /// A safepoint.
    Service {
        service: Service,
        operands: [StubOperand; 2],
        result: Option<Reg>,
    },
    Stub {
        address: usize,
        operands: [StubOperand; 2],
        result: Option<Reg>,
    },
    FirstNan {
        size: Size,
        dst: Xmm,
        left: Xmm,
        right: Xmm,
    },
    Saturate {
        from: Size,
        to: Size,
        dst: Reg,
        src: Xmm,
    },
}

impl SlowWork {
    pub fn helper(address: usize, operand: StubOperand) -> SlowWork {
        SlowWork::Stub { address, operands: [operand, StubOperand::Keep], result: None }
    }

    fn service(service: Service, operand: RegOrImm, result: Option<Reg>) -> SlowWork {
        SlowWork::Service { service, operands: [StubOperand::Word(operand), StubOperand::Keep], result }
    }
}

pub struct SlowPath {
    entry: Label,
    back: Label,
    work: SlowWork,
    node: NodeId,
    snapshot: u32,
}

impl Emitter<'_> {
    /// Emits `fast`, which may jump to the label that it is given; `work` then runs, and goes on after it.
    pub(super) fn with_slow_path(&mut self, work: SlowWork, fast: impl FnOnce(&mut Self, Label)) {
        let entry = self.asm.new_label();
        fast(self, entry);
        let back = self.asm.here();
        self.slow_paths.push(SlowPath { entry, back, work, node: self.node, snapshot: self.snapshot });
    }

    /// Where the current guard goes when it fails.
    pub(super) fn exit(&mut self) -> Label {
        let entry = self.asm.new_label();
        self.slow_paths.push(SlowPath {
            entry,
            back: entry,
            work: SlowWork::Exit,
            node: self.node,
            snapshot: self.snapshot,
        });
        entry
    }

    /// The next instruction makes the access that stands for a null check, if there is one.
    #[inline]
    pub(super) fn may_trap(&mut self) {
        if let Some(node) = std::mem::take(&mut self.trap).some() {
            self.points.push(Point { pc: self.asm.offset() + 1, node, snapshot: self.snapshot, landing_pad: 0 });
        }
    }

    /// Notes the call that was just emitted. Until the end, its landing pad is a label.
    fn returned(&mut self, landing_pad: u32) {
        self.points.push(Point { pc: self.asm.offset(), node: self.node, snapshot: self.snapshot, landing_pad });
    }

    /// The landing block of the current call, or zero. Only the last node before a terminator has one.
    fn landing_block(&self) -> u32 {
        let function = &self.lir.function;
        let last = function.successors_of(self.block).last().filter(|&&last| function.blocks[last as usize].is_landing);
        let nodes = &self.graph[self.graph[self.node].block].nodes;
        let throws_there = match self.graph[nodes[nodes.len() - 1]].op {
            dexel_ir::Op::Try => nodes[nodes.len() - 2] == self.node,
            _ => nodes[nodes.len() - 1] == self.node,
        };
        last.copied().filter(|_| throws_there).unwrap_or(0)
    }

    fn call_stub(&mut self, address: usize, operands: [StubOperand; 2]) {
        for (operand, register) in operands.into_iter().zip([R10, R11]) {
            match operand {
                StubOperand::Keep => {}
                StubOperand::Word(word) => self.asm.mov_value(register, word),
                StubOperand::Bits(bits) => self.asm.mov_imm(register, bits),
                StubOperand::Load(memory) => self.asm.mov(S32, register, memory),
                StubOperand::Address(memory) => self.asm.lea(S64, register, memory),
            }
        }
        self.asm.call_address(address);
    }

    fn take_answer(&mut self, result: Option<Reg>) {
        result.into_iter().for_each(|result| self.asm.mov(S32, result, R10));
    }

    pub(super) fn emit_slow_paths(&mut self) {
        let mut paths = std::mem::take(self.slow_paths);
        // Those that do run stay together, near the rest of the code.
        for exits in [false, true] {
            for path in paths.iter().filter(|path| matches!(path.work, SlowWork::Exit) == exits) {
                (self.node, self.snapshot) = (path.node, path.snapshot);
                self.asm.bind(path.entry);
                match path.work {
                    SlowWork::Exit => {
                        self.asm.call_address(self.stubs.service(Service::Deoptimize));
                        self.returned(0);
                        continue;
                    }
                    SlowWork::Service { service, operands, result } => {
                        self.call_stub(self.stubs.service(service), operands);
                        self.returned(0);
                        self.take_answer(result);
                    }
                    SlowWork::Stub { address, operands, result } => {
                        self.call_stub(address, operands);
                        self.take_answer(result);
                    }
                    SlowWork::FirstNan { size, dst, left, right } => {
                        let is_left = self.asm.new_label();
                        self.asm.float_compare(size, left, left);
                        self.asm.jcc_short(Cond::Parity, is_left);
                        self.asm.float_move(dst, right);
                        self.asm.jmp(path.back);
                        self.asm.bind(is_left);
                        self.asm.float_move(dst, left);
                    }
                    SlowWork::Saturate { from, to, dst, src } => self.asm.float_to_int_slow(to, from, dst, src),
                }
                self.asm.jmp(path.back);
            }
        }
        // The last return address lies within the code.
        self.asm.int3();
        paths.clear();
        *self.slow_paths = paths;
    }

    pub(super) fn runtime(&mut self, inst: &Inst) {
        match *inst {
            Inst::Call => {
                self.asm.call_indirect(METHOD_ENTRY);
                self.returned(self.landing_block());
            }
            Inst::Service { service, dst } => {
                self.asm.call_address(self.stubs.service(service));
                self.returned(self.landing_block());
                self.take_answer(dst.map(|dst| self.gpr(dst)));
            }
            Inst::Leaf(address) => {
                self.asm.mov_imm(R11, address as u64);
                self.asm.call_indirect(R11);
            }
            Inst::IdentityHash { dst, object, routine } => {
                let (dst, object) = (self.gpr(dst), self.gpr(object));
                let operands = [StubOperand::Word(object.into()), StubOperand::Bits(routine as u64)];
                self.with_slow_path(
                    SlowWork::Stub { address: self.stubs.call_routine, operands, result: Some(dst) },
                    |this, slow| {
                        this.jump_if_null(object, slow);
                        this.asm.mov(S32, R10, field(object, STATUS_OFFSET));
                        const { assert!((status::THIN | status::INFLATED) & status::HASHED == 0) };
                        this.asm.test_imm(S8, R10, status::HASHED as i32);
                        this.asm.jcc(Cond::Equal, slow);
                        this.asm.shift_imm(Shift::Shr, S32, R10, status::TAG_BITS as u8);
                        this.asm.mov(S32, dst, R10);
                    },
                );
            }
            Inst::Lookup { dst, class, key } => {
                let (dst, class, key) = (self.gpr(dst), self.gpr(class), self.reg_or_imm(key));
                let operands = [StubOperand::Word(class.into()), StubOperand::Word(key)];
                self.with_slow_path(
                    SlowWork::Stub { address: self.stubs.lookup, operands, result: Some(dst) },
                    |this, miss| {
                        let method = this.asm.probe_lookup_table(class, key, R10, R11, miss);
                        this.asm.mov(S32, dst, method);
                    },
                );
            }
            Inst::New { dst, class, units } => {
                let (dst, class) = (self.gpr(dst), self.reg_or_imm(class));
                self.with_slow_path(SlowWork::service(Service::NewInstance, class, Some(dst)), |this, slow| {
                    this.asm.allocate(dst, class, RegOrImm::Imm(units as i32), R10, slow);
                });
            }
            Inst::NewArray { dst, class, length, shift } => {
                let (dst, class, length) = (self.gpr(dst), self.reg_or_imm(class), self.reg_or_imm(length));
                let operands = [StubOperand::Word(class), StubOperand::Word(length)];
                self.with_slow_path(
                    SlowWork::Service { service: Service::NewArray, operands, result: Some(dst) },
                    |this, slow| {
                        this.asm.allocate_array(dst, class, length, shift.into(), R10, slow);
                    },
                );
            }
            Inst::Initialize { class } => {
                let class = self.reg_or_imm(class);
                self.with_slow_path(SlowWork::service(Service::Initialize, class, None), |this, slow| {
                    this.asm.cmp_imm(S32, metadata(class, offset_of!(ClassHeader, state)), INITIALIZED as i32);
                    this.asm.jcc(Cond::NotEqual, slow);
                });
            }
            Inst::Lock(object) => {
                let object = self.gpr(object);
                let work = SlowWork::service(Service::MonitorEnter, object.into(), None);
                self.with_slow_path(work, |this, slow| this.asm.thin_lock(object, R10, slow));
            }
            Inst::Unlock(object) => {
                let object = self.gpr(object);
                let work = SlowWork::service(Service::MonitorExit, object.into(), None);
                self.with_slow_path(work, |this, slow| this.asm.thin_unlock(object, R10, slow));
            }
            Inst::Poll => {
                let work = SlowWork::Service { service: Service::Poll, operands: [StubOperand::Keep; 2], result: None };
                self.with_slow_path(work, |this, slow| {
                    this.asm.cmp(S64, RSP, STACK_LIMIT);
                    this.asm.jcc(Cond::Below, slow);
                });
            }
            _ => unreachable!("{inst:?} does not need the runtime"),
        }
    }
}
