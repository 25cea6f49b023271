//! C code calling a method handle through a function pointer.

use std::cell::Cell;
use std::collections::BTreeMap;

use dexel_vm::linking::dynamic::member_method;
use dexel_vm::{Error, Global, Handle, Java, Thread, Type, Value, field, os};
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::storage::{self, Place, RETURN_BUFFER_WORDS};
use crate::jni::attach_current_thread;
use crate::jni::boundary::{Env, Reference, primitive_of};
use crate::jni::sysv::{Incoming, THUNK_SIZE, thunk};

const THUNKS_IN_BATCH: usize = 2048;

struct Upcall {
    target: Global,
    arguments: Vec<(Place, Type)>,
    results: Vec<(usize, usize)>,
}

struct Thunks {
    free: Vec<usize>,
    live: BTreeMap<usize, Box<Upcall>>,
}

static THUNKS: Mutex<Thunks> = Mutex::new(Thunks { free: Vec::new(), live: BTreeMap::new() });

fn map_batch() -> Option<impl Iterator<Item = usize>> {
    let size = THUNKS_IN_BATCH * THUNK_SIZE;
    let start = os::map_anywhere(size).ok()?;
    // SAFETY: the range was just mapped.
    let status = unsafe { libc::mprotect(start as *mut _, size, libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC) };
    (status == 0).then(|| (start..start + size).step_by(THUNK_SIZE))
}

/// The address of a C function that calls `target`. `registers` is an `UpcallLinker.CallRegs`.
pub fn make(thread: &Thread, target: Handle, registers: Handle) -> Java<i64> {
    const REGISTERS: &str = "jdk/internal/foreign/abi/UpcallLinker$CallRegs";
    let places = storage::arguments(thread, registers.get_ref(thread, field!(REGISTERS, "argRegs")))?;
    let results = storage::results(thread, registers.get_ref(thread, field!(REGISTERS, "retRegs")))?;
    let (types, _) =
        storage::signature(thread, target.get_ref(thread, field!("java/lang/invoke/MethodHandle", "type")));
    let upcall =
        Box::new(Upcall { target: Global::new(target), arguments: places.into_iter().zip(types).collect(), results });

    let mut thunks = THUNKS.lock();
    if thunks.free.is_empty() {
        thunks.free.extend(map_batch().into_iter().flatten());
    }
    let Some(address) = thunks.free.pop() else {
        drop(thunks);
        return thread.throw(Error::OutOfMemory, "Failed to allocate upcall stub");
    };
    // SAFETY: the thunk's memory is writable, and nothing runs it.
    unsafe { (address as *mut [u8; THUNK_SIZE]).write(thunk(enter, &raw const *upcall as usize)) };
    thunks.live.insert(address, upcall);
    Ok(address as i64)
}

pub fn free(address: usize) -> bool {
    let mut thunks = THUNKS.lock();
    thunks.live.remove(&address).inspect(|_| thunks.free.push(address)).is_some()
}

/// Ends the Java thread that an upcall gave to a thread of C code's, when that thread exits.
struct Attachment(Cell<bool>);

impl Drop for Attachment {
    fn drop(&mut self) {
        if let Some(thread) = Thread::current().filter(|_| self.0.get()) {
            thread.leave_safe_state();
            thread.end();
        }
    }
}

thread_local!(static ATTACHMENT: Attachment = const { Attachment(Cell::new(false)) });

fn current_thread() -> &'static Thread {
    Thread::current().unwrap_or_else(|| {
        let thread = attach_current_thread(None, Reference(0), true);
        let _ = ATTACHMENT.try_with(|attachment| attachment.0.set(true));
        thread.unwrap_or_else(|| os::fatal("cannot attach the thread of an upcall"))
    })
}

extern "C" fn enter(upcall: usize, incoming: &mut Incoming) {
    // SAFETY: the thunk passes the upcall that it was made for, which lasts as long as it does.
    let upcall = unsafe { &*(upcall as *const Upcall) };
    let thread = current_thread();
    if thread.is_running() {
        os::fatal("a critical foreign function called back into Java");
    }
    Env::of(thread).enter(|thread| {
        // The JDK's wrapper catches what the target throws, and exits. This is for when even that fails.
        upcall.run(thread, incoming).or_else(|_| os::fatal("an upcall ended with an exception"))
    });
}

impl Upcall {
    fn run(&self, thread: &Thread, incoming: &mut Incoming) -> Java<()> {
        // The target may close the arena of its own stub, after which `self` is gone.
        let results: SmallVec<[_; 2]> = SmallVec::from_slice(&self.results);
        let mut return_buffer = [0u64; RETURN_BUFFER_WORDS];
        let target = self.target.handle();
        let mut arguments = SmallVec::<[Value; 8]>::from_slice(&[target.into()]);
        arguments.extend(self.arguments.iter().map(|&(place, ty)| match place {
            // SAFETY: the program has vouched that C code passes these arguments.
            Place::Word(word) => primitive_of(ty, unsafe { incoming.word(word) }),
            _ => (return_buffer.as_mut_ptr() as i64).into(),
        }));
        let form = target.get_ref(thread, field!("java/lang/invoke/MethodHandle", "form"));
        let entry = form.get_ref(thread, field!("java/lang/invoke/LambdaForm", "vmentry"));
        let Some(method) = entry.non_null().and_then(member_method) else {
            return thread.throw(Error::Internal, "the target of an upcall has no code");
        };
        let result = method.call(thread, &arguments)?.word();
        for &(word, slot) in &results {
            incoming.registers[word] = if results.len() == 1 { result } else { return_buffer[slot] };
        }
        Ok(())
    }
}
