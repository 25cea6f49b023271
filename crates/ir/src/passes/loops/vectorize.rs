//! Translates the body of a simple loop into a [`Kernel`].

use dexel_bytecode::Type;
use smallvec::SmallVec;

use super::counted::step_of;
use super::ranges::Linear;
use super::stride::Simple;
use crate::graph::kernel::{Input, Lanes};
use crate::{Binary, Cond, Graph, Kernel, Loop, NodeId, Op, Step, Test, Unary};

const MOST_SCALARS: usize = 12;

struct Stream {
    array: NodeId,
    index: NodeId,
    start: Linear,
}

struct Translator<'a> {
    graph: &'a mut Graph,
    body: Loop,
    /// The lanes of all integers, if they are narrower than an `Int`.
    narrow: Option<Type>,
    kernel: Kernel,
    streams: SmallVec<[Stream; 4]>,
    /// In order: each access's stream, and whether it stores.
    accesses: SmallVec<[(u8, bool); 8]>,
    scalars: SmallVec<[NodeId; 8]>,
    vectors: SmallVec<[(NodeId, Lanes); 16]>,
    /// The phi that the reduction gathers into.
    gathered: NodeId,
}

pub(super) fn attempt(simple: &mut Simple) -> bool {
    let elements = simple.nodes.iter().filter_map(|&node| match simple.graph[node].op {
        Op::ArrayLoad(element) | Op::ArrayStore(element) => Some(element.size_shift()),
        _ => None,
    });
    let narrow = match (elements.clone().min(), elements.max()) {
        (Some(0), Some(0)) => Some(Type::Byte),
        (Some(1), Some(1)) => Some(Type::Short),
        (None, _) => return false,
        _ => None,
    };
    let mut choices = narrow.map(Some).into_iter().chain([None]);
    choices.any(|narrow| {
        let (kernel, streams, accesses, scalars, vectors) = Default::default();
        let (graph, body, gathered) = (&mut *simple.graph, simple.body, NodeId::NONE);
        let mut translator = Translator { graph, body, narrow, kernel, streams, accesses, scalars, vectors, gathered };
        let is_done = translator.translate(&simple.nodes).is_some();
        let Translator { kernel, streams, accesses, scalars, gathered, .. } = translator;
        let is_used = is_done && simple.is_worth(kernel.lanes);
        if is_used {
            install(simple, kernel, &streams, &accesses, &scalars, gathered);
        }
        is_used
    })
}

