//! Rewrites what the oldest supported device lacks, before SSA.
//!
//! Each class is rewritten alone, in steps that each see the code that the earlier ones made: assertions, then call
//! sites and dynamic constants, then single calls and field accesses, then interfaces, then the names of missing
//! classes. So a method reference can simply call its target, and later steps deal with a private or backported one.
//! What a class becomes depends only on class files, never on which of them are dexed together.

mod adapt;
mod assertions;
mod backports;
mod calls;
mod concat;
mod constants;
mod devices;
mod dynamic;
mod emit;
mod interfaces;
mod lambdas;
mod metadata;
mod nests;
mod records;
mod shared_classes;
mod stand_ins;
mod switches;

use crate::hierarchy::{ClassInfo, Place};
use crate::job::Job;
use crate::program::{Additions, ProgramClass};
use crate::{Error, Result};
use assertions::Assertions;
use dexel_bytecode::{CodeBuf, Op};
use dexel_dexfile::access;
use dexel_dexfile::model::*;
use hashbrown::{HashMap, HashSet};
use nests::{Nest, Use};
use parking_lot::Mutex;
use stand_ins::{STAND_INS, StandIn};
use std::mem::take;
use std::sync::{Arc, OnceLock};

/// Ends the walk up a circular hierarchy.
const MAX_SUPERCLASSES: usize = 1 << 12;

type NestCell = Arc<OnceLock<Result<Arc<Nest>>>>;

/// One for each run, shared by its threads.
pub(crate) struct Desugarer {
    void: TypeId,
    new_object: MethodId,
    deserialize_lambda: StringId,
    appends: concat::Appends,
    assertions: Assertions,
    backports: backports::Backports,
    object_methods: [MethodRef; 9],
    /// Those that the API level needs.
    stand_ins: Vec<&'static StandIn>,
    /// By host.
    nests: Mutex<HashMap<TypeId, NestCell>>,
    superinterfaces: interfaces::Superinterfaces,
}

/// The work on one class.
struct Rewriter<'r, 'j> {
    job: &'r Job<'j>,
    items: &'r Items,
    common: &'r Desugarer,
    additions: &'r mut Additions,
    ty: TypeId,
    superclass: Option<TypeId>,
    is_interface: bool,
    /// Whether the method being lowered has a receiver.
    has_receiver: bool,
    /// The simple name, if the class is nested.
    inner_name: Option<StringId>,
    moves_interface_methods: bool,
    named_interfaces: Vec<TypeId>,
    nest: Option<Arc<Nest>>,
    /// With their flags.
    private_methods: HashMap<MethodId, u32>,
    /// Private methods that become visible to the package, and how each is called then.
    opened_methods: HashMap<MethodId, (Op, MethodId)>,
    /// Virtual methods that the class calls without dispatch.
    undispatched_methods: HashSet<MethodId>,
    accessors: HashMap<Use, MethodId>,
    /// This and the next are by the number of the bootstrap.
    lambdas: HashMap<u32, MethodId>,
    constants: HashMap<u32, FieldId>,
    /// This and the next still need the later steps.
    added_methods: Vec<Method<CodeBuf>>,
    synthetic_classes: Vec<Class<CodeBuf>>,
    synthetic_count: u32,
}

impl Desugarer {
    pub fn new(job: &Job<'_>) -> Result<Desugarer> {
        let (items, options) = (job.items, job.options);
        let is_needed = |stand_in: &&StandIn| options.desugar && options.min_api < stand_in.level;
        Ok(Desugarer {
            void: items.intern_type("V"),
            new_object: items.method_named("java/lang/Object", "<init>", "()V"),
            deserialize_lambda: items.intern_string("$deserializeLambda$"),
            appends: concat::Appends::new(items),
            assertions: Assertions::new(items),
            backports: backports::Backports::new(items, options),
            object_methods: devices::object_methods(items),
            stand_ins: STAND_INS.iter().filter(is_needed).collect(),
            nests: Mutex::default(),
            superinterfaces: Default::default(),
        })
    }

    /// Called once for each class file of the program, in any order, also when `Options::desugar` is off.
    pub fn rewrite(&self, job: &Job<'_>, program: &mut ProgramClass, additions: &mut Additions) -> Result<()> {
        let (mut has_assertions, mut has_dynamic) = (false, false);
        for insn in program.class.methods.iter().flat_map(|method| &method.code).flat_map(|code| &code.insns) {
            has_assertions |= self.assertions.is_flag(job.items, insn);
            has_dynamic |= dynamic::is_dynamic(insn);
        }
        if has_assertions {
            self.assertions.rewrite(job, &mut program.class)?;
        }
        metadata::annotate(job, program);
        let mut rewriter = Rewriter::new(job, self, program, additions);
        if job.options.desugar {
            rewriter.join_nest(program)?;
            if job.options.min_api < backports::RESOURCES_LEVEL {
                rewriter.replace_close_resource(&mut program.class);
            }
            if has_dynamic {
                rewriter.expand_all(&mut program.class)?;
            }
        }
        rewriter.lower(&mut program.class)?;
        if program.version >= stand_ins::FIRST_CLASS_VERSION && !self.stand_ins.is_empty() {
            rewriter.rename_all(&mut program.class);
        }
        Ok(())
    }
}

