//! The library that omptop preloads into a program: thin event sources that feed one recorder.

mod interpose;
mod process;
mod recorder;
mod sampler;
mod settings;
mod slots;
mod sources;
mod sys;
mod unwind;

/// A program's own `malloc` may take OpenMP locks, and so must not be called from inside the agent.
#[global_allocator]
static ALLOCATOR: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;
