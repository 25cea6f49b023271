//! Decides tests from what is known, and learns from those that have been passed.

use std::cmp::Ordering;

use dexel_bytecode::Type;

use super::arithmetic::{is_float, order_of_floats};
use super::{Fact, Lesson, Simplifier};
use crate::{Binary, ClassId, Cond, NO_CLASS, NodeId, OnNull, Op, Test};

/// A test with its operands. `b` is `NONE` if it has just one.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Condition {
    pub test: Test,
    pub a: NodeId,
    pub b: NodeId,
}

impl Condition {
    pub fn of(test: Test, inputs: &[NodeId]) -> Condition {
        Condition { test, a: inputs[0], b: if test.operand_count() == 2 { inputs[1] } else { NodeId::NONE } }
    }

    pub fn compare(cond: Cond, a: NodeId, b: NodeId) -> Condition {
        Condition { test: Test::Compare(cond), a, b }
    }

    pub fn instance(object: NodeId, class: ClassId, exact: bool, null: OnNull) -> Condition {
        Condition { test: Test::Instance { class, exact, null }, a: object, b: NodeId::NONE }
    }

    pub fn operands(self) -> smallvec::SmallVec<[NodeId; 2]> {
        smallvec::SmallVec::from_buf_and_len([self.a, self.b], self.test.operand_count())
    }
}

pub(crate) enum Decision {
    Known(bool),
    /// The answer is whether this simpler condition has the given truth, which for a comparison is always true.
    Ask(Condition, bool),
}

// The ways in which two integers can compare, signed and unsigned at once. A relation is a set of them.
const EQUAL: u8 = 1;
const LESS_BELOW: u8 = 2;
const LESS_ABOVE: u8 = 4;
const GREATER_BELOW: u8 = 8;
const GREATER_ABOVE: u8 = 16;
const ANY: u8 = 31;
const LESS: u8 = LESS_BELOW | LESS_ABOVE;
const GREATER: u8 = GREATER_BELOW | GREATER_ABOVE;
// The outcomes of the other tests, which have a relation's place in the lists.
const PASSED: u8 = 32;
const FAILED: u8 = 64;

fn outcomes(cond: Cond) -> u8 {
    match cond {
        Cond::Eq => EQUAL,
        Cond::Ne => ANY ^ EQUAL,
        Cond::Lt => LESS,
        Cond::Ge => ANY ^ LESS,
        Cond::Gt => GREATER,
        Cond::Le => ANY ^ GREATER,
        Cond::Below => LESS_BELOW | GREATER_BELOW,
        Cond::AboveEq => EQUAL | LESS_ABOVE | GREATER_ABOVE,
        Cond::Above => LESS_ABOVE | GREATER_ABOVE,
        Cond::BelowEq => EQUAL | LESS_BELOW | GREATER_BELOW,
    }
}

fn mirrored(relation: u8) -> u8 {
    (relation & EQUAL) | (relation >> 1).reverse_bits() >> 3
}

/// The outcomes that two ranges allow.
fn outcomes_of_ranges(a: Fact, b: Fact) -> u8 {
    let when = |possible: bool, outcome: u8| if possible { outcome } else { 0 };
    let same_sign = (a.high >= 0 && b.high >= 0) || (a.low < 0 && b.low < 0);
    when(a.low <= b.high && b.low <= a.high, EQUAL)
        | when(a.low < b.high && same_sign, LESS_BELOW)
        | when(a.high > b.low && same_sign, GREATER_ABOVE)
        | when(a.low < 0 && b.high >= 0, LESS_ABOVE)
        | when(a.high >= 0 && b.low < 0, GREATER_BELOW)
}

fn holds_of_floats(cond: Cond, order: Option<Ordering>) -> bool {
    match order {
        None => matches!(cond, Cond::Ne | Cond::Below | Cond::AboveEq | Cond::Above | Cond::BelowEq),
        Some(Ordering::Less) => outcomes(cond) & LESS_BELOW != 0,
        Some(Ordering::Equal) => outcomes(cond) & EQUAL != 0,
        Some(Ordering::Greater) => outcomes(cond) & GREATER_ABOVE != 0,
    }
}

