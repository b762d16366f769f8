//! Names the agent in the variables through which Kokkos and NVTX find their tool.

use std::env;
use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::interpose::call_function;
use crate::settings::{self, Mode};
use crate::sys::loader::{self, Scope};

const NVTX: &CStr = c"NVTX_INJECTION64_PATH";
const KOKKOS: &CStr = c"KOKKOS_TOOLS_LIBS";
/// Kokkos reads only this before version 3.7. Later ones warn of it, and abort if the two differ.
const OLD_KOKKOS: &CStr = c"KOKKOS_PROFILE_LIBRARY";

/// Only a preloaded agent starts early enough to change the environment safely.
pub fn offer_as_tool() {
    let agent = loader::agent().name.as_c_str();
    let path = Path::new(OsStr::from_bytes(agent.to_bytes()));
    let is_preloaded = env::var_os("LD_PRELOAD").is_some_and(|list| {
        let mut libraries = list.as_bytes().split(|byte| b": ".contains(byte));
        libraries.any(|library| Path::new(OsStr::from_bytes(library)).file_name() == path.file_name())
    });
    if !is_preloaded || settings::get().mode == Mode::Off {
        return;
    }
    let is_agent =
        |variable: &CStr| env::var_os(OsStr::from_bytes(variable.to_bytes())).map(|tool| tool == path);
    // A shell has functions of these names that work on its own variables, so take the C library's.
    let call = |function: &CStr, variable: &CStr| {
        let arguments = [variable.as_ptr() as usize, agent.as_ptr() as usize, 0];
        Scope::NEXT.symbol(function).map(|function| call_function(function, arguments));
    };
    let set_unless_set = |variable| call(c"setenv", variable);

    set_unless_set(NVTX);
    let has_option = env::args_os().any(|argument| argument.as_bytes().starts_with(b"--kokkos-tools-lib"));
    if has_option || [KOKKOS, OLD_KOKKOS].map(is_agent).contains(&Some(false)) {
        // The user has chosen another tool, perhaps after the agent in a parent process made its offer.
        for variable in [KOKKOS, OLD_KOKKOS].into_iter().filter(|variable| is_agent(variable) == Some(true)) {
            call(c"unsetenv", variable);
        }
    } else {
        set_unless_set(KOKKOS);
        // Kokkos::initialize(InitArguments), which 3.7 dropped.
        if Scope::GLOBAL.symbol(c"_ZN6Kokkos10initializeENS_13InitArgumentsE").is_some() {
            set_unless_set(OLD_KOKKOS);
        }
    }
}
