//! Writes just enough of a DEX file to hold one method of the class `Test`. Statements are as in `assembler`, with
//! registers written `v0`, members written `class.name:descriptor`, and branches given as distances.

use dexel_classfile::descriptor;
use dexel_dexfile::{IndexKind, Instruction, Opcode};

fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn index_in(table: &mut Vec<Vec<u8>>, item: Vec<u8>) -> u32 {
    let position = table.iter().position(|known| *known == item);
    position.unwrap_or_else(|| {
        table.push(item);
        table.len() - 1
    }) as u32
}

const HEADER_SIZE: usize = 112;
const STRINGS: usize = 0;
const TYPES: usize = 1;
const PROTOS: usize = 2;
const FIELDS: usize = 3;
const METHODS: usize = 4;
const CLASSES: usize = 5;

struct File {
    bytes: Vec<u8>,
    tables: [Vec<Vec<u8>>; 6],
    data: Vec<(Vec<u8>, u32)>,
}

impl File {
    fn append(&mut self, item: Vec<u8>) -> u32 {
        if let Some(&(_, offset)) = self.data.iter().find(|(known, _)| *known == item) {
            return offset;
        }
        let offset = self.bytes.len().next_multiple_of(4);
        self.bytes.resize(offset, 0);
        self.bytes.extend(&item);
        self.data.push((item, offset as u32));
        offset as u32
    }

    fn string(&mut self, text: &[u8]) -> u32 {
        let offset = self.append([&[text.len() as u8], text, &[0]].concat());
        index_in(&mut self.tables[STRINGS], words(&[offset]))
    }

    fn ty(&mut self, descriptor: &[u8]) -> u32 {
        let string = self.string(descriptor);
        index_in(&mut self.tables[TYPES], words(&[string]))
    }

    fn member(&mut self, reference: &str) -> u32 {
        let (class, rest) = reference.split_once('.').unwrap();
        let (name, descriptor) = rest.split_once(':').map(|(name, it)| (name.as_bytes(), it.as_bytes())).unwrap();
        let (table, ty) =
            if descriptor[0] == b'(' { (METHODS, self.proto(descriptor)) } else { (FIELDS, self.ty(descriptor)) };
        let item = words(&[self.ty(format!("L{class};").as_bytes()) | ty << 16, self.string(name)]);
        index_in(&mut self.tables[table], item)
    }

    fn proto(&mut self, method: &[u8]) -> u32 {
        let list: Vec<u8> = descriptor::parameters(method).flat_map(|it| (self.ty(it) as u16).to_le_bytes()).collect();
        let list = self.append([words(&[list.len() as u32 / 2]), list].concat());
        let item = words(&[0, self.ty(descriptor::return_type(method)), list]);
        index_in(&mut self.tables[PROTOS], item)
    }

    fn instruction(&mut self, mnemonic: &str, operands: &[&str]) -> Instruction {
        let opcode = (0..=255).map(Opcode).find(|opcode| opcode.mnemonic() == mnemonic).expect(mnemonic);
        let mut instruction = Instruction::new(opcode, []);
        for operand in operands {
            if let Some(register) = operand.strip_prefix('v') {
                instruction.registers[usize::from(instruction.count)] = register.parse().unwrap();
                instruction.count += 1;
            } else {
                match opcode.index_kind() {
                    IndexKind::None => instruction.literal = operand.parse().unwrap(),
                    IndexKind::Type => instruction.index = self.ty(operand.as_bytes()),
                    _ => instruction.index = self.member(operand),
                }
            }
        }
        instruction
    }
}

/// The method has four registers below its arguments. `data` gives raw code units, and `catch FROM TO HANDLER` takes
/// addresses.
pub fn assemble(header: &str, source: &str) -> Vec<u8> {
    let mut file = File { bytes: vec![0; HEADER_SIZE], tables: Default::default(), data: Vec::new() };
    let (mut units, mut tries) = (Vec::new(), Vec::new());
    for statement in source.split([',', '\n']) {
        let parts: Vec<&str> = statement.split_whitespace().collect();
        let numbers: Vec<u32> = parts.iter().filter_map(|part| part.parse().ok()).collect();
        match parts[0] {
            "data" => units.extend(numbers.iter().map(|&unit| unit as u16)),
            "catch" => tries = words(&[numbers[0], (numbers[1] - numbers[0]) | 1 << 16, 1 | numbers[2] << 16]),
            mnemonic => file.instruction(mnemonic, &parts[1..]).encode(&mut units),
        }
    }
    let (signature, is_static) = header.strip_prefix("static ").map_or((header, false), |rest| (rest, true));
    let method = file.member(&format!("Test.{}", signature.replacen('(', ":(", 1)));
    let ins = descriptor::parameter_slots(&signature.as_bytes()[signature.find('(').unwrap()..]) as u32
        + u32::from(!is_static);
    let start = words(&[(ins + 4) | ins << 16, u32::from(!tries.is_empty()) << 16, 0, units.len() as u32]);
    units.resize(units.len().next_multiple_of(2), 0);
    let code = file.append([start, units.iter().flat_map(|unit| unit.to_le_bytes()).collect(), tries].concat());
    let data =
        file.append(vec![0, 0, 1, 0, method as u8, 8 * u8::from(is_static), code as u8 | 128, (code >> 7) as u8]);
    let class = words(&[file.ty(b"LTest;"), 1, file.ty(b"Lp/Base;"), 0, u32::MAX, 0, data, 0]);
    file.tables[CLASSES].push(class);

    let mut locations = vec![file.append(words(&[0]))];
    for table in std::mem::take(&mut file.tables) {
        locations.extend([table.len() as u32, file.append(table.concat())]);
    }
    let sizes = words(&[file.bytes.len() as u32, HEADER_SIZE as u32, 0x1234_5678, 0, 0]);
    let header = [b"dex\n039\0".to_vec(), vec![0; 24], sizes, words(&locations)].concat();
    file.bytes[..header.len()].copy_from_slice(&header);
    file.bytes
}
