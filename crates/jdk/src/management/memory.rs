//! `MemoryMXBean`, and the beans of the pools and collectors.
//!
//! The spaces of the heap share one budget, so it is one pool.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use dexel_abi::memory::{CHANGING_METADATA, FIXED_METADATA};
use dexel_heap::CollectionTotals;
use dexel_vm::metadata::arena;
use dexel_vm::statistics::Counter;
use dexel_vm::{Global, Handle, Java, Loader, Thread, Value, class, field, jit, method, vm};

use super::collections;
use crate::natives::{Table, natives};

pub(super) const POOL: &str = "sun/management/MemoryPoolImpl";
const MANAGER: &str = "sun/management/MemoryManagerImpl";
/// It is in a module that a trimmed runtime may lack.
pub(super) const RICH_COLLECTOR: &str = "com/sun/management/internal/GarbageCollectorExtImpl";

pub(super) struct Pool {
    name: &'static str,
    pub managers: &'static [&'static str],
    /// Its initial, used, committed and largest size.
    sizes: fn() -> [usize; 4],
}

const YOUNG_COLLECTOR: &str = "Dexel Young";
pub(super) const HEAP: usize = 0;

pub(super) const POOLS: [Pool; 3] = [
    Pool {
        name: "Heap",
        managers: &[YOUNG_COLLECTOR, "Dexel Old"],
        sizes: || {
            let heap = vm().heap.statistics();
            [vm().options.heap.initial_size.unwrap_or(0), heap.used, heap.committed, heap.maximum]
        },
    },
    Pool {
        name: "Metaspace",
        managers: &["Metaspace Manager"],
        sizes: || {
            let used = arena::used_bytes();
            [0, used, used, FIXED_METADATA.len() + CHANGING_METADATA.len()]
        },
    },
    Pool {
        name: "CodeCache",
        managers: &["CodeCacheManager"],
        sizes: || {
            let (used, most) = jit::code_usage();
            [0, used, most.max(used), jit::code_capacity().max(most).max(used)]
        },
    },
];

/// What the program has set. The log itself is chosen on the command line.
static IS_VERBOSE: AtomicBool = AtomicBool::new(false);
/// The most that each pool was seen to use and to commit.
static PEAKS: [[Counter; 2]; POOLS.len()] = [const { [const { Counter::new() }; 2] }; POOLS.len()];

pub(crate) const NATIVES: Table = natives! {
    "sun/management/VMManagementImpl" {
        "getVerboseGC" => |_| IS_VERBOSE.load(Relaxed) || vm().options.heap.verbose;
    }
    "sun/management/MemoryImpl" {
        "getMemoryPools0" => |t| pool_array(t, beans(t)?)?;
        "getMemoryManagers0" => |t| manager_array(t, beans(t)?)?;
        "getMemoryUsage0" => |t, _: Handle, is_heap: bool| {
            let pools = (0..POOLS.len()).filter(|&pool| (pool == HEAP) == is_heap).map(sizes);
            new_usage(t, pools.fold([0; 4], |sum, one| std::array::from_fn(|index| sum[index] + one[index])))?
        };
        "setVerboseGC" => |_, _: Handle, is_on: bool| IS_VERBOSE.store(is_on, Relaxed);
    }
    "sun/management/MemoryManagerImpl" {
        "getMemoryPools0" => |t, this: Handle| {
            let has_this = |beans: &&Beans| beans.managers.iter().any(|manager| manager.handle().is_same(this));
            pool_array(t, beans(t)?.iter().filter(has_this))?
        };
    }
    "sun/management/MemoryPoolImpl" {
        "getUsage0" => |t, this: Handle| new_usage(t, sizes(index_of(t, this)))?;
        "getPeakUsage0" => |t, this: Handle| new_usage(t, peak_sizes(index_of(t, this)))?;
        "resetPeakUsage0" => |t, this: Handle| {
            let pool = index_of(t, this);
            let [_, used, committed, _] = sizes(pool);
            PEAKS[pool].iter().zip([used, committed]).for_each(|(peak, size)| peak.set(size))
        };
        "getCollectionUsage0" => |t, this: Handle| match vm().heap.statistics().old.last {
            _ if index_of(t, this) != HEAP => Handle::NULL,
            Some(last) => new_usage(t, collections::heap_sizes(&last, last.used_after))?,
            None => new_usage(t, [0, 0, 0, sizes(HEAP)[3]])?,
        };
        // The watcher finds the thresholds and the sensors in the pool's fields.
        "setUsageThreshold0" | "setCollectionThreshold0" | "setPoolUsageSensor" | "setPoolCollectionSensor" =>
            |_| collections::watch();
        "getMemoryManagers0" => |t, this: Handle| manager_array(t, [&beans(t)?[index_of(t, this)]])?;
    }
    "sun/management/GarbageCollectorImpl" {
        "getCollectionCount" => |t, this: Handle| totals(t, this).count as i64;
        "getCollectionTime" => |t, this: Handle| totals(t, this).time.as_millis() as i64;
    }
    "com/sun/management/internal/GarbageCollectorExtImpl" {
        "setNotificationEnabled" => |_| collections::watch();
    }
    "com/sun/management/internal/GcInfoBuilder" {
        "getNumGcExtAttributes" => |_| 0;
        "fillGcAttributeInfo" => |_| ();
        "getLastGcInfo0" => |t, this: Handle, collector: Handle|
            totals(t, collector).last.map_or(Ok(Handle::NULL), |last| collections::new_info(t, this, &last))?;
    }
};

