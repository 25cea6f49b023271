//! Starting an agent from its jar.

use std::path::Path;

use dexel_archive::{Manifest, Zip};
use dexel_vm::{Error, Global, Handle, Java, Thread, Value, class, method, os, vm};

use super::instrumentation::append_to_class_path;
use super::transform::{Agent, INSTRUMENTATION};

/// How an agent came to be loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Entry {
    CommandLine,
    /// It is named by the manifest of the jar that is being run.
    Launcher,
    Attach,
}

/// Runs the `premain` of each `-javaagent`, and ends the process if one fails.
pub(crate) fn start_from_command_line(thread: &Thread) {
    for option in &vm().options.java_agents {
        let (jar, options) = split(option);
        if thread.scope(|| start(thread, jar, options, Entry::CommandLine)).is_err() {
            print_exception(thread);
            os::fatal(&format!("processing of -javaagent:{option} failed"));
        }
    }
}

pub(super) fn split(option: &str) -> (&str, Option<&str>) {
    option.split_once('=').map_or((option, None), |(jar, options)| (jar, Some(options)))
}

pub(super) fn print_exception(thread: &Thread) {
    if let Some(exception) = thread.take_exception() {
        let _ = method!("java/lang/Throwable", "printStackTrace", "()V").call_virtual(thread, &[exception.into()]);
        thread.take_exception();
    }
}

pub(super) fn start(thread: &Thread, jar: &str, options: Option<&str>, entry: Entry) -> Java<()> {
    let Ok(Some(manifest)) = Zip::open(jar).and_then(|zip| zip.manifest()) else {
        return thread.throw(Error::IllegalArgument, format!("Error opening zip file or JAR manifest missing : {jar}"));
    };
    const SIGNATURE: &str = "(Ljava/lang/String;Ljava/lang/String;)V";
    let (attribute, call) = match entry {
        Entry::CommandLine => ("Premain-Class", method!(INSTRUMENTATION, "loadClassAndCallPremain", SIGNATURE)),
        Entry::Launcher => ("Launcher-Agent-Class", method!(INSTRUMENTATION, "loadClassAndCallAgentmain", SIGNATURE)),
        Entry::Attach => ("Agent-Class", method!(INSTRUMENTATION, "loadClassAndCallAgentmain", SIGNATURE)),
    };
    let Some(class_name) = manifest.get(attribute) else {
        return thread.throw(Error::IllegalArgument, format!("Failed to find {attribute} manifest attribute in {jar}"));
    };
    let folder = std::fs::canonicalize(jar).ok().and_then(|jar| jar.parent().map(Path::to_owned)).unwrap_or_default();
    for path in manifest.get("Boot-Class-Path").unwrap_or_default().split_whitespace() {
        vm().boot_path.append(&folder.join(decode_uri_path(thread, path)?));
    }
    if entry != Entry::Launcher {
        append_to_class_path(thread, thread.new_string(jar)?)?;
    }
    let options = options.map_or(Ok(Handle::NULL), |options| thread.new_string(options))?;
    let instrumentation = new_instrumentation(thread, jar, &manifest)?;
    call.call(thread, &[instrumentation.into(), thread.new_string(class_name.trim())?.into(), options.into()]).map(drop)
}

fn decode_uri_path(thread: &Thread, path: &str) -> Java<String> {
    let decode = method!("sun/net/www/ParseUtil", "decode", "(Ljava/lang/String;)Ljava/lang/String;");
    Ok(decode.call(thread, &[thread.new_string(path)?.into()])?.object().to_text())
}

fn new_instrumentation(thread: &Thread, jar: &str, manifest: &Manifest) -> Java<Handle> {
    let can = |ability| manifest.get(ability).is_some_and(|value| value.trim().eq_ignore_ascii_case("true"));
    let agent = Agent::register(jar, can("Can-Retransform-Classes"));
    let class = class!(INSTRUMENTATION).initialized(thread)?;
    let Some(constructor) = class.methods().iter().find(|method| method.is_constructor()) else {
        return thread.throw(Error::NoSuchMethod, INSTRUMENTATION);
    };
    // From JDK 21 there is a last argument, which asks for a warning.
    let arguments: [Value; 4] = [
        (std::ptr::from_ref(agent) as i64).into(),
        can("Can-Redefine-Classes").into(),
        can("Can-Set-Native-Method-Prefix").into(),
        false.into(),
    ];
    let object = constructor.construct(thread, &arguments[..constructor.header.argument_count as usize - 1])?;
    agent.object.get_or_init(|| Global::new(object));
    Ok(object)
}
