//! The objects of `java.lang.reflect`, and calls through them.

mod call;
mod members;

pub(crate) use call::{construct, invoke, widen};
pub(crate) use members::{
    class_array, field_of, method_of, new_executable, new_field, parameters, raw_bytes, record_components, signature,
};
