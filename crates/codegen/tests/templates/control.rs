//! Branches, switches, loops and exceptions, with their profiles, and moving a running frame between tiers.

use std::cmp::Ordering;
use std::sync::atomic::Ordering::Relaxed;

use dexel_abi::calls::Service;
use dexel_bytecode::Op::{self, *};
use dexel_bytecode::Type::{Int, Ref, Void};
use dexel_bytecode::{CATCH_ANY, Handler, Insn};

use crate::arithmetic::{COMPARISONS, INTS, order, pairs};
use crate::machine::*;
use crate::runtime::RUNTIME_EXCEPTION;

type Holds = fn(Ordering) -> bool;

const BRANCHES: [(Op, Op, Holds); 6] = [
    (IfEq, IfEqLit, Ordering::is_eq),
    (IfNe, IfNeLit, Ordering::is_ne),
    (IfLt, IfLtLit, Ordering::is_lt),
    (IfGe, IfGeLit, Ordering::is_ge),
    (IfGt, IfGtLit, Ordering::is_gt),
    (IfLe, IfLeLit, Ordering::is_le),
];

fn give(value: u32) -> [Insn; 2] {
    [insn(Const, Int, 0, value, 0), ret(Int, 0)]
}

#[test]
fn conditional_branches_and_their_counts() {
    on_every_tier(|machine| {
        for ((op, literal_op, holds), right) in BRANCHES.into_iter().flat_map(|it| INTS.map(|right| (it, right))) {
            for branch in [insn(op, Int, 0, 1, 3), insn(literal_op, Int, 0, right as u32, 3)] {
                let method = machine.method(&[Int, Int], &[&[branch][..], &give(0), &give(1)].concat());
                let mut counts = [0, 0];
                for left in INTS {
                    let is_taken = holds(left.cmp(&right));
                    assert_eq!(machine.call32(method, &[left as u32, right as u32]), Ok(is_taken.into()), "{branch:?}");
                    counts[usize::from(!is_taken)] += u32::from(machine.tier.profiles());
                }
                assert_eq!(machine.site(method, 0), counts);
            }
        }
    });
}

#[test]
fn branches_on_a_comparison_whose_result_is_dead_or_live() {
    on_every_tier(|machine| {
        for ((compare, ty), (_, op, holds)) in COMPARISONS.into_iter().flat_map(|it| BRANCHES.map(|op| (it, op))) {
            let start = [insn(compare, ty, 2, 0, 1), insn(op, Int, 2, 0, 4)];
            let dead = machine.method(&[ty, ty], &[start, give(7), give(8)].concat());
            let live = machine.method(&[ty, ty], &[&start[..], &give(7), &[ret(Int, 2)]].concat());
            for (left, right) in pairs(ty, ty) {
                let order = order(compare, ty, left, right);
                let expected = if holds(order) { [8, u64::from(order as u32)] } else { [7, 7] };
                let results = [dead, live].map(|method| machine.call(method, &[left, right]).unwrap());
                assert_eq!(results, expected, "{compare:?} {op:?} {left:x} {right:x}");
            }
        }
    });
}

#[test]
fn switches_and_their_counts() {
    let tables: [Vec<i32>; 8] = [
        vec![],
        vec![5],
        (-3..20).collect(),
        vec![1, 2, 4, 5, 7, 10],
        (0..40).map(|n| n * n * n - 999).collect(),
        vec![i32::MIN, -1, 0, 1, 2, 3, 4, 5, 6, 1000, i32::MAX],
        (i32::MAX - 5..=i32::MAX).collect(),
        (i32::MIN..i32::MIN + 6).collect(),
    ];
    on_every_tier(|machine| {
        for keys in &tables {
            let count = keys.len() as u32;
            let mut insns = vec![insn(Switch, Int, 0, 1, 1 + 2 * count)];
            insns.extend((0..=count).flat_map(give));
            let mut extra = vec![u32::MAX, count];
            extra.extend(keys.iter().map(|&key| key as u32).chain((0..count).map(|case| 1 + 2 * case)));
            let method = machine.install(code(&[Int], &insns, &extra));
            let mut counts = vec![0; keys.len() + 1];
            for value in keys.iter().flat_map(|key| [-1, 0, 1].map(|step| key.wrapping_add(step))).chain(INTS) {
                let case = keys.binary_search(&value).unwrap_or(keys.len());
                assert_eq!(machine.call32(method, &[value as u32]), Ok(case as u64), "{value} in {keys:?}");
                counts[case] += u32::from(machine.tier.profiles());
            }
            assert_eq!(machine.site::<41>(method, 0)[..counts.len()], counts);
        }
    });
}

/// Sums the numbers from its argument down. The loop's header is instruction 1.
fn summing_loop(machine: &Machine) -> u32 {
    let insns = [
        insn(Const, Int, 1, 0, 0),
        insn(LoopHeader, Void, 0, 0, 0),
        insn(IfLeLit, Int, 0, 0, 6),
        insn(Add, Int, 1, 1, 0),
        insn(AddLit, Int, 0, 0, u32::MAX),
        insn(Goto, Void, 0, 0, 1),
        ret(Int, 1),
    ];
    machine.method(&[Int], &insns)
}

