//! Where a class's fields go, and what the collector is told about them.

use dexel_abi::Ref;
use dexel_abi::object::{HEADER_SIZE, Shape, ShapeKind};
use dexel_bytecode::Type;
use dexel_classfile::{ClassFile, access};

use crate::metadata::arena::Ptr;
use crate::{Class, Field, Loader, Symbol};

/// Hidden fields of the JDK's classes. One is left out where that JDK declares it.
const INJECTED: &[(&str, &str, &str)] = &[
    ("java/lang/Class", "vmSize", "I"),
    ("java/lang/Class", "vmReferenceCount", "I"),
    ("java/lang/Class", "vmClass", "I"),
    ("java/lang/Class", "protectionDomain", "Ljava/lang/Object;"),
    ("java/lang/Class", "vmAnnex", "Ljava/lang/Object;"),
    ("java/lang/Class", "signers", "Ljava/lang/Object;"),
    ("java/lang/ClassLoader", "vmLoader", "I"),
    ("java/lang/ClassLoader", "vmCells", "Ljava/lang/Object;"),
    ("java/lang/Module", "vmModule", "I"),
    ("jdk/internal/vm/Continuation", "vmLockWord", "I"),
    ("jdk/internal/vm/StackChunk", "vmWords", "[J"),
    ("jdk/internal/vm/StackChunk", "vmReferences", "[Ljava/lang/Object;"),
    ("java/lang/invoke/MemberName", "vmTarget", "I"),
    ("java/lang/invoke/ResolvedMethodName", "vmTarget", "I"),
    ("java/lang/invoke/ResolvedMethodName", "vmholder", "Ljava/lang/Object;"),
];

/// The fields that the ABI places first, in order.
const LEADING: &[(&str, &[&str])] =
    &[("java/lang/Class", &["vmSize", "vmReferenceCount", "vmClass"]), ("java/lang/ref/Reference", &["referent"])];

const SPECIAL_KINDS: [(&str, ShapeKind); 5] = [
    ("java/lang/Class", ShapeKind::Mirror),
    ("java/lang/ref/SoftReference", ShapeKind::SoftReference),
    ("java/lang/ref/WeakReference", ShapeKind::WeakReference),
    ("java/lang/ref/FinalReference", ShapeKind::FinalReference),
    ("java/lang/ref/PhantomReference", ShapeKind::PhantomReference),
];

/// The size of a mirror without static fields. It is fixed, so that `Object` can be laid out before `Class` is.
pub(super) const MIRROR_SIZE: u32 = 112;

pub(super) struct Layout {
    pub fields: Vec<Field>,
    pub fields_end: u32,
    pub shape: Shape,
    pub mirror_size: u32,
    pub static_references: u32,
}

/// Gives offsets from `start`: wide fields first, but for small ones that fill the gap before them.
fn place(fields: &mut [&mut Field], start: u32) -> u32 {
    fields.sort_by_key(|field| (3 - field.ty.size_shift(), field.ty != Type::Ref));
    let mut end = start;
    while !end.is_multiple_of(8) {
        let mut unplaced = fields.iter_mut().filter(|field| field.offset == 0);
        let Some(filler) = unplaced.find(|field| end.is_multiple_of(1 << field.ty.size_shift())) else { break };
        filler.offset = end;
        end += 1 << filler.ty.size_shift();
    }
    for field in fields.iter_mut().filter(|field| field.offset == 0) {
        field.offset = end.next_multiple_of(1 << field.ty.size_shift());
        end = field.offset + (1 << field.ty.size_shift());
    }
    end
}

fn declared_fields(file: &ClassFile, class: Ptr<Class>, name: &[u8]) -> Vec<Field> {
    let new = |name: &[u8], descriptor: &[u8], access, member_offset| Field {
        class,
        name: Symbol::intern(name),
        descriptor: Symbol::intern(descriptor),
        offset: 0,
        member_offset,
        access,
        ty: Type::of_descriptor(descriptor[0]),
    };
    let pool = file.pool();
    let mut fields: Vec<Field> = file
        .fields()
        .map(|member| new(member.name(pool), member.descriptor(pool), member.access, member.offset))
        .collect();
    for &(_, field, descriptor) in INJECTED.iter().filter(|row| row.0.as_bytes() == name) {
        if !fields.iter().any(|declared| declared.name.is(field)) {
            fields.push(new(field.as_bytes(), descriptor.as_bytes(), access::PRIVATE, 0));
        }
    }
    fields
}

/// The offsets of the references past a shape's bit set.
fn far_references(shape: &Shape) -> &'static [u32] {
    let list = shape.more_references as usize as *const u32;
    // SAFETY: `compute` stores a count followed by that many offsets.
    if list.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(list.add(1), *list as usize) } }
}

pub(super) fn compute(file: &ClassFile, class: Ptr<Class>, parent: Option<&Class>, loader: &Loader) -> Layout {
    let special_name = if loader.is_boot() { file.name() } else { b"" };
    let mut fields = declared_fields(file, class, special_name);
    let mut start = parent.map_or(HEADER_SIZE as u32, |parent| parent.fields_end);
    for name in LEADING.iter().filter(|row| row.0.as_bytes() == special_name).flat_map(|row| row.1) {
        fields.iter_mut().filter(|field| field.name.is(name)).for_each(|field| field.offset = start);
        start += 4;
    }

    let (mut statics, mut own): (Vec<_>, Vec<_>) = fields.iter_mut().partition(|field| field.is_static());
    let mut static_references = 0;
    for field in statics.iter_mut().filter(|field| field.ty == Type::Ref) {
        field.offset = MIRROR_SIZE + 4 * static_references;
        static_references += 1;
    }
    let mirror_size = place(&mut statics, MIRROR_SIZE + 4 * static_references).next_multiple_of(8);
    let fields_end = place(&mut own, start);

    let mut shape = parent.map_or(plain_shape(ShapeKind::Instance, 0), |parent| parent.header.shape);
    shape.size = fields_end.next_multiple_of(8);
    if let Some(&(_, kind)) = SPECIAL_KINDS.iter().find(|row| row.0.as_bytes() == special_name) {
        shape.kind = kind;
    }
    if shape.kind == ShapeKind::Mirror {
        assert!(shape.size <= MIRROR_SIZE, "java.lang.Class has more fields than a mirror has room for");
        shape.size = MIRROR_SIZE;
    }
    let mut far = Vec::new();
    for field in own.iter().filter(|field| field.ty == Type::Ref) {
        match field.offset / 4 {
            _ if special_name == b"java/lang/ref/Reference" && field.name.is("referent") => {}
            bit @ 0..64 => shape.reference_bits |= 1 << bit,
            _ => far.push(field.offset),
        }
    }
    if !far.is_empty() {
        let inherited = far_references(&shape);
        let list = [&[(inherited.len() + far.len()) as u32], inherited, &far].concat();
        shape.more_references = loader.fixed.copy(&list).address();
    }
    Layout { fields, fields_end, shape, mirror_size, static_references }
}

pub(super) fn plain_shape(kind: ShapeKind, element_shift: u8) -> Shape {
    Shape { reference_bits: 0, more_references: 0, size: 0, keeps_alive: Ref::NULL, kind, element_shift }
}
