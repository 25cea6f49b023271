//! Which registers of an interpreter or baseline frame the collector scans.
//!
//! A register is scanned if it is live as a reference. So is a variable that holds a reference on every path, live or
//! not, because programs expect an object to stay reachable while a variable in scope names it. Such a variable has
//! been scanned at every stop since it was written, or was zeroed by deoptimization, so it is never stale.

use crate::liveness::set_bits;
use crate::{Blocks, Code, Insn, Liveness, Point, Type};

/// The maps of all the instructions of a method.
#[derive(Debug)]
pub struct ReferenceMaps {
    /// Words in each map.
    width: usize,
    /// For each instruction, where its map starts in `words`: before it, and while its callee runs.
    starts: Box<[[u32; 2]]>,
    words: Box<[u64]>,
}

impl ReferenceMaps {
    pub fn new(code: &Code<'_>) -> ReferenceMaps {
        let liveness = Liveness::new(code);
        let width = (code.register_count as usize).div_ceil(64);
        let held_at_entry = held_references(code, liveness.blocks(), width);
        let mut starts = vec![[0; 2]; code.insns.len()];
        let (mut words, mut undo) = (Vec::new(), Vec::new());
        for (number, block) in (0..).zip(liveness.blocks().all()) {
            // Liveness runs backwards, so run forwards to the end of the block and then undo each step.
            let mut held = held_at_entry[number as usize * width..][..width].to_vec();
            undo.extend(code.insns[block.insns()].iter().map(|insn| hold(code, insn, &mut held)));
            liveness.for_each_point(code, number, |index, point, live| {
                if point == Point::After {
                    if let Some((word, value)) = undo.pop().flatten() {
                        held[word] = value;
                    }
                    return;
                }
                let is_call = code.insns[index as usize].op.is_invoke();
                if point == Point::During && !is_call {
                    return;
                }
                let end = words.len();
                words.extend(live.reference_words().zip(&held).map(|(live, held)| live | held));
                if end >= width && words[end - width..end] == words[end..] {
                    words.truncate(end);
                }
                let start = (words.len() - width) as u32;
                let entry = &mut starts[index as usize];
                *entry = [start, if is_call && point == Point::Before { entry[1] } else { start }];
            });
        }
        ReferenceMaps { width, starts: starts.into(), words: words.into() }
    }

    /// The registers to scan in a frame stopped at `insn`.
    ///
    /// `in_callee` says that the instruction is a call whose arguments have been handed over, so that they count only
    /// if they are needed later. It must be false while the call is being linked. Other instructions ignore it.
    #[inline]
    pub fn at(&self, insn: u32, in_callee: bool) -> impl Iterator<Item = u32> {
        let start = self.starts[insn as usize][usize::from(in_callee)] as usize;
        set_bits(self.words[start..start + self.width].iter().copied())
    }
}

/// Applies an instruction to the set of variables that hold references. Gives the word that it changed, as it was.
fn hold(code: &Code<'_>, insn: &Insn, held: &mut [u64]) -> Option<(usize, u64)> {
    let (register, ty) = insn.defined().filter(|&(register, _)| register < code.variable_count)?;
    let (word, bit) = (register as usize / 64, register % 64);
    let before = held[word];
    held[word] = before & !(1 << bit) | u64::from(ty == Type::Ref) << bit;
    Some((word, before))
}

/// For each block, the variables that hold a reference on every path to it.
fn held_references(code: &Code<'_>, blocks: &Blocks, width: usize) -> Vec<u64> {
    let count = blocks.all().len();
    let mut at_entry = vec![u64::MAX; count * width];
    at_entry[..width].fill(0);
    for (register, &ty) in code.parameters.iter().enumerate().take(code.variable_count as usize) {
        at_entry[register / 64] |= u64::from(ty == Type::Ref) << (register % 64);
    }
    let (mut reached, mut pending) = (vec![false; count], vec![false; count]);
    (reached[0], pending[0]) = (true, true);
    let (mut held, mut when_thrown) = (vec![0; width], vec![0; width]);
    while pending.contains(&true) {
        for (number, block) in (0..).zip(blocks.all()) {
            if !std::mem::take(&mut pending[number as usize]) {
                continue;
            }
            held.copy_from_slice(&at_entry[number as usize * width..][..width]);
            when_thrown.fill(u64::MAX);
            for insn in &code.insns[block.insns()] {
                if insn.can_throw() {
                    intersect(&mut when_thrown, &held);
                }
                hold(code, insn, &mut held);
            }
            let normal = blocks.successors(number).iter().map(|&next| (next as usize, &held));
            let thrown = blocks.handler_blocks(code, number).map(|next| (next as usize, &when_thrown));
            for (next, state) in normal.chain(thrown) {
                pending[next] |= intersect(&mut at_entry[next * width..][..width], state) | !reached[next];
                reached[next] = true;
            }
        }
    }
    at_entry
}

/// Gives whether `set` shrank.
fn intersect(set: &mut [u64], other: &[u64]) -> bool {
    set.iter_mut().zip(other).fold(false, |shrank, (word, other)| {
        let before = std::mem::replace(word, *word & other);
        shrank | (before != *word)
    })
}
