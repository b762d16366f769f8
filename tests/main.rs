//! End-to-end tests: real compiled programs under the real `omptop` binary.

mod annotations;
mod as_root;
mod call_paths;
mod cluster;
mod commands;
mod constructs;
mod debug_forms;
mod event_log;
mod findings;
mod harmless;
mod kills;
mod launcher;
mod live_reading;
mod mpi;
mod names;
mod namesakes;
mod offload;
mod processes;
mod ranks;
mod recursion;
mod relay;
mod reports;
mod sampling;
mod starting;
pub mod support;
mod viewer;
