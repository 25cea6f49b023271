//! What all the threads of one run share.

use crate::hierarchy::Hierarchy;
use crate::names::Names;
use crate::program::Bootstrap;
use crate::{Error, Options};
use dexel_dexfile::model::{Items, TypeId};
use hashbrown::HashSet;
use parking_lot::Mutex;

pub struct Job<'a> {
    pub options: &'a Options,
    pub items: &'a Items,
    pub names: Names,
    pub(crate) hierarchy: Hierarchy<'a>,
    bootstraps: boxcar::Vec<Bootstrap>,
    claimed: Mutex<HashSet<TypeId>>,
    warnings: Mutex<Vec<Error>>,
}

impl<'a> Job<'a> {
    pub(crate) fn new(options: &'a Options, items: &'a Items, hierarchy: Hierarchy<'a>) -> Job<'a> {
        let (bootstraps, claimed, warnings) = Default::default();
        Job { options, items, names: Names::new(items), hierarchy, bootstraps, claimed, warnings }
    }

    pub fn bootstrap(&self, number: u32) -> &Bootstrap {
        &self.bootstraps[number as usize]
    }

    pub fn add_bootstrap(&self, bootstrap: Bootstrap) -> u32 {
        self.bootstraps.push(bootstrap) as u32
    }

    /// True for just one of the callers with this class.
    pub(crate) fn claim(&self, ty: TypeId) -> bool {
        self.claimed.lock().insert(ty)
    }

    /// Equal warnings are reported once.
    pub fn warn(&self, warning: Error) {
        self.warnings.lock().push(warning);
    }

    pub(crate) fn take_warnings(&self) -> Vec<Error> {
        let mut warnings = std::mem::take(&mut *self.warnings.lock());
        warnings.sort_unstable();
        warnings.dedup();
        warnings
    }
}
