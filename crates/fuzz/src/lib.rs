//! Finds wrong code: writes seeded random Java programs, runs them by every road, and bisects a difference.

mod bisect;
mod expressions;
mod runner;
mod statements;
mod trial;

pub use bisect::bisect;
pub use runner::Runner;
pub use trial::Trial;
