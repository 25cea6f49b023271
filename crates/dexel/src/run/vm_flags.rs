//! The VM's layer of `java`'s command line: flags that become properties and assertion rules, and the way to the rest.

use std::fs;

use anyhow::{Context, Error, Result, bail};
use dexel_vm::options::{Assertions, VmOptions};

use super::{argument_files, hotspot_flags};

/// The options that the class library reads from a property. One whose property ends in a dot can be repeated, and
/// each use gets the next number.
const PROPERTY_OPTIONS: &[(&str, &str)] = &[
    ("--module-path", "jdk.module.path"),
    ("--upgrade-module-path", "jdk.module.upgrade.path"),
    ("--limit-modules", "jdk.module.limitmods"),
    ("--add-modules", "jdk.module.addmods."),
    ("--add-reads", "jdk.module.addreads."),
    ("--add-exports", "jdk.module.addexports."),
    ("--add-opens", "jdk.module.addopens."),
    ("--patch-module", "jdk.module.patch."),
    ("--enable-native-access", "jdk.module.enable.native.access."),
    ("--illegal-native-access", "jdk.module.illegal.native.access"),
    ("--sun-misc-unsafe-memory-access", "sun.misc.unsafe.memory.access"),
];

/// Those of them that take one of a few words.
const CHOICES: &[(&str, &[&str])] = &[
    ("--illegal-native-access", &["allow", "warn", "deny"]),
    ("--sun-misc-unsafe-memory-access", &["allow", "warn", "debug", "deny"]),
];

/// Only the VM's flag sets this property.
const DIRECT_MEMORY: &str = "sun.nio.MaxDirectMemorySize";

/// What `RuntimeMXBean.getInputArguments` leaves out.
const UNREPORTED: &[&str] = &["-Djava.class.path=", "-client", "-server"];

pub fn apply(vm: &mut VmOptions, options: Vec<String>) -> Result<()> {
    let options = expand_option_files(options)?;
    let lenient = options.iter().any(|option| option == "-XX:+IgnoreUnrecognizedVMOptions");
    for option in options {
        if !apply_one(vm, &option)? && !lenient {
            match option.strip_prefix("-XX:") {
                Some(flag) => bail!("Unrecognized VM option '{}'", flag.trim_start_matches(['+', '-'])),
                None => bail!("Unrecognized option: {option}"),
            }
        }
        if !UNREPORTED.iter().any(|prefix| option.starts_with(prefix)) {
            vm.vm_arguments.push(option);
        }
    }
    if !vm.java_agents.is_empty() {
        set_numbered(vm, "jdk.module.addmods.", "java.instrument");
    }
    if !vm.boot_class_path.is_empty() {
        let path = std::env::join_paths(&vm.boot_class_path)?;
        vm.set_property("jdk.boot.class.path.append", path.to_string_lossy());
    }
    Ok(())
}

fn expand_option_files(options: Vec<String>) -> Result<Vec<String>> {
    let mut expanded = Vec::with_capacity(options.len());
    for option in options {
        let Some(path) = option.strip_prefix("-XX:VMOptionsFile=") else {
            expanded.push(option);
            continue;
        };
        let text = fs::read_to_string(path).with_context(|| format!("Could not open options file '{path}'"))?;
        expanded.extend(argument_files::split_quoted(&text).with_context(|| format!("Unmatched quote in {path}"))?);
    }
    Ok(expanded)
}

