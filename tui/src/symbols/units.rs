//! DWARF's entries as a graph: references that cross units and files, parents, and look-up by symbol.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::ptr;
use std::rc::Rc;
use std::sync::Arc;

use gimli::{AttributeValue, DebugInfoOffset, DwAt, DwTag, DwoId, Reader as _, UnitHeader, UnitOffset};

use super::reader::Reader;

pub type Unit<'a> = gimli::UnitRef<'a, Reader>;

/// Each unit is parsed when something first refers to it.
type LazyUnits = OnceCell<Vec<(UnitHeader<Reader>, OnceCell<Option<Box<gimli::Unit<Reader>>>>)>>;

pub struct Units {
    dwarf: Arc<gimli::Dwarf<Reader>>,
    own: LazyUnits,
    /// Those of the file in which `dwz` gathered what several binaries share.
    supplementary: LazyUnits,
    survey: OnceCell<Survey>,
    /// By the unit's address in memory.
    indices: RefCell<HashMap<usize, Rc<Index>>>,
}

/// What only a look at every unit can tell.
#[derive(Default)]
struct Survey {
    sources: BTreeSet<String>,
    skeletons: HashMap<DwoId, DebugInfoOffset>,
}

#[derive(Default)]
struct Index {
    /// For functions, types and modules: the nearest such entry around each.
    parents: HashMap<UnitOffset, UnitOffset>,
    functions: Vec<UnitOffset>,
    by_symbol: OnceCell<HashMap<String, UnitOffset>>,
    has_types: bool,
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    units: &'a Units,
    pub unit: Unit<'a>,
    pub offset: UnitOffset,
}

impl Units {
    pub fn new(dwarf: Arc<gimli::Dwarf<Reader>>) -> Units {
        let (own, supplementary, survey, indices) = Default::default();
        Units { dwarf, own, supplementary, survey, indices }
    }

    pub fn entry<'a>(&'a self, unit: Unit<'a>, offset: UnitOffset) -> Entry<'a> {
        Entry { units: self, unit, offset }
    }

    pub fn root<'a>(&'a self, unit: Unit<'a>) -> Entry<'a> {
        self.entry(unit, UnitOffset(unit.header.size_of_header()))
    }

    /// The unit that has the line table. A split unit leaves that to its skeleton in the binary.
    pub fn with_lines<'a>(&'a self, unit: Unit<'a>) -> Option<Unit<'a>> {
        match unit.dwo_id {
            Some(id) => self.holding(*self.survey().skeletons.get(&id)?, false),
            None => Some(unit),
        }
    }

    /// As much of the end of a source's path as tells it from the binary's other sources. The folders above
    /// that can differ between the builds that two hosts run.
    pub fn distinct_end<'p>(&self, path: &'p str) -> &'p str {
        let sources = &self.survey().sources;
        let is_shared = |end: &&str| sources.iter().any(|other| other != path && other.ends_with(end));
        let mut ends = path.rmatch_indices('/').map(|(start, _)| &path[start..]);
        ends.find(|end| !is_shared(end)).map_or(path, |end| &end[1..])
    }

    fn survey(&self) -> &Survey {
        self.survey.get_or_init(|| {
            let mut survey = Survey::default();
            for header in headers(&self.dwarf) {
                let Ok(unit) = self.dwarf.unit(header) else { continue };
                survey.skeletons.extend(unit.dwo_id.zip(unit.header.offset().as_debug_info_offset()));
                let unit = unit.unit_ref(&self.dwarf);
                let named = unit.name.as_ref().map(|name| join(unit.comp_dir.iter().chain([name])));
                survey.sources.extend(named.or_else(|| file_path(unit, 0)).or_else(|| file_path(unit, 1)));
            }
            survey
        })
    }

    fn holding(&self, offset: DebugInfoOffset, is_supplementary: bool) -> Option<Unit<'_>> {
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

    fn index(&self, unit: Unit) -> Rc<Index> {
        let mut indices = self.indices.borrow_mut();
        let index = indices.entry(ptr::from_ref(unit.unit).addr());
        index.or_insert_with(|| Rc::new(Index::of(unit).unwrap_or_default())).clone()
    }
}

impl Index {
    fn of(unit: Unit) -> gimli::Result<Index> {
        let (mut index, mut entries, mut scopes) = (Index::default(), unit.entries_raw(None)?, Vec::new());
        while !entries.is_empty() {
            let (offset, depth) = (entries.next_offset(), entries.next_depth());
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            entries.skip_attributes(abbreviation.attributes())?;
            index.has_types |= abbreviation.attributes().iter().any(|spec| spec.name() == gimli::DW_AT_type);
            scopes.truncate(scopes.partition_point(|&(outer, _)| outer < depth));
            match abbreviation.tag() {
                gimli::DW_TAG_subprogram => index.functions.push(offset),
                gimli::DW_TAG_namespace | gimli::DW_TAG_module | gimli::DW_TAG_enumeration_type => {}
                gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type | gimli::DW_TAG_union_type => {}
                _ => continue,
            }
            index.parents.extend(scopes.last().map(|&(_, parent)| (offset, parent)));
            scopes.push((depth, offset));
        }
        Ok(index)
    }
}

