//! Turns a class file into a [`ProgramClass`].

pub(crate) mod annotations;
mod code;
mod pool;

pub(crate) use pool::Pool;

use crate::job::Job;
use crate::program::{ProgramClass, RecordComponent};
use crate::{Error, Result};
use annotations::{system, type_array};
use dexel_bytecode::{ClassDecoder, CodeBuf, DecodeOptions};
use dexel_classfile::attribute::name;
use dexel_classfile::{Attribute, ClassFile, Member as FileMember, mutf8};
use dexel_dexfile::model::*;
use dexel_dexfile::{Visibility, access};

const CLASS_FLAGS: u32 = 0x7611;
const FIELD_FLAGS: u32 = 0x50df;
const METHOD_FLAGS: u32 = 0x1dff;

/// Keep one for each thread.
#[derive(Default)]
pub(crate) struct Loader {
    ids: pool::PoolIds,
    bodies: Bodies,
}

#[derive(Default)]
struct Bodies {
    decoder: ClassDecoder,
    spare: Vec<CodeBuf>,
    line_table: Vec<(u32, u32)>,
}

impl Loader {
    /// Takes back a body that is no longer needed, for its memory.
    pub fn recycle(&mut self, code: CodeBuf) {
        self.bodies.spare.push(code);
    }

    pub fn load(&mut self, job: &Job<'_>, file: &ClassFile<'_>) -> Result<ProgramClass> {
        file.check_except_variables().map_err(Error::new)?;
        let pool = &mut Pool::new(job.items, file, &mut self.ids);
        let superclass = (file.super_class != 0).then(|| pool.class(file.super_class));
        let mut class = Class::new(pool.class(file.this_class), u32::from(file.access) & CLASS_FLAGS, superclass);
        if file.is_interface() {
            class.access |= access::ABSTRACT;
        }
        class.interfaces = pool.classes(file.interfaces());
        class.fields.reserve_exact(file.fields().len());
        for member in file.fields() {
            class.fields.push(field(job, pool, class.ty, &member)?);
        }
        class.methods.reserve_exact(file.methods().len());
        let mut defaults = Vec::new();
        for member in file.methods() {
            let method = self.bodies.method(job, pool, file, &member, &mut defaults).map_err(|error| {
                error.in_method(
                    mutf8::to_string(&[member.name(pool.raw), member.descriptor(pool.raw)].concat()).into_owned(),
                )
            });
            class.methods.push(method?);
        }
        if !defaults.is_empty() {
            let values = Annotation { visibility: Visibility::Build, ty: class.ty, elements: defaults };
            class
                .annotations
                .push(system(job.names.annotation_default, [(job.names.value, Value::Annotation(Box::new(values)))]));
        }
        with_attributes(job, pool, file, class)
    }
}

fn with_attributes(
    job: &Job<'_>,
    pool: &mut Pool<'_>,
    file: &ClassFile<'_>,
    mut class: Class<CodeBuf>,
) -> Result<ProgramClass> {
    let names = &job.names;
    let (mut nest_host, mut nest_members, mut permitted_subclasses, mut record_components) = Default::default();
    for attribute in file.attributes() {
        match attribute.name(pool.raw) {
            name::SOURCE_FILE => class.source_file = Some(pool.string(attribute.index())),
            name::INNER_CLASSES => {
                let enclosing = file.attributes().named(pool.raw, name::ENCLOSING_METHOD);
                pool.nesting(names, class.ty, attribute, enclosing, &mut class.annotations)?;
            }
            name::SOURCE_DEBUG_EXTENSION if mutf8::is_valid(attribute.data, false) => {
                let text = Value::String(job.items.intern_string(attribute.data));
                class.annotations.push(system(names.source_debug_extension, [(names.value, text)]));
            }
            // Older versions have no such attributes, so one of the name means nothing there.
            name::NEST_HOST if file.version.major >= 55 => nest_host = Some(pool.class(attribute.index())),
            name::NEST_MEMBERS if file.version.major >= 55 => nest_members = pool.classes(attribute.classes()),
            name::RECORD if file.version.major >= 58 => record_components = Some(components(job, pool, attribute)?),
            name::PERMITTED_SUBCLASSES if file.version.major >= 59 => {
                permitted_subclasses = pool.classes(attribute.classes())
            }
            _ => pool.common_attribute(names, attribute, &mut class.access, &mut class.annotations)?,
        }
    }
    let named_interfaces = std::mem::take(&mut pool.named_interfaces);
    Ok(ProgramClass {
        class,
        version: file.version.major,
        nest_host,
        nest_members,
        permitted_subclasses,
        record_components,
        named_interfaces,
    })
}

