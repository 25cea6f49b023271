//! Making objects. Each function here is a safepoint.

use dexel_abi::object::{ARRAY_DATA_OFFSET, ARRAY_LENGTH_OFFSET, CLASS_OFFSET};
use dexel_bytecode::Type;
use dexel_heap::Placement;

use super::access::Primitive;
use crate::image::builder;
use crate::linking::arrays;
use crate::metadata::class::{PRIMITIVES, Traits};
use crate::{Class, Error, Handle, Java, KnownClass, Thread, Value, class, method, vm};

const LONGEST_ARRAY: i32 = i32::MAX - 2;

/// The box class of each row of `PRIMITIVES`.
static BOXES: [KnownClass; PRIMITIVES.len()] = {
    let mut boxes = [const { KnownClass::new("") }; PRIMITIVES.len()];
    let mut index = 0;
    while index < boxes.len() {
        boxes[index] = KnownClass::new(PRIMITIVES[index].box_class);
        index += 1;
    }
    boxes
};

/// A box's one field is its first.
const BOX_VALUE: usize = dexel_abi::object::HEADER_SIZE;

fn array_size(class: &Class, length: usize) -> usize {
    (ARRAY_DATA_OFFSET + (length << class.header.shape.element_shift)).next_multiple_of(8)
}

impl Thread {
    #[inline]
    fn allocate(&self, class: &Class, size: usize, length: Option<u32>) -> Java<Handle> {
        let Some(reference) = vm().heap.try_allocate(&self.header.heap, size) else {
            return self.allocate_slowly(class, size, length.unwrap_or(0), Placement::Movable);
        };
        let object = self.handle(reference);
        object.set(CLASS_OFFSET as u32, class.id() as i32);
        if let Some(length) = length {
            object.set(ARRAY_LENGTH_OFFSET as u32, length as i32);
        }
        Ok(object)
    }

    fn allocate_slowly(&self, class: &Class, size: usize, length: u32, placement: Placement) -> Java<Handle> {
        if builder::is_building() {
            return Ok(self.handle(builder::allocate(class, size, length)));
        }
        match vm().heap.allocate(&self.header.heap, class.id(), size, length, placement) {
            Some(reference) => Ok(self.handle(reference)),
            None => self.throw_out_of_memory(),
        }
    }

    /// An instance of a concrete class, on which no constructor has run.
    #[inline]
    pub fn new_instance(&self, class: &Class) -> Java<Handle> {
        let object = self.allocate(class, class.header.shape.size as usize, None)?;
        if class.traits.contains(Traits::FINALIZABLE) && vm().options.runs_finalizers {
            method!("java/lang/ref/Finalizer", "register", "(Ljava/lang/Object;)V").call(self, &[object.into()])?;
        }
        Ok(object)
    }

    pub fn new_array(&self, array_class: &Class, length: i32) -> Java<Handle> {
        match length {
            ..0 => self.throw(Error::NegativeArraySize, length.to_string()),
            0..=LONGEST_ARRAY => {
                self.allocate(array_class, array_size(array_class, length as usize), Some(length as u32))
            }
            _ => self.throw(Error::OutOfMemory, "Requested array size exceeds VM limit"),
        }
    }

    pub fn new_multi_array(&self, array_class: &'static Class, lengths: &[i32]) -> Java<Handle> {
        if let Some(negative) = lengths.iter().find(|&&length| length < 0) {
            return self.throw(Error::NegativeArraySize, negative.to_string());
        }
        let array = self.new_array(array_class, lengths[0])?;
        if let (Some(component), inner @ [_, ..]) = (array_class.component(), &lengths[1..]) {
            for index in 0..array.length() {
                self.scope(|| self.new_multi_array(component, inner).map(|row| array.set_element(self, index, row)))?;
            }
        }
        Ok(array)
    }

    /// A primitive array with these elements. A `byte[]` is made from `i8`s.
    pub fn new_primitive_array<T: Primitive>(&self, values: &[T]) -> Java<Handle> {
        let array = self.new_array(arrays::primitive_array(T::TYPE), values.len().try_into().unwrap_or(i32::MAX))?;
        array.with_elements(|elements| elements.copy_from_slice(values));
        Ok(array)
    }

    pub fn new_byte_array(&self, bytes: &[u8]) -> Java<Handle> {
        let array = self.new_array(arrays::primitive_array(Type::Byte), bytes.len().try_into().unwrap_or(i32::MAX))?;
        array.with_elements(|elements| elements.copy_from_slice(bytes));
        Ok(array)
    }

    /// An array of `element` that holds what `values` gives.
    pub fn new_array_of(
        &self,
        element: &'static Class,
        values: impl IntoIterator<Item = Java<Handle>>,
    ) -> Java<Handle> {
        let values = values.into_iter().collect::<Java<Vec<Handle>>>()?;
        let array = self.new_array(element.array_class(self)?, values.len() as i32)?;
        for (index, value) in values.into_iter().enumerate() {
            array.set_element(self, index, value);
        }
        Ok(array)
    }

    /// An `Object[]` that never moves, and lies below 2 GiB.
    pub fn new_fixed_object_array(&self, length: usize) -> Java<Handle> {
        let class = class!("java/lang/Object").get(self)?.array_class(self)?;
        self.allocate_slowly(class, array_size(class, length), length as u32, Placement::Fixed)
    }

    pub(crate) fn new_mirror(&self, size: u32) -> Java<Handle> {
        self.allocate_slowly(class!("java/lang/Class").get(self)?, size as usize, 0, Placement::Fixed)
    }

    /// A value as an object: itself, a new box, or null for `void`.
    pub fn boxed(&self, ty: Type, value: Value) -> Java<Handle> {
        let Some(row) = PRIMITIVES.iter().position(|row| row.ty == ty && ty != Type::Void) else {
            return Ok(value.object());
        };
        let object = BOXES[row].allocate(self)?;
        object.set_value(self, BOX_VALUE, ty, value);
        Ok(object)
    }
}

impl Handle {
    /// The type and value in a box; none for null and for any other object.
    pub fn unboxed(self, thread: &Thread) -> Option<(Type, Value)> {
        let class = self.non_null()?.class();
        let ty = PRIMITIVES[BOXES.iter().position(|known| known.if_loaded() == Some(class))?].ty;
        (ty != Type::Void).then(|| (ty, self.get_value(thread, BOX_VALUE, ty)))
    }
}
