//! The pool operands of decoded DEX code.

use dexel_classfile::mutf8;
use dexel_dexfile::{DexFile, Result};

use crate::{Insn, Op, PoolKind, PoolNames};

/// What an instruction names. The numbers index the DEX file's tables.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum DexConstant {
    String(u32),
    Type(u32),
    /// The component type of this array type. The file need not list the component itself.
    ComponentOf(u32),
    Field(u32),
    Method(u32),
    /// A signature-polymorphic method, with the prototype of the call.
    Polymorphic {
        method: u32,
        proto: u32,
    },
    Proto(u32),
    MethodHandle(u32),
    CallSite(u32),
}

impl DexConstant {
    /// The constant that `c` names in an instruction from a [`DexDecoder`](super::DexDecoder).
    pub fn of(insn: &Insn) -> Option<DexConstant> {
        Some(match (insn.op, insn.pool_kind()?) {
            (Op::NewArray, _) => DexConstant::ComponentOf(insn.c),
            (Op::InvokePolymorphic, _) => DexConstant::Polymorphic { method: insn.c & 0xffff, proto: insn.c >> 16 },
            (_, kind) => DexConstant::plain(kind, insn.c),
        })
    }

    fn plain(kind: PoolKind, index: u32) -> DexConstant {
        match kind {
            PoolKind::String => DexConstant::String(index),
            PoolKind::Class => DexConstant::Type(index),
            PoolKind::Field => DexConstant::Field(index),
            PoolKind::Method => DexConstant::Method(index),
            PoolKind::MethodType => DexConstant::Proto(index),
            PoolKind::MethodHandle => DexConstant::MethodHandle(index),
            PoolKind::Dynamic | PoolKind::CallSite => DexConstant::CallSite(index),
        }
    }

    pub(super) fn polymorphic_operand(method: u32, proto: u32) -> u32 {
        method | proto << 16
    }

    /// The constant as smali writes it.
    pub fn describe(self, dex: &DexFile<'_>) -> Result<String> {
        let text = |string| dex.string(string).map(mutf8::to_string);
        let ty = |index| dex.type_descriptor(index).map(mutf8::to_string);
        let proto = |index| {
            let mut descriptor = Vec::new();
            dex.write_method_descriptor(index, &mut descriptor).map(|()| mutf8::to_string(&descriptor).into_owned())
        };
        Ok(match self {
            DexConstant::String(index) => format!("{:?}", text(index)?),
            DexConstant::Type(index) => ty(index)?.into_owned(),
            DexConstant::ComponentOf(index) => ty(index)?.chars().skip(1).collect(),
            DexConstant::Field(index) => {
                let field = dex.field(index)?;
                format!("{}->{}:{}", ty(field.class)?, text(field.name)?, ty(field.ty)?)
            }
            DexConstant::Method(index) => {
                let method = dex.method(index)?;
                format!("{}->{}{}", ty(method.class)?, text(method.name)?, proto(method.proto)?)
            }
            DexConstant::Polymorphic { method, proto: call } => {
                format!("{}, {}", DexConstant::Method(method).describe(dex)?, proto(call)?)
            }
            DexConstant::Proto(index) => proto(index)?,
            DexConstant::MethodHandle(index) => {
                let handle = dex.method_handle(index)?;
                let member = if handle.kind.is_field() { DexConstant::Field } else { DexConstant::Method };
                format!("{:?}@{}", handle.kind, member(handle.member).describe(dex)?)
            }
            DexConstant::CallSite(index) => {
                let site = dex.call_site(index)?;
                let bootstrap = DexConstant::MethodHandle(site.bootstrap).describe(dex)?;
                format!("{}{} from {bootstrap}", text(site.name)?, proto(site.proto)?)
            }
        })
    }

    fn describe_or_explain(self, dex: &DexFile<'_>) -> String {
        self.describe(dex).unwrap_or_else(|error| format!("<{error}>"))
    }
}

impl PoolNames for DexFile<'_> {
    fn describe(&self, kind: PoolKind, index: u32) -> String {
        DexConstant::plain(kind, index).describe_or_explain(self)
    }

    fn describe_operand(&self, insn: &Insn) -> Option<String> {
        DexConstant::of(insn).map(|constant| constant.describe_or_explain(self))
    }
}
