//! Lines and inlined frames from DWARF, and the few facts that `addr2line` does not give.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use addr2line::{Context, LookupContinuation, LookupResult, SplitDwarfLoad};
use anyhow::{Context as _, Result};
use gimli::{
    AttributeValue, DebugLineOffset, EndianReader, NativeEndian, Reader as _, SectionId, UnitOffset,
};

use super::bytes::Bytes;
use super::elf::Parsed;
use super::names::Origin;
use super::{Elf, Frame, Location, Name, debug_file};

pub type Reader = EndianReader<NativeEndian, Bytes>;
pub type Unit<'a> = gimli::UnitRef<'a, Reader>;

/// The file and line at each function's entry.
pub type EntryLines = BTreeMap<u64, (String, u32)>;

pub struct Dwarf {
    pub context: Context<Reader>,
    entry_lines: RefCell<HashMap<usize, Rc<EntryLines>>>,
}

impl Dwarf {
    pub fn load(elf: &Elf) -> Result<Dwarf> {
        let mut dwarf = sections(elf, |section| Some(section.name()), Elf::mapped_section)?;
        if let Some(supplement) = debug_file::supplement(elf) {
            dwarf.set_sup(sections(&supplement, |section| Some(section.name()), Elf::section)?);
        }
        Ok(Dwarf { context: Context::from_dwarf(dwarf)?, entry_lines: RefCell::default() })
    }

    pub fn unit(&self, address: u64) -> Result<Unit<'_>> {
        finish(self.context.find_dwarf_and_unit(address)).context("no unit holds the address")
    }

    /// Fills in the frames at `address`. The outermost takes its name from `symbol`, which is the fuller.
    pub fn describe(&self, address: u64, symbol: Option<&str>, location: &mut Location) -> Result<()> {
        let unit = self.unit(address)?;
        let origin = origin(unit)?;
        let mut found = finish(self.context.find_frames(address))?;
        let mut frames = Vec::new();
        while let Some(frame) = found.next()? {
            let at = frame.location.as_ref();
            if frames.is_empty() {
                location.column = at.and_then(|at| at.column).unwrap_or(0);
            }
            frames.push(Frame {
                function: frame.function.and_then(|name| Some(Name::of(&name.raw_name().ok()?, &origin))),
                declared_line: frame.dw_die_offset.and_then(|entry| declared_line(unit, entry)),
                file: at.and_then(|at| at.file).map(tidy),
                line: at.and_then(|at| at.line),
            });
        }
        frames.reverse();
        let outermost = frames.first_mut().context("no frame")?;
        outermost.function = symbol.map(|symbol| Name::of(symbol, &origin)).or(outermost.function.take());
        location.frames = frames;
        location.build_folder = unit.comp_dir.as_ref().and_then(text);
        Ok(())
    }

    /// The first line-table rows at the entries in the unit that holds `address`.
    pub fn entry_lines(&self, address: u64, is_entry: impl Fn(u64) -> bool) -> Result<Rc<EntryLines>> {
        let unit = self.unit(address)?;
        let program = unit.line_program.clone().context("no line table")?;
        let DebugLineOffset(table) = program.header().offset();
        if let Some(known) =
            self.entry_lines.borrow().get(&table).filter(|known| known.contains_key(&address))
        {
            return Ok(known.clone());
        }
        let mut entries = EntryLines::new();
        let mut rows = program.rows();
        while let Some((header, row)) = rows.next_row()? {
            let (Some(line), Some(file)) = (row.line(), row.file(header)) else { continue };
            if !row.end_sequence() && !entries.contains_key(&row.address()) && is_entry(row.address()) {
                let folder = file.directory(header).filter(|_| file.directory_index() != 0);
                let parts = folder
                    .into_iter()
                    .chain([file.path_name()])
                    .filter_map(|part| unit.attr_string(part).ok());
                let path: PathBuf =
                    unit.comp_dir.clone().into_iter().chain(parts).filter_map(|at| text(&at)).collect();
                entries.insert(row.address(), (tidy(&path.to_string_lossy()), line.get() as u32));
            }
        }
        let entries = Rc::new(entries);
        self.entry_lines.borrow_mut().insert(table, entries.clone());
        Ok(entries)
    }
}

