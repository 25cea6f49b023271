//! What programs can observe: references, memory limits, the log and the footprint.

use std::time::{Duration, Instant};

use dexel_abi::Ref;

use super::mock::{self, Class, Thread, element, id_of, slots_of};
use super::{for_each_plan, options};
use crate::memory::{IMAGE_AREA, KIB, MIB};
use crate::object::Object;
use crate::{Cause, HeapOptions, Runtime};

/// Gives the roots of a new reference, numbered `id`, and of its referent, numbered one more.
fn hold_reference(thread: &Thread, class: Class, id: u32) -> (usize, usize) {
    let referent = thread.hold(Class::Pair, 0, id + 1);
    let reference = thread.hold(class, 0, id);
    thread.store(Object::of(thread.root(reference)).referent(), thread.root(referent));
    (reference, referent)
}

fn referent_id(thread: &Thread, reference: usize) -> u32 {
    id_of(Object::of(thread.root(reference)).referent().load())
}

fn take_enqueued(thread: &Thread) -> Vec<u32> {
    let mut enqueued = std::mem::take(&mut *thread.vm.enqueued.lock());
    enqueued.sort();
    enqueued
}

fn check_references(thread: &Thread, collect: impl Fn()) {
    let [soft, weak, finalizer, phantom] =
        [(Class::Soft, 10), (Class::Weak, 20), (Class::Final, 30), (Class::Phantom, 40)]
            .map(|(class, id)| hold_reference(thread, class, id));
    let [weak_to_final, phantom_to_final] = [(Class::Weak, 50), (Class::Phantom, 60)].map(|(class, id)| {
        let reference = thread.hold(class, 0, id);
        thread.store(Object::of(thread.root(reference)).referent(), thread.root(finalizer.1));
        reference
    });
    thread.vm.weak_roots.lock().extend([weak.1, finalizer.1].map(|root| thread.root(root)));
    let (kept, _) = hold_reference(thread, Class::Weak, 70);

    [soft, weak, finalizer, phantom].iter().for_each(|&(_, referent)| thread.set_root(referent, Ref::NULL));
    collect();
    assert_eq!(take_enqueued(thread), [20, 30, 40, 50]);
    let references = [soft.0, weak.0, finalizer.0, phantom.0, weak_to_final, phantom_to_final, kept];
    assert_eq!(references.map(|reference| referent_id(thread, reference)), [11, 0, 31, 0, 0, 31, 71]);
    assert_eq!(thread.vm.weak_roots.lock().iter().map(|&root| id_of(root)).collect::<Vec<_>>(), [0, 31]);

    thread.heap.collect(Cause::Explicit);
    assert_eq!(take_enqueued(thread), [], "an inactive final reference is strong");
    thread.set_root(finalizer.0, Ref::NULL);
    thread.heap.collect(Cause::BeforeOutOfMemory);
    assert_eq!(take_enqueued(thread), [10, 60]);
}

#[test]
fn references_are_cleared_in_order_of_strength() {
    for flags in ["", "-XX:+ExplicitGCInvokesConcurrent"] {
        for_each_plan(flags, |options| {
            mock::run(options, |thread| check_references(thread, || thread.heap.collect(Cause::Explicit)))
        });
    }
    mock::run(options("-Xmn1m"), |thread| check_references(thread, || thread.churn(MIB + 256 * KIB)));
}

#[test]
fn an_instance_keeps_its_class_alive() {
    for_each_plan("", |options| {
        mock::run(options, |thread| {
            let mirror = thread.make(Class::Mirror, 3, 1);
            thread.vm.weak_roots.lock().push(mirror);
            Class::Unloadable.set_keeps_alive(mirror);
            let instance = thread.hold(Class::Unloadable, 0, 2);
            thread.heap.collect(Cause::Explicit);
            assert_eq!(*thread.vm.weak_roots.lock(), [mirror]);
            thread.set_root(instance, Ref::NULL);
            thread.heap.collect(Cause::Explicit);
            assert_eq!(*thread.vm.weak_roots.lock(), [Ref::NULL]);
        })
    });
}

/// Fills the table with arrays until it or the heap is full, and counts them.
fn fill(thread: &Thread, table: usize, length: usize) -> usize {
    let slots = slots_of(thread.root(table)).len();
    let add = |index| {
        thread
            .try_make(Class::Bytes, length, index as u32)
            .map(|array| thread.store(element(thread.root(table), index), array))
    };
    (0..slots).map_while(add).count()
}

#[test]
fn memory_runs_out_only_when_full_and_comes_back() {
    for length in [1000, 20_000, 200_000] {
        for_each_plan("-Xmx16m", |options| {
            mock::run(options, |thread| {
                let (soft, referent) = hold_reference(thread, Class::Soft, 1);
                thread.set_root(referent, Ref::NULL);
                let table = thread.hold(Class::Objects, 20_000, 0);
                let (filled, maximum) = (fill(thread, table, length) * length, thread.heap.statistics().maximum);
                assert!(maximum / 100 * 88 < filled && filled < maximum, "{filled} of {maximum}");
                assert_eq!(referent_id(thread, soft), 0);
                assert!(thread.try_make(Class::Bytes, 100, 0).is_some(), "there is room to make the error");
                thread.set_root(table, Ref::NULL);
                thread.make(Class::Bytes, maximum / 2, 0);
            })
        });
    }
}

