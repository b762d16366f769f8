//! Checks of one program's file and libraries.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Check, runtime};
use crate::symbols::inspect;

pub fn examine(program: &Path) -> Vec<Check> {
    const SUBJECT: &str = "program";
    let name = program.display();
    let Ok(file) = inspect(program) else {
        let found = format!("{name} is no 64-bit executable; what a script starts is recorded all the same");
        return vec![Check::note(SUBJECT, found, "name the compiled program or library to examine it")];
    };
    if file.is_static {
        return vec![Check::fault(
            SUBJECT,
            format!("{name} is statically linked, so nothing can be preloaded"),
            "link it without -static",
        )];
    }
    let mut checks =
        vec![if program.metadata().is_ok_and(|found| found.mode() & (libc::S_ISUID | libc::S_ISGID) != 0) {
            Check::note(
                SUBJECT,
                format!("{name} sets its user or group, and then ignores LD_PRELOAD"),
                "run a copy without that bit",
            )
        } else if file.checks_races {
            Check::fault(
                SUBJECT,
                format!("{name} has ThreadSanitizer, which needs the tool interface itself"),
                "build it without -fsanitize=thread",
            )
        } else if file.is_tool {
            Check::fault(
                SUBJECT,
                format!("{name} has an OMPT tool built in, and a runtime starts only one"),
                "link it without that tool",
            )
        } else {
            Check::good(SUBJECT, name.to_string())
        }];
    checks.push(if file.has_lines {
        Check::good("debug info", "rows will have files and lines")
    } else {
        Check::note(
            "debug info",
            "none, so rows will have no files or lines",
            "compile with -g; it does not slow the program",
        )
    });

    let libraries = libraries(program);
    for (name, _) in libraries.iter().filter(|(_, path)| !path.is_absolute()) {
        checks.push(Check::fault(
            "libraries",
            format!("{name} is not found"),
            "add its folder to LD_LIBRARY_PATH",
        ));
    }
    let libraries: Vec<&Path> =
        libraries.iter().map(|(_, path)| path.as_path()).filter(|path| path.is_absolute()).collect();
    let runtimes: Vec<Check> = libraries.iter().flat_map(|library| runtime::examine(library)).collect();
    if runtimes.is_empty() {
        let found = "none is linked dynamically, though a plugin or module may load one";
        checks.push(Check::note(
            "runtime",
            found,
            "compile and link with -fopenmp, and without -static-openmp",
        ));
    }
    checks.extend(runtimes);
    checks.extend(libraries.iter().filter_map(|library| other_library(library)));
    checks
}

fn other_library(library: &Path) -> Option<Check> {
    let (stem, path) = (runtime::stem(library)?, library.display());
    match stem {
        "libmpi" | "libmpich" => Some(Check::good("MPI", path.to_string())),
        "libomptarget" if library.with_file_name("libomp.so").exists() => {
            Some(Check::good("offload", path.to_string()))
        }
        "libomptarget" => Some(Check::note(
            "offload",
            format!("{path} reports device events only if it can load a libomp.so without a version"),
            "add LLVM's lib folder to LD_LIBRARY_PATH",
        )),
        _ => inspect(library).ok().filter(|found| found.is_tool).map(|_| {
            Check::note(
                "libraries",
                format!("{path} is an OMPT tool, and will not run beside omptop"),
                "use the two in separate runs",
            )
        }),
    }
}

/// Each library's name and file, which is not absolute if the loader finds none.
fn libraries(program: &Path) -> Vec<(String, PathBuf)> {
    let output = Command::new("ldd").arg("--").arg(program).env_remove("LD_PRELOAD").output();
    let output =
        output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    let entries = output.lines().filter_map(|line| line.trim().split_once(" => "));
    entries
        .map(|(name, found)| {
            (name.to_owned(), found.rsplit_once(" (").map_or(found, |(path, _)| path).into())
        })
        .collect()
}
