//! Writes class files for tests, legal or not. The bytecode crate's tests use it too.

use dexel_classfile::{access, tag};

pub fn words(values: &[u16]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_be_bytes()).collect()
}

/// The count of the items, then the items.
pub fn counted(items: &[Vec<u8>]) -> Vec<u8> {
    [words(&[items.len() as u16]), items.concat()].concat()
}

/// A class called `Test`.
pub struct Builder {
    pub major: u16,
    pub access: u16,
    pub superclass: &'static str,
    pub fields: Vec<Vec<u8>>,
    pub methods: Vec<Vec<u8>>,
    pub attributes: Vec<Vec<u8>>,
    /// By index, less one. The entry after a `long` or `double` is empty.
    constants: Vec<Vec<u8>>,
}

impl Builder {
    pub fn new(major: u16) -> Builder {
        let [fields, methods, attributes, constants] = Default::default();
        Builder {
            major,
            access: access::PUBLIC,
            superclass: "java/lang/Object",
            fields,
            methods,
            attributes,
            constants,
        }
    }

    pub fn constant(&mut self, tag: u8, body: &[u8]) -> u16 {
        let entry = [&[tag], body].concat();
        let position = self.constants.iter().position(|known| *known == entry).unwrap_or_else(|| {
            let position = self.constants.len();
            self.constants.push(entry);
            self.constants.extend(matches!(tag, tag::LONG | tag::DOUBLE).then(Vec::new));
            position
        });
        position as u16 + 1
    }

    pub fn utf8(&mut self, text: &str) -> u16 {
        self.constant(tag::UTF8, &[&words(&[text.len() as u16]), text.as_bytes()].concat())
    }

    pub fn class(&mut self, name: &str) -> u16 {
        let name = self.utf8(name);
        self.constant(tag::CLASS, &words(&[name]))
    }

    /// `reference` is written `class.name:descriptor`.
    pub fn member(&mut self, tag: u8, reference: &str) -> u16 {
        let (class, rest) = reference.split_once('.').unwrap();
        let (name, descriptor) = rest.split_once(':').unwrap();
        let pair = words(&[self.utf8(name), self.utf8(descriptor)]);
        let body = words(&[self.class(class), self.constant(tag::NAME_AND_TYPE, &pair)]);
        self.constant(tag, &body)
    }

    pub fn attribute(&mut self, name: &str, data: &[u8]) -> Vec<u8> {
        [&words(&[self.utf8(name)])[..], &(data.len() as u32).to_be_bytes(), data].concat()
    }

    /// A `Code` attribute. `limits` are those of the stack and the locals.
    pub fn code(&mut self, limits: [u16; 2], bytecode: &[u8], handlers: &[Vec<u8>], attributes: &[Vec<u8>]) -> Vec<u8> {
        let length = (bytecode.len() as u32).to_be_bytes();
        self.attribute(
            "Code",
            &[&words(&limits)[..], &length, bytecode, &counted(handlers), &counted(attributes)].concat(),
        )
    }

    /// Adds a method, or a field if the descriptor is a field's.
    pub fn declare(&mut self, access: u16, name: &str, descriptor: &str, attributes: &[Vec<u8>]) {
        let member = [words(&[access, self.utf8(name), self.utf8(descriptor)]), counted(attributes)].concat();
        if descriptor.starts_with('(') { &mut self.methods } else { &mut self.fields }.push(member);
    }

    pub fn finish(mut self) -> Vec<u8> {
        let header = words(&[self.access, self.class("Test"), self.class(self.superclass), 0]);
        let start = words(&[0xcafe, 0xbabe, 0, self.major, self.constants.len() as u16 + 1]);
        let tables = [&self.fields, &self.methods, &self.attributes].map(|table| counted(table));
        [start, self.constants.concat(), header, tables.concat()].concat()
    }
}

/// A seeded source of numbers.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    /// A copy of `bytes` with a few of them changed.
    pub fn mutate(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut bytes = bytes.to_vec();
        for _ in 0..=self.below(3) {
            let position = self.below(bytes.len());
            let near = bytes[position].wrapping_add(self.below(5) as u8).wrapping_sub(2);
            bytes[position] = if self.below(2) == 0 { near } else { self.below(256) as u8 };
        }
        bytes
    }
}
