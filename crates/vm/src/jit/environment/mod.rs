//! The runtime's answers to the optimizer.
//!
//! The compiler runs beside the program and its collector, so nothing here loads a class, runs Java code or waits for
//! a running thread. Classes, methods, bodies and fields are named by their addresses.

mod assumptions;
mod links;
mod members;
mod objects;
mod profile;

use std::cell::RefCell;

use dexel_bytecode::{Insn, Op, Type};
use dexel_classfile::{access, descriptor};
use dexel_codegen::CpuFeatures;
use dexel_ir::{self as ir, ClassId, ClassWord, Constant, KnownClass, MethodId, NO_CLASS, ObjectId, Reason, Site};

pub use assumptions::Assumption;
pub use objects::shared_box;
pub use profile::Failures;

use super::precompiled;
use crate::image::{builder, needs, tables};
use crate::linking::{arrays, dynamic};
use crate::metadata::class::Traits;
use crate::{Body, Class, Field, Global, Handle, Hints, Method, class, field, vm};

/// An instance with more fields is cloned by the runtime.
const MOST_CLONED_FIELDS: usize = 16;

/// The optimizer's options, as the command line and the processor have them.
pub fn options() -> ir::Options {
    let jit = &vm().options.jit;
    ir::Options {
        verify: jit.verify_ir,
        inline: jit.inline,
        escape_analysis: jit.escape_analysis,
        eliminate_allocations: jit.eliminate_allocations,
        eliminate_locks: jit.eliminate_locks,
        array_data_offset: dexel_abi::object::ARRAY_DATA_OFFSET as u32,
        disabled_passes: jit.disabled_passes.clone(),
        measured: jit.keeps_statistics(),
        ..ir::Options::new(ir::Mode::Jit)
    }
}

