//! Arithmetic, conversions and comparisons.

use super::Selector;
use dexel_bytecode::Type;
use dexel_dexfile::Opcode;
use dexel_ir::{Binary, NodeId, Unary};

/// A type's place in the families of conversions.
fn numeric_rank(ty: Type) -> u8 {
    ty.widened() as u8 - Type::Int as u8
}

/// An operation's place in the families of arithmetic.
fn operation_rank(operation: Binary) -> u8 {
    use Binary::*;
    let rank = [Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Ushr].iter().position(|&listed| listed == operation);
    rank.expect("the dexer's graph has only Java's operators") as u8
}

impl Selector<'_, '_> {
    pub(super) fn select_unary(&mut self, node: NodeId, operation: Unary) {
        let input = self.graph.input(node, 0);
        let (from, to) = (numeric_rank(self.graph[input].ty), numeric_rank(self.graph[node].ty));
        let opcode = match operation {
            Unary::Neg => [Opcode::NEG_INT, Opcode::NEG_LONG, Opcode::NEG_FLOAT, Opcode::NEG_DOUBLE][usize::from(to)],
            Unary::Convert => Opcode::INT_TO_LONG.plus(3 * from + to - u8::from(to > from)),
            Unary::ToByte => Opcode::INT_TO_BYTE,
            Unary::ToChar => Opcode::INT_TO_CHAR,
            Unary::ToShort => Opcode::INT_TO_SHORT,
            other => unreachable!("{other:?} is not in a graph for the dexer"),
        };
        self.compute(opcode, node, [input]);
    }

    pub(super) fn select_binary(&mut self, node: NodeId, operation: Binary) {
        let (left, right) = (self.graph.input(node, 0), self.graph.input(node, 1));
        let ty = self.graph[left].ty;
        let opcode = match (operation, ty) {
            (Binary::CompareLow | Binary::CompareHigh, Type::Long) => Opcode::CMP_LONG,
            (Binary::CompareLow, Type::Float) => Opcode::CMPL_FLOAT,
            (Binary::CompareHigh, Type::Float) => Opcode::CMPG_FLOAT,
            (Binary::CompareLow, _) => Opcode::CMPL_DOUBLE,
            (Binary::CompareHigh, _) => Opcode::CMPG_DOUBLE,
            (Binary::Xor, _) if self.graph.as_const(right) == Some(-1) && !self.quirks.faulty_not => {
                self.compute(if ty == Type::Long { Opcode::NOT_LONG } else { Opcode::NOT_INT }, node, [left]);
                return;
            }
            (_, Type::Int) if self.select_with_literal(node, operation, left, right) => return,
            _ => [Opcode::ADD_INT, Opcode::ADD_LONG, Opcode::ADD_FLOAT, Opcode::ADD_DOUBLE]
                [usize::from(numeric_rank(ty))]
            .plus(operation_rank(operation)),
        };
        self.compute(opcode, node, [left, right]);
    }

    /// The literal forms have reverse subtraction in place of subtraction.
    fn select_with_literal(&mut self, node: NodeId, operation: Binary, left: NodeId, right: NodeId) -> bool {
        let (operation, input, literal) = match (operation, self.graph.as_const(left), self.graph.as_const(right)) {
            (Binary::Sub, _, Some(literal)) => (Binary::Add, left, -literal),
            (Binary::Sub, Some(literal), None) => (Binary::Sub, right, literal),
            (Binary::Shl | Binary::Shr | Binary::Ushr, _, Some(count)) => (operation, left, count & 31),
            (_, _, Some(literal)) => (operation, left, literal),
            _ => return false,
        };
        let family = match literal {
            -0x80..0x80 => Opcode::ADD_INT_LIT8,
            -0x8000..0x8000 => Opcode::ADD_INT_LIT16,
            _ => return false,
        };
        self.compute(family.plus(operation_rank(operation)), node, [input]).literal = literal;
        true
    }
}
