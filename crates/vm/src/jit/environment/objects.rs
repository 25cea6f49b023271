//! The objects that code holds as constants, and what can be read from them for good.

use dexel_abi::Ref;
use dexel_abi::object::ARRAY_DATA_OFFSET;
use dexel_bytecode::Type;
use dexel_ir::{BoxInfo, Constant, ObjectId};

use super::members::{self, Constancy};
use super::{Assumption, Runtime};
use crate::threads::safepoint::without_pause;
use crate::{Class, Field, Global, Handle, KnownClass, Thread, class};

struct Object {
    root: Global,
    class: &'static Class,
    length: Option<u32>,
    /// The dimensions of it whose elements stay as they are once they are not zero.
    stable_dimensions: u8,
}

/// By object id.
#[derive(Default)]
pub(super) struct Objects(Vec<Object>);

impl Objects {
    pub fn into_roots(self) -> Vec<Global> {
        self.0.into_iter().map(|object| object.root).collect()
    }

    pub fn class(&self, object: ObjectId) -> &'static Class {
        self.0[object as usize].class
    }

    pub fn length(&self, array: ObjectId) -> Option<u32> {
        self.0[array as usize].length
    }

    fn handle(&self, object: ObjectId) -> Handle {
        self.0[object as usize].root.handle()
    }

    /// No pause may come between reading the reference and this.
    fn constant(&mut self, reference: Ref, stable_dimensions: u8) -> Constant {
        let Some(handle) = Handle::of_slot(&reference).non_null() else { return Constant::Bits(0) };
        let id = self.0.iter().position(|object| object.root.handle().raw() == reference).unwrap_or_else(|| {
            let (root, class) = (Global::new(handle), handle.class());
            self.0.push(Object {
                root,
                class,
                length: class.is_array().then(|| handle.length() as u32),
                stable_dimensions,
            });
            self.0.len() - 1
        });
        self.0[id].stable_dimensions = self.0[id].stable_dimensions.max(stable_dimensions);
        Constant::Object(id as ObjectId)
    }

    fn read(&mut self, object: Handle, offset: u32, ty: Type, stable_dimensions: u8) -> Constant {
        Constant::Bits(match ty {
            Type::Ref => return self.constant(object.get_raw(offset), stable_dimensions),
            Type::Boolean => object.get::<u8>(offset).into(),
            Type::Byte => object.get::<i8>(offset).into(),
            Type::Char => object.get::<u16>(offset).into(),
            Type::Short => object.get::<i16>(offset).into(),
            Type::Long | Type::Double => object.get::<i64>(offset),
            _ => object.get::<i32>(offset).into(),
        })
    }
}

/// The static field with a box class's shared instances and the value of the first; `None` inside if it has none.
fn box_cache(class: &Class) -> Option<Option<(&'static Field, i32)>> {
    let (holder, first) = match class.name.bytes() {
        b"java/lang/Integer" => (class!("java/lang/Integer$IntegerCache"), -128),
        b"java/lang/Long" => (class!("java/lang/Long$LongCache"), -128),
        b"java/lang/Short" => (class!("java/lang/Short$ShortCache"), -128),
        b"java/lang/Character" => (class!("java/lang/Character$CharacterCache"), 0),
        _ => return Some(None),
    };
    Some(Some((holder.if_loaded().filter(|holder| holder.is_initialized())?.field_named("cache")?, first)))
}

/// The shared instance that `valueOf` of a box class gives for a value, if it has one.
pub fn shared_box(thread: &Thread, class: &Class, word: u64) -> Option<Handle> {
    let (field, first) = box_cache(class)??;
    let cache = field.class().mirror().get_ref(thread, field.offset);
    let value = if class.name.is("java/lang/Long") { word as i64 } else { (word as i32).into() };
    let index = usize::try_from(value.checked_sub(first.into())?).ok().filter(|&index| index < cache.length())?;
    Some(cache.element(thread, index))
}

