//! An ELF file's sections and symbols.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use object::read::elf::ElfFile64;
use object::{
    CompressedData, CompressionFormat, Endianness, Object, ObjectSection, ObjectSymbol, ReadCache, SymbolKind,
};

use super::bytes::Bytes;

pub type Parsed<'a> = ElfFile64<'a, Endianness, &'a ReadCache<&'a File>>;

pub struct Elf {
    pub path: PathBuf,
    file: File,
}

pub struct Symbol {
    pub address: u64,
    pub size: u64,
    pub name: String,
}

impl Elf {
    pub fn open(path: &Path) -> Result<Elf> {
        ensure!(fs::metadata(path)?.is_file(), "not a regular file");
        Ok(Elf { path: path.to_owned(), file: File::open(path)? })
    }

    pub fn parse<T>(&self, read: impl FnOnce(&Parsed) -> Result<T>) -> Result<T> {
        read(&Parsed::parse(&ReadCache::new(&self.file))?)
    }

    pub fn build_id(&self) -> Result<Vec<u8>> {
        self.parse(|elf| Ok(elf.build_id()?.unwrap_or_default().to_vec()))
    }

    pub fn modified_unix_ns(&self) -> io::Result<u64> {
        let found = self.file.metadata()?;
        Ok((found.mtime() as u64).saturating_mul(1_000_000_000).saturating_add(found.mtime_nsec() as u64))
    }

    pub fn has_lines(&self) -> bool {
        self.parse(|elf| Ok(elf.section_by_name(".debug_line").is_some())).unwrap_or(false)
    }

    /// A section of `parsed`, unpacked. A missing one is empty.
    pub fn section(&self, parsed: &Parsed, name: &str) -> Result<Bytes> {
        let Some(section) = parsed.section_by_name(name) else { return Ok(Vec::new().into()) };
        let range = section.compressed_file_range()?;
        ensure!(range.compressed_size <= self.file.metadata()?.len(), "{name} is larger than its file");
        let mut data = vec![0; range.compressed_size as usize];
        self.file.read_exact_at(&mut data, range.offset)?;
        if range.format == CompressionFormat::None {
            return Ok(data.into());
        }
        let packed =
            CompressedData { format: range.format, data: &data, uncompressed_size: range.uncompressed_size };
        Ok(packed.decompress()?.into_owned().into())
    }

    /// Like `section`, and valid only while the file stays as it is.
    pub fn mapped_section(&self, parsed: &Parsed, name: &str) -> Result<Bytes> {
        let range =
            parsed.section_by_name(name).map(|section| section.compressed_file_range()).transpose()?;
        let Some(range) = range.filter(|range| range.format == CompressionFormat::None) else {
            return self.section(parsed, name);
        };
        ensure!(
            range.offset.saturating_add(range.compressed_size) <= self.file.metadata()?.len(),
            "{name} is cut short"
        );
        Ok(Bytes::map(&self.file, range.offset, range.compressed_size)?)
    }

    /// The functions by address, each under the shortest of its names.
    pub fn functions(&self) -> Result<Vec<Symbol>> {
        let mut functions = Vec::new();
        self.parse(|elf| {
            // Read whole, where the parser would fetch and keep every name by itself.
            for (table, strings) in [(elf.symbols(), ".strtab"), (elf.dynamic_symbols(), ".dynstr")] {
                let strings = self.section(elf, strings)?;
                let strings = object::StringTable::new(&strings[..], 0, strings.len() as u64);
                for symbol in table.filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0) {
                    let Ok(name) = strings.get(symbol.elf_symbol().st_name.get(elf.endian())) else {
                        continue;
                    };
                    let name = String::from_utf8_lossy(name).into_owned();
                    functions.push(Symbol { address: symbol.address(), size: symbol.size(), name });
                }
            }
            Ok(())
        })?;
        functions.sort_by_key(|function| (function.address, function.name.len()));
        functions.dedup_by_key(|function| function.address);
        Ok(functions)
    }
}
