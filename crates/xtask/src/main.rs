//! Development commands, run as `cargo xtask COMMAND`.

mod compiler;
mod dex;
mod fuzz;
mod heap;
mod jvm;
mod kernels;
mod measure;
mod statistics;
mod watch;
mod workloads;

use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Command {
    /// Narrow a wrong result to a method and a pass
    Bisect(fuzz::BisectArguments),
    /// Measure and profile the compiler itself
    Compiler(compiler::Arguments),
    /// Time `dexel dex` beside D8, and compare the size of their code
    Dex(dex::Arguments),
    /// Check every tier and the dexer against the interpreter, on random Java methods
    Fuzz(fuzz::Arguments),
    /// Measure the collector: stutter, cost and memory
    Heap(heap::Arguments),
    /// Time the warmed-up kernels of benchmarks/kernels beside HotSpot
    Kernels(kernels::Arguments),
    /// Run the real programs of benchmarks/workloads beside HotSpot, and compare results and cost
    Workloads(workloads::Arguments),
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Bisect(arguments) => fuzz::bisect(arguments),
        Command::Compiler(arguments) => compiler::main(arguments),
        Command::Dex(arguments) => dex::main(arguments),
        Command::Fuzz(arguments) => fuzz::main(arguments),
        Command::Heap(arguments) => heap::main(arguments),
        Command::Kernels(arguments) => kernels::main(arguments),
        Command::Workloads(arguments) => workloads::main(arguments),
    }
}
