//! An image on disk: a header, a description, and page-aligned segments to map at fixed addresses.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use dexel_abi::memory::OPTIMIZED_CODE;
use dexel_codegen::CpuFeatures;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::class_path::{PackageFacts, Survey};
use crate::VmOptions;
use crate::jit_options::ExecutionMode;
use crate::linking::boot_path::BootPath;

const MAGIC: &[u8; 8] = b"dexelimg";
/// The magic, then as `u64`s the checksum of all the rest and the length of the description.
const HEADER: usize = 24;
pub(super) const PAGE: usize = 4096;

/// An image to start from, if it fits the run.
#[derive(Clone, Debug)]
pub struct ImageFile {
    pub path: PathBuf,
    /// Whether the file is known to be as it was written, so that it need not be read through.
    pub is_intact: bool,
    /// Told why, if the run has to do without it.
    pub on_refusal: fn(&Path, &str),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Description {
    pub(super) maker: String,
    pub(super) grants: Vec<String>,
    /// Fixed metadata, changing metadata, objects and code.
    pub(super) segments: [Range<usize>; 4],
    pub(super) tables: u32,
    /// The address and count of the words whose bits mark where objects start.
    pub(super) object_starts: (u32, u32),
    pub(super) survey: Survey,
    pub(super) packages: Vec<PackageFacts>,
}

pub(crate) struct Opened {
    file: File,
    first_segment: usize,
    pub(super) description: Description,
}

/// The builds of Dexel and of the JDK, the processor, and the options that every class and instruction depends on.
pub(super) fn maker(options: &VmOptions, boot_path: &BootPath) -> String {
    let release = std::fs::read(options.java_home.join("release")).unwrap_or_default();
    let jdk = [xxh3_64(&release), xxh3_64(boot_path.image.index_sample())];
    let checks = (options.verify_application_classes, options.verify_boot_classes, options.enable_preview);
    format!("{:x?} {jdk:x?} {:?} {checks:?}", buildid::build_id(), CpuFeatures::host())
}

/// The options that let one module use another, which an image's links may rely on.
pub(super) fn grants(options: &VmOptions) -> Vec<String> {
    let sort_of = |name: &str| {
        ["addexports", "addopens", "addreads"].into_iter().find(|sort| name.starts_with(&format!("jdk.module.{sort}.")))
    };
    options.properties.iter().filter_map(|(name, value)| Some(format!("{} {value}", sort_of(name)?))).collect()
}

impl VmOptions {
    /// The option, if any, that rules out running from an image.
    pub fn reason_against_images(&self) -> Option<&'static str> {
        let has = |prefix: &str| self.properties.iter().any(|(name, _)| name.starts_with(prefix));
        let jit = &self.jit;
        let is_usual_code = jit.inline && jit.escape_analysis && jit.eliminate_allocations && jit.eliminate_locks;
        match () {
            () if !self.java_agents.is_empty() => Some("an agent may change any class"),
            () if !self.boot_class_path.is_empty() || has("jdk.module.patch.") => Some("the JDK's classes are patched"),
            () if has("jdk.util.jar.") => Some("jars are read in an unusual way"),
            () if jit.mode != ExecutionMode::Mixed || jit.highest_level() < 4 || !is_usual_code || jit.stress => {
                Some("the compiler's options are not the usual ones")
            }
            () => None,
        }
    }
}

fn padded(length: usize) -> usize {
    length.next_multiple_of(PAGE)
}

