//! Lambdas and method references: a class for each, which holds what is captured and calls the target.

use super::adapt::handle_parameters;
use super::emit::{self, Emitter, Registers, Typed};
use super::{Rewriter, malformed, package_of};
use crate::Result;
use crate::program::{Bootstrap, BootstrapArgument};
use dexel_bytecode::{CodeBuf, Op, Type};
use dexel_dexfile::model::*;
use dexel_dexfile::{HandleKind, access};
use smallvec::SmallVec;

const SERIALIZABLE: i32 = 1;
const HAS_MARKERS: i32 = 2;
const HAS_BRIDGES: i32 = 4;

/// The arguments of `LambdaMetafactory`.
struct Lambda {
    interfaces: Vec<TypeId>,
    /// Of the interface's method, and then of its bridges.
    protos: SmallVec<[ProtoId; 2]>,
    target: MethodHandle,
    /// The method's prototype with type arguments filled in, to which arguments are cast.
    instantiated: ProtoId,
}

fn push_new<T: PartialEq>(list: &mut (impl Extend<T> + AsRef<[T]>), item: T) {
    if !list.as_ref().contains(&item) {
        list.extend([item]);
    }
}

impl Lambda {
    fn parse(items: &Items, site: &Bootstrap) -> Option<Lambda> {
        let mut values = site.arguments.iter().map(|argument| match argument {
            BootstrapArgument::Value(value) => value,
            BootstrapArgument::Dynamic(_) => &Value::Null,
        });
        let (&Value::MethodType(erased), &Value::MethodHandle(target), &Value::MethodType(instantiated)) =
            (values.next()?, values.next()?, values.next()?)
        else {
            return None;
        };
        let (interfaces, target) = (vec![items.proto(site.proto).return_type], items.handle(target));
        let mut lambda = Lambda { interfaces, protos: [erased].into_iter().collect(), target, instantiated };
        let &Value::Int(flags) = values.next().unwrap_or(&Value::Int(0)) else { return None };
        for list in [HAS_MARKERS, HAS_BRIDGES].into_iter().filter(|list| flags & list != 0) {
            let &Value::Int(count) = values.next()? else { return None };
            for _ in 0..count {
                match (list, values.next()?) {
                    (HAS_MARKERS, &Value::Type(marker)) => push_new(&mut lambda.interfaces, marker),
                    (HAS_BRIDGES, &Value::MethodType(bridge)) => push_new(&mut lambda.protos, bridge),
                    _ => return None,
                }
            }
        }
        if flags & SERIALIZABLE != 0 {
            push_new(&mut lambda.interfaces, items.intern_class("java/io/Serializable"));
        }
        let arity = |proto| items.proto(proto).parameters.len();
        let is_consistent = lambda.protos.iter().all(|&proto| arity(proto) == arity(instantiated))
            && arity(site.proto) + arity(instantiated) == handle_parameters(items, target).len()
            && items.descriptor(lambda.interfaces[0])[0] == b'L';
        is_consistent.then_some(lambda)
    }
}

impl Rewriter<'_, '_> {
    /// The constructor of the call site's class, which takes the site's arguments.
    pub(super) fn lambda_constructor(&mut self, number: u32) -> Result<MethodId> {
        if let Some(&constructor) = self.lambdas.get(&number) {
            return Ok(constructor);
        }
        let (items, names, site) = (self.items, &self.job.names, self.job.bootstrap(number));
        let mut lambda = Lambda::parse(items, site).ok_or_else(|| malformed("a lambda"))?;
        let declared_target = lambda.target;
        lambda.target = self.reachable_target(lambda.target);
        let mut class = self.new_synthetic_class("Lambda");
        let captured = &items.proto(site.proto).parameters;
        for (index, &ty) in captured.iter().enumerate() {
            let id = items.intern_field(class.ty, items.intern_string(format!("f${index}")), ty);
            class.fields.push(Field::new(id, access::PUBLIC | access::FINAL | access::SYNTHETIC));
        }
        let proto = items.intern_proto(self.common.void, captured.iter().copied());
        let constructor = items.intern_method(class.ty, names.constructor, proto);
        let flags = access::PUBLIC | access::SYNTHETIC | access::CONSTRUCTOR;
        class.methods.push(emit::method(items, constructor, flags, |out, arguments| {
            out.call(Op::InvokeDirect, self.common.new_object, &[0]);
            class
                .fields
                .iter()
                .zip(&arguments[1..])
                .for_each(|(field, value)| out.put(field.id, Some(0), value.register));
            out.return_void();
        }));
        for (index, &proto) in lambda.protos.iter().enumerate() {
            let flags = access::PUBLIC | access::FINAL | if index > 0 { access::BRIDGE | access::SYNTHETIC } else { 0 };
            class.methods.push(emit::method(
                items,
                items.intern_method(class.ty, site.name, proto),
                flags,
                |out, given| {
                    let result =
                        call_target(out, &lambda, &class.fields, &given[1..], lambda.target != declared_target);
                    let result = out.adapt(result, items.proto(proto).return_type);
                    out.return_value(result);
                },
            ));
        }
        class.interfaces = lambda.interfaces;
        self.synthetic_classes.push(class);
        self.lambdas.insert(number, constructor);
        Ok(constructor)
    }

