//! A method.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU16, AtomicU32, AtomicU64, Ordering};

use dexel_abi::metadata::{DISPATCH_DIRECT, MethodHeader};
use dexel_bytecode::Type;
use dexel_classfile::{Attribute, CodeAttribute, Member, access, descriptor};

use super::arena::{Link, Ptr, address_of};
use super::class::source_type_name;
use super::hints::{self, Hints};
use crate::execution::native::Binding;
use crate::{Body, Class, Symbol, vm};

const HINTS_ARE_READ: u16 = 1 << 15;
/// No class is at an odd address, so this tells a method from a class where a lookup table's key could be either.
const METHOD_SIGNATURE: u32 = 1;

#[repr(C)]
pub struct Method {
    pub header: MethodHeader,
    pub(crate) class: Ptr<Class>,
    pub name: Symbol,
    pub descriptor: Symbol,
    /// Where the class file declares it; zero for a method that the runtime made.
    pub(crate) member_offset: u32,
    pub(crate) binding: Link<Binding>,
    pub access: u16,
    hints: AtomicU16,
    /// Set once a loaded class has another method in this one's vtable slot.
    pub overridden: AtomicBool,
    pub return_type: Type,
    signature: u32,
}

// An odd number of words, so that neighbours get different homes in a lookup table.
const _: () = assert!(size_of::<Method>() == 56);

impl PartialEq for Method {
    #[inline]
    fn eq(&self, other: &Method) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Method {
    pub(crate) fn new(class: Ptr<Class>, name: Symbol, descriptor: Symbol, access: u16, member_offset: u32) -> Method {
        let mut parameters = descriptor::parameters(descriptor.bytes());
        let argument_count = parameters.by_ref().count() as u32 + u32::from(access & access::STATIC == 0);
        let has_code = access & (access::NATIVE | access::ABSTRACT) == 0;
        let entry = if has_code { vm().stubs.prepare_entry } else { vm().stubs.native_entry };
        Method {
            header: MethodHeader {
                entry: AtomicU64::new(entry as u64),
                body: AtomicU32::new(0),
                dispatch: AtomicI32::new(DISPATCH_DIRECT),
                argument_count,
            },
            class,
            name,
            descriptor,
            member_offset,
            binding: Link::none(),
            access,
            hints: AtomicU16::new(0),
            overridden: AtomicBool::new(false),
            signature: METHOD_SIGNATURE,
            return_type: Type::of_descriptor(descriptor::return_type(descriptor.bytes())[0]),
        }
    }

    /// A hidden copy of a method that has been replaced, through which the replacement can run the method's own code.
    pub fn original(&self) -> &'static Method {
        let name = Symbol::intern([self.name.bytes(), b"$original"].concat());
        let copy = Method::new(self.class, name, self.descriptor, self.access, self.member_offset);
        copy.set_hints(Hints::HIDDEN);
        self.class().home().changing.put(copy)
    }

