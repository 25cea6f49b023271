//! Argument passing, dispatch, method entries and the stubs' promise to keep registers.

use std::sync::atomic::Ordering::Relaxed;

use dexel_abi::calls::Service;
use dexel_abi::frame;
use dexel_abi::memory::{GLOBALS, Globals};
use dexel_abi::metadata::{DISPATCH_DIRECT, DISPATCH_LOOKUP, MethodHeader};
use dexel_bytecode::NO_REGISTER;
use dexel_bytecode::Op::*;
use dexel_bytecode::Type::{Int, Long, Void};
use dexel_codegen::x64::asm::*;

use crate::machine::*;
use crate::runtime::{Frame, LOOKUPS, PREPARED_ENTRY};

fn words(count: u32) -> Vec<u64> {
    (1..=u64::from(count)).map(|n| n << 40 | n).collect()
}

#[test]
fn any_number_of_arguments_arrives_in_order() {
    on_every_tier(|machine| {
        for count in (0..=10).chain([255]) {
            let (types, native) = (vec![Long; count as usize], machine.native(count as usize));
            let reversing = |callee| {
                let insns = [insn(InvokeStatic, Int, count, 0, callee), ret(Long, count)];
                machine.install(code(&types, &insns, &list(Long, (0..count).rev())))
            };
            let method = reversing(reversing(native));
            assert_eq!(machine.call(method, &words(count)), Ok(native.into()));
            assert_eq!(machine.runtime.native_calls.take(), [words(count)]);
            assert_eq!(machine.site(method, 0), [machine.site::<1>(method, 0)[0], machine.tier.profiles().into()]);
        }
    });
}

#[test]
fn an_unused_result_changes_no_register() {
    on_every_tier(|machine| {
        for count in [0, 6, 7, 8] {
            let call = insn(InvokeStatic, Int, NO_REGISTER, 0, machine.native(count as usize));
            let mut code = code(&[Long; 8], &[call, call, ret(Long, 0)], &list(Long, 0..count));
            code.register_count = 8;
            assert_eq!(machine.call(machine.install(code), &words(8)), Ok(words(1)[0]));
            assert_eq!(machine.runtime.native_calls.take(), [words(count), words(count)]);
        }
    });
}

#[test]
fn the_appendix_follows_the_last_argument() {
    on_every_tier(|machine| {
        machine.runtime.appendix.set(machine.metadata_from(&[0xabcd_0123u32, u32::MAX]));
        for (op, count) in (0..10).flat_map(|count| [(InvokeDynamic, count), (InvokePolymorphic, count)]) {
            let insns = [insn(op, Int, count, 0, machine.native(count as usize + 1)), ret(Long, 0)];
            let mut code = code(&vec![Long; count as usize], &insns, &list(Long, 0..count));
            code.register_count = count + 1;
            let result = machine.call(machine.install(code), &words(count)).unwrap();
            assert!(count == 0 || result == words(1)[0]);
            assert_eq!(machine.runtime.native_calls.take(), [[words(count), vec![0xabcd_0123]].concat()]);
        }
    });
}

/// An object, and for each kind of dispatch a method with the one that the object selects for it.
fn dispatch_cases(machine: &Machine, argument_count: usize) -> (u32, [(u32, u32); 5]) {
    let class = machine.class(None);
    let cases = [DISPATCH_DIRECT, -8, DISPATCH_LOOKUP, DISPATCH_LOOKUP, DISPATCH_LOOKUP].map(|dispatch| {
        let named = machine.native(argument_count);
        at::<MethodHeader>(named).dispatch.store(dispatch, Relaxed);
        (named, if dispatch == DISPATCH_DIRECT { named } else { machine.native(argument_count) })
    });
    *at(class - 8) = cases[1].1;
    // These two collide, and the last is left to the runtime.
    machine.set_lookup_table(class, &cases[2..4]);
    LOOKUPS.set([((class, cases[4].0), cases[4].1)].into());
    (machine.object(class), cases)
}

