//! Building an image. It takes the process's one VM, which can do nothing else afterwards.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use dexel_bytecode::Type;
use dexel_heap::IMAGE_AREA;
use hashbrown::{HashMap, HashSet};
use parking_lot::Mutex;

use super::builder::{IS_BUILDING, OBJECTS, SOURCES, Sources};
use super::class_path::{ClassPath, given_entries};
use super::file::{self, Description, PAGE};
use super::matched;
use super::profile::{APPLICATION_LOADER, Profile};
use super::record::spun_class;
use super::replay::{Replay, decoded};
use super::stand_ins::StandIns;
use super::tables::{Index, Member, ModuleEntry, Tables};
use crate::jit::end_phase;
use crate::jit::precompiled::{self, Compiled};
use crate::linking::{arrays, define};
use crate::metadata::arena::{self, Arena, Ptr, address_of};
use crate::metadata::class::state;
use crate::metadata::loader::LoaderKind;
use crate::objects::string;
use crate::{Body, Class, Hints, Hooks, Loader, Module, Symbol, Thread, Vm, VmOptions, vm};

const COMPILER_STACK: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Filter {
    /// Every class of the class path is loaded and verified, and nothing is compiled.
    Verify,
    /// What the profiles show to be hot is compiled.
    SpeedProfile,
    /// Every method of the class path is compiled too.
    Speed,
}

pub struct Request<'a> {
    /// At least one, as it says which of the JDK's modules are used.
    pub profiles: &'a [Profile],
    pub filter: Filter,
    /// Leave out all but `java.base`, for an image that suits any program.
    pub is_boot_only: bool,
    pub jobs: usize,
    pub output: PathBuf,
    /// Told how many methods are done, and how many there are.
    pub progress: &'a (dyn Fn(usize, usize) + Sync),
}

#[derive(Clone, Copy, Debug)]
pub struct Summary {
    pub classes: usize,
    pub methods: usize,
    pub code_bytes: usize,
    pub file_bytes: u64,
}

/// The class path is that of `options`.
pub fn build(options: VmOptions, hooks: Hooks, request: &Request) -> Result<Summary, String> {
    IS_BUILDING.store(true, Relaxed);
    let since = &mut std::time::Instant::now();
    let thread = Vm::create(VmOptions { image: None, ..options }, hooks)?;
    let sources = SOURCES.get_or_init({
        let sources = sources(request);
        || sources
    });
    let mut replay = Replay { thread, sources, hot: Vec::new(), unfit: HashSet::new() };
    request.profiles.iter().enumerate().for_each(|(number, profile)| replay.replay(number, profile));
    end_phase("start and replay the profiles", since);
    let profiled = replay.hot.len();
    if request.filter != Filter::SpeedProfile {
        add_whole_class_path(&mut replay, request.filter == Filter::Speed);
    }

    end_phase("load, verify, decode and link", since);
    let mut seen = HashSet::new();
    let is_fit = |body: &Body| !replay.unfit.contains(&body.id()) && !body.method().hints().contains(Hints::INSPECTED);
    let wanted =
        replay.hot.iter().copied().zip(0..).filter(|(body, _)| request.filter != Filter::Verify && is_fit(body));
    let tasks: Vec<_> =
        wanted.filter(|(body, _)| seen.insert(body.id())).map(|(body, index)| (body, index < profiled)).collect();
    precompiled::keep_out_of_line(replay.unfit);
    let compiled = thread.blocking(|| compile(&tasks, request));
    end_phase("compile", since);
    let summary = finish(sources, compiled, request);
    end_phase("write", since);
    summary.map_err(|error| format!("cannot write {}: {error}", request.output.display()))
}