#[test]
fn spent_budgets_ask_the_runtime() {
    on_every_tier(|machine| {
        let method = summing_loop(machine);
        machine.body(method).call_budget.store(0, Relaxed);
        machine.body(method).loop_budget.store(9, Relaxed);
        assert_eq!(machine.call(method, &[10]), Ok(55));
        let requests: Vec<_> = machine.runtime.requests.take().iter().map(|it| (it.service, it.insn)).collect();
        let expected = [(Service::HotCall, 0), (Service::HotLoop, 1), (Service::HotLoop, 1)];
        assert_eq!(requests, if machine.tier.counts() { &expected[..] } else { &[] });
    });
}

#[test]
fn a_loop_polls_and_can_be_resumed_in_either_tier() {
    on_every_tier(|machine| {
        for in_interpreter in [false, true] {
            let insns = [
                insn(MonitorEnter, Ref, 1, 0, 0),
                insn(LoopHeader, Void, 0, 0, 0),
                insn(AddLit, Int, 0, 0, 3),
                insn(IfLtLit, Int, 0, 110, 1),
                ret(Int, 0),
            ];
            machine.on_service(move |machine, frame, service| {
                if service == Service::MonitorEnter {
                    return machine.thread.stack_limit.store(usize::MAX, Relaxed);
                }
                *frame.register(0) = 100;
                let pc = if in_interpreter { machine.stubs.interpreter_resume } else { machine.entry_at(frame, 1) };
                machine.resume(frame, pc, 0);
            });
            let hashed = machine.object(machine.class(None));
            *field(hashed, 4) = dexel_abi::object::status::HASHED;
            assert_eq!(machine.call32(machine.method(&[Int, Ref], &insns), &[0, hashed]), Ok(112));
            assert_eq!(machine.services(), [Service::MonitorEnter, Service::Poll]);
        }
    });
}

#[test]
fn a_resume_copies_its_image_and_finishes_a_call() {
    on_every_tier(|machine| {
        let insns = [
            insn(FillArray, Int, 0, 0, 0),
            insn(InvokeStatic, Int, 2, 0, machine.native(0)),
            insn(Add, Int, 2, 2, 1),
            ret(Int, 2),
        ];
        let method = machine.install(code(&[Ref], &insns, &list(Int, [])));
        machine.on_service(|machine, frame, _| {
            frame.go_to(1);
            machine.resume(frame, machine.stubs.interpreter_return, 40);
            let resume = &machine.thread.resume;
            resume.sp.set(std::ptr::from_mut(frame.register(0)) as usize);
            resume.image.set(machine.metadata_from(&[0u64, 2]) as usize);
            resume.image_words.set(2);
        });
        assert_eq!(machine.call32(method, &[machine.array(machine.array_class(0), 1)]), Ok(42));
        assert!(machine.runtime.native_calls.take().is_empty());
    });
}

#[test]
fn exceptions_reach_a_handler_in_the_caller() {
    on_every_tier(|machine| {
        let thrower = machine.method(&[Ref], &[insn(Throw, Ref, 0, 0, 0)]);
        let insns = [insn(InvokeStatic, Int, 1, 0, thrower), ret(Int, 1), insn(Catch, Ref, 2, 0, 0), ret(Ref, 2)];
        let mut code = code(&[Ref], &insns, &list(Ref, [0]));
        code.handlers.push(Handler { start: 0, end: 1, target: 2, class: CATCH_ANY });
        let (catcher, exception) = (machine.install(code), machine.object(machine.class(None)));
        assert_eq!(machine.call32(thrower, &[exception]), threw(Service::Throw, [exception, 0], 0));
        assert_eq!(machine.call32(thrower, &[0]), threw(Service::ThrowNullPointer, [0, 0], 0));
        assert_eq!(machine.call32(catcher, &[exception]), Ok(exception.into()));
        assert_eq!(machine.call32(catcher, &[0]), Ok(RUNTIME_EXCEPTION.into()));
        assert_eq!(machine.site(catcher, 2), [2 * u32::from(machine.tier.profiles())]);
    });
}

#[test]
fn a_null_check_on_one_path_does_not_excuse_another() {
    on_every_tier(|machine| {
        let check = insn(NullCheck, Ref, 0, 0, 0);
        let bypassed = [insn(IfEqLit, Int, 1, 0, 2), check, check, ret(Int, 1)];
        let overwritten = [check, insn(Move, Ref, 0, 1, 0), check, ret(Int, 1)];
        let header = insn(LoopHeader, Void, 0, 0, 0);
        let looped = [check, header, check, insn(Move, Ref, 0, 1, 0), insn(Goto, Void, 0, 0, 1)];
        let object = machine.object(machine.class(None));
        for (insns, first) in [(&bypassed[..], 0), (&overwritten, object), (&looped, object)] {
            let result = machine.call32(machine.method(&[Ref, Ref], insns), &[first, 0]);
            assert_eq!(result, threw(Service::ThrowNullPointer, [0, 0], 2));
        }
    });
}
