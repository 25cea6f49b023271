//! The order in which a method's blocks are built, and its loops.
//!
//! Code entered in the middle of a loop nest would see all the loops as one. So the rest of the current iteration of
//! each outer loop is a copy of its own, after which that loop is entered through its header like any other.

use dexel_bytecode::{Code, Liveness, Op};
use smallvec::SmallVec;

const MOST_COPIES: usize = 4;
const UNSEEN: u32 = u32::MAX;

/// One copy of a bytecode block.
#[derive(Clone, Copy, Default)]
pub(super) struct Unit {
    pub block: u32,
    copy: u8,
    /// The target of a retreating edge.
    pub is_loop: bool,
    /// It may gain predecessors after it is built.
    pub is_open: bool,
    /// For a loop, a position that none of its units is past.
    pub last: u32,
    /// For a loop, where its set of assigned registers starts.
    assigned: u32,
    dominator: u32,
}

#[derive(Default)]
pub(super) struct Flow {
    pub liveness: Liveness,
    /// In reverse post-order.
    pub units: Vec<Unit>,
    /// For each handler, whether it is compiled.
    pub entered: Vec<bool>,
    pub irreducible: bool,
    /// By copy and block. Empty if the units are just the blocks.
    positions: Vec<u32>,
    /// The block at which each copy is entered.
    entries: SmallVec<[u32; MOST_COPIES]>,
    assigned: Vec<u64>,
    stack: Vec<(u32, bool)>,
}

impl Flow {
    /// `entered` must be filled in.
    pub fn compute(&mut self, code: &Code, osr: Option<u32>, casts_assign: bool) {
        self.liveness.compute(code);
        self.units.clear();
        self.positions.clear();
        self.irreducible = false;
        let blocks = self.liveness.blocks();
        if !blocks.has_backward_edge() && osr.is_none() {
            return self.units.extend((0..blocks.all().len() as u32).map(|block| Unit { block, ..Unit::default() }));
        }
        self.entries.clear();
        self.entries.push(osr.map_or(0, |insn| blocks.block_of(insn)));
        if osr.is_some() {
            self.find_outer_loops();
        }
        self.order(code);
        self.find_loops(code);
        self.find_assignments(code, casts_assign);
    }

    fn block_count(&self) -> u32 {
        self.liveness.blocks().all().len() as u32
    }

    fn find_outer_loops(&mut self) {
        let (blocks, entry) = (self.liveness.blocks(), self.entries[0]);
        let later = entry..self.block_count();
        let mut outer: Vec<u32> = later.flat_map(|block| blocks.successors(block)).copied().collect();
        outer.retain(|&target| target < entry);
        outer.sort_unstable_by(|a, b| b.cmp(a));
        outer.dedup();
        self.entries.extend(outer.into_iter().take(MOST_COPIES - 1));
    }

    /// The index in `positions` of where an edge from a copy to a block leads.
    fn key(&self, copy: u8, target: u32) -> u32 {
        let later = self.entries.iter().rposition(|&entry| entry == target).unwrap_or(0);
        (later as u32).max(copy.into()) * self.block_count() + target
    }

    /// The position of the unit that an edge from the unit at `from` to a block leads to.
    #[inline]
    pub fn target(&self, from: u32, block: u32) -> u32 {
        if self.positions.is_empty() {
            return block;
        }
        self.positions[self.key(self.units[from as usize].copy, block) as usize]
    }

    fn next_blocks<'f>(&'f self, code: &'f Code, block: u32) -> impl Iterator<Item = u32> + 'f {
        let blocks = self.liveness.blocks();
        let handlers = blocks.handlers(block).iter().filter(|&&index| self.entered[index as usize]);
        let handlers = handlers.map(|&index| blocks.block_of(code.handlers[index as usize].target));
        blocks.successors(block).iter().copied().chain(handlers)
    }

    /// Visits later blocks first, so that the order is close to the code's.
    fn order(&mut self, code: &Code) {
        let count = self.block_count();
        self.positions.resize(count as usize * self.entries.len(), UNSEEN);
        let mut stack = std::mem::take(&mut self.stack);
        stack.push((self.entries[0], false));
        while let Some((key, finished)) = stack.pop() {
            let (copy, block) = ((key / count) as u8, key % count);
            if finished {
                self.units.push(Unit { block, copy, dominator: UNSEEN, ..Unit::default() });
            } else if std::mem::replace(&mut self.positions[key as usize], 0) == UNSEEN {
                stack.push((key, true));
                let first = stack.len();
                let next = self.next_blocks(code, block).map(|next| self.key(copy, next));
                stack.extend(next.filter(|&key| self.positions[key as usize] == UNSEEN).map(|key| (key, false)));
                stack[first..].sort_unstable();
            }
        }
        self.stack = stack;
        self.units.reverse();
        for (position, unit) in (0..).zip(&self.units) {
            self.positions[(u32::from(unit.copy) * count + unit.block) as usize] = position;
        }
    }

    fn find_loops(&mut self, code: &Code) {
        let mut targets: SmallVec<[u32; 8]> = SmallVec::new();
        for from in 0..self.units.len() as u32 {
            targets.clear();
            targets.extend(self.next_blocks(code, self.units[from as usize].block).map(|next| self.target(from, next)));
            for &to in &targets {
                let dominator = self.units[to as usize].dominator;
                if to <= from {
                    self.irreducible |= self.common_dominator(from, to) != to;
                    let unit = &mut self.units[to as usize];
                    (unit.is_loop, unit.is_open, unit.last) = (true, true, from);
                } else {
                    let common = if dominator == UNSEEN { from } else { self.common_dominator(from, dominator) };
                    self.units[to as usize].dominator = common;
                }
            }
        }
        if self.irreducible {
            self.units.iter_mut().for_each(|unit| unit.is_open = true);
        }
    }

    fn common_dominator(&self, mut a: u32, mut b: u32) -> u32 {
        while a != b {
            let later = if a > b { &mut a } else { &mut b };
            *later = self.units[*later as usize].dominator;
        }
        a
    }

    /// Takes a loop to hold every unit from its header to its last, and all of any loop that starts among them.
    fn find_assignments(&mut self, code: &Code, casts_assign: bool) {
        let width = (code.register_count as usize).div_ceil(64);
        self.assigned.clear();
        for header in (0..self.units.len()).rev() {
            if !self.units[header].is_loop {
                continue;
            }
            let (set, mut last, mut position) = (self.assigned.len(), self.units[header].last, header as u32);
            self.assigned.resize(set + width, 0);
            while position <= last {
                let unit = self.units[position as usize];
                if unit.is_loop && position as usize != header {
                    (0..width)
                        .for_each(|word| self.assigned[set + word] |= self.assigned[unit.assigned as usize + word]);
                    (last, position) = (last.max(unit.last), unit.last + 1);
                    continue;
                }
                for insn in &code.insns[self.liveness.blocks().all()[unit.block as usize].insns()] {
                    let cast = (casts_assign && insn.op == Op::CheckCast).then_some(insn.b);
                    if let Some(register) = insn.defined().map(|(register, _)| register).or(cast) {
                        self.assigned[set + register as usize / 64] |= 1 << (register % 64);
                    }
                }
                position += 1;
            }
            (self.units[header].assigned, self.units[header].last) = (set as u32, last);
        }
    }

    /// Whether a register may differ when an open unit is reached again.
    pub fn may_change(&self, unit: &Unit, register: u32) -> bool {
        self.irreducible || self.assigned[unit.assigned as usize + register as usize / 64] >> (register % 64) & 1 != 0
    }
}
