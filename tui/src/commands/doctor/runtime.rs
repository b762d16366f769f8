//! Which OpenMP runtime a library is, and what it will report.

use std::path::Path;
use std::process::Command;

use super::{Check, probe};

/// The runtimes that have OMPT: the library's name, its maker, and what to do if it starts no tool.
const WITH_OMPT: [(&str, &str, &str); 4] = [
    ("libomp", "LLVM", "use a libomp built with LIBOMP_OMPT_SUPPORT=ON, as distributions ship it"),
    ("libiomp5", "Intel", "use the libiomp5 of oneAPI"),
    ("libnvomp", "NVIDIA", "compile and link with -mp=ompt"),
    ("libcraymp", "Cray", "use a newer Cray compiler"),
];

/// `libomp` of `libomp.so.5`, and of a wheel's `libomp-1a2b3c.so`.
pub fn stem(library: &Path) -> Option<&str> {
    library.file_name()?.to_str()?.split(['.', '-']).next()
}

/// Nothing for a library that is no OpenMP runtime.
pub fn examine(library: &Path) -> Vec<Check> {
    let path = library.display();
    if stem(library) == Some("libgomp") {
        return vec![
            Check::good("runtime", format!("GCC's libgomp, {path}")),
            Check::good(
                "callbacks",
                "none needed: its calls are wrapped; static loops, single and masked make none",
            ),
        ];
    }
    let Some((name, maker, cure)) = WITH_OMPT.into_iter().find(|(name, ..)| stem(library) == Some(name))
    else {
        return Vec::new();
    };
    let callbacks = probe::callbacks(library).unwrap_or_default();
    let names = |wanted| {
        Vec::from_iter(callbacks.iter().filter(|(_, works)| *works == wanted).map(|(name, _)| name.as_str()))
    };
    let (supported, missing) = (names(true), names(false));
    let mut checks = vec![Check::good("runtime", format!("{maker}'s {name}, {path}"))];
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
    let mut seen = std::collections::HashSet::new();
    let is_runtime =
        |library: &&Path| stem(library).is_some_and(|stem| stem.contains("omp") || stem == "libcraymp");
    let mut checks: Vec<Check> = libraries
        .filter(is_runtime)
        .filter(|library| seen.insert(library.canonicalize().ok()))
        .flat_map(examine)
        .collect();
    if checks.is_empty() {
        checks.push(Check::note(
            "runtime",
            "none in the system's folders",
            "name a program: `omptop doctor PROGRAM`",
        ));
    }
    checks
}
