//! Where an OpenMP construct stands in the source.

use std::path::Path;

use omptop_shared::snapshot::Node;

use super::frames::in_c_library;
use super::mapper::{Mapper, Target, is_frame};
use crate::profile::{Kind, Place};
use crate::symbols::{Location, Name, Origin, Probe, tidy};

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
    pub fn construct(&mut self, above: Target, node: &Node) -> Target {
        let ident = node.source.as_deref().and_then(Ident::parse);
        let outlined = self.locate(node.outlined, Probe::Outlined);
        let site = self.locate(node.site, Probe::Return).filter(|site| !in_c_library(site));
        let location = outlined.as_deref().or(site.as_deref());

        // After a tail call the site lies in the caller, so only the other two name the holder for certain.
        let noted = ident.as_ref().map(|ident| ident.function).filter(|name| !["", "unknown"].contains(name));
        let holder =
            outlined.as_deref().and_then(function).or(noted.map(|name| Name::of(name, &Origin::Other)));
        let name = match (holder.clone().or_else(|| site.as_deref().and_then(function)), location) {
            (Some(name), _) => name.text,
            (None, Some(location)) if location.innermost().function.is_none() => location.label.clone(),
            (None, _) => self.tree.holder(above.row).to_owned(),
        };

        let mut place = Place { detail: node.name.clone(), ..Place::new(node.kind, &name) };
        place.built_unix_s = location.and_then(|location| location.built_unix_s);
        let body = outlined.as_ref().map_or(0, |outlined| outlined.twin);
        match (ident, location) {
            (Some(ident), _) => {
                place.file = ident.path(location);
                (place.line, place.discriminator) = (Some(ident.line), discriminator(ident.column, body));
            }
            (None, Some(location)) => {
                let (frame, address) = (location.innermost(), node.outlined.or(node.site));
                (place.file, place.line) = (frame.file.clone(), frame.line);
                place.discriminator = match frame.line {
                    None => address.map_or(0, |address| address.offset),
                    Some(_) if outlined.is_some() => discriminator(0, body),
                    Some(_) => discriminator(
                        location.column,
                        if has_own_line(node.kind) { 0 } else { location.twin },
                    ),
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

        let has_stack = is_frame(&self.catalog.nodes[node.parent as usize]);
        let parent =
            holder.filter(|_| has_stack).map_or(above.row, |holder| self.holder_row(above, &holder, &place));
        Target::at(self.tree.child(parent, place))
    }

    /// The row of the function that holds a construct. A tail call leaves that function no frame, and a
    /// loose line can put the call inside something that was inlined just before it.
    fn holder_row(&mut self, above: Target, holder: &Name, construct: &Place) -> u32 {
        // DWARF does not qualify the name of an inlined static function.
        let matches = |place: &Place| place.name.rsplit("::").next() == holder.text.rsplit("::").next();
        if let Some(row) = self.fold(above.row, above.base, matches) {
            return row;
        }
        let enclosing = self.tree.place(above.base);
        if holder.is_main || enclosing.kind != Kind::Region && matches(enclosing) {
            return above.base;
        }
        self.tree.child(
            above.row,
            Place { file: construct.file.clone(), ..Place::new(Kind::Function, &holder.text) },
        )
    }
}

pub fn discriminator(column: u32, twin: u64) -> u64 {
    twin << 32 | u64::from(column)
}

/// The user's function at a location, if it has a name.
pub fn function(location: &Location) -> Option<Name> {
    location
        .frames
        .iter()
        .rev()
        .filter_map(|frame| frame.function.as_ref())
        .find(|name| !name.text.is_empty())
        .cloned()
}

/// Whether GCC gives the call that enters such a construct a line of its own.
fn has_own_line(kind: Kind) -> bool {
    matches!(kind, Kind::Critical | Kind::Lock | Kind::Taskwait)
}
