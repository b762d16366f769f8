//! Publishes this crate's folder to the build script of `omptop`, which compiles the agent from it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::metadata=folder={}", env!("CARGO_MANIFEST_DIR"));
}
