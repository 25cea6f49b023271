//! Access control (JVMS 5.4.4), and what a class may extend.

use dexel_classfile::access;
use dexel_classfile::attribute::name;

use super::pool;
use crate::image::builder;
use crate::metadata::class::Traits;
use crate::metadata::module::describe_places;
use crate::{Class, Error, Java, Module, Thread, class};

fn same_package(one: &Class, other: &Class) -> bool {
    std::ptr::eq(one.package(), other.package())
}

/// Not a safepoint.
pub fn can_access_class(from: &Class, target: &'static Class) -> bool {
    let target = target.innermost();
    same_package(from, target)
        || target.is_primitive()
        || from.traits.contains(Traits::ACCESSOR)
        || target.is(access::PUBLIC)
            && (!Module::is_system_ready()
                // The builder has no module graph, but every module can use `java.base`'s `java.*`.
                || builder::is_building() && target.module() == Module::java_base() && target.name.bytes().starts_with(b"java/")
                // A run checks again.
|| builder::is_building() && from.is_waiting()
|| from.module().reads(target.module()) && target.package().is_exported_to(from.module()))
}

/// Why a public class is out of reach.
fn module_problem(from: &'static Class, target: &'static Class) -> String {
    let (own, other) = (from.module().description(), target.module().description());
    let reason = if from.module().reads(target.module()) {
        format!("{other} does not export {} to {own}", target.package().name.dotted())
    } else {
        format!("{own} does not read {other}")
    };
    let (from, target) = (from.external_name(), target.external_name());
    format!("class {from} (in {own}) cannot access class {target} (in {other}) because {reason}")
}

pub fn check_class(thread: &Thread, from: &'static Class, target: &'static Class) -> Java<()> {
    let target = target.innermost();
    if can_access_class(from, target) {
        Ok(())
    } else if target.is(access::PUBLIC) {
        thread.throw(Error::IllegalAccess, module_problem(from, target))
    } else {
        let (name, places) = (target.external_name(), describe_places(thread, target, from));
        let message = format!("failed to access class {name} from class {} ({places})", from.external_name());
        thread.throw(Error::IllegalAccess, message)
    }
}

/// Whether `from` may use a member of `owner` that it named through `named`, nestmates aside. Not a safepoint.
pub fn can_access_member(from: &'static Class, named: &'static Class, owner: &'static Class, flags: u16) -> bool {
    let is_heir = || {
        let is_related = flags & access::STATIC != 0 || from.is_subtype_of(named) || named.is_subtype_of(from);
        !from.is_interface() && from.is_subtype_of(owner) && is_related
    };
    flags & access::PUBLIC != 0
        || from == owner
        || from.traits.contains(Traits::ACCESSOR)
        || flags & access::PRIVATE == 0 && same_package(from, owner)
        || flags & access::PROTECTED != 0 && (is_heir() || named.is_array())
        || flags & access::PRIVATE != 0 && from.nest_host.get().is_some_and(|host| owner.nest_host.get() == Some(host))
}

/// `describe` names the member, as in `field p.A.x`.
pub(super) fn check_member(
    thread: &Thread,
    from: &'static Class,
    (named, owner): (&'static Class, &'static Class),
    flags: u16,
    describe: impl FnOnce() -> String,
) -> Java<()> {
    if can_access_member(from, named, owner, flags)
        || flags & access::PRIVATE != 0 && from.nest_host(thread)? == owner.nest_host(thread)?
    {
        return Ok(());
    }
    let visibility = match flags {
        _ if flags & access::PRIVATE != 0 => "private ",
        _ if flags & access::PROTECTED != 0 => "protected ",
        _ => "",
    };
    let places = describe_places(thread, from, owner);
    let message = format!("class {} tried to access {visibility}{} ({places})", from.external_name(), describe());
    thread.throw(Error::IllegalAccess, message)
}

impl Class {
    /// The host that the class names if that agrees, and otherwise the class itself.
    pub fn nest_host(&'static self, thread: &Thread) -> Java<&'static Class> {
        if let Some(host) = self.nest_host.get() {
            return Ok(host);
        }
        let claimed = match self.attribute(name::NEST_HOST).filter(|_| self.version().major >= 55) {
            None => None,
            Some(attribute) => match pool::class(thread, self, attribute.index().into()) {
                Err(thrown) if class!("java/lang/VirtualMachineError").has_instance(thread.exception()) => {
                    return Err(thrown);
                }
                result => result.inspect_err(|_| _ = thread.take_exception()).ok(),
            },
        };
        let lists_me = |host: &Class| {
            let members = host.attribute(name::NEST_MEMBERS);
            members.is_some_and(|list| list.classes().any(|index| host.pool().class_name(index) == self.name.bytes()))
        };
        let host = claimed.filter(|host| same_package(self, host) && lists_me(host)).unwrap_or(self);
        self.nest_host.set(Some(host));
        Ok(host)
    }
}

pub(super) fn check_supertypes(thread: &Thread, class: &'static Class, name_in_file: &[u8]) -> Java<()> {
    let name = || class.external_name();
    let incompatible = |message: String| thread.throw(Error::IncompatibleClassChange, message);
    let parents = class.superclass().into_iter().map(|parent| (parent, false));
    for (above, as_interface) in parents.chain(class.interfaces().map(|interface| (interface, true))) {
        let other = || above.external_name();
        let is_near = above.module() == class.module() && (class.is(access::PUBLIC) || same_package(class, above));
        let is_permitted = above.permits(name_in_file) && (is_near || above.permits(b""));
        if above.is_interface() && !as_interface {
            return incompatible(format!("class {} has interface {} as super class", name(), other()));
        } else if !above.is_interface() && as_interface {
            let places = describe_places(thread, class, above);
            let reason = "because it is not an interface";
            return incompatible(format!("class {} can not implement {}, {reason} ({places})", name(), other()));
        } else if above.is(access::FINAL) {
            return incompatible(format!("class {} cannot inherit from final class {}", name(), other()));
        } else if !is_permitted {
            let action = if as_interface { "implement sealed interface" } else { "inherit from sealed class" };
            return incompatible(format!("class {} cannot {action} {}", name(), other()));
        }
        // An accessor may reach anything, so only the JDK's own loader of accessors may define one.
        let is_forged = class.traits.contains(Traits::ACCESSOR) && !is_accessor_loader(thread, class);
        if is_forged || !can_access_class(class, above) {
            let role = if as_interface { "superinterface" } else { "superclass" };
            let message = if above.is(access::PUBLIC) && !is_forged {
                format!("{role} access check failed: {}", module_problem(class, above))
            } else {
                format!(
                    "class {} cannot access its {role} {} ({})",
                    name(),
                    other(),
                    describe_places(thread, class, above)
                )
            };
            return thread.throw(Error::IllegalAccess, message);
        }
    }
    Ok(())
}

fn is_accessor_loader(thread: &Thread, class: &Class) -> bool {
    let loader = class.loader().object(thread);
    loader.is_null() || class!("jdk/internal/reflect/DelegatingClassLoader").has_instance(loader)
}
