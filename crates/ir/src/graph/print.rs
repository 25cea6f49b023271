//! The graph as text, one node to a line.

use std::fmt::{Display, Formatter, Result};

use dexel_bytecode::Type;

use super::{BlockId, Graph, NodeId, Op, StateId, Test};

/// A floating node is shown by its value, and any other by its id.
struct Value<'a>(&'a Graph, NodeId);

impl Display for Value<'_> {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let node = &self.0[self.1];
        match (node.op, node.ty) {
            (Op::Const(_), Type::Ref) => write!(f, "null"),
            (Op::Const(bits), Type::Float) => write!(f, "{:?}f", f32::from_bits(bits as u32)),
            (Op::Const(bits), Type::Double) => write!(f, "{:?}", f64::from_bits(bits as u64)),
            (Op::Const(value), Type::Long) => write!(f, "{value}L"),
            (Op::Const(value), _) => write!(f, "{value}"),
            (Op::Object(id), _) => write!(f, "object#{id:x}"),
            (Op::Class(id), _) => write!(f, "class#{id:x}"),
            (Op::Virtual(key), _) => write!(f, "virtual#{key}"),
            _ => write!(f, "{:?}", self.1),
        }
    }
}

fn write_test(f: &mut Formatter, name: &str, test: Test) -> Result {
    match test {
        Test::Compare(cond) => write!(f, "{name} {cond:?}"),
        Test::Instance { class, exact, null } => {
            write!(f, "{name} {} class#{class:x} null:{null:?}", if exact { "Exactly" } else { "Instance" })
        }
        _ => write!(f, "{name} {test:?}"),
    }
}

fn write_op(f: &mut Formatter, op: Op) -> Result {
    let mut access = |name, access: crate::Access| {
        write!(f, "{name} {}{:?} +{}", if access.volatile { "volatile " } else { "" }, access.ty, access.offset)
    };
    match op {
        Op::GetField(field) => access("GetField", field),
        Op::PutField(field) => access("PutField", field),
        Op::GetStatic(field) => access("GetStatic", field),
        Op::PutStatic(field) => access("PutStatic", field),
        Op::Unary(op) => write!(f, "{op:?}"),
        Op::Binary(op) => write!(f, "{op:?}"),
        Op::If(test) => write_test(f, "If", test),
        Op::Bool(test) => write_test(f, "Bool", test),
        Op::Guard { test, reason } => write_test(f, &format!("Guard({reason:?})"), test),
        Op::Call { kind, method, .. } => write!(f, "Call {kind:?} method#{method:x}"),
        Op::New(class) => write!(f, "New class#{class:x}"),
        Op::Switch { .. } => write!(f, "Switch"),
        _ => write!(f, "{op:?}"),
    }
}

impl Graph {
    fn write_state(&self, f: &mut Formatter, state: StateId) -> Result {
        for frame in self.frames(state) {
            write!(f, " [{:?} @{}", self.state(frame).resume, self.state(frame).site.insn)?;
            self.slots(frame)
                .iter()
                .try_for_each(|slot| write!(f, " r{}={}", slot.register, Value(self, slot.value)))?;
            for object in self.objects(frame) {
                write!(f, " virtual#{}{{locks={}", object.key, object.locks)?;
                self.fields(object)
                    .iter()
                    .try_for_each(|at| write!(f, " {}={}", at.position, Value(self, at.value)))?;
                write!(f, "}}")?;
            }
            write!(f, "]")?;
        }
        Ok(())
    }

    fn write_block(&self, f: &mut Formatter, id: BlockId) -> Result {
        let block = &self[id];
        write!(f, "{id:?}: from {:?}, frequency {:.3}", block.predecessors, block.frequency)?;
        if let Some(header) = block.loop_header.some() {
            write!(f, ", in loop {header:?}")?;
        }
        writeln!(f, "{}", if block.cold { ", cold" } else { "" })?;
        for &id in block.phis.iter().chain(&block.nodes) {
            let node = &self[id];
            write!(f, "  ")?;
            if node.ty != Type::Void {
                write!(f, "{id:?}: {:?} = ", node.ty)?;
            }
            write_op(f, node.op)?;
            self.inputs(id).iter().try_for_each(|&input| write!(f, " {}", Value(self, input)))?;
            self.cases(id).iter().try_for_each(|case| write!(f, " {}:{}", case.key, case.successor))?;
            if node.op.is_terminator() && !block.successors.is_empty() {
                write!(f, " -> {:?}", block.successors)?;
            }
            self.write_state(f, node.state)?;
            writeln!(f, "{}", if node.no_barrier { " no-barrier" } else { "" })?;
        }
        Ok(())
    }
}

impl Display for Graph {
    fn fmt(&self, f: &mut Formatter) -> Result {
        if self.order.is_empty() {
            return (0..self.block_count() as u32).try_for_each(|block| self.write_block(f, BlockId(block)));
        }
        self.order.iter().try_for_each(|&block| self.write_block(f, block))
    }
}
