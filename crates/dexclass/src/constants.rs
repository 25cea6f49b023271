//! The pool of an outline: one constant for each thing that the class names in its DEX file.

use dexel_bytecode::DexConstant;
use dexel_classfile::{descriptor, reference_kind as kind, tag};
use dexel_dexfile::read::{CodeItem, EncodedValue};
use dexel_dexfile::{DexFile, HandleKind, IndexKind, Instruction, Opcode};
use hashbrown::HashMap;

use crate::writer::{Pool, Table};
use crate::{Error, Result, malformed, require};

/// What an instruction or a handler names. The numbers index the DEX file's tables.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Operand {
    Plain(DexConstant),
    InterfaceMethod(u32),
    SuperMethod(u32),
    /// The static field that holds a primitive type's `Class`, which no constant of a class file can name.
    PrimitiveClass(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Operand(Operand),
    Text(u32),
    Descriptor(u32),
    /// Of a name and a descriptor that are in the pool.
    NameAndType(u16, u16),
    Int(u32),
    Attribute(&'static [u8]),
}

const BOXES: [(u8, &str); 9] = [
    (b'V', "java/lang/Void"),
    (b'Z', "java/lang/Boolean"),
    (b'B', "java/lang/Byte"),
    (b'C', "java/lang/Character"),
    (b'S', "java/lang/Short"),
    (b'I', "java/lang/Integer"),
    (b'J', "java/lang/Long"),
    (b'F', "java/lang/Float"),
    (b'D', "java/lang/Double"),
];

pub(crate) struct Constants<'a> {
    pub dex: DexFile<'a>,
    pub pool: Pool,
    /// The type indexes of the class and its superclass.
    lineage: (u32, Option<u32>),
    known: HashMap<Key, u16>,
    /// The strings that code loads. They stay in the DEX file, where their number and length have no limit.
    pub strings: Vec<u32>,
    pub bootstrap_methods: Table,
    bootstrap_count: u16,
    scratch: Vec<u8>,
}

impl<'a> Constants<'a> {
    pub fn new(dex: DexFile<'a>, lineage: (u32, Option<u32>), expected: usize) -> Self {
        Constants {
            dex,
            pool: Pool::default(),
            lineage,
            known: HashMap::with_capacity(expected),
            strings: Vec::new(),
            bootstrap_methods: Table::default(),
            bootstrap_count: 0,
            scratch: Vec::new(),
        }
    }

    pub fn operands(&self) -> HashMap<Operand, u16> {
        let operands = self.known.iter().filter_map(|(key, &index)| match key {
            Key::Operand(operand) => Some((*operand, index)),
            _ => None,
        });
        let mut all = HashMap::with_capacity(operands.clone().count());
        all.extend(operands);
        all
    }

    #[inline]
    fn once(&mut self, key: Key, make: impl FnOnce(&mut Self) -> Result<u16>) -> Result<u16> {
        match self.known.get(&key) {
            Some(&index) => Ok(index),
            None => make(self).inspect(|&index| _ = self.known.insert(key, index)),
        }
    }

    pub fn add_attribute(&mut self, table: &mut Table, name: &'static [u8], content: &[u8]) -> Result<()> {
        table.add_attribute(self.once(Key::Attribute(name), |this| this.pool.text(name))?, content)
    }

    pub fn text(&mut self, string: u32) -> Result<u16> {
        self.once(Key::Text(string), |this| this.pool.text(this.dex.string(string)?))
    }

    pub fn type_descriptor(&mut self, ty: u32) -> Result<u16> {
        self.text(self.dex.type_string(ty)?)
    }

    pub fn method_descriptor(&mut self, proto: u32) -> Result<u16> {
        self.once(Key::Descriptor(proto), |this| {
            // Otherwise the descriptor could be well formed, and still list other types than the verifier sees.
            let item = this.dex.proto(proto)?;
            for ty in item.parameters.iter().chain([item.return_type]) {
                require(is_one_type(this.dex.type_descriptor(ty)?), "a type descriptor is malformed")?;
            }
            this.scratch.clear();
            this.dex.write_method_descriptor(proto, &mut this.scratch)?;
            this.pool.text(&this.scratch)
        })
    }

    pub fn int(&mut self, value: i32) -> Result<u16> {
        self.once(Key::Int(value as u32), |this| this.pool.raw(tag::INTEGER, &value.to_be_bytes()))
    }

    pub fn class(&mut self, ty: u32) -> Result<u16> {
        self.operand(Operand::Plain(DexConstant::Type(ty)))
    }

    pub fn name_and_type(&mut self, name: u32, descriptor: u16) -> Result<u16> {
        let name = self.text(name)?;
        self.once(Key::NameAndType(name, descriptor), |this| this.pool.linked(tag::NAME_AND_TYPE, &[name, descriptor]))
    }

    pub fn operand(&mut self, operand: Operand) -> Result<u16> {
        self.once(Key::Operand(operand), |this| this.make(operand))
    }

