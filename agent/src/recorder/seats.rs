//! Finds the thread's cell for a child of the current node: in its own tables, or else in the shared tree.

use std::ffi::CStr;

use omptop_shared::Kind;
use omptop_shared::layout::{Cell, Lane};
use omptop_shared::snapshot::Node;

use super::Recorder;
use super::paths::RecentPaths;
use super::site::{Site, extend};
use crate::cache::Cache;
use crate::cold::cold;
use crate::modules::{self, Literals};
use crate::process::ROOT;
use crate::settings;
use crate::sys;
use crate::unwind::Frame;

/// The node of a thread that works for no team. Nothing is recorded under it.
pub(super) const IDLE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct Seat {
    pub cell: &'static Cell,
    pub node: u32,
    /// False if there was no room, and this is the parent's seat.
    pub has_node: bool,
}

impl Seat {
    pub fn idle(lane: &'static Lane) -> Seat {
        Seat { cell: &lane.idle, node: IDLE, has_node: true }
    }
}

#[derive(Default)]
pub(super) struct Seats {
    /// By parent and site.
    pub children: Cache<Seat>,
    /// By parent and the address of a literal name, with the hash of the name.
    pub literal_children: Cache<(Seat, u64)>,
    /// By parent and site: what a source made for a task's or team's node.
    pub handles: Cache<u32>,
    pub paths: RecentPaths,
    pub literals: Literals,
    /// The hashes of names that have had their warning.
    pub warned: Cache<()>,
    /// The facts about nodes that the segment is known to hold.
    pub known_facts: Cache<()>,
    pub spare_scopes: Vec<super::Scope>,
    cells: Cache<&'static Cell>,
    pub call_depth: usize,
}

impl Seats {
    pub fn forget_addresses(&mut self) {
        self.children.clear();
        self.literal_children.clear();
        self.handles.clear();
        self.paths = RecentPaths::default();
        self.literals = Literals::default();
    }

    /// Keeps only what no signal can interrupt the writing of.
    pub fn leak_tables(&mut self) {
        let kept =
            Seats { cells: std::mem::take(&mut self.cells), call_depth: self.call_depth, ..Seats::default() };
        std::mem::forget(std::mem::replace(self, kept));
    }
}

#[inline(always)]
pub(super) fn key_under(parent: u32, key: u64) -> u64 {
    extend(key, parent.into())
}

impl Recorder {
    #[inline(always)]
    pub(super) fn child_key(&self, key: u64) -> u64 {
        key_under(self.top().node, key)
    }

    /// Goes on with the thread's seat in the current node's child.
    #[inline(always)]
    pub(super) fn with_child<R>(&mut self, site: Site, rest: impl FnOnce(&mut Recorder, Seat) -> R) -> R {
        let key = self.child_key(site.key());
        match self.seats.children.get(key) {
            Some(&seat) => rest(self, seat),
            None => cold(move || {
                let seat = self.new_child(key, site, &[]);
                rest(self, seat)
            }),
        }
    }

    /// Goes on with the thread's counterpart of another thread's seat, which may have been borrowed from a parent.
    #[inline(always)]
    pub(super) fn with_seat_like(
        &mut self,
        node: u32,
        has_node: bool,
        rest: impl FnOnce(&mut Recorder, Seat),
    ) {
        match self.seats.cells.get(node.into()) {
            Some(&cell) => rest(self, Seat { cell, node, has_node }),
            None => cold(move || {
                let seat = self.new_seat(node);
                rest(self, Seat { has_node: seat.has_node && has_node, ..seat });
            }),
        }
    }

    /// The thread's seat in a node that another thread found.
    pub(super) fn seat_in(&mut self, node: u32) -> Seat {
        match self.seats.cells.get(node.into()) {
            Some(&cell) => Seat { cell, node, has_node: true },
            None => self.new_seat(node),
        }
    }

    #[cold]
    #[inline(never)]
    fn new_seat(&mut self, node: u32) -> Seat {
        sys::uninterrupted(|| {
            let parent = self.process.catalog().tree.get(node).map(|known| known.parent);
            // A task made before a fork names a node of the parent process.
            let Some(parent) = parent else { return Seat::idle(self.lane) };
            match self.writer.new_cell(node) {
                Some(cell) => {
                    self.seats.cells.keep(node.into(), cell);
                    Seat { cell, node, has_node: true }
                }
                None if node == ROOT => Seat::idle(self.lane),
                None => Seat { has_node: false, ..self.seat_in(parent) },
            }
        })
    }

    #[cold]
    #[inline(never)]
    pub(super) fn new_child(&mut self, key: u64, site: Site, path: &[Frame]) -> Seat {
        self.add_child(key, |recorder| {
            let node = recorder.describe(site)?;
            recorder.add_node(Node { parent: recorder.add_path(path), ..node })
        })
    }

    /// Remembers under `key` the seat in the node that `find` gives, or the parent's if it gives none.
    #[cold]
    #[inline(never)]
    pub(super) fn add_child(&mut self, key: u64, find: impl FnOnce(&mut Recorder) -> Option<u32>) -> Seat {
        let seat = match self.top().node {
            IDLE => Seat::idle(self.lane),
            parent => match sys::uninterrupted(|| find(self)) {
                Some(node) => self.seat_in(node),
                None => Seat { cell: self.top().cell, node: parent, has_node: false },
            },
        };
        self.seats.children.insert(key, seat);
        seat
    }

    pub(super) fn add_node(&mut self, node: Node) -> Option<u32> {
        let kind = node.kind;
        let index = self.process.catalog().tree.find_or_add(&self.process.writer, node)?;
        assert!(!(settings::get().drill_panic && index > 5), "a drill");
        // Under a team or task a call path starts anew. Under anything else it could run back to `main`.
        if !kind.opens_team() && !matches!(kind, Kind::Task | Kind::Function) {
            self.note_callers(index);
        }
        Some(index)
    }

    fn describe(&mut self, site: Site) -> Option<Node> {
        let (writer, catalog) = (&self.process.writer, &mut *self.process.catalog());
        let source =
            modules::at(site.source).filter(|module| !module.owner.is_runtime()).and_then(|module| {
                let text =
                    CStr::from_bytes_until_nul(module.bytes_from(site.source)?).ok()?.to_string_lossy();
                (!text.starts_with(";unknown;")).then(|| text.into_owned())
            });
        let node = Node {
            parent: self.top().node,
            kind: site.kind,
            name: site.name(),
            site: catalog.modules.address(writer, site.return_address),
            outlined: catalog.modules.address(writer, site.outlined),
            source,
            is_open_ended: site.is_open_ended,
        };
        if node.site.is_some() || node.outlined.is_some() || node.source.is_some() || site.kind == Kind::Mpi {
            return Some(node);
        }
        // The runtime gave only an address of its own. The nearest known place is that of the enclosing construct.
        let parent = catalog.tree.get(node.parent)?;
        Some(Node { site: parent.site, outlined: parent.outlined, source: parent.source.clone(), ..node })
    }
}
