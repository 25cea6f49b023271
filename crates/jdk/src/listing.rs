//! Prints what the optimizer makes of methods, for `dexel dump`. No code of theirs runs.

use std::io::{self, Write};

use dexel_vm::{Error, Java, Symbol, Thread, jit, method};

use crate::launch_options::MethodName;
use crate::natives::system::halt;

pub(crate) fn print(thread: &Thread, methods: &[MethodName], after_pass: Option<&str>) -> Java<()> {
    methods.iter().try_for_each(|wanted| thread.scope(|| print_one(thread, wanted, after_pass)))
}

fn print_one(thread: &Thread, wanted: &MethodName, after_pass: Option<&str>) -> Java<()> {
    let system_loader = method!("java/lang/ClassLoader", "getSystemClassLoader", "()Ljava/lang/ClassLoader;");
    let load = method!("java/lang/Class", "forName", "(Ljava/lang/String;ZLjava/lang/ClassLoader;)Ljava/lang/Class;");
    let name = thread.new_string(&wanted.class.replace('/', "."))?;
    let class = load.call(thread, &[name.into(), false.into(), system_loader.call(thread, &[])?])?.object().mirrored();
    class.link(thread)?;
    let title = format!("{}.{}{}", wanted.class, wanted.name, wanted.descriptor);
    let Some(method) = class.declared_method(Symbol::intern(&wanted.name), Symbol::intern(&wanted.descriptor)) else {
        return thread.throw(Error::NoSuchMethod, &title);
    };
    let text = jit::listing(thread, method, after_pass).unwrap_or_else(|reason| format!("not compiled: {reason}\n"));
    if writeln!(io::stdout(), "{title}\n{text}").is_err() {
        halt::<()>(1);
    }
    Ok(())
}
