//! Fields, arrays, barriers, allocation, type checks and locks.

use std::sync::atomic::Ordering::Relaxed;

use dexel_abi::calls::Service;
use dexel_abi::memory::*;
use dexel_abi::metadata::{ClassHeader, LINK_VOLATILE};
use dexel_abi::object::{
    ARRAY_DATA_OFFSET, ARRAY_LENGTH_OFFSET, CONTENDED, MONITOR_SHIFT, MonitorHeader, STATUS_OFFSET, status,
};
use dexel_bytecode::Op::*;
use dexel_bytecode::Type::{self, *};

use crate::machine::*;
use crate::runtime::LOOKUPS;

const WORD: u64 = 0x8899_aabb_ccdd_eeff;
const FILLER: u64 = 0x5555_5555_5555_5555;

/// Each primitive type, what it is given to store, and what it then loads.
const PRIMITIVES: [(Type, u64, u64); 8] = [
    (Boolean, 0xff, 1),
    (Byte, 0x1ff, 0xffff_ffff),
    (Char, 0xccdd_eeff, 0xeeff),
    (Short, 0x1_eeff, 0xffff_eeff),
    (Int, 0xccdd_eeff, 0xccdd_eeff),
    (Float, 0xccdd_eeff, 0xccdd_eeff),
    (Long, WORD, WORD),
    (Double, WORD, WORD),
];

/// [`FILLER`] after a store of `ty` at its start.
fn overlaid(ty: Type, loaded: u64) -> u64 {
    let mask = u64::MAX >> (64 - (8 << ty.size_shift()));
    FILLER & !mask | loaded & mask
}

fn address(object: u32, offset: usize) -> usize {
    dexel_abi::Ref(object).address() + offset
}

#[test]
fn fields_of_every_type() {
    on_every_tier(|machine| {
        let object = machine.object(machine.class(None));
        let accesses = [(PutField, GetField, 16), (PutStatic, GetStatic, address(object, 16) as u32)];
        for (ty, stored, loaded) in PRIMITIVES.into_iter().chain([(Ref, 0xccdd_eeff, 0xccdd_eeff)]) {
            for ((put, get, place), flag) in accesses.into_iter().flat_map(|it| [(it, 0), (it, LINK_VOLATILE)]) {
                let insns = [insn(put, ty, 1, 0, place | flag), insn(get, ty, 0, 0, place | flag), ret(Long, 0)];
                *field(object, 16) = FILLER;
                let result = machine.call(machine.method(&[Ref, ty.widened()], &insns), &[object.into(), stored]);
                assert_eq!((result, *field(object, 16)), (Ok(loaded), overlaid(ty, loaded)), "{put:?} {ty:?}");
            }
        }
    });
}

#[test]
fn elements_of_every_primitive_type() {
    on_every_tier(|machine| {
        let array = machine.array(machine.array_class(0), 9);
        for (ty, stored, loaded) in PRIMITIVES {
            let insns = [insn(ArrayStore, ty, 2, 0, 1), insn(ArrayLoad, ty, 1, 0, 1), ret(Long, 1)];
            let method = machine.method(&[Ref, Int, ty.widened()], &insns);
            let element = field(array, ARRAY_DATA_OFFSET + (8 << ty.size_shift()));
            *element = FILLER;
            let result = machine.call(method, &[array.into(), 8, stored]);
            assert_eq!((result, *element), (Ok(loaded), overlaid(ty, loaded)), "{ty:?}");
        }
        let length = machine.method(&[Ref], &[insn(ArrayLength, Ref, 0, 0, 0), ret(Long, 0)]);
        assert_eq!(machine.call32(length, &[array]), Ok(9));
        for (op, index) in [ArrayLoad, ArrayStore].into_iter().flat_map(|op| [9, 1 << 31, u32::MAX].map(|it| (op, it)))
        {
            let method = machine.method(&[Ref, Int], &[insn(op, Int, 1, 0, 1), ret(Int, 1)]);
            assert_eq!(machine.call32(method, &[array, index]), threw(Service::ThrowIndexOutOfBounds, [index, 9], 0));
        }
    });
}

