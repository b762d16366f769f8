//! End-to-end tests: real compiled programs under the real `omptop` binary.

mod launcher;
mod names;
pub mod support;
