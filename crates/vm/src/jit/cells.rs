//! The words through which optimized code reaches constant objects. The collector updates them, so code is never
//! patched; and they lie apart from the code, so that it is never written.

use std::ops::Range;

use dexel_abi::Ref;
use dexel_abi::memory::OPTIMIZED_CODE;
use parking_lot::Mutex;

use crate::{Handle, vm};

pub(super) const AREA: Range<usize> = OPTIMIZED_CODE.end - (16 << 20)..OPTIMIZED_CODE.end;
const CELL_SIZE: usize = size_of::<Ref>();

/// A cell that is not in use holds null.
struct Table {
    area: Range<usize>,
    end: usize,
    free: Vec<u32>,
    /// Every cell that holds a young object is among these, once.
    young: Vec<u32>,
}

const fn table(area: Range<usize>) -> Mutex<Table> {
    Mutex::new(Table { end: area.start, area, free: Vec::new(), young: Vec::new() })
}

const MIDDLE: usize = AREA.start.midpoint(AREA.end);
static STRONG: Mutex<Table> = table(AREA.start..MIDDLE);
/// For code that names classes which can be unloaded. Their loader keeps its constants alive.
static WEAK: Mutex<Table> = table(MIDDLE..AREA.end);

fn cell<'a>(address: u32) -> &'a mut Ref {
    // SAFETY: the area is mapped. Cells are written only under the table's lock, during a pause or while no code
    // that reads them can run.
    unsafe { &mut *(address as usize as *mut Ref) }
}

/// The cells of one piece of code.
pub(super) struct Cells(Vec<u32>, &'static Mutex<Table>);

impl Cells {
    pub fn none() -> Cells {
        Cells(Vec::new(), &STRONG)
    }

    pub fn reserve(count: usize, is_weak: bool) -> Option<Cells> {
        let source = if is_weak { &WEAK } else { &STRONG };
        let table = &mut *source.lock();
        let fresh = count.saturating_sub(table.free.len());
        let unused = table.end..table.end + fresh * CELL_SIZE;
        if unused.end > table.area.end {
            return None;
        }
        table.end = unused.end;
        let reused = table.free.drain(table.free.len() - (count - fresh)..);
        Some(Cells(reused.chain(unused.step_by(CELL_SIZE).map(|address| address as u32)).collect(), source))
    }

    pub fn address(&self, index: usize) -> u32 {
        self.0[index]
    }

    /// The caller must be running.
    pub fn fill(&self, objects: impl Iterator<Item = Handle>) {
        let mut table = self.1.lock();
        for (&address, object) in self.0.iter().zip(objects) {
            *cell(address) = object.raw();
            if vm().heap.is_young(object.raw()) {
                table.young.push(address);
            }
        }
    }
}

impl Drop for Cells {
    fn drop(&mut self) {
        let mut table = self.1.lock();
        self.0.iter().for_each(|&address| *cell(address) = Ref::NULL);
        table.young.retain(|&address| !cell(address).is_null());
        table.free.append(&mut self.0);
    }
}

pub(crate) fn visit_roots(young_only: bool, visit: &mut dyn FnMut(&mut Ref)) {
    visit_cells(&mut STRONG.lock(), young_only, visit);
}

pub(crate) fn sweep_weak_cells(young_only: bool, survivor: &mut dyn FnMut(Ref) -> Option<Ref>) {
    visit_cells(&mut WEAK.lock(), young_only, &mut |cell| {
        *cell = Some(*cell).filter(|object| !object.is_null()).and_then(&mut *survivor).unwrap_or(Ref::NULL);
    });
}

fn visit_cells(table: &mut Table, young_only: bool, visit: &mut dyn FnMut(&mut Ref)) {
    if young_only {
        table.young.retain(|&address| {
            visit(cell(address));
            vm().heap.is_young(*cell(address))
        });
    } else {
        // Any object may be young after this, so the next young pause looks at them all.
        let used = (table.area.start as u32..table.end as u32).step_by(CELL_SIZE);
        table.young = used.filter(|&address| !cell(address).is_null()).collect();
        table.young.iter().for_each(|&address| visit(cell(address)));
    }
}
