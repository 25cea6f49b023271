//! `Unsafe`'s view of memory.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering, fence};

use dexel_abi::Ref;
use dexel_abi::object::ARRAY_DATA_OFFSET;
use dexel_classfile::access;
use dexel_vm::{Args, Class, Error, Field, Handle, Java, Thread, Type, Value, class, field};

use super::{NonNull, Table, natives};
use crate::reflect;

pub(super) const NATIVES: Table = natives! {
    "jdk/internal/misc/Unsafe" {
        "registerNatives" => |_| ();
        "getReference" | "getReferenceVolatile" => |t, args: Args| get_reference(t, args);
        "getInt" | "getIntVolatile" | "getFloat" | "getFloatVolatile" => |_, args: Args| read::<i32>(args);
        "getLong" | "getLongVolatile" | "getDouble" | "getDoubleVolatile" => |_, args: Args| read::<i64>(args);
        "getBoolean" | "getBooleanVolatile" => |_, args: Args| read::<u8>(args) != 0;
        "getByte" | "getByteVolatile" => |_, args: Args| read::<i8>(args);
        "getChar" | "getCharVolatile" => |_, args: Args| read::<u16>(args);
        "getShort" | "getShortVolatile" => |_, args: Args| read::<i16>(args);
        "putReference" => |t, args: Args| put_reference(t, args);
        "putInt" | "putFloat" => |_, args: Args| write(args, args.word(3) as u32);
        "putLong" | "putDouble" => |_, args: Args| write(args, args.word(3));
        "putBoolean" | "putByte" => |_, args: Args| write(args, args.word(3) as u8);
        "putChar" | "putShort" => |_, args: Args| write(args, args.word(3) as u16);
        "putReferenceVolatile" => |t, args: Args| fenced(|| put_reference(t, args));
        "putIntVolatile" | "putFloatVolatile" => |_, args: Args| fenced(|| write(args, args.word(3) as u32));
        "putLongVolatile" | "putDoubleVolatile" => |_, args: Args| fenced(|| write(args, args.word(3)));
        "putBooleanVolatile" | "putByteVolatile" => |_, args: Args| fenced(|| write(args, args.word(3) as u8));
        "putCharVolatile" | "putShortVolatile" => |_, args: Args| fenced(|| write(args, args.word(3) as u16));
        "compareAndSetInt" => |_, args: Args| exchange_narrow(args) == args.word(3) as u32;
        "compareAndExchangeInt" => |_, args: Args| exchange_narrow(args) as i32;
        "compareAndSetLong" => |_, args: Args| exchange_wide(args) == args.word(3);
        "compareAndExchangeLong" => |_, args: Args| Value::Bits(exchange_wide(args));
        "compareAndSetReference" => |t, args: Args| exchange_reference(t, args) == args.object(3).raw();
        "compareAndExchangeReference" => |t, args: Args| t.handle(exchange_reference(t, args));
        "loadFence" => |_| fence(Ordering::Acquire);
        "storeFence" => |_| fence(Ordering::Release);
        "fullFence" => |_| fence(Ordering::SeqCst);

        "allocateMemory0" => |_, _: Handle, size: i64| reallocate(0, size);
        "reallocateMemory0" => |_, _: Handle, address: i64, size: i64| reallocate(address, size);
        "freeMemory0" => |_, _: Handle, address: i64| free(address);
        "setMemory0" => |_, args: Args| fill(args);
        "copyMemory0" => |_, args: Args| copy(args, 1);
        "copySwapMemory0" => |_, args: Args| copy(args, args.word(6) as usize);

        "objectFieldOffset0" => |t, _: Handle, (NonNull(field)): NonNull| i64::from(checked(t, field, false)?.offset);
        "staticFieldOffset0" => |t, _: Handle, (NonNull(field)): NonNull| i64::from(checked(t, field, true)?.offset);
        "staticFieldBase0" => |t, _: Handle, (NonNull(field)): NonNull| checked(t, field, true)?.class().mirror();
        "objectFieldOffset1" => |t, _: Handle, class: &Class, (NonNull(name)): NonNull| offset_by_name(t, class, name)?;
        "arrayBaseOffset0" => |t, _: Handle, class: &Class| element_of(t, class).map(|_| ARRAY_DATA_OFFSET as i32)?;
        "arrayIndexScale0" => |t, _: Handle, class: &Class| 1i32 << element_of(t, class)?.size_shift();
        "shouldBeInitialized0" => |_, _: Handle, class: &Class| !class.is_initialized();
        "ensureClassInitialized0" => |t, _: Handle, class: &Class| class.initialize(t)?;
        "allocateInstance" => |t, _: Handle, class: &Class| allocate_instance(t, class)?;
        "getLoadAverage0" => |_, _: Handle, (NonNull(loads)): NonNull, count: i32| load_average(loads, count);
    }
    "java/util/concurrent/atomic/AtomicLong" {
        "VMSupportsCS8" => |_| true;
    }
};

/// The address that an object and the offset after it name. With no object, the offset is the address.
#[inline]
fn address(args: Args, index: usize) -> usize {
    args.object(index).non_null().map_or(0, |object| object.address(0)).wrapping_add(args.word(index + 1) as usize)
}

