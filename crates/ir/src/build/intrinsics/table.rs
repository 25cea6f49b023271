//! Which library methods are intrinsics.

use dexel_bytecode::Type;

use super::{Intrinsic, Kind, Order};
use crate::{Atomic, Binary, CallKind, Routine, Unary};

impl Intrinsic {
    /// The intrinsic for a method of the boot loader.
    pub fn find(class: &str, name: &str, descriptor: &str) -> Option<Intrinsic> {
        let kind = match class.strip_prefix("java/lang/") {
            Some(class) => language(class, name, descriptor),
            None if class == "jdk/internal/misc/Unsafe" => unsafe_access(name, descriptor),
            None if (class, name) == ("jdk/internal/util/Preconditions", "checkIndex") => Some(Kind::CheckIndex),
            None if (class, name) == ("jdk/internal/reflect/Reflection", "getCallerClass") => Some(Kind::CallerClass),
            None => None,
        };
        kind.or_else(|| Routine::replacing(class, name, descriptor).map(Kind::Routine)).map(Intrinsic)
    }
}

fn language(class: &str, name: &str, descriptor: &str) -> Option<Kind> {
    let first = Type::of_descriptor(descriptor.as_bytes()[1]);
    Some(match (class, name) {
        ("Object", "getClass") => Kind::GetClass,
        ("Object", "clone") => Kind::Clone,
        ("Class", "isInstance") => Kind::IsInstance,
        ("Class", "cast") => Kind::Cast,
        ("Class", "isAssignableFrom") => Kind::IsAssignableFrom,
        ("Class", "isInterface") => Kind::IsInterface,
        ("Class", "isArray") => Kind::IsArray,
        ("Class", "getSuperclass") => Kind::GetSuperclass,
        ("reflect/Array", "newArray") => Kind::NewArray,
        ("Thread", "currentThread") => Kind::CurrentThread { carrier: false },
        ("Thread", "currentCarrierThread") => Kind::CurrentThread { carrier: true },
        ("Math" | "StrictMath", _) => return math(name, descriptor),
        ("Integer" | "Long", "numberOfLeadingZeros") => Kind::Unary(Unary::LeadingZeros),
        ("Integer" | "Long", "numberOfTrailingZeros") => Kind::Unary(Unary::TrailingZeros),
        ("Integer" | "Long", "bitCount") => Kind::Unary(Unary::BitCount),
        ("Integer" | "Long", "reverseBytes") => Kind::Unary(Unary::ReverseBytes),
        ("Float", "floatToRawIntBits" | "intBitsToFloat") => Kind::Unary(Unary::Bits),
        ("Double", "doubleToRawLongBits" | "longBitsToDouble") => Kind::Unary(Unary::Bits),
        ("Integer" | "Long" | "Short" | "Character" | "Float" | "Double", "valueOf") if first != Type::Ref => Kind::Box,
        ("ref/Reference", "get") => Kind::Referent,
        ("ref/Reference" | "ref/PhantomReference", "refersTo0") => Kind::RefersTo,
        ("ref/Reference", "reachabilityFence") => Kind::KeepAlive,
        ("StringUTF16", "getChar") => Kind::GetChar,
        ("StringUTF16", "putChar") => Kind::PutChar,
        ("invoke/MethodHandle", "invokeBasic") => Kind::InvokeBasic,
        ("invoke/MethodHandle", "linkToStatic") => Kind::LinkTo(CallKind::Static),
        ("invoke/MethodHandle", "linkToSpecial") => Kind::LinkTo(CallKind::Direct),
        ("invoke/MethodHandle", "linkToVirtual") => Kind::LinkTo(CallKind::Virtual),
        ("invoke/MethodHandle", "linkToInterface") => Kind::LinkTo(CallKind::Interface),
        ("invoke/MethodHandleImpl", "isCompileConstant") => Kind::IsConstant,
        ("invoke/MethodHandleImpl", "profileBoolean") => Kind::FirstArgument,
        _ => return None,
    })
}

fn math(name: &str, descriptor: &str) -> Option<Kind> {
    Some(match (name, descriptor) {
        ("abs", _) => Kind::Unary(Unary::Abs),
        ("sqrt", _) => Kind::Unary(Unary::Sqrt),
        ("floor", _) => Kind::Unary(Unary::Floor),
        ("ceil", _) => Kind::Unary(Unary::Ceil),
        ("rint", _) => Kind::Unary(Unary::Rint),
        ("min", _) => Kind::Binary(Binary::Min),
        ("max", _) => Kind::Binary(Binary::Max),
        ("multiplyExact", "(JJ)J") => Kind::MultiplyExact,
        ("multiplyHigh", _) => Kind::Binary(Binary::MulHigh),
        ("unsignedMultiplyHigh", _) => Kind::Binary(Binary::UnsignedMulHigh),
        ("fma", _) => Kind::MulAdd,
        _ => return None,
    })
}

fn unsafe_access(name: &str, descriptor: &str) -> Option<Kind> {
    const TYPES: [(&str, Type); 9] = [
        ("Int", Type::Int),
        ("Long", Type::Long),
        ("Reference", Type::Ref),
        ("Byte", Type::Byte),
        ("Char", Type::Char),
        ("Short", Type::Short),
        ("Boolean", Type::Boolean),
        ("Float", Type::Float),
        ("Double", Type::Double),
    ];
    match name {
        "loadFence" | "storeFence" | "storeStoreFence" => return Some(Kind::Fence { full: false }),
        "fullFence" => return Some(Kind::Fence { full: true }),
        "allocateInstance" => return Some(Kind::AllocateInstance),
        _ => {}
    }
    let operands = descriptor.strip_prefix("(Ljava/lang/Object;J")?;
    let ((verb, suffix), ty) = TYPES.iter().find_map(|&(word, ty)| Some((name.split_once(word)?, ty)))?;
    let order = match suffix {
        // The longer forms choose the byte order.
        "Unaligned" if operands.contains('Z') => return None,
        "" | "Unaligned" | "Plain" => Order::Plain,
        "Acquire" | "Release" | "Opaque" => Order::OneWay,
        "Volatile" => Order::Volatile,
        _ => return None,
    };
    let atomic = match verb {
        "get" => return Some(Kind::Get(ty, order)),
        "put" => return Some(Kind::Put(ty, order)),
        "compareAndSet" | "weakCompareAndSet" => Atomic::CompareAndSet,
        "compareAndExchange" => Atomic::CompareAndExchange,
        "getAndSet" => Atomic::Exchange,
        "getAndAdd" => Atomic::Add,
        _ => return None,
    };
    matches!(ty, Type::Int | Type::Long | Type::Ref).then_some(Kind::Atomic(atomic, ty))
}
