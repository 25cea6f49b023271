//! The message of a `NullPointerException` that an instruction threw: what it tried, and what was null (JEP 358).

use dexel_bytecode::{ClassDecoder, Code, CodeBuf, DecodeOptions, Insn, Op, Type};
use dexel_classfile::{CodeAttribute, ConstantPool, descriptor};

use crate::Method;
use crate::metadata::class::{PRIMITIVES, source_type_name};
use crate::metadata::symbol::text_of;

/// How many links of an access path are spelled out.
const LONGEST_PATH: u32 = 5;

struct Explainer<'a> {
    method: &'static Method,
    pool: ConstantPool<'static>,
    attribute: CodeAttribute<'static>,
    decoder: &'a ClassDecoder,
    code: Code<'a>,
    predecessors: Vec<Vec<u32>>,
}

/// None if the instruction at this offset did not itself meet a null.
pub fn explain(method: &'static Method, offset: u32) -> Option<String> {
    let (class, attribute) = (method.class(), method.code_attribute()?);
    let (mut decoder, mut buffer) = (ClassDecoder::default(), CodeBuf::default());
    decoder
        .decode(class.pool(), class.source.this_index, &method.member()?, DecodeOptions::default(), &mut buffer)
        .ok()?;
    let code = buffer.code();
    let mut predecessors = vec![Vec::new(); code.insns.len() + 1];
    for (insn, index) in code.insns.iter().zip(0..) {
        for next in insn.targets(&code).chain(insn.falls_through().then_some(index + 1)) {
            predecessors[next as usize].push(index);
        }
    }
    let explainer = Explainer { method, pool: class.pool(), attribute, decoder: &decoder, code, predecessors };
    let mut candidates = (0..code.insns.len() as u32).filter(|&index| code.offsets[index as usize] == offset);
    candidates.find_map(|index| explainer.message(index))
}

/// The commonest two classes go without their package.
fn short(name: String) -> String {
    let rest = name.strip_prefix("java.lang.");
    rest.filter(|rest| rest.starts_with("Object") || rest.starts_with("String")).map_or(name.clone(), str::to_owned)
}

