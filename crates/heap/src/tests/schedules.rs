//! Random programs checked against a model of their object graph, under seeded and real schedules.

use std::collections::{HashMap, HashSet};

use dexel_abi::Ref;
use fastrand::Rng;

use super::mock::{self, Class, Thread, element, id_of, slots_of};
use super::{for_each_plan, options};
use crate::Cause;
use crate::object::{Header, Object, Slot};
use crate::plan::Progress;

const ROOTS: usize = 48;

struct Program<'a> {
    thread: &'a Thread,
    random: Rng,
    /// For each object's number, the numbers in its non-null slots, by offset.
    model: HashMap<u32, HashMap<usize, u32>>,
    pinned: Option<(Ref, u32)>,
}

fn is_weak(object: Ref) -> bool {
    Header::of(object).class() == Class::Weak.address()
}

impl<'a> Program<'a> {
    fn new(thread: &'a Thread, seed: u64) -> Program<'a> {
        thread.roots.borrow_mut().resize(ROOTS, Ref::NULL);
        Program { thread, random: Rng::with_seed(seed), model: HashMap::new(), pinned: None }
    }

    fn any_root(&mut self) -> Ref {
        self.thread.root(self.random.usize(..ROOTS))
    }

    fn any_slot(&mut self, object: Ref) -> Option<Slot> {
        if object.is_null() || is_weak(object) {
            return None;
        }
        match Object::of(object).tail() {
            // Few enough places that loads find what was stored.
            crate::object::Tail::Slots(slots) if slots.count > 0 => {
                slots.iter().nth(slots.count * self.random.usize(..8) / 8)
            }
            _ => self.random.choice(slots_of(object)),
        }
    }

    /// An object some steps from a root.
    fn wander(&mut self) -> Ref {
        let mut object = self.any_root();
        for _ in 0..self.random.usize(..6) {
            let weak = !object.is_null() && is_weak(object);
            let slot = if weak { Some(Object::of(object).referent()) } else { self.any_slot(object) };
            let next = slot.map_or(Ref::NULL, Slot::load);
            if weak {
                self.thread.heap.keep_alive(&self.thread.local, next);
            }
            object = if next.is_null() { object } else { next };
        }
        object
    }

    fn note(&mut self, holder: Ref, slot: Slot) {
        self.model.get_mut(&id_of(holder)).unwrap().insert(slot.0 - holder.address(), id_of(slot.load()));
    }

    fn store(&mut self, holder: Ref, slot: Slot, value: Ref) {
        if self.random.bool() {
            self.thread.heap.before_store_range(&self.thread.local, slot.0, 1);
            slot.store(value);
        } else {
            self.thread.store(slot, value);
        }
        self.note(holder, slot);
    }

    fn allocate(&mut self) -> Ref {
        let (class, length) = match self.random.u32(..1000) {
            0..2 => (Class::Objects, self.random.usize(8_000..80_000)),
            2..5 => (Class::Bytes, self.random.usize(20_000..400_000)),
            5 => (Class::Mirror, self.random.usize(7_000..10_000)),
            6..20 => (Class::Mirror, self.random.usize(..40)),
            20..40 => (Class::Objects, self.random.usize(..3000)),
            40..140 => (Class::Objects, self.random.usize(..20)),
            140..240 => (Class::Bytes, self.random.usize(..300)),
            240..300 => (Class::Wide, 0),
            300..340 => (Class::Weak, 0),
            340..380 => (Class::Empty, 0),
            _ => (Class::Pair, 0),
        };
        let id = self.model.len() as u32 + 1;
        let object = self.thread.make(class, length, id);
        self.model.insert(id, HashMap::new());
        // Initializing stores have no barrier.
        for _ in 0..3 {
            if let Some(slot) =
                if class == Class::Weak { Some(Object::of(object).referent()) } else { self.any_slot(object) }
            {
                slot.store(self.wander());
                self.note(object, slot);
            }
        }
        object
    }

    fn act(&mut self) {
        let is_new = self.random.u32(..100) < 90;
        let value = if is_new { self.allocate() } else { self.wander() };
        let (holder, root) = (self.wander(), self.random.usize(..ROOTS));
        let slot = self.any_slot(holder).filter(|_| self.random.u32(..50) > 0);
        let displaced = slot.map_or(self.thread.root(root), Slot::load);
        // Mostly a new object goes in between, so that the graph grows.
        match self.any_slot(value).filter(|_| is_new) {
            Some(link) => self.store(value, link, displaced),
            None if !displaced.is_null() && self.random.u32(..8) > 0 => return,
            None => {}
        }
        match slot {
            Some(slot) => self.store(holder, slot, value),
            None => self.thread.set_root(root, value),
        }
        if self.random.u32(..500) == 0 {
            match self.pinned.take() {
                Some((object, id)) => {
                    assert_eq!(id_of(object), id, "a pinned object stays in place");
                    self.thread.heap.unpin(object);
                }
                None if !value.is_null() => {
                    self.thread.heap.pin(value);
                    self.pinned = Some((value, id_of(value)));
                }
                None => {}
            }
        }
    }

    /// Compares all that is reachable with the model, and counts it.
    fn check(&self) -> usize {
        let mut pending: Vec<Ref> = self.thread.roots.borrow().iter().copied().filter(|root| !root.is_null()).collect();
        let mut seen = HashMap::new();
        let mut cleared = HashSet::new();
        while let Some(object) = pending.pop() {
            if let Some(earlier) = seen.insert(id_of(object), object) {
                assert_eq!(earlier, object, "an object has one copy");
                continue;
            }
            for (&offset, &expected) in &self.model[&id_of(object)] {
                let target = Slot(object.address() + offset).load();
                if is_weak(object) && target.is_null() {
                    cleared.insert(expected);
                    continue;
                }
                assert_eq!(id_of(target), expected);
                pending.extend((!target.is_null() && !is_weak(object)).then_some(target));
            }
        }
        assert!(cleared.iter().all(|id| !seen.contains_key(id)), "no reference to a reachable object is cleared");
        seen.len()
    }
}

/// The test thread plays the collector's thread too, so that the seed decides how the two interleave.
#[test]
fn seeded_schedules_keep_the_graph() {
    for seed in 0..2 {
        for_each_plan("-Xmx64m -Xms1m -Xmn512k -XX:HeapMinFree=1m", |options| {
            mock::run(options, |thread| {
                let heap = thread.heap;
                heap.daemon.keep_away();
                let mut program = Program::new(thread, seed);
                let mut most = 0;
                for action in 0..30_000 {
                    program.act();
                    match program.random.u32(..10_000) {
                        0 => heap.collect(Cause::Explicit),
                        1..4 if heap.plan.concurrent => heap.pause(|pause| pause.start_cycle(Cause::Background)),
                        4..300 if heap.collector.lock().step(heap) == Progress::NeedsPause => {
                            heap.pause(|pause| pause.end_marking(true))
                        }
                        _ => {}
                    }
                    if action == 20_000 && seed % 2 == 1 {
                        heap.make_zygote();
                    }
                    if action % 1000 == 0 {
                        most = most.max(program.check());
                    }
                }
                assert!(most > 3000 && heap.statistics().old.count > 2, "{most} {:?}", heap.statistics());
            })
        });
    }
}

#[test]
fn collecting_at_every_few_allocations_keeps_the_graph() {
    for_each_plan("-Xmx64m -XX:GCStress=3", |options| {
        mock::run(options, |thread| {
            let mut program = Program::new(thread, 7);
            (0..1500).for_each(|_| program.act());
            assert!(program.check() > 20);
            assert!(thread.heap.statistics().old.count > 3);
        })
    });
}

#[test]
fn threads_keep_their_graphs_beside_the_collector() {
    for_each_plan("-Xmx256m -Xms1m -Xmn1m -XX:HeapMinFree=2m", |options| {
        mock::run(options, |main| {
            let vm = main.vm;
            let body = move |seed| {
                vm.attach(|thread| {
                    let mut program = Program::new(thread, seed);
                    for _ in 0..10 {
                        (0..1000).for_each(|_| program.act());
                        program.check();
                    }
                })
            };
            crate::Runtime::blocking(vm, &mut || {
                std::thread::scope(|scope| (0..6).for_each(|seed| _ = scope.spawn(move || body(seed))))
            });
            assert!(main.heap.statistics().old.count > 0);
        })
    });
}

/// Enough survivors that helpers join in, with many paths to each object.
#[test]
fn parallel_pauses_copy_each_object_once() {
    const COUNT: usize = 60_000;
    for plan in ["generational", "SS", "MC"] {
        mock::run(options(&format!("-Xmx64m -Xgc:{plan} -Xmn2m")), |thread| {
            let mut random = Rng::with_seed(1);
            let table = thread.hold(Class::Objects, COUNT, 0);
            for index in 0..COUNT {
                let pair = thread.make(Class::Pair, 0, index as u32);
                thread.store(element(thread.root(table), index), pair);
                for slot in slots_of(pair) {
                    slot.store(element(thread.root(table), random.usize(..=index)).load());
                }
                thread.make(Class::Bytes, 40, 0);
            }
            thread.heap.collect(Cause::Explicit);
            for index in 0..COUNT {
                let pair = element(thread.root(table), index).load();
                assert_eq!(id_of(pair), index as u32);
                for target in slots_of(pair).into_iter().map(Slot::load) {
                    assert_eq!(element(thread.root(table), id_of(target) as usize).load(), target);
                }
            }
        });
    }
}

/// At each point of a cycle in turn, the mutator takes objects that marking has not reached, and hides them in roots,
/// which are not scanned again.
#[test]
fn objects_cannot_hide_from_marking() {
    const LINKS: usize = 3000;
    for (plan, steps_before) in
        ["generational", "CMS"].into_iter().flat_map(|plan| (0..8).map(move |steps| (plan, steps)))
    {
        mock::run(options(&format!("-Xgc:{plan}")), |thread| {
            let heap = thread.heap;
            heap.daemon.keep_away();
            let [chain, strong, weak, referent] =
                [(Class::Pair, 1), (Class::Pair, 2), (Class::Weak, 3), (Class::Pair, 4)]
                    .map(|(class, id)| thread.hold(class, 0, id));
            let slot = |root, index: usize| slots_of(thread.root(root))[index];
            thread.store(slot(chain, 1), thread.root(strong));
            thread.store(slot(weak, 0), thread.root(referent));
            for _ in 0..LINKS {
                let link = thread.make(Class::Pair, 0, 0);
                slots_of(link)[0].store(thread.root(chain));
                thread.set_root(chain, link);
            }
            heap.collect(Cause::Explicit);
            [strong, referent].into_iter().for_each(|root| thread.set_root(root, Ref::NULL));

            heap.pause(|pause| pause.start_cycle(Cause::Background));
            (0..steps_before).for_each(|_| _ = heap.collector.lock().step(heap));
            let last = (0..LINKS).fold(thread.root(chain), |link, _| slots_of(link)[0].load());
            thread.set_root(strong, slots_of(last)[1].load());
            thread.store(slots_of(last)[1], Ref::NULL);
            thread.set_root(referent, slot(weak, 0).load());
            heap.keep_alive(&thread.local, thread.root(referent));
            let newborn = thread.hold(Class::Mirror, 1, 5);
            heap.pause(|pause| pause.end_marking(false));
            while heap.collector.lock().step(heap) == Progress::More {}

            assert_eq!([strong, referent, newborn].map(|root| id_of(thread.root(root))), [2, 4, 5]);
            assert_eq!(slot(weak, 0).load(), thread.root(referent));
        });
    }
}
