//! Orders moves that are meant to happen at once, in time linear in their number.

use super::{Location, MAX_REGISTERS, Machine, Move, NONE, Reg};

#[derive(Clone, Copy)]
struct Place {
    /// How many waiting moves read it.
    readers: u32,
    /// The waiting move that writes it.
    writer: u32,
}

const UNUSED: Place = Place { readers: 0, writer: NONE };

/// Between calls, every place is unused.
#[derive(Default)]
pub struct Sequencer {
    places: Vec<Place>,
}

impl Sequencer {
    fn place(&mut self, location: Location) -> &mut Place {
        let index = match location {
            Location::Constant(_) => 0,
            Location::Reg(reg) => 1 + reg.index(),
            Location::Slot(slot) => 1 + MAX_REGISTERS + slot as usize,
        };
        if index >= self.places.len() {
            self.places.resize(index + 1, UNUSED);
        }
        &mut self.places[index]
    }

    /// Appends to `out` moves that have the effect of all of `moves`, whose destinations differ.
    pub fn sequence(&mut self, moves: &[Move], machine: &Machine, out: &mut Vec<Move>) {
        let needed = || moves.iter().enumerate().filter(|(_, next)| next.from != next.to);
        for (index, next) in needed() {
            self.place(next.from).readers += 1;
            self.place(next.to).writer = index as u32;
        }
        for (_, next) in needed() {
            self.unwind(next.to, moves, out);
        }
        // Only cycles are left.
        for (_, next) in needed() {
            if std::mem::replace(&mut self.place(next.to).writer, NONE) != NONE {
                let scratch = Location::Reg(Reg(machine.scratch[next.kind.class()]));
                out.push(Move { to: scratch, ..*next });
                self.place(next.from).readers -= 1;
                self.unwind(next.from, moves, out);
                out.push(Move { from: scratch, ..*next });
            }
        }
    }

    /// Writes `location` if nothing waits to read it, and then whatever that sets free.
    fn unwind(&mut self, mut location: Location, moves: &[Move], out: &mut Vec<Move>) {
        loop {
            let place = self.place(location);
            if place.readers != 0 || place.writer == NONE {
                return;
            }
            let next = moves[std::mem::replace(&mut place.writer, NONE) as usize];
            out.push(next);
            location = next.from;
            self.place(location).readers -= 1;
        }
    }
}
