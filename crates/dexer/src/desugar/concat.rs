//! String concatenation, as calls of a `StringBuilder`.

use super::emit::{Emitter, Typed};
use super::{Rewriter, malformed};
use crate::Result;
use crate::program::{Bootstrap, BootstrapArgument};
use dexel_bytecode::{NO_REGISTER, Op, Type};
use dexel_dexfile::model::{Items, MethodId, Value};

const ARGUMENT: u8 = 1;
const CONSTANT: u8 = 2;

/// The `append` methods.
pub struct Appends {
    by_kind: [MethodId; Type::ALL.len()],
}

impl Appends {
    pub fn new(items: &Items) -> Appends {
        let append = |kind| {
            let parameter = match kind {
                Type::Int | Type::Byte | Type::Short => "I",
                Type::Long => "J",
                Type::Float => "F",
                Type::Double => "D",
                Type::Boolean => "Z",
                Type::Char => "C",
                Type::Ref | Type::Void => "Ljava/lang/Object;",
            };
            items.method_named("java/lang/StringBuilder", "append", &format!("({parameter})Ljava/lang/StringBuilder;"))
        };
        Appends { by_kind: Type::ALL.map(append) }
    }
}

/// A string under construction. Neighbouring texts are joined, and a first one goes to the constructor.
#[derive(Default)]
pub struct Concatenation {
    builder: Option<u32>,
    text: Vec<u8>,
}

impl Concatenation {
    pub fn text(&mut self, text: &[u8]) {
        self.text.extend_from_slice(text);
    }

    /// Gives the builder, with all text so far in it.
    pub fn flush(&mut self, rewriter: &Rewriter<'_, '_>, out: &mut Emitter<'_>) -> u32 {
        let names = &rewriter.job.names;
        let builder = self.builder.unwrap_or_else(|| out.compute(Op::New, Type::Ref, 0, names.string_builder.0));
        let text = (!self.text.is_empty()).then(|| out.string(out.items.intern_string(&self.text)));
        match (self.builder.replace(builder), text) {
            (None, None) => out.call_into(NO_REGISTER, Op::InvokeDirect, names.new_builder, &[builder]),
            (None, Some(text)) => {
                out.call_into(NO_REGISTER, Op::InvokeDirect, names.new_builder_with_string, &[builder, text])
            }
            (Some(_), Some(text)) => {
                out.call_into(NO_REGISTER, Op::InvokeVirtual, names.append_string, &[builder, text])
            }
            (Some(_), None) => {}
        }
        self.text.clear();
        builder
    }

    pub fn value(&mut self, rewriter: &Rewriter<'_, '_>, out: &mut Emitter<'_>, value: Typed) {
        let (builder, names) = (self.flush(rewriter, out), &rewriter.job.names);
        let append = match value.ty == names.string {
            true => names.append_string,
            false => rewriter.common.appends.by_kind[out.kind(value.ty) as usize],
        };
        out.call_into(NO_REGISTER, Op::InvokeVirtual, append, &[builder, value.register]);
    }

    pub fn finish(mut self, rewriter: &Rewriter<'_, '_>, out: &mut Emitter<'_>) -> u32 {
        let builder = self.flush(rewriter, out);
        out.call(Op::InvokeVirtual, rewriter.job.names.builder_to_string, &[builder]).register
    }
}

impl Rewriter<'_, '_> {
    /// A call site of `StringConcatFactory`. One without a recipe joins its arguments.
    pub(super) fn concatenate(&mut self, out: &mut Emitter<'_>, site: &Bootstrap, arguments: &[Typed]) -> Result<u32> {
        let error = || malformed("a string concatenation");
        let (plain, mut constants) =
            (vec![ARGUMENT; if site.arguments.is_empty() { arguments.len() } else { 0 }], site.arguments.iter());
        let recipe = match constants.next() {
            None => &plain,
            Some(&BootstrapArgument::Value(Value::String(recipe))) => self.items.string(recipe),
            Some(_) => return Err(error()),
        };
        let (mut string, mut arguments) = (Concatenation::default(), arguments.iter());
        for &byte in recipe {
            match byte {
                ARGUMENT => string.value(self, out, *arguments.next().ok_or_else(error)?),
                CONSTANT => match constants.next().ok_or_else(error)? {
                    &BootstrapArgument::Value(Value::String(text)) => string.text(self.items.string(text)),
                    constant => {
                        let value = self.load_argument(out, constant)?;
                        string.value(self, out, value);
                    }
                },
                _ => string.text(&[byte]),
            }
        }
        if arguments.next().is_some() || constants.next().is_some() {
            return Err(error());
        }
        Ok(string.finish(self, out))
    }
}
