//! Fields and methods as the optimizer sees them. Each is worked out once, as that means reading its class file.

use std::cell::RefCell;
use std::sync::atomic::Ordering;

use dexel_classfile::{access, descriptor};
use dexel_ir::{self as ir, Access, ClassId, Inlining, Intrinsic, NO_CLASS};
use hashbrown::HashMap;

use super::links;
use crate::linking::dynamic::Linker;
use crate::{Class, Field, Hints, Method, class, vm};

/// The JDK's classes, by the start of their names, whose final fields it never changes by reflection.
const TRUSTED: [&str; 15] = [
    "java/lang/invoke/",
    "sun/invoke/",
    "jdk/internal/foreign/",
    "jdk/internal/reflect/MethodHandle",
    "java/util/concurrent/atomic/Atomic",
    "java/util/Optional",
    "java/lang/Enum",
    "java/lang/Boolean",
    "java/lang/Byte",
    "java/lang/Character",
    "java/lang/Short",
    "java/lang/Integer",
    "java/lang/Long",
    "java/lang/Float",
    "java/lang/Double",
];

/// When the value that a field has now is the one that it will keep.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Constancy {
    Never,
    Always,
    /// If it is not zero. The same goes for the elements of arrays, down to this many dimensions.
    Stable(u8),
    /// It is a call site's target.
    UntilChanged,
}

#[derive(Clone, Copy)]
pub(super) struct KnownField {
    pub described: ir::Field,
    pub constancy: Constancy,
}

#[derive(Default)]
struct Memo {
    /// The count of unloadings when it was last emptied.
    unloadings: u32,
    fields: HashMap<u32, KnownField>,
    methods: HashMap<u32, ir::MethodInfo>,
    classes: HashMap<(u32, Option<u32>), ClassId>,
}

thread_local! {
    static MEMO: RefCell<Memo> = RefCell::default();
}

/// The class that the verifier holds values of a descriptor to. `None` if it may become known later.
fn enforced_class(from: &'static Class, descriptor: &[u8]) -> Option<ClassId> {
    let class = match descriptor {
        [b'L', name @ .., b';'] => links::loaded(from, name)?,
        [b'[', ..] => links::loaded(from, descriptor)?,
        _ => return Some(NO_CLASS),
    };
    Some(if class.innermost().is_interface() || class.superclass().is_none() { NO_CLASS } else { class.id() })
}

fn constancy(field: &Field) -> Constancy {
    let (class, is_boot) = (field.class(), field.class().loader().is_boot());
    let is_trusted = || {
        class.name.is("java/lang/String")
            || TRUSTED.iter().any(|start| class.name.bytes().starts_with(start.as_bytes()))
    };
    if is_boot && class.name.is("java/lang/invoke/CallSite") && field.name.is("target") {
        Constancy::UntilChanged
    } else if field.hints().contains(Hints::STABLE) {
        Constancy::Stable(field.descriptor.bytes().iter().take_while(|&&byte| byte == b'[').count() as u8)
    } else if is_boot
        && class.name.is("java/lang/System")
        && ["in", "out", "err"].iter().any(|name| field.name.is(name))
    {
        Constancy::Never
    } else if field.is_trusted_final() || (field.is(access::FINAL) && is_boot && is_trusted()) {
        Constancy::Always
    } else {
        Constancy::Never
    }
}

pub(super) fn clear_memo() {
    MEMO.with_borrow_mut(|memo| {
        memo.fields.clear();
        memo.classes.clear();
    });
}

/// Empties this thread's memo if addresses in it may have been reused.
pub(super) fn refresh_memo() {
    let unloadings = crate::jit::registry::UNLOADINGS.load(std::sync::atomic::Ordering::SeqCst);
    if MEMO.with_borrow(|memo| memo.unloadings != unloadings) {
        MEMO.set(Memo { unloadings, ..Memo::default() });
    }
}

pub(super) fn field(field: &'static Field) -> KnownField {
    let mut known = MEMO.with_borrow(|memo| memo.fields.get(&field.id()).copied()).unwrap_or_else(|| {
        let (constancy, holder) = (constancy(field), field.class());
        // The collector clears it at any time.
        let is_referent = field.name.is("referent") && holder.name.is("java/lang/ref/Reference");
        let is_fixed = matches!(constancy, Constancy::Always | Constancy::Stable(_)) && field.is(access::FINAL);
        let access = Access {
            field: field.id(),
            offset: if field.is_static() { field.static_address() } else { field.offset },
            ty: field.ty,
            volatile: field.is(access::VOLATILE) || is_referent,
            immutable: is_fixed && !field.is_static(),
        };
        let class = enforced_class(holder, field.descriptor.bytes());
        let known = KnownField {
            described: ir::Field { class: class.unwrap_or(NO_CLASS), ..ir::Field::plain(access) },
            constancy,
        };
        if class.is_some() {
            MEMO.with_borrow_mut(|memo| memo.fields.insert(field.id(), known));
        }
        known
    });
    if field.is_static() && !field.class().is_initialized() {
        known.described.uninitialized = field.class().id();
    }
    known
}

fn inlining(method: &'static Method) -> Inlining {
    let (class, hints) = (method.class(), method.hints());
    let makes_exception = method.is_constructor()
        && class!("java/lang/Throwable").if_loaded().is_some_and(|top| class.is_subtype_of(top));
    if method.is(access::NATIVE | access::ABSTRACT)
        || makes_exception
        || hints.intersects(Hints::DONT_INLINE | Hints::CHANGES_CURRENT_THREAD)
        || (class.loader().is_boot() && (vm().hooks.find_replacement)(method).is_some())
    {
        Inlining::Never
    } else if hints.contains(Hints::FORCE_INLINE) {
        Inlining::Always
    } else {
        Inlining::IfWorthwhile
    }
}

pub(super) fn method(method: &'static Method) -> ir::MethodInfo {
    let describe = || {
        let class = method.class();
        // A method that stands for a failed selection has the name of the real one.
        let is_genuine = class.loader().is_boot() && (method.member().is_some() || Linker::of(method).is_some());
        ir::MethodInfo {
            holder: class.id(),
            intrinsic: is_genuine
                .then(|| Intrinsic::find(&class.name.text(), &method.name.text(), &method.descriptor.text()))
                .flatten(),
            inlining: inlining(method),
            size: method.code_size(),
            compiled_size: 0,
        }
    };
    let info = MEMO.with_borrow_mut(|memo| *memo.methods.entry(method.id()).or_insert_with(describe));
    ir::MethodInfo {
        compiled_size: method.body().map_or(0, |body| body.jit.optimized_size.load(Ordering::Relaxed)),
        ..info
    }
}

pub(super) fn declared_class(method: &'static Method, argument: Option<u32>) -> ClassId {
    let (holder, text) = (method.class(), method.descriptor.bytes());
    let descriptor = || match argument {
        Some(number) => descriptor::parameters(text).nth((number - u32::from(!method.is_static())) as usize),
        None => Some(descriptor::return_type(text)),
    };
    if argument == Some(0) && !method.is_static() {
        return if holder.is_interface() { NO_CLASS } else { holder.id() };
    }
    MEMO.with_borrow_mut(|memo| {
        let key = (method.id(), argument);
        let find = || enforced_class(holder, descriptor()?);
        memo.classes
            .get(&key)
            .copied()
            .or_else(|| find().inspect(|&class| _ = memo.classes.insert(key, class)))
            .unwrap_or(NO_CLASS)
    })
}
