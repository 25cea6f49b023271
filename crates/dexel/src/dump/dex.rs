//! Disassembles a DEX file. Addresses are in code units, as in ART's messages.

use std::io::Write;

use anyhow::{Context, Result};
use dexel_bytecode::{CodeBuf, DexConstant, DexDecoder};
use dexel_classfile::mutf8;
use dexel_dexfile::read::CodeItem;
use dexel_dexfile::{Decoded, DexFile, Format, IndexKind, Instruction};

use super::Arguments;

/// Gives the number of methods listed.
pub fn print(bytes: &[u8], arguments: &Arguments, output: &mut impl Write) -> Result<usize> {
    let dex = DexFile::parse(bytes)?;
    let (mut decoder, mut buffer) = (DexDecoder::default(), CodeBuf::default());
    let mut shown = 0;
    for index in 0..dex.class_count() {
        let members = dex.class_data(&dex.class(index)?)?;
        for member in members.direct_methods.iter().chain(&members.virtual_methods) {
            let method = dex.method(member.method)?;
            let descriptor = DexConstant::Proto(method.proto).describe(&dex)?;
            let selected = arguments.selects(&mutf8::to_string(dex.string(method.name)?), &descriptor);
            let Some(offset) = member.code_offset.filter(|_| selected) else { continue };
            let title = DexConstant::Method(member.method).describe(&dex)?;
            if arguments.decoded {
                decoder.decode(&dex, member, &mut buffer).with_context(|| title.clone())?;
                writeln!(output, "{title}, {} registers\n{}", buffer.register_count, buffer.code().listing(&dex))?;
            } else {
                let code = dex.code(offset)?;
                writeln!(output, "{title}, {} registers, {} of them arguments", code.registers, code.ins)?;
                writeln!(output, "{}", listing(&dex, &code).context(title)?)?;
            }
            shown += 1;
        }
    }
    Ok(shown)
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
