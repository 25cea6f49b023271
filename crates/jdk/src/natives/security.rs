//! Natives that ask who is calling: caller-sensitive methods, access control contexts and scoped values.

use std::ops::ControlFlow;

use dexel_abi::Ref;
use dexel_classfile::access;
use dexel_vm::execution::stack::{Frame, FrameKind};
use dexel_vm::metadata::class::Traits;
use dexel_vm::metadata::loader::LoaderKind;
use dexel_vm::{Activation, Class, Handle, Hints, Java, Method, Thread, class, field};

use super::{Table, natives};
use crate::reflect::class_array;

const CONTEXT: &str = "java/security/AccessControlContext";

pub(super) const NATIVES: Table = natives! {
    "jdk/internal/reflect/Reflection" {
        "getCallerClass" => |t| caller(t, 2, |_| true).map_or(Handle::NULL, Class::mirror);
    }
    "jdk/internal/misc/VM" {
        "latestUserDefinedLoader0" => |t| {
            let is_users = |class: &Class| !matches!(class.loader().kind, LoaderKind::Boot | LoaderKind::Platform);
            caller(t, 0, |class| is_users(class) && !class.traits.contains(Traits::ACCESSOR))
                .map_or(Handle::NULL, |class| class.loader().object(t))
        };
    }
    "java/lang/SecurityManager" {
        "getClassContext" => |t| {
            let methods = t.activations().into_iter().map(|frame| frame.method);
            class_array(t, methods.filter(|method| !method.is_plumbing() && !method.is(access::NATIVE)).map(|method| Ok(method.class())))?
        };
    }
    "java/security/AccessController" {
        "ensureMaterializedForStackWalk" => |_| ();
        "getProtectionDomain" => |t, class: &Class| domain_of(t, class);
        "getInheritedAccessControlContext" => |t| t.object().get_ref(t, field!("java/lang/Thread", "inheritedAccessControlContext"));
        "getStackAccessControlContext" => |t| stack_context(t)?;
    }
};

/// The class of the first real caller below the innermost `skip` methods that `is_wanted`.
fn caller(thread: &Thread, mut skip: usize, is_wanted: impl Fn(&Class) -> bool) -> Option<&'static Class> {
    thread.walk(|Activation { method, .. }| {
        if skip == 0 && !method.is_plumbing() && is_wanted(method.class()) {
            return ControlFlow::Break(method.class());
        }
        skip = skip.saturating_sub(1);
        ControlFlow::Continue(())
    })
}

fn domain_of(thread: &Thread, class: &Class) -> Handle {
    class.mirror().get_ref(thread, field!("java/lang/Class", "protectionDomain"))
}

/// Reads the reference arguments of a frame whose method has [`Hints::INSPECTED`].
fn inspected(thread: &Thread, frame: Frame) -> Option<(&'static Method, impl Fn(u32) -> Handle)> {
    let FrameKind::Template(body) = frame.kind() else { return None };
    // SAFETY: such a method never overwrites its arguments, so the collector keeps them up to date.
    let argument = move |index| thread.handle(Ref(unsafe { *frame.register(body, index) } as u32));
    body.method().hints().contains(Hints::INSPECTED).then_some((body.method(), argument))
}

/// The protection domains on the stack down to the nearest `doPrivileged`; null if they are all the system's.
fn stack_context(thread: &Thread) -> Java<Handle> {
    let mut domains: Vec<Handle> = Vec::new();
    let mut add = |class: &Class| {
        domains.extend(domain_of(thread, class).non_null().filter(|&new| !domains.iter().any(|old| old.is_same(new))));
    };
    let privileged_context = thread.own_frames().find_map(|frame| {
        if let Some((_, argument)) = inspected(thread, frame).filter(|(method, _)| method.name.is("executePrivileged"))
        {
            argument(2).non_null().inspect(|caller| add(caller.mirrored()));
            return Some(argument(1));
        }
        let _ = frame.activations::<()>(&mut |activation| {
            add(activation.method.class());
            ControlFlow::Continue(())
        });
        None
    });
    if domains.is_empty() && privileged_context.is_some_and(Handle::is_null) {
        return Ok(Handle::NULL);
    }
    let context = class!(CONTEXT).allocate(thread)?;
    if !domains.is_empty() {
        let domains =
            thread.new_array_of(class!("java/security/ProtectionDomain").get(thread)?, domains.into_iter().map(Ok))?;
        context.set_ref(thread, field!(CONTEXT, "context"), domains);
    }
    context.set_ref(thread, field!(CONTEXT, "privilegedContext"), privileged_context.unwrap_or(Handle::NULL));
    context.set(field!(CONTEXT, "isPrivileged"), u8::from(privileged_context.is_some()));
    context.set(field!(CONTEXT, "isAuthorized"), 1u8);
    Ok(context)
}

/// The bindings of the innermost `runWith`, which the JDK asks for after a stack overflow has lost its own record.
pub(super) fn scoped_value_bindings(thread: &Thread) -> Handle {
    let mut frames = thread.own_frames().filter_map(|frame| inspected(thread, frame));
    frames.find(|(method, _)| method.name.is("runWith")).map_or(Handle::NULL, |(_, argument)| argument(1))
}
