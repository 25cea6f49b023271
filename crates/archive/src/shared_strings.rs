//! Undoes `jlink`'s `compact-cp` compression, which moves a class's constant strings to the image's string table.

const UTF8: u8 = 1;
const SHARED_STRING: u8 = 23;
/// A descriptor with its class names cut out, followed by a package and a simple name for each gap.
const SHARED_DESCRIPTOR: u8 = 25;
/// The magic number, the version and the size of the constant pool.
const PREAMBLE_SIZE: usize = 10;

type StringTable<'a> = dyn Fn(usize) -> Option<&'a [u8]> + 'a;

/// The original class file, or nothing if `input` is damaged.
pub(crate) fn restore(mut input: &[u8], strings: &StringTable<'_>) -> Option<Vec<u8>> {
    let mut class = input.split_off(..PREAMBLE_SIZE)?.to_vec();
    let mut slots_left = i32::from(u16::from_be_bytes(*class.last_chunk()?)) - 1;
    while slots_left > 0 {
        match *input.first()? {
            tag @ (SHARED_STRING | SHARED_DESCRIPTOR) => {
                input = &input[1..];
                let text = strings(read_number(&mut input)?)?;
                let text = if tag == SHARED_STRING { text } else { &fill_descriptor(text, &mut input, strings)? };
                class.push(UTF8);
                class.extend(u16::try_from(text.len()).ok()?.to_be_bytes());
                class.extend(text);
                slots_left -= 1;
            }
            _ => {
                let (size, slots) = plain_constant_shape(input)?;
                class.extend(input.split_off(..1 + size)?);
                slots_left -= slots;
            }
        }
    }
    class.extend(input);
    Some(class)
}

/// The bytes after the tag of the constant that starts `input`, and the pool slots that it takes.
fn plain_constant_shape(input: &[u8]) -> Option<(usize, i32)> {
    Some(match *input {
        [UTF8, high, low, ..] => (2 + usize::from(u16::from_be_bytes([high, low])), 1),
        [7 | 8 | 16 | 19 | 20, ..] => (2, 1),
        [15, ..] => (3, 1),
        [3 | 4 | 9..=12 | 17 | 18, ..] => (4, 1),
        [5 | 6, ..] => (8, 2),
        _ => return None,
    })
}

fn fill_descriptor(outline: &[u8], input: &mut &[u8], strings: &StringTable<'_>) -> Option<Vec<u8>> {
    let length = read_number(input)?;
    let mut names = input.split_off(..length)?;
    let mut descriptor = Vec::new();
    for piece in outline.split_inclusive(|&byte| byte == b'L') {
        descriptor.extend(piece);
        if piece.ends_with(b"L") {
            let package = strings(read_number(&mut names)?)?;
            descriptor.extend(package);
            descriptor.extend((!package.is_empty()).then_some(b'/'));
            descriptor.extend(strings(read_number(&mut names)?)?);
        }
    }
    Some(descriptor)
}

/// A big-endian number. If its top bit is set, the next two give its length in bytes; otherwise it has four.
fn read_number(input: &mut &[u8]) -> Option<usize> {
    let first = *input.split_off_first()?;
    let (length, top) = if first < 0x80 { (4, first) } else { (first >> 5 & 3, first & 0x1F) };
    let rest = input.split_off(..usize::from(length.checked_sub(1)?))?;
    Some(rest.iter().fold(usize::from(top), |number, &byte| number << 8 | usize::from(byte)))
}
