//! Telling the beans of single collections: `GcInfo`, notifications, and the pools' thresholds.

use std::sync::Once;
use std::time::Instant;

use dexel_heap::{Cause, Collection};
use dexel_vm::{Handle, Java, Thread, Value, class, field, method, vm};

use super::memory::{self, HEAP, POOL, POOLS, RICH_COLLECTOR};
use super::note_start;
use crate::jni::boundary::Env;
use crate::jni::spawn_daemon;

/// Starts the thread that passes on each collection, once something listens.
pub(super) fn watch() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let collections = vm().heap.observe();
        let started = spawn_daemon("Notification Thread", move |thread| {
            for collection in collections {
                // What a listener throws is its own affair.
                Env::of(thread)
                    .run(|thread| Ok(announce(thread, &collection).is_ok() || thread.take_exception().is_some()));
            }
        });
        started.unwrap_or_else(|error| eprintln!("dexel: cannot start the thread of memory notifications: {error}"));
    });
}

fn millis_since_start(instant: Instant) -> Value {
    (instant.saturating_duration_since(note_start().0).as_millis() as i64).into()
}

/// The heap's sizes when `used` bytes were taken, around a collection.
pub(super) fn heap_sizes(collection: &Collection, used: usize) -> [i64; 4] {
    let [initial, .., maximum] = memory::sizes(HEAP);
    let [used, committed] = [used, collection.committed.max(used)].map(|size| maximum.min(size as i64));
    [initial, used, committed, maximum]
}

pub(super) fn new_info(thread: &Thread, builder: Handle, collection: &Collection) -> Java<Handle> {
    let element = class!("java/lang/management/MemoryUsage").get(thread)?;
    let usages = |used| {
        let sizes = |pool| if pool == HEAP { heap_sizes(collection, used) } else { memory::sizes(pool) };
        thread.new_array_of(element, (0..POOLS.len()).map(|pool| memory::new_usage(thread, sizes(pool))))
    };
    let arguments = [
        builder.into(),
        (collection.number as i64).into(),
        millis_since_start(collection.started),
        millis_since_start(collection.ended),
        usages(collection.used_before)?.into(),
        usages(collection.used_after)?.into(),
        thread.new_array_of(class!("java/lang/Object").get(thread)?, [])?.into(),
    ];
    let constructor = method!(
        "com/sun/management/GcInfo",
        "<init>",
        "(Lcom/sun/management/internal/GcInfoBuilder;JJJ[Ljava/lang/management/MemoryUsage;[Ljava/lang/management/MemoryUsage;[Ljava/lang/Object;)V"
    );
    constructor.construct(thread, &arguments)
}

fn announce(thread: &Thread, collection: &Collection) -> Java<()> {
    let beans = memory::beans(thread)?;
    for (index, row) in beans.iter().enumerate() {
        let sizes = if index == HEAP { heap_sizes(collection, collection.used_after) } else { memory::sizes(index) };
        check_thresholds(thread, row.pool.handle(), sizes, !collection.is_young)?;
    }
    let index = usize::from(!collection.is_young);
    let collector = beans[HEAP].managers[index].handle();
    if !class!(RICH_COLLECTOR).has_instance(collector) {
        return Ok(());
    }
    let builder = method!(RICH_COLLECTOR, "getGcInfoBuilder", "()Lcom/sun/management/internal/GcInfoBuilder;");
    let info = new_info(thread, builder.call(thread, &[collector.into()])?.object(), collection)?;
    let cause = match collection.cause {
        Cause::Allocation | Cause::BeforeOutOfMemory => "Allocation Failure",
        Cause::Background => "Background",
        Cause::Explicit => "System.gc()",
        Cause::Requested => "Diagnostic Command",
    };
    let mut arguments = vec![collector.into(), millis_since_start(collection.ended)];
    for text in [POOLS[HEAP].managers[index], ["end of minor GC", "end of major GC"][index], cause] {
        arguments.push(thread.new_string(text)?.into());
    }
    arguments.push(info.into());
    let notify = method!(
        RICH_COLLECTOR,
        "createGCNotification",
        "(JLjava/lang/String;Ljava/lang/String;Ljava/lang/String;Lcom/sun/management/GcInfo;)V"
    );
    notify.call(thread, &arguments).map(drop)
}

/// The usage threshold fires as it is crossed; the other one after each collection of the whole heap that ends above it.
fn check_thresholds(thread: &Thread, pool: Handle, sizes @ [_, used, ..]: [i64; 4], is_full: bool) -> Java<()> {
    const SENSOR: &str = "sun/management/Sensor";
    let usage = Some((field!(POOL, "usageThreshold"), field!(POOL, "usageSensor"), false));
    let collected = is_full.then(|| (field!(POOL, "collectionThreshold"), field!(POOL, "gcSensor"), true));
    for (threshold, sensor, repeats) in usage.into_iter().chain(collected) {
        let sensor = pool.get_ref(thread, sensor);
        let is_over = (1..=used).contains(&pool.get(threshold));
        let is_on = sensor.get::<u8>(field!(SENSOR, "on")) != 0;
        if is_over && (repeats || !is_on) {
            let usage = memory::new_usage(thread, sizes)?;
            method!(SENSOR, "trigger", "(ILjava/lang/management/MemoryUsage;)V")
                .call(thread, &[sensor.into(), 1.into(), usage.into()])?;
        } else if is_on && !is_over {
            method!(SENSOR, "clear", "()V").call(thread, &[sensor.into()])?;
        }
    }
    Ok(())
}
