//! Replacing an optimized frame by the interpreter's frames: when a guard fails, when a call returns into invalid
//! code, and when an exception has a handler that was not compiled.

use dexel_abi::Ref;
use dexel_abi::calls::Service;
use dexel_abi::frame::{INSN, TAG};
use dexel_abi::object::ARRAY_DATA_OFFSET;
use dexel_bytecode::{Op, Type};
use dexel_codegen::optimizing::info::{self, Place, Stop, VirtualObject};
use dexel_ir::{FieldValue, Reason, Resume, Site};

use super::code::Code;
use super::frames::{address_of, stop_of};
use super::{environment, policy, registry, report, statistics};
use crate::execution::stack::Frame;
use crate::execution::unwind::{find_handler, unwind_from};
use crate::{Body, Class, Handle, Java, Thread, Value, vm};

/// The hardware number of the register that holds a call's result.
const RESULT_REGISTER: u8 = 0;
/// The same for a service's answer.
const ANSWER_REGISTER: u8 = 10;

/// How the innermost of the rebuilt frames goes on.
struct Continuation {
    /// How many inlined frames inside it are dropped.
    dropped: usize,
    insn: u32,
    pc: usize,
    /// The call's result or the exception.
    value: Value,
}

struct Rebuilder<'a> {
    thread: &'a Thread,
    frame: Frame,
    stop: Stop<'a>,
    objects: Vec<(u32, Handle)>,
}

pub(crate) fn deoptimize(thread: &Thread, service: Service) {
    let frame = thread.calling_frame();
    let (code, stop) = stop_of(frame);
    let innermost = stop.frames().next().expect("a point has a frame");
    let insn = &Body::from_id(innermost.site.body).code().insns[innermost.site.insn as usize];
    let mut next =
        Continuation { dropped: 0, insn: innermost.site.insn, pc: vm().stubs.interpreter_resume, value: Value::VOID };
    if let Some((site, reason)) = stop.failure() {
        learn(code, site, reason);
    }
    if innermost.resume == Resume::After {
        if service == Service::DeoptimizeOnReturn && !matches!(insn.op, Op::MonitorEnter | Op::MonitorExit) {
            let register = if insn.op == Op::New { ANSWER_REGISTER } else { RESULT_REGISTER };
            // SAFETY: the service's frame has saved every register.
            let word = unsafe { *address_of(frame, Place::General(register)) };
            (next.pc, next.value) = (vm().stubs.interpreter_return, Value::of_word(thread, insn.ty, word));
        } else {
            next.insn += 1;
        }
    }
    Rebuilder { thread, frame, stop, objects: Vec::new() }.run(next);
}

/// Whether an optimized frame takes the pending exception; if so, the thread's `resume` has been set.
pub(crate) fn catch(thread: &Thread, frame: Frame) -> bool {
    let (code, stop) = stop_of(frame);
    if let Some(pad) = stop.landing_pad().filter(|_| !code.is_invalid()) {
        thread.resume_in(frame, code.addresses.start + pad as usize, thread.pending.take().0.into());
        return true;
    }
    let handler_in = |(dropped, inlined): (usize, info::Frame)| {
        let insn = find_handler(thread, Body::from_id(inlined.site.body), inlined.site.insn)?;
        Some((dropped, Site { insn, ..inlined.site }))
    };
    let Some((dropped, handler)) = stop.frames().enumerate().filter(|_| !stop.is_unwinding()).find_map(handler_in)
    else {
        return false;
    };
    // Other code would not help an exception of the runtime's own, such as for want of memory.
    let thrower = stop.frames().next().expect("a point has a frame").site;
    let op = Body::from_id(thrower.body).code().insns[thrower.insn as usize].op;
    if stop.landing_pad().is_none() && !matches!(op, Op::New | Op::NewArray | Op::NewMultiArray | Op::MonitorExit) {
        learn(code, handler, Reason::Unreached);
    }
    let value = thread.take_exception().expect("an exception is pending").into();
    let next = Continuation { dropped, insn: handler.insn, pc: vm().stubs.interpreter_resume, value };
    Rebuilder { thread, frame, stop, objects: Vec::new() }.run(next);
    true
}

/// Withdraws code that guessed wrong, so that the next compilation does not repeat the guess.
fn learn(code: &Code, site: Site, reason: Reason) {
    let body = Body::from_id(site.body);
    let is_news = body.jit.failures.forgive(reason) || body.jit.failures.record(site.insn, reason);
    if registry::withdraw(code, &report::failure(body, site.insn, reason)) {
        policy::guessed_wrong(code.body, is_news);
    }
}