pub fn body(body: &'static Body) -> ir::Body<'static> {
    let method = body.method();
    ir::Body { id: body.id(), method: method.id(), code: body.code(), has_receiver: !method.is_static() }
}

/// What one compilation's code depends on.
#[derive(Default)]
pub struct Findings {
    /// By object id.
    pub objects: Vec<Global>,
    pub assumptions: Vec<Assumption>,
    /// A class of each loader that the code names and that can die, kept alive meanwhile.
    pub mortal: Vec<(&'static Class, Global)>,
    pub checks_scopes: bool,
}

/// The environment of one compilation.
pub struct Runtime {
    /// Whether to link what has never run, as far as the classes are loaded.
    eager: bool,
    /// Whether to leave out what the profile has not seen.
    prunes: bool,
    /// A class whose initialization has begun, in this thread if it has not ended, whenever the code runs.
    entered: ClassId,
    /// Whether the code is that of an image's class that waits to be defined, and so may rely on others.
    is_waiting: bool,
    objects: RefCell<objects::Objects>,
    assumptions: RefCell<Vec<Assumption>>,
    mortal: RefCell<Vec<(&'static Class, Global)>>,
    checks_scopes: std::cell::Cell<bool>,
}

impl Runtime {
    pub fn new(eager: bool, prunes: bool) -> Runtime {
        members::refresh_memo();
        Runtime {
            eager: eager || !prunes,
            prunes,
            entered: NO_CLASS,
            is_waiting: false,
            objects: RefCell::default(),
            assumptions: RefCell::default(),
            mortal: RefCell::default(),
            checks_scopes: false.into(),
        }
    }

    /// For an image's code, which is made before any initializer has run.
    pub fn ahead_of_time(self, root: &'static Body) -> Runtime {
        members::clear_memo();
        let method = root.method();
        precompiled::note_named(method.class());
        // Whoever calls one of these has checked the class.
        Runtime {
            entered: if method.is_static() || method.is_constructor() { method.class().id() } else { NO_CLASS },
            is_waiting: method.class().is_waiting(),
            ..self
        }
    }

    pub fn finish(self) -> Findings {
        Findings {
            objects: self.objects.into_inner().into_roots(),
            assumptions: self.assumptions.into_inner(),
            mortal: self.mortal.into_inner(),
            checks_scopes: self.checks_scopes.get(),
        }
    }

    fn assume(&self, assumption: Assumption) {
        let mut assumptions = self.assumptions.borrow_mut();
        if !assumptions.iter().any(|earlier| earlier.is_same(&assumption)) {
            assumptions.push(assumption);
        }
    }

    /// Code that has never run is left out, unless that has turned out wrong or its use here may well differ.
    fn may_link(&self, site: Site) -> bool {
        let body = Body::from_id(site.body);
        self.eager
            || body.jit.failures.contains(site.insn, Reason::Unlinked)
// These stay unlinked, however often they run, until their class's initializer has ended.
|| matches!(body.code().insns[site.insn as usize].op, Op::GetStatic | Op::PutStatic | Op::InvokeStatic | Op::New) && links::is_resolved(body, site.insn)
            || body.method().hints().intersects(Hints::FORCE_INLINE | Hints::LAMBDA_FORM)
            // An image leaves unlinked the instructions that need a class initialized.
            || (builder::is_building() || tables::mapped().is_some()) && links::is_resolved(body, site.insn)
    }

    /// The instruction's link, or what it would be.
    fn link(&self, site: Site, insn: &Insn) -> Option<links::Link> {
        let body = Body::from_id(site.body);
        let link = links::stored(body, insn).or_else(|| self.may_link(site).then(|| links::predicted(body, insn))?);
        link.filter(|_| needs::note_link(body, site.insn, insn))
    }
}

impl ir::Environment for Runtime {
    fn field(&self, site: Site, insn: &Insn) -> Option<ir::Field> {
        let field = members::field(Field::from_id(self.link(site, insn)?.target)).described;
        Some(if field.uninitialized == self.entered { ir::Field { uninitialized: NO_CLASS, ..field } } else { field })
    }

    fn static_value(&self, field: &ir::Field) -> Option<Constant> {
        let declared = Field::from_id(field.access.field);
        declared.class().is_initialized().then(|| self.settled_value(None, declared))?
    }

    fn class(&self, site: Site, insn: &Insn) -> Option<ClassId> {
        let body = Body::from_id(site.body);
        // A test of null links nothing, so these may well have run.
        let is_test = matches!(insn.op, Op::CheckCast | Op::InstanceOf);
        let guess = || links::predicted(body, insn).filter(|_| needs::note_link(body, site.insn, insn));
        self.link(site, insn).or_else(|| is_test.then(guess)?).map(|link| link.target)
    }

    fn callee(&self, site: Site, insn: &Insn) -> Option<ir::Callee> {
        let link = self.link(site, insn)?;
        let method = Method::from_id(link.target);
        let takes_appendix =
            || method.header.argument_count as usize > Body::from_id(site.body).code().counted(insn.b).0;
        let appendix = (link.appendix != 0 && takes_appendix()).then(|| self.cell(link.appendix, Type::Ref));
        let uninitialized = if method.class().is_initialized() || method.class().id() == self.entered {
            NO_CLASS
        } else {
            method.class().id()
        };
        Some(ir::Callee { method: method.id(), appendix, uninitialized })
    }

    fn constant(&self, site: Site, insn: &Insn) -> Option<Constant> {
        let ty = if insn.op == Op::ConstDynamic { insn.ty.widened() } else { Type::Ref };
        self.link(site, insn).map(|link| self.cell(link.target, ty))
    }

    fn catch_class(&self, body: ir::BodyId, index: u32) -> Option<ClassId> {
        let from = Body::from_id(body).method().class();
        links::class(from, index).filter(|_| needs::note_constant(from, index)).map(Class::id)
    }

    fn method(&self, method: MethodId) -> ir::MethodInfo {
        members::method(Method::from_id(method))
    }

    fn body(&self, method: MethodId) -> Option<ir::Body<'_>> {
        let method = Some(Method::from_id(method)).filter(|method| self.may_name(method.class()))?;
        self.checks_scopes.update(|checks| checks || method.hints().contains(Hints::SCOPED));
        let may_decode = self.eager || method.hints().contains(Hints::FORCE_INLINE);
        let is_verified = method.class().state() != crate::metadata::class::state::LOADED;
        method
            .body()
            .or_else(|| (may_decode && is_verified).then(|| method.decoded_body().ok())?)
            .filter(|body| precompiled::may_inline(body))
            .map(body)
    }

    fn body_epoch(&self) -> Option<u32> {
        Some(super::registry::UNLOADINGS.load(std::sync::atomic::Ordering::SeqCst))
    }

    fn declared_class(&self, method: MethodId, argument: Option<u32>) -> ClassId {
        members::declared_class(Method::from_id(method), argument)
    }

    fn select(&self, method: MethodId, class: ClassId, exact: bool) -> Option<MethodId> {
        let class = (class != NO_CLASS).then(|| Class::from_id(class));
        let (target, assumption) = assumptions::select(Method::from_id(method), class, exact)?;
        self.may_name(target.class()).then_some(())?;
        assumption.into_iter().for_each(|assumption| self.assume(assumption));
        Some(target.id())
    }

    fn class_info(&self, class: ClassId) -> ir::ClassInfo {
        let class = Class::from_id(class);
        let is_ordinary = class.header.shape.kind == dexel_abi::object::ShapeKind::Instance;
        let is_instantiable = is_ordinary && !class.is(access::ABSTRACT | access::INTERFACE);
        let component = class.component();
        ir::ClassInfo {
            is_interface: class.is_interface(),
            is_final: class.innermost().is(access::FINAL),
            is_initialized: class.is_initialized(),
            is_plain: class.is_array()
                || is_instantiable && class.is_initialized() && !class.traits.contains(Traits::FINALIZABLE),
            element: component.map_or(Type::Void, |component| component.ty),
            component: component.filter(|component| !component.is_primitive()).map_or(NO_CLASS, Class::id),
        }
    }

    fn is_subclass(&self, class: ClassId, superclass: ClassId) -> bool {
        Class::from_id(class).is_subtype_of(Class::from_id(superclass))
    }

    fn assume_leaf(&self, class: ClassId) -> bool {
        let class = Class::from_id(class);
        let is_leaf = !class.is(access::ABSTRACT | access::INTERFACE) && Assumption::Leaf(class).holds();
        if is_leaf {
            self.assume(Assumption::Leaf(class));
        }
        is_leaf
    }

    fn known_class(&self, class: KnownClass) -> Option<ClassId> {
        let found = match class {
            KnownClass::Object => class!("java/lang/Object").if_loaded(),
            KnownClass::Class => class!("java/lang/Class").if_loaded(),
            KnownClass::Array(Type::Ref) => class!("java/lang/Object").if_loaded()?.existing_array_class(),
            KnownClass::Array(element) => Some(arrays::primitive_array(element)),
        };
        found.map(Class::id)
    }

    fn class_word(&self, class: ClassId, word: ClassWord) -> Option<Constant> {
        let class = Class::from_id(class);
        let bits = match word {
            ClassWord::Mirror => return Some(self.cell(class.mirror_cell(), Type::Ref)),
            ClassWord::Component => class.header.component,
            ClassWord::Superclass => class.header.superclass,
            ClassWord::ArrayClass => class.existing_array_class()?.id(),
            ClassWord::Access => class.header.access,
        };
        Some(Constant::Bits(bits.into()))
    }

    fn field_at(&self, class: ClassId, offset: u32) -> Option<ir::Field> {
        let field = instance_fields(Class::from_id(class)).find(|field| field.offset == offset)?;
        Some(members::field(field).described)
    }

    fn cloneable_fields(&self, class: ClassId) -> Option<Vec<ir::Field>> {
        let is_plain = self.class_info(class).is_plain;
        let class = Class::from_id(class);
        let may_clone = is_plain && class.is_subtype_of(class!("java/lang/Cloneable").if_loaded()?);
        let fields = instance_fields(class).map(|field| members::field(field).described);
        (may_clone && instance_fields(class).count() <= MOST_CLONED_FIELDS).then(|| fields.collect())
    }

    fn box_info(&self, class: ClassId) -> Option<ir::BoxInfo> {
        self.boxing(Class::from_id(class))
    }

    fn object_class(&self, object: ObjectId) -> ClassId {
        self.objects.borrow().class(object).id()
    }

    fn mirror_class(&self, object: ObjectId) -> Option<ClassId> {
        self.with_instance(object, class!("java/lang/Class"), |mirror| Some(mirror.mirrored().id()))
    }

    fn field_value(&self, object: ObjectId, field: &ir::Access) -> Option<Constant> {
        self.settled_value(Some(object), Field::from_id(field.field))
    }

    fn array_length(&self, array: ObjectId) -> Option<u32> {
        self.objects.borrow().length(array)
    }

    fn element_value(&self, array: ObjectId, index: u32) -> Option<Constant> {
        self.stable_element(array, index)
    }

    fn is_plumbing(&self, method: MethodId) -> bool {
        Method::from_id(method).is_plumbing()
    }

    fn has_signature(&self, method: MethodId, arguments: &mut dyn Iterator<Item = Type>, result: Type) -> bool {
        let (method, type_of) = (Method::from_id(method), |text: &[u8]| Type::of_descriptor(text[0]).widened());
        let (receiver, text) = ((!method.is_static()).then_some(Type::Ref), method.descriptor.bytes());
        receiver.into_iter().chain(descriptor::parameters(text).map(type_of)).eq(arguments)
            && [Type::Void, type_of(descriptor::return_type(text))].contains(&result)
    }

    fn handle_target(&self, handle: ObjectId) -> Option<MethodId> {
        self.with_instance(handle, class!("java/lang/invoke/MethodHandle"), |handle| {
            let form = handle.get_raw(field!("java/lang/invoke/MethodHandle", "form"));
            let entry = Handle::of_slot(&form).non_null()?.get_raw(field!("java/lang/invoke/LambdaForm", "vmentry"));
            dynamic::member_method(Handle::of_slot(&entry).non_null()?).map(Method::id)
        })
    }

    fn member_target(&self, member: ObjectId) -> Option<MethodId> {
        self.with_instance(member, class!("java/lang/invoke/MemberName"), dynamic::member_method).map(Method::id)
    }

    fn has_failed(&self, site: Site, reason: Reason) -> bool {
        let is_guess = matches!(reason, Reason::Unreached | Reason::ClassGuess);
        is_guess && !self.prunes || Body::from_id(site.body).jit.failures.contains(site.insn, reason)
    }

    fn branch_counts(&self, site: Site) -> Option<[u32; 2]> {
        Some([0, 1].map(|word| profile::word(site, word))).filter(|&counts| counts != [0, 0])
    }

    fn case_count(&self, site: Site, case: u32) -> Option<u32> {
        Some(profile::word(site, case))
    }

    fn type_profile(&self, site: Site) -> Option<ir::TypeProfile> {
        let mut profile = profile::types(site)?;
        for row in profile.rows.iter_mut().filter(|row| row.0 != 0 && !self.may_name(Class::from_id(row.0))) {
            *row = (0, 0);
        }
        Some(profile)
    }

    fn handler_entered(&self, site: Site) -> bool {
        profile::word(site, 0) != 0 || self.has_failed(site, Reason::Unreached)
    }

    fn supports(&self, op: ir::Op) -> bool {
        dexel_codegen::optimizing::supports(CpuFeatures::host(), op)
    }

    fn report_inlining(&self, site: Site, depth: usize, method: MethodId, verdict: &'static str) {
        if vm().options.jit.print_inlining {
            let (method, offset) =
                (Method::from_id(method), Body::from_id(site.body).code().offsets[site.insn as usize]);
            let (class, size) = (method.class().external_name(), members::method(method).size);
            println!(
                "{:indent$}@ {offset}   {class}::{} ({size} bytes)   {verdict}",
                "",
                method.name,
                indent = 26 + 2 * depth
            );
        }
    }
}

fn instance_fields(class: &'static Class) -> impl Iterator<Item = &'static Field> {
    class.ancestry().flat_map(Class::fields).filter(|field| !field.is_static())
}
