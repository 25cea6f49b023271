//! Forward data flow with one value for each register.

use crate::{Block, Blocks, Code, CodeError, Op};

/// Bounds the blocks times the registers.
const MAX_VALUES: usize = 1 << 26;

pub(crate) trait Transfer {
    type Value: Copy + PartialEq;
    type Error: From<CodeError>;

    /// Applies the instruction at `index`.
    fn step(&mut self, index: usize, registers: &mut [Self::Value]) -> Result<(), Self::Error>;

    /// Only called for two values that differ.
    fn join(&mut self, known: Self::Value, incoming: Self::Value) -> Self::Value;

    /// What a register holds once the `InstanceOf` at `index` is known to have said yes of it.
    fn narrow(&mut self, _index: usize, value: Self::Value) -> Result<Self::Value, Self::Error> {
        Ok(value)
    }
}

/// The registers at the start of each block. Reuse one to avoid allocating.
#[derive(Debug)]
pub(crate) struct Forward<V> {
    pub blocks: Blocks,
    /// Set this to the registers on entry before calling [`Forward::solve`].
    pub registers: Vec<V>,
    states: States<V>,
}

#[derive(Debug)]
struct States<V> {
    at_entry: Vec<V>,
    reached: Vec<bool>,
    pending: Vec<bool>,
    /// No earlier block is pending.
    next: usize,
}

impl<V> Default for Forward<V> {
    fn default() -> Self {
        let states = States { at_entry: Vec::new(), reached: Vec::new(), pending: Vec::new(), next: 0 };
        Forward { blocks: Blocks::default(), registers: Vec::new(), states }
    }
}

impl<V: Copy + PartialEq> States<V> {
    fn flow_to(&mut self, block: u32, registers: &[V], transfer: &mut impl Transfer<Value = V>) {
        let block = block as usize;
        let state = &mut self.at_entry[block * registers.len()..][..registers.len()];
        let mut changed = !std::mem::replace(&mut self.reached[block], true);
        if changed {
            state.copy_from_slice(registers);
        } else {
            for (known, &incoming) in state.iter_mut().zip(registers).filter(|(known, incoming)| **known != **incoming)
            {
                let joined = transfer.join(*known, incoming);
                changed |= std::mem::replace(known, joined) != joined;
            }
        }
        if changed {
            self.pending[block] = true;
            self.next = self.next.min(block);
        }
    }
}

impl<V: Copy + PartialEq> Forward<V> {
    pub fn solve<T: Transfer<Value = V>>(&mut self, code: &Code<'_>, transfer: &mut T) -> Result<(), T::Error> {
        let Forward { blocks, registers, states } = self;
        blocks.compute(code);
        let (count, width) = (blocks.all().len(), registers.len());
        if count * width > MAX_VALUES {
            return Err(CodeError { offset: 0, message: "Method has too many branches and variables" }.into());
        }
        if let Some(&any) = registers.first() {
            states.at_entry.resize(count * width, any);
        }
        for flags in [&mut states.reached, &mut states.pending] {
            flags.clear();
            flags.resize(count, false);
        }
        states.flow_to(0, registers, transfer);
        while let Some(skipped) = states.pending[states.next..].iter().position(|&is_pending| is_pending) {
            states.next += skipped;
            states.pending[states.next] = false;
            let (number, block) = (states.next as u32, &blocks.all()[states.next]);
            registers.copy_from_slice(&states.at_entry[states.next * width..][..width]);
            let handlers = blocks.handler_blocks(code, number);
            for index in block.insns() {
                if !blocks.handlers(number).is_empty() && code.insns[index].can_throw() {
                    handlers.clone().for_each(|handler| states.flow_to(handler, registers, transfer));
                }
                transfer.step(index, registers)?;
            }
            let successors = blocks.successors(number);
            if let Some(test) = InstanceTest::ending(code, block) {
                states.flow_to(successors[1 - test.edge], registers, transfer);
                for register in test.registers {
                    registers[register] = transfer.narrow(test.index, registers[register])?;
                }
                states.flow_to(successors[test.edge], registers, transfer);
            } else {
                successors.iter().for_each(|&next| states.flow_to(next, registers, transfer));
            }
        }
        Ok(())
    }

    pub fn is_reached(&self, block: u32) -> bool {
        self.states.reached[block as usize]
    }

    /// Each block that is reached, with its registers on entry. They are the caller's to change.
    pub fn reached_blocks(&mut self) -> impl Iterator<Item = (&Block, &mut [V])> {
        let states = self.states.at_entry.chunks_mut(self.registers.len().max(1));
        let all = self.blocks.all().iter().zip(states).zip(&self.states.reached);
        all.filter_map(|(block, &is_reached)| is_reached.then_some(block))
    }
}

/// A branch on the result of an `InstanceOf`. DEX code may use the object as an instance after it, with no cast.
struct InstanceTest {
    index: usize,
    /// Which of the block's two successors is taken if the object is an instance.
    edge: usize,
    /// The tested register, and the one that it was just copied from.
    registers: [usize; 2],
}

impl InstanceTest {
    fn ending(code: &Code<'_>, block: &Block) -> Option<InstanceTest> {
        let [earlier @ .., test, branch] = &code.insns[block.insns()] else { return None };
        let is_tested = matches!(branch.op, Op::IfEqLit | Op::IfNeLit) && branch.b == 0 && branch.a == test.a;
        if test.op != Op::InstanceOf || !is_tested || test.a == test.b {
            return None;
        }
        let copy = earlier.last().filter(|copy| copy.op == Op::Move && copy.a == test.b && copy.b != test.a);
        let registers = [test.b as usize, copy.map_or(test.b, |copy| copy.b) as usize];
        Some(InstanceTest { index: block.end as usize - 2, edge: usize::from(branch.op == Op::IfNeLit), registers })
    }
}
