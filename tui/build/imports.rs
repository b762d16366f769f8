//! Loosens what the linked agent asks of the C library, so that every dynamic loader accepts it.
//!
//! `LD_PRELOAD` reaches whatever a script starts, and a loader ends a program whose preloaded library needs a version
//! or a function that is missing. The linker asks for the build machine's versions, and has no option against that.
//! So each import becomes weak and loses a recent version. The agent then checks at run time whether it can work.

use std::ptr;

use object::elf::{self, Dyn64, FileHeader64};
use object::read::elf::{Dyn, FileHeader, SectionTable, Sym, SymbolTable};
use object::{Endianness, Pod, Result, U16, bytes_of};

/// The agent works from this glibc on.
const SUPPORTED: [u32; 2] = [2, 17];
/// Versions before this one stay. Without one, a loader picks a function's oldest form, which for `realpath` differs.
const FIRST_DROPPED: [u32; 2] = [2, 4];

type Header = FileHeader64<Endianness>;

/// Returns the edited library, and the imports that an old glibc lacks and the agent cannot do without.
/// Those stay as they are.
pub fn loosen(library: &[u8]) -> Result<(Vec<u8>, Vec<String>)> {
    let header = Header::parse(library)?;
    let endian = header.endian()?;
    let sections = header.sections(endian, library)?;
    let symbols = sections.symbols(endian, library, elf::SHT_DYNSYM)?;
    let mut editor = Editor { original: library, endian, sections, symbols, edited: library.to_vec() };
    let too_new = editor.weaken_imports()?;
    editor.drop_needed_versions(&too_new)?;
    editor.drop_needed_loader()?;
    let names = too_new.iter().map(|import| String::from_utf8_lossy(import.name).into_owned());
    Ok((editor.edited, names.collect()))
}

struct Import<'a> {
    name: &'a [u8],
    version: &'a [u8],
}

/// Reads from the original, and overwrites the same records in a copy.
struct Editor<'a> {
    original: &'a [u8],
    endian: Endianness,
    sections: SectionTable<'a, Header>,
    symbols: SymbolTable<'a, Header>,
    edited: Vec<u8>,
}

impl<'a> Editor<'a> {
    /// Returns the imports that are too new to be made weak.
    fn weaken_imports(&mut self) -> Result<Vec<Import<'a>>> {
        let Editor { original, endian, sections, symbols, .. } = *self;
        let versions = sections.versions(endian, original)?.unwrap_or_default();
        let indices = sections.gnu_versym(endian, original)?.map_or(&[][..], |(indices, _)| indices);
        let mut too_new = Vec::new();
        for ((position, symbol), index) in symbols.enumerate().zip(indices) {
            let Some(version) = versions.version(versions.version_index(endian, position))? else { continue };
            let number = number_of(version.name());
            if !symbol.is_weak() && number[..] > SUPPORTED[..] {
                too_new
                    .push(Import { name: symbol.name(endian, symbols.strings())?, version: version.name() });
                continue;
            }
            self.change(symbol, |symbol| symbol.set_st_info(elf::STB_WEAK, symbol.st_type()));
            if number[..] >= FIRST_DROPPED[..] {
                self.change(index, |index| index.0 = U16::new(endian, elf::VER_NDX_GLOBAL));
            }
        }
        Ok(too_new)
    }

    /// A loader checks the versions that are listed for each needed file, whether or not an import has them.
    /// Each recent one becomes a repetition of the oldest, which keeps the list's links and numbers intact.
    fn drop_needed_versions(&mut self, kept: &[Import]) -> Result<()> {
        let Some((mut files, _)) = self.sections.gnu_verneed(self.endian, self.original)? else {
            return Ok(());
        };
        while let Some((_, mut entries)) = files.next()? {
            let mut needs = Vec::new();
            while let Some(entry) = entries.next()? {
                let version = entry.name(self.endian, self.symbols.strings())?;
                let number = number_of(version);
                if !number.is_empty() && kept.iter().all(|import| import.version != version) {
                    needs.push((number, entry));
                }
            }
            let Some(&(_, oldest)) = needs.iter().min_by_key(|(number, _)| number) else { continue };
            for &(_, entry) in needs.iter().filter(|(number, _)| number[..] >= FIRST_DROPPED[..]) {
                self.change(entry, |entry| {
                    (entry.vna_name, entry.vna_hash) = (oldest.vna_name, oldest.vna_hash)
                });
            }
        }
        Ok(())
    }

    /// glibc's library brings its loader anyway, and musl has no file of that name.
    fn drop_needed_loader(&mut self) -> Result<()> {
        let (endian, strings) = (self.endian, self.symbols.strings());
        let Some((entries, _)) = self.sections.dynamic(endian, self.original)? else { return Ok(()) };
        let needs_loader = |entry: &Dyn64<Endianness>| {
            entry.tag32(endian) == Some(elf::DT_NEEDED)
                && entry.string(endian, strings).is_ok_and(|name| name.starts_with(b"ld-linux"))
        };
        let Some(position) = entries.iter().position(needs_loader) else { return Ok(()) };
        // The later entries move up by one, as does the null entry that ends the table.
        for pair in entries[position..].windows(2) {
            self.change(&pair[0], |entry| *entry = pair[1]);
        }
        Ok(())
    }

    /// `record` must point into the original.
    fn change<T: Pod>(&mut self, record: &T, change: impl FnOnce(&mut T)) {
        let mut changed = *record;
        change(&mut changed);
        let offset = ptr::from_ref(record).addr() - self.original.as_ptr().addr();
        self.edited[offset..][..size_of::<T>()].copy_from_slice(bytes_of(&changed));
    }
}

/// `[2, 3, 4]` of `GLIBC_2.3.4`. Empty for a name without a number.
fn number_of(version: &[u8]) -> Vec<u32> {
    String::from_utf8_lossy(version).split(['_', '.']).skip(1).map_while(|part| part.parse().ok()).collect()
}
