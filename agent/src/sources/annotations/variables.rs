//! Names the agent in the variables through which Kokkos and NVTX find their tool.

use std::env;
use std::ffi::{CStr, CString, OsStr};
use std::os::unix::ffi::OsStrExt;

use crate::interpose::call_function;
use crate::modules::{self, Owner};

const NVTX: &CStr = c"NVTX_INJECTION64_PATH";
const KOKKOS: &CStr = c"KOKKOS_TOOLS_LIBS";
/// Kokkos reads only this before version 3.7. Later ones warn of it, and abort if the two differ.
const OLD_KOKKOS: &CStr = c"KOKKOS_PROFILE_LIBRARY";

/// Only a preloaded agent starts early enough to change the environment safely.
pub fn offer_as_tool() {
    // With the mode `off` the list is empty. None of the first modules is ever unloaded.
    let modules = modules::all();
    let Some(path) = modules::is_preloaded().then(modules::agent).flatten().map(|agent| agent.name.clone())
    else {
        return;
    };
    let Ok(agent) = CString::new(path.as_os_str().as_bytes()) else { return };
    let is_agent =
        |variable: &CStr| env::var_os(OsStr::from_bytes(variable.to_bytes())).map(|tool| tool == path);
    // A shell has functions of these names that work on its own variables, so take the C library's.
    let call = |function: &str, variable: &CStr| {
        let mut c_library = modules.iter().filter(|module| module.owner == Owner::CLibrary);
        // MemorySanitizer must see the call, or it takes the new variable for uninitialised memory.
        let intercepted = modules[0].definitions(&format!("__interceptor_{function}")).next();
        if let Some(function) =
            intercepted.or_else(|| c_library.find_map(|module| module.definitions(function).next()))
        {
            // SAFETY: both functions take a name first, and `setenv` then a value and whether to replace one.
            unsafe {
                call_function(function.address, [variable.as_ptr() as usize, agent.as_ptr() as usize, 0])
            };
        }
    };
    let set_unless_set = |variable| call("setenv", variable);

    set_unless_set(NVTX);
    let has_option = env::args_os().any(|argument| argument.as_bytes().starts_with(b"--kokkos-tools-lib"));
    if has_option || [KOKKOS, OLD_KOKKOS].map(is_agent).contains(&Some(false)) {
        // The user has chosen another tool, perhaps after the agent in a parent process made its offer.
        for variable in [KOKKOS, OLD_KOKKOS].into_iter().filter(|variable| is_agent(variable) == Some(true)) {
            call("unsetenv", variable);
        }
    } else {
        set_unless_set(KOKKOS);
        // Kokkos::initialize(InitArguments), which 3.7 dropped.
        if modules.iter().any(|module| module.defines("_ZN6Kokkos10initializeENS_13InitArgumentsE")) {
            set_unless_set(OLD_KOKKOS);
        }
    }
}