fn components(job: &Job<'_>, pool: &mut Pool<'_>, record: Attribute<'_>) -> Result<Vec<RecordComponent>> {
    let components = record.record_components().map(|component| {
        let mut annotations = Vec::new();
        for attribute in component.attributes {
            pool.common_attribute(&job.names, attribute, &mut 0, &mut annotations)?;
        }
        Ok(RecordComponent {
            name: pool.string(component.name_index),
            ty: pool.descriptor(component.descriptor_index),
            annotations,
        })
    });
    components.collect()
}

fn field(job: &Job<'_>, pool: &mut Pool<'_>, class: TypeId, member: &FileMember<'_>) -> Result<Field> {
    let mut field = Field::new(pool.declared_field(class, member), u32::from(member.access) & FIELD_FLAGS);
    for attribute in member.attributes() {
        if member.is_static() && attribute.name(pool.raw) == name::CONSTANT_VALUE {
            field.value = Some(match *member.descriptor(pool.raw) {
                [primitive] => pool.primitive(attribute.index(), primitive)?,
                _ => pool.value(attribute.index())?,
            });
        } else {
            pool.common_attribute(&job.names, attribute, &mut field.access, &mut field.annotations)?;
        }
    }
    Ok(field)
}

fn method_access(job: &Job<'_>, name: StringId, given: u16) -> u32 {
    let flags = u32::from(given) & METHOD_FLAGS;
    if name == job.names.class_initializer {
        flags & (access::SYNTHETIC | access::STRICT) | access::STATIC | access::CONSTRUCTOR
    } else if name == job.names.constructor {
        flags | access::CONSTRUCTOR
    } else if flags & (access::SYNCHRONIZED | access::NATIVE) == access::SYNCHRONIZED {
        flags & !access::SYNCHRONIZED | access::DECLARED_SYNCHRONIZED
    } else if flags & access::ABSTRACT != 0 {
        flags & !access::STRICT
    } else {
        flags
    }
}

impl Bodies {
    /// Appends the method's default value, if it is an element of an annotation, to `defaults`.
    fn method(
        &mut self,
        job: &Job<'_>,
        pool: &mut Pool<'_>,
        file: &ClassFile<'_>,
        member: &FileMember<'_>,
        defaults: &mut Vec<(StringId, Value)>,
    ) -> Result<Method<CodeBuf>> {
        let (names, name) = (&job.names, pool.string(member.name_index));
        let id = job.items.intern_method(pool.class(file.this_class), name, pool.proto(member.descriptor_index)?);
        let mut method = Method::new(id, method_access(job, name, member.access), None);
        for attribute in member.attributes() {
            match attribute.name(pool.raw) {
                name::CODE => {
                    let mut code = self.spare.pop().unwrap_or_default();
                    let options = DecodeOptions { debug: !job.options.is_release(), isolate_casts: true };
                    self.decoder.decode(pool.raw, file.this_class, member, options, &mut code).map_err(Error::new)?;
                    self.decoder.check_reads(&code).map_err(Error::new)?;
                    code::intern_operands(job, pool, &mut code)?;
                    code::find_lines(pool, &attribute.code(), &mut code, &mut self.line_table);
                    method.code = Some(code);
                }
                name::EXCEPTIONS if !attribute.classes().is_empty() => {
                    let thrown = type_array(attribute.classes().map(|index| pool.class(index)));
                    method.annotations.push(system(names.throws, [(names.value, thrown)]));
                }
                name::RUNTIME_VISIBLE_PARAMETER_ANNOTATIONS => {
                    pool.parameter_annotations(attribute, Visibility::Runtime, &mut method.parameter_annotations)?
                }
                name::RUNTIME_INVISIBLE_PARAMETER_ANNOTATIONS => {
                    pool.parameter_annotations(attribute, Visibility::Build, &mut method.parameter_annotations)?
                }
                name::ANNOTATION_DEFAULT => defaults.push((name, pool.element(attribute.annotation_default())?)),
                name::METHOD_PARAMETERS => method.annotations.push(pool.method_parameters(names, attribute)),
                _ => pool.common_attribute(names, attribute, &mut method.access, &mut method.annotations)?,
            }
        }
        Ok(method)
    }
}
