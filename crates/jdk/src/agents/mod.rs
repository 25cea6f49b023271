//! Java agents: `java.lang.instrument`, and the socket through which tools attach to a running VM.

pub(crate) mod attach;
mod instrumentation;
mod load;
mod transform;

pub(crate) use instrumentation::NATIVES;
pub(crate) use load::start_from_command_line;