impl Rebuilder<'_> {
    fn run(mut self, next: Continuation) {
        statistics::count_deoptimization();
        match self.thread.with_extra_stack(|| self.make_objects()) {
            Ok(()) => self.write_frames(next),
            // Without its objects the frame cannot go on, so it ends as if it had thrown.
            Err(_) => unwind_from(self.thread, self.frame.caller()),
        }
    }

    /// A reference is stale after the next safepoint.
    fn word(&self, value: info::Value) -> u64 {
        // SAFETY: the places are the frame's own, and the cells are the code's.
        unsafe {
            match value {
                info::Value::Bits(bits) => bits,
                info::Value::FixedObject(reference) => reference.into(),
                info::Value::ObjectCell(cell) | info::Value::WordCell(cell) => (*(cell as usize as *const u32)).into(),
                info::Value::Virtual(key) => self.object(key).raw().0.into(),
                info::Value::Narrow(place) | info::Value::Reference(place) => {
                    (*address_of(self.frame, place).cast::<u32>()).into()
                }
                info::Value::Wide(place) => *address_of(self.frame, place),
            }
        }
    }

    fn object(&self, key: u32) -> Handle {
        self.objects.iter().find(|object| object.0 == key).expect("a point lists its virtual objects").1
    }

    fn allocate(&self, object: &VirtualObject) -> Java<(Handle, bool)> {
        let class = Class::from_id(object.class);
        if let Some(&(FieldValue::ITSELF, _, value)) = object.fields.first()
            && self.word(value) != 0
        {
            return Ok((self.thread.handle(Ref(self.word(value) as u32)), false));
        }
        let boxed =
            || object.fields.iter().find(|field| field.0 != FieldValue::ITSELF).map_or(0, |field| self.word(field.2));
        if let Some(shared) = object.is_box.then(|| environment::shared_box(self.thread, class, boxed())).flatten() {
            return Ok((shared, false));
        }
        let made = match object.length {
            Some(length) => self.thread.new_array(class, length as i32),
            None => self.thread.new_instance(class),
        };
        Ok((made?, true))
    }

    fn make_objects(&mut self) -> Java<()> {
        let mut blank = Vec::new();
        for object in self.stop.virtual_objects() {
            let (handle, is_new) = self.allocate(&object)?;
            self.objects.push((object.key, handle));
            (0..object.locks).for_each(|_| self.thread.monitor_enter(handle));
            blank.extend(is_new.then_some((handle, object)));
        }
        for (handle, object) in blank {
            for (position, ty, value) in object.fields.into_iter().filter(|field| field.0 != FieldValue::ITSELF) {
                let is_element = object.length.is_some();
                let offset = if is_element {
                    ARRAY_DATA_OFFSET + ((position as usize) << ty.size_shift())
                } else {
                    position as usize
                };
                let word = self.word(value);
                let value =
                    if ty == Type::Ref { self.thread.handle(Ref(word as u32)).into() } else { Value::Bits(word) };
                handle.set_value(self.thread, offset, ty, value);
            }
        }
        Ok(())
    }

    /// The outermost frame keeps the frame pointer, and with it the link to its caller. Not a safepoint.
    fn write_frames(&self, next: Continuation) {
        const LINK_WORDS: usize = 2;
        const _: () = assert!(TAG == -8 && INSN == -4);
        let frames: Vec<info::Frame> = self.stop.frames().skip(next.dropped).collect();
        let words_of = |inlined: &info::Frame| Body::from_id(inlined.site.body).header.frame_size as usize / 8;
        let length = frames.iter().map(|inlined| words_of(inlined) + LINK_WORDS).sum::<usize>() - LINK_WORDS;
        let sp = self.frame.fp - 8 * length;
        let mut image = self.thread.resume_image.borrow_mut();
        image.clear();
        for (depth, inlined) in frames.iter().enumerate() {
            let body = Body::from_id(inlined.site.body);
            if depth > 0 {
                let fp = sp + 8 * (image.len() + LINK_WORDS + words_of(inlined));
                image.extend([fp as u64, vm().stubs.interpreter_return as u64]);
            }
            let top = image.len() + words_of(inlined);
            image.resize(top, 0);
            let insn = if depth == 0 { next.insn } else { inlined.site.insn };
            image[top - 1] = u64::from(body.id()) | u64::from(body.insn_address(insn)) << 32;
            let registers = &mut image[top - body.header.registers_below as usize / 8..];
            for (register, value) in self.stop.registers(*inlined) {
                registers[register as usize] = self.word(value);
            }
        }
        let resume = &self.thread.header.resume;
        resume.sp.set(sp);
        resume.fp.set(sp + 8 * words_of(&frames[0]));
        resume.value.set(next.value.word());
        resume.image.set(image.as_ptr() as usize);
        resume.image_words.set(length);
        resume.pc.set(next.pc);
    }
}
