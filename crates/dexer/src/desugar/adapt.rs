//! What method handles do at run time, as plain code: boxing, widening, casts, and the call itself.

use super::emit::{Emitter, Registers, Typed};
use dexel_bytecode::{NO_REGISTER, Op, Type, is_signature_polymorphic};
use dexel_dexfile::HandleKind;
use dexel_dexfile::model::{Items, Member, MethodHandle, TypeId};
use smallvec::SmallVec;

pub struct Primitive {
    pub descriptor: &'static str,
    pub keyword: &'static str,
    pub wrapper: &'static str,
}

pub static PRIMITIVES: [Primitive; 8] = {
    const fn row(descriptor: &'static str, keyword: &'static str, wrapper: &'static str) -> Primitive {
        Primitive { descriptor, keyword, wrapper }
    }
    [
        row("Z", "boolean", "java/lang/Boolean"),
        row("C", "char", "java/lang/Character"),
        row("B", "byte", "java/lang/Byte"),
        row("S", "short", "java/lang/Short"),
        row("I", "int", "java/lang/Integer"),
        row("J", "long", "java/lang/Long"),
        row("F", "float", "java/lang/Float"),
        row("D", "double", "java/lang/Double"),
    ]
};

impl Primitive {
    pub fn of(items: &Items, ty: TypeId) -> Option<&'static Primitive> {
        PRIMITIVES.iter().find(|primitive| primitive.descriptor.as_bytes() == items.descriptor(ty))
    }

    fn wrapped_by(items: &Items, ty: TypeId) -> Option<&'static Primitive> {
        PRIMITIVES.iter().find(|primitive| primitive.wrapper.as_bytes() == items.class_name(ty))
    }
}

/// The types that a handle takes, a receiver included.
pub fn handle_parameters(items: &Items, handle: MethodHandle) -> SmallVec<[TypeId; 6]> {
    use HandleKind::*;
    let (class, rest) = match handle.member {
        Member::Field(id) => {
            let field = items.field(id);
            (field.class, &[field.ty][..usize::from(matches!(handle.kind, StaticPut | InstancePut))])
        }
        Member::Method(id) => (items.method(id).class, &items.proto(items.method(id).proto).parameters[..]),
    };
    let has_receiver = !matches!(handle.kind, StaticPut | StaticGet | InvokeStatic | InvokeConstructor);
    has_receiver.then_some(&class).into_iter().chain(rest).copied().collect()
}

impl Emitter<'_> {
    /// Converts between primitive types, as a cast in Java does.
    pub fn convert_primitive(&mut self, value: Typed, ty: TypeId) -> Typed {
        let (from, to, mut register) = (self.kind(value.ty), self.kind(ty), value.register);
        if from.widened() != to.widened() {
            let op = match to {
                Type::Long => Op::ToLong,
                Type::Float => Op::ToFloat,
                Type::Double => Op::ToDouble,
                _ => Op::ToInt,
            };
            register = self.compute(op, from.widened(), register, 0);
        }
        let narrowing = match to {
            _ if from == to => None,
            Type::Byte => Some(Op::ToByte),
            Type::Char => Some(Op::ToChar),
            Type::Short if from != Type::Byte => Some(Op::ToShort),
            _ => None,
        };
        Typed { register: narrowing.map_or(register, |op| self.compute(op, Type::Int, register, 0)), ty }
    }

    /// A reference stays as it is.
    pub fn boxed(&mut self, value: Typed) -> Typed {
        let Some(Primitive { descriptor, wrapper, .. }) = Primitive::of(self.items, value.ty) else { return value };
        let descriptor = format!("({descriptor})L{wrapper};");
        self.call_named(Op::InvokeStatic, [wrapper, "valueOf", &descriptor], &[value.register])
    }

    fn unboxed(&mut self, value: Typed, wanted: &Primitive) -> Typed {
        let (class, primitive) = match Primitive::wrapped_by(self.items, value.ty) {
            Some(own) if matches!(own.descriptor, "Z" | "C") => (own.wrapper, own),
            Some(own) => (own.wrapper, if matches!(wanted.descriptor, "Z" | "C") { own } else { wanted }),
            None if matches!(wanted.descriptor, "Z" | "C") => (wanted.wrapper, wanted),
            None => ("java/lang/Number", wanted),
        };
        let object = self.cast(value, self.items.intern_class(class)).register;
        let (name, descriptor) = (format!("{}Value", primitive.keyword), format!("(){}", primitive.descriptor));
        self.call_named(Op::InvokeVirtual, [class, &name, &descriptor], &[object])
    }

    /// Makes a `ty` of any value. A void one gives zero or null.
    pub fn adapt(&mut self, value: Typed, ty: TypeId) -> Typed {
        let register = match (self.kind(value.ty), self.kind(ty)) {
            (_, Type::Void) => NO_REGISTER,
            (Type::Void, kind) => self.constant(kind, 0),
            (Type::Ref, Type::Ref) => self.cast(value, ty).register,
            (Type::Ref, _) => {
                let primitive = self.unboxed(value, Primitive::of(self.items, ty).expect("it is primitive"));
                self.convert_primitive(primitive, ty).register
            }
            (_, Type::Ref) => {
                let wrapped = Primitive::wrapped_by(self.items, ty).map(|own| self.items.intern_type(own.descriptor));
                let primitive = self.convert_primitive(value, wrapped.unwrap_or(value.ty));
                self.boxed(primitive).register
            }
            _ => self.convert_primitive(value, ty).register,
        };
        Typed { register, ty }
    }

    /// Does what the handle does, with arguments of the types that it takes.
    pub fn call_handle(&mut self, handle: MethodHandle, arguments: &Registers) -> Typed {
        let items = self.items;
        let method = match (handle.member, handle.kind) {
            (Member::Method(method), _) => method,
            (Member::Field(field), HandleKind::StaticGet | HandleKind::InstanceGet) => {
                return self.get(field, arguments.first().copied());
            }
            (Member::Field(field), _) => {
                let (&value, object) = arguments.split_last().expect("a setter takes the value");
                self.put(field, object.first().copied(), value);
                return Typed { register: NO_REGISTER, ty: items.intern_type("V") };
            }
        };
        let member = items.method(method);
        let op = match handle.kind {
            HandleKind::InvokeConstructor => return self.construct(method, arguments),
            HandleKind::InvokeStatic => Op::InvokeStatic,
            HandleKind::InvokeDirect => Op::InvokeDirect,
            HandleKind::InvokeInterface => Op::InvokeInterface,
            _ if is_signature_polymorphic(items.class_name(member.class), || items.string(member.name)) => {
                Op::InvokePolymorphic
            }
            _ => Op::InvokeVirtual,
        };
        self.call(op, method, arguments)
    }
}
