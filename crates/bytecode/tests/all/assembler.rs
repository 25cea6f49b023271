//! A small JVM assembler. Statements end at a comma or a line's end:
//!
//! - an instruction, whose operands are numbers, labels, classes or `class.name:descriptor`
//! - `name:`, a label
//! - `catch CLASS FROM TO HANDLER`, where the class may be `any`
//! - `frame LOCALS | STACK`, `line NUMBER`, and `var SLOT FROM TO`

use std::collections::HashMap;
use std::sync::LazyLock;

use dexel_bytecode::{ClassDecoder, CodeBuf, CodeError, DecodeOptions, jvm_mnemonic};
use dexel_classfile::{ClassFile, access, tag};

use crate::builder::{Builder, counted, words};

static OPCODES: LazyLock<HashMap<&str, u8>> =
    LazyLock::new(|| (0..=255).filter_map(|opcode| Some((jvm_mnemonic(opcode)?, opcode))).collect());

/// The class `Test` with one method. `header` is such as `static run(I)V`.
pub fn assemble(mut class: Builder, header: &str, source: &str) -> Vec<u8> {
    let mut labels = HashMap::new();
    code(&mut class, source, &mut labels);
    let code = code(&mut class, source, &mut labels);
    let flag = |word, flag| if header.contains(word) { flag } else { 0 };
    let signature = header.rsplit(' ').next().unwrap();
    let (name, descriptor) = signature.split_at(signature.find('(').unwrap());
    class.declare(
        flag("static ", access::STATIC) | flag("synchronized ", access::SYNCHRONIZED),
        name,
        descriptor,
        &[code],
    );
    class.finish()
}

/// The first call finds the labels.
fn code<'a>(class: &mut Builder, source: &'a str, labels: &mut HashMap<&'a str, u16>) -> Vec<u8> {
    let (mut code, mut next_frame) = (Vec::new(), 0);
    let [mut handlers, mut frames, mut lines, mut variables]: [Vec<Vec<u8>>; 4] = Default::default();
    for statement in source.split([',', '\n']) {
        let (parts, here): (Vec<&str>, u16) = (statement.split_whitespace().collect(), code.len() as u16);
        let label = |name: &str| labels.get(name).copied().unwrap_or(0);
        match parts[..] {
            [] => {}
            [name] if name.ends_with(':') => drop(labels.insert(name.trim_end_matches(':'), here)),
            ["catch", caught, from, to, handler] => {
                let caught = if caught == "any" { 0 } else { class.class(caught) };
                handlers.push(words(&[label(from), label(to), label(handler), caught]));
            }
            ["line", number] => lines.push(words(&[here, number.parse().unwrap()])),
            ["var", slot, from, to] => {
                let length = label(to).wrapping_sub(label(from));
                variables.push(words(&[label(from), length, class.utf8("x"), class.utf8("I"), slot.parse().unwrap()]));
            }
            ["frame", ref types @ ..] => {
                let mut frame = [vec![255], words(&[here - next_frame])].concat();
                for list in types.split(|&part| part == "|") {
                    frame.extend(counted(&list.iter().map(|name| frame_type(class, name)).collect::<Vec<_>>()));
                }
                frames.push(frame);
                next_frame = here + 1;
            }
            [mnemonic, ref operands @ ..] => {
                code.push(*OPCODES.get(mnemonic).expect(mnemonic));
                let distance = |name: &str| i32::from(label(name)) - i32::from(here);
                if mnemonic == "tableswitch" {
                    code.resize(code.len().next_multiple_of(4), 0);
                    let header = [distance(operands[0]), 0, operands.len() as i32 - 2];
                    let cases = operands[1..].iter().map(|name| distance(name));
                    code.extend(header.into_iter().chain(cases).flat_map(i32::to_be_bytes));
                    continue;
                }
                for operand in operands {
                    code.extend(match operand.parse::<i16>() {
                        Ok(number) => vec![number as u8],
                        _ if mnemonic.starts_with("if") || matches!(mnemonic, "goto" | "jsr") => {
                            words(&[distance(operand) as u16])
                        }
                        _ if !operand.contains('.') => words(&[class.class(operand)]),
                        _ if mnemonic == "invokeinterface" => words(&[class.member(tag::INTERFACE_METHOD, operand)]),
                        _ => {
                            words(
                                &[class.member(if operand.contains('(') { tag::METHOD } else { tag::FIELD }, operand)],
                            )
                        }
                    });
                }
            }
        }
    }
    let tables = [("StackMapTable", frames), ("LineNumberTable", lines), ("LocalVariableTable", variables)];
    let tables = tables.map(|(name, rows)| class.attribute(name, &counted(&rows)));
    class.code([64, 8], &code, &handlers, &tables)
}

fn frame_type(class: &mut Builder, name: &str) -> Vec<u8> {
    match ["top", "int", "float", "double", "long", "null", "this"].iter().position(|&known| known == name) {
        Some(tag) => vec![tag as u8],
        None => [vec![7], words(&[class.class(name)])].concat(),
    }
}

/// Decodes the class's first method. Gives its code, and its listing without the numbers of the lines.
pub fn decode_first(bytes: &[u8], options: DecodeOptions) -> Result<(CodeBuf, String), CodeError> {
    let (class, mut out) = (ClassFile::parse(bytes).unwrap(), CodeBuf::default());
    ClassDecoder::default().decode(
        class.pool(),
        class.this_class,
        &class.methods().next().unwrap(),
        options,
        &mut out,
    )?;
    let listing = condense(&out.code().listing(&class.pool()).to_string());
    Ok((out, listing))
}

pub fn condense(listing: &str) -> String {
    listing.lines().map(|line| line.get(6..).unwrap_or(line)).collect::<Vec<_>>().join("; ")
}

pub fn decode(header: &str, source: &str) -> (CodeBuf, String) {
    decode_first(&assemble(Builder::new(49), header, source), DecodeOptions::default()).unwrap()
}
