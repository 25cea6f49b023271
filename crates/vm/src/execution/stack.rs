//! Walking a thread's frames. The thread must be the caller, or stopped.

use std::ops::ControlFlow;

use dexel_abi::Ref;
use dexel_abi::frame::*;
use dexel_abi::memory::OPTIMIZED_CODE;
use dexel_bytecode::{Insn, Type};

use crate::{Args, Body, Method, Thread, jit, vm};

/// A physical frame.
#[derive(Clone, Copy)]
pub struct Frame {
    pub fp: usize,
    /// The frame pointer of the frame that this one called; zero for a stub that called Rust.
    pub callee_fp: usize,
    /// Whether what it called is a service, which leaves the arguments of an invoke with this frame.
    pub is_in_service: bool,
}

#[derive(Clone, Copy)]
pub enum FrameKind {
    Entry,
    Service,
    Native(Args),
    Prologue(Args),
    /// Run by the interpreter or baseline code.
    Template(&'static Body),
    Optimized,
}

/// A running method, whether it has a frame of its own or was inlined.
#[derive(Clone, Copy)]
pub struct Activation {
    pub method: &'static Method,
    /// Its body and the index of the current instruction; none for a native method.
    pub position: Option<(&'static Body, u32)>,
}

impl Activation {
    pub fn at(body: &'static Body, index: u32) -> Activation {
        Activation { method: body.method(), position: Some((body, index)) }
    }

    pub fn all_in(frames: impl Iterator<Item = Frame>) -> Vec<Activation> {
        let mut all = Vec::new();
        for frame in frames {
            let _ = frame.activations::<()>(&mut |activation| {
                all.push(activation);
                ControlFlow::Continue(())
            });
        }
        all
    }

    /// As [`Activation::all_in`], but reading each frame only when it is reached.
    pub fn each_in(frames: impl Iterator<Item = Frame>) -> impl Iterator<Item = Activation> {
        frames.flat_map(|frame| {
            let mut own = smallvec::SmallVec::<[Activation; 4]>::new();
            let _ = frame.activations::<()>(&mut |activation| {
                own.push(activation);
                ControlFlow::Continue(())
            });
            own
        })
    }

    /// Whether stack traces leave it out.
    #[inline]
    pub fn is_hidden(&self) -> bool {
        self.method.hints().contains(crate::Hints::HIDDEN) && !vm().options.show_hidden_frames
    }

    /// The current offset in the original code.
    pub fn offset(&self) -> u32 {
        self.position.map_or(0, |(body, index)| body.code().offsets[index as usize])
    }
}

impl Frame {
    /// The frame of a stub that called Rust.
    pub fn innermost(fp: usize) -> Frame {
        Frame { fp, callee_fp: 0, is_in_service: false }
    }

    #[inline]
    pub fn slot<T>(self, offset: isize) -> *mut T {
        self.fp.wrapping_add_signed(offset) as *mut T
    }

    #[inline]
    fn read<T: Copy>(self, offset: isize) -> T {
        // SAFETY: callers pass offsets that the ABI gives for this kind of frame.
        unsafe { *self.slot(offset) }
    }

    /// The frame that this one called, for its slots only.
    pub fn callee(self) -> Frame {
        Frame::innermost(self.callee_fp)
    }

    /// Where the frame goes on when its callee returns.
    #[inline]
    pub fn pc(self) -> usize {
        if self.callee_fp == 0 { 0 } else { self.callee().read(RETURN_ADDRESS) }
    }

    /// The stack pointer when its callee has returned.
    pub fn sp(self) -> usize {
        self.callee_fp + STACK_ARGUMENTS as usize
    }

    #[inline]
    pub fn kind(self) -> FrameKind {
        let pc = self.pc();
        if OPTIMIZED_CODE.contains(&pc) || pc == vm().stubs.deoptimize_on_return {
            return FrameKind::Optimized;
        }
        match self.read::<u32>(TAG) {
            TAG_ENTRY => FrameKind::Entry,
            TAG_SERVICE => FrameKind::Service,
            TAG_NATIVE => FrameKind::Native(Args { fp: self.fp }),
            TAG_PROLOGUE => FrameKind::Prologue(Args { fp: self.fp }),
            body => FrameKind::Template(Body::from_id(body)),
        }
    }

