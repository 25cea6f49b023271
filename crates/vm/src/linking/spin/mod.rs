//! Linking the call sites of lambdas and string concatenation without `java.lang.invoke`.
//!
//! The JDK's own bootstrap methods take milliseconds at first and leave objects that no image can hold. For the
//! forms that compilers emit, the runtime writes the same small class itself. Anything unusual, and so every error,
//! is left to the JDK.

mod concat;
mod lambda;
mod writer;

use dexel_classfile::{Constant, NameAndType, reference_kind};

use super::dynamic::{self, Target};
use super::pool;
use crate::{Class, Thread};

/// A call site, as its class file describes it.
struct Site<'a> {
    thread: &'a Thread,
    from: &'static Class,
    /// In the pool.
    index: u32,
    call: NameAndType<'static>,
    /// The pool indexes of the static arguments.
    arguments: Vec<u16>,
}

/// Whether the command line tunes the JDK's own factory, as to dump its classes.
fn has_lambda_options() -> bool {
    let is_option =
        |name: &str| ["jdk.internal.lambda.", "jdk.invoke.LambdaMetafactory."].iter().any(|it| name.starts_with(it));
    crate::vm().options.properties.iter().any(|(name, _)| is_option(name))
}

/// None leaves the site to the JDK, which will meet any failure here again and report it.
pub(super) fn link(thread: &Thread, from: &'static Class, index: u32) -> Option<Target> {
    let pool = from.pool();
    let (bootstrap, call) = dynamic::bootstrap_of(from, index)?;
    let Constant::MethodHandle { kind: reference_kind::INVOKE_STATIC, member } = pool.get(bootstrap.method) else {
        return None;
    };
    let site = Site { thread, from, index, call, arguments: bootstrap.arguments.collect() };
    let method = pool.member(member);
    let link = match (method.class, method.name) {
        (b"java/lang/invoke/LambdaMetafactory", _) if has_lambda_options() => return None,
        (b"java/lang/invoke/LambdaMetafactory", b"metafactory") => lambda::plain,
        (b"java/lang/invoke/LambdaMetafactory", b"altMetafactory") => lambda::with_options,
        (b"java/lang/invoke/StringConcatFactory", b"makeConcatWithConstants") => concat::link,
        _ => return None,
    };
    let target = pool::method(thread, from, member.into()).ok().and_then(|_| link(&site));
    thread.take_exception();
    target
}
