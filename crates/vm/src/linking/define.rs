//! Making a class from a class file (JVMS 5.3.5).

use std::borrow::Cow;
use std::sync::atomic::{AtomicU32, Ordering};

use dexel_abi::metadata::{ClassHeader, DISPLAY_DEPTH};
use dexel_abi::object::{Shape, ShapeKind};
use dexel_bytecode::Type;
use dexel_classfile::attribute::name;
use dexel_classfile::{ClassFile, FormatError, FormatErrorKind, Version, access};
use dexel_dexclass::DexClass;
use parking_lot::Mutex;

use super::layout::{self, Layout};
use super::vtable::{self, Vtable};
use super::{constraints, dispatch, mirror, unload};
use crate::image::matched::Waiting;
use crate::metadata::arena::{Link, Ptr, Span};
use crate::metadata::class::{Hierarchy, Source, Traits, state};
use crate::metadata::loader::LoaderKind;
use crate::metadata::module::Package;
use crate::metadata::symbol::text_of;
use crate::{Class, Error, Handle, Java, Loader, Method, Module, Symbol, Thread, class, jit, vm};

/// Held while a class joins the hierarchy, and while compiled code checks what it assumed of it.
pub static HIERARCHY: Mutex<()> = Mutex::new(());

/// Numbers hidden classes.
pub(crate) static HIDDEN_CLASSES: AtomicU32 = AtomicU32::new(1);

#[derive(Clone, Copy)]
pub struct Definition<'a> {
    pub loader: &'static Loader,
    /// The loader, or an annex of it.
    pub home: &'static Loader,
    pub protection_domain: Handle,
    pub class_data: Handle,
    /// Where the bytes came from, for `-verbose:class`.
    pub source: Option<&'a str>,
    pub is_hidden: bool,
    /// The nest that a hidden class joins.
    pub nest_host: Option<&'static Class>,
    /// Whether the JDK vouches for the class's annotations, whatever its loader.
    pub is_privileged: bool,
    /// Whether the bytes are the JDK's own, and so need no checking.
    pub is_from_image: bool,
    /// Whether the runtime wrote it, and so it may use whatever it names.
    pub is_spun: bool,
    /// Whether one of the JDK's own loaders read it from a file.
    pub is_from_file: bool,
    /// Whether another thread's definition of the same name may stand for this one.
    pub may_race: bool,
    /// Set if the bytes are the outline of a DEX class.
    pub dex: Option<&'static DexClass>,
    /// The image's class that may stand for it, if the caller knows one.
    pub waiting: Option<&'static Waiting>,
}

impl Definition<'_> {
    pub fn new(home: &'static Loader) -> Self {
        Definition {
            loader: home.owner(),
            home,
            protection_domain: Handle::NULL,
            class_data: Handle::NULL,
            source: None,
            is_hidden: false,
            nest_host: None,
            is_privileged: false,
            is_from_image: false,
            is_spun: false,
            is_from_file: false,
            may_race: false,
            dex: None,
            waiting: None,
        }
    }
}

pub fn package_of(class_name: &[u8]) -> &[u8] {
    &class_name[..class_name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}

fn throw_format<T>(thread: &Thread, error: FormatError) -> Java<T> {
    let kind = match error.kind {
        FormatErrorKind::Format => Error::ClassFormat,
        FormatErrorKind::UnsupportedVersion => Error::UnsupportedClassVersion,
        FormatErrorKind::NotAClass => Error::NoClassDefFound,
    };
    thread.throw(kind, error.message)
}

pub(super) fn parse<'a>(
    thread: &Thread,
    expected: Option<&[u8]>,
    bytes: &'a [u8],
    how: &Definition,
) -> Java<ClassFile<'a>> {
    let parsed = ClassFile::parse(bytes);
    // A newer file may not parse, and its version is the better explanation.
    if !how.is_from_image && bytes.len() >= 8 && bytes.starts_with(b"\xca\xfe\xba\xbe") {
        let name = parsed.as_ref().map_or(expected.unwrap_or(b"<Unknown>"), ClassFile::name);
        let checked =
            Version::of(bytes).check(name, vm().options.feature_version as u16 + 44, vm().options.enable_preview);
        checked.or_else(|error| throw_format(thread, error))?;
    }
    let checked = parsed.and_then(|file| {
        if !how.is_from_image {
            if how.dex.is_some() { file.check_outline() } else { file.check_format() }?;
        }
        Ok(file)
    });
    let file =
        checked.or_else(|error| throw_format(thread, error.naming(&text_of(expected.unwrap_or(b"<Unknown>")))))?;
    match expected {
        Some(expected) if expected != file.name() && !how.is_hidden => {
            let (expected, actual) = (text_of(expected), text_of(file.name()));
            thread.throw(Error::NoClassDefFound, crate::version::wrong_name_message(&expected, &actual))
        }
        _ if file.name().starts_with(b"java/")
            && !matches!(how.loader.kind, LoaderKind::Boot | LoaderKind::Platform) =>
        {
            let package = text_of(package_of(file.name())).replace('/', ".");
            thread.throw(Error::Security, format!("Prohibited package name: {package}"))
        }
        _ => Ok(file),
    }
}

