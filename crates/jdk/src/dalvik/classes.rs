//! The classes that the runtime adds to the JDK's. Each is written when it is first asked for.
//!
//! Their methods are native. A constructor or class initializer cannot be, so it only calls one that is.

use dexel_classfile::access::{FINAL, NATIVE, PRIVATE, PROTECTED, PUBLIC, STATIC, SUPER, SYNCHRONIZED, VOLATILE};
use dexel_classfile::attribute::name;
use dexel_classfile::{descriptor, tag};
use dexel_dexclass::Result;
use dexel_dexclass::writer::{Parts, Pool, Table, put};

pub(super) const BASE_LOADER: &str = "dalvik/system/BaseDexClassLoader";
pub(super) const DEX_FILE: &str = "dalvik/system/DexFile";
pub(super) const RUNTIME: &str = "dalvik/system/VMRuntime";
pub(super) const ENTRY: &str = "jdk/internal/loader/DexEntry";
pub(super) const RESOURCE: &str = "jdk/internal/loader/DexResource";
const PATH_LOADER: &str = "dalvik/system/PathClassLoader";
const OBJECT: &str = "java/lang/Object";

const IO: &str = "java/io/IOException";
const NOT_FOUND: &str = "java/lang/ClassNotFoundException";
const TAKES_PARENT: &str = "(Ljava/lang/ClassLoader;)V";

mod opcode {
    pub const ALOAD: u8 = 0x19;
    pub const POP: u8 = 0x57;
    pub const RETURN: u8 = 0xb1;
    pub const INVOKESPECIAL: u8 = 0xb7;
    pub const INVOKESTATIC: u8 = 0xb8;
}

struct Class {
    access: u16,
    name: &'static str,
    parent: &'static str,
    members: &'static [Member],
}