/// The objects for one row of `POOLS`.
pub(super) struct Beans {
    pub pool: Global,
    pub managers: Vec<Global>,
}

pub(super) fn beans(thread: &Thread) -> Java<&'static [Beans]> {
    static BEANS: OnceLock<Vec<Beans>> = OnceLock::new();
    if let Some(beans) = BEANS.get() {
        return Ok(beans);
    }
    let made =
        POOLS.iter().enumerate().map(|(index, pool)| new_beans(thread, pool, index == HEAP)).collect::<Java<_>>()?;
    Ok(BEANS.get_or_init(|| made))
}

fn new_beans(thread: &Thread, pool: &Pool, is_heap: bool) -> Java<Beans> {
    const FROM_NAME: &str = "(Ljava/lang/String;)V";
    let manager = match Loader::boot().load(thread, RICH_COLLECTOR.as_bytes())? {
        _ if !is_heap => method!(MANAGER, "<init>", FROM_NAME),
        Some(_) => method!(RICH_COLLECTOR, "<init>", FROM_NAME),
        None => method!("sun/management/GarbageCollectorImpl", "<init>", FROM_NAME),
    };
    let managers =
        pool.managers.iter().map(|name| manager.construct(thread, &[thread.new_string(name)?.into()]).map(Global::new));
    // A threshold of zero is off, and a negative one unsupported.
    let after_collection = if is_heap { 0i64 } else { -1 };
    let arguments = [thread.new_string(pool.name)?.into(), is_heap.into(), 0i64.into(), after_collection.into()];
    Ok(Beans {
        pool: Global::new(method!(POOL, "<init>", "(Ljava/lang/String;ZJJ)V").construct(thread, &arguments)?),
        managers: managers.collect::<Java<_>>()?,
    })
}

fn pool_array<'a>(thread: &Thread, rows: impl IntoIterator<Item = &'a Beans>) -> Java<Handle> {
    let element = class!("java/lang/management/MemoryPoolMXBean").get(thread)?;
    thread.new_array_of(element, rows.into_iter().map(|row| Ok(row.pool.handle())))
}

fn manager_array<'a>(thread: &Thread, rows: impl IntoIterator<Item = &'a Beans>) -> Java<Handle> {
    let element = class!("java/lang/management/MemoryManagerMXBean").get(thread)?;
    thread.new_array_of(element, rows.into_iter().flat_map(|row| &row.managers).map(|manager| Ok(manager.handle())))
}

fn index_of(thread: &Thread, pool: Handle) -> usize {
    let name = pool.get_ref(thread, field!(POOL, "name")).to_text();
    POOLS.iter().position(|row| row.name == name).unwrap_or(HEAP)
}

fn totals(thread: &Thread, collector: Handle) -> CollectionTotals {
    let heap = vm().heap.statistics();
    if collector.get_ref(thread, field!(MANAGER, "name")).to_text() == YOUNG_COLLECTOR { heap.young } else { heap.old }
}

pub(super) fn new_usage(thread: &Thread, sizes: [i64; 4]) -> Java<Handle> {
    method!("java/lang/management/MemoryUsage", "<init>", "(JJJJ)V").construct(thread, &sizes.map(Value::from))
}

pub(super) fn sizes(pool: usize) -> [i64; 4] {
    let now @ [_, used, committed, _] = (POOLS[pool].sizes)().map(|size| size as i64);
    PEAKS[pool].iter().zip([used, committed]).for_each(|(peak, size)| peak.raise_to(size));
    if pool == HEAP {
        PEAKS[pool][0].raise_to(now[3].min(vm().heap.take_peak() as i64));
    }
    now
}

fn peak_sizes(pool: usize) -> [i64; 4] {
    let [initial, .., maximum] = sizes(pool);
    let [used, committed] = PEAKS[pool].each_ref().map(Counter::get);
    [initial, used, committed.max(used), maximum]
}
