//! Classes between loading and compiling: what desugaring works on.
//!
//! Flags and annotations are already those of DEX. A method's body is a [`CodeBuf`], with these meanings:
//! - A pool operand is the number of an interned id: a `StringId`, `TypeId`, `FieldId`, `MethodId`, `ProtoId` or
//!   `HandleId`. So are a handler's class, and a local's name, descriptor and signature.
//! - In `InvokeDynamic` and `ConstDynamic` it is a number for [`Job::bootstrap`](crate::job::Job::bootstrap).
//! - The method of an `InvokePolymorphic` has the call's own prototype, and no `NullCheck` comes before it.
//! - `offsets` holds each instruction's source line, or [`NO_LINE`].
//! - `CheckCast` changes the type that devices give its register: apply it to a copy if the old type is still needed.

use dexel_bytecode::CodeBuf;
use dexel_dexfile::model::{Annotation, Class, Method, MethodHandle, ProtoId, StringId, TypeId, Value};

pub const NO_LINE: u32 = u32::MAX;

/// Starts the descriptor of every [shared](Additions::share) class. Merging keeps one of those with equal names.
pub const SHARED_PREFIX: &str = "Ldexel/synthetic/";

/// A class file's contents.
pub struct ProgramClass {
    pub class: Class<CodeBuf>,
    /// The class file's major version.
    pub version: u16,
    /// This and the next three have no annotations in `class`, and are dropped unless desugaring adds some.
    pub nest_host: Option<TypeId>,
    pub nest_members: Vec<TypeId>,
    pub permitted_subclasses: Vec<TypeId>,
    pub record_components: Option<Vec<RecordComponent>>,
    /// The classes that it names as interfaces in a static or special call, or in a method handle.
    pub named_interfaces: Vec<TypeId>,
}

pub struct RecordComponent {
    pub name: StringId,
    pub ty: TypeId,
    /// With its `dalvik.annotation.Signature`, if it is generic.
    pub annotations: Vec<Annotation>,
}

/// A call site or a dynamic constant. Each entry of each class's pool has its own.
#[derive(Clone, Debug)]
pub struct Bootstrap {
    pub method: MethodHandle,
    pub name: StringId,
    /// A constant's takes nothing and returns the constant's type.
    pub proto: ProtoId,
    pub arguments: Vec<BootstrapArgument>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum BootstrapArgument {
    Value(Value),
    /// A dynamic constant: a number for [`Job::bootstrap`](crate::job::Job::bootstrap).
    Dynamic(u32),
}

/// What desugaring one class adds outside it. All of it is compiled as it is, without further desugaring.
#[derive(Default)]
pub struct Additions {
    /// Classes that belong to this one. Their names start with its name and a `$`.
    pub classes: Vec<Class<CodeBuf>>,
    /// Methods for other program classes, which their ids name. Of several with one id, any one is kept.
    pub methods: Vec<Method<CodeBuf>>,
    /// Each shared class that is used, with its definition if this was the first use.
    pub(crate) shared: Vec<(TypeId, Sharing, Option<Class<CodeBuf>>)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Sharing {
    /// A helper, of which every output that needs it gets a copy.
    Helper,
    /// A class with an identity, such as `RecordTag`. Intermediate output can set it aside for the final merge.
    Global,
}

impl Additions {
    /// Notes the use of a class whose contents follow from its name, and builds it unless some thread has. Also note
    /// the shared classes that it uses, outside `build`.
    pub fn share(
        &mut self,
        job: &crate::job::Job<'_>,
        ty: TypeId,
        sharing: Sharing,
        build: impl FnOnce() -> Class<CodeBuf>,
    ) {
        if self.shared.iter().all(|used| used.0 != ty) {
            self.shared.push((ty, sharing, job.claim(ty).then(build)));
        }
    }
}
