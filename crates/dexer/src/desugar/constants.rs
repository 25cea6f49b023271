//! Dynamic constants. Each is a static field of a class of its own, whose initializer computes it once.

use super::adapt::{Primitive, handle_parameters};
use super::emit::{Emitter, Registers, Typed};
use super::{Rewriter, malformed};
use crate::program::{Bootstrap, BootstrapArgument};
use crate::{Error, Result};
use dexel_bytecode::{Op, Type};
use dexel_dexfile::access;
use dexel_dexfile::model::*;

/// From this API level there are method handles, lookups and `BootstrapMethodError`.
const HANDLES_LEVEL: u32 = 26;
const CONSTANT_BOOTSTRAPS: &[u8] = b"java/lang/invoke/ConstantBootstraps";

impl Rewriter<'_, '_> {
    pub(super) fn load_argument(&mut self, out: &mut Emitter<'_>, argument: &BootstrapArgument) -> Result<Typed> {
        let (op, descriptor, bits) = match *argument {
            BootstrapArgument::Dynamic(number) => return self.load_constant(out, number),
            BootstrapArgument::Value(ref value) => match *value {
                Value::Int(value) => (Op::Const, "I", value as u64),
                Value::Long(value) => (Op::Const, "J", value as u64),
                Value::Float(bits) => (Op::Const, "F", bits.into()),
                Value::Double(bits) => (Op::Const, "D", bits),
                Value::String(id) => (Op::ConstString, "Ljava/lang/String;", id.0.into()),
                Value::Type(ty) => return Ok(self.class_object(out, ty)),
                Value::MethodType(id) => (Op::ConstMethodType, "Ljava/lang/invoke/MethodType;", id.0.into()),
                Value::MethodHandle(id) => return Ok(self.handle_object(out, id)),
                _ => return Err(malformed("a constant")),
            },
        };
        let ty = self.items.intern_type(descriptor);
        let register =
            if op == Op::Const { out.constant(out.kind(ty), bits) } else { out.compute(op, Type::Ref, 0, bits as u32) };
        Ok(Typed { register, ty })
    }

    fn class_object(&self, out: &mut Emitter<'_>, ty: TypeId) -> Typed {
        let (items, class) = (self.items, self.job.names.class);
        if out.kind(ty) == Type::Ref {
            return Typed { register: out.compute(Op::ConstClass, Type::Ref, 0, ty.0), ty: class };
        }
        let wrapper = Primitive::of(items, ty).map_or("java/lang/Void", |primitive| primitive.wrapper);
        out.get(items.intern_field(items.intern_class(wrapper), items.intern_string("TYPE"), class), None)
    }

    /// The handle is made in the class being desugared, which has the right to its member.
    fn handle_object(&mut self, out: &mut Emitter<'_>, id: HandleId) -> Typed {
        let ty = self.items.intern_class("java/lang/invoke/MethodHandle");
        let getter = self.add_body(self.items.intern_proto(ty, []), access::STATIC, |out, _| {
            let register = out.compute(Op::ConstMethodHandle, Type::Ref, 0, id.0);
            out.return_value(Typed { register, ty });
        });
        out.call(Op::InvokeStatic, getter, &[])
    }

    /// A lookup of the class being desugared, or null if some devices have none.
    fn lookup(&mut self, out: &mut Emitter<'_>) -> Typed {
        let lookup = self.items.method_named(
            "java/lang/invoke/MethodHandles",
            "lookup",
            "()Ljava/lang/invoke/MethodHandles$Lookup;",
        );
        let proto = self.items.method(lookup).proto;
        if self.job.options.min_api < HANDLES_LEVEL {
            return Typed { register: out.constant(Type::Ref, 0), ty: self.items.proto(proto).return_type };
        }
        let getter = self.add_body(proto, access::STATIC, |out, _| {
            let lookup = out.call(Op::InvokeStatic, lookup, &[]);
            out.return_value(lookup);
        });
        out.call(Op::InvokeStatic, getter, &[])
    }

    /// The type, if the argument is a class constant or a dynamic one for a primitive class.
    pub(super) fn class_argument(&self, argument: &BootstrapArgument) -> Option<TypeId> {
        match *argument {
            BootstrapArgument::Value(Value::Type(ty)) => Some(ty),
            BootstrapArgument::Dynamic(number) => self.primitive_class(self.job.bootstrap(number)),
            BootstrapArgument::Value(_) => None,
        }
    }

    fn primitive_class(&self, constant: &Bootstrap) -> Option<TypeId> {
        let is_primitive = matches!(self.items.string(constant.name), [letter] if b"ZBCSIJFDV".contains(letter));
        (is_primitive && self.bootstrap_name(constant) == (CONSTANT_BOOTSTRAPS, b"primitiveClass"))
            .then_some(TypeId(constant.name.0))
    }

