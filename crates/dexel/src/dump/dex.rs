//! Disassembles a DEX file. Addresses are in code units, as in ART's messages.

use anyhow::{Context, Result};
use dexel_bytecode::{CodeBuf, DexConstant, DexDecoder};
use dexel_classfile::mutf8;
use dexel_dexfile::read::CodeItem;
use dexel_dexfile::{Decoded, DexFile, Format, IndexKind, Instruction};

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
                let body = listing(&dex, &code).with_context(|| title.clone())?;
                format!("{title}, {} registers, {} of them arguments\n{body}", code.registers, code.ins)
            };
            let class = DexConstant::Type(method.class).describe(&dex)?;
            let class = class.strip_prefix('L').unwrap_or(&class).trim_end_matches(';').to_owned();
            methods.push(Method { class, name, descriptor, listing });
        }
    }
    Ok(())
}

fn listing(dex: &DexFile<'_>, code: &CodeItem<'_>) -> Result<String> {
    let mut listing = String::new();
    for decoded in code.units.iter() {
        let (address, decoded) = decoded?;
        let text = match decoded {
            Decoded::Instruction(instruction) => disassemble(dex, &instruction, address)?,
            Decoded::Switch(table) => {
                table.cases().fold("switch-table".to_owned(), |text, (key, jump)| text + &format!(" {key}:{jump:+}"))
            }
            Decoded::Array(array) => format!("array-data of {} elements", array.count),
        };
        listing += &format!("  {address:04x}: {text}\n");
    }
    for range in code.tries() {
        for clause in code.catches(range)? {
            let class = clause.ty.map_or(Ok("any".to_owned()), |ty| DexConstant::Type(ty).describe(dex))?;
            listing +=
                &format!("  catch {class} in @{:04x}..@{:04x} at @{:04x}\n", range.start, range.end, clause.address);
        }
    }
    Ok(listing)
}

fn disassemble(dex: &DexFile<'_>, instruction: &Instruction, address: usize) -> Result<String> {
    use Format::*;
    let Instruction { opcode, index, literal, .. } = *instruction;
    let mut operands: Vec<String> = instruction.operands().map(|register| format!("v{register}")).collect();
    operands.extend(constant(opcode.index_kind(), index).map(|constant| constant.describe(dex)).transpose()?);
    match opcode.format() {
        F10t | F20t | F21t | F22t | F30t | F31t => operands.push(format!("@{:04x}", address as i64 + literal)),
        F11n | F21s | F21h | F22b | F22s | F31i | F51l => operands.push(format!("#{literal}")),
        F45cc | F4rcc => operands.push(DexConstant::Proto(literal as u32).describe(dex)?),
        _ => {}
    }
    Ok(format!("{} {}", opcode.mnemonic(), operands.join(", ")).trim_end().to_owned())
}

fn constant(kind: IndexKind, index: u32) -> Option<DexConstant> {
    Some(match kind {
        IndexKind::None => return None,
        IndexKind::String => DexConstant::String(index),
        IndexKind::Type => DexConstant::Type(index),
        IndexKind::Field => DexConstant::Field(index),
        IndexKind::Method => DexConstant::Method(index),
        IndexKind::Proto => DexConstant::Proto(index),
        IndexKind::CallSite => DexConstant::CallSite(index),
        IndexKind::MethodHandle => DexConstant::MethodHandle(index),
    })
}
