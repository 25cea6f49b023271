//! A monitor's lock, which generated code also takes and frees when no thread waits for it.
//!
//! A thread sets `CONTENDED` before it waits, and a release that clears the bit wakes one thread. Others may still
//! wait, so the woken one sets the bit again, whether it gets the lock or not.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use dexel_abi::object::{CONTENDED, MonitorHeader};

use crate::os;

/// The spins between looks at a held lock. They grow, so that a busy owner keeps the word in its cache.
const BACKOFF: [u32; 5] = [8, 16, 32, 64, 128];

#[repr(transparent)]
pub(super) struct MonitorLock(pub MonitorHeader);

impl MonitorLock {
    /// The owner's lock word, or zero.
    pub fn owner(&self) -> u32 {
        self.0.owner.load(Relaxed) & !CONTENDED
    }

    pub fn recursions(&self) -> &AtomicU32 {
        &self.0.recursions
    }

    pub fn try_take(&self, word: u32) -> bool {
        self.0.owner.load(Relaxed) == 0 && self.0.owner.compare_exchange(0, word, SeqCst, Relaxed).is_ok()
    }

    /// Tries for a few microseconds.
    pub fn spin_to_take(&self, word: u32) -> bool {
        self.try_take(word)
            || BACKOFF.into_iter().any(|spins| {
                (0..spins).for_each(|_| std::hint::spin_loop());
                self.try_take(word)
            })
    }

    /// Takes the lock, or else gives the word that it holds. Either way the next release finds it contended.
    pub fn take_or_contend(&self, word: u32) -> Result<(), u32> {
        let contend = |held| Some(if held == 0 { word } else { held } | CONTENDED);
        match self.0.owner.fetch_update(SeqCst, SeqCst, contend) {
            Ok(0) => Ok(()),
            Ok(held) | Err(held) => Err(held | CONTENDED),
        }
    }

    /// Sleeps until it has the lock.
    pub fn take(&self, word: u32) {
        while let Err(held) = self.take_or_contend(word) {
            os::futex_wait(&self.0.owner, held, None);
            if self.spin_to_take(word | CONTENDED) {
                return;
            }
        }
    }

    /// For the owner, when it has put another thread in line.
    pub fn contend(&self) {
        self.0.owner.fetch_or(CONTENDED, SeqCst);
    }

    /// Gives whether it was contended.
    pub fn release(&self) -> bool {
        let was_contended = self.0.owner.swap(0, SeqCst) & CONTENDED != 0;
        if was_contended {
            os::futex_wake(&self.0.owner, 1);
        }
        was_contended
    }
}
