//! Linking and initializing a class (JVMS 5.4 and 5.5).

use std::sync::atomic::Ordering;

use dexel_abi::metadata::INITIALIZED;
use dexel_classfile::attribute::name;
use parking_lot::{Condvar, Mutex};

use super::{constraints, lookup, pool, verify};
use crate::image::builder;
use crate::metadata::class::{Traits, state};
use crate::metadata::loader::cell_value;
use crate::{Class, Error, Handle, Java, Thread, Thrown, class, field};

/// Wakes the threads that wait for some class's initializer to end.
static FINISHED: (Mutex<()>, Condvar) = (Mutex::new(()), Condvar::new());

impl Class {
    /// Verifies the class and its supertypes. Threads that race do the same work and get the same answer.
    pub fn link(&'static self, thread: &Thread) -> Java<()> {
        if self.state() != state::LOADED {
            return Ok(());
        }
        for supertype in self.superclass().into_iter().chain(self.interfaces()) {
            supertype.link(thread)?;
        }
        if self.traits.contains(Traits::NEEDS_VERIFYING) {
            thread.scope(|| verify::verify(thread, self))?;
            self.constrain_implementations(thread)?;
        }
        self.change_state(state::LOADED, state::LINKED);
        Ok(())
    }

    /// Interface methods are selected on demand, where nothing can be thrown, so their constraints are added here.
    fn constrain_implementations(&'static self, thread: &Thread) -> Java<()> {
        let may_disagree = |interface: &&Class| !self.is_interface() && !interface.name.bytes().starts_with(b"java/");
        for interface in self.all_interfaces().filter(may_disagree) {
            if self
                .ancestry()
                .all(|ancestor| ancestor.loader() == interface.loader() || ancestor.superclass().is_none())
            {
                continue;
            }
            for declared in interface.methods().iter().filter(|method| method.is_virtual()) {
                if let Some(method) = lookup::method(self, declared.name, declared.descriptor) {
                    let classes = [method.class(), interface];
                    constraints::require(thread, method.descriptor, classes, || format!("selecting '{declared}'"))?;
                }
            }
        }
        Ok(())
    }

    fn change_state(&self, from: u32, to: u32) -> bool {
        self.header.state.compare_exchange(from, to, Ordering::AcqRel, Ordering::Acquire).is_ok()
    }

    /// Returns once the class is initialized, or at once if this thread is initializing it.
    #[inline]
    pub fn initialize(&'static self, thread: &Thread) -> Java<()> {
        if self.is_initialized() { Ok(()) } else { self.initialize_slowly(thread) }
    }

    fn initialize_slowly(&'static self, thread: &Thread) -> Java<()> {
        self.link(thread)?;
        if builder::is_building() && !self.needs_no_initializer(thread)? {
            return Ok(());
        }
        while !self.change_state(state::LINKED, state::INITIALIZING) {
            match self.state() {
                INITIALIZED => return Ok(()),
                state::FAILED => return self.throw_earlier_failure(thread),
                _ if thread.initializing.borrow().iter().rev().any(|&class| class == self) => return Ok(()),
                _ => thread.blocking(|| {
                    FINISHED.1.wait_while(&mut FINISHED.0.lock(), |()| self.state() == state::INITIALIZING);
                }),
            }
        }
        thread.initializing.borrow_mut().push(self);
        let result = thread.scope(|| self.run_initializers(thread));
        thread.initializing.borrow_mut().pop();
        let _waiters = FINISHED.0.lock();
        self.change_state(state::INITIALIZING, if result.is_ok() { INITIALIZED } else { state::FAILED });
        FINISHED.1.notify_all();
        result
    }

    /// Initializes the supertypes of which this is true, too.
    fn needs_no_initializer(&'static self, thread: &Thread) -> Java<bool> {
        let interfaces =
            self.all_interfaces().filter(|one| !self.is_interface() && one.traits.contains(Traits::DECLARES_DEFAULTS));
        let mut needs_none = !self.methods().iter().any(|method| method.is_class_initializer());
        for supertype in self.superclass().into_iter().chain(interfaces) {
            supertype.initialize(thread)?;
            needs_none &= supertype.is_initialized();
        }
        Ok(needs_none)
    }

    fn run_initializers(&'static self, thread: &Thread) -> Java<()> {
        self.set_constant_fields(thread)?;
        if let Some(parent) = self.superclass() {
            let mut with_defaults = self.all_interfaces().filter(|one| one.traits.contains(Traits::DECLARES_DEFAULTS));
            (parent.initialize(thread).and_then(|()| with_defaults.try_for_each(|one| one.initialize(thread))))
                .inspect_err(|_| self.remember_failure(thread))?;
        }
        let is_initializer = |method: &&crate::Method| method.is_class_initializer() && method.descriptor.is("()V");
        let Some(initializer) = self.methods().iter().find(is_initializer) else { return Ok(()) };
        if initializer.call(thread, &[]).is_ok() {
            return Ok(());
        }
        self.remember_failure(thread);
        if class!("java/lang/Error").has_instance(thread.exception()) {
            return Err(Thrown);
        }
        let cause = thread.take_exception().unwrap_or(Handle::NULL);
        let wrap = crate::method!("java/lang/ExceptionInInitializerError", "<init>", "(Ljava/lang/Throwable;)V");
        thread.throw_object(wrap.construct(thread, &[cause.into()])?)
    }

    fn set_constant_fields(&'static self, thread: &Thread) -> Java<()> {
        if let Some(dex) = self.source.dex {
            return super::dex::set_initial_values(thread, self, dex);
        }
        for field in self.fields().iter().filter(|field| field.is_static()) {
            if let Some(constant) = field.attribute(name::CONSTANT_VALUE) {
                let (_, value) = pool::loadable(thread, self, constant.index().into())?;
                self.mirror().set_value(thread, field.offset as usize, field.ty, value);
            }
        }
        Ok(())
    }

    /// Keeps a description of the pending exception, to be the cause of later `NoClassDefFoundError`s.
    fn remember_failure(&self, thread: &Thread) {
        let Some(exception) = thread.take_exception() else { return };
        let remember = || {
            let message = exception.get_ref(thread, field!("java/lang/Throwable", "detailMessage"));
            let message = message.non_null().map_or(String::new(), |message| format!(": {}", message.to_text()));
            let name = thread.object().get_ref(thread, field!("java/lang/Thread", "name")).to_text();
            let text = format!("Exception {}{message} [in thread \"{name}\"]", exception.class().external_name());
            let error = thread.new_error(Error::ExceptionInInitializer, Some(&text))?;
            error.copy_backtrace(thread, exception);
            self.home().new_cell(thread, error)
        };
        if !thread.object().is_null() {
            self.failure.store(remember().unwrap_or(0), Ordering::Release);
        }
        let _ = thread.throw_object::<()>(exception);
    }

    fn throw_earlier_failure(&'static self, thread: &Thread) -> Java<()> {
        let cause = cell_value(self.failure.load(Ordering::Acquire)).non_null();
        let message = format!("Could not initialize class {}", self.external_name());
        thread.throw_caused(Error::NoClassDefFound, Some(&message), cause)
    }
}