/// Defines a class. `expected` is the name that it must have, or for a hidden class the name that it gets.
pub fn define(
    thread: &Thread,
    expected: Option<&[u8]>,
    bytes: Cow<'static, [u8]>,
    how: &Definition,
) -> Java<&'static Class> {
    let loader = how.loader;
    if how.home.kind == LoaderKind::Custom && thread.defining.borrow().is_empty() {
        unload::make_room(thread);
    }
    let transformer = super::redefine::TRANSFORMER.get().filter(|_| !how.is_hidden && how.dex.is_none());
    let changed = transformer.and_then(|transform| transform(thread, expected, &bytes, how));
    let how = &Definition { is_from_image: how.is_from_image && changed.is_none(), ..*how };
    let bytes = changed.map_or(bytes, Cow::Owned);
    let same_file = Waiting::find(expected, &bytes, how);
    let bytes = match (bytes, same_file) {
        (_, Some(waiting)) => waiting.bytes(),
        (Cow::Borrowed(bytes), None) => bytes,
        (Cow::Owned(bytes), None) => how.home.fixed.copy(&bytes).get(),
    };
    let file = parse(thread, expected, bytes, how)?;
    let name = if how.is_hidden {
        hidden_name(how.home, expected.unwrap_or(file.name()))
    } else {
        Symbol::intern(file.name())
    };
    let supertypes = load_supertypes(thread, &file, name, loader)?;
    let default_module = if Module::is_system_ready() { loader.unnamed_module() } else { Module::java_base() };
    let package = loader.package(package_of(name.bytes()), default_module);
    let claimed = same_file.or(how.waiting).and_then(|waiting| waiting.claim(thread, &supertypes, package, how));
    let (class, vtable, layout) = match claimed {
        Some(class) => (class, vtable::build(class.methods(), file.access, supertypes.parent, package), None),
        None => {
            let (class, vtable, layout) = build(&file, name, package, &supertypes, how);
            (class, vtable, Some(layout))
        }
    };
    if !how.is_from_image {
        super::access::check_supertypes(thread, class, file.name())?;
        check_overrides(thread, class, &vtable)?;
    }
    if let Some(layout) = layout {
        mirror::create(thread, class, layout.mirror_size, layout.static_references, how)?;
        join_hierarchy(thread, class, &vtable);
    }
    package.has_classes.store(true, Ordering::Relaxed);
    if !how.is_hidden {
        let publish = || loader.classes.lock().entry(name).or_insert(Ptr::new(class)).get();
        let winner = constraints::admit(thread, loader, class, publish)?;
        if winner != class {
            return if how.may_race { Ok(winner) } else { throw_duplicate(thread, class) };
        }
    }
    crate::statistics::LOADED_CLASSES.add(1);
    if vm().options.verbose_class {
        let image = format!("jrt:/{}", class.module().name.map_or("".into(), Symbol::text));
        println!(
            "[info][class,load] {} source: {}",
            class.external_name(),
            claimed.map(|_| "image").or(how.source).unwrap_or(&image)
        );
    }
    Ok(class)
}

