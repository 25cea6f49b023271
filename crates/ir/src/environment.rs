//! All that the optimizer may learn of the world outside the method.

use dexel_bytecode::{Code, Insn, Type};

use crate::{Access, Intrinsic, Reason, Site};

pub type ClassId = u32;
pub type MethodId = u32;
pub type BodyId = u32;
pub type FieldId = u32;
/// Equal ids mean the same object, and different ids different objects.
pub type ObjectId = u32;

/// In place of a class that is not known.
pub const NO_CLASS: ClassId = u32::MAX;

/// A method's code. The id names it in sites and frame states.
#[derive(Clone, Copy, Debug)]
pub struct Body<'a> {
    pub id: BodyId,
    pub method: MethodId,
    pub code: Code<'a>,
    /// Argument zero is `this`.
    pub has_receiver: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Constant {
    /// A primitive's bits, or zero for null.
    Bits(i64),
    Object(ObjectId),
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// Its id must be the same through whichever class the field is named.
    pub access: Access,
    /// The class to initialize before a static access, or [`NO_CLASS`] if that is done.
    pub uninitialized: ClassId,
    /// A class that all of its values are instances of, or [`NO_CLASS`].
    pub class: ClassId,
}

impl Field {
    /// A field of which only the access is known.
    pub fn plain(access: Access) -> Field {
        Field { access, uninitialized: NO_CLASS, class: NO_CLASS }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Debugging<'a> {
    /// For each register: it is not renamed, but read and written by nodes. A pinned parameter has no node.
    pub pinned: &'a [bool],
    /// For each instruction: an `Op::Marker` goes before it.
    pub stops: &'a [bool],
}

/// What an invoke instruction is linked to.
#[derive(Clone, Copy, Debug)]
pub struct Callee {
    pub method: MethodId,
    /// One more, last argument of a dynamic or polymorphic call.
    pub appendix: Option<Constant>,
    /// The class to initialize before a static call, or [`NO_CLASS`] if that is done.
    pub uninitialized: ClassId,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Inlining {
    Never,
    #[default]
    IfWorthwhile,
    Always,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct MethodInfo {
    pub holder: ClassId,
    pub intrinsic: Option<Intrinsic>,
    pub inlining: Inlining,
    /// The length of its original code in bytes, known without decoding it.
    pub size: u32,
    /// The length of its optimized machine code, or zero if it has none.
    pub compiled_size: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct ClassInfo {
    pub is_interface: bool,
    /// No other class can be assignable to it.
    pub is_final: bool,
    pub is_initialized: bool,
    /// Instances can be made at once, and neither the collector nor the runtime takes special interest in them.
    pub is_plain: bool,
    /// An array's element type, or `Void`.
    pub element: Type,
    /// The class of an array's elements if they are references, or [`NO_CLASS`].
    pub component: ClassId,
}

/// A class that intrinsics need.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum KnownClass {
    Object,
    Class,
    /// The arrays of this type; `Object[]` for `Ref`.
    Array(Type),
}

/// How a box class makes its instances.
#[derive(Clone, Copy, Debug)]
pub struct BoxInfo {
    pub value: Access,
    /// The array of shared instances, the value of its first, and its length.
    pub cache: Option<(ObjectId, i32, u32)>,
}

/// How often a call or type test ran, and two of the commonest classes that it saw. An unused row's count is zero.
#[derive(Clone, Copy, Debug, Default)]
pub struct TypeProfile {
    pub count: u32,
    pub rows: [(ClassId, u32); 2],
}

/// Every answer defaults to "not known", so the dexer implements almost nothing.
///
/// An answer that could stop being true is recorded by the environment as an assumption of the code. A class given
/// as the type of a value must be one that the verifier enforces, so no interface.
#[allow(unused_variables)]
pub trait Environment {
    /// The field that an instruction names. In dexer mode, answer only if a static access cannot start a class's
    /// initialization; an unknown field is taken to be volatile, and its id is its pool index.
    fn field(&self, site: Site, insn: &Insn) -> Option<Field> {
        None
    }

    /// The value that a static field will always have. In dexer mode the read is then dropped.
    fn static_value(&self, field: &Field) -> Option<Constant> {
        None
    }

    /// Dexer: what a debugger must see. If given, no load or store is forwarded.
    fn debugging(&self) -> Option<Debugging<'_>> {
        None
    }

    /// The class that an instruction names; for `NewArray`, the array's.
    fn class(&self, site: Site, insn: &Insn) -> Option<ClassId> {
        None
    }

    fn callee(&self, site: Site, insn: &Insn) -> Option<Callee> {
        None
    }

    /// The value of an instruction that loads a pool constant.
    fn constant(&self, site: Site, insn: &Insn) -> Option<Constant> {
        None
    }

    /// The class of a handler, from its index in the body's pool.
    fn catch_class(&self, body: BodyId, index: u32) -> Option<ClassId> {
        None
    }

    fn method(&self, method: MethodId) -> MethodInfo {
        MethodInfo::default()
    }

    /// The code to inline for a method.
    fn body(&self, method: MethodId) -> Option<Body<'_>> {
        None
    }

