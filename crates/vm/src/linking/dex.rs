//! Classes that come from DEX. Each has an outline for its class file, and a [`DexClass`] for what that leaves out.

use std::sync::Arc;

use dexel_dexclass::{Container, DexClass, InitialValue, Outline, Place};

use super::define::{self, Definition};
use super::pool;
use crate::metadata::symbol::text_of;
use crate::{Class, Error, Handle, Java, Thread, Value};

pub fn define(
    thread: &Thread,
    name: &[u8],
    container: Arc<Container>,
    place: Place,
    how: &Definition,
) -> Java<&'static Class> {
    let Outline { bytes, class } = Outline::new(container.clone(), place).or_else(|error| {
        thread.throw(Error::ClassFormat, format!("class {} in {}: {error}", text_of(name), container.describe(place)))
    })?;
    let class = Arc::new(class);
    // SAFETY: the loader keeps it for as long as it keeps its classes.
    let dex = Some(unsafe { &*Arc::as_ptr(&class) });
    how.loader.dex_classes.lock().push(class);
    define::define(thread, Some(name), bytes.into(), &Definition { dex, is_from_file: false, ..*how })
}

pub(super) fn string(thread: &Thread, from: &Class, dex: &DexClass, index: u32) -> Java<Handle> {
    match dex.string(index) {
        Ok(text) => thread.intern_mutf8(text),
        Err(error) => thread.throw(Error::ClassFormat, format!("class {}: {error}", from.name)),
    }
}

pub(super) fn set_initial_values(thread: &Thread, class: &'static Class, dex: &DexClass) -> Java<()> {
    for (field, &value) in class.fields().iter().zip(&dex.initial_values) {
        thread.scope(|| {
            let value = match value {
                InitialValue::Null => return Ok(()),
                InitialValue::Bits(bits) => Value::Bits(bits),
                InitialValue::String(index) => string(thread, class, dex, index)?.into(),
                InitialValue::Constant(index) => pool::loadable(thread, class, index.into())?.1,
            };
            class.mirror().set_value(thread, field.offset as usize, field.ty, value);
            Ok(())
        })?;
    }
    Ok(())
}