fn throw_duplicate<T>(thread: &Thread, class: &'static Class) -> Java<T> {
    let kind = if class.is_interface() { "interface" } else { "class" };
    let (loader, name) = (class.loader().description(thread), class.external_name());
    thread.throw(Error::Linkage, format!("loader {loader} attempted duplicate {kind} definition for {name}."))
}

fn hidden_name(loader: &Loader, base: &[u8]) -> Symbol {
    Symbol::unique(
        &loader.fixed,
        &[base, format!("+0x{:016x}", HIDDEN_CLASSES.fetch_add(1, Ordering::Relaxed)).as_bytes()].concat(),
    )
}

pub(crate) struct Supertypes {
    /// `Object` for an interface.
    pub parent: Option<&'static Class>,
    pub interfaces: Vec<&'static Class>,
}

fn load_supertypes(thread: &Thread, file: &ClassFile, name: Symbol, loader: &'static Loader) -> Java<Supertypes> {
    if thread.defining.borrow().iter().any(|(other, outer)| *outer == name && other.get() == loader) {
        return thread.throw(Error::ClassCircularity, name.text());
    }
    thread.defining.borrow_mut().push((Ptr::new(loader), name));
    let load = || {
        let interfaces = file.interfaces().map(|index| loader.resolve(thread, file.pool().class_name(index)));
        let interfaces = interfaces.collect::<Java<_>>()?;
        Ok(Supertypes {
            parent: file.super_name().map(|parent| loader.resolve(thread, parent)).transpose()?,
            interfaces,
        })
    };
    let supertypes = load();
    thread.defining.borrow_mut().pop();
    supertypes
}

fn traits_of(file: &ClassFile, methods: &[Method], parent: Option<&'static Class>, how: &Definition) -> Traits {
    let mut traits = parent.map_or(Traits::empty(), |parent| parent.traits) & (Traits::FINALIZABLE | Traits::ACCESSOR);
    if how.loader.is_boot() && file.name().starts_with(b"jdk/internal/reflect/") {
        let is_root =
            [&b"MagicAccessorImpl"[..], b"SerializationConstructorAccessorImpl"].contains(&&file.name()[21..]);
        traits.set(Traits::ACCESSOR, is_root || traits.contains(Traits::ACCESSOR));
    }
    let is_finalizer =
        |method: &&Method| method.name.is("finalize") && method.descriptor.is("()V") && !method.is_static();
    if let Some(finalizer) = methods.iter().find(is_finalizer) {
        let code = dexel_classfile::Member::at(file.bytes, finalizer.member_offset).code(file.pool());
        let only_returns = match how.dex {
            Some(dex) => methods.iter().position(|it| it == finalizer).is_some_and(|it| dex.code_size(it) == 2),
            None => code.is_some_and(|code| code.bytecode.len() == 1),
        };
        traits.set(Traits::FINALIZABLE, !only_returns);
    }
    let is_default = |method: &Method| !method.is(access::STATIC | access::ABSTRACT);
    traits.set(Traits::DECLARES_DEFAULTS, file.is_interface() && methods.iter().any(is_default));
    if how.is_spun {
        traits |= Traits::ACCESSOR;
    }
    traits.set(Traits::FROM_FILE, how.is_from_file);
    traits.set(Traits::HIDDEN, how.is_hidden);
    traits.set(
        Traits::PRIVILEGED,
        how.is_privileged || matches!(how.loader.kind, LoaderKind::Boot | LoaderKind::Platform),
    );
    let options = &vm().options;
    let is_wanted = if how.loader.is_boot() { options.verify_boot_classes } else { options.verify_application_classes };
    traits.set(Traits::NEEDS_VERIFYING, is_wanted && !traits.contains(Traits::ACCESSOR));
    traits
}

