//! What a program's file says of it before it runs.

use std::path::Path;

use anyhow::Result;
use object::read::elf::{ElfSymbol64, ProgramHeader};
use object::{Object, ObjectSymbol};

use super::{Elf, debug_file};

pub struct Inspection {
    /// It has no dynamic loader and is no shared library, so nothing can be preloaded into it.
    pub is_static: bool,
    pub has_lines: bool,
    /// It defines `ompt_start_tool`, and not as a runtime's or sanitizer's weak stand-in.
    pub is_tool: bool,
    /// It was built with ThreadSanitizer.
    pub checks_races: bool,
}

pub fn inspect(program: &Path) -> Result<Inspection> {
    let file = Elf::open(program)?;
    let build_id = file.build_id()?;
    let has_lines = file.has_lines()
        || debug_file::by_build_id(&build_id).or_else(|| debug_file::by_link(&file)).is_some();
    file.parse(|elf| {
        let endian = elf.endian();
        let loader =
            elf.elf_program_headers().iter().any(|header| header.p_type(endian) == object::elf::PT_INTERP);
        let defines = |symbol: &ElfSymbol64<_, _>| symbol.is_definition() && !symbol.is_weak();
        let is_tool =
            elf.dynamic_symbols().filter(defines).any(|symbol| symbol.name() == Ok("ompt_start_tool"));
        let needs_libraries = elf
            .dynamic_symbols()
            .any(|symbol| symbol.is_undefined() && symbol.is_global() && !symbol.is_weak());
        let checks_races = elf.dynamic_symbols().any(|symbol| symbol.name() == Ok("__tsan_init"));
        Ok(Inspection { is_static: !loader && !needs_libraries, has_lines, is_tool, checks_races })
    })
}
