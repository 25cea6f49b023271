//! Reading zips: jars, AARs and APKs.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use libdeflater::Decompressor;
use rawzip::{CompressionMethod, ZipArchive, ZipArchiveEntryWayfinder, ZipSliceArchive};

use crate::storage::{Storage, inflate};
use crate::{Error, Manifest, Result};

/// An open zip, which threads can read at once.
///
/// Opening reads the central directory; the index by name is built at the first lookup.
pub struct Zip {
    archive: ZipSliceArchive<Content>,
    names: String,
    records: Vec<Record>,
    hasher: RandomState,
    index: OnceLock<HashTable<usize>>,
}

/// A file without what precedes a Zip64 archive in it. `rawzip` allows for such a prefix only in other archives.
struct Content {
    storage: Storage,
    start: usize,
}

impl Content {
    fn of(storage: Storage) -> Content {
        Content { start: zip64_start(storage.as_ref()).unwrap_or(0), storage }
    }
}

impl AsRef<[u8]> for Content {
    fn as_ref(&self) -> &[u8] {
        &self.storage.as_ref()[self.start..]
    }
}

/// How far the Zip64 end record is from where its locator, which follows it, says that it is.
fn zip64_start(bytes: &[u8]) -> Option<usize> {
    const RECORD_SIZE: usize = 56;
    const LOCATOR_SIZE: usize = 20;
    const LONGEST_END: usize = 22 + u16::MAX as usize;
    let (end, _) = bytes.windows(4).enumerate().rev().take(LONGEST_END).find(|(_, it)| *it == b"PK\x05\x06")?;
    let position = end.checked_sub(RECORD_SIZE + LOCATOR_SIZE)?;
    let (record, locator) = bytes[position..end].split_at(RECORD_SIZE);
    let claimed = u64::from_le_bytes(locator[8..16].try_into().ok()?);
    (record.starts_with(b"PK\x06\x06") && locator.starts_with(b"PK\x06\x07"))
        .then(|| position.checked_sub(usize::try_from(claimed).ok()?))?
}

struct Record {
    name: Range<usize>,
    location: ZipArchiveEntryWayfinder,
    method: CompressionMethod,
    crc32: u32,
    encrypted: bool,
}

/// One file or folder in a [`Zip`].
#[derive(Clone, Copy)]
pub struct Entry<'zip> {
    zip: &'zip Zip,
    record: &'zip Record,
}

impl Zip {
    pub fn open(path: impl AsRef<Path>) -> Result<Zip> {
        Zip::new(Storage::map(path.as_ref())?)
    }

    /// Opens a zip held in memory, such as a jar read out of another.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Zip> {
        Zip::new(Storage::Owned(bytes))
    }

    /// Checks that a file ends as a zip does, in constant time.
    pub fn probe(path: impl AsRef<Path>) -> Result<()> {
        ZipArchive::from_slice(Content::of(Storage::map(path.as_ref())?))?;
        Ok(())
    }

    fn new(storage: Storage) -> Result<Zip> {
        let archive = ZipArchive::from_slice(Content::of(storage))?;
        let mut names = String::new();
        let mut records = Vec::new();
        for header in archive.entries() {
            let header = header?;
            let start = names.len();
            names.push_str(&String::from_utf8_lossy(header.file_path().as_bytes()));
            records.push(Record {
                name: start..names.len(),
                location: header.wayfinder(),
                method: header.compression_method(),
                crc32: header.crc32(),
                encrypted: header.flags().is_encrypted(),
            });
        }
        Ok(Zip { archive, names, records, hasher: RandomState::default(), index: OnceLock::new() })
    }

    pub fn len(&self) -> usize {
        self.records.len()
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// The entry at `index` of the central directory. Panics past [`Zip::len`].
    pub fn entry(&self, index: usize) -> Entry<'_> {
        Entry { zip: self, record: &self.records[index] }
    }

    /// Every entry in the central directory's order, those with a repeated name included.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = Entry<'_>> {
        (0..self.len()).map(|index| self.entry(index))
    }

    /// The entry called `name`. Of several it is the last, as in the JDK's `ZipFile`.
    pub fn find(&self, name: &str) -> Option<Entry<'_>> {
        let position = self.index().find(self.hasher.hash_one(name), |&other| self.entry(other).name() == name)?;
        Some(self.entry(*position))
    }

    /// The content of the entry called `name`, if there is one.
    pub fn read(&self, name: &str) -> Result<Option<Cow<'_, [u8]>>> {
        self.find(name).map(Entry::read).transpose()
    }

    /// The jar's manifest, whose file name may be in any case.
    pub fn manifest(&self) -> Result<Option<Manifest>> {
        let entry = self.entries().filter(|entry| entry.name().eq_ignore_ascii_case(Manifest::PATH)).last();
        entry.map(|entry| Manifest::parse(&entry.read()?)).transpose()
    }

    fn index(&self) -> &HashTable<usize> {
        self.index.get_or_init(|| self.build_index())
    }

    fn build_index(&self) -> HashTable<usize> {
        let hash = |&position: &usize| self.hasher.hash_one(self.entry(position).name());
        let mut index = HashTable::with_capacity(self.len());
        for (position, entry) in self.entries().enumerate() {
            index.entry(hash(&position), |&other| self.entry(other).name() == entry.name(), hash).insert(position);
        }
        index
    }
}

impl<'zip> Entry<'zip> {
    pub fn name(self) -> &'zip str {
        &self.zip.names[self.record.name.clone()]
    }

    pub fn is_directory(self) -> bool {
        self.name().ends_with('/')
    }

    /// Whether a later entry has the same name.
    pub fn is_replaced(self) -> bool {
        let is_unique = self.zip.index().len() == self.zip.len();
        !is_unique && self.zip.find(self.name()).is_some_and(|last| !std::ptr::eq(last.record, self.record))
    }

    /// The size of the content, as the central directory records it.
    pub fn size(self) -> u64 {
        self.record.location.uncompressed_size_hint()
    }

    /// The checksum of the content, as the central directory records it.
    pub fn crc32(self) -> u32 {
        self.record.crc32
    }

    /// The content, checked against the recorded checksum. It is at most [`crate::MAX_ENTRY_SIZE`] long if compressed.
    pub fn read(self) -> Result<Cow<'zip, [u8]>> {
        let name = self.name();
        let unsupported = |feature: String| Error::Unsupported { name: name.to_owned(), feature };
        if self.record.encrypted {
            return Err(unsupported("encryption".to_owned()));
        }
        let data = self.zip.archive.get_entry(self.record.location).map_err(|e| Error::damaged(name, e))?.data();
        let content = match self.record.method {
            CompressionMethod::STORE => Cow::Borrowed(data),
            CompressionMethod::DEFLATE if data.is_empty() && self.size() == 0 => Cow::Borrowed(data),
            CompressionMethod::DEFLATE => inflate(name, data, self.size(), Decompressor::deflate_decompress)?.into(),
            method => return Err(unsupported(format!("compression method {method}"))),
        };
        if libdeflater::crc32(&content) != self.record.crc32 {
            return Err(Error::damaged(name, "its checksum does not match"));
        }
        Ok(content)
    }
}
