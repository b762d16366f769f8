//! Where profiles come from.

pub mod naming;
