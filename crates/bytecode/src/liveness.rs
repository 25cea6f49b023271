//! Which registers may still be read, and as what type.
//!
//! A set keeps the three bits of each register's [`Type`] number in three planes, with zero for a dead register. In
//! verified code all reads of one value agree on its type, so joining two sets is a plain `or`.

use smallvec::SmallVec;

use crate::{Blocks, Code, Insn, Type};

/// Sixty-four registers.
type Planes = [u64; 3];

/// The indexes of the set bits of a run of words, in rising order.
#[inline]
pub(crate) fn set_bits(words: impl Iterator<Item = u64>) -> impl Iterator<Item = u32> {
    (0u32..).zip(words).flat_map(|(index, mut word)| {
        std::iter::from_fn(move || {
            let bit = word.trailing_zeros();
            word &= word.wrapping_sub(1);
            (bit < u64::BITS).then_some(index * u64::BITS + bit)
        })
    })
}

/// The live registers at one point.
#[derive(Clone, Copy, Debug)]
pub struct LiveSet<'a>(&'a [Planes]);

impl<'a> LiveSet<'a> {
    #[inline]
    pub fn contains(self, register: u32) -> bool {
        self.type_of(register) != Type::Void
    }

    /// The widened type that the register is read as, or `Void` if it is dead.
    #[inline]
    pub fn type_of(self, register: u32) -> Type {
        let [low, middle, high] = self.0[register as usize / 64].map(|plane| plane >> (register % 64) & 1);
        Type::ALL[(low | middle << 1 | high << 2) as usize].widened()
    }

    /// The live registers with their types, in rising order.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = (u32, Type)> + use<'a> {
        set_bits(self.words()).map(move |register| (register, self.type_of(register)))
    }

    /// Bit `n % 64` of word `n / 64` is set if register `n` is live.
    #[inline]
    pub fn words(self) -> impl Iterator<Item = u64> + use<'a> {
        self.0.iter().map(|[low, middle, high]| low | middle | high)
    }

    /// As [`LiveSet::words`], for references alone.
    #[inline]
    pub fn reference_words(self) -> impl Iterator<Item = u64> + use<'a> {
        const { assert!(Type::Ref as u8 == 0b101) };
        self.0.iter().map(|[low, middle, high]| low & !middle & high)
    }
}

/// Room for one [`LiveSet`].
#[derive(Clone, Default, Debug)]
pub struct LiveBuf(SmallVec<[Planes; 1]>);

impl LiveBuf {
    #[inline]
    pub fn set(&self) -> LiveSet<'_> {
        LiveSet(&self.0)
    }

    #[inline]
    fn reset(&mut self, width: usize) {
        self.0.clear();
        self.0.resize(width, [0; 3]);
    }

    #[inline]
    fn join(&mut self, other: LiveSet<'_>) {
        for (own, other) in self.0.iter_mut().zip(other.0) {
            *own = [own[0] | other[0], own[1] | other[1], own[2] | other[2]];
        }
    }

    /// Turns the set after `insn` into what must survive while it runs.
    #[inline]
    fn step_over_result(&mut self, insn: &Insn, in_handlers: Option<&LiveBuf>) {
        if let Some((register, _)) = insn.defined() {
            self.0[register as usize / 64].iter_mut().for_each(|plane| *plane &= !(1 << (register % 64)));
        }
        if let Some(in_handlers) = in_handlers
            && insn.can_throw()
        {
            self.join(in_handlers.set());
        }
    }

    #[inline]
    fn step_over_operands(&mut self, code: &Code<'_>, insn: &Insn) {
        let words = self.0.as_mut_slice();
        insn.for_each_use(code, |register, ty| {
            for (bit, plane) in words[register as usize / 64].iter_mut().enumerate() {
                *plane |= (ty as u64 >> bit & 1) << (register % 64);
            }
        });
    }
}

/// A point at an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Point {
    /// Before it reads its operands.
    Before,
    /// When it has read its operands and has not yet written its result or thrown: during a call, say.
    During,
    /// When it has completed without throwing.
    After,
}

