//! Interned names in modified UTF-8, so that comparing two is comparing two words.

use std::borrow::Cow;
use std::fmt;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use parking_lot::Mutex;

use super::arena::Arena;

/// The address of a `u32` hash, a `u32` length and that many bytes, with a NUL after them for C code.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Symbol(u32);

static STORAGE: Arena = Arena::fixed();
static TABLE: Mutex<HashTable<Symbol>> = Mutex::new(HashTable::new());

fn hash_of(bytes: &[u8]) -> u32 {
    FixedState::with_seed(0).hash_one(bytes) as u32
}

/// The table takes its tag from the top bits and its index from the bottom ones.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Symbol {
    pub fn intern(text: impl AsRef<[u8]>) -> Symbol {
        let bytes = text.as_ref();
        let hash = hash_of(bytes);
        if let Some(symbol) = Symbol::in_image(hash, bytes) {
            return symbol;
        }
        let mut table = TABLE.lock();
        let entry = table.entry(spread(hash), |known| known.bytes() == bytes, |known| spread(known.header()[0]));
        *entry.or_insert_with(|| Symbol::store(&STORAGE, hash, bytes)).get()
    }

    /// The symbol if there is one. No member, and no class but a hidden one, has a name that is not interned.
    pub fn find(text: impl AsRef<[u8]>) -> Option<Symbol> {
        let bytes = text.as_ref();
        let hash = hash_of(bytes);
        Symbol::in_image(hash, bytes)
            .or_else(|| TABLE.lock().find(spread(hash), |known| known.bytes() == bytes).copied())
    }

    #[inline]
    fn in_image(hash: u32, bytes: &[u8]) -> Option<Symbol> {
        crate::image::tables::mapped()?.symbols.matches(hash).map(Symbol).find(|known| known.bytes() == bytes)
    }

    pub(crate) fn all_with_hashes() -> Vec<(u32, u32)> {
        TABLE.lock().iter().map(|symbol| (symbol.header()[0], symbol.0)).collect()
    }

    /// A name that nothing will look up, and that is freed with `arena`.
    pub(crate) fn unique(arena: &Arena, bytes: &[u8]) -> Symbol {
        Symbol::store(arena, 0, bytes)
    }

    fn store(arena: &Arena, hash: u32, bytes: &[u8]) -> Symbol {
        let address = arena.zeroed(8 + bytes.len() + 1);
        // SAFETY: the memory is fresh, aligned and large enough.
        unsafe {
            (address as *mut [u32; 2]).write([hash, bytes.len() as u32]);
            std::ptr::copy_nonoverlapping(bytes.as_ptr(), (address + 8) as *mut u8, bytes.len());
        }
        Symbol(address as u32)
    }

    #[inline]
    fn header(self) -> [u32; 2] {
        // SAFETY: a symbol is the address that `store` filled, and outlives what it names.
        unsafe { *(self.0 as usize as *const [u32; 2]) }
    }

    /// The bytes. A NUL follows them.
    #[inline]
    pub fn bytes(self) -> &'static [u8] {
        // SAFETY: as in `header`.
        unsafe { std::slice::from_raw_parts((self.0 as usize + 8) as *const u8, self.header()[1] as usize) }
    }

    #[inline]
    pub fn is(self, text: &str) -> bool {
        self.bytes() == text.as_bytes()
    }

    pub fn text(self) -> Cow<'static, str> {
        text_of(self.bytes())
    }

    /// The text with dots for slashes.
    pub fn dotted(self) -> String {
        self.text().replace('/', ".")
    }
}

/// Modified UTF-8 as text for messages.
pub fn text_of(bytes: &[u8]) -> Cow<'_, str> {
    dexel_classfile::mutf8::to_string(bytes)
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text())
    }
}

impl fmt::Debug for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
