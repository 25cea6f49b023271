mod layout;
pub mod optimizing;
mod regalloc;
mod stubs;
pub mod x64;

pub use layout::{frame_layout, site_units};
pub use stubs::Stubs;
pub use target::{
    BaselineCode, BaselineCompiler, CpuFeatures, FAR_JUMP_SIZE, Recording, Relocation, disassemble, far_jump,
    instruction_length, relocate,
};
/// The one place that chooses the processor. Another target is a module with the same public items.
use x64 as target;
