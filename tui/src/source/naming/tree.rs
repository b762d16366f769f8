//! The rows that the nodes of all processes are merged into.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::iter;

use crate::profile::{Kind, Place, Row, RowId};

pub const ROOT: u32 = 0;

/// Rows without numbers. Parents come before their children.
pub struct Tree {
    pub rows: Vec<Row>,
    by_id: HashMap<RowId, u32>,
}

impl Default for Tree {
    fn default() -> Tree {
        let root = row(RowId::default(), None, place(Kind::Program, ""));
        Tree { rows: vec![root], by_id: HashMap::new() }
    }
}

impl Tree {
    pub fn place(&self, row: u32) -> &Place {
        &self.rows[row as usize].place
    }

    /// The row, then its parent, and so on up to the root.
    pub fn ancestry(&self, row: u32) -> impl Iterator<Item = u32> {
        iter::successors(Some(row), |&row| self.rows[row as usize].parent)
    }

    /// The row for `place` under `parent`, which is made if need be.
    pub fn child(&mut self, parent: u32, place: Place) -> u32 {
        let id = identify(self.rows[parent as usize].id, &place);
        if let Some(&known) = self.by_id.get(&id) {
            self.annotate(known, place);
            return known;
        }
        let index = self.rows.len() as u32;
        self.rows.push(row(id, Some(parent), place));
        self.by_id.insert(id, index);
        index
    }

    /// Gives a function or region its line, which plays no part in its identity, if it has none yet.
    pub fn annotate(&mut self, row: u32, from: Place) {
        let place = &mut self.rows[row as usize].place;
        if place.line.is_none() && from.line.is_some() {
            (place.file, place.line, place.built_unix_s) = (from.file, from.line, from.built_unix_s);
        }
    }

    /// The name of the function whose code is running in `row`.
    pub fn holder(&self, row: u32) -> &str {
        let mut places = self.ancestry(row).map(|row| self.place(row));
        places.find(|place| !matches!(place.kind, Kind::Region | Kind::Mpi)).map_or("", |place| &place.name)
    }
}

pub fn place(kind: Kind, name: &str) -> Place {
    Place {
        kind,
        name: name.to_owned(),
        detail: String::new(),
        file: None,
        line: None,
        discriminator: 0,
        built_unix_s: None,
    }
}

fn row(id: RowId, parent: Option<u32>, place: Place) -> Row {
    Row { id, parent, place, cells: Vec::new(), spots: Vec::new() }
}

fn identify(parent: RowId, place: &Place) -> RowId {
    let mut hasher = DefaultHasher::new();
    (parent, place.kind, &place.name).hash(&mut hasher);
    if !matches!(place.kind, Kind::Function | Kind::Region) {
        // A file's folder can differ between the builds that two hosts run.
        let file = place.file.as_deref().and_then(|file| file.rsplit('/').next());
        (&place.detail, file, place.line, place.discriminator).hash(&mut hasher);
    }
    RowId(hasher.finish())
}
