//! The run as a whole: read every input, convert every class, and package the result. Each step is parallel.

use crate::backend::Compiler;
use crate::desugar::Desugarer;
use crate::error::first_error;
use crate::hierarchy::{Definition, Hierarchy, SearchPath};
use crate::input::{Container, Source};
use crate::job::Job;
use crate::load::Loader;
use crate::package::{self, Role, Unit};
use crate::program::{Additions, Sharing};
use crate::{Error, Inputs, Options, Output, Result, static_values};
use dexel_bytecode::CodeBuf;
use dexel_classfile::ClassFile;
use dexel_dexfile::DexFile;
use dexel_dexfile::model::{Class, Importer, Items, Method, TypeId};
use parking_lot::Mutex;
use rayon::prelude::*;
use std::borrow::Cow;
use std::sync::OnceLock;

/// Java 25.
const NEWEST_CLASS_VERSION: u16 = 69;

/// Classes differ much in size, so threads take few at a time.
const BATCH: usize = 16;

/// What a source holds.
enum Content<'a> {
    ClassFile(TypeId, ClassFile<'a>),
    /// The format's version, and the classes.
    Dex(u32, Vec<Class>),
}

/// What one class file becomes.
#[derive(Default)]
struct Converted {
    classes: Vec<(Class, Role)>,
    shared: Vec<TypeId>,
    foreign_methods: Vec<Method>,
}

/// One thread's reusable memory.
#[derive(Default)]
struct Worker {
    loader: Loader,
    compiler: Compiler,
}

pub(crate) fn run(inputs: &Inputs, options: &Options) -> Result<Output> {
    let mut containers = Vec::new();
    let open =
        || inputs.program.iter().chain(&inputs.globals).try_for_each(|input| Container::open(input, &mut containers));
    let (opened, search_path) = rayon::join(open, || SearchPath::open(inputs));
    let search_path = opened.and(search_path)?;
    let sources: Vec<Source<'_>> = containers.iter().flat_map(Container::sources).collect();
    let files: Vec<OnceLock<Cow<'_, [u8]>>> = sources.iter().map(|_| OnceLock::new()).collect();

    let items = Items::default();
    let contents = sources.par_iter().zip(&files).with_max_len(BATCH).map(|(&source, file)| {
        let bytes = source.read()?;
        parse(source, file.get_or_init(|| bytes), &items, options).map_err(|error| error.in_origin(source))
    });
    let contents = first_error(contents.collect())?;
    let definitions = contents.iter().flat_map(|content| {
        let (file, dexed) = match content {
            Content::ClassFile(ty, file) => (Some((*ty, Definition::File(file))), &[][..]),
            Content::Dex(_, classes) => (None, &classes[..]),
        };
        file.into_iter().chain(dexed.iter().map(|class| (class.ty, Definition::Dexed(class))))
    });
    let job = Job::new(options, &items, Hierarchy::new(definitions, &search_path));
    let converted = convert_all(&job, &sources, &contents)?;
    let warnings = job.take_warnings();
    drop(job);

    let input_version =
        contents.iter().map(|content| if let Content::Dex(version, _) = content { *version } else { 0 }).max();
    let units = gather(&items, &sources, contents, converted);
    // Writing starts with a stretch for one thread, and can then use the memory of the files.
    let (output, ()) =
        rayon::join(|| package::package(&items, options, input_version.unwrap_or(0), units), || drop(files));
    rayon::spawn(move || drop(items));
    Ok(Output { warnings, ..output? })
}

fn parse<'a>(source: Source<'_>, bytes: &'a [u8], items: &Items, options: &Options) -> Result<Content<'a>> {
    if !source.is_dex(bytes) {
        let file = ClassFile::parse(bytes).map_err(Error::new)?;
        let (ty, major) = (items.intern_class(file.name()), file.version.major);
        if !(45..=NEWEST_CLASS_VERSION).contains(&major) {
            let message = format!(
                "class file version {major} is not supported; 45 (Java 1.1) to {NEWEST_CLASS_VERSION} (Java 25) are"
            );
            return Err(Error::new(message).in_class(items.show_class(ty)));
        }
        return Ok(Content::ClassFile(ty, file));
    }
    let file = DexFile::parse(bytes).and_then(|file| file.verify_checksum().map(|()| file)).map_err(Error::new)?;
    // D8 takes any version if no API level is given.
    if options.min_api > 1 && file.version() > options.dex_version() {
        return Err(Error::new(format_args!(
            "DEX version {:03} is too new for API level {}",
            file.version(),
            options.min_api
        )));
    }
    let importer = Importer::new(file, items);
    let import = |index| {
        importer.class(index).map_err(|error| {
            let name = file.class(index).and_then(|class| file.type_descriptor(class.ty));
            name.into_iter()
                .fold(Error::new(error), |error, name| error.in_class(items.show_class(items.intern_type(name))))
        })
    };
    first_error((0..file.class_count()).into_par_iter().map(import).collect())
        .map(|classes| Content::Dex(file.version(), classes))
}