    /// For as long as this stays the same, a body's id names the same code in every compilation.
    fn body_epoch(&self) -> Option<u32> {
        None
    }

    /// The declared class of an argument, by its number, or of the result for `None`.
    fn declared_class(&self, method: MethodId, argument: Option<u32>) -> ClassId {
        NO_CLASS
    }

    /// The one method that a call of `method` reaches on every instance of `class`, or, with `exact`, on those that
    /// are of no subclass.
    fn select(&self, method: MethodId, class: ClassId, exact: bool) -> Option<MethodId> {
        None
    }

    fn class_info(&self, class: ClassId) -> ClassInfo {
        ClassInfo {
            is_interface: false,
            is_final: false,
            is_initialized: true,
            is_plain: false,
            element: Type::Void,
            component: NO_CLASS,
        }
    }

    fn is_subclass(&self, class: ClassId, superclass: ClassId) -> bool {
        class == superclass
    }

    /// Whether the class has no subclass, though it is not final.
    fn assume_leaf(&self, class: ClassId) -> bool {
        false
    }

    fn known_class(&self, class: KnownClass) -> Option<ClassId> {
        None
    }

    /// The value of a word in a class's header, if it is settled.
    fn class_word(&self, class: ClassId, word: crate::ClassWord) -> Option<Constant> {
        None
    }

    /// The instance field at an offset in a class.
    fn field_at(&self, class: ClassId, offset: u32) -> Option<Field> {
        None
    }

    /// An instance's fields, if they are few enough to copy one by one and it may be cloned.
    fn cloneable_fields(&self, class: ClassId) -> Option<Vec<Field>> {
        None
    }

    fn box_info(&self, class: ClassId) -> Option<BoxInfo> {
        None
    }

    fn object_class(&self, object: ObjectId) -> ClassId {
        NO_CLASS
    }

    /// The class that a `Class` object stands for.
    fn mirror_class(&self, object: ObjectId) -> Option<ClassId> {
        None
    }

    /// The value that a field of a constant object will always have.
    fn field_value(&self, object: ObjectId, field: &Access) -> Option<Constant> {
        None
    }

    fn array_length(&self, array: ObjectId) -> Option<u32> {
        None
    }

    /// The value that an element will always have, the array being that of a `@Stable` field.
    fn element_value(&self, array: ObjectId, index: u32) -> Option<Constant> {
        None
    }

    /// Whether a method only passes on a reflective or method-handle call, and so counts as no one's caller.
    fn is_plumbing(&self, method: MethodId) -> bool {
        false
    }

    /// Whether a method takes arguments of these widened types, and gives the result, unless that is `Void`.
    fn has_signature(&self, method: MethodId, arguments: &mut dyn Iterator<Item = Type>, result: Type) -> bool {
        true
    }

    /// The method that `invokeBasic` on a method handle runs.
    fn handle_target(&self, handle: ObjectId) -> Option<MethodId> {
        None
    }

    /// The method that a `MemberName` names.
    fn member_target(&self, member: ObjectId) -> Option<MethodId> {
        None
    }

    /// Whether code has deoptimized at this site for this reason.
    fn has_failed(&self, site: Site, reason: Reason) -> bool {
        false
    }

    /// How often a branch was taken and not taken. This and the next two answer only from a mature profile.
    fn branch_counts(&self, site: Site) -> Option<[u32; 2]> {
        None
    }

    /// How often a switch went to the case of this index. The default comes last.
    fn case_count(&self, site: Site, case: u32) -> Option<u32> {
        None
    }

    fn type_profile(&self, site: Site) -> Option<TypeProfile> {
        None
    }

    /// Whether the handler that starts at this site has ever run. If not, it is left to the interpreter.
    fn handler_entered(&self, site: Site) -> bool {
        true
    }

    /// Whether the target can do an operation that only intrinsics or vectorization make.
    fn supports(&self, op: crate::Op) -> bool {
        true
    }

    /// Tells of a decision whether to inline, with the reason.
    fn report_inlining(&self, site: Site, depth: usize, method: MethodId, verdict: &'static str) {}
}
