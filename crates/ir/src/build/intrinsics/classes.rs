//! Intrinsics that ask about classes, or allocate by them.

use dexel_bytecode::Type;

use super::{Attempt, DECLINED, Kind};
use crate::build::{Builder, Ends, Reached, Values};
use crate::simplify::{Condition, Fact};
use crate::{Binary, ClassId, ClassWord, Cond, KnownClass, NO_CLASS, NodeId, OnNull, Op, Reason, Routine, Test};

const ACCESS_INTERFACE_BIT: i64 = 9;

impl Builder<'_> {
    pub(super) fn class_query(&mut self, kind: Kind, arguments: &[NodeId]) -> Attempt {
        let may_guard = !self.has_failed(Reason::Intrinsic);
        Some(Some(match (kind, arguments) {
            (Kind::GetClass, &[object]) => {
                let class = self.class_of(object);
                self.class_word(class, ClassWord::Mirror)
            }
            (Kind::CallerClass, _) => {
                let (environment, mut callers) = (self.out.environment, self.frames.iter().rev().skip(1));
                let Some(caller) = callers.find(|frame| !environment.is_plumbing(frame.body.method)) else {
                    return DECLINED;
                };
                let class = self.out.class(environment.method(caller.body.method).holder);
                self.class_word(class, ClassWord::Mirror)
            }
            (Kind::Clone, &[object]) => return self.clone_object(object),
            (Kind::IsInstance, &[mirror, object]) => self.is_instance(mirror, object, OnNull::Fails)?,
            (Kind::Cast, &[mirror, object]) if may_guard => {
                let (fits, zero) = (self.is_instance(mirror, object, OnNull::Passes)?, self.out.int(0));
                self.guard(Condition::compare(Cond::Ne, fits, zero), true, Reason::Intrinsic)?;
                object
            }
            (Kind::IsAssignableFrom, &[mirror, other]) if may_guard => {
                let (a, b) = (self.checked_mirror(other)?, self.mirror_class(mirror));
                self.truth(Condition { test: Test::Subclass, a, b })
            }
            (Kind::IsInterface, &[mirror]) => {
                let class = self.mirror_class(mirror);
                let access = self.class_word(class, ClassWord::Access);
                let shifted = self.out.literal(Binary::Ushr, access, ACCESS_INTERFACE_BIT);
                self.out.literal(Binary::And, shifted, 1)
            }
            (Kind::IsArray, &[mirror]) => {
                let class = self.mirror_class(mirror);
                let component = self.class_word(class, ClassWord::Component);
                let exists = self.is_class(component);
                self.truth(exists)
            }
            (Kind::GetSuperclass, &[mirror]) => {
                let class = self.mirror_class(mirror);
                let superclass = self.class_word(class, ClassWord::Superclass);
                let (exists, null) = (self.is_class(superclass), self.out.null());
                self.either(exists, |builder| builder.class_word(superclass, ClassWord::Mirror), null)?
            }
            (Kind::NewArray, &[mirror, length]) if may_guard => return self.new_array_of(mirror, length),
            (Kind::AllocateInstance, &[_, mirror]) => {
                let Op::Object(mirror) = self.out.graph[mirror].op else { return DECLINED };
                let environment = self.out.environment;
                let is_ready = |&class: &ClassId| {
                    let info = environment.class_info(class);
                    info.is_plain && info.element == Type::Void
                };
                let Some(class) = environment.mirror_class(mirror).filter(is_ready) else { return DECLINED };
                self.repeatable(Op::New(class), Type::Ref, &[])
            }
            _ => return DECLINED,
        }))
    }

    fn class_word(&mut self, class: NodeId, word: ClassWord) -> NodeId {
        self.out.emit(Op::ClassWord(word), if word == ClassWord::Mirror { Type::Ref } else { Type::Int }, &[class])
    }

    fn mirror_class(&mut self, mirror: NodeId) -> NodeId {
        self.out.emit(Op::MirrorClass, Type::Int, &[mirror])
    }

    fn checked_mirror(&mut self, mirror: NodeId) -> Reached<NodeId> {
        let exists = self.is_not_null(mirror);
        self.guard(exists, true, Reason::Intrinsic).map(|()| self.mirror_class(mirror))
    }

    fn is_class(&mut self, word: NodeId) -> Condition {
        Condition::compare(Cond::Ne, word, self.out.int(0))
    }

    fn either(&mut self, condition: Condition, then: impl FnOnce(&mut Self) -> NodeId, or: NodeId) -> Reached<NodeId> {
        let ([yes, no], mut ends) = (self.fork(condition, 0.9), Ends::new());
        let value = self.resume(yes).map(|()| then(self));
        self.end(&mut ends, value);
        ends.extend(no.some().map(|no| (no, or)));
        self.join(&ends)
    }

    fn is_instance(&mut self, mirror: NodeId, object: NodeId, null: OnNull) -> Reached<NodeId> {
        let wanted = self.mirror_class(mirror);
        if let Op::Class(class) = self.out.graph[wanted].op {
            return Some(self.truth(Condition::instance(object, class, false, null)));
        }
        let (exists, of_null) = (self.is_not_null(object), self.out.int((null == OnNull::Passes).into()));
        let test = |builder: &mut Self| {
            let class = builder.class_of(object);
            builder.truth(Condition { test: Test::Subclass, a: class, b: wanted })
        };
        self.either(exists, test, of_null)
    }

    /// An array of `class`, which is that of an array of references unless it is a constant.
    fn allocate_array(&mut self, class: NodeId, length: NodeId, bound: ClassId) -> NodeId {
        if let Op::Class(class) = self.out.graph[class].op {
            let element = self.out.environment.class_info(class).element;
            return self.repeatable(Op::NewArray { class, element }, Type::Ref, &[length]);
        }
        let array = self.repeatable(Op::NewArrayOf, Type::Ref, &[class, length]);
        self.out.set_fact(array, Fact::instance(bound, false));
        array
    }

    fn new_array_of(&mut self, mirror: NodeId, length: NodeId) -> Attempt {
        let Some(objects) = self.out.environment.known_class(KnownClass::Array(Type::Ref)) else { return DECLINED };
        let component = self.checked_mirror(mirror)?;
        let class = self.class_word(component, ClassWord::ArrayClass);
        if !self.out.graph[class].op.is_floating() {
            let (exists, b) = (self.is_class(class), self.out.class(objects));
            self.guard(exists, true, Reason::Intrinsic)?;
            self.guard(Condition { test: Test::Subclass, a: class, b }, true, Reason::Intrinsic)?;
        }
        Some(Some(self.allocate_array(class, length, objects)))
    }

    /// The arguments of `BigInteger`'s multiplication, with the array that it would make if it is given none.
    pub(super) fn with_room_for_product(&mut self, arguments: &[NodeId]) -> Reached<Values> {
        let mut arguments = Values::from_slice(arguments);
        if let Some(class) = self.out.environment.known_class(KnownClass::Array(Type::Int)) {
            let (is_missing, length) = (
                Condition::compare(Cond::Eq, arguments[4], self.out.null()),
                self.out.binary(Binary::Add, arguments[1], arguments[3]),
            );
            let allocate = |builder: &mut Self| {
                builder.repeatable(Op::NewArray { class, element: Type::Int }, Type::Ref, &[length])
            };
            arguments[4] = self.either(is_missing, allocate, arguments[4])?;
        }
        Some(arguments)
    }

    fn clone_object(&mut self, object: NodeId) -> Attempt {
        let (environment, fact) = (self.out.environment, self.out.fact(object));
        if fact.class == NO_CLASS {
            return DECLINED;
        }
        let info = environment.class_info(fact.class);
        if info.element != Type::Void {
            let class = if info.element == Type::Ref { self.class_of(object) } else { self.out.class(fact.class) };
            let (length, zero) = (self.out.emit(Op::ArrayLength, Type::Int, &[object]), self.out.int(0));
            let copy = self.allocate_array(class, length, fact.class);
            self.effect(Op::Leaf(Routine::ArrayCopy), Type::Long, &[object, zero, copy, zero, length]);
            return Some(Some(copy));
        }
        let is_exact = |_: &_| fact.exact || environment.assume_leaf(fact.class);
        let Some(fields) = environment.cloneable_fields(fact.class).filter(is_exact) else { return DECLINED };
        let copy = self.repeatable(Op::New(fact.class), Type::Ref, &[]);
        for field in fields {
            let value = self.load(Op::GetField(field.access), field.access.ty.widened(), &[object], field.class);
            self.effect(Op::PutField(field.access), Type::Void, &[copy, value]);
        }
        Some(Some(copy))
    }
}
