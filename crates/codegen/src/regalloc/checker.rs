//! Checks an allocation by running it: along random paths, every read must find the value that SSA says it reads.
//!
//! Objects move at each safepoint, and only the copies that the stack map lists follow them.

use std::collections::HashMap;

use super::random::{MACHINE, Random, generate};
use super::{Allocation, Allocator, Constraint, Function, Kind, Location, NONE, Reg, Timing, VReg};

/// One result of one execution of an instruction.
#[derive(Clone, Copy, PartialEq, Debug)]
struct Token {
    id: u64,
    is_reference: bool,
}

struct Run<'a> {
    function: &'a Function,
    allocation: &'a Allocation,
    expected: Vec<Option<Token>>,
    registers: HashMap<u8, Token>,
    slots: HashMap<u32, Token>,
    next_id: u64,
}

impl Run<'_> {
    fn read(&self, location: Location) -> Option<Token> {
        match location {
            Location::Reg(reg) => self.registers.get(&reg.0).copied(),
            Location::Slot(slot) => self.slots.get(&slot).copied(),
            Location::Constant(value) => self.expected[value.index()],
        }
    }

    fn token(&mut self, value: VReg) -> Token {
        self.next_id += 1;
        Token { id: self.next_id, is_reference: self.function.kind(value) == Kind::Ref }
    }

    fn run_moves(&mut self, position: usize) {
        let moves = &self.allocation.moves;
        let first = moves.partition_point(|next| (next.before as usize) < position);
        for next in moves[first..].iter().take_while(|next| next.before as usize == position) {
            let token = self.read(next.from).expect("a move reads garbage");
            match next.to {
                Location::Reg(reg) => drop(self.registers.insert(reg.0, token)),
                Location::Slot(slot) => {
                    assert!(slot < self.allocation.slot_count);
                    self.slots.insert(slot, token);
                }
                Location::Constant(_) => panic!("a move writes a constant"),
            }
        }
    }

    fn check(&self, value: VReg, location: Location) {
        assert_eq!(self.read(location), self.expected[value.index()], "{value:?} in {location:?}");
    }

    fn observe(&mut self, position: usize) {
        let (function, allocation) = (self.function, self.allocation);
        let inst = &function.insts[position];
        let Ok(found) = allocation.snapshots.binary_search_by_key(&position, |snapshot| snapshot.inst as usize) else {
            return assert!(inst.state == NONE && !inst.is_safepoint);
        };
        let snapshot = allocation.snapshots[found];
        let bindings = snapshot.bindings.of(&allocation.bindings);
        if inst.is_safepoint {
            let slots = snapshot.reference_slots.of(&allocation.reference_slots);
            let registers: Vec<_> =
                bindings.iter().filter(|b| function.kind(b.value) == Kind::Ref).map(|b| b.reg.0).collect();
            assert!(slots.iter().all(|slot| self.slots[slot].is_reference));
            assert!(registers.iter().all(|reg| self.registers[reg].is_reference));
            self.slots.retain(|slot, token| !token.is_reference || slots.contains(slot));
            self.registers.retain(|reg, token| !token.is_reference || registers.contains(reg));
        }
        let mut state = inst.state;
        while let Some(shared) = function.states.get(state as usize) {
            for &value in shared.values.of(&function.lists).iter().filter(|value| !function.is_constant[value.index()])
            {
                let in_register = bindings.iter().find(|binding| binding.value == value);
                self.check(
                    value,
                    in_register.map_or(Location::Slot(allocation.slot_of[value.index()]), |b| Location::Reg(b.reg)),
                );
            }
            state = shared.parent;
        }
    }

    fn execute(&mut self, position: usize) {
        self.run_moves(position);
        let inst = &self.function.insts[position];
        let operands =
            || inst.operands.of(&self.function.operands).iter().zip(inst.operands.of(&self.allocation.locations));
        let mut results: Vec<(VReg, Reg)> = vec![];
        for (operand, &location) in operands() {
            let allowed = MACHINE.allocatable[self.function.kind(operand.value).class()] & !inst.clobbers;
            match (operand.constraint, location) {
                (Constraint::Fixed(wanted) | Constraint::FixedDef(wanted), _) => {
                    assert_eq!(location, Location::Reg(wanted))
                }
                (_, Location::Reg(reg)) => assert!(allowed & reg.bit() != 0),
                (constraint, _) => assert_eq!(constraint, Constraint::Any),
            }
            match location {
                Location::Reg(reg) if operand.is_def() => results.push((operand.value, reg)),
                _ => self.check(operand.value, location),
            }
        }
        if !inst.keeps_state() {
            self.observe(position);
        }
        let written = results.iter().fold(inst.clobbers, |mask, (_, reg)| mask | reg.bit());
        self.registers.retain(|&reg, _| written & Reg(reg).bit() == 0);
        if inst.keeps_state() {
            self.observe(position);
        }
        for (operand, &location) in operands().filter(|_| inst.timing == Timing::Late) {
            if matches!(operand.constraint, Constraint::Reg | Constraint::Any) {
                self.check(operand.value, location);
            }
        }
        for (value, reg) in results {
            let token = self.token(value);
            self.expected[value.index()] = Some(token);
            assert_eq!(self.registers.insert(reg.0, token), None, "two results share a register");
        }
    }

    fn walk(&mut self, random: &mut Random) {
        let function = self.function;
        let mut block = &function.blocks[0];
        for _ in 0..400 {
            let successors = function.successors_of(block);
            let next =
                successors.get(random.below(successors.len().max(1))).map(|&next| &function.blocks[next as usize]);
            let throws = next.is_some_and(|next| next.is_landing);
            (block.insts.start..block.insts.end - u32::from(throws))
                .for_each(|position| self.execute(position as usize));
            if throws {
                self.registers.clear();
            }
            let Some(next) = next else { return };
            let arguments: Vec<_> =
                block.arguments.of(&function.lists).iter().map(|value| self.expected[value.index()]).collect();
            for (phi, token) in next.phis.of(&function.lists).iter().zip(arguments) {
                self.expected[phi.index()] = token;
            }
            block = next;
        }
    }
}

fn check_paths(function: &Function, allocation: &Allocation, seed: u64) {
    let mut random = Random(seed);
    for _ in 0..6 {
        let (registers, slots) = (HashMap::new(), HashMap::new());
        let mut run = Run { function, allocation, expected: vec![], registers, slots, next_id: 0 };
        for value in (0..function.kinds.len() as u32).map(VReg) {
            let token = function.is_constant[value.index()].then(|| run.token(value));
            run.expected.push(token);
        }
        run.walk(&mut random);
    }
}

#[test]
fn random_functions_read_the_right_values() {
    let (mut allocator, mut allocation) = (Allocator::default(), Allocation::default());
    for seed in 0..600 {
        let function = generate(seed, 2 + seed as usize % 25);
        allocator.allocate(&function, &MACHINE, &mut allocation);
        check_paths(&function, &allocation, seed);
    }
}

#[test]
fn a_huge_function_shares_its_slots() {
    let (function, mut allocation) = (generate(1, 10_000), Allocation::default());
    Allocator::default().allocate(&function, &MACHINE, &mut allocation);
    check_paths(&function, &allocation, 1);
    let mut distinct: Vec<_> = allocation.slot_of.iter().filter(|&&slot| slot != NONE).collect();
    let spilled = distinct.len();
    distinct.sort_unstable();
    distinct.dedup();
    assert!(distinct.len() * 50 < spilled, "{} slots for {spilled} values", distinct.len());
}
