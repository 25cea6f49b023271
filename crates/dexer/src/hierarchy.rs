//! Looks classes up in the program, the classpath and the library, in that order. Each is read at its first use.

use crate::input::{Container, Input, Source};
use crate::job::Job;
use crate::load::{Loader, Pool};
use crate::program::ProgramClass;
use crate::{Error, Inputs, Result};
use dexel_archive::ModuleImage;
use dexel_classfile::attribute::name;
use dexel_classfile::{ClassFile, mutf8};
use dexel_dexfile::model::{Class, FieldId, Items, MethodId, ProtoId, StringId, TypeId};
use hashbrown::HashMap;
use parking_lot::RwLock;
use std::borrow::Cow;
use std::sync::OnceLock;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Place {
    /// A class file that is being dexed.
    Program,
    /// A class of a DEX input, with no class file on the classpath. It is desugared already.
    Dexed,
    Classpath,
    Library,
}

/// A class as it was given, before any desugaring.
#[derive(Debug)]
pub struct ClassInfo {
    pub ty: TypeId,
    pub place: Place,
    pub access: u32,
    pub superclass: Option<TypeId>,
    pub interfaces: Vec<TypeId>,

    pub nest_members: Vec<TypeId>,
    /// Each with its access flags.
    pub fields: Vec<(FieldId, u32)>,
    pub methods: Vec<MethodInfo>,
}

#[derive(Clone, Copy, Debug)]
pub struct MethodInfo {
    pub id: MethodId,
    pub name: StringId,
    pub proto: ProtoId,
    pub access: u32,
}

impl ClassInfo {
    pub fn is_interface(&self) -> bool {
        self.access & dexel_dexfile::access::INTERFACE != 0
    }

    pub fn method(&self, name: StringId, proto: ProtoId) -> Option<&MethodInfo> {
        self.methods.iter().find(|method| method.name == name && method.proto == proto)
    }
}

/// A class of the program.
#[derive(Clone, Copy)]
pub(crate) enum Definition<'a> {
    File(&'a ClassFile<'a>),
    Dexed(&'a Class),
}

/// The opened classpath and library.
pub(crate) struct SearchPath<'a> {
    containers: Vec<Container<'a>>,
    classpath_count: usize,
    jdks: Vec<ModuleImage>,
}

impl<'a> SearchPath<'a> {
    pub fn open(inputs: &'a Inputs) -> Result<SearchPath<'a>> {
        let (mut containers, mut jdks) = (Vec::new(), Vec::new());
        inputs.classpath.iter().try_for_each(|input| Container::open(input, &mut containers))?;
        let classpath_count = containers.len();
        for input in &inputs.library {
            let in_home = |file| {
                if let Input::Path(home) = input { Some(home.join(file)).filter(|path| path.is_file()) } else { None }
            };
            if let Some(modules) = in_home("lib/modules") {
                jdks.push(ModuleImage::open(&modules).map_err(|error| Error::new(error).in_origin(modules.display()))?);
            } else if let Some(jar) = in_home("jre/lib/rt.jar").or_else(|| in_home("lib/rt.jar")) {
                containers.push(Container::open_path(&jar).map_err(|error| error.in_origin(jar.display()))?);
            } else {
                Container::open(input, &mut containers)?;
            }
        }
        Ok(SearchPath { containers, classpath_count, jdks })
    }
}

pub(crate) struct Hierarchy<'a> {
    program: HashMap<TypeId, (Definition<'a>, OnceLock<Box<ClassInfo>>)>,
    path: &'a SearchPath<'a>,
    by_name: OnceLock<HashMap<Cow<'a, str>, (Source<'a>, Place)>>,
    outside: boxcar::Vec<ClassInfo>,
    /// Positions in `outside`.
    looked_up: RwLock<HashMap<TypeId, Option<usize>>>,
}