fn sources(request: &Request) -> Sources {
    let loaders =
        [Loader::boot(), Loader::without_object(LoaderKind::Platform), Loader::without_object(LoaderKind::Application)];
    let mut modules = HashMap::from([("java.base".to_owned(), Module::java_base())]);
    for (name, loader) in request.profiles.iter().flat_map(|profile| &profile.modules).filter(|_| !request.is_boot_only)
    {
        if let Some(loader) = loaders.get(usize::from(*loader)) {
            modules.entry(name.clone()).or_insert_with(|| Module::create(loader, Some(Symbol::intern(name))));
        }
    }
    let given = if request.is_boot_only { Vec::new() } else { given_entries(&vm().options) };
    let class_path = ClassPath::open(given, vm().options.feature_version);
    let places: Vec<PathBuf> = class_path.survey.entries.iter().map(|(path, _)| path.clone()).collect();
    let mut stand_ins = StandIns::of(if request.is_boot_only { &[] } else { request.profiles }, &places);
    let whole_dex = (request.filter != Filter::SpeedProfile).then(|| stand_ins.add_dex_classes(&places)).flatten();
    let listed = request.profiles.iter().flat_map(Profile::class_names).map(<[u8]>::to_vec);
    let listed = (request.filter == Filter::SpeedProfile).then(|| listed.collect());
    Sources {
        loaders,
        modules,
        class_path,
        stand_ins,
        whole_dex,
        listed,
        locations: Mutex::default(),
        packages: Mutex::default(),
    }
}

fn add_whole_class_path(replay: &mut Replay, with_code: bool) {
    let names = replay.sources.class_path.class_names();
    let mut classes: Vec<&'static Class> =
        names.iter().filter_map(|name| replay.load(APPLICATION_LOADER, name.as_bytes())).collect();
    if let Some((number, names)) = &replay.sources.whole_dex {
        classes
            .extend(names.iter().filter_map(|name| replay.load_by(replay.sources.stand_ins.all[*number].loader, name)));
    }
    classes.iter().for_each(|class| replay.prepare(class));
    while let Some(class) = classes.pop().filter(|_| with_code) {
        if class.state() == state::LOADED {
            continue;
        }
        (1..class.resolved.get().len() as u32).for_each(|index| replay.resolve(class, index));
        for body in class.methods().iter().filter_map(decoded) {
            replay.link_sites(body, |_| true);
            classes.extend(body.code().insns.iter().filter_map(|insn| spun_class(body, insn)));
            replay.hot.extend(Some(body).filter(|body| !body.method().is_class_initializer()));
        }
    }
}