fn convert_all(job: &Job<'_>, sources: &[Source<'_>], contents: &[Content<'_>]) -> Result<Vec<Converted>> {
    let desugarer = Desugarer::new(job)?;
    let workers: Vec<Mutex<Option<Box<Worker>>>> =
        (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect();
    let convert = |(source, content): (&Source<'_>, &Content<'_>)| {
        let Content::ClassFile(ty, file) = content else { return Ok(Converted::default()) };
        let mut worker = workers[rayon::current_thread_index().unwrap_or(0)].lock();
        let converted = worker.get_or_insert_default().convert(job, &desugarer, file);
        converted.map_err(|error| error.in_class(job.items.show_class(*ty)).in_origin(source))
    };
    let converted = sources.par_iter().zip(contents).with_max_len(BATCH).map(convert).collect();
    // Freeing takes milliseconds, and what follows keeps only one thread busy.
    rayon::spawn(move || drop((workers, desugarer)));
    first_error(converted)
}

impl Worker {
    fn convert(&mut self, job: &Job<'_>, desugarer: &Desugarer, file: &ClassFile<'_>) -> Result<Converted> {
        let (mut program, mut additions) = (self.loader.load(job, file)?, Additions::default());
        desugarer.rewrite(job, &mut program, &mut additions)?;
        let context = program.class.ty;
        let mut converted =
            Converted { classes: vec![(self.compile_class(job, program.class)?, Role::Given)], ..Converted::default() };
        for class in additions.classes {
            converted.classes.push((self.compile_class(job, class)?, Role::Synthetic { context }));
        }
        for (ty, sharing, class) in additions.shared {
            converted.shared.push(ty);
            if let Some(class) = class {
                let role = if sharing == Sharing::Global { Role::Global } else { Role::Helper };
                converted.classes.push((self.compile_class(job, class)?, role));
            }
        }
        for method in additions.methods {
            let holder = Class::new(job.items.method(method.id).class, 0, None);
            self.compiler.enter_class(job, &holder);
            converted.foreign_methods.push(self.compile_method(job, method)?);
        }
        Ok(converted)
    }

    fn compile_class(&mut self, job: &Job<'_>, mut class: Class<CodeBuf>) -> Result<Class> {
        if job.options.is_release() {
            static_values::extract(job, &mut class);
        }
        self.compiler.enter_class(job, &class);
        let mut methods = Vec::with_capacity(class.methods.len());
        for method in class.methods.drain(..) {
            methods.push(self.compile_method(job, method)?);
        }
        Ok(class.with_methods(methods))
    }

    fn compile_method(&mut self, job: &Job<'_>, mut method: Method<CodeBuf>) -> Result<Method> {
        let Some(body) = method.code.take() else { return Ok(method.with_code(None)) };
        let code = self.compiler.compile(job, method.id, method.access, &body);
        let code = code.map_err(|error| error.in_method(job.items.show_method(method.id)))?;
        self.loader.recycle(body);
        Ok(method.with_code(Some(code)))
    }
}

/// Lists every class, and gives each the methods that desugaring made for it elsewhere.
fn gather<'a>(
    items: &Items,
    sources: &[Source<'a>],
    contents: Vec<Content<'_>>,
    converted: Vec<Converted>,
) -> Vec<Unit<'a>> {
    let (mut units, mut foreign) =
        (Vec::with_capacity(contents.len()), hashbrown::HashMap::<TypeId, Vec<Method>>::new());
    for ((&source, content), mut converted) in sources.iter().zip(contents).zip(converted) {
        if let Content::Dex(_, classes) = content {
            units.extend(classes.into_iter().map(|class| Unit::imported(items, class, source)));
        }
        for (class, role) in converted.classes {
            units.push(Unit { class, role, source, shared: std::mem::take(&mut converted.shared) });
        }
        for method in converted.foreign_methods {
            foreign.entry(items.method(method.id).class).or_default().push(method);
        }
    }
    for unit in &mut units {
        let Some(added) = foreign.remove(&unit.class.ty) else { continue };
        let mut present: hashbrown::HashSet<_> = unit.class.methods.iter().map(|method| method.id).collect();
        unit.class.methods.extend(added.into_iter().filter(|method| present.insert(method.id)));
    }
    units
}
