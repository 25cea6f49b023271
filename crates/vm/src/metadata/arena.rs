//! Memory for metadata: plain data at 32-bit addresses, freed a class loader at a time.

use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::sync::atomic::{AtomicU32, Ordering};

use dexel_abi::memory::{CHANGING_METADATA, FIXED_METADATA};
use parking_lot::Mutex;

use crate::os;

const SMALLEST_CHUNK: usize = 4 << 10;
const LARGEST_SHARED_CHUNK: usize = 256 << 10;

/// The address of a `T` in an arena, or zero. Valid for as long as the loader that owns it.
#[repr(transparent)]
pub struct Link<T>(AtomicU32, PhantomData<T>);

impl<T: 'static> Link<T> {
    pub const fn none() -> Self {
        Link(AtomicU32::new(0), PhantomData)
    }

    pub fn new(target: Option<&'static T>) -> Self {
        Link(AtomicU32::new(target.map_or(0, address_of)), PhantomData)
    }

    #[inline]
    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: only the addresses of arena values of type `T` are ever stored.
        unsafe { (self.0.load(Ordering::Acquire) as usize as *const T).as_ref() }
    }

    pub fn set(&self, target: Option<&'static T>) {
        self.0.store(target.map_or(0, address_of), Ordering::Release);
    }
}

/// The address of a `T` in an arena.
#[repr(transparent)]
pub struct Ptr<T>(u32, PhantomData<T>);

impl<T: 'static> Ptr<T> {
    pub fn new(target: &'static T) -> Self {
        Ptr(address_of(target), PhantomData)
    }

    /// # Safety
    /// A `T` must be at `address` before the pointer is followed.
    pub unsafe fn from_address(address: u32) -> Self {
        Ptr(address, PhantomData)
    }

    #[inline]
    pub fn get(self) -> &'static T {
        // SAFETY: made from a reference to an arena value.
        unsafe { &*(self.0 as usize as *const T) }
    }
}

impl<T> Clone for Ptr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ptr<T> {}

impl<T: 'static> Deref for Ptr<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.get()
    }
}

/// A slice in an arena.
#[repr(C)]
pub struct Span<T> {
    address: u32,
    len: u32,
    element: PhantomData<T>,
}

impl<T: 'static> Span<T> {
    pub const EMPTY: Span<T> = Span { address: align_of::<T>() as u32, len: 0, element: PhantomData };

    #[inline]
    pub fn get(self) -> &'static [T] {
        // SAFETY: an arena made the span from `len` initialized values.
        unsafe { std::slice::from_raw_parts(self.address as usize as *const T, self.len as usize) }
    }

    pub fn address(self) -> u32 {
        self.address
    }

    /// # Safety
    /// `len` values of `T` must be at `address` before the span is read.
    pub unsafe fn from_parts(address: usize, len: usize) -> Self {
        Span { address: address as u32, len: len as u32, element: PhantomData }
    }
}

impl<T> Clone for Span<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Span<T> {}

#[inline]
pub fn address_of<T>(value: &T) -> u32 {
    let address = value as *const T as usize;
    debug_assert!(address < CHANGING_METADATA.end);
    address as u32
}

/// One of the two address ranges, handed out in chunks whose sizes are powers of two.
struct Region {
    unused: Range<usize>,
    free: [Vec<usize>; 32],
    used: usize,
}

static FIXED: Mutex<Region> = Mutex::new(Region { unused: FIXED_METADATA, used: 0, free: [const { Vec::new() }; 32] });
static CHANGING: Mutex<Region> =
    Mutex::new(Region { unused: CHANGING_METADATA, used: 0, free: [const { Vec::new() }; 32] });

impl Region {
    fn take(&mut self, size: usize) -> usize {
        self.used += size;
        self.free[size.ilog2() as usize].pop().unwrap_or_else(|| {
            if self.unused.len() < size {
                os::fatal("out of memory for class metadata");
            }
            self.unused.start += size;
            self.unused.start - size
        })
    }
}

pub fn map_regions() -> Result<(), String> {
    os::map_fixed(FIXED_METADATA.start..CHANGING_METADATA.end, libc::PROT_READ | libc::PROT_WRITE)
}