impl<'a> Entry<'a> {
    pub fn tag(self) -> Option<DwTag> {
        Some(self.unit.entry(self.offset).ok()?.tag())
    }

    pub fn value(self, name: DwAt) -> Option<AttributeValue<Reader>> {
        self.unit.entry(self.offset).ok()?.attr_value(name).ok()?
    }

    pub fn string(self, name: DwAt) -> Option<String> {
        text(&self.unit.attr_string(self.value(name)?).ok()?)
    }

    pub fn linkage_name(self) -> Option<String> {
        self.string(gimli::DW_AT_linkage_name).or_else(|| self.string(gimli::DW_AT_MIPS_linkage_name))
    }

    pub fn declared_line(self) -> Option<u32> {
        self.value(gimli::DW_AT_decl_line)?.udata_value()?.try_into().ok().filter(|&line| line > 0)
    }

    pub fn declared_file(self) -> Option<String> {
        let AttributeValue::FileIndex(index) = self.value(gimli::DW_AT_decl_file)? else { return None };
        file_path(self.units.with_lines(self.unit)?, index)
    }

    /// The entry that an attribute refers to.
    pub fn follow(self, name: DwAt) -> Option<Entry<'a>> {
        let (offset, is_supplementary) = match self.value(name)? {
            AttributeValue::UnitRef(offset) => return Some(Entry { offset, ..self }),
            AttributeValue::DebugInfoRefSup(offset) => (offset, true),
            AttributeValue::DebugInfoRef(offset) if self.unit.dwo_id.is_none() => {
                (offset, !ptr::eq(self.unit.dwarf, &*self.units.dwarf))
            }
            _ => return None,
        };
        let unit = self.units.holding(offset, is_supplementary)?;
        Some(self.units.entry(unit, offset.to_unit_offset(&unit.header)?))
    }

    /// This entry, then those that it is a copy or the definition of. Each states only what the next does not.
    pub fn origins(self) -> impl Iterator<Item = Entry<'a>> + Clone {
        const LONGEST_CHAIN: usize = 8;
        let next = |entry: &Entry<'a>| {
            entry.follow(gimli::DW_AT_abstract_origin).or_else(|| entry.follow(gimli::DW_AT_specification))
        };
        std::iter::successors(Some(self), next).take(LONGEST_CHAIN)
    }

    /// The last of the origins, which lies in the scope that the source gave it.
    pub fn declaration(self) -> Entry<'a> {
        self.origins().last().unwrap_or(self)
    }

    pub fn name(self) -> Option<String> {
        self.origins().find_map(|entry| entry.string(gimli::DW_AT_name))
    }

    /// The function, type, namespace or module around this entry.
    pub fn parent(self) -> Option<Entry<'a>> {
        Some(Entry { offset: *self.units.index(self.unit).parents.get(&self.offset)?, ..self })
    }

    pub fn children(self) -> Vec<Entry<'a>> {
        let mut found = Vec::new();
        let Ok(mut tree) = self.unit.entries_tree(Some(self.offset)) else { return found };
        let Ok(mut children) = tree.root().map(|root| root.children()) else { return found };
        while let Ok(Some(child)) = children.next() {
            found.push(Entry { offset: child.entry().offset(), ..self });
        }
        found
    }

    pub fn root(self) -> Entry<'a> {
        self.units.root(self.unit)
    }

    /// False with `-g1` and `-gline-tables-only`, which describe no parameters and few scopes.
    pub fn unit_has_types(self) -> bool {
        self.units.index(self.unit).has_types
    }

    /// The function of this entry's unit that has the symbol.
    pub fn function_called(self, symbol: &str) -> Option<Entry<'a>> {
        let index = self.units.index(self.unit);
        let with_symbol = |&offset| {
            let function = Entry { offset, ..self };
            let linkage_name = function.origins().find_map(Entry::linkage_name);
            Some((linkage_name.or_else(|| function.name())?, offset))
        };
        let by_symbol =
            index.by_symbol.get_or_init(|| index.functions.iter().filter_map(with_symbol).collect());
        Some(Entry { offset: *by_symbol.get(symbol)?, ..self })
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
    let folder = file.directory(header).filter(|_| file.directory_index() != 0);
    let parts = folder.into_iter().chain([file.path_name()]).filter_map(|part| unit.attr_string(part).ok());
    Some(join(unit.comp_dir.iter().chain(&Vec::from_iter(parts))))
}

pub fn join<'a>(parts: impl Iterator<Item = &'a Reader>) -> String {
    tidy(&parts.filter_map(text).collect::<PathBuf>().to_string_lossy())
}

pub fn text(bytes: &Reader) -> Option<String> {
    bytes.to_string_lossy().ok().map(Into::into)
}

/// Drops each `./`, so that one file has one name.
pub fn tidy(path: &str) -> String {
    PathBuf::from_iter(Path::new(path).components()).to_string_lossy().into_owned()
}
