//! Field and method descriptors. The results for a malformed one are meaningless, but harmless.

/// The field descriptors of a method descriptor's parameters.
#[derive(Clone, Debug)]
pub struct Parameters<'a> {
    rest: &'a [u8],
}

#[inline]
pub fn parameters(method: &[u8]) -> Parameters<'_> {
    Parameters { rest: method.get(1..).unwrap_or_default() }
}

impl<'a> Parameters<'a> {
    /// The return type, after whatever parameters are left.
    #[inline]
    pub fn return_type(mut self) -> &'a [u8] {
        while self.next().is_some() {}
        self.rest.get(1..).unwrap_or_default()
    }
}

impl<'a> Iterator for Parameters<'a> {
    /// Never empty.
    type Item = &'a [u8];

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [u8]> {
        let length = match *self.rest.first()? {
            b')' => return None,
            b'L' => class_length(self.rest),
            b'[' => {
                let dimensions = dimensions(self.rest);
                let element = &self.rest[dimensions..];
                dimensions + if element.first() == Some(&b'L') { class_length(element) } else { element.len().min(1) }
            }
            _ => 1,
        };
        let (parameter, rest) = self.rest.split_at(length);
        self.rest = rest;
        Some(parameter)
    }
}

/// The length up to and including the first semicolon. Class names are long enough to search by the word.
#[inline]
fn class_length(text: &[u8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let (words, tail) = text.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let differences = u64::from_le_bytes(*word) ^ (ONES * b';' as u64);
        let found = differences.wrapping_sub(ONES) & !differences & (ONES << 7);
        if found != 0 {
            return index * 8 + found.trailing_zeros() as usize / 8 + 1;
        }
    }
    tail.iter().position(|&byte| byte == b';').map_or(text.len(), |index| words.len() * 8 + index + 1)
}

/// A field descriptor, or `V`.
#[inline]
pub fn return_type(method: &[u8]) -> &[u8] {
    parameters(method).return_type()
}

/// How many JVM slots a value of the type takes.
#[inline]
pub fn slots(field: &[u8]) -> usize {
    match field {
        b"V" => 0,
        b"J" | b"D" => 2,
        _ => 1,
    }
}

/// How many JVM slots the parameters take, without a receiver.
pub fn parameter_slots(method: &[u8]) -> usize {
    parameters(method).map(slots).sum()
}

/// The number of leading brackets.
#[inline]
pub fn dimensions(field: &[u8]) -> usize {
    field.iter().take_while(|&&byte| byte == b'[').count()
}

/// The name that a class constant would have for the type: `a/B` for `La/B;`, an array's own descriptor, and none
/// for a primitive.
#[inline]
pub fn class_name(field: &[u8]) -> Option<&[u8]> {
    match field {
        [b'L', name @ .., b';'] => Some(name),
        [b'[', ..] => Some(field),
        _ => None,
    }
}
