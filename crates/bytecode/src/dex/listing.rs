//! Lists DEX code as it is stored, in the manner of smali.

use dexel_classfile::mutf8;
use dexel_dexfile::read::{CodeItem, DebugEvent};
use dexel_dexfile::{Decoded, DexFile, Flow, Format, IndexKind, Instruction, Result};

use super::DexConstant;
use super::layout::target;

/// One line for each instruction, payload and debug event, then one for each handler.
pub fn disassemble(dex: &DexFile<'_>, code: &CodeItem<'_>) -> Result<String> {
    let mut lines = Vec::new();
    let mut events = dex.debug_info(code)?.unwrap_or_default().events.into_iter().peekable();
    for item in code.units.iter() {
        let (address, decoded) = item?;
        while let Some((_, event)) = events.next_if(|&(at, _)| at as usize <= address) {
            lines.push(format!("      {}", debug_event(dex, event)?));
        }
        let text = match decoded {
            Decoded::Instruction(decoded) => instruction(dex, address as u32, &decoded)?,
            Decoded::Switch(table) => {
                let cases: Vec<String> = table.cases().map(|(key, distance)| format!("{key}: {distance:+}")).collect();
                format!(".{}-switch {{{}}}", if table.is_packed { "packed" } else { "sparse" }, cases.join(", "))
            }
            Decoded::Array(data) => {
                let hex = |element: &[u8]| element.iter().rev().map(|byte| format!("{byte:02x}")).collect::<String>();
                let elements: Vec<String> = data.bytes.chunks(data.element_size.max(1).into()).map(hex).collect();
                format!(".array-data {} {{{}}}", data.element_size, elements.join(" "))
            }
        };
        lines.push(format!("{address:04x}: {text}"));
    }
    for item in code.tries() {
        for clause in code.catches(item)? {
            let class = clause.ty.map_or(Ok("any".to_owned()), |ty| DexConstant::Type(ty).describe(dex))?;
            lines.push(format!(
                "      .catch {class} in {:04x}..{:04x} at {:04x}",
                item.start, item.end, clause.address
            ));
        }
    }
    Ok(lines.join("\n") + "\n")
}

fn instruction(dex: &DexFile<'_>, address: u32, instruction: &Instruction) -> Result<String> {
    use Format::*;
    let Instruction { opcode, index, literal, .. } = *instruction;
    let mut operands: Vec<String> = instruction.operands().map(|register| format!("v{register}")).collect();
    match (opcode.format(), &operands[..]) {
        (F3rc | F4rcc, [first, .., last]) => operands = vec![format!("{{{first} .. {last}}}")],
        (F35c | F3rc | F45cc | F4rcc, listed) => operands = vec![format!("{{{}}}", listed.join(", "))],
        _ => {}
    }
    if matches!(opcode.flow(), Flow::Branch | Flow::Goto) || opcode.format() == F31t {
        operands.push(format!("{:04x}", target(address, literal)));
    } else if matches!(opcode.format(), F11n | F21s | F21h | F22b | F22s | F31i | F51l) {
        operands.push(format!("#{literal}"));
    }
    let constant = match opcode.index_kind() {
        IndexKind::None => None,
        IndexKind::String => Some(DexConstant::String(index)),
        IndexKind::Type => Some(DexConstant::Type(index)),
        IndexKind::Field => Some(DexConstant::Field(index)),
        IndexKind::Method if matches!(opcode.format(), F45cc | F4rcc) => {
            Some(DexConstant::Polymorphic { method: index, proto: literal as u32 })
        }
        IndexKind::Method => Some(DexConstant::Method(index)),
        IndexKind::Proto => Some(DexConstant::Proto(index)),
        IndexKind::CallSite => Some(DexConstant::CallSite(index)),
        IndexKind::MethodHandle => Some(DexConstant::MethodHandle(index)),
    };
    operands.extend(constant.map(|constant| constant.describe(dex)).transpose()?);
    Ok(format!("{} {}", opcode.mnemonic(), operands.join(", ")).trim_end().to_owned())
}

fn debug_event(dex: &DexFile<'_>, event: DebugEvent) -> Result<String> {
    let text = |index: Option<u32>| index.map_or(Ok("?".into()), |index| dex.string(index).map(mutf8::to_string));
    Ok(match event {
        DebugEvent::Line(line) => format!(".line {line}"),
        DebugEvent::StartLocal { register, name, ty, signature } => {
            let descriptor = ty.map(|ty| dex.type_string(ty)).transpose()?;
            format!(".local v{register}, {}:{}", text(name)?, text(signature.or(descriptor))?)
        }
        DebugEvent::EndLocal(register) => format!(".end local v{register}"),
        DebugEvent::RestartLocal(register) => format!(".restart local v{register}"),
        DebugEvent::PrologueEnd => ".prologue".to_owned(),
        DebugEvent::EpilogueBegin => ".epilogue".to_owned(),
        DebugEvent::File(name) => format!(".source {}", text(name)?),
    })
}