    pub(super) fn load_constant(&mut self, out: &mut Emitter<'_>, number: u32) -> Result<Typed> {
        let (items, constant) = (self.items, self.job.bootstrap(number));
        let ty = items.proto(constant.proto).return_type;
        let holder = match (self.bootstrap_name(constant), &constant.arguments[..]) {
            ((CONSTANT_BOOTSTRAPS, b"nullConstant"), []) => {
                return Ok(Typed { register: out.constant(out.kind(ty), 0), ty });
            }
            ((CONSTANT_BOOTSTRAPS, b"primitiveClass"), []) => {
                return Ok(self
                    .class_object(out, self.primitive_class(constant).ok_or_else(|| malformed("a primitive class"))?));
            }
            ((CONSTANT_BOOTSTRAPS, b"enumConstant" | b"getStaticFinal"), []) => {
                Primitive::of(items, ty).map_or(ty, |primitive| items.intern_class(primitive.wrapper))
            }
            ((CONSTANT_BOOTSTRAPS, b"getStaticFinal"), &[BootstrapArgument::Value(Value::Type(holder))]) => holder,
            _ => return Ok(out.get(self.constant_field(number)?, None)),
        };
        Ok(out.get(items.intern_field(holder, constant.name, ty), None))
    }

    fn constant_field(&mut self, number: u32) -> Result<FieldId> {
        if let Some(&field) = self.constants.get(&number) {
            return Ok(field);
        }
        let (items, names, constant) = (self.items, &self.job.names, self.job.bootstrap(number));
        let (mut class, ty) = (self.new_synthetic_class("Constant"), items.proto(constant.proto).return_type);
        let field = items.intern_field(class.ty, names.value, ty);
        let id = items.intern_method(class.ty, names.class_initializer, items.intern_proto(self.common.void, []));
        let flags = access::STATIC | access::CONSTRUCTOR;
        let (mut out, _) = Emitter::for_method(items, id, flags);
        let start = out.here();
        let value = self.run_bootstrap(&mut out, constant)?;
        let value = out.adapt(value, ty);
        out.put(field, None, value.register);
        out.return_void();
        if self.job.options.min_api >= HANDLES_LEVEL {
            let end = out.here();
            let cause = out.catch(start, end, items.intern_class("java/lang/Exception"));
            let error = out.construct(
                items.method_named("java/lang/BootstrapMethodError", "<init>", "(Ljava/lang/Throwable;)V"),
                &[cause],
            );
            out.throw(error.register);
        }
        class.fields.push(Field::new(field, access::STATIC | access::FINAL | access::SYNTHETIC));
        class.methods.push(Method::new(id, flags, Some(out.finish())));
        self.synthetic_classes.push(class);
        self.constants.insert(number, field);
        Ok(field)
    }

    fn run_bootstrap(&mut self, out: &mut Emitter<'_>, constant: &Bootstrap) -> Result<Typed> {
        let (handle, mut values, arguments) = match (self.bootstrap_name(constant), &constant.arguments[..]) {
            ((CONSTANT_BOOTSTRAPS, b"explicitCast"), [value]) => return self.load_argument(out, value),
            ((CONSTANT_BOOTSTRAPS, b"invoke"), [BootstrapArgument::Value(Value::MethodHandle(id)), rest @ ..]) => {
                (self.items.handle(*id), Vec::new(), rest)
            }
            ((CONSTANT_BOOTSTRAPS, name), _) => {
                let name = String::from_utf8_lossy(name);
                return Err(Error::new(format_args!(
                    "Android has no ConstantBootstraps.{name}, and this use of it cannot be rewritten"
                )));
            }
            (_, all) => {
                let (lookup, name) =
                    (self.lookup(out), Typed { register: out.string(constant.name), ty: self.job.names.string });
                (
                    constant.method,
                    vec![lookup, name, self.class_object(out, self.items.proto(constant.proto).return_type)],
                    all,
                )
            }
        };
        for argument in arguments {
            values.push(self.load_argument(out, argument)?);
        }
        let handle = self.reachable_target(handle);
        let arguments = fit_arguments(out, values, &handle_parameters(self.items, handle));
        Ok(out.call_handle(handle, &arguments.ok_or_else(|| malformed("a dynamic constant"))?))
    }
}

/// Converts the values, and gathers the last ones in an array if the method takes them so. None if they do not fit.
fn fit_arguments(out: &mut Emitter<'_>, mut values: Vec<Typed>, parameters: &[TypeId]) -> Option<Registers> {
    let items = out.items;
    let is_array = |ty| items.descriptor(ty)[0] == b'[';
    if let Some((&last, fixed)) = parameters.split_last()
        && is_array(last)
        && !matches!(values.get(fixed.len()..)?, [only] if is_array(only.ty))
    {
        let element = items.intern_type(&items.descriptor(last)[1..]);
        let elements: Registers = values.drain(fixed.len()..).map(|value| out.adapt(value, element).register).collect();
        values.push(out.array_of(element, &elements));
    }
    (values.len() == parameters.len())
        .then(|| values.iter().zip(parameters).map(|(&value, &ty)| out.adapt(value, ty).register).collect())
}
