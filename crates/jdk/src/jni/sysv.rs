//! The C calling convention of x86-64 Linux, where a signature is known only at run time.

use std::arch::naked_asm;
use std::mem::offset_of;

use smallvec::{SmallVec, smallvec};

pub const GENERAL_ARGUMENTS: usize = 6;
pub const VECTOR_ARGUMENTS: usize = 8;
/// In the words of a call, the general registers come first, then the vector registers, then the stack.
pub const FIRST_STACK_WORD: usize = GENERAL_ARGUMENTS + VECTOR_ARGUMENTS;

/// Enough for all but the longest signatures.
const INLINE_WORDS: usize = 24;

#[inline]
pub fn zeroed_words(count: usize) -> SmallVec<[u64; INLINE_WORDS]> {
    if count <= INLINE_WORDS { SmallVec::from_buf_and_len([0; INLINE_WORDS], count) } else { smallvec![0; count] }
}

/// Gives each argument of a call its index in the call's words.
#[derive(Default)]
pub struct Placer {
    general: usize,
    vector: usize,
    stack: usize,
}

impl Placer {
    pub fn place(&mut self, is_float: bool) -> usize {
        let (used, first) = match is_float {
            false if self.general < GENERAL_ARGUMENTS => (&mut self.general, 0),
            true if self.vector < VECTOR_ARGUMENTS => (&mut self.vector, GENERAL_ARGUMENTS),
            _ => (&mut self.stack, FIRST_STACK_WORD),
        };
        *used += 1;
        first + *used - 1
    }

    pub fn word_count(&self) -> usize {
        FIRST_STACK_WORD + self.stack
    }
}

/// # Safety
/// The function must take and give only general registers, and these must be what it expects.
#[inline]
pub unsafe fn call_plain(function: usize, [a, b, c, d, e, f]: [u64; GENERAL_ARGUMENTS]) -> u64 {
    // SAFETY: a function ignores the registers that it has no parameters for.
    unsafe {
        std::mem::transmute::<usize, extern "C" fn(u64, u64, u64, u64, u64, u64) -> u64>(function)(a, b, c, d, e, f)
    }
}

/// Calls `function` with `count` words. The first two words of each kind of register then hold the results.
///
/// # Safety
/// There must be at least [`FIRST_STACK_WORD`] words, and they must be what the function expects.
#[unsafe(naked)]
pub unsafe extern "C" fn call(function: usize, words: *mut u64, count: usize) {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push rsi",
        "mov r11, rdi",
        "mov r10, rsi",
        "lea rax, [8 * rdx - 8 * {stack}]",
        "sub rsp, rax",
        "and rsp, -16",
        "jmp 3f",
        "2: mov rcx, [r10 + rax + 8 * {stack}]",
        "mov [rsp + rax], rcx",
        "3: sub rax, 8",
        "jns 2b",
        "mov rdi, [r10]",
        "mov rsi, [r10 + 8]",
        "mov rdx, [r10 + 16]",
        "mov rcx, [r10 + 24]",
        "mov r8, [r10 + 32]",
        "mov r9, [r10 + 40]",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movq xmm\\n, [r10 + 48 + 8 * \\n]",
        ".endr",
        // A variadic callee wants an upper bound on the vector registers in use.
        "mov eax, {vectors}",
        "call r11",
        "mov r10, [rbp - 8]",
        "mov [r10], rax",
        "mov [r10 + 8], rdx",
        "movq [r10 + 48], xmm0",
        "movq [r10 + 56], xmm1",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        stack = const FIRST_STACK_WORD,
        vectors = const VECTOR_ARGUMENTS,
    )
}

/// What a `va_list` points at.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct VaList {
    general_offset: u32,
    vector_offset: u32,
    stack: *const u64,
    registers: *const u64,
}

const SAVED_GENERAL: u32 = 8 * GENERAL_ARGUMENTS as u32;
const SAVED_REGISTERS: u32 = SAVED_GENERAL + 16 * VECTOR_ARGUMENTS as u32;

