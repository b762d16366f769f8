//! One module's names and lines, taken only from files that match what the process had loaded.

use anyhow::{Result, ensure};
use omptop_shared::snapshot::Module;

use super::dwarf::Dwarf;
use super::elf::Symbol;
use super::{Elf, Hint, Location, Name, Probe, debug_file};

pub struct Binary {
    module: Module,
    file: Result<Elf>,
    tables: Option<Tables>,
}

struct Tables {
    functions: Vec<Symbol>,
    dwarf: Option<Dwarf>,
    hint: Hint,
    separate: Option<Elf>,
    modified: Option<u64>,
}

impl Binary {
    pub fn open(module: Module) -> Binary {
        Binary { file: Elf::open(&module.path), module, tables: None }
    }

    pub fn locate(&mut self, probe: Probe) -> Location {
        if let Some(tables) = self.tables.as_ref().filter(|tables| tables.are_current(&self.file)) {
            let location = tables.locate(&self.module, probe);
            if tables.are_current(&self.file) {
                return location;
            }
        }
        self.tables.insert(Tables::load(&self.module, &self.file)).locate(&self.module, probe)
    }
}

impl Tables {
    fn locate(&self, module: &Module, probe: Probe) -> Location {
        let mut location = Location::unnamed(module, probe);
        let address = match probe {
            Probe::Return(address) => address.saturating_sub(1),
            Probe::Outlined(address) | Probe::Instruction(address) => address,
        };
        let symbol = self.function_at(address).map(|function| function.name.as_str());
        location.frames[0].function = symbol.map(|symbol| Name::of(symbol, &Default::default()));

        if let Some(dwarf) = &self.dwarf {
            // Damaged debug information leaves the symbol.
            dwarf.describe(address, symbol, &mut location).ok();
            match probe {
                Probe::Return(_) => drop(dwarf.place_call(address, symbol, &mut location)),
                Probe::Outlined(_) => self.move_to_pragma(dwarf, address, &mut location),
                Probe::Instruction(_) => {}
            }
        }
        if location.innermost().file.is_none() {
            location.hint = Some(self.hint.clone());
        }
        location
    }

    /// Whether the file that they are mapped from has not been overwritten.
    fn are_current(&self, file: &Result<Elf>) -> bool {
        modified(self.separate.as_ref().or(file.as_ref().ok())) == self.modified
    }

    fn load(module: &Module, opened: &Result<Elf>) -> Tables {
        let file = opened.as_ref().map_err(|error| anyhow::anyhow!("cannot be read ({error})"));
        let file = file.and_then(|file| verify(module, file).map(|()| file));
        let path = module.path.display();
        let hint = match &file {
            Ok(_) => Hint::NoLines(super::file_name(module).into()),
            Err(error) => Hint::Unusable(format!("{path} {error}").into()),
        };

        let file = file.ok();
        let separate = match file {
            Some(file) if file.has_lines() => None,
            _ => debug_file::by_build_id(&module.build_id).or_else(|| debug_file::by_link(file?)),
        };
        let best = separate.as_ref().or(file);
        let functions = |elf: &Elf| elf.functions().ok().filter(|functions| !functions.is_empty());
        Tables {
            modified: modified(separate.as_ref().or(opened.as_ref().ok())),
            functions: separate.iter().chain(file).find_map(functions).unwrap_or_default(),
            dwarf: best.filter(|elf| elf.has_lines()).and_then(|elf| Dwarf::load(elf).ok()),
            hint,
            separate,
        }
    }

    fn function_at(&self, address: u64) -> Option<&Symbol> {
        let after = self.functions.partition_point(|function| function.address <= address);
        self.functions[..after].last().filter(|function| address - function.address < function.size)
    }

    /// The first line-table row at an outlined function's entry is its pragma; later ones are its body.
    fn move_to_pragma(&self, dwarf: &Dwarf, entry: u64, location: &mut Location) {
        location.frames.truncate(1);
        let is_entry = |address| self.functions.binary_search_by_key(&address, |at| at.address).is_ok();
        let Ok(entries) = dwarf.entry_lines(entry, |address| address == entry || is_entry(address)) else {
            return;
        };
        let Some(pragma) = entries.get(&entry) else { return };
        (location.frames[0].file, location.frames[0].line) = (Some(pragma.0.clone()), Some(pragma.1));

        // One macro can hold several constructs. Instances of a template differ in their symbols' stems.
        let stem = |address| {
            let symbol = &self.function_at(address)?.name;
            let outlined = Name::of(symbol, &Default::default()).is_outlined;
            symbol.split('.').next().filter(|_| outlined && !symbol.contains("_debug__"))
        };
        let twins =
            entries.range(..entry).filter(|&(&other, line)| line == pragma && stem(other) == stem(entry));
        location.twin = twins.count() as u64;
    }
}

fn verify(module: &Module, file: &Elf) -> Result<()> {
    let same = if module.build_id.is_empty() {
        file.modified_unix_ns()? == module.modified_unix_ns
    } else {
        file.build_id().is_ok_and(|found| found == module.build_id)
    };
    ensure!(same, "was rebuilt after the program loaded it");
    Ok(())
}

fn modified(file: Option<&Elf>) -> Option<u64> {
    file?.modified_unix_ns().ok()
}
