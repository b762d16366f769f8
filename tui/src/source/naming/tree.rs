//! The rows that the nodes of all processes are merged into.

use std::collections::HashMap;
use std::iter;

use crate::profile::{Kind, MAX_DEPTH, Place, Row, RowId};

pub const ROOT: u32 = 0;

/// Rows without numbers. Parents come before their children.
pub struct Tree {
    pub rows: Vec<Row>,
    by_id: HashMap<RowId, u32>,
}

impl Default for Tree {
    fn default() -> Tree {
        let root = row(RowId::default(), None, Place::new(Kind::Program, ""));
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

    /// The row for `place` under `parent`, which is made if need be. Past the greatest depth it is the parent.
    pub fn child(&mut self, parent: u32, place: Place) -> u32 {
        let id = self.rows[parent as usize].id.child(&identity(&place));
        if let Some(&known) = self.by_id.get(&id) {
            self.annotate(known, place);
            return known;
        }
        if self.ancestry(parent).count() >= MAX_DEPTH {
            return parent;
        }
        let index = self.rows.len() as u32;
        self.rows.push(row(id, Some(parent), place));
        self.by_id.insert(id, index);
        index
    }

    /// Gives a function or region its line, which plays no part in its identity, if it has none yet.
    pub fn annotate(&mut self, row: u32, from: Place) {
        self.rows[row as usize].place.complete(&from);
    }

    /// The name of the function whose code is running in `row`.
    pub fn holder(&self, row: u32) -> &str {
        let mut places = self.ancestry(row).map(|row| self.place(row));
        places.find(|place| !matches!(place.kind, Kind::Region | Kind::Mpi)).map_or("", |place| &place.name)
    }
}

fn row(id: RowId, parent: Option<u32>, place: Place) -> Row {
    Row { id, parent, place, cells: Vec::new(), spots: Vec::new() }
}

/// The part of a place that makes a row. A file's folder can differ between the builds that two hosts run.
fn identity(place: &Place) -> Place {
    let file = place.file_name().map(str::to_owned);
    match place.kind {
        Kind::Region => Place::new(place.kind, &place.name),
        Kind::Function => Place { file, ..Place::new(place.kind, &place.name) },
        _ => Place { file, ..place.clone() },
    }
}
