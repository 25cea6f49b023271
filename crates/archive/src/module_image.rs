//! The JDK's `lib/modules`.
//!
//! The file is a header, a two-level perfect hash table over names of the form `/module/folder/base.extension`, the
//! packed attributes of each resource, a string table, and the resources. Opening reads only the header.

use std::borrow::Cow;
use std::ffi::CStr;
use std::fmt;
use std::path::Path;

use libdeflater::Decompressor;

use crate::storage::{Storage, inflate};
use crate::{Error, Result, shared_strings};

const MAGIC: u32 = 0xCAFE_DADA;
const MAJOR_VERSION: u32 = 1;
const HEADER_SIZE: usize = 28;
const HASH_PRIME: u32 = 0x0100_0193;
const COMPRESSED_MAGIC: u32 = 0xCAFE_FAFA;
const COMPRESSED_HEADER_SIZE: usize = 29;
/// `jlink` stacks at most two compressors.
const MAX_COMPRESSION_LAYERS: usize = 4;
/// The image describes its own folders in resources under these two names, which are not modules.
const PACKAGES: &str = "packages";
const MODULES: &str = "modules";

/// An open module image, which threads can read at once.
pub struct ModuleImage {
    storage: Storage,
    table_length: usize,
    locations: usize,
    strings: usize,
    contents: usize,
}

/// One file in a [`ModuleImage`].
#[derive(Clone, Copy)]
pub struct Resource<'image> {
    image: &'image ModuleImage,
    module: &'image [u8],
    folder: &'image [u8],
    base: &'image [u8],
    extension: &'image [u8],
    offset: usize,
    compressed_size: usize,
    size: usize,
}

fn word(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?))
}

fn hash(seed: u32, parts: &[&[u8]]) -> usize {
    let mix = |hash: u32, &byte: &u8| hash.wrapping_mul(HASH_PRIME) ^ u32::from(byte);
    (parts.iter().fold(seed, |hash, part| part.iter().fold(hash, mix)) & 0x7FFF_FFFF) as usize
}

impl ModuleImage {
    pub fn open(path: impl AsRef<Path>) -> Result<ModuleImage> {
        let storage = Storage::map(path.as_ref())?;
        let bytes = storage.as_ref();
        let field = |index: usize| word(bytes, 4 * index).ok_or(Error::ModuleImage("it is cut short"));
        if field(0)? != MAGIC {
            return Err(Error::ModuleImage("its magic number is wrong"));
        }
        if field(1)? >> 16 != MAJOR_VERSION {
            return Err(Error::ModuleImage("its format version is unknown"));
        }
        let table_length = field(4)? as usize;
        let locations = HEADER_SIZE + 8 * table_length;
        let strings = locations + field(5)? as usize;
        let contents = strings + field(6)? as usize;
        if contents > bytes.len() {
            return Err(Error::ModuleImage("it is cut short"));
        }
        Ok(ModuleImage { storage, table_length, locations, strings, contents })
    }

    /// The last bytes of the index, whose offsets change with the size of almost any resource.
    pub fn index_sample(&self) -> &[u8] {
        &self.storage.as_ref()[self.strings.saturating_sub(8192)..self.strings]
    }

