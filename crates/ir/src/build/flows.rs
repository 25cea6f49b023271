//! The flows of the bodies in a graph. Those of small bodies outlast it, since the same few are inlined everywhere.

use std::ops::Index;

use hashbrown::HashMap;

use super::flow::Flow;
use crate::{Body, BodyId, Environment, Site};

/// This many flows at the start of the list last, each at the place that its body's id hashes to.
const LASTING: usize = 256;
/// In instructions.
const SMALL: usize = 24;

#[derive(Clone, Copy)]
struct Tenant {
    body: BodyId,
    /// The last compilation that used it.
    used_in: u64,
}

#[derive(Default)]
pub(super) struct Flows {
    all: Vec<Flow>,
    /// Empty if nothing may last.
    tenants: Vec<Option<Tenant>>,
    others: HashMap<(BodyId, Option<u32>), usize>,
    compilation: u64,
    epoch: Option<u32>,
}

impl Flows {
    pub fn restart(&mut self, epoch: Option<u32>) {
        self.others.clear();
        self.compilation += 1;
        if std::mem::replace(&mut self.epoch, epoch) != epoch {
            self.tenants = vec![None; if epoch.is_some() { LASTING } else { 0 }];
        }
    }

    /// Gives the index of the body's flow.
    pub fn find(&mut self, body: &Body, osr: Option<u32>, environment: &dyn Environment, casts_assign: bool) -> usize {
        let may_last = osr.is_none() && body.code.insns.len() <= SMALL && body.code.handlers.is_empty();
        let home = (body.id.wrapping_mul(0x9e37_79b9) >> 16) as usize % LASTING;
        let is_free = |tenant: &&mut Option<Tenant>| {
            may_last && tenant.is_none_or(|old| old.body == body.id || old.used_in != self.compilation)
        };
        let (index, is_known) = match self.tenants.get_mut(home).filter(is_free) {
            Some(tenant) => {
                let old = tenant.replace(Tenant { body: body.id, used_in: self.compilation });
                (home, old.is_some_and(|old| old.body == body.id))
            }
            None => {
                let fresh = self.tenants.len() + self.others.len();
                let index = *self.others.entry((body.id, osr)).or_insert(fresh);
                (index, index != fresh)
            }
        };
        if !is_known {
            self.all.resize_with(self.all.len().max(index + 1), Flow::default);
            let (flow, handlers) = (&mut self.all[index], body.code.handlers.iter());
            flow.entered.clear();
            flow.entered.extend(
                handlers.map(|handler| environment.handler_entered(Site { body: body.id, insn: handler.target })),
            );
            flow.compute(&body.code, osr, casts_assign);
        }
        index
    }
}

impl Index<usize> for Flows {
    type Output = Flow;

    #[inline]
    fn index(&self, index: usize) -> &Flow {
        &self.all[index]
    }
}
