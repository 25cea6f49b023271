//! Classes that desugared code of any class may need. Their contents follow from their names.

use super::Rewriter;
use super::emit::{self, Emitter, Typed};
use crate::program::{SHARED_PREFIX, Sharing};
use dexel_bytecode::{CodeBuf, Op};
use dexel_dexfile::access::{ABSTRACT, CONSTRUCTOR, FINAL, PRIVATE, PROTECTED, PUBLIC, STATIC, SYNTHETIC};
use dexel_dexfile::model::{Class, Field, Items, Method, MethodId, TypeId};

pub struct SharedClass {
    pub name: &'static str,
    superclass: &'static str,
    flags: u32,
    sharing: Sharing,
    add_members: fn(&Items, &SharedClass, &mut Class<CodeBuf>),
}

/// The type of an extra parameter, always null, that tells a private constructor's accessor from the constructor.
pub static NEST_MARKER: SharedClass = SharedClass {
    name: "dexel/synthetic/Nest",
    superclass: "java/lang/Object",
    flags: FINAL,
    sharing: Sharing::Helper,
    add_members: |_, _, _| {},
};

/// Stands for `java.lang.Record`. It has D8's name, so that there is one in an app that both tools dexed.
pub static RECORD: SharedClass = SharedClass {
    name: "com/android/tools/r8/RecordTag",
    superclass: "java/lang/Object",
    flags: ABSTRACT,
    sharing: Sharing::Global,
    add_members: |items, shared, class| {
        class.methods.push(shared.inherited_constructor(items, PROTECTED, "()V"));
        for (name, descriptor) in
            [("equals", "(Ljava/lang/Object;)Z"), ("hashCode", "()I"), ("toString", "()Ljava/lang/String;")]
        {
            class.methods.push(Method::new(items.method_named(shared.name, name, descriptor), PUBLIC | ABSTRACT, None));
        }
    },
};

pub static MATCH_EXCEPTION: SharedClass = SharedClass {
    name: "dexel/synthetic/MatchException",
    superclass: "java/lang/RuntimeException",
    flags: FINAL,
    sharing: Sharing::Helper,
    add_members: |items, shared, class| {
        class.methods.push(shared.inherited_constructor(items, PUBLIC, "(Ljava/lang/String;Ljava/lang/Throwable;)V"));
    },
};

/// What `ThreadLocal.withInitial` makes.
pub static SUPPLIED_THREAD_LOCAL: SharedClass = SharedClass {
    name: "dexel/synthetic/SuppliedThreadLocal",
    superclass: "java/lang/ThreadLocal",
    flags: FINAL,
    sharing: Sharing::Helper,
    add_members: |items, shared, class| {
        let supplier = "java/util/function/Supplier";
        let field = items.intern_field(class.ty, items.intern_string("supplier"), items.intern_class(supplier));
        class.fields.push(Field::new(field, PRIVATE | FINAL));
        let constructor = items.method_named(shared.name, "<init>", "(Ljava/util/function/Supplier;)V");
        class.methods.push(emit::method(items, constructor, PUBLIC | CONSTRUCTOR, |out, _| {
            out.call_named(Op::InvokeDirect, [shared.superclass, "<init>", "()V"], &[0]);
            out.call_named(Op::InvokeVirtual, ["java/lang/Object", "getClass", "()Ljava/lang/Class;"], &[1]);
            out.put(field, Some(0), 1);
            out.return_void();
        }));
        let initial_value = items.method_named(shared.name, "initialValue", "()Ljava/lang/Object;");
        class.methods.push(emit::method(items, initial_value, PROTECTED, |out, _| {
            let source = out.get(field, Some(0)).register;
            let value = out.call_named(Op::InvokeInterface, [supplier, "get", "()Ljava/lang/Object;"], &[source]);
            out.return_value(value);
        }));
    },
};

impl SharedClass {
    fn inherited_constructor(&self, items: &Items, flags: u32, descriptor: &str) -> Method<CodeBuf> {
        let [own, inherited] =
            [self.name, self.superclass].map(|class| items.method_named(class, "<init>", descriptor));
        emit::forwarder(items, own, flags | CONSTRUCTOR, Op::InvokeDirect, inherited)
    }
}

/// The static method that stands for `original`, alone in its class. It takes an instance method's receiver first.
pub fn helper_for(items: &Items, original: MethodId, is_static: bool) -> MethodId {
    let (method, proto) = (items.method(original), items.proto(items.method(original).proto));
    let mut name = [items.class_name(method.class), b"$", items.string(method.name), b"$", proto.descriptor()].concat();
    for byte in &mut name {
        *byte = match *byte {
            b'/' | b';' => b'-',
            b'(' | b')' | b'[' => b'_',
            other => other,
        };
    }
    let class = items.intern_type([SHARED_PREFIX.as_bytes(), &name, b";"].concat());
    let parameters = (!is_static).then_some(&method.class).into_iter().chain(&proto.parameters);
    items.intern_method(class, method.name, items.intern_proto(proto.return_type, parameters.copied()))
}

/// The class of a method that [`helper_for`] named.
pub fn helper_class(items: &Items, helper: MethodId, body: impl FnOnce(&mut Emitter<'_>, &[Typed])) -> Class<CodeBuf> {
    let mut class = Class::new(
        items.method(helper).class,
        PUBLIC | FINAL | SYNTHETIC,
        Some(items.intern_class("java/lang/Object")),
    );
    class.methods.push(emit::method(items, helper, PUBLIC | STATIC | SYNTHETIC, body));
    class
}

impl Rewriter<'_, '_> {
    pub(super) fn share(&mut self, shared: &SharedClass) -> TypeId {
        let (items, ty) = (self.items, self.items.intern_class(shared.name));
        self.additions.share(self.job, ty, shared.sharing, || {
            let mut class =
                Class::new(ty, PUBLIC | SYNTHETIC | shared.flags, Some(items.intern_class(shared.superclass)));
            (shared.add_members)(items, shared, &mut class);
            class
        });
        ty
    }

    /// A helper that only makes a call.
    pub(super) fn outline(&mut self, op: Op, method: MethodId) -> MethodId {
        let (items, helper) = (self.items, helper_for(self.items, method, op == Op::InvokeStatic));
        self.additions.share(self.job, items.method(helper).class, Sharing::Helper, || {
            helper_class(items, helper, |out, arguments| {
                let result = out.call(op, method, &emit::registers(arguments));
                out.return_value(result);
            })
        });
        helper
    }
}
