//! The numbers of the file format that the reader and the writer share.

pub const HEADER_SIZE: usize = 0x70;
pub const ENDIAN_TAG: u32 = 0x1234_5678;
pub const NO_INDEX: u32 = u32::MAX;
pub const CHECKSUM: std::ops::Range<usize> = 8..12;
pub const SIGNATURE: std::ops::Range<usize> = 12..32;

/// Types of map entries.
pub mod section {
    pub const HEADER: u16 = 0;
    pub const STRING_IDS: u16 = 1;
    pub const TYPE_IDS: u16 = 2;
    pub const PROTO_IDS: u16 = 3;
    pub const FIELD_IDS: u16 = 4;
    pub const METHOD_IDS: u16 = 5;
    pub const CLASS_DEFS: u16 = 6;
    pub const CALL_SITE_IDS: u16 = 7;
    pub const METHOD_HANDLES: u16 = 8;
    pub const MAP: u16 = 0x1000;
    pub const TYPE_LISTS: u16 = 0x1001;
    pub const ANNOTATION_SET_LISTS: u16 = 0x1002;
    pub const ANNOTATION_SETS: u16 = 0x1003;
    pub const CLASS_DATA: u16 = 0x2000;
    pub const CODE: u16 = 0x2001;
    pub const STRING_DATA: u16 = 0x2002;
    pub const DEBUG_INFO: u16 = 0x2003;
    pub const ANNOTATIONS: u16 = 0x2004;
    pub const ENCODED_ARRAYS: u16 = 0x2005;
    pub const ANNOTATION_DIRECTORIES: u16 = 0x2006;
}

/// Tags of encoded values.
pub mod tag {
    pub const BYTE: u8 = 0x00;
    pub const SHORT: u8 = 0x02;
    pub const CHAR: u8 = 0x03;
    pub const INT: u8 = 0x04;
    pub const LONG: u8 = 0x06;
    pub const FLOAT: u8 = 0x10;
    pub const DOUBLE: u8 = 0x11;
    pub const METHOD_TYPE: u8 = 0x15;
    pub const METHOD_HANDLE: u8 = 0x16;
    pub const STRING: u8 = 0x17;
    pub const TYPE: u8 = 0x18;
    pub const FIELD: u8 = 0x19;
    pub const METHOD: u8 = 0x1a;
    pub const ENUM: u8 = 0x1b;
    pub const ARRAY: u8 = 0x1c;
    pub const ANNOTATION: u8 = 0x1d;
    pub const NULL: u8 = 0x1e;
    pub const BOOLEAN: u8 = 0x1f;
}

/// Opcodes of the debug-information state machine.
pub mod debug {
    pub const END: u8 = 0;
    pub const ADVANCE_ADDRESS: u8 = 1;
    pub const ADVANCE_LINE: u8 = 2;
    pub const START_LOCAL: u8 = 3;
    pub const START_GENERIC_LOCAL: u8 = 4;
    pub const END_LOCAL: u8 = 5;
    pub const RESTART_LOCAL: u8 = 6;
    pub const PROLOGUE_END: u8 = 7;
    pub const EPILOGUE_BEGIN: u8 = 8;
    pub const SET_FILE: u8 = 9;
    pub const FIRST_SPECIAL: u8 = 10;
    pub const LINE_BASE: i32 = -4;
    pub const LINE_RANGE: u32 = 15;
}

/// Who can see an annotation.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Visibility {
    Build,
    Runtime,
    /// Metadata that class files keep in attributes: signatures, inner classes, thrown exceptions.
    System,
}

/// What a method handle does.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum HandleKind {
    StaticPut,
    StaticGet,
    InstancePut,
    InstanceGet,
    InvokeStatic,
    InvokeInstance,
    InvokeConstructor,
    InvokeDirect,
    InvokeInterface,
}

impl HandleKind {
    pub(crate) const ALL: [HandleKind; 9] = {
        use HandleKind::*;
        [
            StaticPut,
            StaticGet,
            InstancePut,
            InstanceGet,
            InvokeStatic,
            InvokeInstance,
            InvokeConstructor,
            InvokeDirect,
            InvokeInterface,
        ]
    };

    /// Whether the handle's member is a field, and not a method.
    pub fn is_field(self) -> bool {
        (self as u8) < HandleKind::InvokeStatic as u8
    }
}
