//! The one virtual machine of the process.

use std::sync::OnceLock;

use dexel_abi::memory::{OPTIMIZED_CODE, STUB_CODE};
use dexel_codegen::Stubs;
use dexel_heap::Heap;

use crate::execution::native::{Binding, NativeFn};
use crate::execution::{roots, service};
use crate::linking::boot_path::BootPath;
use crate::linking::mirror;
use crate::metadata::arena;
use crate::objects::error;
use crate::{Java, Method, Thread, VmOptions, class, image, jit, os};

/// What the layer that knows the class library's natives gives the runtime.
pub struct Hooks {
    /// Finds the code of a native method, or throws.
    pub find_native: fn(&Thread, &'static Method) -> Java<Binding>,
    /// Rust code that stands in for a method of the boot loader. Not a safepoint.
    pub find_replacement: fn(&Method) -> Option<NativeFn>,
    /// The file of a boot class that the JDK does not have.
    pub find_own_class: fn(&[u8]) -> Option<Vec<u8>>,
    /// The address of JNI's function table.
    pub jni_functions: usize,
}

pub struct Vm {
    pub options: VmOptions,
    pub hooks: Hooks,
    pub heap: &'static Heap,
    pub stubs: Stubs,
    pub boot_path: BootPath,
}

static VM: OnceLock<Vm> = OnceLock::new();

/// Only after [`Vm::create`].
#[inline]
pub fn vm() -> &'static Vm {
    VM.get().expect("the VM has been created")
}

impl Vm {
    /// Maps the runtime's memory, attaches the calling thread, and loads the classes that all others need.
    pub fn create(options: VmOptions, hooks: Hooks) -> Result<&'static Thread, String> {
        // The fixed addresses come first, since Valgrind would put the JDK's files there.
        arena::map_regions()?;
        let heap = Heap::new(options.heap.clone(), &roots::Roots)?;
        os::map_fixed(STUB_CODE.start..OPTIMIZED_CODE.end, libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC)?;
        let boot_path = BootPath::open(&options)?;
        let (code, stubs) = Stubs::generate(&service::FUNCTIONS);
        assert!(code.len() <= STUB_CODE.len());
        // SAFETY: the range was just mapped.
        unsafe { std::ptr::copy_nonoverlapping(code.as_ptr(), STUB_CODE.start as *mut u8, code.len()) };
        let image = options.image.as_ref().and_then(|image| {
            let opened = image::Opened::open(image, &options, &boot_path);
            opened.inspect_err(|why| (image.on_refusal)(&image.path, why)).ok()
        });
        VM.set(Vm { options, hooks, heap, stubs, boot_path }).map_err(|_| "the process already has a VM")?;
        jit::start()?;
        image.map_or(Ok(()), image::adopt::map)?;

        let thread = Thread::reserve().map_err(|error| error.to_string())?;
        thread.attach();
        thread.scope(|| load_first_classes(thread)).map_err(|_| "the JDK's first classes failed to load")?;
        Ok(thread)
    }

    /// Makes what throwing needs when memory or stack has run out. Call once the library can make exceptions.
    pub fn prepare_errors(thread: &Thread) -> Java<()> {
        error::prepare_for_full_heap(thread)
    }
}

fn load_first_classes(thread: &Thread) -> Java<()> {
    mirror::load_first_classes(thread)?;
    // The runtime finds the fields of these without loading them.
    for class in [
        class!("java/lang/String"),
        class!("java/lang/Throwable"),
        class!("java/lang/ClassLoader"),
        class!("java/lang/ref/Reference"),
    ] {
        class.get(thread)?;
    }
    Ok(())
}
