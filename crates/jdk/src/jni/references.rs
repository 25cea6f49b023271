//! C code holding and locking objects.

use dexel_vm::{Error, Global, Handle, Java, Thread, Thrown, Weak};
use jni_sys::jobjectRefType;

use super::boundary::{Done, Env, Reference};

/// The largest capacity that HotSpot grants, which libraries have come to probe for.
const MOST_PROMISED_LOCALS: i32 = 1 << 16;

pub fn ensure_capacity(_: &Thread, capacity: i32) -> Java<Done> {
    if (0..=MOST_PROMISED_LOCALS).contains(&capacity) { Ok(Done) } else { Err(Thrown) }
}

pub fn push_frame(thread: &Thread, capacity: i32) -> Java<Done> {
    ensure_capacity(thread, capacity).inspect(|_| thread.jni_frames.borrow_mut().push(thread.handle_mark()))
}

pub extern "C" fn pop_frame(env: Env, result: Reference) -> Reference {
    env.run(|thread| {
        let result = result.handle(thread);
        // The slot keeps its value until the next handle is made, which is after it has been read.
        thread.jni_frames.borrow_mut().pop().into_iter().for_each(|mark| thread.release_handles(mark));
        Ok(result)
    })
}

pub fn new_local(_: &Thread, object: Handle) -> Java<Handle> {
    Ok(object)
}

pub extern "C" fn delete_local(env: Env, reference: Reference) {
    if reference.0 != 0 {
        env.run(|thread| {
            thread.delete_handle(reference.handle(thread));
            Ok(())
        });
    }
}

pub fn new_global(_: &Thread, object: Handle) -> Java<usize> {
    Ok(object.non_null().map_or(0, |object| Global::new(object).into_word() + Reference::GLOBAL))
}

pub fn delete_global(_: &Thread, reference: Reference) -> Java<()> {
    if reference.is_global() {
        // SAFETY: it came from `new_global`, and C code deletes it once.
        drop(unsafe { Global::from_word(reference.slot()) });
    }
    Ok(())
}

pub fn new_weak(_: &Thread, object: Handle) -> Java<usize> {
    Ok(object.non_null().map_or(0, |object| Weak::new(object).into_word() + Reference::WEAK))
}

pub fn delete_weak(_: &Thread, reference: Reference) -> Java<()> {
    if reference.is_weak() {
        // SAFETY: it came from `new_weak`, and C code deletes it once.
        drop(unsafe { Weak::from_word(reference.slot()) });
    }
    Ok(())
}

pub fn is_same(_: &Thread, first: Reference, second: Reference) -> Java<bool> {
    Ok(first.peek() == second.peek())
}

pub fn kind(_: &Thread, reference: Reference) -> Java<i32> {
    Ok(match reference.0 {
        0 => jobjectRefType::JNIInvalidRefType,
        _ if reference.is_weak() => jobjectRefType::JNIWeakGlobalRefType,
        _ if reference.is_global() => jobjectRefType::JNIGlobalRefType,
        _ => jobjectRefType::JNILocalRefType,
    } as i32)
}

pub fn monitor_enter(thread: &Thread, object: Handle) -> Java<Done> {
    if object.is_null() {
        return thread.throw_bare(Error::NullPointer);
    }
    thread.monitor_enter(object);
    thread.jni_monitors.borrow_mut().push(Global::new(object));
    Ok(Done)
}

pub fn monitor_exit(thread: &Thread, object: Handle) -> Java<Done> {
    if object.is_null() {
        return thread.throw_bare(Error::NullPointer);
    }
    thread.monitor_exit(object)?;
    let mut held = thread.jni_monitors.borrow_mut();
    if let Some(index) = held.iter().rposition(|other| other.handle().is_same(object)) {
        held.remove(index);
    }
    Ok(Done)
}
