//! Loading, linking and initializing classes, and resolving what their code names (JVMS chapter 5).

pub mod access;
pub mod arrays;
pub mod boot_path;
mod constraints;
pub mod define;
pub mod dex;
pub mod dispatch;
pub mod dynamic;
mod initialize;
mod layout;
mod load;
pub mod lookup;
pub mod mirror;
pub mod pool;
pub mod redefine;
pub mod resolve;
pub mod site;
mod spin;
pub(crate) mod unload;
mod verify;
mod vtable;
