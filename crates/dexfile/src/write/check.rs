//! The rules for which a device refuses a whole file: those of strings and names.

use super::usage::Usage;
use crate::model::*;
use crate::{Error, IndexKind, Result};

/// From this API level on, names may hold spaces.
const SPACES_API: u32 = 30;

/// The UTF-16 units of modified UTF-8; none for each malformed piece.
fn units(mut text: &[u8]) -> impl Iterator<Item = Option<u16>> {
    std::iter::from_fn(move || {
        let low = |byte: u8| u16::from(byte & 0x3f);
        let (unit, length) = match *text {
            [] => return None,
            [ascii @ 1..0x80, ..] => (Some(ascii.into()), 1),
            [a @ 0xc0..0xe0, b @ 0x80..0xc0, ..] => {
                (Some(low(a) << 6 | low(b)).filter(|&unit| unit == 0 || unit >= 0x80), 2)
            }
            [a @ 0xe0..0xf0, b @ 0x80..0xc0, c @ 0x80..0xc0, ..] => {
                (Some(low(a) << 12 | low(b) << 6 | low(c)).filter(|&unit| unit >= 0x800), 3)
            }
            _ => (None, 1),
        };
        text = &text[length..];
        Some(unit)
    })
}

fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'$' | b'-' | b'_')
}

fn is_simple_name(name: &[u8], min_api: u32) -> bool {
    let is_allowed = |unit: Option<u16>| match unit {
        Some(0x20 | 0xa0 | 0x2000..=0x200a | 0x202f) => min_api >= SPACES_API,
        Some(ascii @ ..0x80) => is_plain(ascii as u8),
        _ => matches!(unit, Some(0xa1..=0x1fff | 0x2010..=0x2027 | 0x2030..=0xffef)),
    };
    !name.is_empty() && (name.iter().fold(true, |plain, &byte| plain & is_plain(byte)) || units(name).all(is_allowed))
}

fn is_type(descriptor: &[u8], min_api: u32) -> bool {
    let dimensions = descriptor.iter().take_while(|&&byte| byte == b'[').count();
    dimensions <= 255
        && match &descriptor[dimensions..] {
            [b'L', name @ .., b';'] => name.split(|&byte| byte == b'/').all(|part| is_simple_name(part, min_api)),
            _ => descriptor == b"V" || is_field_descriptor(descriptor),
        }
}

/// Checks each item that `usage` lists.
pub fn items(usage: &Usage<'_>, min_api: u32) -> Result<()> {
    let items = usage.items;
    let illegal = |name: StringId| {
        let text = items.string(name);
        let is_fine_later = is_simple_name(text, SPACES_API) || is_type(text, SPACES_API);
        Err(Error::Name { name: items.show_string(name).into(), api: is_fine_later.then_some(SPACES_API) })
    };
    for text in usage.ids(IndexKind::String).iter().map(|&id| items.string(StringId(id))) {
        if !text.iter().fold(true, |plain, byte| plain & (1..0x80).contains(byte))
            && units(text).any(|unit| unit.is_none())
        {
            return Err(Error::Malformed("a string is not in modified UTF-8"));
        }
    }
    if let Some(&id) = usage.ids(IndexKind::Type).iter().find(|&&id| !is_type(items.descriptor(TypeId(id)), min_api)) {
        return illegal(StringId(id));
    }
    let fields = usage.ids(IndexKind::Field).iter().map(|&id| items.field(FieldId(id)).name);
    let methods = usage.ids(IndexKind::Method).iter().map(|&id| items.method(MethodId(id)).name);
    let mut checked = vec![false; usage.ids(IndexKind::String).len()];
    for name in fields.chain(methods) {
        let position = usage.tables[IndexKind::String as usize].positions[name.0 as usize];
        if !std::mem::replace(&mut checked[position as usize], true) {
            let text = items.string(name);
            if !matches!(text, b"<init>" | b"<clinit>") && !is_simple_name(text, min_api) {
                return illegal(name);
            }
        }
    }
    Ok(())
}
