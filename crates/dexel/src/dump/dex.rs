//! Disassembles a DEX file. Addresses are in code units, as in ART's messages.

use std::borrow::Cow;
use std::io::Write;

use anyhow::{Context, Result};
use dexel_classfile::mutf8;
use dexel_dexfile::read::CodeItem;
use dexel_dexfile::{Decoded, DexFile, Format, IndexKind, Instruction};

use super::Arguments;

/// Gives the number of methods listed.
pub fn print(bytes: &[u8], arguments: &Arguments, output: &mut impl Write) -> Result<usize> {
    let file = Disassembler(DexFile::parse(bytes)?);
    let mut shown = 0;
    for index in 0..file.0.class_count() {
        let members = file.0.class_data(&file.0.class(index)?)?;
        for member in members.direct_methods.iter().chain(&members.virtual_methods) {
            let method = file.0.method(member.method)?;
            let selected = arguments.selects(&file.string(method.name)?, &file.name(IndexKind::Proto, method.proto)?);
            let Some(offset) = member.code_offset.filter(|_| selected) else { continue };
            let (title, code) = (file.name(IndexKind::Method, member.method)?, file.0.code(offset)?);
            writeln!(output, "{title}, {} registers, {} of them arguments", code.registers, code.ins)?;
            writeln!(output, "{}", file.listing(&code).context(title)?)?;
            shown += 1;
        }
    }
    Ok(shown)
}

struct Disassembler<'a>(DexFile<'a>);

impl Disassembler<'_> {
    fn listing(&self, code: &CodeItem<'_>) -> Result<String> {
        let mut listing = String::new();
        for decoded in code.units.iter() {
            let (address, decoded) = decoded?;
            let text = match decoded {
                Decoded::Instruction(instruction) => self.instruction(&instruction, address)?,
                Decoded::Switch(table) => {
                    table.cases().fold("switch-table".to_owned(), |text, (key, jump)| format!("{text} {key}:{jump:+}"))
                }
                Decoded::Array(array) => format!("array-data of {} elements", array.count),
            };
            listing += &format!("  {address:04x}: {text}\n");
        }
        for range in code.tries() {
            for clause in code.catches(range)? {
                let class = clause.ty.map_or(Ok("any".to_owned()), |ty| self.name(IndexKind::Type, ty))?;
                listing += &format!(
                    "  catch {class} in @{:04x}..@{:04x} at @{:04x}\n",
                    range.start, range.end, clause.address
                );
            }
        }
        Ok(listing)
    }

    fn instruction(&self, instruction: &Instruction, address: usize) -> Result<String> {
        use Format::*;
        let Instruction { opcode, index, literal, .. } = *instruction;
        let mut operands: Vec<String> = instruction.operands().map(|register| format!("v{register}")).collect();
        if opcode.index_kind() != IndexKind::None {
            operands.push(self.name(opcode.index_kind(), index)?);
        }
        match opcode.format() {
            F10t | F20t | F21t | F22t | F30t | F31t => operands.push(format!("@{:04x}", address as i64 + literal)),
            F11n | F21s | F21h | F22b | F22s | F31i | F51l => operands.push(format!("#{literal}")),
            F45cc | F4rcc => operands.push(self.name(IndexKind::Proto, literal as u32)?),
            _ => {}
        }
        Ok(format!("{} {}", opcode.mnemonic(), operands.join(", ")).trim_end().to_owned())
    }

    fn string(&self, index: u32) -> Result<Cow<'_, str>> {
        Ok(mutf8::to_string(self.0.string(index)?))
    }

    fn name(&self, kind: IndexKind, index: u32) -> Result<String> {
        let type_name = |ty| self.name(IndexKind::Type, ty);
        Ok(match kind {
            IndexKind::String => format!("{:?}", self.string(index)?),
            IndexKind::Type => self.string(self.0.type_string(index)?)?.into_owned(),
            IndexKind::Field => {
                let field = self.0.field(index)?;
                format!("{}.{}:{}", type_name(field.class)?, self.string(field.name)?, type_name(field.ty)?)
            }
            IndexKind::Method => {
                let method = self.0.method(index)?;
                let descriptor = self.name(IndexKind::Proto, method.proto)?;
                format!("{}.{}{descriptor}", type_name(method.class)?, self.string(method.name)?)
            }
            IndexKind::Proto => {
                let mut descriptor = Vec::new();
                self.0.write_method_descriptor(index, &mut descriptor)?;
                mutf8::to_string(&descriptor).into_owned()
            }
            IndexKind::CallSite => {
                let site = self.0.call_site(index)?;
                format!("{index}:{}{}", self.string(site.name)?, self.name(IndexKind::Proto, site.proto)?)
            }
            IndexKind::MethodHandle | IndexKind::None => format!("${index}"),
        })
    }
}
