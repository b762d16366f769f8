//! Loosens what the linked agent asks of the C library, so that every dynamic loader accepts it.
//!
//! `LD_PRELOAD` reaches whatever a script starts, and a loader ends a program whose preloaded library needs a version
//! or a function that is missing. The linker asks for the build machine's versions, and has no option against that.
//! So each import becomes weak and loses a recent version. The agent then sees for itself whether it can work.

use std::ptr;

use object::elf::{self, FileHeader64};
use object::read::elf::{Dyn, FileHeader, Sym};
use object::{Endianness, Pod, U16, bytes_of};

/// The agent works from this glibc on.
const SUPPORTED: [u32; 2] = [2, 17];
/// Versions before this one stay. Without one, a loader picks a function's oldest form, which for `realpath` differs.
const ANCIENT: [u32; 2] = [2, 4];

/// Also returns the imports that an old glibc lacks and the agent cannot do without. Those stay as they are.
pub fn loosen(library: &[u8]) -> object::Result<(Vec<u8>, Vec<String>)> {
    let header = FileHeader64::<Endianness>::parse(library)?;
    let endian = header.endian()?;
    let sections = header.sections(endian, library)?;
    let symbols = sections.symbols(endian, library, elf::SHT_DYNSYM)?;
    let strings = symbols.strings();
    let mut edited = Edited { original: library, bytes: library.to_vec() };

    let versions = sections.versions(endian, library)?.unwrap_or_default();
    let indices = sections.gnu_versym(endian, library)?.map_or(&[][..], |(indices, _)| indices);
    let (mut too_new, mut kept_versions) = (Vec::new(), Vec::new());
    for ((position, symbol), index) in symbols.enumerate().zip(indices) {
        let Some(version) = versions.version(versions.version_index(endian, position))? else { continue };
        let number = number_of(version.name());
        if !symbol.is_weak() && number[..] > SUPPORTED[..] {
            too_new.push(String::from_utf8_lossy(symbol.name(endian, strings)?).into_owned());
            kept_versions.push(version.name());
            continue;
        }
        edited.change(symbol, |symbol| symbol.set_st_info(elf::STB_WEAK, symbol.st_type()));
        if number[..] >= ANCIENT[..] {
            edited.change(index, |index| index.0 = U16::new(endian, elf::VER_NDX_GLOBAL));
        }
    }

    // An entry cannot be taken out of these lists, so it becomes a repetition of one that is harmless.
    let mut files = sections.gnu_verneed(endian, library)?.map(|(files, _)| files);
    while let Some((_, mut entries)) = files.as_mut().map(|files| files.next()).transpose()?.flatten() {
        let mut needs = Vec::new();
        while let Some(entry) = entries.next()? {
            needs.push((entry.name(endian, strings)?, entry));
        }
        needs.retain(|(name, _)| !number_of(name).is_empty() && !kept_versions.contains(name));
        needs.sort_by_key(|(name, _)| number_of(name));
        for (_, entry) in needs.iter().filter(|(name, _)| number_of(name)[..] >= ANCIENT[..]) {
            let oldest = needs[0].1;
            edited.change(*entry, |entry| {
                (entry.vna_name, entry.vna_hash) = (oldest.vna_name, oldest.vna_hash)
            });
        }
    }
    // glibc's library brings its loader anyway, and musl has no file of that name.
    let entries = sections.dynamic(endian, library)?.map_or(&[][..], |(entries, _)| entries);
    let needing = |start: &'static [u8]| {
        let mut needed = entries.iter().filter(move |entry| entry.tag32(endian) == Some(elf::DT_NEEDED));
        needed.find(move |entry| entry.string(endian, strings).is_ok_and(|name| name.starts_with(start)))
    };
    if let Some((loader, libc)) = needing(b"ld-linux").zip(needing(b"libc.so")) {
        edited.change(loader, |entry| *entry = *libc);
    }
    Ok((edited.bytes, too_new))
}

/// `[2, 3, 4]` of `GLIBC_2.3.4`. Empty for a name without a number.
fn number_of(version: &[u8]) -> Vec<u32> {
    String::from_utf8_lossy(version).split(['_', '.']).skip(1).map_while(|part| part.parse().ok()).collect()
}

struct Edited<'a> {
    original: &'a [u8],
    bytes: Vec<u8>,
}

impl Edited<'_> {
    /// `record` lies in the original.
    fn change<T: Pod>(&mut self, record: &T, change: impl FnOnce(&mut T)) {
        let mut changed = *record;
        change(&mut changed);
        let offset = ptr::from_ref(record).addr() - self.original.as_ptr().addr();
        self.bytes[offset..][..size_of::<T>()].copy_from_slice(bytes_of(&changed));
    }
}
