//! Starting and stopping the class library.

use std::sync::OnceLock;

use dexel_vm::threads::java_thread::await_user_threads;
use dexel_vm::{Global, Handle, Hooks, Java, Thread, Vm, VmOptions, class, field, image, method, os, version};

use crate::{jni, natives, signals};

const NORMAL_PRIORITY: i32 = 5;
const GROUP: &str = "java/lang/ThreadGroup";

/// The system thread group, and the main one.
static GROUPS: OnceLock<[Global; 2]> = OnceLock::new();

fn hooks() -> Hooks {
    Hooks {
        find_native: natives::find_native,
        find_replacement: natives::find_replacement,
        find_own_class: crate::dalvik::find_class,
        jni_functions: jni::functions(),
    }
}

/// Builds an image. The process can run no Java code afterwards.
pub fn build_image(options: VmOptions, request: &image::Request) -> Result<image::Summary, String> {
    image::build(options, hooks(), request)
}

/// Creates the VM and initializes the library. The calling thread becomes `main`.
pub(crate) fn start(options: VmOptions) -> &'static Thread {
    crate::management::note_start();
    if options.raises_file_limit {
        os::raise_file_limit();
    }
    let thread = Vm::create(options, hooks()).unwrap_or_else(|problem| os::fatal(&problem));
    signals::install();
    thread.blocking(jni::load_boot_libraries).unwrap_or_else(|problem| os::fatal(&problem));
    if thread.scope(|| initialize_library(thread)).is_err() {
        report_failed_start(thread);
    }
    thread
}

fn initialize_library(thread: &Thread) -> Java<()> {
    let string = class!("java/lang/String").initialized(thread)?;
    string.mirror().set(field!("java/lang/String", "COMPACT_STRINGS"), 1u8);
    class!("java/lang/System").initialized(thread)?;
    class!("java/lang/Class").initialized(thread)?;
    natives::memory::set_constants(thread)?;

    let system = method!(GROUP, "<init>", "()V").construct(thread, &[])?;
    let main = version::new_main_group(thread, system)?;
    GROUPS.get_or_init(|| [system, main].map(Global::new));
    construct_thread(thread, Some("main"), main, false)?;

    for class in [class!("java/lang/Module"), class!("java/lang/reflect/Method"), class!("java/lang/ref/Finalizer")] {
        class.initialized(thread)?;
    }
    method!("java/lang/System", "initPhase1", "()V").call(thread, &[])?;
    Vm::prepare_errors(thread)?;
    // In this order, so that threads which race to use method handles cannot deadlock in their initializers.
    for class in [
        class!("java/lang/invoke/MethodHandle"),
        class!("java/lang/invoke/ResolvedMethodName"),
        class!("java/lang/invoke/MemberName"),
        class!("java/lang/invoke/MethodHandleNatives"),
    ] {
        class.initialized(thread)?;
    }
    if method!("java/lang/System", "initPhase2", "(ZZ)I").call(thread, &[false.into(), false.into()])?.int() != 0 {
        // The library has said why.
        os::exit(1);
    }
    method!("java/lang/System", "initPhase3", "()V").call(thread, &[])?;
    image::activate(thread)
}

/// Prints the pending exception without the library's help, as it may not work yet.
fn report_failed_start(thread: &Thread) -> ! {
    println!("Error occurred during initialization of VM");
    let mut next = thread.take_exception();
    let mut prefix = "";
    while let Some(exception) = next {
        let message = exception.get_ref(thread, field!("java/lang/Throwable", "detailMessage")).non_null();
        let message = message.map_or(String::new(), |message| format!(": {}", message.to_text()));
        println!("{prefix}{}{message}", exception.class().external_name());
        for (method, offset) in exception.backtrace_frames(thread) {
            println!("\tat {}.{}(line {})", method.class().external_name(), method.name, method.line_at(offset));
        }
        let cause = exception.get_ref(thread, field!("java/lang/Throwable", "cause"));
        (next, prefix) = (cause.non_null().filter(|cause| !cause.is_same(exception)), "Caused by: ");
    }
    os::exit(1)
}

pub(crate) fn system_group(_: &Thread) -> Handle {
    GROUPS.get().map_or(Handle::NULL, |[system, _]| system.handle())
}

fn construct_thread(thread: &Thread, name: Option<&str>, group: Handle, is_daemon: bool) -> Java<Handle> {
    const THREAD: &str = "java/lang/Thread";
    // The constructor takes the current thread for its parent, so the object must be current before it runs.
    let object = class!(THREAD).allocate(thread)?;
    thread.bind_object(object);
    thread.set_object(object);
    version::set_thread_priority(object, NORMAL_PRIORITY);
    let (constructor, last) = match name {
        Some(name) => {
            (method!(THREAD, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V"), thread.new_string(name)?)
        }
        None => (method!(THREAD, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;)V"), Handle::NULL),
    };
    constructor.call(thread, &[object.into(), group.into(), last.into()])?;
    version::set_daemon(object, is_daemon);
    Thread::announce(object);
    Ok(object)
}

/// Gives an attached thread its `java.lang.Thread`. A null group means the main one.
pub(crate) fn adopt_thread(thread: &Thread, name: Option<&str>, group: Handle, is_daemon: bool) -> Java<()> {
    let group = group.non_null().or(GROUPS.get().map(|[_, main]| main.handle())).unwrap_or(Handle::NULL);
    let object = construct_thread(thread, name, group, is_daemon)?;
    if version::feature() < 19 {
        method!(GROUP, "add", "(Ljava/lang/Thread;)V").call(thread, &[group.into(), object.into()])?;
    }
    Ok(())
}

/// Ends the calling thread, waits for every user thread, and runs the shutdown hooks.
pub(crate) fn destroy(thread: &'static Thread) {
    thread.end();
    await_user_threads();
    let Ok(thread) = Thread::reserve() else { return };
    thread.attach();
    if adopt_thread(thread, Some("DestroyJavaVM"), Handle::NULL, false).is_ok() {
        let _ = method!("java/lang/Shutdown", "shutdown", "()V").call(thread, &[]);
    }
}
