//! Disassembles a DEX file. Addresses are in code units, as in ART's messages.

use anyhow::{Context, Result};
use dexel_bytecode::{CodeBuf, DexConstant, DexDecoder, disassemble_dex};
use dexel_classfile::mutf8;
use dexel_dexfile::DexFile;

use super::{Arguments, Method};

pub fn list(bytes: &[u8], arguments: &Arguments, methods: &mut Vec<Method>) -> Result<()> {
    let dex = DexFile::parse(bytes)?;
    let (mut decoder, mut buffer) = (DexDecoder::default(), CodeBuf::default());
    for index in 0..dex.class_count() {
        let members = dex.class_data(&dex.class(index)?)?;
        for member in members.direct_methods.iter().chain(&members.virtual_methods) {
            let method = dex.method(member.method)?;
            let descriptor = DexConstant::Proto(method.proto).describe(&dex)?;
            let name = mutf8::to_string(dex.string(method.name)?).into_owned();
            let Some(offset) = member.code_offset.filter(|_| arguments.selects(&name, &descriptor)) else { continue };
            let title = DexConstant::Method(member.method).describe(&dex)?;
            let listing = if arguments.decoded {
                decoder.decode(&dex, member, &mut buffer).with_context(|| title.clone())?;
                format!("{title}, {} registers\n{}", buffer.register_count, buffer.code().listing(&dex))
            } else {
                let code = dex.code(offset)?;
                let body = disassemble_dex(&dex, &code).with_context(|| title.clone())?;
                format!("{title}, {} registers, {} of them arguments\n{body}", code.registers, code.ins)
            };
            let class = DexConstant::Type(method.class).describe(&dex)?;
            let class = class.strip_prefix('L').unwrap_or(&class).trim_end_matches(';').to_owned();
            methods.push(Method { class, name, descriptor, listing });
        }
    }
    Ok(())
}
