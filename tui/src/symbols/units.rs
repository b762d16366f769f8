//! A binary's DWARF units, found by offset or as the skeleton of a split one, and their source files.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::ptr;
use std::rc::Rc;
use std::sync::Arc;

use gimli::{DebugInfoOffset, DwoId, Reader as _, UnitHeader};

use super::die::{Die, Index};
use super::reader::Reader;

pub type Unit<'a> = gimli::UnitRef<'a, Reader>;

/// Each unit is parsed when something first refers to it.
type LazyUnits = OnceCell<Vec<(UnitHeader<Reader>, OnceCell<Option<Box<gimli::Unit<Reader>>>>)>>;

pub struct Units {
    dwarf: Arc<gimli::Dwarf<Reader>>,
    own: LazyUnits,
    /// Those of the file in which `dwz` gathered what several binaries share.
    supplementary: LazyUnits,
    /// The names that the symbol table gives to one source file only.
    unique_files: HashSet<Rc<str>>,
    scan: OnceCell<UnitScan>,
    /// By the unit's address in memory.
    indices: RefCell<HashMap<usize, Rc<Index>>>,
}

/// What can be learned only by reading every unit's root.
#[derive(Default)]
struct UnitScan {
    sources: BTreeSet<String>,
    skeletons: HashMap<DwoId, DebugInfoOffset>,
}

impl Units {
    pub fn new(dwarf: Arc<gimli::Dwarf<Reader>>, unique_files: HashSet<Rc<str>>) -> Units {
        let (own, supplementary, scan, indices) = Default::default();
        Units { dwarf, own, supplementary, unique_files, scan, indices }
    }

    /// The unit that has the line table. A split unit leaves that to its skeleton in the binary.
    pub fn with_lines<'a>(&'a self, unit: Unit<'a>) -> Option<Unit<'a>> {
        match unit.dwo_id {
            Some(id) => self.holding(*self.scan().skeletons.get(&id)?, false),
            None => Some(unit),
        }
    }

    /// As much of the end of a source's path as tells it from the binary's other sources. The folders above
    /// that can differ between the builds that two hosts run. `function` is one that the file defines.
    pub fn distinct_end<'p>(&self, path: &'p str, function: Die) -> &'p str {
        // The scan is slow, so it is skipped for a header and for a name that the symbol table shows to be unique.
        let name = path.rsplit('/').next().unwrap_or(path);
        let mut compiled = function.origins().filter_map(|origin| origin.root().string(gimli::DW_AT_name));
        if self.unique_files.contains(name) || !compiled.any(|source| source.ends_with(name)) {
            return name;
        }
        let sources = &self.scan().sources;
        let is_shared = |end: &&str| sources.iter().any(|other| other != path && other.ends_with(end));
        let mut ends = path.rmatch_indices('/').map(|(start, _)| &path[start..]);
        ends.find(|end| !is_shared(end)).map_or(path, |end| &end[1..])
    }

    pub fn is_supplementary(&self, unit: Unit) -> bool {
        !ptr::eq(unit.dwarf, &*self.dwarf)
    }

    fn scan(&self) -> &UnitScan {
        self.scan.get_or_init(|| {
            let mut scan = UnitScan::default();
            for header in headers(&self.dwarf) {
                let Ok(unit) = self.dwarf.unit(header) else { continue };
                scan.skeletons.extend(unit.dwo_id.zip(unit.header.offset().as_debug_info_offset()));
                let unit = unit.unit_ref(&self.dwarf);
                let named = unit.name.as_ref().map(|name| join(unit.comp_dir.iter().chain([name])));
                scan.sources.extend(named.or_else(|| file_path(unit, 0)).or_else(|| file_path(unit, 1)));
            }
            scan
        })
    }

    pub fn holding(&self, offset: DebugInfoOffset, is_supplementary: bool) -> Option<Unit<'_>> {
        let (dwarf, units) = if is_supplementary {
            (self.dwarf.sup()?, &self.supplementary)
        } else {
            (&*self.dwarf, &self.own)
        };
        let units = units.get_or_init(|| headers(dwarf).map(|header| (header, OnceCell::new())).collect());
        let after = units.partition_point(|(header, _)| header.offset() <= offset.into());
        let (header, unit) = units[..after].last()?;
        Some(unit.get_or_init(|| dwarf.unit(header.clone()).ok().map(Box::new)).as_ref()?.unit_ref(dwarf))
    }

    pub fn index(&self, unit: Unit) -> Rc<Index> {
        let mut indices = self.indices.borrow_mut();
        let index = indices.entry(ptr::from_ref(unit.unit).addr());
        index.or_insert_with(|| Rc::new(Index::of(unit).unwrap_or_default())).clone()
    }
}

fn headers(dwarf: &gimli::Dwarf<Reader>) -> impl Iterator<Item = UnitHeader<Reader>> {
    let mut headers = dwarf.units();
    std::iter::from_fn(move || headers.next().ok()?)
}

/// The path of a file in the unit's line table.
pub fn file_path(unit: Unit, index: u64) -> Option<String> {
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(index)?;
    // Folder 0 is the compiler's working folder, which is put in front anyway.
    let folder = if file.directory_index() == 0 { None } else { file.directory(header) };
    let parts = folder.into_iter().chain([file.path_name()]).filter_map(|part| unit.attr_string(part).ok());
    Some(join(unit.comp_dir.iter().chain(&Vec::from_iter(parts))))
}

pub fn join<'a>(parts: impl Iterator<Item = &'a Reader>) -> String {
    normalize_path(&parts.filter_map(text).collect::<PathBuf>().to_string_lossy())
}

pub fn text(bytes: &Reader) -> Option<String> {
    bytes.to_string_lossy().ok().map(Into::into)
}

/// Drops each `./`, so that one file has one name.
pub fn normalize_path(path: &str) -> String {
    PathBuf::from_iter(Path::new(path).components()).to_string_lossy().into_owned()
}
