//! Where an archive's bytes live, and how its compressed entries are expanded.

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::path::Path;

use libdeflater::{DecompressionError, Decompressor};
use memmap2::Mmap;

use crate::{Error, MAX_ENTRY_SIZE, Result};

/// DEFLATE cannot expand its input further than this, so a larger claimed size is refused before it is allocated.
const MAX_DEFLATE_RATIO: u64 = 1032;

pub(crate) enum Storage {
    Mapped(Mmap),
    Owned(Vec<u8>),
}

impl Storage {
    pub(crate) fn map(path: &Path) -> io::Result<Storage> {
        let file = File::open(path)?;
        if file.metadata()?.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        // SAFETY: the mapping is read-only. Like every JVM, we rely on archives not being rewritten while in use.
        Ok(Storage::Mapped(unsafe { Mmap::map(&file)? }))
    }
}

impl AsRef<[u8]> for Storage {
    fn as_ref(&self) -> &[u8] {
        match self {
            Storage::Mapped(map) => map,
            Storage::Owned(bytes) => bytes,
        }
    }
}

type Framing = fn(&mut Decompressor, &[u8], &mut [u8]) -> std::result::Result<usize, DecompressionError>;

/// Expands the entry `name` to exactly `size` bytes; `framing` is the decompressor's raw or zlib method.
pub(crate) fn inflate(name: &str, compressed: &[u8], size: u64, framing: Framing) -> Result<Vec<u8>> {
    thread_local! {
        static DECOMPRESSOR: RefCell<Decompressor> = RefCell::new(Decompressor::new());
    }
    if size > MAX_ENTRY_SIZE {
        return Err(Error::EntryTooLarge { name: name.to_owned(), size });
    }
    let wrong_size = || Error::damaged(name, "its content does not have the recorded size");
    if size > compressed.len() as u64 * MAX_DEFLATE_RATIO {
        return Err(wrong_size());
    }
    let mut content = vec![0; size as usize];
    match DECOMPRESSOR.with_borrow_mut(|decompressor| framing(decompressor, compressed, &mut content)) {
        Ok(written) if written == content.len() => Ok(content),
        Ok(_) | Err(DecompressionError::InsufficientSpace) => Err(wrong_size()),
        Err(DecompressionError::BadData) => Err(Error::damaged(name, "its compressed data is invalid")),
    }
}