impl Description {
    /// Writes the image from this process's memory. It appears whole or not at all.
    pub(super) fn write(&self, path: &Path) -> io::Result<u64> {
        let mut description = postcard::to_stdvec(self).map_err(io::Error::other)?;
        let length = description.len() as u64;
        description.resize(padded(HEADER + description.len()) - HEADER, 0);
        // SAFETY: the segments are mapped, and no other thread runs.
        let segments = self
            .segments
            .iter()
            .map(|range| unsafe { std::slice::from_raw_parts(range.start as *const u8, range.len()) });
        let parts: Vec<&[u8]> = [&description[..]].into_iter().chain(segments).collect();
        let mut checksum = Xxh3::new();
        parts.iter().for_each(|part| checksum.update(part));

        let mut file = tempfile::NamedTempFile::new_in(std::path::absolute(path)?.parent().unwrap_or(path))?;
        file.write_all(&[*MAGIC, checksum.digest().to_le_bytes(), length.to_le_bytes()].concat())?;
        parts.iter().try_for_each(|part| file.write_all(part))?;
        file.as_file().sync_all()?;
        file.persist(path)?.metadata().map(|file| file.len())
    }
}

impl Opened {
    /// Fails, saying why, if the image cannot serve this run.
    pub(crate) fn open(image: &ImageFile, options: &VmOptions, boot_path: &BootPath) -> Result<Opened, String> {
        const DAMAGED: &str = "it is damaged";
        if let Some(reason) = options.reason_against_images() {
            return Err(reason.to_owned());
        }
        let file = File::open(&image.path).map_err(|error| error.to_string())?;
        let (size, mut header) = (file.metadata().map_err(|error| error.to_string())?.len() as usize, [[0; 8]; 3]);
        file.read_exact_at(header.as_flattened_mut(), 0)
            .ok()
            .filter(|()| header[0] == *MAGIC)
            .ok_or("it is not an image")?;
        if !image.is_intact {
            // SAFETY: images are replaced, never changed in place.
            let whole =
                unsafe { memmap2::MmapOptions::new().populate().map(&file) }.map_err(|error| error.to_string())?;
            (xxh3_64(&whole[HEADER..]) == u64::from_le_bytes(header[1])).then_some(()).ok_or(DAMAGED)?;
        }
        let length = Some(usize::from_le_bytes(header[2])).filter(|&length| length < size).ok_or(DAMAGED)?;
        let mut bytes = vec![0; length];
        file.read_exact_at(&mut bytes, HEADER as u64).map_err(|_| DAMAGED)?;
        if postcard::from_bytes::<&str>(&bytes) != Ok(&maker(options, boot_path)) {
            return Err("it was made for another Dexel, JDK, processor or verification option".to_owned());
        }
        let description: Description = postcard::from_bytes(&bytes).map_err(|_| DAMAGED)?;
        let (first_segment, granted) = (padded(HEADER + length), grants(options));
        if first_segment + description.segments.iter().map(Range::len).sum::<usize>() != size {
            return Err(DAMAGED.to_owned());
        }
        if let Some(missing) = description.grants.iter().find(|grant| !granted.contains(grant)) {
            return Err(format!("it needs the module option {missing}"));
        }
        let opened = Opened { file, first_segment, description };
        // A file system that forbids execution must be found out before anything is mapped for good.
        // SAFETY: a new mapping at any address disturbs nothing.
        unsafe { memmap2::MmapOptions::new().len(PAGE).map_exec(&opened.file) }
            .map_err(|error| format!("its code cannot run: {error}"))?;
        Ok(opened)
    }

    /// Maps each segment over the start of its reserved, still unused range.
    pub(super) fn map(&self) -> Result<(), String> {
        let mut offset = self.first_segment;
        for range in self.description.segments.iter().filter(|range| !range.is_empty()) {
            let access = libc::PROT_READ
                | if OPTIMIZED_CODE.contains(&range.start) { libc::PROT_EXEC } else { libc::PROT_WRITE };
            let (flags, descriptor) = (libc::MAP_PRIVATE | libc::MAP_FIXED, self.file.as_raw_fd());
            // SAFETY: the range is part of one that the runtime has reserved and put nothing in yet.
            if unsafe { libc::mmap(range.start as *mut _, range.len(), access, flags, descriptor, offset as i64) }
                == libc::MAP_FAILED
            {
                return Err(format!("cannot map the image: {}", io::Error::last_os_error()));
            }
            offset += range.len();
        }
        Ok(())
    }
}