impl Runtime {
    /// Whether the class's loader is alive. If so, it stays alive until the code is installed.
    pub fn may_name(&self, class: &'static Class) -> bool {
        if class.is_waiting() && !self.is_waiting {
            return false;
        }
        crate::jit::precompiled::note_named(class);
        let mut mortal = self.mortal.borrow_mut();
        class.header.shape.keeps_alive.is_null()
            || mortal.iter().any(|(known, _)| known.home() == class.home())
            || without_pause(|| {
                let thread = Thread::current().filter(|_| !class.home().is_dead());
                let root = thread.map(|thread| Global::new(thread.revive(class.mirror().raw())));
                root.map(|root| mortal.push((class, root))).is_some()
            })
    }

    /// The value in the cell of a linked constant.
    pub(super) fn cell(&self, address: u32, ty: Type) -> Constant {
        let address = address as usize;
        // SAFETY: a link's cell holds a value of its instruction's type, and no pause moves the object meanwhile.
        without_pause(|| unsafe {
            match ty {
                Type::Ref => self.objects.borrow_mut().constant((address as *const Ref).read_volatile(), 0),
                Type::Long | Type::Double => Constant::Bits(*(address as *const i64)),
                _ => Constant::Bits((*(address as *const i32)).into()),
            }
        })
    }

    pub(super) fn with_instance<T>(
        &self,
        object: ObjectId,
        class: &KnownClass,
        read: impl FnOnce(Handle) -> Option<T>,
    ) -> Option<T> {
        let objects = self.objects.borrow();
        objects
            .class(object)
            .is_subtype_of(class.if_loaded()?)
            .then(|| without_pause(|| read(objects.handle(object))))?
    }

    /// The value that a field will keep: a static one if there is no object.
    pub(super) fn settled_value(&self, object: Option<ObjectId>, field: &'static Field) -> Option<Constant> {
        let constancy = members::field(field).constancy;
        let mut objects = self.objects.borrow_mut();
        // Code that is never reached may apply a field to anything.
        // A run fills in the mirrors of an image.
        let is_unset =
            crate::image::builder::is_building() && field.class().name.is("java/lang/Class") && field.ty == Type::Ref;
        if constancy == Constancy::Never
            || is_unset && !field.name.is("componentType")
            || object.is_some_and(|object| !objects.class(object).is_subtype_of(field.class()))
        {
            return None;
        }
        without_pause(|| {
            let holder = object.map_or_else(|| field.class().mirror(), |object| objects.handle(object));
            let dimensions = if let Constancy::Stable(dimensions) = constancy { dimensions } else { 0 };
            match (constancy, objects.read(holder, field.offset, field.ty, dimensions)) {
                (Constancy::Stable(_), Constant::Bits(0)) if !field.is(dexel_classfile::access::FINAL) => None,
                (Constancy::UntilChanged, Constant::Bits(_)) => None,
                (Constancy::UntilChanged, value @ Constant::Object(target)) => {
                    let (site, target) = (Global::new(holder), Global::new(objects.handle(target)));
                    self.assume(Assumption::CallSite { class: field.class(), site, target });
                    Some(value)
                }
                (_, value) => Some(value),
            }
        })
    }

    pub(super) fn stable_element(&self, array: ObjectId, index: u32) -> Option<Constant> {
        let mut objects = self.objects.borrow_mut();
        let inner_dimensions = objects.0[array as usize].stable_dimensions.checked_sub(1)?;
        let ty = objects.class(array).component()?.ty;
        let offset = ARRAY_DATA_OFFSET as u64 + (u64::from(index) << ty.size_shift());
        let offset = u32::try_from(offset).ok().filter(|_| Some(index) < objects.length(array))?;
        let value = without_pause(|| {
            let array = objects.handle(array);
            objects.read(array, offset, ty, inner_dimensions)
        });
        (value != Constant::Bits(0)).then_some(value)
    }

    pub(super) fn boxing(&self, class: &'static Class) -> Option<BoxInfo> {
        let value = members::field(class.field_named("value").filter(|_| class.is_initialized())?).described.access;
        let Some((field, first)) = box_cache(class)? else { return Some(BoxInfo { value, cache: None }) };
        let mut objects = self.objects.borrow_mut();
        match without_pause(|| objects.read(field.class().mirror(), field.offset, Type::Ref, 1)) {
            Constant::Object(cache) => Some(BoxInfo { value, cache: Some((cache, first, objects.length(cache)?)) }),
            Constant::Bits(_) => None,
        }
    }
}
