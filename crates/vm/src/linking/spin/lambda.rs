//! `LambdaMetafactory`: a class with a field for each captured value, whose methods forward to the lambda's body.

use dexel_bytecode::Type;
use dexel_classfile::{Constant, access, descriptor, reference_kind as kind, tag};

use super::Site;
use super::writer::{MOST_PARAMETER_SLOTS, Writer, numbered, opcode};
use crate::linking::dynamic::Target;
use crate::linking::{access as checks, lookup, pool};
use crate::metadata::class::PRIMITIVES;
use crate::metadata::loader::NULL_CELL;
use crate::{Class, Hints, Loader, Method, Symbol, class, version};

const SERIALIZABLE: i32 = 1;
const HAS_MARKERS: i32 = 2;
const HAS_BRIDGES: i32 = 4;
const FACTORY: &[u8] = b"get$Lambda";

/// A method descriptor with its classes loaded.
struct Signature {
    descriptor: &'static [u8],
    parameters: Vec<&'static Class>,
    result: &'static Class,
}

struct Lambda<'a> {
    site: &'a Site<'a>,
    /// From the captured values to the interface.
    factory: Signature,
    /// The interface method as declared, then its bridges.
    erased: Vec<Signature>,
    instantiated: Signature,
    markers: Vec<&'static Class>,
    is_serializable: bool,
    kind: u8,
    body: &'static Method,
    /// The body's, with a receiver first, and a constructor's class as the result.
    body_signature: Signature,
}

impl Site<'_> {
    fn signature(&self, descriptor: &'static [u8]) -> Option<Signature> {
        let load = |one| {
            let class = self.from.loader().resolve_descriptor(self.thread, one).ok()?;
            checks::can_access_class(self.from, class).then_some(class)
        };
        let parameters = descriptor::parameters(descriptor).map(load).collect::<Option<_>>()?;
        let result = load(descriptor::return_type(descriptor))?;
        (descriptor::parameter_slots(descriptor) <= MOST_PARAMETER_SLOTS).then_some(Signature {
            descriptor,
            parameters,
            result,
        })
    }

    fn method_type(&self, index: u16) -> Option<Signature> {
        let pool = self.from.pool();
        (pool.tag(index) == tag::METHOD_TYPE).then(|| self.signature(pool.method_type(index)))?
    }
}

pub(super) fn plain(site: &Site) -> Option<Target> {
    Lambda::read(site).filter(|_| site.arguments.len() == 3)?.link()
}

pub(super) fn with_options(site: &Site) -> Option<Target> {
    let mut lambda = Lambda::read(site)?;
    let mut rest = site.arguments[3..].iter().copied();
    let number = |index: Option<u16>| {
        if let Constant::Integer(value) = site.from.pool().get(index?) { Some(value) } else { None }
    };
    let flags = number(rest.next())?;
    lambda.is_serializable = flags & SERIALIZABLE != 0;
    for _ in 0..if flags & HAS_MARKERS != 0 { number(rest.next())? } else { 0 } {
        let index = rest.next().filter(|&index| site.from.pool().tag(index) == tag::CLASS)?;
        lambda.markers.push(pool::class(site.thread, site.from, index.into()).ok()?);
    }
    for _ in 0..if flags & HAS_BRIDGES != 0 { number(rest.next())? } else { 0 } {
        let bridge = site.method_type(rest.next()?)?;
        lambda.erased.iter().all(|other| other.descriptor != bridge.descriptor).then(|| lambda.erased.push(bridge))?;
    }
    rest.next().is_none().then(|| lambda.link())?
}

fn box_of(site: &Site, ty: Type) -> Option<&'static Class> {
    Loader::boot().resolve(site.thread, PRIMITIVES.iter().find(|row| row.ty == ty)?.box_class.as_bytes()).ok()
}

fn widen(writer: &mut Writer, from: Type, to: Type) -> Option<()> {
    use Type::*;
    match (from, to) {
        _ if from == to => {}
        (Byte, Short) | (Byte | Char | Short, Int) => {}
        (Byte | Char | Short | Int, Long) => writer.plain(opcode::I2L),
        (Byte | Char | Short | Int, Float) => writer.plain(opcode::I2F),
        (Byte | Char | Short | Int, Double) => writer.plain(opcode::I2D),
        (Long, Float) => writer.plain(opcode::L2F),
        (Long, Double) => writer.plain(opcode::L2D),
        (Float, Double) => writer.plain(opcode::F2D),
        _ => return None,
    }
    Some(())
}

/// Boxes, unboxes or widens. None if no such conversion is sure to succeed.
fn convert(site: &Site, writer: &mut Writer, from: &'static Class, to: &'static Class) -> Option<()> {
    match (from.is_primitive(), to.is_primitive()) {
        (false, false) => from.is_subtype_of(to).then_some(()),
        (true, true) => widen(writer, from.ty, to.ty),
        (true, false) => {
            let boxed = box_of(site, from.ty).filter(|boxed| boxed.is_subtype_of(to))?;
            let descriptor = Symbol::find([b"(", &from.descriptor()[..], b")", &boxed.descriptor()].concat())?;
            writer.call(boxed.declared_method(Symbol::find("valueOf")?, descriptor)?)
        }
        (false, true) => {
            let row = PRIMITIVES.iter().find(|row| from.name.is(row.box_class) && from.loader().is_boot())?;
            writer.call(from.declared_method(
                Symbol::find(format!("{}Value", row.name))?,
                Symbol::find([b'(', b')', row.letter])?,
            )?)?;
            widen(writer, row.ty, to.ty)
        }
    }
}