impl Translator<'_> {
    fn translate(&mut self, nodes: &[NodeId]) -> Option<()> {
        for &node in nodes {
            match self.graph[node].op {
                Op::ArrayLoad(element) => {
                    let stream = self.stream(node, element, false)?;
                    let vector = self.step(Step::Load(stream), self.lane_type(element.widened())?)?;
                    self.vectors.push((node, vector));
                }
                Op::ArrayStore(element) => self.store(node, element)?,
                Op::Unary(_) | Op::Binary(_) | Op::Select(_) | Op::Bool(_) => {}
                _ => return None,
            }
        }
        for phi in self.graph[self.body.header].phis.clone() {
            if step_of(self.graph, self.body, phi).is_none() {
                (self.gathered == NodeId::NONE && self.narrow.is_none()).then(|| self.gathered = phi)?;
                self.gather(self.graph.input(phi, 1))?;
            }
        }
        let widest = self.kernel.steps.iter().map(|&(_, ty)| ty.size_shift()).max()?;
        self.kernel.lanes = Kernel::BYTES >> widest;
        let stores_narrow =
            |&(stream, stores): &(u8, bool)| stores && self.kernel.streams[usize::from(stream)].size_shift() < 2;
        let has_result = self.gathered == NodeId::NONE || self.kernel.reduction.is_some();
        (has_result && (widest < 3 || !self.accesses.iter().any(stores_narrow))).then_some(())
    }

    fn lane_type(&self, ty: Type) -> Option<Type> {
        match self.narrow {
            Some(narrow) => (ty == Type::Int).then_some(narrow),
            None => (ty != Type::Ref).then_some(ty),
        }
    }

    fn step(&mut self, step: Step, ty: Type) -> Option<Lanes> {
        let made = self.kernel.steps.iter().filter(|(step, _)| step.makes_vector()).count();
        self.kernel.steps.push((step, ty));
        (made < Kernel::MOST_VECTORS || !step.makes_vector()).then_some(made as Lanes)
    }

    /// Numbered from the first scalar, until the streams are all known.
    fn scalar(&mut self, value: NodeId) -> Option<Input> {
        self.scalars.push(value);
        (self.scalars.len() <= MOST_SCALARS).then(|| self.scalars.len() as Input - 1)
    }

    fn stream(&mut self, access: NodeId, element: Type, stores: bool) -> Option<u8> {
        let (array, index) = (self.graph.input(access, 0), self.graph.input(access, 1));
        let start = Linear::of(self.graph, self.body, index)?;
        let is_next = start.factor.is_none() && step_of(self.graph, self.body, start.phi)? * start.scale == 1;
        (is_next && element != Type::Ref && self.body.is_invariant(self.graph, array)).then_some(())?;
        let known = self.streams.iter().position(|stream| (stream.array, stream.index) == (array, index));
        let number = known.unwrap_or_else(|| {
            self.streams.push(Stream { array, index, start });
            self.kernel.streams.push(element);
            self.streams.len() - 1
        });
        self.accesses.push((number as u8, stores));
        (number < Kernel::MOST_STREAMS).then_some(number as u8)
    }

    fn store(&mut self, node: NodeId, element: Type) -> Option<()> {
        let mut value = self.graph.input(node, 2);
        if let Some(narrowing) = Unary::narrowing_to(element)
            && self.graph[value].op == Op::Unary(narrowing)
        {
            value = self.graph.input(value, 0);
        }
        let (mut vector, ty) = (self.vector(value)?, self.lane_type(element.widened())?);
        if element.size_shift() < ty.size_shift() {
            vector = self.with_constant(Binary::And, vector, ty, (1 << (8 << element.size_shift())) - 1)?;
        }
        let stream = self.stream(node, element, true)?;
        self.step(Step::Store(stream, vector), ty).map(drop)
    }

    fn constant(&mut self, ty: Type, bits: i64) -> Option<Lanes> {
        let constant = self.graph.constant(ty.widened(), bits);
        self.vector(constant)
    }

    fn with_constant(&mut self, op: Binary, a: Lanes, ty: Type, bits: i64) -> Option<Lanes> {
        let b = self.constant(ty, bits)?;
        self.step(Step::Binary(op, a, b), ty)
    }

    fn vector(&mut self, value: NodeId) -> Option<Lanes> {
        if let Some(&(_, known)) = self.vectors.iter().find(|pair| pair.0 == value) {
            return Some(known);
        }
        let (ty, inputs) =
            (self.lane_type(self.graph[value].ty)?, SmallVec::<[NodeId; 4]>::from_slice(self.graph.inputs(value)));
        let vector = match self.graph[value].op {
            _ if self.body.is_invariant(self.graph, value) => {
                let input = self.scalar(value)?;
                self.step(Step::Broadcast(input), ty)?
            }
            Op::Phi if ty == Type::Int => {
                let ramp = Step::Ramp(self.scalar(inputs[0])?, step_of(self.graph, self.body, value)? as i32);
                self.step(ramp, ty)?
            }
            Op::Unary(op) => self.unary(op, ty, inputs[0])?,
            Op::Binary(op) => self.binary(op, ty, inputs[0], inputs[1])?,
            Op::Select(cond) if ty == Type::Int => {
                let arms = [self.vector(inputs[2])?, self.vector(inputs[3])?];
                self.blend(cond, &inputs, arms)?
            }
            Op::Bool(Test::Compare(cond)) if ty == Type::Int => {
                let arms = [self.constant(ty, 1)?, self.constant(ty, 0)?];
                self.blend(cond, &inputs, arms)?
            }
            _ => return None,
        };
        self.vectors.push((value, vector));
        Some(vector)
    }

    fn blend(&mut self, cond: Cond, operands: &[NodeId], [yes, no]: [Lanes; 2]) -> Option<Lanes> {
        (self.graph[operands[0]].ty == Type::Int).then_some(())?;
        let (a, b) = (self.vector(operands[0])?, self.vector(operands[1])?);
        let compare = match cond {
            Cond::Eq | Cond::Ne => Step::Compare(Cond::Eq, a, b),
            Cond::Gt | Cond::Le => Step::Compare(Cond::Gt, a, b),
            Cond::Lt | Cond::Ge => Step::Compare(Cond::Gt, b, a),
            _ => return None,
        };
        let mask = self.step(compare, Type::Int)?;
        let is_direct = matches!(cond, Cond::Eq | Cond::Gt | Cond::Lt);
        self.step(if is_direct { Step::Blend(mask, yes, no) } else { Step::Blend(mask, no, yes) }, Type::Int)
    }

    fn unary(&mut self, op: Unary, ty: Type, operand: NodeId) -> Option<Lanes> {
        use Type::*;
        let (from, a) = (self.graph[operand].ty, self.vector(operand)?);
        let sign = if ty.is_wide() { i64::MIN } else { i32::MIN.into() };
        match (op, from, ty) {
            (Unary::ToByte, _, Byte) | (Unary::ToChar | Unary::ToShort, _, Byte | Short) => Some(a),
            (Unary::ToChar, _, Int) => self.with_constant(Binary::And, a, ty, 0xffff),
            (Unary::ToByte | Unary::ToShort, _, Int) => {
                let count = if op == Unary::ToByte { 24 } else { 16 };
                let raised = self.with_constant(Binary::Shl, a, ty, count)?;
                self.with_constant(Binary::Shr, raised, ty, count)
            }
            (Unary::Neg, Float | Double, _) => self.with_constant(Binary::Xor, a, ty, sign),
            (Unary::Abs, Float | Double, _) => self.with_constant(Binary::And, a, ty, !sign),
            (Unary::Neg, ..) => {
                let zero = self.constant(ty, 0)?;
                self.step(Step::Binary(Binary::Sub, zero, a), ty)
            }
            (Unary::Sqrt | Unary::ZeroExtend, ..)
            | (Unary::Abs, _, Int)
            | (Unary::Convert, Int, Long | Float | Double)
            | (Unary::Convert, Float, Double)
            | (Unary::Convert, Double, Float) => self.step(Step::Unary(op, from, a), ty),
            _ => None,
        }
    }

    fn binary(&mut self, op: Binary, ty: Type, left: NodeId, right: NodeId) -> Option<Lanes> {
        use Binary::*;
        let (a, count) = (self.vector(left)?, self.graph.as_const(right));
        let fits_int = |value: NodeId| match self.graph[value].op {
            Op::Const(constant) => i32::try_from(constant).is_ok(),
            op => op == Op::Unary(Unary::Convert) && self.graph[self.graph.input(value, 0)].ty == Type::Int,
        };
        match (op, ty) {
            (Shl | Ushr, Type::Int | Type::Long) | (Shr, Type::Int) => self.with_constant(op, a, ty, count?),
            (RotateLeft, Type::Int | Type::Long) => {
                let up = self.with_constant(Shl, a, ty, count?)?;
                let down = self.with_constant(Ushr, a, ty, (8 << ty.size_shift()) - count?)?;
                self.step(Step::Binary(Or, up, down), ty)
            }
            (Mul, Type::Long) if fits_int(left) && fits_int(right) => {
                let b = self.vector(right)?;
                self.step(Step::WideningMul(a, b), ty)
            }
            (Add | Sub | And | Or | Xor, _)
            | (Mul, Type::Short | Type::Int)
            | (Min | Max, Type::Int)
            | (Mul | Div, Type::Float | Type::Double) => {
                let b = self.vector(right)?;
                self.step(Step::Binary(op, a, b), ty)
            }
            _ => None,
        }
    }

    fn depends_on_result(&self, value: NodeId, depth: usize) -> bool {
        let is_inner = depth < 8 && matches!(self.graph[value].op, Op::Binary(_) | Op::Select(_));
        value == self.gathered
            || (is_inner && self.graph.inputs(value).iter().any(|&input| self.depends_on_result(input, depth + 1)))
    }

    /// Follows a value back to the gathering phi, through operations of one kind whose order does not matter.
    fn gather(&mut self, value: NodeId) -> Option<()> {
        let (ty, inputs) = (self.graph[value].ty, SmallVec::<[NodeId; 4]>::from_slice(self.graph.inputs(value)));
        let (op, earlier, term) = match self.graph[value].op {
            _ if value == self.gathered => return Some(()),
            Op::Binary(op) if self.depends_on_result(inputs[0], 0) => (op, inputs[0], self.vector(inputs[1])?),
            Op::Binary(op) => (op, inputs[1], self.vector(inputs[0])?),
            Op::Select(cond) if ty == Type::Int => {
                let adds_to = |sum: NodeId, other| {
                    self.graph[sum].op == Op::Binary(Binary::Add) && self.graph.input(sum, 0) == other
                };
                let which = [(2, 3), (3, 2)].into_iter().find(|&(sum, other)| adds_to(inputs[sum], inputs[other]))?;
                let mut arms = [self.constant(ty, 0)?; 2];
                arms[which.0 - 2] = self.vector(self.graph.input(inputs[which.0], 1))?;
                (Binary::Add, inputs[which.1], self.blend(cond, &inputs, arms)?)
            }
            _ => return None,
        };
        let can_reorder = match op {
            Binary::Add | Binary::And | Binary::Or | Binary::Xor => matches!(ty, Type::Int | Type::Long),
            _ => matches!(op, Binary::Min | Binary::Max) && ty == Type::Int,
        };
        if self.kernel.reduction.is_none() {
            self.kernel.reduction = Some((op, self.scalar(self.graph.input(self.gathered, 0))?));
        }
        (can_reorder && self.kernel.reduction?.0 == op && !self.body.is_invariant(self.graph, earlier)).then_some(())?;
        self.step(Step::Reduce(term), ty)?;
        self.gather(earlier)
    }
}

