//! Faults and panics: a null check of compiled code, a mapped file that has shrunk, or the report of a crash.
//!
//! The report reads memory that may be damaged. Its parts run in turn, and a fault in one goes on with the next.

use std::backtrace::Backtrace;
use std::ffi::{CStr, c_void};
use std::ops::{ControlFlow, Range};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use dexel_abi::frame::TAG_SERVICE;
use dexel_abi::memory::{BASELINE_CODE, OPTIMIZED_CODE, STUB_CODE};
use dexel_vm::execution::fault::skip_failed_access;
use dexel_vm::{Thread, failure_commands, jit, vm};

use super::{NAMES, set_action};
use crate::management::describe_frame;

const FAULTS: [i32; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE];
const NO_OPTIMIZER: &str = "-XX:TieredStopAtLevel=1";
const MOST_FRAMES: usize = 40;

/// Each kind of generated code, with the flag that does without it.
const TIERS: [(Range<usize>, &str, Option<&str>); 3] = [
    (STUB_CODE, "the interpreter or a stub", None),
    (BASELINE_CODE, "baseline code", Some("-XX:-TieredCompilation")),
    (OPTIMIZED_CODE, "optimized code", Some(NO_OPTIMIZER)),
];

/// In the order of `mcontext_t`.
const REGISTERS: [&str; 16] =
    ["r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "rdi", "rsi", "rbp", "rbx", "rdx", "rax", "rcx", "rsp"];

struct Crash {
    os_thread: libc::pthread_t,
    headline: String,
    /// None for a panic.
    registers: Option<[i64; 23]>,
}

pub(super) fn install() {
    for signal in FAULTS {
        set_action(signal, on_fault as *const () as usize, libc::SA_SIGINFO | libc::SA_NODEFER);
    }
    std::panic::set_hook(Box::new(|panic| report(panic.to_string(), None)));
}

extern "C" fn on_fault(signal: i32, info: &libc::siginfo_t, context: &mut libc::ucontext_t) {
    // SAFETY: the kernel fills in the address for these signals.
    let address = unsafe { info.si_addr() } as usize;
    let is_handled = match signal {
        libc::SIGSEGV => jit::handle_fault(address, context),
        libc::SIGBUS => info.si_code == libc::BUS_ADRERR && skip_failed_access(context),
        _ => false,
    };
    if is_handled {
        return;
    }
    let name = NAMES.iter().find(|known| known.1 == signal).map_or("a signal", |known| known.0);
    report(format!("{name} at address {address:#x}"), Some(context.uc_mcontext.gregs));
}

fn report(headline: String, registers: Option<[i64; 23]>) -> ! {
    const PARTS: [fn(&Crash); 4] = [Crash::print_place, Crash::print_java_stack, Crash::print_native_stack, |_| {
        failure_commands::run(&vm().options.on_crash)
    }];
    static FIRST: OnceLock<Crash> = OnceLock::new();
    static NEXT_PART: AtomicUsize = AtomicUsize::new(0);

    // SAFETY: `pthread_self` has no preconditions.
    let os_thread = unsafe { libc::pthread_self() };
    let crash = FIRST.get_or_init(|| Crash { os_thread, headline, registers });
    if crash.os_thread != os_thread {
        loop {
            std::thread::park();
        }
    }
    while let Some(part) = PARTS.get(NEXT_PART.fetch_add(1, Ordering::SeqCst)) {
        part(crash);
    }
    std::process::abort()
}

/// The library and symbol at an address.
fn native_place(pc: usize) -> String {
    // SAFETY: `dladdr` takes any address, and leaves each name null or a C string.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(pc as *const c_void, &mut info) == 0 {
            return "unknown code".to_owned();
        }
        let text = |name: *const libc::c_char| name.as_ref().map(|name| CStr::from_ptr(name).to_string_lossy());
        let (file, symbol) = (text(info.dli_fname).unwrap_or_default(), text(info.dli_sname).unwrap_or_default());
        format!("{file}+{:#x} {symbol}", pc - info.dli_fbase as usize)
    }
}

impl Crash {
    fn register(&self, index: i32) -> usize {
        self.registers.map_or(0, |registers| registers[index as usize] as usize)
    }

    fn tier(&self) -> Option<(Range<usize>, &'static str, Option<&'static str>)> {
        TIERS.into_iter().find(|tier| tier.0.contains(&self.register(libc::REG_RIP)))
    }

    fn print_place(&self) {
        eprintln!("dexel: crashed: {}", self.headline);
        let pc = self.register(libc::REG_RIP);
        let flag = self
            .tier()
            .and_then(|tier| tier.2)
            .or_else(|| (std::thread::current().name() == Some("Optimizer")).then_some(NO_OPTIMIZER));
        if let Some(registers) = self.registers {
            eprintln!("  pc {pc:#x}, in {}", self.tier().map_or_else(|| native_place(pc), |tier| tier.1.to_owned()));
            let cells: Vec<String> =
                REGISTERS.iter().zip(registers).map(|(name, value)| format!("{name:>3} {value:016x}")).collect();
            cells.chunks(4).for_each(|row| eprintln!("  {}", row.join("  ")));
        }
        if let Some(flag) = flag {
            eprintln!("  Run with {flag} to switch that compiler off.");
        }
    }

    fn print_java_stack(&self) {
        let Some(thread) = Thread::current() else { return };
        // The tag, saved frame pointer and return address of a stub that the faulting code might have called.
        let stub = [TAG_SERVICE as usize, self.register(libc::REG_RBP), self.register(libc::REG_RIP)];
        if self.tier().is_some() {
            thread.header.last_frame.set(&raw const std::hint::black_box(&stub)[1] as usize);
        }
        eprintln!("Java stack:");
        let mut count = 0;
        thread.walk(|frame| {
            eprintln!("\tat {}", describe_frame(&frame));
            count += 1;
            if count < MOST_FRAMES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
    }

    fn print_native_stack(&self) {
        if self.tier().is_none() {
            eprintln!("Native stack:");
            let trace = Backtrace::force_capture().to_string();
            trace.lines().take(2 * MOST_FRAMES).for_each(|line| eprintln!("{line}"));
        }
    }
}
