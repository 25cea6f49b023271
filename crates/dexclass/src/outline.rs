//! Makes the class file that stands for a DEX class.

use std::sync::Arc;

use dexel_classfile::attribute::name;
use dexel_dexfile::access;
use dexel_dexfile::read::{AnnotationDirectory, ClassData, EncodedMethod, EncodedValue};

use crate::annotations::sole_value;
use crate::constants::Constants;
use crate::writer::{Parts, Table};
use crate::{Container, DexClass, InitialValue, Place, Result, malformed, require};

const CLASS_FLAGS: u32 = access::PUBLIC
    | access::FINAL
    | access::INTERFACE
    | access::ABSTRACT
    | access::SYNTHETIC
    | access::ANNOTATION
    | access::ENUM;

pub struct Outline {
    /// A class file in which no method has a `Code` attribute. Its names and flags have not been checked.
    pub bytes: Vec<u8>,
    pub class: DexClass,
}

impl Outline {
    pub fn new(container: Arc<Container>, place: Place) -> Result<Outline> {
        let dex = container.file(place);
        let class = dex.class(place.class)?;
        let (data, directory) = (dex.class_data(&class)?, dex.annotations(&class)?);
        let methods = [&data.direct_methods[..], &data.virtual_methods].concat();
        let expected = 32 + 12 * methods.len() + 4 * (data.static_fields.len() + data.instance_fields.len());
        let mut constants = Constants::new(dex, (class.ty, class.superclass), expected);

        let annotations = directory.of_class()?;
        let defaults = match constants.system(&annotations, "AnnotationDefault").and_then(sole_value) {
            Some(EncodedValue::Annotation(defaults)) => &defaults.elements[..],
            _ => &[],
        };
        let implied = if class.access & access::INTERFACE == 0 { dexel_classfile::access::SUPER } else { 0 };
        let abstract_if_interface = if class.access & access::INTERFACE == 0 { 0 } else { access::ABSTRACT };
        let mut parts = Parts {
            access: (class.access & CLASS_FLAGS | abstract_if_interface) as u16 | implied,
            this: constants.class(class.ty)?,
            parent: class.superclass.map_or(Ok(0), |parent| constants.class(parent))?,
            interfaces: Table::of_indexes(class.interfaces.iter().map(|interface| constants.class(interface)))?,
            fields: constants.fields(class.ty, &data, &directory)?,
            methods: constants.methods(class.ty, &methods, &directory, defaults)?,
            attributes: constants.class_attributes(&class, &annotations)?,
        };
        let initial_values = constants.initial_values(&data, &dex.static_values(&class)?)?;
        if !constants.bootstrap_methods.is_empty() {
            let content = constants.bootstrap_methods.to_bytes();
            constants.add_attribute(&mut parts.attributes, name::BOOTSTRAP_METHODS, &content)?;
        }

        let (bytes, operands, pool_count) =
            (parts.to_bytes(&constants.pool), constants.operands(), constants.pool.count());
        let mut strings = constants.strings;
        strings.sort_unstable();
        strings.dedup();
        let (strings, methods) = (strings.into(), methods.into());
        Ok(Outline {
            bytes,
            class: DexClass { container, place, methods, operands, pool_count, strings, initial_values },
        })
    }
}

impl Constants<'_> {
    /// The static fields come first.
    fn fields(&mut self, owner: u32, data: &ClassData, directory: &AnnotationDirectory<'_>) -> Result<Table> {
        let mut table = Table::default();
        for (position, field) in data.static_fields.iter().chain(&data.instance_fields).enumerate() {
            let item = self.dex.field(field.field)?;
            require(item.class == owner, "it declares a field of another class")?;
            let is_static = field.access & access::STATIC != 0;
            require(is_static == (position < data.static_fields.len()), "a field is in the wrong list for its flags")?;
            let head = [field.access as u16, self.text(item.name)?, self.type_descriptor(item.ty)?];
            self.common_attributes(&directory.of_field(field.field)?)?.write(table.add(&head)?);
        }
        Ok(table)
    }

    fn methods(
        &mut self,
        owner: u32,
        methods: &[EncodedMethod],
        directory: &AnnotationDirectory<'_>,
        defaults: &[(u32, EncodedValue)],
    ) -> Result<Table> {
        let mut table = Table::default();
        for method in methods {
            let item = self.dex.method(method.method)?;
            require(item.class == owner, "it declares a method of another class")?;
            let needs_code = method.access & (access::ABSTRACT | access::NATIVE) == 0;
            require(
                needs_code == method.code_offset.is_some(),
                "a method's flags say otherwise of whether it has code",
            )?;
            if let Some(offset) = method.code_offset {
                self.scan(&self.dex.code(offset)?)?;
            }
            // The code does its own locking, so the flag is only for reflection.
            let locks = if method.access & access::DECLARED_SYNCHRONIZED == 0 { 0 } else { access::SYNCHRONIZED };
            let head = [(method.access | locks) as u16, self.text(item.name)?, self.method_descriptor(item.proto)?];
            let default = defaults.iter().find(|(name, _)| *name == item.name).map(|(_, value)| value);
            let (own, parameters) = (directory.of_method(method.method)?, directory.of_parameters(method.method)?);
            self.method_attributes(&own, &parameters, default)?.write(table.add(&head)?);
        }
        Ok(table)
    }

    fn initial_values(&mut self, data: &ClassData, values: &[EncodedValue]) -> Result<Box<[InitialValue]>> {
        use EncodedValue::*;
        require(values.len() <= data.static_fields.len(), "it has more initial values than static fields")?;
        let initial_value = |(field, value): (&dexel_dexfile::read::EncodedField, &EncodedValue)| {
            Ok(match (self.dex.type_descriptor(self.dex.field(field.field)?.ty)?, value) {
                (b"Z", &Boolean(value)) => InitialValue::Bits(value.into()),
                (b"B", &Byte(value)) => InitialValue::Bits(value as u64),
                (b"S", &Short(value)) => InitialValue::Bits(value as u64),
                (b"C", &Char(value)) => InitialValue::Bits(value.into()),
                (b"I", &Int(value)) => InitialValue::Bits(value as u64),
                (b"J", &Long(value)) => InitialValue::Bits(value as u64),
                (b"F", &Float(bits)) => InitialValue::Bits(bits.into()),
                (b"D", &Double(bits)) => InitialValue::Bits(bits),
                ([b'L' | b'[', ..], Null) => InitialValue::Null,
                (b"Ljava/lang/String;" | b"Ljava/lang/Object;", &String(string)) => InitialValue::String(string),
                (b"Ljava/lang/Class;" | b"Ljava/lang/Object;", Type(_))
                | (b"Ljava/lang/invoke/MethodType;", MethodType(_))
                | (b"Ljava/lang/invoke/MethodHandle;", MethodHandle(_)) => {
                    InitialValue::Constant(self.loadable(value)?)
                }
                _ => return Err(malformed("a static field's initial value is of another type")),
            })
        };
        data.static_fields.iter().zip(values).map(initial_value).collect()
    }
}
