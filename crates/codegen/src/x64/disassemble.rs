//! Machine code as text.

use std::fmt::Write;

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};

/// One line for each instruction of `code`, which runs at `address`.
pub fn disassemble(code: &[u8], address: usize) -> String {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    options.set_space_after_operand_separator(true);
    let mut text = String::new();
    for instruction in Decoder::with_ip(64, code, address as u64, DecoderOptions::NONE) {
        write!(text, "{:8x}  ", instruction.ip()).expect("writing to a string succeeds");
        formatter.format(&instruction, &mut text);
        text.push('\n');
    }
    text
}

/// The length of the instruction that `code` starts with, if it is whole and valid.
pub fn instruction_length(code: &[u8]) -> Option<usize> {
    let instruction = Decoder::new(64, code, DecoderOptions::NONE).decode();
    (!instruction.is_invalid()).then(|| instruction.len())
}
