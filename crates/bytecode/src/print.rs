//! Listings of code, for `dexel dump` and tests.

use std::fmt::{self, Display, Write};

use dexel_classfile::{Constant, ConstantPool, mutf8};

use crate::{CATCH_ANY, Code, Insn, NO_REGISTER, Op, Operand, PoolKind, Type};

/// Names the constants in a listing.
pub trait PoolNames {
    fn describe(&self, kind: PoolKind, index: u32) -> String;

    /// The constant that an instruction names, if it names one.
    fn describe_operand(&self, insn: &Insn) -> Option<String> {
        Some(self.describe(insn.pool_kind()?, insn.c))
    }
}

impl<F: Fn(PoolKind, u32) -> String> PoolNames for F {
    fn describe(&self, kind: PoolKind, index: u32) -> String {
        self(kind, index)
    }
}

impl PoolNames for ConstantPool<'_> {
    fn describe(&self, _: PoolKind, index: u32) -> String {
        let text = mutf8::to_string;
        let member = |index: u32| {
            let member = self.member(index);
            format!("{}.{}:{}", text(member.class), text(member.name), text(member.descriptor))
        };
        match self.get(index) {
            Constant::String { value } => format!("{:?}", text(self.utf8(value))),
            Constant::Class { name } | Constant::MethodType { descriptor: name } => text(self.utf8(name)).into_owned(),
            Constant::Field { .. } | Constant::Method { .. } | Constant::InterfaceMethod { .. } => member(index),
            Constant::MethodHandle { kind, member: target } => format!("{kind}:{}", member(target.into())),
            Constant::Dynamic { bootstrap, .. } | Constant::InvokeDynamic { bootstrap, .. } => {
                let site = self.name_and_type(index);
                format!("{bootstrap}:{}:{}", text(site.name), text(site.descriptor))
            }
            _ => format!("${index}"),
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["void", "int", "long", "float", "double", "ref", "boolean", "byte", "char", "short"][*self as usize])
    }
}

impl Code<'_> {
    /// One line for each instruction, then one for each handler.
    pub fn listing(&self, names: &dyn PoolNames) -> impl Display {
        fmt::from_fn(move |f| {
            for (index, insn) in self.insns.iter().enumerate() {
                writeln!(f, "{index:4}: {}", self.show(insn, names))?;
            }
            for handler in self.handlers {
                let class = match handler.class {
                    CATCH_ANY => "any".to_owned(),
                    class => names.describe(PoolKind::Class, class),
                };
                writeln!(f, "      catch {class} in @{}..@{} at @{}", handler.start, handler.end, handler.target)?;
            }
            Ok(())
        })
    }

    /// One instruction, as in a listing.
    pub fn show(&self, insn: &Insn, names: &dyn PoolNames) -> impl Display {
        fmt::from_fn(move |f| {
            f.write_str(insn.op.name())?;
            if insn.ty != Type::Void {
                write!(f, ".{}", insn.ty)?;
            }
            if insn.op == Op::Const {
                return write!(f, " r{}, #{}", insn.a, constant(insn));
            }
            let words = insn.op.operands().into_iter().zip([insn.a, insn.b, insn.c]);
            let operands: Vec<String> =
                words.filter_map(|(operand, word)| self.operand(insn, operand, word, names)).collect();
            if !operands.is_empty() {
                f.write_char(' ')?;
            }
            f.write_str(&operands.join(", "))
        })
    }

    fn operand(&self, insn: &Insn, operand: Operand, word: u32, names: &dyn PoolNames) -> Option<String> {
        Some(match operand {
            Operand::Unused => return None,
            Operand::Write(ty) | Operand::Read(ty) => {
                (word != NO_REGISTER && insn.register_type(ty) != Type::Void).then(|| format!("r{word}"))?
            }
            Operand::Literal => format!("#{}", word as i32),
            Operand::Target => format!("@{word}"),
            Operand::Pool(_) => names.describe_operand(insn)?,
            Operand::Arguments => {
                let registers: Vec<String> = self.arguments(word).map(|a| format!("r{}", a.register())).collect();
                format!("({})", registers.join(", "))
            }
            Operand::Cases => {
                let table = self.switch_table(word);
                let cases = table.keys.iter().zip(table.targets);
                let cases: Vec<String> = cases.map(|(&key, target)| format!("{}: @{target}", key as i32)).collect();
                format!("{{{}}}", cases.join(", "))
            }
            Operand::Elements => format!("{} elements", self.counted(word).0),
        })
    }
}

fn constant(insn: &Insn) -> String {
    let bits = u64::from(insn.b) | u64::from(insn.c) << 32;
    match insn.ty {
        Type::Ref => "null".to_owned(),
        Type::Long => (bits as i64).to_string(),
        Type::Float => format!("{:?}", f32::from_bits(insn.b)),
        Type::Double => format!("{:?}", f64::from_bits(bits)),
        _ => (insn.b as i32).to_string(),
    }
}
