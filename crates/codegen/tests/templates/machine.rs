//! The fixed address space, and the classes, objects and methods that tests put in it.
//!
//! There is no constant pool: an instruction's `c` is its link.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock, PoisonError};

use dexel_abi::Ref;
use dexel_abi::calls::{CallJava, Service};
use dexel_abi::memory::*;
use dexel_abi::metadata::{BodyHeader, ClassHeader, MethodHeader};
use dexel_abi::object::{ARRAY_DATA_OFFSET, ARRAY_LENGTH_OFFSET, status};
use dexel_abi::thread::ThreadHeader;
use dexel_bytecode::{Argument, CodeBuf, Insn, Op, Type};
use dexel_codegen::{BaselineCompiler, CpuFeatures, Recording, Stubs, frame_layout, relocate, site_units};

use crate::runtime;

const HEAP_END: usize = HEAP_BASE + (8 << 20);
pub const VTABLE_ENTRIES: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Tier {
    /// `None` for the interpreter.
    pub recording: Option<Recording>,
    /// Whether sites are linked before the code is compiled or run.
    pub is_linked: bool,
    pub features: CpuFeatures,
}

impl Tier {
    pub fn counts(self) -> bool {
        self.recording != Some(Recording::Nothing)
    }

    pub fn profiles(self) -> bool {
        matches!(self.recording, None | Some(Recording::Profile))
    }
}

/// A service that was asked for, with the operands that it takes and zero for the others.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Request {
    pub service: Service,
    pub operands: [u32; 2],
    pub insn: u32,
}

pub fn threw(service: Service, operands: [u32; 2], insn: u32) -> Result<u64, Request> {
    Err(Request { service, operands, insn })
}

pub struct Body {
    pub code: CodeBuf,
    /// Where baseline code takes over at an instruction.
    pub entries: HashMap<u32, usize>,
}

#[repr(C)]
pub struct Machine {
    pub thread: ThreadHeader,
    pub stubs: &'static Stubs,
    pub tier: Tier,
    next_metadata: Cell<usize>,
    next_code: Cell<usize>,
    next_object: Cell<usize>,
    /// By the address of their headers.
    pub bodies: RefCell<HashMap<u32, Body>>,
    pub runtime: runtime::State,
}

/// The `T` at an address within the mapped range.
pub fn at<T>(address: impl TryInto<usize, Error: std::fmt::Debug>) -> &'static mut T {
    // SAFETY: tests name only mapped memory, as plain data, and run one at a time.
    unsafe { &mut *(address.try_into().unwrap() as *mut T) }
}

pub fn field<T>(object: u32, offset: usize) -> &'static mut T {
    at(Ref(object).address() + offset)
}

fn map_and_generate() -> Stubs {
    let protection = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED_NOREPLACE;
    // SAFETY: the call replaces no mapping.
    let start = unsafe { libc::mmap(GLOBALS as *mut _, HEAP_END - GLOBALS, protection, flags, -1, 0) };
    assert_eq!(start as usize, GLOBALS);
    let (code, stubs) = Stubs::generate(&runtime::FUNCTIONS);
    bytes(STUB_CODE.start, code.len()).copy_from_slice(&code);
    stubs
}

fn bytes(address: usize, length: usize) -> &'static mut [u8] {
    // SAFETY: as in `at`.
    unsafe { std::slice::from_raw_parts_mut(address as *mut u8, length) }
}

/// Zeroed memory from a bump pointer.
fn take(next: &Cell<usize>, size: usize) -> usize {
    let start = next.replace(next.get() + size.next_multiple_of(16));
    bytes(start, size).fill(0);
    start
}