/// Bytes of both regions that arenas hold.
pub fn used_bytes() -> usize {
    FIXED.lock().used + CHANGING.lock().used
}

/// The fixed and the changing addresses that have ever been handed out.
pub(crate) fn used_ranges() -> [Range<usize>; 2] {
    [FIXED_METADATA.start..FIXED.lock().unused.start, CHANGING_METADATA.start..CHANGING.lock().unused.start]
}

/// Leaves what is below these addresses to an image.
pub(crate) fn skip_to(fixed: usize, changing: usize) {
    (FIXED.lock().unused.start, CHANGING.lock().unused.start) = (fixed, changing);
}

#[derive(Default)]
struct Chunks {
    room: Range<usize>,
    all: Vec<Range<usize>>,
}

/// A bump allocator of zeroed memory in one region. Values in it are never dropped.
pub struct Arena {
    region: &'static Mutex<Region>,
    chunks: Mutex<Chunks>,
}

impl Arena {
    const fn new(region: &'static Mutex<Region>) -> Arena {
        Arena { region, chunks: Mutex::new(Chunks { room: 0..0, all: Vec::new() }) }
    }

    pub const fn fixed() -> Arena {
        Arena::new(&FIXED)
    }

    pub const fn changing() -> Arena {
        Arena::new(&CHANGING)
    }

    /// The address of `size` zero bytes, aligned to eight.
    pub fn zeroed(&self, size: usize) -> usize {
        let size = size.max(1).next_multiple_of(8);
        let mut chunks = self.chunks.lock();
        if chunks.room.len() < size {
            let usual = (SMALLEST_CHUNK << chunks.all.len().min(16)).min(LARGEST_SHARED_CHUNK);
            let length = usual.max(size.next_power_of_two());
            let start = self.region.lock().take(length);
            chunks.all.push(start..start + length);
            chunks.room = start..start + length;
        }
        chunks.room.start += size;
        chunks.room.start - size
    }

    pub fn put<T: 'static>(&self, value: T) -> &'static T {
        &self.collect([value].into_iter()).get()[0]
    }

    pub fn copy<T: Copy + 'static>(&self, values: &[T]) -> Span<T> {
        if values.is_empty() {
            return Span::EMPTY;
        }
        let address = self.zeroed(size_of_val(values));
        // SAFETY: the memory is fresh, aligned and large enough, and is filled before the span is made.
        unsafe {
            std::ptr::copy_nonoverlapping(values.as_ptr(), address as *mut T, values.len());
            Span::from_parts(address, values.len())
        }
    }

    pub fn collect<T: 'static>(&self, values: impl ExactSizeIterator<Item = T>) -> Span<T> {
        self.collect_at_most(values.len(), values)
    }

    pub fn collect_at_most<T: 'static>(&self, room: usize, values: impl Iterator<Item = T>) -> Span<T> {
        const { assert!(align_of::<T>() <= 8) };
        let address = self.zeroed(room * size_of::<T>());
        let mut len = 0;
        for value in values.take(room) {
            // SAFETY: `len < room`, and the memory is fresh and aligned.
            unsafe { (address as *mut T).add(len).write(value) };
            len += 1;
        }
        // SAFETY: `len` values were written.
        unsafe { Span::from_parts(address, len) }
    }

    pub fn ranges(&self) -> Vec<Range<usize>> {
        self.chunks.lock().all.clone()
    }

    /// # Safety
    /// Nothing in the arena may be used again.
    pub unsafe fn free(self) {
        let mut region = self.region.lock();
        for chunk in self.chunks.into_inner().all {
            // SAFETY: the pages are the arena's own, and read as zeros afterwards.
            unsafe { libc::madvise(chunk.start as *mut _, chunk.len(), libc::MADV_DONTNEED) };
            region.used -= chunk.len();
            region.free[chunk.len().ilog2() as usize].push(chunk.start);
        }
    }

    /// `len` words that start at zero.
    pub fn words(&self, len: usize) -> Span<AtomicU32> {
        // SAFETY: zero is a valid `AtomicU32`.
        unsafe { Span::from_parts(self.zeroed(4 * len), len) }
    }
}
