//! Leaf routines: functions of the runtime that compiled code calls directly. None throws or stops for the collector.

/// Arguments are already checked: arrays are not null, and ranges lie within them.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(u8)]
pub enum Routine {
    FloatRem,
    DoubleRem,
}