fn first_index(simple: &mut Simple, linear: &Linear) -> NodeId {
    let mut index = simple.literal(Binary::Mul, simple.graph.input(linear.phi, 0), linear.scale);
    for &(term, scale) in &linear.terms {
        let term = simple.literal(Binary::Mul, term, scale);
        index = if simple.graph.as_const(index) == Some(0) { term } else { simple.binary(Binary::Add, term, index) };
    }
    match simple.graph.as_const(index) {
        Some(known) => simple.graph.constant(Type::Int, known + linear.constant),
        None => simple.literal(Binary::Add, index, linear.constant),
    }
}

fn install(
    simple: &mut Simple,
    mut kernel: Kernel,
    streams: &[Stream],
    accesses: &[(u8, bool)],
    scalars: &[NodeId],
    gathered: NodeId,
) {
    let starts: SmallVec<[NodeId; 4]> = streams.iter().map(|stream| first_index(simple, &stream.start)).collect();
    let (mut count, zero) = (simple.iterations(kernel.lanes), simple.graph.constant(Type::Int, 0));
    // A later access must not reach an element a few iterations before an earlier one does.
    for (place, &(later, later_stores)) in accesses.iter().enumerate() {
        for &(earlier, earlier_stores) in &accesses[..place] {
            let (later, earlier) = (usize::from(later), usize::from(earlier));
            if (later_stores || earlier_stores)
                && streams[later].index != streams[earlier].index
                && kernel.streams[later] == kernel.streams[earlier]
            {
                let distance = simple.binary(Binary::Sub, starts[later], starts[earlier]);
                let (distance, near) = (
                    simple.literal(Binary::Add, distance, -1),
                    simple.graph.constant(Type::Int, (kernel.lanes - 1).into()),
                );
                let if_same = simple.add(Op::Select(Cond::Below), Type::Int, &[distance, near, zero, count]);
                count = simple.add(
                    Op::Select(Cond::Eq),
                    Type::Int,
                    &[streams[later].array, streams[earlier].array, if_same, count],
                );
            }
        }
    }
    let mut inputs = vec![count];
    inputs.extend(streams.iter().zip(starts).flat_map(|(stream, start)| [stream.array, start]));
    let first_scalar = inputs.len() as Input;
    for &scalar in scalars {
        let ty = simple.graph[scalar].ty;
        let bits = if ty.is_wide() { Type::Long } else { Type::Int };
        inputs.push(match simple.graph.as_const(scalar) {
            Some(constant) => simple.graph.constant(bits, constant),
            None if ty == bits => scalar,
            None => simple.add(Op::Unary(Unary::Bits), bits, &[scalar]),
        });
    }
    for (step, _) in &mut kernel.steps {
        if let Step::Broadcast(input) | Step::Ramp(input, _) = step {
            *input += first_scalar;
        }
    }
    kernel.reduction.iter_mut().for_each(|(_, input)| *input += first_scalar);
    simple.leave_few_iterations(kernel.lanes);
    simple.graph.kernels.push(kernel);
    let ty = gathered.some().map_or(Type::Void, |phi| simple.graph[phi].ty);
    let result = simple.add(Op::VectorLoop(simple.graph.kernels.len() as u32 - 1), ty, &inputs);
    for phi in simple.graph[simple.body.header].phis.clone() {
        simple.graph.inputs_mut(phi)[0] = if phi == gathered { result } else { simple.after(phi, count) };
    }
}