    /// The frame that called this one, which must not be an entry frame.
    #[inline]
    pub fn caller(self) -> Frame {
        let is_in_service = self.callee_fp == 0 && self.read::<u32>(TAG) == TAG_SERVICE;
        Frame { fp: self.read(0), callee_fp: self.fp, is_in_service }
    }

    /// The index of a template frame's current instruction.
    #[inline]
    pub fn insn_index(self, body: &Body) -> u32 {
        (self.read::<u32>(INSN) - body.header.insns) / size_of::<Insn>() as u32
    }

    /// A register of a template frame.
    #[inline]
    pub fn register(self, body: &Body, register: u32) -> *mut u64 {
        self.slot(8 * register as isize - body.header.registers_below as isize)
    }

    /// Calls `visit` for the methods that run in this frame, innermost first.
    #[inline]
    pub fn activations<B>(self, visit: &mut impl FnMut(Activation) -> ControlFlow<B>) -> ControlFlow<B> {
        match self.kind() {
            FrameKind::Entry | FrameKind::Service | FrameKind::Prologue(_) => ControlFlow::Continue(()),
            FrameKind::Native(args) => visit(Activation { method: args.method(), position: None }),
            FrameKind::Template(body) => visit(Activation::at(body, self.insn_index(body))),
            FrameKind::Optimized => jit::activations(self, visit),
        }
    }

    /// Visits the references that the frame holds; unless `young_only`, also what keeps its code loaded.
    pub fn visit_references(self, young_only: bool, visit: &mut dyn FnMut(&mut Ref)) {
        // SAFETY: the slots are in this frame, whose thread is stopped, and hold references in their low half.
        let mut visit_slot = |slot: *mut u64| visit(unsafe { &mut *slot.cast() });
        let method = match self.kind() {
            FrameKind::Entry | FrameKind::Service => return,
            FrameKind::Optimized => return jit::visit_references(self, young_only, visit),
            FrameKind::Native(args) | FrameKind::Prologue(args) => {
                let references = args.method().argument_types().enumerate().filter(|(_, ty)| *ty == Type::Ref);
                references.for_each(|(index, _)| visit_slot(args.slot(index)));
                args.method()
            }
            FrameKind::Template(body) => {
                let registers = body.reference_maps().at(self.insn_index(body), !self.is_in_service);
                registers.for_each(|register| visit_slot(self.register(body, register)));
                body.method()
            }
        };
        if !young_only {
            visit(&mut { method.class().header.shape.keeps_alive });
        }
    }
}

impl Thread {
    /// The frames from the innermost outwards, across calls from Rust.
    pub fn frames(&self) -> impl Iterator<Item = Frame> + use<> {
        let stub = |fp: usize| (fp != 0).then_some(Frame::innermost(fp));
        std::iter::successors(stub(self.header.last_frame.get()), move |frame| match frame.kind() {
            FrameKind::Entry => stub(frame.read(EARLIER_LAST_FRAME)),
            _ => Some(frame.caller()),
        })
    }

    /// As [`Thread::frames`], but a virtual thread's do not go on into its carrier's.
    pub fn own_frames(&self) -> impl Iterator<Item = Frame> + use<> {
        let boundary = self.mounts().find(|mount| mount.is_virtual_thread).map_or(usize::MAX, |mount| mount.boundary);
        self.frames().take_while(move |frame| frame.fp < boundary)
    }

    /// The frame of the Java code that called the current service.
    pub fn calling_frame(&self) -> Frame {
        Frame::innermost(self.header.last_frame.get()).caller()
    }

    /// Calls `visit` for each running method, innermost first, until it breaks. It must not reach a safepoint.
    pub fn walk<B>(&self, mut visit: impl FnMut(Activation) -> ControlFlow<B>) -> Option<B> {
        self.own_frames().try_for_each(|frame| frame.activations(&mut visit)).break_value()
    }

    /// Every running method, innermost first.
    pub fn activations(&self) -> Vec<Activation> {
        Activation::all_in(self.own_frames())
    }

    /// Makes the current call into the runtime end with a jump to `pc` in `frame`.
    pub fn resume_in(&self, frame: Frame, pc: usize, value: u64) {
        let resume = &self.header.resume;
        resume.sp.set(frame.sp());
        resume.fp.set(frame.fp);
        resume.value.set(value);
        resume.image_words.set(0);
        resume.pc.set(pc);
    }
}
