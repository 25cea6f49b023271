//! Images: classes that are loaded, verified and linked ahead of time, with profiles and optimized code.
//!
//! Metadata, fixed objects and code all live at fixed addresses, so an image is those ranges of a builder's memory,
//! and loading it is mapping them. The builder runs no Java code at all: only classes that have no initializer are
//! initialized, and each run executes every other initializer itself.
//!
//! A run's [`Profile`] says what to put in. `build` makes the image, `file` stores and maps it, `adopt` joins it to
//! the running library, and `stale` takes out whatever no longer matches the class path. The classes of
//! other loaders are `matched` by content as they are defined.

pub(crate) mod adopt;
mod build;
pub(crate) mod builder;
mod class_path;
mod file;
pub(crate) mod matched;
pub(crate) mod needs;
pub(crate) mod origin;
mod profile;
mod record;
mod replay;
mod search;
mod stale;
mod stand_ins;
pub(crate) mod tables;

pub use adopt::{activate, is_current};
pub use build::{Filter, Request, Summary, build};
pub use buildid::build_id;
pub use class_path::Stamp;
pub use file::ImageFile;
pub(crate) use file::Opened;
pub use profile::Profile;
pub use record::{novelty, record};
