//! Lists a class's methods in the register bytecode.

use anyhow::{Context, Result};
use dexel_bytecode::{ClassDecoder, CodeBuf, DecodeOptions};
use dexel_classfile::{ClassFile, mutf8};

use super::{Arguments, Method};

pub fn list(bytes: &[u8], arguments: &Arguments, methods: &mut Vec<Method>) -> Result<()> {
    let class = ClassFile::parse(bytes)?;
    let (pool, class_name) = (class.pool(), mutf8::to_string(class.name()));
    let (mut decoder, mut buffer) = (ClassDecoder::default(), CodeBuf::default());
    for method in class.methods().filter(|method| method.code(pool).is_some()) {
        let (name, descriptor) = (mutf8::to_string(method.name(pool)), mutf8::to_string(method.descriptor(pool)));
        if !arguments.selects(&name, &descriptor) {
            continue;
        }
        let title = format!("{class_name}.{name}{descriptor}");
        decoder
            .decode(pool, class.this_class, &method, DecodeOptions::default(), &mut buffer)
            .with_context(|| title.clone())?;
        let listing = format!("{title}, {} registers\n{}", buffer.register_count, buffer.code().listing(&pool));
        methods.push(Method {
            class: class_name.to_string(),
            name: name.into(),
            descriptor: descriptor.into(),
            listing,
        });
    }
    Ok(())
}
