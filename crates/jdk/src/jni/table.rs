//! JNI's function table, in the order that the specification numbers it.

use std::sync::OnceLock;

use dexel_vm::Handle;

use super::boundary::Function;
use super::{arrays, calls, classes, exceptions, fields, invocation, references, strings};

const RESERVED: usize = 4;

/// The entries of `$entries`, with `T` as each of the listed types and then each primitive one.
macro_rules! for_types {
    ([$($first:ty),*] $entries:expr) => {
        for_types!(@ $entries; $($first,)* u8, i8, u16, i16, i32, i64, f32, f64)
    };
    (@ $entries:expr; $($ty:ty),*) => {
        [$({
            type T = $ty;
            $entries
        }),*]
    };
}

/// The address of the table.
pub fn functions() -> usize {
    static TABLE: OnceLock<Vec<usize>> = OnceLock::new();
    TABLE.get_or_init(build).as_ptr() as usize
}

fn build() -> Vec<usize> {
    macro_rules! call_forms {
        ($function:ident, $ty:ty) => {
            [
                calls::$function::<$ty, calls::List>.variadic_entry(),
                calls::$function::<$ty, calls::List>.entry(),
                calls::$function::<$ty, calls::Array>.entry(),
            ]
        };
    }
    let table = [
        &[0; RESERVED][..],
        &[
            invocation::version.entry(),
            classes::define.entry(),
            classes::find.entry(),
            classes::from_reflected_method.entry(),
            classes::from_reflected_field.entry(),
            classes::to_reflected_method.entry(),
            classes::superclass.entry(),
            classes::is_assignable_from.entry(),
            classes::to_reflected_field.entry(),
            exceptions::throw.entry(),
            exceptions::throw_new.entry(),
            exceptions::occurred as *const () as usize,
            exceptions::describe as *const () as usize,
            exceptions::clear as *const () as usize,
            exceptions::fatal_error.entry(),
            references::push_frame.entry(),
            references::pop_frame as *const () as usize,
            references::new_global.entry(),
            references::delete_global.entry(),
            references::delete_local as *const () as usize,
            references::is_same.entry(),
            references::new_local.entry(),
            references::ensure_capacity.entry(),
            calls::allocate.entry(),
        ],
        &call_forms!(construct, Handle),
        &[classes::of_object.entry(), classes::is_instance_of.entry(), calls::find::<false>.entry()],
        for_types!([Handle] call_forms!(call_virtual, T)).as_flattened(),
        &call_forms!(call_virtual, ()),
        for_types!([Handle] call_forms!(call_exactly, T)).as_flattened(),
        &call_forms!(call_exactly, ()),
        &[fields::find::<false>.entry()],
        &for_types!([Handle] fields::get::<T>.entry()),
        &for_types!([Handle] fields::set::<T>.entry()),
        &[calls::find::<true>.entry()],
        for_types!([Handle] call_forms!(call_static, T)).as_flattened(),
        &call_forms!(call_static, ()),
        &[fields::find::<true>.entry()],
        &for_types!([Handle] fields::get_static::<T>.entry()),
        &for_types!([Handle] fields::set_static::<T>.entry()),
        &[
            strings::new.entry(),
            strings::length.entry(),
            strings::chars.entry(),
            strings::release as *const () as usize,
            strings::new_utf.entry(),
            strings::utf_length.entry(),
            strings::utf_chars.entry(),
            strings::release as *const () as usize,
            arrays::length.entry(),
            arrays::new_of_objects.entry(),
            arrays::element.entry(),
            arrays::set_element.entry(),
        ],
        &for_types!([] arrays::new::<T>.entry()),
        &[arrays::elements.entry(); 8],
        &[arrays::release_elements.entry(); 8],
        &[arrays::get_region.entry(); 8],
        &[arrays::set_region.entry(); 8],
        &[
            classes::register_natives.entry(),
            classes::unregister_natives.entry(),
            references::monitor_enter.entry(),
            references::monitor_exit.entry(),
            invocation::get_java_vm.entry(),
            strings::region.entry(),
            strings::utf_region.entry(),
            arrays::enter_critical.entry(),
            arrays::leave_critical.entry(),
            strings::chars.entry(),
            strings::release as *const () as usize,
            references::new_weak.entry(),
            references::delete_weak.entry(),
            exceptions::check as *const () as usize,
            arrays::new_direct_buffer.entry(),
            arrays::direct_buffer_address.entry(),
            arrays::direct_buffer_capacity.entry(),
            references::kind.entry(),
            classes::module.entry(),
            classes::is_virtual_thread.entry(),
            strings::long_utf_length.entry(),
        ],
    ]
    .concat();
    assert_eq!(size_of_val(&table[..]), size_of::<jni_sys::JNINativeInterface_>());
    table
}
