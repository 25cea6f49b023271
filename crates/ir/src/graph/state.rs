//! Frame states: what the interpreter's frames would hold at a point in compiled code.

use dexel_bytecode::Type;

use super::{Graph, NodeId, Span, StateId};
use crate::{BodyId, ClassId};

/// An instruction of a method's body.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Site {
    pub body: BodyId,
    pub insn: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Resume {
    /// Execute the instruction. Used by guards, exits, polls, allocation and class initialization.
    Before,
    /// The instruction is under way: a call, a throw, a monitor operation, an allocation that must not be repeated, or any frame but the innermost. When it completes,
    /// write its result if it has one, and go on with the next.
    After,
}

/// One frame. Its slots are the live registers, among them those that the instruction's handlers need.
///
/// A guard's or exit's state may be that of an earlier instruction, with no side effect since; the failure belongs
/// to [`Graph::site`]. The state of any node that can throw is exact. States are shared between nodes.
#[derive(Clone, Copy, Debug)]
pub struct State {
    pub site: Site,
    pub resume: Resume,
    /// The frame that this one is inlined into, or [`StateId::NONE`].
    pub parent: StateId,
    pub(crate) slots: Span,
    pub(crate) objects: Span,
}

/// A live register. Its type is its value's.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Slot {
    pub register: u32,
    pub value: NodeId,
}

/// An object that compiled code never allocated, and that deoptimization must make.
#[derive(Clone, Copy, Debug)]
pub struct VirtualObject {
    /// What `Op::Virtual` names it by, in slots and in fields. Objects may form cycles.
    pub key: u32,
    pub class: ClassId,
    /// An array's length.
    pub length: Option<u32>,
    /// How many times this thread has locked it.
    pub locks: u32,
    /// It came from `valueOf`, so a small value must be the box class's cached object.
    pub is_box: bool,
    pub(crate) fields: Span,
}

/// A field or element of a virtual object. Those not listed are zero.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct FieldValue {
    /// A field's offset, or an element's index.
    pub position: u32,
    pub ty: Type,
    pub value: NodeId,
}

impl FieldValue {
    /// In place of a position, and listed first: unless the value is null, it is the object, which exists after all.
    /// Its other fields are then to be ignored, but not its locks.
    pub const ITSELF: u32 = u32::MAX;
}

impl Graph {
    #[inline]
    pub fn state(&self, id: StateId) -> &State {
        &self.states[id.index()]
    }

    pub fn state_count(&self) -> usize {
        self.states.len()
    }

    /// The frames of a state, innermost first.
    pub fn frames(&self, id: StateId) -> impl Iterator<Item = StateId> + Clone + '_ {
        std::iter::successors(id.some(), |&frame| self.state(frame).parent.some())
    }

    /// One frame's registers, in rising order.
    #[inline]
    pub fn slots(&self, id: StateId) -> &[Slot] {
        &self.slots[self.state(id).slots.range()]
    }

    /// The virtual objects of all the frames. Only a node's own, innermost state lists them.
    #[inline]
    pub fn objects(&self, id: StateId) -> &[VirtualObject] {
        &self.objects[self.state(id).objects.range()]
    }

    #[inline]
    pub fn fields(&self, object: &VirtualObject) -> &[FieldValue] {
        &self.fields[object.fields.range()]
    }

    /// Visits every value that a state holds, floating ones too, perhaps more than once.
    #[inline]
    pub fn for_each_state_value(&self, id: StateId, mut visit: impl FnMut(NodeId)) {
        for frame in self.frames(id) {
            self.slots(frame).iter().for_each(|slot| visit(slot.value));
            for object in self.objects(frame) {
                self.fields(object).iter().for_each(|field| visit(field.value));
            }
        }
    }

    /// A copy of the innermost frame with other values. Those of its parents must be unaffected.
    pub(crate) fn map_state(&mut self, id: StateId, map: &mut impl FnMut(&mut Graph, NodeId) -> NodeId) -> StateId {
        let mut state = *self.state(id);
        state.slots = Span::copy(&mut self.slots, state.slots);
        for index in state.slots.range() {
            self.slots[index].value = map(self, self.slots[index].value);
        }
        state.objects = Span::copy(&mut self.objects, state.objects);
        for object in state.objects.range() {
            self.objects[object].fields = Span::copy(&mut self.fields, self.objects[object].fields);
            for index in self.objects[object].fields.range() {
                self.fields[index].value = map(self, self.fields[index].value);
            }
        }
        self.states.push(state);
        StateId(self.states.len() as u32 - 1)
    }

    pub fn add_state(
        &mut self,
        site: Site,
        resume: Resume,
        parent: StateId,
        slots: impl IntoIterator<Item = Slot>,
    ) -> StateId {
        let slots = Span::append(&mut self.slots, slots);
        self.states.push(State { site, resume, parent, slots, objects: Span::default() });
        StateId(self.states.len() as u32 - 1)
    }
}
