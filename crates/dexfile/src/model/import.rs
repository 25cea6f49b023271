//! Copies classes from a DEX file into the model. Code is taken as it is, even if it would not verify.

use super::*;
use crate::read::{
    AnnotationDirectory, AnnotationItem, DebugEvent, DebugItem, EncodedAnnotation, EncodedMethod, EncodedValue,
};
use crate::{Decoded, DexFile, Error, Format, IndexKind, Result, Visibility};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

/// Imports the classes of one file, from any number of threads.
pub struct Importer<'a> {
    file: DexFile<'a>,
    items: &'a Items,
    /// For each kind and index: the id plus one, or zero until it is needed.
    ids: [Box<[AtomicU32]>; IndexKind::ALL.len()],
}

impl<'a> Importer<'a> {
    pub fn new(file: DexFile<'a>, items: &'a Items) -> Importer<'a> {
        let ids = IndexKind::ALL.map(|kind| (0..file.count(kind)).map(|_| AtomicU32::new(0)).collect());
        Importer { file, items, ids }
    }

    /// The class at `index` among the file's definitions.
    pub fn class(&self, index: u32) -> Result<Class> {
        let definition = self.file.class(index)?;
        let (data, directory) = (self.file.class_data(&definition)?, self.file.annotations(&definition)?);
        let mut values = self.file.static_values(&definition)?;
        values.truncate(data.static_fields.len());
        let fields = data.static_fields.iter().chain(&data.instance_fields).enumerate().map(|(position, field)| {
            Ok(Field {
                id: FieldId(self.id(IndexKind::Field, field.field)?),
                access: field.access,
                value: values.get(position).map(|value| self.value(value)).transpose()?,
                annotations: self.annotations(directory.of_field(field.field)?)?,
            })
        });
        let methods =
            data.direct_methods.iter().chain(&data.virtual_methods).map(|method| self.method(method, &directory));
        Ok(Class {
            ty: self.ty(definition.ty)?,
            access: definition.access,
            superclass: self.optional_type(definition.superclass)?,
            interfaces: definition.interfaces.iter().map(|index| self.ty(index)).collect::<Result<_>>()?,
            source_file: self.optional_string(definition.source_file)?,
            annotations: self.annotations(directory.of_class()?)?,
            fields: fields.collect::<Result<_>>()?,
            methods: methods.collect::<Result<_>>()?,
        })
    }

    fn method(&self, method: &EncodedMethod, directory: &AnnotationDirectory<'_>) -> Result<Method> {
        let parameters = directory.of_parameters(method.method)?.into_iter().map(|set| self.annotations(set));
        Ok(Method {
            id: MethodId(self.id(IndexKind::Method, method.method)?),
            access: method.access,
            annotations: self.annotations(directory.of_method(method.method)?)?,
            parameter_annotations: parameters.collect::<Result<_>>()?,
            code: method.code_offset.map(|offset| self.code(offset)).transpose()?,
        })
    }

    fn code(&self, offset: u32) -> Result<Code> {
        let item = self.file.code(offset)?;
        let mut references = Vec::new();
        for decoded in item.units.iter() {
            if let (address, Decoded::Instruction(mut instruction)) = decoded?
                && instruction.opcode.index_kind() != IndexKind::None
            {
                instruction.index = self.id(instruction.opcode.index_kind(), instruction.index)?;
                if matches!(instruction.opcode.format(), Format::F45cc | Format::F4rcc) {
                    instruction.literal = self.id(IndexKind::Proto, instruction.literal as u32)?.into();
                }
                Reference::note(&instruction, address as u32, &mut references);
            }
        }
        let tries = item.tries().map(|range| {
            let clauses = item.catches(range)?.into_iter();
            let catches =
                clauses.map(|clause| Ok(Catch { ty: self.optional_type(clause.ty)?, address: clause.address }));
            Ok(Try { start: range.start, end: range.end, catches: catches.collect::<Result<_>>()? })
        });
        let mut code = Code {
            registers: item.registers,
            ins: item.ins,
            outs: item.outs,
            units: item.units.0.iter().map(|unit| u16::from_le_bytes(*unit)).collect(),
            references: references.into(),
            tries: tries.collect::<Result<_>>()?,
            ..Code::default()
        };
        if let Some(debug) = self.file.debug_info(&item)? {
            self.debug_info(debug, &mut code)?;
        }
        Ok(code)
    }

    fn debug_info(&self, debug: DebugItem, code: &mut Code) -> Result<()> {
        let (mut lines, mut events) = (Vec::new(), Vec::new());
        for (address, event) in debug.events {
            let event = match event {
                DebugEvent::Line(line) => {
                    lines.push((address, line));
                    continue;
                }
                DebugEvent::StartLocal { register, name, ty, signature } => LocalEvent::Start {
                    register,
                    name: self.optional_string(name)?,
                    ty: self.optional_type(ty)?,
                    signature: self.optional_string(signature)?,
                },
                DebugEvent::EndLocal(register) => LocalEvent::End(register),
                DebugEvent::RestartLocal(register) => LocalEvent::Restart(register),
                DebugEvent::PrologueEnd => LocalEvent::PrologueEnd,
                DebugEvent::EpilogueBegin => LocalEvent::EpilogueBegin,
                DebugEvent::File(name) => LocalEvent::File(self.optional_string(name)?),
            };
            events.push((address, event));
        }
        code.lines = lines.into();
        if !events.is_empty() || debug.parameter_names.iter().any(Option::is_some) {
            let names = debug.parameter_names.into_iter().map(|name| self.optional_string(name));
            code.locals = Some(Box::new(Locals { parameter_names: names.collect::<Result<_>>()?, events }));
        }
        Ok(())
    }

    fn annotations(&self, set: Vec<AnnotationItem>) -> Result<Vec<Annotation>> {
        set.iter().map(|item| self.annotation(&item.annotation, item.visibility)).collect()
    }

    fn annotation(&self, annotation: &EncodedAnnotation, visibility: Visibility) -> Result<Annotation> {
        let elements = annotation.elements.iter().map(|(name, value)| Ok((self.string(*name)?, self.value(value)?)));
        Ok(Annotation { visibility, ty: self.ty(annotation.ty)?, elements: elements.collect::<Result<_>>()? })
    }

    fn value(&self, value: &EncodedValue) -> Result<Value> {
        use EncodedValue as From;
        Ok(match *value {
            From::Byte(value) => Value::Byte(value),
            From::Short(value) => Value::Short(value),
            From::Char(value) => Value::Char(value),
            From::Int(value) => Value::Int(value),
            From::Long(value) => Value::Long(value),
            From::Float(bits) => Value::Float(bits),
            From::Double(bits) => Value::Double(bits),
            From::MethodType(index) => Value::MethodType(ProtoId(self.id(IndexKind::Proto, index)?)),
            From::MethodHandle(index) => Value::MethodHandle(HandleId(self.id(IndexKind::MethodHandle, index)?)),
            From::String(index) => Value::String(self.string(index)?),
            From::Type(index) => Value::Type(self.ty(index)?),
            From::Field(index) => Value::Field(FieldId(self.id(IndexKind::Field, index)?)),
            From::Method(index) => Value::Method(MethodId(self.id(IndexKind::Method, index)?)),
            From::Enum(index) => Value::Enum(FieldId(self.id(IndexKind::Field, index)?)),
            From::Array(ref values) => {
                Value::Array(values.iter().map(|value| self.value(value)).collect::<Result<_>>()?)
            }
            From::Annotation(ref nested) => Value::Annotation(Box::new(self.annotation(nested, Visibility::Build)?)),
            From::Null => Value::Null,
            From::Boolean(value) => Value::Boolean(value),
        })
    }

    fn string(&self, index: u32) -> Result<StringId> {
        self.id(IndexKind::String, index).map(StringId)
    }

    fn ty(&self, index: u32) -> Result<TypeId> {
        self.id(IndexKind::Type, index).map(TypeId)
    }

    fn optional_string(&self, index: Option<u32>) -> Result<Option<StringId>> {
        index.map(|index| self.string(index)).transpose()
    }

    fn optional_type(&self, index: Option<u32>) -> Result<Option<TypeId>> {
        index.map(|index| self.ty(index)).transpose()
    }

    fn id(&self, kind: IndexKind, index: u32) -> Result<u32> {
        let slot = self.ids[kind as usize].get(index as usize).ok_or(Error::Index { table: kind.name(), index })?;
        if let Some(id) = slot.load(Acquire).checked_sub(1) {
            return Ok(id);
        }
        // Call sites are not interned, so two threads must agree on one.
        let id = self.intern(kind, index)?;
        Ok(slot.compare_exchange(0, id + 1, AcqRel, Acquire).map_or_else(|first| first - 1, |_| id))
    }

    fn intern(&self, kind: IndexKind, index: u32) -> Result<u32> {
        let (file, items) = (&self.file, self.items);
        let proto = |index| self.id(IndexKind::Proto, index).map(ProtoId);
        Ok(match kind {
            IndexKind::None => 0,
            IndexKind::String => items.intern_string(file.string(index)?).0,
            IndexKind::Type => items.intern_type(file.type_descriptor(index)?).0,
            IndexKind::Proto => {
                let mut descriptor = Vec::with_capacity(128);
                file.write_method_descriptor(index, &mut descriptor)?;
                items.parse_proto(descriptor).ok_or(Error::Malformed("a prototype has a malformed type"))?.0
            }
            IndexKind::Field => {
                let field = file.field(index)?;
                items.intern_field(self.ty(field.class)?, self.string(field.name)?, self.ty(field.ty)?).0
            }
            IndexKind::Method => {
                let method = file.method(index)?;
                items.intern_method(self.ty(method.class)?, self.string(method.name)?, proto(method.proto)?).0
            }
            IndexKind::MethodHandle => {
                let handle = file.method_handle(index)?;
                let member = match handle.kind.is_field() {
                    true => Member::Field(FieldId(self.id(IndexKind::Field, handle.member)?)),
                    false => Member::Method(MethodId(self.id(IndexKind::Method, handle.member)?)),
                };
                items.intern_handle(handle.kind, member).0
            }
            IndexKind::CallSite => {
                let site = file.call_site(index)?;
                let bootstrap = HandleId(self.id(IndexKind::MethodHandle, site.bootstrap)?);
                let arguments = site.arguments.iter().map(|value| self.value(value)).collect::<Result<_>>()?;
                items
                    .add_call_site(CallSite {
                        bootstrap,
                        name: self.string(site.name)?,
                        proto: proto(site.proto)?,
                        arguments,
                    })
                    .0
            }
        })
    }
}