    /// The method at an address taken from a frame, a link or [`Method::id`].
    #[inline]
    pub fn from_id(id: u32) -> &'static Method {
        debug_assert_ne!(id, 0);
        // SAFETY: ids are only ever the addresses of methods, which outlive the frames and code that name them.
        unsafe { &*(id as usize as *const Method) }
    }

    /// Whether the address of a class or a method is that of a method.
    pub(crate) fn is_id(id: u32) -> bool {
        // SAFETY: both are longer than this offset, where a class has an entry of its display.
        unsafe { *((id as usize + std::mem::offset_of!(Method, signature)) as *const u32) == METHOD_SIGNATURE }
    }

    #[inline]
    pub fn id(&self) -> u32 {
        address_of(self)
    }

    #[inline]
    pub fn class(&self) -> &'static Class {
        self.class.get()
    }

    /// Its position in [`Class::methods`]. Not for a method that the runtime made.
    pub fn index(&self) -> usize {
        (self.id() - self.class.methods.address()) as usize / size_of::<Method>()
    }

    #[inline]
    pub fn is(&self, flags: u16) -> bool {
        self.access & flags != 0
    }

    #[inline]
    pub fn is_static(&self) -> bool {
        self.is(access::STATIC)
    }

    pub fn is_constructor(&self) -> bool {
        self.name.is("<init>")
    }

    pub fn is_class_initializer(&self) -> bool {
        self.name.is("<clinit>")
    }

    /// Whether it can override and be overridden.
    pub fn is_virtual(&self) -> bool {
        !self.is(access::STATIC | access::PRIVATE) && self.name.bytes()[0] != b'<'
    }

    #[inline]
    pub fn dispatch(&self) -> i32 {
        self.header.dispatch.load(Ordering::Relaxed)
    }

    pub fn set_entry(&self, entry: usize) {
        self.header.entry.store(entry as u64, Ordering::Release);
    }

    /// The decoded code, if it has been asked for yet.
    #[inline]
    pub fn body(&self) -> Option<&'static Body> {
        let id = self.header.body.load(Ordering::Acquire);
        (id != 0).then(|| Body::from_id(id))
    }

    /// The types of the argument words, the receiver included.
    pub fn argument_types(&self) -> impl Iterator<Item = Type> + use<> {
        let receiver = (!self.is_static()).then_some(Type::Ref);
        receiver
            .into_iter()
            .chain(descriptor::parameters(self.descriptor.bytes()).map(|one| Type::of_descriptor(one[0])))
    }

    pub fn member(&self) -> Option<Member<'static>> {
        (self.member_offset != 0).then(|| Member::at(self.class.source.bytes, self.member_offset))
    }

    pub fn attribute(&self, name: &[u8]) -> Option<Attribute<'static>> {
        self.member()?.attributes().named(self.class.pool(), name)
    }

    pub fn code_attribute(&self) -> Option<CodeAttribute<'static>> {
        self.member()?.code(self.class.pool())
    }

    /// Whether it only passes on a reflective or method-handle call, and so counts as no one's caller.
    pub fn is_plumbing(&self) -> bool {
        let (class, accessor) = (self.class(), crate::class!("jdk/internal/reflect/MethodAccessorImpl").if_loaded());
        self.hints().contains(Hints::LAMBDA_FORM)
            || self.name.is("invoke") && class.name.is("java/lang/reflect/Method")
            || class.superclass().is_some() && accessor.is_some_and(|base| class.is_subtype_of(base))
    }

    /// The length of its original code in bytes.
    pub fn code_size(&self) -> u32 {
        match self.class.source.dex {
            Some(dex) => dex.code_size(self.index()),
            None => self.code_attribute().map_or(0, |code| code.bytecode.len() as u32),
        }
    }

    /// The source line of an offset in the original code, as `StackTraceElement` numbers it.
    pub fn line_at(&self, offset: u32) -> i32 {
        if self.is(access::NATIVE) {
            return -2;
        }
        if let Some(dex) = self.class.source.dex {
            return dex.line_at(self.index(), offset).and_then(|line| i32::try_from(line).ok()).unwrap_or(-1);
        }
        self.code_attribute().and_then(|code| code.line_at(self.class.pool(), offset)).map_or(-1, i32::from)
    }

    #[inline]
    pub fn hints(&self) -> Hints {
        let mut bits = self.hints.load(Ordering::Relaxed);
        if bits == 0 {
            bits = hints::of_method(self).bits() | HINTS_ARE_READ;
            self.hints.store(bits, Ordering::Relaxed);
        }
        Hints::from_bits_truncate(bits)
    }

    pub(crate) fn set_hints(&self, hints: Hints) {
        self.hints.store(hints.bits() | HINTS_ARE_READ, Ordering::Relaxed);
    }
}

/// A method as Java source would declare it, such as `void p.A.f(int)`.
pub fn source_signature(class_prefix: &str, name: Symbol, descriptor: Symbol) -> String {
    let parameters: Vec<String> = descriptor::parameters(descriptor.bytes()).map(source_type_name).collect();
    let result = source_type_name(descriptor::return_type(descriptor.bytes()));
    format!("{result} {class_prefix}{name}({})", parameters.join(", "))
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&source_signature(&format!("{}.", self.class().external_name()), self.name, self.descriptor))
    }
}
