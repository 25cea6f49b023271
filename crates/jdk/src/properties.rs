//! The system properties that the VM supplies.

use dexel_vm::vm;

const SYSTEM_LIBRARY_PATH: &str = "/usr/java/packages/lib:/usr/lib/x86_64-linux-gnu/jni:/lib/x86_64-linux-gnu:\
                                   /usr/lib/x86_64-linux-gnu:/usr/lib/jni:/usr/lib64:/lib64:/lib:/usr/lib";

/// The command line's properties, and a default for each that it leaves out.
pub(crate) fn all() -> Vec<(String, String)> {
    let options = &vm().options;
    let home = options.java_home.display();
    let library_path = std::env::var("LD_LIBRARY_PATH").map_or(String::new(), |path| path + ":") + SYSTEM_LIBRARY_PATH;
    let defaults = [
        ("java.home", home.to_string()),
        ("java.class.path", String::new()),
        ("java.library.path", library_path),
        ("sun.boot.library.path", format!("{home}/lib")),
        ("java.vm.specification.name", "Java Virtual Machine Specification".to_owned()),
        ("java.vm.specification.vendor", "Oracle Corporation".to_owned()),
        ("java.vm.specification.version", options.feature_version.to_string()),
        // Tools take this ending to mean a VM with an optimizing compiler.
        ("java.vm.name", "Dexel 64-Bit Server VM".to_owned()),
        ("java.vm.vendor", "Dexel".to_owned()),
        ("java.vm.version", format!("{}+dexel-{}", options.feature_version, env!("CARGO_PKG_VERSION"))),
        ("java.vm.info", options.jit.mode.description().to_owned()),
        ("jdk.debug", "release".to_owned()),
        ("sun.management.compiler", "Dexel Tiered Compilers".to_owned()),
        ("sun.nio.MaxDirectMemorySize", "-1".to_owned()),
    ];
    let missing = defaults.into_iter().filter(|(name, _)| options.property(name).is_none());
    missing.map(|(name, value)| (name.to_owned(), value)).chain(options.properties.iter().cloned()).collect()
}
