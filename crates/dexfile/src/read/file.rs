//! The header and the tables of identifiers.

use super::EncodedValue;
use super::cursor::{Cursor, u16_at, u32_at};
use crate::layout::{CHECKSUM, ENDIAN_TAG, HEADER_SIZE, section};
use crate::{Error, HandleKind, IndexKind, Result};

/// A DEX file.
#[derive(Clone, Copy, Debug)]
pub struct DexFile<'a> {
    pub(super) bytes: &'a [u8],
    version: u32,
    strings: &'a [[u8; 4]],
    types: &'a [[u8; 4]],
    protos: &'a [[u8; 12]],
    fields: &'a [[u8; 8]],
    methods: &'a [[u8; 8]],
    pub(super) classes: &'a [[u8; 32]],
    call_sites: &'a [[u8; 4]],
    handles: &'a [[u8; 8]],
}

/// A list of type indexes.
#[derive(Clone, Copy, Default, Debug)]
pub struct TypeList<'a>(&'a [[u8; 2]]);

impl<'a> TypeList<'a> {
    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = u32> + Clone + use<'a> {
        self.0.iter().map(|index| u16_at(index, 0))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ProtoItem<'a> {
    pub shorty: u32,
    pub return_type: u32,
    pub parameters: TypeList<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct FieldItem {
    pub class: u32,
    pub ty: u32,
    pub name: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct MethodItem {
    pub class: u32,
    pub proto: u32,
    pub name: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct HandleItem {
    pub kind: HandleKind,
    /// A field or method index, as the kind says.
    pub member: u32,
}

#[derive(Clone, Debug)]
pub struct CallSiteItem {
    /// A method-handle index.
    pub bootstrap: u32,
    pub name: u32,
    pub proto: u32,
    pub arguments: Vec<EncodedValue>,
}

#[inline]
pub(super) fn record<'a, const N: usize>(
    records: &'a [[u8; N]],
    table: &'static str,
    index: u32,
) -> Result<&'a [u8; N]> {
    records.get(index as usize).ok_or(Error::Index { table, index })
}

impl<'a> DexFile<'a> {
    /// Whether `bytes` start as a DEX file of any version does.
    pub fn is_dex(bytes: &[u8]) -> bool {
        bytes.starts_with(b"dex\n")
    }

    pub fn parse(bytes: &'a [u8]) -> Result<DexFile<'a>> {
        if !Self::is_dex(bytes) {
            return Err(Error::NotDex);
        }
        let header: &[u8; HEADER_SIZE] = bytes.first_chunk().ok_or(Error::Truncated)?;
        let version = str::from_utf8(&header[4..7]).ok().and_then(|digits| digits.parse().ok()).ok_or(Error::NotDex)?;
        if !(35..=40).contains(&version) {
            return Err(Error::Version(version));
        }
        if u32_at(header, 40) != ENDIAN_TAG {
            return Err(Error::Malformed("the DEX file is not little-endian"));
        }
        let size = u32_at(header, 32) as usize;
        let bytes = bytes.get(..size).filter(|_| size >= HEADER_SIZE).ok_or(Error::Truncated)?;
        fn table<'a, const N: usize, const M: usize>(
            bytes: &'a [u8],
            record: &[u8; M],
            at: usize,
        ) -> Result<&'a [[u8; N]]> {
            Cursor::at(bytes, u32_at(record, at + 4))?.records(u32_at(record, at))
        }
        let map = Cursor::at(bytes, u32_at(header, 52))?.counted::<12>()?;
        let mapped = |kind: u16| map.iter().find(|entry| u16_at(entry, 0) == kind.into()).unwrap_or(&[0; 12]);
        Ok(DexFile {
            bytes,
            version,
            strings: table(bytes, header, 56)?,
            types: table(bytes, header, 64)?,
            protos: table(bytes, header, 72)?,
            fields: table(bytes, header, 80)?,
            methods: table(bytes, header, 88)?,
            classes: table(bytes, header, 96)?,
            call_sites: table(bytes, mapped(section::CALL_SITE_IDS), 4)?,
            handles: table(bytes, mapped(section::METHOD_HANDLES), 4)?,
        })
    }

    /// Reads the whole file to compare it with the header's Adler-32.
    pub fn verify_checksum(&self) -> Result<()> {
        let actual = simd_adler32::adler32(&&self.bytes[CHECKSUM.end..]);
        if self.bytes[CHECKSUM] == actual.to_le_bytes() { Ok(()) } else { Err(Error::Checksum) }
    }

