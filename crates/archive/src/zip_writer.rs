//! Writing zips whose bytes depend on nothing but their entries: no clock, no permissions, no thread count.

use std::io::Write;

use libdeflater::{CompressionLvl, Compressor};
use rawzip::{CompressionMethod, DataDescriptorOutput, ZipArchiveWriter};

use crate::{Error, Result};

/// How hard to compress. All three are DEFLATE streams, because sizes follow the data, and the JDK's `ZipInputStream`
/// refuses that for a stored entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    None = 0,
    Fast = 1,
    Default = 6,
}

/// An entry that is ready to be written. Making one is the costly step, and any thread can do it.
pub struct PackedEntry {
    name: String,
    compressed: Vec<u8>,
    size: u64,
    crc32: u32,
}

impl PackedEntry {
    pub fn new(name: impl Into<String>, content: &[u8], compression: Compression) -> PackedEntry {
        let level = CompressionLvl::new(compression as i32).expect("each variant is a valid level");
        let mut compressor = Compressor::new(level);
        let mut compressed = vec![0; compressor.deflate_compress_bound(content.len())];
        let length = compressor.deflate_compress(content, &mut compressed).expect("the buffer has the bound's size");
        compressed.truncate(length);
        PackedEntry { name: name.into(), compressed, size: content.len() as u64, crc32: libdeflater::crc32(content) }
    }
}

/// Writes entries in the order given, with Zip64 records where they are needed. Give it a buffered writer.
pub struct ZipWriter<W> {
    archive: ZipArchiveWriter<W>,
}

impl<W: Write> ZipWriter<W> {
    pub fn new(output: W) -> Self {
        ZipWriter { archive: ZipArchiveWriter::new(output) }
    }

    pub fn add(&mut self, entry: &PackedEntry) -> Result<()> {
        let file = self.archive.new_file(entry.name.as_str()).compression_method(CompressionMethod::DEFLATE);
        let (mut output, _) = file.start().map_err(write_error)?;
        output.write_all(&entry.compressed)?;
        output.finish(DataDescriptorOutput::new(entry.crc32, entry.size)).map_err(write_error)?;
        Ok(())
    }

    /// Writes the central directory, flushes, and gives the output back.
    pub fn finish(self) -> Result<W> {
        let mut output = self.archive.finish().map_err(write_error)?;
        output.flush()?;
        Ok(output)
    }
}

fn write_error(error: rawzip::Error) -> Error {
    Error::Io(std::io::Error::other(error))
}