    fn make(&mut self, operand: Operand) -> Result<u16> {
        let dex = self.dex;
        match operand {
            Operand::Plain(DexConstant::String(string)) => {
                let text = self.text(string)?;
                self.pool.linked(tag::STRING, &[text])
            }
            Operand::Plain(DexConstant::Type(ty)) => self.described_class(dex.type_descriptor(ty)?),
            Operand::Plain(DexConstant::ComponentOf(ty)) => self.described_class(&dex.type_descriptor(ty)?[1..]),
            Operand::Plain(DexConstant::Field(field)) => {
                let field = dex.field(field)?;
                let descriptor = self.type_descriptor(field.ty)?;
                self.member(tag::FIELD, field.class, field.name, descriptor)
            }
            Operand::Plain(DexConstant::Method(method)) => self.method(tag::METHOD, method, None, None),
            Operand::InterfaceMethod(method) => self.method(tag::INTERFACE_METHOD, method, None, None),
            // The search starts above the current class even if the reference names that class.
            Operand::SuperMethod(method) => {
                let above = self.lineage.1.filter(|_| dex.method(method).is_ok_and(|it| it.class == self.lineage.0));
                self.method(tag::METHOD, method, above, None)
            }
            Operand::Plain(DexConstant::Polymorphic { method, proto }) => {
                self.method(tag::METHOD, method, None, Some(proto))
            }
            Operand::Plain(DexConstant::Proto(proto)) => {
                let descriptor = self.method_descriptor(proto)?;
                self.pool.linked(tag::METHOD_TYPE, &[descriptor])
            }
            Operand::Plain(DexConstant::MethodHandle(handle)) => self.method_handle(handle),
            Operand::Plain(DexConstant::CallSite(site)) => self.call_site(site),
            Operand::PrimitiveClass(ty) => {
                let descriptor = dex.type_descriptor(ty)?;
                let (_, owner) = BOXES.iter().find(|row| descriptor == [row.0]).ok_or(malformed("an unknown type"))?;
                let (owner, name) = (self.pool.class(owner.as_bytes())?, self.pool.text(b"TYPE")?);
                let descriptor = self.pool.text(b"Ljava/lang/Class;")?;
                let member = self.pool.linked(tag::NAME_AND_TYPE, &[name, descriptor])?;
                self.pool.linked(tag::FIELD, &[owner, member])
            }
        }
    }

    fn described_class(&mut self, descriptor: &[u8]) -> Result<u16> {
        let name = match descriptor {
            [b'[', ..] => Some(descriptor),
            _ => descriptor::class_name(descriptor).filter(|name| !name.starts_with(b"[")),
        };
        self.pool.class(name.ok_or(malformed("a type that must be a class is not one"))?)
    }

    fn member(&mut self, tag: u8, class: u32, name: u32, descriptor: u16) -> Result<u16> {
        let parts = [self.class(class)?, self.name_and_type(name, descriptor)?];
        self.pool.linked(tag, &parts)
    }

    /// `class` and `proto` replace the method's own.
    fn method(&mut self, tag: u8, method: u32, class: Option<u32>, proto: Option<u32>) -> Result<u16> {
        let method = self.dex.method(method)?;
        require(self.dex.string(method.name)? != b"<clinit>", "a class initializer is called")?;
        let descriptor = self.method_descriptor(proto.unwrap_or(method.proto))?;
        self.member(tag, class.unwrap_or(method.class), method.name, descriptor)
    }

    fn method_handle(&mut self, handle: u32) -> Result<u16> {
        let handle = self.dex.method_handle(handle)?;
        let [field, method] = [DexConstant::Field, DexConstant::Method].map(|make| Operand::Plain(make(handle.member)));
        let (kind, member) = match handle.kind {
            HandleKind::StaticPut => (kind::PUT_STATIC, field),
            HandleKind::StaticGet => (kind::GET_STATIC, field),
            HandleKind::InstancePut => (kind::PUT_FIELD, field),
            HandleKind::InstanceGet => (kind::GET_FIELD, field),
            HandleKind::InvokeStatic => (kind::INVOKE_STATIC, method),
            HandleKind::InvokeInstance => (kind::INVOKE_VIRTUAL, method),
            HandleKind::InvokeConstructor => (kind::NEW_INVOKE_SPECIAL, method),
            HandleKind::InvokeDirect => (kind::INVOKE_SPECIAL, method),
            HandleKind::InvokeInterface => (kind::INVOKE_INTERFACE, Operand::InterfaceMethod(handle.member)),
        };
        let [high, low] = self.operand(member)?.to_be_bytes();
        self.pool.raw(tag::METHOD_HANDLE, &[kind, high, low])
    }

