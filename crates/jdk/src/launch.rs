//! What the `java` launcher does once it has read its command line.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use dexel_vm::linking::lookup;
use dexel_vm::threads::java_thread::spawn_os_thread;
use dexel_vm::{Class, Error, Handle, Java, Symbol, Thread, Value, class, method, os, version, vm};

use crate::launch_options::{Launch, Request};
use crate::{boot, listing, natives};

const HELPER: &str = "sun/launcher/LauncherHelper";

/// Runs the program, and ends the process with its status.
pub fn launch(launch: Launch) -> ! {
    let stack_size = launch.vm.stack_size;
    let run_main_thread = move || {
        let thread = boot::start(launch.vm.clone());
        let status = run(thread, &launch).unwrap_or(1);
        boot::destroy(thread);
        natives::system::halt(status)
    };
    dexel_vm::threads::safepoint::use_remote_fences();
    // The first thread's stack cannot be given the size that `-Xss` asks for.
    if !spawn_os_thread(stack_size, run_main_thread) {
        os::fatal("cannot start the main thread");
    }
    loop {
        std::thread::park();
    }
}

fn platform_string(thread: &Thread, text: &OsStr) -> Java<Handle> {
    let make = method!(HELPER, "makePlatformString", "(Z[B)Ljava/lang/String;");
    Ok(make.call(thread, &[true.into(), thread.new_byte_array(text.as_bytes())?.into()])?.object())
}

fn run(thread: &Thread, launch: &Launch) -> Java<i32> {
    if vm().options.print_flags {
        crate::management::print_flags();
    }
    crate::agents::start_from_command_line(thread);
    crate::management::agent::start_if_configured(thread)?;
    for request in &launch.requests {
        answer(thread, request)?;
    }
    let Some((mode, what)) = launch.main_for_launcher() else { return Ok(0) };
    let load = method!(HELPER, "checkAndLoadMain", "(ZILjava/lang/String;)Ljava/lang/Class;");
    let class = load.call(thread, &[true.into(), mode.into(), platform_string(thread, &what)?.into()])?.object();
    let arguments = launch.arguments.iter().map(|argument| platform_string(thread, argument));
    let arguments = thread.new_array_of(class!("java/lang/String").get(thread)?, arguments)?;
    if !launch.dry_run {
        call_main(thread, class.mirrored(), arguments)?;
    }
    Ok(0)
}

/// Calls a static method of the launcher's helper that has no overloads, and whose descriptor varies by JDK.
fn call_helper(thread: &Thread, name: &str, arguments: &[Value]) -> Java<Value> {
    let helper = class!(HELPER).initialized(thread)?;
    match helper.methods().iter().find(|method| method.name.is(name)) {
        Some(method) => method.call(thread, &arguments[..method.header.argument_count as usize]),
        None => thread.throw(Error::NoSuchMethod, name),
    }
}

fn answer(thread: &Thread, request: &Request) -> Java<()> {
    match request {
        Request::ShowSettings(flag) => {
            let (heap, stack) = (vm().heap.statistics().maximum as i64, vm().options.stack_size as i64);
            let arguments = [true.into(), thread.new_string(flag)?.into(), 0i64.into(), heap.into(), stack.into()];
            call_helper(thread, "showSettings", &arguments)?;
        }
        Request::ShowResolvedModules => _ = call_helper(thread, "showResolvedModules", &[])?,
        Request::ListModules => _ = call_helper(thread, "listModules", &[])?,
        Request::DescribeModule(name) => _ = call_helper(thread, "describeModule", &[thread.new_string(name)?.into()])?,
        Request::ListCompiled { methods, after_pass } => listing::print(thread, methods, after_pass.as_deref())?,
        Request::PrintFullVersion { to_stderr } => {
            const VERSION: &str = "java/lang/VersionProps";
            let constants = class!(VERSION).initialized(thread)?.mirror();
            let [name, version] =
                [dexel_vm::field!(VERSION, "launcher_name"), dexel_vm::field!(VERSION, "java_runtime_version")]
                    .map(|offset| constants.get_ref(thread, offset).to_text());
            if *to_stderr { eprintln!("{name} full version \"{version}\"") } else { println!("{name} {version}") }
        }
        Request::PrintVersion { to_stderr } => {
            method!("java/lang/VersionProps", "print", "(Z)V").call(thread, &[(*to_stderr).into()])?;
        }
    }
    Ok(())
}

/// Whether the `main` that the helper chose is static, and whether it takes the arguments.
fn main_form(thread: &Thread) -> Java<(bool, bool)> {
    Ok(match version::feature() {
        ..21 => (true, true),
        21 => {
            let form = call_helper(thread, "getMainType", &[]).or_else(|_| {
                thread.take_exception();
                let helper = class!(HELPER).get(thread)?;
                Ok(helper.field_named("mainType").map_or(0, |field| helper.mirror().get::<i32>(field.offset)).into())
            })?;
            (form.int() & 1 == 0, form.int() & 2 == 0)
        }
        _ => {
            let helper = class!(HELPER).get(thread)?.mirror();
            let flag = |offset| helper.get::<u8>(offset) != 0;
            (flag(dexel_vm::field!(HELPER, "isStaticMain")), !flag(dexel_vm::field!(HELPER, "noArgMain")))
        }
    })
}

fn call_main(thread: &Thread, class: &'static Class, arguments: Handle) -> Java<()> {
    let (is_static, takes_arguments) = main_form(thread)?;
    let find = |name, descriptor| {
        let method = lookup::method(class, Symbol::intern(name), Symbol::intern(descriptor));
        method.map_or_else(|| thread.throw(Error::NoSuchMethod, name), Ok)
    };
    class.initialize(thread)?;
    let main = find("main", if takes_arguments { "([Ljava/lang/String;)V" } else { "()V" })?;
    let receiver = (!is_static).then(|| find("<init>", "()V")?.construct(thread, &[])).transpose()?;
    let values: Vec<Value> =
        receiver.into_iter().chain(takes_arguments.then_some(arguments)).map(Value::from).collect();
    main.call(thread, &values).map(drop)
}