    /// 35 to 40.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// The number of entries in a table.
    #[inline]
    pub fn count(&self, table: IndexKind) -> u32 {
        let count = match table {
            IndexKind::None => 0,
            IndexKind::String => self.strings.len(),
            IndexKind::Type => self.types.len(),
            IndexKind::Field => self.fields.len(),
            IndexKind::Method => self.methods.len(),
            IndexKind::Proto => self.protos.len(),
            IndexKind::CallSite => self.call_sites.len(),
            IndexKind::MethodHandle => self.handles.len(),
        };
        count as u32
    }

    #[inline]
    pub(super) fn cursor(&self, offset: u32) -> Result<Cursor<'a>> {
        Cursor::at(self.bytes, offset)
    }

    /// Modified UTF-8 without the terminator. The encoding is not validated.
    #[inline]
    pub fn string(&self, index: u32) -> Result<&'a [u8]> {
        let mut data = self.cursor(u32_at(record(self.strings, "string", index)?, 0))?;
        // The length in UTF-16 is never more than the length in bytes, and for ASCII it is the same.
        let least = data.uleb()? as usize;
        let more = data.0.get(least..).and_then(|rest| rest.iter().position(|&byte| byte == 0));
        more.map(|more| &data.0[..least + more]).ok_or(Error::Truncated)
    }

    /// The string index of a type's descriptor.
    #[inline]
    pub fn type_string(&self, index: u32) -> Result<u32> {
        Ok(u32_at(record(self.types, "type", index)?, 0))
    }

    /// Such as `I` or `Ljava/lang/Object;`; never empty.
    #[inline]
    pub fn type_descriptor(&self, index: u32) -> Result<&'a [u8]> {
        let descriptor = self.string(self.type_string(index)?)?;
        if descriptor.is_empty() { Err(Error::Malformed("a type descriptor is empty")) } else { Ok(descriptor) }
    }

    #[inline]
    pub(super) fn type_list(&self, offset: u32) -> Result<TypeList<'a>> {
        if offset == 0 { Ok(TypeList::default()) } else { self.cursor(offset)?.counted().map(TypeList) }
    }

    #[inline]
    pub fn proto(&self, index: u32) -> Result<ProtoItem<'a>> {
        let item = record(self.protos, "prototype", index)?;
        Ok(ProtoItem {
            shorty: u32_at(item, 0),
            return_type: u32_at(item, 4),
            parameters: self.type_list(u32_at(item, 8))?,
        })
    }

    /// Appends a prototype as a class file's method descriptor, such as `(IJ)V`.
    pub fn write_method_descriptor(&self, proto: u32, out: &mut Vec<u8>) -> Result<()> {
        let proto = self.proto(proto)?;
        if proto.parameters.iter().len() > 255 {
            return Err(Error::Malformed("a prototype has more than 255 parameters"));
        }
        out.push(b'(');
        for parameter in proto.parameters.iter() {
            out.extend_from_slice(self.type_descriptor(parameter)?);
        }
        out.push(b')');
        out.extend_from_slice(self.type_descriptor(proto.return_type)?);
        Ok(())
    }

    #[inline]
    pub fn field(&self, index: u32) -> Result<FieldItem> {
        let item = record(self.fields, "field", index)?;
        Ok(FieldItem { class: u16_at(item, 0), ty: u16_at(item, 2), name: u32_at(item, 4) })
    }

    #[inline]
    pub fn method(&self, index: u32) -> Result<MethodItem> {
        let item = record(self.methods, "method", index)?;
        Ok(MethodItem { class: u16_at(item, 0), proto: u16_at(item, 2), name: u32_at(item, 4) })
    }

    pub fn method_handle(&self, index: u32) -> Result<HandleItem> {
        let item = record(self.handles, "method handle", index)?;
        let kind =
            HandleKind::ALL.get(u16_at(item, 0) as usize).ok_or(Error::Malformed("unknown kind of method handle"))?;
        Ok(HandleItem { kind: *kind, member: u16_at(item, 4) })
    }

    pub fn call_site(&self, index: u32) -> Result<CallSiteItem> {
        use EncodedValue::{MethodHandle, MethodType, String};
        match &self.encoded_array(u32_at(record(self.call_sites, "call site", index)?, 0))?[..] {
            &[MethodHandle(bootstrap), String(name), MethodType(proto), ref arguments @ ..] => {
                Ok(CallSiteItem { bootstrap, name, proto, arguments: arguments.to_vec() })
            }
            _ => Err(Error::Malformed("a call site does not start with a method handle, a name and a method type")),
        }
    }
}
