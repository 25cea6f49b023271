//! `StringConcatFactory.makeConcatWithConstants`: size the result, then fill it from the end, with the JDK's helpers.

use dexel_bytecode::Type;
use dexel_classfile::{access, descriptor, tag};

use super::Site;
use super::writer::{MOST_PARAMETER_SLOTS, Writer, numbered};
use crate::linking::dynamic::Target;
use crate::metadata::loader::NULL_CELL;
use crate::{Class, Symbol, class};

const ARGUMENT: u8 = 1;
const CONSTANT: u8 = 2;
/// The factory's own limit.
const MOST_SLOTS: usize = 200;
const STRING: &str = "Ljava/lang/String;";

/// The literal text before each argument, and then after the last.
fn literals(site: &Site) -> Option<Vec<Vec<u8>>> {
    let pool = site.from.pool();
    let mut strings = site.arguments.iter().map(|&index| (pool.tag(index) == tag::STRING).then(|| pool.string(index)));
    let mut literals = vec![Vec::new()];
    for &byte in strings.next()?? {
        match byte {
            ARGUMENT => literals.push(Vec::new()),
            CONSTANT => literals.last_mut()?.extend(strings.next()??),
            _ => literals.last_mut()?.push(byte),
        }
    }
    strings.next().is_none().then_some(literals)
}

/// The type that the helpers take an argument as.
fn helper_type(ty: Type) -> &'static str {
    match ty {
        Type::Boolean => "Z",
        Type::Char => "C",
        Type::Long => "J",
        Type::Byte | Type::Short | Type::Int => "I",
        _ => STRING,
    }
}

fn call(writer: &mut Writer, class: &Class, name: &str, descriptor: &str) -> Option<()> {
    writer.call(class.declared_method(Symbol::find(name)?, Symbol::find(descriptor)?)?)
}

pub(super) fn link(site: &Site) -> Option<Target> {
    const { assert!(MOST_SLOTS <= MOST_PARAMETER_SLOTS) };
    let (literals, called) = (literals(site)?, site.call.descriptor);
    let types: Vec<Type> = descriptor::parameters(called).map(|one| Type::of_descriptor(one[0])).collect();
    let slots = descriptor::parameter_slots(called);
    if types.len() + 1 != literals.len() || slots > MOST_SLOTS || descriptor::return_type(called) != STRING.as_bytes() {
        return None;
    }
    let helper = class!("java/lang/StringConcatHelper").get(site.thread).ok()?;
    let mut writer = Writer::new(site, "$$StringConcat")?;
    let mut arguments: Vec<(Type, u8)> = numbered(types.iter().copied(), 0).collect();
    for (ty, slot) in arguments.iter_mut().filter(|(ty, _)| helper_type(*ty) == STRING) {
        writer.load(*ty, *slot);
        match ty {
            Type::Ref => call(&mut writer, helper, "stringOf", "(Ljava/lang/Object;)Ljava/lang/String;")?,
            Type::Float => {
                call(&mut writer, class!("java/lang/String").if_loaded()?, "valueOf", "(F)Ljava/lang/String;")?
            }
            _ => call(&mut writer, class!("java/lang/String").if_loaded()?, "valueOf", "(D)Ljava/lang/String;")?,
        }
        *ty = Type::Ref;
        writer.store(Type::Ref, *slot);
    }

    // One `long` holds the coder, and the length or the position.
    let (position, bytes) = (slots as u8, slots as u8 + 2);
    call(&mut writer, helper, "initialCoder", "()J")?;
    for literal in literals.iter().filter(|literal| !literal.is_empty()) {
        writer.string(literal)?;
        call(&mut writer, helper, "mix", &format!("(J{STRING})J"))?;
    }
    for &(ty, slot) in &arguments {
        writer.load(ty, slot);
        call(&mut writer, helper, "mix", &format!("(J{})J", helper_type(ty)))?;
    }
    writer.store(Type::Long, position);
    writer.load(Type::Long, position);
    call(&mut writer, helper, "newArray", "(J)[B")?;
    writer.store(Type::Ref, bytes);

    writer.load(Type::Ref, bytes);
    writer.load(Type::Long, position);
    if let Some(last) = literals.last().filter(|last| !last.is_empty()) {
        writer.load(Type::Ref, bytes);
        writer.string(last)?;
        writer.string(b"")?;
        call(&mut writer, helper, "prepend", &format!("(J[B{STRING}{STRING})J"))?;
    }
    for (&(ty, slot), before) in arguments.iter().zip(&literals).rev() {
        writer.load(Type::Ref, bytes);
        writer.load(ty, slot);
        writer.string(before)?;
        call(&mut writer, helper, "prepend", &format!("(J[B{}{STRING})J", helper_type(ty)))?;
    }
    call(&mut writer, helper, "newString", &format!("([BJ){STRING}"))?;

    let erase = |one: &'static [u8]| if one.len() == 1 { one } else { b"Ljava/lang/Object;" };
    let erased: Vec<u8> = descriptor::parameters(called).flat_map(erase).copied().collect();
    writer.end_method(access::STATIC, b"concat", &[b"(", &erased[..], b")", STRING.as_bytes()].concat())?;
    Some((writer.define(site, None)?.methods().first()?, NULL_CELL))
}
