//! `Object`, `String`, the floating-point bit casts, and references.

use std::time::Duration;

use dexel_abi::object::REFERENT_OFFSET;
use dexel_vm::jit::math;
use dexel_vm::objects::references;
use dexel_vm::{Args, Error, Handle, Java, Thread, Value};

use super::{NonNull, Table, natives};

const REFERENT: u32 = REFERENT_OFFSET as u32;

pub(super) const NATIVES: Table = natives! {
    "java/lang/Object" {
        "getClass" => |_, this: Handle| this.class().mirror();
        "hashCode" => |t, this: Handle| t.identity_hash(this);
        "clone" => |t, this: Handle| t.clone_object(this)?;
        "notify" => |t, this: Handle| t.monitor_notify(this, false)?;
        "notifyAll" => |t, this: Handle| t.monitor_notify(this, true)?;
        "wait" | "wait0" => |t, this: Handle, millis: i64| wait(t, this, millis)?;
    }
    "java/lang/String" {
        "intern" => |t, this: Handle| t.intern(this);
    }
    "java/lang/StringUTF16" {
        "isBigEndian" => |_| cfg!(target_endian = "big");
    }
    "java/lang/Float" | "java/lang/Double" {
        "floatToRawIntBits" | "intBitsToFloat" | "doubleToRawLongBits" | "longBitsToDouble" =>
            |_, args: Args| Value::Bits(args.word(0));
    }
    "java/lang/StrictMath" {
        "sqrt" => |_, value: f64| value.sqrt();
    }
    "java/lang/ref/Reference" | "java/lang/ref/PhantomReference" {
        "refersTo0" => |_, this: Handle, other: Handle| this.get_raw(REFERENT) == other.raw();
        "clear0" => |_, this: Handle| clear(this);
        "hasReferencePendingList" => |_| references::has_pending();
        "waitForReferencePendingList" => |t| references::await_pending(t);
        "getAndClearReferencePendingList" => |t| references::take_pending(t);
    }
    "java/lang/ref/Finalizer" {
        "isFinalizationEnabled" => |_| dexel_vm::vm().options.runs_finalizers;
        "reportComplete" => |_| ();
    }
    "java/lang/System" {
        "identityHashCode" => |t, object: Handle| object.non_null().map_or(0, |object| t.identity_hash(object));
        "arraycopy" => |t, source: Handle, from: i32, target: Handle, to: i32, count: i32|
            t.array_copy(source, from, target, to, count)?;
    }
    "jdk/internal/misc/Unsafe" {
        "throwException" => |t, _: Handle, (NonNull(exception)): NonNull| t.throw_object::<()>(exception)?;
    }
};

pub(super) const REPLACEMENTS: Table = natives! {
    "java/lang/Math" {
        "sin(" => |_, x: f64| math::sin(x);
        "cos(" => |_, x: f64| math::cos(x);
        "tan(" => |_, x: f64| math::tan(x);
        "exp(" => |_, x: f64| x.exp();
        "log(" => |_, x: f64| x.ln();
        "log10(" => |_, x: f64| x.log10();
        "pow(" => |_, x: f64, y: f64| math::pow(x, y);
    }
    "java/lang/ref/Reference" {
        "get" | "getFromInactiveFinalReference" => |t, this: Handle| t.revive(this.get_raw(REFERENT));
    }
};

fn wait(thread: &Thread, object: Handle, millis: i64) -> Java<()> {
    match u64::try_from(millis) {
        Ok(millis) => thread.monitor_wait(object, (millis != 0).then(|| Duration::from_millis(millis))),
        Err(_) => thread.throw(Error::IllegalArgument, "timeout value is negative"),
    }
}

/// No barrier: storing null makes nothing reachable, and logging the referent would keep it alive.
fn clear(reference: Handle) {
    reference.set(REFERENT, 0i32);
}
