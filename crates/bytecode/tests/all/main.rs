mod analyses;
mod assembler;
#[path = "../../../classfile/tests/all/builder.rs"]
mod builder;
mod class_decoder;
mod class_verifier;
mod dex;
mod dex_builder;
mod equivalence;
mod hierarchy;