#[test]
fn compaction_rescues_a_fragmented_heap() {
    for_each_plan("-Xmx32m", |options| {
        mock::run(options, |thread| {
            let table = thread.hold(Class::Objects, 40_000, 0);
            let count = fill(thread, table, 1000);
            (0..count)
                .filter(|index| index % 4 != 0)
                .for_each(|index| thread.store(element(thread.root(table), index), Ref::NULL));
            thread.make(Class::Bytes, thread.heap.statistics().maximum / 2, 0);
            assert!(
                (0..count).step_by(4).all(|index| id_of(element(thread.root(table), index).load()) == index as u32)
            );
        })
    });
}

#[test]
fn the_growth_limit_holds_until_it_is_cleared() {
    mock::run(options("-Xmx64m -XX:HeapGrowthLimit=8m"), |thread| {
        assert!(thread.try_make(Class::Bytes, 16 * MIB, 0).is_none());
        thread.heap.clear_growth_limit();
        assert!(thread.try_make(Class::Bytes, 16 * MIB, 0).is_some());
    });
}

#[test]
fn young_pauses_free_large_arrays() {
    mock::run(options("-Xmx32m -Xmn4m"), |thread| {
        (0..200).for_each(|_| _ = thread.make(Class::Bytes, MIB, 0));
        assert_eq!(thread.heap.statistics().old.count, 0);
        assert_eq!(thread.heap.allocated_bytes(&thread.local), 200 * (MIB as u64 + 16));
    });
}

#[test]
fn young_pauses_move_into_sleeps() {
    mock::run(options("-Xmn4m"), |thread| {
        let pauses = || thread.heap.statistics().young.count;
        for _ in 0..20 {
            let before = pauses();
            thread.churn(MIB);
            assert_eq!(pauses(), before);
            thread.heap.before_sleep(&thread.local, Duration::from_secs(60));
        }
        assert!((5..=7).contains(&pauses()));
    });
}

#[test]
fn an_idle_process_gives_memory_back() {
    mock::run(options("-Xmx256m -XX:IdleGCMillis=20"), |thread| {
        let table = thread.hold(Class::Objects, 64_000, 0);
        fill(thread, table, 1000);
        (0..64_000)
            .filter(|index| index % 10 != 0)
            .for_each(|index| thread.store(element(thread.root(table), index), Ref::NULL));
        let committed = || thread.heap.spaces.lock().committed();
        let deadline = Instant::now() + Duration::from_secs(60);
        while committed() > 10 * MIB && Instant::now() < deadline {
            thread.vm.blocking(&mut || std::thread::sleep(Duration::from_millis(30)));
        }
        assert!(committed() <= 10 * MIB);
    });
}

#[test]
fn an_image_keeps_what_it_points_at() {
    for_each_plan("-Xmn1m", |options| {
        mock::run(options, |thread| {
            let length = 100_000;
            Object::initialize(IMAGE_AREA.start, Class::Objects.address(), 0, length as u32);
            thread.heap.adopt_image(IMAGE_AREA.start..IMAGE_AREA.start + 16 + 4 * length, &[1]);
            let slot = element(Ref::from_address(IMAGE_AREA.start), length - 1);
            thread.churn(64 * KIB);
            thread.store(slot, thread.make(Class::Pair, 0, 5));
            for _ in 0..2 {
                thread.churn(3 * MIB);
                thread.heap.collect(Cause::Explicit);
            }
            let mut ids = Vec::new();
            thread.heap.for_each_object(&mut |object| ids.push(id_of(object)));
            assert_eq!((id_of(slot.load()), ids), (5, vec![0, 5]));
        })
    });
}

#[test]
fn the_log_counts_what_was_freed() {
    let path = std::env::temp_dir().join(format!("dexel-heap-{}.log", std::process::id()));
    let line = |flags: &str, options: HeapOptions| {
        let mut options = HeapOptions { verbose: true, log_file: Some(path.clone()), ..options };
        options.parse_flag(flags).unwrap();
        mock::run(options, |thread| {
            thread.hold(Class::Pair, 0, 1);
            thread.churn(100 * KIB);
            thread.make(Class::Bytes, 64 * KIB - 16, 0);
            thread.heap.collect(Cause::Explicit);
        });
        std::fs::read_to_string(&path).unwrap()
    };
    for_each_plan("", |options| {
        let art = line("-XX:GCLogFormat=art", options.clone());
        assert!(
            art.contains("s] Explicit ")
                && art.contains(" GC freed 100(100KB) AllocSpace objects, 1(64KB) LOS objects, 99% free, 24B/"),
            "{art}"
        );
        assert!(line("-XX:GCLogFormat=dalvik", options.clone()).contains("s] GC_EXPLICIT freed 164K, 99% free 0K/"));
        assert_eq!(line("-XX:+DisableExplicitGC", options), "");
    });
    std::fs::remove_file(path).unwrap();
}

#[test]
fn bad_flags_are_named() {
    let error = |flag| HeapOptions::default().parse_flag(flag).unwrap_err();
    assert!(error("-Xmx33g").contains("at most 32 GiB"));
    assert!(error("-Xgc:G1").contains("generational, MS, CMS, SS, MC"));
    assert!(options("-Xms2g -Xmx1g").resolve_maximum().is_err());
    assert_eq!(HeapOptions::default().parse_flag("-Xss1m"), Ok(false));
}
