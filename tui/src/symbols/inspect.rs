//! What a program's file says of it before it runs.

use std::path::Path;

use anyhow::Result;
use object::read::elf::ProgramHeader;
use object::{Object, ObjectSymbol};

use super::{Elf, debug_file};

pub struct Inspection {
    /// It has no dynamic loader, so nothing can be preloaded into it.
    pub is_static: bool,
    pub has_lines: bool,
    /// The libraries that it names itself.
    pub needed: Vec<String>,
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
        let mut needed = Vec::new();
        if let Some((entries, strings)) = elf.elf_section_table().dynamic(endian, elf.data())? {
            let strings = elf.elf_section_table().strings(endian, elf.data(), strings)?;
            for entry in
                entries.iter().filter(|entry| entry.d_tag.get(endian) == u64::from(object::elf::DT_NEEDED))
            {
                let name = strings.get(entry.d_val.get(endian) as u32).unwrap_or_default();
                needed.push(String::from_utf8_lossy(name).into_owned());
            }
        }
        let checks_races = elf.dynamic_symbols().any(|symbol| symbol.name() == Ok("__tsan_init"));
        Ok(Inspection { is_static: !loader, has_lines, needed, checks_races })
    })
}
