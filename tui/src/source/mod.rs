//! Where profiles come from.

pub mod job;
pub mod listing;
pub mod naming;
pub mod sweep;
