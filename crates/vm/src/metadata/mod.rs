//! Classes, their members and their loaders, as plain data in arenas.

pub mod arena;
pub mod body;
pub mod class;
pub mod field;
pub mod hints;
pub mod known;
pub mod loader;
pub mod method;
pub mod module;
pub mod symbol;