#[test]
fn every_use_of_null_throws() {
    on_every_tier(|machine| {
        let fields = [GetField, PutField].map(|op| insn(op, Int, 1, 0, 8));
        let arrays = [ArrayLength, ArrayLoad, ArrayStore].map(|op| insn(op, Int, 1, 0, 1));
        let others = [FillArray, MonitorEnter, MonitorExit, NullCheck].map(|op| insn(op, Ref, 0, 0, 0));
        let calls = [InvokeDirect, InvokeSuper, InvokeVirtual, InvokeInterface]
            .map(|op| insn(op, Int, 1, 0, machine.native(1)));
        for access in [&fields[..], &arrays, &others, &calls].concat() {
            let insns = [insn(Nop, Void, 0, 0, 0), access, ret(Int, 1)];
            let method = machine.install(code(&[Ref, Int], &insns, &list(Ref, [0])));
            assert_eq!(machine.call(method, &[0, 0]), threw(Service::ThrowNullPointer, [0, 0], 1), "{access:?}");
        }
    });
}

#[test]
fn constants_are_linked_once_unless_their_class_is_initializing() {
    on_every_tier(|machine| {
        let cell = machine.metadata_from(&[WORD]);
        let references =
            [ConstString, ConstClass, ConstMethodType, ConstMethodHandle, ConstDynamic].map(|op| (op, Ref));
        for (op, ty) in references.into_iter().chain([Int, Long, Double].map(|ty| (ConstDynamic, ty))) {
            for is_initializing in [false, true] {
                machine.runtime.is_initializing.set(is_initializing);
                let method = machine.method(&[], &[insn(op, ty, 0, 0, cell), ret(Long, 0)]);
                let expected = Ok(if ty.is_wide() { WORD } else { WORD & 0xffff_ffff });
                assert_eq!([(); 3].map(|()| machine.call(method, &[])), [expected; 3]);
                let links = if is_initializing { 3 } else { usize::from(!machine.tier.is_linked) };
                assert_eq!(machine.runtime.requests.take().len(), links);
            }
        }
    });
}

#[test]
fn the_write_barrier_follows_the_card() {
    on_every_tier(|machine| {
        let class = machine.class(None);
        let (holder, values) =
            (machine.array(machine.array_class(class), 400), [(); 4].map(|()| machine.object(class)));
        let (index, offset) = (300, ARRAY_DATA_OFFSET + 4 * 300);
        let slot = address(holder, offset);
        let card = || at::<u8>(CARD_TABLE + ((slot - HEAP_BASE) >> CARD_SHIFT));
        let summary = || at::<u8>(CARD_SUMMARY + ((slot - HEAP_BASE) >> SUMMARY_SHIFT));
        for (op, c) in [(PutField, offset as u32), (PutStatic, slot as u32), (ArrayStore, 2)] {
            let method = machine.method(&[Ref, Ref, Int], &[insn(op, Ref, 1, 0, c), ret(Ref, 1)]);
            let store = |value: u32| {
                assert_eq!(machine.call32(method, &[holder, value, index]), Ok(value.into()));
                assert_eq!(*at::<u32>(slot), value);
                (*card(), std::mem::take(summary()))
            };
            at::<Globals>(GLOBALS).marking.store(0, Relaxed);
            *card() = card::CLEAN;
            assert_eq!([store(values[0]), store(0)], [(card::QUIET, 1), (card::QUIET, 0)]);
            assert_eq!(machine.snapshot(), []);

            at::<Globals>(GLOBALS).marking.store(1, Relaxed);
            *card() = card::CLEAN;
            assert_eq!(values.map(store), [(card::DIRTY_WHILE_MARKING, 1); 4]);
            assert_eq!(machine.snapshot(), values[..3]);
        }
    });
}

#[test]
fn instances_fill_the_buffer_and_then_ask_the_runtime() {
    on_every_tier(|machine| {
        let (class, special) = (machine.class(None), machine.class(None));
        at::<ClassHeader>(special).allocation_units = u32::MAX;
        let [new, new_special] =
            [class, special].map(|it| machine.method(&[], &[insn(New, Ref, 0, 0, it), ret(Long, 0)]));
        let start = machine.refill(8);
        let objects = [new_special, new, new, new].map(|method| machine.call(method, &[]).unwrap() as u32);
        assert_eq!(objects[1..3], [start, start + 4]);
        assert_eq!(objects.map(|object| *field::<u64>(object, 0)), [special, class, class, class].map(u64::from));
        assert_eq!(machine.services(), [Service::NewInstance; 2]);
    });
}

