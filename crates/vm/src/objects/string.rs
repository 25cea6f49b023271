//! Java strings, and the table of interned ones.

use std::hash::BuildHasher;

use dexel_abi::Ref;
use dexel_classfile::mutf8;
use foldhash::fast::FixedState;
use hashbrown::HashTable;
use parking_lot::Mutex;

use crate::{Handle, Java, Thread, class, field, vm};

const LATIN1: i8 = 0;
const UTF16: i8 = 1;

impl Handle {
    /// Lends a string's coder and bytes to `work`, which must not reach a safepoint.
    fn with_content<R>(self, work: impl FnOnce(i8, &[u8]) -> R) -> R {
        let (value, coder) = (self.get_raw(field!("java/lang/String", "value")), field!("java/lang/String", "coder"));
        Handle::of_slot(&value).with_elements(|bytes: &mut [u8]| work(self.get(coder), bytes))
    }

    /// A string's length in UTF-16 units.
    pub fn string_length(self) -> usize {
        self.with_content(|coder, bytes| bytes.len() >> coder)
    }

    /// The units of a string that lie in `range`.
    pub fn utf16_range(self, range: std::ops::Range<usize>) -> Vec<u16> {
        self.with_content(|coder, bytes| match coder {
            LATIN1 => bytes[range].iter().map(|&byte| byte.into()).collect(),
            _ => bytes.as_chunks().0[range].iter().map(|&pair| u16::from_ne_bytes(pair)).collect(),
        })
    }

    pub fn to_utf16(self) -> Vec<u16> {
        self.utf16_range(0..self.string_length())
    }

    pub fn to_mutf8(self) -> Vec<u8> {
        let is_plain = |coder, bytes: &[u8]| coder == LATIN1 && bytes.iter().all(|byte| (1..0x80).contains(byte));
        let plain = self.with_content(|coder, bytes| is_plain(coder, bytes).then(|| bytes.to_vec()));
        plain.unwrap_or_else(|| mutf8::from_utf16(&self.to_utf16()))
    }

    /// A string as text, with a replacement for each lone surrogate; `null` for null.
    pub fn to_text(self) -> String {
        self.non_null().map_or_else(|| "null".to_owned(), |string| String::from_utf16_lossy(&string.to_utf16()))
    }
}

/// Calls `work` with the coder and bytes of a string of these units.
fn encode<R>(units: &[u16], work: impl FnOnce(i8, &[u8]) -> R) -> R {
    if units.iter().all(|&unit| unit <= 0xff) {
        work(LATIN1, &units.iter().map(|&unit| unit as u8).collect::<Vec<u8>>())
    } else {
        work(UTF16, &units.iter().flat_map(|unit| unit.to_ne_bytes()).collect::<Vec<u8>>())
    }
}

fn encode_mutf8<R>(text: &[u8], work: impl FnOnce(i8, &[u8]) -> R) -> R {
    if text.is_ascii() { work(LATIN1, text) } else { encode(&mutf8::to_utf16(text), work) }
}

/// Weak slots with their hashes, found by content. A young collection visits only those in `young`.
struct Interned {
    by_content: HashTable<u32>,
    slots: Vec<(Ref, u64)>,
    free: Vec<u32>,
    young: Vec<u32>,
}

static INTERNED: Mutex<Interned> =
    Mutex::new(Interned { by_content: HashTable::new(), slots: Vec::new(), free: Vec::new(), young: Vec::new() });

fn hash_of(bytes: &[u8]) -> u64 {
    FixedState::with_seed(0).hash_one(bytes)
}

impl Interned {
    fn find(&self, coder: i8, bytes: &[u8]) -> Option<Ref> {
        let string = |index: u32| &self.slots[index as usize].0;
        let has_content = |string: &Ref| Handle::of_slot(string).with_content(|c, b| c == coder && b == bytes);
        let hash = hash_of(bytes);
        let mut in_image =
            crate::image::tables::mapped().into_iter().flat_map(|image| image.strings.matches(hash as u32)).map(Ref);
        in_image
            .find(has_content)
            .or_else(|| self.by_content.find(hash, |&index| has_content(string(index))).map(|&index| *string(index)))
    }

    fn add(&mut self, string: Ref, hash: u64) -> Ref {
        let index = self.free.pop().unwrap_or_else(|| {
            self.slots.push(Default::default());
            self.slots.len() as u32 - 1
        });
        self.slots[index as usize] = (string, hash);
        self.by_content.insert_unique(hash, index, |&index| self.slots[index as usize].1);
        self.young.push(index);
        string
    }
}

pub(crate) fn all_with_hashes() -> Vec<(u32, u32)> {
    INTERNED.lock().slots.iter().map(|&(string, hash)| (hash as u32, string.0)).collect()
}

pub(crate) fn sweep(young_only: bool, survivor: &mut dyn FnMut(Ref) -> Option<Ref>) {
    let Interned { by_content, slots, free, young } = &mut *INTERNED.lock();
    if !young_only {
        *young = by_content.iter().copied().collect();
    }
    young.retain(|&index| {
        let (string, hash) = &mut slots[index as usize];
        if let Some(moved) = survivor(*string) {
            *string = moved;
            return vm().heap.is_young(moved);
        }
        if let Ok(entry) = by_content.find_entry(*hash, |&other| other == index) {
            entry.remove();
        }
        free.push(index);
        false
    });
}

impl Thread {
    fn new_encoded_string(&self, coder: i8, bytes: &[u8]) -> Java<Handle> {
        let string = self.new_instance(class!("java/lang/String").get(self)?)?;
        self.scope(|| {
            self.new_byte_array(bytes).map(|value| string.set_ref(self, field!("java/lang/String", "value"), value))
        })?;
        string.set(field!("java/lang/String", "coder"), coder);
        Ok(string)
    }

    pub fn new_string(&self, text: &str) -> Java<Handle> {
        self.new_string_mutf8(&mutf8::from_str(text))
    }

    pub fn new_string_utf16(&self, units: &[u16]) -> Java<Handle> {
        encode(units, |coder, bytes| self.new_encoded_string(coder, bytes))
    }

    pub fn new_string_mutf8(&self, text: &[u8]) -> Java<Handle> {
        encode_mutf8(text, |coder, bytes| self.new_encoded_string(coder, bytes))
    }

    /// `String.intern`. Not a safepoint.
    pub fn intern(&self, string: Handle) -> Handle {
        self.revive(string.with_content(|coder, bytes| {
            let mut interned = INTERNED.lock();
            interned.find(coder, bytes).unwrap_or_else(|| interned.add(string.raw(), hash_of(bytes)))
        }))
    }

    pub fn intern_mutf8(&self, text: &[u8]) -> Java<Handle> {
        encode_mutf8(text, |coder, bytes| {
            let known = INTERNED.lock().find(coder, bytes);
            match known {
                Some(string) => Ok(self.revive(string)),
                None => Ok(self.intern(self.new_encoded_string(coder, bytes)?)),
            }
        })
    }
}
