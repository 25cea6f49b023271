//! The mock runtime: it records what generated code asks of it, and does the least that lets the code go on.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;

use dexel_abi::calls::{RuntimeFunctions, Service};
use dexel_abi::frame::{self, REGISTER_ARGUMENTS};
use dexel_abi::metadata::{BodyHeader, ClassHeader, LinkSite, MethodHeader};
use dexel_abi::thread::ThreadHeader;
use dexel_bytecode::{Insn, Op};

use crate::machine::{Machine, Request, at};

pub const FUNCTIONS: RuntimeFunctions = RuntimeFunctions { service, native, prologue, prepare, lookup, flush_snapshot };

/// The exception that the runtime itself throws.
pub const RUNTIME_EXCEPTION: u32 = 0x7777;
const SNAPSHOT_BYTES: usize = 8;

type Hook = Box<dyn Fn(&Machine, Frame, Service)>;

#[derive(Default)]
pub struct State {
    pub requests: RefCell<Vec<Request>>,
    pub uncaught: Cell<Option<Request>>,
    /// Runs at each service, with the frame that asked for it.
    pub hook: RefCell<Option<Hook>>,
    /// The cell that linking gives to instructions with an appendix.
    pub appendix: Cell<u32>,
    /// Whether `Service::Link` leaves sites unlinked, as while a class is being initialized.
    pub is_initializing: Cell<bool>,
    pub native_calls: RefCell<Vec<Vec<u64>>>,
    pub multi_array_words: RefCell<Vec<u64>>,
    pub polls_at_entry: Cell<u32>,
    pub overflowed: Cell<bool>,
    snapshot: RefCell<Vec<u32>>,
}

thread_local! {
    /// What `lookup` answers for a class and a key; otherwise zero.
    pub static LOOKUPS: RefCell<HashMap<(u32, u32), u32>> = RefCell::default();
    /// The entry that `prepare` gives.
    pub static PREPARED_ENTRY: Cell<u64> = const { Cell::new(0) };
}

#[derive(Clone, Copy)]
pub struct Frame(pub usize);

impl Frame {
    pub fn slot<T>(self, offset: isize) -> &'static mut T {
        at(self.0.wrapping_add_signed(offset))
    }

    pub fn caller(self) -> Frame {
        Frame(*self.slot(0))
    }

    fn tag(self) -> u32 {
        *self.slot(frame::TAG)
    }

    pub fn body(self) -> &'static BodyHeader {
        at(self.tag())
    }

    pub fn insn_index(self) -> u32 {
        (*self.slot::<u32>(frame::INSN) - self.body().insns) / size_of::<Insn>() as u32
    }

    pub fn go_to(self, index: u32) {
        *self.slot(frame::INSN) = self.body().insns + index * size_of::<Insn>() as u32;
    }

    pub fn register(self, number: u32) -> &'static mut u64 {
        self.slot(8 * number as isize - self.body().registers_below as isize)
    }
}

impl Machine {
    pub fn on_service(&self, hook: impl Fn(&Machine, Frame, Service) + 'static) {
        self.runtime.hook.replace(Some(Box::new(hook)));
    }

    /// The services asked for since the last time, except for linking.
    pub fn services(&self) -> Vec<Service> {
        let all = self.runtime.requests.take().into_iter().map(|request| request.service);
        all.filter(|&service| service != Service::Link).collect()
    }

    pub fn link(&self, body: &BodyHeader, insn: &Insn) -> u32 {
        let site = at::<LinkSite>(body.sites + 8 * u32::from(insn.site));
        if matches!(insn.op, Op::InvokeDynamic | Op::InvokePolymorphic) {
            site.detail.store(self.runtime.appendix.get(), Relaxed);
        }
        if !self.runtime.is_initializing.get() {
            site.link.store(insn.c, Relaxed);
        }
        insn.c
    }

    /// Where this tier takes over a frame at a loop header or a handler.
    pub fn entry_at(&self, frame: Frame, index: u32) -> usize {
        self.bodies.borrow()[&frame.tag()].entries.get(&index).copied().unwrap_or(self.stubs.interpreter_resume)
    }

    pub fn resume(&self, frame: Frame, pc: usize, value: u64) {
        let resume = &self.thread.resume;
        resume.pc.set(pc);
        resume.fp.set(frame.0);
        resume.sp.set(frame.0 - frame.body().frame_size as usize);
        resume.value.set(value);
        resume.image_words.set(0);
    }

    /// Goes on at the nearest handler, of any class, or else returns to Rust.
    fn unwind(&self, exception: u32) -> bool {
        let mut callee = Frame(self.thread.last_frame.get());
        while callee.caller().tag() != frame::TAG_ENTRY {
            let frame = callee.caller();
            let handlers = self.bodies.borrow()[&frame.tag()].code.handlers.clone();
            if let Some(handler) = handlers.iter().find(|it| (it.start..it.end).contains(&frame.insn_index())) {
                frame.go_to(handler.target);
                self.resume(frame, self.entry_at(frame, handler.target), exception.into());
                return true;
            }
            callee = frame;
        }
        let resume = &self.thread.resume;
        resume.pc.set(*callee.slot(frame::RETURN_ADDRESS));
        resume.fp.set(callee.caller().0);
        resume.sp.set(callee.0);
        resume.image_words.set(0);
        false
    }

