//! The foreign function API. The JDK works out where each argument goes; the VM makes the call.

mod downcall;
mod storage;
mod upcall;

use dexel_vm::{Args, Handle};

use crate::natives::{Table, natives};

pub(crate) const NATIVES: Table = natives! {
    "jdk/internal/vm/ForeignLinkerSupport" {
        "isSupported0" => |_| true;
    }
    "jdk/internal/foreign/abi/NativeEntryPoint" {
        "registerNatives" => |_| ();
        "makeDowncallStub" => |t, ty: Handle, _: Handle, arguments: Handle, results: Handle, _: bool, _: i32, may_block: bool|
            downcall::Downcall::new(t, ty, arguments, results, may_block)?.into_address();
        "freeDowncallStub0" => |_, address: i64| downcall::Downcall::free(address);
    }
    "java/lang/invoke/MethodHandle" {
        "linkToNative" => |t, args: Args| downcall::call(t, args);
    }
    "jdk/internal/foreign/abi/UpcallLinker" {
        "registerNatives" => |_| ();
        "makeUpcallStub" => |t, target: Handle, _: Handle, registers: Handle| upcall::make(t, target, registers)?;
    }
    "jdk/internal/foreign/abi/UpcallStubs" {
        "registerNatives" => |_| ();
        "freeUpcallStub0" => |_, address: i64| upcall::free(address as usize);
    }
};