#[test]
fn calls_follow_the_dispatch_of_their_method() {
    on_every_tier(|machine| {
        let (receiver, cases) = dispatch_cases(machine, 8);
        let arguments = [vec![receiver.into()], words(7)].concat();
        for op in [InvokeVirtual, InvokeInterface, InvokeDirect, InvokeSuper] {
            for (named, selected) in cases {
                let method =
                    machine.install(code(&[Long; 8], &[insn(op, Int, 0, 0, named), ret(Long, 0)], &list(Long, 0..8)));
                let expected = if matches!(op, InvokeDirect | InvokeSuper) { named } else { selected };
                assert_eq!([(); 2].map(|()| machine.call(method, &arguments)), [Ok(expected.into()); 2], "{op:?}");
                assert_eq!(machine.runtime.native_calls.take(), [arguments.clone(), arguments.clone()]);
                if expected != named && machine.tier.profiles() {
                    assert_eq!(machine.site(method, 0), [named, 2, *field(receiver, 0), 2, 0, 0]);
                }
            }
        }
    });
}

#[test]
fn linkers_jump_to_the_method_of_their_member() {
    on_every_tier(|machine| {
        let (stubs, globals) = (machine.stubs, at::<Globals>(GLOBALS));
        globals.handle_form_offset.store(12, Relaxed);
        globals.form_entry_offset.store(16, Relaxed);
        globals.member_target_offset.store(20, Relaxed);
        let holding = |offset, value: u32| {
            let object = machine.object(0);
            *field(object, offset) = value;
            object
        };
        for count in 0..10 {
            let target = machine.native(count as usize);
            let arguments = [words(count), vec![holding(20, target).into()]].concat();
            assert_eq!(
                machine.call(machine.method_at(stubs.link_to_static, arguments.len()), &arguments),
                Ok(target.into())
            );
            assert_eq!(machine.runtime.native_calls.take(), [words(count)]);
        }
        let (receiver, cases) = dispatch_cases(machine, 1);
        let linkers = [stubs.link_to_special, stubs.link_to_virtual].map(|entry| machine.method_at(entry, 2));
        for (named, selected) in cases {
            let call = |receiver| {
                linkers.map(|linker| machine.call32(linker, &[receiver, holding(20, named)]).unwrap() as u32)
            };
            assert_eq!([call(receiver), call(0)], [[named, selected], linkers]);
        }
        let handle = holding(12, holding(16, holding(20, cases[0].0)));
        assert_eq!(machine.call32(machine.method_at(stubs.invoke_basic, 1), &[handle]), Ok(cases[0].0.into()));
    });
}

#[test]
fn arguments_survive_preparation_and_a_poll_at_entry() {
    on_every_tier(|machine| {
        let insns = [insn(InvokeStatic, Int, 0, 0, machine.native(9)), ret(Void, 0)];
        let method = machine.install(code(&[Long; 9], &insns, &list(Long, 0..9)));
        PREPARED_ENTRY.set(at::<MethodHeader>(method).entry.swap(machine.stubs.prepare_entry as u64, Relaxed));
        machine.thread.stack_limit.store(usize::MAX, Relaxed);
        machine.call(method, &words(9)).unwrap();
        assert_eq!((machine.runtime.native_calls.take(), machine.runtime.polls_at_entry.get()), (vec![words(9)], 1));
    });
}

#[test]
fn recursion_stops_at_the_stack_limit() {
    on_every_tier(|machine| {
        for register_count in [2, 2000] {
            let depth = machine.method_at(0, 1);
            let insns = [
                insn(IfEqLit, Int, 0, 0, 4),
                insn(AddLit, Int, 0, 0, u32::MAX),
                insn(InvokeStatic, Int, 0, 0, depth),
                insn(AddLit, Int, 0, 0, 1),
                ret(Int, 0),
            ];
            let mut code = code(&[Int], &insns, &list(Int, [0]));
            code.register_count = register_count;
            machine.install_at(depth, code);
            machine.thread.stack_limit.store(&raw const insns as usize - (256 << 10), Relaxed);
            assert_eq!((machine.call(depth, &[10]), machine.runtime.overflowed.take()), (Ok(10), false));
            machine.call(depth, &[1 << 30]).unwrap();
            assert!(machine.runtime.overflowed.take());
        }
    });
}