fn compile(tasks: &[(&'static Body, bool)], request: &Request) -> Vec<Compiled> {
    let (next, done) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let work = || {
        let Ok(thread) = Thread::reserve() else { return };
        thread.attach();
        let mut compiler = precompiled::Compiler::new();
        while let Some((index, &(body, has_profile))) =
            Some(next.fetch_add(1, Relaxed)).and_then(|index| Some((index, tasks.get(index)?)))
        {
            let compiled = thread.scope(|| compiler.compile(body, has_profile));
            done.lock().extend(compiled);
            (request.progress)(index + 1, tasks.len());
        }
        thread.detach();
    };
    std::thread::scope(|scope| {
        // A thread that cannot start leaves its share to the others.
        (0..request.jobs.max(1))
            .for_each(|_| _ = std::thread::Builder::new().stack_size(COMPILER_STACK).spawn_scoped(scope, work));
    });
    done.into_inner()
}

/// Every class that is whole, in order of module, with the class that each array and spun class belongs to.
fn members(sources: &Sources, bodies: &[&'static Body]) -> Vec<Member> {
    let hosts: HashMap<u32, &'static Class> = (bodies.iter())
        .flat_map(|body| {
            body.code().insns.iter().filter_map(|insn| Some((spun_class(body, insn)?.id(), body.method().class())))
        })
        .collect();
    let mut classes: Vec<&'static Class> = sources.loaders.iter().flat_map(|loader| loader.all_classes()).collect();
    classes.retain(|class| !class.mirror().is_null());
    classes.sort_by_key(|class| (class.module() != Module::java_base(), address_of(class.module())));
    let positions: HashMap<u32, u32> =
        classes.iter().zip(0..).map(|(class, position)| (class.id(), position)).collect();
    let locations = sources.locations.lock();
    let member = |&class: &&'static Class| {
        let owner = hosts.get(&class.id()).copied().unwrap_or(class.innermost());
        Member {
            class: Ptr::new(class),
            mirror: class.mirror().raw(),
            name: Some(class.name).filter(|&name| class.loader().find_loaded(name) == Some(class)),
            owner: positions[&owner.id()],
            location: locations.get(&owner.id()).copied().unwrap_or_default(),
        }
    };
    classes.iter().map(member).collect()
}

fn module_entries(arena: &Arena, members: &[Member]) -> Vec<ModuleEntry> {
    let mut start = 0;
    let entry = |run: &[Member]| {
        let module = run[0].class.module();
        let packages: Vec<_> =
            module.loader().packages().into_iter().filter(|package| package.module() == module).map(Ptr::new).collect();
        start += run.len() as u32;
        ModuleEntry {
            module: Ptr::new(module),
            members: (start - run.len() as u32, start),
            packages: arena.copy(&packages),
        }
    };
    members.chunk_by(|one, other| one.class.module() == other.class.module()).map(entry).collect()
}

fn finish(sources: &Sources, compiled: Vec<Compiled>, request: &Request) -> std::io::Result<Summary> {
    static ARENA: Arena = Arena::fixed();
    let stand_ins = sources.stand_ins.loaders();
    let loaders = || sources.loaders.iter().chain(&stand_ins);
    let bodies: Vec<&'static Body> = loaders().flat_map(|loader| loader.all_bodies()).collect();
    let members = members(sources, &bodies);
    // These hold addresses that are good only in this process.
    loaders().flat_map(|loader| loader.all_classes()).for_each(|class| {
        class.forget_entries(|_, value| value > 1 && crate::Method::from_id(value).member().is_none())
    });
    bodies.iter().for_each(|body| body.reset_for_image());

    let (methods, code_bytes) = (compiled.len(), compiled.iter().map(|code| code.addresses.len()).sum());
    let initiated = sources.loaders.map(|loader| {
        let others = loader.known_classes().into_iter().filter(|class| class.loader() != loader);
        ARENA.copy(&others.map(|class| (class.name, Ptr::new(class))).collect::<Vec<_>>())
    });
    let primitives = Type::ALL.into_iter().filter(|&ty| ty != Type::Ref).map(|ty| Ptr::new(arrays::primitive(ty)));
    let tables = ARENA.put(Tables {
        loaders: sources.loaders.map(Ptr::new),
        symbols: Index::new(&ARENA, &Symbol::all_with_hashes()),
        strings: Index::new(&ARENA, &string::all_with_hashes()),
        members: ARENA.copy(&members),
        modules: ARENA.copy(&module_entries(&ARENA, &members)),
        initiated,
        primitives: ARENA.copy(&primitives.collect::<Vec<_>>()),
        bodies: ARENA.collect(bodies.iter().map(|&body| Ptr::new(body))),
        code: precompiled::Tables::new(&ARENA, compiled),
        matched: matched::Tables::new(&ARENA, &stand_ins),
        hidden_classes: define::HIDDEN_CLASSES.load(Relaxed),
    });

    let (starts, end) = &*OBJECTS.lock();
    let mut bits = vec![0u64; end.div_ceil(8 * 64)];
    starts.iter().for_each(|start| bits[start / 512] |= 1 << (start / 8 % 64));
    let object_starts = (ARENA.copy(&bits).address(), bits.len() as u32);
    let [fixed, changing] = arena::used_ranges();
    let ranges = [fixed, changing, IMAGE_AREA.start..IMAGE_AREA.start + end, precompiled::code_range()];
    let description = Description {
        maker: file::maker(&vm().options, &vm().boot_path),
        grants: request
            .profiles
            .iter()
            .flat_map(|profile| profile.grants.clone())
            .filter(|_| !request.is_boot_only)
            .collect(),
        segments: ranges.map(|range| range.start..range.end.next_multiple_of(PAGE)),
        tables: address_of(tables),
        object_starts,
        survey: sources.class_path.survey.clone(),
        packages: sources
            .packages
            .lock()
            .iter()
            .map(|(name, entry)| sources.class_path.package_facts(name, *entry))
            .collect(),
    };
    let classes = loaders().map(|loader| loader.named_class_count()).sum();
    Ok(Summary { classes, methods, code_bytes, file_bytes: description.write(&request.output)? })
}