impl Explainer<'_> {
    fn message(&self, index: u32) -> Option<String> {
        let insn = &self.code.insns[index as usize];
        let array = || match insn.ty {
            Type::Boolean | Type::Byte => "byte/boolean",
            ty => PRIMITIVES.iter().find(|row| row.ty == ty).map_or("object", |row| row.name),
        };
        let receiver = || self.code.arguments(insn.b).next().map(|argument| argument.register());
        let (action, register) = match insn.op {
            Op::GetField => (format!("read field \"{}\"", self.member_name(insn)), insn.b),
            Op::PutField => (format!("assign field \"{}\"", self.member_name(insn)), insn.b),
            Op::ArrayLength => ("read the array length".to_owned(), insn.b),
            Op::ArrayLoad => (format!("load from {} array", array()), insn.b),
            Op::ArrayStore => (format!("store to {} array", array()), insn.b),
            Op::Throw => ("throw exception".to_owned(), insn.a),
            Op::MonitorEnter => ("enter synchronized block".to_owned(), insn.a),
            Op::MonitorExit => ("exit synchronized block".to_owned(), insn.a),
            Op::InvokeDirect if self.member_name(insn) == "<init>" => return None,
            Op::InvokeDirect | Op::InvokeSuper | Op::InvokeVirtual | Op::InvokeInterface | Op::InvokePolymorphic => {
                (format!("invoke \"{}\"", self.call(insn)), receiver()?)
            }
            _ => return None,
        };
        let is_result =
            self.source(index, register).is_ok_and(|source| self.code.insns[source as usize].op.is_invoke());
        let cause = self
            .path(index, register, LONGEST_PATH)
            .map(|path| format!(" because {}\"{path}\" is null", if is_result { "the return value of " } else { "" }));
        Some(format!("Cannot {action}{}", cause.unwrap_or_default()))
    }

    fn member_name(&self, insn: &Insn) -> String {
        text_of(self.pool.member(insn.c).name).into_owned()
    }

    fn qualified_name(&self, insn: &Insn) -> String {
        let class = text_of(self.pool.member(insn.c).class).replace('/', ".");
        let is_common = matches!(&*class, "java.lang.Object" | "java.lang.String");
        format!("{}.{}", if is_common { short(class) } else { class }, self.member_name(insn))
    }

    fn call(&self, insn: &Insn) -> String {
        let parameters = descriptor::parameters(self.pool.member(insn.c).descriptor).map(source_type_name).map(short);
        format!("{}({})", self.qualified_name(insn), parameters.collect::<Vec<_>>().join(", "))
    }

    /// The instructions that may have written `register` last before `index`, stopping at the second.
    fn writers(&self, index: u32, register: u32) -> Vec<u32> {
        let (mut found, mut seen, mut pending) = (Vec::new(), vec![false; self.code.insns.len()], vec![index]);
        while let Some(after) = pending.pop().filter(|_| found.len() < 2) {
            for &before in &self.predecessors[after as usize] {
                if !std::mem::replace(&mut seen[before as usize], true) {
                    let writes =
                        self.code.insns[before as usize].defined().is_some_and(|(target, _)| target == register);
                    (if writes { &mut found } else { &mut pending }).push(before);
                }
            }
        }
        found
    }

    /// The one instruction that computed a temporary, or else the variable that was read, if there is one.
    fn source(&self, index: u32, register: u32) -> Result<u32, Option<u32>> {
        // `synchronized` keeps a copy of its operand in a variable, which the decoder uses for the operand too.
        let is_lock_copy = self.code.insns[index as usize].op == Op::MonitorEnter;
        if register < self.code.variable_count && !is_lock_copy {
            return Err(Some(register));
        }
        let [writer] = self.writers(index, register)[..] else { return Err(None) };
        match &self.code.insns[writer as usize] {
            Insn { op: Op::Move, b, .. } if writer < index => self.source(writer, *b),
            _ => Ok(writer),
        }
    }

    /// The expression that gave `register` its value.
    fn path(&self, index: u32, register: u32, depth: u32) -> Option<String> {
        let depth = depth.checked_sub(1)?;
        let writer = match self.source(index, register) {
            Ok(writer) => writer,
            Err(variable) => return self.variable_name(index, variable?),
        };
        let insn = &self.code.insns[writer as usize];
        let inner = |register, depth| self.path(writer, register, depth);
        match (insn.op, insn.ty) {
            (Op::Const, Type::Ref) => Some("null".to_owned()),
            (Op::Const, Type::Int) => i16::try_from(insn.b as i32).ok().map(|value| value.to_string()),
            (Op::GetStatic, _) => Some(self.qualified_name(insn)),
            (Op::GetField, _) => {
                Some(inner(insn.b, depth).map_or(String::new(), |path| path + ".") + &self.member_name(insn))
            }
            (Op::ArrayLoad, Type::Int | Type::Ref) => {
                let [array, position] =
                    [inner(insn.b, depth), inner(insn.c, depth + 1)].map(|path| path.unwrap_or("...".into()));
                Some(format!("{array}[{position}]"))
            }
            (op, _) if op.is_invoke() && op != Op::InvokeDynamic => Some(self.call(insn)),
            _ => None,
        }
    }

    fn variable_name(&self, index: u32, register: u32) -> Option<String> {
        let (slot, offset) = (self.decoder.slot_of(register)?, self.code.offsets[index as usize]);
        let mut declared = self.attribute.local_variables(self.pool).filter(|variable| variable.slot == slot);
        let covers =
            |start: u16, length: u16| (u32::from(start)..=u32::from(start) + u32::from(length)).contains(&offset);
        Some(match declared.find(|variable| covers(variable.start, variable.length)) {
            Some(variable) => text_of(self.pool.utf8(variable.name_index)).into_owned(),
            None if (register as usize) < self.code.parameters.len() && self.writers(index, register).is_empty() => {
                match register + u32::from(self.method.is_static()) {
                    0 => "this".to_owned(),
                    position => format!("<parameter{position}>"),
                }
            }
            None => format!("<local{slot}>"),
        })
    }
}
