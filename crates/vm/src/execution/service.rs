//! The work that generated code asks of the runtime.

use std::sync::atomic::Ordering;

use dexel_abi::Ref;
use dexel_abi::calls::{RuntimeFunctions, Service};
use dexel_abi::thread::ThreadHeader;
use dexel_bytecode::Insn;

use super::stack::{Frame, FrameKind};
use super::{native, unwind};
use crate::linking::{dispatch, site};
use crate::metadata::module::describe_places;
use crate::{Body, Class, Error, Java, Thread, Value, jit, vm};

pub(crate) const FUNCTIONS: RuntimeFunctions = RuntimeFunctions {
    service,
    native: native::call_native,
    prologue,
    prepare: native::prepare,
    lookup: dispatch::fill_lookup,
    flush_snapshot,
};

extern "C" fn service(header: &ThreadHeader, service: Service, first: u64, second: u64) -> u64 {
    let thread = Thread::from_header(header);
    thread.scope(|| serve(thread, service, first, second).map_or_else(|_| unwind::unwind(thread), Value::word))
}

extern "C" fn prologue(header: &ThreadHeader, lowest_address: usize) {
    let thread = Thread::from_header(header);
    thread.poll();
    if lowest_address < thread.usual_limit.load(Ordering::Relaxed) {
        thread.scope(|| thread.throw_stack_overflow().unwrap_or_else(|_| unwind::unwind(thread)));
    } else if thread.scope(|| thread.throw_failed_access().and_then(|()| thread.obey_requests())).is_err() {
        thread.scope(|| unwind::unwind(thread));
    }
}

extern "C" fn flush_snapshot(header: &ThreadHeader) {
    vm().heap.flush_snapshot(&header.heap);
}

/// The interpreter or baseline frame that asked, with its body and current instruction.
fn asker(thread: &Thread) -> (Frame, &'static Body, &'static Insn) {
    let frame = thread.calling_frame();
    let FrameKind::Template(body) = frame.kind() else { unreachable!("only template code asks for this service") };
    (frame, body, &body.code().insns[frame.insn_index(body) as usize])
}

fn serve(thread: &Thread, service: Service, first: u64, second: u64) -> Java<Value> {
    let class = |word: u64| Class::from_id(word as u32);
    let object = || thread.handle(Ref(first as u32));
    match service {
        Service::Poll => {
            thread.poll();
            thread.obey_requests_in_loop()?;
        }
        Service::Link => {
            let (_, body, insn) = asker(thread);
            return site::link(thread, body, insn).map(|link| Value::Bits(link.into()));
        }
        Service::FillArray => fill_array(thread)?,
        Service::HotCall => jit::hot_call(thread, thread.calling_frame(), asker(thread).1),
        Service::HotLoop => jit::hot_loop(thread, thread.calling_frame(), asker(thread).1),
        Service::Initialize => class(first).initialize(thread)?,
        Service::NewInstance => return thread.new_instance(class(first)).map(Value::from),
        Service::NewArray => return thread.new_array(class(first), second as i32).map(Value::from),
        Service::NewMultiArray => {
            let words = second as *const u64;
            // SAFETY: the caller passes a count followed by that many lengths.
            let lengths: smallvec::SmallVec<[i32; 4]> =
                unsafe { (1..=*words as usize).map(|index| *words.add(index) as i32).collect() };
            return thread.new_multi_array(class(first), &lengths).map(Value::from);
        }
        Service::MonitorEnter => thread.monitor_enter_for_code(object()),
        Service::MonitorExit => thread.monitor_exit(object())?,
        Service::Throw => thread.throw_object(object())?,
        Service::ThrowNullPointer => thread.throw_bare(Error::NullPointer)?,
        Service::ThrowDivideByZero => thread.throw(Error::Arithmetic, "/ by zero")?,
        Service::ThrowIndexOutOfBounds => throw_out_of_bounds(thread, first as i32, second as i32)?,
        Service::ThrowClassCast => {
            let (actual, wanted) = (class(first), class(second));
            let (from, to) = (actual.external_name(), wanted.external_name());
            let places = describe_places(thread, actual, wanted);
            thread.throw(Error::ClassCast, format!("class {from} cannot be cast to class {to} ({places})"))?
        }
        Service::ThrowArrayStore => thread.throw(Error::ArrayStore, class(first).external_name())?,
        Service::Deoptimize | Service::DeoptimizeOnReturn => jit::deoptimize(thread, service),
    }
    Ok(Value::VOID)
}

pub fn throw_out_of_bounds<T>(thread: &Thread, index: i32, length: i32) -> Java<T> {
    thread.throw(Error::ArrayIndexOutOfBounds, format!("Index {index} out of bounds for length {length}"))
}

fn fill_array(thread: &Thread) -> Java<()> {
    let (frame, body, insn) = asker(thread);
    // SAFETY: the register is in the frame.
    let Some(array) = thread.handle(Ref(unsafe { *frame.register(body, insn.a) } as u32)).non_null() else {
        return thread.throw_bare(Error::NullPointer);
    };
    let (count, words) = body.code().counted(insn.b);
    if count > array.length() {
        return throw_out_of_bounds(thread, count as i32 - 1, array.length() as i32);
    }
    let size = count << array.class().header.shape.element_shift;
    assert!(size <= size_of_val(words));
    // SAFETY: both ranges were just checked, and the verifier allows only primitive arrays here.
    unsafe { std::ptr::copy_nonoverlapping(words.as_ptr().cast::<u8>(), array.data_address() as *mut u8, size) };
    Ok(())
}
