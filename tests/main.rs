//! End-to-end tests: real compiled programs under the real `omptop` binary.

mod cluster;
mod commands;
mod launcher;
mod names;
mod relay;
pub mod support;
mod viewer;