fn sections(
    elf: &Elf,
    name: impl Fn(SectionId) -> Option<&'static str>,
    load: fn(&Elf, &Parsed, &str) -> Result<Bytes>,
) -> Result<gimli::Dwarf<Reader>> {
    use SectionId::{DebugLoc, DebugLocLists, DebugMacinfo, DebugMacro, DebugTypes};
    elf.parse(|parsed| {
        gimli::Dwarf::load(|section| {
            let needed =
                !matches!(section, DebugLoc | DebugLocLists | DebugMacinfo | DebugMacro | DebugTypes);
            let data = name(section).filter(|_| needed).map(|name| load(elf, parsed, name)).transpose()?;
            Ok(Reader::new(data.unwrap_or(Vec::new().into()), NativeEndian))
        })
    })
}

/// Completes a look-up, loading the `.dwo` files of `-gsplit-dwarf` that it asks for.
pub fn finish<L: LookupContinuation<Buf = Reader>>(mut lookup: LookupResult<L>) -> L::Output {
    loop {
        match lookup {
            LookupResult::Output(output) => return output,
            LookupResult::Load { load, continuation } => lookup = continuation.resume(split_unit(&load)),
        }
    }
}

fn split_unit(load: &SplitDwarfLoad<Reader>) -> Option<Arc<gimli::Dwarf<Reader>>> {
    let path: PathBuf = load.comp_dir.iter().chain(&load.path).filter_map(text).collect();
    let mut dwarf = sections(&Elf::open(&path).ok()?, SectionId::dwo_name, Elf::section).ok()?;
    dwarf.make_dwo(&load.parent);
    let id = dwarf.unit(dwarf.units().next().ok()??).ok()?.dwo_id;
    #[allow(clippy::arc_with_non_send_sync, reason = "addr2line asks for an Arc")]
    (id == Some(load.dwo_id)).then(|| Arc::new(dwarf))
}

fn origin(unit: Unit) -> Result<Origin> {
    let mut tree = unit.entries_tree(None)?;
    let root = tree.root()?;
    let Some(AttributeValue::Language(language)) = root.entry().attr_value(gimli::DW_AT_language)? else {
        return Ok(Origin::Unknown);
    };
    if !language.static_string().is_some_and(|name| name.contains("Fortran")) {
        return Ok(Origin::Other);
    }
    let mut children = root.children();
    while let Some(child) = children.next()? {
        if child.entry().attr(gimli::DW_AT_main_subprogram)?.is_some() {
            return Ok(Origin::Fortran { program: string(unit, child.entry(), gimli::DW_AT_name) });
        }
    }
    Ok(Origin::Fortran { program: None })
}

fn declared_line(unit: Unit, mut offset: UnitOffset) -> Option<u32> {
    const LONGEST_CHAIN: usize = 4;
    for _ in 0..LONGEST_CHAIN {
        let entry = unit.entry(offset).ok()?;
        let value = |name| entry.attr_value(name).ok().flatten();
        if let Some(line) = value(gimli::DW_AT_decl_line) {
            return line.udata_value().map(|line| line as u32);
        }
        let link = value(gimli::DW_AT_abstract_origin).or_else(|| value(gimli::DW_AT_specification));
        let AttributeValue::UnitRef(next) = link? else { return None };
        offset = next;
    }
    None
}

pub fn string(
    unit: Unit,
    entry: &gimli::DebuggingInformationEntry<Reader>,
    name: gimli::DwAt,
) -> Option<String> {
    text(&unit.attr_string(entry.attr_value(name).ok()??).ok()?)
}

fn text(bytes: &Reader) -> Option<String> {
    bytes.to_string_lossy().ok().map(Into::into)
}

/// Drops each `./`, so that one file has one name.
pub fn tidy(path: &str) -> String {
    PathBuf::from_iter(std::path::Path::new(path).components()).to_string_lossy().into_owned()
}