    /// All that the barrier has logged since the last time.
    pub fn snapshot(&self) -> Vec<u32> {
        flush_snapshot(&self.thread);
        self.runtime.snapshot.take()
    }
}

/// The machine of a thread, and its stub frame, which must be aligned and have this tag.
fn entered(thread: &ThreadHeader, tag: u32) -> (&'static Machine, Frame) {
    let frame = Frame(thread.last_frame.get());
    assert_eq!((frame.0 % 16, frame.tag()), (0, tag));
    clobber_registers();
    (at(std::ptr::from_ref(thread) as usize), frame)
}

/// Changes every register that a Rust function may change.
fn clobber_registers() {
    // SAFETY: all the registers written are declared as clobbered.
    unsafe {
        std::arch::asm!(
            ".irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11; mov \\register, -1; .endr",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15; pcmpeqd xmm\\n, xmm\\n; .endr",
            clobber_abi("C"),
        );
    }
}

extern "C" fn service(thread: &ThreadHeader, service: Service, first: u64, second: u64) -> u64 {
    use Service::*;
    let (machine, stub) = entered(thread, frame::TAG_SERVICE);
    let frame = stub.caller();
    let operands = match service {
        NewArray | ThrowIndexOutOfBounds | ThrowClassCast => [first as u32, second as u32],
        NewInstance | NewMultiArray | MonitorEnter | MonitorExit | Throw | ThrowArrayStore => [first as u32, 0],
        _ => [0, 0],
    };
    let request = Request { service, operands, insn: frame.insn_index() };
    machine.runtime.requests.borrow_mut().push(request);
    if let Some(hook) = &*machine.runtime.hook.borrow() {
        hook(machine, frame, service);
    }
    let answer = match service {
        Link => machine.link(frame.body(), at(*frame.slot::<u32>(frame::INSN))),
        NewInstance => machine.object(operands[0]),
        NewArray if operands[1] as i32 >= 0 => machine.array(operands[0], operands[1]),
        NewMultiArray => {
            let words = (0..=*at::<u64>(second)).map(|index| *at::<u64>(second + 8 * index));
            machine.runtime.multi_array_words.replace(words.collect());
            machine.array(operands[0], 0)
        }
        Throw
        | NewArray
        | ThrowNullPointer
        | ThrowDivideByZero
        | ThrowIndexOutOfBounds
        | ThrowClassCast
        | ThrowArrayStore => {
            if !machine.unwind(if service == Throw { operands[0] } else { RUNTIME_EXCEPTION }) {
                machine.runtime.uncaught.set(Some(request));
            }
            0
        }
        Poll => {
            thread.stack_limit.store(0, Relaxed);
            0
        }
        _ => 0,
    };
    answer.into()
}

extern "C" fn native(thread: &ThreadHeader) -> u64 {
    let (machine, stub) = entered(thread, frame::TAG_NATIVE);
    let method: u32 = *stub.slot(frame::METHOD);
    let argument = |index: usize| match index.checked_sub(REGISTER_ARGUMENTS) {
        None => *stub.slot::<u64>(frame::SAVED_ARGUMENTS + 8 * index as isize),
        Some(word) => *stub.slot(frame::STACK_ARGUMENTS + 8 * word as isize),
    };
    let count = at::<MethodHeader>(method).argument_count as usize;
    machine.runtime.native_calls.borrow_mut().push((0..count).map(argument).collect());
    method.into()
}

extern "C" fn prologue(thread: &ThreadHeader, lowest: usize) {
    let (machine, stub) = entered(thread, frame::TAG_PROLOGUE);
    let frame_size = machine.body(*stub.slot(frame::METHOD)).frame_size as usize;
    assert!(lowest <= stub.0 - frame_size);
    if thread.stack_limit.compare_exchange(usize::MAX, 0, Relaxed, Relaxed).is_ok() {
        machine.runtime.polls_at_entry.update(|polls| polls + 1);
    } else {
        machine.runtime.overflowed.set(true);
        machine.unwind(RUNTIME_EXCEPTION);
    }
}

extern "C" fn prepare(method: u32) {
    clobber_registers();
    at::<MethodHeader>(method).entry.store(PREPARED_ENTRY.get(), Relaxed);
}

extern "C" fn lookup(class: u32, key: u32) -> u32 {
    clobber_registers();
    let is_superclass = at::<ClassHeader>(class).display.contains(&key);
    LOOKUPS.with_borrow(|lookups| lookups.get(&(class, key)).copied()).unwrap_or(is_superclass.into())
}

extern "C" fn flush_snapshot(thread: &ThreadHeader) {
    clobber_registers();
    let (machine, heap): (&Machine, _) = (at(std::ptr::from_ref(thread) as usize), &thread.heap);
    let logged = heap.snapshot_end.get().saturating_sub(SNAPSHOT_BYTES)..heap.snapshot_top.get();
    machine.runtime.snapshot.borrow_mut().extend(logged.step_by(4).map(|address| *at::<u32>(address)));
    heap.snapshot_top.set(machine.metadata(SNAPSHOT_BYTES) as usize);
    heap.snapshot_end.set(heap.snapshot_top.get() + SNAPSHOT_BYTES);
}