#[test]
fn arrays_take_their_rounded_size() {
    on_every_tier(|machine| {
        let class = machine.array_class(0);
        for ty in PRIMITIVES.map(|it| it.0).into_iter().chain([Ref]) {
            let method = machine.method(&[Int], &[insn(NewArray, ty, 0, 0, class), ret(Long, 0)]);
            for length in (0..10).chain([5000]) {
                let start = machine.refill(100);
                let array = machine.call32(method, &[length]).unwrap() as u32;
                assert_eq!((*field(array, 0), *field(array, ARRAY_LENGTH_OFFSET)), (class, length));
                let units = if length < 10 { 2 + (length << ty.size_shift()).div_ceil(8) } else { 0 };
                assert_eq!((array == start, machine.thread.heap.top.get()), (units != 0, (start + units).into()));
            }
            for length in [u32::MAX, 1 << 31] {
                assert_eq!(machine.call32(method, &[length]), threw(Service::NewArray, [class, length], 0));
            }
        }
        let insns = [insn(NewMultiArray, Ref, 0, 0, class), ret(Long, 0)];
        let method = machine.install(code(&[Int; 3], &insns, &list(Int, [2, 0, 1])));
        assert_eq!(*field::<u32>(machine.call(method, &[4, 5, 6]).unwrap() as u32, 0), class);
        assert_eq!(machine.runtime.multi_array_words.take(), [3, 6, 4, 5]);
    });
}

#[test]
fn type_checks_agree_with_the_hierarchy() {
    on_every_tier(|machine| {
        let root = machine.class(None);
        let (base, other) = (machine.class(Some(root)), machine.class(Some(root)));
        let derived = machine.class(Some(base));
        // Classes 32 bytes apart collide in a table of four entries.
        let candidates: Vec<u32> = (0..8).map(|_| machine.interface()).collect();
        let mut colliding = candidates.into_iter().filter({
            let mut home = None;
            move |&class| *home.get_or_insert(class % 32) == class % 32
        });
        let [at_home, displaced, refuted, uncached] = [(); 4].map(|()| colliding.next().unwrap());
        machine.set_lookup_table(derived, &[(at_home, 1), (displaced, 1), (refuted, 0)]);
        LOOKUPS.set([((derived, uncached), 1)].into());
        let object = machine.object(derived);
        let supertypes = [root, base, derived, at_home, displaced, uncached].map(|class| (class, true));
        for (wanted, is_subtype) in
            supertypes.into_iter().chain([other, refuted, machine.interface()].map(|it| (it, false)))
        {
            let test = machine.method(&[Ref], &[insn(InstanceOf, Ref, 0, 0, wanted), ret(Long, 0)]);
            let cast = machine.method(&[Ref], &[insn(CheckCast, Ref, 0, 0, wanted), ret(Long, 0)]);
            let insns = [insn(ArrayStore, Ref, 0, 1, 2), insn(ArrayLoad, Ref, 0, 1, 2), ret(Long, 0)];
            let (store, array) =
                (machine.method(&[Ref, Ref, Int], &insns), machine.array(machine.array_class(wanted), 2));
            machine.runtime.requests.take();
            assert_eq!([test, cast, store].map(|method| machine.call32(method, &[0, array, 1])), [Ok(0); 3]);
            assert_eq!(machine.runtime.requests.take(), [], "null makes no class load");
            let expected = if is_subtype {
                [Ok(1), Ok(object.into()), Ok(object.into())]
            } else {
                [
                    Ok(0),
                    threw(Service::ThrowClassCast, [derived, wanted], 0),
                    threw(Service::ThrowArrayStore, [derived, 0], 0),
                ]
            };
            assert_eq!([test, cast, store].map(|method| machine.call32(method, &[object, array, 1])), expected);
        }
    });
}

#[test]
fn type_checks_record_their_commonest_classes() {
    on_every_tier(|machine| {
        let root = machine.class(None);
        let classes = [(); 3].map(|()| machine.class(Some(root)));
        let [first, second, third] = classes.map(|class| machine.object(class));
        for op in [CheckCast, InstanceOf] {
            let method = machine.method(&[Ref], &[insn(op, Ref, 1, 0, root), ret(Void, 0)]);
            for object in [0, first, second, first, third, third, first] {
                machine.call32(method, &[object]).unwrap();
            }
            let profile = if machine.tier.profiles() { [7, classes[0], 3, classes[2], 2] } else { [0; 5] };
            assert_eq!(machine.site::<6>(method, 0)[1..], profile);
        }
    });
}

