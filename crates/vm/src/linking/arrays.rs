//! The classes that have no class file: primitives and arrays.

use std::sync::atomic::Ordering;

use dexel_abi::object::ShapeKind;
use dexel_bytecode::Type;
use dexel_classfile::access;

use super::define::{Definition, Place, Supertypes};
use super::layout::{MIRROR_SIZE, plain_shape};
use super::mirror;
use crate::metadata::arena::{Link, Ptr};
use crate::metadata::class::PRIMITIVES;
use crate::{Class, Java, Loader, Method, Symbol, Thread, class};

static PRIMITIVE_CLASSES: [Link<Class>; Type::ALL.len()] = [const { Link::none() }; Type::ALL.len()];

/// The class of a primitive type or `void`.
#[inline]
pub fn primitive(ty: Type) -> &'static Class {
    PRIMITIVE_CLASSES[ty as usize].get().expect("a primitive type")
}

/// The class of arrays of a primitive type.
#[inline]
pub fn primitive_array(ty: Type) -> &'static Class {
    primitive(ty).existing_array_class().expect("made at start-up")
}

pub(crate) fn set_primitive(class: &'static Class) {
    PRIMITIVE_CLASSES[class.ty as usize].set(Some(class));
}

pub(crate) fn define_primitives(thread: &Thread) -> Java<()> {
    let (loader, object) = (Loader::boot(), class!("java/lang/Object").get(thread)?);
    for row in &PRIMITIVES {
        let place = Place::reserve(loader, 0);
        let access = access::PUBLIC | access::FINAL | access::ABSTRACT;
        let above = Supertypes { parent: None, interfaces: Vec::new() };
        let shape = plain_shape(ShapeKind::PrimitiveArray, 0);
        let blank = place.blank(Symbol::intern(row.name), access, shape, object.package(), &above);
        let class = place.write(Class { ty: row.ty, ..blank }, &[]);
        mirror::create(thread, class, MIRROR_SIZE, 0, &Definition::new(loader))?;
        set_primitive(class);
        if row.ty != Type::Void {
            let array = class.array_class(thread)?;
            loader.classes.lock().insert(array.name, Ptr::new(array));
        }
    }
    Ok(())
}

impl Class {
    /// The class of arrays of this class, which must not be `void`.
    #[inline]
    pub fn array_class(&'static self, thread: &Thread) -> Java<&'static Class> {
        self.existing_array_class().map_or_else(|| thread.scope(|| self.make_array_class(thread)), Ok)
    }

    fn make_array_class(&'static self, thread: &Thread) -> Java<&'static Class> {
        let object = class!("java/lang/Object").get(thread)?;
        let interfaces = vec![class!("java/lang/Cloneable").get(thread)?, class!("java/io/Serializable").get(thread)?];
        let slots: Vec<&'static Method> = object.vtable().collect();
        let kind = if self.is_primitive() { ShapeKind::PrimitiveArray } else { ShapeKind::ReferenceArray };
        let place = Place::reserve(self.home(), slots.len());
        let mut class = place.blank(
            Symbol::intern([b"[", &self.descriptor()[..]].concat()),
            self.access() & access::PUBLIC | access::FINAL | access::ABSTRACT,
            plain_shape(kind, self.ty.size_shift() as u8),
            self.package(),
            &Supertypes { parent: Some(object), interfaces },
        );
        class.header.component = self.id();
        let class = place.write(class, &slots);
        mirror::create(thread, class, MIRROR_SIZE, 0, &Definition::new(self.loader()))?;
        let earlier = self.header.array_class.compare_exchange(0, class.id(), Ordering::AcqRel, Ordering::Acquire);
        Ok(earlier.map_or_else(Class::from_id, |_| class))
    }
}
