//! The verifier's view of the loaded classes.

use crate::{Class, Java, Thread};

pub(super) fn verify(_thread: &Thread, _class: &'static Class) -> Java<()> {
    Ok(())
}
