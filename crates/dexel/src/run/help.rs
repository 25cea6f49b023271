//! `dexel run --help`.

use std::io::{self, Write};
use std::process::ExitCode;

use dexel_heap::HeapOptions;
use dexel_vm::jit_options::JitOptions;
use dexel_vm::options::VmOptions;

const LAUNCHER: &str = "\
Run a Java program on the class library of the JDK that JAVA_HOME names, else of the java on the PATH.

Usage: dexel run [OPTIONS] CLASS [ARGUMENTS]
       dexel run [OPTIONS] -jar FILE [ARGUMENTS]
       dexel run [OPTIONS] -m MODULE[/CLASS] [ARGUMENTS]
       dexel run [OPTIONS] FILE.java [ARGUMENTS]

Examples:
  dexel run Hello.java
  dexel run -ea -cp 'classes:lib/*' com.example.Main
  dexel run -Xmx2g -jar app.jar input.txt

Launching:
  -cp, --class-path PATH                   jars, folders and DEX, parted by colons; DIR/* is each jar in DIR
  -DNAME=VALUE                             set a system property
  -ea[:SCOPE], -da[:SCOPE]                 assertions on or off, everywhere or in a CLASS or PACKAGE...
  -esa, -dsa                               the same for the JDK's classes
  --source VERSION                         take the file as source code of that Java version
  @FILE                                    read more arguments from a file
  --zygote SOCKET                          first of all: run in a child of `dexel zygote`
  --dry-run                                load the main class, but do not run it
  -version, --version                      print the version to stderr or stdout, and exit
  -showversion, --show-version             print it and go on
  -XshowSettings[:CATEGORY]                print the settings and go on

Modules:
  -p, --module-path PATH                   where to find modules (also --upgrade-module-path)
  --add-modules A,B                        more root modules (also --limit-modules)
  --add-opens MODULE/PACKAGE=A,B           open a package (also --add-exports, --add-reads)
  --patch-module MODULE=PATH               override a module's classes
  --enable-native-access A,B               allow restricted methods
  --list-modules, -d MODULE                list or describe modules, and exit (also --validate-modules)
";

const CLOSING: &str = "\
-XX:-Name turns a switch off. HotSpot's other tuning flags are accepted and have no effect.
Options are also read from JAVA_TOOL_OPTIONS, JDK_JAVA_OPTIONS and _JAVA_OPTIONS, and the class path from CLASSPATH.
";

pub fn print(to_stderr: bool, status: u8) -> ExitCode {
    let text = format!(
        "{LAUNCHER}\nRuntime:\n{}\nHeap:\n{}\nCompilers:\n{}\n{CLOSING}",
        dexel_flags::help(VmOptions::FLAGS),
        dexel_flags::help(HeapOptions::FLAGS),
        dexel_flags::help(JitOptions::FLAGS),
    );
    let output: &mut dyn Write = if to_stderr { &mut io::stderr() } else { &mut io::stdout() };
    output.write_all(text.as_bytes()).map_or(ExitCode::FAILURE, |()| status.into())
}
