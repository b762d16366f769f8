//! Finds debug information that was split off a binary, in the places where GDB looks.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::Object;

use super::Elf;

const SYSTEM_FOLDER: &str = "/usr/lib/debug";

pub fn by_build_id(build_id: &[u8]) -> Option<Elf> {
    by_build_id_in(Path::new(SYSTEM_FOLDER), build_id)
}

fn by_build_id_in(root: &Path, build_id: &[u8]) -> Option<Elf> {
    let hex: String = build_id.iter().map(|byte| format!("{byte:02x}")).collect();
    let (folder, name) = hex.split_at_checked(2)?;
    with_build_id(&root.join(format!(".build-id/{folder}/{name}.debug")), build_id)
}

/// The file that `objcopy --add-gnu-debuglink` named.
pub fn by_link(binary: &Elf) -> Option<Elf> {
    let (name, checksum) =
        binary.parse(|elf| Ok(elf.gnu_debuglink()?.map(|(name, sum)| (path(name), sum)))).ok()??;
    let folder = binary.path.parent()?;
    let mirrored = Path::new(SYSTEM_FOLDER).join(folder.strip_prefix("/").unwrap_or(folder));
    [folder.to_owned(), folder.join(".debug"), mirrored].iter().find_map(|folder| {
        let candidate = Elf::open(&folder.join(&name)).ok()?;
        // A build id saves every rank of a job from reading the whole file.
        let matches = match binary.build_id().ok().filter(|id| !id.is_empty()) {
            Some(id) => candidate.build_id().ok()? == id && candidate.has_lines(),
            None => checksum_of(&candidate.path).ok()? == checksum,
        };
        matches.then_some(candidate)
    })
}

fn checksum_of(path: &Path) -> io::Result<u32> {
    let mut reader = flate2::CrcReader::new(File::open(path)?);
    io::copy(&mut reader, &mut io::sink())?;
    Ok(reader.crc().sum())
}

/// The file in which `dwz` gathered what several debug files have in common.
pub fn supplement(debug: &Elf) -> Option<Elf> {
    let link = debug.parse(|elf| Ok(elf.gnu_debugaltlink()?.map(|(name, id)| (path(name), id.to_vec()))));
    let (name, build_id) = link.ok()??;
    with_build_id(&debug.path.parent()?.join(name), &build_id).or_else(|| by_build_id(&build_id))
}

fn with_build_id(path: &Path, build_id: &[u8]) -> Option<Elf> {
    Elf::open(path).ok().filter(|elf| elf.build_id().is_ok_and(|found| found == build_id))
}

fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_debug_file_is_found_by_its_own_build_id_only() {
        let root = tempfile::tempdir().unwrap();
        let script = "echo 'int main(void) { return 0; }' > a.c && cc -g -Wl,--build-id=0x0a0b0c0d a.c \
                      && mkdir -p .build-id/0a && objcopy --only-keep-debug a.out .build-id/0a/0b0c0d.debug \
                      && cp .build-id/0a/0b0c0d.debug .build-id/0a/0b0c0e.debug";
        assert!(Command::new("sh").args(["-c", script]).current_dir(&root).status().unwrap().success());
        assert!(by_build_id_in(root.path(), &[10, 11, 12, 13]).unwrap().has_lines());
        assert!(by_build_id_in(root.path(), &[10, 11, 12, 14]).is_none());
    }
}
