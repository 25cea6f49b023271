//! The parts that plans are composed of. Each is written once, and knows nothing of when or why it runs.

pub mod compact;
pub mod crew;
pub mod evacuate;
pub mod mark;
pub mod references;
pub mod remembered;
pub mod sweep;
pub mod trace;
pub mod verify;
