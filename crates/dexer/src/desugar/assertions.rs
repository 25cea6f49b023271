//! `assert`, of Java and of Kotlin.
//!
//! Each starts by reading a flag: the class's `$assertionsDisabled`, or `kotlin._Assertions.ENABLED`. The read becomes
//! a constant. This runs before all other desugaring, so that nothing is generated for code that it removes.

use super::emit::{Editor, Label};
use crate::job::Job;
use crate::program::BootstrapArgument;
use crate::{AssertionAction, AssertionRule, Result};
use dexel_bytecode::{Code, CodeBuf, Insn, Op, Type};
use dexel_classfile::mutf8;
use dexel_dexfile::access;
use dexel_dexfile::model::*;
use hashbrown::{HashMap, HashSet};

const NOTHING: Insn = Insn::new(Op::Nop, Type::Void, 0, 0, 0);

pub struct Assertions {
    java_flag: StringId,
    kotlin_flag: FieldId,
    status: MethodId,
    error: TypeId,
}

/// `class` is named as `java/lang/Object`.
fn is_in_scope(rule: &AssertionRule, class: &[u8]) -> bool {
    let Some(scope) = &rule.scope else { return true };
    let (name, is_package) = scope.strip_suffix("...").map_or((&**scope, false), |package| (package, true));
    match class.strip_prefix(&*mutf8::from_str(&name.replace('.', "/"))) {
        Some(rest) if name.is_empty() => is_package && !rest.contains(&b'/'),
        Some([b'/', ..]) => is_package,
        Some([] | [b'$', ..]) => !is_package,
        _ => false,
    }
}

/// What the last rule that matches any of the classes says.
fn action<'a>(job: &Job<'a>, classes: &[TypeId]) -> &'a AssertionAction {
    let matches = |rule: &&AssertionRule| classes.iter().any(|&class| is_in_scope(rule, job.items.class_name(class)));
    job.options.assertions.iter().rfind(matches).map_or(&AssertionAction::Disable, |rule| &rule.action)
}

impl Assertions {
    pub fn new(items: &Items) -> Assertions {
        let kotlin = items.intern_class("kotlin/_Assertions");
        Assertions {
            java_flag: items.intern_string("$assertionsDisabled"),
            kotlin_flag: items.intern_field(kotlin, items.intern_string("ENABLED"), items.intern_type("Z")),
            status: items.method_named("java/lang/Class", "desiredAssertionStatus", "()Z"),
            error: items.intern_class("java/lang/AssertionError"),
        }
    }

    /// Whether the instruction reads or writes a flag.
    #[inline]
    pub fn is_flag(&self, items: &Items, insn: &Insn) -> bool {
        matches!(insn.op, Op::GetStatic | Op::PutStatic)
            && insn.ty == Type::Boolean
            && (insn.c == self.kotlin_flag.0 || items.field(FieldId(insn.c)).name == self.java_flag)
    }

    pub fn rewrite(&self, job: &Job<'_>, class: &mut Class<CodeBuf>) -> Result<()> {
        let (items, kotlin_class) = (job.items, job.items.field(self.kotlin_flag).class);
        let (java, kotlin) = (action(job, &[class.ty]), action(job, &[class.ty, kotlin_class]));
        let mut dropped = Vec::new();
        for code in class.methods.iter_mut().flat_map(|method| &mut method.code) {
            let (mut removes, mut failures) = (false, HashMap::new());
            for index in 0..code.insns.len() {
                let read = code.insns[index];
                if read.op != Op::GetStatic || !self.is_flag(items, &read) {
                    continue;
                }
                let is_kotlin = read.c == self.kotlin_flag.0;
                let action = if is_kotlin { kotlin } else { java };
                if *action == AssertionAction::Passthrough {
                    continue;
                }
                let is_enabled = *action != AssertionAction::Disable;
                code.insns[index] = Insn::new(Op::Const, Type::Int, read.a, (is_enabled == is_kotlin).into(), 0);
                let (skips, test) = (if is_kotlin { Op::IfEqLit } else { Op::IfNeLit }, code.insns[index + 1]);
                if (test.op, test.a, test.b) != (skips, read.a, 0) || is_target(code.code(), index as u32 + 1) {
                    continue;
                }
                if let AssertionAction::Handler { class, method } = action
                    && let Some(throw) = self.find_throw(items, code.code(), index + 1)
                {
                    failures.insert(throw, (handler(items, class, method), Label(test.c)));
                } else if !is_enabled {
                    code.insns[index + 1] = Insn::new(Op::Goto, Type::Void, 0, 0, test.c);
                    removes = true;
                }
            }
            if removes {
                blank_unreachable(code, &mut dropped);
            }
            Editor::edit(
                items,
                code,
                |insn| insn.op == Op::Throw && !failures.is_empty(),
                |editor, throw| {
                    if let Some(&(handler, next)) = failures.get(&editor.index()) {
                        let out = editor.replace();
                        out.call(Op::InvokeStatic, handler, &[throw.a]);
                        out.goto(next);
                    }
                    Ok(())
                },
            )?;
        }
        remove_lambda_bodies(job, class, dropped);
        // Other classes read Kotlin's flag, and the flag that a synthetic class holds for an interface.
        let is_passed = |rule: &AssertionRule| rule.action == AssertionAction::Passthrough;
        if class.ty == kotlin_class && !job.options.assertions.iter().any(is_passed) {
            self.fix_status(job, class, *java != AssertionAction::Disable);
        } else if class.ty != kotlin_class
            && *java != AssertionAction::Passthrough
            && class.access & access::SYNTHETIC == 0
        {
            self.fix_status(job, class, false);
            class.fields.retain(|field| items.field(field.id).name != self.java_flag);
        }
        Ok(())
    }

