//! The files that the process has mapped, from `/proc/self/maps`. Reading that takes no lock of the loader's.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub struct Mapping {
    pub addresses: Range<usize>,
    pub is_readable: bool,
    pub is_code: bool,
    pub file_offset: usize,
    pub path: PathBuf,
}

/// In the order of their addresses.
pub fn mapped_files() -> Vec<Mapping> {
    let maps = omptop_shared::host::read_own("maps");
    maps.split(|&byte| byte == b'\n').filter_map(parse).collect()
}

fn parse(line: &[u8]) -> Option<Mapping> {
    let (fields, path) = line.split_at(line.iter().position(|&byte| byte == b'/')?);
    let mut fields = str::from_utf8(fields).ok()?.split(' ');
    let ((start, end), rights, offset) = (fields.next()?.split_once('-')?, fields.next()?, fields.next()?);
    let number = |digits| usize::from_str_radix(digits, 16).ok();
    Some(Mapping {
        addresses: number(start)?..number(end)?,
        is_readable: rights.contains('r'),
        is_code: rights.contains('x'),
        file_offset: number(offset)?,
        path: OsStr::from_bytes(path.strip_suffix(b" (deleted)").unwrap_or(path)).into(),
    })
}
