//! The scan: gives each operand a location, and notes the loads and stores that this takes.
//!
//! Until `slots` has run, a slot is named by the number of its value.

use smallvec::SmallVec;

use super::liveness::Liveness;
use super::parallel::Sequencer;
use super::{
    Allocation, Binding, Constraint, Function, Inst, Location, MAX_REGISTERS, Machine, Move, NONE, Operand, Reg,
    Snapshot, Span, Timing, VReg, refill, registers_in,
};

pub const NO_REG: u8 = u8::MAX;
/// How many uses ahead an eviction looks, and how many phis ahead a hint.
const LOOKAHEAD: usize = 4;
const NEVER: f32 = 1e30;
/// In instructions.
const SOON: u32 = 12;

#[derive(Clone, Copy)]
pub struct ValuePlan {
    /// The register that holds it now.
    pub reg: u8,
    /// The register that it last had or, for a phi that is yet to come, should have.
    pub home: u8,
    pub needs_slot: bool,
    /// One store after the definition is cheaper than a store at each eviction.
    pub stored_at_definition: bool,
    /// The summed frequency of the stores at its evictions.
    pub store_cost: f32,
    /// Its next use in the order of the scan, and the position of the one before.
    pub cursor: u32,
    pub last_use: u32,
    pub stamp: u32,
}

#[derive(Clone, Copy, Default)]
pub struct BlockPlan {
    /// The register file on entry and on exit, in [`Plan::bindings`].
    pub entry: Span,
    pub exit: Span,
    /// The parallel move on the way to the only successor, in [`Plan::edge_moves`].
    pub edge: Span,
}

/// What the scan decided.
#[derive(Default)]
pub struct Plan {
    pub values: Vec<ValuePlan>,
    pub blocks: Vec<BlockPlan>,
    pub bindings: Vec<Binding>,
    pub moves: Vec<Move>,
    pub edge_moves: Vec<Move>,
}

#[derive(Clone, Copy)]
pub struct Loop {
    pub header: u32,
    pub positions: Span,
    /// The registers that are taken at the header, which the back edge has to fill again.
    pub taken: u64,
}

pub struct Scan<'a> {
    pub function: &'a Function,
    pub machine: &'a Machine,
    pub liveness: &'a Liveness,
    pub plan: &'a mut Plan,
    sequencer: &'a mut Sequencer,
    out: &'a mut Allocation,
    pub contents: [VReg; MAX_REGISTERS],
    pub occupied: u64,
    pub dirty: u64,
    pub position: u32,
    /// The position of the block's last instruction.
    block_end: u32,
    pub frequency: f32,
    pub loops: SmallVec<[Loop; 8]>,
}

pub fn run(
    function: &Function,
    machine: &Machine,
    liveness: &Liveness,
    plan: &mut Plan,
    sequencer: &mut Sequencer,
    out: &mut Allocation,
) {
    plan.values.clear();
    plan.values.extend(liveness.values.iter().map(|facts| ValuePlan {
        reg: NO_REG,
        home: NO_REG,
        needs_slot: false,
        stored_at_definition: false,
        store_cost: 0.0,
        cursor: facts.first_use,
        last_use: 0,
        stamp: NONE,
    }));
    refill(&mut plan.blocks, function.blocks.len(), BlockPlan::default());
    plan.bindings.clear();
    plan.moves.clear();
    refill(&mut out.locations, function.operands.len(), Location::Slot(NONE));
    out.snapshots.clear();
    out.bindings.clear();
    let mut scan = Scan {
        function,
        machine,
        liveness,
        plan,
        sequencer,
        out,
        contents: [VReg(NONE); MAX_REGISTERS],
        occupied: 0,
        dirty: 0,
        position: 0,
        block_end: 0,
        frequency: 1.0,
        loops: SmallVec::new(),
    };
    for (index, block) in function.blocks.iter().enumerate() {
        (scan.position, scan.block_end, scan.frequency) = (block.insts.start, block.insts.end - 1, block.frequency);
        scan.enter(index);
        for position in block.insts.range() {
            scan.position = position as u32;
            scan.instruction(&function.insts[position]);
        }
        scan.plan.blocks[index].exit = scan.save_registers();
    }
}

