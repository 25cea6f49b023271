//! The grammar of names and descriptors.

use super::since;
use crate::descriptor;

const MAX_DIMENSIONS: usize = 255;

/// Kinds of bytes.
const PUNCTUATION: u8 = 1;
const SLASH: u8 = 2;
const ANGLE: u8 = 4;
const NOT_IDENTIFIER: u8 = 8;

static KINDS: [u8; 256] = {
    let mut kinds = [0; 256];
    let mut byte = 0u8;
    while byte.is_ascii() {
        kinds[byte as usize] = match byte {
            b'.' | b';' | b'[' => PUNCTUATION,
            b'/' => SLASH,
            b'<' | b'>' => ANGLE | NOT_IDENTIFIER,
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' => 0,
            _ => NOT_IDENTIFIER,
        };
        byte += 1;
    }
    kinds
};

/// The rules of one class file version. Before Java 5, names had to be Java identifiers.
#[derive(Clone, Copy, Debug)]
pub struct Grammar {
    identifiers_only: bool,
}

impl Grammar {
    pub fn of_version(major: u16) -> Grammar {
        Grammar { identifiers_only: major < since::JAVA_5 }
    }

    /// Whether the name has no forbidden kind of byte, and no empty part between slashes.
    #[inline]
    fn is_name(self, name: &[u8], forbidden: u8) -> bool {
        let (mut kinds, mut previous, mut repeated) = (0, SLASH, 0);
        for &byte in name {
            let kind = KINDS[usize::from(byte)];
            (kinds, previous, repeated) = (kinds | kind, kind, repeated | (kind & previous));
        }
        let is_identifier = || kinds & NOT_IDENTIFIER == 0 && !name[0].is_ascii_digit();
        (repeated | previous) & SLASH == 0 && kinds & forbidden == 0 && (!self.identifiers_only || is_identifier())
    }

    pub fn is_field_name(self, name: &[u8]) -> bool {
        self.is_name(name, PUNCTUATION | SLASH)
    }

    pub fn is_method_name(self, name: &[u8]) -> bool {
        matches!(name, b"<init>" | b"<clinit>") || self.is_name(name, PUNCTUATION | SLASH | ANGLE)
    }

    /// A name such as `java/lang/Object`, or an array's descriptor.
    pub fn is_class_name(self, name: &[u8]) -> bool {
        if name.starts_with(b"[") { self.is_field_descriptor(name) } else { self.is_name(name, PUNCTUATION) }
    }

    #[inline]
    pub fn is_field_descriptor(self, field: &[u8]) -> bool {
        let dimensions = descriptor::dimensions(field);
        dimensions <= MAX_DIMENSIONS
            && match &field[dimensions..] {
                [b'B' | b'C' | b'D' | b'F' | b'I' | b'J' | b'S' | b'Z'] => true,
                [b'L', name @ .., b';'] => self.is_name(name, PUNCTUATION),
                _ => false,
            }
    }

    pub fn is_method_descriptor(self, method: &[u8]) -> bool {
        let mut parameters = descriptor::parameters(method);
        method.starts_with(b"(") && parameters.all(|parameter| self.is_field_descriptor(parameter)) && {
            let result = parameters.return_type();
            result == b"V" || self.is_field_descriptor(result)
        }
    }
}