/// The blocks of a method and the live registers at their starts. Reuse one to avoid allocating.
#[derive(Default, Debug)]
pub struct Liveness {
    blocks: Blocks,
    /// Words in each set.
    width: usize,
    live_in: Vec<Planes>,
    /// For each block, the last round in which its set grew.
    changed_in: Vec<u32>,
}

impl Liveness {
    pub fn new(code: &Code<'_>) -> Liveness {
        let mut liveness = Liveness::default();
        liveness.compute(code);
        liveness
    }

    pub fn compute(&mut self, code: &Code<'_>) {
        self.blocks.compute(code);
        let count = self.blocks.all().len();
        self.width = (code.register_count as usize).div_ceil(64);
        self.live_in.clear();
        self.live_in.resize(count * self.width, [0; 3]);
        self.changed_in.clear();
        self.changed_in.resize(count, 0);
        let mut live = LiveBuf::default();
        for round in 1.. {
            let mut changed = false;
            for block in (0..count as u32).rev() {
                if round > 1 && !self.has_stale_input(code, block, round) {
                    continue;
                }
                self.walk(code, block, &mut live, |_, _, _| true);
                let stored = &mut self.live_in[block as usize * self.width..][..self.width];
                if *stored != *live.0 {
                    stored.copy_from_slice(&live.0);
                    self.changed_in[block as usize] = round;
                    changed = true;
                }
            }
            if !changed || !self.blocks.has_backward_edge() {
                break;
            }
        }
    }

    /// Whether a successor's set has grown since the block's turn in the previous round.
    fn has_stale_input(&self, code: &Code<'_>, block: u32, round: u32) -> bool {
        let mut next = self.blocks.successors(block).iter().copied().chain(self.blocks.handler_blocks(code, block));
        next.any(|next| self.changed_in[next as usize] + u32::from(next <= block) >= round)
    }

    #[inline]
    pub fn blocks(&self) -> &Blocks {
        &self.blocks
    }

    /// The registers live at the start of a block.
    #[inline]
    pub fn live_in(&self, block: u32) -> LiveSet<'_> {
        LiveSet(&self.live_in[block as usize * self.width..][..self.width])
    }

    /// The registers live at an instruction. Takes time in proportion to the rest of its block: to ask about many
    /// instructions, use [`Liveness::for_each_point`].
    pub fn live_at<'b>(&self, code: &Code<'_>, insn: u32, point: Point, room: &'b mut LiveBuf) -> LiveSet<'b> {
        self.walk(code, self.blocks.block_of(insn), room, |index, reached, _| (index, reached) != (insn, point));
        room.set()
    }

    /// Gives `visit` the live registers at all three points of each instruction of a block, going backwards.
    #[inline]
    pub fn for_each_point(&self, code: &Code<'_>, block: u32, mut visit: impl FnMut(u32, Point, LiveSet<'_>)) {
        self.walk(code, block, &mut LiveBuf::default(), |index, point, live| {
            visit(index, point, live);
            true
        });
    }

    /// Steps `live` backwards from the end of the block while `proceed` agrees.
    #[inline]
    fn walk(
        &self,
        code: &Code<'_>,
        block: u32,
        live: &mut LiveBuf,
        mut proceed: impl FnMut(u32, Point, LiveSet<'_>) -> bool,
    ) {
        live.reset(self.width);
        self.blocks.successors(block).iter().for_each(|&next| live.join(self.live_in(next)));
        let in_handlers = (!self.blocks.handlers(block).is_empty()).then(|| {
            let mut joined = LiveBuf::default();
            joined.reset(self.width);
            self.blocks.handler_blocks(code, block).for_each(|handler| joined.join(self.live_in(handler)));
            joined
        });
        let block = self.blocks.all()[block as usize];
        for (index, insn) in (block.start..block.end).zip(&code.insns[block.insns()]).rev() {
            if !proceed(index, Point::After, live.set()) {
                return;
            }
            live.step_over_result(insn, in_handlers.as_ref());
            if !proceed(index, Point::During, live.set()) {
                return;
            }
            live.step_over_operands(code, insn);
            if !proceed(index, Point::Before, live.set()) {
                return;
            }
        }
    }
}
