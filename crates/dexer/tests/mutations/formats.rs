//! For each format: how to make a damaged file, and all that reads one.

use crate::mutator::{mutate, range_in};
use crate::samples::Samples;
use dexel_archive::{Compression, PackedEntry, Zip, ZipWriter};
use dexel_bytecode::{ClassDecoder, ClassId, CodeBuf, DecodeOptions, DexDecoder, Hierarchy, LoadFailed, ReferenceMaps};
use dexel_classfile::ClassFile;
use dexel_dexclass::{Container, Outline};
use dexel_dexfile::DexFile;
use fastrand::Rng;
use std::sync::Arc;

pub struct Format {
    pub extension: &'static str,
    pub make: fn(&Samples, &mut Rng) -> Vec<u8>,
    /// Tells whether the file was accepted.
    pub read: fn(&Samples, &mut Rng, &[u8]) -> bool,
}

pub const CLASS: Format = Format { extension: "class", make: make_class, read: read_class };
pub const DEX: Format = Format { extension: "dex", make: make_dex, read: read_dex };
pub const ZIP: Format = Format { extension: "zip", make: make_zip, read: read_zip };

/// A world with no class but the one being verified.
struct Alone<'a>(&'a [u8]);

impl Hierarchy for Alone<'_> {
    fn current(&self) -> ClassId {
        ClassId(0)
    }

    fn load(&mut self, _: &[u8]) -> Result<Option<ClassId>, LoadFailed> {
        Ok(None)
    }

    fn name(&self, _: ClassId) -> &[u8] {
        self.0
    }

    fn superclass(&self, _: ClassId) -> Option<ClassId> {
        None
    }

    /// So that any object passes for it, as for the missing classes.
    fn is_interface(&self, _: ClassId) -> bool {
        true
    }

    fn is_protected_elsewhere(&self, _: ClassId, _: &[u8], _: &[u8]) -> bool {
        false
    }
}

fn make_class(samples: &Samples, random: &mut Rng) -> Vec<u8> {
    let mut bytes = samples.pick(random);
    let class = ClassFile::parse(&bytes).unwrap();
    let mut regions = Vec::new();
    for method in class.methods() {
        let Some(code) = method.code(class.pool()) else { continue };
        regions.push(range_in(&bytes, code.bytecode));
        regions.extend(method.attributes().take(1).map(|attribute| range_in(&bytes, attribute.data)));
    }
    regions.push(class.interfaces_offset as usize..bytes.len());
    // Java 5's verifier infers the types, so changed code need not agree with the stack maps.
    if random.u8(..4) == 0 {
        bytes[7] = 49;
    }
    mutate(random, &mut bytes, &regions);
    bytes
}

fn read_class(samples: &Samples, random: &mut Rng, bytes: &[u8]) -> bool {
    let output = samples.dex(random, bytes);
    assert!(output.as_ref().err().is_none_or(|error| error.origin().is_some()), "an error names its file");
    let Ok(class) = ClassFile::parse(bytes) else { return false };
    if class.check_format().is_err() || dexel_bytecode::verify_class(&class, &mut Alone(class.name())).is_err() {
        return false;
    }
    let (mut decoder, mut code) = (ClassDecoder::default(), CodeBuf::default());
    for method in class.methods().filter(|method| method.code(class.pool()).is_some()) {
        let decoded = decoder.decode(class.pool(), class.this_class, &method, DecodeOptions::default(), &mut code);
        decoded.and_then(|()| decoder.check_reads(&code)).expect("verified code decodes");
        ReferenceMaps::new(&code.code());
    }
    for file in output.iter().flat_map(|output| &output.files) {
        let dex = DexFile::parse(&file.bytes).unwrap();
        for index in 0..dex.class_count() {
            for method in methods_of(&dex, index).unwrap() {
                DexDecoder::default().decode(&dex, &method, &mut code).expect("the DEX of verified code is well typed");
            }
        }
    }
    true
}

/// Those with code.
fn methods_of(dex: &DexFile<'_>, class: u32) -> Option<Vec<dexel_dexfile::read::EncodedMethod>> {
    let data = dex.class_data(&dex.class(class).ok()?).ok()?;
    Some(data.direct_methods.into_iter().chain(data.virtual_methods).filter(|it| it.code_offset.is_some()).collect())
}

