//! Big-endian reading that cannot fail: past the end it gives zeros, and remembers that it went there.

use std::marker::PhantomData;

/// A position in a byte string.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Reader<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Reader<'a> {
        Reader::at(bytes, 0)
    }

    #[inline]
    pub fn at(bytes: &'a [u8], position: usize) -> Reader<'a> {
        Reader { bytes, position }
    }

    #[inline]
    pub fn position(&self) -> usize {
        self.position
    }

    /// Whether a read went past the end.
    #[inline]
    pub fn is_overrun(&self) -> bool {
        self.position > self.bytes.len()
    }

    /// Whether exactly all the bytes were read.
    #[inline]
    pub fn is_at_end(&self) -> bool {
        self.position == self.bytes.len()
    }

    #[inline]
    pub fn skip(&mut self, count: usize) {
        self.position = self.position.saturating_add(count);
    }

    #[inline]
    pub fn take(&mut self, count: usize) -> &'a [u8] {
        let start = self.position;
        self.skip(count);
        self.bytes.get(start..self.position).unwrap_or_default()
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> [u8; N] {
        self.take(N).try_into().unwrap_or([0; N])
    }

    #[inline]
    pub fn u8(&mut self) -> u8 {
        u8::from_be_bytes(self.array())
    }

    #[inline]
    pub fn u16(&mut self) -> u16 {
        u16::from_be_bytes(self.array())
    }

    #[inline]
    pub fn u32(&mut self) -> u32 {
        u32::from_be_bytes(self.array())
    }

    #[inline]
    pub fn u64(&mut self) -> u64 {
        u64::from_be_bytes(self.array())
    }

    /// The table that starts here with a 16-bit count. Moves past it.
    #[inline]
    pub fn table<T: Entry<'a>>(&mut self) -> Table<'a, T> {
        let count = self.u16();
        self.table_of(count)
    }

    /// The table of `count` entries that starts here. Moves past it.
    #[inline]
    pub fn table_of<T: Entry<'a>>(&mut self, count: u16) -> Table<'a, T> {
        let table = Table::with_count(*self, count);
        *self = table.end();
        table
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &'a [u8] {
        self.bytes
    }
}

/// An element of a [`Table`].
pub trait Entry<'a>: Sized {
    /// Its size in bytes, if that is fixed.
    const SIZE: Option<usize> = None;

    fn read(reader: &mut Reader<'a>) -> Self;
}

impl Entry<'_> for u16 {
    const SIZE: Option<usize> = Some(2);

    #[inline]
    fn read(reader: &mut Reader<'_>) -> u16 {
        reader.u16()
    }
}

/// A counted run of entries, read one at a time.
#[derive(Debug)]
pub struct Table<'a, T> {
    reader: Reader<'a>,
    remaining: u16,
    entry: PhantomData<T>,
}

impl<T> Clone for Table<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Table<'_, T> {}

impl<T> Default for Table<'_, T> {
    fn default() -> Self {
        Table { reader: Reader::default(), remaining: 0, entry: PhantomData }
    }
}

impl<'a, T: Entry<'a>> Table<'a, T> {
    /// The table whose 16-bit count is at `offset`.
    #[inline]
    pub fn at(bytes: &'a [u8], offset: u32) -> Self {
        Table::counted(Reader::at(bytes, offset as usize))
    }

    #[inline]
    pub(crate) fn counted(mut reader: Reader<'a>) -> Self {
        let count = reader.u16();
        Table::with_count(reader, count)
    }

    #[inline]
    pub(crate) fn with_count(reader: Reader<'a>, remaining: u16) -> Self {
        Table { reader, remaining, entry: PhantomData }
    }

    /// How many entries are left, according to the file.
    #[inline]
    pub fn len(&self) -> usize {
        self.remaining.into()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.remaining == 0
    }

    /// A reader just past the last entry.
    #[inline]
    pub fn end(mut self) -> Reader<'a> {
        match T::SIZE {
            Some(size) => self.reader.skip(size * self.len()),
            None => while self.next().is_some() {},
        }
        self.reader
    }
}

impl<'a, T: Entry<'a>> Iterator for Table<'a, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.remaining = self.remaining.checked_sub(1)?;
        let entry = T::read(&mut self.reader);
        (!self.reader.is_overrun()).then_some(entry)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, Some(self.len()))
    }
}

/// Declares a table entry that is a row of 16-bit fields.
macro_rules! row {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: u16),+
        }

        impl $crate::Entry<'_> for $name {
            const SIZE: Option<usize> = Some(size_of::<$name>());

            #[inline]
            fn read(reader: &mut $crate::Reader<'_>) -> $name {
                $name { $($field: reader.u16()),+ }
            }
        }
    };
}
pub(crate) use row;
