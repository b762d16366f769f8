//! End-to-end tests: real compiled programs under the real `omptop` binary.

pub mod support;
