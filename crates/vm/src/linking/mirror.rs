//! The `java.lang.Class` object of each class, which also holds its static fields.

use std::sync::atomic::Ordering;

use dexel_abi::Ref;
use dexel_abi::object::{MIRROR_CLASS_OFFSET, MIRROR_REFERENCE_COUNT_OFFSET};
use parking_lot::Mutex;

use super::arrays;
use super::define::Definition;
use crate::metadata::loader::LoaderKind;
use crate::{Class, Handle, Java, Loader, Module, Thread, class, field, version};

/// Classes that wait for their mirror, with its size and count of references. `None` once mirrors can be made.
type Waiting = Option<Vec<(&'static Class, u32, u32)>>;

static WAITING: Mutex<Waiting> = Mutex::new(Some(Vec::new()));
/// Classes whose mirrors were made before there was a `java.base` object for them to name.
static WITHOUT_MODULE: Mutex<Vec<&'static Class>> = Mutex::new(Vec::new());

/// Loads the classes that making a mirror needs, then gives them theirs.
pub(crate) fn load_first_classes(thread: &Thread) -> Java<()> {
    if WAITING.lock().is_none() {
        return Ok(());
    }
    class!("java/lang/Object").get(thread)?.array_class(thread)?;
    class!("java/lang/Class").get(thread)?;
    arrays::define_primitives(thread)?;
    let waiting = WAITING.lock().take().unwrap_or_default();
    for (class, size, references) in waiting {
        create(thread, class, size, references, &Definition::new(Loader::boot()))?;
    }
    Ok(())
}

/// An image has brought the first classes.
pub(crate) fn stop_waiting() {
    WAITING.lock().take();
}

pub(super) fn create(thread: &Thread, class: &'static Class, size: u32, references: u32, how: &Definition) -> Java<()> {
    if let Some(waiting) = WAITING.lock().as_mut() {
        waiting.push((class, size, references));
        return Ok(());
    }
    let mirror = thread.new_mirror(size)?;
    mirror.set(MIRROR_REFERENCE_COUNT_OFFSET as u32, references as i32);
    mirror.set(MIRROR_CLASS_OFFSET as u32, class.id() as i32);
    class.header.mirror.store(mirror.raw().0, Ordering::Release);
    let keeps_alive = if class.home().kind == LoaderKind::Custom { mirror.raw() } else { Ref::NULL };
    // SAFETY: no other thread knows the class yet, and it has no instance for the collector to reach it by.
    unsafe { (class.id() as usize as *mut u8).add(KEEPS_ALIVE).cast::<Ref>().write_volatile(keeps_alive) };

    let domain = field!("java/lang/Class", "protectionDomain");
    let component = class.component().map_or(Handle::NULL, Class::mirror);
    let protection_domain = component.non_null().map_or(how.protection_domain, |of| of.get_ref(thread, domain));
    place(thread, class, protection_domain);
    mirror.set_ref(thread, field!("java/lang/Class", "componentType"), component);
    mirror.set_ref(thread, field!("java/lang/Class", "classData"), how.class_data);
    version::finish_mirror(mirror, class);
    if !Module::is_system_ready() {
        WITHOUT_MODULE.lock().push(class);
    }
    if class.home().is_annex() {
        mirror.set_ref(thread, field!("java/lang/Class", "vmAnnex"), class.home().object(thread));
    }
    if let Some(host) = how.nest_host.filter(|host| host.home().is_annex()) {
        class.home().new_cell(thread, host.mirror())?;
    }
    class.home().new_cell(thread, mirror).map(drop)
}

/// Tells a mirror its class's loader, module and protection domain.
pub(crate) fn place(thread: &Thread, class: &Class, protection_domain: Handle) {
    let mirror = class.mirror();
    mirror.set_ref(thread, field!("java/lang/Class", "protectionDomain"), protection_domain);
    mirror.set_ref(thread, field!("java/lang/Class", "classLoader"), class.loader().object(thread));
    mirror.set_ref(thread, field!("java/lang/Class", "module"), class.module().object(thread));
}

const KEEPS_ALIVE: usize = std::mem::offset_of!(Class, header.shape.keeps_alive);

pub(crate) fn set_early_modules(thread: &Thread, java_base: Handle) {
    crate::image::adopt::set_base_module(thread, java_base);
    for class in std::mem::take(&mut *WITHOUT_MODULE.lock()) {
        class.mirror().set_ref(thread, field!("java/lang/Class", "module"), java_base);
    }
}
