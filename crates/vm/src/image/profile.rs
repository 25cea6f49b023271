//! What a run has shown of a program: the classes that it loaded, and how their code behaved.
//!
//! A profile names things as class files do, so it outlasts changes to Dexel, and to all but the classes that changed.
//! It holds nothing of the program's data. The file is [`MAGIC`], a format number, and [`Profile`] in Postcard.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

const MAGIC: &[u8; 8] = b"dexelprf";
const FORMAT: u32 = 1;
pub(super) const APPLICATION_LOADER: u8 = 2;

#[derive(Serialize, Deserialize, Default, PartialEq, Debug)]
pub struct Profile {
    /// The options that granted modules access, as properties.
    pub(super) grants: Vec<String>,
    /// The JDK's modules in the run, each with the number of its loader.
    pub(super) modules: Vec<(String, u8)>,
    /// The packages that code used across modules: the user's module (empty if unnamed), and a class of the package.
    pub(super) crossings: Vec<(String, u32)>,
    pub(super) classes: Vec<ClassProfile>,
    /// The loaders of the classes that are matched by content.
    pub(super) loaders: Vec<LoaderProfile>,
}

#[derive(Serialize, Deserialize, PartialEq, Debug)]
pub(super) struct LoaderProfile {
    /// The files and folders that its classes name as their source, sorted.
    pub places: Vec<PathBuf>,
    /// The other loaders here that it got classes from.
    pub sees: Vec<u32>,
}

#[derive(Serialize, Deserialize, PartialEq, Debug)]
pub(super) struct ClassProfile {
    pub origin: Origin,
    /// The class file's length. The rest is ignored for a file of another length.
    pub size: u32,
    /// The pool indexes that were resolved.
    pub resolved: Vec<u16>,
    pub methods: Vec<MethodProfile>,
}

#[derive(Serialize, Deserialize, PartialEq, Debug)]
pub(super) enum Origin {
    /// The loaders are numbered boot, platform, application.
    Named { loader: u8, name: Vec<u8> },
    /// Written by the runtime for the call site at `offset`, in a method of an earlier class of the profile.
    Site { class: u32, method: u32, offset: u32 },
    /// Whichever class file has this CRC-32. The class may be one that the program made, so its name is left out.
    Matched { loader: u32, checksum: u32 },
}

#[derive(Serialize, Deserialize, PartialEq, Debug)]
pub(super) struct MethodProfile {
    /// Its position in the class file.
    pub index: u32,
    pub is_hot: bool,
    /// For each instruction that ran: its code offset times four plus a [`SiteKind`], a length, and that many words.
    pub sites: Vec<u32>,
    /// The code offsets where a guess failed, with the reason's name.
    pub failures: Vec<(u32, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SiteKind {
    /// A count, then perhaps pairs of a class (its position in the profile plus one) and its count.
    Call,
    /// A count for each way on.
    Branch,
    Catch,
    /// No words: `java.lang.invoke` or the runtime linked it.
    Dynamic,
}

impl MethodProfile {
    /// Each site's key and words. A damaged list ends early.
    pub fn sites(&self) -> impl Iterator<Item = (u32, &[u32])> {
        let mut rest = &self.sites[..];
        std::iter::from_fn(move || {
            let (&[key, length], after) = rest.split_first_chunk()?;
            let words;
            (words, rest) = after.split_at_checked(length as usize)?;
            Some((key, words))
        })
    }
}

pub(super) fn site_key(offset: u32, kind: SiteKind) -> u32 {
    offset << 2 | kind as u32
}

impl Profile {
    /// A profile that only loads these classes, named with dots or slashes.
    pub fn of_classes<'a>(names: impl Iterator<Item = &'a str>) -> Profile {
        let class = |name: &str| ClassProfile {
            origin: Origin::Named { loader: APPLICATION_LOADER, name: name.replace('.', "/").into_bytes() },
            size: 0,
            resolved: Vec::new(),
            methods: Vec::new(),
        };
        Profile { classes: names.map(class).collect(), ..Profile::default() }
    }

    /// In internal form.
    pub fn class_names(&self) -> impl Iterator<Item = &[u8]> {
        self.classes
            .iter()
            .filter_map(|class| if let Origin::Named { name, .. } = &class.origin { Some(&name[..]) } else { None })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let header = [&MAGIC[..], &FORMAT.to_le_bytes()].concat();
        postcard::to_extend(self, header).expect("a profile can be written to memory")
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Profile, String> {
        let (format, body) =
            bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk).ok_or("it is not a profile")?;
        if u32::from_le_bytes(*format) != FORMAT {
            return Err("a newer Dexel wrote it".to_owned());
        }
        postcard::from_bytes(body).map_err(|error| format!("it is damaged: {error}"))
    }
}
