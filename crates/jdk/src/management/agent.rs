//! The JDK's management agent, which serves JMX clients.

use dexel_vm::linking::lookup;
use dexel_vm::{Error, Java, Loader, Symbol, Thread, method, vm};

const MODULE: &str = "jdk.management.agent";

/// Starts the agent if a property of the command line configures it.
pub(crate) fn start_if_configured(thread: &Thread) -> Java<()> {
    let is_wanted = vm().options.properties.iter().any(|(name, _)| name.starts_with("com.sun.management"));
    if is_wanted { call(thread, "startAgent") } else { Ok(()) }
}

pub(super) fn start_local(thread: &Thread) -> Java<()> {
    call(thread, "startLocalManagementAgent")
}

fn call(thread: &Thread, name: &str) -> Java<()> {
    let load_module = method!("jdk/internal/module/Modules", "loadModule", "(Ljava/lang/String;)Ljava/lang/Module;");
    load_module.call(thread, &[thread.new_string(MODULE)?.into()])?;
    let agent = Loader::boot().resolve(thread, b"jdk/internal/agent/Agent")?;
    agent.initialize(thread)?;
    match lookup::method(agent, Symbol::intern(name), Symbol::intern("()V")) {
        Some(start) => start.call(thread, &[]).map(drop),
        None => thread.throw(Error::NoSuchMethod, name),
    }
}
