//! Seeded random functions for the checker: nested branches and loops, calls that throw, fixed registers, and
//! rare paths that come last in the order of blocks.

use super::{Block, Constraint, Function, Kind, Machine, NONE, Operand, Reg, Span, State, Timing, VReg};

pub const MACHINE: Machine = Machine { allocatable: [0x7f, 0x3f << 16], scratch: [8, 24] };
const KINDS: [Kind; 6] = [Kind::Int, Kind::Long, Kind::Ref, Kind::Ref, Kind::Float, Kind::Double];

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }
}

/// A rare path that leaves `from` and joins `to`, written once the rest is done.
struct Detour {
    from: usize,
    to: usize,
    visible: Vec<VReg>,
    is_landing: bool,
}

struct Generator {
    random: Random,
    function: Function,
    /// The values whose definitions dominate the current point.
    visible: Vec<VReg>,
    detours: Vec<Detour>,
    frequency: f32,
    state: u32,
}

pub fn generate(seed: u64, statements: usize) -> Function {
    let (random, function) = (Random(seed), Function::default());
    let mut generator = Generator { random, function, visible: vec![], detours: vec![], frequency: 1.0, state: NONE };
    generator.visible = KINDS.iter().map(|&kind| generator.function.new_value(kind, true)).collect();
    generator.open(0);
    for _ in 0..statements {
        generator.statement(3);
    }
    generator.instruction();
    generator.close(0);
    for detour in std::mem::take(&mut generator.detours) {
        (generator.visible, generator.frequency) = (detour.visible, 0.001);
        let block = generator.open(0);
        generator.function.blocks[block].is_landing = detour.is_landing;
        generator.link(detour.from, 1, block);
        generator.instruction();
        generator.call();
        generator.close(1);
        generator.link(block, 0, detour.to);
    }
    generator.function
}

impl Generator {
    fn pick(&mut self) -> VReg {
        let window = [4, 12, 40][self.random.below(3)].min(self.visible.len());
        self.visible[self.visible.len() - 1 - self.random.below(window)]
    }

    fn fresh(&mut self, kinds: usize) -> VReg {
        self.function.new_value(KINDS[self.random.below(kinds)], false)
    }

    fn open(&mut self, phi_count: usize) -> usize {
        let values: Vec<_> = (0..phi_count).map(|_| self.fresh(KINDS.len())).collect();
        self.visible.extend(&values);
        let phis = Span::append(&mut self.function.lists, values);
        let insts = Span::since(self.function.insts.len(), &self.function.insts);
        self.function.blocks.push(Block { insts, phis, frequency: self.frequency, ..Block::default() });
        self.state = NONE;
        self.function.blocks.len() - 1
    }

    fn close(&mut self, successors: usize) -> usize {
        self.function.push(&[], Timing::Early);
        let index = self.function.blocks.len() - 1;
        let block = &mut self.function.blocks[index];
        block.insts.end = self.function.insts.len() as u32;
        block.successors = Span::append(&mut self.function.successors, vec![NONE; successors]);
        index
    }

    fn link(&mut self, from: usize, which: usize, to: usize) {
        self.function.successors[self.function.blocks[from].successors.start as usize + which] = to as u32;
        let mut arguments = vec![];
        for phi in self.function.blocks[to].phis.of(&self.function.lists).to_vec() {
            let kind = self.function.kind(phi);
            let mut tries: Vec<_> = (0..12).map(|_| self.pick()).collect();
            tries.extend(&self.visible[..KINDS.len()]);
            arguments.extend(tries.into_iter().find(|&value| self.function.kind(value) == kind));
        }
        self.function.blocks[from].arguments = Span::append(&mut self.function.lists, arguments);
    }

    fn frame_state(&mut self) -> u32 {
        if self.state == NONE || self.random.below(2) == 0 {
            let values: Vec<_> = (0..self.random.below(5)).map(|_| self.pick()).collect();
            let values = Span::append(&mut self.function.lists, values);
            self.function
                .states
                .push(State { parent: if self.random.below(2) == 0 { self.state } else { NONE }, values });
            self.state = self.function.states.len() as u32 - 1;
        }
        self.state
    }

    fn finish(&mut self, operands: &[Operand], timing: Timing, state: u32) -> &mut super::Inst {
        self.visible.extend(operands.iter().filter(|operand| operand.is_def()).map(|operand| operand.value));
        let inst = self.function.push(operands, timing);
        inst.state = state;
        inst
    }

