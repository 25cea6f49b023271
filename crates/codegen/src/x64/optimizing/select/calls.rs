//! The entry, calls, and the operations that may need the runtime.

use dexel_abi::calls::Service;
use dexel_abi::frame::STACK_ARGUMENTS;
use dexel_abi::metadata::{DISPATCH_DIRECT, DISPATCH_LOOKUP};
use dexel_abi::object::CLASS_OFFSET;
use dexel_ir::{CallKind, ClassId, Failure, MethodId, NodeId, Op, Routine, Type};
use smallvec::SmallVec;

use super::super::MACHINE;
use super::super::inst::{Address, Inst};
use crate::optimizing::Entry;
use crate::optimizing::lowering::Lowering;
use crate::regalloc::{Kind, Timing, VReg};
use crate::x64::asm::{R10, R11, R12, R13, R14, RAX, RBX, S64};
use crate::x64::sequences::{ARGUMENTS, METHOD, RESULT};

const ALL_REGISTERS: u64 = MACHINE.allocatable[0] | MACHINE.allocatable[1];
const KEPT_BY_C: u64 = 1 << RBX.0 | 1 << R12.0 | 1 << R13.0 | 1 << R14.0;

impl Lowering<'_> {
    pub fn select_entry(&mut self, entry: Entry, nodes: &[NodeId]) {
        let graph = self.graph;
        if entry == Entry::Loop {
            self.osr_buffer = self.temp(Kind::Long);
            self.fixed_def(self.osr_buffer, RESULT);
        }
        let parameters = nodes.iter().filter_map(|&node| match graph[node].op {
            Op::Parameter(index) => Some((node, index as usize)),
            _ => None,
        });
        let mut words = SmallVec::<[(NodeId, VReg); 6]>::new();
        for (node, index) in parameters.clone().filter(|&(_, index)| index < ARGUMENTS.len()) {
            words.push((node, self.word_for(node)));
            self.fixed_def(words[words.len() - 1].1, ARGUMENTS[index]);
        }
        self.push(Inst::Nothing, Timing::Early);
        words.into_iter().for_each(|(node, word)| self.take_word(node, word));
        for (node, index) in parameters.filter(|&(_, index)| index >= ARGUMENTS.len()) {
            self.load(
                graph[node].ty,
                node,
                Address::Frame(STACK_ARGUMENTS as i32 + 8 * (index - ARGUMENTS.len()) as i32),
            );
        }
    }

    /// The value that stands for `node` while it is in a general register.
    fn word_for(&mut self, node: NodeId) -> VReg {
        if self.kind(node).class() == 0 { node.into() } else { self.temp(Kind::Long) }
    }

    fn take_word(&mut self, node: NodeId, word: VReg) {
        if word != node.into() {
            self.reinterpret(self.size(node), node, word);
        }
    }

    fn class_word(&mut self, class: ClassId) -> VReg {
        self.new_constant(Kind::Int, self.binder.class(class).address)
    }

    fn push_safepoint(&mut self, inst: Inst, clobbers: u64) {
        let pushed = self.push_with_state(inst, Timing::Late);
        (pushed.is_safepoint, pushed.clobbers) = (true, pushed.clobbers | clobbers);
    }

    fn push_call(&mut self, inst: Inst) {
        let pushed = self.push_with_state(inst, Timing::Early);
        (pushed.is_safepoint, pushed.is_call, pushed.clobbers) = (true, true, ALL_REGISTERS);
    }

    /// A service that is always called.
    fn service(&mut self, service: Service, operands: &[VReg], result: Option<NodeId>) {
        for (&operand, register) in operands.iter().zip([R10, R11]) {
            self.fixed(operand, register);
        }
        let inst = Inst::Service { service, dst: result.map(|node| self.fixed_def(node, RAX)) };
        self.push_call(inst);
    }

    pub(super) fn select_call(&mut self, op: Op, node: NodeId, inputs: &[NodeId]) {
        match op {
            Op::Call { kind, method, .. } => self.invoke(kind, method, node, inputs),
            Op::Leaf(routine @ Routine::IdentityHash) => {
                let (object, routine) = (self.reg(inputs[0]), self.binder.routine(routine));
                let inst = Inst::IdentityHash { object, routine, dst: self.def(node) };
                self.push(inst, Timing::Early);
            }
            Op::Leaf(routine) => {
                self.pass(inputs);
                let word = (self.graph[node].ty != Type::Void).then(|| self.temp(Kind::Long));
                word.into_iter().for_each(|word| _ = self.fixed_def(word, RESULT));
                let pushed = self.push(Inst::Leaf(self.binder.routine(routine)), Timing::Early);
                pushed.clobbers = ALL_REGISTERS & !KEPT_BY_C;
                word.into_iter().for_each(|word| self.take_word(node, word));
            }
            Op::New(class) => {
                let (units, class) = (self.binder.class(class).allocation_units, self.class_word(class));
                if units == u32::MAX {
                    return self.service(Service::NewInstance, &[class], Some(node));
                }
                let inst = Inst::New { class: self.reg_or_imm(class), units, dst: self.def(node) };
                self.push_safepoint(inst, 0);
            }
            Op::NewArray { class, element } => {
                let class = self.class_word(class);
                self.new_array(node, class, inputs[0], element);
            }
            Op::NewArrayOf => self.new_array(node, inputs[0].into(), inputs[1], Type::Ref),
            Op::NewMultiArray(class) => self.new_multi_array(node, class, inputs),
            Op::Initialize(class) => {
                let class = self.class_word(class);
                let inst = Inst::Initialize { class: self.reg_or_imm(class) };
                self.push_safepoint(inst, 0);
            }
            Op::MonitorEnter | Op::MonitorExit => {
                let object = self.reg(inputs[0]);
                self.push_safepoint(
                    if op == Op::MonitorEnter { Inst::Lock(object) } else { Inst::Unlock(object) },
                    1 << RAX.0,
                );
            }
            Op::Poll => self.push_safepoint(Inst::Poll, 0),
            Op::Throw { .. } => self.throw(Service::Throw, inputs),
            Op::Raise(Failure::NullPointer) => self.throw(Service::ThrowNullPointer, inputs),
            Op::Raise(Failure::DivideByZero) => self.throw(Service::ThrowDivideByZero, inputs),
            Op::Raise(Failure::IndexOutOfBounds) => self.throw(Service::ThrowIndexOutOfBounds, inputs),
            Op::Raise(Failure::ClassCast) => self.throw(Service::ThrowClassCast, inputs),
            Op::Raise(Failure::ArrayStore) => self.throw(Service::ThrowArrayStore, inputs),
            _ => unreachable!("{op:?} is not in a finished graph"),
        }
    }

    fn throw(&mut self, service: Service, inputs: &[NodeId]) {
        let operands: SmallVec<[VReg; 2]> = inputs.iter().map(|&input| input.into()).collect();
        self.service(service, &operands, None);
        self.push(Inst::Unreachable, Timing::Early);
    }

    fn new_array(&mut self, node: NodeId, class: VReg, length: NodeId, element: Type) {
        let (class, length) = (self.reg_or_imm(class), self.reg_or_imm(length));
        let inst = Inst::NewArray { class, length, shift: element.size_shift() as u8, dst: self.def(node) };
        self.push_safepoint(inst, 0);
    }

    fn new_multi_array(&mut self, node: NodeId, class: ClassId, lengths: &[NodeId]) {
        let count = self.integer(Kind::Int, lengths.len() as i64);
        self.store_word(0, count);
        for (index, &length) in lengths.iter().enumerate() {
            self.store_word(index + 1, length.into());
        }
        let (class, words) = (self.class_word(class), self.temp(Kind::Long));
        let inst = Inst::Lea { size: S64, dst: self.def(words), address: Address::Stack(0) };
        self.push(inst, Timing::Early);
        self.service(Service::NewMultiArray, &[class, words], Some(node));
    }

    fn pass(&mut self, arguments: &[NodeId]) {
        for (&argument, register) in arguments.iter().zip(ARGUMENTS) {
            self.fixed(argument, register);
        }
    }

    fn invoke(&mut self, kind: CallKind, method: MethodId, node: NodeId, arguments: &[NodeId]) {
        let binding = self.binder.method(method);
        let mut target = self.new_constant(Kind::Int, binding.address);
        if kind != CallKind::Static && binding.dispatch != DISPATCH_DIRECT {
            let class = self.temp(Kind::Int);
            let address = self.field(arguments[0], CLASS_OFFSET);
            self.load(Type::Int, class, address);
            let declared = std::mem::replace(&mut target, self.temp(Kind::Int));
            if binding.dispatch == DISPATCH_LOOKUP {
                let inst =
                    Inst::Lookup { class: self.reg(class), key: self.reg_or_imm(declared), dst: self.def(target) };
                self.push(inst, Timing::Early);
            } else {
                let address = self.metadata(class, binding.dispatch);
                self.load(Type::Int, target, address);
            }
        }
        for (index, &argument) in arguments.iter().skip(ARGUMENTS.len()).enumerate() {
            self.store_word(index, argument.into());
        }
        self.pass(arguments);
        self.fixed(target, METHOD);
        let word = (self.graph[node].ty != Type::Void).then(|| self.word_for(node));
        word.into_iter().for_each(|word| _ = self.fixed_def(word, RESULT));
        self.push_call(Inst::Call);
        word.into_iter().for_each(|word| self.take_word(node, word));
    }
}
