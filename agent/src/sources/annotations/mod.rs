//! Regions and commands that the program's own source asks for.

mod commands;
mod omptop_h;

pub use commands::control_tool;
