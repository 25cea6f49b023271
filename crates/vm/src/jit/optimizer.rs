//! One optimizing compilation, from a body to installed code.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use dexel_abi::memory::FIXED_OBJECTS_END;
use dexel_codegen::optimizing::{Backend, Binder, Bound, ClassBinding, Entry, MethodBinding};
use dexel_codegen::{CpuFeatures, disassemble, relocate};
use dexel_ir::{Access, ClassId, Context, MethodId, ObjectId, Options, Routine, pass_names};
use parking_lot::Mutex;

use super::cells::Cells;
use super::code::{Code, Details, OPTIMIZED};
use super::environment::{self, Assumption, Findings, Runtime};
use super::statistics::{Output, Stopwatch, count_refusal};
use super::{cache, options, precompiled, registry, routines};
use crate::image::builder;
use crate::jit_options::ExecutionMode;
use crate::metadata::arena::Link;
use crate::{Body, Class, Global, Java, Method, Thread, class, vm};

pub(super) struct Optimizer {
    context: Context,
    backend: Backend,
    options: Options,
}

/// Those that no thread is using.
static IDLE: Mutex<Vec<Optimizer>> = Mutex::new(Vec::new());

/// Binds ids to what they are in this process.
struct Addresses<'a> {
    objects: &'a [Global],
    cells: &'a Cells,
}

impl Binder for Addresses<'_> {
    fn class(&self, class: ClassId) -> ClassBinding {
        let header = &Class::from_id(class).header;
        ClassBinding {
            address: Bound::Value(class),
            display_offset: header.display_offset,
            allocation_units: header.allocation_units,
        }
    }

    fn method(&self, method: MethodId) -> MethodBinding {
        MethodBinding { address: Bound::Value(method), dispatch: Method::from_id(method).dispatch() }
    }

    fn object(&self, object: ObjectId) -> Bound {
        // The collector may be moving it, but never into or out of the fixed objects.
        let reference = self.objects[object as usize].handle().raw();
        if reference.address() < FIXED_OBJECTS_END {
            Bound::Value(reference.0)
        } else {
            Bound::Cell(self.cells.address(object as usize))
        }
    }

    fn static_address(&self, access: &Access) -> Bound {
        Bound::Value(access.offset)
    }

    fn routine(&self, routine: Routine) -> usize {
        if builder::is_building() { precompiled::routine_jump(routine) } else { routines::routine_address(routine) }
    }
}

/// Code that was compiled for an image.
pub(super) struct Ahead {
    pub addresses: Range<usize>,
    pub info: Box<[u8]>,
    pub assumptions: Vec<Assumption>,
}

enum Failure {
    TooLarge,
    NoRoom,
}

pub(super) fn check_pass_names(names: &[String]) -> Result<(), String> {
    match names.iter().find(|name| !pass_names().any(|known| known == *name)) {
        Some(name) => {
            Err(format!("there is no pass '{name}'; the passes are {}", pass_names().collect::<Vec<_>>().join(", ")))
        }
        None => Ok(()),
    }
}

impl Optimizer {
    pub fn new() -> Optimizer {
        let backend = Backend::new(CpuFeatures::host());
        Optimizer { context: Context::default(), backend, options: environment::options() }
    }

    fn optimize(&mut self, runtime: &Runtime, body: &'static Body, osr: Option<u32>) -> Result<(), Failure> {
        self.context.compile(runtime, &self.options, environment::body(body), osr).map_err(|_| {
            count_refusal();
            Failure::TooLarge
        })
    }

    fn build(&mut self, body: &'static Body, osr: Option<u32>, is_eager: bool) -> Result<(Findings, Cells), Failure> {
        let _unchanging = registry::CLASS_FILES.read();
        let runtime = Runtime::new(is_eager, !body.jit.distrusts_profile());
        runtime.may_name(body.method().class());
        self.optimize(&runtime, body, osr)?;
        let findings = runtime.finish();
        let cells = Cells::reserve(findings.objects.len(), !findings.mortal.is_empty()).ok_or(Failure::NoRoom)?;
        Ok((findings, cells))
    }

    /// Puts the graph's machine code in the cache, unless that is full, and gives it with its frame states.
    fn generate(
        &mut self,
        body: &Body,
        entry: Entry,
        binder: &Addresses,
        stopwatch: Stopwatch,
    ) -> Option<(Range<usize>, Box<[u8]>)> {
        let compiled = self.backend.compile(&self.context.graph, entry, binder, &vm().stubs);
        let (addresses, info) =
            (cache::place(OPTIMIZED, compiled.code, compiled.relocations)?, Box::<[u8]>::from(compiled.info));
        let output = Output {
            inlined_bytes: self.context.inlined_bytes,
            code_bytes: addresses.len(),
            frame_state_bytes: info.len(),
            laps: [&self.context.graph.meter.laps, &self.backend.meter.laps],
        };
        stopwatch.stop(OPTIMIZED, body, output);
        Some((addresses, info))
    }

