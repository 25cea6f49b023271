//! `MemoryMXBean`, and the beans of the pools and collectors.
//!
//! The spaces of the heap share one budget, so it is one pool. No pool has thresholds.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use dexel_abi::memory::{CHANGING_METADATA, FIXED_METADATA};
use dexel_heap::CollectionTotals;
use dexel_vm::metadata::arena;
use dexel_vm::statistics::Counter;
use dexel_vm::{Global, Handle, Java, Thread, Value, class, field, method, vm};

use crate::natives::{Table, natives};

const POOL: &str = "sun/management/MemoryPoolImpl";
const MANAGER: &str = "sun/management/MemoryManagerImpl";
const HEAP: &str = "Heap";
const METADATA: &str = "Metaspace";
const YOUNG_COLLECTOR: &str = "Dexel Young";
const OLD_COLLECTOR: &str = "Dexel Old";
const METADATA_MANAGER: &str = "Metaspace Manager";
const NO_THRESHOLD: i64 = -1;

/// What the program has set. The log itself is chosen on the command line.
static IS_VERBOSE: AtomicBool = AtomicBool::new(false);
/// The most that each pool was seen to use and to commit.
static PEAKS: [[Counter; 2]; 2] = [const { [const { Counter::new() }; 2] }; 2];

pub(crate) const NATIVES: Table = natives! {
    "sun/management/VMManagementImpl" {
        "getVerboseGC" => |_| IS_VERBOSE.load(Relaxed) || vm().options.heap.verbose;
    }
    "sun/management/MemoryImpl" {
        "getMemoryPools0" => |t| pool_array(t, &beans(t)?.pools)?;
        "getMemoryManagers0" => |t| manager_array(t, &beans(t)?.managers)?;
        "getMemoryUsage0" => |t, _: Handle, is_heap: bool| usage(is_heap).to_object(t)?;
        "setVerboseGC" => |_, _: Handle, is_on: bool| IS_VERBOSE.store(is_on, Relaxed);
    }
    "sun/management/MemoryManagerImpl" {
        "getMemoryPools0" => |t, this: Handle| {
            let index = usize::from(manager_name(t, this) == METADATA_MANAGER);
            pool_array(t, &beans(t)?.pools[index..=index])?
        };
    }
    "sun/management/MemoryPoolImpl" {
        "getUsage0" => |t, this: Handle| usage(is_heap(this)).to_object(t)?;
        "getPeakUsage0" => |t, this: Handle| peak_usage(is_heap(this)).to_object(t)?;
        "resetPeakUsage0" => |_, this: Handle| PEAKS[usize::from(is_heap(this))].iter().for_each(|peak| peak.set(0));
        "getCollectionUsage0" => |_| Handle::NULL;
        "getMemoryManagers0" => |t, this: Handle| {
            let (collectors, others) = beans(t)?.managers.split_at(2);
            manager_array(t, if is_heap(this) { collectors } else { others })?
        };
    }
    "sun/management/GarbageCollectorImpl" {
        "getCollectionCount" => |t, this: Handle| totals(t, this).count as i64;
        "getCollectionTime" => |t, this: Handle| totals(t, this).time.as_millis() as i64;
    }
    // Single collections are not recorded, which the beans allow for.
    "com/sun/management/internal/GarbageCollectorExtImpl" {
        "setNotificationEnabled" => |_| ();
    }
    "com/sun/management/internal/GcInfoBuilder" {
        "getNumGcExtAttributes" => |_| 0;
        "fillGcAttributeInfo" => |_| ();
        "getLastGcInfo0" => |_| Handle::NULL;
    }
};

struct Beans {
    /// The heap's, then the metadata's.
    pools: [Global; 2],
    /// The two collectors, then the metadata's.
    managers: [Global; 3],
}

