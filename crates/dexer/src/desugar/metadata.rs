//! The system annotations that describe records, sealed classes and nests to devices that know them.

use crate::job::Job;
use crate::load::annotations::{system, type_array};
use crate::program::{ProgramClass, RecordComponent};
use dexel_dexfile::Visibility;
use dexel_dexfile::model::{Annotation, Value};

pub const SEALED_LEVEL: u32 = 34;
pub const RECORD_LEVEL: u32 = 35;

/// Without desugaring all of them are kept, whatever the API level.
pub fn annotate(job: &Job<'_>, class: &mut ProgramClass) {
    let (items, options, annotations) = (job.items, job.options, &mut class.class.annotations);
    let keeps = |level| !options.desugar || options.min_api >= level;
    let mut add =
        |ty, name, value| annotations.push(system(items.intern_class(ty), [(items.intern_string(name), value)]));
    if !class.permitted_subclasses.is_empty() && keeps(SEALED_LEVEL) {
        add("dalvik/annotation/PermittedSubclasses", "value", type_array(class.permitted_subclasses.iter().copied()));
    }
    if let Some(host) = class.nest_host.filter(|_| !options.desugar) {
        add("dalvik/annotation/NestHost", "host", Value::Type(host));
    } else if !class.nest_members.is_empty() && !options.desugar {
        add("dalvik/annotation/NestMembers", "classes", type_array(class.nest_members.iter().copied()));
    }
    if let Some(components) = class.record_components.as_ref().filter(|_| keeps(RECORD_LEVEL)) {
        annotations.push(record(job, components));
    }
}

fn record(job: &Job<'_>, components: &[RecordComponent]) -> Annotation {
    let nested = |annotation: &Annotation| Value::Annotation(Box::new(annotation.clone()));
    let column = |name, cell: &dyn Fn(&RecordComponent) -> Value| {
        (job.items.intern_string(name), Value::Array(components.iter().map(cell).collect()))
    };
    let each_annotation = |component: &RecordComponent, cell: &dyn Fn(&Annotation) -> Value| {
        Value::Array(
            component
                .annotations
                .iter()
                .filter(|annotation| annotation.visibility != Visibility::System)
                .map(cell)
                .collect(),
        )
    };
    let signature = |component: &RecordComponent| {
        component.annotations.iter().find(|annotation| annotation.ty == job.names.signature).map_or(Value::Null, nested)
    };
    let visibility = |annotation: &Annotation| Value::Byte(annotation.visibility as i8);
    let elements = [
        column("componentNames", &|component| Value::String(component.name)),
        column("componentTypes", &|component| Value::Type(component.ty)),
        column("componentSignatures", &signature),
        column("componentAnnotationVisibilities", &|component| each_annotation(component, &visibility)),
        column("componentAnnotations", &|component| each_annotation(component, &nested)),
    ];
    system(job.items.intern_class("dalvik/annotation/Record"), elements)
}