    /// For an image. Every object there is fixed.
    pub fn compile_ahead(&mut self, body: &'static Body, has_profile: bool) -> Option<Ahead> {
        let stopwatch = Stopwatch::start();
        let runtime = Runtime::new(false, has_profile).ahead_of_time(body);
        self.optimize(&runtime, body, None).ok()?;
        let findings = runtime.finish();
        let binder = Addresses { objects: &findings.objects, cells: &Cells::none() };
        let (addresses, info) = self.generate(body, Entry::Call, &binder, stopwatch)?;
        body.jit.optimized_size.store(addresses.len() as u32, Relaxed);
        Some(Ahead { addresses, info, assumptions: findings.assumptions })
    }

    /// Touches no object, so that it holds off no pause.
    fn compile(&mut self, thread: &Thread, body: &'static Body, osr: Option<u32>) -> Result<Code, Failure> {
        let (findings, cells, addresses, info) = thread.blocking(|| {
            let stopwatch = Stopwatch::start();
            let (findings, cells) = self.build(body, osr, options().mode == ExecutionMode::Compiled)?;
            let (entry, binder) = (
                if osr.is_some() { Entry::Loop } else { Entry::Call },
                Addresses { objects: &findings.objects, cells: &cells },
            );
            let (addresses, info) = self.generate(body, entry, &binder, stopwatch).ok_or(Failure::NoRoom)?;
            Ok((findings, cells, addresses, info))
        })?;
        if hang_on_loader(thread, &findings).is_err() {
            thread.take_exception();
            cache::release(&addresses);
            return Err(Failure::NoRoom);
        }
        let mortal = findings.mortal.iter().map(|(class, _)| Link::new(Some(*class))).collect();
        cells.fill(findings.objects.iter().map(Global::handle));
        let details = Details::Optimized {
            info,
            assumptions: findings.assumptions.into(),
            mortal,
            checks_scopes: findings.checks_scopes,
            _cells: cells,
        };
        Ok(Code::new(body, OPTIMIZED, osr, addresses, details))
    }
}

/// Makes the youngest loader that the code names, and so the likeliest to die, the owner of its constants.
fn hang_on_loader(thread: &Thread, findings: &Findings) -> Java<()> {
    let youngest = findings.mortal.iter().map(|(class, _)| class.home()).max_by_key(|loader| loader.serial);
    let Some(loader) = youngest.filter(|_| !findings.objects.is_empty()) else { return Ok(()) };
    let constants = findings.objects.iter().map(|object| Ok(object.handle()));
    loader.new_cell(thread, thread.new_array_of(class!("java/lang/Object").get(thread)?, constants)?).map(drop)
}

/// Whether the switches for bisecting let this compilation through.
fn is_allowed(body: &Body) -> bool {
    static STARTED: AtomicU32 = AtomicU32::new(0);
    let is_named = options().optimize_only.is_empty() || is_among(body, &options().optimize_only);
    is_named && options().optimize_limit.is_none_or(|limit| STARTED.fetch_add(1, Relaxed) < limit)
}

fn is_among(body: &Body, parts: &[String]) -> bool {
    let name = format!("{}.{}", body.method().class().name, body.method().name);
    parts.iter().any(|part| name.contains(part))
}

/// May be a safepoint.
pub(super) fn compile(thread: &Thread, body: &'static Body, osr: Option<u32>) {
    if !is_allowed(body) {
        return body.jit.is_refused.store(true, Relaxed);
    }
    let generation = registry::generation();
    let idle = IDLE.lock().pop();
    let mut optimizer = idle.unwrap_or_else(Optimizer::new);
    let result = optimizer.compile(thread, body, osr);
    if let Ok(code) = &result
        && !options().print_assembly.is_empty()
        && is_among(body, &options().print_assembly)
    {
        // SAFETY: the code has just been placed there.
        let bytes = unsafe { std::slice::from_raw_parts(code.addresses.start as *const u8, code.addresses.len()) };
        println!("{}\n{}\n{}", body.method(), optimizer.context.graph, disassemble(bytes, code.addresses.start));
    }
    IDLE.lock().push(optimizer);

    match result {
        Ok(code) => {
            registry::install(code, generation);
            registry::tidy();
        }
        Err(Failure::TooLarge) => body.jit.is_refused.store(true, Relaxed),
        Err(Failure::NoRoom) => {
            body.jit.restart_counts();
            registry::make_room();
        }
    }
}

/// The graph of a linked method after a pass, or else its machine code. Nothing is installed.
pub fn listing(_thread: &Thread, method: &'static Method, after_pass: Option<&str>) -> Result<String, String> {
    check_pass_names(after_pass.filter(|&name| name != "all").map(str::to_owned).as_slice())?;
    let mut optimizer = Optimizer::new();
    optimizer.options.dump_after = after_pass.map(str::to_owned);
    let (findings, cells) =
        optimizer.build(method.decoded_body()?, None, true).map_err(|_| "the method is too large")?;
    if after_pass.is_some() {
        return Ok(std::mem::take(&mut optimizer.context.dump));
    }
    let binder = Addresses { objects: &findings.objects, cells: &cells };
    let compiled = optimizer.backend.compile(&optimizer.context.graph, Entry::Call, &binder, &vm().stubs);
    let mut code = compiled.code.to_vec();
    relocate(&mut code, compiled.relocations, 0);
    Ok(disassemble(&code, 0))
}