fn build(
    file: &ClassFile<'static>,
    name: Symbol,
    package: &'static Package,
    supertypes: &Supertypes,
    how: &Definition,
) -> (&'static Class, Vtable, Layout) {
    let (loader, pool, parent) = (how.home, file.pool(), supertypes.parent);
    let may_need_slot = |member: &dexel_classfile::Member| member.access & (access::STATIC | access::PRIVATE) == 0;
    let own_slots = if file.is_interface() { 0 } else { file.methods().filter(may_need_slot).count() };
    let place = Place::reserve(loader, parent.map_or(0, |parent| parent.vtable_length as usize) + own_slots);

    let methods = loader.changing.collect_at_most(
        file.methods().len(),
        file.methods().map(|member| {
            let (name, descriptor) = (Symbol::intern(member.name(pool)), Symbol::intern(member.descriptor(pool)));
            Method::new(place.class(), name, descriptor, member.method_access(pool), member.offset)
        }),
    );
    let vtable = vtable::build(methods.get(), file.access, parent, package);
    let mut layout = layout::compute(file, place.class(), parent, loader);

    let mut class = place.blank(name, file.access, layout.shape, package, supertypes);
    class.traits = traits_of(file, methods.get(), parent, how);
    let is_plain = !class.traits.contains(Traits::FINALIZABLE) && layout.shape.kind != ShapeKind::Mirror;
    if is_plain && !class.is(access::ABSTRACT | access::INTERFACE) {
        class.header.allocation_units = layout.shape.size / 8;
    }
    class.header.state = AtomicU32::new(state::LOADED);
    class.fields_end = layout.fields_end;
    class.fields = loader.fixed.collect(layout.fields.drain(..));
    class.methods = methods;
    class.take_file(file, how.dex, place.address);
    class.nest_host.set(how.nest_host);
    let class = place.write(class, &vtable.slots);
    if how.is_hidden && how.nest_host.is_none() {
        class.nest_host.set(Some(class));
    }
    (class, vtable, layout)
}

/// Room for a class and its vtable. Members need the address before the class can be written.
pub(super) struct Place {
    address: u32,
    loader: &'static Loader,
}

impl Place {
    pub fn reserve(loader: &'static Loader, most_slots: usize) -> Place {
        let below = (4 * most_slots).next_multiple_of(8);
        Place { address: (loader.changing.zeroed(below + size_of::<Class>()) + below) as u32, loader }
    }

    pub fn class(&self) -> Ptr<Class> {
        // SAFETY: `write` fills the place before any member is handed out.
        unsafe { Ptr::from_address(self.address) }
    }

    /// An initialized class with no members.
    pub fn blank(
        &self,
        name: Symbol,
        access: u16,
        shape: Shape,
        package: &'static Package,
        above: &Supertypes,
    ) -> Class {
        let is_interface = access & access::INTERFACE != 0;
        let is_ordinary = !is_interface && !matches!(shape.kind, ShapeKind::ReferenceArray | ShapeKind::PrimitiveArray);
        let depth = above.parent.map_or(0, |parent| usize::from(parent.depth) + 1);
        let mut display = above.parent.map_or([0; DISPLAY_DEPTH], |parent| parent.header.display);
        let mut display_offset = 0;
        if is_ordinary && depth < DISPLAY_DEPTH {
            display[depth] = self.address;
            display_offset = (std::mem::offset_of!(ClassHeader, display) + 4 * depth) as u32;
        }
        Class {
            header: ClassHeader {
                shape,
                allocation_units: u32::MAX,
                display_offset,
                display,
                lookup: AtomicU32::new(dispatch::empty_table()),
                component: 0,
                mirror: AtomicU32::new(0),
                state: AtomicU32::new(dexel_abi::metadata::INITIALIZED),
                array_class: AtomicU32::new(0),
                superclass: above.parent.filter(|_| !is_interface).map_or(0, Class::id),
                access: access.into(),
            },
            name,
            loader: Ptr::new(self.loader.owner()),
            home: Ptr::new(self.loader),
            package: Ptr::new(package),
            traits: Traits::empty(),
            ty: Type::Ref,
            depth: depth.min(u16::MAX.into()) as u16,
            fields_end: 0,
            vtable_length: 0,
            interfaces: self.loader.fixed.collect(above.interfaces.iter().map(|&interface| Ptr::new(interface))),
            all_interfaces: self.all_interfaces(above),
            fields: Span::EMPTY,
            methods: Span::EMPTY,
            source: Source { bytes: &[], pool_offsets: Span::EMPTY, attributes_offset: 0, this_index: 0, dex: None },
            resolved: Span::EMPTY,
            nest_host: Link::none(),
            hierarchy: Hierarchy {
                first_subclass: Link::none(),
                next_sibling: Link::none(),
                implementor: Link::none(),
            },
            failure: AtomicU32::new(0),
        }
    }

