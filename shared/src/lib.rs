//! The segment that joins omptop's agent to its viewer: layout, writer, reader and launch handshake.

mod kind;
pub mod snapshot;

pub use kind::{Kind, Phase};
