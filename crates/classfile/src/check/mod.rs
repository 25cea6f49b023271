//! Format checking (JVMS 4.8), as strict as HotSpot's and no stricter.

mod attributes;
mod code;
mod constants;
mod members;
pub mod names;

use std::borrow::Cow;

use crate::{ClassFile, ConstantPool, FormatError, FormatErrorKind, Version, access, mutf8, tag};

/// The first major version of each release whose rules differ.
mod since {
    pub const JAVA_1: u16 = 45;
    pub const JAVA_5: u16 = 49;
    pub const JAVA_6: u16 = 50;
    pub const JAVA_7: u16 = 51;
    pub const JAVA_8: u16 = 52;
    pub const JAVA_9: u16 = 53;
    pub const JAVA_11: u16 = 55;
    pub const JAVA_12: u16 = 56;
    pub const JAVA_16: u16 = 60;
    pub const JAVA_17: u16 = 61;
}

const PREVIEW_MINOR: u16 = u16::MAX;
const OBJECT: &[u8] = b"java/lang/Object";

type Checked<T = ()> = Result<T, FormatError>;

/// Fails with the message and the class's name unless the condition holds.
macro_rules! require {
    ($checker:expr, $condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($checker.error(format_args!($($message)+)));
        }
    };
}
use require;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Everything,
    /// Methods have no code here.
    Outline,
    ExceptVariables,
}

struct Checker<'a> {
    class: &'a ClassFile<'a>,
    pool: ConstantPool<'a>,
    major: u16,
    extent: Extent,
    /// By pool index, the roles in which a text has been found legal.
    legal_as: Vec<u8>,
    /// How many bootstrap methods the constants need.
    bootstrap_methods: usize,
    /// Room for one method's local variables, and whether each has a signature.
    variables: Vec<(u64, bool)>,
}

impl Version {
    /// Checks that a runtime whose own class files have the major version `newest` can run the class `name`.
    pub fn check(self, name: &[u8], newest: u16, preview_enabled: bool) -> Result<(), FormatError> {
        let Version { major, minor } = self;
        let is_plain = minor == 0 || major < since::JAVA_12;
        let is_enabled_preview = minor == PREVIEW_MINOR && major == newest && preview_enabled;
        if (since::JAVA_1..=newest).contains(&major) && (is_plain || is_enabled_preview) {
            return Ok(());
        }
        let (name, version) = (mutf8::to_string(name), format!("(class file version {major}.{minor})"));
        let message = if major < since::JAVA_1 {
            format!("{name} {version} was compiled with an invalid major version")
        } else if major > newest {
            format!(
                "{name} has been compiled by a more recent version of the Java Runtime {version}, this version of the \
                 Java Runtime only recognizes class file versions up to {newest}.0"
            )
        } else if minor != PREVIEW_MINOR {
            format!("{name} {version} was compiled with an invalid non-zero minor version")
        } else if major != newest {
            format!(
                "{name} {version} was compiled with preview features that are unsupported. This version of the Java \
                 Runtime only recognizes preview features for class file version {newest}.{PREVIEW_MINOR}"
            )
        } else {
            format!("Preview features are not enabled for {name} {version}. Try running with '--enable-preview'")
        };
        Err(FormatError { kind: FormatErrorKind::UnsupportedVersion, message: message.into() })
    }
}

impl ClassFile<'_> {
    /// Checks everything but the version, the bytecode and the insides of annotations.
    pub fn check_format(&self) -> Result<(), FormatError> {
        self.check(Extent::Everything)
    }

    /// As [`ClassFile::check_format`], for a file in which no method has code.
    pub fn check_outline(&self) -> Result<(), FormatError> {
        self.check(Extent::Outline)
    }

    /// As [`ClassFile::check_format`], but for the tables of local variables. Bytecode rewriters often leave those wrong,
    /// and Android's tools do not mind.
    pub fn check_except_variables(&self) -> Result<(), FormatError> {
        self.check(Extent::ExceptVariables)
    }

    fn check(&self, extent: Extent) -> Checked {
        let (pool, major) = (self.pool(), self.version.major);
        let legal_as = vec![0; self.pool_offsets.len()];
        let mut checker =
            Checker { class: self, pool, major, extent, legal_as, bootstrap_methods: 0, variables: Vec::new() };
        checker.check_not_module(self.access)?;
        checker.check_constants()?;
        checker.check_header()?;
        checker.check_fields()?;
        checker.check_methods()?;
        checker.check_class_attributes()
    }
}

impl<'a> Checker<'a> {
    fn name(&self) -> Cow<'a, str> {
        mutf8::to_string(self.class.name())
    }

    fn text(&self, index: u16) -> Cow<'a, str> {
        mutf8::to_string(self.pool.utf8(index))
    }

    #[cold]
    fn error(&self, message: std::fmt::Arguments<'_>) -> FormatError {
        FormatError::new(format!("{message} in class file {}", self.name()))
    }

    #[inline]
    fn is_class(&self, index: u16) -> bool {
        self.pool.tag(index) == tag::CLASS
    }

    #[inline]
    fn is_utf8(&self, index: u16) -> bool {
        self.pool.tag(index) == tag::UTF8
    }

    fn check_not_module(&self, flags: u16) -> Checked {
        if self.major >= since::JAVA_9 && flags & access::MODULE != 0 {
            let message = format!("{} is not a class because access_flag ACC_MODULE is set", self.name());
            return Err(FormatError { kind: FormatErrorKind::NotAClass, message: message.into() });
        }
        Ok(())
    }

    fn check_class_flags(&self, flags: u16) -> Checked {
        self.check_not_module(flags)?;
        let has = |mask| flags & mask != 0;
        let is_modern = self.major >= since::JAVA_5;
        let is_illegal = if has(access::INTERFACE) {
            has(access::FINAL)
                || (!has(access::ABSTRACT) && self.major >= since::JAVA_6)
                || (is_modern && has(access::SUPER | access::ENUM))
        } else {
            (has(access::ABSTRACT) && has(access::FINAL)) || (is_modern && has(access::ANNOTATION))
        };
        if is_illegal {
            return Err(FormatError::new(format!("Illegal class modifiers in class {}: 0x{flags:X}", self.name())));
        }
        Ok(())
    }

    fn check_header(&self) -> Checked {
        let ClassFile { this_class, super_class, .. } = *self.class;
        self.check_class_flags(self.class.access)?;
        require!(self, self.is_class(this_class), "Invalid this class index {this_class} in constant pool");
        require!(self, !self.class.name().starts_with(b"["), "Bad class name");
        let has_legal_super = if super_class == 0 { self.class.name() == OBJECT } else { self.is_class(super_class) };
        require!(self, has_legal_super, "Invalid superclass index {super_class}");
        let super_name = self.pool.class_name(super_class);
        require!(self, !super_name.starts_with(b"["), "Bad superclass name");
        require!(
            self,
            !self.class.is_interface() || super_name == OBJECT,
            "Interfaces must have java.lang.Object as superclass"
        );
        for interface in self.class.interfaces() {
            require!(self, self.is_class(interface), "Interface name has bad constant pool index {interface}");
            require!(self, !self.pool.class_name(interface).starts_with(b"["), "Bad interface name");
        }
        if let Some(name) = duplicate(self.class.interfaces().map(|index| self.pool.class_name(index)).collect()) {
            return Err(self.error(format_args!("Duplicate interface name \"{}\"", mutf8::to_string(name))));
        }
        Ok(())
    }
}

fn duplicate<T: Ord + Copy>(mut items: Vec<T>) -> Option<T> {
    items.sort_unstable();
    items.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0])
}
