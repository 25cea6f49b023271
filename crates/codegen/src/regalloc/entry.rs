//! What the registers hold on entry to a block.
//!
//! A block starts from the registers of its hottest predecessor so far; `edges` makes the others agree.

use smallvec::SmallVec;

use super::scan::{Loop, Scan};
use super::{Block, NONE, Reg, Span, VReg, registers_in};

/// Paths and calls that are rarer than this share of a block's executions do not shape its registers.
const SIGNIFICANT: f32 = 0.3;
/// How many of a value's uses in a loop are weighed.
const WEIGHED_USES: usize = 16;

impl Scan<'_> {
    pub fn enter(&mut self, index: usize) {
        let function = self.function;
        let block = &function.blocks[index];
        while self.loops.last().is_some_and(|inner| inner.positions.end <= self.position) {
            self.loops.pop();
        }
        for reg in registers_in(self.occupied) {
            self.release(self.contents[reg.index()]);
        }
        let predecessors = self.liveness.predecessors(index);
        let earlier = &predecessors[..predecessors.partition_point(|&other| (other as usize) < index)];
        let frequency = |other: &u32| function.blocks[*other as usize].frequency;
        let hottest = earlier.iter().max_by(|a, b| frequency(a).total_cmp(&frequency(b)));
        let Some(&primary) = hottest.filter(|_| !block.is_landing) else { return };
        for value in self.liveness.live_in(index) {
            self.plan.values[value.index()].stamp = index as u32;
        }
        for at in self.plan.blocks[primary as usize].exit.range() {
            let binding = self.plan.bindings[at];
            if self.plan.values[binding.value.index()].stamp == index as u32 {
                self.bind(binding.value, binding.reg, binding.dirty);
            }
        }
        if predecessors.len() == 1 && block.phis.is_empty() {
            return;
        }
        self.merge(index, primary, earlier);
        if block.loop_end == 0 {
            let limit = self.liveness.blocks[index].first_call;
            self.place_phis(block, primary, |scan, phi, arrives_in_register| {
                arrives_in_register || scan.is_used_before(phi, limit.min(block.insts.end + 16))
            });
        } else {
            self.enter_loop(index, primary);
        }
        self.plan.blocks[index].entry = self.save_registers();
    }

    fn is_used_before(&mut self, value: VReg, limit: u32) -> bool {
        let next = self.next_use(value);
        self.liveness.uses.get(next as usize).is_some_and(|next| next.position <= limit)
    }

    /// Drops what other frequent paths would have to load for nothing.
    fn merge(&mut self, index: usize, primary: u32, earlier: &[u32]) {
        let mut missing = [0.0; super::MAX_REGISTERS];
        for &other in earlier.iter().filter(|&&other| other != primary) {
            let frequency = self.function.blocks[other as usize].frequency;
            let mut present = 0;
            for binding in self.plan.blocks[other as usize].exit.of(&self.plan.bindings) {
                if let Some(reg) = self.register_of(binding.value) {
                    present |= reg.bit();
                    self.dirty |= u64::from(binding.dirty) << reg.0;
                }
            }
            registers_in(self.occupied & !present).for_each(|reg| missing[reg.index()] += frequency);
        }
        let block = &self.function.blocks[index];
        let limit = self.liveness.blocks[index].first_call.min(block.insts.end);
        for reg in registers_in(self.occupied) {
            let value = self.contents[reg.index()];
            if missing[reg.index()] > block.frequency * SIGNIFICANT && !self.is_used_before(value, limit) {
                self.release(value);
            }
        }
    }

    /// Gives a register to each phi that `deserves` one while they last, and to the others a slot.
    fn place_phis(&mut self, block: &Block, primary: u32, deserves: impl Fn(&mut Self, VReg, bool) -> bool) {
        let function = self.function;
        let arguments = function.blocks[primary as usize].arguments.of(&function.lists);
        let mut waiting = SmallVec::<[VReg; 16]>::new();
        for (&phi, &argument) in block.phis.of(&function.lists).iter().zip(arguments) {
            if self.liveness.is_dead_phi(phi) {
                continue;
            }
            let exit = self.plan.blocks[primary as usize].exit.of(&self.plan.bindings);
            let arrival = exit.iter().find(|binding| binding.value == argument).map(|binding| binding.reg);
            if !deserves(self, phi, arrival.is_some()) {
                self.plan.values[phi.index()].needs_slot = true;
                continue;
            }
            match arrival.filter(|reg| self.occupied & reg.bit() == 0) {
                Some(reg) => self.bind_phi(phi, reg),
                None => waiting.push(phi),
            }
        }
        for phi in waiting {
            match self.class_mask(phi) & !self.occupied {
                0 => self.plan.values[phi.index()].needs_slot = true,
                free => self.bind_phi(phi, self.choose(phi, free, 0)),
            }
        }
    }

    fn bind_phi(&mut self, phi: VReg, reg: Reg) {
        self.bind(phi, reg, true);
        self.suggest_to_phi(phi, reg);
    }

    /// How often `value` is used between here and `end`.
    fn weight(&mut self, value: VReg, end: u32) -> f32 {
        let first = self.next_use(value);
        let uses = &self.liveness.uses;
        let ahead = std::iter::successors(uses.get(first as usize), |previous| uses.get(previous.next as usize));
        ahead.take(WEIGHED_USES).take_while(|next| next.position < end).map(|next| next.frequency).sum()
    }

    fn enter_loop(&mut self, index: usize, primary: u32) {
        let function = self.function;
        let header = &function.blocks[index];
        let body = index..header.loop_end as usize;
        let positions = Span { start: header.insts.start, end: function.blocks[body.end - 1].insts.end };
        let (mut pressure, mut call_frequency, mut first_call) = ([0; 2], 0.0, NONE);
        for (block, facts) in function.blocks[body.clone()].iter().zip(&self.liveness.blocks[body]) {
            pressure = [pressure[0].max(facts.pressure[0]), pressure[1].max(facts.pressure[1])];
            if facts.first_call != NONE {
                call_frequency += block.frequency;
                first_call = first_call.min(facts.first_call);
            }
        }
        if call_frequency > header.frequency * 2.0 * SIGNIFICANT {
            for reg in registers_in(self.occupied) {
                self.release(self.contents[reg.index()]);
            }
            self.place_phis(header, primary, |scan, phi, _| scan.is_used_before(phi, first_call));
        } else {
            self.fill_for_loop(index, primary, positions.end, pressure, call_frequency);
        }
        self.loops.push(Loop { header: index as u32, positions, taken: self.occupied });
    }

    /// Keeps the values that the loop uses most, and others only if the loop will not evict them.
    fn fill_for_loop(&mut self, index: usize, primary: u32, end: u32, pressure: [u32; 2], call_frequency: f32) {
        let (function, liveness) = (self.function, self.liveness);
        let header = &function.blocks[index];
        let mut candidates = SmallVec::<[(f32, VReg); 32]>::new();
        for &phi in header.phis.of(&function.lists).iter().filter(|&&phi| !liveness.is_dead_phi(phi)) {
            // In a slot it would be stored as well as loaded.
            candidates.push((2.0 * self.weight(phi, end) + header.frequency * 0.5, phi));
        }
        for &value in liveness.live_in(index) {
            let weight = self.weight(value, end) - call_frequency;
            if weight > 0.0 || self.register_of(value).is_some() && call_frequency < header.frequency * 0.01 {
                candidates.push((weight, value));
            }
        }
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut at_header = [0; 2];
        for &value in liveness.live_in(index).iter().chain(header.phis.of(&function.lists)) {
            at_header[function.kind(value).class()] += 1;
        }
        // Room is left for the loop's own temporaries, but busy values compete with those on equal terms.
        let size = self.machine.allocatable.map(u64::count_ones);
        let temporaries = [0, 1].map(|class| (pressure[class] + 1).saturating_sub(at_header[class]));
        let mut kept = [0; 2];
        let chosen = NONE - 1 - index as u32;
        for &(weight, value) in &candidates {
            let class = function.kind(value).class();
            let is_busy = weight >= header.frequency * SIGNIFICANT;
            if kept[class] + if is_busy { temporaries[class].min(2) } else { temporaries[class] } < size[class] {
                kept[class] += 1;
                self.plan.values[value.index()].stamp = chosen;
            }
        }
        for reg in registers_in(self.occupied) {
            let value = self.contents[reg.index()];
            if self.plan.values[value.index()].stamp != chosen {
                self.release(value);
            }
        }
        self.place_phis(header, primary, |scan, phi, _| scan.plan.values[phi.index()].stamp == chosen);
        for (_, value) in candidates {
            let free = self.class_mask(value) & !self.occupied;
            let is_phi = liveness.values[value.index()].block == index as u32;
            if self.plan.values[value.index()].stamp == chosen
                && self.register_of(value).is_none()
                && !is_phi
                && free != 0
            {
                self.bind(value, self.choose(value, free, 0), false);
            }
        }
    }
}
