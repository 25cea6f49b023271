//! Where values are used, which are live into each block, and where each dies.
//!
//! Each value is followed up from its uses to its definition, so the cost is the size of the answer, and loops of
//! any shape need no iteration. A frame state is read once in each block, however many instructions share it.

use super::{Constraint, Function, NONE, Span, Timing, VReg, refill};

/// A use by an instruction or a phi; a frame state is none.
#[derive(Clone, Copy)]
pub struct Use {
    pub position: u32,
    pub frequency: f32,
    pub next: u32,
}

#[derive(Clone, Copy)]
pub struct ValueFacts {
    pub block: u32,
    /// Its first use in [`Liveness::uses`].
    pub first_use: u32,
    /// A phi that it flows into.
    pub phi: u32,
    /// The first fixed register that it is copied to, or `u8::MAX`.
    pub wanted: u8,
    /// The head of the list of other blocks that need it, and the block last added there.
    needed: u32,
    last_needed_in: u32,
}

/// The values that die at an instruction: before its results are written, and after.
#[derive(Clone, Copy, Default)]
pub struct Deaths {
    late: u32,
    early: u32,
    end: u32,
}

#[derive(Clone, Copy, Default)]
pub struct BlockFacts {
    pub predecessors: Span,
    pub live_in: Span,
    /// The most values of each class that are live at once.
    pub pressure: [u32; 2],
    /// The position of the first call, or [`NONE`].
    pub first_call: u32,
}

#[derive(Default)]
pub struct Liveness {
    pub values: Vec<ValueFacts>,
    pub blocks: Vec<BlockFacts>,
    pub uses: Vec<Use>,
    predecessors: Vec<u32>,
    live_in: Vec<VReg>,
    deaths: Vec<Deaths>,
    dying: Vec<VReg>,
    /// Linked lists of (block, next).
    needs: Vec<(u32, u32)>,
    found: Vec<(u32, VReg)>,
    worklist: Vec<u32>,
    stamps: Vec<u32>,
    state_stamps: Vec<u32>,
}

impl Liveness {
    pub fn bytes(&self) -> usize {
        dexel_ir::bytes_of!(self.values, self.uses, self.live_in, self.found, self.needs, self.deaths, self.dying)
    }

    pub fn compute(&mut self, function: &Function) {
        self.find_predecessors(function);
        self.find_definitions(function);
        self.find_uses(function);
        self.find_live_in();
        self.find_deaths(function);
    }

    #[inline]
    pub fn predecessors(&self, block: usize) -> &[u32] {
        self.blocks[block].predecessors.of(&self.predecessors)
    }

    /// Without the block's own phis.
    #[inline]
    pub fn live_in(&self, block: usize) -> &[VReg] {
        self.blocks[block].live_in.of(&self.live_in)
    }

    #[inline]
    pub fn early_deaths(&self, inst: usize) -> &[VReg] {
        let deaths = self.deaths[inst];
        &self.dying[deaths.early as usize..deaths.end as usize]
    }

    /// Results that nothing uses are among these.
    #[inline]
    pub fn late_deaths(&self, inst: usize) -> &[VReg] {
        let deaths = self.deaths[inst];
        &self.dying[deaths.late as usize..deaths.early as usize]
    }

    fn find_predecessors(&mut self, function: &Function) {
        refill(&mut self.blocks, function.blocks.len(), BlockFacts { first_call: NONE, ..BlockFacts::default() });
        let mut edges = 0;
        for block in &function.blocks {
            for &successor in function.successors_of(block) {
                self.blocks[successor as usize].predecessors.end += 1;
            }
        }
        for facts in &mut self.blocks {
            let count = facts.predecessors.end;
            facts.predecessors = Span { start: edges, end: edges };
            edges += count;
        }
        refill(&mut self.predecessors, edges as usize, 0);
        for (index, block) in function.blocks.iter().enumerate() {
            for &successor in function.successors_of(block) {
                let span = &mut self.blocks[successor as usize].predecessors;
                self.predecessors[span.end as usize] = index as u32;
                span.end += 1;
            }
        }
    }

    fn find_definitions(&mut self, function: &Function) {
        let unknown =
            ValueFacts { block: NONE, first_use: NONE, phi: NONE, wanted: u8::MAX, needed: NONE, last_needed_in: NONE };
        refill(&mut self.values, function.kinds.len(), unknown);
        for (index, block) in function.blocks.iter().enumerate() {
            let insts = block.insts.of(&function.insts);
            let operands = Span { start: insts[0].operands.start, end: insts[insts.len() - 1].operands.end };
            let results = operands.of(&function.operands).iter().filter(|operand| operand.is_def());
            for value in results.map(|operand| &operand.value).chain(block.phis.of(&function.lists)) {
                self.values[value.index()].block = index as u32;
            }
        }
    }

    #[inline]
    fn need(&mut self, value: VReg, block: u32) {
        let facts = &mut self.values[value.index()];
        if facts.block != block && facts.last_needed_in != block && facts.block != NONE {
            self.needs.push((block, facts.needed));
            facts.needed = self.needs.len() as u32 - 1;
            facts.last_needed_in = block;
        }
    }

    #[inline]
    fn add_use(&mut self, value: VReg, block: u32, position: usize, frequency: f32) {
        self.need(value, block);
        let facts = &mut self.values[value.index()];
        self.uses.push(Use { position: position as u32, frequency, next: facts.first_use });
        facts.first_use = self.uses.len() as u32 - 1;
    }

