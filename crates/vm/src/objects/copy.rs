//! `System.arraycopy` and `Object.clone`.

use dexel_abi::object::ShapeKind;
use dexel_bytecode::Type;

use crate::metadata::class::source_type_name;
use crate::{Class, Error, Handle, Java, Thread, class, vm};

/// How the messages of `arraycopy` name an array with these elements.
fn array_kind(element: &Class) -> String {
    if element.is_primitive() { element.name.to_string() } else { "object array".to_owned() }
}

impl Thread {
    pub fn array_copy(&self, source: Handle, from: i32, target: Handle, to: i32, count: i32) -> Java<()> {
        if source.is_null() || target.is_null() {
            return self.throw_bare(Error::NullPointer);
        }
        let element_of = |array: Handle, role: &str| {
            array.class().component().map_or_else(
                || {
                    let name = array.class().external_name();
                    self.throw(Error::ArrayStore, format!("arraycopy: {role} type {name} is not an array"))
                },
                Ok,
            )
        };
        let (given, wanted) = (element_of(source, "source")?, element_of(target, "destination")?);
        if given.ty != wanted.ty {
            let (given, wanted) = (array_kind(given), array_kind(wanted));
            return self
                .throw(Error::ArrayStore, format!("arraycopy: type mismatch: can not copy {given}[] into {wanted}[]"));
        }
        let fits = |array: Handle, start: i32| start >= 0 && start as usize + count as usize <= array.length();
        if count < 0 || !fits(source, from) || !fits(target, to) {
            return self
                .throw(Error::ArrayIndexOutOfBounds, range_problem([(source, from), (target, to)], given, count));
        }
        let (from, to, count) = (from as usize, to as usize, count as usize);
        if given.is_subtype_of(wanted) {
            self.copy_elements(source, from, target, to, count);
            return Ok(());
        }
        (0..count).try_for_each(|index| {
            self.scope(|| match source.element(self, from + index) {
                value if value.is_null() || value.is_instance_of(wanted) => {
                    target.set_element(self, to + index, value);
                    Ok(())
                }
                _ => self.throw(Error::ArrayStore, element_problem(given, wanted)),
            })
        })
    }

    /// Copies between arrays whose types and ranges have been checked.
    fn copy_elements(&self, source: Handle, from: usize, target: Handle, to: usize, count: usize) {
        let shape = &source.class().header.shape;
        let shift = shape.element_shift;
        let (source, target) = (source.data_address() + (from << shift), target.data_address() + (to << shift));
        if shape.kind == ShapeKind::ReferenceArray {
            vm().heap.before_store_range(&self.header.heap, target, count);
        }
        // SAFETY: both ranges are inside their arrays, which stay put until a safepoint.
        unsafe { std::ptr::copy(source as *const u8, target as *mut u8, count << shift) };
    }

    pub fn clone_object(&self, object: Handle) -> Java<Handle> {
        let class = object.class();
        if class.is_array() {
            let copy = self.new_array(class, object.length() as i32)?;
            self.copy_elements(object, 0, copy, 0, object.length());
            return Ok(copy);
        }
        if class.header.shape.kind != ShapeKind::Instance || !class!("java/lang/Cloneable").has_instance(object) {
            return self.throw(Error::CloneNotSupported, class.external_name());
        }
        let copy = self.new_instance(class)?;
        let header = dexel_abi::object::HEADER_SIZE as u32;
        if !vm().heap.is_young(copy.raw()) {
            let fields =
                class.ancestry().flat_map(Class::fields).filter(|field| field.ty == Type::Ref && !field.is_static());
            fields.for_each(|field| self.before_store(copy.address(field.offset)));
        }
        let size = (class.header.shape.size - header) as usize;
        // SAFETY: both objects have this class's size, and stay put until a safepoint.
        unsafe {
            std::ptr::copy_nonoverlapping(object.address(header) as *const u8, copy.address(header) as *mut u8, size)
        };
        Ok(copy)
    }
}

#[cold]
fn range_problem(ends: [(Handle, i32); 2], element: &Class, count: i32) -> String {
    let ends = ends.into_iter().zip(["source", "destination"]);
    let outside = |array: Handle| format!("out of bounds for {}[{}]", array_kind(element), array.length());
    if let Some(((array, start), role)) = ends.clone().find(|((_, start), _)| *start < 0) {
        return format!("arraycopy: {role} index {start} {}", outside(array));
    }
    let mut lasts = ends.map(|((array, start), role)| (array, i64::from(start) + i64::from(count), role));
    match lasts.find(|(array, last, _)| count >= 0 && *last > array.length() as i64) {
        Some((array, last, role)) => format!("arraycopy: last {role} index {last} {}", outside(array)),
        None => format!("arraycopy: length {count} is negative"),
    }
}

#[cold]
fn element_problem(given: &'static Class, wanted: &'static Class) -> String {
    let [from, to] = [given, wanted].map(|class| source_type_name(&class.descriptor()));
    if wanted.is_subtype_of(given) {
        format!(
            "arraycopy: element type mismatch: can not cast one of the elements of {from}[] to the type of the \
             destination array, {to}"
        )
    } else {
        format!("arraycopy: type mismatch: can not copy {from}[] into {to}[]")
    }
}
