//! What a program's file says of it before it runs.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use object::read::elf::ProgramHeader;
use object::{Architecture, Object, ObjectSymbol};

use super::{Elf, debug_file};

#[cfg(target_arch = "x86_64")]
const OWN_ARCHITECTURE: Architecture = Architecture::X86_64;
#[cfg(target_arch = "aarch64")]
const OWN_ARCHITECTURE: Architecture = Architecture::Aarch64;

pub struct Inspection {
    /// It is for another kind of processor than omptop.
    pub is_foreign: bool,
    /// The dynamic loader that it asks for. A shared library asks for none.
    pub loader: Option<PathBuf>,
    /// It has no dynamic loader and is no shared library, so nothing can be preloaded into it.
    pub is_static: bool,
    /// It defines `ompt_start_tool`, and not as a runtime's or sanitizer's weak stand-in.
    pub is_tool: bool,
    /// It was built with ThreadSanitizer.
    pub checks_races: bool,
    /// It is glibc 2.17 or later, by the functions that the agent looks for too.
    pub is_supported_libc: bool,
    /// It has a copy of libgomp inside, which it calls without the dynamic loader.
    pub holds_libgomp: bool,
    /// Likewise for an MPI library.
    pub holds_mpi: bool,
}

/// Fails for all but 64-bit ELF files.
pub fn inspect(program: &Path) -> Result<Inspection> {
    let file = Elf::open(program)?;
    file.parse(|elf| {
        let mut headers = elf.elf_program_headers().iter();
        let loader = headers.find_map(|header| header.interpreter(elf.endian(), elf.data()).ok()?);
        let needs_libraries = elf
            .dynamic_symbols()
            .any(|symbol| symbol.is_undefined() && symbol.is_global() && !symbol.is_weak());
        // Read whole, where the parser would fetch and keep every name by itself.
        let (names, dynamic_names) = (file.section(elf, ".strtab")?, file.section(elf, ".dynstr")?);
        let find = |exported: bool, name: &str| {
            let (mut table, names) =
                if exported { (elf.dynamic_symbols(), &dynamic_names) } else { (elf.symbols(), &names) };
            let name = [name.as_bytes(), b"\0"].concat();
            table.find(|symbol| {
                names
                    .get(symbol.elf_symbol().st_name.get(elf.endian()) as usize..)
                    .is_some_and(|text| text.starts_with(&name))
            })
        };
        let defines = |exported, name| find(exported, name).is_some_and(|symbol| symbol.is_definition());
        // A library that exports the function is the runtime itself.
        let holds = |name| if defines(true, name) { loader.is_some() } else { defines(false, name) };
        // LLVM's runtime has libgomp's functions too, and reports through OMPT however it is linked.
        let holds_libgomp = (holds("GOMP_parallel") || holds("GOMP_barrier")) && !holds("__kmpc_fork_call");
        Ok(Inspection {
            is_foreign: elf.architecture() != OWN_ARCHITECTURE,
            loader: loader.map(|path| OsStr::from_bytes(path).into()),
            is_static: loader.is_none() && !needs_libraries,
            is_tool: find(true, "ompt_start_tool")
                .is_some_and(|symbol| symbol.is_definition() && !symbol.is_weak()),
            checks_races: find(true, "__tsan_init").is_some(),
            is_supported_libc: ["gnu_get_libc_version", "clock_gettime"]
                .into_iter()
                .all(|name| defines(true, name)),
            holds_libgomp,
            holds_mpi: holds("PMPI_Init") || holds("PMPI_Init_thread"),
        })
    })
}

pub fn has_lines(program: &Path) -> bool {
    Elf::open(program).is_ok_and(|file| {
        let build_id = file.build_id().unwrap_or_default();
        file.has_lines()
            || debug_file::by_build_id(&build_id).or_else(|| debug_file::by_link(&file)).is_some()
    })
}
