//! A thread that backs the blocks that are about to be needed, so that neither mutators nor pauses wait for page
//! faults.

use std::thread::JoinHandle;

use dexel_abi::memory::card;
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::tables::bitmap::STARTS;
use crate::tables::cards;
use crate::{Heap, Placement, memory};

#[derive(Default)]
pub struct Warmer {
    thread: Mutex<Option<JoinHandle<()>>>,
    /// Goes with the lock of the spaces.
    needed: Condvar,
}

impl Heap {
    pub(super) fn wake_warmer(&self) {
        let mut thread = self.warmer.thread.lock();
        if thread.is_none() {
            self.spaces.lock().warmer_dismissed = false;
            *thread = self.spawn("page warmer", Heap::warm);
        }
        self.warmer.needed.notify_one();
    }

    pub(super) fn dismiss_warmer(&self) {
        if let Some(thread) = self.warmer.thread.lock().take() {
            self.spaces.lock().warmer_dismissed = true;
            self.warmer.needed.notify_one();
            thread.join().expect("a collector thread does not panic");
        }
    }

    fn warm(&self) {
        let mut spaces = self.spaces.lock();
        while !spaces.warmer_dismissed {
            match spaces.needs_warming().then(|| spaces.pool.take_vacant_block(Placement::Movable)).flatten() {
                Some(block) => {
                    MutexGuard::unlocked(&mut spaces, || {
                        memory::populate(block.range());
                        STARTS.populate(block.range());
                        cards::fill(block.range(), card::QUIET);
                        std::thread::yield_now();
                    });
                    spaces.pool.put_block(block);
                }
                None => self.warmer.needed.wait(&mut spaces),
            }
        }
    }
}