    fn find_uses(&mut self, function: &Function) {
        self.uses.clear();
        self.needs.clear();
        refill(&mut self.state_stamps, function.states.len(), NONE);
        for (index, block) in function.blocks.iter().enumerate().rev() {
            let here = index as u32;
            if !block.arguments.is_empty() {
                let target = &function.blocks[function.successors_of(block)[0] as usize];
                for (&value, phi) in block.arguments.of(&function.lists).iter().zip(target.phis.of(&function.lists)) {
                    self.add_use(value, here, block.insts.end as usize - 1, block.frequency);
                    if value != *phi {
                        self.values[value.index()].phi = phi.0;
                    }
                }
            }
            for position in block.insts.range().rev() {
                let inst = &function.insts[position];
                if inst.is_call {
                    self.blocks[index].first_call = position as u32;
                }
                for operand in inst.operands.of(&function.operands).iter().filter(|operand| !operand.is_def()) {
                    self.add_use(operand.value, here, position, block.frequency);
                    if let Constraint::Fixed(reg) = operand.constraint {
                        self.values[operand.value.index()].wanted = reg.0;
                    }
                }
                let mut state = inst.state;
                while state != NONE && std::mem::replace(&mut self.state_stamps[state as usize], here) != here {
                    let shared = function.states[state as usize];
                    shared.values.of(&function.lists).iter().for_each(|&value| self.need(value, here));
                    state = shared.parent;
                }
            }
        }
    }

    fn find_live_in(&mut self) {
        self.found.clear();
        refill(&mut self.stamps, self.blocks.len(), NONE);
        for (index, facts) in self.values.iter().enumerate().filter(|(_, facts)| facts.needed != NONE) {
            let value = index as u32;
            self.stamps[facts.block as usize] = value;
            let mut link = facts.needed;
            while link != NONE {
                let (block, next) = self.needs[link as usize];
                link = next;
                if std::mem::replace(&mut self.stamps[block as usize], value) != value {
                    self.worklist.push(block);
                }
            }
            while let Some(block) = self.worklist.pop() {
                debug_assert!(block != 0, "v{value} is used where its definition does not dominate");
                self.found.push((block, VReg(value)));
                let facts = &mut self.blocks[block as usize];
                facts.live_in.end += 1;
                for &predecessor in facts.predecessors.of(&self.predecessors) {
                    if std::mem::replace(&mut self.stamps[predecessor as usize], value) != value {
                        self.worklist.push(predecessor);
                    }
                }
            }
        }
        let mut total = 0;
        for facts in &mut self.blocks {
            let count = facts.live_in.end;
            facts.live_in = Span { start: total, end: total };
            total += count;
        }
        refill(&mut self.live_in, total as usize, VReg(0));
        for &(block, value) in &self.found {
            let span = &mut self.blocks[block as usize].live_in;
            self.live_in[span.end as usize] = value;
            span.end += 1;
        }
    }

    fn find_deaths(&mut self, function: &Function) {
        self.dying.clear();
        refill(&mut self.deaths, function.insts.len(), Deaths::default());
        refill(&mut self.stamps, function.kinds.len(), NONE);
        self.state_stamps.fill(NONE);
        for (index, block) in function.blocks.iter().enumerate() {
            let mut live = LiveSet { function, stamps: &mut self.stamps, block: index as u32, counts: [0; 2] };
            for &successor in function.successors_of(block) {
                for &value in self.blocks[successor as usize].live_in.of(&self.live_in) {
                    live.insert(value);
                }
            }
            for &value in block.arguments.of(&function.lists) {
                live.insert(value);
            }
            let mut pressure = live.counts;
            for position in block.insts.range().rev() {
                let inst = &function.insts[position];
                let operands = inst.operands.of(&function.operands);
                let late = self.dying.len() as u32;
                for operand in operands.iter().filter(|operand| operand.is_def()) {
                    if !live.remove(operand.value) {
                        self.dying.push(operand.value);
                    }
                }
                let mut early = self.dying.len() as u32;
                let (mut state, here) = (inst.state, live.block);
                while state != NONE && std::mem::replace(&mut self.state_stamps[state as usize], here) != here {
                    let shared = function.states[state as usize];
                    self.dying.extend(shared.values.of(&function.lists).iter().filter(|&&value| live.insert(value)));
                    state = shared.parent;
                }
                if inst.keeps_state() {
                    early = self.dying.len() as u32;
                }
                for operand in operands.iter().filter(|operand| !operand.is_def()) {
                    if live.insert(operand.value) {
                        self.dying.push(operand.value);
                    }
                }
                let end = self.dying.len() as u32;
                self.deaths[position] =
                    Deaths { late, early: if inst.timing == Timing::Late { end } else { early }, end };
                pressure = [pressure[0].max(live.counts[0]), pressure[1].max(live.counts[1])];
            }
            self.blocks[index].pressure = pressure;
            // A phi that nothing needs is marked by having no block.
            for &phi in block.phis.of(&function.lists) {
                if !live.remove(phi) {
                    self.values[phi.index()].block = NONE;
                }
            }
        }
    }

    #[inline]
    pub fn is_dead_phi(&self, phi: VReg) -> bool {
        self.values[phi.index()].block == NONE
    }
}

struct LiveSet<'a> {
    function: &'a Function,
    stamps: &'a mut [u32],
    block: u32,
    counts: [u32; 2],
}

impl LiveSet<'_> {
    #[inline]
    fn insert(&mut self, value: VReg) -> bool {
        let is_new = self.stamps[value.index()] != self.block && !self.function.is_constant[value.index()];
        if is_new {
            self.stamps[value.index()] = self.block;
            self.counts[self.function.kind(value).class()] += 1;
        }
        is_new
    }

    #[inline]
    fn remove(&mut self, value: VReg) -> bool {
        let was_live = std::mem::replace(&mut self.stamps[value.index()], NONE) == self.block;
        self.counts[self.function.kind(value).class()] -= u32::from(was_live);
        was_live
    }
}
