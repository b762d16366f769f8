//! Stack frames become function rows: inlined ones appear, recursion folds and plumbing is hidden.

use omptop_shared::snapshot::Node;

use super::mapper::{Mapper, Target};
use crate::profile::{Kind, Place};
use crate::symbols::{Frame, Location, Probe};

/// Its frames, as between `qsort` and a comparison, are not the program's.
const C_LIBRARY: [&str; 5] = ["libc.so", "libc-2.", "libpthread", "ld-linux", "ld-2."];

pub fn in_c_library(location: &Location) -> bool {
    C_LIBRARY.iter().any(|prefix| location.label.starts_with(prefix))
}

impl Mapper<'_> {
    pub fn frame(&mut self, above: Target, node: &Node) -> Target {
        match self.locate(node.site, Probe::Return) {
            Some(location) => self.enter(above, &location, &location.frames),
            None => above,
        }
    }

    /// Steps down through `frames`, which are the first few of `location`'s.
    pub fn enter(&mut self, above: Target, location: &Location, frames: &[Frame]) -> Target {
        if in_c_library(location) {
            return above;
        }
        let mut row = above.row;
        for frame in frames {
            let name = frame.function.as_ref();
            let place = Place {
                file: frame.file.clone(),
                line: frame.declared_line,
                built_unix_s: location.built_unix_s,
                ..Place::new(Kind::Function, name.map_or(&location.label, |name| &name.text))
            };
            row = match name {
                Some(name) if name.is_outlined => row,
                Some(name) if name.is_main => self.main(above.base, place),
                None if above.starts_stack => row,
                _ => self
                    .fold(row, above.base, |known| (&known.name, &known.file) == (&place.name, &place.file))
                    .unwrap_or_else(|| self.tree.child(row, place)),
            };
        }
        Target { row, starts_stack: false, ..above }
    }

    /// The function between `row` and `base` that matches.
    pub fn fold(&self, row: u32, base: u32, matches: impl Fn(&Place) -> bool) -> Option<u32> {
        self.tree.ancestry(row).take_while(|&row| row != base).find(|&row| matches(self.tree.place(row)))
    }

    /// The first thread has its `main` row from the start. The frame only tells where it is.
    fn main(&mut self, base: u32, place: Place) -> u32 {
        let is_main = |place: &Place| place.kind == Kind::Function && place.name == "main";
        let main = self.tree.ancestry(base).find(|&row| is_main(self.tree.place(row)));
        if let Some(main) = main {
            self.tree.annotate(main, place);
        }
        base
    }
}
