//! The message of a `NullPointerException` that an instruction threw: what it tried, and what was null (JEP 358).

use dexel_bytecode::{ClassDecoder, Code, CodeBuf, DecodeOptions, DexDecoder, Insn, Op, Type};
use dexel_classfile::{CodeAttribute, ConstantPool, descriptor};

use dexel_dexclass::Variables;

use crate::Method;
use crate::metadata::class::{PRIMITIVES, source_type_name};
use crate::metadata::symbol::text_of;

/// How many links of an access path are spelled out.
const LONGEST_PATH: u32 = 5;

/// The decoder of the code, and where the names of its variables are.
enum Origin {
    ClassFile(Box<ClassDecoder>, CodeAttribute<'static>),
    Dex(Box<DexDecoder>, Variables<'static>),
}

struct Explainer<'a> {
    method: &'static Method,
    pool: ConstantPool<'static>,
    origin: Origin,
    code: Code<'a>,
    predecessors: Vec<Vec<u32>>,
}

/// None if the instruction at this offset did not itself meet a null.
pub fn explain(method: &'static Method, offset: u32) -> Option<String> {
    let (class, mut buffer) = (method.class(), CodeBuf::default());
    let origin = if let Some(dex) = class.source.dex {
        let mut decoder = Box::default();
        dex.decode(method.index(), &mut decoder, &mut buffer).ok()?;
        Origin::Dex(decoder, dex.variables(method.index()))
    } else {
        let (mut decoder, member) = (Box::<ClassDecoder>::default(), method.member()?);
        decoder.decode(class.pool(), class.source.this_index, &member, DecodeOptions::default(), &mut buffer).ok()?;
        Origin::ClassFile(decoder, method.code_attribute()?)
    };
    let code = buffer.code();
    let mut predecessors = vec![Vec::new(); code.insns.len() + 1];
    for (insn, index) in code.insns.iter().zip(0..) {
        for next in insn.targets(&code).chain(insn.falls_through().then_some(index + 1)) {
            predecessors[next as usize].push(index);
        }
    }
    let explainer = Explainer { method, pool: class.pool(), origin, code, predecessors };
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
        let is_variable = match self.origin {
            Origin::ClassFile(..) => register < self.code.variable_count && !is_lock_copy,
            // DEX keeps temporaries in registers like any other.
            Origin::Dex(..) => self.variable_name(index, register).is_some(),
        };
        if is_variable {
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
        let offset = self.code.offsets[index as usize];
        let position = (register as usize) + usize::from(self.method.is_static());
        let position = Some(position).filter(|_| (register as usize) < self.code.parameters.len());
        let (declared, slot) = match &self.origin {
            Origin::ClassFile(decoder, attribute) => {
                let slot = decoder.slot_of(register)?;
                let mut declared = attribute.local_variables(self.pool).filter(|variable| variable.slot == slot);
                let covers = |start: u16, length: u16| {
                    (u32::from(start)..=u32::from(start) + u32::from(length)).contains(&offset)
                };
                let found = declared.find(|variable| covers(variable.start, variable.length));
                (found.map(|variable| self.pool.utf8(variable.name_index)), Some(slot))
            }
            Origin::Dex(decoder, variables) => {
                // Optimized code reuses a parameter's register without ending its name.
                let parameter =
                    position.filter(|_| self.writers(index, register).is_empty()).and_then(|it| it.checked_sub(1));
                (variables.name(decoder.dex_register_of(register)?, parameter, offset), None)
            }
        };
        match (declared, position.filter(|_| self.writers(index, register).is_empty())) {
            (Some(name), _) => Some(text_of(name).into_owned()),
            (None, Some(0)) => Some("this".to_owned()),
            (None, Some(position)) => Some(format!("<parameter{position}>")),
            (None, None) => slot.map(|slot| format!("<local{slot}>")),
        }
    }
}
