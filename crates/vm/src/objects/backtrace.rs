//! A throwable's record of the stack.
//!
//! `Throwable.backtrace` is an `Object[]`: first an `int[]` with a method's address and a code offset for each
//! frame, then the mirrors that keep those methods from being unloaded.

use std::ops::ControlFlow;

use dexel_abi::Ref;
use dexel_bytecode::Type;

use crate::linking::arrays;
use crate::{Activation, Handle, Java, Method, Thread, class, field, vm};

pub struct Trace {
    frames: Vec<Activation>,
    /// Whether the throwable was made in a hidden frame.
    pub starts_hidden: bool,
}

/// The visible frames, without those that are making `throwable`.
fn visible_frames(thread: &Thread, throwable: Handle, most: usize) -> Trace {
    let class = throwable.class();
    let (mut frames, mut starts_hidden) = (Vec::with_capacity(32), false);
    let mut skipping = Some("fillInStackTrace");
    let mut visit = |frame: Activation| {
        while let Some(name) = skipping {
            if frame.method.name.is(name) && class.is_subtype_of(frame.method.class()) {
                return ControlFlow::Continue(());
            }
            skipping = (name != "<init>").then_some("<init>");
        }
        if frame.is_hidden() {
            starts_hidden |= frames.is_empty();
        } else {
            frames.push(frame);
        }
        if frames.len() < most { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    if vm().options.show_carrier_frames {
        let _ = thread.frames().try_for_each(|frame| frame.activations(&mut visit));
    } else {
        thread.walk(visit);
    }
    Trace { frames, starts_hidden }
}

fn backtrace_field() -> u32 {
    field!("java/lang/Throwable", "backtrace")
}

/// The methods and code offsets in the first `depth` frames of a backtrace.
pub fn frames_of(thread: &Thread, backtrace: Handle, depth: usize) -> Vec<(&'static Method, u32)> {
    let Some(backtrace) = backtrace.non_null() else { return Vec::new() };
    backtrace.element(thread, 0).with_elements(|words: &mut [i32]| {
        words
            .as_chunks()
            .0
            .iter()
            .take(depth)
            .map(|&[id, offset]| (Method::from_id(id as u32), offset as u32))
            .collect()
    })
}

impl Handle {
    /// `Throwable.fillInStackTrace`.
    pub fn fill_backtrace(self, thread: &Thread) -> Java<Trace> {
        let trace = visible_frames(thread, self, vm().options.max_stack_trace_depth);
        let mirrors = mirrors_to_keep(&trace.frames);
        self.allocate_backtrace(thread, trace.frames.len(), mirrors.len())?;
        self.write_backtrace(thread, &trace.frames, &mirrors);
        Ok(trace)
    }

    pub(super) fn reserve_backtrace(self, thread: &Thread, frames: usize) -> Java<()> {
        self.allocate_backtrace(thread, frames, frames)
    }

    pub(super) fn fill_reserved_backtrace(self, thread: &Thread) {
        let frames = visible_frames(thread, self, self.get_ref(thread, backtrace_field()).length() - 1).frames;
        self.write_backtrace(thread, &frames, &mirrors_to_keep(&frames));
    }

    pub(crate) fn copy_backtrace(self, thread: &Thread, other: Handle) {
        self.set_ref(thread, backtrace_field(), other.get_ref(thread, backtrace_field()));
        self.set(field!("java/lang/Throwable", "depth"), other.get::<i32>(field!("java/lang/Throwable", "depth")));
    }

    /// This throwable's frames, innermost first.
    pub fn backtrace_frames(self, thread: &Thread) -> Vec<(&'static Method, u32)> {
        let depth = self.get::<i32>(field!("java/lang/Throwable", "depth"));
        frames_of(thread, self.get_ref(thread, backtrace_field()), depth as usize)
    }

    fn allocate_backtrace(self, thread: &Thread, frames: usize, mirrors: usize) -> Java<()> {
        let backtrace =
            thread.new_array(class!("java/lang/Object").get(thread)?.array_class(thread)?, 1 + mirrors as i32)?;
        backtrace.set_element(thread, 0, thread.new_array(arrays::primitive_array(Type::Int), 2 * frames as i32)?);
        self.set(field!("java/lang/Throwable", "depth"), 0);
        self.set_ref(thread, backtrace_field(), backtrace);
        Ok(())
    }

    fn write_backtrace(self, thread: &Thread, frames: &[Activation], mirrors: &[Ref]) {
        let backtrace = self.get_ref(thread, backtrace_field());
        backtrace.element(thread, 0).with_elements(|words: &mut [i32]| {
            for (pair, frame) in words.as_chunks_mut().0.iter_mut().zip(frames) {
                *pair = [frame.method.id() as i32, frame.offset() as i32];
            }
        });
        for (index, mirror) in mirrors.iter().enumerate() {
            backtrace.set_element(thread, 1 + index, Handle::of_slot(mirror));
        }
        self.set(field!("java/lang/Throwable", "depth"), frames.len() as i32);
    }
}

/// Mirrors never move, so these stay good across a safepoint.
fn mirrors_to_keep(frames: &[Activation]) -> Vec<Ref> {
    let all = frames.iter().map(|frame| frame.method.class().header.shape.keeps_alive);
    let mut mirrors: Vec<Ref> = all.filter(|mirror| !mirror.is_null()).collect();
    mirrors.dedup();
    mirrors
}
