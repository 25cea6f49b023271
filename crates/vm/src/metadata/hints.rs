//! The JDK's annotations that speak to the VM. They count only in the JDK's own classes.

use bitflags::bitflags;
use dexel_classfile::Attribute;
use dexel_classfile::attribute::name;

use crate::{Class, Method};

bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
    pub struct Hints: u16 {
        const CALLER_SENSITIVE = 1;
        /// Left out of stack traces.
        const HIDDEN = 2;
        const FORCE_INLINE = 4;
        const DONT_INLINE = 8;
        /// The code of a method handle.
        const LAMBDA_FORM = 16;
        const INTRINSIC_CANDIDATE = 32;
        const STABLE = 64;
        /// Accesses memory that another thread may close.
        const SCOPED = 128;
        const CHANGES_CURRENT_THREAD = 256;
        /// The runtime reads its arguments from its frame, so it is neither optimized nor inlined.
        const INSPECTED = 512;
    }
}

const ANNOTATIONS: [(&str, Hints); 9] = [
    ("Ljdk/internal/reflect/CallerSensitive;", Hints::CALLER_SENSITIVE),
    ("Ljdk/internal/vm/annotation/Hidden;", Hints::HIDDEN),
    ("Ljdk/internal/vm/annotation/ForceInline;", Hints::FORCE_INLINE),
    ("Ljdk/internal/vm/annotation/DontInline;", Hints::DONT_INLINE),
    ("Ljava/lang/invoke/LambdaForm$Compiled;", Hints::LAMBDA_FORM),
    ("Ljdk/internal/vm/annotation/IntrinsicCandidate;", Hints::INTRINSIC_CANDIDATE),
    ("Ljdk/internal/vm/annotation/Stable;", Hints::STABLE),
    ("Ljdk/internal/misc/ScopedMemoryAccess$Scoped;", Hints::SCOPED),
    ("Ljdk/internal/vm/annotation/ChangesCurrentThread;", Hints::CHANGES_CURRENT_THREAD),
];

const INSPECTED_METHODS: [(&str, &str); 3] = [
    ("java/security/AccessController", "executePrivileged"),
    ("java/lang/ScopedValue$Carrier", "runWith"),
    ("java/lang/Thread", "runWith"),
];

pub(super) fn of_method(method: &Method) -> Hints {
    let class = method.class();
    let mut hints = read(class, |name| method.attribute(name));
    if class.is_hidden() || method.member().is_none() {
        hints |= Hints::HIDDEN;
    }
    if INSPECTED_METHODS.iter().any(|&(owner, name)| method.name.is(name) && class.name.is(owner)) {
        hints = (hints | Hints::INSPECTED | Hints::DONT_INLINE) - Hints::FORCE_INLINE;
    }
    hints
}

pub(super) fn read(class: &Class, attribute: impl FnOnce(&[u8]) -> Option<Attribute<'static>>) -> Hints {
    let mut hints = Hints::empty();
    if class.traits.contains(super::class::Traits::PRIVILEGED)
        && let Some(attribute) = attribute(name::RUNTIME_VISIBLE_ANNOTATIONS)
    {
        for annotation in attribute.annotations() {
            let name = class.pool().utf8(annotation.type_index);
            hints.extend(ANNOTATIONS.iter().filter(|known| known.0.as_bytes() == name).map(|known| known.1));
        }
    }
    hints
}
