//! The containers that classes come in: zips and jars, their manifests, and the JDK's `lib/modules`.
//!
//! Files are mapped, and an entry that is not compressed is handed out without a copy.

mod error;
mod manifest;
mod module_image;
mod shared_strings;
mod storage;
mod zip;
mod zip_writer;

pub use error::{Error, Result};
pub use manifest::{Attributes, Manifest};
pub use module_image::{ModuleImage, Resource};
pub use zip::{Entry, Zip};
pub use zip_writer::{Compression, PackedEntry, ZipWriter};

/// The largest entry that is decompressed, in bytes. Real classes, DEX files and nested jars stay far below it.
pub const MAX_ENTRY_SIZE: u64 = 1 << 30;
