//! A table that gives equal values one 32-bit id, from any number of threads.
//!
//! Most requests find their value, so look-ups take no lock and write nothing. A shard grows by publishing a larger
//! array of slots; a reader that misses in an old array looks again under the shard's lock.

use parking_lot::Mutex;
use std::hash::{BuildHasher, Hash};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

const SHARDS: usize = 8;
const FIRST_SLOTS: usize = 64;
const GROWTH: usize = 4;

/// Zero if empty; otherwise 32 bits of hash above the id plus one.
type Slot = AtomicU64;

/// On a cache line of its own, away from what readers touch.
#[derive(Default)]
#[repr(align(64))]
struct Population(Mutex<usize>);

#[derive(Default)]
struct Shard {
    arrays: [OnceLock<Box<[Slot]>>; 14],
    newest: AtomicUsize,
    population: Population,
}

pub struct Interner<T> {
    values: boxcar::Vec<T>,
    shards: Box<[Shard; SHARDS]>,
    hasher: foldhash::fast::RandomState,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Interner { values: boxcar::Vec::new(), shards: Box::default(), hasher: Default::default() }
    }
}

impl Shard {
    fn slots(&self, generation: usize) -> &[Slot] {
        self.arrays[generation]
            .get_or_init(|| (0..FIRST_SLOTS * GROWTH.pow(generation as u32)).map(|_| Slot::new(0)).collect())
    }

    /// The matching id, or else the empty slot where it belongs.
    #[inline]
    fn probe(slots: &[Slot], hash: u32, matches: impl Fn(u32) -> bool) -> Result<u32, &Slot> {
        let mut at = hash as usize;
        loop {
            let slot = &slots[at & (slots.len() - 1)];
            match slot.load(Acquire) {
                0 => return Err(slot),
                entry if (entry >> 32) as u32 == hash && matches(entry as u32 - 1) => return Ok(entry as u32 - 1),
                _ => at += 1,
            }
        }
    }

    #[cold]
    fn grow(&self, generation: usize) {
        let larger = self.slots(generation + 1);
        for entry in self.slots(generation).iter().map(|slot| slot.load(Relaxed)).filter(|&entry| entry != 0) {
            if let Err(slot) = Self::probe(larger, (entry >> 32) as u32, |_| false) {
                slot.store(entry, Relaxed);
            }
        }
        self.newest.store(generation + 1, Release);
    }
}

impl<T> Interner<T> {
    #[inline]
    pub fn get(&self, id: u32) -> &T {
        &self.values[id as usize]
    }

    pub fn len(&self) -> usize {
        self.values.count()
    }

    /// The id of the value that `matches`, which is made first if there is none.
    #[inline]
    pub fn intern(&self, key: impl Hash, matches: impl Fn(&T) -> bool, make: impl FnOnce() -> T) -> u32 {
        let hash = self.hasher.hash_one(key);
        let (shard, hash) = (&self.shards[(hash >> 32) as usize % SHARDS], hash as u32);
        let matches = |id| matches(self.get(id));
        if let Ok(id) = Shard::probe(shard.slots(shard.newest.load(Acquire)), hash, matches) {
            return id;
        }
        let value = make();
        let mut population = shard.population.0.lock();
        let generation = shard.newest.load(Relaxed);
        let slots = shard.slots(generation);
        Shard::probe(slots, hash, matches).unwrap_or_else(|slot| {
            let id = self.values.push(value) as u32;
            slot.store(u64::from(hash) << 32 | u64::from(id + 1), Release);
            *population += 1;
            if *population * 8 > slots.len() * 5 {
                shard.grow(generation);
            }
            id
        })
    }
}

impl<T: Copy + Eq + Hash> Interner<T> {
    #[inline]
    pub fn intern_value(&self, value: T) -> u32 {
        self.intern(value, |found| *found == value, || value)
    }
}
