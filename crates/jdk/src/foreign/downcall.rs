//! Java calling a C function through a method handle.

use dexel_vm::{Args, Handle, Java, Thread, Type, Value, field};

use super::storage::{self, Place};
use crate::jni::boundary::{primitive_of, store};
use crate::jni::sysv::{self, FIRST_STACK_WORD};

pub struct Downcall {
    arguments: Vec<(Place, Type)>,
    results: Vec<(usize, usize)>,
    return_type: Type,
    word_count: usize,
    /// False for a critical function, which holds off pauses and so may be given addresses in the heap.
    may_block: bool,
}

impl Downcall {
    pub fn new(thread: &Thread, ty: Handle, arguments: Handle, results: Handle, may_block: bool) -> Java<Downcall> {
        let (places, (types, return_type)) = (storage::arguments(thread, arguments)?, storage::signature(thread, ty));
        let ends = places.iter().map(|place| if let Place::Word(word) = place { word + 1 } else { 0 });
        Ok(Downcall {
            word_count: ends.fold(FIRST_STACK_WORD, usize::max),
            arguments: places.into_iter().zip(types).collect(),
            results: storage::results(thread, results)?,
            return_type,
            may_block,
        })
    }

    pub fn into_address(self) -> i64 {
        Box::into_raw(Box::new(self)) as i64
    }

    pub fn free(address: i64) -> bool {
        // SAFETY: the JDK frees each address from `into_address` once, when its entry point is unreachable.
        drop(unsafe { Box::from_raw(address as *mut Downcall) });
        true
    }
}

/// `MethodHandle.linkToNative`, whose last argument is the `NativeEntryPoint`.
pub fn call(thread: &Thread, args: Args) -> Value {
    let entry_point = args.object(args.method().header.argument_count as usize - 1);
    let address = entry_point.get::<i64>(field!("jdk/internal/foreign/abi/NativeEntryPoint", "downcallStubAddress"));
    // SAFETY: the frame keeps the entry point alive, and so what it points at.
    let downcall = unsafe { &*(address as *const Downcall) };

    let mut words = sysv::zeroed_words(downcall.word_count);
    let words = words.as_mut_slice();
    let (mut function, mut return_buffer, mut captured_state) = (0, 0, 0);
    for (index, &(place, ty)) in downcall.arguments.iter().enumerate() {
        let word = match ty {
            Type::Ref => {
                let base = args.object(index).non_null().map_or(0, |array| array.address(0));
                args.word(index + 1).wrapping_add(base as u64)
            }
            Type::Byte | Type::Short | Type::Int => args.word(index) as i32 as u64,
            _ => args.word(index),
        };
        match place {
            Place::Word(slot) => words[slot] = word,
            Place::Function => function = word as usize,
            Place::ReturnBuffer => return_buffer = word as usize,
            Place::CapturedState => captured_state = word as usize,
            Place::Offset | Place::VectorCount => {}
        }
    }
    let mut run = || {
        // SAFETY: the program has vouched for the function's signature, and the JDK for the buffers.
        unsafe {
            sysv::call(function, words.as_mut_ptr(), words.len());
            store(captured_state as *mut i32, *libc::__errno_location());
        }
    };
    if downcall.may_block {
        thread.blocking(run)
    } else {
        run()
    }

    match downcall.results[..] {
        [(word, _)] => primitive_of(downcall.return_type, words[word]),
        ref parts => {
            parts.iter().for_each(|&(word, slot)| store((return_buffer as *mut u64).wrapping_add(slot), words[word]));
            Value::VOID
        }
    }
}