/// Calls, from a template frame, a method whose code `emit` writes.
fn run_machine_code(machine: &Machine, emit: impl FnOnce(&mut Assembler)) -> u64 {
    let mut asm = Assembler::default();
    emit(&mut asm);
    asm.finish();
    let callee = machine.method_at(machine.place(asm.code(), asm.relocations()), 0);
    let insns = [insn(InvokeStatic, Long, 0, 0, callee), ret(Long, 0)];
    machine.call(machine.install(code(&[], &insns, &list(Int, []))), &[]).unwrap()
}

#[test]
fn stubs_keep_every_other_register() {
    on_every_tier(|machine| {
        let stubs = machine.stubs;
        let (class, interface) = (machine.class(None), machine.interface());
        let object = machine.object(class);
        at::<Globals>(GLOBALS).marking.store(1, Relaxed);
        let slot = dexel_abi::Ref(object).address() as u32;
        let helpers =
            [stubs.lookup, stubs.is_subtype, stubs.float_remainder, stubs.double_remainder].map(|it| (it, class));
        let barriers = [(stubs.write_barrier, slot), (stubs.keep_alive, object), (stubs.keep_alive, object)];
        let services =
            [Service::Poll, Service::MonitorEnter, Service::MonitorExit].map(|it| (stubs.service(it), object));
        let kept = || (0..15).map(Reg).filter(|register| ![RSP, RBP, R10, R11].contains(register));
        for (stub, operand) in [&helpers[..], &barriers, &services].concat() {
            let found = machine.metadata(32 * 8) as usize;
            run_machine_code(machine, |asm| {
                // With the caller's frame pointer, the runtime sees a template frame.
                asm.push(RAX);
                for number in 0..16 {
                    asm.mov_imm(RAX, words(32)[16 + number]);
                    asm.bits_to_float(S64, Xmm(number as u8), RAX);
                }
                kept().for_each(|register| asm.mov_imm(register, words(16)[usize::from(register.0)]));
                asm.mov_imm(R10, operand.into());
                asm.mov_imm(R11, interface.into());
                asm.call_address(stub);
                kept()
                    .for_each(|register| asm.store(S64, Mem::absolute(found + 8 * usize::from(register.0)), register));
                (0..16).for_each(|number| {
                    asm.float_store(S64, Mem::absolute(found + 8 * (16 + number)), Xmm(number as u8))
                });
                asm.pop(RAX);
                asm.ret();
            });
            for index in kept().map(|register| usize::from(register.0)).chain(16..32) {
                assert_eq!(*at::<u64>(found + 8 * index), words(32)[index], "register {index} at {stub:#x}");
            }
        }
    });
}

#[test]
fn a_redirected_return_shows_the_runtime_its_result() {
    on_every_tier(|machine| {
        machine.on_service(|machine, caller, service| {
            if service == Service::DeoptimizeOnReturn {
                let stub = Frame(machine.thread.last_frame.get());
                assert_eq!(*stub.slot::<usize>(frame::RETURN_ADDRESS), machine.stubs.deoptimize_on_return);
                let result = *stub.slot::<u64>(frame::SAVED_GENERAL);
                machine.resume(caller, machine.stubs.interpreter_return, result + 1);
            }
        });
        let result = run_machine_code(machine, |asm| {
            asm.store_imm(S64, Mem::base(RSP, 0), machine.stubs.deoptimize_on_return as i32);
            asm.mov_imm(RAX, 1 << 50);
            asm.ret();
        });
        assert_eq!(result, (1 << 50) + 1);
    });
}