#[inline]
fn read<T: Copy>(args: Args) -> T {
    // SAFETY: `Unsafe`'s caller vouches for the address.
    let value = unsafe { (address(args, 1) as *const T).read_unaligned() };
    fence(Ordering::Acquire);
    value
}

#[inline]
fn write<T>(args: Args, value: T) {
    // SAFETY: as in `read`.
    unsafe { (address(args, 1) as *mut T).write_unaligned(value) }
}

fn fenced(store: impl FnOnce()) {
    fence(Ordering::Release);
    store();
    fence(Ordering::SeqCst);
}

/// The slot may be a weak reference's referent.
fn get_reference(thread: &Thread, args: Args) -> Handle {
    thread.revive(Ref(read(args)))
}

fn put_reference(thread: &Thread, args: Args) {
    thread.before_store(address(args, 1));
    write(args, args.object(3).raw());
}

fn exchange_narrow(args: Args) -> u32 {
    // SAFETY: as in `read`.
    let word = unsafe { AtomicU32::from_ptr(address(args, 1) as *mut u32) };
    let (Ok(seen) | Err(seen)) =
        word.compare_exchange(args.word(3) as u32, args.word(4) as u32, Ordering::SeqCst, Ordering::SeqCst);
    seen
}

fn exchange_wide(args: Args) -> u64 {
    // SAFETY: as in `read`.
    let word = unsafe { AtomicU64::from_ptr(address(args, 1) as *mut u64) };
    let (Ok(seen) | Err(seen)) = word.compare_exchange(args.word(3), args.word(4), Ordering::SeqCst, Ordering::SeqCst);
    seen
}

fn exchange_reference(thread: &Thread, args: Args) -> Ref {
    thread.before_store(address(args, 1));
    Ref(exchange_narrow(args))
}

fn reallocate(address: i64, size: i64) -> i64 {
    // SAFETY: as in `read`.
    unsafe { libc::realloc(address as *mut _, size as usize) as i64 }
}

fn free(address: i64) {
    // SAFETY: as in `read`.
    unsafe { libc::free(address as *mut _) }
}

fn fill(args: Args) {
    // SAFETY: as in `read`.
    unsafe { (address(args, 1) as *mut u8).write_bytes(args.word(4) as u8, args.word(3) as usize) }
}

/// Copies, and reverses the bytes of each element.
fn copy(args: Args, element_size: usize) {
    let (target, size) = (address(args, 3) as *mut u8, args.word(5) as usize);
    // SAFETY: as in `read`.
    unsafe {
        std::ptr::copy(address(args, 1) as *const u8, target, size);
        if element_size > 1 {
            std::slice::from_raw_parts_mut(target, size).chunks_exact_mut(element_size).for_each(<[u8]>::reverse);
        }
    }
}

fn checked(thread: &Thread, object: Handle, must_be_static: bool) -> Java<&'static Field> {
    let field = reflect::field_of(object);
    if field.is_static() == must_be_static { Ok(field) } else { thread.throw_bare(Error::IllegalArgument) }
}

fn offset_by_name(thread: &Thread, class: &Class, name: Handle) -> Java<i64> {
    let name = name.to_mutf8();
    let field = class.fields().iter().find(|field| field.name.bytes() == name);
    field.map_or_else(|| thread.throw_bare(Error::Internal), |field| Ok(field.offset.into()))
}

fn element_of(thread: &Thread, class: &Class) -> Java<Type> {
    class.component().map_or_else(|| thread.throw_bare(Error::IllegalArgument), |component| Ok(component.ty))
}

/// An instance on which no constructor has run, of a class that may have one.
pub(crate) fn allocate_instance(thread: &Thread, class: &'static Class) -> Java<Handle> {
    if class.is(access::ABSTRACT | access::INTERFACE) {
        return thread.throw(Error::InstantiationException, class.external_name());
    }
    if class == class!("java/lang/Class").get(thread)? {
        let illegal = class!("java/lang/IllegalAccessException").get(thread)?;
        return thread.throw_object(thread.new_throwable(illegal, Some(thread.new_string("java.lang.Class")?))?);
    }
    class.initialize(thread)?;
    thread.new_instance(class)
}

fn load_average(loads: Handle, count: i32) -> i32 {
    // SAFETY: the count is within the array.
    loads.with_elements(|loads: &mut [f64]| unsafe {
        libc::getloadavg(loads.as_mut_ptr(), count.min(loads.len() as i32))
    })
}

/// Overwrites the constants that `Unsafe` expects the VM to set.
pub(crate) fn set_constants(thread: &Thread) -> Java<()> {
    const NAME: &str = "jdk/internal/misc/UnsafeConstants";
    let constants = class!(NAME).initialized(thread)?.mirror();
    constants.set(field!(NAME, "ADDRESS_SIZE0"), size_of::<usize>() as i32);
    // SAFETY: `sysconf` has no preconditions.
    constants.set(field!(NAME, "PAGE_SIZE"), unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as i32);
    constants.set(field!(NAME, "UNALIGNED_ACCESS"), 1u8);
    Ok(())
}
