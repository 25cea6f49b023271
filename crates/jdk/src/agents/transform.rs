//! Passing class files through the agents' transformers.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use dexel_classfile::ClassFile;
use dexel_vm::linking::define::{Definition, package_of};
use dexel_vm::linking::redefine::{TRANSFORMER, redefine};
use dexel_vm::{Class, Global, Handle, Java, Loader, Module, Symbol, Thread, Value, class, field, method};
use parking_lot::Mutex;

pub(super) const INSTRUMENTATION: &str = "sun/instrument/InstrumentationImpl";

pub(super) struct Agent {
    pub jar: String,
    pub can_retransform: bool,
    /// Its `Instrumentation`.
    pub object: std::sync::OnceLock<Global>,
    /// Whether it has transformers that cannot retransform, and ones that can.
    pub has_transformers: [AtomicBool; 2],
    /// Its bit in `BUSY`.
    bit: u64,
}

static AGENTS: Mutex<Vec<&'static Agent>> = Mutex::new(Vec::new());

thread_local! {
    /// The agents whose transformers this thread is running. They do not see the classes that they load.
    static BUSY: Cell<u64> = const { Cell::new(0) };
}

impl Agent {
    pub fn register(jar: &str, can_retransform: bool) -> &'static Agent {
        TRANSFORMER.get_or_init(|| on_define);
        let mut agents = AGENTS.lock();
        let (object, has_transformers) = Default::default();
        let bit = 1u64.rotate_left(agents.len() as u32);
        let agent = Box::leak(Box::new(Agent { jar: jar.to_owned(), can_retransform, object, has_transformers, bit }));
        agents.push(agent);
        agent
    }
}

/// The class that some bytes are for.
struct Subject<'a> {
    loader: &'static Loader,
    name: &'a [u8],
    protection_domain: Handle,
    redefined: Option<&'static Class>,
}

impl Subject<'_> {
    fn of(thread: &Thread, class: &'static Class) -> Subject<'static> {
        let protection_domain = class.mirror().get_ref(thread, field!("java/lang/Class", "protectionDomain"));
        Subject { loader: class.loader(), name: class.name.bytes(), protection_domain, redefined: Some(class) }
    }

    fn named_module(&self) -> Option<&'static Module> {
        self.loader
            .find_package(package_of(self.name))
            .map(|package| package.module())
            .filter(|module| module.name.is_some())
    }

    fn ask(&self, thread: &Thread, agent: Handle, bytes: &[u8], are_retransformers: bool) -> Java<Option<Vec<u8>>> {
        let module = self.named_module().map(|module| module.object(thread));
        let arguments: [Value; 8] = [
            agent.into(),
            module.unwrap_or(Handle::NULL).into(),
            self.loader.object(thread).into(),
            thread.new_string_mutf8(self.name)?.into(),
            self.redefined.map_or(Handle::NULL, Class::mirror).into(),
            self.protection_domain.into(),
            thread.new_byte_array(bytes)?.into(),
            are_retransformers.into(),
        ];
        let transform = method!(
            INSTRUMENTATION,
            "transform",
            "(Ljava/lang/Module;Ljava/lang/ClassLoader;Ljava/lang/String;Ljava/lang/Class;Ljava/security/ProtectionDomain;[BZ)[B"
        );
        let Some(changed) = transform.call(thread, &arguments)?.object().non_null() else { return Ok(None) };
        if let Some(module) = module {
            // The new code will call the agent's classes, which are in unnamed modules.
            method!("jdk/internal/module/Modules", "transformedByAgent", "(Ljava/lang/Module;)V")
                .call(thread, &[module.into()])?;
        }
        Ok(Some(changed.to_vec()))
    }

    /// Runs one kind of transformer of every agent, each on the bytes of the one before.
    fn run(&self, thread: &Thread, bytes: &[u8], are_retransformers: bool) -> Option<Vec<u8>> {
        let (agents, busy) = (AGENTS.lock().clone(), BUSY.get());
        let mut changed: Option<Vec<u8>> = None;
        for agent in agents {
            let is_wanted =
                busy & agent.bit == 0 && agent.has_transformers[usize::from(are_retransformers)].load(Relaxed);
            let Some(object) = agent.object.get().filter(|_| is_wanted) else { continue };
            BUSY.set(busy | agent.bit);
            let answer = thread
                .scope(|| self.ask(thread, object.handle(), changed.as_deref().unwrap_or(bytes), are_retransformers));
            BUSY.set(busy);
            // A transformer that fails counts as one that changes nothing.
            thread.take_exception();
            changed = answer.ok().flatten().or(changed);
        }
        changed
    }

    /// The bytes after both kinds of transformer, and those that a later retransformation starts from if they differ.
    fn run_all(&self, thread: &Thread, bytes: &[u8]) -> (Option<Vec<u8>>, Option<Vec<u8>>) {
        let original = self.run(thread, bytes, false);
        match self.run(thread, original.as_deref().unwrap_or(bytes), true) {
            Some(changed) => (Some(changed), Some(original.unwrap_or_else(|| bytes.to_vec()))),
            None => (original, None),
        }
    }

    fn remember(&self, original: Option<Vec<u8>>) {
        let (mut files, name) = (self.loader.original_files.lock(), Symbol::intern(self.name));
        match original {
            Some(original) => files.insert(name, original),
            None => files.remove(&name),
        };
    }
}

fn on_define(thread: &Thread, name: Option<&[u8]>, bytes: &[u8], how: &Definition) -> Option<Vec<u8>> {
    let file = name.is_none().then(|| ClassFile::parse(bytes).ok()).flatten();
    let name = name.or(file.as_ref().map(ClassFile::name))?;
    let subject = Subject { loader: how.loader, name, protection_domain: how.protection_domain, redefined: None };
    let (changed, original) = subject.run_all(thread, bytes);
    // A second definition of the name will fail, and must not disturb the first.
    if Symbol::find(name).and_then(|name| how.loader.find_loaded(name)).is_none() {
        subject.remember(original);
    }
    changed
}

/// A class with the bytes that `redefineClasses` gives it; with none, it is retransformed.
pub(super) type Request = (&'static Class, Option<Vec<u8>>);

pub(super) fn change_classes(thread: &Thread, requests: Vec<Request>) -> Java<()> {
    if !requests.iter().all(|(class, _)| class.is_modifiable()) {
        let unmodifiable = class!("java/lang/instrument/UnmodifiableClassException").get(thread)?;
        return thread.throw_object(thread.new_throwable(unmodifiable, None)?);
    }
    let (mut versions, mut originals) = (Vec::new(), Vec::new());
    for (class, given) in requests {
        let subject = Subject::of(thread, class);
        let (bytes, original) = match given {
            Some(given) => {
                let (changed, original) = subject.run_all(thread, &given);
                (changed.unwrap_or(given), original)
            }
            None => {
                let saved = class.loader().original_files.lock().get(&class.name).cloned();
                let original = saved.unwrap_or_else(|| class.source.bytes.to_vec());
                match subject.run(thread, &original, true) {
                    Some(changed) => (changed, Some(original)),
                    None => (original, None),
                }
            }
        };
        if bytes != class.source.bytes {
            versions.push((class, bytes));
        }
        originals.push((subject, original));
    }
    redefine(thread, &versions)?;
    originals.into_iter().for_each(|(subject, original)| subject.remember(original));
    Ok(())
}
