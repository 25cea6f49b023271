//! Writes a class file. Nothing is shared or checked here but the format's limits.

use dexel_classfile::tag;

use crate::{Error, Result};

/// The oldest supported JDK's version, which has every attribute that DEX can express.
const MAJOR_VERSION: u16 = 61;
/// DEX members can share one large annotation, which a class file repeats for each.
const LARGEST_TABLE: usize = 64 << 20;

pub fn put(out: &mut Vec<u8>, words: &[u16]) {
    words.iter().for_each(|word| out.extend_from_slice(&word.to_be_bytes()));
}

pub struct Pool {
    bytes: Vec<u8>,
    count: u16,
}

impl Default for Pool {
    fn default() -> Pool {
        Pool { bytes: Vec::with_capacity(4096), count: 1 }
    }
}

impl Pool {
    /// One more than the highest index.
    pub fn count(&self) -> u16 {
        self.count
    }

    fn start(&mut self, tag: u8) -> Result<u16> {
        let (index, size) = (self.count, if matches!(tag, tag::LONG | tag::DOUBLE) { 2 } else { 1 });
        let count = index.checked_add(size).filter(|_| self.bytes.len() <= LARGEST_TABLE);
        self.count = count.ok_or(Error::TooLarge("it needs more constants than a class file can hold"))?;
        self.bytes.push(tag);
        Ok(index)
    }

    pub fn text(&mut self, text: &[u8]) -> Result<u16> {
        let length = u16::try_from(text.len()).or(Err(Error::TooLarge("a name or annotation is over 65535 bytes")))?;
        let index = self.linked(tag::UTF8, &[length])?;
        self.bytes.extend_from_slice(text);
        Ok(index)
    }

    /// A constant that is made of the indexes of others.
    pub fn linked(&mut self, tag: u8, indexes: &[u16]) -> Result<u16> {
        self.start(tag).inspect(|_| put(&mut self.bytes, indexes))
    }

    pub fn raw(&mut self, tag: u8, content: &[u8]) -> Result<u16> {
        self.start(tag).inspect(|_| self.bytes.extend_from_slice(content))
    }

    pub fn class(&mut self, name: &[u8]) -> Result<u16> {
        let name = self.text(name)?;
        self.linked(tag::CLASS, &[name])
    }
}

/// Entries that are written after their count.
#[derive(Default)]
pub struct Table {
    count: u16,
    bytes: Vec<u8>,
}

impl Table {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Starts an entry with these words. The rest of it may be appended to the result.
    pub fn add(&mut self, words: &[u16]) -> Result<&mut Vec<u8>> {
        let count = self.count.checked_add(1).filter(|_| self.bytes.len() <= LARGEST_TABLE);
        self.count = count.ok_or(Error::TooLarge("a list is too long for a class file"))?;
        put(&mut self.bytes, words);
        Ok(&mut self.bytes)
    }

    pub fn add_attribute(&mut self, name: u16, content: &[u8]) -> Result<()> {
        let out = self.add(&[name])?;
        out.extend_from_slice(&(content.len() as u32).to_be_bytes());
        out.extend_from_slice(content);
        Ok(())
    }

    pub fn of_indexes(indexes: impl IntoIterator<Item = Result<u16>>) -> Result<Table> {
        let mut table = Table::default();
        indexes.into_iter().try_for_each(|index| table.add(&[index?]).map(drop))?;
        Ok(table)
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        put(out, &[self.count]);
        out.extend_from_slice(&self.bytes);
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(2 + self.bytes.len());
        self.write(&mut bytes);
        bytes
    }
}

/// All of a class file but its pool.
#[derive(Default)]
pub struct Parts {
    pub access: u16,
    pub this: u16,
    pub parent: u16,
    pub interfaces: Table,
    pub fields: Table,
    pub methods: Table,
    pub attributes: Table,
}

impl Parts {
    pub fn to_bytes(&self, pool: &Pool) -> Vec<u8> {
        let tables = [&self.interfaces, &self.fields, &self.methods, &self.attributes];
        let mut out = Vec::with_capacity(24 + pool.bytes.len() + tables.iter().map(|it| it.bytes.len()).sum::<usize>());
        put(&mut out, &[0xcafe, 0xbabe, 0, MAJOR_VERSION, pool.count]);
        out.extend_from_slice(&pool.bytes);
        put(&mut out, &[self.access, self.this, self.parent]);
        tables.iter().for_each(|table| table.write(&mut out));
        out
    }
}