#[inline]
fn append_bindings(table: &mut Vec<Binding>, contents: &[VReg; MAX_REGISTERS], occupied: u64, dirty: u64) -> Span {
    let binding = |reg: Reg| Binding { value: contents[reg.index()], reg, dirty: dirty & reg.bit() != 0 };
    Span::append(table, registers_in(occupied).map(binding))
}

impl Scan<'_> {
    pub fn save_registers(&mut self) -> Span {
        append_bindings(&mut self.plan.bindings, &self.contents, self.occupied, self.dirty)
    }

    fn snapshot(&mut self) {
        let bindings = append_bindings(&mut self.out.bindings, &self.contents, self.occupied, self.dirty);
        self.out.snapshots.push(Snapshot { inst: self.position, bindings, reference_slots: Span::default() });
    }

    #[inline]
    pub fn register_of(&self, value: VReg) -> Option<Reg> {
        let reg = self.plan.values[value.index()].reg;
        (reg != NO_REG).then_some(Reg(reg))
    }

    #[inline]
    fn location_of(&self, value: VReg) -> Location {
        match self.register_of(value) {
            Some(reg) => Location::Reg(reg),
            None if self.function.is_constant[value.index()] => Location::Constant(value),
            None => Location::Slot(value.0),
        }
    }

    #[inline]
    pub fn bind(&mut self, value: VReg, reg: Reg, dirty: bool) {
        self.contents[reg.index()] = value;
        self.occupied |= reg.bit();
        self.dirty = self.dirty & !reg.bit() | u64::from(dirty) << reg.0;
        let plan = &mut self.plan.values[value.index()];
        (plan.reg, plan.home) = (reg.0, reg.0);
    }

    #[inline]
    pub fn release(&mut self, value: VReg) {
        let reg = std::mem::replace(&mut self.plan.values[value.index()].reg, NO_REG);
        if reg != NO_REG {
            self.occupied &= !Reg(reg).bit();
        }
    }

    fn add_move(&mut self, value: VReg, from: Location, to: Location) {
        self.plan.moves.push(Move { before: self.position, from, to, kind: self.function.kind(value) });
    }

    fn evict(&mut self, reg: Reg) {
        let value = self.contents[reg.index()];
        if self.dirty & reg.bit() != 0 {
            self.add_move(value, Location::Reg(reg), Location::Slot(value.0));
            let plan = &mut self.plan.values[value.index()];
            plan.needs_slot = true;
            plan.store_cost += self.frequency;
        }
        self.release(value);
    }

    pub fn class_mask(&self, value: VReg) -> u64 {
        self.machine.allocatable[self.function.kind(value).class()]
    }

    /// The index of the first use at or after the current position.
    pub fn next_use(&mut self, value: VReg) -> u32 {
        let plan = &mut self.plan.values[value.index()];
        while let Some(passed) = self.liveness.uses.get(plan.cursor as usize).filter(|u| u.position < self.position) {
            (plan.cursor, plan.last_use) = (passed.next, passed.position);
        }
        plan.cursor
    }

    /// How far off the next use is. Rare uses count as further, and a loop's earlier uses come round again.
    fn distance(&mut self, value: VReg) -> f32 {
        let mut link = self.next_use(value);
        let mut nearest = NEVER;
        for _ in 0..LOOKAHEAD {
            let Some(next) = self.liveness.uses.get(link as usize) else { break };
            let leaves_loop = self.loops.last().is_some_and(|inner| next.position >= inner.positions.end);
            let steps = (next.position - self.position + 1) as f32 + if leaves_loop { 1e4 } else { 0.0 };
            nearest = nearest.min(steps * (self.frequency / next.frequency).clamp(1.0, 1e6));
            link = next.next;
        }
        let last_use = self.plan.values[value.index()].last_use;
        if let Some(inner) = self.loops.last()
            && last_use >= inner.positions.start
            && self.liveness.values[value.index()].block < inner.header
        {
            nearest = nearest.min((inner.positions.end - self.position + last_use - inner.positions.start) as f32);
        }
        nearest
    }

    /// The register of a phi that `value` flows into, as a mask.
    pub fn phi_hint(&self, value: VReg) -> u64 {
        let mut phi = self.liveness.values[value.index()].phi;
        for _ in 0..LOOKAHEAD {
            let Some(plan) = self.plan.values.get(phi as usize) else { break };
            if plan.home != NO_REG {
                return Reg(plan.home).bit();
            }
            phi = self.liveness.values[phi as usize].phi;
        }
        0
    }

    /// The best of the registers in `free`, which is not empty. `hint` ranks below a phi's register.
    pub fn choose(&self, value: VReg, free: u64, hint: u64) -> Reg {
        let mask = |reg: u8| if reg == NO_REG { 0 } else { Reg(reg).bit() };
        let home = mask(self.plan.values[value.index()].home);
        let wanted = mask(self.liveness.values[value.index()].wanted);
        let spare = !self.loops.last().map_or(0, |inner| inner.taken);
        let preferences = [home, self.phi_hint(value), hint & wanted, hint, wanted, spare];
        let best = preferences.into_iter().map(|preferred| preferred & free).find(|&choice| choice != 0);
        Reg(best.unwrap_or(free).trailing_zeros() as u8)
    }

    /// A register outside `excluded`, emptied if need be.
    fn take(&mut self, value: VReg, excluded: u64, hint: u64) -> Reg {
        let allowed = self.class_mask(value) & !excluded;
        if allowed & !self.occupied != 0 {
            return self.choose(value, allowed & !self.occupied, hint);
        }
        let mut victim = (-1.0, Reg(0));
        for reg in registers_in(allowed) {
            let discount = if self.dirty & reg.bit() != 0 { 0.6 } else { 1.0 };
            let distance = self.distance(self.contents[reg.index()]) * discount;
            if distance > victim.0 {
                victim = (distance, reg);
            }
        }
        assert!(victim.0 >= 0.0, "an instruction needs more registers than the machine has");
        self.evict(victim.1);
        victim.1
    }

    /// Moves out of the clobbered registers whatever is needed during or after the instruction.
    fn vacate(&mut self, inst: &Inst, operands: &[Operand]) {
        let dying = self.liveness.early_deaths(self.position as usize);
        for reg in registers_in(inst.clobbers & self.occupied) {
            let value = self.contents[reg.index()];
            let read_in_place =
                |o: &Operand| o.value == value && matches!(o.constraint, Constraint::Reg | Constraint::Any);
            let free = self.class_mask(value) & !self.occupied & !inst.clobbers;
            if dying.contains(&value) && !operands.iter().any(read_in_place) {
                self.release(value);
            } else if free != 0 {
                let (refuge, dirty) = (self.choose(value, free, 0), self.dirty & reg.bit() != 0);
                self.add_move(value, Location::Reg(reg), Location::Reg(refuge));
                self.release(value);
                self.bind(value, refuge, dirty);
            } else {
                self.evict(reg);
            }
        }
    }

    /// Loading a value that may stay in memory pays if a register is free and the value is soon used again.
    fn is_worth_loading(&mut self, value: VReg, excluded: u64) -> bool {
        if self.function.is_constant[value.index()] || self.class_mask(value) & !self.occupied & !excluded == 0 {
            return false;
        }
        self.is_used_again(value, self.position + SOON)
    }

    /// Gives the inputs their locations, and returns the registers that they take.
    fn place_inputs(&mut self, inst: &Inst, operands: &[Operand]) -> u64 {
        let first = inst.operands.start as usize;
        let mut locked = 0;
        let mut copies = SmallVec::<[Move; 8]>::new();
        if inst.clobbers != 0 {
            for (index, operand) in operands.iter().enumerate() {
                if let Constraint::Fixed(reg) = operand.constraint {
                    let (from, to) = (self.location_of(operand.value), Location::Reg(reg));
                    copies.push(Move { before: self.position, from, to, kind: self.function.kind(operand.value) });
                    self.out.locations[first + index] = to;
                }
            }
            self.vacate(inst, operands);
        }
        for operand in operands {
            locked |= self.register_of(operand.value).map_or(0, Reg::bit);
        }
        for (index, &Operand { value, constraint }) in operands.iter().enumerate() {
            if !matches!(constraint, Constraint::Reg | Constraint::Any) {
                continue;
            }
            let mut location = self.location_of(value);
            if !matches!(location, Location::Reg(_))
                && (constraint == Constraint::Reg || self.is_worth_loading(value, locked | inst.clobbers))
            {
                let reg = self.take(value, locked | inst.clobbers, 0);
                self.add_move(value, location, Location::Reg(reg));
                self.bind(value, reg, false);
                locked |= reg.bit();
                location = Location::Reg(reg);
            }
            self.out.locations[first + index] = location;
        }
        if !copies.is_empty() {
            self.sequencer.sequence(&copies, self.machine, &mut self.plan.moves);
        }
        locked
    }

    /// A constant keeps its register only for another use in this block.
    fn release_constants(&mut self, operands: &[Operand], clobbers: u64) {
        for &Operand { value, .. } in operands.iter().filter(|operand| self.function.is_constant[operand.value.index()])
        {
            if self.register_of(value).is_some() && (clobbers != 0 || !self.is_used_again(value, self.block_end)) {
                self.release(value);
            }
        }
    }

    /// Whether an instruction after this one, and before `limit`, uses the value.
    fn is_used_again(&mut self, value: VReg, limit: u32) -> bool {
        let (first, uses) = (self.next_use(value), &self.liveness.uses);
        let mut ahead = std::iter::successors(uses.get(first as usize), |previous| uses.get(previous.next as usize));
        ahead.find(|next| next.position > self.position).is_some_and(|next| next.position < limit)
    }

    fn tied_registers(&self, inst: &Inst, operands: &[Operand]) -> u64 {
        let count = match inst.timing {
            Timing::Tied => 1,
            Timing::Commutative => 2,
            Timing::Early | Timing::Late => return 0,
        };
        let inputs = operands.iter().zip(inst.operands.of(&self.out.locations)).filter(|(o, _)| !o.is_def());
        inputs.take(count).fold(0, |mask, (_, location)| match location {
            Location::Reg(reg) => mask | reg.bit(),
            _ => mask,
        })
    }

    fn instruction(&mut self, inst: &Inst) {
        let operands = inst.operands.of(&self.function.operands);
        let position = self.position as usize;
        let inputs = self.place_inputs(inst, operands);
        let is_observed = inst.state != NONE || inst.is_safepoint;
        if is_observed && !inst.keeps_state() {
            self.snapshot();
        }
        for &value in self.liveness.early_deaths(position) {
            self.release(value);
        }
        if inst.timing != Timing::Late {
            self.release_constants(operands, inst.clobbers);
        }
        let mut excluded = inputs & self.occupied | inst.clobbers;
        let mut results = SmallVec::<[(VReg, Reg); 8]>::new();
        for (index, operand) in operands.iter().enumerate() {
            let reg = match operand.constraint {
                Constraint::FixedDef(reg) => reg,
                Constraint::Def => {
                    let tied = self.tied_registers(inst, operands);
                    // Taking the register of another input would cost the instruction a detour.
                    let awkward = if inst.timing == Timing::Tied { inputs & !tied } else { 0 };
                    let has_choice = self.class_mask(operand.value) & !(self.occupied | excluded | awkward) != 0;
                    self.take(operand.value, excluded | if has_choice { awkward } else { 0 }, tied)
                }
                _ => continue,
            };
            excluded |= reg.bit();
            results.push((operand.value, reg));
            self.out.locations[inst.operands.start as usize + index] = Location::Reg(reg);
        }
        if is_observed && inst.keeps_state() {
            self.snapshot();
        }
        for (value, reg) in results {
            self.bind(value, reg, true);
            self.suggest_to_phi(value, reg);
        }
        for &value in self.liveness.late_deaths(position) {
            self.release(value);
        }
        if inst.timing == Timing::Late {
            self.release_constants(operands, inst.clobbers);
        }
    }

    /// Lets the other inputs of the same phi aim for the same register.
    pub fn suggest_to_phi(&mut self, value: VReg, reg: Reg) {
        if let Some(phi) = self.plan.values.get_mut(self.liveness.values[value.index()].phi as usize)
            && phi.home == NO_REG
        {
            phi.home = reg.0;
        }
    }
}