    fn instruction(&mut self) {
        let mut operands = vec![];
        for _ in 0..self.random.below(4) {
            let constraint = [Constraint::Reg, Constraint::Any][self.random.below(2)];
            operands.push(Operand { value: self.pick(), constraint });
        }
        if self.random.below(8) == 0 {
            operands.push(Operand { value: self.pick(), constraint: Constraint::Fixed(Reg(0)) });
            operands.push(Operand {
                value: self.fresh(4),
                constraint: Constraint::FixedDef(Reg(self.random.below(2) as u8)),
            });
        } else {
            for _ in 0..self.random.below(3) {
                operands.push(Operand { value: self.fresh(KINDS.len()), constraint: Constraint::Def });
            }
        }
        let timing = [Timing::Early, Timing::Tied, Timing::Commutative, Timing::Late][self.random.below(4)];
        let state = if self.random.below(3) == 0 { self.frame_state() } else { NONE };
        self.finish(&operands, timing, state).is_safepoint = timing == Timing::Late;
    }

    fn call(&mut self) {
        let mut operands = vec![];
        for index in 0..self.random.below(6) {
            operands.push(Operand { value: self.pick(), constraint: Constraint::Fixed(Reg(index as u8 + 1)) });
        }
        operands.push(Operand { value: self.fresh(4), constraint: Constraint::FixedDef(Reg(0)) });
        let state = self.frame_state();
        let inst = self.finish(&operands, Timing::Early, state);
        (inst.clobbers, inst.is_call, inst.is_safepoint) = (u64::MAX, true, true);
    }

    fn statement(&mut self, depth: usize) {
        match self.random.below(if depth == 0 { 9 } else { 14 }) {
            0..8 => self.instruction(),
            8 => self.call(),
            9 | 10 => self.branch(depth - 1),
            11 => self.repeat(depth - 1),
            _ => self.detour(),
        }
    }

    /// A new block, entered from `from`, and some statements. Gives their last block.
    fn arm(&mut self, from: usize, which: usize, depth: usize) -> usize {
        let first = self.open(0);
        self.link(from, which, first);
        (0..self.random.below(6)).for_each(|_| self.statement(depth));
        self.close(1)
    }

    /// Opens a block with phis, entered from each of `ends` with the values that are visible there.
    fn join(&mut self, ends: Vec<(usize, Vec<VReg>)>) -> usize {
        let phi_count = self.random.below(10);
        let block = self.open(phi_count);
        let after = std::mem::take(&mut self.visible);
        for (end, visible) in ends {
            self.visible = visible;
            self.link(end, 0, block);
        }
        self.visible = after;
        block
    }

    /// Forgets old values, so that generating takes linear time.
    fn scope(&mut self) -> Vec<VReg> {
        let excess = self.visible.len().saturating_sub(60);
        self.visible.drain(KINDS.len()..KINDS.len() + excess);
        self.visible.clone()
    }

    fn branch(&mut self, depth: usize) {
        let (count, before, frequency) = (2 + self.random.below(2), self.scope(), self.frequency);
        let fork = self.close(count);
        let mut ends = vec![];
        for which in 0..count {
            self.frequency = frequency / (1 + self.random.below(5)) as f32;
            let end = self.arm(fork, which, depth);
            ends.push((end, std::mem::replace(&mut self.visible, before.clone())));
        }
        self.frequency = frequency;
        self.join(ends);
    }

    fn repeat(&mut self, depth: usize) {
        let entrance = (self.close(1), self.scope());
        self.frequency *= 8.0;
        let header = self.join(vec![entrance]);
        self.instruction();
        let (test, at_exit) = (self.close(2), self.scope());
        let latch = self.arm(test, 0, depth);
        self.link(latch, 0, header);
        self.function.blocks[header].loop_end = latch as u32 + 1;
        (self.visible, self.frequency) = (at_exit, self.frequency / 8.0);
        let exit = self.open(0);
        self.link(test, 1, exit);
    }

    fn detour(&mut self) {
        let (visible, is_landing) = (self.scope(), self.random.below(2) == 0);
        if is_landing {
            self.call();
        }
        let from = self.close(2);
        let end = self.arm(from, 0, 0);
        let at_end = std::mem::replace(&mut self.visible, visible.clone());
        let to = self.join(vec![(end, at_end)]);
        self.detours.push(Detour { from, to, visible, is_landing });
    }
}
