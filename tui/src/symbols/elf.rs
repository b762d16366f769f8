//! An ELF file's sections and symbols.

use std::fs::{self, File};
use std::io::{self, Cursor};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, ensure};
use object::read::elf::ElfFile64;
use object::{
    CompressedData, CompressionFormat, Endianness, Object, ObjectSection, ObjectSymbol, ReadCache, SymbolKind,
};

use super::reader::Reader;

pub type Parsed<'a> = ElfFile64<'a, Endianness, &'a ReadCache<&'a File>>;

pub struct Elf {
    pub path: PathBuf,
    file: Rc<File>,
}

pub struct FunctionSymbol {
    pub address: u64,
    pub size: u64,
    pub name: String,
    /// For a local symbol, its source file's name and position among the files. Two may have one name.
    pub file: Option<(Rc<str>, usize)>,
}

#[derive(Default)]
pub struct SymbolTable {
    /// In no order, and some under several names.
    pub functions: Vec<FunctionSymbol>,
    /// The name of each object file's source, without its folder.
    pub files: Vec<Rc<str>>,
}

impl Elf {
    pub fn open(path: &Path) -> Result<Elf> {
        ensure!(fs::metadata(path)?.is_file(), "not a regular file");
        Ok(Elf { path: path.to_owned(), file: File::open(path)?.into() })
    }

    /// The symbols that Fedora and its kin keep in a stripped file, as a compressed ELF file of their own.
    pub fn mini_debug_info(&self) -> Result<Elf> {
        let packed = self.parse(|elf| self.section(elf, ".gnu_debugdata"))?;
        let mut file = File::from(rustix::fs::memfd_create("symbols", rustix::fs::MemfdFlags::CLOEXEC)?);
        lzma_rs::xz_decompress(&mut Cursor::new(packed), &mut file)?;
        Ok(Elf { path: self.path.clone(), file: file.into() })
    }

    pub fn parse<T>(&self, read: impl FnOnce(&Parsed) -> Result<T>) -> Result<T> {
        read(&Parsed::parse(&ReadCache::new(&*self.file))?)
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
    pub fn section(&self, parsed: &Parsed, name: &str) -> Result<Vec<u8>> {
        let Some(section) = parsed.section_by_name(name) else { return Ok(Vec::new()) };
        let range = section.compressed_file_range()?;
        ensure!(range.compressed_size <= self.file.metadata()?.len(), "{name} is larger than its file");
        let mut data = vec![0; range.compressed_size as usize];
        self.file.read_exact_at(&mut data, range.offset)?;
        if range.format == CompressionFormat::None {
            return Ok(data);
        }
        let packed =
            CompressedData { format: range.format, data: &data, uncompressed_size: range.uncompressed_size };
        Ok(packed.decompress()?.into_owned())
    }

    /// Like `section`, but reads only the pages that are used, unless the section is compressed.
    pub fn paged_section(&self, parsed: &Parsed, name: &str) -> Result<Reader> {
        let range =
            parsed.section_by_name(name).map(|section| section.compressed_file_range()).transpose()?;
        let Some(range) = range.filter(|range| range.format == CompressionFormat::None) else {
            return Ok(self.section(parsed, name)?.into());
        };
        ensure!(
            range.offset.saturating_add(range.compressed_size) <= self.file.metadata()?.len(),
            "{name} is cut short"
        );
        Ok(Reader::paged(self.file.clone(), range.offset, range.compressed_size as usize))
    }

    pub fn symbols(&self) -> Result<SymbolTable> {
        let (mut functions, mut files) = (Vec::new(), Vec::new());
        self.parse(|elf| {
            // Each string table is read in one piece. The parser would read and cache every name separately.
            for (table, strings) in [(elf.symbols(), ".strtab"), (elf.dynamic_symbols(), ".dynstr")] {
                let strings = self.section(elf, strings)?;
                let strings = object::StringTable::new(&strings[..], 0, strings.len() as u64);
                let mut file = None;
                for symbol in table {
                    let Ok(name) = strings.get(symbol.elf_symbol().st_name.get(elf.endian())) else {
                        continue;
                    };
                    let (address, size, name) =
                        (symbol.address(), symbol.size(), String::from_utf8_lossy(name));
                    match symbol.kind() {
                        SymbolKind::File => {
                            file = Some(Rc::<str>::from(name)).filter(|name| !name.is_empty());
                            files.extend(file.clone());
                        }
                        SymbolKind::Text if size > 0 => {
                            let file = if symbol.is_local() {
                                file.clone().map(|file| (file, files.len()))
                            } else {
                                None
                            };
                            functions.push(FunctionSymbol { address, size, name: name.into_owned(), file });
                        }
                        _ => {}
                    }
                }
            }
            Ok(())
        })?;
        Ok(SymbolTable { functions, files })
    }
}