    /// The `throw` that ends the assertion whose flag is tested at `test`. Switch expressions can hold others.
    fn find_throw(&self, items: &Items, code: Code<'_>, test: usize) -> Option<usize> {
        let next = code.insns[test].c as usize;
        let end = if next > test { next } else { code.insns.len() };
        let (mut first, mut furthest, mut has_error) = (None, 0, false);
        for (index, insn) in code.insns[..end].iter().enumerate().skip(test + 1) {
            if insn.op == Op::Throw && has_error {
                if furthest <= index {
                    return Some(index);
                }
                first = first.or(Some(index));
            }
            furthest = insn
                .targets(&code)
                .map(|target| target as usize)
                .filter(|&target| target != next)
                .fold(furthest, usize::max);
            if !matches!(insn.op, Op::Nop | Op::Move | Op::CheckCast) {
                has_error = insn.op == Op::InvokeDirect && items.method(MethodId(insn.c)).class == self.error;
            }
        }
        first
    }

    /// Stops the initializer asking the runtime for the flag, and removes it if that is all that it did.
    fn fix_status(&self, job: &Job<'_>, class: &mut Class<CodeBuf>, is_enabled: bool) {
        let is_initializer = |method: &Method<CodeBuf>| job.items.method(method.id).name == job.names.class_initializer;
        let Some(position) = class.methods.iter().position(is_initializer) else { return };
        let Some(CodeBuf { insns, .. }) = &mut class.methods[position].code else { return };
        let is_store = |insn: &Insn| insn.op == Op::PutStatic && self.is_flag(job.items, insn);
        let Some(store) = insns.iter().position(is_store) else { return };
        if let Some(call) =
            insns[..store].iter().rposition(|insn| insn.op == Op::InvokeVirtual && insn.c == self.status.0)
        {
            insns[call] = Insn::new(Op::Const, Type::Int, insns[call].a, is_enabled.into(), 0);
            if let [.., asked] = &mut insns[..call]
                && asked.op == Op::ConstClass
            {
                *asked = Insn::new(Op::Const, Type::Ref, asked.a, 0, 0);
            }
        }
        if insns[store].c != self.kotlin_flag.0 {
            insns.iter_mut().filter(|insn| is_store(insn)).for_each(|insn| *insn = NOTHING);
        }
        if !insns.iter().any(|insn| insn.can_throw() || insn.op == Op::LoopHeader) {
            class.methods.remove(position);
        }
    }
}

fn handler(items: &Items, class: &str, method: &str) -> MethodId {
    let class = items.intern_class(mutf8::from_str(&class.replace('.', "/")));
    let proto = items.parse_proto("(Ljava/lang/Throwable;)V").expect("it is well-formed");
    items.intern_method(class, items.intern_string(mutf8::from_str(method)), proto)
}

/// Whether the branch just before the flag's read joins it at `index`, as in `if (a ? b : flag)`.
fn is_target(code: Code<'_>, index: u32) -> bool {
    index >= 2 && code.insns[index as usize - 2].targets(&code).any(|target| target == index)
}

/// Blanks each unreachable instruction that names a constant, and lists the call sites among them.
fn blank_unreachable(code: &mut CodeBuf, call_sites: &mut Vec<u32>) {
    let (view, mut reached, mut pending) = (code.code(), vec![false; code.insns.len()], vec![0]);
    while !pending.is_empty() {
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut reached[index as usize], true) {
                let insn = view.insns[index as usize];
                pending.extend(insn.targets(&view).chain(insn.falls_through().then_some(index + 1)));
            }
        }
        let waiting = view.handlers.iter().filter(|handler| !reached[handler.target as usize]);
        let entered = waiting.filter(|handler| reached[handler.start as usize..handler.end as usize].contains(&true));
        pending.extend(entered.map(|handler| handler.target));
    }
    for (insn, _) in code.insns.iter_mut().zip(reached).filter(|(insn, reached)| !reached && insn.pool_kind().is_some())
    {
        call_sites.extend((insn.op == Op::InvokeDynamic).then_some(insn.c));
        *insn = NOTHING;
    }
}

/// Removes the private synthetic methods that only the `dropped` call sites led to.
fn remove_lambda_bodies(job: &Job<'_>, class: &mut Class<CodeBuf>, mut dropped: Vec<u32>) {
    fn call_sites(method: &Method<CodeBuf>) -> impl Iterator<Item = u32> {
        method.code.iter().flat_map(|code| &code.insns).filter(|insn| insn.op == Op::InvokeDynamic).map(|insn| insn.c)
    }
    let targets = |site: u32| {
        job.bootstrap(site).arguments.iter().filter_map(|argument| match *argument {
            BootstrapArgument::Value(Value::MethodHandle(handle)) => Some(job.items.handle(handle).member),
            _ => None,
        })
    };
    while !dropped.is_empty() {
        let mut unused: HashSet<Member> = dropped.drain(..).flat_map(targets).collect();
        class.methods.iter().flat_map(call_sites).flat_map(targets).for_each(|used| _ = unused.remove(&used));
        let hidden = access::PRIVATE | access::SYNTHETIC;
        let is_unused = |method: &mut Method<CodeBuf>| {
            method.access & hidden == hidden && unused.contains(&Member::Method(method.id))
        };
        class.methods.extract_if(.., is_unused).for_each(|method| dropped.extend(call_sites(&method)));
    }
}