impl Simplifier<'_> {
    /// What has been learned of `a` against `b`, among the outcomes in `kind`.
    fn recall_relation(&self, a: NodeId, b: NodeId, kind: u8) -> Option<u8> {
        let newest = self.known.nodes.get(a.index())?.newest_relation;
        let found = self.recall(&self.known.relations, newest, |&(other, set)| other == b && set & kind != 0)?;
        Some(found.1)
    }

    fn learn_relation(&mut self, a: NodeId, b: NodeId, relation: u8) {
        let index = self.known.relations.len() as u32;
        let older = std::mem::replace(&mut self.learned(a).newest_relation, index);
        self.known.relations.push(Lesson { block: self.block, older, content: (b, relation) });
    }

    /// A pair's relation is kept with its newer node, whose list is the shorter, unless that is a constant.
    fn keeps_relation(&self, a: NodeId, b: NodeId) -> bool {
        a > b || self.graph[b].op.is_floating()
    }

    fn learned_relation(&self, a: NodeId, b: NodeId) -> u8 {
        if a == b {
            EQUAL
        } else if self.keeps_relation(a, b) {
            self.recall_relation(a, b, ANY).unwrap_or(ANY)
        } else {
            self.recall_relation(b, a, ANY).map_or(ANY, mirrored)
        }
    }

    /// Whether `a <= b` has been tested.
    pub(super) fn is_at_most(&self, a: NodeId, b: NodeId) -> bool {
        self.learned_relation(a, b) & GREATER == 0
    }

    /// The possible outcomes of comparing two integers.
    fn relation(&self, a: NodeId, b: NodeId) -> u8 {
        let (a_fact, b_fact) = (self.fact(a), self.fact(b));
        let mut relation = outcomes_of_ranges(a_fact, b_fact) & self.learned_relation(a, b);
        if let Op::Binary(op) = self.graph[a].op {
            let (x, y) = (self.graph.input(a, 0), self.graph.input(a, 1));
            let is_last_of_b = |node| b_fact.low > 0 && self.as_literal(node, Binary::Add) == Some((b, -1));
            relation &= match (op, self.graph.as_const(y)) {
                (Binary::Add, Some(step @ ..=-1)) if self.fact(x).low >= Fact::of(self.graph[a].ty).low - step => {
                    if self.is_at_most(x, b) {
                        LESS
                    } else {
                        ANY
                    }
                }
                (Binary::Add, Some(1)) if self.learned_relation(x, b) & !LESS == 0 => LESS | EQUAL,
                (Binary::And, None) if is_last_of_b(x) || is_last_of_b(y) => LESS_BELOW,
                (Binary::Rem, None) if y == b && b_fact.low >= 0 => LESS,
                (Binary::Min, _) if x == b || y == b => LESS | EQUAL,
                _ => ANY,
            };
        }
        if let Some((x, y)) = self.as_binary(b, Binary::Min)
            && (x == a || y == a)
        {
            relation &= GREATER | EQUAL;
        }
        relation
    }

    pub fn decide(&mut self, condition: Condition) -> Decision {
        let Condition { test, a, b } = condition;
        match test {
            Test::Compare(cond) => self.decide_comparison(cond, a, b),
            Test::Instance { class, exact, null } => self.decide_instance(a, class, exact, null),
            Test::Subclass => match (self.graph[a].op, self.graph[b].op) {
                _ if a == b => Decision::Known(true),
                (Op::Class(a), Op::Class(b)) => Decision::Known(self.environment.is_subclass(a, b)),
                (Op::ClassOf, Op::Class(b)) => self.decide_instance(self.graph.input(a, 0), b, false, OnNull::Fails),
                _ => Decision::Ask(condition, true),
            },
            Test::Storable => {
                let array = self.fact(a);
                let came_from_it = matches!(self.graph[b].op, Op::ArrayLoad(_)) && self.graph.input(b, 0) == a;
                if came_from_it || self.fact(b).is_null() {
                    return Decision::Known(true);
                }
                match array.exact.then(|| self.environment.class_info(array.class).component) {
                    None | Some(NO_CLASS) => Decision::Ask(condition, true),
                    Some(component) => self.decide_instance(b, component, false, OnNull::Passes),
                }
            }
        }
    }

    /// `decide`, for the opposite answer unless `truth`.
    pub fn decide_as(&mut self, condition: Condition, truth: bool) -> Decision {
        if let (Test::Compare(cond), false) = (condition.test, truth) {
            return self.decide_comparison(cond.negated(self.graph[condition.a].ty), condition.a, condition.b);
        }
        match self.decide(condition) {
            Decision::Known(answer) => Decision::Known(answer == truth),
            Decision::Ask(simpler, sense) if sense == truth => Decision::Ask(simpler, true),
            Decision::Ask(simpler @ Condition { test: Test::Compare(_), .. }, _) => self.decide_as(simpler, false),
            Decision::Ask(simpler, _) => Decision::Ask(simpler, false),
        }
    }

    fn decide_comparison(&mut self, cond: Cond, a: NodeId, b: NodeId) -> Decision {
        let (a_op, b_op, ty) = (self.graph[a].op, self.graph[b].op, self.graph[a].ty);
        let ask = Decision::Ask(Condition::compare(cond, a, b), true);
        if a_op.is_floating() && !b_op.is_floating() {
            return self.decide_comparison(cond.swapped(), b, a);
        }
        let relation = match (a_op, b_op) {
            (Op::Const(a), Op::Const(b)) if is_float(ty) => {
                return Decision::Known(holds_of_floats(cond, order_of_floats(ty, a, b)));
            }
            _ if is_float(ty) => return ask,
            _ if a == b => EQUAL,
            (Op::Class(_), _) => ANY ^ EQUAL,
            (Op::ClassOf, Op::Class(class)) => {
                let exact = Condition::instance(self.graph.input(a, 0), class, true, OnNull::Impossible);
                return self.decide_as(exact, cond == Cond::Eq);
            }
            (Op::ClassWord(crate::ClassWord::Mirror), _) => match self.mirrored_class(b) {
                Some(class) => return self.decide_comparison(cond, self.graph.input(a, 0), class),
                None => self.relation_of_references(a, b),
            },
            _ if ty == Type::Ref => self.relation_of_references(a, b),
            _ => self.relation(a, b),
        };
        if relation & outcomes(cond) == 0 || relation & !outcomes(cond) == 0 {
            return Decision::Known(relation & outcomes(cond) != 0);
        }
        if !self.jit { ask } else { self.unwrap_comparison(cond, a, b).unwrap_or(ask) }
    }

    /// The class word of a mirror, if no load is needed for it.
    pub(super) fn mirrored_class(&mut self, mirror: NodeId) -> Option<NodeId> {
        match self.graph[mirror].op {
            Op::ClassWord(crate::ClassWord::Mirror) => Some(self.graph.input(mirror, 0)),
            Op::Object(object) => self.environment.mirror_class(object).map(|class| self.class(class)),
            _ => None,
        }
    }

    /// Compares what an operand was computed from.
    fn unwrap_comparison(&mut self, cond: Cond, a: NodeId, b: NodeId) -> Option<Decision> {
        let literal = self.graph.as_const(b);
        if let Some(narrow) = self.as_widened(a) {
            let other = match literal {
                Some(literal) => self.int(i32::try_from(literal).ok()?),
                None => self.as_widened(b)?,
            };
            return Some(self.decide_comparison(cond, narrow, other));
        }
        let holds_of = |value: i64| {
            let literal = literal.unwrap_or_default();
            outcomes_of_ranges(Fact::range(value, value), Fact::range(literal, literal)) & outcomes(cond) != 0
        };
        match (self.graph[a].op, literal?) {
            (Op::Bool(test), _) => Some(self.decide_as(Condition::of(test, self.graph.inputs(a)), holds_of(1))),
            // Whether a remainder by a power of two is zero does not depend on its sign.
            (Op::Binary(Binary::Sub), 0) if matches!(cond, Cond::Eq | Cond::Ne) => {
                let (_, count) = self.as_literal(self.graph.input(a, 1), Binary::Shl).filter(|shift| shift.1 < 31)?;
                let mask = Some((1 << count) - 1).filter(|&mask| self.fact(a).fits(Fact::range(-mask, mask)))?;
                let low_bits = self.literal(Binary::And, self.graph.input(a, 0), mask);
                Some(self.decide_comparison(cond, low_bits, b))
            }
            (Op::Binary(op @ (Binary::CompareLow | Binary::CompareHigh)), _) => {
                let (x, y) = (self.graph.input(a, 0), self.graph.input(a, 1));
                let unordered = is_float(self.graph[x].ty) && holds_of(if op == Binary::CompareLow { -1 } else { 1 });
                let cond = match ([-1, 0, 1].map(holds_of), unordered) {
                    ([false, true, false], _) => Cond::Eq,
                    ([true, false, true], _) => Cond::Ne,
                    ([true, false, false], false) => Cond::Lt,
                    ([true, false, false], true) => Cond::Below,
                    ([true, true, false], false) => Cond::Le,
                    ([true, true, false], true) => Cond::BelowEq,
                    ([false, false, true], false) => Cond::Gt,
                    ([false, false, true], true) => Cond::Above,
                    ([false, true, true], false) => Cond::Ge,
                    ([false, true, true], true) => Cond::AboveEq,
                    ([all, ..], _) => return Some(Decision::Known(all)),
                };
                Some(self.decide_comparison(cond, x, y))
            }
            (Op::Binary(Binary::Xor), literal) if matches!(cond, Cond::Eq | Cond::Ne) => {
                let (value, mask) = self.as_literal(a, Binary::Xor)?;
                let other = self.graph.constant(self.graph[a].ty, literal ^ mask);
                Some(self.decide_comparison(cond, value, other))
            }
            _ => None,
        }
    }

    fn relation_of_references(&self, a: NodeId, b: NodeId) -> u8 {
        let (a_fact, b_fact) = (self.fact(a), self.fact(b));
        if a_fact.is_null() && b_fact.is_null() {
            return EQUAL;
        }
        let one_exists = a_fact.is_non_null() || b_fact.is_non_null();
        let unlike =
            a_fact.is_null() || b_fact.is_null() || (a_fact.exact && b_fact.exact && a_fact.class != b_fact.class);
        if (one_exists && unlike) || self.are_distinct(a, b) { ANY ^ EQUAL } else { self.learned_relation(a, b) }
    }

    fn decide_instance(&mut self, object: NodeId, class: ClassId, mut exact: bool, mut null: OnNull) -> Decision {
        let (fact, environment) = (self.fact(object), self.environment);
        if fact.is_null() {
            return Decision::Known(null == OnNull::Passes);
        }
        if fact.is_non_null() {
            null = OnNull::Impossible;
        }
        let info = environment.class_info(class);
        let answer = match fact.class {
            _ if !exact && Some(class) == environment.known_class(crate::KnownClass::Object) => Some(true),
            NO_CLASS => None,
            known if exact && fact.exact => Some(known == class),
            known if exact => (!environment.is_subclass(class, known)).then_some(false),
            known if environment.is_subclass(known, class) => Some(true),
            _ if fact.exact => Some(false),
            // Two array classes can share a subtype through an interface.
            known if info.is_interface || info.element == Type::Ref || environment.is_subclass(class, known) => None,
            _ => Some(false),
        };
        let class_word = self.class(class);
        let recalled = self.recall_relation(object, class_word, PASSED | FAILED);
        let recalled = recalled.map(|outcome| outcome == PASSED).filter(|&passed| !(passed && exact));
        match (answer.or(recalled), null) {
            (Some(answer), OnNull::Impossible) => Decision::Known(answer),
            (Some(answer), _) if answer == (null == OnNull::Passes) => Decision::Known(answer),
            (Some(answer), _) => {
                let null = self.null();
                Decision::Ask(Condition::compare(if answer { Cond::Ne } else { Cond::Eq }, object, null), true)
            }
            (None, _) => {
                exact = exact || info.is_final || (!info.is_interface && environment.assume_leaf(class));
                Decision::Ask(Condition::instance(object, class, exact, null), true)
            }
        }
    }

    /// From here on, the condition is known to have this truth.
    pub fn assume(&mut self, condition: Condition, truth: bool) {
        let Condition { test, a, b } = condition;
        match test {
            Test::Compare(cond) => self.assume_comparison(if truth { cond } else { cond.negated(Type::Int) }, a, b),
            Test::Instance { class, exact, null } => {
                let exists = null == OnNull::Impossible || truth == (null == OnNull::Fails);
                let mut fact = Fact::range(exists.into(), 1);
                let info = self.environment.class_info(class);
                if truth && !info.is_interface {
                    (fact.class, fact.exact) = (class, exact);
                } else if truth || !exact || info.is_final {
                    let class_word = self.class(class);
                    self.learn_relation(a, class_word, if truth { PASSED } else { FAILED });
                }
                self.refine(a, fact);
            }
            Test::Subclass | Test::Storable => {}
        }
    }

    fn assume_comparison(&mut self, cond: Cond, a: NodeId, b: NodeId) {
        let (ty, a_fact, b_fact) = (self.graph[a].ty, self.fact(a), self.fact(b));
        if is_float(ty) || matches!(self.graph[b].op, Op::Class(_)) {
            return;
        }
        // Loads move out of loops on the understanding that only constants tell anything of an object.
        if ty == Type::Ref && self.graph.as_const(b).is_some() {
            return self.refine(a, if cond == Cond::Eq { Fact::NULL } else { Fact::NON_NULL });
        }
        if ty != Type::Ref {
            self.refine(a, bound(cond, a_fact, b_fact));
            self.refine(b, bound(cond.swapped(), b_fact, a_fact));
        } else if cond == Cond::Eq && self.graph[b].op.is_floating() {
            self.refine(a, b_fact);
        }
        // Against a constant, the range says all but that a value is excluded.
        if cond == Cond::Ne || self.graph.as_const(b).is_none() {
            let relation = self.learned_relation(a, b) & outcomes(cond);
            if self.keeps_relation(a, b) {
                self.learn_relation(a, b, relation);
            } else {
                self.learn_relation(b, a, mirrored(relation));
            }
        }
    }

    pub(super) fn fold_bool(&mut self, condition: Condition) -> Option<NodeId> {
        match self.decide(condition) {
            Decision::Known(answer) => Some(self.int(answer.into())),
            Decision::Ask(simpler, true) if simpler == condition => {
                let Condition { test: Test::Compare(cond @ (Cond::Eq | Cond::Ne)), a, b } = condition else {
                    return None;
                };
                let is_flag = self.graph[a].ty == Type::Int && self.fact(a).fits(Fact::range(0, 1));
                let literal = self.graph.as_const(b).filter(|_| is_flag)?;
                Some(self.literal(Binary::Xor, a, literal ^ i64::from(cond == Cond::Eq)))
            }
            Decision::Ask(simpler, truth) => {
                let value = self.emit(Op::Bool(simpler.test), Type::Int, &simpler.operands());
                Some(self.literal(Binary::Xor, value, (!truth).into()))
            }
        }
    }

    pub(super) fn fold_select(&mut self, cond: Cond, inputs: &[NodeId]) -> Option<NodeId> {
        let &[a, b, yes, no] = inputs else { return None };
        match self.decide_comparison(cond, a, b) {
            Decision::Known(answer) => Some(if answer { yes } else { no }),
            Decision::Ask(..) => (yes == no).then_some(yes),
        }
    }
}

/// What `a cond b` says of `a`.
fn bound(cond: Cond, a: Fact, b: Fact) -> Fact {
    match cond {
        Cond::Eq => Fact::range(b.low, b.high),
        Cond::Ne if b.low == b.high && a.low == b.low => Fact::range(a.low.saturating_add(1), a.high),
        Cond::Ne if b.low == b.high && a.high == b.low => Fact::range(a.low, a.high.saturating_sub(1)),
        Cond::Lt => Fact::range(a.low, b.high.saturating_sub(1)),
        Cond::Le => Fact::range(a.low, b.high),
        Cond::Gt => Fact::range(b.low.saturating_add(1), a.high),
        Cond::Ge => Fact::range(b.low, a.high),
        Cond::Below if b.low >= 0 => Fact::range(0, b.high - 1),
        Cond::BelowEq if b.low >= 0 => Fact::range(0, b.high),
        Cond::Above if a.low >= 0 => Fact::range(b.low.max(0).saturating_add(1), a.high),
        Cond::AboveEq if a.low >= 0 => Fact::range(b.low.max(0), a.high),
        _ => a,
    }
}
