//! The `toString`, `hashCode` and `equals` of records, which `ObjectMethods` would make.

use super::adapt::Primitive;
use super::concat::Concatenation;
use super::emit::{Emitter, Typed};
use super::{Rewriter, malformed};
use crate::Result;
use crate::program::{Bootstrap, BootstrapArgument};
use dexel_bytecode::{Op, Type};
use dexel_dexfile::HandleKind;
use dexel_dexfile::model::*;

impl Rewriter<'_, '_> {
    pub(super) fn object_method(&self, out: &mut Emitter<'_>, site: &Bootstrap, arguments: &[Typed]) -> Result<u32> {
        use BootstrapArgument::Value as Plain;
        let (items, error) = (self.items, || malformed("a record's method"));
        let [Plain(Value::Type(class)), Plain(Value::String(names)), getters @ ..] = &site.arguments[..] else {
            return Err(error());
        };
        let field = |getter: &BootstrapArgument| match getter {
            &Plain(Value::MethodHandle(id)) => match items.handle(id) {
                MethodHandle { kind: HandleKind::InstanceGet, member: Member::Field(field) } => Some(field),
                _ => None,
            },
            _ => None,
        };
        let fields: Vec<FieldId> = getters.iter().map(field).collect::<Option<_>>().ok_or_else(error)?;
        match (items.string(site.name), arguments) {
            (b"toString", [record]) => Ok(self.describe(out, *class, items.string(*names), &fields, record.register)),
            (b"hashCode", [record]) => Ok(hash(out, &fields, record.register)),
            (b"equals", [record, other]) => Ok(compare(out, *class, &fields, record.register, *other)),
            _ => Err(error()),
        }
    }

    fn describe(&self, out: &mut Emitter<'_>, class: TypeId, names: &[u8], fields: &[FieldId], record: u32) -> u32 {
        let top_level = self.items.class_name(class).rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        let mut string = Concatenation::default();
        string.text(self.inner_name.filter(|_| class == self.ty).map_or(top_level, |name| self.items.string(name)));
        string.text(b"[");
        for (index, (name, &field)) in names.split(|&byte| byte == b';').zip(fields).enumerate() {
            string.text(&[if index > 0 { &b", "[..] } else { b"" }, name, b"="].concat());
            string.flush(self, out);
            let value = out.get(field, Some(record));
            string.value(self, out, value);
        }
        string.text(b"]");
        string.finish(self, out)
    }
}

fn hash(out: &mut Emitter<'_>, fields: &[FieldId], record: u32) -> u32 {
    let mut total = None;
    for &field in fields {
        let value = out.get(field, Some(record));
        let own = match Primitive::of(out.items, value.ty) {
            None => out.call_named(
                Op::InvokeStatic,
                ["java/util/Objects", "hashCode", "(Ljava/lang/Object;)I"],
                &[value.register],
            ),
            Some(Primitive { descriptor: "B" | "S" | "C" | "I", .. }) => value,
            Some(Primitive { descriptor, wrapper, .. }) => {
                out.call_named(Op::InvokeStatic, [wrapper, "hashCode", &format!("({descriptor})I")], &[value.register])
            }
        };
        total = Some(total.map_or(own.register, |total| {
            let scaled = out.compute(Op::MulLit, Type::Int, total, 31);
            out.compute(Op::Add, Type::Int, scaled, own.register)
        }));
    }
    total.unwrap_or_else(|| out.int(0))
}

fn compare(out: &mut Emitter<'_>, class: TypeId, fields: &[FieldId], record: u32, other: Typed) -> u32 {
    let (result, end) = (out.int(0), out.label());
    let is_instance = out.instance_of(other.register, class);
    out.unless(is_instance, end);
    let other = out.cast(other, class).register;
    for &field in fields {
        let (left, right) = (out.get(field, Some(record)), out.get(field, Some(other)));
        let both = [left.register, right.register];
        let difference = match out.kind(left.ty) {
            Type::Ref => {
                let equals = ["java/util/Objects", "equals", "(Ljava/lang/Object;Ljava/lang/Object;)Z"];
                let is_equal = out.call_named(Op::InvokeStatic, equals, &both);
                out.unless(is_equal.register, end);
                continue;
            }
            Type::Float => out.call_named(Op::InvokeStatic, ["java/lang/Float", "compare", "(FF)I"], &both).register,
            Type::Double => out.call_named(Op::InvokeStatic, ["java/lang/Double", "compare", "(DD)I"], &both).register,
            Type::Long => out.compute(Op::CompareLow, Type::Long, both[0], both[1]),
            _ => {
                out.emit(Op::IfNe, Type::Int, both[0], both[1], end.0);
                continue;
            }
        };
        out.emit(Op::IfNeLit, Type::Int, difference, 0, end.0);
    }
    out.emit(Op::Const, Type::Int, result, 1, 0);
    out.bind(end);
    result
}
