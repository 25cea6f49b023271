//! Which methods take the signature of their call site.

/// Whether a reference to a method of `class` names one of the signature-polymorphic methods. The name is seldom
/// needed.
#[inline]
pub fn is_signature_polymorphic<'a>(class: &[u8], name: impl FnOnce() -> &'a [u8]) -> bool {
    if class == b"java/lang/invoke/MethodHandle" {
        let name = name();
        matches!(name, b"invoke" | b"invokeExact" | b"invokeBasic") || name.starts_with(b"linkTo")
    } else {
        class == b"java/lang/invoke/VarHandle" && is_access_mode(name())
    }
}

fn is_access_mode(name: &[u8]) -> bool {
    const ORDERINGS: [&[u8]; 5] = [b"Volatile", b"Acquire", b"Release", b"Opaque", b"Plain"];
    let action = ORDERINGS.iter().find_map(|ordering| name.strip_suffix(*ordering)).unwrap_or(name);
    matches!(action, b"get" | b"set" | b"compareAndSet" | b"compareAndExchange" | b"weakCompareAndSet")
        || action.starts_with(b"getAnd")
}
