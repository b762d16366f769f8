//! Which OpenMP runtime a library is, and what it will report.

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;

use omptop_shared::library::{Library, Vendor, stem};

use super::{Check, probe};

/// Nothing for a library that is no OpenMP runtime.
pub fn examine(library: &Path) -> Vec<Check> {
    let Some(Library::OpenMp(vendor)) = Library::of(library) else { return Vec::new() };
    match vendor {
        Vendor::Gnu => vec![
            Check::good("runtime", format!("GCC's libgomp, {}", library.display())),
            Check::good(
                "callbacks",
                "none needed: its calls are wrapped; static loops, single and masked make none",
            ),
        ],
        Vendor::Llvm => examine_ompt(
            library,
            "LLVM",
            "use a libomp built with LIBOMP_OMPT_SUPPORT=ON, as distributions ship it",
        ),
        Vendor::Intel => examine_ompt(library, "Intel", "use the libiomp5 of oneAPI"),
        Vendor::Nvidia => examine_ompt(library, "NVIDIA", "compile and link with -mp=ompt"),
        Vendor::Cray => examine_ompt(library, "Cray", "use a newer Cray compiler"),
    }
}

/// Starts the runtime and lists its callbacks. `cure` is the advice for one that starts no tool.
fn examine_ompt(library: &Path, vendor: &str, cure: &str) -> Vec<Check> {
    let callbacks = probe::callbacks(library).unwrap_or_default();
    let names = |wanted| {
        Vec::from_iter(callbacks.iter().filter(|(_, works)| *works == wanted).map(|(name, _)| name.as_str()))
    };
    let (supported, missing) = (names(true), names(false));
    let mut checks =
        vec![Check::good("runtime", format!("{vendor}'s {}, {}", stem(library), library.display()))];
    if supported.is_empty() {
        checks.push(Check::fault("callbacks", "none: the runtime started no tool", cure));
        return checks;
    }
    checks.extend(supported.chunks(4).map(|names| Check::good("callbacks", names.join(" "))));
    if !missing.is_empty() {
        let found = format!("not supported: {}", missing.join(" "));
        checks.push(Check::note(
            "callbacks",
            found,
            "a newer runtime may have them; what is not reported shows as unknown",
        ));
    }
    checks
}

/// The runtimes in the loader's cache.
pub fn installed() -> Vec<Check> {
    let cache = Command::new("/sbin/ldconfig").arg("--print-cache").output();
    let cache = cache.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    let libraries = cache.lines().filter_map(|line| Some(Path::new(line.split_once(" => ")?.1)));
    let (mut seen, mut checks) = (HashSet::new(), Vec::new());
    for runtime in libraries.filter(|library| matches!(Library::of(library), Some(Library::OpenMp(_)))) {
        // The cache lists a file under each of its links.
        if seen.insert(runtime.canonicalize().ok()) {
            checks.extend(examine(runtime));
        }
    }
    if checks.is_empty() {
        checks.push(Check::note(
            "runtime",
            "none in the system's folders",
            "name a program: `omptop doctor PROGRAM`",
        ));
    }
    checks
}
