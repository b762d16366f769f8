//! A program that is started through the dynamic loader, as in `ld.so --library-path lib ./app`.

use std::ffi::OsStr;
use std::path::Path;

const OPTIONS_WITH_A_VALUE: [&str; 7] = [
    "--library-path",
    "--preload",
    "--audit",
    "--argv0",
    "--inhibit-rpath",
    "--glibc-hwcaps-prepend",
    "--glibc-hwcaps-mask",
];

/// Such as `ld.so`, `ld-2.17.so` or `ld-linux-x86-64.so.2`.
pub fn is_loader(file: &Path) -> bool {
    let name = file.file_name().and_then(OsStr::to_str).unwrap_or_default();
    (name.starts_with("ld-") || name.starts_with("ld.")) && name.split('.').any(|part| part == "so")
}

/// Which of its arguments is the program, if `executable` is a loader.
pub fn program_among(executable: &Path, arguments: &[impl AsRef<OsStr>]) -> Option<usize> {
    if !is_loader(executable) {
        return None;
    }
    let mut index = 0;
    while let Some(option) = arguments.get(index)?.as_ref().to_str().filter(|word| word.starts_with("--")) {
        index += if OPTIONS_WITH_A_VALUE.contains(&option) { 2 } else { 1 };
    }
    Some(index)
}