fn field_name(index: usize) -> Vec<u8> {
    format!("arg${}", index + 1).into_bytes()
}

impl<'a> Lambda<'a> {
    fn read(site: &'a Site<'a>) -> Option<Lambda<'a>> {
        let Site { thread, from, .. } = *site;
        let &[erased, body, instantiated, ..] = &site.arguments[..] else { return None };
        let Constant::MethodHandle { kind, member } = from.pool().get(body) else { return None };
        let (factory, erased) = (site.signature(site.call.descriptor)?, vec![site.method_type(erased)?]);
        let body = (kind >= kind::INVOKE_VIRTUAL).then(|| pool::method(thread, from, member.into()).ok())??;
        let named = pool::named(thread, from, member.into()).ok()?.class;
        let mut body_signature = site.signature(body.descriptor.bytes())?;
        let is_right_kind = match kind {
            kind::INVOKE_STATIC => body.is_static(),
            kind::NEW_INVOKE_SPECIAL => {
                body_signature.result = named;
                body.is_constructor() && !named.is(access::ABSTRACT)
            }
            _ => {
                body_signature.parameters.insert(0, named);
                !body.is_static()
                    && !body.is_constructor()
                    && (kind != kind::INVOKE_SPECIAL || body.is(access::PRIVATE))
            }
        };
        // A handle to one of these would bind its caller or narrow its receiver.
        let is_plain = !body.hints().contains(Hints::CALLER_SENSITIVE)
            && (!body.is(access::PROTECTED) || std::ptr::eq(body.class().package(), from.package()));
        let instantiated = site.method_type(instantiated).filter(|_| is_right_kind && is_plain)?;
        Some(Lambda {
            site,
            factory,
            erased,
            instantiated,
            markers: Vec::new(),
            is_serializable: false,
            kind,
            body,
            body_signature,
        })
    }

    fn link(mut self) -> Option<Target> {
        let (site, serializable) = (self.site, class!("java/io/Serializable").if_loaded()?);
        let mut interfaces = vec![self.factory.result];
        for marker in self.markers.drain(..) {
            if !interfaces.contains(&marker) {
                interfaces.push(marker);
            }
        }
        match (self.is_serializable, interfaces.iter().any(|interface| interface.is_subtype_of(serializable))) {
            (true, false) => interfaces.push(serializable),
            (false, true) => return None,
            _ => {}
        }
        let mut writer = Writer::new(site, &version::lambda_class_suffix())?;
        for interface in interfaces {
            let index = writer.class(Some(interface).filter(|it| it.is_interface() && it.permits(b""))?)?;
            writer.parts.interfaces.add(&[index]).ok()?;
        }
        self.write_constructor(&mut writer)?;
        self.erased.iter().try_for_each(|signature| self.write_forwarder(&mut writer, signature))?;
        if self.is_serializable {
            self.write_replacer(&mut writer)?;
        }
        if self.factory.parameters.is_empty() {
            return self.link_to_single_instance(writer);
        }
        self.write_factory(&mut writer)?;
        Some((writer.define(site, Some(site.from.nest_host(site.thread).ok()?))?.methods().last()?, NULL_CELL))
    }

    /// The instance is the site's extra argument, which a method of the library hands back.
    fn link_to_single_instance(&self, writer: Writer) -> Option<Target> {
        let Site { thread, from, .. } = *self.site;
        let objects = class!("java/util/Objects").initialized(thread).ok()?;
        let identity = Symbol::intern("(Ljava/lang/Object;)Ljava/lang/Object;");
        let identity = objects.declared_method(Symbol::intern("requireNonNull"), identity)?;
        let waiting = writer.waiting(self.site);
        let class = writer.define(self.site, Some(from.nest_host(thread).ok()?))?;
        let instance = waiting.and_then(|it| it.instance_of(class)).or_else(|| thread.new_instance(class).ok())?;
        Some((identity, from.home().new_cell(thread, instance).ok()?))
    }

    fn constructor_descriptor(&self) -> Vec<u8> {
        let factory = self.factory.descriptor;
        [&factory[..factory.len() - descriptor::return_type(factory).len()], b"V"].concat()
    }

    fn write_constructor(&self, writer: &mut Writer) -> Option<()> {
        writer.load(Type::Ref, 0);
        writer.call(lookup::method(
            class!("java/lang/Object").if_loaded()?,
            Symbol::find("<init>")?,
            Symbol::find("()V")?,
        )?)?;
        let captured = &self.factory.parameters;
        for (index, (ty, slot)) in numbered(captured.iter().map(|class| class.ty), 1).enumerate() {
            writer.add_field(&field_name(index), &captured[index].descriptor())?;
            writer.load(Type::Ref, 0);
            writer.load(ty, slot);
            writer.with_own(opcode::PUTFIELD, &field_name(index), &captured[index].descriptor())?;
        }
        writer.end_method(access::PRIVATE, b"<init>", &self.constructor_descriptor())
    }

    fn write_factory(&self, writer: &mut Writer) -> Option<()> {
        writer.indexed(opcode::NEW, writer.parts.this);
        writer.plain(opcode::DUP);
        numbered(self.factory.parameters.iter().map(|class| class.ty), 0).for_each(|(ty, slot)| writer.load(ty, slot));
        writer.with_own(opcode::INVOKESPECIAL, b"<init>", &self.constructor_descriptor())?;
        writer.end_method(access::PRIVATE | access::STATIC | access::SYNTHETIC, FACTORY, self.factory.descriptor)
    }

    fn load_captured(&self, writer: &mut Writer, index: usize) -> Option<()> {
        writer.load(Type::Ref, 0);
        writer.with_own(opcode::GETFIELD, &field_name(index), &self.factory.parameters[index].descriptor())
    }

    fn write_forwarder(&self, writer: &mut Writer, erased: &Signature) -> Option<()> {
        let (site, captured, given) = (self.site, &self.factory.parameters, &self.instantiated.parameters);
        let (for_captured, for_given) = self.body_signature.parameters.split_at_checked(captured.len())?;
        (for_given.len() == given.len() && given.len() == erased.parameters.len()).then_some(())?;
        if self.kind == kind::NEW_INVOKE_SPECIAL {
            writer.with_class(opcode::NEW, self.body.class())?;
            writer.plain(opcode::DUP);
        }
        for (index, (&value, &wanted)) in captured.iter().zip(for_captured).enumerate() {
            let is_receiver = index == 0 && !self.body.is_static() && !self.body.is_constructor();
            (value == wanted || is_receiver && value.is_subtype_of(wanted))
                .then(|| self.load_captured(writer, index))??;
        }
        for (index, (ty, slot)) in numbered(erased.parameters.iter().map(|class| class.ty), 1).enumerate() {
            given[index].is_subtype_of(erased.parameters[index]).then(|| writer.load(ty, slot))?;
            if given[index] != erased.parameters[index] {
                writer.with_class(opcode::CHECKCAST, given[index])?;
            }
            convert(site, writer, given[index], for_given[index])?;
        }
        writer.call(self.body)?;
        self.convert_result(writer, erased.result)?;
        writer.end_method(access::PUBLIC, site.call.name, erased.descriptor)
    }

    fn convert_result(&self, writer: &mut Writer, wanted: &'static Class) -> Option<()> {
        let (result, promised) = (self.body_signature.result, self.instantiated.result);
        promised.is_subtype_of(wanted).then_some(())?;
        match (result.ty, wanted.ty) {
            (Type::Void, Type::Void) => {}
            (Type::Void, _) => return None,
            (ty, Type::Void) => writer.plain(opcode::POP + u8::from(ty.is_wide())),
            (Type::Ref, Type::Ref) if result.is_subtype_of(wanted) => {}
            (Type::Ref, Type::Ref) => writer.with_class(opcode::CHECKCAST, wanted)?,
            _ => convert(self.site, writer, result, promised)?,
        }
        Some(())
    }

    fn write_replacer(&self, writer: &mut Writer) -> Option<()> {
        let site = self.site;
        let (form, object) = (
            class!("java/lang/invoke/SerializedLambda").get(site.thread).ok()?,
            class!("java/lang/Object").if_loaded()?,
        );
        // The kind is that of the handle as the JDK resolves it, which `$deserializeLambda$` compares.
        let is_as_named = self.body.class().is_interface() == (self.kind == kind::INVOKE_INTERFACE);
        (is_as_named || matches!(self.kind, kind::INVOKE_STATIC | kind::INVOKE_SPECIAL)).then_some(())?;
        writer.with_class(opcode::NEW, form)?;
        writer.plain(opcode::DUP);
        writer.with_class(opcode::LDC_W, site.from)?;
        [self.factory.result.name.bytes(), site.call.name, self.erased[0].descriptor]
            .iter()
            .try_for_each(|text| writer.string(text))?;
        writer.indexed(opcode::SIPUSH, self.kind.into());
        let body = [self.body.class().name, self.body.name, self.body.descriptor].map(Symbol::bytes);
        body.iter().chain([&self.instantiated.descriptor]).try_for_each(|text| writer.string(text))?;
        writer.indexed(opcode::SIPUSH, self.factory.parameters.len() as u16);
        writer.with_class(opcode::ANEWARRAY, object)?;
        for (index, class) in self.factory.parameters.iter().enumerate() {
            writer.plain(opcode::DUP);
            writer.indexed(opcode::SIPUSH, index as u16);
            self.load_captured(writer, index)?;
            convert(site, writer, class, object)?;
            writer.plain(opcode::AASTORE);
        }
        writer.call(form.methods().iter().find(|method| method.is_constructor())?)?;
        writer.end_method(access::PRIVATE | access::FINAL, b"writeReplace", b"()Ljava/lang/Object;")
    }
}