/// Runs a test on a fresh machine for each way to execute bytecode.
pub fn on_every_tier(test: impl Fn(&Machine)) {
    static ADDRESS_SPACE: Mutex<()> = Mutex::new(());
    static STUBS: OnceLock<Stubs> = OnceLock::new();
    let _alone = ADDRESS_SPACE.lock().unwrap_or_else(PoisonError::into_inner);
    let stubs = STUBS.get_or_init(map_and_generate);
    for recording in [None, Some(Recording::Nothing), Some(Recording::Counts), Some(Recording::Profile)] {
        for is_linked in [false, true] {
            let features = if is_linked { CpuFeatures::host() } else { CpuFeatures::default() };
            let tier = Tier { recording, is_linked, features };
            println!("{recording:?}, linked: {is_linked}");
            bytes(GLOBALS, size_of::<Globals>()).fill(0);
            bytes(CARD_SUMMARY, (HEAP_END - HEAP_BASE) >> SUMMARY_SHIFT).fill(0);
            bytes(CARD_TABLE, (HEAP_END - HEAP_BASE) >> CARD_SHIFT).fill(card::QUIET);
            let machine = Machine {
                thread: ThreadHeader::default(),
                stubs,
                tier,
                next_metadata: Cell::new(CHANGING_METADATA.start),
                next_code: Cell::new(BASELINE_CODE.start),
                next_object: Cell::new(HEAP_BASE + NULL_GUARD),
                bodies: RefCell::default(),
                runtime: runtime::State::default(),
            };
            machine.thread.lock_word.set(5 << status::OWNER_SHIFT);
            test(&machine);
        }
    }
}

pub fn insn(op: Op, ty: Type, a: u32, b: u32, c: u32) -> Insn {
    Insn::new(op, ty, a, b, c)
}

pub fn ret(ty: Type, register: u32) -> Insn {
    insn(Op::Return, ty, register, 0, 0)
}

/// The words of an argument list.
pub fn list(ty: Type, registers: impl IntoIterator<Item = u32>) -> Vec<u32> {
    let words: Vec<u32> = registers.into_iter().map(|register| Argument::new(register, ty).0).collect();
    [vec![words.len() as u32], words].concat()
}

/// Code with a few temporaries after its parameters.
pub fn code(parameters: &[Type], insns: &[Insn], extra: &[u32]) -> CodeBuf {
    CodeBuf {
        insns: insns.to_vec(),
        extra: extra.to_vec(),
        parameters: parameters.to_vec(),
        register_count: parameters.len() as u32 + 4,
        variable_count: parameters.len() as u32,
        ..CodeBuf::default()
    }
}

impl Machine {
    pub fn metadata(&self, size: usize) -> u32 {
        take(&self.next_metadata, size) as u32
    }

