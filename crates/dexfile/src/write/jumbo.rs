//! Reassembles code that loads a string whose index needs more than 16 bits.

use super::indexes::Indexes;
use crate::model::{Assembler, Code, Payload, Reference};
use crate::{CodeUnits, Decoded, Error, Flow, Format, IndexKind, Opcode, Result};

/// The code with `const-string/jumbo` where that is needed; none if it is needed nowhere.
#[inline]
pub fn widen_strings(indexes: &Indexes<'_>, code: &Code) -> Result<Option<Code>> {
    let too_large = |reference: &Reference| {
        reference.kind == IndexKind::String
            && indexes.of(IndexKind::String, reference.id) > 0xffff
            && code.units[reference.address as usize - 1] as u8 == Opcode::CONST_STRING.0
    };
    if indexes.strings.len() <= 0x1_0000 || !code.references.iter().any(too_large) {
        return Ok(None);
    }
    reassemble(code, too_large).map(Some)
}

fn reassemble(code: &Code, too_large: impl Fn(&Reference) -> bool) -> Result<Code> {
    let bytes: Vec<_> = code.units.iter().map(|unit| unit.to_le_bytes()).collect();
    let units = CodeUnits(&bytes);
    let (mut assembler, mut addresses) = (Assembler::default(), Vec::new());
    for decoded in units.iter() {
        if let (address, Decoded::Instruction(instruction)) = decoded? {
            addresses.push(address as i64);
            assembler.instructions.push(instruction);
        }
    }
    let position = |address: u32| addresses.partition_point(|&start| start < address.into()) as u32;
    let target = |address: i64| match addresses.binary_search(&address) {
        Ok(found) => Ok(found as u32),
        Err(_) => Err(Error::Malformed("a branch does not go to an instruction")),
    };
    for reference in &code.references {
        let instruction = &mut assembler.instructions[position(reference.address) as usize - 1];
        if reference.kind == instruction.opcode.index_kind() {
            instruction.index = reference.id;
        } else {
            instruction.literal = reference.id.into();
        }
        if too_large(reference) {
            instruction.opcode = Opcode::CONST_STRING_JUMBO;
        }
    }
    for (instruction, &address) in assembler.instructions.iter_mut().zip(&addresses) {
        if matches!(instruction.opcode.flow(), Flow::Goto | Flow::Branch) {
            instruction.literal = target(address + instruction.literal)?.into();
        } else if instruction.opcode.format() == Format::F31t {
            let payload = match units.decode((address + instruction.literal) as usize)?.0 {
                Decoded::Switch(table) => {
                    let cases = table.cases().map(|(key, offset)| Ok((key, target(address + i64::from(offset))?)));
                    Payload::Switch(cases.collect::<Result<_>>()?)
                }
                Decoded::Array(array) => {
                    Payload::Array { element_size: array.element_size, bytes: array.bytes.to_vec() }
                }
                Decoded::Instruction(_) => return Err(Error::Malformed("an instruction's payload is missing")),
            };
            instruction.literal = assembler.payloads.len() as i64;
            assembler.payloads.push(payload);
        }
    }
    assembler.tries = code.tries.to_vec();
    for item in &mut assembler.tries {
        (item.start, item.end) = (position(item.start), position(item.end));
        item.catches.iter_mut().for_each(|catch| catch.address = position(catch.address));
    }
    assembler.lines = code.lines.iter().map(|&(address, line)| (position(address), line)).collect();
    assembler.locals = code.locals.clone();
    assembler.locals.iter_mut().flat_map(|locals| &mut locals.events).for_each(|event| event.0 = position(event.0));
    Ok(Code { outs: code.outs, ..assembler.finish(code.registers, code.ins) })
}
