//! Replaces the call sites and constants whose bootstrap methods are known. Other call sites stay for `invoke-custom`.

use super::Rewriter;
use super::emit::{Editor, Typed};
use crate::Result;
use crate::program::Bootstrap;
use dexel_bytecode::{CodeBuf, Insn, Op, Type};
use dexel_dexfile::model::{Member, Method};
use smallvec::SmallVec;

pub fn is_dynamic(insn: &Insn) -> bool {
    matches!(insn.op, Op::InvokeDynamic | Op::ConstDynamic)
}

impl<'r> Rewriter<'r, '_> {
    /// The class and the name of the bootstrap method.
    pub(super) fn bootstrap_name(&self, bootstrap: &Bootstrap) -> (&'r [u8], &'r [u8]) {
        let Member::Method(id) = bootstrap.method.member else { return (b"", b"") };
        (self.items.class_name(self.items.method(id).class), self.items.string(self.items.method(id).name))
    }

    pub(super) fn expand_dynamic(&mut self, method: &mut Method<CodeBuf>) -> Result<()> {
        let (items, Some(code)) = (self.items, &mut method.code) else { return Ok(()) };
        let edited = Editor::edit(items, code, is_dynamic, |editor, insn| self.expand(editor, insn));
        edited.map_err(|error| error.in_method(items.show_method(method.id)))
    }

    fn expand(&mut self, editor: &mut Editor<'_>, insn: Insn) -> Result<()> {
        if insn.op == Op::ConstDynamic {
            let out = editor.replace();
            let value = self.load_constant(out, insn.c)?;
            out.copy(insn.ty, insn.a, value.register);
            return Ok(());
        }
        let (site, registers) = (self.job.bootstrap(insn.c), editor.arguments());
        let types = &self.items.proto(site.proto).parameters;
        let arguments: SmallVec<[Typed; 8]> =
            registers.iter().zip(types).map(|(&register, &ty)| Typed { register, ty }).collect();
        let (out, kind, result);
        match self.bootstrap_name(site) {
            (b"java/lang/invoke/LambdaMetafactory", b"metafactory" | b"altMetafactory") => {
                out = editor.replace();
                (kind, result) = (Type::Ref, out.construct(self.lambda_constructor(insn.c)?, &registers).register);
            }
            (b"java/lang/invoke/StringConcatFactory", b"makeConcat" | b"makeConcatWithConstants") => {
                out = editor.replace();
                (kind, result) = (Type::Ref, self.concatenate(out, site, &arguments)?);
            }
            (b"java/lang/runtime/ObjectMethods", b"bootstrap") => {
                out = editor.replace();
                let kind_of_result = if self.items.string(site.name) == b"toString" { Type::Ref } else { Type::Int };
                (kind, result) = (kind_of_result, self.object_method(out, site, &arguments)?);
            }
            (b"java/lang/runtime/SwitchBootstraps", b"typeSwitch" | b"enumSwitch") => {
                out = editor.replace();
                (kind, result) = (Type::Int, self.select_case(out, site, &arguments)?);
            }
            _ => return Ok(()),
        }
        if kind != insn.ty.widened() {
            return Err(super::malformed("a call site"));
        }
        out.copy(kind, insn.a, result);
        Ok(())
    }
}
