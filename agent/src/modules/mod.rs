//! The program's executable and libraries, as the agent's own list.
//!
//! The loader's functions take its locks and reset `dlerror`, so none of them is called. The list is copied from the
//! loader's while the loading thread holds that still, and a module's memory is read only while it must be loaded.
#![allow(unsafe_code)]

mod dynamic;
mod list;
mod module;
mod owner;

pub use dynamic::Symbol;
pub use list::{Literals, agent, all, at, follow_loader, forget_unmapped, is_preloaded, literals, unloads};
pub use module::Module;
pub use owner::{Owner, file_name, stem};
