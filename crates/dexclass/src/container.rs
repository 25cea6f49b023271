//! One DEX file, or those of an archive, with their classes by name.

use std::hash::BuildHasher;
use std::io::Read;
use std::path::Path;
use std::sync::OnceLock;

use dexel_archive::Zip;
use dexel_classfile::descriptor;
use dexel_dexfile::DexFile;
use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};

/// It owns a copy of the bytes, because code that has been verified must not change with its file.
pub struct Container {
    /// What messages call it.
    pub name: String,
    files: Vec<Vec<u8>>,
    digests: Vec<OnceLock<u64>>,
    hasher: DefaultHashBuilder,
    classes: HashTable<Indexed>,
}

/// Where a [`Container`] defines a class.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Place {
    pub(crate) file: u32,
    pub(crate) class: u32,
}

struct Indexed {
    place: Place,
    /// Where the name lies in the file.
    start: u32,
    length: u32,
}

impl Indexed {
    fn name<'a>(&self, files: &'a [Vec<u8>]) -> &'a [u8] {
        &files[self.place.file as usize][self.start as usize..][..self.length as usize]
    }
}

impl Container {
    /// Reads a DEX file, or `classes.dex`, `classes2.dex` and so on from an archive. An error names the file.
    pub fn open(path: &Path) -> Result<Container, String> {
        let name = path.display().to_string();
        let read = || -> Result<Vec<Vec<u8>>, Box<dyn std::error::Error>> {
            let (mut file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
            file.by_ref().take(4).read_to_end(&mut bytes)?;
            if DexFile::is_dex(&bytes) || name.ends_with(".dex") && !bytes.starts_with(b"PK") {
                file.read_to_end(&mut bytes)?;
                return Ok(vec![bytes]);
            }
            let zip = Zip::open(path)?;
            let entries = (0..).map_while(|index| zip.find(&entry_name(index)));
            let files = entries.map(|entry| entry.read().map(Vec::from)).collect::<Result<Vec<_>, _>>()?;
            if files.is_empty() { Err("the archive has no classes.dex".into()) } else { Ok(files) }
        };
        let files = read().map_err(|error| format!("{name}: {error}"))?;
        Container::new(name, files)
    }

    /// Of two classes with one name, the first counts.
    pub fn new(name: String, files: Vec<Vec<u8>>) -> Result<Container, String> {
        let digests = vec![OnceLock::new(); files.len()];
        let mut container =
            Container { name, files, digests, hasher: DefaultHashBuilder::default(), classes: HashTable::new() };
        for file in 0..container.files.len() as u32 {
            container.index(file).map_err(|error| format!("{}: {error}", container.describe_file(file)))?;
        }
        Ok(container)
    }

    fn index(&mut self, file: u32) -> crate::Result<()> {
        let (files, hasher) = (&self.files, &self.hasher);
        let bytes = &files[file as usize];
        let dex = DexFile::parse(bytes)?;
        dex.verify_checksum()?;
        let rehash = |known: &Indexed| hasher.hash_one(known.name(files));
        self.classes.reserve(dex.class_count() as usize, rehash);
        for class in 0..dex.class_count() {
            let name = descriptor::class_name(dex.type_descriptor(dex.class(class)?.ty)?);
            let name = name.ok_or(crate::malformed("a class definition does not name a class"))?;
            if let Entry::Vacant(entry) = self.classes.entry(hasher.hash_one(name), |it| it.name(files) == name, rehash)
            {
                let start = (name.as_ptr().addr() - bytes.as_ptr().addr()) as u32;
                entry.insert(Indexed { place: Place { file, class }, start, length: name.len() as u32 });
            }
        }
        Ok(())
    }

    /// The name is in internal form.
    pub fn find(&self, name: &[u8]) -> Option<Place> {
        self.classes.find(self.hasher.hash_one(name), |it| it.name(&self.files) == name).map(|it| it.place)
    }

    /// In the files' order.
    pub fn class_names(&self) -> Vec<&[u8]> {
        let mut classes: Vec<&Indexed> = self.classes.iter().collect();
        classes.sort_unstable_by_key(|class| class.place);
        classes.iter().map(|class| class.name(&self.files)).collect()
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.files.iter().map(Vec::len).sum()
    }

    /// The file that defines a class, for messages.
    pub fn describe(&self, place: Place) -> String {
        self.describe_file(place.file)
    }

    fn describe_file(&self, file: u32) -> String {
        if self.files.len() == 1 { self.name.clone() } else { format!("{} ({})", self.name, entry_name(file)) }
    }

    pub(crate) fn digest(&self, place: Place) -> u64 {
        *self.digests[place.file as usize].get_or_init(|| xxhash_rust::xxh3::xxh3_64(&self.files[place.file as usize]))
    }

    pub(crate) fn file(&self, place: Place) -> DexFile<'_> {
        DexFile::parse(&self.files[place.file as usize]).expect("it was parsed to be indexed")
    }
}

fn entry_name(file: u32) -> String {
    if file == 0 { "classes.dex".to_owned() } else { format!("classes{}.dex", file + 1) }
}
