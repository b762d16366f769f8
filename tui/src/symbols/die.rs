//! DWARF's debugging information entries (DIEs) as a graph: references that cross units and files, parents, and
//! look-up by symbol.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::ptr;

use gimli::{AttributeValue, DwAt, DwTag, UnitOffset};

use super::reader::Reader;
use super::units::{Unit, Units, file_path, text};

#[derive(Clone, Copy)]
pub struct Die<'a> {
    units: &'a Units,
    pub unit: Unit<'a>,
    pub offset: UnitOffset,
}

/// What takes a pass over a whole unit to learn, since an entry does not point to its parent.
#[derive(Default)]
pub struct Index {
    /// For functions, types and modules: the nearest such entry around each.
    parents: HashMap<UnitOffset, UnitOffset>,
    functions: Vec<UnitOffset>,
    by_symbol: OnceCell<HashMap<String, Vec<UnitOffset>>>,
    /// For each type, the mangled name of one of its functions.
    members: OnceCell<HashMap<UnitOffset, String>>,
    has_types: bool,
}

impl Index {
    pub fn of(unit: Unit) -> gimli::Result<Index> {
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
            if let Some(&(_, parent)) = scopes.last() {
                index.parents.insert(offset, parent);
            }
            scopes.push((depth, offset));
        }
        Ok(index)
    }
}

impl Units {
    pub fn entry<'a>(&'a self, unit: Unit<'a>, offset: UnitOffset) -> Die<'a> {
        Die { units: self, unit, offset }
    }

    pub fn root<'a>(&'a self, unit: Unit<'a>) -> Die<'a> {
        self.entry(unit, UnitOffset(unit.header.size_of_header()))
    }
}

impl<'a> Die<'a> {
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
    pub fn follow(self, name: DwAt) -> Option<Die<'a>> {
        let (offset, is_supplementary) = match self.value(name)? {
            AttributeValue::UnitRef(offset) => return Some(Die { offset, ..self }),
            AttributeValue::DebugInfoRefSup(offset) => (offset, true),
            AttributeValue::DebugInfoRef(offset) if self.unit.dwo_id.is_none() => {
                (offset, self.units.is_supplementary(self.unit))
            }
            _ => return None,
        };
        let unit = self.units.holding(offset, is_supplementary)?;
        Some(self.units.entry(unit, offset.to_unit_offset(&unit.header)?))
    }

    /// This entry, then those that it is a copy or the definition of. Each states only what the next does not.
    pub fn origins(self) -> impl Iterator<Item = Die<'a>> + Clone {
        const LONGEST_CHAIN: usize = 8;
        let next = |entry: &Die<'a>| {
            entry.follow(gimli::DW_AT_abstract_origin).or_else(|| entry.follow(gimli::DW_AT_specification))
        };
        std::iter::successors(Some(self), next).take(LONGEST_CHAIN)
    }

    /// The last of the origins, which lies in the scope that the source gave it.
    pub fn declaration(self) -> Die<'a> {
        self.origins().last().unwrap_or(self)
    }

    pub fn name(self) -> Option<String> {
        self.origins().find_map(|entry| entry.string(gimli::DW_AT_name))
    }

    /// The function, type, namespace or module around this entry.
    pub fn parent(self) -> Option<Die<'a>> {
        Some(Die { offset: *self.units.index(self.unit).parents.get(&self.offset)?, ..self })
    }

    pub fn children(self) -> Vec<Die<'a>> {
        let mut found = Vec::new();
        let Ok(mut tree) = self.unit.entries_tree(Some(self.offset)) else { return found };
        let Ok(mut children) = tree.root().map(|root| root.children()) else { return found };
        while let Ok(Some(child)) = children.next() {
            found.push(Die { offset: child.entry().offset(), ..self });
        }
        found
    }

    pub fn root(self) -> Die<'a> {
        self.units.root(self.unit)
    }

    /// False with `-g1` and `-gline-tables-only`, which describe no parameters and few scopes.
    pub fn unit_has_types(self) -> bool {
        self.units.index(self.unit).has_types
    }

    /// The mangled name of one of this type's functions.
    pub fn member_symbol(self) -> Option<String> {
        let index = self.units.index(self.unit);
        let member = |&offset: &UnitOffset| {
            let function = Die { offset, ..self };
            Some((function.follow(gimli::DW_AT_specification)?.parent()?.offset, function.linkage_name()?))
        };
        index
            .members
            .get_or_init(|| index.functions.iter().filter_map(member).collect())
            .get(&self.offset)
            .cloned()
    }

    /// Like `function_called`, but also looks where `-flto` left the declarations of the unit's functions.
    pub fn declared_function(self, symbol: &str) -> Option<Die<'a>> {
        self.function_called(symbol).or_else(|| {
            // A C function's symbol, or a static one's, may belong to a namesake in another file.
            if !symbol.starts_with("_Z") || symbol.starts_with("_ZL") {
                return None;
            }
            let (index, mut seen) = (self.units.index(self.unit), HashSet::new());
            let declarations = index.functions.iter().map(|&offset| Die { offset, ..self }.declaration());
            let mut one_per_unit = declarations.filter(|entry| seen.insert(ptr::from_ref(entry.unit.unit)));
            one_per_unit.find_map(|entry| entry.function_called(symbol))
        })
    }

    /// The function of this entry's unit that has the symbol, or failing that the only one with that name.
    pub fn function_called(self, symbol: &str) -> Option<Die<'a>> {
        let index = self.units.index(self.unit);
        let by_symbol = index.by_symbol.get_or_init(|| {
            let mut by_symbol = HashMap::<_, Vec<_>>::new();
            for function in index.functions.iter().map(|&offset| Die { offset, ..self }) {
                if let Some(symbol) =
                    function.origins().find_map(Die::linkage_name).or_else(|| function.name())
                {
                    by_symbol.entry(symbol).or_default().push(function.offset);
                }
            }
            by_symbol
        });
        let mut found = by_symbol.get(symbol)?.iter().map(|&offset| Die { offset, ..self });
        let last = found.next_back()?;
        let is_same = |other: Die| {
            other.linkage_name().is_some() || other.declaration().offset == last.declaration().offset
        };
        found.all(is_same).then_some(last)
    }
}
