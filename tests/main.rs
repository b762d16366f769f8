//! End-to-end tests: real compiled programs under the real `omptop` binary.

mod annotations;
mod cluster;
mod commands;
mod event_log;
mod findings;
mod launcher;
mod names;
mod offload;
mod relay;
pub mod support;
mod viewer;