enum Member {
    /// Flags, name and descriptor.
    Field(u16, &'static str, &'static str),
    /// Flags, name, generic signature, and what it throws.
    Native(u16, &'static str, &'static str, &'static [&'static str]),
    /// Passes its last argument to `super` if that is a class loader, then all of them to the native `open`.
    Constructor(&'static str, &'static [&'static str]),
    /// For the subclasses here: it only passes the parent on.
    BareConstructor,
    /// A class initializer that registers a class loader as parallel capable.
    Parallel,
    /// A class initializer that calls the native `initialize`.
    Initializer,
}

use Member::{BareConstructor, Constructor, Field, Initializer, Native, Parallel};

const WITH_PATH: Member = Constructor("(Ljava/lang/String;Ljava/lang/ClassLoader;)V", &[]);
const WITH_TWO_PATHS: Member = Constructor("(Ljava/lang/String;Ljava/lang/String;Ljava/lang/ClassLoader;)V", &[]);

#[rustfmt::skip]
const CLASSES: &[Class] = &[
    Class { access: PUBLIC, name: BASE_LOADER, parent: "java/lang/ClassLoader", members: &[
        Field(PRIVATE | VOLATILE, "source", "J"),
        Field(PRIVATE, "dexPath", "Ljava/lang/String;"),
        Field(PRIVATE, "libraryPath", "Ljava/lang/String;"),
        Field(PRIVATE, "resources", "Ljava/net/URLClassLoader;"),
        Parallel,
        BareConstructor,
        Constructor("(Ljava/lang/String;Ljava/io/File;Ljava/lang/String;Ljava/lang/ClassLoader;)V", &[]),
        Native(PROTECTED, "findClass", "(Ljava/lang/String;)Ljava/lang/Class<*>;", &[NOT_FOUND]),
        Native(PROTECTED, "findResource", "(Ljava/lang/String;)Ljava/net/URL;", &[]),
        Native(PROTECTED, "findResources", "(Ljava/lang/String;)Ljava/util/Enumeration<Ljava/net/URL;>;", &[]),
        Native(PUBLIC, "findLibrary", "(Ljava/lang/String;)Ljava/lang/String;", &[]),
        Native(PUBLIC, "toString", "()Ljava/lang/String;", &[]),
    ] },
    Class { access: PUBLIC, name: "dalvik/system/DexClassLoader", parent: BASE_LOADER, members: &[
        Parallel,
        Constructor("(Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;Ljava/lang/ClassLoader;)V", &[]),
    ] },
    Class { access: PUBLIC, name: PATH_LOADER, parent: BASE_LOADER, members: &[
        Parallel, BareConstructor, WITH_PATH, WITH_TWO_PATHS,
    ] },
    Class { access: PUBLIC | FINAL, name: "dalvik/system/DelegateLastClassLoader", parent: PATH_LOADER, members: &[
        WITH_PATH,
        WITH_TWO_PATHS,
        Native(PROTECTED | SYNCHRONIZED, "loadClass", "(Ljava/lang/String;Z)Ljava/lang/Class<*>;", &[NOT_FOUND]),
        Native(PUBLIC, "getResource", "(Ljava/lang/String;)Ljava/net/URL;", &[]),
    ] },
    Class { access: PUBLIC | FINAL, name: "dalvik/system/InMemoryDexClassLoader", parent: BASE_LOADER, members: &[
        Parallel,
        Constructor("(Ljava/nio/ByteBuffer;Ljava/lang/ClassLoader;)V", &[]),
        Constructor("([Ljava/nio/ByteBuffer;Ljava/lang/ClassLoader;)V", &[]),
        Constructor("([Ljava/nio/ByteBuffer;Ljava/lang/String;Ljava/lang/ClassLoader;)V", &[]),
    ] },
    Class { access: PUBLIC | FINAL, name: DEX_FILE, parent: OBJECT, members: &[
        Field(PRIVATE | VOLATILE, "source", "J"),
        Field(PRIVATE, "name", "Ljava/lang/String;"),
        Constructor("(Ljava/lang/String;)V", &[IO]),
        Constructor("(Ljava/io/File;)V", &[IO]),
        Native(PUBLIC | STATIC, "loadDex", "(Ljava/lang/String;Ljava/lang/String;I)Ldalvik/system/DexFile;", &[IO]),
        Native(PUBLIC, "getName", "()Ljava/lang/String;", &[]),
        Native(PUBLIC, "toString", "()Ljava/lang/String;", &[]),
        Native(PUBLIC, "entries", "()Ljava/util/Enumeration<Ljava/lang/String;>;", &[]),
        Native(PUBLIC, "loadClass", "(Ljava/lang/String;Ljava/lang/ClassLoader;)Ljava/lang/Class;", &[]),
        Native(PUBLIC, "close", "()V", &[IO]),
    ] },
    Class { access: PUBLIC | FINAL, name: RUNTIME, parent: OBJECT, members: &[
        Field(PRIVATE | STATIC, "instance", "Ldalvik/system/VMRuntime;"),
        Initializer,
        Native(PUBLIC | STATIC, "getRuntime", "()Ldalvik/system/VMRuntime;", &[]),
        Native(PUBLIC, "requestGC", "()V", &[]),
        Native(PUBLIC, "concurrentGC", "()V", &[]),
        Native(PUBLIC, "requestConcurrentGC", "()V", &[]),
        Native(PUBLIC, "trimHeap", "()V", &[]),
        Native(PUBLIC, "requestHeapTrim", "()V", &[]),
        Native(PUBLIC, "clearGrowthLimit", "()V", &[]),
        Native(PUBLIC, "updateProcessState", "(I)V", &[]),
        Native(PUBLIC, "is64Bit", "()Z", &[]),
        Native(PUBLIC, "vmInstructionSet", "()Ljava/lang/String;", &[]),
    ] },
    // Before JDK 24 the lookups had a second argument.
    Class { access: FINAL, name: ENTRY, parent: "jdk/internal/loader/URLClassPath$Loader", members: &[
        Field(PRIVATE | VOLATILE, "source", "J"),
        Field(PRIVATE, "path", "Ljava/lang/String;"),
        Field(PRIVATE, "jar", "Ljava/util/jar/JarFile;"),
        Native(0, "findResource", "(Ljava/lang/String;)Ljava/net/URL;", &[]),
        Native(0, "findResource", "(Ljava/lang/String;Z)Ljava/net/URL;", &[]),
        Native(0, "getResource", "(Ljava/lang/String;)Ljdk/internal/loader/Resource;", &[]),
        Native(0, "getResource", "(Ljava/lang/String;Z)Ljdk/internal/loader/Resource;", &[]),
    ] },
    // Class loaders call no other methods of a resource than these.
    Class { access: FINAL, name: RESOURCE, parent: "jdk/internal/loader/Resource", members: &[
        Field(PRIVATE, "entry", "Ljdk/internal/loader/DexEntry;"),
        Native(PUBLIC, "getCodeSourceURL", "()Ljava/net/URL;", &[]),
        Native(PUBLIC, "getManifest", "()Ljava/util/jar/Manifest;", &[IO]),
        Native(PUBLIC, "getByteBuffer", "()Ljava/nio/ByteBuffer;", &[IO]),
        Native(PUBLIC, "getBytes", "()[B", &[IO]),
    ] },
];

/// The class file for a name in internal form.
pub(crate) fn find_class(name: &[u8]) -> Option<Vec<u8>> {
    CLASSES.iter().find(|class| class.name.as_bytes() == name).map(Class::to_bytes)
}

/// The name and class file of each class that programs may be compiled against.
pub fn public_classes() -> impl Iterator<Item = (&'static str, Vec<u8>)> {
    CLASSES.iter().filter(|class| class.access & PUBLIC != 0).map(|class| (class.name, class.to_bytes()))
}

impl Class {
    fn to_bytes(&self) -> Vec<u8> {
        let write = || -> Result<Vec<u8>> {
            let mut pool = Pool::default();
            let (this, parent) = (pool.class(self.name.as_bytes())?, pool.class(self.parent.as_bytes())?);
            let mut writer =
                Writer { pool, parts: Parts { access: self.access | SUPER, this, parent, ..Parts::default() } };
            self.members.iter().try_for_each(|member| writer.member(member))?;
            Ok(writer.parts.to_bytes(&writer.pool))
        };
        write().expect("these classes are far below the format's limits")
    }
}

struct Writer {
    pool: Pool,
    parts: Parts,
}

impl Writer {
    fn member(&mut self, member: &Member) -> Result<()> {
        use opcode::*;
        let (this, parent, mut code) = (self.parts.this, self.parts.parent, Vec::new());
        match *member {
            Field(access, name, descriptor) => {
                let [name, descriptor] = [self.text(name)?, self.text(descriptor)?];
                self.parts.fields.add(&[access, name, descriptor, 0]).map(drop)
            }
            Native(access, name, signature, throws) => self.method(access | NATIVE, name, signature, throws, None),
            Constructor(signature, throws) => {
                let last = descriptor::parameters(signature.as_bytes()).count() as u8;
                let has_parent = signature.ends_with(&TAKES_PARENT[1..]);
                code.extend([ALOAD, 0].into_iter().chain([ALOAD, last].into_iter().filter(|_| has_parent)));
                code.extend(self.call(
                    INVOKESPECIAL,
                    parent,
                    "<init>",
                    if has_parent { TAKES_PARENT } else { "()V" },
                )?);
                code.extend((0..=last).flat_map(|local| [ALOAD, local]));
                code.extend(self.call(INVOKESPECIAL, this, "open", signature)?);
                self.method(PRIVATE | NATIVE, "open", signature, throws, None)?;
                self.method(PUBLIC, "<init>", signature, throws, Some(code))
            }
            BareConstructor => {
                code.extend([ALOAD, 0, ALOAD, 1].into_iter().chain(self.call(
                    INVOKESPECIAL,
                    parent,
                    "<init>",
                    TAKES_PARENT,
                )?));
                self.method(0, "<init>", TAKES_PARENT, &[], Some(code))
            }
            Parallel => {
                code.extend(
                    self.call(INVOKESTATIC, this, "registerAsParallelCapable", "()Z")?.into_iter().chain([POP]),
                );
                self.method(STATIC, "<clinit>", "()V", &[], Some(code))
            }
            Initializer => {
                code.extend(self.call(INVOKESTATIC, this, "initialize", "()V")?);
                self.method(PRIVATE | STATIC | NATIVE, "initialize", "()V", &[], None)?;
                self.method(STATIC, "<clinit>", "()V", &[], Some(code))
            }
        }
    }

    fn text(&mut self, text: &str) -> Result<u16> {
        self.pool.text(text.as_bytes())
    }

    fn call(&mut self, opcode: u8, class: u16, name: &str, descriptor: &str) -> Result<[u8; 3]> {
        let parts = [self.text(name)?, self.text(descriptor)?];
        let member = self.pool.linked(tag::NAME_AND_TYPE, &parts)?;
        let [high, low] = self.pool.linked(tag::METHOD, &[class, member])?.to_be_bytes();
        Ok([opcode, high, low])
    }

    /// The code leaves out its `return`, and holds no more than the arguments. Only the result's type may be generic.
    fn method(
        &mut self,
        access: u16,
        name: &str,
        signature: &str,
        throws: &[&str],
        code: Option<Vec<u8>>,
    ) -> Result<()> {
        let descriptor = signature.split_once('<').map_or(signature.to_owned(), |(raw, _)| format!("{raw};"));
        let mut attributes = Table::default();
        if descriptor != signature {
            attributes.add_attribute(self.pool.text(name::SIGNATURE)?, &self.text(signature)?.to_be_bytes())?;
        }
        if !throws.is_empty() {
            let classes = Table::of_indexes(throws.iter().map(|class| self.pool.class(class.as_bytes())))?;
            attributes.add_attribute(self.pool.text(name::EXCEPTIONS)?, &classes.to_bytes())?;
        }
        if let Some(code) = code {
            let (slots, mut content) = (1 + descriptor::parameter_slots(descriptor.as_bytes()) as u16, Vec::new());
            put(&mut content, &[slots, slots, 0, code.len() as u16 + 1]);
            content.extend(code.into_iter().chain([opcode::RETURN]));
            put(&mut content, &[0, 0]);
            attributes.add_attribute(self.pool.text(name::CODE)?, &content)?;
        }
        let head = [access, self.text(name)?, self.text(&descriptor)?];
        attributes.write(self.parts.methods.add(&head)?);
        Ok(())
    }
}