impl VaList {
    /// The bits of the next argument.
    ///
    /// # Safety
    /// The caller must have passed one of that kind.
    pub unsafe fn next(&mut self, is_float: bool) -> u64 {
        let (offset, end, step) = match is_float {
            true => (&mut self.vector_offset, SAVED_REGISTERS, 16),
            false => (&mut self.general_offset, SAVED_GENERAL, 8),
        };
        let mut address = self.stack;
        if *offset < end {
            address = self.registers.wrapping_byte_add(*offset as usize);
            *offset += step;
        } else {
            self.stack = self.stack.wrapping_add(1);
        }
        // SAFETY: the argument was saved or passed there.
        unsafe { *address }
    }
}

/// The body of a naked variadic function: calls `$target` with the `$named` arguments (two to four, none a float)
/// and a `*mut VaList` of the rest.
macro_rules! forward_variadic {
    ($named:expr, $target:path) => {
        std::arch::naked_asm!(
            "mov r10d, 8 * {named}",
            "lea r11, [rip + {target}]",
            "jmp {gather}",
            named = const $named,
            target = sym $target,
            gather = sym $crate::jni::sysv::gather_variadic,
        )
    };
}
pub(crate) use forward_variadic;

/// Takes the bytes of named arguments in `r10` and the target in `r11`.
#[unsafe(naked)]
pub unsafe extern "C" fn gather_variadic() {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "sub rsp, {saved} + 32",
        "mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx",
        "mov [rsp + 32], r8",
        "mov [rsp + 40], r9",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movaps [rsp + {general} + 16 * \\n], xmm\\n",
        ".endr",
        "lea r8, [rsp + {saved}]",
        "mov [r8], r10d",
        "mov dword ptr [r8 + {vector_offset}], {general}",
        "lea rax, [rbp + 16]",
        "mov [r8 + {stack}], rax",
        "mov [r8 + {registers}], rsp",
        "cmp r10d, 24",
        "cmove rcx, r8",
        "cmovb rdx, r8",
        "call r11",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        general = const SAVED_GENERAL,
        saved = const SAVED_REGISTERS,
        vector_offset = const offset_of!(VaList, vector_offset),
        stack = const offset_of!(VaList, stack),
        registers = const offset_of!(VaList, registers),
    )
}

/// The arguments of a call that C code has made. Its results go in the first two words of each kind of register.
#[repr(C)]
pub struct Incoming {
    pub registers: [u64; FIRST_STACK_WORD],
    frame_link: [u64; 2],
}

impl Incoming {
    /// # Safety
    /// The caller must have passed that word.
    pub unsafe fn word(&self, index: usize) -> u64 {
        // The stack arguments follow the frame's link.
        let on_stack = std::ptr::from_ref(self) as usize + size_of::<Incoming>();
        match index.checked_sub(FIRST_STACK_WORD) {
            None => self.registers[index],
            // SAFETY: see the contract.
            Some(rest) => unsafe { *(on_stack as *const u64).add(rest) },
        }
    }
}

pub const THUNK_SIZE: usize = 32;

/// The code of a C function of any signature, which calls `handler` with `context`.
pub fn thunk(handler: extern "C" fn(usize, &mut Incoming), context: usize) -> [u8; THUNK_SIZE] {
    const MOV_R10: &[u8] = &[0x49, 0xba];
    const MOV_R11: &[u8] = &[0x49, 0xbb];
    const MOV_RAX: &[u8] = &[0x48, 0xb8];
    const JMP_RAX: &[u8] = &[0xff, 0xe0];
    let [context, handler, receive] =
        [context, handler as usize, receive as *const () as usize].map(usize::to_le_bytes);
    [MOV_R10, &context, MOV_R11, &handler, MOV_RAX, &receive, JMP_RAX].concat().try_into().expect("the size of a thunk")
}

#[unsafe(naked)]
unsafe extern "C" fn receive() {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "sub rsp, 8 * {words}",
        "mov [rsp], rdi",
        "mov [rsp + 8], rsi",
        "mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx",
        "mov [rsp + 32], r8",
        "mov [rsp + 40], r9",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movq [rsp + 48 + 8 * \\n], xmm\\n",
        ".endr",
        "mov rdi, r10",
        "mov rsi, rsp",
        "call r11",
        "mov rax, [rsp]",
        "mov rdx, [rsp + 8]",
        "movq xmm0, [rsp + 48]",
        "movq xmm1, [rsp + 56]",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        words = const FIRST_STACK_WORD,
    )
}