    pub fn metadata_from<T: Copy + 'static>(&self, values: &[T]) -> u32 {
        let start = self.metadata(size_of_val(values));
        (0..).zip(values).for_each(|(index, &value)| *at(start as usize + index * size_of::<T>()) = value);
        start
    }

    /// Copies machine code to where it can run.
    pub fn place(&self, code: &[u8], relocations: &[dexel_codegen::Relocation]) -> usize {
        let start = take(&self.next_code, code.len());
        bytes(start, code.len()).copy_from_slice(code);
        relocate(bytes(start, code.len()), relocations, start);
        start
    }

    /// A class that only lookup tables know as a supertype.
    pub fn interface(&self) -> u32 {
        let class = self.metadata(4 * VTABLE_ENTRIES + size_of::<ClassHeader>()) + 4 * VTABLE_ENTRIES as u32;
        at::<ClassHeader>(class).lookup.store(self.metadata(16), Relaxed);
        class
    }

    /// A class of 32-byte instances.
    pub fn class(&self, superclass: Option<u32>) -> u32 {
        let class = self.interface();
        let header = at::<ClassHeader>(class);
        header.display = superclass.map(|superclass| at::<ClassHeader>(superclass).display).unwrap_or_default();
        let depth = header.display.iter().position(|&ancestor| ancestor == 0).unwrap();
        header.display[depth] = class;
        header.display_offset = (std::mem::offset_of!(ClassHeader, display) + 4 * depth) as u32;
        header.allocation_units = 4;
        class
    }

    pub fn array_class(&self, component: u32) -> u32 {
        let class = self.interface();
        at::<ClassHeader>(class).component = component;
        class
    }

    /// Gives a class a lookup table of four entries.
    pub fn set_lookup_table(&self, class: u32, pairs: &[(u32, u32)]) {
        let mut entries = [[0; 2]; 4];
        for &(key, value) in pairs {
            let free = (key as usize / 8..).map(|index| index % 4).find(|&index| entries[index][0] == 0).unwrap();
            entries[free] = [key, value];
        }
        let table = self.metadata_from(&[&[[3 * 8, 0]], &entries[..]].concat());
        at::<ClassHeader>(class).lookup.store(table, Relaxed);
    }

    fn heap(&self, size: usize) -> u32 {
        Ref::from_address(take(&self.next_object, size)).0
    }

    pub fn object(&self, class: u32) -> u32 {
        let object = self.heap(32);
        *field(object, 0) = class;
        object
    }

    /// An array with room for elements of any type.
    pub fn array(&self, class: u32, length: u32) -> u32 {
        let array = self.heap(ARRAY_DATA_OFFSET + 8 * length as usize);
        (*field(array, 0), *field(array, ARRAY_LENGTH_OFFSET)) = (class, length);
        array
    }

    /// Gives the thread an allocation buffer, and gives its start.
    pub fn refill(&self, units: u32) -> u32 {
        let start = self.heap(8 * units as usize);
        self.thread.heap.top.set(start.into());
        self.thread.heap.end.set((start + units).into());
        start
    }

    pub fn method_at(&self, entry: usize, argument_count: usize) -> u32 {
        let method = self.metadata(size_of::<MethodHeader>());
        let header = at::<MethodHeader>(method);
        header.entry.store(entry as u64, Relaxed);
        header.argument_count = argument_count as u32;
        method
    }

    /// A method that records its arguments in `runtime.native_calls`, and gives its own address.
    pub fn native(&self, argument_count: usize) -> u32 {
        self.method_at(self.stubs.native_entry, argument_count)
    }

    pub fn method(&self, parameters: &[Type], insns: &[Insn]) -> u32 {
        self.install(code(parameters, insns, &[]))
    }

    pub fn install(&self, code: CodeBuf) -> u32 {
        self.install_at(self.method_at(0, code.parameters.len()), code)
    }

    pub fn install_at(&self, method: u32, mut code: CodeBuf) -> u32 {
        let mut units = 0;
        for index in 0..code.insns.len() {
            code.insns[index].site = units as u16;
            units += site_units(&code.code(), &code.insns[index]);
        }
        let body = self.metadata(size_of::<BodyHeader>());
        let (registers_below, frame_size) = frame_layout(&code.code());
        *at(body) = BodyHeader {
            method,
            insns: self.metadata_from(&code.insns),
            extra: self.metadata_from(&code.extra),
            sites: self.metadata(8 * units as usize),
            registers_below,
            frame_size,
            call_budget: i32::MAX.into(),
            loop_budget: i32::MAX.into(),
        };
        if self.tier.is_linked {
            let has_link = |insn: &&Insn| insn.pool_kind().is_some() || insn.op == Op::NewArray;
            code.insns.iter().filter(has_link).for_each(|insn| _ = self.link(at(body), insn));
        }
        let (mut entry, mut entries) = (self.stubs.interpreter_entry, HashMap::new());
        if let Some(recording) = self.tier.recording {
            let mut compiler = BaselineCompiler::new(self.tier.features);
            let compiled = compiler.compile(self.stubs, at(body), code.code(), false, recording);
            entry = self.place(compiled.code, compiled.relocations);
            entries.extend(compiled.entries.iter().map(|&(insn, offset)| (insn, entry + offset as usize)));
        }
        self.bodies.borrow_mut().insert(body, Body { code, entries });
        at::<MethodHeader>(method).body.store(body, Relaxed);
        at::<MethodHeader>(method).entry.store(entry as u64, Relaxed);
        method
    }

    pub fn body(&self, method: u32) -> &'static mut BodyHeader {
        at(at::<MethodHeader>(method).body.load(Relaxed))
    }

    /// The first words of an instruction's site.
    pub fn site<const WORDS: usize>(&self, method: u32, index: u32) -> [u32; WORDS] {
        let body = self.body(method);
        *at(body.sites + 8 * u32::from(at::<Insn>(body.insns + 16 * index).site))
    }

    pub fn call(&self, method: u32, arguments: &[u64]) -> Result<u64, Request> {
        let earlier_frame = self.thread.last_frame.get();
        // SAFETY: the stub has this type, and the method has an entry.
        let result = unsafe {
            let call_java = std::mem::transmute::<usize, CallJava>(self.stubs.call_java);
            call_java(&self.thread, method, arguments.as_ptr(), arguments.len())
        };
        assert_eq!(self.thread.last_frame.get(), earlier_frame);
        self.runtime.uncaught.take().map_or(Ok(result), Err)
    }

    /// Calls with 32-bit arguments.
    pub fn call32(&self, method: u32, arguments: &[u32]) -> Result<u64, Request> {
        self.call(method, &arguments.iter().copied().map(u64::from).collect::<Vec<_>>())
    }
}