impl<'a> Hierarchy<'a> {
    pub fn new(program: impl Iterator<Item = (TypeId, Definition<'a>)>, path: &'a SearchPath<'a>) -> Hierarchy<'a> {
        let program = program.map(|(ty, definition)| (ty, (definition, OnceLock::new()))).collect();
        Hierarchy { program, path, by_name: OnceLock::new(), outside: boxcar::Vec::new(), looked_up: RwLock::default() }
    }

    fn index(&self) -> HashMap<Cow<'a, str>, (Source<'a>, Place)> {
        let mut by_name = HashMap::new();
        for (position, container) in self.path.containers.iter().enumerate() {
            let place = if position < self.path.classpath_count { Place::Classpath } else { Place::Library };
            for source in container.sources() {
                let name = match container {
                    Container::File { bytes, .. } => {
                        ClassFile::parse(bytes).ok().map(|file| mutf8::to_string(file.name()).into_owned().into())
                    }
                    _ => source.path().strip_suffix(".class").map(Cow::Borrowed),
                };
                name.into_iter().for_each(|name| _ = by_name.entry(name).or_insert((source, place)));
            }
        }
        by_name
    }

    /// Gives `read` the class file of a class outside the program.
    fn read_outside<T>(&self, name: &[u8], read: impl FnOnce(&ClassFile<'_>, Place) -> Result<T>) -> Result<Option<T>> {
        let text = mutf8::to_string(name);
        let (bytes, place, origin) = match self.by_name.get_or_init(|| self.index()).get(&*text) {
            Some(&(source, place)) => (source.read()?, place, Some(source)),
            None => match self.path.jdks.iter().find_map(|jdk| jdk.class(name)) {
                Some(resource) => (resource.read().map_err(Error::new)?, Place::Library, None),
                None => return Ok(None),
            },
        };
        let result = ClassFile::parse(&bytes).map_err(Error::new).and_then(|file| read(&file, place));
        result.map(Some).map_err(|error| origin.into_iter().fold(error, Error::in_origin))
    }
}

impl Job<'_> {
    /// None if the class is nowhere, or is outside the program and damaged, which is reported as a warning.
    pub fn class_info(&self, ty: TypeId) -> Option<&ClassInfo> {
        let hierarchy = &self.hierarchy;
        if let Some((definition, info)) = hierarchy.program.get(&ty) {
            return Some(info.get_or_init(|| match definition {
                Definition::File(file) => Box::new(describe_file(self.items, file, Place::Program)),
                Definition::Dexed(class) => Box::new(self.describe_dexed(class)),
            }));
        }
        let known = hierarchy.looked_up.read().get(&ty).copied();
        let position = known.unwrap_or_else(|| {
            let describe = |file: &ClassFile<'_>, place| Ok(describe_file(self.items, file, place));
            let info = hierarchy.read_outside(self.items.class_name(ty), describe).unwrap_or_else(|error| {
                self.warn(error);
                None
            });
            let position = info.filter(|info| info.ty == ty).map(|info| hierarchy.outside.push(info));
            *hierarchy.looked_up.write().entry(ty).or_insert(position)
        });
        position.map(|position| &hierarchy.outside[position])
    }

    /// Its class file says more, if that is on the classpath: desugaring has dropped the nest.
    fn describe_dexed(&self, class: &Class) -> ClassInfo {
        let describe = |file: &ClassFile<'_>, place| Ok(describe_file(self.items, file, place));
        let original = self.hierarchy.read_outside(self.items.class_name(class.ty), describe).ok().flatten();
        let original = original.filter(|info| info.place == Place::Classpath && info.ty == class.ty);
        original.unwrap_or_else(|| describe_dexed(self.items, class))
    }

    /// Loads a class file once more, with its code. This is slow; none if there is no such class file.
    pub fn load_class(&self, ty: TypeId) -> Result<Option<ProgramClass>> {
        let load = |file: &ClassFile<'_>| Loader::default().load(self, file);
        match self.hierarchy.program.get(&ty) {
            Some((Definition::File(file), _)) => load(file).map(Some),
            _ => self.hierarchy.read_outside(self.items.class_name(ty), |file, _| load(file)),
        }
    }
}

fn describe_file(items: &Items, file: &ClassFile<'_>, place: Place) -> ClassInfo {
    let mut ids = Vec::new();
    let mut pool = Pool::new(items, file, &mut ids);
    let ty = pool.class(file.this_class);
    let attribute = |name| file.attributes().named(file.pool(), name);
    let methods = file.methods().filter_map(|method| {
        let (name, proto) = (pool.string(method.name_index), pool.proto(method.descriptor_index).ok()?);
        Some(MethodInfo { id: items.intern_method(ty, name, proto), name, proto, access: method.access.into() })
    });
    ClassInfo {
        ty,
        place,
        access: file.access.into(),
        methods: methods.collect(),
        superclass: (file.super_class != 0).then(|| pool.class(file.super_class)),
        interfaces: pool.classes(file.interfaces()),

        nest_members: attribute(name::NEST_MEMBERS).map(|members| pool.classes(members.classes())).unwrap_or_default(),
        fields: file.fields().map(|field| (pool.declared_field(ty, &field), field.access.into())).collect(),
    }
}

fn describe_dexed(items: &Items, class: &Class) -> ClassInfo {
    let methods = class.methods.iter().map(|method| {
        let member = items.method(method.id);
        MethodInfo { id: method.id, name: member.name, proto: member.proto, access: method.access }
    });
    ClassInfo {
        ty: class.ty,
        place: Place::Dexed,
        access: class.access,
        superclass: class.superclass,
        interfaces: class.interfaces.clone(),

        nest_members: Vec::new(),
        fields: class.fields.iter().map(|field| (field.id, field.access)).collect(),
        methods: methods.collect(),
    }
}