impl<'r, 'j> Rewriter<'r, 'j> {
    fn new(job: &'r Job<'j>, common: &'r Desugarer, program: &mut ProgramClass, additions: &'r mut Additions) -> Self {
        let class = &program.class;
        let private = class.methods.iter().filter(|method| method.access & access::PRIVATE != 0);
        Rewriter {
            job,
            items: job.items,
            common,
            additions,
            ty: class.ty,
            superclass: class.superclass,
            is_interface: class.access & access::INTERFACE != 0,
            inner_name: inner_name(job, class),
            moves_interface_methods: job.options.desugar && job.options.min_api < interfaces::NATIVE_LEVEL,
            private_methods: private.map(|method| (method.id, method.access)).collect(),
            named_interfaces: take(&mut program.named_interfaces),
            nest: None,
            has_receiver: false,
            opened_methods: HashMap::new(),
            undispatched_methods: HashSet::new(),
            accessors: HashMap::new(),
            lambdas: HashMap::new(),
            constants: HashMap::new(),
            added_methods: Vec::new(),
            synthetic_classes: Vec::new(),
            synthetic_count: 0,
        }
    }

    fn expand_all(&mut self, class: &mut Class<CodeBuf>) -> Result<()> {
        // A lambda's class is serialized as any other, so nothing would call this.
        let is_deserializer = |method: &Method<CodeBuf>| {
            method.access & access::SYNTHETIC != 0
                && self.items.method(method.id).name == self.common.deserialize_lambda
        };
        class.methods.retain(|method| !is_deserializer(method));
        class.methods.iter_mut().try_for_each(|method| self.expand_dynamic(method))?;
        class.methods.append(&mut self.added_methods);
        self.apply_openings(&mut class.methods);
        Ok(())
    }

    fn lower(&mut self, class: &mut Class<CodeBuf>) -> Result<()> {
        for mut synthetic in take(&mut self.synthetic_classes) {
            self.lower_uses(&mut synthetic)?;
            if self.moves_interface_methods {
                self.add_forwarding_methods(&mut synthetic);
            }
            self.additions.classes.push(synthetic);
        }
        self.lower_uses(class)?;
        self.split_undispatched_methods(class);
        if self.has_companion() {
            self.split_interface(class);
        } else if self.moves_interface_methods {
            self.add_forwarding_methods(class);
        }
        Ok(())
    }

    fn rename_all(&mut self, class: &mut Class<CodeBuf>) {
        let (mut classes, mut methods) = (take(&mut self.additions.classes), take(&mut self.additions.methods));
        classes.iter_mut().chain([class]).for_each(|class| self.use_stand_ins(class));
        methods.iter_mut().for_each(|method| self.rename_in_method(method));
        (self.additions.classes, self.additions.methods) = (classes, methods);
    }

    /// Its name has a `-`, which no Java or Kotlin compiler puts there.
    fn new_synthetic_class(&mut self, purpose: &str) -> Class<CodeBuf> {
        let suffix = format!(
            "$-{}{}",
            if self.job.options.verbose_synthetic_names { purpose } else { "" },
            self.synthetic_count
        );
        self.synthetic_count += 1;
        let ty = self.items.intern_class([self.items.class_name(self.ty), suffix.as_bytes()].concat());
        Class::new(ty, access::PUBLIC | access::FINAL | access::SYNTHETIC, Some(self.job.names.object))
    }

    /// A class and its superclasses, up to the first that is missing.
    fn superclasses(&self, ty: TypeId) -> impl Iterator<Item = &'r ClassInfo> + use<'r, 'j> {
        let job = self.job;
        std::iter::successors(job.class_info(ty), move |class| job.class_info(class.superclass?)).take(MAX_SUPERCLASSES)
    }
}

fn inner_name(job: &Job<'_>, class: &Class<CodeBuf>) -> Option<StringId> {
    let inner = class.annotations.iter().find(|annotation| annotation.ty == job.names.inner_class)?;
    inner.elements.iter().find_map(|(_, value)| if let Value::String(name) = value { Some(*name) } else { None })
}

fn is_in_program(job: &Job<'_>, ty: TypeId) -> bool {
    job.class_info(ty).is_some_and(|class| class.place == Place::Program)
}

fn package_of(items: &Items, ty: TypeId) -> &[u8] {
    let name = items.class_name(ty);
    &name[..name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}

#[cold]
fn malformed(what: &str) -> Error {
    Error::new(format_args!("the bootstrap arguments of {what} are malformed"))
}
