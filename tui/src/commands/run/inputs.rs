//! Keeps the profile and the log from taking the place of a file that the run needs.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::commands::program::find_program;
use crate::profile::file::is_profile;
use crate::source::saving::folder_of;

/// What stands between a file's name and its neighbours in an option or a shell's command.
const SEPARATORS: &[u8] = b" \t\n=,:;&|<>()'\"`@";

/// Refuses a file to write to that is a program, or that the command names or reads. That holds even with `--force`.
pub fn protect(path: &Path, option: &str, command: &[OsString]) -> Result<()> {
    let Some(file) = fs::metadata(path).ok().filter(|file| file.is_file() && file.len() > 0) else {
        return Ok(());
    };
    let is_it = |other: &Path| fs::metadata(other).is_ok_and(|other| is_same(&file, &other));
    if is_profile(path) {
        return Ok(());
    }
    let what = if is_program(path) {
        "a program"
    } else if command.iter().flat_map(|word| files_in(word)).any(|named| is_it(&named)) {
        "a file that the command uses"
    } else if is_it("/dev/stdin".as_ref()) {
        "the command's input"
    } else {
        return Ok(());
    };
    bail!("{option} would overwrite {}, which is {what}; name another file", path.display())
}

/// Refuses one file for both the profile and the log. Neither need exist yet.
pub fn keep_apart(output: &Path, log: &Path) -> Result<()> {
    let future = |path: &Path| Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?));
    let resolve = |path: &Path| path.canonicalize().ok().or_else(|| future(path));
    ensure!(
        resolve(output).is_none_or(|output| Some(output) != resolve(log)),
        "--output and --log both name {}; give each a file of its own",
        output.display()
    );
    Ok(())
}

fn is_same(one: &Metadata, other: &Metadata) -> bool {
    (one.dev(), one.ino()) == (other.dev(), other.ino())
}

/// Goes by the file's first bytes, because some file systems show all files as executable.
fn is_program(path: &Path) -> bool {
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(4).read_to_end(&mut start)).ok();
    start.starts_with(b"\x7fELF") || start.starts_with(b"#!")
}

/// All that a word of a command may stand for: itself and its pieces, as paths and as programs.
fn files_in(word: &OsStr) -> impl Iterator<Item = PathBuf> {
    let pieces = word.as_bytes().split(|byte| SEPARATORS.contains(byte));
    let after_short_option = word.as_bytes().strip_prefix(b"-").and_then(|option| option.get(1..));
    let names = pieces
        .chain([word.as_bytes()])
        .chain(after_short_option)
        .map(|name| Path::new(OsStr::from_bytes(name)));
    names.flat_map(|name| find_program(name).into_iter().chain([name.to_owned()]))
}