/// Answers false if `option` is unknown.
fn apply_one(vm: &mut VmOptions, option: &str) -> Result<bool> {
    let (name, value) = option.split_once('=').unwrap_or((option, ""));
    if let Some(name) = name.strip_prefix("-D") {
        if ["java.ext.dirs", "java.endorsed.dirs"].contains(&name) && !["", "\"\""].contains(&value) {
            bail!("{option} is not supported. Use the class path or the upgrade module path instead.");
        }
        if name != DIRECT_MEMORY {
            vm.set_property(name, value);
        }
    } else if let Some((_, property)) = PROPERTY_OPTIONS.iter().find(|(known, _)| *known == name && name != option) {
        if CHOICES.iter().any(|(option, values)| *option == name && !values.contains(&value)) {
            bail!("Value specified to {name} not recognized: '{value}'");
        }
        if property.ends_with('.') { set_numbered(vm, property, value) } else { vm.set_property(property, value) }
    } else if name == "-XX:MaxDirectMemorySize" {
        let bytes = dexel_flags::size(value).map_err(|reason| Error::msg(format!("Invalid {option}: {reason}")))?;
        vm.set_property(DIRECT_MEMORY, bytes.to_string());
    } else if !apply_assertion_flag(&mut vm.assertions, option) {
        let synonym = hotspot_flags::synonym(option);
        let known = vm.parse_flag(synonym.as_deref().unwrap_or(option)).map_err(Error::msg)?;
        return Ok(known || hotspot_flags::has_no_effect(option)?);
    }
    Ok(true)
}

fn set_numbered(vm: &mut VmOptions, prefix: &str, value: &str) {
    let number = vm.properties.iter().filter(|(name, _)| name.starts_with(prefix)).count();
    vm.set_property(&format!("{prefix}{number}"), value);
}

fn apply_assertion_flag(assertions: &mut Assertions, option: &str) -> bool {
    let (name, scope) = option.split_once(':').unwrap_or((option, ""));
    let enable = name.starts_with("-e");
    match (name, scope) {
        ("-esa" | "-enablesystemassertions" | "-dsa" | "-disablesystemassertions", "") => {
            assertions.system_default = enable;
        }
        ("-ea" | "-enableassertions" | "-da" | "-disableassertions", _) => match scope.strip_suffix("...") {
            Some(package) => assertions.packages.push((package.to_owned(), enable)),
            None if scope.is_empty() => assertions.application_default = enable,
            None => assertions.classes.push((scope.to_owned(), enable)),
        },
        _ => return false,
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    fn configured(line: &str) -> Result<VmOptions> {
        let mut vm = VmOptions::new("jdk".into(), 17);
        apply(&mut vm, line.split(' ').map(str::to_owned).collect()).map(|()| vm)
    }

    #[test]
    fn module_options_become_properties() {
        let vm = configured("--add-opens=a/b=c -Dx=1 --add-opens=d/e=f --module-path=p -Dx=2=3 -Dy").unwrap();
        let properties: Vec<_> = vm.properties.iter().map(|(name, value)| format!("{name} {value}")).collect();
        let expected =
            ["jdk.module.addopens.0 a/b=c", "x 2=3", "jdk.module.addopens.1 d/e=f", "jdk.module.path p", "y "];
        assert_eq!(properties, expected);
    }

    #[test]
    fn the_narrowest_assertion_scope_wins() {
        let assertions = configured("-ea -da:a... -ea:a.b... -da:a.b.C -da:... -ea:java.util...").unwrap().assertions;
        let enabled = ["z.Z", "a.A", "a.b.c.D", "a.b.C", "Main"].map(|class| assertions.enabled_in(class, false));
        assert_eq!(enabled, [true, false, true, false, false]);
        assert_eq!(["java.util.List", "java.io.File"].map(|class| assertions.enabled_in(class, true)), [true, false]);
    }

    #[test]
    fn hotspot_flags_are_accepted_translated_or_refused() {
        let vm = configured("-XX:+UseG1GC -XX:MaxMetaspaceSize=1g -Xshare:auto -noverify -Xlog:gc*:file=gc.log:time")
            .unwrap();
        assert!(!vm.verify_application_classes);
        assert_eq!(vm.heap.log_file, Some("gc.log".into()));
        let error = |line| configured(line).unwrap_err().to_string();
        assert_eq!(error("-XX:+UseG2GC"), "Unrecognized VM option 'UseG2GC'");
        assert!(error("-agentlib:jdwp=server=y").contains("-agentlib:jdwp=server=y is not supported"));
        assert!(configured("-XX:+UseG2GC -XX:+IgnoreUnrecognizedVMOptions").is_ok());
    }
}
