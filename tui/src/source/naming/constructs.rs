//! Where an OpenMP construct stands in the source.

use std::path::Path;

use omptop_shared::snapshot::Node;

use super::frames::in_c_library;
use super::mapper::{Mapper, Placement, is_frame};
use crate::profile::function_names::FunctionId;
use crate::profile::{Kind, Place};
use crate::symbols::{Location, Name, Probe, tidy};

/// What clang notes of a construct when it compiles with `-g`.
struct Ident<'a> {
    file: &'a str,
    function: &'a str,
    line: u32,
    column: u32,
}

impl Ident<'_> {
    fn parse(source: &str) -> Option<Ident<'_>> {
        // From the right, because a file's name may hold a semicolon.
        let mut fields = source.strip_prefix(';')?.strip_suffix(";;")?.rsplitn(4, ';');
        let (column, line) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
        Some(Ident { function: fields.next()?, file: fields.next()?, line, column }).filter(|_| line > 0)
    }

    fn function(&self) -> Option<Name> {
        (!["", "unknown"].contains(&self.function)).then(|| Name::of_note(self.function))
    }

    fn path(&self, location: Option<&Location>) -> Option<String> {
        // flang 19 notes its module, `FIRModule`, in place of the file.
        if Path::new(self.file).extension().is_none() {
            return location?.innermost().file.clone();
        }
        let folder = location.and_then(|location| location.build_folder.as_deref()).unwrap_or("");
        Some(tidy(&Path::new(folder).join(self.file).to_string_lossy()))
    }
}

impl Mapper<'_> {
    pub fn construct(&mut self, above: Placement, node: &Node) -> Placement {
        let ident = node.source.as_deref().and_then(Ident::parse);
        let outlined = self.locate(node.outlined, Probe::Outlined);
        let site = self.site_of(node).filter(|site| !in_c_library(site));
        let location = outlined.as_deref().or(site.as_deref());

        // After a tail call the site lies in the caller, so only the other two name the holder for certain.
        let calling = site.as_deref().and_then(function);
        let noted =
            ident.as_ref().and_then(Ident::function).map(|noted| self.identify(noted, node, calling, above));
        let holder = outlined.as_deref().and_then(function).cloned().or(noted);
        let (name, function_id) = match (holder.as_ref().or(calling), location) {
            (Some(name), _) => (name.short(), self.tree.note_function(name)),
            (None, Some(location)) if location.innermost().function.is_none() => {
                (location.label.clone(), FunctionId::default())
            }
            (None, _) => {
                let outer = self.tree.place(self.tree.holder(above.row));
                (outer.name.clone(), outer.function_id().unwrap_or_default())
            }
        };

        let mut place = Place { detail: node.name.clone(), ..Place::new(node.kind, &name) };
        place.built_unix_s = location.and_then(|location| location.built_unix_s);
        let (body, mut within_line) = (outlined.as_ref().map_or(0, |outlined| outlined.ordinal), 0);
        match (ident, location) {
            (Some(ident), _) => {
                place.file = ident.path(location);
                (place.line, within_line) = (Some(ident.line), position(ident.column, body));
            }
            (None, Some(location)) => {
                let (frame, address) = (location.innermost(), node.outlined.or(node.site));
                (place.file, place.line) = (frame.file.clone(), frame.line);
                within_line = match frame.line {
                    None => address.map_or(0, |address| address.offset as u32),
                    Some(_) if outlined.is_some() => position(0, body),
                    Some(_) if has_own_line(node.kind) => position(location.column, 0),
                    Some(_) => position(location.column, location.ordinal),
                };
                self.hints.extend(location.hint.clone());
            }
            // Part of a combined construct, or a step of a target region.
            (None, None)
                if node.site.is_none()
                    && !matches!(self.tree.place(above.row).kind, Kind::Function | Kind::Region) =>
            {
                let outer = self.tree.place(above.row);
                (place.file, place.line, place.built_unix_s) =
                    (outer.file.clone(), outer.line, outer.built_unix_s);
            }
            (None, None) => {}
        }
        place.discriminator = function_id.at(within_line);

        let outer = &self.catalog.nodes[node.parent as usize];
        if outer.kind == Kind::Taskgroup && outer.source.is_none() && outlined.is_some() {
            self.tree.extend_to(above.row, &place);
        }
        let parent = holder
            .filter(|_| is_frame(outer))
            .map_or(above.row, |holder| self.holder_row(above, &holder, &place));
        Placement::at(self.tree.child(parent, place))
    }

    /// Remembers which function a note means, for the copies of the construct that are tail calls.
    pub fn resolve_note(&mut self, node: &Node) -> Option<()> {
        let (source, site) = (node.source.as_ref()?, self.site_of(node)?);
        let noted = Ident::parse(source)?.function()?;
        // The instances of a template share their notes.
        let calling = function(&site).filter(|calling| calling.may_be(&noted) && !calling.is_template())?;
        self.tree.noted_functions.entry(source.clone()).or_insert_with(|| calling.clone());
        Some(())
    }

    /// A note has only a function's name. The function is the one of that name which is known to be running.
    fn identify(&self, noted: Name, node: &Node, calling: Option<&Name>, above: Placement) -> Name {
        let resolved = node.source.as_ref().and_then(|source| self.tree.noted_functions.get(source));
        let running = [calling, resolved, self.tree.function(self.tree.holder(above.row))];
        running.into_iter().flatten().find(|function| function.may_be(&noted)).cloned().unwrap_or(noted)
    }

    /// The row of the function that holds a construct. A tail call leaves that function no frame, and a
    /// loose line can put the call inside something that was inlined just before it.
    fn holder_row(&mut self, above: Placement, holder: &Name, construct: &Place) -> u32 {
        let matches = |&row: &u32| self.tree.function(row).is_some_and(|function| function.may_be(holder));
        if let Some(row) = self.tree.ancestry(above.row).take_while(|&row| row != above.base).find(matches) {
            return row;
        }
        if holder.is_main || matches(&above.base) {
            return above.base;
        }
        let place = self.tree.function_place(holder, construct.built_unix_s);
        self.tree.child(above.row, place)
    }
}

/// Orders the constructs of one line: by column, and then as the compiler emitted them.
pub fn position(column: u32, ordinal: u32) -> u32 {
    (column << 16).wrapping_add(ordinal)
}

/// The user's function at a location, if it has a name.
pub fn function(location: &Location) -> Option<&Name> {
    location
        .frames
        .iter()
        .rev()
        .filter_map(|frame| frame.function.as_ref())
        .find(|name| !name.full.is_empty())
}

/// Whether GCC gives the call that enters such a construct a line of its own.
fn has_own_line(kind: Kind) -> bool {
    matches!(kind, Kind::Critical | Kind::Lock | Kind::Taskwait)
}
