//! Writes the embedded DEX to a file. An Android library would hand it to `InMemoryDexClassLoader` through JNI.
//!
//! ```sh
//! cargo run && dexel run -cp greeter.dex Greeter
//! ```

const DEX: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/classes.dex"));

fn main() -> std::io::Result<()> {
    std::fs::write("greeter.dex", DEX)
}