    fn all_interfaces(&self, above: &Supertypes) -> Span<Ptr<Class>> {
        let inherited = above.parent.map_or(Span::EMPTY, |parent| parent.all_interfaces);
        if above.interfaces.is_empty() {
            return inherited;
        }
        let mut all = inherited.get().to_vec();
        for interface in above.interfaces.iter().flat_map(|&direct| direct.all_interfaces().chain([direct])) {
            if !all.iter().any(|known| known.get() == interface) {
                all.push(Ptr::new(interface));
            }
        }
        self.loader.fixed.copy(&all)
    }

    pub fn write(self, mut class: Class, slots: &[&'static Method]) -> &'static Class {
        class.vtable_length = slots.len() as u32;
        let address = self.address as usize;
        // SAFETY: `reserve` made room for the class and at least this many slots below it.
        unsafe {
            for (index, method) in slots.iter().enumerate() {
                (address as *mut u32).sub(index + 1).write(method.id());
            }
            (address as *mut Class).write(class);
        }
        let class = Class::from_id(self.address);
        self.loader.made.lock().push(class);
        class
    }
}

fn check_overrides(thread: &Thread, class: &'static Class, vtable: &Vtable) -> Java<()> {
    if class.depth == 0 {
        return Ok(());
    }
    let parent = class.superclass().map_or_else(|| class!("java/lang/Object").get(thread), Ok)?;
    for method in class.methods().iter().filter(|method| method.is_virtual()) {
        if let Some(last) = vtable::overridden_final(method, parent, class.package()) {
            let (class, owner) = (class.external_name(), last.class().external_name());
            let message = format!("class {class} overrides final method {owner}.{}{}", last.name, last.descriptor);
            return thread.throw(Error::IncompatibleClassChange, message);
        }
    }
    vtable.overrides.iter().try_for_each(|&(inherited, method)| {
        constraints::require(thread, method.descriptor, [class, inherited.class()], || {
            format!("overriding '{inherited}'")
        })
    })
}

/// Tells the compiler of the class, before it can have an instance.
fn join_hierarchy(thread: &Thread, class: &'static Class, vtable: &Vtable) {
    let hierarchy = HIERARCHY.lock();
    if let Some(parent) = class.superclass() {
        class.hierarchy.next_sibling.set(parent.hierarchy.first_subclass.get());
        parent.hierarchy.first_subclass.set(Some(class));
        for (inherited, _) in &vtable.overrides {
            inherited.overridden.store(true, Ordering::Release);
        }
        for interface in class.all_interfaces().filter(|&interface| !parent.is_subtype_of(interface)) {
            let implementor = &interface.hierarchy.implementor;
            implementor.set(Some(if implementor.get().is_none() { class } else { interface }));
        }
    }
    drop(hierarchy);
    jit::class_added(thread, class);
}

impl Class {
    /// Makes `file` the source of a class that is being built, and that its code will know as `id`.
    pub(super) fn take_file(&mut self, file: &ClassFile<'static>, dex: Option<&'static DexClass>, id: u32) {
        let loader = self.home();
        self.source = Source {
            bytes: file.bytes,
            pool_offsets: loader.fixed.copy(&file.pool_offsets),
            attributes_offset: file.attributes_offset,
            this_index: file.this_class,
            dex,
        };
        self.resolved = loader.changing.words(dex.map_or(file.pool().count() as usize, DexClass::constant_count));
        self.resolved.get()[usize::from(file.this_class)].store(id, Ordering::Relaxed);
    }

    /// Whether a sealed class lists `name` among its subclasses. True for a class that is not sealed.
    pub(super) fn permits(&self, name: &[u8]) -> bool {
        let list = self.attribute(name::PERMITTED_SUBCLASSES).filter(|_| self.version().major >= 61);
        list.is_none_or(|list| list.classes().any(|index| self.pool().class_name(index) == name))
    }
}