fn beans(thread: &Thread) -> Java<&'static Beans> {
    static BEANS: OnceLock<Beans> = OnceLock::new();
    if let Some(beans) = BEANS.get() {
        return Ok(beans);
    }
    let pool = |name: &str| {
        let arguments =
            [thread.new_string(name)?.into(), (name == HEAP).into(), NO_THRESHOLD.into(), NO_THRESHOLD.into()];
        method!(POOL, "<init>", "(Ljava/lang/String;ZJJ)V").construct(thread, &arguments)
    };
    // The richer bean is in a module that a trimmed runtime may lack.
    const RICH_COLLECTOR: &str = "com/sun/management/internal/GarbageCollectorExtImpl";
    let collector = match dexel_vm::Loader::boot().load(thread, RICH_COLLECTOR.as_bytes())? {
        Some(_) => method!(RICH_COLLECTOR, "<init>", "(Ljava/lang/String;)V"),
        None => method!("sun/management/GarbageCollectorImpl", "<init>", "(Ljava/lang/String;)V"),
    };
    let named = |name: &str| Ok([Value::from(thread.new_string(name)?)]);
    let pools = [pool(HEAP)?, pool(METADATA)?];
    let managers = [
        collector.construct(thread, &named(YOUNG_COLLECTOR)?)?,
        collector.construct(thread, &named(OLD_COLLECTOR)?)?,
        method!(MANAGER, "<init>", "(Ljava/lang/String;)V").construct(thread, &named(METADATA_MANAGER)?)?,
    ];
    Ok(BEANS.get_or_init(|| Beans { pools: pools.map(Global::new), managers: managers.map(Global::new) }))
}

fn pool_array(thread: &Thread, pools: &[Global]) -> Java<Handle> {
    let element = class!("java/lang/management/MemoryPoolMXBean").get(thread)?;
    thread.new_array_of(element, pools.iter().map(|pool| Ok(pool.handle())))
}

fn manager_array(thread: &Thread, managers: &[Global]) -> Java<Handle> {
    let element = class!("java/lang/management/MemoryManagerMXBean").get(thread)?;
    thread.new_array_of(element, managers.iter().map(|manager| Ok(manager.handle())))
}

fn is_heap(pool: Handle) -> bool {
    pool.get::<u8>(field!(POOL, "isHeap")) != 0
}

fn manager_name(thread: &Thread, manager: Handle) -> String {
    manager.get_ref(thread, field!(MANAGER, "name")).to_text()
}

fn totals(thread: &Thread, collector: Handle) -> CollectionTotals {
    let heap = vm().heap.statistics();
    if manager_name(thread, collector) == YOUNG_COLLECTOR { heap.young } else { heap.old }
}

struct Usage {
    initial: i64,
    used: i64,
    committed: i64,
    maximum: i64,
}

impl Usage {
    fn to_object(&self, thread: &Thread) -> Java<Handle> {
        let arguments = [self.initial, self.used, self.committed, self.maximum].map(Value::from);
        method!("java/lang/management/MemoryUsage", "<init>", "(JJJJ)V").construct(thread, &arguments)
    }
}

fn usage(is_heap: bool) -> Usage {
    let sizes = if is_heap {
        let heap = vm().heap.statistics();
        [vm().options.heap.initial_size.unwrap_or(0), heap.used, heap.committed, heap.maximum]
    } else {
        let used = arena::committed_bytes();
        [0, used, used, FIXED_METADATA.len() + CHANGING_METADATA.len()]
    };
    let [initial, used, committed, maximum] = sizes.map(|size| size as i64);
    let [most_used, most_committed] = &PEAKS[usize::from(is_heap)];
    most_used.raise_to(used);
    most_committed.raise_to(committed);
    Usage { initial, used, committed, maximum }
}

fn peak_usage(is_heap: bool) -> Usage {
    let now = usage(is_heap);
    let [used, committed] = PEAKS[usize::from(is_heap)].each_ref().map(Counter::get);
    Usage { used, committed: committed.max(used), ..now }
}
