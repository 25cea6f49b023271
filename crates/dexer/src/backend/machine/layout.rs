//! Orders the blocks so that few gotos are needed: as in the source, with the blocks that can only throw last.

use super::Machine;
use crate::backend::lir::{Label, NONE};
use dexel_dexfile::Flow;

#[derive(Clone, Copy, Default)]
pub struct Placement {
    is_placed: bool,
    is_cold: bool,
    /// How many earlier blocks that are not yet placed need a goto unless it follows them.
    claims: u32,
    /// How many earlier blocks that are not yet placed branch to it.
    branches: u32,
}

impl Machine {
    pub(super) fn lay_out(&mut self) {
        let mut placements = std::mem::take(&mut self.placements);
        placements.clear();
        placements.resize(self.blocks.len(), Placement::default());
        for &label in self.order[1..].iter().rev() {
            let (flow, next) = (self.flow(label), self.blocks[label as usize].next);
            let branches = if matches!(flow, Flow::Branch | Flow::Switch) { self.targets_of(label) } else { &[] };
            let only_throws = || {
                next != NONE && branches.iter().chain([&next]).all(|&successor| placements[successor as usize].is_cold)
            };
            placements[label as usize].is_cold = flow == Flow::Throw || only_throws();
        }
        for &label in &self.order {
            self.count_wishes(label, &mut placements, 1);
        }

        let mut starts = std::mem::take(&mut self.labels);
        starts.clone_from(&self.order);
        starts[1..].sort_by_key(|&label| (placements[label as usize].is_cold, self.blocks[label as usize].source));
        self.order.clear();
        // A block that another has a claim on follows that one. Only a cycle of claims is left for the second round.
        for is_last_round in [false, true] {
            for &start in &starts {
                let placement = placements[start as usize];
                let mut next = Some(start).filter(|_| !placement.is_placed && (placement.claims == 0 || is_last_round));
                while let Some(label) = next {
                    self.order.push(label);
                    placements[label as usize].is_placed = true;
                    self.count_wishes(label, &mut placements, u32::MAX);
                    next = self.best_follower(label, &placements);
                }
            }
        }
        (self.labels, self.placements) = (starts, placements);
    }

    /// The blocks that this one could fall into.
    fn followers(&self, label: Label) -> impl Iterator<Item = Label> + use<> {
        let taken = if self.flow(label) == Flow::Branch { self.targets_of(label)[0] } else { NONE };
        [self.blocks[label as usize].next, taken].into_iter().filter(|&follower| follower != NONE)
    }

    /// Adds `step`, which wraps, to the counts of the block's later followers.
    fn count_wishes(&self, label: Label, placements: &mut [Placement], step: u32) {
        let is_cold = placements[label as usize].is_cold;
        let is_later = |&follower: &Label| {
            (self.blocks[follower as usize].rank, follower) > (self.blocks[label as usize].rank, label)
        };
        // A branch back leaves just one block to fall into. A goto to a return is replaced by a return.
        let has_choice = self.followers(label).filter(is_later).count() > 1;
        for follower in self.followers(label).filter(is_later) {
            let wanted = &mut placements[follower as usize];
            let count = if has_choice || wanted.is_cold != is_cold { &mut wanted.branches } else { &mut wanted.claims };
            *count = count.wrapping_add(step);
        }
    }

    fn best_follower(&self, label: Label, placements: &[Placement]) -> Option<Label> {
        let is_available =
            |&follower: &Label| !placements[follower as usize].is_placed && placements[follower as usize].claims == 0;
        self.followers(label).filter(is_available).min_by_key(|&follower| {
            let placement = placements[follower as usize];
            (placement.is_cold, placement.branches > 0, self.blocks[follower as usize].source)
        })
    }
}