    fn call_site(&mut self, site: u32) -> Result<u16> {
        let site = self.dex.call_site(site)?;
        let bootstrap = self.operand(Operand::Plain(DexConstant::MethodHandle(site.bootstrap)))?;
        let arguments = Table::of_indexes(site.arguments.iter().map(|argument| self.loadable(argument)))?;
        let descriptor = self.method_descriptor(site.proto)?;
        let target = self.name_and_type(site.name, descriptor)?;
        arguments.write(self.bootstrap_methods.add(&[bootstrap])?);
        self.bootstrap_count += 1;
        self.pool.linked(tag::INVOKE_DYNAMIC, &[self.bootstrap_count - 1, target])
    }

    /// A constant that `ldc` could load. The narrow types become `int`.
    pub fn loadable(&mut self, value: &EncodedValue) -> Result<u16> {
        match *value {
            EncodedValue::Boolean(value) => self.int(value.into()),
            EncodedValue::Byte(value) => self.int(value.into()),
            EncodedValue::Short(value) => self.int(value.into()),
            EncodedValue::Char(value) => self.int(value.into()),
            EncodedValue::Int(value) => self.int(value),
            EncodedValue::Long(value) => self.pool.raw(tag::LONG, &value.to_be_bytes()),
            EncodedValue::Float(bits) => self.pool.raw(tag::FLOAT, &bits.to_be_bytes()),
            EncodedValue::Double(bits) => self.pool.raw(tag::DOUBLE, &bits.to_be_bytes()),
            EncodedValue::String(string) => self.operand(Operand::Plain(DexConstant::String(string))),
            EncodedValue::Type(ty) => self.class(ty),
            EncodedValue::MethodType(proto) => self.operand(Operand::Plain(DexConstant::Proto(proto))),
            EncodedValue::MethodHandle(handle) => self.operand(Operand::Plain(DexConstant::MethodHandle(handle))),
            _ => Err(malformed("a constant is of a kind that cannot be loaded")),
        }
    }

    /// Adds what a method's code names. What is damaged is left out, for verification to report if it can be reached.
    pub fn scan(&mut self, code: &CodeItem<'_>) -> Result<()> {
        for instruction in code.units.references() {
            if instruction.opcode.index_kind() == IndexKind::String {
                self.strings.push(instruction.index);
            } else if let Some(operand) = self.named_by(&instruction) {
                self.add_if_whole(operand)?;
            }
        }
        let mut tries: Vec<_> = code.tries().collect();
        tries.sort_unstable_by_key(|item| item.handlers_offset);
        tries.dedup_by_key(|item| item.handlers_offset);
        let mut caught = tries.into_iter().flat_map(|item| code.catches(item)).flatten().filter_map(|clause| clause.ty);
        caught.try_for_each(|ty| self.add_if_whole(Operand::Plain(DexConstant::Type(ty))))
    }

    fn add_if_whole(&mut self, operand: Operand) -> Result<()> {
        match self.operand(operand) {
            Err(error @ Error::TooLarge(_)) => Err(error),
            _ => Ok(()),
        }
    }

    fn named_by(&self, instruction: &Instruction) -> Option<Operand> {
        let Instruction { opcode, index, literal, .. } = *instruction;
        Some(Operand::Plain(match (opcode.index_kind(), opcode) {
            (IndexKind::None | IndexKind::String, _) => return None,
            (_, Opcode::INVOKE_INTERFACE | Opcode::INVOKE_INTERFACE_RANGE) => {
                return Some(Operand::InterfaceMethod(index));
            }
            (_, Opcode::INVOKE_SUPER | Opcode::INVOKE_SUPER_RANGE) => return Some(Operand::SuperMethod(index)),
            (_, Opcode::CONST_CLASS) if self.dex.type_descriptor(index).ok()?.len() == 1 => {
                return Some(Operand::PrimitiveClass(index));
            }
            (_, Opcode::INVOKE_POLYMORPHIC | Opcode::INVOKE_POLYMORPHIC_RANGE) => {
                DexConstant::Polymorphic { method: index, proto: literal as u32 }
            }
            (_, Opcode::NEW_ARRAY | Opcode::FILLED_NEW_ARRAY | Opcode::FILLED_NEW_ARRAY_RANGE) => {
                DexConstant::ComponentOf(index)
            }
            (IndexKind::Type, _) => DexConstant::Type(index),
            (IndexKind::Field, _) => DexConstant::Field(index),
            (IndexKind::Method, _) => DexConstant::Method(index),
            (IndexKind::Proto, _) => DexConstant::Proto(index),
            (IndexKind::MethodHandle, _) => DexConstant::MethodHandle(index),
            (IndexKind::CallSite, _) => DexConstant::CallSite(index),
        }))
    }
}

fn is_one_type(descriptor: &[u8]) -> bool {
    match &descriptor[descriptor.iter().take_while(|&&byte| byte == b'[').count()..] {
        [b'L', rest @ ..] => memchr::memchr(b';', rest).is_some_and(|end| end + 1 == rest.len()),
        [letter] => letter.is_ascii_uppercase(),
        _ => false,
    }
}