    /// The content of `path`, such as `java/lang/Object.class`, in `module`. A damaged resource reads as absent; use
    /// [`ModuleImage::resource`] to learn the cause.
    pub fn find(&self, module: &str, path: impl AsRef<[u8]>) -> Option<Cow<'_, [u8]>> {
        self.resource(module, path)?.read().ok()
    }

    pub fn resource(&self, module: &str, path: impl AsRef<[u8]>) -> Option<Resource<'_>> {
        let (module, path) = (module.as_bytes(), path.as_ref());
        let name = [b"/", module, b"/", path];
        let bucket = hash(HASH_PRIME, &name).checked_rem(self.table_length)?;
        let slot = match word(self.bytes(), HEADER_SIZE + 4 * bucket)? as i32 {
            0 => return None,
            direct @ ..0 => !direct as usize,
            seed => hash(seed as u32, &name) % self.table_length,
        };
        self.resource_in_slot(slot).filter(|resource| resource.module == module && resource.has_path(path))
    }

    /// The class with the internal name `name`, such as `java/lang/Object`, from whichever module has its package.
    pub fn class(&self, name: impl AsRef<[u8]>) -> Option<Resource<'_>> {
        let name = name.as_ref();
        let package = &name[..name.iter().rposition(|&byte| byte == b'/')?];
        self.resource(self.module_of_package(package)?, [name, b".class"].concat())
    }

    /// The module that holds `package`, written with slashes or dots.
    pub fn module_of_package(&self, package: impl AsRef<[u8]>) -> Option<&str> {
        let dotted: Vec<u8> = package.as_ref().iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
        // Each module with a folder of this name has two words: whether that folder lacks classes, and its own name.
        let modules = self.resource(PACKAGES, dotted)?.stored()?;
        let holder = modules.chunks_exact(8).find(|pair| word(pair, 0) == Some(0))?;
        str::from_utf8(self.string(word(holder, 4)? as usize)?).ok()
    }

    /// Every resource of every module, in the hash table's order.
    pub fn resources(&self) -> impl Iterator<Item = Resource<'_>> {
        (0..self.table_length)
            .filter_map(|slot| self.resource_in_slot(slot))
            .filter(|resource| !matches!(resource.module(), "" | PACKAGES | MODULES))
    }

    /// The whole file.
    pub fn bytes(&self) -> &[u8] {
        self.storage.as_ref()
    }

    fn string(&self, offset: usize) -> Option<&[u8]> {
        let tail = self.bytes()[self.strings..self.contents].get(offset..)?;
        Some(CStr::from_bytes_until_nul(tail).ok()?.to_bytes())
    }

    fn resource_in_slot(&self, slot: usize) -> Option<Resource<'_>> {
        let start = word(&self.bytes()[..self.locations], HEADER_SIZE + 4 * (self.table_length + slot))?;
        let mut packed = self.bytes()[self.locations..self.strings].get(start as usize..)?;
        // An attribute is a byte with its kind and length, then a big-endian value. Kind 0 ends the list.
        let mut values = [0; 8];
        while let [head @ 8..=u8::MAX, rest @ ..] = packed {
            let (value, rest) = rest.split_at_checked(usize::from(head & 7) + 1)?;
            if let Some(known) = values.get_mut(usize::from(head >> 3)) {
                *known = value.iter().fold(0, |value, &byte| value << 8 | usize::from(byte));
            }
            packed = rest;
        }
        let [_, module, folder, base, extension, offset, compressed_size, size] = values;
        Some(Resource {
            image: self,
            module: self.string(module)?,
            folder: self.string(folder)?,
            base: self.string(base)?,
            extension: self.string(extension)?,
            offset,
            compressed_size,
            size,
        })
    }
}

impl<'image> Resource<'image> {
    pub fn module(&self) -> &'image str {
        str::from_utf8(self.module).unwrap_or_default()
    }

    /// The path inside the module.
    pub fn path(&self) -> String {
        String::from_utf8_lossy(&self.path_parts().concat()).into_owned()
    }

    pub fn is_class(&self) -> bool {
        self.extension == b"class"
    }

    /// The size of the content once it is decompressed.
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn read(&self) -> Result<Cow<'image, [u8]>> {
        let mut content = Cow::Borrowed(self.stored().ok_or_else(|| Error::damaged(self, "it is cut short"))?);
        if self.compressed_size == 0 {
            return Ok(content);
        }
        for _ in 0..MAX_COMPRESSION_LAYERS {
            match content.split_first_chunk() {
                Some((header, body)) if word(header, 0) == Some(COMPRESSED_MAGIC) => {
                    content = self.decompress(header, body)?.into();
                }
                _ => return Ok(content),
            }
        }
        Err(Error::damaged(self, "it is compressed too many times"))
    }

    /// Undoes one compressor. Its header has the magic, two sizes of 8 bytes, and the compressor's name.
    fn decompress(&self, header: &[u8; COMPRESSED_HEADER_SIZE], body: &[u8]) -> Result<Vec<u8>> {
        let size = u64::from_ne_bytes(header[12..20].try_into().expect("the range is 8 bytes long"));
        match word(header, 20).and_then(|name| self.image.string(name as usize)).unwrap_or_default() {
            b"zip" => inflate(&self.to_string(), body, size, Decompressor::zlib_decompress),
            b"compact-cp" => shared_strings::restore(body, &|offset| self.image.string(offset))
                .ok_or_else(|| Error::damaged(self, "its constant pool is invalid")),
            other => Err(Error::Unsupported {
                name: self.to_string(),
                feature: format!("the compressor `{}`", String::from_utf8_lossy(other)),
            }),
        }
    }

    fn stored(&self) -> Option<&'image [u8]> {
        let length = if self.compressed_size == 0 { self.size } else { self.compressed_size };
        self.image.bytes()[self.image.contents..].get(self.offset..)?.get(..length)
    }

    fn path_parts(&self) -> [&[u8]; 5] {
        let separator = |part: &[u8], separator: &'static [u8]| if part.is_empty() { &[] } else { separator };
        [self.folder, separator(self.folder, b"/"), self.base, separator(self.extension, b"."), self.extension]
    }

    fn has_path(&self, path: &[u8]) -> bool {
        self.path_parts().iter().try_fold(path, |rest, part| rest.strip_prefix(*part)).is_some_and(<[u8]>::is_empty)
    }
}

impl fmt::Display for Resource<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "/{}/{}", self.module(), self.path())
    }
}
