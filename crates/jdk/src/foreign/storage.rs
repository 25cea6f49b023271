//! Reads the JDK's `VMStorage`s: where a value is in a call on x86-64.

use dexel_vm::{Error, Handle, Java, Thread, Type, field};

use crate::jni::sysv::{FIRST_STACK_WORD, GENERAL_ARGUMENTS};

const STORAGE: &str = "jdk/internal/foreign/abi/VMStorage";
const GENERAL: i8 = 0;
const VECTOR: i8 = 1;
const STACK: i8 = 3;
const PLACEHOLDER: i8 = 4;
const RAX: usize = 0;
/// By their hardware numbers.
const ARGUMENT_REGISTERS: [usize; GENERAL_ARGUMENTS] = [7, 6, 2, 1, 8, 9];
const RESULT_REGISTERS: [usize; 2] = [RAX, 2];
/// The most that a call can return: two eight-byte parts.
pub const RETURN_BUFFER_WORDS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// An index in the words of a call.
    Word(usize),
    Function,
    ReturnBuffer,
    CapturedState,
    /// The offset that goes with the heap object before it.
    Offset,
    /// A variadic call's count of vector registers, which every call is given anyway.
    VectorCount,
}

fn read(thread: &Thread, storage: Handle, registers: &[usize]) -> Java<Place> {
    let Some(storage) = storage.non_null() else { return Ok(Place::Offset) };
    let index = storage.get::<i32>(field!(STORAGE, "indexOrOffset")) as usize;
    let place = match storage.get(field!(STORAGE, "type")) {
        GENERAL => {
            let word = registers.iter().position(|&register| register == index);
            word.map(Place::Word).or((index == RAX).then_some(Place::VectorCount))
        }
        VECTOR => Some(Place::Word(GENERAL_ARGUMENTS + index)),
        STACK => Some(Place::Word(FIRST_STACK_WORD + index / 8)),
        PLACEHOLDER => [Place::Function, Place::ReturnBuffer, Place::CapturedState].get(index).copied(),
        _ => None,
    };
    place.map_or_else(|| thread.throw(Error::UnsupportedOperation, "the call uses a register that C calls do not"), Ok)
}

pub fn arguments(thread: &Thread, storages: Handle) -> Java<Vec<Place>> {
    storages.elements(thread).map(|storage| read(thread, storage, &ARGUMENT_REGISTERS)).collect()
}

/// For each part of a result, its index in the words of a call and in the return buffer.
pub fn results(thread: &Thread, storages: Handle) -> Java<Vec<(usize, usize)>> {
    let (mut parts, mut used) = (Vec::new(), 0);
    for storage in storages.elements(thread) {
        if let Place::Word(word) = read(thread, storage, &RESULT_REGISTERS)? {
            parts.push((word, used));
            // The buffer has room for a whole vector register.
            used += if word < GENERAL_ARGUMENTS { 1 } else { 2 };
        }
    }
    Ok(parts)
}

/// The parameter types and the return type of a `MethodType`.
pub fn signature(thread: &Thread, method_type: Handle) -> (Vec<Type>, Type) {
    const METHOD_TYPE: &str = "java/lang/invoke/MethodType";
    let parameters = method_type.get_ref(thread, field!(METHOD_TYPE, "ptypes")).elements(thread);
    let result = method_type.get_ref(thread, field!(METHOD_TYPE, "rtype"));
    (parameters.map(|class| class.mirrored().ty).collect(), result.mirrored().ty)
}