    /// A handle that does the same when another class of this package uses it.
    pub(super) fn reachable_target(&mut self, handle: MethodHandle) -> MethodHandle {
        let Member::Method(id) = handle.member else { return handle };
        let (items, target) = (self.items, self.items.method(id));
        if let Some(&flags) = self.private_methods.get(&id) {
            // Other private methods stay private for reflection, and get accessors as they do for nest mates.
            let is_body =
                flags & access::SYNTHETIC != 0 || items.string(target.name).windows(7).any(|part| part == b"$lambda");
            if is_body && target.name != self.job.names.constructor {
                self.open(id, flags);
            }
            return handle;
        }
        let is_special = handle.kind == HandleKind::InvokeDirect;
        if !is_special && (handle.kind == HandleKind::InvokeInterface || !self.may_be_protected_elsewhere(id)) {
            return handle;
        }
        let (parameters, has_receiver) =
            (&items.proto(target.proto).parameters, is_special || handle.kind == HandleKind::InvokeInstance);
        let result = if handle.kind == HandleKind::InvokeConstructor {
            target.class
        } else {
            items.proto(target.proto).return_type
        };
        let proto = items.intern_proto(result, parameters.iter().copied());
        let is_super = is_special && target.class != self.ty;
        let bridge = self.add_body(proto, if has_receiver { 0 } else { access::STATIC }, |out, arguments| {
            let arguments = emit::registers(arguments);
            let result =
                if is_super { out.call(Op::InvokeSuper, id, &arguments) } else { out.call_handle(handle, &arguments) };
            out.return_value(result);
        });
        let kind = if has_receiver { HandleKind::InvokeDirect } else { HandleKind::InvokeStatic };
        MethodHandle { kind, member: Member::Method(bridge) }
    }

    /// Adds a method to this class, for its synthetic classes to call as if it were private.
    pub(super) fn add_body(
        &mut self,
        proto: ProtoId,
        flags: u32,
        body: impl FnOnce(&mut Emitter<'_>, &[Typed]),
    ) -> MethodId {
        let name = self.items.intern_string(format!("-$$body${}", self.added_methods.len()));
        let (id, flags) = (self.items.intern_method(self.ty, name, proto), flags | access::PRIVATE | access::SYNTHETIC);
        self.added_methods.push(emit::method(self.items, id, flags, body));
        self.private_methods.insert(id, flags);
        self.open(id, flags);
        id
    }

    fn may_be_protected_elsewhere(&self, id: MethodId) -> bool {
        let (items, target) = (self.items, self.items.method(id));
        if self.is_interface || self.named_interfaces.contains(&target.class) {
            return false;
        }
        let mut last = target.class;
        for class in self.superclasses(target.class) {
            if let Some(method) = class.method(target.name, target.proto) {
                return method.access & access::PROTECTED != 0
                    && package_of(items, class.ty) != package_of(items, self.ty);
            }
            last = class.superclass.unwrap_or(class.ty);
        }
        // The method is in a class that is missing. A protected one could only be inherited.
        let is_object_method = matches!(items.string(target.name), b"clone" | b"finalize");
        (last != self.job.names.object || is_object_method)
            && self.superclasses(self.ty).any(|class| class.superclass == Some(last))
    }

    /// Lets the package call a private method. An instance method gets a name that no subclass overrides.
    fn open(&mut self, id: MethodId, flags: u32) {
        if self.has_companion() {
            return;
        }
        let (items, method) = (self.items, self.items.method(id));
        let opened = if flags & access::STATIC != 0 {
            (Op::InvokeStatic, id)
        } else {
            let class = items.class_name(self.ty).iter().map(|&byte| if byte == b'/' { b'-' } else { byte });
            let name: Vec<u8> = items.string(method.name).iter().copied().chain([b'$']).chain(class).collect();
            let op = if self.is_interface { Op::InvokeInterface } else { Op::InvokeVirtual };
            (op, items.intern_method(self.ty, items.intern_string(name), method.proto))
        };
        self.opened_methods.insert(id, opened);
    }

    pub(super) fn apply_openings(&self, methods: &mut [Method<CodeBuf>]) {
        for method in methods.iter_mut().filter(|method| method.access & access::PRIVATE != 0) {
            if let Some(&(_, id)) = self.opened_methods.get(&method.id) {
                method.id = id;
                method.access = method.access & !access::PRIVATE | if self.is_interface { access::PUBLIC } else { 0 };
            }
        }
    }
}

/// `casts_receiver`: the target is a bridge, whose class is narrower than the one that the call site names.
fn call_target(
    out: &mut Emitter<'_>,
    lambda: &Lambda,
    fields: &[Field],
    given: &[Typed],
    casts_receiver: bool,
) -> Typed {
    let items = out.items;
    let mut values: SmallVec<[Typed; 8]> = fields.iter().map(|field| out.get(field.id, Some(0))).collect();
    for (&value, &ty) in given.iter().zip(&items.proto(lambda.instantiated).parameters) {
        let is_reference = out.kind(value.ty) == Type::Ref && out.kind(ty) == Type::Ref;
        values.push(if is_reference { out.cast(value, ty) } else { value });
    }
    let mut arguments = Registers::new();
    for (value, ty) in values.into_iter().zip(handle_parameters(items, lambda.target)) {
        // Linking would have checked that these references are subtypes.
        let fits = out.kind(value.ty) == Type::Ref && out.kind(ty) == Type::Ref;
        let is_narrowed = casts_receiver && arguments.is_empty() && lambda.target.kind == HandleKind::InvokeDirect;
        arguments.push(if fits && !is_narrowed { value } else { out.adapt(value, ty) }.register);
    }
    out.call_handle(lambda.target, &arguments)
}
