//! Makes the executable stand for `libjvm.so`, which the JDK's native libraries need to find already loaded.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var_os("CARGO_FEATURE_RUNTIME").is_some() {
        println!("cargo::rustc-link-arg-bins=-Wl,-soname,libjvm.so");
        // An image names the build that made it.
        println!("cargo::rustc-link-arg-bins=-Wl,--build-id");
        for prefix in ["JVM_", "JNI_", "jio_"] {
            println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol={prefix}*");
        }
    }
}