fn make_dex(samples: &Samples, random: &mut Rng) -> Vec<u8> {
    let mut bytes = loop {
        let class = samples.pick(random);
        if let Some(file) = samples.dex(random, &class).ok().and_then(|mut output| output.files.pop()) {
            break file.bytes;
        }
    };
    let dex = DexFile::parse(&bytes).unwrap();
    let mut regions = Vec::new();
    for offset in methods_of(&dex, 0).unwrap().iter().filter_map(|method| method.code_offset) {
        let units = dex.code(offset).unwrap().units;
        regions.push(range_in(&bytes, units.0.as_flattened()));
        // As much weight again for the tables.
        regions.push(8..bytes.len());
    }
    mutate(random, &mut bytes, &regions);
    if let Some((head, summed)) = bytes.split_at_mut_checked(12) {
        head[8..].copy_from_slice(&simd_adler32::adler32(&&*summed).to_le_bytes());
    }
    bytes
}

fn read_dex(samples: &Samples, random: &mut Rng, bytes: &[u8]) -> bool {
    _ = samples.dex(random, bytes);
    let Ok(container) = Container::new("sample".into(), vec![bytes.into()]).map(Arc::new) else { return false };
    let dex = DexFile::parse(bytes).unwrap();
    for method in (0..dex.class_count()).filter_map(|class| methods_of(&dex, class)).flatten() {
        _ = dex.code(method.code_offset.unwrap()).map(|code| dexel_bytecode::disassemble_dex(&dex, &code));
    }
    container.class_names().into_iter().all(|name| define(&container, name).is_some())
}

/// Takes a class through the steps that the runtime does.
fn define(container: &Arc<Container>, name: &[u8]) -> Option<()> {
    let outline = Outline::new(Arc::clone(container), container.find(name)?).ok()?;
    let file = ClassFile::parse(&outline.bytes).ok()?;
    file.check_outline().ok()?;
    outline.class.verify(&mut Alone(name)).ok()?;
    let (mut decoder, mut code) = (DexDecoder::default(), CodeBuf::default());
    for method in (0..file.methods().len()).filter(|&method| outline.class.code_size(method) > 0) {
        outline.class.decode(method, &mut decoder, &mut code).ok()?;
        ReferenceMaps::new(&code.code());
        outline.class.line_at(method, 1);
        outline.class.variables(method).name(0, Some(0), 1);
    }
    Some(())
}

fn make_zip(samples: &Samples, random: &mut Rng) -> Vec<u8> {
    let manifest = b"Manifest-Version: 1.0\r\nMain-Class: a.\r\n b\r\n\r\nName: a/\r\nSealed: true\r\n";
    let mut manifest = manifest.to_vec();
    mutate(random, &mut manifest, &[]);
    let mut zip = ZipWriter::new(Vec::new());
    for (name, content) in [("META-INF/MANIFEST.MF", manifest), ("a/", Vec::new()), ("a/b.class", samples.pick(random))]
    {
        let compression = random.choice([Compression::None, Compression::Fast]).unwrap();
        zip.add(&PackedEntry::new(name, &content, compression)).unwrap();
    }
    let mut bytes = zip.finish().unwrap();
    if random.bool() {
        end_as_zip64(&mut bytes);
    }
    if random.bool() {
        bytes.splice(0..0, *b"#!/bin/sh\n");
    }
    let directory = bytes.len().saturating_sub(300)..bytes.len();
    mutate(random, &mut bytes, &[directory, 0..64]);
    bytes
}

/// Replaces the end record by a Zip64 one, its locator, and an end record that defers to them.
fn end_as_zip64(zip: &mut Vec<u8>) {
    let end = zip.split_off(zip.len() - 22);
    let (position, count) = (zip.len() as u64, u64::from(end[10]));
    let [size, start] = [12, 16].map(|at| u64::from(u32::from_le_bytes(*end[at..].first_chunk().unwrap())));
    zip.extend(b"PK\x06\x06\x2c\0\0\0\0\0\0\0\x2d\0\x2d\0\0\0\0\0\0\0\0\0");
    zip.extend([count, count, size, start].map(u64::to_le_bytes).as_flattened());
    zip.extend([&b"PK\x06\x07\0\0\0\0"[..], &position.to_le_bytes(), b"\x01\0\0\0"].concat());
    zip.extend([&b"PK\x05\x06\0\0\0\0"[..], &[0xff; 12], b"\0\0"].concat());
}

fn read_zip(_: &Samples, _: &mut Rng, bytes: &[u8]) -> bool {
    let Ok(zip) = Zip::from_bytes(bytes.into()) else { return false };
    _ = zip.manifest();
    assert!(zip.entries().all(|entry| zip.find(entry.name()).is_some()));
    zip.entries().filter(|entry| entry.read().is_ok()).count() == 3
}
