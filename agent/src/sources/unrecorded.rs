//! Finds the ways by which a program reaches OpenMP or MPI past the agent, and names the library in a warning.

use std::sync::Arc;

use omptop_shared::library::static_libgomp_warning;

use super::{gomp, ompt};
use crate::modules::{self, Module, Owner, file_name};
use crate::process::{self, warn};
use crate::settings::{self, Mode};
use crate::sys::maps;

/// `unchanged` are those of the new modules that could not be wrapped.
pub fn check_new_modules(new: &[Arc<Module>], unchanged: &[Arc<Module>]) {
    for module in unchanged.iter().filter(|module| module.owner != Owner::CLibrary) {
        warn(format!(
            "Calls in {} are not recorded: the system does not let omptop change its tables, or too many \
             runtimes are loaded.",
            file_name(&module.path())
        ));
    }
    let has_libgomp = gomp::has_been_loaded(new);
    for module in new.iter().filter(|module| module.owner == Owner::Program) {
        if gomp::is_linked_into(module) {
            warn(static_libgomp_warning(&module.path()));
        }
        let unknown =
            Vec::from_iter(has_libgomp.then(|| gomp::unknown_imports(module)).into_iter().flatten());
        if !unknown.is_empty() {
            warn(format!(
                "{} calls {}, which this omptop does not know, so waits in there count as work. Update omptop.",
                file_name(&module.path()),
                unknown.join(", ")
            ));
        }
    }
}

pub fn check_at_exit() {
    if settings::get().mode != Mode::Off {
        ompt::warn_if_silent();
        check_mappings();
        process::give_early_warnings();
    }
}

/// Looks for a runtime that the loader has not announced, as in a namespace of `dlmopen`.
pub(super) fn check_mappings() {
    if !modules::is_preloaded() {
        return;
    }
    let known = modules::all();
    for mapping in maps::mapped_files().iter().filter(|mapping| mapping.is_code) {
        let is_known = || known.iter().any(|module| module.addresses.contains(&mapping.addresses.start));
        if Owner::of(&mapping.path).is_runtime() && !is_known() {
            warn(format!(
                "{} was loaded out of omptop's reach, as by dlmopen, so its calls are not recorded and count as \
                 serial time. Load it with dlopen.",
                file_name(&mapping.path)
            ));
        }
    }
}