#[test]
fn locks_count_without_the_runtime() {
    on_every_tier(|machine| {
        let object = machine.object(machine.class(None));
        let [enter, exit] =
            [MonitorEnter, MonitorExit].map(|op| machine.method(&[Ref], &[insn(op, Ref, 0, 0, 0), ret(Ref, 0)]));
        let step = |method, word: u32| {
            *field(object, STATUS_OFFSET) = word;
            assert_eq!(machine.call32(method, &[object]), Ok(object.into()));
            (*field::<u32>(object, STATUS_OFFSET), machine.services())
        };
        let once = machine.thread.lock_word.get();
        let (twice, deepest) = (once + status::RECURSION_ONE, once | status::RECURSION_MASK);
        for (shallower, deeper) in [(0, once), (once, twice), (deepest - status::RECURSION_ONE, deepest)] {
            assert_eq!([step(enter, shallower), step(exit, deeper)], [(deeper, vec![]), (shallower, vec![])]);
        }
        let owner = 1 << status::OWNER_SHIFT;
        for word in [twice + owner, twice - owner, twice | status::HASHED] {
            assert_eq!(step(enter, word), (word, vec![Service::MonitorEnter]));
            assert_eq!(step(exit, word), (word, vec![Service::MonitorExit]));
        }
        assert_eq!(step(enter, deepest), (deepest, vec![Service::MonitorEnter]));
        assert_eq!(step(exit, 0), (0, vec![Service::MonitorExit]));

        let (monitor, inflated) = (MonitorHeader::default(), 3 << status::TAG_BITS | status::INFLATED);
        at::<Globals>(GLOBALS).monitors.store(&raw const monitor as usize - (3 << MONITOR_SHIFT), Relaxed);
        let step = |method, (word, recursions)| {
            monitor.owner.store(word, Relaxed);
            monitor.recursions.store(recursions, Relaxed);
            let is_quiet = step(method, inflated).1.is_empty();
            is_quiet.then(|| (monitor.owner.load(Relaxed), monitor.recursions.load(Relaxed)))
        };
        let awaited = once | CONTENDED;
        for (shallower, deeper) in [((0, 0), (once, 0)), ((once, 0), (once, 1)), ((awaited, 0), (awaited, 1))] {
            assert_eq!([step(enter, shallower), step(exit, deeper)], [Some(deeper), Some(shallower)]);
        }
        assert_eq!([(0, 0), (awaited, 0), (once + owner, 1)].map(|state| step(exit, state)), [None; 3]);
        assert_eq!(step(enter, (once + owner, 0)), None);
        monitor.is_pending.store(true, Relaxed);
        assert_eq!([step(enter, (once, 0)), step(exit, (once, 0))], [None; 2]);
    });
}

#[test]
fn no_copy_of_a_reference_outlives_a_safepoint() {
    on_every_tier(|machine| {
        let class = machine.class(None);
        let [old, moved] = [(); 2].map(|()| machine.array(class, 1));
        *field(old, STATUS_OFFSET) = status::HASHED;
        machine.on_service(move |_, frame, _| *frame.register(0) = moved.into());
        let links = [(GetField, 0, 8), (ConstString, 0, class), (CheckCast, 0, class), (InstanceOf, 0, class)];
        let allocations = [(New, 0, class), (NewArray, 1, class), (NewMultiArray, 0, class)];
        let with_results = [&links[..], &allocations].concat().into_iter().map(|(op, b, c)| insn(op, Ref, 2, b, c));
        for stop in with_results.chain([MonitorEnter, MonitorExit, FillArray].map(|op| insn(op, Ref, 0, 0, 0))) {
            machine.runtime.is_initializing.set(links.iter().any(|link| link.0 == stop.op));
            let insns = [insn(ArrayLength, Ref, 1, 0, 0), stop, ret(Ref, 0)];
            let method = machine.install(code(&[Ref], &insns, &list(Int, [1])));
            assert_eq!(machine.call32(method, &[old]), Ok(moved.into()), "{stop:?}");
        }
        let hot = machine.method(&[Ref], &[ret(Ref, 0)]);
        machine.body(hot).call_budget.store(0, Relaxed);
        assert_eq!(machine.call32(hot, &[old]), Ok(if machine.tier.counts() { moved } else { old }.into()));
    });
}
