//! Lists a class's methods in the register bytecode.

use std::io::Write;

use anyhow::{Context, Result};
use dexel_bytecode::{ClassDecoder, CodeBuf, DecodeOptions};
use dexel_classfile::{ClassFile, mutf8};

use super::Arguments;

/// Gives the number of methods listed.
pub fn print(bytes: &[u8], arguments: &Arguments, output: &mut impl Write) -> Result<usize> {
    let class = ClassFile::parse(bytes)?;
    let pool = class.pool();
    let (mut decoder, mut buffer) = (ClassDecoder::default(), CodeBuf::default());
    let mut shown = 0;
    for method in class.methods().filter(|method| method.code(pool).is_some()) {
        let (name, descriptor) = (mutf8::to_string(method.name(pool)), mutf8::to_string(method.descriptor(pool)));
        if !arguments.selects(&name, &descriptor) {
            continue;
        }
        let title = format!("{}.{name}{descriptor}", mutf8::to_string(class.name()));
        decoder
            .decode(pool, class.this_class, &method, DecodeOptions::default(), &mut buffer)
            .with_context(|| title.clone())?;
        writeln!(output, "{title}, {} registers\n{}", buffer.register_count, buffer.code().listing(&pool))?;
        shown += 1;
    }
    Ok(shown)
}
