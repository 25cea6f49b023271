//! Switches on patterns: `SwitchBootstraps` becomes a chain of tests that gives the number of the first matching label.

use super::emit::{Emitter, Label, Typed};
use super::{Rewriter, malformed};
use crate::program::{Bootstrap, BootstrapArgument};
use crate::{Error, Result};
use dexel_bytecode::{Op, Type};
use dexel_dexfile::model::{Member, StringId, TypeId, Value};

const EQUALS: [&str; 3] = ["java/lang/Object", "equals", "(Ljava/lang/Object;)Z"];

impl Rewriter<'_, '_> {
    /// The arguments are the value and the first label to try. In `enumSwitch`, strings are the names of constants.
    pub(super) fn select_case(&mut self, out: &mut Emitter<'_>, site: &Bootstrap, arguments: &[Typed]) -> Result<u32> {
        let &[selector, restart] = arguments else { return Err(malformed("a pattern switch")) };
        let is_enum = self.bootstrap_name(site).1 == b"enumSwitch";
        let (object, result, end) = (out.boxed(selector), out.int(-1), out.label());
        let tests: Vec<Label> = (0..=site.arguments.len()).map(|_| out.label()).collect();
        out.emit(Op::IfEqLit, Type::Ref, object.register, 0, end.0);
        if let [cases @ .., none] = &tests[..]
            && !cases.is_empty()
        {
            out.switch(restart.register, cases, *none);
        }
        for (index, &test) in tests.iter().enumerate() {
            out.bind(test);
            if let Some(label) = site.arguments.get(index) {
                self.test_label(out, label, object, is_enum, tests[index + 1])?;
            }
            out.emit(Op::Const, Type::Int, result, index as u32, 0);
            out.goto(end);
        }
        out.bind(end);
        Ok(result)
    }

    /// Goes on at `next` unless the object matches.
    fn test_label(
        &mut self,
        out: &mut Emitter<'_>,
        label: &BootstrapArgument,
        object: Typed,
        is_enum: bool,
        next: Label,
    ) -> Result<()> {
        if let Some(class) = self.class_argument(label) {
            if out.kind(class) != Type::Ref {
                return Err(Error::new(
                    "primitive types in patterns are a preview feature, which Android's library lacks",
                ));
            }
            let is_instance = out.instance_of(object.register, class);
            out.unless(is_instance, next);
        } else if let Some((class, name)) = self.enum_label(label) {
            let is_instance = out.instance_of(object.register, class);
            out.unless(is_instance, next);
            test_name(out, object, name, next);
        } else {
            match *label {
                BootstrapArgument::Value(Value::String(name)) if is_enum => test_name(out, object, name, next),
                BootstrapArgument::Value(Value::Int(value)) => self.test_integer(out, object, value, next),
                _ => {
                    let constant = self.load_argument(out, label)?;
                    let constant = out.boxed(constant).register;
                    let is_equal = out.call_named(Op::InvokeVirtual, EQUALS, &[constant, object.register]);
                    out.unless(is_equal.register, next);
                }
            }
        }
        Ok(())
    }

    /// Any `Number` or `Character` of that value matches.
    fn test_integer(&self, out: &mut Emitter<'_>, object: Typed, value: i32, next: Label) {
        let (items, matched) = (self.items, out.label());
        for (class, primitive) in [("java/lang/Number", "I"), ("java/lang/Character", "C")] {
            let (other, is_instance) = (out.label(), out.instance_of(object.register, items.intern_class(class)));
            out.unless(is_instance, other);
            let number = out.adapt(Typed { ty: self.job.names.object, ..object }, items.intern_type(primitive));
            out.emit(Op::IfEqLit, Type::Int, number.register, value as u32, matched.0);
            out.bind(other);
        }
        out.goto(next);
        out.bind(matched);
    }

    /// The class and the name in `EnumDesc.of(ClassDesc.of("p.E"), "NAME")`.
    fn enum_label(&self, label: &BootstrapArgument) -> Option<(TypeId, StringId)> {
        use BootstrapArgument::Value as Plain;
        let [class, Plain(Value::String(name))] = self.factory_arguments(label, b"java/lang/Enum$EnumDesc")? else {
            return None;
        };
        let [Plain(Value::String(class))] = self.factory_arguments(class, b"java/lang/constant/ClassDesc")? else {
            return None;
        };
        let class: Vec<u8> =
            self.items.string(*class).iter().map(|&byte| if byte == b'.' { b'/' } else { byte }).collect();
        Some((self.items.intern_class(class), *name))
    }

    /// The arguments of a dynamic constant that calls `class.of`.
    fn factory_arguments(&self, argument: &BootstrapArgument, class: &[u8]) -> Option<&[BootstrapArgument]> {
        let &BootstrapArgument::Dynamic(number) = argument else { return None };
        let [BootstrapArgument::Value(Value::MethodHandle(handle)), rest @ ..] =
            &self.job.bootstrap(number).arguments[..]
        else {
            return None;
        };
        let Member::Method(factory) = self.items.handle(*handle).member else { return None };
        let factory = self.items.method(factory);
        (self.items.class_name(factory.class) == class && self.items.string(factory.name) == b"of").then_some(rest)
    }
}

/// Comparing names, as the JVM does, still works after the enum has lost the constant.
fn test_name(out: &mut Emitter<'_>, object: Typed, name: StringId, next: Label) {
    let constant = out.cast(object, out.items.intern_class("java/lang/Enum")).register;
    let own = out.call_named(Op::InvokeVirtual, ["java/lang/Enum", "name", "()Ljava/lang/String;"], &[constant]);
    let wanted = out.string(name);
    let is_equal = out.call_named(Op::InvokeVirtual, EQUALS, &[wanted, own.register]);
    out.unless(is_equal.register, next);
}
