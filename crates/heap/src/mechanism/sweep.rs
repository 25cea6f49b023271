//! Turning a marked block's dead objects into holes. It reads only the bitmaps, and can run beside the mutators.

use std::ops::Range;

use parking_lot::Mutex;

use crate::Placement;
use crate::memory::{BLOCK, GRANULE};
use crate::object::Census;
use crate::space::Spaces;
use crate::space::holes::{Chain, NARROWEST_HOLE, wide_part};
use crate::tables::bitmap::{MARKS, STARTS, WORD_SPAN};
use crate::tables::blocks::{Block, State};

/// Narrow holes that add up to less than this are too far apart to be worth the cache misses.
const WORTH_CHAINING: usize = BLOCK / 24;

/// Drops the start bits of the block's dead objects, and counts the live ones.
pub fn keep_marked(block: Block) -> Census {
    let mut live = Census::default();
    for base in block.range().step_by(WORD_SPAN) {
        let marks = MARKS.word(base);
        let starts = STARTS.word(base) & marks;
        STARTS.set_word(base, starts);
        live += Census { objects: starts.count_ones() as usize, bytes: marks.count_ones() as usize * GRANULE };
    }
    live
}

/// Frees the block or publishes its holes, clears its marks, and counts its live objects.
pub fn sweep(block: Block, spaces: &Mutex<Spaces>) -> Census {
    let live = keep_marked(block);
    block.set_unswept(false);
    if live.bytes == 0 {
        spaces.lock().free_block(block);
        return live;
    }
    let (mut narrow, mut wide) = (Vec::new(), Vec::new());
    let mut add_narrow = |gap: Range<usize>| narrow.extend((gap.len() >= NARROWEST_HOLE).then_some(gap));
    let Range { start: mut free, end } = block.range();
    for run in MARKS.runs(block.range()).chain(std::iter::once(end..end)) {
        let gap = std::mem::replace(&mut free, run.end)..run.start;
        if let Some(middle) = wide_part(&gap) {
            add_narrow(gap.start..middle.start);
            add_narrow(middle.end..gap.end);
            wide.push(middle);
        } else {
            add_narrow(gap);
        }
    }
    MARKS.clear(block.range());
    let worth_chaining = narrow.iter().map(Range::len).sum::<usize>() >= WORTH_CHAINING;
    let chain = Chain::link(if worth_chaining { &narrow } else { &[] });

    let placement = if block.state() == State::Fixed { Placement::Fixed } else { Placement::Movable };
    let holes = &mut spaces.lock().holes[placement as usize];
    holes.add_chain(chain);
    wide.into_iter().for_each(|hole| holes.add_wide(hole));
    live
}
