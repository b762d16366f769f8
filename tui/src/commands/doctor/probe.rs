//! Asks a runtime which callbacks it has, by starting it under the agent in a process of its own.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs, mem};

use anyhow::{Result, ensure};

use crate::embedded;

/// Each callback's name and whether the runtime ever calls it, from the registrations in the event log.
pub fn callbacks(runtime: &Path) -> Result<Vec<(String, bool)>> {
    let log = tempfile::NamedTempFile::new()?;
    let mut probe = Command::new(env::current_exe()?);
    probe.arg("probe").arg(runtime).env("LD_PRELOAD", embedded::agent()?);
    probe.env("OMPTOP_MODE", "events").env("OMPTOP_LOG", log.path()).env_remove("OMP_TOOL");
    probe.stdout(Stdio::null()).stderr(Stdio::null()).status()?;
    Ok(fs::read_to_string(log.path())?.lines().filter_map(registration).collect())
}

fn registration(line: &str) -> Option<(String, bool)> {
    let (name, result) = line.split_once("register ")?.1.split_once(' ')?;
    Some((name.to_owned(), result == "always" || result.starts_with("sometimes")))
}

/// What the probing process does.
#[allow(unsafe_code)]
pub fn start(runtime: &Path) -> Result<()> {
    let path = std::ffi::CString::new(runtime.as_os_str().as_encoded_bytes())?;
    // SAFETY: both strings end in a null byte, and this process exists only to load the library.
    let function = unsafe {
        libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL);
        libc::dlsym(libc::RTLD_DEFAULT, c"omp_get_max_threads".as_ptr())
    };
    ensure!(!function.is_null(), "{} is no OpenMP runtime", runtime.display());
    // SAFETY: OpenMP gives the function this type.
    let omp_get_max_threads =
        unsafe { mem::transmute::<*mut libc::c_void, extern "C" fn() -> libc::c_int>(function) };
    omp_get_max_threads();
    Ok(())
}
